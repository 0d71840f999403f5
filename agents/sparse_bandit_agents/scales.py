"""The units in which agents state their defaults, so that a problem plays alike in any units."""

import math
from typing import NamedTuple, Self

from sparse_bandit_envs import Problem

_LEAST_NOISE = 1 / 200  # in units of an expected reward


class Scales(NamedTuple):
    """Most are about 1 on the usual benchmark: standard normal features, and five non-zeros of at most 1."""

    noise: float  # σ, kept at `least_noise` or above for the rules that divide by it or scale with it
    least_noise: float
    feature: float  # the size of a feature
    weight: float  # the size of a non-zero of θ
    reward: float  # the size of an expected reward
    blocks: int  # how many parameters θ holds: one for each arm, or one for all

    @classmethod
    def of(cls, problem: Problem) -> Self:
        blocks = problem.d // (problem.context_dim or problem.d)
        reward = problem.feature_scale * problem.l2_bound / (2 * math.sqrt(blocks))
        weight = problem.l2_bound / math.sqrt(min(problem.sparsity, problem.d))
        least = reward * _LEAST_NOISE
        return cls(max(problem.noise_std, least), least, problem.feature_scale, weight, reward, blocks)

    @property
    def signal(self) -> float:
        """What one non-zero adds to a reward."""
        return self.feature * self.weight

    @property
    def outcome(self) -> float:
        """The size of a reward, noise included."""
        return max(self.reward, self.noise)
