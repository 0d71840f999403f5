"""The data of a regression, and the columns of XᵀX that a sparse estimator asks for."""

import math

import numpy as np

from sparse_bandit_agents.kernels.buffers import grown
from sparse_bandit_agents.kernels.gram import EVICTED, STORED, SUMMED, Data, catch_up
from sparse_bandit_envs import checks
from sparse_bandit_envs.arrays import Floats


class History:
    """Rows are kept until there are 2d of them, and then compressed to d + 1 with the same XᵀX and Xᵀy.

    Memory is O(d·min(t, d)). No result depends on how the rows were batched. `reserve` rows are
    allocated at once and, within 1 GB, never compressed, which suits a single fit.
    """

    def __init__(self, d: int, horizon: int, reserve: int = 0) -> None:
        self.d = d
        self.count = 0  # rows ever added
        self.stored = 0
        self.compressions = 0
        self._limit = max(2 * d + 64, min(reserve, 2**27 // d))
        self._expected = min(horizon, self._limit)
        checks.fits_in_memory(
            f"The rows of {horizon:,} rounds at d={d:,}", 1.5 * d * self._expected, "Lower d or the horizon."
        )
        capacity, slots = min(reserve or 16, self._limit), min(d, 16)
        self.data = Data(
            rows=np.zeros((capacity, d)),
            targets=np.zeros(capacity),
            xty=np.zeros(d + 1),
            squares=np.zeros(d),
            cache=np.zeros((slots, d)),
            slot_of=np.full(d, -1),
            slots=np.full((slots, 3), -1),
            counters=np.zeros(4, dtype=np.intp),
        )

    @property
    def rows(self) -> Floats:
        return self.data.rows[: self.stored]

    @property
    def targets(self) -> Floats:
        return self.data.targets[: self.stored]

    def add(self, x: Floats, y: float) -> None:
        if self.stored == len(self.data.targets):
            self._make_room()
        self.data.rows[self.stored] = x
        self.data.targets[self.stored] = y
        self.stored += 1
        self.count += 1

    def extend(self, rows: Floats, targets: Floats) -> None:
        for x, y in zip(rows, targets.tolist(), strict=True):
            self.add(x, y)

    def _make_room(self) -> None:
        if self.stored < self._limit:
            capacity = min(4 * self.stored, self._expected if self.stored < self._expected else self._limit)
            self.data = self.data._replace(
                rows=grown(self.data.rows, capacity, self.d), targets=grown(self.data.targets, capacity)
            )
            return
        data = self.current()
        triangle = np.asarray(np.linalg.qr(np.column_stack([self.rows, self.targets]), mode="r"))
        self.stored = len(triangle)
        self.rows[:], self.targets[:] = triangle[:, :-1], triangle[:, -1]
        data.counters[[STORED, SUMMED]] = self.stored
        data.slot_of[:] = data.slots[:] = -1
        self.compressions += 1

    def view(self) -> Data:
        """The data for a kernel, which must call `catch_up` first."""
        counters = self.data.counters
        counters[STORED] = self.stored
        if counters[EVICTED]:
            self.cache_at_least(min(2 * len(self.data.cache), self.stored))
            counters[EVICTED] = 0
        return self.data

    def current(self) -> Data:
        """The data with `xty` and `squares` up to date."""
        data = self.view()
        catch_up(data)
        return data

    def column_sizes(self) -> Floats:
        """Each feature's root mean square."""
        return np.sqrt(self.current().squares / self.count)

    def cache_at_least(self, slots: int) -> None:
        if min(slots, self.d) > len(self.data.cache):
            slots = min(max(slots, 3 * len(self.data.cache) // 2), self.d)
            self.data = self.data._replace(
                cache=grown(self.data.cache, slots, self.d), slots=grown(self.data.slots, slots, 3, fill=-1)
            )


class CentredHistory(History):
    """Helmert's transformation gives XᵀX and Xᵀy about the means, as a fit with an intercept needs."""

    def __init__(self, d: int, horizon: int) -> None:
        super().__init__(d, horizon)
        self._mean_row, self._mean_target = np.zeros(d), 0.0

    def add(self, x: Floats, y: float) -> None:
        x, y, share = x - self._mean_row, y - self._mean_target, 1 / (self.count + 1)
        self._mean_row += share * x
        self._mean_target += share * y
        super().add(math.sqrt(1 - share) * x, math.sqrt(1 - share) * y)
