"""The arm with the highest upper confidence bound xᵀθ̂ + width·‖x‖ in the V⁻¹ norm."""

import math
from typing import Any

import numpy as np

from sparse_bandit_agents.estimators.kernels import dot, four_dots, kernel, sole_argmax
from sparse_bandit_agents.estimators.ridge import Ridge
from sparse_bandit_envs import ListedSet, Problem, UnlistedSet
from sparse_bandit_envs.action_sets import random_argmax
from sparse_bandit_envs.arrays import Action, Floats, Indices, Rng


def optimist(problem: Problem, ridge: float, columns: Indices | None = None) -> "Optimist":
    """The right search for the problem's action set, on the sorted `columns` if they are given."""
    if isinstance(problem.fixed_actions, UnlistedSet):
        return _Ascent(problem, ridge, columns)
    if isinstance(problem.fixed_actions, ListedSet):
        return _Tracking(problem, ridge, columns)
    return Optimist(problem, ridge, columns)


class Optimist:
    """Scores every arm afresh."""

    def __init__(self, problem: Problem, ridge: float, columns: Indices | None) -> None:
        self.problem, self._columns = problem, columns
        self.posterior = Ridge(problem.d if columns is None else len(columns), ridge, problem.horizon)
        self._scores = np.empty(problem.n_arms or 0)
        self._prepare()

    def _prepare(self) -> None:
        pass

    def _restricted(self, features: Floats) -> Floats:
        return features if self._columns is None else features.take(self._columns, axis=-1)

    def update(self, x: Floats, y: float) -> None:
        self.posterior.update(self._restricted(x), y)

    def choose(self, obs: Any, width: float, rng: Rng) -> Action:
        arms = self._restricted(self.problem.listed(obs).arms)
        best = _best(arms.dot(self.posterior.mean), self.posterior.variances(arms), width, self._scores)
        return best if best >= 0 else random_argmax(self._scores, rng)


class _Tracking(Optimist):
    """On a fixed list, one pass over the arms brings every mean and variance up to date."""

    def _prepare(self) -> None:
        self._arms = self._restricted(self.problem.listed(None).arms)
        self._recompute()
        self._scale = float(self._variances.max())

    def _recompute(self) -> None:
        self._means, self._variances = self._arms @ self.posterior.mean, self.posterior.variances(self._arms)

    def update(self, x: Floats, y: float) -> None:
        variance, step = self.posterior.update(self._restricted(x), y)
        if 0 < variance < 1e-6 * self._scale:  # subtraction has eaten too many digits
            self._recompute()
            self._scale = variance
        else:
            _track(self._arms, self.posterior.gain, step, self._means, self._variances)

    def choose(self, obs: Any, width: float, rng: Rng) -> Action:
        best = _best(self._means, self._variances, width, self._scores)
        return best if best >= 0 else random_argmax(self._scores, rng)


class _Ascent(Optimist):
    """The exact maximum is intractable on an unlisted set, so this one is approximate.

    The bound is convex in x, so x ← argmax(θ̂ + width·V⁻¹x/‖x‖) never lowers it. The starts are the greedy
    action, the last choice, two draws from the design and the argmax of a random direction.
    """

    _STEPS = 2

    def _prepare(self) -> None:
        assert isinstance(self.problem.fixed_actions, UnlistedSet)
        self._actions = self.problem.fixed_actions
        self._used = np.arange(self.problem.d) if self._columns is None else self._columns
        self._last = np.zeros(len(self._used))
        self._draws: list[Floats] = []

    def choose(self, obs: Any, width: float, rng: Rng) -> Action:
        actions, mean = self._actions, self.posterior.mean
        if not self._draws:
            draws = actions.explore(rng, 2 * max(1, min(32, 2**16 // self.problem.d)))
            self._draws = list(self._restricted(actions.features(draws)).reshape(-1, 2, len(mean)))
        blind = np.zeros((1, len(mean)))
        starts = np.concatenate([blind, self._last[None], self._draws.pop(), blind])
        slopes = self._slopes(starts, width)[1]
        slopes[-1] = rng.standard_normal(len(mean)) * (
            rng.random(len(mean)) * len(mean) < self.problem.sparsity
        )
        for _ in range(self._STEPS):
            points = actions.maximisers(slopes, rng, self._used)
            bounds, slopes = self._slopes(points, width)
        best = random_argmax(bounds, rng)
        self._last = points[best]
        direction = np.zeros(self.problem.d)
        direction[self._used] = slopes[best]
        return actions.argmax(direction, rng)

    def _slopes(self, points: Floats, width: float) -> tuple[Floats, Floats]:
        """The bound at each point, and its gradient there."""
        slopes, bounds = self.posterior.solve(points), np.empty(len(points))
        _linearise(points, self.posterior.mean, width, slopes, bounds)
        return bounds, slopes


@kernel
def _best(means: Floats, variances: Floats, width: float, scores: Floats) -> int:
    for k in range(len(scores)):
        scores[k] = means[k] + width * math.sqrt(max(variances[k], 0.0))
    return sole_argmax(scores)


@kernel
def _track(arms: Floats, gain: Floats, step: float, means: Floats, variances: Floats) -> None:
    whole = len(arms) - len(arms) % 4
    for first in range(0, whole, 4):
        for offset, overlap in enumerate(four_dots(arms, first, gain)):
            means[first + offset] += step * overlap
            variances[first + offset] -= overlap * overlap
    for k in range(whole, len(arms)):
        overlap = dot(arms[k], gain)
        means[k] += step * overlap
        variances[k] -= overlap * overlap


@kernel
def _linearise(points: Floats, mean: Floats, width: float, solved: Floats, bounds: Floats) -> None:
    for k in range(len(points)):
        norm = math.sqrt(max(dot(points[k], solved[k]), 0.0))
        bounds[k] = dot(points[k], mean) + width * norm
        scale = width / norm if norm > 0 else 0.0
        for j in range(len(mean)):
            solved[k, j] = mean[j] + scale * solved[k, j]
