"""The ridge posterior: V = ridge·I + XᵀX and mean = V⁻¹Xᵀy."""

import math

import numpy as np

from sparse_bandit_agents.estimators import ridge_kernels as kernels
from sparse_bandit_agents.estimators.kernels import grown
from sparse_bandit_envs import checks
from sparse_bandit_envs.arrays import Floats, Rng


class Ridge:
    """A round costs O(d·min(t, d)) time and memory, and factorises nothing."""

    def __init__(self, d: int, ridge: float, horizon: int) -> None:
        self.d, self.ridge = d, checks.positive("ridge", ridge)
        checks.fits_in_memory(
            f"A ridge posterior at d={d:,} over {horizon:,} rounds",
            3.0 * d * min(d, horizon),
            "Lower d or the horizon, or use a sparse agent.",
        )
        self._horizon = horizon
        self._rank = 0
        self._factor, self._rows = np.zeros((0, d)), np.zeros((0, d))
        self._targets: list[float] = []
        self._work = np.empty(d)
        self.mean = np.zeros(d)
        self.gain = np.zeros(d)  # the last update took gain·gainᵀ from V⁻¹
        self.log_det = 0.0  # of V/ridge

    def update(self, x: Floats, y: float) -> tuple[float, float]:
        """Returns x's variance xᵀV⁻¹x before the update, and the multiple of `gain` added to the mean."""
        if self._rank == self.d:
            self._become_dense()
        rank = self._rank
        if rank != kernels.DENSE:
            if rank == len(self._rows):
                self._grow()
            self._rows[rank] = x
            self._targets.append(y)
            self._rank += 1
        variance, step = kernels.update(self._factor, rank, self.ridge, x, y, self.mean, self.gain)
        self.log_det += math.log1p(variance)
        return variance, step

    def _grow(self) -> None:
        most = min(self.d, self._horizon) if self._rank < self._horizon else self.d
        capacity = _whole_blocks(min(most, max(64, 4 * self._rank)))
        self._factor = grown(self._factor, capacity, self.d)
        self._rows = grown(self._rows, capacity, self.d)

    def _become_dense(self) -> None:
        """Replay the rows, which also sheds the rounding of the low-rank form."""
        self._rank = kernels.DENSE
        self._factor = np.eye(_whole_blocks(self.d), self.d) / math.sqrt(self.ridge)
        self.mean[:] = 0
        for x, y in zip(self._rows, self._targets, strict=False):
            kernels.update(self._factor, self._rank, self.ridge, x, y, self.mean, self.gain)
        self._rows, self._targets = np.zeros((0, self.d)), []

    def variances(self, arms: Floats) -> Floats:
        """xᵀV⁻¹x for each row x."""
        out = np.empty(len(arms))
        kernels.variances(self._factor, self._rank, self.ridge, arms, out)
        return out

    def solve(self, rows: Floats) -> Floats:
        """V⁻¹x for each row x."""
        out = np.empty(rows.shape)
        kernels.solve_rows(self._factor, self._rank, self.ridge, np.ascontiguousarray(rows), out)
        return out

    def draw(self, rng: Rng, scale: float) -> Floats:
        """A draw from N(mean, scale²·V⁻¹)."""
        out = np.empty(self.d)
        normals = rng.standard_normal(self.d + self._rank + 4)
        kernels.draw(self._factor, self._rank, self.ridge, self._rows, normals, self._work, out)
        out *= scale
        out += self.mean
        return out


def _whole_blocks(rows: int) -> int:
    return -(-rows // 4) * 4
