import dataclasses
import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from sparse_bandit_agents import make_agent
from sparse_bandit_agents.inference import hierarchical
from sparse_bandit_agents.inference.hierarchical import HierarchicalPosterior
from sparse_bandit_agents.inference.reward_models import Logistic
from sparse_bandit_agents.rules.pricing import Offer, Terms
from sparse_bandit_envs import Problem
from support import make, mean_regret, play_rounds, start


def test_the_posterior_matches_enumeration_over_supports_signs_levels_and_noise(monkeypatch):
    monkeypatch.setattr(hierarchical, "_OTHER_NOISE_ODDS", 0.02)  # so that every case carries weight
    dense_odds = {0.2: 0.7, 0.6: 0.5, 1.8: 0.3}
    env = make("Contextual", d=2, s=1, noise_std=0.5)
    env.reset(seed=0)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(8, 2)) + rng.normal(size=(8, 1))
    y = x @ [0.8, -0.3] + 0.7 * rng.normal(size=8)
    posterior = HierarchicalPosterior(env.problem, dense_odds)
    for row, target in zip(x, y, strict=True):
        posterior.update(row / 2, target / 2, weight=4)

    components = np.vstack([[0, 0, 0], hierarchical._slab(env.problem, 1)])
    log_odds = hierarchical._size_prior(env.problem, 1)
    noises = [(0.5 * factor, 1 if factor == 1 else 0.02) for factor in hierarchical._NOISE_FACTORS]
    levels = ({0: 1} | dense_odds).items()
    signs = {(1, 1): 1 / 3, (2, 2): 1 / 3, (1, 2): 1 / 6, (2, 1): 1 / 6, (0, 0): 1}  # Laplace's rule
    total, mean, square = 0.0, np.zeros(2), np.zeros(2)
    for labels, (norm, odds), (noise, prior) in itertools.product(np.ndindex(3, 3), levels, noises):
        _, centre, variance = components[list(labels)].T
        variance = variance + (norm * noise / 0.5) ** 2 / 2
        marginal = (x * variance) @ x.T + noise**2 * np.eye(8)
        weight = prior * odds * signs.get(labels, 0.5) * np.exp(log_odds[: np.count_nonzero(labels)].sum())
        weight *= stats.multivariate_normal.pdf(y, x @ centre, marginal)
        gain = np.linalg.solve(marginal, x * variance).T
        mu = centre + gain @ (y - x @ centre)
        total, mean = total + weight, mean + weight * mu
        square += weight * (variance - (gain @ (x * variance)).diagonal() + mu**2)

    draws, means = zip(
        *(posterior.refresh(rng) or (posterior.draws, posterior.mean) for _ in range(1200)), strict=True
    )
    np.testing.assert_allclose(np.mean(means, axis=0), mean / total, atol=0.012)
    np.testing.assert_allclose(np.mean(np.square(draws), axis=(0, 1)), square / total, atol=0.012)


def test_the_logistic_posterior_is_near_the_exact_one():
    env = make("Contextual", d=1, values=[1.5], link="logistic")
    env.reset(seed=0)
    model, rng, grid = Logistic(env.problem, dense=False), np.random.default_rng(0), np.linspace(-5, 5, 2001)
    _, centres, variances = hierarchical._slab(env.problem, 1).T
    exact = stats.norm.pdf(grid[:, None], centres, np.sqrt(variances)).mean(axis=1)  # θ = 0 ends up ruled out
    for x in rng.normal(size=(150, 1)):
        paid = rng.random() < special.expit(1.5 * x[0])
        model.posterior.refresh(rng)
        model.learn(x, float(paid), None)
        exact *= special.expit((2 * paid - 1) * x * grid)
    model.posterior.refresh(rng)
    mean = np.average(grid, weights=exact)
    deviation = np.sqrt(np.average((grid - mean) ** 2, weights=exact))
    assert abs(model.posterior.mean[0] - mean) < 0.5 * deviation
    assert model.posterior.draws.std() == pytest.approx(deviation, rel=0.25)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    seed=st.integers(0, 10**6),
    share=st.floats(0.1, 0.97),
    rounds=st.floats(0, 300),
    credit=st.sampled_from([0.0, 0.3, 10.0]),
    luck=st.floats(0, 1),
    noise=st.floats(0.3, 3),
)
def test_an_offer_follows_the_stated_rule_and_conditions_as_a_gaussian_does(
    seed, share, credit, rounds, luck, noise
):
    rng = np.random.default_rng(seed)
    draws, arms = rng.normal(size=4) + rng.normal(size=(40, 4)), rng.normal(size=(4, 9))
    offer = Offer(
        SimpleNamespace(mean=draws.mean(axis=0), rewards=draws.dot, noise_std=noise), arms, key=seed
    )
    rewards = draws @ arms
    best, regrets = rewards.argmax(axis=1), rewards.max(axis=1).mean() - rewards.mean(axis=0)
    covariance = np.cov([rewards[best == b].mean(axis=0) for b in best], rowvar=False, bias=True)
    greedy, entropy = regrets.argmin(), stats.entropy(np.bincount(best))
    for _ in range(5):
        expected = greedy
        if entropy:
            information = np.log1p(covariance.diagonal() / noise**2) / 2
            ratios, saving = regrets / information, rounds * regrets[greedy] / entropy
            expected, source = (
                (regrets - min(share * ratios.min(), saving) * information).argmin(),
                ratios.argmin(),
            )
            chance = regrets[greedy] / regrets[source] - credit * information[greedy] / information[source]
            if expected == greedy and ratios[source] < saving and luck < chance:
                expected = source
        assert offer.take(Terms(share, credit), rounds, luck) == expected
        row = covariance[expected]
        covariance = covariance - np.outer(row, row) / (noise**2 + row[expected])


def test_it_exposes_its_estimate_and_the_support():
    env = make("Contextual", d=200, values=[1.0, -0.7, 0.5], noise_std=0.5)
    agent, obs = start(env, "adaptive")
    play_rounds(env, agent, obs, 300)
    np.testing.assert_allclose(agent.estimate, env.theta, atol=0.12)
    np.testing.assert_array_equal(agent.inclusion_probabilities > 0.5, env.theta != 0)


@pytest.mark.parametrize("told", [{"sparsity": 2}, {"sparsity": 18}, {"noise_std": 1 / 3}, {"noise_std": 3}])
def test_it_stays_sound_when_told_wrong_by_a_factor_of_3(told):
    def misinformed(problem, rng):
        return make_agent("adaptive", dataclasses.replace(problem, **told), rng)

    env = make("Contextual", d=60, s=6, horizon=400)
    assert mean_regret(env, misinformed, 5) < 1.6 * mean_regret(env, "adaptive", 5)


def test_it_learns_a_dense_theta():
    env = make("Contextual", d=80, s=3, tail=2.0, horizon=500, noise_std=0.5)
    assert mean_regret(env, "adaptive", 3) < 0.8 * mean_regret(env, "adaptive", 3, dense=False)


def test_it_pays_for_informative_actions_only_if_the_horizon_repays_them():
    def informative_share(horizon):
        env = make("Hard", d=200, epsilon=0.25, horizon=horizon)
        logs = [play_rounds(env, *start(env, "adaptive", seed), 60)[0][30:] for seed in range(4)]
        return np.mean([x[-1] for log in logs for x, _, _ in log])

    assert informative_share(60) < 0.3 and informative_share(5000) > 0.6


def test_past_the_horizon_it_explores_again():
    env = make("Hard", d=30, epsilon=0.5, horizon=1500)

    def misinformed(problem, rng):
        return make_agent("adaptive", dataclasses.replace(problem, horizon=5), rng)

    assert mean_regret(env, misinformed, 4) < 0.6 * mean_regret(env, "adaptive", 4, explore=False)


@pytest.mark.parametrize("name", ["adaptive", "sparse-ids"])
def test_the_chain_survives_no_noise_and_columns_in_very_different_units(name):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        arms = rng.normal(size=(10, 20)) * 10 ** rng.uniform(-3, 3, 20)
        env = make("Finite", arms=arms, s=3, tail=0.3, noise_std=0, horizon=200)
        agent, obs = start(env, name, seed)
        play_rounds(env, agent, obs, 200)
        assert np.linalg.norm(agent.estimate) < 8 * env.problem.l2_bound


def test_within_a_batch_it_does_not_ask_the_same_question_again_and_again():
    agent, obs = start(make("Hard", d=60, epsilon=0.5, horizon=3000), "adaptive")
    assert len({agent.act(obs).tobytes() for _ in range(100)}) > 50


def test_on_a_table_a_reward_teaches_it_of_the_other_classes_too():
    table = np.random.default_rng(0).normal(size=(100, 60))
    env = make("Rows", data=(table, table.sum(axis=1) > 0), horizon=200)
    assert mean_regret(env, "adaptive", 4) < 0.75 * mean_regret(env, "adaptive", 4, links=False)


def two_arms_in_a_context(pay, seed, rounds=500):
    """The agent and its choices, where no sparsity is stated. `pay` gives the reward."""
    rng, sizes = np.random.default_rng(seed), {"d": 4, "sparsity": 4, "n_arms": 2, "context_dim": 2}
    bounds = {"noise_std": 0.5, "reward_bound": 1, "l1_bound": 2, "l2_bound": 1.5}
    agent = make_agent(
        "adaptive", Problem(horizon=rounds, action_space=spaces.Discrete(2), **sizes, **bounds), seed
    )
    choices = []
    for t in range(rounds):
        choices.append(arm := agent.act(context := np.array([rng.uniform(-1, 1), 1])))
        agent.observe(np.kron(np.eye(2)[arm], context), pay(arm, context, rng, t))
    return agent, np.array(choices)


@pytest.mark.parametrize("chances", [(0.75, 0.95), (0.03, 0.2)])
def test_arms_that_pay_independently_are_not_taken_for_classes(chances):
    runs = [two_arms_in_a_context(lambda arm, _, rng, t: rng.random() < chances[arm], k) for k in range(5)]
    assert np.mean([choices[250:] for _, choices in runs]) > 0.85


def test_it_tries_a_fresh_arm_of_which_greedy_play_would_teach_it_nothing():
    def pay(arm, context, rng, t):
        return 0.6 + 0.25 * arm + 0.5 * rng.normal()

    assert min(two_arms_in_a_context(pay, seed, rounds=150)[1].sum() for seed in range(20)) >= 3


def test_a_reward_that_is_not_binary_brings_the_linear_model_back():
    def pay(arm, context, rng, t):
        return float(arm == (context[0] > 0)) if t < 150 else 0.5 * context[0] + 0.1 * rng.normal()

    agent, choices = two_arms_in_a_context(pay, seed=0)
    assert agent.estimate[2 * round(choices[-100:].mean())] == pytest.approx(0.5, abs=0.15)
