"""Cases worked by hand, and the closed forms against plain enumeration."""

from itertools import combinations
from statistics import fmean

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coprover.agent.report.arithmetic import Sample, bootstrap, cost_given_success, curve, pass_at, wilson


@pytest.mark.parametrize(
    ("k", "attempts", "solved", "chance"),
    [(1, 4, 1, 1 / 4), (2, 4, 1, 1 / 2), (2, 4, 2, 5 / 6), (3, 4, 2, 1), (4, 4, 0, 0), (3, 16, 4, 1 - 220 / 560)],
)
def test_pass_at_k(k, attempts, solved, chance):
    assert pass_at(k, attempts, solved) == pytest.approx(chance)


def test_a_failure_is_charged_up_to_the_cap():
    problems = [[Sample(1, True)], [Sample(4, True)], [Sample(2, False)], [Sample(10, False)]]
    # At a cap of 4 the problems cost 1, 4, 2 and 4.
    assert curve(problems) == [(1, 1, 1), (2, 1, 7 / 4), (4, 2, 11 / 4), (10, 2, 17 / 4)]
    assert cost_given_success(problems) == 2.5


def test_attempts_side_by_side_stop_at_the_first_proof():
    problem = [Sample(2, True), Sample(1, False), Sample(6, False)]
    # The three pairs cost 2 + 1, 2 + 2 and 1 + 6, and the first two hold the proof.
    assert curve([problem], 2)[-1] == pytest.approx((6, 2 / 3, 14 / 3))
    assert cost_given_success([problem], 2) == pytest.approx(3.5)
    assert cost_given_success([problem[1:]], 2) is None


SAMPLES = st.lists(st.builds(Sample, st.integers(0, 6), st.booleans()), min_size=4, max_size=4)


@given(st.lists(SAMPLES, min_size=1, max_size=4), st.integers(1, 4))
def test_the_curve_is_the_mean_over_all_draws(problems, k):
    def outcome(draw, cap):
        proofs = [sample.cost for sample in draw if sample.solved and sample.cost <= cap]
        return bool(proofs), sum(min(sample.cost, *proofs, cap) for sample in draw)

    for cap, solved, mean_cost in curve(problems, k):
        outcomes = [outcome(draw, cap) for problem in problems for draw in combinations(problem, k)]
        assert solved == pytest.approx(len(problems) * fmean(proved for proved, _ in outcomes))
        assert mean_cost == pytest.approx(fmean(cost for _, cost in outcomes))
    successes = [cost for proved, cost in outcomes if proved]
    assert cost_given_success(problems, k) == (pytest.approx(fmean(successes), abs=1e-6) if successes else None)


def test_a_solve_rate_is_uncertain_even_if_nothing_was_solved():
    # With none of n solved, the upper end is z² / (n + z²), and z² is 3.8415.
    assert wilson(0, 18) == pytest.approx((0, 0, 3.8415 / 21.8415), abs=1e-4)
    assert wilson(5, 10) == pytest.approx((0.5, 0.2366, 0.7634), abs=1e-4)


def test_the_bootstrap_finds_the_binomials_quantiles():
    # Of 20 fair coins, at most 5 are heads with chance 2.1% and at most 6 with 5.8%.
    assert bootstrap([[0, 1] * 10, [3] * 20]) == [(0.5, 0.3, 0.7), (3, 3, 3)]
