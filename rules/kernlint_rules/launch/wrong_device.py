from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from kernlint.contracts.candidate import Candidate, Lead, Requirement
from kernlint.contracts.evidence import Evidence
from kernlint.contracts.spelling import given_name
from kernlint.finding import Edit, Fix
from kernlint.project.sites import looks_like_launch, sites_in
from kernlint.rule import replacing, rule
from kernlint.solver.logic import TRUE
from kernlint.syntax import nodes as n
from kernlint.syntax.editing import under_header
from kernlint.trace.launch import Argument, Launch
from kernlint.trace.tensor import Origin
from kernlint_rules.launch.devices import (
    fixed_device,
    guarded_launches,
    is_under_guard,
    sign_of_several_devices,
    switches_above,
)


@rule("wrong-device", group="launch")
def wrong_device(launch: Launch) -> Iterator[Requirement]:
    """A launch or one of its buffers goes to the current device, while the caller's tensors may lie on another.

    ## Why it is bad
    Unlike a torch operation, a Triton launch does not follow its tensors: it runs on the current device. So does
    `device="cuda"`. In a process with several GPUs, the kernel then gets pointers into another card's memory.

    It is a warning if the file shows several devices in one process: at least half of its launchers switch the
    device, or it moves a tensor to a numbered one. `--pedantic` reports every other launcher, once.

    ## Example
    ```python
    @triton.jit
    def negate_kernel(x_ptr):
        tl.store(x_ptr, -tl.load(x_ptr))

    def negate(x):
        negate_kernel[(1,)](x)

    def negate_on_second_card(x):
        negate(x.to("cuda:1"))
    ```

    ## Use instead
    ```python
    @triton.jit
    def negate_kernel(x_ptr):
        tl.store(x_ptr, -tl.load(x_ptr))

    def negate(x):
        with torch.cuda.device_of(x):
            negate_kernel[(1,)](x)

    def negate_on_second_card(x):
        negate(x.to("cuda:1"))
    ```

    ## Not reported
    A launch under a `with` that may switch the device, be that in the launcher, a decorator or every caller. Code that
    sets or asks for the current device. A launch from `backward`, for which autograd sets it. A launcher that makes
    all its tensors itself. A guard in another file is no sign: many projects run one process for each GPU, and guard
    only the code that they took over.

    ## Fix
    Unsafe. It puts the launcher's launches under `torch.cuda.device_of`, which also accepts a CPU tensor, and
    allocates on the input's device.
    """
    if launch.node and launch.stack and launch.stack[0].body:
        given = (access for access in launch.body.accesses if access.tensor.storage.origin is not Origin.FRESH)
        inputs = [access.argument for access in given if access.tensor.storage.origin is not Origin.UNREAD]
        if inputs and not switches_above(launch):
            certain = _always_tensors(launch, inputs)
            yield Requirement(partial(_strays, (certain or inputs)[0], can_fix=bool(certain)))


def _always_tensors(launch: Launch, inputs: Sequence[Argument]) -> list[Argument]:
    """The fix serves the launcher's other launches too, and an optional input may be None on the way to those."""
    launcher = launch.stack[0]
    tests = (node for node in launcher.nodes if isinstance(node, n.Binary) and node.op in ("is", "is not"))
    optional = {n.dotted(test.left) for test in tests} | {p.name for p in launcher.parameters if _admits_none(p)}
    named = (argument for argument in inputs if (name := n.dotted(argument.node)) and name not in optional)
    return [argument for argument in named if any(when is TRUE for when, _ in launch.tensors[argument.name])]


def _admits_none(parameter: n.Parameter) -> bool:
    parts = n.walk([part for part in (parameter.annotation, parameter.default) if part])
    words = (str(part.value) if isinstance(part, n.Constant) else n.dotted(part) for part in parts)
    return any("None" in word or "Optional" in word for word in words)


def _strays(given: Argument, launch: Launch, *, can_fix: bool) -> Iterator[Lead]:
    """`given` is one of the caller's tensors, as the launcher on its own passes it."""
    assert launch.node
    launcher, name = launch.stack[0], given_name(given)
    if switches_above(launch) or all(fixed_device(tensor.storage) for _, tensor in launch.tensors[given.name]):
        return
    devices = (fixed_device(tensor.storage) for options in launch.tensors.values() for _, tensor in options)
    buffers = [device for device in dict.fromkeys(devices) if device and _is_unguarded_in(launcher, device)]
    sites = [site for site in sites_in(launcher.body) if looks_like_launch(site) or _shares_its_grid(launch, site)]
    unguarded = [site for site in sites if not is_under_guard(launcher, site)]
    requirement = f"{name}.device.index == torch.cuda.current_device()"
    if launch.node in unguarded:
        sign = sign_of_several_devices(launch.neighbours)
        candidate = Candidate(
            unguarded[0].func,
            f"the launch goes to the current device, and `{name}` may lie on another",
            Evidence.BELIEF if sign else Evidence.ASSUMPTION,
            related=[
                *((site.func, "the same here") for site in unguarded[1:]),
                *((device, "this does not follow it either") for device in buffers),
                *([sign] if sign else []),
            ],
            requirement=requirement,
            help=f"launch under `with torch.cuda.device_of({name}):`",
        )
    elif buffers:
        guard = next((guard for guard, site in guarded_launches(launcher.body) if site is launch.node), None)
        unguarded = []
        candidate = Candidate(
            buffers[0],
            f"a buffer is allocated on {buffers[0].text}, and `{name}` may lie on another device",
            Evidence.BELIEF if guard else Evidence.ASSUMPTION,
            related=[*((device, "the same here") for device in buffers[1:]), (guard, "the launch switches the device")],
            requirement=requirement,
            help=f"allocate with `device={name}.device`",
        )
    else:
        return

    def with_fix() -> Iterator[Candidate]:
        yield replace(candidate, fix=_following(launch, name, unguarded, buffers) if can_fix else None)

    yield Lead(candidate.evidence, with_fix)


def _shares_its_grid(launch: Launch, site: n.Call) -> bool:
    grid = n.dotted(launch.grid_node)
    return site is launch.node or (
        bool(grid) and isinstance(site.func, n.Subscript) and n.dotted(site.func.key) == grid
    )


def _is_unguarded_in(launcher: n.Function, device: n.Node) -> bool:
    return device in launcher.nodes and not is_under_guard(launcher, device)


def _following(launch: Launch, name: str, sites: Sequence[n.Call], buffers: Sequence[n.Node]) -> Fix | None:
    """None unless the tensor has that name at every place."""
    launcher, variable = launch.stack[0], name.partition(".")[0]
    statements = list(n.statements(launcher.body))
    is_parameter = any(parameter.name == variable for parameter in launcher.parameters)
    is_passed = all(site in statements and _passes(site, name) for site in sites)
    imports_torch = any(("torch", "torch", None) in chunk.outline.imports for chunk in launch.neighbours)
    if (buffers and not is_parameter) or not is_passed or not imports_torch or launch.any_extents:
        return None
    edits: list[Edit] = [replacing(device, f"{name}.device") for device in buffers]
    for site in sites:
        if not (wrapping := under_header(site, f"with torch.cuda.device_of({name}):")):
            return None
        edits += wrapping
    return Fix(False, tuple(edits))


def _passes(site: n.Call, name: str) -> bool:
    return name in map(n.dotted, [*site.args, *(keyword.value for keyword in site.keywords)])
