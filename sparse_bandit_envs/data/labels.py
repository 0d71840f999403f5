"""The label column: which it is, and its values as classes or as amounts."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from sparse_bandit_envs import checks
from sparse_bandit_envs.arrays import Array, Floats
from sparse_bandit_envs.checks import InputError
from sparse_bandit_envs.data import cells
from sparse_bandit_envs.data.table import TRANSPOSE, Table, Text

MAX_CLASSES = 100
_LABEL_NAMES = {"label", "target", "class"}


@dataclass(frozen=True)
class Labels:
    source: str
    name: str
    present: Array  # which of the table's rows have a label
    values: Array  # the distinct labels, in order: numbers, text, or the bins' numbers
    codes: Array  # each labelled row's place among them
    titles: list[str] | None  # what to call each value, unless they are plain numbers

    def title(self, code: int) -> str:
        return self.titles[code] if self.titles else f"{self.values[code]:.12g}"

    def require_classes(self) -> None:
        if not 2 <= len(self.values) <= MAX_CLASSES:
            numeric = self.titles is None and len(self.values) > 2
            raise InputError(
                f"{self.source}: the label column {self.name!r} has {len(self.values):,} distinct values, "
                f"and from 2 to {MAX_CLASSES} are needed. Name the column of classes with label="
                + (", or cut this one into classes with bins=." if numeric else ".")
            )

    def find(self, wanted: Any, role: str) -> int:
        """The place of the class that the argument `role` names, by its value or its title."""
        titles = [self.title(code) for code in range(len(self.values))]
        for code, value in enumerate(self.values.tolist()):
            if str(wanted) in (titles[code], str(value)) or wanted == value:
                return code
        if (loose := list(map(cells.folded, titles))).count(text := cells.folded(str(wanted))) == 1:
            return loose.index(text)
        raise InputError(f"{self.source}: {checks.unknown(role, wanted, titles)}")


def read_labels(table: Table, index: int, bins: Any, categorical: bool) -> Labels:
    name, column = str(table.names[index]), table.columns[index]
    if not isinstance(column, Text) and column.dtype in (np.float16, np.float32):
        # Widened bit for bit, 0.1 would lie above the edge 0.1.
        column = table.columns[index] = column.astype(str).astype(np.float64)
    remedy = f"Mend it, list the value in missing=[...] if it is a gap, or pass categorical=[{name!r}]."
    numbers = None if categorical else table.numbers(index, remedy)
    titles = None
    if numbers is None:
        text = table.text(index, exact=categorical)
        present = np.array([bool(value) for value in text.values])[text.codes]
        used, codes = np.unique(text.codes[present], return_inverse=True)
        titles = [text.values[code] for code in used]
        values = np.array(titles, dtype=object if len(titles) > MAX_CLASSES else str)
    else:
        present = ~np.isnan(numbers)
        values, codes = np.unique(numbers[present], return_inverse=True)
        if table.lines is None and not isinstance(column, Text):
            values = values.astype(column.dtype)
    if not present.any():
        raise InputError(f"{table.source}: the label column {name!r} is empty. Name another with label=.")
    if bins is not None:
        if numbers is None:
            raise InputError(f"bins= cuts numbers, but the label column {name!r} holds text. Leave it out.")
        codes, titles = _cut(numbers[present], bins)
        values = np.arange(len(titles))
    return Labels(table.source, name, present, values, codes, titles)


def check_default_label(table: Table, labels: Labels, as_classes: bool) -> None:
    """Refuse to take the last column for the label where the table suggests that it is not."""
    if cells.folded(labels.name) in _LABEL_NAMES | {"y", "outcome"}:
        return
    remedy = "Name the label with label=, or pass label=-1 if it is the last column."
    if named := [name for name in table.names if str(name).casefold() in _LABEL_NAMES]:
        raise InputError(f"{table.source} has a column {named[0]!r}, but ends in {labels.name!r}. {remedy}")
    first = table.columns[0].values if table.columns and isinstance(table.columns[0], Text) else []
    for names in (table.row_names, first):
        if len(names) == table.height and (named := [n for n in names if str(n).casefold() in _LABEL_NAMES]):
            raise InputError(f"{table.source} has a row {named[0]!r}. {TRANSPOSE} Otherwise: {remedy}")
    count = len(labels.values)
    numbered = labels.titles is None and labels.values[0] in (0, 1) and (np.diff(labels.values) == 1).all()
    most = MAX_CLASSES if labels.titles else 30 if numbered else 10
    if as_classes and (count > most or count > max(5, len(labels.codes) / 2)):
        raise InputError(
            f"{table.source}: the last column, {labels.name!r}, has {count:,} distinct values in "
            f"{len(labels.codes):,} rows, so it may not hold classes. {remedy}"
            + f" To cut it into classes, pass bins=. {TRANSPOSE}"
            * (labels.titles is None)
        )


def _cut(numbers: Floats, bins: Any) -> tuple[Array, list[str]]:
    """Each number's bin, and the bins' titles. A number on an edge goes to the lower bin."""
    try:
        edges = [checks.number("bins", edge, -math.inf) for edge in bins]
    except TypeError, ValueError:
        edges = []
    if not 0 < len(edges) < MAX_CLASSES or any(low >= high for low, high in pairwise(edges)):
        raise InputError(f"bins must list finite edges between classes, rising as in [21, 49], not {bins!r}.")
    inner = [f"({low:g}, {high:g}]" for low, high in pairwise(edges)]
    titles = [f"<= {edges[0]:g}", *inner, f"> {edges[-1]:g}"]
    codes = np.searchsorted(edges, numbers, side="left")
    if not (counts := np.bincount(codes, minlength=len(titles))).all():
        raise InputError(
            f"With bins={bins!r}, the class {titles[counts.argmin()]} has no rows. The label runs from "
            f"{numbers.min():g} to {numbers.max():g}. List only the edges between classes."
        )
    return codes, titles
