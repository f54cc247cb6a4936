from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from kernlint.analysis.examples import Example, quoted
from kernlint.analysis.search import reaching
from kernlint.contracts.candidate import Candidate, Requirement
from kernlint.contracts.evidence import Evidence
from kernlint.finding import Edit, Fix
from kernlint.rule import rule
from kernlint.solver.logic import TRUE
from kernlint.solver.terms import Kind, Term
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import chunk_of
from kernlint.trace.launch import Launch, Tuning
from kernlint.trace.tile import Tile
from kernlint_rules.performance.call_sizes import exact_sizes, is_usual_key, number_for, size_per_call
from kernlint_rules.performance.constants import is_needed_to_compile


@rule("needless-recompile", group="performance")
def needless_recompile(launch: Launch) -> Iterator[Requirement]:
    """A size that changes from call to call is a `constexpr` that no shape needs, or an exact autotune key.

    ## Why it is bad
    Each new value compiles the kernel again. On an H200, a new size cost 51 ms as a `constexpr`, 442 ms as the key of
    four configs, and under 0.2 ms as a plain argument.

    A size is taken to change if the grid or a loop is split over it, and it counts all of an input's elements or
    rows, or its name says batch, tokens or sequence length. `--pedantic` also reports, once for each launcher, the
    leading size of any tensor, and the keys that Triton's users tune for by custom: an element count, and the rows of a
    matmul.

    ## Example
    ```python
    @triton.jit
    def clear_kernel(x_ptr, n: tl.constexpr, BLOCK: tl.constexpr):
        offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offs, 0.0, mask=offs < n)

    def clear(x):
        assert x.is_contiguous()
        clear_kernel[(triton.cdiv(x.numel(), 1024),)](x, x.numel(), BLOCK=1024)
    ```

    ## Use instead
    ```python
    @triton.jit
    def clear_kernel(x_ptr, n, BLOCK: tl.constexpr):
        offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x_ptr + offs, 0.0, mask=offs < n)

    def clear(x):
        assert x.is_contiguous()
        clear_kernel[(triton.cdiv(x.numel(), 1024),)](x, x.numel(), BLOCK=1024)
    ```

    ## Not reported
    A model's widths, and an integer argument, which may be a setting. A size that is rounded to a power of two,
    divided by 1,024 or more, capped or checked to be at most 64, or that every caller fixes. A `constexpr` that gets to
    a shape, a branch or a jit helper. The key of a single config, or of a tuner other than Triton's, which may bucket
    it.

    ## Fix
    Unsafe. It drops `tl.constexpr`, also from a stride that follows the same size. The number is then 32 bits wide, and
    a division by it costs more.
    """
    keys = {name: tuning for tuning in launch.tunings if _is_exact(tuning) for name in tuning.names["key"][1]}
    suspects = {}
    for parameter in launch.kernel.parameters if launch.stack else ():
        number = number_for(launch, parameter.name) if _is_constexpr(parameter) or parameter.name in keys else None
        if number and (found := size_per_call(launch, number)):
            size, evidence = found
            subject = f"`{parameter.name}`"
            subject += "" if size is number else f" follows {quoted(launch, size, 'the size of an input')} and"
            if parameter.name in keys:
                evidence = Evidence.ASSUMPTION if is_usual_key(launch, size) else evidence
                suspects[parameter.name] = _graded(launch, _as_key(subject, keys[parameter.name]), evidence)
            elif not is_needed_to_compile(launch, parameter.name):
                candidate = _as_constant(subject, parameter, launch, number)
                suspects[parameter.name] = _graded(launch, candidate, evidence)
    if suspects:
        yield Requirement(partial(_still_changing, suspects))


def _is_constexpr(parameter: n.Parameter) -> bool:
    return n.dotted(parameter.annotation).endswith("constexpr")


def _strides_following(launch: Launch, number: Term) -> Iterator[n.Parameter]:
    """The `constexpr` strides that change with the number, and would go on causing compiles."""
    for parameter in filter(_is_constexpr, launch.kernel.parameters):
        value = launch.body.parameters.get(parameter.name)
        stride = value.term if isinstance(value, Tile) and value.term and value.term.kinds & Kind.STRIDE else None
        if stride and exact_sizes(number) <= exact_sizes(stride):
            yield parameter


def _is_exact(tuning: Tuning) -> bool:
    is_tritons = isinstance(tuning.node, n.Call) and n.dotted(tuning.node.func).rpartition(".")[2] == "autotune"
    return is_tritons and tuning.configs != 1 and "key" in tuning.names


def _still_changing(suspects: dict[str, Candidate], launch: Launch) -> Iterator[Candidate]:
    for name, candidate in suspects.items():
        if number := number_for(launch, name):
            argument = launch.arguments[name]
            model = reaching(launch, TRUE, thorough=False) if launch.options.replays else None
            example = Example("", model, [number], kind="recompile", argument=argument)
            yield replace(candidate, trail=[*candidate.trail, (argument.node, "passed here")], example=example)


def _graded(launch: Launch, candidate: Candidate, evidence: Evidence) -> Candidate:
    """An assumption is about the launcher's inputs, and sits on it, however many kernels it launches."""
    if evidence is not Evidence.ASSUMPTION:
        return candidate
    places = [(candidate.node, "if it changes from call to call")]
    return replace(candidate, node=launch.stack[0], evidence=evidence, label="", trail=places, cause=launch.stack[0])


def _as_key(subject: str, tuning: Tuning) -> Candidate:
    return Candidate(
        tuning.names["key"][0],
        f"{subject} is an autotune key, so each new value tunes again, for hundreds of milliseconds",
        Evidence.WASTED_WORK,
        help="key on a bucket, such as its next power of two, or leave it out",
        cause=tuning,
    )


def _as_constant(subject: str, parameter: n.Parameter, launch: Launch, number: Term) -> Candidate:
    strides = list(_strides_following(launch, number))
    edits = [_without_annotation(each) for each in (parameter, *strides)]
    can_fix = all(edits) and not any(is_needed_to_compile(launch, stride.name) for stride in strides)
    return Candidate(
        parameter,
        f"{subject} is a `constexpr`, so each new value compiles again, for tens of milliseconds",
        Evidence.WASTED_WORK,
        label="no shape needs it",
        help="pass it as a plain argument",
        related=[(stride, "this stride changes with it") for stride in strides],
        fix=Fix(False, tuple(filter(None, edits))) if can_fix else None,
        cause=launch.kernel,
    )


def _without_annotation(parameter: n.Parameter) -> Edit | None:
    assert parameter.annotation
    name, annotation, chunk = parameter.span, parameter.annotation.span, chunk_of(parameter)
    line = chunk.lines[name.line - chunk.first_line]
    old = line[name.end_column - 1 : annotation.end_column - 1]
    span = replace(annotation, column=name.end_column)
    return Edit(span, old, "") if annotation.end_line == name.line and "(" not in old else None
