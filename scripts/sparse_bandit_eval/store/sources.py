"""What a run of users' code takes from outside its key, and whether that has changed since.

A source is `read:FILE`, `list:FOLDER`, `path:NAME` for a file or folder that the code only names, or
`import:MODULE`. Its stamp sums up its content, and is None if the runs themselves write there.
"""

import contextlib
import hashlib
import importlib
import itertools
import os
import sys
import time
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from sparse_bandit_envs import loading

Stamps = dict[str, str | None]
STORE_NAME = "results.sqlite"
_KINDS = {"open": "read", "os.listdir": "list", "os.scandir": "list", "ctypes.dlopen": "path"}
_KINDS |= {"sqlite3.connect": "path", "os.mkdir": "write", "os.rename": "write"}
_OURS = [f"{importlib.import_module(name).__path__[0]}/" for name in loading.OUR_PACKAGES]
_IGNORED = (*loading.INSTALL_FOLDERS, *_OURS, "/proc/", "/sys/", "/dev/")
# Imports list every folder on the path, a warning quotes its script, and numba keeps a cache.
_MACHINERY = {
    "list": ("importlib", "_frozen_importlib", "pkgutil", loading.__name__),
    "read": ("tokenize", "numba."),
}


def imports(modules: Iterable[str]) -> dict[str, str]:
    """Unstamped sources for those of `modules` whose versions are not in every key."""
    tops = {name.partition(".")[0] for name in modules} - loading.CORE_PACKAGES - sys.stdlib_module_names
    return {f"import:{top}": "" for top in sorted(tops) if not top.startswith("__")}


class Stamper(dict[str, str]):
    """Each source's stamp as of the first time that it is asked for."""

    def __missing__(self, source: str) -> str:
        self[source] = stamp(source)
        return self[source]


def stamp(source: str) -> str:
    kind, _, name = source.partition(":")
    try:
        if kind == "import":
            spec = loading.locate(name)
            places = list(spec.submodule_search_locations or [str(spec.origin)]) if spec else []
            theirs = places and loading.is_users(name, places[0])  # then its files are `read`
            return _text_digest(places) if theirs else _tree_digest(places)
        if kind == "list":
            return _text_digest(
                sorted(path.name for path in Path(name).iterdir() if path.name != "__pycache__")
            )
        if Path(name).is_file():
            return file_digest(name)
        return _tree_digest([name]) if kind == "path" and name else "absent"
    except OSError, ValueError:
        return "absent"


def file_digest(path: str | os.PathLike[str]) -> str:
    status = Path(path).stat()
    settled = time.time() - status.st_ctime > 2  # else a second edit might leave the same dates
    version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return (_remembered_digest if settled else _remembered_digest.__wrapped__)(str(path), version)


@cache
def _remembered_digest(path: str, version: tuple[int, ...]) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _tree_digest(tops: Iterable[str]) -> str:
    """By sizes and dates, since a library or a folder of data may hold gigabytes."""

    def files(top: str) -> Iterator[str]:
        if Path(top).is_file():
            yield top
        for folder, folders, names in os.walk(top):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__pycache__")))
            yield from (f"{folder}/{name}" for name in sorted(names) if STORE_NAME not in names)

    found = itertools.islice(itertools.chain.from_iterable(map(files, tops)), 50_000)
    return _text_digest([(name, (s := os.lstat(name)).st_size, s.st_mtime_ns) for name in found])


def _text_digest(value: Any) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


class Watch:
    """Python's audit events tell which files the code inside `with` opens, and which folders it lists."""

    _active: Watch | None = None

    def __init__(self, stamps: Stamps) -> None:
        self.stamps, self._written, self._started = stamps, set[Path](), time.time()

    def __enter__(self) -> Watch:
        _listen()
        Watch._active = self
        return self

    def __exit__(self, *error: Any) -> None:
        Watch._active = None
        outputs = {place for path in self._written for place in (path, *path.parents)}
        for source in self.stamps if outputs else ():
            kind, _, name = source.partition(":")
            if kind != "import" and Path(name).absolute() in outputs:
                self.stamps[source] = None

    def note(self, event: str, arguments: tuple[Any, ...], caller: str) -> None:
        kind, name = _KINDS[event], os.fsdecode(arguments[event == "os.rename"] or ".")
        if kind == "read" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
            kind = "write"
        if kind == "read" and name.endswith(".pyc"):
            name = source_from_cache(name)
        elif caller.startswith(_MACHINERY.get(kind, ())):
            return
        path, source = Path(name).absolute(), f"{kind}:{name}"
        if kind == "write":
            self._written.add(path)
        elif source not in self.stamps and not str(path).startswith(_IGNORED):
            made_here = {path, *path.parents} & self._written
            if not made_here and not (path.is_file() and path.stat().st_ctime > self._started):
                self.stamps[source] = stamp(source)


@cache
def _listen() -> None:
    """An audit hook cannot be removed, so there is one for the life of the process."""

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in _KINDS and (watch := Watch._active):
            Watch._active = None  # stamping opens files too
            try:
                with contextlib.suppress(OSError, TypeError, ValueError):  # such as a descriptor for a name
                    watch.note(event, arguments, str(sys._getframe(1).f_globals.get("__name__")))
            finally:
                Watch._active = watch

    sys.addaudithook(hook)
