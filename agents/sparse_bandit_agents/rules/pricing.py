"""Choosing the action whose information about the best one costs least."""

from typing import NamedTuple

import numpy as np

from sparse_bandit_agents.inference.hierarchical import HierarchicalPosterior
from sparse_bandit_agents.kernels import information as kernels
from sparse_bandit_agents.kernels.choice import argmax
from sparse_bandit_agents.rules.information import best_actions
from sparse_bandit_envs import UnlistedSet
from sparse_bandit_envs.arrays import TIE, Floats, Indices, Rng
from sparse_bandit_envs.core.streams import QuickNormals

_PERTURBATIONS = np.geomspace(0.06, 9, 12).repeat(3)[:, None]  # of the mean, in standard deviations
_SPREAD_FLOOR = 0.2  # of the average deviation, since the draws leave most coordinates at 0


class Terms(NamedTuple):
    """The constants of `Offer.take` that depend on the kind of set."""

    ratio_share: float  # c₁
    greedy_credit: float  # c₃


class Offer:
    """Some actions, with each one's expected regret Δ and its information I about the best action.

    `arms` is (d, actions). `optima` has each draw's best action as a column, if that may be none of `arms`.
    """

    def __init__(
        self, posterior: HierarchicalPosterior, arms: Floats, key: int, optima: Floats | None = None
    ) -> None:
        self._key, means, rewards = key, posterior.mean @ arms, posterior.rewards(arms)
        self.greedy = argmax(means, key)
        field = rewards if optima is None else np.hstack([rewards, posterior.rewards(optima)])
        best, tops = best_actions(field, key)
        losses = tops - rewards[:, self.greedy]
        doubters = losses > TIE * posterior.noise_std  # the draws under which the greedy action is not best
        self._settled = not np.count_nonzero(doubters)
        if self._settled:
            return
        best, doubt = np.where(doubters, best, self.greedy), losses.sum() / len(best)
        sizes = np.bincount(best)
        self._signals, self._work = np.empty((np.count_nonzero(sizes), len(means))), np.empty((3, len(means)))
        entropy = kernels.information(rewards / posterior.noise_std, best, self._work, self._signals)
        if optima is not None:
            entropy = _with_unseen(entropy, sizes, posterior.inclusion)
        self._regrets = (means[self.greedy] + doubt) - means
        self._stake = doubt / max(entropy, 1 / len(best))  # what a nat saves in a round

    def take(self, terms: Terms, rounds: float, luck: float) -> int:
        """Minimise Δ − p·I, at the price p = min(c₁·min Δ/I, `rounds`·Δ(g)/H), where g is greedy.

        That alone could leave a small doubt standing for ever. So the action b of least Δ/I replaces g, if
        its ratio is below the second term and `luck` is below Δ(g)/Δ(b) − c₃·I(g)/I(b). What the choice will
        reveal is then taken out of every action's I, as if its reward had come.
        """
        if self._settled:
            return self.greedy
        numbers = *terms, rounds * self._stake, luck
        return kernels.purchase(self._signals, self._regrets, numbers, self._key, self._work)


def _with_unseen(entropy: float, sizes: Indices, inclusion: Floats) -> float:
    """M draws show at most log M nats. For those alone in their best action, take the support's entropy."""
    chances = inclusion[inclusion > 0]
    alone = np.count_nonzero(sizes == 1) / sizes.sum()
    return float(entropy + alone * max(0.0, float(-chances @ np.log(chances)) - entropy))


def candidates(actions: UnlistedSet, posterior: HierarchicalPosterior, rng: Rng) -> tuple[Floats, Floats]:
    """As rows: the best actions for the mean and for the mean perturbed ever further; and for each draw."""
    mean, draws = posterior.mean, posterior.draws
    spread = draws.std(axis=0)
    spread += _SPREAD_FLOOR * np.sqrt(spread @ spread / len(spread))
    noise = QuickNormals(rng.bit_generator).standard_normal((len(_PERTURBATIONS), len(mean)))
    weights = np.vstack([mean, mean + _PERTURBATIONS * spread * noise, draws])
    best = actions.maximisers(weights, rng, np.arange(len(mean)))
    return best[: -len(draws)], best[-len(draws) :]
