"""Users' code with the state that it has now, pickled so that any process can start a run from that state.

A user's module is imported where the run takes place, and the caller's functions, class attributes and
globals are laid over it. A script or a notebook cannot be imported, so its overlay lies on an empty module.
"""

import builtins
import contextlib
import contextvars
import dis
import enum
import functools
import io
import marshal
import sys
import threading
import types
from annotationlib import Format, ForwardRef, call_evaluate_function, get_annotations
from collections.abc import Container, Iterable, Mapping
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, NewType, TypeAliasType

import cloudpickle
import numpy as np

from sparse_bandit_envs import InputError, loading
from sparse_bandit_eval.store import overlay

_LOCKS = {type(kind()): kind for kind in (threading.Lock, threading.RLock)}
_CACHED = type(functools.cache(int))
_LAZY, _SENTINEL = getattr(types, "LazyImportType", None), getattr(builtins, "sentinel", None)  # from 3.15
_GLOBAL_OPERATIONS = ("LOAD_GLOBAL", "LOAD_NAME", "STORE_GLOBAL", "DELETE_GLOBAL")


class Submodules(list[str]):
    """Libraries' submodules that a script has imported. They come and go, so they are in no key."""


class Named(NamedTuple):
    """A global that something will look up by its module's name and its own."""

    namespace: dict[str, Any]
    name: str


class _Home:
    """The module that a function's globals live in."""

    def __init__(self, namespace: dict[str, Any], own: tuple[str, ...]) -> None:
        self.namespace, self.name = namespace, str(namespace.get("__name__"))
        top = self.name.partition(".")[0]
        package = getattr(sys.modules.get(top), "__dict__", {})
        self.file = str(package.get("__file__") or next(iter(package.get("__path__", ())), ""))
        known = getattr(sys.modules.get(self.name), "__dict__", None) is namespace and top != "__main__"
        built_in = top in sys.builtin_module_names
        self.library = known and (built_in or (bool(self.file) and not loading.is_users(top, self.file, own)))
        spec = loading.locate(top) if known and not self.library else None
        self.importable = self.library or (spec is not None and spec.origin == package.get("__file__"))

    def __reduce__(self) -> Any:
        if self.importable:
            return overlay.imported, (self.name, self.file)
        return overlay.blank, (self.name, self.namespace.get("__package__"))


class Packer(cloudpickle.Pickler):  # type: ignore[misc]
    """The packages named in `own` count as the user's even if they are installed.

    An array stays a view if the `id` of its base is in `viewed`.
    """

    def __init__(self, file: Any, own: tuple[str, ...], viewed: Container[int] = ()) -> None:
        super().__init__(file, protocol=5)
        self._own, self._viewed = own, viewed
        self._trial = False  # a trial pickles one value, and no module's state
        self.homes: dict[int, _Home] = {}
        self._errors: dict[int, tuple[Any, Exception | None]] = {}  # holding a value keeps its id its own
        self._singletons: dict[str, dict[int, str]] = {}

    def reducer_override(self, obj: Any) -> Any:
        kind = type(obj)
        if kind is Named:
            home = self._home(obj.namespace)
            state = self._state(obj.namespace, [obj.name], optional=home.importable)
            return overlay.publish, (home, state)
        if isinstance(obj, ModuleType) and not (home := self._home(vars(obj))).library:
            state = self._state(vars(obj), overlay.members(obj), optional=home.importable)
            return overlay.at, (home, ""), state, None, None, overlay.replace_members
        if (isinstance(obj, type) or kind in (FunctionType, _CACHED)) and not self._is_librarys(obj):
            if isinstance(obj, type):
                return self._reduce_class(obj)
            if kind is _CACHED:
                return overlay.cached, (obj.__wrapped__, obj.cache_parameters())
            if obj.__globals__ is vars(functools) and hasattr(obj, "registry"):
                state = dict(obj.registry)
                return (
                    functools.singledispatch,
                    (obj.__wrapped__,),
                    state,
                    None,
                    None,
                    overlay.fill_dispatcher,
                )
            return self._reduce_function(obj)
        if is_compiled(obj) and (found := self._found_in(obj)):  # the module's own copy compiles only once
            return overlay.at, (found, obj.__qualname__, obj.__wrapped__)
        return self._reduce_name(obj) or self._reduce_value(obj) or super().reducer_override(obj)

    def _reduce_name(self, obj: Any) -> Any:
        """Those that a plain pickle would send with a whole namespace, or look up in the script."""
        kind = type(obj)
        if kind is ForwardRef:
            return ForwardRef, (obj.__forward_arg__,)
        if kind not in (NewType, TypeAliasType, _SENTINEL):
            return None
        if self._home(getattr(sys.modules.get(obj.__module__), "__dict__", {})).importable:
            return None
        if kind is NewType:
            return kind, (obj.__name__, obj.__supertype__)
        if kind is TypeAliasType:
            return kind, (obj.__name__, call_evaluate_function(obj.evaluate_value, Format.FORWARDREF))
        return kind, (obj.__name__,)

    def _annotations(self, owner: Any) -> dict[str, Any]:
        """As an attribute to set, unless they cannot be sent."""
        annotations = get_annotations(owner, format=Format.FORWARDREF)
        return {"__annotations__": annotations} if annotations and not self._error(annotations) else {}

    def _reduce_value(self, obj: Any) -> Any:
        """Those that a plain pickle would refuse, or would cut off from what they belong to."""
        kind = type(obj)
        with contextlib.suppress(ValueError, LookupError):  # an empty cell, or a variable with no value
            if kind is CellType:
                return overlay.cell, (), (None, {"cell_contents": obj.cell_contents})
            if kind is contextvars.ContextVar:
                return overlay.context_variable, (obj.name, obj.get())
        if kind is CodeType:  # cloudpickle drops the file's name, which tracebacks and debuggers need
            return marshal.loads, (marshal.dumps(obj),)
        if kind in _LOCKS:
            return _LOCKS[kind], ()
        if isinstance(obj, threading.local):
            return threading.local.__new__, (kind,), (None, dict(vars(obj)))
        if kind is np.ndarray and id(obj.base) in self._viewed:
            offset = obj.ctypes.data - obj.base.ctypes.data
            return np.ndarray, (obj.shape, obj.dtype, obj.base, offset, obj.strides)
        if not callable(obj) and (name := self._singletons_of(str(kind.__module__)).get(id(obj))):
            return overlay.at, (sys.modules[kind.__module__], name)
        return None

    def _singletons_of(self, module: str) -> dict[int, str]:
        """A library's own objects, such as os.environ or a global generator. Each process has its own."""
        if module not in self._singletons:
            namespace = getattr(sys.modules.get(module), "__dict__", {})
            own = module != "builtins" and self._home(namespace).library
            self._singletons[module] = {id(value): name for name, value in namespace.items()} if own else {}
        return self._singletons[module]

    def _home(self, namespace: dict[str, Any]) -> _Home:
        if id(namespace) not in self.homes:
            self.homes[id(namespace)] = _Home(namespace, self._own)
        return self.homes[id(namespace)]

    def _found_in(self, obj: Any) -> _Home | None:
        """The importable module that holds `obj` under its own name."""
        with contextlib.suppress(AttributeError, KeyError):
            module = sys.modules[obj.__module__]
            if overlay.at(module, obj.__qualname__) is obj and (home := self._home(vars(module))).importable:
                return home
        return None

    def _is_librarys(self, obj: Any) -> bool:
        home = self._found_in(obj)
        return home.library if home else isinstance(obj, type) and obj.__module__ == "builtins"

    def _reduce_function(self, function: FunctionType) -> Any:
        home, (names, words) = self._home(function.__globals__), _vocabulary(function.__code__)
        fields = ["__defaults__", "__kwdefaults__", "__dict__", "__module__", "__name__", "__qualname__"]
        attributes = {name: getattr(function, name) for name in fields} | self._annotations(function)
        looks_itself_up = "modules" in words and not {"__name__", "__main__"}.isdisjoint(words)
        if looks_itself_up or {"globals", "eval"} & set(names):  # any global may be meant
            public = {n: v for n, v in home.namespace.items() if not n.startswith("_")}
            names += tuple(n for n, v in public.items() if not self._error(_resolved(v)))
        used = self._state(home.namespace, () if home.library else names, home.importable)
        package = home.namespace.get("__package__")
        named = [sys.modules.get(name) for word in words for name in (word, f"{package}.{word}")]
        homes = [(module, self._home(vars(module))) for module in named if isinstance(module, ModuleType)]
        lazy = [module for module, its in homes if its.importable and not its.library and not self._trial]
        submodules = Submodules(_submodules(() if home.importable else used.values(), words))
        state = home, used, attributes, submodules, looks_itself_up and not home.importable, lazy
        arguments = function.__code__, home, function.__closure__
        return overlay.function, arguments, state, None, None, overlay.fill_function

    def _reduce_class(self, cls: type) -> Any:
        is_enum, members = issubclass(cls, enum.Enum), overlay.members(cls)
        if home := self._found_in(cls):
            names = [name for name, value in members.items() if not is_enum or type(value) is FunctionType]
            state, fill = (
                self._state(members, names, optional=True),
                overlay.lay_over if is_enum else overlay.replace_members,
            )
            return overlay.at, (home, cls.__qualname__, cls.__bases__, type(cls)), state, None, None, fill
        build, (*arguments, _, extra), content, _, _, filler = super().reducer_override(cls)
        content[0].update(self._annotations(cls))  # cloudpickle drops those not yet evaluated
        if is_enum:
            content, filler = (filler, content, enum_attributes(cls)), overlay.fill_enum
        # With no tracking id, it is a new class.
        return build, (*arguments, None, extra), content, None, None, filler

    def _state(self, namespace: Mapping[str, Any], names: Iterable[str], optional: bool) -> dict[str, Any]:
        """Where a value is `optional`, importing its module can make it instead."""
        state = {} if self._trial else {n: _resolved(namespace[n]) for n in names if n in namespace}
        for name, value in state.items():
            if (error := self._error(value)) and not optional:
                raise InputError(
                    f"It uses {name}, which cannot be sent to a worker ({error}). Create that object in "
                    "__init__, or move it and the code that uses it from the script into a module."
                )
            state[name] = overlay.Unsent(type(value).__name__) if error else value
        return state

    def _error(self, value: Any) -> Exception | None:
        """What pickling `value` alone would raise."""
        if self._trial:
            return None
        if id(value) not in self._errors:
            trial = Packer(io.BytesIO(), self._own)
            trial._trial, trial.homes, trial._singletons = True, dict(self.homes), self._singletons
            try:
                self._errors[id(value)] = value, trial.dump(value)
            except Exception as error:
                self._errors[id(value)] = value, error
        return self._errors[id(value)][1]


def _resolved(value: Any) -> Any:
    """What a lazy import stands for. One that fails is left for the run, which may never reach it."""
    if type(value) is _LAZY:
        with contextlib.suppress(Exception):
            return value.resolve()
    return value


def enum_attributes(cls: Any) -> dict[str, Any]:
    members = getattr(cls, "__members__", {}).items()
    return {
        name: {k: v for k, v in vars(member).items() if not k.startswith("_")} for name, member in members
    }


def is_compiled(obj: Any) -> bool:
    return str(type(obj).__module__).startswith(("numba.", "jaxlib.")) and hasattr(obj, "__wrapped__")


@functools.lru_cache(4096)
def _vocabulary(code: CodeType) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The globals that `code` uses, and all of its names and texts."""
    names = {step.argval for step in dis.get_instructions(code) if step.opname in _GLOBAL_OPERATIONS}
    words = {*code.co_names, *(constant for constant in code.co_consts if isinstance(constant, str))}
    for inner in (_vocabulary(constant) for constant in code.co_consts if isinstance(constant, CodeType)):
        names, words = names.union(inner[0]), words.union(inner[1])
    return tuple(sorted(names)), tuple(sorted(words))


def _submodules(values: Iterable[Any], words: Iterable[str]) -> list[str]:
    names = [value.__name__ for value in values if isinstance(value, ModuleType)]
    for parent in names:  # which grows
        names += [name for word in words if (name := f"{parent}.{word}") in sys.modules]
    return [name for name in names if "." in name]
