"""What posterior draws say that each action would reveal about the best one, and the best ratio."""

import math

from sparse_bandit_agents.kernels.choice import argmax
from sparse_bandit_agents.kernels.vectors import add_scaled, clear, dot, set_scaled
from sparse_bandit_envs.arrays import TIE, Floats, Indices
from sparse_bandit_envs.kernels.compiler import kernel


@kernel
def best_actions(rewards: Floats, key: int, best: Indices, optima: Floats) -> None:
    """For (draws, actions) expected rewards, each draw's best. All draws break a tie in the same way."""
    for draw in range(len(rewards)):
        best[draw] = argmax(rewards[draw], key)
        optima[draw] = rewards[draw, best[draw]]


@kernel
def information(rewards: Floats, best: Indices, out: Floats, signals: Floats) -> float:
    """Write each action's mean reward and Var E[its reward | the best action] in the first of three rows.

    Returns the best action's entropy, and overwrites `best`. If `signals` has a row for each best action,
    they get the terms whose squares sum to that variance.
    """
    means, variances, sums = out[0], out[1], out[2]
    count, entropy, group = len(best), math.log(len(best)), 0
    set_scaled(means, 1 / count, rewards[0])
    for draw in range(1, count):
        add_scaled(means, 1 / count, rewards[draw])
    set_scaled(variances, 0.0, means)
    for first in range(count):
        action, size = best[first], 0
        if action < 0:
            continue
        set_scaled(sums, 0.0, means)
        for draw in range(first, count):
            if best[draw] == action:
                add_scaled(sums, 1.0, rewards[draw])
                best[draw], size = -1, size + 1
        for k in range(len(means)):
            variances[k] += (sums[k] / size - means[k]) ** 2 * (size / count)
        if len(signals):
            set_scaled(signals[group], 1 / math.sqrt(size * count), sums)
            add_scaled(signals[group], -math.sqrt(size / count), means)
        group += 1
        entropy -= size * math.log(size) / count
    rounding = TIE**2 * max(dot(means, means), dot(rewards[0], rewards[0])) / len(means)
    for k in range(len(means)):
        variances[k] = variances[k] if variances[k] > rounding else 0.0
    return entropy


@kernel
def purchase(
    signals: Floats, regrets: Floats, terms: tuple[float, float, float, float], key: int, work: Floats
) -> int:
    """The choice of `Offer.take`, where I = ½·log(1 + ‖a column of `signals`‖²).

    These are then conditioned on one reward of that action, by Potter's square-root update.
    """
    (share, credit, ceiling, luck), variances, scores, overlaps = terms, work[0], work[1], work[2]
    clear(variances)
    for group in range(len(signals)):
        for k in range(len(regrets)):
            variances[k] += signals[group, k] ** 2
    for k in range(len(regrets)):
        scores[k] = 0.5 * math.log1p(variances[k])
        overlaps[k] = scores[k] / max(regrets[k], 1e-300)
    source, least = argmax(overlaps, key), min(regrets)
    ratio = 1 / max(overlaps[source], 1e-300)
    for k in range(len(regrets)):
        scores[k] = min(share * ratio, ceiling) * scores[k] - regrets[k]
    choice = argmax(scores, key)
    if regrets[choice] <= least * (1 + TIE) and ratio < ceiling:
        unaddressed = least - credit * ratio * 0.5 * math.log1p(variances[choice])
        choice = source if luck * regrets[source] < unaddressed else choice
    clear(overlaps)
    for group in range(len(signals)):
        add_scaled(overlaps, signals[group, choice], signals[group])
    root = math.sqrt(1 + variances[choice])
    for group in range(len(signals)):
        add_scaled(signals[group], -signals[group, choice] / (root * (1 + root)), overlaps)
    return choice


@kernel
def best_mixture(regrets: Floats, variances: Floats, key: int, scores: Floats) -> tuple[int, int, float]:
    """Two actions and the first's weight that minimise (πᵀΔ)²/(πᵀv). `scores` is overwritten.

    They are neighbours on the upper hull of the points (Δ, v), along which the ratio falls and then rises.
    """
    worst = 1e-300
    for k in range(len(regrets)):
        worst = max(worst, regrets[k])
    for k in range(len(regrets)):
        scores[k] = worst - regrets[k]
    cheaper = argmax(scores, key)
    while True:
        regret, variance = regrets[cheaper], variances[cheaper]
        for k in range(len(regrets)):
            gain = variances[k] - variance
            scores[k] = gain / max(regrets[k] - regret, TIE * worst) if gain > TIE * variance else -math.inf
        scores[cheaper] = 0.0
        action = argmax(scores, key)
        if action == cheaper:
            return action, cheaper, 0.0
        cost = max(regrets[action] - regret, TIE * worst)
        weight = regret / cost - 2 * variance / (variances[action] - variance)
        if weight < 1:
            return action, cheaper, max(weight, 0.0)
        cheaper = action
