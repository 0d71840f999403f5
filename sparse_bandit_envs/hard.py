"""The hard instance of Theorem 3.3 in Hao, Lattimore and Wang (2020)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from sparse_bandit_envs import checks, theory
from sparse_bandit_envs.action_sets import HardSet, ListedSet
from sparse_bandit_envs.arrays import Floats, Rng
from sparse_bandit_envs.base import SparseBanditEnv
from sparse_bandit_envs.checks import InputError
from sparse_bandit_envs.fixed import ListedEnv, UnlistedEnv
from sparse_bandit_envs.matrices import as_vector
from sparse_bandit_envs.streams import Stream, stream


@dataclass(kw_only=True, eq=False)
class _HardTheta(SparseBanditEnv):
    """θ has s − 1 entries of size ε, and −1 last."""

    d: int = 100
    s: int = 5
    kappa: float = 1.0
    epsilon: Any = None  # the proof's value
    shuffle: bool = True  # draw the support's places and signs; False is the theorem's θ to the letter

    def _configure(self) -> None:
        self.d = checks.integer("d", self.d, 2)
        self.s = checks.integer("s", self.s, 2, self.d)
        self.kappa = checks.positive("kappa", self.kappa, 1)
        self.shuffle = checks.flag("shuffle", self.shuffle)
        checks.fits_in_memory(f"d={self.d:,}", 8.0 * self.d, "Lower d.")
        if self.epsilon is None:
            horizon = checks.integer("horizon", self.horizon)
            self.epsilon = theory.hard_epsilon(self.d, self.s, horizon, self.kappa)
        self.epsilon = checks.positive("epsilon", self.epsilon)
        self._hard_set = HardSet(self.d, self.s, self.kappa)

    def _draw_theta(self, seed: int) -> Floats:
        theta = np.zeros(self.d)
        if self.shuffle:
            theta += self._signs_on(np.arange(self.d - 1), stream(seed, Stream.THETA))
        else:
            theta[: self.s - 1] = 1
        theta *= self.epsilon
        theta[-1] = -1
        return theta

    def _signs_on(self, places: np.typing.NDArray[np.intp], rng: Rng) -> Floats:
        """A uniform member of S with its non-zeros among `places`."""
        member = np.zeros(self.d)
        member[rng.choice(places, self.s - 1, replace=False)] = rng.choice([-1.0, 1.0], self.s - 1)
        return member

    def _knowledge(self) -> dict[str, Any]:
        l1 = 1 + (self.s - 1) * self.epsilon
        return {
            "d": self.d,
            "sparsity": self.s,
            "reward_bound": l1,
            "l1_bound": l1,
            "l2_bound": math.sqrt(1 + (self.s - 1) * self.epsilon**2),
            "min_signal": min(self.epsilon, 1.0),
        }


@dataclass(kw_only=True, eq=False)
class HardEnv(_HardTheta, UnlistedEnv):
    """Theorem 3.3's instance: cheap actions S that teach little, and costly actions H that teach much.

    Actions: any point of [-1, 1]^d. A last entry above ½ plays the member of H with the point's signs.
        Otherwise the member of S on its s − 1 largest magnitudes is played.
    Observations: a constant.
    """

    def _configure(self) -> None:
        super()._configure()
        self._actions = self._hard_set
        self.action_space = spaces.Box(-1, 1, (self.d,), np.float32)

    def _draw_instance(self, seed: int) -> tuple[Floats, dict[str, Any]]:
        return self._draw_theta(seed), self._knowledge() | {"fixed_actions": self._actions}


@dataclass(kw_only=True, eq=False)
class HardAlternativeEnv(HardEnv):
    """The proof's alternative θ̃ = θ + 2ε·x̃, under the same `problem` as Hard-v0.

    Actions: as in Hard-v0.
    Observations: a constant.
    """

    x_tilde: Any = None  # a member of S that is zero on θ's support; None draws one from the seed

    def _configure(self) -> None:
        super()._configure()
        if self.d < 2 * self.s - 1:
            raise InputError(f"The alternative needs d ≥ 2s − 1 = {2 * self.s - 1}. Raise d or lower s.")
        if self.x_tilde is not None:
            self.x_tilde = self._read_x_tilde()

    def _read_x_tilde(self) -> Floats:
        source = self.x_tilde
        if isinstance(source, dict):  # {index: sign}, which stays short at large d
            source = np.zeros(self.d)
            for index, sign in self.x_tilde.items():
                place = int(index) if str(index).isdecimal() else index
                source[checks.integer("x_tilde's index", place, 0, self.d - 2)] = checks.number(
                    "x_tilde's sign", sign, -1, 1
                )
        x = as_vector("x_tilde", source)
        if len(x) != self.d or x[-1] or np.abs(x[x != 0]).tolist() != [1.0] * (self.s - 1):
            raise InputError(f"x_tilde must have length {self.d}, {self.s - 1} entries ±1 and 0 last.")
        if not self.shuffle and x[: self.s - 1].any():
            raise InputError(f"x_tilde must be 0 on θ's support, the first {self.s - 1} coordinates.")
        return x

    def _draw_theta(self, seed: int) -> Floats:
        theta = super()._draw_theta(seed)
        x_tilde = self.x_tilde
        if x_tilde is None:
            x_tilde = self._signs_on(np.flatnonzero(theta == 0), stream(seed, Stream.ALTERNATIVE))
        elif (x_tilde * theta).any():
            raise InputError("x_tilde meets the support that this seed drew for θ. Pass shuffle=False.")
        return np.asarray(theta + 2 * self.epsilon * x_tilde)


@dataclass(kw_only=True, eq=False)
class HardSampledEnv(_HardTheta, ListedEnv):
    """The paper's Case 2: uniform draws from S, with x* among them, and from H.

    Actions: an arm's number. The rows are always shuffled.
    Observations: a constant.
    """

    n_sparse: int = 200
    n_informative: int = 500

    def _configure(self) -> None:
        super()._configure()
        self.n_sparse = checks.integer("n_sparse", self.n_sparse)
        self.n_informative = checks.integer("n_informative", self.n_informative, 0)
        count = self.n_sparse + self.n_informative
        checks.fits_in_memory(f"{count:,} arms at d={self.d:,}", 3.0 * count * self.d, "Use fewer arms.")
        self.action_space = spaces.Discrete(count)

    def _draw_instance(self, seed: int) -> tuple[Floats, dict[str, Any]]:
        theta, rng = self._draw_theta(seed), stream(seed, Stream.ARMS)
        best = np.append(np.sign(theta[:-1]), 0)
        sparse = self._hard_set.draw(rng, self.n_sparse - 1, share=0.0)
        informative = self._hard_set.draw(rng, self.n_informative, share=1.0)
        arms = rng.permutation(self._hard_set.features(np.vstack([best, sparse, informative])))
        return theta, self._knowledge() | self._listing(ListedSet(arms))
