"""A posterior for θ = sparse + dense that learns the signals' number, size and sign, and the noise."""

import math
from statistics import median_low

import numpy as np
from scipy import special

from sparse_bandit_agents.inference.history import History
from sparse_bandit_agents.inference.ridge import Ridge
from sparse_bandit_agents.inference.spike_slab import SpikeSlab
from sparse_bandit_agents.kernels.gram import residual_sum
from sparse_bandit_agents.scales import Scales
from sparse_bandit_envs import Problem
from sparse_bandit_envs.arrays import TIE, Floats, Indices, Rng

_PASSES = 4  # in a refresh; the dense part's norm and σ are drawn anew after each
_DRAWS = 32  # in a pass
_MOVES = 6  # of the chain between two draws
_COPIES = 4  # of each draw with a dense part, which costs d² and leaves the chain less to find
_UNSTATED_SPARSITY = 10
_TRUST = 0.95  # the prior's weight on supports of about the stated size
_EXACT = 0.7  # the part of that on the size itself, if `min_signal` says that every non-zero counts
_NOISE_FACTORS = 1.25 ** np.arange(-10, 11)  # what σ may be, in units of the stated one
_OTHER_NOISE_ODDS = 0.002  # of each against the stated one


class HierarchicalPosterior:
    """A Gibbs sampler over the sparse part, the dense part's norm and σ, and its last `draws` of θ.

    `dense_odds` maps each norm, in units of `l2_bound`, to its prior odds against 0. The Gaussian dense part
    is integrated out exactly: a ridge posterior whitens each row, and the spike-and-slab chain runs on the
    whitened rows of the current norm.
    """

    def __init__(self, problem: Problem, dense_odds: dict[float, float], noise_known: bool = False) -> None:
        d, scales, horizon = problem.d, Scales.of(problem), problem.horizon
        noise = scales.noise
        expected = problem.sparsity if problem.sparsity < d else min(d, _UNSTATED_SPARSITY)
        self._ridges = [Ridge(d, d * (noise / problem.l2_bound / norm) ** 2, horizon) for norm in dense_odds]
        self._histories = [History(d, horizon) for _ in range(1 + len(dense_odds))]
        allowed = noise * _NOISE_FACTORS >= scales.least_noise  # or rounding swamps the chain
        self._factors = np.ones(1) if noise_known else _NOISE_FACTORS[allowed]
        self._log_factors, self._half_precisions = np.log(self._factors), 0.5 / (noise * self._factors) ** 2
        noise_odds = np.where(self._factors == 1, 1, _OTHER_NOISE_ODDS)
        self._log_prior = np.log(np.outer([1, *dense_odds.values()], noise_odds))
        self._stated_noise, self._level, self._negligible = noise, 0, TIE * problem.l2_bound
        self._chain = SpikeSlab(
            self._histories[0], noise, _slab(problem, expected), _size_prior(problem, expected)
        )
        self.mean, self.inclusion, self.draws = np.zeros(d), np.full(d, expected / d), np.zeros((1, d))
        self._used, self._values = np.arange(d), self.draws  # without the coordinates that are 0 in all
        self.noise_std = noise

    def rewards(self, arms: Floats) -> Floats:
        """Each draw's expected reward for each column of `arms`."""
        return self._values @ arms[self._used]

    def forecast(self, x: Floats) -> tuple[float, float]:
        """The posterior mean and variance of ⟨x, θ⟩."""
        mean = float(self.mean @ x)
        errors = self.rewards(x) - mean
        return mean, float(errors @ errors) / len(errors)

    def update(self, x: Floats, y: float, weight: float = 1.0) -> None:
        """Only the dense part of `mean` follows at once. The rest waits for `refresh`."""
        if weight != 1:
            x, y = math.sqrt(weight) * x, math.sqrt(weight) * y
        self._histories[0].add(x, y)
        for ridge, history in zip(self._ridges, self._histories[1:], strict=True):
            innovation = ridge.update(x, y)
            history.add(ridge.ridge * ridge.gain, innovation)
        if self._level:
            ridge = self._ridges[self._level - 1]
            self.mean = self.mean + ridge.gain * ((y - x @ self.mean) / math.sqrt(1 + ridge.last_variance))

    def refresh(self, rng: Rng) -> None:
        """Continue the chain on all the data, and renew `draws`, `mean`, `inclusion` and `noise_std`."""
        d, volumes = len(self.mean), np.array([0.0, *(ridge.log_det / 2 for ridge in self._ridges)])
        log_odds = self._log_prior - volumes[:, None] - self._histories[0].count * self._log_factors
        draws, gumbels = np.zeros((_PASSES, _DRAWS, d)), rng.gumbel(size=(_PASSES, *log_odds.shape))
        passes, noises = [], []
        for part, perturbed in zip(draws, log_odds + gumbels, strict=True):
            passes.append(self._pass(rng, part, perturbed))
            noises.append(self._chain.noise_std)
        self.noise_std = median_low(noises)  # one rare draw of σ would misprice every action
        self.draws, (mean, self.inclusion) = draws.reshape(-1, d), np.add.reduce(passes) / _PASSES
        self.mean = mean * (np.abs(mean) > self._negligible)  # opposite signs cancel but for rounding
        self._used = np.flatnonzero(self.draws.any(axis=0))
        self._values = self.draws.take(self._used, axis=1)

    def _pass(self, rng: Rng, draws: Floats, log_odds: Floats) -> tuple[Floats, Floats]:
        """Fill `draws`, and return θ's mean and its inclusion probabilities."""
        count = _DRAWS // _COPIES if self._level else _DRAWS
        sparse = self._chain.sample(rng, count, _MOVES)
        mean = sparse.mean
        draws[:count, sparse.columns] = sparse.values
        if self._level:
            ridge = self._ridges[self._level - 1]
            whole = ridge.mean + ridge.ridge * ridge.solve(np.vstack([mean, draws[:count]]))
            mean = whole[0]
            deviations = self._chain.noise_std * ridge.deviations(rng, count)
            draws[:] = np.repeat(whole[1:] + deviations, _COPIES, axis=0)
        (members,) = sparse.values[-1].nonzero()
        self._resample_level_and_noise(sparse.columns[members], sparse.values[-1][members], log_odds)
        return mean, sparse.inclusion

    def _resample_level_and_noise(self, columns: Indices, values: Floats, log_odds: Floats) -> None:
        """`log_odds` has all terms but the fit's, and Gumbel noise, so that the likeliest is a draw."""
        fits = [residual_sum(h.data.rows, h.data.targets, h.stored, columns, values) for h in self._histories]
        evidence = log_odds - np.array(fits)[:, None] * self._half_precisions
        self._level, noise = divmod(int(evidence.argmax()), len(self._factors))
        self._chain.history = self._histories[self._level]
        self._chain.noise_std = self._stated_noise * self._factors.item(noise)


def _size_prior(problem: Problem, expected: int) -> Floats:
    """The chain's log odds when the support's size is about `expected`, or else heavy-tailed."""
    d, trust = problem.d, _TRUST * (problem.sparsity < problem.d)
    sizes = np.arange(min(d, 3 * expected + 10, max(48, 2 * expected)) + 1)
    near = np.exp(sizes * math.log(expected) - expected - special.gammaln(sizes + 1))
    if problem.min_signal:
        near += _EXACT * ((sizes == expected) - near)
    heavy = np.minimum((sizes + 1) / (expected + 1), (expected + 1) / (sizes + 1)) ** 2
    log_prior = np.log(trust * near + (1 - trust) * heavy / heavy.sum())
    return np.asarray(np.diff(log_prior) + np.log(sizes[1:] / (d - sizes[:-1])))


def _slab(problem: Problem, expected: int) -> Floats:
    """For each sign, a broad Gaussian, and a narrow one at the least signal if that is known."""
    largest = problem.l2_bound / math.sqrt(expected)  # the most that equal signals can be
    rows = [(1.0, 0.4 * largest, 0.55 * largest)]
    if least := problem.min_signal:
        rows = [
            (1.0, max(largest, 1.25 * least), max(largest - least, least / 4)),
            (3.0, least, 0.1 * least),
        ]
    return np.array([(balls, sign * centre, spread**2) for balls, centre, spread in rows for sign in (1, -1)])
