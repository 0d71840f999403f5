"""One agent for every problem, with nothing to tune. docs/adaptive.md has the prior and the results."""

from collections import deque
from typing import Any

import numpy as np

from sparse_bandit_agents.base import About, Agent
from sparse_bandit_agents.inference.reward_models import Models, Offered
from sparse_bandit_agents.rules.information import Columns
from sparse_bandit_agents.rules.pricing import Offer, Terms, candidates
from sparse_bandit_envs import Problem, UnlistedSet, checks
from sparse_bandit_envs.arrays import Action, Floats, Indices, Rng
from sparse_bandit_envs.kernels import draw_key

# This round's best arm is not the next one's, and greedy play on fresh arms mostly explores by itself.
_FRESH = Terms(ratio_share=0.4, greedy_credit=10.0)
_LISTED = Terms(ratio_share=0.82, greedy_credit=0.0)
_UNLISTED = Terms(ratio_share=0.94, greedy_credit=0.0)
_SAVING_SHARE = 0.7  # c₂
_STALENESS = 40  # the draws are renewed when the data have grown by one part in this many
_UNANSWERED = 16  # an unlisted set's candidates are renewed after so many more actions with no reward


class Adaptive(Agent):
    """Learns a sparse-plus-dense prior, and buys information when the rounds left repay its price.

    Posterior draws give each action's expected regret Δ(a), its information I(a) about the best action, and
    the best action's entropy H, both in nats. With g the greedy action and m rounds left, it minimises

        Δ(a) − p·I(a),  at the price  p = min(c₁·min Δ/I, c₂·m·Δ(g)/H).

    The first term is what a nat costs at its cheapest, and the second what it saves. c₂ is 0.7. c₁ is 0.4 on
    fresh arms, 0.82 on a fixed list, and 0.94 on a set too large to list. If that gives g although the
    cheapest source b is worth its price, it plays b with probability Δ(g)/Δ(b) − c₃·I(g)/I(b). c₃ is 10 on
    fresh arms, and otherwise 0.

    Args:
        explore: false is always greedy, for ablations.
        dense: false leaves the dense part out of the prior, for ablations.
        links: false keeps to the link that the problem states, for ablations. Otherwise, if no sparsity is
            stated and the rewards are binary, two logistic models compete with the linear one.
    """

    about = About(
        paper="this project",
        family="information",
        home=("Hard-v0", {"d": 30, "epsilon": 0.5, "horizon": 1500}),
        classic=False,
    )

    def __init__(
        self, problem: Problem, rng: Rng, explore: bool = True, dense: bool = True, links: bool = True
    ) -> None:
        super().__init__(problem, rng)
        self.explore = checks.flag("explore", explore)
        self._models = Models(problem, self.rng, checks.flag("dense", dense), checks.flag("links", links))
        self._columns, self._played, self._refresh_at = Columns(problem), 0, 0
        self._offer: Offer | None = None  # a fixed set's, until the draws are renewed
        self._candidates, self._unanswered = np.empty((0, problem.d)), 0
        self._pending: deque[Offered] = deque()

    @property
    def estimate(self) -> Floats:
        """θ's posterior mean, up to t/40 rounds late. It is in logits if a logistic model has prevailed."""
        return self._models.standing[0].posterior.mean

    @property
    def inclusion_probabilities(self) -> Floats:
        """Each coordinate's probability of being in the support."""
        return self._models.standing[0].posterior.inclusion.clip(0, 1)

    @property
    def support(self) -> Indices:
        """The coordinates that are more likely in the support than not."""
        return np.flatnonzero(self.inclusion_probabilities > 0.5)

    def act(self, obs: Any) -> Action:
        if self.t >= self._refresh_at:
            self._models.refresh()
            self._offer, self._refresh_at = None, self.t + 1 + self.t // _STALENESS
        self._played += 1
        actions = self.problem.fixed_actions
        if actions is None:
            return self._choose_fresh(self._columns(obs))
        if isinstance(actions, UnlistedSet):
            return self._choose_unlisted(actions)
        self._offer = self._offer or Offer(self._models.best, self._columns(obs), draw_key(self.rng))
        return self._take(self._offer, _LISTED)

    def _choose_fresh(self, arms: Floats) -> int:
        choice = self._take(Offer(self._models.best, arms, draw_key(self.rng)), _FRESH)
        if self._models.needs_arms:
            self._pending.append(Offered(arms.copy(), choice))
        return choice

    def _choose_unlisted(self, actions: UnlistedSet) -> Action:
        if not self._offer or self._played - self.t >= self._unanswered + _UNANSWERED:
            self._candidates, optima = candidates(actions, self._models.best, self.rng)
            self._offer = Offer(self._models.best, self._candidates.T, draw_key(self.rng), optima.T)
            self._unanswered = self._played - self.t
        choice = self._take(self._offer, _UNLISTED)
        return actions.action_for(self._candidates[choice])

    def _take(self, offer: Offer, terms: Terms) -> int:
        if not self.explore:
            return offer.greedy
        left = self.problem.horizon - self._played
        rounds = left if left >= 0 else self._played  # past the horizon, expect as many again
        return offer.take(terms, _SAVING_SHARE * rounds, self.rng.random())

    def _learn(self, x: Floats, y: float) -> None:
        self._models.learn(x, y, self._pending.popleft() if self._pending else None)
