"""The columns of XᵀX, each brought up to date only when it is asked for."""

from typing import Any, NamedTuple

from sparse_bandit_agents.kernels.vectors import add_four, add_scaled, clear, set_scaled
from sparse_bandit_envs.arrays import Floats, Indices
from sparse_bandit_envs.kernels.compiler import inlined, kernel

STORED, SUMMED, EVICTED, _CLOCK = range(4)


class Data(NamedTuple):
    """What kernels see of a `History`."""

    rows: Floats
    targets: Floats
    xty: Floats  # Xᵀy, and then yᵀy
    squares: Floats  # the diagonal of XᵀX
    cache: Floats  # a column of XᵀX in each slot
    slot_of: Indices  # for each coordinate, or -1
    slots: Indices  # each slot's coordinate, how many rows its column covers, and when it was last used
    counters: Indices


@kernel
def catch_up(data: Data) -> None:
    for row in range(data.counters[SUMMED], data.counters[STORED]):
        x, y = data.rows[row], data.targets[row]
        for j in range(len(x)):
            data.xty[j] += y * x[j]
            data.squares[j] += x[j] * x[j]
        data.xty[len(x)] += y * y
    data.counters[SUMMED] = data.counters[STORED]


@kernel
def residual_sum(rows: Floats, targets: Floats, count: int, columns: Indices, values: Floats) -> float:
    """The RSS of the first `count` rows, for the θ with these `values` on the `columns`."""
    result = 0.0
    for row in range(count):
        residual = targets[row]
        for i in range(len(columns)):
            residual -= rows[row, columns[i]] * values[i]
        result += residual * residual
    return result


@kernel
def residual_slope(arrays: Any, theta: Floats, out: Floats) -> None:
    """out = XᵀXθ − Xᵀy, from the columns of XᵀX on θ's support. `arrays` is a `Data`."""
    data = Data(*arrays)
    catch_up(data)
    set_scaled(out, -1.0, data.xty[:-1])
    for j in range(len(theta)):
        if theta[j]:
            add_scaled(out, theta[j], data.cache[gram_slot(data, j)])


@inlined
def gram_slot(data: Data, j: int) -> int:
    """Where `cache` holds column j of XᵀX until the next call. Only rows new to it cost time."""
    slot: int = data.slot_of[j]
    if slot < 0:
        slot = _claim_slot(data, j)
    if data.slots[slot, 1] < data.counters[STORED]:
        _add_rows(data.cache[slot], data.rows[data.slots[slot, 1] : data.counters[STORED]], j)
        data.slots[slot, 1] = data.counters[STORED]
    data.counters[_CLOCK] += 1
    data.slots[slot, 2] = data.counters[_CLOCK]
    return slot


@kernel
def _claim_slot(data: Data, j: int) -> int:
    """Take an empty slot, or the one least recently used."""
    slot = 0
    for other in range(len(data.slots)):
        if data.slots[other, 2] < data.slots[slot, 2]:
            slot = other
    if data.slots[slot, 0] >= 0:
        data.slot_of[data.slots[slot, 0]] = -1
        data.counters[EVICTED] = 1
    data.slot_of[j], data.slots[slot, 0], data.slots[slot, 1] = slot, j, 0
    clear(data.cache[slot])
    return slot


@kernel
def _add_rows(column: Floats, rows: Floats, j: int) -> None:
    whole = len(rows) - len(rows) % 4
    for row in range(0, whole, 4):
        a, b, c, d = rows[row, j], rows[row + 1, j], rows[row + 2, j], rows[row + 3, j]
        if a != 0 or b != 0 or c != 0 or d != 0:
            add_four(column, a, b, c, d, rows, row, 0)
    for row in range(whole, len(rows)):
        if rows[row, j] != 0:
            add_scaled(column, rows[row, j], rows[row])
