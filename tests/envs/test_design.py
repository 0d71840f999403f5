import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparse_bandit_agents.rules.designs import coordinate_design, g_optimal_design
from sparse_bandit_envs import e_optimal_design


def jang_arms(d=10):
    arms = np.eye(d) / np.sqrt(d)
    arms[1:, 0] = 1
    return arms


def moment(arms, weights):
    return (arms.T * weights) @ arms


def test_the_published_values_of_jang_zhang_and_jun():
    assert 1 / e_optimal_design(jang_arms()).c_min == pytest.approx(1569.21, abs=0.01)
    inverse = coordinate_design(jang_arms(), tolerance=1e-4)[1]
    assert np.sqrt(inverse.diagonal().max()) == pytest.approx(19.49, abs=0.01)


@pytest.mark.parametrize(("count", "d"), [(6, 6), (30, 5), (80, 12)])
def test_agrees_with_cvxpy(count, d):
    cp = pytest.importorskip("cvxpy")
    arms = np.random.default_rng(count).normal(size=(count, d)) * np.linspace(0.3, 2, d)
    weights = cp.Variable(count, nonneg=True)
    matrix = arms.T @ cp.diag(weights) @ arms
    best = cp.Problem(cp.Maximize(cp.lambda_min((matrix + matrix.T) / 2)), [cp.sum(weights) == 1]).solve(
        "CLARABEL"
    )
    design = e_optimal_design(arms)
    assert design.c_min == pytest.approx(best, rel=1e-4) and design.upper_bound >= best * (1 - 1e-6)


@given(st.integers(1, 25), st.integers(1, 8), st.integers(0, 10**6), st.sampled_from([1e-4, 1, 1e4]))
def test_the_value_is_attained_and_certified_on_degenerate_arms(count, d, seed, scale):
    rng = np.random.default_rng(seed)
    arms = scale * rng.integers(-1, 2, size=(count, d))[rng.integers(count, size=count + 3)]
    design = e_optimal_design(arms)
    assert design.rank == np.linalg.matrix_rank(arms)
    assert design.weights.min() >= 0 and design.weights.sum() == pytest.approx(1)
    if design.rank:
        attained = np.linalg.eigvalsh(moment(arms, design.weights))[-design.rank]
        assert design.c_min_on_span == pytest.approx(attained, rel=1e-8)
        assert attained * (1 - 1e-8) <= design.upper_bound <= attained * (1 + 1e-4)
    assert design.c_min == (design.c_min_on_span if design.rank == d else 0)


def test_many_arms_are_solved_through_a_working_set():
    arms = np.random.default_rng(0).normal(size=(4000, 15)) * np.linspace(0.5, 2, 15)
    design = e_optimal_design(arms)
    assert design.c_min == pytest.approx(np.linalg.eigvalsh(moment(arms, design.weights))[0])
    assert design.upper_bound <= 1.001 * design.c_min
    assert design.upper_bound >= e_optimal_design(arms[design.weights > 1e-5], 1e-6).c_min


@given(st.integers(1, 8), st.integers(0, 40), st.integers(0, 99))
def test_the_g_optimal_design_meets_kiefer_and_wolfowitzs_value(rank, extra, seed):
    arms = np.random.default_rng(seed).normal(size=(rank + extra, rank))
    weights = g_optimal_design(arms)
    largest = np.vecdot(arms @ np.linalg.inv(moment(arms, weights)), arms).max()
    assert weights.sum() == pytest.approx(1) and rank - 1e-6 <= largest <= 1.1 * rank + 1e-6
