"""What a launcher's authors ask of its inputs in ways that the interpreter does not follow.

A docstring, a check that a flag turns on, or a `can_use_...` function beside the launcher all say that an input is
ruled out. They only ever make a fault an assumption.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from kernlint.analysis.memo import per_launch
from kernlint.names import ANY_LAYOUT
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import Form
from kernlint.trace.launch import Launch

#: A section on what is returned, or the rest of a sentence about it.
_OUTPUT_SECTION = re.compile(r"(?is)\breturns?\s*(?::|\n\s*-{3}).*|\b(?:returns?|the result is)\b.*?(?:\.\s|$)")
_MAY_ANSWER = re.compile(r"->[\s(]*bool|return[\s(]*False")
_SAYS_CONTIGUOUS = re.compile(r"(?<!non-)(?<!non)(?<!not )contiguous|row.major", re.IGNORECASE)
_SAYS_DIVISIBLE = re.compile(r"(?<!not )(?<!not a )(?<!non-)(?:multiple of|divisible by)|%.*==\s*0", re.IGNORECASE)


@per_launch
def asks_for_contiguity(launch: Launch) -> bool:
    return (
        _is_documented(launch, _SAYS_CONTIGUOUS)
        or _has_predicate(launch, _tests_contiguity, spelled=("is_contiguous", "stride"))
        or _checks_on_request(launch)
    )


@per_launch
def allows_any_layout(launch: Launch) -> bool:
    """The one thing here that promotes: a docstring that promises what the kernel may not keep."""
    return _is_documented(launch, ANY_LAYOUT)


@per_launch
def asks_for_whole_blocks(launch: Launch) -> bool:
    return _is_documented(launch, _SAYS_DIVISIBLE) or _has_predicate(launch, _takes_remainder, spelled=("%",))


def says_divisible(launch: Launch, size: str) -> bool:
    """Whether a docstring names the size as one that a block divides."""
    wording = rf"\b{re.escape(size)}\b`?\s*(?:%.*==\s*0|(?:(?!not )\w+ ){{0,3}}(?:multiple of|divisible by))"
    return _is_documented(launch, re.compile(wording))


def _is_documented(launch: Launch, wording: re.Pattern[str]) -> bool:
    functions = (*launch.stack, launch.kernel)
    return any(wording.search(_OUTPUT_SECTION.sub("", function.docstring)) for function in functions)


def _has_predicate(launch: Launch, is_test: Callable[[n.Node], bool], spelled: tuple[str, ...]) -> bool:
    """Whether a yes-or-no function in the launcher's file makes the test, and was not called on the way here."""
    functions = _uncalled_functions(launch, spelled)
    return any(_answers_yes_or_no(function) and any(map(is_test, function.nodes)) for function in functions)


def _uncalled_functions(launch: Launch, spelled: tuple[str, ...]) -> Iterator[n.Function]:
    """The words only spare parsing a function that cannot be a predicate with the test."""
    called = {function.name for function in launch.route}
    for chunk in launch.neighbours:
        may_be_predicate = chunk.form is Form.FUNCTION and _MAY_ANSWER.search(chunk.text)
        if may_be_predicate and chunk.name not in called and any(word in chunk.text for word in spelled):
            yield from (node for node in chunk.statements if isinstance(node, n.Function))


def _answers_yes_or_no(function: n.Function) -> bool:
    results = (node.value for node in function.nodes if isinstance(node, n.Return))
    return function.returns == "bool" or any(map(_is_false, results))


def _is_false(node: n.Node | None) -> bool:
    """`False`, or `False, reason`."""
    match node:
        case n.Constant(value=False) | n.Display(kind="tuple", items=[n.Constant(value=False), *_]):
            return True
    return False


def _tests_contiguity(node: n.Node) -> bool:
    match node:
        case n.Call(func=n.Attribute(attr="is_contiguous")):
            return True
        case n.Binary(op="==" | "!=", left=n.Call(func=n.Attribute(attr="stride")), right=n.Constant(value=1)):
            return True
    return False


def _takes_remainder(node: n.Node) -> bool:
    return isinstance(node, n.Binary) and node.op == "%"


def _checks_on_request(launch: Launch) -> bool:
    """Whether the launcher asserts something of strides under a flag, such as `strict`, that is off by default."""
    if not launch.stack:
        return False
    launcher = launch.stack[0]
    flags = {parameter.name for parameter in launcher.parameters if _is_false(parameter.default)}
    branches = [node for node in launcher.body if isinstance(node, n.If) and n.dotted(node.test) in flags]
    asserts = [node for branch in branches for node in branch.body if isinstance(node, n.Assert)]
    return any(isinstance(node, n.Attribute) and node.attr in ("stride", "is_contiguous") for node in n.walk(asserts))
