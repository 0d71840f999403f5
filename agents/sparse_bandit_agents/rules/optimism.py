"""The arm with the highest upper confidence bound xᵀθ̂ + width·‖x‖ in the V⁻¹ norm."""

import math
from functools import partial
from typing import Any

import numpy as np

from sparse_bandit_agents.base import Rule
from sparse_bandit_agents.inference.ridge import Ridge
from sparse_bandit_agents.kernels import ascent, optimism
from sparse_bandit_agents.kernels.buffers import aligned_zeros, grown
from sparse_bandit_agents.kernels.optimism import Width
from sparse_bandit_agents.rules.exploration import DesignDraws
from sparse_bandit_agents.rules.greedy import exact_oracle
from sparse_bandit_envs import ListedSet, Problem, UnlistedSet
from sparse_bandit_envs.action_sets.compiled import compiled_oracle
from sparse_bandit_envs.arrays import Action, Array, Floats, Indices, Rng
from sparse_bandit_envs.core.ahead import Rounds
from sparse_bandit_envs.kernels import draw_key


def optimist(problem: Problem, ridge: float, columns: Indices | None = None, oful: bool = False) -> Optimist:
    """The right search for the problem's action set, on the sorted `columns` if they are given.

    With `oful`, each width is a multiple of OFUL's radius (Abbasi-Yadkori and others 2011), which is
    σ√(log(det V/ridge^d) + 2 log(1/δ)) + √ridge·‖θ‖₂ with δ = 1/n.
    """
    fixed = problem.fixed_actions
    kind = (
        _Ascent if isinstance(fixed, UnlistedSet) else _Tracking if isinstance(fixed, ListedSet) else Optimist
    )
    return kind(problem, ridge, np.arange(problem.d) if columns is None else np.array(columns, np.intp), oful)


class Optimist:
    """Scores fresh arms."""

    _loop = staticmethod(optimism.play_fresh)

    def __init__(self, problem: Problem, ridge: float, columns: Indices, oful: bool) -> None:
        self.problem, self._columns = problem, columns
        self.posterior = Ridge(len(columns), ridge, problem.horizon)
        self._radius = (math.sqrt(ridge) * problem.l2_bound, problem.noise_std) if oful else (1.0, 0.0)
        self._log_odds = 2 * math.log(problem.horizon)
        self._key = 0
        self._prepare()

    def _prepare(self) -> None:
        count = self.problem.n_arms or 0
        self._search = (
            self._columns,
            aligned_zeros(count, self.posterior.padded),
            np.zeros((5, count)),
            np.zeros(count, np.intp),
        )
        self.posterior.bounded = count >= 8 and count * self.posterior.d**2 >= 10_000  # where screening pays

    @property
    def estimate(self) -> Floats:
        """θ̂, with zeros outside the columns."""
        whole = np.zeros(self.problem.d)
        whole[self._columns] = self.posterior.mean
        return whole

    def update(self, x: Floats, y: float) -> None:
        self.posterior.claim(1)
        optimism.learn(self.posterior.arrays, self._columns, x, y)

    def choose(self, obs: Any, width: float, rng: Rng) -> Action:
        return optimism.choose_fresh(
            self.posterior.arrays, self._search, self.problem.arms(obs), *self._next(width, rng, 1)
        )

    def rule(self, width: float, rng: Rng) -> Rule | None:
        """A compiled loop of `choose` and `update`."""
        return partial(self._play, width, rng)

    def _next(self, width: float, rng: Rng, rounds: int) -> tuple[Width, int]:
        """The width and the key, as the kernels take them."""
        key = self._key or draw_key(rng)
        self._key, (fixed, growing) = key + rounds, self._radius
        return (width * fixed, width * growing, self._log_odds), key

    def _play(self, width: float, rng: Rng, rounds: Rounds, trace: Floats) -> Array:
        played = np.empty(self.posterior.claim(len(rounds.noise)), np.intp)
        turn = self._next(width, rng, len(played))
        self._loop(self.posterior.arrays, self._search, *turn, tuple(rounds), played, trace)
        return played


class _Tracking(Optimist):
    """On a fixed list, one pass over the arms brings every mean and variance up to date."""

    _loop = staticmethod(optimism.play_fixed)

    def _prepare(self) -> None:
        arms = self.problem.arms(None)[:, self._columns]
        scores = np.zeros((5, len(arms)))
        scores[optimism.VARIANCES] = np.vecdot(arms, arms) / self.posterior.ridge
        scores[optimism.SCALE] = scores[optimism.VARIANCES].max()
        self._search = (
            self._columns,
            grown(arms, len(arms), self.posterior.padded),
            scores,
            np.arange(len(arms)),
        )

    def update(self, x: Floats, y: float) -> None:
        self.posterior.claim(1)
        optimism.learn_fixed(self.posterior.arrays, self._search, x, y)

    def choose(self, obs: Any, width: float, rng: Rng) -> Action:
        return optimism.choose_fixed(self.posterior.arrays, self._search[2], *self._next(width, rng, 1))


class _Ascent(Optimist):
    """The exact maximum is intractable on an unlisted set, so this one is approximate.

    It ascends from the greedy action, the last choice, two draws from the design and the best action for a
    random direction.
    """

    def _prepare(self) -> None:
        assert isinstance(self.problem.fixed_actions, UnlistedSet)
        self._actions, d = self.problem.fixed_actions, self.problem.d
        shape = ascent.STARTS * (ascent.STEPS + 1), self.posterior.padded
        self._pool = self._columns, aligned_zeros(*shape), aligned_zeros(*shape), np.zeros(shape[0])
        density = self.problem.sparsity / len(self._columns)
        self._climber: Any = compiled_oracle(self._actions), density, np.arange(d), np.zeros((2, d))
        self._starts = DesignDraws(self.problem, 2)

    def choose(self, obs: Any, width: float, rng: Rng) -> Action:
        posterior, pool, (oracle, density, _, rows) = self.posterior.arrays, self._pool, self._climber
        given, (widths, key) = self._starts.take(rng, 1)[0], self._next(width, rng, 1)
        if oracle is not None:
            ascent.choose(posterior, pool, self._climber, given, widths, key)
            return self._actions.action_for(rows[1])
        # The same stages, around an oracle that is not compiled.
        ascent.begin(posterior, pool, given, density, widths, key)
        first, end, size = 0, ascent.STARTS, len(self._columns)
        for _ in range(ascent.STEPS):
            if end > first:
                pool[1][end : 2 * end - first, :size] = self._actions.maximisers(
                    pool[2][first:end, :size], rng, pool[0]
                )
                first, end = end, ascent.assess(posterior, pool, end, 2 * end - first, widths)
        ascent.finish(pool, end, -key, rows[0])
        return self._actions.argmax(rows[0].copy(), rng)

    def rule(self, width: float, rng: Rng) -> Rule | None:
        return super().rule(width, rng) if exact_oracle(self.problem) else None

    def _play(self, width: float, rng: Rng, rounds: Rounds, trace: Floats) -> Array:
        self.posterior.claim(0)
        given = self._starts.take(rng, min(len(rounds.noise), self.posterior.room))
        played = np.empty((self.posterior.claim(len(given)), self.problem.d))
        turn = self._next(width, rng, len(given))
        ascent.play(
            self.posterior.arrays, self._pool, self._climber, given, *turn, tuple(rounds), played, trace
        )
        return played
