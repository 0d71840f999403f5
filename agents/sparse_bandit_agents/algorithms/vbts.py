"""Variational Bayes Thompson sampling (Chakraborty, Roy and Tewari 2023)."""

from typing import Any

import numpy as np

from sparse_bandit_agents.base import About, Agent, Grid, given, times
from sparse_bandit_agents.inference.history import History
from sparse_bandit_agents.inference.variational import VariationalPosterior
from sparse_bandit_agents.rules.greedy import Greedy
from sparse_bandit_agents.scales import Scales
from sparse_bandit_envs import Problem, checks
from sparse_bandit_envs.arrays import Action, Floats, Indices, Rng


class VBTS(Agent):
    """Greedy on a draw from a mean-field approximation to a spike-and-slab posterior.

    Args:
        rate: the rate of the Laplace slab, whose entries have the mean size 1/rate. None is x/ρ, which is
            the authors' 1 at unit scales.
        odds: a coordinate's prior odds of not being 0 are odds : d.
        uniform_rounds: how many first rounds are random.

    Departures:
        The fit is warm-started each round, and restarted whenever the data have grown by a tenth.
    """

    about = About(
        paper="Chakraborty, Roy and Tewari (2023)",
        family="sampling",
        home=("Contextual-v0", {"d": 40, "signal": (0.5, 1), "noise_std": 0.5}),
        classic=False,
    )

    @staticmethod
    def grid(problem: Problem) -> Grid:
        scales = Scales.of(problem)
        return {
            "rate": times(scales.feature / scales.reward, 0.1, 0.3, 1, 3, 8, 20, 50, 120, 400, 2000),
            "odds": (0.2, 1.0, 5.0, 25.0, 100.0, 500.0, 2500.0),
        }

    def __init__(
        self,
        problem: Problem,
        rng: Rng,
        rate: float | None = None,
        odds: float = 1.0,
        uniform_rounds: int = 5,
    ) -> None:
        super().__init__(problem, rng)
        scales = Scales.of(problem)
        self.rate = checks.positive("rate", given(rate, scales.feature / scales.reward))
        odds = checks.positive("odds", odds)
        self.uniform_rounds = checks.integer("uniform_rounds", uniform_rounds, 0)
        history = History(problem.d, problem.horizon)
        self.posterior = VariationalPosterior(history, scales.noise, self.rate, odds / problem.d)
        self._greedy = Greedy(problem)

    @property
    def estimate(self) -> Floats | None:
        """The posterior mean, as of the last decision."""
        return self.posterior.mean if self.posterior.inclusion.any() else None

    @property
    def support(self) -> Indices:
        return np.flatnonzero(self.posterior.inclusion > 0.5)

    def act(self, obs: Any) -> Action:
        if self.t < self.uniform_rounds:
            return self.problem.actions(obs).sample(self.rng)
        self.posterior.refit()
        return self._greedy(obs, self.posterior.draw(self.rng), self.rng)

    def _learn(self, x: Floats, y: float) -> None:
        self.posterior.history.add(x, y)
