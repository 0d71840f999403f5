"""A wide family of tasks, for designing an agent on some and judging it on others."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.datasets import make_classification

from sparse_bandit_envs import checks

Task = dict[str, Any]
_MOST = 10_000  # their tables take 0.4 GB


class Dice:
    def __init__(self, seed: Sequence[int]) -> None:
        self.rng = np.random.default_rng(seed)

    def size(self, low: float, high: float) -> float:
        """Log-uniform, to two digits."""
        return float(f"{math.exp(self.rng.uniform(math.log(low), math.log(high))):.2g}")

    def count(self, low: int, high: int) -> int:
        return round(self.size(low, high))

    def one_of(self, *options: Any) -> Any:
        return options[self.rng.integers(len(options))]


def _theta(dice: Dice) -> Task:
    s, top = dice.count(2, 12), dice.size(0.4, 2)
    decaying = [round(top * dice.one_of(-1, 1) / (rank + 1), 3) for rank in range(s)]
    signal = dice.one_of((0, top), (-top, top), (-top, top), (top / 2, top), None)
    values = {"s": s, "signal": signal} if signal else {"values": decaying}
    return {**values, **dice.one_of({}, {}, {}, {}, {"tail": dice.size(0.1, 1)})}


def _rewards(dice: Dice) -> Task:
    kind = dice.one_of(*["gaussian"] * 5, "uniform", "laplace", "student", "clicks")
    noise = {"link": "logistic"} if kind == "clicks" else {"noise": kind, "noise_std": dice.size(0.1, 2)}
    return {**noise, "horizon": dice.count(400, 2000), **dice.one_of(*[{}] * 7, {"batch": dice.count(4, 40)})}


def _arms(dice: Dice) -> Task:
    correlated = {"feature_correlation": dice.size(0.2, 0.8), "correlation": dice.one_of("equal", "ar1")}
    kind = dice.one_of("gaussian", "gaussian", "uniform", "rademacher")
    return {"distribution": kind, **dice.one_of({}, correlated)}


def _free(name: str, dice: Dice, **more: Any) -> Task:
    return {"id": name, "d": dice.count(30, 400), **_theta(dice), **_rewards(dice), **more}


def contextual(dice: Dice) -> Task:
    shared = dice.one_of(0, dice.size(0.2, 0.8))
    return _free("Contextual-v0", dice, n_arms=dice.count(2, 20), arm_correlation=shared, **_arms(dice))


def smoothed(dice: Dice) -> Task:
    sizes = {"d": dice.count(30, 120), "n_arms": dice.count(4, 15), "perturbation": dice.size(0.05, 0.5)}
    return _free("Smoothed-v0", dice, adversary=dice.one_of("trap", "random"), **sizes)


def per_arm(dice: Dice) -> Task:
    return _free("PerArm-v0", dice, d=dice.count(15, 70), n_arms=dice.count(2, 6), **_arms(dice))


def finite(dice: Dice) -> Task:
    return _free("Finite-v0", dice, n_arms=dice.count(20, 500), **_arms(dice))


def _hard(name: str, dice: Dice, d: int) -> Task:
    sizes = {"d": d, "s": dice.count(3, 8), "horizon": dice.count(1000, 3000)}
    return {"id": name, "epsilon": dice.size(0.2, 0.8), "kappa": dice.one_of(1, dice.size(0.4, 1)), **sizes}


def hard(dice: Dice) -> Task:
    return _hard("Hard-v0", dice, dice.count(30, 400))


def hard_sampled(dice: Dice) -> Task:
    counts = {"n_sparse": dice.count(50, 300), "n_informative": dice.count(100, 500)}
    return _hard("HardSampled-v0", dice, dice.count(20, 150)) | counts


def hypercube(dice: Dice) -> Task:
    return _free("Hypercube-v0", dice, d=dice.count(20, 200))


def ball(dice: Dice) -> Task:
    return _free("Ball-v0", dice, d=dice.count(20, 200))


def multi_task(dice: Dice) -> Task:
    s = dice.count(2, 8)
    sizes = {"s": s, "d": s * dice.count(5, 25), "horizon": dice.count(600, 2500)}
    return {"id": "MultiTask-v0", "gap": dice.size(0.3, 1), **sizes}


def _table(dice: Dice, rows: int, columns: int, classes: int) -> Any:
    informative = dice.count(4, min(20, columns // 2))
    return make_classification(
        rows,
        columns,
        n_informative=informative,
        n_redundant=dice.count(1, columns - informative),
        n_classes=classes,
        n_clusters_per_class=dice.one_of(1, 2),
        flip_y=dice.size(0.005, 0.1),
        class_sep=dice.size(0.8, 2.5),
        random_state=dice.rng.integers(2**31),
    )


def dataset(dice: Dice) -> Task:
    table = _table(dice, dice.count(500, 1500), dice.count(12, 50), classes=dice.count(2, 7))
    return {"id": "Dataset-v0", "data": table}


def rows(dice: Dice) -> Task:
    table = _table(dice, dice.count(80, 200), dice.count(200, 400), classes=2)
    return {"id": "Rows-v0", "data": table, "horizon": dice.count(400, 1000)}


# The kinds take turns, so that every 20 tasks have the same mix: about the suite's.
KINDS: tuple[Callable[[Dice], Task], ...] = (
    *[contextual] * 5,
    *(smoothed, per_arm),
    *[finite] * 4,
    *(hard_sampled, hard, hard, hypercube, ball, multi_task),
    *(dataset, dataset, rows),
)


def draw_tasks(seed: int, count: int = len(KINDS)) -> dict[str, Task]:
    """Random tasks by label, to pass to `evaluate`: design an agent on some seeds, and judge it on another.

    Args:
        seed: decides the tasks. The manual's unseen tasks are those of 2027.
        count: how many. Every 20 have the same mix of environments, and a larger count only adds tasks.
    """
    seed, count = checks.integer("seed", seed, 0), checks.integer("count", count, 1, _MOST)
    kinds = (KINDS[number % len(KINDS)] for number in range(count))
    return {
        f"{kind.__name__.replace('_', '-')}/{number + 1}": kind(Dice([seed, number]))
        for number, kind in enumerate(kinds)
    }
