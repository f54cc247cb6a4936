"""Which callers may hand a launcher a view."""

from textwrap import indent

import pytest
from engine_harness import findings_in, program, write_project

from kernlint.project.imports import Imports
from kernlint.project.views import Inputs, handed_on, makes_a_view, merged

CALLEE = "def scale(x, weight):\n    pass\n"
X = Inputs(frozenset({"x"}))


def chunks_of(root, body):
    text = f"{CALLEE}def flipped(a):\n    return a.t()\ndef layer(a, b, *rest):\n{indent(body, '    ')}\n"
    project = write_project(root, {"ops.py": text})
    callee, _, caller = project.source(root / "ops.py").chunks
    return Imports(project), caller, callee


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("scale(a.t(), b)", True),
        ("scale(weight=b, x=a.T)", True),
        ("q, k = a.chunk(2, -1)\nscale(q.view(4, -1), b)", True),
        ("scale(a[:, 0], b)", True),
        ("scale(a[:, :4], b)", True),
        ("scale(flipped(a), b)", True),
        ("scale(*(b, a.t()))", True),
        ("parts = []\nparts.append(a.t())\nscale(parts[0], b)", True),
        ("a = a.t()\nif b:\n    a = a.contiguous()\nscale(a, b)", True),
        ("run = scale\nrun(b, a.t())", True),
        ("scale(a, b.t())", False),
        ("scale(a.t().contiguous(), b)", False),
        ("a = a.t()\na = a.contiguous()\nscale(a, b)", False),
        ("scale(a[:4, None], b)", False),
        ("scale(torch.empty(a.t().shape), b)", False),
        ("scale(a, b)\nreturn a.t()", False),
    ],
)
def test_a_view_counts_only_on_its_way_to_the_input(tmp_path, body, expected):
    assert makes_a_view(*chunks_of(tmp_path, body), X) is expected


@pytest.mark.parametrize(("view", "expected"), [("a[:, :4]", False), ("a.chunk(2, 1)[0]", False), ("a[:, ::2]", True)])
def test_gaps_between_rows_suit_a_launcher_that_passes_their_stride(tmp_path, view, expected):
    inputs = Inputs(X.names, need_only_unit_stride=True)
    assert makes_a_view(*chunks_of(tmp_path, f"scale({view}, b)"), inputs) is expected


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("scale(b, a)", {"b"}),
        ("c = a if b else rest[0]\nscale(c.view(-1), b)", {"a", "rest"}),
        ("scale(a.contiguous(), b)", set()),
    ],
)
def test_an_input_is_traced_to_the_callers_own(tmp_path, body, names):
    _, caller, callee = chunks_of(tmp_path, body)
    assert handed_on(caller, callee, X).names == names


def test_self_is_an_input_of_a_function_and_not_of_a_method(tmp_path):
    function = "def scale_(self):\n    scale(self, 2)\n"
    project = write_project(tmp_path, {"ops.py": f"{CALLEE}{function}class Layer:\n{indent(function, '    ')}"})
    callee, plain, layer = project.source(tmp_path / "ops.py").chunks
    assert handed_on(plain, callee, X).names == {"self"}
    assert handed_on(layer.methods[0], callee, X).names == set()


def test_inputs_merge_by_what_they_need():
    rows = Inputs(frozenset({"z"}), need_only_unit_stride=True)
    assert merged([rows, X, Inputs(frozenset({"y"}))]) == [Inputs(frozenset({"x", "y"})), rows]
    assert merged([X, Inputs()]) == [Inputs()]


@pytest.mark.parametrize("view", ["x[:, 0]", "x.select(1, 0)", "_column(x)"])
def test_a_view_two_calls_above_a_private_launcher_is_found(tmp_path, view):
    source = program(f"""
        @triton.jit
        def copy_kernel(x_ptr, y_ptr, n, BLOCK: tl.constexpr):
            at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(y_ptr + at, tl.load(x_ptr + at, mask=at < n), mask=at < n)

        def _copy(x):
            y = x.new_empty(x.shape)
            copy_kernel[(triton.cdiv(x.numel(), 64),)](x, y, x.numel(), 64)
            return y

        def _middle(scale, column):
            return _copy(column) * scale

        def _column(x):
            return x[:, 0]

        def _first():
            x = torch.zeros(100, 4)
            return _middle(2, {view})
    """)
    assert [each.rule for each in findings_in(write_project(tmp_path, {"ops.py": source}))] == ["assumes-contiguous"]
