"""The matrix M = E Σ_t A_t A_tᵀ of a policy on the hard instance, and the direction it explores least."""

from collections import Counter
from collections.abc import Callable
from functools import cache

import numpy as np

from sparse_bandit_envs.arrays import Floats, Indices


class SecondMoment:
    """M without its d² entries: each distinct action is kept once, a member of H in d bits."""

    def __init__(self, d: int, kappa: float, runs: int = 0) -> None:
        self.d, self._kappa = d, kappa
        self.runs = runs
        self._informative: Counter[bytes] = Counter()
        self._sparse: Counter[tuple[int, ...]] = Counter()  # signed coordinates, counted from 1

    def add(self, features: Floats, repeats: int) -> None:
        for x in features:
            if x[-1]:
                self._informative[np.packbits(x > 0).tobytes()] += repeats
            else:
                places = np.flatnonzero(x != 0)
                self._sparse[tuple(((places + 1) * x[places].astype(int)).tolist())] += repeats

    def __call__(self, features: Floats, rewards: Floats) -> None:
        self.add(features, len(rewards) // len(features))

    def merge(self, other: SecondMoment) -> None:
        self._informative += other._informative
        self._sparse += other._sparse
        self.runs += other.runs

    @property
    def informative_pulls(self) -> float:
        """E T_n(H)."""
        return self._informative.total() / self.runs

    def _signed(self) -> tuple[Indices, Floats]:
        members = np.array(list(self._sparse), dtype=np.intp).reshape(
            len(self._sparse), -1 if self._sparse else 0
        )
        return members, np.array(list(self._sparse.values()), dtype=np.float64)[:, None]

    def diagonal(self) -> Floats:
        """Over the first d − 1 coordinates, as is `column`."""
        members, counts = self._signed()
        total = np.bincount(np.abs(members).ravel() - 1, (counts + 0 * members).ravel(), self.d - 1)
        return total / self.runs + self._kappa**2 * self.informative_pulls

    def column(self, j: int) -> Floats:
        members, counts = self._signed()
        weights = counts * (np.sign(members) * (np.abs(members) == j + 1)).sum(axis=1, keepdims=True)
        total = np.bincount(np.abs(members).ravel() - 1, (weights * np.sign(members)).ravel(), self.d - 1)
        packed, pulls = list(self._informative), np.array(list(self._informative.values()), dtype=np.float64)
        size = max(1, 2**20 // self.d)
        for start in range(0, len(packed), size):
            block = np.frombuffer(b"".join(packed[start : start + size]), dtype=np.uint8)
            bits = np.unpackbits(block.reshape(-1, len(packed[0])), axis=1, count=self.d - 1)
            signed = pulls[start : start + size] * (2.0 * bits[:, j] - 1)
            total = total + self._kappa**2 * (2 * (signed @ bits) - signed.sum())
        return total / self.runs


def least_explored(
    diagonal: Floats, column: Callable[[int], Floats], free: Indices, count: int
) -> dict[int, int]:
    """Signs on `count` of the `free` coordinates that make xᵀMx no larger than its mean over all choices.

    The method of conditional expectations places one entry at a time, and swaps then lower the value.
    A few more starts, from the coordinates with the smallest diagonal, often lower it further.
    """
    column = cache(column)

    def product(x: dict[int, int]) -> Floats:
        return sum((sign * column(j) for j, sign in x.items()), np.zeros(len(diagonal)))

    def place(x: dict[int, int]) -> None:
        left = np.setdiff1d(free, list(x))
        overlap = product(x)[left]
        later = (count - len(x) - 1) * (diagonal[left].sum() - diagonal[left]) / max(1, len(left) - 1)
        best = (diagonal[left] - 2 * np.abs(overlap) + later).argmin()
        x[int(left[best])] = -1 if overlap[best] > 0 else 1

    def completed(x: dict[int, int]) -> dict[int, int]:
        while len(x) < count:
            place(x)
        for _ in range(10):
            before = dict(x)
            for j in before:
                del x[j]
                place(x)
            if x == before:
                break
        return dict(sorted(x.items()))

    starts = [{}, *({int(j): 1} for j in free[diagonal[free].argsort(kind="stable")[1:4]])]
    return min(map(completed, starts), key=lambda x: float(product(x)[list(x)] @ list(x.values())))
