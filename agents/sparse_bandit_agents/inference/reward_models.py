"""What a reward may have to do with θ. Each model has a posterior, and the rewards choose among them."""

import dataclasses
import math
from abc import ABC, abstractmethod
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from sparse_bandit_agents.inference.hierarchical import HierarchicalPosterior
from sparse_bandit_agents.inference.logistic import check_click
from sparse_bandit_agents.scales import Scales
from sparse_bandit_envs import Problem
from sparse_bandit_envs.arrays import Floats, Rng

# The dense part's norms, in units of `l2_bound`, with their prior odds against no dense part.
_DENSE_BESIDE_SPARSE = {0.2: 0.015, 0.6: 0.015**2, 1.8: 0.015**3}
_DENSE_UNSTATED = {0.2: 1.0, 0.6: 1.0, 1.8: 1.0}
_DENSE_LOGITS = {1.0: 5.0, 3.0: 25.0}
_LOGIT_SCALE = 4.5  # the logits' standard deviation at a norm of 1, where the problem states no link
_LARGEST_LOGIT = 12.0
_ONE_WINNER_LOG_ODDS = 3.0  # the others can match it by predicting that what we play always pays
_REFUTED = 7.0  # in nats behind the best model
_LEAST_CHANCE = 0.01  # that a linear model gives to either of two rewards


class Offered(NamedTuple):
    """A round's (d, K) arms, and the one that was played."""

    arms: Floats
    played: int


class Model(ABC):
    """A posterior, and the log-probability that the model gave to the rewards before it saw them."""

    posterior: HierarchicalPosterior
    log_evidence = 0.0

    @abstractmethod
    def learn(self, x: Floats, y: float, offered: Offered | None) -> None: ...


class Linear(Model):
    """y = ⟨x, θ⟩ + noise."""

    def __init__(self, problem: Problem, dense: bool) -> None:
        self.posterior = HierarchicalPosterior(problem, _dense_odds(problem) if dense else {})
        self._bound = problem.reward_bound

    def learn(self, x: Floats, y: float, offered: Offered | None) -> None:
        self.posterior.update(x, y)

    def weigh(self, x: Floats, y: float) -> None:
        """Add to the evidence, for rewards that are 0 or `reward_bound`."""
        chances = (self.posterior.rewards(x) / self._bound).clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
        self.log_evidence += math.log(chances.mean() if y else 1 - chances.mean())


class Logistic(Model):
    """An arm pays with probability sigmoid⟨x, θ⟩."""

    def __init__(self, problem: Problem, dense: bool) -> None:
        odds, self._payout = _dense_odds(problem), 1.0
        if problem.link != "logistic":  # so its bounds are not those of logits
            self._payout = problem.reward_bound
            norm = _LOGIT_SCALE * math.sqrt(Scales.of(problem).blocks) / problem.feature_scale
            problem, odds = dataclasses.replace(problem, l2_bound=norm, min_signal=None), _DENSE_LOGITS
        problem = dataclasses.replace(problem, noise_std=1.0)
        self.posterior = HierarchicalPosterior(problem, odds if dense else {}, noise_known=True)

    def learn(self, x: Floats, y: float, offered: Offered | None) -> None:
        check_click(y / self._payout)
        self._learn_logit(x, 0.0, y / self._payout)

    def _learn_logit(self, x: Floats, offset: float, paid: float) -> None:
        """Assumed-density filtering, for a logit of ⟨x, θ⟩ + offset.

        Let ⟨x, θ⟩ have posterior mean m and variance v, and the log-likelihood slope g and curvature J in m.
        The reward then counts as a Gaussian observation m + g/J, of variance 1/J − v.
        """
        mean, variance = self.posterior.forecast(x)
        softness = _softness(variance)
        logit = max(-_LARGEST_LOGIT, min((mean + offset) / softness, _LARGEST_LOGIT))
        chance = 1 / (1 + math.exp(-logit))
        slope, curvature = (paid - chance) / softness, chance * (1 - chance) / softness**2
        self.posterior.update(x, mean + slope / curvature, weight=curvature / (1 - curvature * variance))
        self.log_evidence += math.log(chance if paid else 1 - chance)


class OneWinner(Logistic):
    """One of a round's arms pays, by a softmax of ⟨x, θ⟩. So a reward tells of the other arms too."""

    log_evidence = _ONE_WINNER_LOG_ODDS

    def learn(self, x: Floats, y: float, offered: Offered | None) -> None:
        if offered is None or offered.arms.shape[1] < 2:
            self.log_evidence = -math.inf
            return
        # The logit is ⟨x, θ⟩ less the others' log-sum-exp, which is taken to first order about the mean.
        softness = _softness(self.posterior.forecast(x)[1])
        others = np.delete(offered.arms, offered.played, axis=1)
        means = self.posterior.mean @ others
        shares = np.exp((means - means.max()) / softness)
        level = means.max() + softness * math.log(shares.sum())
        shares /= shares.sum()
        self._learn_logit(x - others @ shares, float(means @ shares - level), y / self._payout)


class Models:
    """The model that the problem states, and its rivals while they explain the rewards about as well.

    There are rivals only if no sparsity is stated and every reward so far is 0 or `reward_bound`.
    """

    def __init__(self, problem: Problem, rng: Rng, dense: bool, rivals: bool) -> None:
        self._problem, self._rng, self._dense = problem, rng, dense
        stated = Logistic if problem.link == "logistic" else Linear
        self.standing: list[Model] = [stated(problem, dense)]  # the stated one is first, until it is refuted
        self._binary = rivals and stated is Linear and problem.sparsity >= problem.d
        self._started = False

    @property
    def best(self) -> HierarchicalPosterior:
        return max(self.standing, key=attrgetter("log_evidence")).posterior

    @property
    def needs_arms(self) -> bool:
        return self._binary and (not self._started or isinstance(self.standing[-1], OneWinner))

    def learn(self, x: Floats, y: float, offered: Offered | None) -> None:
        if self._binary:
            self._review(x, y)
        for model in self.standing:
            model.learn(x, y, offered)
        if len(self.standing) > 1:
            floor = max(model.log_evidence for model in self.standing) - _REFUTED
            self.standing = [model for model in self.standing if model.log_evidence > floor]

    def _review(self, x: Floats, y: float) -> None:
        """Enter the rivals at the first reward, and drop them at one that they cannot give."""
        first, self._binary = self.standing[0], y in (0, self._problem.reward_bound)
        if not self._binary:
            self.standing = [first if isinstance(first, Linear) else Linear(self._problem, self._dense)]
            return
        if not self._started:
            self.standing += [kind(self._problem, self._dense) for kind in (Logistic, OneWinner)]
            self.refresh()
            self._started = True
        if isinstance(first, Linear):
            first.weigh(x, y)

    def refresh(self) -> None:
        for model in self.standing:
            model.posterior.refresh(self._rng)


def _softness(variance: float) -> float:
    """E sigmoid(z) is about sigmoid(E z / softness), for a Gaussian z (MacKay 1992)."""
    return math.sqrt(1 + math.pi / 8 * variance)


def _dense_odds(problem: Problem) -> dict[float, float]:
    return _DENSE_BESIDE_SPARSE if problem.sparsity < problem.d else _DENSE_UNSTATED
