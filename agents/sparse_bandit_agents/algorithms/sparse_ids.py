"""Information-directed sampling with a sparse prior (Hao, Lattimore and Deng 2021)."""

from typing import Any

import numpy as np

from sparse_bandit_agents.base import About, Agent, Grid
from sparse_bandit_agents.inference.history import History
from sparse_bandit_agents.inference.spike_slab import Draws, gaussian_spike_slab
from sparse_bandit_agents.kernels.information import best_mixture
from sparse_bandit_agents.rules.exploration import DesignDraws
from sparse_bandit_agents.rules.information import Columns, best_action_information, best_actions
from sparse_bandit_agents.scales import Scales
from sparse_bandit_envs import Problem, UnlistedSet, checks
from sparse_bandit_envs.arrays import Action, Floats, Indices, Rng
from sparse_bandit_envs.core.rewards import linear_problem, linear_reward
from sparse_bandit_envs.kernels import draw_key

_DESIGN_DRAWS = 16  # the informative candidates on an unlisted set


class SparseIDS(Agent):
    """Minimises squared regret over information about the best action, estimated from posterior draws.

    Args:
        samples: the posterior draws for each decision.
        slab_scale: the prior's standard deviation for a non-zero, as a multiple of τ.
        sparsity_scale: the number of non-zeros that the prior expects, as a multiple of min(s, d/2, 32).

    Departures:
        Draws come from a collapsed Gibbs chain with a Gaussian slab. On an unlisted set the candidates are
        the draws' best actions and 16 draws from the design. A click y counts as 4(y − ½). Its steps were
        not checked against the paper.
    """

    about = About(
        paper="Hao, Lattimore and Deng (2021)",
        family="information",
        home=("Hard-v0", {"d": 30, "epsilon": 0.5, "horizon": 1500}),
        classic=False,
    )

    @staticmethod
    def grid(problem: Problem) -> Grid:
        denser = (8.0, 16.0) * (problem.n_arms is None)  # on unlisted sets the best value may exceed 4
        return {
            "slab_scale": (0.12, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0),
            "sparsity_scale": (0.03, 0.1, 0.3, 1.0, 2.0, 4.0, *denser),
        }

    def __init__(
        self,
        problem: Problem,
        rng: Rng,
        samples: int = 48,
        slab_scale: float = 1.0,
        sparsity_scale: float = 1.0,
    ) -> None:
        super().__init__(problem, rng)
        scales, self.samples = Scales.of(linear_problem(problem)), checks.integer("samples", samples, 2)
        slab_std = checks.positive("slab_scale", slab_scale) * scales.weight
        expected = checks.positive("sparsity_scale", sparsity_scale) * min(
            problem.sparsity, problem.d / 2, 32
        )
        self.posterior = gaussian_spike_slab(
            History(problem.d, problem.horizon), scales.noise, slab_std, expected
        )
        self._columns, self._explorers = Columns(problem), DesignDraws(problem, _DESIGN_DRAWS)
        self._draws: Draws | None = None

    @property
    def estimate(self) -> Floats | None:
        """The mean of the last decision's draws."""
        return None if self._draws is None else self._draws.mean

    @property
    def support(self) -> Indices | None:
        return None if self._draws is None else np.flatnonzero(self._draws.inclusion > 0.5)

    def act(self, obs: Any) -> Action:
        draws = self._draws = self.posterior.sample(self.rng, self.samples, moves=2, summarised=False)
        if not len(draws.columns):
            return self.problem.actions(obs).sample(self.rng)
        if isinstance(self.problem.fixed_actions, UnlistedSet):
            return self._choose_unlisted(self.problem.fixed_actions, draws)
        return self._choose(draws.values @ self._columns(obs)[draws.columns])

    def _choose(self, rewards: Floats) -> int:
        """From (draws, actions) rewards, draw from the π that minimises (πᵀΔ)²/(πᵀv). Two actions suffice."""
        best, optima = best_actions(rewards, key := draw_key(self.rng))
        # Δ(a) is the draws' mean gap. v(a) is the variance of a's reward that the best action explains.
        means, variances = best_action_information(rewards, best)
        first, second, weight = best_mixture(optima.sum() / self.samples - means, variances, key, means)
        return first if self.rng.random() < weight else second

    def _choose_unlisted(self, actions: UnlistedSet, draws: Draws) -> Action:
        best = actions.maximisers(draws.values, self.rng, draws.columns)
        explorers = self._explorers.take(self.rng, 1)[0]
        choice = self._choose(draws.values @ np.concatenate([best, explorers[:, draws.columns]]).T)
        if choice >= len(best):
            return actions.action_for(explorers[choice - len(best)])
        return actions.argmax(draws.embed(best[choice] * np.abs(draws.values[choice])), self.rng)

    def _learn(self, x: Floats, y: float) -> None:
        self.posterior.history.add(x, linear_reward(self.problem, y))
