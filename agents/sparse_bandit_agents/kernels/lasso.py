"""The active-set method that solves the Lasso exactly.

The Cholesky factor R of the active coordinates' Gram matrix follows new rows, entries and exits in O(k²)
each, so a refit after one more row usually costs one pass over the k active columns of XᵀX.
"""

import math
from typing import Any, NamedTuple

from sparse_bandit_agents.kernels.gram import Data, catch_up, gram_slot
from sparse_bandit_agents.kernels.lanes import LANES, any_positive, larger, load, spread
from sparse_bandit_agents.kernels.vectors import add_four, add_scaled, dot, four_dots, set_scaled
from sparse_bandit_envs.arrays import Floats, Indices
from sparse_bandit_envs.kernels.compiler import inlined, kernel

_JITTER = 1e-11  # keeps R invertible where columns are dependent
_SLACK = 1e-9  # how far the optimality conditions may be off, relative to ‖x_j‖·‖y‖


class Active(NamedTuple):
    coef: Floats
    signs: Floats  # 0 for an inactive coordinate
    gradient: Floats
    members: Indices
    factor: Floats  # R, and in one more column z = R⁻ᵀ(Xᵀy − penalties·signs), so that Rθ = z
    work: Floats


@kernel
def solve(
    arrays: Any, size: int, seen: int, stored: int, penalty: float, weights: Floats
) -> tuple[int, bool]:
    """Returns the number of active coordinates, and False if there was no room for one more."""
    data, active = Data(*arrays[:8]), Active(*arrays[8:])  # a plain tuple is passed 1 µs sooner
    catch_up(data)
    for place in range(size - 1, -1, -1):
        if weights[active.members[place]] == math.inf:
            _remove(active, size, place)
            size -= 1
    if seen < 0 or stored - seen > size:
        for place in range(size):
            _append(data, active, place, active.members[place], penalty, weights)
    else:
        for row in range(seen, stored):
            _rotate_in(active, size, data.rows[row])
        for place in range(size):
            j = active.members[place]
            active.work[place] = data.xty[j] - penalty * weights[j] * active.signs[j]
        _forward(active.factor, active.work[:size])
        for place in range(size):
            active.factor[place, -1] = active.work[place]
    entering = -1
    for _ in range(1000 + 20 * len(weights)):  # a bound in case rounding makes two coordinates alternate
        size = _descend(active, size)
        if entering >= 0:
            entering = _old_violation(data, active, size, penalty, weights)
        if entering < 0:
            _gradient(data, active, size)
            entering = _worst_violation(data, active, penalty, weights)
        if entering < 0:
            break
        if size == len(active.members):
            return size, False
        active.signs[entering] = 1.0 if active.gradient[entering] > 0 else -1.0
        active.gradient[entering] = 0.0
        _append(data, active, size, entering, penalty, weights)
        size += 1
    return size, True


@inlined
def _descend(active: Active, size: int) -> int:
    """Move to the minimum for the current signs, dropping each coordinate that reaches 0 on the way."""
    coef, goal = active.coef, active.work
    while True:
        _backward(active.factor, goal[:size])
        step, leaving = 1.0, -1
        for place in range(size):
            j = active.members[place]
            if goal[place] * active.signs[j] < 0 and coef[j] / (coef[j] - goal[place]) < step:
                step, leaving = coef[j] / (coef[j] - goal[place]), place
        for place in range(size):
            j = active.members[place]
            coef[j] += step * (goal[place] - coef[j])
        if leaving < 0:
            return size
        _remove(active, size, leaving)
        size -= 1


@inlined
def _gradient(data: Data, active: Active, size: int) -> None:
    set_scaled(active.gradient, 1.0, data.xty)
    for place in range(size):
        j = active.members[place]
        add_scaled(active.gradient, -active.coef[j], data.cache[gram_slot(data, j)])


@kernel
def _worst_violation(data: Data, active: Active, penalty: float, weights: Floats) -> int:
    """The inactive coordinate whose gradient most exceeds its penalty, or -1."""
    gradient = active.gradient
    worst, most = -1, _SLACK**2 * data.xty[len(gradient)]
    for first in range(0, len(gradient), LANES):
        if first + LANES <= len(gradient):  # most runs of coordinates hold no new worst
            slopes = load(gradient, first)
            over = larger(larger(slopes, -1.0 * slopes) - penalty * load(weights, first), spread(0.0))
            if not any_positive(over * over - most * load(data.squares, first)):
                continue
        for j in range(first, min(first + LANES, len(gradient))):
            excess = abs(gradient[j]) - penalty * weights[j]
            if excess * abs(excess) > most * data.squares[j] > 0 and active.signs[j] == 0:
                worst, most = j, (1 + _SLACK) * excess * excess / data.squares[j]  # rounding breaks no tie
    return worst


@inlined
def _old_violation(data: Data, active: Active, size: int, penalty: float, weights: Floats) -> int:
    """The worst by the old gradient that is as bad by its new one, or -1. Each try costs O(d), not O(kd)."""
    tried = -1
    for _ in range(size // 8):
        worst = _worst_violation(data, active, penalty, weights)
        if worst < 0 or worst == tried:
            return worst
        active.gradient[worst], tried = _slope(data, active, size, worst), worst
    return -1


@inlined
def _slope(data: Data, active: Active, size: int, j: int) -> float:
    """The gradient at j: from its own column of XᵀX if that is at hand, or from across the active ones."""
    slope: float = data.xty[j]
    if data.slot_of[j] >= 0:
        return slope - dot(active.coef, data.cache[gram_slot(data, j)])
    for member in active.members[:size]:
        slope -= active.coef[member] * data.cache[gram_slot(data, member), j]
    return slope


@kernel
def _forward(factor: Floats, x: Floats) -> None:
    """x = R⁻ᵀx, four rows at a time."""
    whole = len(x) - len(x) % 4
    for first in range(0, len(x), 4):
        end = min(first + 4, len(x))
        for place in range(first, end):
            x[place] /= factor[place, place]
            for later in range(place + 1, end):
                x[later] -= x[place] * factor[place, later]
        if first < whole:
            add_four(x[end:], -x[first], -x[first + 1], -x[first + 2], -x[first + 3], factor, first, end)


@inlined
def _backward(factor: Floats, x: Floats) -> None:
    """x = R⁻¹z, four rows at a time."""
    for first in range((len(x) - 1) // 4 * 4, -1, -4):
        end = min(first + 4, len(x))
        known = four_dots(factor, first, x[end:], end) if end < len(x) else (0.0, 0.0, 0.0, 0.0)
        for place in range(end - 1, first - 1, -1):
            rest = factor[place, -1] - known[place - first]
            for later in range(place + 1, end):
                rest -= factor[place, later] * x[later]
            x[place] = rest / factor[place, place]


@kernel
def _append(data: Data, active: Active, size: int, j: int, penalty: float, weights: Floats) -> None:
    column, border, factor = data.cache[gram_slot(data, j)], active.work[:size], active.factor
    for place in range(size):
        border[place] = column[active.members[place]]
    _forward(factor, border)
    rest = data.xty[j] - penalty * weights[j] * active.signs[j]
    for place in range(size):
        factor[place, size] = border[place]
        rest -= border[place] * factor[place, -1]
    factor[size, size] = math.sqrt(max(column[j] - dot(border, border), 0.0) + _JITTER * column[j])
    factor[size, -1], active.members[size] = rest / factor[size, size], j


@kernel
def _remove(active: Active, size: int, leaving: int) -> None:
    factor = active.factor
    active.coef[active.members[leaving]] = active.signs[active.members[leaving]] = 0.0
    for place in range(size):
        row = factor[place, max(leaving, place - 1) : size]
        set_scaled(row[:-1], 1.0, row[1:])
    for place in range(leaving, size - 1):
        active.members[place] = active.members[place + 1]
        cosine, sine = _rotate(factor[place, place : size - 1], factor[place + 1, place:])
        upper, lower = factor[place, -1], factor[place + 1, -1]
        factor[place, -1], factor[place + 1, -1] = (
            cosine * upper + sine * lower,
            cosine * lower - sine * upper,
        )


@inlined
def _rotate_in(active: Active, size: int, x: Floats) -> None:
    for place in range(size):
        active.work[place] = x[active.members[place]]
    for place in range(size):
        _rotate(active.factor[place, place:size], active.work[place:])


@inlined
def _rotate(upper: Floats, lower: Floats) -> tuple[float, float]:
    """The Givens rotation that zeroes lower[0]."""
    length = math.sqrt(upper[0] * upper[0] + lower[0] * lower[0])
    cosine, sine = upper[0] / length, lower[0] / length
    for i in range(len(upper)):
        upper[i], lower[i] = cosine * upper[i] + sine * lower[i], cosine * lower[i] - sine * upper[i]
    return cosine, sine
