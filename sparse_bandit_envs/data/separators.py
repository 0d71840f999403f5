"""Which character parts a text file's cells."""

import csv
import re
from collections import Counter
from typing import NamedTuple

from sparse_bandit_envs.checks import InputError
from sparse_bandit_envs.data.cells import parse_number

_GLUED = re.compile(r"\t|[;|,](?! )")  # prose puts a space after its commas
_JUDGED = 100  # cells of a row


class _Cut(NamedTuple):
    """The rows that a separator cuts to one width."""

    separator: str
    rows: list[list[str]]

    def merits(self) -> tuple[float, float, float]:
        """The shares of plain cells in the first row and in the rest, and the share of numbers."""
        first, rest = self.rows[0], [cell for row in self.rows[1:] or self.rows for cell in row]
        return _plain_share(first), _plain_share(rest), sum(map(_is_number, rest)) / len(rest)


def find_separator(source: str, lines: list[str], candidates: str) -> str | None:
    """The candidate that cuts most of `lines` to one width, or None if they are a single column."""
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's convention
        return declared[1]
    lines = [line for line in lines if not line.startswith("#")] or lines
    cuts = [cut for separator in candidates if (cut := _cut(lines, separator))]
    if len(cuts) > 1 and cuts[-1].separator == " ":  # words hold spaces too, so only rows of numbers count
        cuts[-1] = _Cut(" ", list(filter(_only_numbers, cuts[-1].rows)))
    most = max((len(cut.rows) for cut in cuts), default=0)
    cuts = [cut for cut in cuts if len(cut.rows) == most]
    if len(cuts) < 2 or cuts[0].separator == "\t":
        return cuts[0].separator if cuts else None
    merits = [cut.merits() for cut in cuts]
    best = tuple(map(max, *merits, strict=True))
    if merits.count(best) != 1:
        options = " or ".join(f"separator={cut.separator!r}" for cut in cuts)
        raise InputError(f"{source}: more than one character could part its columns. Pass {options}.")
    return cuts[merits.index(best)].separator


def spaced(line: str, separator: str) -> str:
    """The line as the csv module must see it: where spaces part cells, so does any run of tabs and spaces."""
    return line.replace("\t", " ") if separator == " " else line


def _cut(lines: list[str], separator: str) -> _Cut | None:
    rows = []
    try:
        for row in csv.reader(
            (spaced(line.strip(" \n"), separator) for line in lines),
            delimiter=separator,
            skipinitialspace=True,
        ):
            rows.append((len(row), [cell.strip() for cell in row[:_JUDGED]]))
    except csv.Error:  # a cell too long to be one
        pass
    lower = rows[len(rows) // 2 :]  # clear of any title
    widths = Counter(length for length, _ in lower if length > 1)
    if not widths or 2 * widths.total() < len(lower):
        return None
    width = widths.most_common(1)[0][0]
    return _Cut(separator, [row for length, row in rows if length == width])


def _only_numbers(row: list[str]) -> bool:
    return all(_is_number(cell) and cell[0] != "," for cell in row if cell)


def _is_number(cell: str) -> bool:
    return any(parse_number(cell, mark) is not None for mark in ".,")


def _plain_share(row: list[str]) -> float:
    return sum(_is_number(cell) or not _GLUED.search(cell) for cell in row) / len(row)
