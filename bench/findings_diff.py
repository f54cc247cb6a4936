"""Shows how the findings on the corpus differ between two revisions of kernlint.

    python -m bench.findings_diff HEAD                      the last commit against the working tree
    python -m bench.findings_diff HEAD~3 HEAD --package liger_kernel --pedantic

Both revisions run with the dependencies that are installed now.
"""

from __future__ import annotations

import io
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from zipfile import ZipFile

from bench.corpus_run import Finding, describe, findings_in
from bench.packages import packages_in, parser_with_corpus

REPOSITORY = Path(__file__).resolve().parents[1]

_Key = tuple[str, int, int, str]


def findings_at(revision: str | None, packages: Sequence[Path], *, pedantic: bool) -> dict[_Key, Finding]:
    """No revision means the working tree."""
    with tempfile.TemporaryDirectory() as folder:
        if revision:
            command = ["git", "archive", "--format=zip", revision, "lint", "rules"]
            archive = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE)
            if archive.returncode:
                sys.exit(f"git could not export {revision}")
            ZipFile(io.BytesIO(archive.stdout)).extractall(folder)
        findings = findings_in(packages, pedantic=pedantic, checkout=Path(folder) if revision else REPOSITORY)
    return {(each["path"], each["line"], each["column"], each["rule"]): each for each in findings}


def print_difference(old: dict[_Key, Finding], new: dict[_Key, Finding]) -> None:
    tally = Counter[tuple[str, str]]()
    for key in sorted(old.keys() | new.keys()):
        before, after = (_line(side[key]) if key in side else "" for side in (old, new))
        if before != after:
            print(*(f"{sign} {line}" for sign, line in (("-", before), ("+", after)) if line), sep="\n")
            tally[key[-1], "changed" if before and after else "gone" if before else "new"] += 1
    for rule in sorted({rule for rule, _ in tally}):
        print(f"{rule}: " + ", ".join(f"{tally[rule, how]} {how}" for how in ("new", "gone", "changed")))
    print(f"{len(old)} findings before, {len(new)} after")


def _line(finding: Finding) -> str:
    return describe(finding) + (" (pedantic)" if finding["pedantic"] else "")


def main() -> None:
    parser = parser_with_corpus(__doc__)
    parser.add_argument("old", help="a git revision")
    parser.add_argument("new", nargs="?", help="another (default: the working tree)")
    parser.add_argument("--package", action="append", help="only this package; may be repeated")
    parser.add_argument("--pedantic", action="store_true")
    args = parser.parse_args()
    packages = [args.corpus / name for name in args.package] if args.package else packages_in(args.corpus)
    print_difference(*(findings_at(each, packages, pedantic=args.pedantic) for each in (args.old, args.new)))


if __name__ == "__main__":
    main()
