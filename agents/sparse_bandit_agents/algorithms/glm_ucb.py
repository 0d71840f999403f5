"""GLM-UCB for clicks (Filippi, Cappé, Garivier and Szepesvári 2010; Li, Lu and Zhou 2017)."""

from typing import Any

from sparse_bandit_agents.base import About, Agent, Grid, Unsupported, given, times
from sparse_bandit_agents.inference.logistic import Clicks, least_squares_form, logistic_ridge
from sparse_bandit_agents.inference.ridge import prior_ridge
from sparse_bandit_agents.rules.optimism import optimist
from sparse_bandit_agents.scales import Scales
from sparse_bandit_envs import Problem, checks
from sparse_bandit_envs.arrays import Action, Floats, Rng


class GLMUCB(Agent):
    """Plays the arm with the highest upper confidence bound on a logistic regression.

    θ̂ minimises the negative log-likelihood plus ridge·‖θ‖₂²/2, and H is that sum's Hessian at θ̂. It plays
    argmax xᵀθ̂ + width·√(xᵀH⁻¹x).

    Args:
        width: the bound's width, in standard deviations of Laplace's approximation to the posterior.
        ridge: the penalty. None is 1/τ², less on a fixed set of sparse arms.
        refit: θ̂ and H are solved for when the rounds have grown by this factor. 1 is every round.

    Departures:
        Between refits each round takes one Newton step. No projection and no opening uniform rounds. On an
        unlisted set the maximum is approximate, as in `linucb`.
    """

    about = About(
        paper="Filippi, Cappé, Garivier and Szepesvári (2010)",
        family="optimism",
        home=("Contextual-v0", {"d": 10, "s": 3, "signal": (0.5, 1), "link": "logistic"}),
    )

    @staticmethod
    def grid(problem: Problem) -> Grid:
        return {"width": (0, 0.3, 1, 2), "ridge": times(_ridge(problem), 0.1, 0.3, 1, 3, 10, 30, 100, 300)}

    def __init__(
        self, problem: Problem, rng: Rng, width: float = 1.0, ridge: float | None = None, refit: float = 1.2
    ) -> None:
        super().__init__(problem, rng)
        self.width = checks.number("width", width)
        self.ridge = checks.positive("ridge", given(ridge, _ridge(problem)))
        self.refit = checks.number("refit", refit, 1)
        if problem.link != "logistic":
            raise Unsupported(
                "it is for clicks, under link='logistic', and with other rewards it would be linucb"
            )
        self._clicks, self._fitted = Clicks(problem.d, problem.horizon), 0
        self._optimist = optimist(problem, self.ridge)

    @property
    def estimate(self) -> Floats | None:
        return self._optimist.estimate if self.t else None

    def act(self, obs: Any) -> Action:
        return self._optimist.choose(obs, self.width, self.rng)

    def _learn(self, x: Floats, y: float) -> None:
        clicks, theta = self._clicks, self._optimist.posterior.mean
        clicks.add(x, y)
        if clicks.count < self.refit * self._fitted:
            self._optimist.update(*least_squares_form(x, y, theta))
            return
        # At the minimum, ridge regression on the least-squares form has θ̂ for its mean and H for its V.
        theta = logistic_ridge(clicks, self.ridge, theta)
        self._optimist, self._fitted = optimist(self.problem, self.ridge), clicks.count
        for row, target in zip(*least_squares_form(clicks.rows, clicks.targets, theta), strict=True):
            self._optimist.update(row, target)


def _ridge(problem: Problem) -> float:
    return prior_ridge(problem) / Scales.of(problem).noise ** 2
