"""The interface of an action set."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from sparse_bandit_envs.arrays import TIE, Action, Array, Floats, Indices, Rng
from sparse_bandit_envs.checks import IllegalAction, InputError
from sparse_bandit_envs.design.e_optimal import Design

NAN_SCORES = "The arms' scores hold NaN. Look for a division by zero or an overflow."


class ActionSet(ABC):
    """The actions of a round. One agent can play any set through these methods.

    Draws do not depend on batching: m calls for one action give what one call for m gives.
    """

    @abstractmethod
    def argmax(self, w: Floats, rng: Rng) -> Action:
        """The action that maximises ⟨x, w⟩. Scores within one part in 10⁹ tie, and `rng` breaks ties."""

    @abstractmethod
    def features(self, action: Action) -> Floats:
        """The vector of a member, or the (m, d) vectors of an array of m members."""

    @abstractmethod
    def design(self) -> Design:
        """The distribution on the set that explores all directions best, as `e_optimal_design` finds it."""

    @abstractmethod
    def samples(self, rng: Rng, count: int) -> Array:
        """`count` uniform draws."""

    @abstractmethod
    def explore(self, rng: Rng, count: int) -> Array:
        """`count` draws from the design."""

    def sample(self, rng: Rng) -> Action:
        """One uniform draw."""
        return self.samples(rng, 1)[0]


class UnlistedSet(ActionSet):
    """A set too large to list, which is reached through its linear oracle."""

    @abstractmethod
    def maximisers(self, weights: Floats, rng: Rng, columns: Indices) -> Floats:
        """The features of the argmax of each row of `weights`.

        Both are given on the sorted `columns` alone. The weights elsewhere are 0.
        """

    @abstractmethod
    def resolve(self, action: Action, rng: Rng) -> Floats:
        """The vector that any point of the action space plays. Raises IllegalAction for the rest."""

    @abstractmethod
    def contains(self, actions: Array) -> bool:
        """Whether every row is a member, and so plays its own `features`."""

    def action_for(self, features: Floats) -> Action:
        """The inverse of `features`."""
        return features.astype(np.float32)


def random_argmax(scores: Floats, rng: Rng) -> int:
    """The index of the largest score. Ties, to within `TIE`, break at random."""
    best = int(scores.argmax())
    top = float(scores[best])
    if top != top:
        raise InputError(NAN_SCORES)
    near = scores >= top * (1 - TIE if top > 0 else 1 + TIE)
    if np.count_nonzero(near) == 1:
        return best
    tied = np.flatnonzero(near)
    return int(tied[rng.integers(len(tied))])


def near_top(scores: Floats) -> Array:
    """Which scores tie for the largest, along the last axis."""
    top = scores.max(axis=-1, keepdims=True)
    return np.asarray(scores >= top - TIE * np.abs(top))


def checked_weights(w: Any, d: int) -> Floats:
    weights = np.asarray(w, dtype=np.float64)
    if weights.shape != (d,) or not np.isfinite(weights).all():
        raise InputError(
            f"argmax needs {d} finite weights, but got {weights!r:.80} of shape {weights.shape}."
        )
    return weights


def box_point(action: Action, d: int, radius: float = 1.0) -> Floats:
    """`action` as a new float64 vector, if it lies in [-radius, radius]^d."""
    try:
        point = np.array(action, dtype=np.float64)
    except TypeError, ValueError:
        point = np.empty(0)
    if point.shape != (d,):
        raise IllegalAction(
            f"Illegal action {action!r:.60}: play a vector of {d} numbers within ±{radius:g}."
        )
    # argmax finds NaN too.
    if not (point[point.argmax()] <= radius and point[point.argmin()] >= -radius):
        worst = np.abs(point).argmax()
        raise IllegalAction(f"Illegal action: entry {worst} is {point[worst]}. Keep all within ±{radius:g}.")
    return point


def random_words(rng: Rng, count: int, words: int) -> Array:
    return rng.integers(2**64, size=(count, words), dtype=np.uint64)


def signs_from(words: Array, d: int) -> Array:
    """(m, d) float32 signs from the bits of (m, ⌈d/64⌉) words."""
    bits = np.unpackbits(np.ascontiguousarray(words, dtype="<u8").view(np.uint8), axis=1, count=d)
    return (2 * bits.view(np.int8) - 1).astype(np.float32)


def settled_signs(values: Floats, rng: Rng) -> Floats:
    """The signs of `values`, with a random one for each zero."""
    signs = np.sign(values)
    if zeros := signs.size - np.count_nonzero(signs):
        signs[signs == 0] = np.where(rng.random(zeros) < 0.5, -1.0, 1.0)
    return signs
