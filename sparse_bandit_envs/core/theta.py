"""The usual θ: drawn on a random support, or the user's. Its bounds follow from the arguments alone."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sparse_bandit_envs import checks
from sparse_bandit_envs.arrays import Floats, Rng
from sparse_bandit_envs.checks import InputError
from sparse_bandit_envs.core.bounds import ThetaBounds
from sparse_bandit_envs.data.matrices import as_matrix, as_vector
from sparse_bandit_envs.data.options import ArrayOptions

# The arguments to refuse where an environment has a θ of its own, and where it has none.
FREE_THETA = ("signal", "values", "tail", "theta", "min_signal", "header", "row_names", "decimal")
ANY_THETA = ("signal", "values", "tail", "theta", "min_signal", "row_names", "d", "s", "link")


@dataclass(kw_only=True, eq=False)
class ThetaOptions(ArrayOptions):
    """How θ is drawn.

    Args:
        d: the number of features. None is 100, unless an array or a file fixes it.
        s: the number of non-zeros in θ. None is min(5, d), unless `values` or `theta` fixes it.
        signal: the non-zeros are uniform on this interval, at random places.
        values: the non-zeros themselves, which are put at random places.
        tail: the ℓ₂ norm of a dense remainder in the other places, for approximate sparsity.
        theta: your own θ, as an array or a file. With a parameter for each arm its shape is (K, d).
        min_signal: a lower bound on the size of the non-zeros, for agents to use. None takes it from `signal`
            if that excludes 0.
    """

    d: Any = None
    s: Any = None
    signal: Any = (0.0, 1.0)
    values: Any = None
    tail: float = 0.0
    theta: Any = None
    min_signal: float | None = None


class SparsePrior:
    """It checks the options, and puts arrays in place of their files."""

    def __init__(self, options: ThetaOptions, per_arm: bool) -> None:
        self._tail = options.tail = checks.number("tail", options.tail)
        self._signal = options.signal = _interval(options.signal)
        if options.min_signal is not None:
            options.min_signal = checks.positive("min_signal", options.min_signal)
        if options.theta is not None:
            checks.unused(
                "theta leaves nothing to draw", values=options.values is not None, tail=self._tail > 0
            )
            read = as_matrix if per_arm else partial(as_vector, length=options.d)
            options.theta = read("theta", options.theta, options)
        elif options.values is not None:
            options.values = as_vector("values", options.values, options)
        self.given: Floats | None = options.theta
        self._values: Floats | None = options.values
        self._known = self._values if self.given is None else self.given
        self._floor = self._min_signal(options.min_signal)

    def _min_signal(self, stated: float | None) -> float | None:
        if self._known is None:
            smallest = max(self._signal[0], -self._signal[1], 0.0)
        else:
            smallest = float(np.abs(self._known[self._known != 0]).min(initial=math.inf))
        if stated is not None and stated > smallest:
            raise InputError(f"min_signal={stated}, but a non-zero can be {smallest:g}. Lower it.")
        return stated or (smallest if smallest and self._known is None else None)

    def sizes(self, d: Any, s: Any) -> tuple[int, int]:
        """d and s, with what the arrays imply or the defaults in place of None."""
        if self.given is not None:
            d = checks.agreed("d", d, self.given.shape[-1], "theta")
            s = checks.agreed("s", s, ThetaBounds.covering(self.given).sparsity, "theta")
        elif self._values is not None:
            s = checks.agreed("s", s, len(self._values), "values")
        d = checks.integer("d", 100 if d is None else d)
        checks.fits_in_memory(f"d={d:,}", 8.0 * d, "Lower d.")
        return d, checks.integer("s", min(5, d) if s is None else s)

    def bounds(self, d: int, s: int) -> ThetaBounds:
        if self._known is None:
            largest = max(map(abs, self._signal))
            l1, l2 = s * largest, math.sqrt(s) * largest
        else:
            _, l1, l2, *_ = ThetaBounds.covering(self._known)
        tail = self._tail
        return ThetaBounds(s, l1 + tail * math.sqrt(d - s), math.hypot(l2, tail), self._floor, tail > 0)

    def draw(self, rng: Rng, d: int, s: int) -> Floats:
        support = rng.choice(d, checks.integer("s", s, 1, d), replace=False)
        values = rng.uniform(*self._signal, s) if self._values is None else self._values
        theta = np.zeros(d)
        if self._tail and s < d:
            theta = rng.standard_normal(d)
            theta[support] = 0
            theta *= self._tail / np.linalg.norm(theta)
        theta[support] = values
        return theta


def _interval(signal: Any) -> tuple[float, float]:
    try:
        low, high = (checks.number("signal", end, -math.inf) for end in signal)
    except TypeError, ValueError:
        low = high = 0.0
    if low > high or low == high == 0:
        raise InputError(f"signal must be an interval (low, high) such as (0.5, 1), not {signal!r}.")
    return low, high
