"""The key of an environment or an agent: a digest of exactly what a run is given."""

import hashlib
import io
import os
import platform
import sys
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from types import CodeType, SimpleNamespace
from typing import Any, NamedTuple, TypeVar

import gymnasium as gym
import numpy as np

import sparse_bandit_agents
import sparse_bandit_envs
from sparse_bandit_envs import InputError, loading
from sparse_bandit_eval.store.overlay import members
from sparse_bandit_eval.store.snapshot import Named, Packer, Submodules, enum_attributes, is_compiled
from sparse_bandit_eval.store.sources import file_digest, imports

_LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "gymnasium")
_PLAYING = (
    "adapters/*.py",
    *(f"running/{name}.py" for name in ("generators", "loop", "metrics", "referee", "runner")),
    "store/overlay.py",
    "store/snapshot.py",
    "study/roster.py",
)


class Parcel(NamedTuple):
    key: str
    content: bytes  # the entry, and what it implies
    ours: bool  # whether it holds none of the user's code, so that its key says all
    path: list[str]  # the user's folders on sys.path
    own: tuple[str, ...]
    modules: tuple[str, ...]  # the files of the user's modules that it needs
    sources: dict[str, str]  # those that it names, with a stamp where the key depends on it


def pack(entry: Any, arguments: Mapping[str, Any], plain: Any, own: tuple[str, ...] = ()) -> Parcel:
    """`plain` is a built-in entry with its defaults filled in. It makes the key if all the code is ours."""
    try:
        implied: Any = {}, [], []
        while True:  # what is implied may imply more
            key = (digester := _Digester(own)).digest((entry, *implied))
            if list(map(len, implied)) == list(map(len, implied := digester.implied())):
                break
        viewed = {base for base, arrays in digester.arrays.items() if len(arrays) > 1}
        Packer(content := io.BytesIO(), own, viewed).dump((entry, *implied))
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"It cannot be sent to a worker ({error}). Create that object in __init__."
        ) from None
    homes = digester.homes.values()
    libraries = {home.name.partition(".")[0] for home in homes if home.library} - loading.CORE_PACKAGES
    ours = (
        bool(plain)
        and not digester.met_users_code
        and libraries <= {"pandas", "pyarrow", *sys.stdlib_module_names}
    )
    paths = [os.path.expanduser(v) for v in arguments.values() if isinstance(v, str | os.PathLike)]  # noqa: PTH111
    if ours:
        sources = {f"read:{path}": file_digest(path) for path in paths if os.path.isfile(path)}  # noqa: PTH113
        key = digest([plain, *sources.values()])
    else:
        variables = {word: os.environ[word] for word in sorted(digester.words - {"_"}) if word in os.environ}
        key = digest([key, variables])  # the shell sets `_` to each command
        paths += [word for word in sorted(digester.words) if _may_be_file(word)][:1000]
        sources = {f"path:{path}": "" for path in paths} | imports(digester.words & sys.modules.keys())
    folders = [str(Path(folder).resolve()) for folder in sys.path]
    folders = [folder for folder in folders if not loading.holds_libraries(folder)]
    modules = tuple(sorted(home.file for home in homes if home.importable and not home.library))
    return Parcel(key, content.getvalue(), ours, folders, own, modules, sources)


def by_content(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """A file's content is in the key, so of its name only the endings matter."""
    return {
        name: Path(value).suffixes
        if isinstance(value, str | os.PathLike) and os.path.isfile(os.path.expanduser(value))  # noqa: PTH111, PTH113
        else value
        for name, value in arguments.items()
    }


def digest(value: Any) -> str:
    return _Digester(()).digest(value)


class _Digester(Packer):
    """Pickles into a hash, without what varies between processes or when code moves within its file."""

    def __init__(self, own: tuple[str, ...]) -> None:
        self._hash = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self._hash.update), own)
        self.words: set[str] = set()
        self.met_users_code = False
        self.arrays: dict[int, set[int]] = {}  # by the id of the array that owns their memory
        self._classes: list[type] = []
        self._first: dict[str, str] = {}

    def implied(self) -> tuple[dict[str, Any], list[type], list[Named]]:
        """What the code can reach by no reference: Gymnasium ids, subclasses, and `module:name` in text."""
        words = sorted(self.words)
        registered = {word: gym.registry[word] for word in words if _is_users_id(word)}
        pairs = [word.rpartition(":")[::2] for word in words if names_code(word)]
        named = [Named(vars(sys.modules[module]), name) for module, name in pairs if sys.modules.get(module)]
        parents = self._classes if "__subclasses__" in self.words else []
        children: list[list[type]] = [type.__subclasses__(cls) for cls in parents]
        subclasses = list(dict.fromkeys(child for family in children for child in family))
        return registered, subclasses, [one for one in named if not self._home(one.namespace).library]

    def digest(self, value: Any) -> str:
        self.dump(value)
        return self._hash.hexdigest()[:32]

    def persistent_id(self, obj: Any) -> Any:
        kind = type(obj)
        if kind is str:
            self.words.add(obj)
            return self._first.setdefault(obj, obj)  # a pickle tells equal strings from identical ones
        if kind is CodeType:
            parts = "code consts names varnames argcount kwonlyargcount flags exceptiontable"
            return [getattr(obj, f"co_{part}") for part in parts.split()]
        if kind is TypeVar:  # its pickle holds a random id
            return [obj.__name__]
        if kind in (set, frozenset):
            return [kind.__name__, *sorted(obj, key=repr)]
        return 0 if kind is Submodules else None

    def reducer_override(self, obj: Any) -> Any:
        if is_compiled(obj) and not self._is_librarys(obj):
            return tuple, (obj.__wrapped__, getattr(obj, "targetoptions", None))
        if type(obj) is np.ndarray and not obj.dtype.hasobject:
            base = obj.base if type(obj.base) is np.ndarray and obj.base.flags.c_contiguous else obj
            self.arrays.setdefault(id(base), set()).add(id(obj))
        if (
            (torch := sys.modules.get("torch"))
            and isinstance(obj, torch.Tensor)
            and obj.layout is torch.strided
        ):
            content = obj.detach().cpu().reshape(-1).view(torch.uint8).numpy()  # its pickle holds an address
            return tuple, (content, obj.shape, str(obj.dtype), obj.requires_grad)
        if isinstance(obj, os.PathLike):
            self.words.add(str(obj))
        return super().reducer_override(obj)

    def _reduce_function(self, function: Any) -> Any:
        self.met_users_code = True
        return super()._reduce_function(function)

    def _reduce_class(self, cls: type) -> Any:
        self.met_users_code = True
        self._classes.append(cls)
        home = self._found_in(cls)
        state = self._state(vars(cls), members(cls), optional=home is not None), enum_attributes(cls)
        return tuple, (home, cls.__qualname__, cls.__bases__, type(cls)), state


def names_code(value: Any) -> bool:
    """Whether it has the form of `file.py:name` or `module:name`."""
    return isinstance(value, str) and ":" in value and value.rpartition(":")[2].isidentifier()


def _is_users_id(word: str) -> bool:
    entry_point = getattr(gym.registry.get(word), "entry_point", None)
    ours = isinstance(entry_point, str) and word in sparse_bandit_envs.ENVIRONMENTS
    return entry_point is not None and not ours


def _may_be_file(word: str) -> bool:
    plausible = len(word) < 1000 and word.isprintable() and not os.path.isdir(word)  # noqa: PTH112
    return plausible and ("." in word or os.path.isfile(word))  # noqa: PTH113


def library_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in _LIBRARIES}


def installation_on_disk() -> str:
    """The numerical libraries' versions, and those of our files that take part in a run."""
    roots = [Path(package.__path__[0]) for package in (sparse_bandit_envs, sparse_bandit_agents)]
    files = [file for root in roots for file in sorted(root.rglob("*.py"))]
    files.remove(roots[0] / "version.py")  # a new number alone changes no run
    files += [file for pattern in _PLAYING for file in sorted(Path(__file__).parents[1].glob(pattern))]
    return digest([library_versions(), [file_digest(file) for file in files]])


INSTALLATION = installation_on_disk()  # as this process imported it
