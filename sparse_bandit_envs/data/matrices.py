"""The user's own arms and θ, from an array or a file."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from sparse_bandit_envs.arrays import Floats, read_only
from sparse_bandit_envs.checks import InputError
from sparse_bandit_envs.data.options import ArrayOptions, DoubtfulHeader, raw_table_hint

_BY_FEATURE = ("arms", "theta", "distribution", "covariance")


def as_matrix(name: str, source: Any, options: ArrayOptions | None = None) -> Floats:
    array = as_array(name, source, options)
    if array.ndim != 2:
        raise InputError(f"{name} must be a matrix, but its shape is {array.shape}.")
    return array


def as_vector(name: str, source: Any, options: ArrayOptions | None = None, length: Any = None) -> Floats:
    """`length`, where other arguments fix it, can show that a file's doubtful first row is data."""
    try:
        array = as_array(name, source, options, vector=True)
    except DoubtfulHeader:
        options = options or ArrayOptions()
        headless = ArrayOptions(header=False, row_names=options.row_names, decimal=options.decimal)
        if length is None or (array := as_array(name, source, headless, vector=True)).size != length:
            raise
    if array.size not in array.shape:
        halves = isinstance(source, str | PathLike) and array.shape[1:] == (2,)
        raise InputError(
            f"{name} must be one row or one column of numbers such as 0.5, but its shape is {array.shape}."
            + " Pass decimal=',' if its commas are decimal, or row_names=True if it has those." * halves
        )
    return array.reshape(-1)


def as_array(name: str, source: Any, options: ArrayOptions | None = None, vector: bool = False) -> Floats:
    """A finite, read-only float64 copy of `source`."""
    loaded = isinstance(source, str | PathLike)
    options = options or ArrayOptions()
    if loaded:
        source, rows, columns = _load(name, Path(source).expanduser(), options, vector)
    else:
        rows, columns = (
            (source.index, getattr(source, "columns", ())) if hasattr(source, "iloc") else ((), ())
        )
    try:
        array = np.asarray(_plain(source)).astype(np.float64, "C", casting="same_kind", copy=not loaded)
    except TypeError, ValueError:
        raise InputError(
            f"{name} must be a rectangular array of real numbers, or a file's path.{raw_table_hint(name)}"
        ) from None
    if array.size == 0:
        raise InputError(f"{name} is empty. Give it at least one number.")
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise InputError(
            f"{name} holds NaN or infinity at {place}. Every entry must be finite.{raw_table_hint(name)}"
        )
    axis = 0 if vector and array.ndim and len(array) == array.size else -1
    if name in _BY_FEATURE and (order := _order(name, columns if axis else rows, options)):
        array = array.take(order, axis)
        if name == "covariance" and len(array) == len(order):
            array = array[order]
    return read_only(array)


def _order(name: str, labels: Any, options: ArrayOptions) -> list[int]:
    """The order that brings an array's features into line with the first array that named them, if any."""
    own = [f"{label:g}" if isinstance(label, float) else str(label) for label in labels]
    if options._named_features is None or options._named_features[0] == name:
        options._named_features = (name, own) if own else None
        return []
    other, known = options._named_features
    for spell in (str, str.casefold):
        places = {spell(label): place for place, label in enumerate(own)}
        if len(places) == len(own) and sorted(places) == sorted(map(spell, known)):
            return [places[spell(label)] for label in known]
    shared = set(known)
    for label, expected in zip(own, known, strict=False):
        if label != expected and label in shared and not label.isdecimal():  # R counts from 1, pandas from 0
            raise InputError(
                f"{name} has {label!r} where {other} has {expected!r}, and their names cannot be matched. "
                "Give them the same names, or pass a plain array to pair them by place."
            )
    return []


def _plain(source: Any) -> Any:
    """A sparse matrix, or a frame with columns of several types, as NumPy can take it."""
    if hasattr(source, "toarray"):
        return source.toarray()
    return source.to_numpy(np.float64, na_value=np.nan) if hasattr(source, "iloc") else source


def _load(name: str, path: Path, options: ArrayOptions, vector: bool) -> tuple[Any, Any, Any]:
    if path.suffix.lower() == ".npy":
        try:
            return np.load(path, allow_pickle=False), (), ()
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"Cannot read {path} ({error}). Save numbers there with numpy.save.") from None
    from sparse_bandit_envs.data.array_files import read_array  # loads pandas

    return read_array(name, path, options, vector)
