from collections.abc import Iterator, Sequence

from kernlint.analysis.overwriting import overwrites
from kernlint.contracts.candidate import Candidate, Stage
from kernlint.contracts.evidence import Evidence
from kernlint.finding import Fix
from kernlint.rule import replacing, rule
from kernlint.syntax import nodes as n
from kernlint.trace.launch import Access, AccessKind, Launch
from kernlint.trace.tensor import Tensor

_UNFILLED = {"zeros": "empty", "zeros_like": "empty_like", "new_zeros": "new_empty"}
#: What can be asked of a tensor without reading its elements.
_METADATA = frozenset({"shape", "size", "stride", "numel", "dtype", "device", "ndim", "dim", "is_contiguous"})


@rule("needless-zeros", group="performance")
def needless_zeros(launch: Launch) -> Iterator[Candidate]:
    """A buffer is zeroed, and the launch is proved to overwrite all of it without reading it.

    ## Why it is bad
    Zeroing is a launch of its own, and a second pass over the buffer. On an H200, filling 2^26 elements took 116 µs
    after `zeros` and 58 µs after `empty`.

    ## Example
    ```python
    @triton.jit
    def count_kernel(out_ptr, n, BLOCK: tl.constexpr):
        offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out_ptr + offs, offs, mask=offs < n)

    def count(n):
        out = torch.zeros(n, device="cuda")
        count_kernel[(triton.cdiv(n, 1024),)](out, n, BLOCK=1024)
        return out
    ```

    ## Use instead
    ```python
    @triton.jit
    def count_kernel(out_ptr, n, BLOCK: tl.constexpr):
        offs = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(out_ptr + offs, offs, mask=offs < n)

    def count(n):
        out = torch.empty(n, device="cuda")
        count_kernel[(triton.cdiv(n, 1024),)](out, n, BLOCK=1024)
        return out
    ```

    ## Not reported
    A buffer that several stores or launches fill between them. One that the host uses before the launch, or whose
    launch is conditional. A store that a flag, a loaded value or an empty loop may skip.

    ## Fix
    It allocates with `empty`. That is safe, unless the buffer takes its shape from an input whose rank nothing checks.
    """
    for store in launch.body.accesses if launch.stack and not launch.in_loop else ():
        match allocation := store.tensor.storage.node:
            case n.Call(func=n.Attribute(attr=maker)) if maker in _UNFILLED and store.writes:
                whole = launch.values.get(allocation)
                is_whole = isinstance(whole, Tensor) and launch.body.settle(whole.numel) is store.tensor.numel
                name = _unused_until_launch(launch, allocation) if is_whole and _is_only_stored(launch, store) else None
                if name and isinstance(whole, Tensor) and overwrites(launch, store):
                    unfilled = allocation.func.text.removesuffix(maker) + _UNFILLED[maker]
                    yield Candidate(
                        allocation,
                        f"`{name}` is zeroed and then all overwritten, which costs a second pass over it",
                        Evidence.STYLE,
                        related=[(store.node, "this writes every element")],
                        help=f"allocate it with `{_UNFILLED[maker]}`",
                        fix=Fix(_holds_for_any_rank(launch, whole), (replacing(allocation.func, unfilled),)),
                        cause=allocation,
                        stage=Stage.MANIFEST,
                    )


def _is_only_stored(launch: Launch, store: Access) -> bool:
    body, storage = launch.body, store.tensor.storage
    kinds = {access.kind for access in body.accesses if access.tensor.storage is storage}
    is_hidden = storage in body.escaped or body.untraced or any(tuning.hooked for tuning in launch.tunings)
    return kinds == {AccessKind.STORE} and not is_hidden


def _holds_for_any_rank(launch: Launch, buffer: Tensor) -> bool:
    """The kernel was run for one rank. A launch that is given the count of all elements does the same for any."""
    passed = (getattr(argument.value, "term", None) for argument in launch.arguments.values())
    return buffer.rank.value is not None or buffer.numel in passed


def _unused_until_launch(launch: Launch, allocation: n.Call) -> str | None:
    """The buffer's variable, if the launch always follows the allocation, and nothing between them uses the zeros."""
    block = _unconditional(launch.stack[0].body)
    starts = (at for at, node in enumerate(block) if isinstance(node, n.Assign) and node.value is allocation)
    start = next(starts, None)
    if start is None or launch.node not in block[start:]:
        return None
    match block[start]:
        case n.Assign(targets=[n.Name(id=name)]):
            between = list(n.walk(block[start + 1 : block.index(launch.node)]))
            asked = [node.value for node in between if isinstance(node, n.Attribute) and node.attr in _METADATA]
            is_used = any(isinstance(node, n.Name) and node.id == name and node not in asked for node in between)
            return None if is_used else name
    return None


def _unconditional(block: Sequence[n.Node]) -> list[n.Node]:
    """The statements of a block, with those of each `with` in its place."""
    return [inner for node in block for inner in (_unconditional(node.body) if isinstance(node, n.With) else [node])]
