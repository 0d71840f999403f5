"""What is measured of a run besides its regret, at each checkpoint."""

import contextlib
import copy
import math
import reprlib
from collections.abc import Callable, Iterator, Sequence
from time import perf_counter
from typing import Any

import numpy as np

from sparse_bandit_envs.arrays import Floats
from sparse_bandit_eval.running.generators import globals_restored
from sparse_bandit_eval.running.referee import Referee
from sparse_bandit_eval.store.outcome import Outcome, failure

Metric = str | Callable[[Any, Any], Any]
# Each takes (checkpoints, d) arrays: the estimates, the supports that the agent claims, and θ.
_OF_ESTIMATES: dict[str, Callable[[Floats, Any, Floats], Any]] = {
    "l1_error": lambda estimate, _, theta: np.abs(estimate - theta).sum(axis=1),
    "l2_error": lambda estimate, _, theta: np.sqrt(np.vecdot(error := estimate - theta, error)),
    "false_positives": lambda _, support, theta: np.add.reduce(
        support > (theta != 0), axis=1, dtype=np.int32
    ),
    "false_negatives": lambda _, support, theta: np.add.reduce(
        support < (theta != 0), axis=1, dtype=np.int32
    ),
}
_BUFFER_FLOATS = 2**15


def theta_holder(env: Any) -> Any:
    """The outermost layer that states a θ, or else the innermost."""
    while not hasattr(env, "theta") and env is not env.unwrapped:
        env = env.env
    return env


def _members(support: Any, d: int) -> Any:
    """An index into d coordinates, from a collection of them or from a mask."""
    members = support if type(support) is np.ndarray and len(support) else list(support)
    is_mask = len(members) == d > 2 and np.max(members) <= 1  # d indices could not all be 0 or 1
    return np.asarray(members, bool) if is_mask else members


def claim_fault(agent: Any, d: int) -> str:
    """What is wrong with the agent's `estimate` or `support`, if anything."""
    rules = {
        "estimate": (_is_estimate, f"a vector of {d} finite numbers"),
        "support": (_is_support, f"a list of indices from 0 to {d - 1}, or a mask of length {d}"),
    }
    for name, (is_valid, wanted) in rules.items():
        if callable(value := getattr(agent, name, None)):
            return f"Its `{name}` is a method. Make it a property."
        with contextlib.suppress(TypeError, ValueError):
            if value is None or is_valid(value, d):
                continue
        shown = " ".join(reprlib.repr(value).split())
        return f"Its `{name}` is {shown}. Make it {wanted}, or None while there is none."
    return ""


def _is_estimate(estimate: Any, d: int) -> bool:
    return np.size(estimate) == d and bool(np.isfinite(np.asarray(estimate, np.float64)).all())


def _is_support(support: Any, d: int) -> bool:
    members = np.asarray(_members(support, d))
    if members.dtype == bool:
        return bool(members.shape == (d,))
    return not members.size or (members.dtype.kind in "iu" and 0 <= members.min() <= members.max() < d)


class Meter:
    """Copies the estimate at each checkpoint, and scores a buffer of them at once.

    With `on_copies` it looks only at copies of the agent and the environment.
    """

    def __init__(
        self, metrics: Sequence[Metric], referee: Referee, agent: Any, on_copies: bool = False
    ) -> None:
        self._metrics, self._referee, self._agent, self._on_copies = metrics, referee, agent, on_copies
        self._marks = referee.marks
        self._values = np.full((len(metrics), len(self._marks)), math.nan)
        self._reasons: dict[int, Outcome] = {}
        self._functions = [(row, metric) for row, metric in enumerate(metrics) if not isinstance(metric, str)]
        self._scored = [
            (row, str(m)) for row, m in enumerate(metrics) if isinstance(m, str) and m in _OF_ESTIMATES
        ]
        self._wants_support = any(name.startswith("false") for _, name in self._scored)
        self._holder = theta_holder(referee.env)
        if getattr(self._holder, "theta", None) is None:
            self._give_up("This environment has no θ.")
        shape = min(len(self._marks), max(1, _BUFFER_FLOATS // referee.problem.d)), referee.problem.d
        self._estimates, self._thetas = np.zeros((2, *shape))
        self._supports = np.zeros(shape, bool)
        # For each row of the buffers: how many checkpoints it stands for; if it has an estimate, a support.
        self._looks: list[tuple[int, bool, bool]] = []
        self._done = self._scored_to = 0

    @property
    def runs_users_code(self) -> bool:
        """Whether measuring might change the play."""
        kind = type(self._agent)
        names = "estimate", "support", "plan", "__getattr__"
        computed = any(hasattr(getattr(kind, name, None), "__get__") for name in names)
        return bool(
            self._functions
            or (self._scored and computed and not kind.__module__.startswith("sparse_bandit_"))
        )

    def look(self, pending: int = 0) -> None:
        """Measure at the checkpoints passed, but for the last `pending`, which the agent has not seen."""
        end = self._referee.passed - pending
        if end > self._done:
            start, span, agent, env = perf_counter(), slice(self._done, end), self._agent, self._referee.env
            if self._on_copies:
                with globals_restored(), contextlib.suppress(TypeError):  # NaN, if they cannot be copied
                    self._measure(span, *copy.deepcopy((agent, env)))
            else:
                self._measure(span, agent, env)
            self._done = end
            self._referee.seconds += perf_counter() - start

    @contextlib.contextmanager
    def tracing(self, trace: Floats) -> Iterator[None]:
        """Around a rule's rounds, whose estimates it leaves in `trace`. `look` takes the last of them."""
        referee, first = self._referee, self._referee.t + 1
        support = getattr(self._agent, "support", None) if self._wants_support else None
        yield
        start, end = perf_counter(), max(self._done, referee.passed - referee.at_mark)
        while self._scored and self._done < end:
            rounds = self._marks[self._done : min(end, self._done + len(self._thetas) - len(self._looks))]
            self._keep(None if math.isnan(trace[0, 0]) else trace[rounds - first], support, len(rounds), 1)
            self._done += len(rounds)
        referee.seconds += perf_counter() - start

    def _measure(self, span: slice, agent: Any, env: Any) -> None:
        if self._scored:
            try:
                self._copy_estimate(span, agent)
            except Exception as error:
                reason = f"Reading its `estimate` or `support` failed: {failure(error).message}"
                with contextlib.suppress(Exception):  # a property that raised will raise again
                    reason = claim_fault(agent, self._referee.problem.d) or reason
                self._give_up(reason)
        for row, function in self._functions:
            try:
                value = function(agent, env)
                if math.prod(np.shape(value)) != 1:
                    raise TypeError(f"A metric returns one number, not an array of shape {np.shape(value)}.")
                self._values[row, span] = math.nan if value is None else float(value)
            except Exception as error:
                self._reasons.setdefault(row, failure(error))

    def _copy_estimate(self, span: slice, agent: Any) -> None:
        estimate = getattr(agent, "estimate", None)
        support = getattr(agent, "support", None) if self._wants_support else None
        if callable(estimate) or callable(support):
            return self._give_up("Its `estimate` or `support` is a method. Make it a property.")
        shaped = None if estimate is None else np.reshape(estimate, self._estimates.shape[1])
        self._keep(shaped, support, 1, span.stop - span.start)

    def _keep(self, estimates: Floats | None, support: Any, count: int, repeats: int) -> None:
        rows = slice(len(self._looks), len(self._looks) + count)
        if estimates is not None:
            self._estimates[rows] = estimates
        if support is not None:
            self._supports[rows] = False
            self._supports[rows, _members(support, self._supports.shape[1])] = True
        self._thetas[rows] = self._holder.theta
        self._looks += [(repeats, estimates is not None, support is not None)] * count
        if rows.stop == len(self._thetas):
            self._score_buffer()

    def _score_buffer(self) -> None:
        if not (count := len(self._looks)):
            return
        repeats, estimated, claimed = zip(*self._looks, strict=True)
        span = slice(self._scored_to, self._scored_to + sum(repeats))
        estimates, thetas = self._estimates[:count], self._thetas[:count]
        supports = np.where(np.array(claimed)[:, None], self._supports[:count], estimates != 0)
        usable = np.logical_and(estimated, np.isfinite(estimates).all(axis=1))
        for row, name in self._scored:
            known = np.logical_or(usable, claimed) if name.startswith("false") else usable
            values = np.where(known, _OF_ESTIMATES[name](estimates, supports, thetas), math.nan)
            if (estimated & ~known).any():
                self._reasons.setdefault(row, Outcome("ok", "Its estimate holds NaN or infinity."))
            self._values[row, span] = values.repeat(repeats)
        self._looks, self._scored_to = [], span.stop

    def _give_up(self, reason: str) -> None:
        self._reasons |= {row: Outcome("unsupported", reason) for row, _ in self._scored}
        self._scored = []

    def outcomes(self) -> list[Outcome]:
        """Each metric's values as a curve, with the reason for any that are NaN."""
        self._score_buffer()
        _, rewards, wrong = self._referee.scores.T
        tallies, outcomes = {"reward": rewards, "wrong_fraction": wrong / self._marks}, []
        for row, metric in enumerate(self._metrics):
            values = tallies.get(metric, self._values[row]) if isinstance(metric, str) else self._values[row]
            lacking = (
                "The agent has no `estimate`." if isinstance(metric, str) else "It gave no finite number."
            )
            reason = self._reasons.get(row, Outcome("ok", "" if math.isfinite(values[-1]) else lacking))
            outcomes.append(reason._replace(status="ok", curve=values.astype("<f8").tobytes()))
        return outcomes
