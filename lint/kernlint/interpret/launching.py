"""`kernel[grid](...)` on the host: binding the arguments through tuners and heuristics, and computing the grid."""

from __future__ import annotations

from collections.abc import Iterator, Set
from dataclasses import replace
from difflib import get_close_matches
from functools import partial

from kernlint.interpret.machine import Frame, Machine, Stop
from kernlint.interpret.merge import merge
from kernlint.interpret.models.containers import present
from kernlint.interpret.models.triton_host import CONFIG_OPTIONS
from kernlint.interpret.modules import at_top_level
from kernlint.interpret.pruning import after_pruning, may_make_configs
from kernlint.interpret.refinement import as_items, as_tensor, as_term, boolean, number
from kernlint.interpret.tensors import touch
from kernlint.project.back_ends import is_free_form, loads_a_plugin
from kernlint.solver.arithmetic import is_nonzero, ite, pick
from kernlint.solver.logic import TRUE, Cond, equal
from kernlint.solver.rewrite import unmarked
from kernlint.solver.terms import ONE, Kind, Role, Term, Var, const
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import chunk_of
from kernlint.trace.launch import Argument, Launch, Mismatch, MismatchKind
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tensor import Origin, Tensor
from kernlint.trace.tile import Tile
from kernlint.trace.values import (
    MISSING,
    Arguments,
    Choice,
    Closure,
    Dict,
    Dims,
    Kernel,
    List,
    PathCondition,
    Tuner,
    Unknown,
    Value,
    alternatives,
    is_optional,
    presence,
)


class Meta(Dict):
    """What a heuristic or a grid function is called with. It notes each key that is read and would not be there."""

    __slots__ = ("given", "unseen")

    def __init__(self, values: Dict, born: PathCondition, given: Set[Value], unseen: list[Mismatch]) -> None:
        super().__init__(values, born, exact=False)
        self.given, self.unseen = given, unseen

    def note_read(self, machine: Machine, key: Value, node: n.Subscript) -> None:
        is_guarded = machine.trying or machine.since(self.born) is not TRUE or _tests_membership(machine.frame)
        if isinstance(key, str) and key not in self.given and (key in self or key.isupper()) and not is_guarded:
            meant = get_close_matches(key, [str(name) for name in self.given], n=1)
            self.unseen.append(Mismatch(MismatchKind.UNSEEN, key, node, meant=meant[0] if meant else None))


def _tests_membership(frame: Frame) -> bool:
    body = frame.function.node.body if frame.function else []
    return any(isinstance(node, n.Binary) and node.op in ("in", "not in") for node in n.walk(body))


def launch(kernel: Kernel, grid: Value, grid_node: n.Node, machine: Machine, call: Arguments) -> Value:
    if (
        machine.run.stack
        and isinstance(call.node, n.Call)
        and call.node in machine.run.sites
        and not machine.device
        and machine.importing == (machine.run.script is not None)
    ):
        machine.run.launches += filter(None, [_describe(machine, kernel, grid, grid_node, call, call.node)])
    touch(machine, call.values)
    options = (option for value in call.values for _, option in alternatives(value))
    given = (option.tensor if isinstance(option, Unknown | Dims) else option for option in options)
    for storage in {
        option.storage for value in given for _, option in alternatives(value) if isinstance(option, Tensor)
    }:
        storage.launches.append(machine.path_condition)
    return machine.opaque(call.node)


def launch_by_run(kernel: Kernel, machine: Machine, call: Arguments) -> Value:
    """`kernel.run(..., grid=grid, warmup=False)`. A warm-up only compiles."""
    if "grid" not in call.keywords or call.keywords.get("warmup") is True:
        return machine.opaque(call.node)
    keywords = {name: value for name, value in call.keywords.items() if name not in ("grid", "warmup")}
    grid_node = call.nodes.get("grid", call.node)
    return launch(kernel, call.keywords["grid"], grid_node, machine, replace(call, keywords=keywords))


def _describe(
    machine: Machine, kernel: Kernel, grid: Value, grid_node: n.Node, call: Arguments, site: n.Call
) -> Launch | None:
    node, base = kernel.function.node, machine.path
    names = [parameter.name for parameter in node.parameters]
    given = {
        name: Argument(name, call.nodes.get(at), value)
        for at, (name, value) in enumerate(zip(names, call.positional[: call.blind_from], strict=False))
    }
    mismatches = list(_mismatches(kernel, call, given, site))
    given |= {name: Argument(name, call.nodes.get(name), value) for name, value in call.keywords.items()}
    values = Dict({name: item.value for name, item in given.items()}, machine.path)
    mismatches += [Mismatch(MismatchKind.MISSING, name, site) for name in _missing(machine, kernel, call, values)]
    is_read = not (call.open_keywords or call.blind_from is not None or _may_supply_more(machine, kernel))
    is_read &= all(keyword.name for keyword in site.keywords)
    passed = set(values)
    mismatches = _with_misspellings(mismatches, site, names)
    _add_defaults(machine, kernel, call, values)
    if mismatches and machine.run.assumed_rank and any(isinstance(arg, n.Starred) for arg in site.args):
        machine.run.wrong_rank = True  # The assumed rank shifted the arguments.
        return None
    if any(keyword.name is None for keyword in site.keywords):  # The mapping may be filled in ways that were not read.
        mismatches = [mismatch for mismatch in mismatches if mismatch.kind is not MismatchKind.MISSING]
    unseen: list[Mismatch] = []
    for layer in kernel.layers:
        if isinstance(layer, Tuner):
            configured = partial(_configured, machine, values=values, parameters=names)
            values.update(after_pruning(machine, layer, values, site, configured))
            passed |= layer.tuning.supplies
        else:
            for name, heuristic in layer.items():  # It sees what was passed so far, and no defaults.
                values[name] = _attempt(machine, heuristic, Meta(values, machine.path, passed, unseen), site, name)
                passed.add(name)
    extents = _extents(machine, grid, Meta(values, machine.path, {*names, *passed}, unseen), site)
    if is_read and not mismatches:
        mismatches = unseen
    if not kernel.wrapped:
        mismatches += [*_bad_grid(machine, grid, grid_node), *_bad_warps(kernel, call, site)]
    arguments = {name: Argument(name, given[name].node if name in given else None, values[name]) for name in names}
    path, machine.path = machine.path_condition, base
    tensors = {name: list(_tensors(machine, item.value)) for name, item in arguments.items()}
    return Launch(
        node,
        site,
        arguments,
        machine.options,
        partial(machine.run_kernel, machine.run, kernel, arguments, extents, path),
        grid_node,
        _source_of(machine, grid_node, site),
        path,
        tensors,
        tuple(layer.tuning for layer in kernel.layers if isinstance(layer, Tuner)),
        tuple(mismatches),
        machine.run.values,
        frozenset(
            tensor.storage
            for options in tensors.values()
            for _, tensor in options
            if tensor.storage.starts_uninitialised and not tensor.storage.touches_on(machine.path_condition)
        ),
        any(frame.jumps for frame in machine.frames),
        neighbours=machine.imports.project.source(chunk_of(site).path).chunks,
        settings={name: values.get(name) for name in ("num_warps", "num_stages") if name in values or not is_read},
        is_free_form=is_free_form(machine.imports, chunk_of(node).path),
        loads_a_plugin=partial(loads_a_plugin, machine.imports, chunk_of(node).path),
    )


def _missing(machine: Machine, kernel: Kernel, call: Arguments, values: Dict) -> list[str]:
    """The parameters that nothing gives a value."""
    if call.open_keywords or call.blind_from is not None:
        return []
    supplied, is_unread = kernel.supplied, _may_supply_more(machine, kernel)
    return [
        parameter.name
        for parameter in kernel.function.node.parameters
        if not (
            parameter.name in values
            or parameter.name in supplied
            or parameter.default
            or "*" in parameter.kind
            or (is_unread and _is_meta(parameter))
        )
    ]


def _is_meta(parameter: n.Parameter) -> bool:
    """Decorators supply block sizes and flags, not pointers and sizes."""
    return parameter.annotation is not None or (parameter.name.isupper() and len(parameter.name) > 1)


def _may_supply_more(machine: Machine, kernel: Kernel) -> bool:
    """A pruner may return configs of its own, with parameters that the listed ones lack."""
    pruners = (layer.pruner for layer in kernel.layers if isinstance(layer, Tuner))
    makes_configs = any(may_make_configs(machine, pruner) for pruner in pruners)
    return kernel.wrapped or makes_configs or _has_unread_configs(kernel)


def _has_unread_configs(kernel: Kernel) -> bool:
    return any(isinstance(layer, Tuner) and layer.tuning.configs is None for layer in kernel.layers)


def _add_defaults(machine: Machine, kernel: Kernel, call: Arguments, values: Dict) -> None:
    """Gives each parameter that may be left out its default, or an unknown value if something unread may set it."""
    tuned = _has_unread_configs(kernel)
    for parameter in kernel.function.node.parameters:
        given = values.get(parameter.name, MISSING)
        if given is MISSING or is_optional(given):
            if parameter.default and not tuned and not call.open_keywords and call.blind_from is None:
                default = at_top_level(
                    machine, kernel.function.scope.child(), partial(machine.evaluate, parameter.default)
                )
            else:
                default = _unread_parameter(machine, parameter.name, [] if tuned else list(values.values()))
            values[parameter.name] = present(machine, given, default)


def _unread_parameter(machine: Machine, name: str, inputs: list[Value]) -> Unknown:
    value = machine.unknown(name, Origin.UNREAD, None, inputs)
    value.free = False
    return value


def _mismatches(kernel: Kernel, call: Arguments, positional: dict[str, Argument], site: n.Call) -> Iterator[Mismatch]:
    parameters = kernel.function.node.parameters
    names = {parameter.name for parameter in parameters}
    if (
        call.blind_from is None
        and len(call.positional) > len(parameters)
        and not any(parameter.kind for parameter in parameters)
    ):
        yield Mismatch(MismatchKind.EXTRA, "", call.nodes.get(len(parameters), site))
    tuned = {name for layer in kernel.layers if isinstance(layer, Tuner) for name in layer.tuning.supplies}
    for name in positional if not kernel.wrapped else ():
        if name in kernel.supplied:
            yield Mismatch(MismatchKind.REPEATED, name, positional[name].node or site)
    for name, when in call.repeated:
        yield Mismatch(MismatchKind.REPEATED, name, call.nodes.get(name, site), when)
    for name, value in call.keywords.items():
        when = presence(value)
        if name in positional or (name in tuned and not kernel.wrapped):
            yield Mismatch(MismatchKind.REPEATED, name, call.nodes.get(name, site), when)
        elif kernel.wrapped or name in names or any(parameter.kind == "**" for parameter in parameters):
            continue
        elif name.isupper():
            yield Mismatch(MismatchKind.UNKNOWN, name, call.nodes.get(name, site), when)
        elif meant := _misspelt_option(name):
            yield Mismatch(MismatchKind.MISSPELT, name, call.nodes.get(name, site), when, meant)


def _with_misspellings(mismatches: list[Mismatch], site: n.Call, parameters: list[str]) -> list[Mismatch]:
    """A keyword that is no parameter, and is close to one that is missing, makes one mismatch of the two."""
    missing = {mismatch.name.lower(): mismatch.name for mismatch in mismatches if mismatch.kind is MismatchKind.MISSING}
    for keyword in site.keywords:
        name = keyword.name or ""
        is_stray = name not in parameters and name not in CONFIG_OPTIONS
        if is_stray and (close := get_close_matches(name.lower(), missing, n=1, cutoff=0.75)):
            meant = missing.pop(close[0])
            mismatches = [mismatch for mismatch in mismatches if mismatch.name not in (name, meant)]
            mismatches.append(Mismatch(MismatchKind.UNKNOWN, name, keyword, meant=meant))
    return mismatches


def _bad_grid(machine: Machine, grid: Value, node: n.Node) -> Iterator[Mismatch]:
    """For a function, it is what its last line returned."""
    last = grid.node.body[-1] if isinstance(grid, Closure) and grid.node.body else None
    if isinstance(last, n.Return) and last.value:
        grid, node = machine.run.values.get(last.value), last.value
    if type(grid) is int or (isinstance(grid, Tile) and (grid.is_number or grid.op is Opcode.CDIV)):
        yield Mismatch(MismatchKind.GRID, "a number", node)
    elif isinstance(grid, tuple) and any(map(_is_quotient, grid[:3])):
        yield Mismatch(MismatchKind.GRID, "a tuple with a float in it", node)


def _is_quotient(value: Value) -> bool:
    return isinstance(value, float) or (isinstance(value, Tile) and value.op is Opcode.DIV and value.is_number)


def _bad_warps(kernel: Kernel, call: Arguments, site: n.Node) -> Iterator[Mismatch]:
    given = [(call.keywords.get("num_warps"), call.nodes.get("num_warps", site))]
    for layer in kernel.layers:
        if isinstance(layer, Tuner) and not layer.pruned and isinstance(layer.tuning.node, n.Call):
            given += [(config.get("num_warps"), layer.tuning.node.func) for config in layer.configs or ()]
    for count, node in dict.fromkeys((count, node) for count, node in given if type(count) is int):
        if count < 1 or count & (count - 1):
            yield Mismatch(MismatchKind.WARPS, str(count), node)


def _misspelt_option(name: str) -> str | None:
    """Each back end has options of its own, so only a near miss of a common one is sure to be none."""
    meant = get_close_matches(name, CONFIG_OPTIONS, n=1, cutoff=0.88) if name not in CONFIG_OPTIONS else []
    return meant[0] if meant else None


def _configured(machine: Machine, tuner: Tuner, values: Dict, parameters: list[str]) -> dict[str, Value]:
    """The tuned parameters, as functions of one variable that picks the config."""
    ignored = set(CONFIG_OPTIONS).difference(parameters)
    kept = ({name: value for name, value in config.items() if name not in ignored} for config in tuner.configs or [])
    configs = list({tuple(map(repr, config.items())): config for config in kept}.values())
    if len(configs) < 2:
        return dict(configs[0]) if configs else {}
    # A pruner may drop any config for some sizes, so then a fault must show in several.
    kind = Kind.OPAQUE if tuner.pruned else Kind.CHOICE
    chosen = Var(machine.terms, "config", kind, extent=const(len(configs)), role=Role.CONFIG).term
    result: dict[str, Value] = {}
    for name in dict.fromkeys(name for config in configs for name in config):
        options = [config.get(name, values.get(name)) for config in configs]
        if all(type(option) in (int, bool) or (isinstance(option, Tile) and option.term) for option in options):
            term = pick(chosen, [as_term(machine, option) for option in options])
            is_flag = all(isinstance(option, bool) for option in options)
            result[name] = boolean(is_nonzero(term)) if is_flag else number(term)
        else:
            result[name] = options[-1]
            for at, option in reversed(list(enumerate(options[:-1]))):
                result[name] = merge(machine, equal(chosen, at), option, result[name])
    return result


def _attempt(machine: Machine, function: Value, values: Meta, site: n.Node, name: str) -> Value:
    base = machine.path
    try:
        result = machine.call(function, Arguments(site, [values]))
    except Stop:
        machine.path, result = base, None
    if result is None or (isinstance(result, Unknown) and result.origin is Origin.UNREAD):
        return _unread_parameter(machine, name, list(values.values()))
    return result


def _extents(machine: Machine, grid: Value, values: Meta, site: n.Node) -> tuple[Term, ...] | None:
    if isinstance(grid, Choice):
        then, otherwise = (_extents(machine, arm, values, site) for arm in (grid.then, grid.otherwise))
        if then is None or otherwise is None:
            return then if grid.otherwise is None else otherwise if grid.then is None else None
        return tuple(ite(machine.decide(grid.cond), a, b) for a, b in zip(then, otherwise, strict=True))
    if isinstance(grid, tuple | List):
        items = as_items(machine, grid)
        machine.run.totals += [
            item.term for item in items or () if isinstance(item, Tile) and item.op is Opcode.NUMEL and item.term
        ]
        return None if items is None else (*(unmarked(as_term(machine, item)) for item in items), ONE, ONE, ONE)[:3]
    if grid is None or isinstance(grid, Unknown | Tile | int):
        return None
    result = _attempt(machine, grid, values, site, "grid")
    return _extents(machine, result, values, site) if isinstance(result, tuple | List | Choice) else None


def _tensors(machine: Machine, value: Value) -> Iterator[tuple[Cond, Tensor]]:
    for outer, option in alternatives(value):
        if isinstance(option, Unknown) and option.refinement.is_counted and not option.tensor:
            continue
        for inner, tensor in alternatives(as_tensor(machine, option)):
            if isinstance(tensor, Tensor):
                yield outer & inner, tensor


def _source_of(machine: Machine, grid: n.Node, site: n.Call) -> n.Node | None:
    """What was last assigned to a grid's name, or what its function returns."""
    function = machine.frame.function
    found: n.Node | None = grid
    for statement in n.statements(function.node.body) if function and isinstance(grid, n.Name) else ():
        if statement.index < site.index and n.dotted(grid) in n.bound_names(statement):
            found = statement.value if isinstance(statement, n.Assign) else statement
    if isinstance(found, n.Function):
        last = found.body[-1] if found.body else None
        found = last.value if isinstance(last, n.Return) else None
    return None if found is grid or isinstance(found, n.For | n.Update) else found
