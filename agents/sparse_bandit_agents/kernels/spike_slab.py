"""The Gibbs chain behind `SpikeSlab`.

θ is integrated out, so the state is a support A. A move frees one member of A, or none, and then draws
the coordinate that joins, or none, from its exact conditional over all d. The chain keeps every
coordinate's regression on A, which makes that conditional O(d) and a change of A O(d·|A|). A signal
among thousands of coordinates is therefore found in one move, and correlated ones swap freely.
"""

import math
from typing import Any, NamedTuple

from sparse_bandit_agents.kernels.gram import Data, catch_up, gram_slot
from sparse_bandit_agents.kernels.lanes import (
    LANES,
    Lanes,
    any_positive,
    larger,
    largest,
    load,
    root,
    spread,
    store,
    total,
)
from sparse_bandit_agents.kernels.padded import clear, combine, inner, pad
from sparse_bandit_envs.arrays import Floats, Indices
from sparse_bandit_envs.kernels.compiler import inlined, kernel
from sparse_bandit_envs.kernels.randomness import fill_normals, uniform

# By coordinate: what A leaves of x_jᵀx_j and of x_jᵀy; NEVER if it cannot join; the summaries' pending part.
_ENERGY, _SIGNAL, BARRED, _PENDING = range(4)
_WEIGHTS, _SHRINKAGES, _MEANS = range(3)  # of each candidate for joining
NEVER = -1e300
_NEGLIGIBLE = 45.0  # in nats below the likeliest candidate
_COLLINEAR = 1e5  # a member's variance inflation, above which taking it out would amplify rounding errors
SIGN_URN = 2.0  # the balls that the urn of signs starts with


class Chain(NamedTuple):
    """Rows are padded."""

    members: Indices
    components: Indices  # the slab's Gaussian that each member comes from
    means: Floats  # of θ_A given A
    covariance: Floats  # of θ_A given A, over σ²: P = (X_AᵀX_A + Λ)⁻¹
    loadings: Floats  # P·X_AᵀX
    free: Floats
    candidates: Floats  # (3, components, d)
    live: Indices  # where each of the SIMD vectors starts that hold a candidate worth weighing
    work: Floats  # as `covariance`, with one more row


@kernel
def run(
    arrays: Any,
    size: int,
    noise: float,
    moves: int,
    key: int,
    members: Indices,
    values: Floats,
    summaries: Floats,
) -> int:
    """Draw θ after every `moves` moves: a row of `members`, ended by −1, and of their `values`.

    If `summaries` has rows, every move adds to them θ's mean and its inclusion probabilities.
    """
    data, chain, (slab, log_odds) = Data(*arrays[:8]), Chain(*arrays[8:17]), arrays[17:]
    catch_up(data)
    _rebuild(data, chain, size, noise, slab)
    fill_normals(values.reshape(-1), -key)
    for move in range(moves * len(values)):
        freed = int((uniform(key, 2 * move) + 0.5) * (size + 1))  # `size` frees none
        rest = size if freed == size else size - 1
        count, alone, mass = _weigh(chain, size, freed, noise, slab, log_odds[rest])
        if len(summaries):
            _summarise(chain, size, freed, count, 1 / (alone + mass), summaries)
        component, j = _choose(chain, count, (uniform(key, 2 * move + 1) + 0.5) * (alone + mass) - alone)
        if freed < size and j == chain.members[freed] and component == chain.components[freed]:
            chain.free[BARRED, j] = NEVER
        elif freed < size or j >= 0:
            _settle_summaries(chain, size, summaries)
            if freed < size:
                _leave(data, chain, size, freed, noise, slab)
            if j >= 0:
                _join(data, chain, rest, j, component, noise, slab)
            size = rest + (j >= 0)
        if (move + 1) % moves == 0:
            _draw(chain, size, math.sqrt(noise), members[move // moves], values[move // moves])
    _settle_summaries(chain, size, summaries)
    return size


@inlined
def _weigh(
    chain: Chain, size: int, freed: int, noise: float, slab: Floats, prior: float
) -> tuple[int, float, float]:
    """Returns how many vectors are `live`, the weight of none joining, and the candidates' total weight."""
    energies, signals, barred = chain.free[_ENERGY], chain.free[_SIGNAL], chain.free[BARRED]
    loadings, precision, mean, top = chain.loadings[min(freed, size - 1)], 0.0, 0.0, 0.0
    if freed < size:
        precision, mean = 1 / chain.covariance[freed, freed], chain.means[freed]
        _, centre, variance = slab[chain.components[freed]]
        barred[chain.members[freed]] = 0.0
        top = max(prior + mean * mean * precision / (2 * noise) - centre * centre / (2 * variance), 0.0)

    # No prior can beat the largest likelihood. So where the freed member is a clear signal, few are live.
    count, bar = 0, 2 * noise * (top - _NEGLIGIBLE - prior)
    for j in range(0, len(energies), LANES):
        loading = load(loadings, j)
        signal = load(signals, j) + precision * mean * loading
        energy = load(energies, j) + precision * loading * loading
        chain.live[count] = j
        count += bar <= 0 or any_positive(signal * signal - bar * energy)

    weights, shrinkages = chain.candidates[_WEIGHTS], chain.candidates[_SHRINKAGES]
    means, tops = chain.candidates[_MEANS], spread(0.0)
    for component in range(len(slab)):
        ridge, centre = noise / slab[component, 2], slab[component, 1]
        base = prior - ridge * centre * centre / (2 * noise)
        twin = component and slab[component, 2] == slab[component - 1, 2]
        for j in chain.live[:count]:
            loading = load(loadings, j)
            if twin:
                shrinkage = load(shrinkages[component - 1], j)
            else:
                energy = larger(load(energies, j) + precision * loading * loading, spread(0.0))
                shrinkage = 1.0 / root(energy + ridge)
            score = (load(signals, j) + precision * mean * loading + ridge * centre) * shrinkage
            exponent = load(barred, j) + base + 0.5 / noise * score * score
            store(weights[component], j, exponent)
            store(shrinkages[component], j, shrinkage)
            store(means[component], j, score * shrinkage)
            tops = larger(tops, exponent)

    top, masses = largest(tops), spread(0.0)
    for component in range(len(slab)):
        share = _share(chain, size, freed, slab, component) * math.sqrt(noise / slab[component, 2])
        for j in chain.live[:count]:
            weight = share * load(shrinkages[component], j) * _exp(load(weights[component], j) - top)
            store(weights[component], j, weight)
            masses += weight
    return count, math.exp(-top), total(masses)


@inlined
def _exp(x: Lanes) -> Lanes:
    """exp(x) for x ≤ 0 as a polynomial, off by under 1e-12. Below −64 it is as good as 0."""
    y = larger(x, spread(-64.0)) * (1 / 128)
    p = 1.0 + y * (
        1.0 + y * (1 / 2 + y * (1 / 6 + y * (1 / 24 + y * (1 / 120 + y * (1 / 720 + y * (1 / 5040))))))
    )
    for _ in range(7):
        p = p * p
    return p


@inlined
def _share(chain: Chain, size: int, freed: int, slab: Floats, component: int) -> float:
    """The prior chance that the next member comes from `component`, given the other members.

    Size and sign each follow a Pólya urn, so signals are expected to resemble those already found.
    """
    if len(slab) == 1:
        return 1.0
    centre = slab[component, 1]
    others = alike = same_sign = 0
    for place in range(size):
        if place != freed:
            other = slab[chain.components[place], 1]
            others += 1
            alike += abs(other) == abs(centre)
            same_sign += other * centre > 0
    balls = 0.0
    for row in range(len(slab)):
        balls += slab[row, 0] * (slab[row, 1] >= 0)
    return float(
        (slab[component, 0] + alike) / (balls + others) * (SIGN_URN / 2 + same_sign) / (SIGN_URN + others)
    )


@inlined
def _choose(chain: Chain, count: int, left: float) -> tuple[int, int]:
    """The component and the coordinate at which the weights add up to `left`, or (−1, −1)."""
    weights = chain.candidates[_WEIGHTS]
    for component in range(len(weights) if left >= 0 else 0):
        for start in chain.live[:count]:
            left -= total(load(weights[component], start))
            if left < 0:
                for j in range(start + LANES - 1, start - 1, -1):
                    left += weights[component, j]
                    if left >= 0 and chain.free[BARRED, j] == 0:
                        return component, j
    return -1, -1


@inlined
def _summarise(chain: Chain, size: int, freed: int, count: int, scale: float, summaries: Floats) -> None:
    """Add θ's mean and its inclusion probabilities given the members kept (Rao-Blackwellisation).

    Unlike an average of draws, this gives a coordinate that is rarely drawn its small, correct mean. What the
    newcomers take from the members is linear, and waits for `_settle_summaries`.
    """
    weights, means, pending = chain.candidates[_WEIGHTS], chain.candidates[_MEANS], chain.free[_PENDING]
    last, taken = min(freed, size - 1), spread(0.0)
    for j in chain.live[:count]:
        chance = pull = spread(0.0)
        for component in range(len(weights)):
            weight = scale * load(weights[component], j)
            chance, pull = chance + weight, pull + weight * load(means[component], j)
        store(pending, j, load(pending, j) + pull)
        store(summaries[1], j, load(summaries[1], j) + chance)
        taken += pull * load(chain.loadings[last], j)
    released = (chain.means[last] - total(taken)) / chain.covariance[last, last] if freed < size else 0.0
    for place in range(size):
        summaries[0, chain.members[place]] += chain.means[place] - released * chain.covariance[last, place]
        summaries[1, chain.members[place]] += place != freed


@kernel
def _settle_summaries(chain: Chain, size: int, summaries: Floats) -> None:
    if len(summaries):
        pending = chain.free[_PENDING]
        combine(summaries[0], 1.0, summaries[0], 1.0, pending)
        for place in range(size):
            summaries[0, chain.members[place]] -= inner(pending, chain.loadings[place])
        clear(pending)


@kernel
def _join(data: Data, chain: Chain, size: int, j: int, component: int, noise: float, slab: Floats) -> None:
    ridge = noise / slab[component, 2]
    pivot = max(chain.free[_ENERGY, j], 0.0) + ridge
    mean = (chain.free[_SIGNAL, j] + ridge * slab[component, 1]) / pivot
    column, loadings, covariance = data.cache[gram_slot(data, j)], chain.loadings[size], chain.covariance
    pad(column, loadings)
    for place in range(size):
        if column[chain.members[place]]:  # most are 0 where each arm has a parameter of its own
            combine(loadings, 1.0, loadings, -column[chain.members[place]], chain.loadings[place])
        covariance[size, place] = covariance[place, size] = -chain.loadings[place, j] / pivot
    combine(loadings, 1 / pivot, loadings, 0.0, loadings)
    covariance[size, size], chain.means[size] = 1 / pivot, mean
    chain.members[size], chain.components[size], chain.free[BARRED, j] = j, component, NEVER
    _couple(chain, size, size, 1.0)


@kernel
def _rebuild(data: Data, chain: Chain, size: int, noise: float, slab: Floats) -> None:
    pad(data.squares, chain.free[_ENERGY])
    pad(data.xty[:-1], chain.free[_SIGNAL])
    for place in range(size):
        _join(data, chain, place, chain.members[place], chain.components[place], noise, slab)


@inlined
def _leave(data: Data, chain: Chain, size: int, freed: int, noise: float, slab: Floats) -> None:
    last, covariance = size - 1, chain.covariance
    inflation = covariance[freed, freed] * data.squares[chain.members[freed]]
    chain.members[freed], chain.components[freed] = chain.members[last], chain.components[last]
    if inflation > _COLLINEAR:
        _rebuild(data, chain, last, noise, slab)
        return
    _couple(chain, size, freed, -1.0)
    chain.means[freed] = chain.means[last]
    pad(chain.loadings[last], chain.loadings[freed])
    pad(covariance[last, :size], covariance[freed])
    for place in range(last):
        covariance[place, freed] = covariance[place, last]


@kernel
def _couple(chain: Chain, size: int, member: int, sign: float) -> None:
    """Bring one member's effect into the others' statistics (+1), or take it out (-1)."""
    loadings, links = chain.loadings[member], chain.covariance[member]
    precision = sign / links[member]
    for place in range(size):
        if place != member and links[place]:
            share, row = precision * links[place], chain.covariance[place]
            combine(chain.loadings[place], 1.0, chain.loadings[place], share, loadings)
            for other in range(size):
                row[other] += share * links[other]
            chain.means[place] += share * chain.means[member]
    energies, signals = chain.free[_ENERGY], chain.free[_SIGNAL]
    for j in range(0, len(energies), LANES):
        loading = load(loadings, j)
        store(energies, j, load(energies, j) - precision * loading * loading)
        store(signals, j, load(signals, j) - precision * chain.means[member] * loading)


@kernel
def _draw(chain: Chain, size: int, noise_std: float, members: Indices, values: Floats) -> None:
    """Turn the normals in `values` into θ_A: each entry given those before it."""
    left, means = chain.work, chain.work[-1]  # the covariance that is left, from the diagonal on
    pad(chain.means[:size], means)
    for i in range(size):
        pad(chain.covariance[i, :size], left[i])
    for i in range(size):
        variance = left[i, i]
        deviation = noise_std * math.sqrt(max(variance, 0.0)) * values[i]
        members[i], values[i] = chain.members[i], means[i] + deviation
        for later in range(i + 1, size):
            if variance > 0 and left[i, later]:
                slope = left[i, later] / variance
                means[later] += slope * deviation
                for j in range(later - later % LANES, size, LANES):
                    store(left[later], j, load(left[later], j) - slope * load(left[i], j))
    members[size] = -1


@kernel
def used_columns(members: Indices, places: Indices, columns: Indices) -> int:
    """Write the coordinates that any draw uses, in order, and each one's place among them. `places` is 0."""
    for row in members:
        for j in row:
            if j < 0:
                break
            places[j] = 1
    count = 0
    for j in range(len(places)):
        columns[count] = j
        places[j], count = count, count + places[j]
    return count


@kernel
def scatter(members: Indices, values: Floats, places: Indices, out: Floats) -> None:
    for draw in range(len(members)):
        for i in range(members.shape[1]):
            if members[draw, i] < 0:
                break
            out[draw, places[members[draw, i]]] = values[draw, i]
