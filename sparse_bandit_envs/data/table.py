"""A table as every format gives it, and its columns as numbers or as text."""

import math
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sparse_bandit_envs import checks
from sparse_bandit_envs.arrays import Array, Floats
from sparse_bandit_envs.checks import InputError
from sparse_bandit_envs.data import cells

MOST_CODES = 20  # whole numbers with more distinct values than this are measurements
TRANSPOSE = "If each sample is a column, as in tables of genes, transpose the table first."


@dataclass(frozen=True)
class Text:
    """A column as its distinct cells and each row's place among them. A gap is the empty string."""

    values: list[str]
    codes: Array
    declared: bool = False  # whether the source says that these are categories, exactly as they are spelt

    @staticmethod
    def joined(pieces: Sequence[Text]) -> Text:
        places, values = pd.factorize(np.array([v for piece in pieces for v in piece.values], dtype=object))
        small = places.astype(np.min_scalar_type(len(values)))
        starts = np.cumsum([0, *(len(piece.values) for piece in pieces[:-1])])
        codes = [small[start:][piece.codes] for start, piece in zip(starts, pieces, strict=True)]
        return Text(values.tolist(), np.concatenate(codes))


Column = Array | Text


def as_column(series: pd.Series[Any]) -> Column:
    if series.dtype.kind == "m":
        series = series.dt.total_seconds()
    if series.dtype.kind in "iuf":
        if isinstance(series.dtype, np.dtype):
            return series.to_numpy()
        return series.to_numpy(np.float32 if series.dtype.name == "Float32" else np.float64, na_value=np.nan)
    return as_text(series)


def as_text(series: pd.Series[Any]) -> Text:
    try:
        codes, distinct = pd.factorize(series, use_na_sentinel=False)
    except TypeError:
        raise InputError(
            f"The column {series.name!r} holds lists or other containers. Give each value a column."
        ) from None
    texts = [
        ""
        if gap
        else cells.trimmed(value.decode(errors="replace") if isinstance(value, bytes) else str(value))
        for value, gap in zip(distinct.tolist(), pd.isna(distinct), strict=True)
    ]
    small = codes.astype(np.min_scalar_type(len(texts)))
    return Text(texts, small, isinstance(series.dtype, pd.CategoricalDtype))


@dataclass
class Table:
    source: str
    names: Sequence[Any]
    columns: list[Column]
    sparse: Any = None  # a CSR array that stands for the columns
    label: Table | None = None  # one column, where the source sets the label apart
    is_label: bool = False
    class_names: Sequence[str] = ()  # of the labels 0, 1, ...
    lines: Sequence[int] | None = None  # where each row stands in a text file
    headed: bool = True
    row_names: Any = ()  # once they are set apart from the columns
    decimal: str | None = None  # None if no cell shows the decimal mark
    doubtful_marks: str = ","  # those that may then group thousands
    notes: list[str] = field(default_factory=list)  # what the reader skipped
    respelt: list[str] = field(default_factory=list)  # the values that were read as others
    missing: Sequence[Any] = ()
    rows: slice | Array = field(default_factory=lambda: slice(None))  # those in use

    def __post_init__(self) -> None:
        if self.decimal is None:
            votes = cells.decimal_votes(v for c in self.columns if isinstance(c, Text) for v in c.values)
            self.decimal = max(votes, key=votes.__getitem__, default=None)

    def find(self, column: Any, role: str) -> int:
        """The place of the column that the argument `role` names."""
        count = len(self.names)
        names = [str(name) for name in self.names]
        if not isinstance(column, str):
            place = checks.integer(f"A column's number in {role}", column, -count)
            if str(place) not in names or (place < count and self.lines is not None):
                return checks.integer(f"A column's number in {role}", place, -count, count - 1) % count
            if place < count and names[place] != str(place):
                raise InputError(
                    f"{self.source}: {role}={place} may be a column's name or its place. "
                    f"Pass '{place}' for the name, or {place - count} for the place."
                )
            column = str(place)
        loose = cells.folded(column), "# " + cells.folded(column)  # numpy.savetxt marks its header
        matches = [index for index, name in enumerate(names) if name == column] or [
            index for index, name in enumerate(names) if cells.folded(name) in loose
        ]
        if len(matches) > 1:
            raise InputError(f"{self.source} has {len(matches)} columns named {column!r}. Give a number.")
        if not matches:
            hint = f" {TRANSPOSE}" * (role == "label")
            raise InputError(f"{self.source}: {checks.unknown(f'{role} column', column, names)}{hint}")
        return matches[0]

    def numbers(self, index: int, remedy: str, scaled: bool = False) -> Floats | None:
        """The column with NaN for its gaps, or None if it is text.

        `remedy` ends the refusal of a stray word. `scaled` says that the column's unit will not matter.
        """
        column = self.columns[index]
        values = self._parse(index, column, remedy, scaled) if isinstance(column, Text) else column[self.rows]
        if values is None:
            return None
        if self.missing:
            values = np.where(self.is_missing(values), np.nan, values)
        values = values.astype(np.float64, copy=False)
        if (infinite := np.isinf(values)).any():
            raise self.error(index, infinite, f"the value is infinite. {remedy}")
        return values

    def text(self, index: int, exact: bool) -> Text:
        """The column as categories in alphabetical order. Unless `exact`, their spelling is evened out."""
        column = self.columns[index]
        if not isinstance(column, Text):
            numbers, codes = np.unique(column, return_inverse=True)
            digits = np.where(np.isnan(numbers) | self.is_missing(numbers), "", numbers.astype(str))
            column = Text([number.removesuffix(".0") for number in digits.tolist()], codes)
        used, codes = np.unique(column.codes[self.rows], return_inverse=True)
        spelt = [column.values[code] for code in used]
        if exact or column.declared:
            gaps = set(map(str, self.missing))
            spelt = ["" if text in gaps else text for text in spelt]
        else:
            spelt = self._evened(self.names[index], spelt)
        values = sorted(set(spelt), key=lambda text: (cells.folded(text), text))
        return Text(values, pd.Index(values).get_indexer(pd.Index(spelt)).astype(column.codes.dtype)[codes])

    def _evened(self, name: str, written: list[str]) -> list[str]:
        gaps = cells.TEXT_GAPS | self._missing_words()
        spelt = ["" if (text := cells.folded(cell)) in gaps else text for cell in written]
        known = set(spelt) - {""}
        spelt = [text[:-1] if text.endswith(".") and text[:-1] in known else text for text in spelt]
        groups: dict[str, set[str]] = {}
        for cell, text in zip(written, spelt, strict=True):
            groups.setdefault(text, set()).add(cell)
        # Among features, a gap is a value like any other, so a single spelling of it merges nothing.
        if len(blanks := groups.pop("", set())) > 1 or self.is_label:
            words = [cell for cell in sorted(blanks) if cell.casefold() in ("na", "nan")]  # sodium, perhaps
            self.respelt += [f"{cell!r} as a gap in {name!r}" for cell in words]
        merged = [" = ".join(map(reprlib.repr, sorted(group))) for group in groups.values() if len(group) > 1]
        if merged and len(groups) == 1:
            raise InputError(
                f"{self.source}: with its spelling evened out, the column {name!r} has only one value: "
                f"{merged[0]}. Pass categorical=[{name!r}] to keep them apart, or drop=[{name!r}]."
            )
        self.respelt += [f"{group} in {name!r}" for group in merged]
        return spelt

    def unnamed_levels(self) -> int:
        """How many columns hold the row names that pandas and R write first, under empty headings."""
        count = next((index for index, name in enumerate(self.names) if name != ""), 0)
        levels = self.columns[:count]
        if all(not isinstance(level, Text) and not (level % 1).any() for level in levels):
            return count
        keys = pd.MultiIndex.from_arrays([c.codes if isinstance(c, Text) else c for c in levels])
        return count if keys.is_unique else 0

    def set_row_names_apart(self, count: int) -> None:
        if count:
            last = self.columns[count - 1]
            self.row_names = (
                np.array(last.values, dtype=object)[last.codes] if isinstance(last, Text) else last
            )
            self.names, self.columns = self.names[count:], self.columns[count:]
            self.notes.append("the row names")

    def error(self, index: int, faulty: Array, complaint: str) -> InputError:
        """A complaint about the first row in use for which `faulty` is true."""
        row = int(np.arange(self.height)[self.rows][faulty.argmax()])
        place = f"row {row}" if self.lines is None else f"line {self.lines[row]}"
        return InputError(f"{self.source}, {place}, column {self.names[index]!r}: {complaint}")

    @property
    def height(self) -> int:
        """The number of rows, in use or not."""
        if self.sparse is not None:
            return int(self.sparse.shape[0])
        return len(first.codes if isinstance(first := self.columns[0], Text) else first)

    def is_missing(self, values: Array) -> Array:
        """Which numbers `missing` lists, at their own precision: float32's −99.9 is not float64's."""
        listed = pd.to_numeric(pd.Series(self.missing, dtype=object), errors="coerce").to_numpy(np.float64)
        with np.errstate(over="ignore"):
            return np.isin(values, listed.astype(values.dtype) if values.dtype.kind == "f" else listed)

    def _missing_words(self) -> set[str]:
        return {cells.folded(str(value)) for value in self.missing}

    def _parse(self, index: int, column: Text, remedy: str, scaled: bool) -> Floats | None:
        codes = column.codes[self.rows]
        counts = np.bincount(codes, minlength=len(column.values))
        gaps = ({""} if column.declared else set(cells.NUMBER_GAPS)) | self._missing_words()
        filled = (counts > 0) & [value.casefold() not in gaps for value in column.values]
        meant = filled & [cells.looks_like_number(value) for value in column.values]
        # Measurements can be outnumbered by one word, such as "<0.5", but then they are far more varied.
        if 2 * counts[meant].sum() <= counts[filled].sum() and meant.sum() <= 2 * (filled & ~meant).sum():
            return None
        values = np.full(len(counts), math.nan)
        values[meant] = [
            cells.parse_number(column.values[i], self.decimal or ".") for i in meant.nonzero()[0]
        ]
        read = ~np.isnan(values)
        if column.declared and len(np.unique(values[read])) < filled.sum():
            return None
        if (stray := filled & ~read).any():
            only_lists = not read.any() and (filled & ~meant).any()  # such as "3,4" beside "red"
            if only_lists or _are_codes(values[read], int(counts[read].sum()), int(counts[stray].sum())):
                return None
            cell = column.values[codes[stray[codes].argmax()]]
            if cells.parse_number(cell, other := "." if self.decimal == "," else ",") is not None:
                remedy = f"If it shows the file's decimal mark, pass decimal={other!r}. Otherwise: {remedy}"
            elif not self.headed and stray[codes[0]]:
                remedy = f"If that row names the columns, pass header=True. Otherwise: {remedy}"
            raise self.error(index, stray[codes], f"{cell!r} is not a finite number. {remedy}")
        self._check_spelling(index, Text(column.values, codes), read, scaled)
        return values[codes]

    def _check_spelling(self, index: int, column: Text, read: Array, scaled: bool) -> None:
        """Refuse numbers that each parse, but may not mean what they were read as."""
        written = "".join(value for value, used in zip(column.values, read, strict=True) if used)
        if len(signs := sorted(set(cells.CURRENCIES) & set(written))) > 1:
            raise InputError(
                f"{self.source}: the column {self.names[index]!r} mixes {' and '.join(signs)}. Convert them."
            )
        if scaled and written.count(".") == read.sum():
            return  # with a point in every cell, both readings are the same once scaled
        if self.decimal is None and (marks := set(self.doubtful_marks) & set(written)):
            doubtful = (read & [not marks.isdisjoint(value) for value in column.values])[column.codes]
            cell = column.values[column.codes[doubtful.argmax()]]
            complaint = f"the mark in {cell!r} may be for decimals or thousands."
            raise self.error(index, doubtful, f"{complaint} Pass decimal='.' or decimal=','.")


def _are_codes(distinct: Floats, numbers: int, words: int) -> bool:
    """Whether a few whole numbers and some words all recur, as in 2, 3, 4, "5 or more". A typo does not."""
    few = len(distinct) <= min(MOST_CODES, numbers / 2) and not (distinct % 1).any()
    return bool(len(distinct) and few and words >= max(2, numbers / 100))


def counts_rows(values: Array) -> bool:
    """Whether the values are consecutive whole numbers, in any order."""
    if not len(values) or float(values.max()) - float(values.min()) != len(values) - 1:
        return False
    return not (values % 1).any() and len(np.unique(values)) == len(values)
