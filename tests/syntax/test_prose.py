"""Taking comments and line breaks out of source changes nothing that it means."""

import ast

import pytest
from marked_cases import CASES

from kernlint.syntax.prose import compact


def tree(text):
    return ast.dump(ast.parse(text))


def test_a_statement_comes_to_one_line():
    assert compact("if a:  # why\n\n    # how\n    f(1,  # one\n      2)\n").split() == ["if", "a:", "f(1,", "2)"]
    assert compact("x = [\n  1,\n]\ny = 2").count("\n") == 1


@pytest.mark.parametrize(
    "text",
    [
        "f('(', \"#\",\n  '''a\n\n# b]''')\ng()",
        "x = 1 + \\\n    2\ny = (3,  # )\n  4)",
        "if a:\n    b()\n# low\n        # high\nelse:\n\tc()  # it's",
        "x = f'{a[0]:>{b}} {{('\ny = [\n  1]",
        "x = ('a\\\nb'\n  'c')",
    ],
)
def test_awkward_text_keeps_its_tree(text):
    assert tree(compact(text)) == tree(text)


def test_text_whose_brackets_seem_not_to_pair_is_left_alone():
    text = "x = f'{a['(']}'\n\ny = 2"
    assert compact(text) == text


def test_the_cases_keep_their_trees():
    for text in (text for case in CASES for name, text in case.files.items() if name.endswith(".py")):
        assert tree(compact(text)) == tree(text)
