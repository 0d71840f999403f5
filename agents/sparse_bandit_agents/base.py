"""What the built-in agents share. An agent of your own needs none of it."""

import inspect
import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from sparse_bandit_envs import InputError, Problem
from sparse_bandit_envs.arrays import Action, Array, Floats, Rng
from sparse_bandit_envs.core.ahead import Rounds

Grid = dict[str, tuple[Any, ...]]
# Plays at least one of the rounds as `act` and `observe` would, and returns what `play_ahead` of the
# environment expects. If the second argument has rows, each gets the estimate after its round.
Rule = Callable[[Rounds, Floats], Array]


class Unsupported(Exception):
    """Raised by the constructor of an agent that cannot play a problem. The message gives the reason."""


class About(NamedTuple):
    """What the manual, the benchmark and the tests know of an agent, besides its docstring and its grid."""

    paper: str
    family: str  # how it explores
    home: tuple[str, dict[str, Any]]  # an environment of the kind that it was made for, and its arguments
    classic: bool = True  # False for what came after Hao, Lattimore and Wang (2020)


_SYMBOLS = """

Symbols:
    In defaults, σ is the noise's standard deviation, x the size of a feature (`problem.feature_scale`),
    τ that of a non-zero of θ, and ρ that of an expected reward. n is the horizon, K the number of arms and s
    the sparsity. The manual's page Agents has the formulas, under "Defaults and units".
"""


class Agent(ABC):
    """The base of the built-in agents. An agent of your own needs only `act` and `observe`, and no base.

    Rewards may be late: `act` may run ahead of `observe`, whose calls come in the order played. A constructor
    checks its arguments before it raises `Unsupported`, so a mistake shows on any problem.

    Args:
        problem: what the agent may know, from `env.unwrapped.problem`.
        rng: a NumPy generator or a seed, the source of all its random choices.

    Attributes:
        about: its paper, how it explores, and an environment that it was made for.
        t: the number of rounds observed.
        estimate: the latest estimate of θ, of length `problem.d`, or None while there is none.
        support: the indices that it takes for θ's non-zeros, if it selects some.
        posterior: the working state of an agent that samples θ. Its type may change between releases.
        lasso: likewise, of an agent that refits a Lasso.
        history: likewise, of an agent that keeps its rows.
    """

    about: ClassVar[About]

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # `help` shows a built-in's docstring without the manual around it.
        if cls.__module__.startswith("sparse_bandit_agents.") and set("στρ") & set(cls.__doc__ or ""):
            cls.__doc__ = inspect.cleandoc(cls.__doc__ or "") + _SYMBOLS

    @staticmethod
    def grid(problem: Problem) -> Grid:
        """The values that tuning tries for each argument, at this problem's scales."""
        return {}

    def __init__(self, problem: Problem, rng: Rng) -> None:
        self.problem = checked_problem(problem)
        self.rng = np.random.default_rng(rng)
        self.t = 0  # rounds observed

    @abstractmethod
    def act(self, obs: Any) -> Action:
        """The action to pass to `env.step`, given the observation that `reset` or `step` last returned."""

    def observe(self, features: Any, reward: float) -> None:
        """Learn from a round: `features` is its `info["features"]`, the vector that was played."""
        x = np.ascontiguousarray(features, dtype=np.float64)
        if x.shape != (self.problem.d,):
            raise InputError(f"features has shape {x.shape}, not ({self.problem.d},). Pass info['features'].")
        if not math.isfinite(reward):
            raise InputError(f"The reward is {reward}. Pass a finite number.")
        if not math.isfinite(x.dot(x)):
            raise InputError("features holds NaN or infinity. Pass finite numbers.")
        self._learn(x, float(reward))
        self.t += 1

    @abstractmethod
    def _learn(self, x: Floats, y: float) -> None:
        """Take in the checked result of round `t + 1`."""

    def _rule(self) -> Rule | None:
        """A loop with no Python in a round, if the agent has one for the rounds to come."""
        return None

    def ahead(self) -> Rule | None:
        """Its compiled loop over many rounds, if any. `evaluate` uses it only for an unchanged built-in."""
        return (rule := self._rule()) and partial(self._play_by, rule)

    def _play_by(self, rule: Rule, rounds: Rounds, trace: Floats) -> Array:
        if len(trace):
            trace[:] = given(getattr(self, "estimate", None), math.nan)
        played = rule(rounds, trace)
        self.t += len(played)
        return played


class Block(NamedTuple):
    """Moves that need no feedback: several actions once each, or one action `repeats` times.

    Attributes:
        actions: an array of members of the action set.
        repeats: how often to play a lone action. The horizon may cut it short.
    """

    actions: Array
    repeats: int = 1


class BlockAgent(Agent):
    """An agent written in blocks. Stepping is a block of one round."""

    @abstractmethod
    def plan(self, obs: Any, limit: int) -> Block:
        """At most `limit` actions, all of which are played. Repeats may be cut short."""

    @abstractmethod
    def _learn_block(self, features: Floats, rewards: Floats) -> None:
        """Take in the results of the rounds from `t + 1`."""

    def act(self, obs: Any) -> Action:
        actions = self.plan(obs, 1).actions
        return actions[0].copy() if actions.ndim > 1 else int(actions[0])

    def observe_block(self, features: Floats, rewards: Floats) -> None:
        """Learn from m rounds at once, with (m, d) `features` and m `rewards`."""
        self._learn_block(features, rewards)
        self.t += len(rewards)

    def _learn(self, x: Floats, y: float) -> None:
        self._learn_block(x[None], np.array([y]))

    def _rule(self) -> Rule | None:
        return self._block_on_fresh_arms if self.problem.fixed_actions is None else None

    def _block_on_fresh_arms(self, rounds: Rounds, trace: Floats) -> Array:
        played = self.plan(rounds.arms[0], len(rounds.noise)).actions
        places = np.arange(len(played)), played
        self._learn_block(rounds.arms[places], rounds.means[places] + rounds.noise[: len(played)])
        return played


def checked_problem(problem: Any) -> Problem:
    if not isinstance(problem, Problem):
        raise InputError(f"problem is a {type(problem).__name__}. Pass env.unwrapped.problem, after reset.")
    return problem


def arm_count(problem: Problem) -> int:
    if problem.n_arms is None:
        raise Unsupported("it needs a list of arms, and this set is too large to list")
    return problem.n_arms


def given[Value](argument: Value | None, default: Value) -> Value:
    """An explicit argument to the letter, or else the default at the problem's scales."""
    return default if argument is None else argument


def times(unit: float, *factors: float) -> tuple[float, ...]:
    """One axis of a grid."""
    return tuple(unit * factor for factor in factors)


def oldest[Value](pending: deque[Value]) -> Value:
    """Take what `act` noted about the round that is now observed."""
    if not pending:
        raise InputError("observe came without act. Call it once for each action, in the order played.")
    return pending.popleft()
