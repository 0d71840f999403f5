"""An experiment written down, so that somebody else can run it."""

import json
import os
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from sparse_bandit_envs import ENVIRONMENTS, checks, loading
from sparse_bandit_eval.study.experiment import Entry, Experiment
from sparse_bandit_eval.study.files import with_paths
from sparse_bandit_eval.study.roster import Entrant, constructor, find_env
from sparse_bandit_eval.study.tasks import entry_scope

MAX_NUMBERS = 100_000


class _Unwritable(Exception):
    pass


def written_down(experiment: Experiment) -> str:
    """JSON of the `settings`, with absolute paths, and of why anything was `left_out`."""
    settings = experiment.model_dump(exclude={"envs", "agents", "metrics"}, exclude_none=True)
    if experiment.seeds == list(range(len(experiment.seeds))):
        settings["seeds"] = len(experiment.seeds)
    left_out = {}
    for section in ("metrics", "envs", "agents"):
        settings[section] = {}
        for label, entry in getattr(experiment, section).items():
            try:
                settings[section][label] = _name(entry) if section == "metrics" else _table(entry, section)
            except _Unwritable as reason:
                left_out[f"{section}.{label}"] = str(reason)
    for table in settings["agents"].values():
        if "only" in table:
            table["only"] = [label for label in table["only"] if label in settings["envs"]]
    return json.dumps({"settings": with_paths(settings, Path.cwd(), os.path.abspath), "left_out": left_out})


def as_toml(recipe: str, versions: dict[str, str], folder: Path) -> str:
    """The file to keep in `folder`."""
    settings, left_out = json.loads(recipe).values()
    notes = ["To repeat this experiment: sparse-bandits run THIS_FILE", ""]
    notes += [f"It ran with {name} {version}." for name, version in versions.items()]
    notes += [f"Left out: {place}, because {reason}." for place, reason in left_out.items()]
    nearby = with_paths(settings, folder, lambda path: os.path.relpath(path, folder))
    heading = "".join(f"# {' '.join(note.split())}".rstrip() + "\n" for note in notes)
    return "".join(c if c.isprintable() or c == "\n" else "?" for c in heading) + "\n" + tomli_w.dumps(nearby)


def _table(entry: Entry, section: str) -> dict[str, Any]:
    target, arguments = entry.id, entry.arguments
    if isinstance(target, partial) and not target.args:
        swept = {name for grid in entry.grids for name in grid}
        arguments = {name: value for name, value in target.keywords.items() if name not in swept} | arguments
        target = target.func
    if section == "envs" and isinstance(target, str) and ":" not in target:
        with entry_scope(section):
            if find_env(target).id not in ENVIRONMENTS:
                raise _Unwritable(f"{target} is registered by your script. Name it as module:{target}")
    if any(value is None for value in arguments.values()):  # TOML has no None, but a default needs no line
        with entry_scope(section):
            callee = constructor(find_env(target)) if section == "envs" else Entrant(target).factory()
        defaults = {name for name, p in checks.signature(callee).parameters.items() if p.default is None}
        arguments = {name: v for name, v in arguments.items() if v is not None or name not in defaults}
    keys = {name: getattr(entry, name) for name in type(entry).model_fields if name != "id"}
    keys = {name: value for name, value in keys.items() if value is not None and value != {}}
    if told := keys.pop("told", None):
        keys |= {"told": fields} if (fields := told.model_dump(exclude_unset=True)) else {}
    return {"id": _name(target)} | {name: _value(name, value) for name, value in (arguments | keys).items()}


def _name(target: Any) -> str:
    if isinstance(target, str):
        return target
    name, module = getattr(target, "__qualname__", type(target).__name__), getattr(target, "__module__", "")
    file = getattr(sys.modules.get(module), "__file__", None)
    if module == "__main__" or not file or getattr(sys.modules[module], name, None) is not target:
        raise _Unwritable(f"{name} is made in a script, a notebook or a function. Put it in a module")
    return f"{file if '.' not in module and loading.is_users(module, file) else module}:{name}"


def _value(name: str, value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        if value.size > MAX_NUMBERS:
            raise _Unwritable(
                f"its {name} has {value.size:,} numbers, and at most {MAX_NUMBERS:,} are written here. "
                "Save it with numpy.save, and pass the file's path"
            )
        value = value.tolist()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if type(value) in (bool, int, float, str):
        return value
    if type(value) in (list, tuple, range):
        return [_value(name, item) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _value(f"{name}.{key}", item) for key, item in value.items()}
    if hasattr(value, "to_csv"):
        raise _Unwritable(
            f"its {name} is a {type(value).__name__}. Save it with to_csv(path, index=False), "
            "and pass the path"
        )
    raise _Unwritable(f"its {name} is a value that TOML cannot hold ({type(value).__name__})")
