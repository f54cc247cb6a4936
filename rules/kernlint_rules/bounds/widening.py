"""The fix for a 32-bit offset: a cast of one factor, or of the start that several products share."""

from __future__ import annotations

from collections import Counter

from kernlint.analysis.graph import ancestors
from kernlint.analysis.memo import per_launch
from kernlint.analysis.wording import function_around
from kernlint.finding import Edit, Fix
from kernlint.rule import replacing
from kernlint.solver.logic import FALSE
from kernlint.solver.rewrite import unmarked
from kernlint.solver.terms import Kind
from kernlint.syntax import nodes as n
from kernlint.syntax.editing import language_name, operand
from kernlint.trace import dtypes
from kernlint.trace.launch import Launch
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tile import Tile
from kernlint_rules.bounds.overflow import Product, products

#: The first Triton that has `tl.cast`.
_CAST_SINCE = (3, 0)
#: Functions that give the same result for a 64-bit integer, with how many of their leading arguments may be one.
_TAKES_64_BITS = dict.fromkeys(("load", "store", "where", "minimum", "maximum", "min", "max", "cdiv", "range"), 3) | {
    "atomic_add": 1,
    "make_block_ptr": 3,
}


def advice(launch: Launch) -> str:
    spelled = "tl.cast(factor, tl.int64)" if _has_cast(launch) else "factor.to(tl.int64)"
    return f"widen a factor first: `{spelled}`"


def widening(launch: Launch, product: Product) -> Fix | None:
    return _fixes(launch).get(product.tile)


@per_launch
def _fixes(launch: Launch) -> dict[Tile, Fix | None]:
    """Widening one offset makes a finding of each other one into a tensor of that shape, so they share a fix."""
    families: list[tuple[set[object], list[Product]]] = []
    for product in products(launch):
        if product.narrow is not FALSE:
            keys, members = {product.access.tensor.sizes, unmarked(product.term)}, [product]
            for family in [family for family in families if not keys.isdisjoint(family[0])]:
                families.remove(family)
                family[0].update(keys)
                family[1].extend(members)
                keys, members = family
            families.append((keys, members))
    fixes: dict[Tile, Fix | None] = {}
    for _, members in families:
        tiles = [member.tile for member in members]
        nodes = list(dict.fromkeys(tile.node for tile in tiles if tile.node))
        edits = () if any(map(_is_narrowed_later, members)) else _edits(launch, nodes)
        fixes |= dict.fromkeys(tiles, Fix(_held_in_variables(launch).isdisjoint(tiles), edits) if edits else None)
    return fixes


def _is_narrowed_later(product: Product) -> bool:
    """Whether the address casts it to 32 bits, so that it would wrap all the same."""
    casts = (tile for tile in ancestors(product.access.pointer) if tile.op is Opcode.CAST)
    return any(cast.dtype is dtypes.INT32 and product.tile in ancestors(cast) for cast in casts)


def _edits(launch: Launch, nodes: list[n.Node]) -> tuple[Edit, ...]:
    by_start: dict[object, list[n.Node]] = {}
    for node in nodes:
        starts = (factor for factor in _factors(node)[:2] if _is_tensor(launch, factor))
        start = next((factor.id for factor in starts if isinstance(factor, n.Name)), None)
        by_start.setdefault((function_around(launch, node), start) if start else node, []).append(node)
    edits: list[Edit | None] = []
    for key, sharing in by_start.items():
        source = _sole_source(launch, *key) if isinstance(key, tuple) and len(sharing) > 1 else None
        whole = source and _cast(launch, [source])
        edits += [whole] if whole else [_cast(launch, _factors(node)) for node in sharing]
    return tuple(edit for edit in edits if edit)


def _factors(product: n.Node) -> list[n.Node]:
    """From left to right. Empty if the node is not written as a product."""
    if not isinstance(product, n.Binary) or product.op not in ("*", "<<"):
        return []
    left = _factors(product.left) or [product.left]
    return [*left, product.right] if product.op == "*" else left


def _has_cast(launch: Launch) -> bool:
    return (launch.options.triton_version or _CAST_SINCE) >= _CAST_SINCE


def _is_tensor(launch: Launch, node: n.Node) -> bool:
    """Whether it has `.to`. An argument that equals 1, or the counter of an unrolled loop, is a Python integer."""
    value = launch.body.values.get(node)
    return isinstance(value, Tile) and value.term is not None and bool(value.term.kinds & Kind.DEVICE & ~Kind.COUNTER)


def _cast(launch: Launch, factors: list[n.Node]) -> Edit | None:
    language = language_name(factors[0]) if factors else None
    if language and _has_cast(launch):
        return replacing(factors[0], f"{language}.cast({factors[0].text}, {language}.int64)")
    tensor = next((factor for factor in factors[:2] if _is_tensor(launch, factor)), None)
    return replacing(tensor, f"{operand(tensor)}.to({language}.int64)") if language and tensor else None


def _sole_source(launch: Launch, function: n.Function, name: str) -> n.Node | None:
    """The one expression that gives a variable its value, if all that is computed from it may as well have 64 bits."""
    statements = list(n.statements(function.body))
    bindings = Counter(bound for statement in statements for bound in n.bound_names(statement))
    bindings.update(parameter.name for parameter in function.parameters)
    wide = _WideValues(launch, {name})
    for statement in statements:
        given = statement.source if isinstance(statement, n.For) else getattr(statement, "value", None)
        if isinstance(statement, n.Assign | n.Update | n.For | n.Return) and given and wide.has(given):
            if isinstance(statement, n.Return):
                return None
            wide.names.update(n.bound_names(statement))
    # A variable that is assigned twice must keep one type, round a loop and across a branch.
    if any(bindings[bound] != 1 for bound in wide.names):
        return None
    if not all(wide.suits(node) for node in function.nodes if isinstance(node, n.Call)):
        return None
    assignments = (statement for statement in statements if isinstance(statement, n.Assign))
    return next((value for statement in assignments for target, value in _pairs(statement) if target == name), None)


def _pairs(assignment: n.Assign) -> list[tuple[str, n.Node]]:
    match assignment.targets, assignment.value:
        case [n.Name(id=name)], n.Node() as value:
            return [(name, value)]
        case [n.Display(items=targets)], n.Display(items=values) if len(targets) == len(values):
            return list(zip(map(n.dotted, targets), values, strict=True))
    return []


class _WideValues:
    """The variables that become 64-bit integers once one of them does."""

    def __init__(self, launch: Launch, names: set[str]) -> None:
        self.names, self._values = names, launch.body.values
        self._pointers = {access.pointer.base for access in launch.body.accesses}

    def has(self, node: n.Node) -> bool:
        value = self._values.get(node)
        if isinstance(value, Tile) and (value.cond or value.term is None or value.base in self._pointers):
            return False
        if isinstance(node, n.Call) and n.dotted(node.func).rpartition(".")[2] in ("load", "make_block_ptr"):
            return False
        return any(isinstance(inner, n.Name) and inner.id in self.names for inner in n.walk([node]))

    def suits(self, call: n.Call) -> bool:
        """The offsets of a block pointer must have 32 bits, and `tl.rand` draws other numbers for 64."""
        allowed = _TAKES_64_BITS.get(n.dotted(call.func).rpartition(".")[2], 0)
        receiver = [call.func.value] if isinstance(call.func, n.Attribute) and call.keywords else []
        others = [*receiver, *call.args[allowed:], *(keyword.value for keyword in call.keywords)]
        return not any(map(self.has, others))


@per_launch
def _held_in_variables(launch: Launch) -> set[Tile]:
    """A variable that holds an offset may also be carried round a loop, or go where only 32 bits are allowed."""
    held = {value for access in launch.body.accesses for value in access.scope.values() if isinstance(value, Tile)}
    return set(ancestors(Tile(Opcode.VALUE, [value for value in held if value.base is None and value.term])))
