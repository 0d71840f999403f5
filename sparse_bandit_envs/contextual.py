"""Synthetic environments with fresh arms or a fresh context each round."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparse_bandit_envs import checks
from sparse_bandit_envs.arm_distributions import ArmDistribution, gaussian_bound
from sparse_bandit_envs.arrays import Floats, Rng
from sparse_bandit_envs.changing import ChangingSetEnv
from sparse_bandit_envs.matrices import as_matrix
from sparse_bandit_envs.parameters import FreeThetaEnv, agreed
from sparse_bandit_envs.streams import Stream, stream


@dataclass(kw_only=True, eq=False)
class ContextualEnv(FreeThetaEnv, ChangingSetEnv):
    """K fresh arms a round and one θ: the paper's Case 1.

    Actions: an arm's number.
    Observations: the (K, d) arms.
    """

    n_arms: int = 20
    distribution: str = "gaussian"
    arm_correlation: float = 0.0
    feature_correlation: float = 0.0

    def _configure(self) -> None:
        super()._configure()
        self.n_arms = checks.integer("n_arms", self.n_arms)
        self._source = ArmDistribution(
            self.distribution, self.d, self.arm_correlation, self.feature_correlation
        )
        self._set_spaces((self.n_arms, self.d))

    def _draw_instance(self, seed: int) -> tuple[Floats, dict[str, Any]]:
        self._source.draw_shape(stream(seed, Stream.ARMS))
        bound = self._source.reward_bound(self._l1, self._l2, self.n_arms * self.horizon)
        return self._draw_theta(seed), self._knowledge(bound) | {"n_arms": self.n_arms}

    def _draw_rounds(self, rng: Rng, count: int) -> tuple[Floats, Floats]:
        arms = self._source.draw(rng, count, self.n_arms)
        return arms, arms @ self.theta


@dataclass(kw_only=True, eq=False)
class SmoothedEnv(FreeThetaEnv, ChangingSetEnv):
    """An adversary's arms, of norm at most 1, plus Gaussian noise (Sivakumar, Wu and Banerjee 2020).

    The `trap` adversary repeats arms that each have coordinates of their own and share one direction.
    The shared reward makes the first arm tried look best, and its pulls say nothing of the others' own
    coordinates. The `random` adversary draws fresh unit vectors. Neither sees θ or the actions.

    Actions: an arm's number.
    Observations: the (K, d) arms.
    """

    n_arms: int = 20
    perturbation: float = 0.3  # the standard deviation of the noise on each entry
    adversary: str = "trap"

    def _configure(self) -> None:
        super()._configure()
        self.n_arms = checks.integer("n_arms", self.n_arms)
        self.perturbation = checks.number("perturbation", self.perturbation, 0, 1000)
        checks.choice("adversary", self.adversary, ("trap", "random"))
        self._set_spaces((self.n_arms, self.d))

    def _draw_instance(self, seed: int) -> tuple[Floats, dict[str, Any]]:
        rng = stream(seed, Stream.ARMS)
        owners = rng.permutation(self.n_arms)[rng.permutation(self.d) % self.n_arms]
        own = owners == np.arange(self.n_arms)[:, None]
        self._trap = _unit(own / np.sqrt(np.maximum(1, own.sum(axis=1, keepdims=True))) + self.d**-0.5)
        bound = self._l2 + gaussian_bound(self.perturbation * self._l2, self.n_arms * self.horizon)
        return self._draw_theta(seed), self._knowledge(bound) | {"n_arms": self.n_arms}

    def _draw_rounds(self, rng: Rng, count: int) -> tuple[Floats, Floats]:
        shape = (count, self.n_arms, self.d)
        arms = rng.standard_normal(shape)
        arms *= self.perturbation
        arms += self._trap if self.adversary == "trap" else _unit(rng.standard_normal(shape))
        return arms, arms @ self.theta


@dataclass(kw_only=True, eq=False)
class PerArmEnv(FreeThetaEnv, ChangingSetEnv):
    """One context a round and one s-sparse β for each arm (Bastani and Bayati 2020).

    It is a linear bandit in dimension K·d. A `theta` of the user's has shape (K, d).

    Actions: an arm's number.
    Observations: the context, of length d.
    """

    n_arms: Any = None  # 5, unless `theta` fixes it
    distribution: str = "gaussian"
    feature_correlation: float = 0.0

    def _configure(self) -> None:
        super()._configure()
        self.n_arms = checks.integer("n_arms", 5 if self.n_arms is None else self.n_arms)
        checks.fits_in_memory("θ", 8.0 * self.n_arms * self.d, "Lower n_arms or d.")
        self._source = ArmDistribution(self.distribution, self.d, 0.0, self.feature_correlation)
        self._set_spaces((self.d,))

    def _read_theta(self) -> Floats:
        theta = as_matrix("theta", self.theta)
        self.n_arms = agreed("n_arms", self.n_arms, len(theta), "theta")
        return theta

    def _draw_instance(self, seed: int) -> tuple[Floats, dict[str, Any]]:
        self._source.draw_shape(stream(seed, Stream.ARMS))
        bound = self._source.reward_bound(self._l1, self._l2, self.n_arms * self.horizon)
        known = self._knowledge(bound, self.n_arms) | {"n_arms": self.n_arms, "context_dim": self.d}
        return self._draw_theta(seed, self.n_arms), known

    def _draw_rounds(self, rng: Rng, count: int) -> tuple[Floats, Floats]:
        contexts = self._source.draw(rng, count, 1)[:, 0]
        return contexts, contexts @ self.theta.reshape(self.n_arms, self.d).T


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))
