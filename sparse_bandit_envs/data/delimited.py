"""CSV and its kin. pandas parses the values, once the rows that hold them are known."""

import csv
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice, product
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from sparse_bandit_envs.checks import InputError
from sparse_bandit_envs.data import cells, files
from sparse_bandit_envs.data.layout import Layout, Row, extent, find_layout
from sparse_bandit_envs.data.options import Hints
from sparse_bandit_envs.data.separators import find_separator, spaced
from sparse_bandit_envs.data.table import Column, Table, Text, as_text

_GAPS = ["".join(s) for gap in cells.NUMBER_GAPS for s in product(*({c, c.upper()} for c in gap))]
# Before 3.1, pandas parses a float's last digit correctly only on request.
_EXACT = {"float_precision": "round_trip"} if np.lib.NumpyVersion(pd.__version__) < "3.1.0" else {}
_CHUNKS, _CHUNK_CELLS = 8, 2**17
_ONE_COLUMN = "\x1f"  # a separator that no file has


class _Body(NamedTuple):
    lines: array[int]  # where each row of data begins
    first: Row
    skipped: set[int]  # which of the rows after it are not data
    notes: list[str]


class _Survey(NamedTuple):
    """What a file's first rows show."""

    separator: str
    decimal: str | None
    layout: Layout
    starts: list[int]  # the line of each of those rows


def read_delimited(source: str, text: IO[str], hints: Hints) -> Table:
    separator, decimal, layout, starts = _survey(source, text, hints)
    body = _check_rows(source, _rows(source, text, separator, starts[layout.start]), layout)
    files.check_shape(source, len(body.lines), layout.width)
    if layout.width == 1:
        _refuse_empty_row(source, text, '"', starts[layout.start - 1] if layout.start else 0, None)
    elif hints.array and separator != " ":  # a spreadsheet's margins are empty rows too
        top = starts[layout.start - (layout.names is not None)]
        _refuse_empty_row(source, text, separator, top, body.lines[-1])

    doubtful = "," if separator in (",", " ", _ONE_COLUMN) else ".,"
    # While a point is in doubt, a mark that no number has keeps such cells as text.
    mark = decimal or ("~" if "." in doubtful else ".")
    names = [*(layout.names or []), *[""] * layout.width]
    titles = names if layout.names else list(map(str, range(layout.width)))
    columns = _parse(text, body, separator, mark, [title in hints.as_written for title in titles])

    above = layout.start - (layout.names is not None)
    notes = [f"{above} {'row' if above == 1 else 'rows'} above the data"] * bool(above) + body.notes
    kept = [j for j, column in enumerate(columns) if names[j] or not _is_empty(column)]
    if len(body.lines) == 1 and kept:  # inside a single row, an empty cell is a gap and no margin
        kept = list(range(kept[0], kept[-1] + 1))
    return Table(
        source,
        [titles[j] for j in kept],
        [columns[j] for j in kept],
        lines=body.lines,
        headed=layout.names is not None,
        decimal=decimal,
        doubtful_marks=doubtful,
        notes=notes,
    )


def _survey(source: str, text: IO[str], hints: Hints) -> _Survey:
    opening = _opening(source, text)
    # Commas both part cells and mark decimals only where numbers are quoted.
    commas = hints.decimal != "," or any('"' in line for line in opening[1:])
    separator = hints.separator or find_separator(source, opening, "\t;|, " if commas else "\t;| ")
    separator = separator or ("," if commas and not hints.vector else _ONE_COLUMN)
    stripped = ((line, [cell.strip() for cell in row]) for line, row in _rows(source, text, separator))
    sample = dict(islice(((line, row) for line, row in stripped if any(row)), len(opening)))
    rows = list(sample.values())
    if not rows or (layout := find_layout(source, rows, hints)).start == len(rows):
        raise InputError(f"{source} has no rows of data. Add some, or name another file.")
    decimal = hints.decimal or _decimal_mark(rows[layout.start :], layout.numeric, separator)
    return _Survey(separator, decimal, layout, list(sample))


def _opening(source: str, text: IO[str]) -> list[str]:
    """Enough of the first lines to show the layout, however wide they are."""
    lines: list[str] = []
    size = 0
    for line in text:
        if line.strip(' \t\n,;|"\x1a'):
            files.check_shape(source, 1, 1 + max(map(line.count, "\t;|, ")))
            lines.append(line)
            size += len(line)
            if len(lines) == 300 or (len(lines) >= 12 and size > 2**17):
                break
    return lines


def _rows(source: str, text: IO[str], separator: str, first_line: int = 1) -> Iterator[tuple[int, Row]]:
    """Each row with the line on which it begins."""
    spanned: list[str] = []

    def lines() -> Iterator[str]:
        for line in islice(text, first_line - 1, None):
            spanned.append(spaced(line.removesuffix("\x1a"), separator))
            yield spanned[-1]

    text.seek(0)
    number = first_line
    try:
        for row in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(spanned) > 1 or (row and row[-1].endswith("\n")):  # a line break, or a quote left open
                next(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
            yield number, row
            number += len(spanned)
            spanned.clear()
    except csv.Error:
        raise InputError(
            f"{source}, line {number}: a quotation mark is never closed, or a cell is longer than "
            f"{csv.field_size_limit():,} characters. Mend that line."
        ) from None


def _check_rows(source: str, rows: Iterable[tuple[int, Row]], layout: Layout) -> _Body:
    """Tell data from empty rows, repeated headers, totals and footnotes, and refuse a ragged row.

    pandas would fill a short row with gaps, and knows no row's line.
    """
    body, width = _Body(array("q"), [], set(), []), layout.width
    header = layout.names if layout.names and any(map(cells.is_word, layout.names)) else None
    footnote: tuple[int, Row] | None = None
    index = 0
    for line, row in rows:
        index = index + 1 if body.lines else 0
        if not any(map(str.strip, row)):
            body.skipped.add(index)
        elif row == header or row[0] == "```" or (row[0].startswith("#") and len(row) < width):
            body.skipped.add(index)
            body.notes.append(f"line {line}")
        elif len(row) < width and _is_footnote(row, set_apart=bool(footnote) or index - 1 in body.skipped):
            footnote = footnote or (line, row)
        elif footnote or len(row) < width or (len(row) > width and extent(row) > width):
            line, row = footnote or (line, row)
            raise InputError(
                f"{source}, line {line}: {len(row)} cells in a table of {width}. Mend or remove it."
                + " If it is one column with decimal commas, pass decimal=','." * (max(width, len(row)) == 2)
            )
        else:
            if not body.lines:
                body.first.extend(cell.strip() for cell in row[:width])
                body.skipped.clear()
            body.lines.append(line)
    if not body.lines:
        raise InputError(f"{source} has no rows of data. Add some, or name another file.")
    if footnote:
        body.notes.append(f"the notes from line {footnote[0]}")
    return body


def _is_footnote(row: Row, set_apart: bool) -> bool:
    """Whether a short row is prose. A row of data that was cut off is not."""
    worded = all(cells.is_word(cell.strip()) for cell in row)
    return cells.is_word(row[0].strip()) and (": " in row[0] or (set_apart and (worded or " " in row[0])))


def _refuse_empty_row(source: str, text: IO[str], sign: str, after: int, last: int | None) -> None:
    """pandas writes a row of gaps as ,, or as "". Skipping it would shift every later row."""
    text.seek(0)
    for number, line in islice(enumerate(text, 1), after, last):
        if sign in line and not line.strip(f' "\n{sign}'):
            raise InputError(f"{source}, line {number}: the value is missing. Fill it in, or remove the row.")


def _decimal_mark(rows: list[Row], numeric: list[int], separator: str) -> str | None:
    columns = [[row[j] for row in rows if j < len(row)] for j in numeric]
    votes = cells.decimal_votes(cell for column in columns for cell in column)
    if votes["."] and separator == ",":
        return "."
    if votes:
        return max(votes, key=votes.__getitem__)
    # A point in every cell means three decimals, except where semicolons hint at decimal commas.
    pointed = [all("." in cell for cell in column) for column in columns if "." in "".join(column)]
    return "." if pointed and all(pointed) and separator != ";" else None


def _parse(text: IO[str], body: _Body, separator: str, mark: str, as_written: list[bool]) -> list[Column]:
    height, width = len(body.lines), len(body.first)

    def chunks(columns: list[int], **options: Any) -> Iterator[pd.DataFrame]:
        text.seek(0)
        for _ in range(body.lines[0] - 1):
            text.readline()
        if columns:
            yield from pd.read_csv(
                text,
                sep=r"\s+" if separator == " " else separator,
                header=None,
                usecols=columns,
                skiprows=sorted(body.skipped),
                nrows=height,
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                # The parser holds several times the size of its numbers, so it gets a share at a time.
                chunksize=max(_CHUNK_CELLS // width, height // _CHUNKS, 1),
                **options,
            )

    numbers = np.empty((width, height))
    numeric = np.array([not (as_written[j] or cells.is_word(cell)) for j, cell in enumerate(body.first)])
    tried, done = numeric.nonzero()[0], 0
    for chunk in chunks(tried.tolist(), decimal=mark, na_values=_GAPS, keep_default_na=False, **_EXACT):
        parsed = np.array([dtype.kind in "iuf" for dtype in chunk.dtypes])
        numeric[tried[~parsed]] = False
        values = chunk if parsed.all() else chunk.loc[:, parsed]
        numbers[tried[parsed], done : done + len(chunk)] = values.to_numpy(np.float64).T
        done += len(chunk)
        del chunk, values  # before the next is parsed
    columns: list[Column] = list(numbers)
    # The rest is read again as it is written: "None" is no gap among words, and 007 is not 7.
    worded = [j for j in range(width) if not numeric[j] or np.isnan(numbers[j]).all()]
    parts = [[as_text(part) for _, part in c.items()] for c in chunks(worded, dtype=object, na_filter=False)]
    for j, pieces in zip(worded, zip(*parts, strict=True), strict=True):
        columns[j] = Text.joined(pieces)
    return columns


def _is_empty(column: Column) -> bool:
    return isinstance(column, Text) and not any(column.values)
