from collections.abc import Iterator
from itertools import chain

from kernlint.analysis.examples import coordinate_name, quoted, tensor_name
from kernlint.analysis.limits import lanes_in
from kernlint.analysis.search import reaching
from kernlint.contracts.candidate import Candidate, Stage
from kernlint.contracts.evidence import Evidence
from kernlint.rule import rule
from kernlint.solver.logic import all_of, at_most
from kernlint.solver.rewrite import unmarked
from kernlint.solver.terms import ONE, ZERO, Kind, Role, Term, Var, by_serial, const, product
from kernlint.trace.launch import Access, Launch
from kernlint.trace.opcodes import Opcode

#: From this step on, in elements, neighbouring lanes fall into different 32-byte sectors.
_FAR = 16
#: A tile is large from this many elements on.
_LARGE = 64


@rule("uncoalesced-access", group="performance")
def uncoalesced_access(launch: Launch) -> Iterator[Candidate]:
    """A tile's lanes run down a column, while the grid or a loop walks along the rows.

    ## Why it is bad
    Each lane then fetches a memory sector of its own, and uses one element of it. On an H200, a matrix of 8192 by 8192
    took 452 µs this way and 63 µs along its rows.

    It is a warning if the grid walks along the rows, and the tile has at least 64 elements in every config or grows
    with a size. `--pedantic` also reports a tile that may be smaller, and a loop, whose next iteration may find the
    sectors in the cache.

    ## Example
    ```python
    @triton.jit
    def total_kernel(x_ptr, out_ptr, width, ROWS: tl.constexpr):
        col = tl.program_id(0)
        tl.store(out_ptr + col, tl.sum(tl.load(x_ptr + tl.arange(0, ROWS) * width + col)))

    def column_totals(x):
        assert x.shape == (128, 4096)
        out = x.new_empty(4096)
        total_kernel[(4096,)](x.contiguous(), out, 4096, ROWS=128)
        return out
    ```

    ## Use instead
    ```python
    @triton.jit
    def total_kernel(x_ptr, out_ptr, width, ROWS: tl.constexpr):
        cols = tl.program_id(0) * 32 + tl.arange(0, 32)
        tl.store(out_ptr + cols, tl.sum(tl.load(x_ptr + tl.arange(0, ROWS)[:, None] * width + cols[None, :]), 0))

    def column_totals(x):
        assert x.shape == (128, 4096)
        out = x.new_empty(4096)
        total_kernel[(4096 // 32,)](x.contiguous(), out, 4096, ROWS=128)
        return out
    ```

    ## Not reported
    A gather; a stride that the launcher does not fix; a step below 16 elements or a tile below 64. A side input, such
    as one scale for each row, beside a tile with more axes, a descriptor or a `dot`. A kernel in which a tile of as
    many axes may be coalesced, since a transpose must stride on one side.
    """
    body = launch.body
    if not launch.node or body.descriptors or any(operation.tile.op is Opcode.DOT for operation in body.operations):
        return
    rank = max((len(_steps(access)) for access in body.accesses), default=0)
    largest = [access for access in body.accesses if rank and len(_steps(access)) == rank]
    if any(step is ONE or _is_by_layout(step) for step in chain(*map(_steps, largest))):
        return
    for access in largest:
        steps, walker = _steps(access), _unit_coordinate(access)
        if walker and not access.offset.kinds & Kind.DATA and all(map(_is_fixed, steps)):
            elements = product(axis.extent for axis, _ in lanes_in(access))
            is_costly = all_of([at_most(const(_LARGE), elements), *(at_most(const(_FAR), step) for step in steps)])
            if reaching(launch, access.guard & is_costly, thorough=False):
                step, name = quoted(launch, steps[-1], "a row of"), tensor_name(access.argument)
                is_as_measured = walker.kinds == Kind.PROGRAM and _is_large(launch, elements)
                yield Candidate(
                    access.node,
                    f"lanes are {step} elements apart in `{name}`, which can be several times slower",
                    Evidence.WASTED_WORK if is_as_measured else Evidence.ASSUMPTION,
                    related=[(access.argument.node, "passed here")],
                    help=f"give the tile an axis along {coordinate_name(launch, walker)}, which steps by one element",
                    cause=launch.kernel,
                    stage=Stage.MANIFEST,
                )


def _steps(access: Access) -> list[Term]:
    """How far the address moves from one lane to the next, for each axis."""
    offset = unmarked(access.offset)
    return [offset.split(lane.term)[0] for _, lane in lanes_in(access) if lane in offset.vars]


def _is_fixed(step: Term) -> bool:
    """Whether the sizes decide it, as opposed to a layout or a stride that the caller picks."""
    is_chosen = step.kinds & (Kind.DEVICE | Kind.OPAQUE | Kind.INPUT) or _is_by_layout(step)
    return step is not ZERO and not is_chosen


def _is_by_layout(step: Term) -> bool:
    return any(var.role is Role.LAYOUT for var in step.vars)


def _is_large(launch: Launch, elements: Term) -> bool:
    """Whether every config makes the tile large, or it spans a whole dimension."""
    spans = any(atom.term.op("next_power") and atom.kinds & Kind.SIZE for atom in elements.atoms)
    return spans or launch.body.prover.shows(at_most(const(_LARGE), elements))


def _unit_coordinate(access: Access) -> Var | None:
    """A program id or a loop counter that moves the address by one element."""
    offset = unmarked(access.offset)
    coordinates = (var for var in sorted(offset.vars, key=by_serial) if var.kinds in (Kind.PROGRAM, Kind.COUNTER))
    return next((var for var in coordinates if var.high >= _FAR - 1 and offset.split(var.term)[0] is ONE), None)
