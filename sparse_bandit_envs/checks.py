"""Argument checks whose errors name the cause and the remedy."""

import difflib
import inspect
import math
from annotationlib import Format
from collections.abc import Callable, Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np

from sparse_bandit_envs import memory
from sparse_bandit_envs.arrays import Floats


class InputError(ValueError):
    """A mistake of the user's. The command line prints it without a traceback."""


class UnknownArgument(InputError, TypeError):
    """A keyword that the callee does not take."""


class Crowded(InputError):
    """A size that fits in memory only if fewer processes share it."""


class IllegalAction(InputError):
    """An action outside the action space."""


def integer(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    """Return `value` as an int. A whole float such as 1e6 counts as one."""
    whole = isinstance(value, Integral) or (isinstance(value, float) and value.is_integer())
    if isinstance(value, bool) or not whole or not low <= value <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {int(high):,}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")
    return int(value)


def number(name: str, value: Any, low: float = 0.0, high: float = math.inf) -> float:
    """Return `value` as a finite float in [low, high]."""
    if not _is_finite(value) or not low <= value <= high:
        span = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}"
        raise InputError(f"{name} must be a finite number{span if low > -math.inf else ''}, not {value!r}.")
    return float(value)


def positive(name: str, value: Any, high: float = math.inf) -> float:
    """Return `value` as a finite float in (0, high]."""
    if not _is_finite(value) or not 0 < value <= high:
        limit = f" and at most {high:g}" if high < math.inf else ""
        raise InputError(f"{name} must be a finite number above 0{limit}, not {value!r}.")
    return float(value)


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def agreed(name: str, given: Any, implied: int, source: str) -> int:
    """The size that the user's array fixes, which an explicit argument must not contradict."""
    if given is not None and given != implied:
        raise InputError(f"{name}={given!r}, but {source} implies {name}={implied}. Make the two agree.")
    return implied


def unused(reason: str, **given: bool) -> None:
    """Refuse the arguments that were `given` although, for `reason`, they would have no meaning."""
    if names := [name for name, present in given.items() if present]:
        raise InputError(f"{reason}. Leave out {' and '.join(names)}.")


def returned(hook: str, value: Any, shape: tuple[int, ...] | None = None) -> Floats:
    """What the user's function `hook` gave, as an array of finite numbers. It is copied only if need be."""
    try:
        array = np.asarray(value).astype(np.float64, "C", casting="same_kind", copy=False)
    except TypeError, ValueError:
        raise InputError(f"{hook} gave {value!r:.60}. Return a rectangular array of real numbers.") from None
    if shape is not None and array.shape != shape:
        raise InputError(f"{hook} gave shape {array.shape}. Return an array of shape {shape}.")
    if not array.size or not np.isfinite(array).all():
        raise InputError(f"{hook} gave NaN, infinity or an empty array. Return finite numbers.")
    return array


def unknown(kind: str, name: Any, valid: Iterable[str]) -> str:
    """The message for a name that is not among `valid`, with the nearest one that is."""
    names = {option.casefold(): option for option in valid}
    nearest = difflib.get_close_matches(str(name).casefold(), names, n=1, cutoff=0.65)
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    listing = ", ".join(list(names.values())[:40]) + (", ..." if len(names) > 40 else "")
    return f"Unknown {kind} {name!r}.{hint} " + (f"Choose from: {listing}." if names else "There are none.")


def choice(name: str, value: Any, valid: Iterable[str]) -> str:
    options = list(valid)
    if not isinstance(value, str) or value not in options:
        raise InputError(unknown(name, value, options))
    return value


def signature(callee: Callable[..., Any]) -> inspect.Signature:
    """With its annotations unevaluated, since they may name what only a type checker imports."""
    return inspect.signature(callee, annotation_format=Format.STRING)


def keywords(owner: str, callee: Callable[..., Any], given: Collection[str], skip: int = 0) -> None:
    """Refuse any name in `given` that `callee` does not take after its first `skip` parameters."""
    if not given:
        return
    parameters = list(signature(callee).parameters.values())
    valid = [parameter.name for parameter in parameters[skip:]]
    for name in given:
        if name not in valid and not any(p.kind is p.VAR_KEYWORD for p in parameters):
            raise UnknownArgument(f"{owner}: {unknown('argument', name, valid)}")


def fits_in_memory(what: str, floats: float, remedy: str) -> None:
    """Refuse, before allocating them, more float64 numbers than this process may hold."""
    needed = 8 * floats
    if needed <= 2**27:
        return
    estimate = f"{what} would need about {needed / 1e9:,.1f} GB"
    if needed > (limit := memory.limit()):
        raise InputError(f"{estimate}, and {limit / 1e9:,.1f} GB can be had here. {remedy}")
    if needed > memory.share():
        raise Crowded(f"{estimate}, which is more than one worker's part. Use fewer jobs.")
