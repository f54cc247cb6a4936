"""Measures kernlint's speed targets on one project, each against its yardstick from the same run. Linux only.

    python -m bench.speed bench/corpus/vllm

The project is copied first, since the warm rows edit it. Exits 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import compileall
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import mean, median

import kernlint
import kernlint_rules
from bench.speed_programs import long_kernel, many_branches, many_faults, many_files, many_stores
from kernlint.project.project import Project
from kernlint.project.reach import anchors_for

TOOLS = Path(sys.executable).parent
KERNLINT = [str(TOOLS / "kernlint"), "check"]
RUFF = [str(TOOLS / "ruff"), "check", "--no-cache"]
IMPORT_LIBCST = [sys.executable, "-c", "import libcst"]
#: Prints the CPU time of the parses alone, without the import or the reading.
PARSE = """
import sys, time, pathlib, libcst
sources = [pathlib.Path(name).read_bytes() for name in sys.argv[1:]]
start = time.process_time()
for source in sources:
    libcst.parse_module(source)
print(time.process_time() - start)
"""
#: Prints the CPU time of checking the current folder, once all that the check needs has been imported.
CHECK = """
import os, sys, kernlint.cli, kernlint.cli.check, kernlint.workspace.tasks
kernlint.workspace.tasks.load_engine(100)
start = sum(os.times()[:4])
kernlint.cli.main(["check", "--no-cache", "--jobs", "1", "--output-file", "findings.txt", *sys.argv[1:]])
print(sum(os.times()[:4]) - start)
"""
#: Cold runs behind the mean.
ROUNDS = 3
#: Runs behind each median. The rows about one file take this many files from around the median size.
REPEATS = 7
#: The cache does not trust the status of a file that is younger than two seconds.
SETTLING_SECONDS = 2.5
#: Between two readings of the memory. Each walks the page tables of every process, which slows them,
#: so the run that is watched is not timed.
SAMPLING_SECONDS = 0.25
GIGABYTE = 1e9


@dataclass(frozen=True, slots=True)
class Cost:
    wall: float
    cpu: float
    peak_bytes: int


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    measured: float
    yardstick: float
    most: float
    unit: str = "s"

    @property
    def is_met(self) -> bool:
        return self.measured <= self.most * self.yardstick

    def __str__(self) -> str:
        figures = f"{self.measured:.2f} {self.unit} | {self.yardstick:.2f} {self.unit}"
        verdict = "met" if self.is_met else "MISSED"
        return f"| {self.name} | {figures} | {self.measured / self.yardstick:.2f} | {self.most:g} | {verdict} |"


def measure(command: Sequence[str], folder: Path, *, watch_memory: bool = False) -> Cost:
    """CPU time takes in the workers, since kernlint waits for each of them."""
    with tempfile.TemporaryFile() as errors:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors)
        while not (ended := os.wait4(process.pid, os.WNOHANG if watch_memory else 0))[0]:
            peak = max(peak, memory(process.pid))
            time.sleep(SAMPLING_SECONDS)
        wall = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(ended[1])
        if process.returncode not in (0, 1):
            errors.seek(0)
            sys.exit(f"{' '.join(command)} exited with {process.returncode}:\n{errors.read().decode()}")
    return Cost(wall, ended[2].ru_utime + ended[2].ru_stime, peak)


def memory(pid: int) -> int:
    """The proportional set size of a process and its descendants, which counts a shared page once."""
    with contextlib.suppress(OSError, IndexError):  # it has just ended
        kilobytes = Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return 1024 * int(kilobytes) + sum(memory(int(child)) for child in children)
    return 0


def tree_rows(source: Path, scratch: Path, options: Sequence[str]) -> Iterator[Row]:
    tree = Path(shutil.copytree(source, scratch / "tree", ignore=shutil.ignore_patterns(".*", "__pycache__")))
    (tree / "pyproject.toml").touch()
    project, check = Project(tree), [*KERNLINT, *options]
    by_size = sorted(project.files, key=lambda path: len(project.data(path)))
    kernels = [path for path in by_size if b"triton.jit" in project.data(path)]
    others = [path for path in by_size if path not in kernels]
    plain = nearest_the_median(others, lambda path: not anchors_for(project, path))
    time.sleep(SETTLING_SECONDS)

    def floor() -> float:
        return float(subprocess.check_output([sys.executable, "-c", PARSE, *kernels]))

    def cold(*, watch_memory: bool = False) -> Cost:
        shutil.rmtree(tree / ".kernlint_cache", ignore_errors=True)
        return measure(check, tree, watch_memory=watch_memory)

    # A shared machine's speed drifts over a minute, so the floor is taken on both sides of each run.
    floors, colds = [floor()], []
    for _ in range(ROUNDS):
        colds.append(cold())
        floors.append(floor())
    wall, cpu = mean(cost.wall for cost in colds), mean(cost.cpu for cost in colds)
    yield Row(f"Whole tree, cold, CPU ({wall:.1f} s wall)", cpu, mean(floors), 8)
    yield Row("Peak memory, all processes", cold(watch_memory=True).peak_bytes / GIGABYTE, 1, 1.5, "GB")

    pairs = [(measure(check, tree).wall, measure(RUFF, tree).wall) for _ in range(REPEATS)]
    yield Row("Whole tree, warm", median(own for own, _ in pairs), median(ruff for _, ruff in pairs), 1)

    for name, files, most in (
        ("One edited kernel file, warm", nearest_the_median(kernels, lambda _: True), 4),
        ("One edited file that leads to no kernel, warm", plain, 1),
    ):
        pairs = []
        for path in files:
            with path.open("a") as stream:
                stream.write("\nedited = True\n")
            pairs.append((measure([*check, str(path)], tree).wall, measure(IMPORT_LIBCST, tree).wall))
            measure(check, tree)
        yield Row(name, median(own for own, _ in pairs), median(libcst for _, libcst in pairs), most)


def nearest_the_median(by_size: Sequence[Path], fits: Callable[[Path], bool]) -> list[Path]:
    chosen: list[Path] = []
    for _, path in sorted(enumerate(by_size), key=lambda entry: abs(entry[0] - len(by_size) // 2)):
        if len(chosen) < REPEATS and fits(path):
            chosen.append(path)
    return chosen


def scaling_rows(scratch: Path) -> Iterator[Row]:
    """Without start-up, which would flatter every ratio."""

    def cpu(files: dict[str, str], *, as_change: bool = False) -> float:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        for name, text in {"pyproject.toml": "", **files}.items():
            (folder / name).write_text(text)
        command = [sys.executable, "-c", CHECK, *(_change_every_load(folder) if as_change else ())]
        run = partial(subprocess.check_output, command, cwd=folder, stderr=subprocess.DEVNULL)
        return median(float(run()) for _ in range(REPEATS))

    for name, generate, size in (
        ("files", many_files, 50),
        ("kernel length", long_kernel, 400),
        ("branches", many_branches, 400),
        ("stores", many_stores, 100),
        ("faults", many_faults, 100),
    ):
        small, large = (cpu(generate(count)) for count in (size, 10 * size))
        yield Row(f"Ten times the {name} ({size} to {10 * size}), CPU", large, small, 15)
    small, large = (cpu(many_faults(count), as_change=True) for count in (100, 1000))
    yield Row("Ten times the change (100 to 1000 lines), CPU", large, small, 15)


def _change_every_load(folder: Path) -> list[str]:
    """Commits the folder and edits it. Returns the options that review the change."""
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    for arguments in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "base"]):
        subprocess.run([*git, *arguments], cwd=folder, check=True)
    for path in folder.glob("*.py"):
        path.write_text(path.read_text().replace("acc += ", "acc -= "))
    return ["--changed-since", "HEAD"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tree", type=Path, nargs="?", help="the project to measure; without it, only the scaling rows")
    parser.add_argument("--jobs", help="passed to kernlint")
    args = parser.parse_args()
    for folder in (*kernlint.__path__, *kernlint_rules.__path__):
        compileall.compile_dir(folder, quiet=1)  # as installing does, but not for an editable install
    print("| Measure | kernlint | Yardstick | Ratio | Target | |\n|---|---|---|---|---|---|")
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--jobs", args.jobs] if args.jobs else []
        for rows in (tree_rows(args.tree, Path(scratch), options) if args.tree else (), scaling_rows(Path(scratch))):
            for row in rows:
                print(row, flush=True)
                missed |= not row.is_met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
