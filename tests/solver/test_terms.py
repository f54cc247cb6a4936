"""The simplifying constructors, the evaluator, z3 and the prover all agree with plain Python."""

from math import inf

import pytest
from random_terms import Generator

from kernlint.solver import arithmetic, smt
from kernlint.solver.evaluate import Evaluator
from kernlint.solver.logic import Cond, at_most, equal, less
from kernlint.solver.prove import Prover
from kernlint.solver.rewrite import Substitution
from kernlint.solver.smt import NoModel
from kernlint.solver.solve import Question, Solver
from kernlint.solver.terms import Kind, Terms, Var, const


def pinned(var, value):
    """Unlike `equal`, this leaves the work to the solver."""
    return Cond("==", (var.term - value,))


def test_a_simplified_term_keeps_its_value_and_its_bounds():
    for seed in range(2500):
        generator = Generator(seed)
        twin = generator.term(3)
        term = twin.symbolic
        for point, value in generator.samples(6, twin):
            assert Evaluator(point).term(term) == value, (seed, term, point)
            assert term.low <= value <= term.high, (seed, term, point)
            constants = {var: const(each) for var, each in point.items()}
            assert Substitution(constants)(term).value == value, (seed, term, point)


def test_a_simplified_condition_and_its_negation_keep_their_truth():
    for seed in range(1500):
        generator = Generator(seed)
        twin = generator.condition(2)
        for point, truth in generator.samples(6, twin):
            at = Evaluator(point)
            assert (at.holds(twin.symbolic), at.holds(~twin.symbolic)) == (truth, not truth), (seed, twin, point)


def test_z3_computes_what_python_does():
    decided = 0
    for seed in range(250):
        generator = Generator(seed, bitwise=False)
        result, twin = Var(generator.terms, "result", Kind.INPUT, low=-inf), generator.term(3)
        for point, value in generator.samples(1, twin):
            conds = [pinned(result, twin.symbolic), *(pinned(*each) for each in point.items())]
            model = smt.check(conds, [*generator.variables, result])
            if model is not NoModel.TOO_HARD:
                assert model == {**point, result: value}, (seed, twin.symbolic, point)
                decided += 1
    assert decided > 200


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        (arithmetic.div, [3, -4, -4, 3]),
        (arithmetic.mod, [1, 1, -1, -1]),
        (arithmetic.c_div, [3, -3, -3, 3]),
        (arithmetic.c_mod, [1, -1, 1, -1]),
        (arithmetic.cdiv, [4, -3, -3, 4]),
    ],
)
def test_division_for_each_pair_of_signs(operation, expected):
    terms = Terms()
    a, b, result = variables = [Var(terms, name, Kind.INPUT, low=-inf) for name in ("a", "b", "result")]
    term = operation(a.term, b.term)
    for (top, bottom), value in zip([(7, 2), (-7, 2), (7, -2), (-7, -2)], expected, strict=True):
        assert operation(const(top), const(bottom)).value == value
        assert Evaluator({a: top, b: bottom}).term(term) == value
        assert smt.check([pinned(a, top), pinned(b, bottom), pinned(result, term)], variables)[result] == value


def test_the_prover_never_proves_a_falsehood():
    proved = 0
    for seed in range(4000):
        generator = Generator(seed)
        fact, claim = generator.condition(1), generator.condition(2)
        if claim.symbolic.vars and Prover([fact.symbolic]).shows(claim.symbolic):
            for point, premise, truth in generator.samples(30, fact, claim):
                assert truth or not premise, (seed, fact.symbolic, claim.symbolic, point)
            proved += 1
    assert proved > 200


def test_a_witness_is_real_and_an_impossible_goal_has_none():
    answers = set()
    for seed in range(200):
        generator = Generator(seed, bitwise=False)
        goal = generator.condition(2)
        samples = generator.samples(30, goal)
        answer = Solver([]).find(Question(goal.symbolic))
        if answer is NoModel.IMPOSSIBLE:
            assert not any(truth for _, truth in samples), (seed, goal.symbolic)
        elif not isinstance(answer, NoModel):
            assert answer.holds(goal.symbolic), (seed, goal.symbolic)
            assert all(answer(var.term) < answer(var.extent) for var in goal.symbolic.vars if var.extent)
        answers.add(answer if isinstance(answer, NoModel) else "witness")
    assert {"witness", NoModel.IMPOSSIBLE} <= answers


@pytest.fixture
def blocked():
    """A size, and an index that covers it in blocks of 16."""
    terms = Terms()
    size = Var(terms, "n", Kind.SIZE, low=1).term
    program = Var(terms, "pid", Kind.PROGRAM, extent=arithmetic.cdiv(size, const(16)))
    return size, program.term * 16 + Var(terms, "lane", Kind.LANE, extent=const(16)).term


def test_a_blocked_index_is_in_range_only_if_the_block_divides_the_size(blocked):
    size, index = blocked
    assert Prover([equal(arithmetic.mod(size, const(16)), 0)]).below(index, size)
    assert not Prover().below(index, size)
    witness = Solver([]).find(Question(at_most(size, index), ragged=size.vars))
    assert witness(size) % 16 != 0
    assert witness(size) <= witness(index) < 128


def test_a_value_in_memory_may_open_a_branch_but_not_make_the_fault(blocked):
    size, index = blocked
    data = arithmetic.loaded(size.terms, "table", const(0))
    assert Solver([]).find(Question(at_most(size, data))) is NoModel.DATA
    witness = Solver([]).find(Question(at_most(size, index), guard=less(const(5), data)))
    assert witness(data) > 5


def test_an_opaque_value_carries_no_witness(blocked):
    size, index = blocked
    unread = Var(size.terms, "unread", Kind.OPAQUE, sources=size.vars).term
    solver = Solver([])
    assert isinstance(solver.find(Question(at_most(size + unread, index))), NoModel)
    assert isinstance(solver.find(Question(at_most(size, index), guard=equal(unread, 1))), NoModel)


def test_a_sum_made_in_one_step_is_the_term_made_in_several():
    for seed in range(500):
        generator = Generator(seed)
        left, right = generator.term(2).symbolic, generator.term(2).symbolic
        assert left.plus(right, -3, 2).parts == (left + right * const(-3) + const(2)).parts, seed
        assert left.is_at_least(right) is ((left - right).low >= 0), seed


def test_two_tables_of_terms_share_only_constants():
    first, second = (Var(Terms(), "n", Kind.SIZE, low=1) for _ in range(2))
    built = [arithmetic.cdiv(var.term + 3, const(16)) for var in (first, second, first)]
    assert built[0] is built[2] is not built[1]
    assert built[0].serial == built[1].serial
    assert built[0] - built[0] is built[1] - built[1]
