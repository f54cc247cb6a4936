"""Which files must be reviewed to find everything that passes through a given one.

Analysis starts in *anchors*: files that define a kernel, launch one or query the device. A caller, a kernel or a
helper may be in another file, so checking that file means reviewing the anchors around it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from kernlint import names
from kernlint.project.imports import Imports
from kernlint.project.project import Project
from kernlint.project.references import used_by, users_of
from kernlint.syntax.chunk import Chunk
from kernlint.syntax.prose import has_word

#: How many calls above a launcher the analysis looks for guarantees.
CALLER_DEPTH = 3
#: How many calls above a launcher an entry point still shows what the launcher must accept.
ENTRY_DEPTH = 2
#: How many calls below a kernel, a launcher or a caller a helper still counts as part of a witness.
HELPER_DEPTH = 2

#: `kernel[grid](x` or `kernel[(1,)](`, but not a numbered layer, an entry of a table of functions or `list[int]()`.
_LAUNCH = re.compile(r"\]\s*\((?:(?!\))|(?<=[,)]\]\())(?<![\"']\]\()(?<![\[-]\d\]\()(?<!\[\d\d\]\()")
#: The same in raw bytes, where a Markdown link in a comment or docstring, `[text](url)`, matches too.
_LAUNCH_OR_LINK = re.compile(_LAUNCH.pattern.encode())
_KEPT_LAUNCH = re.compile(rb"\[\w*grid\w*\]")
_GRID_ARGUMENT = re.compile(rb"grid\s*=")
_JIT_OR_DRIVER = re.compile(rb"jit\b|driver\s*\.\s*active")
_DECORATOR = re.compile(rb"^\s*@", re.MULTILINE)
_KERNEL_CODE = re.compile(rb"\.(?:program_id\s*\(|constexpr\b)")


def is_anchor(project: Project, path: Path) -> bool:
    """Whether the file's bytes make it worth a review. It may get at Triton without spelling its name."""
    data = project.data(path)
    return bool(
        (b"grid" in data and _KEPT_LAUNCH.search(data))
        or (b".run(" in data and _GRID_ARGUMENT.search(data))
        or ((b"triton" in data or b"gluon" in data) and _JIT_OR_DRIVER.search(data))
        or ((b"program_id" in data or b"constexpr" in data) and _KERNEL_CODE.search(data) and _DECORATOR.search(data))
        or (_LAUNCH_OR_LINK.search(data) and _LAUNCH.search(project.source(path).without_prose))
    )


def may_define_kernel(chunk: Chunk) -> bool:
    """Whether it applies something that is named like `triton.jit`, or has a function that reads like a kernel."""
    decorators = [decorator for function in chunk.outline.functions for decorator in function.decorators]
    if any(map(names.JIT.search, decorators)):
        return True
    # A function with no decorator may be passed to `jit` by a later statement.
    words = names.KERNEL_WORDS if decorators else ("program_id",)
    if any(has_word(chunk.text, word) and word in chunk.names for word in words):
        return True
    return "jit" in chunk.text and any(map(names.JIT.search, chunk.names))


def anchors_for(project: Project, path: Path) -> set[Path]:
    imports = Imports(project)
    own = list(project.source(path).all_chunks())
    callees, users = partial(used_by, imports), partial(users_of, imports)
    near = _closure(own, callees, CALLER_DEPTH)
    if is_anchor(project, path):
        near |= _closure([chunk for chunk in own if not chunk.has_launch], users, HELPER_DEPTH + 1)
    else:
        helped = _closure(own, users, HELPER_DEPTH + 1)
        near |= _closure(helped, callees, CALLER_DEPTH)
    paths = {chunk.path for chunk in near if chunk.has_launch or may_define_kernel(chunk)}
    return {anchor for anchor in paths | {path} if is_anchor(project, anchor)}


def kernels_for(project: Project, chunks: Sequence[Chunk]) -> set[Chunk]:
    """The kernels that these statements are part of, launch, lead to or help, and the launches of those."""
    imports = Imports(project)

    def users_up_to_a_launch(chunk: Chunk) -> Iterable[Chunk]:
        return () if chunk.has_launch else users_of(imports, chunk)

    helped = _closure(chunks, users_up_to_a_launch, HELPER_DEPTH + 1)
    launchers = [chunk for chunk in helped if chunk.has_launch]
    near = helped | _closure([*chunks, *launchers], partial(used_by, imports), CALLER_DEPTH + 1)
    return {chunk for chunk in near if chunk.has_launch or may_define_kernel(chunk)}


def _closure(start: Iterable[Chunk], step: Callable[[Chunk], Iterable[Chunk]], depth: int) -> set[Chunk]:
    seen = frontier = set(start)
    for _ in range(depth):
        frontier = {found for chunk in frontier for found in step(chunk)} - seen
        seen = seen | frontier
    return seen
