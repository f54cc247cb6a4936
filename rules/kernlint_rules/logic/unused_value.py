from collections.abc import Iterator
from functools import partial

from kernlint.analysis.examples import tensor_name
from kernlint.analysis.limits import upper_bounds
from kernlint.analysis.memo import per_launch
from kernlint.analysis.search import reaching
from kernlint.contracts.candidate import Candidate, Lead, Stage
from kernlint.contracts.evidence import Evidence
from kernlint.rule import rule
from kernlint.solver.logic import Cond, comparisons
from kernlint.solver.terms import Kind, Term
from kernlint.syntax import nodes as n
from kernlint.trace.launch import Access, AccessKind, Launch
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tensor import Storage
from kernlint.trace.tile import Tile
from kernlint.trace.values import BlockPointer

#: Functions that look as if they changed their operand, and only return a new value.
_PURE = frozenset({"advance", "to", "cast", "where", "maximum", "minimum", "clamp", "trans", "reshape"})


@rule("unused-value", group="logic")
def unused_value(launch: Launch) -> Iterator[Candidate | Lead]:
    """A mask, a pointer or a result is never used, where the code evidently meant to use it.

    ## Why it is bad
    It is the trace of a slip: a mask that was left off its access, a copied line that still names the first tensor, or
    a `tl.advance` or `.to` whose result is thrown away, since neither changes its operand.

    ## Example
    ```python
    @triton.jit
    def split_kernel(x_ptr, low_ptr, high_ptr):
        row = tl.program_id(0)
        x = tl.load(x_ptr + row)
        tl.store(low_ptr + row, x & 15)
        tl.store(low_ptr + row, x >> 4)
    ```

    ## Use instead
    ```python
    @triton.jit
    def split_kernel(x_ptr, low_ptr, high_ptr):
        row = tl.program_id(0)
        x = tl.load(x_ptr + row)
        tl.store(low_ptr + row, x & 15)
        tl.store(high_ptr + row, x >> 4)
    ```

    ## Not reported
    A name that starts with an underscore; a mask whose tests the kernel makes again, or that always holds; unused
    numbers. Kernels often share a signature, so an unused pointer shows only under `--pedantic`, unless another is read
    or written twice at one address. So does a mask on an index that no access uses without it.
    """
    for function in launch.body.functions:
        read = _names_read(launch, function)
        for statement in n.statements(function.body):
            match statement:
                case n.Call(func=n.Attribute(attr=name)) if name in _PURE and _has_result(launch, statement):
                    yield _discarded(statement, name)
                case n.Assign(targets=[n.Name(id=name) as target], value=n.Node() as value):
                    mask = launch.body.values.get(value)
                    if name not in read and not name.startswith("_") and isinstance(mask, Tile) and mask.cond:
                        yield from _unapplied(launch, target, mask.cond)
    yield from _unused_pointers(launch)


@per_launch
def _names_read(launch: Launch, function: n.Function) -> set[str]:
    """In any branch, also one that this launch switches off."""
    nodes = function.nodes
    assigned = {target for node in nodes if isinstance(node, n.Assign) for target in node.targets}
    return {node.id for node in nodes if isinstance(node, n.Name) and node not in assigned}


def _has_result(launch: Launch, call: n.Call) -> bool:
    value = launch.body.values.get(call)
    return isinstance(value, BlockPointer) or (isinstance(value, Tile) and value.op is not Opcode.OPAQUE)


def _discarded(call: n.Call, name: str) -> Candidate:
    return Candidate(
        call,
        f"the result of `{name}` is thrown away, so the line does nothing",
        Evidence.BELIEF,
        help="assign the result, or delete the line",
        stage=Stage.MANIFEST,
    )


def _unapplied(launch: Launch, target: n.Name, cond: Cond) -> Iterator[Candidate]:
    body, cond = launch.body, launch.body.final(cond)
    tests = (test for access in body.accesses for test in comparisons(access.guard))
    selections = (operation.tile.args[0].cond for operation in body.operations if operation.tile.op is Opcode.WHERE)
    selected = (test for selection in selections if selection for test in comparisons(body.final(selection)))
    applied = {_without_lanes(side) for test in (*tests, *selected) for side in (test, ~test)}
    missing = [test for test in comparisons(cond) if test.kinds & Kind.LANE and _without_lanes(test) not in applied]
    if not missing or not reaching(launch, ~cond & ~missing[0], ~missing[0], thorough=False):
        return
    indices = [index for test in missing for index, _ in upper_bounds(test)]
    bare = next((access for access in body.accesses if any(_runs_over(access, index) for index in indices)), None)
    yield Candidate(
        target,
        f"the mask `{target.id}` is built and never applied",
        Evidence.BELIEF if bare else Evidence.ASSUMPTION,
        related=[(bare.node if bare else None, "this uses the index without it")],
        help="pass it as `mask=`, or delete it",
    )


def _without_lanes(test: Cond) -> tuple[str, Term]:
    """What stays of a test when its mask is broadcast along another axis."""
    return test.op, test.term - test.term.part(Kind.LANE)


def _runs_over(access: Access, index: Term) -> bool:
    blocks = {var for var in index.vars if var.kinds != Kind.LANE}
    extents = {var.extent for var in index.vars if var.kinds == Kind.LANE}
    free = {var.extent for var in access.offset.vars - access.guard.vars if var.kinds == Kind.LANE}
    return blocks <= access.offset.vars and extents <= free


def _unused_pointers(launch: Launch) -> Iterator[Candidate | Lead]:
    read = _names_read(launch, launch.kernel)
    unused = [
        parameter
        for parameter in launch.kernel.parameters
        if parameter.name not in read and not parameter.name.startswith("_") and _may_be_pointer(launch, parameter)
    ]
    if unused and (repeat := next(_repeats(launch), None)):
        first, second = repeat
        names = [parameter.name for parameter in launch.kernel.parameters]
        meant = min(unused, key=lambda parameter: abs(names.index(parameter.name) - names.index(first.argument.name)))
        verb = "written" if first.writes else "read"
        yield Candidate(
            meant,
            f"`{meant.name}` is never used, while `{first.argument.name}` is {verb} twice at the same address",
            Evidence.BELIEF,
            related=[(first.node, f"{verb} here"), (second.node, "and again here")],
            help=f"use `{meant.name}` for one of the two",
            stage=Stage.MANIFEST,
        )
    elif passed := [parameter for parameter in unused if _is_given_a_tensor(launch, parameter)]:
        yield Lead(Evidence.ASSUMPTION, partial(_never_used, launch, passed))


def _is_given_a_tensor(launch: Launch, parameter: n.Parameter) -> bool:
    value = launch.body.parameters.get(parameter.name)
    return launch.node is not None and isinstance(value, Tile) and value.is_pointer


def _may_be_pointer(launch: Launch, parameter: n.Parameter) -> bool:
    value = launch.body.parameters.get(parameter.name)
    return isinstance(value, Tile) and value.base is not None


def _repeats(launch: Launch) -> Iterator[tuple[Access, Access]]:
    """Two lines in a row, among those on one tensor, that make the same access."""
    last: dict[Storage, Access] = {}
    for access in launch.body.accesses:
        before = last.get(access.tensor.storage)
        is_plain = access.kind in (AccessKind.LOAD, AccessKind.STORE)
        if is_plain and before and before.node is not access.node and _footprint(before) == _footprint(access):
            yield before, access
        last[access.tensor.storage] = access


def _footprint(access: Access) -> tuple[object, ...]:
    return access.kind, access.argument, access.offset, access.guard, access.loops


def _never_used(launch: Launch, parameters: list[n.Parameter]) -> Iterator[Candidate]:
    for parameter in parameters:
        argument = launch.arguments[parameter.name]
        yield Candidate(
            parameter,
            f"`{tensor_name(argument)}` is passed to the kernel and never used",
            Evidence.ASSUMPTION,
            trail=[(argument.node, "passed here")],
            help="use the parameter, or remove it",
            cause=launch.kernel,
            merged_label="nor is this",
            stage=Stage.MANIFEST,
        )
