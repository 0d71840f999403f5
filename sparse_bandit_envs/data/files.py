"""Opening a file, compressed or not, within the limits on size."""

import bz2
import codecs
import gzip
import io
import lzma
import math
import zipfile
from pathlib import Path
from typing import IO, Any

import charset_normalizer

from sparse_bandit_envs.checks import InputError

MAX_BYTES = 500_000_000  # once unpacked
MAX_CELLS = 250_000_000  # of a dense table, before and after encoding
MAX_COLUMNS = 5_000_000
_BLOCK = 2**18
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]  # in order of preference
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}


def check_bytes(source: Any, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(
            f"{source} holds more than the limit of {MAX_BYTES // 10**6} MB. Use a sample of it, "
            "or load it yourself and pass the result."
        )


def check_shape(source: Any, rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{source} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Use fewer.")
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{source} comes to {rows:,} rows of {columns:,} values, and the limit is {MAX_CELLS:,} values. "
            "Use fewer rows or columns, or a sparse matrix."
        )


def archive_members(path: Path) -> list[str]:
    """The files in a zip archive, which a workbook and an .npz file are too. Other files have none."""
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return []
    with zipfile.ZipFile(path) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not m.filename.startswith("__MACOSX")]
    check_bytes(path, sum(member.file_size for member in members))
    return [member.filename for member in members]


def open_bytes(path: Path) -> IO[bytes]:
    """The file's content, unpacked as it is read."""
    check_bytes(path, path.stat().st_size)
    if members := archive_members(path):
        if len(members) > 1:
            raise InputError(f"{path} holds {len(members)} files. Unpack it and name one of them.")
        with zipfile.ZipFile(path) as archive:
            return archive.open(members[0])
    with path.open("rb") as file:
        start = file.read(6)
    opener = next((opener for magic, opener in _UNPACKERS.items() if start.startswith(magic)), open)
    return opener(path, "rb")


def as_text(path: Path, stream: IO[bytes], encoding: str | None) -> io.TextIOWrapper:
    """The stream as text. It is read once in blocks, for its size and for a block that shows its encoding."""
    sample = b""
    while block := stream.read(_BLOCK):
        if b"\0" not in block:  # end on a whole character, as a block of UTF-16 already does
            block += stream.readline(_BLOCK)
        check_bytes(path, stream.tell())
        if not sample or (sample.isascii() and not block.isascii()):
            sample = block
    if encoding is None:
        # A table is no prose, so how much a reading resembles a language says nothing.
        matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
        if not matches:
            raise not_text(path)
        encoding = min((match.encoding for match in matches), key=_ENCODINGS.index)
    stream.seek(0)
    try:
        return io.TextIOWrapper(stream, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding)
    except LookupError, TypeError:
        raise InputError(f"Unknown encoding {encoding!r}. Give a name such as 'cp1251'.") from None


def not_text(path: Path) -> InputError:
    return InputError(
        f"{path} holds NUL bytes, or others that are not text in UTF-8, UTF-16 or Windows-1252. "
        "Save it as 'CSV UTF-8', or name a table's encoding with encoding=."
    )
