"""The spike-and-slab posterior, sampled by a collapsed Gibbs chain."""

from typing import NamedTuple

import numpy as np

from sparse_bandit_agents.estimators import spike_slab_kernels as kernels
from sparse_bandit_agents.estimators.history import History
from sparse_bandit_envs.arrays import Floats, Indices, Rng


class Draws(NamedTuple):
    """Posterior draws of θ, on the coordinates that any of them uses."""

    columns: Indices  # sorted
    values: Floats  # (draws, columns)
    means: Floats  # the same shape: θ's mean given each draw's support

    def embed(self, entries: Floats, d: int) -> Floats:
        whole = np.zeros(d)
        whole[self.columns] = entries
        return whole


class SpikeSlab:
    """Each coordinate is 0 or comes from the slab, a mixture of Gaussians.

    `slab` has a row (weight, mean, variance) for each of them. `log_odds[k]` is the log prior ratio of a
    given support of size k + 1 to one of size k, and its length is the largest size. `slab` and
    `noise_std` may be changed between calls.
    """

    def __init__(self, history: History, noise_std: float, slab: Floats, log_odds: Floats) -> None:
        self.history, self.noise_std, self.slab, self.log_odds = history, noise_std, slab, log_odds
        d, most = history.d, len(log_odds)
        self.size = 0
        self.chain = kernels.Chain(
            members=np.zeros(most, dtype=np.intp),
            components=np.zeros(most, dtype=np.intp),
            means=np.zeros(most),
            covariance=np.zeros((most, most)),
            loadings=np.zeros((most, d)),
            free=np.zeros((4, d)),
            weights=np.zeros((len(slab), d)),
            root=np.zeros((most, most)),
        )

    def sample(self, rng: Rng, count: int, moves: int) -> Draws:
        """Continue the chain on all the data so far, and draw θ after every `moves` moves."""
        history, most = self.history, len(self.log_odds)
        history.cache_at_least(2 * self.size)
        room = min(most, self.size + count * moves)
        members = np.full((count, room), -1)
        values = np.zeros((2, count, room))
        uniforms = rng.random((count, moves, 2))
        self.size = kernels.run(
            history.view(), self.chain, self.size, self.noise_std**2, self.slab, self.log_odds,
            uniforms, rng.standard_normal((count, room)), members, values,
        )  # fmt: skip
        draw, place = np.nonzero(members >= 0)
        used = members[draw, place]
        columns = np.flatnonzero(np.bincount(used))
        dense = np.zeros((2, count, len(columns)))
        dense[:, draw, columns.searchsorted(used)] = values[:, draw, place]
        return Draws(columns, dense[0], dense[1])
