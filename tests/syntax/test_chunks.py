"""Cutting a file into chunks, and the spans of their nodes."""

import ast
from pathlib import Path
from textwrap import dedent, indent

import pytest
from marked_cases import CASES

from kernlint.project.file import SourceFile
from kernlint.project.sites import definitions
from kernlint.syntax import nodes as n
from kernlint.syntax.chunk import Form
from kernlint.syntax.depth import check_depth
from kernlint.syntax.validity import syntax_error

PATH = Path("ops.py")


def source(text):
    return SourceFile(PATH, dedent(text).encode())


def calls_in(file):
    return [node for chunk in file.all_chunks() for node in n.walk(chunk.statements) if isinstance(node, n.Call)]


def test_a_file_is_cut_at_its_top_level_statements():
    file = source('''\
        TEXT = """
        def hidden(): (
        """
        @first(
        1)
        # def commented(): [
        @second
        async def decorated():
            pass
        if TEXT:
            pass
        else:
            pass
        total = 1 + \\
        2
        class Op:
            size = 1
            @staticmethod
            def forward(): pass
    ''')
    assert [(each.first_line, each.form, each.name) for each in file.all_chunks()] == [
        (1, Form.OTHER, ""),
        (4, Form.FUNCTION, "decorated"),
        (10, Form.OTHER, ""),
        (14, Form.OTHER, ""),
        (16, Form.CLASS, "Op"),
        (18, Form.FUNCTION, "forward"),
    ]
    assert all(each.statements for each in file.all_chunks())


def test_a_file_that_does_not_parse_has_no_chunks():
    file = source("def broken(x = = 1):\n    pass\ndef whole():\n    pass\n")
    assert (file.chunks, file.is_parsed) == ([], False)


def test_statements_that_share_a_line_share_a_chunk():
    file = source("import a; import b\nx = (1,\n2); y = 3\n@(\n  wrap)\ndef f(): pass\n")
    assert [(each.first_line, each.is_import) for each in file.chunks] == [(1, True), (2, False), (4, False)]
    assert [len(each.statements) for each in file.chunks] == [2, 2, 1]


@pytest.mark.parametrize(
    "newer",
    [
        "type Pair[\n  T] = tuple[T, T]",
        "def generic[\n  T = int](*rest: *Ts): pass",
        "class Box[\n  T]: pass",
        "text = f'{table['#']} {\n  used()}' 'tail'",
        "text = t'{f'{used()}'}'",
        "try: pass\nexcept* Error: pass",
        "try: pass\nexcept A, B: pass",
        "item = table[*key]",
    ],
)
def test_syntax_newer_than_the_running_python_is_indexed(newer):
    first, last = source(f"{newer}\ndef last():\n    call()\n").chunks
    assert (last.name, last.first_line) == ("last", newer.count("\n") + 2)
    assert ("used" in first.usage.called) == ("used" in newer)


def test_a_file_too_deep_for_python_is_one_chunk_that_refuses_to_be_read():
    [chunk] = source("import triton\nx = " + "(" * 300 + ")" * 300).chunks
    with pytest.raises(RecursionError):
        definitions(chunk)


def test_comments_and_line_breaks_move_no_span():
    file = source("def f():\n    g('#', # one\n\n      '''a\n  # b''', \\\n  2)  # two\n    # three\n    h()\n")
    first, second = calls_in(file)
    assert [each.value for each in first.args] == ["#", "a\n  # b", 2]
    assert (first.span.line, first.span.end_line, second.span.line, second.text) == (2, 6, 8, "h()")


def test_each_part_of_a_dotted_name_has_its_own_span():
    [call] = calls_in(source("def f():\n    tl.math.exp(x.y)\n"))
    assert [each.text for each in n.walk([call])] == ["tl.math.exp(x.y)", "tl.math.exp", "tl.math", "tl", "x.y", "x"]


def test_spans_agree_with_pythons_own_parser():
    for case in CASES[::8]:
        for text in (text for name, text in case.files.items() if name.endswith(".py") and text.isascii()):
            tree = ast.parse(text)
            real = {
                (each.lineno, each.col_offset + 1, each.end_lineno, each.end_col_offset + 1): each
                for each in ast.walk(tree)
                if isinstance(each, ast.Call)
            }
            for call in calls_in(source(text)):
                span = call.span
                twin = real[span.line, span.column, span.end_line, span.end_column]
                assert call.text == ast.get_source_segment(text, twin)


@pytest.mark.parametrize(
    "block",
    [
        "for i in a():\n    if b():\n        c();d()\n    elif e():f()\n    else:\n        g(\n  h())\nelse:\n    j()",
        "try:\n    a()\nexcept A:\n    b()\nelse:\n    c()\nfinally:\n    d()",
        "try:\n    a()\nexcept A:\n    b()\nexcept B:\n    pass\nelse:\n    c()",
        "match a:\n    case 1:\n        b()\n    case _:\n        c()",
        "@a()\ndef inner(x=b()):\n    return c()\nwith d() as x:\n    match = e()",
    ],
)
def test_a_call_in_any_kind_of_block_has_its_own_text(block):
    text = f"def outer():\n{indent(block, '    ')}\n    last()\n"
    real = [ast.get_source_segment(text, each) for each in ast.walk(ast.parse(text)) if isinstance(each, ast.Call)]
    calls = calls_in(source(text))
    assert sorted(each.text for each in calls) == sorted(real)
    assert all(each.text.startswith(each.func.id) for each in calls)


def test_columns_count_code_points_and_leave_out_parentheses():
    [call] = calls_in(source("class 算子:\n\tdef f(self):\n\t\t名字 = '😀' + (g(1,\n2))\n"))
    span = call.span
    assert (span.line, span.column, span.end_line, span.end_column, call.text) == (3, 15, 4, 3, "g(1,\n2)")


@pytest.mark.parametrize(
    ("data", "line"),
    [(b"x = 1\ndef f(:\n", 2), (b"x = 1\n\ny = '\xff'\n", 3), (b"# coding: nonesuch\n", 1), (b"x = '\0'\n", 1)],
)
def test_a_syntax_error_has_its_line(data, line):
    error = syntax_error(PATH, data)
    assert (error.rule, error.span.line) == ("syntax-error", line)


def test_an_edited_file_keeps_the_chunks_that_did_not_change_or_move():
    text = "def a():\n    pass\ndef b():\n    {}\ndef c():\n    pass\n"
    before = source(text.format("f()"))
    same, longer = (SourceFile(PATH, text.format(body).encode(), before) for body in ("g()", "f()\n    g()"))
    assert [new is old for new, old in zip(same.chunks, before.chunks, strict=True)] == [True, False, True]
    assert [new is old for new, old in zip(longer.chunks, before.chunks, strict=True)] == [True, False, False]


@pytest.mark.parametrize(
    ("text", "is_sure"),
    [
        ("def f():\n    return 1\n", True),
        ("def f(a, a):\n    nonlocal b\n", True),
        ("def f(:\n", False),
        ("x = " + "(" * 300 + ")" * 300, False),
        ("x = " + "+".join("a" * 30_000), False),
    ],
    ids=["plain", "wrong scopes", "broken", "brackets", "long chain"],
)
def test_a_file_whose_chunks_show_it_sound_has_no_syntax_error(text, is_sure):
    assert source(text).is_surely_sound is is_sure
    assert (syntax_error(PATH, text.encode()) is None) is is_sure


@pytest.mark.parametrize("link", ["a + ", "f(a, b) + ", "x[1:2] or ", "f(a=1)."])
def test_a_long_chain_is_kept_from_libcst(link):
    check_depth(f"{link * 200}a\n" * 20)
    with pytest.raises(RecursionError):
        check_depth(link * 1100 + "a")


def test_a_long_table_is_not_a_chain():
    table = "x = [" + "-f(a.b, c=-1),\n" * 2000 + "]"
    assert len(source(table).chunks[0].statements) == 1
