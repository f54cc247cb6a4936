"""Divisions that spell a sigmoid."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kernlint.analysis.floats import function_of
from kernlint.analysis.graph import ancestors, constant_of, plain
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import chunk_of
from kernlint.syntax.editing import language_name, operand
from kernlint.trace.launch import Launch
from kernlint.trace.opcodes import Opcode
from kernlint.trace.tile import Immediate, Tile

#: A name that may be an exponential's, such as `exp2` or `fast_expf`. `constexpr`, `expert` and `expand` are not.
_EXP = re.compile(r"(?<!const)exp(?!ert|and)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Sigmoid:
    node: n.Node
    #: Whether it is `exp(x) / (1 + exp(x))`.
    overflows: bool
    rewritten: str | None


def sigmoids(launch: Launch) -> Iterator[Sigmoid]:
    operations = [operation.tile for operation in launch.body.operations] if _may_add_one_to_exp(launch.kernel) else []
    for tile in operations:
        power = one_plus_exp(tile.args[1]) if tile.op is Opcode.DIV else None
        if power is None or tile.node is None or chunk_of(tile.node) is not chunk_of(launch.kernel):
            continue
        top, x = tile.args[0], _negated(power.args[0])
        overflows = are_alike(top, power)
        is_plain = x is not None and (constant_of(top) == 1 or are_alike(top, x))
        if (overflows or is_plain) and not _is_stable(tile, power.args[0], operations):
            yield Sigmoid(tile.node, overflows, _rewritten(tile.node, overflows))


def _may_add_one_to_exp(kernel: n.Function) -> bool:
    """By its syntax, which spares a run of the kernel. Most sums with 1 are of indices, which no `exp` goes into."""
    powers: set[str] = set()
    ones: set[str] = set()

    def may_be_exp(value: n.Node) -> bool:
        words = (node.attr if isinstance(node, n.Attribute) else n.dotted(node) for node in n.walk([value]))
        return any(word in powers or _EXP.search(word) for word in words)

    for node in kernel.nodes:
        match node:
            case n.Binary("+", left, right) | n.Update("+", left, right):
                has_one = any(_is_one(term) or n.dotted(term) in ones for term in (left, right))
                if has_one and may_be_exp(node):
                    return True
        if isinstance(node, n.Assign | n.Update) and node.value:
            powers.update(n.bound_names(node) if may_be_exp(node.value) else ())
            ones.update(n.bound_names(node) if any(map(_is_one, n.walk([node.value]))) else ())
    return False


def one_plus_exp(tile: Tile) -> Tile | None:
    for one, power in (tile.args, tile.args[::-1]) if tile.op is Opcode.ADD else ():
        if constant_of(one) == 1 and power.op is Opcode.EXP:
            return power
    return None


def _negated(tile: Tile) -> Tile | None:
    """What the tile is the negative of. For `-a * b` that is no single tile, and the product stands for it."""
    if tile.op is Opcode.NEGATE or (tile.op is Opcode.SUB and constant_of(tile.args[0]) == 0):
        return tile.args[-1]
    if tile.op is Opcode.CAST:
        return _negated(tile.args[0])
    for factor, other in (tile.args, tile.args[::-1]) if tile.op is Opcode.MUL else ():
        if constant_of(factor) == -1:
            return other
        if factor.op is Opcode.NEGATE or (constant_of(factor) or 0) < 0:
            return tile
    return None


def are_alike(a: Tile, b: Tile) -> bool:
    if a.axes != b.axes:  # `x[:, None]` is not `x[None, :]`.
        return False
    a, b = plain(a), plain(b)
    if a is b or function_of(a) != function_of(b) or len(a.args) != len(b.args):
        return a is b
    if isinstance(a, Immediate) and isinstance(b, Immediate):
        return a.value == b.value
    is_arithmetic = function_of(a) in (Opcode.EXP, Opcode.EXP2, Opcode.NEGATE, Opcode.ADD, Opcode.SUB, Opcode.MUL)
    return is_arithmetic and all(map(are_alike, a.args, b.args))


def _is_stable(quotient: Tile, exponent: Tile, operations: list[Tile]) -> bool:
    """Whether the exponent cannot be large, or a `where` on its sign picks this form only where it is safe."""
    inner = plain(_negated(exponent) or exponent)
    if inner.op in (Opcode.ABS, Opcode.MINIMUM, Opcode.WHERE):
        return True
    for where in operations:
        arms = where.args[1:] if where.op is Opcode.WHERE else []
        is_an_arm = any(
            quotient in ancestors(arm, lambda tile: tile.op in (Opcode.MUL, Opcode.CAST, Opcode.VIEW)) for arm in arms
        )
        if is_an_arm and any(are_alike(inner, side) for side in plain(where.args[0]).args):
            return True
    return False


def _rewritten(node: n.Node, overflows: bool) -> str | None:
    """It goes by the text. A name that holds 1 here, such as a default from the environment, may not always."""
    language = language_name(node)
    if not isinstance(node, n.Binary) or not isinstance(node.right, n.Binary) or not language or "#" in node.text:
        return None
    terms = node.right.left, node.right.right
    call = next((term for term in terms if isinstance(term, n.Call)), None)
    if call is None or len(call.args) != 1 or not n.dotted(call.func).endswith("exp") or not any(map(_is_one, terms)):
        return None
    x = call.args[0]
    if overflows:
        return f"{language}.sigmoid({x.text})" if node.left.text.split() == call.text.split() else None
    if not isinstance(x, n.Unary) or x.op != "-":
        return None
    sigmoid = f"{language}.sigmoid({x.operand.text})"
    return sigmoid if _is_one(node.left) else f"{operand(node.left, '*')} * {sigmoid}"


def _is_one(node: n.Node) -> bool:
    return isinstance(node, n.Constant) and node.value == 1
