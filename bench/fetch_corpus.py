"""Downloads the wheels of bench/corpus.txt with pip, and unpacks the Python files of each into a folder of its own.

    python -m bench.fetch_corpus

Nothing is installed or run. A package that is already there is kept.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path
from zipfile import ZipFile

from bench.packages import parser_with_corpus

REQUIREMENTS = Path(__file__).with_name("corpus.txt")


def unpack(wheel: Path, package: Path) -> None:
    with ZipFile(wheel) as archive:
        archive.extractall(package, [name for name in archive.namelist() if name.endswith(".py")])
    # This makes the package a project of its own, and marks it as complete.
    (package / "pyproject.toml").touch()


def main() -> None:
    corpus: Path = parser_with_corpus(__doc__).parse_args().corpus
    for requirement in filter(None, (line.partition("#")[0].strip() for line in REQUIREMENTS.read_text().splitlines())):
        package = corpus / requirement.partition("==")[0].replace("-", "_")
        if not (package / "pyproject.toml").exists():
            with tempfile.TemporaryDirectory() as folder:
                options = ["--quiet", "--no-deps", "--only-binary=:all:", "--dest", folder]
                if subprocess.run([sys.executable, "-m", "pip", "download", *options, requirement]).returncode:
                    sys.exit(f"pip could not download {requirement}")
                unpack(next(Path(folder).glob("*.whl")), package)
        print(f"{requirement} is in {package}")


if __name__ == "__main__":
    main()
