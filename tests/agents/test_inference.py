import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn.linear_model import Lasso as Reference

import plain
from sparse_bandit_agents.algorithms.popart import catoni
from sparse_bandit_agents.algorithms.structured_greedy import preconditioned_fit
from sparse_bandit_agents.inference.history import CentredHistory, History
from sparse_bandit_agents.inference.lasso import Lasso
from sparse_bandit_agents.inference.ridge import Ridge
from sparse_bandit_agents.inference.seqsew import SeqSew
from sparse_bandit_agents.inference.spike_slab import SpikeSlab
from sparse_bandit_agents.inference.variational import VariationalPosterior
from sparse_bandit_agents.kernels.gram import residual_slope
from sparse_bandit_agents.kernels.information import best_mixture
from sparse_bandit_agents.kernels.spike_slab import SIGN_URN
from sparse_bandit_agents.rules.thompson import Sampler
from support import make


def regression(rows, d, seed=0, correlation=0.0, noise=0.5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, d)) + correlation * rng.normal(size=(rows, 1))
    return x, x[:, :3] @ [1.0, -0.6, 0.3][:d] + noise * rng.normal(size=rows)


def filled(x, y, kind=History):
    history = kind(x.shape[1], len(x))
    history.extend(x, y)
    return history


def reference_fit(x, y, alpha, intercept=False):
    return Reference(alpha, fit_intercept=intercept, tol=1e-13, max_iter=10**6).fit(x, y).coef_


@given(st.integers(1, 40), st.integers(0, 70), st.sampled_from([0.01, 1.0, 30.0]))
def test_ridge_matches_a_direct_solve(d, rows, ridge):
    x, y = regression(rows, d)
    probes, posterior = regression(7, d, seed=1)[0], Ridge(d, ridge, horizon=30)
    for row, target in zip(x, y, strict=True):
        posterior.update(row, target)
    v = ridge * np.eye(d) + x.T @ x
    solved = np.linalg.solve(v, probes.T).T
    np.testing.assert_allclose(posterior.mean, np.linalg.solve(v, x.T @ y), atol=1e-9)
    np.testing.assert_allclose(posterior.solve(probes), solved, atol=1e-9)
    np.testing.assert_allclose(posterior.variances(probes), np.vecdot(solved, probes), rtol=1e-8)
    assert posterior.log_det == pytest.approx(np.linalg.slogdet(v / ridge)[1], abs=1e-8)


def test_ridge_survives_100000_collinear_badly_scaled_rows():
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(100_000, 1)) + 1e-4 * rng.normal(size=(100_000, 6))) * np.logspace(-3, 4, 6)
    y, posterior = x @ np.logspace(3, -4, 6) + rng.normal(size=len(x)), Ridge(6, 1.0, len(x))
    for row, target in zip(x, y, strict=True):
        posterior.update(row, target)
    q, r = np.linalg.qr(np.vstack([x, np.eye(6)]))
    np.testing.assert_allclose(posterior.mean, np.linalg.solve(r, q[: len(x)].T @ y), rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(posterior.variances(np.eye(6)), (np.linalg.inv(r) ** 2).sum(axis=1), rtol=1e-6)


@pytest.mark.parametrize("rows", [3, 6, 20])
def test_thompson_draws_follow_the_posterior_even_when_made_ahead(rows):
    (x, y), env = regression(rows, 5), make("Contextual", d=5, horizon=rows)
    env.reset(seed=0)
    rng, draws = np.random.default_rng(0), []
    for _ in range(2000):
        posterior = Sampler(env.problem, 2.0, rng)
        for row, target in zip(x, y, strict=True):
            posterior.draw(0.5)
            posterior.update(row, target)
        draws += [posterior.draw(0.5) for _ in range(10)]
    v = 2 * np.eye(5) + x.T @ x
    white = (np.array(draws) - np.linalg.solve(v, x.T @ y)) @ np.linalg.cholesky(v) / 0.5
    np.testing.assert_allclose(white.T @ white / len(white), np.eye(5), atol=0.04)


@pytest.mark.parametrize(("d", "rows", "scale"), [(8, 200, 0.3), (60, 90, 0.3), (40, 60, 0.02)])
def test_the_streaming_lasso_matches_scikit_learn_round_by_round(d, rows, scale):
    x, y = regression(rows, d, correlation=0.7)
    lasso = Lasso(History(d, rows))
    for t in range(1, rows + 1):
        lasso.history.add(x[t - 1], y[t - 1])
        alpha = scale * np.sqrt(np.log(t * d) / t)
        np.testing.assert_allclose(lasso.fit(alpha), reference_fit(x[:t], y[:t], alpha), atol=1e-6)


def test_penalty_weights_and_centring_match_scikit_learn():
    x, y = regression(50, 20)
    weights = np.linspace(0.2, 3, 20)
    expected = reference_fit(x / weights, y, 0.05) / weights
    np.testing.assert_allclose(Lasso(filled(x, y)).fit(0.05, weights), expected, atol=1e-7)
    centred = Lasso(filled(x + 2, y + 5, CentredHistory)).fit(0.05)
    np.testing.assert_allclose(centred, reference_fit(x + 2, y + 5, 0.05, intercept=True), atol=1e-7)


@given(st.integers(1, 30), st.integers(1, 25), st.integers(0, 10**6))
def test_the_lasso_is_optimal_with_dependent_columns_and_zero_penalties(rows, d, seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(-1, 2, size=(rows, d))[:, rng.integers(d, size=d)].astype(float)
    y, lasso = rng.normal(size=rows), Lasso(History(d, rows))
    for t in range(1, rows + 1):
        lasso.history.add(x[t - 1], y[t - 1])
        weights = rng.choice([0.0, 0.02, 0.3], size=d)
        coef = lasso.fit(1.0, weights)
        gradient = (y[:t] - x[:t] @ coef) @ x[:t] / t
        assert (np.abs(gradient) <= weights + 1e-6).all()
        np.testing.assert_allclose(gradient[coef != 0], (weights * np.sign(coef))[coef != 0], atol=1e-6)


def urn_probability(slab, centres):
    """Of one sequence of components: Dirichlet-multinomial in size, and beta-binomial in sign."""
    if len(slab) == 1:
        return 1.0
    counts = [(np.abs(centres) == size).sum() for size in slab[::2, 1]]
    sizes = special.poch(slab[::2, 0], counts).prod() / special.poch(slab[::2, 0].sum(), len(centres))
    signs = special.poch(SIGN_URN / 2, [(centres > 0).sum(), (centres < 0).sum()]).prod()
    return sizes * signs / special.poch(SIGN_URN, len(centres))


@pytest.mark.parametrize(
    "slab",
    [
        [(1.0, 0.0, 1.0)],
        [(w, sign * m, v) for w, m, v in [(2.0, 0.2, 0.1), (1.0, 0.8, 0.5)] for sign in (1, -1)],
    ],
)
def test_the_spike_and_slab_chain_matches_enumeration(slab):
    x, y = regression(12, 4, correlation=1.2)
    slab, log_odds, noise = np.array(slab), np.array([-0.3, -1.0, 0.2]), 0.8
    total, inclusion, mean, square = 0.0, np.zeros(4), np.zeros(4), np.zeros((4, 4))
    for labels in itertools.product(range(len(slab) + 1), repeat=4):
        on = np.array(labels) > 0
        if on.sum() > len(log_odds):
            continue
        _, centre, variance = np.vstack([[1, 0, 0], slab])[list(labels)].T
        marginal = (x * variance) @ x.T + noise**2 * np.eye(12)
        weight = urn_probability(slab, centre[on]) * np.exp(log_odds[: on.sum()].sum())
        weight *= stats.multivariate_normal.pdf(y, x @ centre, marginal)
        gain = np.linalg.solve(marginal, x * variance).T
        mu = centre + gain @ (y - x @ centre)
        total, inclusion, mean = total + weight, inclusion + weight * on, mean + weight * mu
        square += weight * (np.diag(variance) - gain @ (x * variance) + np.outer(mu, mu))
    draws = SpikeSlab(filled(x, y), noise, slab, log_odds).sample(np.random.default_rng(0), 60_000, moves=3)
    np.testing.assert_allclose((draws.values != 0).mean(axis=0), inclusion / total, atol=0.012)
    np.testing.assert_allclose(draws.inclusion, inclusion / total, atol=0.012)
    np.testing.assert_allclose(draws.mean, mean / total, atol=0.012)
    np.testing.assert_allclose(draws.values.T @ draws.values / 60_000, square / total, atol=0.015)


def test_the_chain_finds_a_signal_among_thousands_of_coordinates_at_once():
    x, y = regression(200, 3000, noise=0.2)
    chain = SpikeSlab(filled(x, y), 0.2, np.array([[1.0, 0.0, 1.0]]), np.full(10, -7.0))
    draws = chain.sample(np.random.default_rng(0), 1, moves=60)
    np.testing.assert_allclose(draws.embed(draws.values[0])[:4], [1, -0.6, 0.3, 0], atol=0.06)


def test_the_variational_fit_is_close_to_the_exact_posterior_where_that_factorises():
    x, y = np.repeat(np.eye(3), 25, axis=0), np.repeat([0.0, 0.5, -1.2], 25)
    posterior = VariationalPosterior(filled(x, y), noise_std=1.0, rate=1.5, odds=0.2)
    posterior.refit()
    rng, grid = np.random.default_rng(0), np.linspace(-4, 4, 8001)
    draws = np.array([posterior.draw(rng) for _ in range(20_000)])
    for j, centre in enumerate([0.0, 0.5, -1.2]):
        density = (
            0.2 * stats.laplace.pdf(grid, scale=1 / 1.5) * np.exp(25 * (centre * grid - grid**2 / 2)) * 1e-3
        )
        assert posterior.inclusion[j] == pytest.approx(density.sum() / (1 + density.sum()), abs=0.005)
        assert draws[:, j].mean() == pytest.approx(density @ grid / (1 + density.sum()), abs=0.01)
        assert (draws[:, j] ** 2).mean() == pytest.approx(density @ grid**2 / (1 + density.sum()), abs=0.015)


def test_the_variational_fit_minimises_its_objective_with_correlated_features():
    x, y = regression(25, 3, correlation=1.0, noise=1.0)
    gram = x.T @ x

    def divergence(point):
        gamma, mu, s = special.expit(point[:3]), point[3:6], np.exp(point[6:])
        fit = ((y - x @ (gamma * mu)) ** 2).sum() + gram.diagonal() @ (
            gamma * (mu**2 + s**2) - (gamma * mu) ** 2
        )
        slab = stats.foldnorm.mean(np.abs(mu) / s, scale=s) + np.log(2) - stats.norm.entropy(scale=s)
        return fit / 2 + (gamma * (slab - np.log(0.5)) - stats.bernoulli.entropy(gamma)).sum()

    posterior = VariationalPosterior(filled(x, y), noise_std=1.0, rate=1.0, odds=0.5)
    posterior.refit(tolerance=1e-7, sweeps=300)
    gamma, mu, s = posterior._fit
    ours = np.concatenate([special.logit(gamma.clip(max=1 - 1e-12)), mu, np.log(s)])
    assert optimize.minimize(divergence, ours).fun > divergence(ours) - 1e-4


def test_seqsew_matches_quadrature():
    x, y = regression(15, 2)
    eta, tau, clip, probe = 0.4, 0.5, 1.2, np.array([1.0, -0.7])
    regressors = [kind(2, 15, eta, tau, clip, sweeps=40_000) for kind in (SeqSew, plain.SeqSew)]
    for regressor, (row, target) in itertools.product(regressors, zip(x, y, strict=True)):
        regressor.update(row, target)
    ours, exact = (regressor.predict(probe, np.random.default_rng(0)) for regressor in regressors)
    assert ours == pytest.approx(exact, abs=0.015)


def test_catonis_estimator_solves_its_equation():
    samples, alpha = np.random.default_rng(0).standard_t(1.5, size=(200, 2)), np.array([0.1, 2.0])
    for column, a, ours in zip(samples.T, alpha, catoni(samples, alpha), strict=True):

        def total(u, column=column, a=a):
            z = a * (column - u)
            return (np.sign(z) * np.log(1 + np.abs(z) + z**2 / 2)).sum()

        assert ours == pytest.approx(optimize.brentq(total, -50, 50), abs=1e-6)


@given(st.integers(1, 8), st.integers(0, 10**6))
def test_the_ids_mixture_is_no_worse_than_a_grid_search(count, seed):
    gaps, information = np.random.default_rng(seed).random((2, count))
    first, second, weight = best_mixture(gaps, information, seed, np.empty(count))
    mix = np.linspace(0, 1, 201)[:, None, None]
    grid = (mix * gaps + (1 - mix) * gaps[:, None]) ** 2 / (
        mix * information + (1 - mix) * information[:, None]
    )
    policy = weight * np.eye(count)[first] + (1 - weight) * np.eye(count)[second]
    assert 0 <= weight <= 1 and (policy @ gaps) ** 2 / (policy @ information) <= grid.min() + 1e-12


@pytest.mark.parametrize("rows", [8, 40])
def test_the_preconditioned_fit_agrees_with_cvxpy(rows):
    cp = pytest.importorskip("cvxpy")

    x, y = regression(rows, 15)
    u, values, _ = np.linalg.svd(x / np.sqrt(rows), full_matrices=False)
    f, theta = (u / values) @ u.T, cp.Variable(15)
    cp.Problem(cp.Minimize(cp.sum_squares(f @ y - f @ x @ theta)), [cp.norm1(theta) <= 1.2]).solve("CLARABEL")
    np.testing.assert_allclose(preconditioned_fit(x, y, 1.2), theta.value, atol=1e-3)


def test_a_full_cache_gives_up_the_column_that_was_used_least_recently():
    history = History(40, horizon=10)
    history.extend(np.random.default_rng(0).normal(size=(10, 40)), np.zeros(10))
    data, in_use = history.current(), np.r_[np.ones(8), np.zeros(32)]
    for newcomer in range(8, 40):
        residual_slope(tuple(data), in_use, np.empty(40))
        residual_slope(tuple(data), np.eye(40)[newcomer], np.empty(40))
        assert (data.slot_of[:8] >= 0).all()
