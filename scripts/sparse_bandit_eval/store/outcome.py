"""What is kept of one run."""

import traceback
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from sparse_bandit_envs import InputError, loading
from sparse_bandit_envs.arrays import Floats, Indices
from sparse_bandit_envs.checks import Crowded

CURVE_POINTS = 200
_ACCIDENTS = (MemoryError, OSError, ImportError, Crowded)


class Outcome(NamedTuple):
    status: Literal["ok", "unsupported", "failed"]
    message: str = ""
    seconds: float = 0.0  # in the agent
    curve: bytes = b""  # cumulative regret, or a metric, at the checkpoints, as little-endian float64
    traceback: str = ""
    accident: bool = False  # a failure that may not recur, such as a timeout or a lost worker

    @property
    def regrets(self) -> Floats:
        return np.frombuffer(self.curve, dtype="<f8")

    def repeats(self, other: Outcome) -> bool:
        """Up to the last digits, which another processor rounds otherwise."""
        alike = (self.status, len(self.curve)) == (other.status, len(other.curve))
        return alike and (
            self.curve == other.curve
            or np.allclose(self.regrets, other.regrets, rtol=1e-12, atol=0, equal_nan=True)
        )


def accident(message: str, stack: str = "") -> Outcome:
    return Outcome("failed", message, traceback=stack, accident=True)


def failure(error: BaseException) -> Outcome:
    """One line that says where in the user's code it arose, and the traceback from that code on."""
    frames = list(traceback.walk_tb(error.__traceback__))
    ours = [str(frame.f_globals.get("__name__")).startswith(loading.OUR_PACKAGES) for frame, _ in frames]
    theirs = [
        (frame.f_code.co_filename, line)
        for (frame, line), is_ours in zip(frames, ours, strict=True)
        if not is_ours and not frame.f_code.co_filename.startswith((*loading.INSTALL_FOLDERS, "<frozen"))
    ]
    place = f" ({Path(theirs[-1][0]).name}, line {theirs[-1][1]})" if theirs else ""
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    report = traceback.TracebackException.from_exception(error)
    del report.stack[: ours.index(False) if False in ours else 0]
    message, trace = (
        text.encode(errors="replace").decode()
        for text in (f"{kind}{str(error)[:500]}{place}", "".join(report.format())[-20_000:])
    )
    return Outcome("failed", message, traceback=trace, accident=isinstance(error, _ACCIDENTS))


def checkpoints(horizon: int) -> Indices:
    """The rounds after which the regret is recorded."""
    points = min(horizon, CURVE_POINTS)
    return np.arange(1, points + 1) * horizon // points
