"""Opening a snapshot: laying the caller's state over the user's modules, and taking it off again."""

import contextlib
import contextvars
import functools
import importlib
import pickle
import sys
from collections.abc import Iterator
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import gymnasium as gym

from sparse_bandit_envs import InputError, loading

_before: dict[Any, dict[str, Any]] = {}  # each overlaid module's or class's own attributes
_registered: list[tuple[str, Any, Any]] = []  # each overlaid Gymnasium id, its copy, and what that hides


class Unsent(NamedTuple):
    """In place of what cannot be pickled, and which importing its module must therefore make."""

    kind: str


@contextlib.contextmanager
def isolated(*own: str) -> Iterator[None]:
    """Whatever is loaded or unpacked inside is gone afterwards, so the next entry or run starts clean."""
    path, present = list(sys.path), loading.loaded_by_us()
    with loading.from_source(*own):
        try:
            yield
        finally:
            sys.path[:] = path
            for name in (loaded := loading.loaded_by_us().keys() - present.keys()):
                parent, _, child = name.rpartition(".")
                if parent in sys.modules and parent not in loaded:  # or `from parent import child` finds it
                    vars(sys.modules[parent]).pop(child, None)
                del sys.modules[name]
            while _registered:
                name, spec, hidden = _registered.pop()
                if hidden and gym.registry.get(name) is spec:
                    gym.registry[name] = hidden
            while _before:
                owner, attributes = _before.popitem()
                for name in vars(owner).keys() - attributes.keys():
                    delattr(owner, name)
                for name, value in attributes.items():
                    if vars(owner).get(name, _before) is not value:
                        setattr(owner, name, value)


def unpack(content: bytes, path: list[str]) -> Any:
    """Call it inside `isolated`, unless it holds none of the user's code and `path` is empty."""
    if path:
        loading.put_first(path)
    contents = pickle.loads(content)
    _registered.extend((name, spec, gym.registry.get(name)) for name, spec in contents[1].items())
    gym.registry.update(contents[1])
    return contents


def members(owner: Any) -> dict[str, Any]:
    """A class's or a module's own attributes, without Python's bookkeeping."""
    methods = (FunctionType, classmethod, staticmethod)
    return {
        name: value
        for name, value in vars(owner).items()
        if not name.startswith(("__", "_abc_"))
        or (isinstance(value, methods) and not name.startswith("__annotate"))
    }


def imported(name: str, file: str) -> ModuleType:
    module, package = sys.modules.get(name), sys.modules.get(name.partition(".")[0])
    return module if module and getattr(package, "__file__", file) == file else loading.load_module(name)


def blank(name: str, package: str | None) -> ModuleType:
    vars(module := ModuleType(name)).update(__package__=package, __builtins__=__builtins__)
    return module


def at(owner: Any, qualname: str, *carried: Any) -> Any:
    """`carried` came along only so that its state is laid over too."""
    return functools.reduce(getattr, filter(None, qualname.split(".")), owner)


def lay_over(owner: Any, values: dict[str, Any]) -> None:
    if values:
        _before.setdefault(owner, dict(vars(owner)))
    for name, value in values.items():
        if not isinstance(value, Unsent):
            setattr(owner, name, value)
        elif type(vars(owner).get(name)).__name__ != value.kind:
            raise InputError(
                f"{owner.__name__}.{name} cannot be pickled for a worker. Create it in __init__."
            )


def publish(home: ModuleType, values: dict[str, Any]) -> None:
    lay_over(home, values)
    if sys.modules.get(home.__name__) is not home:  # a script's
        loading.stand_in(home)


def replace_members(owner: Any, values: dict[str, Any]) -> None:
    lay_over(owner, values)
    for name, value in members(owner).items() if values else ():
        if name not in values and not isinstance(value, ModuleType):
            delattr(owner, name)


def fill_enum(cls: Any, state: Any) -> None:
    fill_class, class_state, attributes = state
    fill_class(cls, class_state)
    for name, own in attributes.items():
        vars(cls[name]).update(own)


def function(code: CodeType, home: ModuleType, closure: Any) -> FunctionType:
    return FunctionType(code, vars(home), closure=closure)


def fill_function(function: FunctionType, state: Any) -> None:
    home, used, attributes, submodules, looks_itself_up, _ = state
    lay_over(home, used)
    for name, value in attributes.items():
        setattr(function, name, value)
    for name in submodules:
        importlib.import_module(name)
    if looks_itself_up:
        loading.stand_in(home)


def cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def fill_dispatcher(dispatcher: Any, registry: dict[type, Any]) -> None:
    for kind, implementation in registry.items():
        dispatcher.register(kind, implementation)


def cell() -> CellType:
    return CellType()


def context_variable(name: str, value: Any) -> Any:
    return contextvars.ContextVar(name, default=value)
