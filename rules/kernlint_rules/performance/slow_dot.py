from collections.abc import Iterator

from kernlint.analysis.graph import plain
from kernlint.analysis.search import reaching
from kernlint.contracts.candidate import Candidate, Stage
from kernlint.contracts.evidence import Evidence
from kernlint.rule import rule
from kernlint.solver.logic import equal
from kernlint.solver.terms import Term
from kernlint.trace import dtypes
from kernlint.trace.launch import Launch
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tile import Tile


@rule("slow-dot", group="performance")
def slow_dot(launch: Launch) -> Iterator[Candidate]:
    """Both operands of a `dot` were loaded in 16 bits and only widened on the way.

    ## Why it is bad
    A `dot` of 16-bit operands already sums in float32, so widening them adds no precision. On an H200, a product of
    4096 cubed took 1,776 µs widened and 232 µs as loaded.

    ## Example
    ```python
    @triton.jit
    def product_kernel(a_ptr, b_ptr, c_ptr):
        offs = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
        a, b = tl.load(a_ptr + offs).to(tl.float32), tl.load(b_ptr + offs).to(tl.float32)
        tl.store(c_ptr + offs, tl.dot(a, b))

    def product(a, b):
        c = torch.empty(64, 64, device=a.device)
        product_kernel[(1,)](a.bfloat16().contiguous(), b.bfloat16().contiguous(), c)
        return c
    ```

    ## Use instead
    ```python
    @triton.jit
    def product_kernel(a_ptr, b_ptr, c_ptr):
        offs = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
        a, b = tl.load(a_ptr + offs), tl.load(b_ptr + offs)
        tl.store(c_ptr + offs, tl.dot(a, b))

    def product(a, b):
        c = torch.empty(64, 64, device=a.device)
        product_kernel[(1,)](a.bfloat16().contiguous(), b.bfloat16().contiguous(), c)
        return c
    ```

    ## Not reported
    An operand that is scaled or otherwise computed in float32. Operands of two different types, or of a type that the
    launcher neither fixes nor checks: it may be float32 already.
    """
    for operation in launch.body.operations:
        dot = operation.tile
        if dot.op is Opcode.DOT and dot.node and all(map(_is_widened_load, dot.args)):
            left, right = (plain(operand).dtype for operand in dot.args)
            if left and right and _are_alike_halves(launch, left, right) and reaching(launch, operation.path):
                yield Candidate(
                    dot.node,
                    "both operands are widened from 16 bits, which can make the `dot` several times slower",
                    Evidence.WASTED_WORK,
                    trail=[(_widening(operand).node, "widened here") for operand in dot.args],
                    help="pass them as they were loaded: the sum is kept in float32 either way",
                    cause=launch.kernel,
                    stage=Stage.MANIFEST,
                )


def _widening(operand: Tile) -> Tile:
    while operand.op is Opcode.VIEW:
        operand = operand.args[0]
    return operand


def _is_widened_load(operand: Tile) -> bool:
    cast = _widening(operand)
    return cast.op is Opcode.CAST and cast.dtype is dtypes.FLOAT32 and _widening(cast.args[0]).op is Opcode.LOAD


def _are_alike_halves(launch: Launch, left: Term, right: Term) -> bool:
    """Whether each is float16 or bfloat16 for every input, and they are not known to differ."""
    halves = (equal(dtype, dtypes.FLOAT16) | equal(dtype, dtypes.BFLOAT16) for dtype in (left, right))
    return all(reaching(launch, ~is_half) is None for is_half in halves) and bool(reaching(launch, equal(left, right)))
