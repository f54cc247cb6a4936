"""What the interpreter makes of a launcher: numbers, branches, decorators and configs. No rule takes part."""

from textwrap import dedent, indent

import pytest
from traced import Given, assignments, launch_of, launches_of

from kernlint.solver.logic import all_of
from kernlint.solver.terms import Kind

PROBE = """
@triton.jit
def probe(value):
    pass
"""
READER = """
@triton.jit
def reader(x_ptr):
    tl.load(x_ptr + tl.program_id(0))
"""


def probed(root, body, parameters="n: int, m: int"):
    """The launch's body after the launcher has run these statements and passed on `value`."""
    launcher = f"def launch({parameters}):\n{indent(dedent(body), '    ')}\n    probe[(1,)](value)\n"
    return launch_of(root, PROBE + launcher).body


@pytest.mark.parametrize(
    "body",
    [
        "value = (n - m) // 3 + (n - m) % 5",
        "value = -(-n // m)",
        "import math\nvalue = 100 * math.ceil(math.sqrt(n * m)) + math.floor(math.sqrt(n + m))",
        "value = -(n // -m) + (n - m) // -3",
        "value = (n + m - 1) // m * m",
        "value = max(min(n, 16), m, 4)",
        "value = 1 << (n - 1).bit_length()",
        "value = (n + 7) & ~7",
        "q, r = divmod(n, m)\nvalue = 100 * q + r",
        "value = n if n > m else 2 * m",
        "if n % 2 == 0:\n    value = 1\nelif n > m:\n    value = n\nelse:\n    value = m",
        "value = n\nif m > 4 and not n < 10:\n    value += m",
        "value = 0\nfor k in (1, 2, 3):\n    value += k * n",
        "value = 1\nfor block in (16, 4, 2):\n    if n % block == 0:\n        value = block\n        break",
        "value = sum([k * m for k in range(4) if k != 2])",
        "sizes = {'rows': n, 'cols': m}\nsizes['rows'] += 1\nvalue = sizes['rows'] * sizes.get('cols', 9)",
        "first, *rest = n, m, 3\nvalue = first - rest[0] * rest[-1]",
        "def scaled(k, *more, by=2):\n    return (k + len(more)) * by * m\nvalue = scaled(n, 0, 0, by=3)",
        "def pick():\n    if n > 16:\n        return 64\n    return m\nvalue = pick()",
        "value = (lambda meta: meta['n'] + m)(dict(n=n))",
    ],
)
def test_a_launcher_computes_what_python_does(tmp_path, body):
    term = probed(tmp_path, body).parameters["value"].term
    for n, m in [(1, 1), (20, 3), (7, 16), (64, 64), (33, 5)]:
        names = {"n": n, "m": m}
        exec(body, names)
        assert Given({"n": n, "m": m}).term(term) == names["value"]


@pytest.mark.parametrize(
    ("call", "expected"), [("triton.cdiv(n, m)", [7, 1]), ("triton.next_power_of_2(n)", [32, 16])], ids=str
)
def test_tritons_size_helpers(tmp_path, call, expected):
    term = probed(tmp_path, f"value = {call}").parameters["value"].term
    assert [Given({"n": n, "m": m}).term(term) for n, m in [(20, 3), (16, 16)]] == expected


def test_every_way_to_round_up_is_one_term(tmp_path):
    ways = probed(tmp_path, "value = triton.cdiv(n, m), (n + m - 1) // m, -(-n // m), (n - 1) // m + 1")
    assert len({each.term for each in ways.parameters["value"]}) == 1


@pytest.mark.parametrize(
    "check",
    [
        "assert n % 16 == 0",
        "if n % 16:\n    raise ValueError(n)",
        "if n % 16 != 0:\n    return None",
        "def check(k):\n    assert not k % 16\ncheck(n)",
    ],
)
def test_a_check_before_the_launch_is_a_fact(tmp_path, check):
    facts = all_of(probed(tmp_path, f"{check}\nvalue = n").facts)
    assert [n for n in range(1, 40) if Given({"n": n}).holds(facts)] == [16, 32]


def test_equal_sizes_become_one_term(tmp_path):
    body = probed(tmp_path, "assert x.shape == y.shape\nrows, cols = x.shape\nvalue = cols, y.size(1)", "x, y")
    ours, theirs = body.parameters["value"]
    assert ours.term is theirs.term


def test_an_unread_result_is_opaque_and_remembers_its_inputs(tmp_path):
    [var] = probed(tmp_path, "import vendor\nvalue = vendor.best_block(n) + 1").parameters["value"].term.vars
    assert var.kinds == Kind.OPAQUE
    assert {"n", "m"} & {source.name for source in var.sources} == {"n"}


def test_an_environment_variable_is_unset(tmp_path):
    body = probed(tmp_path, "import os\nvalue = int(os.environ.get('BLOCK', '64'))")
    assert body.parameters["value"].term.value == 64


def test_a_launch_that_no_path_reaches_is_not_recorded(tmp_path):
    text = """
        def launch(n: int):
            assert n > 4
            if n > 4:
                probe[(1,)](1)
            else:
                probe[(1,)](2)
    """
    [launch] = launches_of(tmp_path, PROBE + dedent(text))
    assert launch.node.text == "probe[(1,)](1)"


@pytest.mark.parametrize(
    ("converted", "is_contiguous"),
    [("a.contiguous() if isinstance(a, torch.Tensor) else a", True), ("a", False)],
)
def test_a_decorator_in_another_file_is_read_and_not_taken_by_its_name(tmp_path, converted, is_contiguous):
    guards = f"""
        import functools

        def ensure_contiguous(function):
            @functools.wraps(function)
            def wrapper(*args, **kwargs):
                return function(*({converted} for a in args), **kwargs)
            return wrapper
    """
    text = "from guards import ensure_contiguous\n@ensure_contiguous\ndef launch(x):\n    reader[(x.numel(),)](x)\n"
    [load] = launch_of(tmp_path, READER + text, guards=guards).body.accesses
    assert (load.tensor.layout.value == 0) == is_contiguous


@pytest.mark.parametrize(
    ("before", "handed", "is_cache"),
    [("pass", "*args", True), ("assert len(args) < 3", "*args", False), ("pass", "*args[::-1]", False)],
)
def test_a_hand_written_cache_stands_for_its_function(tmp_path, before, handed, is_cache):
    text = f"""
        def remembering(function):
            def wrapper(*args, **kwargs):
                {before}
                if has_seen(args):
                    return SEEN[args]
                result = function({handed}, **kwargs)
                SEEN[args] = result
                return result
            return wrapper

        @remembering
        def block():
            return 64

        def launch():
            probe[(1,)](block())
    """
    [launch] = launches_of(tmp_path, PROBE + dedent(text))
    assert [argument.value == 64 for argument in launch.arguments.values()] == [is_cache]


def test_configs_heuristics_and_the_grid_vary_together(tmp_path):
    text = """
        @triton.autotune([triton.Config({"M": m, "N": 256 // m}) for m in (8, 16, 64)], key=["n"])
        @triton.heuristics({"EVEN": lambda args: args["n"] % args["M"] == 0})
        @triton.jit
        def kernel(n, M: tl.constexpr, N: tl.constexpr, EVEN: tl.constexpr):
            pass

        def launch(n: int):
            kernel[lambda meta: (triton.cdiv(n, meta["M"]),)](n)
    """
    launch = launch_of(tmp_path, text)
    given, grid = launch.body.parameters, launch.body.grid
    seen = [
        (at.term(given["M"].term), at.term(given["N"].term), at.holds(given["EVEN"].cond), at.term(grid[0]))
        for at in assignments([grid[0]], {"n": 40})
    ]
    assert seen == [(8, 32, True, 5), (16, 16, False, 3), (64, 4, False, 1)]
    options = {"num_warps", "num_ctas", "num_stages"}
    assert [(tuning.configs, tuning.supplies) for tuning in launch.tunings] == [(3, {"M", "N", *options})]
    assert launch.mismatches == ()


def test_an_unread_tuner_supplies_opaque_constexprs(tmp_path):
    text = """
        import vendor

        @vendor.entry()
        @vendor.tune(configs=vendor.configs("add"))
        @triton.jit
        def kernel(x_ptr, BLOCK: tl.constexpr):
            tl.load(x_ptr + tl.arange(0, BLOCK))

        def launch(x):
            kernel[(1,)](x)
    """
    launch = launch_of(tmp_path, text)
    [load] = launch.body.accesses
    assert load.axes[0].extent.kinds == Kind.OPAQUE
    assert launch.mismatches == ()


@pytest.mark.parametrize(("binding", "count"), [("from triton import jit", 1), ("from cutlass.cute import jit", 0)])
def test_jit_is_known_by_its_import(tmp_path, binding, count):
    text = f"{binding}\n@jit\ndef kernel(n):\n    pass\ndef launch(n):\n    kernel[(1,)](n)\n"
    assert len(launches_of(tmp_path, text)) == count


WRAPPED = """
def wrap(fn):
    def wrapper(*args):
        n, box = args
        if n < 10:
            return fn(*args)
        if n > 20:
            {between}
            return fn(*args)
        return None
    return wrapper

@wrap
def launch(n: int, box):
    probe[(1,)](n)
"""


def reached_with(launches, n):
    given = Given({"n": n})
    return [given.term(each.body.parameters["value"].term) for each in launches if given.holds(each.path)]


@pytest.mark.parametrize(
    ("between", "count", "passed"),
    [("pass", 1, 25), ("args = (n + 1, box)", 2, 26), ("box.seen = True", 2, 25)],
)
def test_a_wrapper_that_hands_on_the_same_arguments_in_two_places_launches_once(tmp_path, between, count, passed):
    launches = launches_of(tmp_path, PROBE + WRAPPED.format(between=between))
    assert len(launches) == count
    assert [reached_with(launches, n) for n in (5, 15, 25)] == [[5], [], [passed]]


def test_the_result_of_a_shared_call_returns_on_each_of_its_paths(tmp_path):
    helper = WRAPPED.format(between="pass").replace("return None", "return 7").partition("@wrap")[0]
    body = f"{helper}\nvalue = wrap(lambda a, b: a * b)(n, m)"
    value = probed(tmp_path, body).parameters["value"].term
    assert [Given({"n": n, "m": 3}).term(value) for n in (5, 15, 25)] == [15, 7, 75]
