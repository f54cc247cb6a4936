from collections.abc import Iterator
from functools import partial

from kernlint.analysis.address import Plain, assuming, stride_marks
from kernlint.analysis.examples import Example, tensor_name
from kernlint.analysis.graph import address_node
from kernlint.analysis.layout import Misread, may_be_strided, misread, suspects
from kernlint.analysis.memo import per_launch
from kernlint.contracts.candidate import Candidate, Lead, Requirement, Restatement, Stage
from kernlint.contracts.layout import (
    DenseParameter,
    Grounds,
    Sign,
    dense_parameters,
    is_input,
    layout_requirement,
    needs_only_unit_stride,
)
from kernlint.contracts.layout_beliefs import bound_at
from kernlint.finding import Fix
from kernlint.rule import rule
from kernlint.solver.layouts import Layout
from kernlint.trace.launch import Access, Launch
from kernlint.trace.tensor import Origin, Tensor
from kernlint_rules.layout.asserting import assertion
from kernlint_rules.layout.copying import Copies, copies, is_written
from kernlint_rules.layout.strides import borrowed_at

_REASONS = {
    Sign.STRIDED_VIEW: "is a strided view",
    Sign.GRADIENT: "is a gradient, which autograd passes in any layout",
    Sign.LIKE_BEFORE_COPY: "takes its strides from an input that is made contiguous only later",
    Sign.ONLY_RESHAPED: "is only reshaped, which can keep its strides",
    Sign.CHECKED_SIBLING: "is not checked as its sibling is",
    Sign.COPIED_ELSEWHERE: "is made contiguous only for another use",
    Sign.PASSED_STRIDE: "is passed with its last stride, as if that may not be 1",
    Sign.DOCUMENTED: "need not be contiguous by its docstring",
    Sign.USERS_DATA: "may come from the caller in any layout",
    Sign.NONE: "has a layout that nothing checks",
}
#: The layouts that autograd gives a gradient, likeliest first.
_OF_A_GRADIENT = (Layout.EXPANDED, Layout.TRANSPOSED, Layout.STEPPED)
#: How many different addresses of one parameter are put to the solver.
_MOST_ADDRESSES = 4


@rule("assumes-contiguous", group="layout")
def assumes_contiguous(launch: Launch) -> Iterator[Requirement]:
    """The kernel's addresses fix a stride that the host does not guarantee.

    ## Why it is bad
    A transposed, sliced or expanded tensor gives wrong numbers and no error. `reshape`, `view`, `empty_like`, `clone`
    and arithmetic all keep a transposed layout, and the gradient of `y.sum()` has a stride of 0.

    It is an error when the launcher makes the strided view itself, when the tensor is a gradient in `backward`, or when
    an output comes from `empty_like(x)` before `x` is made contiguous. It is a warning when a reshape is the only
    normalisation, when the launcher or a caller checks a sibling and not this tensor, or for a data parameter of an
    entry point at most two calls above the launch. An entry point is a registered op, unless it is private and never
    called by name, or a public function that only tests, exports and op tables refer to. A reshape or a sibling counts
    only if the launcher has no known callers, they lead to a function that the project offers to its users, or it asks
    `is_contiguous()` of the tensor and goes on either way.

    ## Example
    ```python
    @triton.jit
    def copy_kernel(x_ptr, y_ptr):
        tl.store(y_ptr + tl.program_id(0), tl.load(x_ptr + tl.program_id(0)))

    def copy(x):
        y = x.new_empty(x.shape)
        copy_kernel[(x.numel(),)](x, y)
        return y
    ```

    ## Use instead
    ```python
    @triton.jit
    def copy_kernel(x_ptr, y_ptr):
        tl.store(y_ptr + tl.program_id(0), tl.load(x_ptr + tl.program_id(0)))

    def copy(x):
        y = x.new_empty(x.shape)
        copy_kernel[(x.numel(),)](x.contiguous(), y)
        return y
    ```

    ## Not reported
    A tensor that the launcher, a decorator, a helper or every caller checks or makes contiguous. Only `--pedantic`
    reports index tables, caches, scratch buffers, a module's weights, vectors beside a matrix (a bias, a scale), the
    forward result that a backward op is handed, an optional `out`, an entry point's data when all its strides but the
    last are passed, and inputs that a docstring, a check that is off by default, or a yes-or-no function in the
    launcher's file requires to be contiguous. List decorators and functions that kernlint cannot read in the
    configuration. A function in a test's file is no entry point.

    ## Fix
    Unsafe. It adds `.contiguous()` to a tensor that is only read and none of whose strides are passed, with a test if
    the tensor may be None. Where an output comes from `empty_like(x)`, it puts `x = x.contiguous()` before that, or
    allocates the output contiguous. Tensors that share an offset are mended together or not at all, and a written
    input never is: the copy would take the writes.
    """
    for parameter in dense_parameters(launch):
        yield Requirement(partial(_strided_tensors, parameter))


def _strided_tensors(parameter: DenseParameter, launch: Launch) -> Iterator[Lead]:
    """This looks at the host alone, so a caller costs no run of the kernel until a lead is followed."""
    for tensor in may_be_strided(launch, parameter.name):
        grounds = parameter.grounds(launch, tensor)
        yield Lead(
            grounds.evidence,
            partial(_first_misread, launch, parameter),
            exposure=grounds.exposure,
            stage=_stage(grounds, tensor),
            is_breakable=parameter.is_data,
            through=parameter.inputs_behind(tensor),
        )


def _stage(grounds: Grounds, tensor: Tensor) -> Stage:
    return Stage.LATENT if is_input(tensor) and grounds.sign is not Sign.STRIDED_VIEW else Stage.MANIFEST


@per_launch
def _first_misread(launch: Launch, parameter: DenseParameter) -> list[Candidate]:
    """The one with the strongest sign, if there is any."""
    addresses: dict[object, tuple[Grounds, Plain]] = {}
    for plain in suspects(launch).get(parameter.name, []):
        grounds = parameter.grounds(launch, plain.access.tensor)
        addresses.setdefault((grounds, plain.offset, plain.access.tensor.strides), (grounds, plain))
    for grounds, plain in sorted(addresses.values(), key=lambda address: address[0].sign)[:_MOST_ADDRESSES]:
        if wrong := misread(plain, _OF_A_GRADIENT) if grounds.sign is Sign.GRADIENT else misread(plain):
            return [_candidate(launch, parameter, wrong, grounds)]
    return []


_BELIEFS = {Sign.COPIED_ELSEWHERE: "it is made contiguous here", Sign.PASSED_STRIDE: "the stride is passed here"}


def _candidate(launch: Launch, parameter: DenseParameter, wrong: Misread, grounds: Grounds) -> Candidate:
    argument, tensor = wrong.access.argument, wrong.access.tensor
    name, remedy = tensor_name(argument), copies(parameter.summary, parameter.name)
    consequence = f"`{launch.kernel.name}` indexes it as contiguous"
    requirement = layout_requirement(launch, wrong.access)
    if remedy:
        fix: Fix | None = Fix(False, remedy.edits)
    else:
        # With some strides passed, the kernel works for views that `is_contiguous()` would refuse.
        is_exact = not stride_marks(wrong.access.offset) or needs_only_unit_stride(launch, wrong.access)
        is_wanted = is_exact and _is_contract(tensor, grounds)
        fix = assertion(parameter.summary, requirement, parameter.name) if is_wanted else None
    return Candidate(
        argument.node or launch.node or wrong.access.node,
        f"`{name}` {_REASONS[grounds.sign]}, and {consequence}",
        grounds.evidence,
        related=[
            (tensor.step.node if tensor.step else None, "its strides come from here"),
            (grounds.stated_at, _BELIEFS.get(grounds.sign, "")),
        ],
        trail=[
            *((plain.access.node, f"indexes `{name}` as contiguous") for plain in suspects(launch)[argument.name]),
            (launch.node and launch.node.func, "launched here"),
            (bound_at(launch, argument), f"`{name}` comes from here"),
            (address_node(wrong.access), "the address is computed here"),
            *((node, f"another tensor is given the strides of `{name}`") for node in borrowed_at(launch, tensor)),
        ],
        example=_example(launch, wrong),
        requirement=requirement,
        help=_help(launch, wrong.access, grounds, remedy),
        fix=fix,
        cause=grounds.sign,
        merged_label="the same for this tensor",
        exposure=grounds.exposure,
        as_assumption=Restatement(f"`{name}` {_REASONS[Sign.NONE]}, and {consequence}", Sign.NONE),
        stage=_stage(grounds, tensor),
    )


def _is_contract(tensor: Tensor, grounds: Grounds) -> bool:
    """Whether an assert would only say what callers do already. It would fail on a gradient or a strided view."""
    return grounds.sign > Sign.LIKE_BEFORE_COPY and grounds.sign is not Sign.DOCUMENTED and tensor.step is None


def _help(launch: Launch, access: Access, grounds: Grounds, remedy: Copies | None) -> str:
    name, otherwise = tensor_name(access.argument), "or pass and use all its strides"
    check = f"add `assert {layout_requirement(launch, access)}`"
    if remedy and remedy.rebound:
        return f"put `{remedy.rebound[0]} = {remedy.rebound[0]}.contiguous()` before anything is allocated like it"
    if not is_written(launch, access.argument.name) or grounds.sign is Sign.GRADIENT:
        if remedy and len(remedy.edits) == 1:
            return f"pass `{name}.contiguous()`, or pass its strides"
        if not remedy and _is_contract(access.tensor, grounds):
            return f"{check}, or call `{name}.contiguous()` before anything is derived from it"
        return f"call `{name}.contiguous()` before anything is derived from it, {otherwise}"
    if access.tensor.storage.origin is Origin.FRESH and grounds.sign is not Sign.STRIDED_VIEW:
        return f"allocate `{name}` contiguous, {otherwise}"
    return "pass and use all its strides" if grounds.sign is Sign.STRIDED_VIEW else f"{check}, {otherwise}"


def _example(launch: Launch, wrong: Misread) -> Example:
    model, access = wrong.model, wrong.access
    shape, strides = tuple(map(model, access.tensor.sizes)), tuple(map(model, access.tensor.strides))
    # Where the host never states the rank, further dimensions of size 1 in front change nothing.
    ranks = (assuming(launch, launch.path)(tensor.rank) for _, tensor in launch.tensors[access.argument.name])
    is_ranked = all(rank.value is not None for rank in ranks)
    shown = [str(entries) if is_ranked else f"(..., {', '.join(map(str, entries))})" for entries in (shape, strides)]
    outcome = (
        f"`{tensor_name(access.argument)}` has shape {shown[0]} and strides {shown[1]}: the kernel goes to offset "
        f"{model(wrong.computed)} for the element at {model(wrong.meant)}"
    )
    values = {f"shape[{dim}]": size for dim, size in enumerate(shape)}
    values |= {f"stride[{dim}]": stride for dim, stride in enumerate(strides)}
    return Example(outcome, model, kind="layout", access=access, values=values)
