"""The Gibbs chain behind `SpikeSlab`.

θ is integrated out, so the state is a support A. A move frees one member of A, or none, and then draws
the coordinate that joins, or none, from its exact conditional over all d. The chain keeps every
coordinate's regression on A, which makes that conditional O(d) and a change of A O(d·|A|). A signal
among thousands of coordinates is therefore found in one move, and correlated ones swap freely.
"""

import math
from typing import NamedTuple

from sparse_bandit_agents.estimators.history import Data, catch_up, gram_slot
from sparse_bandit_agents.estimators.kernels import add_scaled, clear, dot, kernel, set_scaled
from sparse_bandit_envs.arrays import Floats, Indices

_ENERGY, _SIGNAL, _BARRED, _SCRATCH = range(4)
_NEVER = -1e300


class Chain(NamedTuple):
    members: Indices
    components: Indices  # the slab's Gaussian that each member comes from
    means: Floats  # of θ_A given A
    covariance: Floats  # of θ_A given A, over σ²: P = (X_AᵀX_A + Λ)⁻¹
    loadings: Floats  # P·X_AᵀX
    free: Floats  # for each coordinate, what A leaves of x_jᵀx_j and of x_jᵀy; whether it is in A
    weights: Floats
    root: Floats


@kernel
def run(
    data: Data,
    chain: Chain,
    size: int,
    noise: float,
    slab: Floats,
    log_odds: Floats,
    uniforms: Floats,
    normals: Floats,
    members: Indices,
    values: Floats,
) -> int:
    catch_up(data)
    set_scaled(chain.free[_ENERGY], 1.0, data.squares)
    set_scaled(chain.free[_SIGNAL], 1.0, data.xty)
    for place in range(size):
        _join(data, chain, place, chain.members[place], chain.components[place], noise, slab)
    for draw in range(len(uniforms)):
        for move in range(uniforms.shape[1]):
            size = _move(data, chain, size, noise, slab, log_odds, uniforms[draw, move])
        _draw_values(chain, size, math.sqrt(noise), normals[draw], values[0, draw])
        for place in range(size):
            members[draw, place], values[1, draw, place] = chain.members[place], chain.means[place]
    return size


@kernel
def _move(
    data: Data, chain: Chain, size: int, noise: float, slab: Floats, log_odds: Floats, uniforms: Floats
) -> int:
    freed = int(uniforms[0] * (size + 1))  # `size` frees none
    rest = size if freed == size else size - 1
    if rest == len(log_odds):
        return size
    # The last factor accounts for the chance of freeing the same member again.
    prior = log_odds[rest] + math.log((rest + 1) / (rest + 2))
    if freed < size:
        chain.free[_BARRED, chain.members[freed]] = 0.0
    alone = _weigh(chain, freed if freed < size else -1, noise, slab, prior)
    component, j = _choose(chain.weights, alone, uniforms[1])
    if freed < size:
        if j == chain.members[freed] and component == chain.components[freed]:
            chain.free[_BARRED, j] = _NEVER
            return size
        _leave(chain, size, freed)
    if j < 0:
        return rest
    _join(data, chain, rest, j, component, noise, slab)
    return rest + 1


@kernel
def _weigh(chain: Chain, freed: int, noise: float, slab: Floats, prior: float) -> float:
    """Fill `weights` with each candidate's posterior weight, and return the weight of none joining."""
    energies, signals, barred = chain.free[_ENERGY], chain.free[_SIGNAL], chain.free[_BARRED]
    loadings, precision, mean = chain.free[_SCRATCH], 0.0, 0.0
    if freed >= 0:
        loadings, precision, mean = (
            chain.loadings[freed],
            1 / chain.covariance[freed, freed],
            chain.means[freed],
        )
    top = 0.0
    for component in range(len(slab)):
        ridge, centre = noise / slab[component, 2], slab[component, 1]
        base = prior + math.log(slab[component, 0]) - ridge * centre * centre / (2 * noise)
        exponents = chain.weights[component]
        for j in range(len(exponents)):
            pivot = max(energies[j] + precision * loadings[j] * loadings[j], 0.0) + ridge
            signal = signals[j] + precision * loadings[j] * mean + ridge * centre
            exponents[j] = base + barred[j] + signal * signal / (2 * noise * pivot)
        for j in range(len(exponents)):
            if exponents[j] > top:
                top = exponents[j]
    for component in range(len(slab)):
        ridge, weights = noise / slab[component, 2], chain.weights[component]
        for j in range(len(weights)):
            pivot = max(energies[j] + precision * loadings[j] * loadings[j], 0.0) + ridge
            weights[j] = _exp(weights[j] - top) * math.sqrt(ridge / pivot)
    return math.exp(-top)


@kernel
def _exp(x: float) -> float:
    """exp(x) for x ≤ 0 as a polynomial, which vectorises. It is 0 below −64, and off by under 1e-12."""
    y = max(x, -64.0) / 128
    p = 1 + y * (1 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720 + y / 5040))))))
    for _ in range(7):
        p *= p
    return p if x > -64 else 0.0


@kernel
def _choose(weights: Floats, alone: float, uniform: float) -> tuple[int, int]:
    """A component and a coordinate in proportion to their weight, or (-1, -1)."""
    left = alone
    for component in range(len(weights)):
        left += _total(weights[component])
    left = uniform * left - alone
    for component in range(len(weights)):
        for start in range(0, weights.shape[1], 64):
            block = weights[component, start : start + 64]
            mass = _total(block)
            if left >= mass:
                left -= mass
            elif left >= 0:
                for offset in range(len(block)):
                    left -= block[offset]
                    if left < 0:
                        return component, start + offset
    return -1, -1


@kernel
def _total(x: Floats) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i]
    return total


@kernel
def _join(data: Data, chain: Chain, size: int, j: int, component: int, noise: float, slab: Floats) -> None:
    ridge = noise / slab[component, 2]
    pivot = max(chain.free[_ENERGY, j], 0.0) + ridge
    mean = (chain.free[_SIGNAL, j] + ridge * slab[component, 1]) / pivot
    column, loadings, covariance = data.cache[gram_slot(data, j)], chain.loadings[size], chain.covariance
    set_scaled(loadings, 1 / pivot, column)
    for place in range(size):
        add_scaled(loadings, -column[chain.members[place]] / pivot, chain.loadings[place])
        covariance[size, place] = covariance[place, size] = -chain.loadings[place, j] / pivot
    covariance[size, size], chain.means[size] = 1 / pivot, mean
    chain.members[size], chain.components[size], chain.free[_BARRED, j] = j, component, _NEVER
    _couple(chain, size, size, 1.0)


@kernel
def _leave(chain: Chain, size: int, freed: int) -> None:
    _couple(chain, size, freed, -1.0)
    last, covariance = size - 1, chain.covariance
    chain.members[freed], chain.components[freed] = chain.members[last], chain.components[last]
    chain.means[freed] = chain.means[last]
    set_scaled(chain.loadings[freed], 1.0, chain.loadings[last])
    set_scaled(covariance[freed, :size], 1.0, covariance[last])
    for place in range(last):
        covariance[place, freed] = covariance[place, last]


@kernel
def _couple(chain: Chain, size: int, member: int, sign: float) -> None:
    """Bring one member's effect into the others' statistics (+1), or take it out (-1)."""
    loadings, links = chain.loadings[member], chain.covariance[member]
    precision = sign / links[member]
    for place in range(size):
        if place != member:
            share = precision * links[place]
            add_scaled(chain.loadings[place], share, loadings)
            add_scaled(chain.covariance[place, :size], share, links)
            chain.means[place] += share * chain.means[member]
    energies = chain.free[_ENERGY]
    for j in range(len(energies)):
        energies[j] -= precision * loadings[j] * loadings[j]
    add_scaled(chain.free[_SIGNAL], -precision * chain.means[member], loadings)


@kernel
def _draw_values(chain: Chain, size: int, noise_std: float, normals: Floats, out: Floats) -> None:
    root = chain.root
    clear(out)
    for i in range(size):
        for j in range(i):
            rest = chain.covariance[i, j] - dot(root[i, :j], root[j])
            root[i, j] = rest / root[j, j] if root[j, j] > 0 else 0.0
        root[i, i] = math.sqrt(max(chain.covariance[i, i] - dot(root[i, :i], root[i]), 0.0))
        out[i] = chain.means[i] + noise_std * dot(root[i, : i + 1], normals)
