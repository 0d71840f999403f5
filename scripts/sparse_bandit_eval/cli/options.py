"""From the command line's options to an experiment's settings."""

import ast
import re
import tomllib
from pathlib import Path
from typing import Any

from sparse_bandit_envs import InputError, checks
from sparse_bandit_eval.study.experiment import AgentEntry, Entry, Experiment
from sparse_bandit_eval.study.files import read_experiment
from sparse_bandit_eval.study.roster import constructor, find_env
from sparse_bandit_eval.study.tasks import entry_scope

DEMO = "demo"
_SYMBOLS = {
    "horizon": "n",
    "n_arms": "K",
    "epsilon": "ε",
    "kappa": "κ",
    "noise_std": "σ",
    "arm_correlation": "ρ",
}


def assignments(option: str, texts: list[str]) -> dict[str, Any]:
    """NAME=VALUE pairs. A value is read as in TOML or Python, and is otherwise text."""
    pairs = {}
    for text in texts:
        name, equals, value = text.partition("=")
        if not name or not equals:
            raise InputError(f"{option} {text!r} has no value. Write {option} NAME=VALUE.")
        pairs[name.strip()] = _value(value.strip())
    return pairs


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        pass
    try:
        return ast.literal_eval(text)
    except ValueError, SyntaxError:
        return text


def experiment_settings(
    source: str | None,
    envs: list[str],
    agents: list[str],
    sets: list[str],
    sweeps: list[str],
    params: list[str],
) -> dict[str, Any]:
    """`--env` replaces the environments. `--agent` adds to the agents, except with `--env` or a suite."""
    experiment = Experiment.parse(read_experiment(source or DEMO))
    if agents and (experiment.suite or (envs and not source)):
        experiment.agents = {}
    if envs:
        experiment.envs = {}
        if not source:
            experiment.title, experiment.seeds = Experiment().title, Experiment().seeds
    for name in envs:
        _add(experiment.envs, Entry(id=name))
    for name in agents:
        _add(experiment.agents, AgentEntry(id=name))
    if agents and experiment.suite:
        experiment.title = f"{', '.join(experiment.agents)} on the benchmark suite"

    fixed = assignments("--set", sets)
    swept = Entry.parse({"id": "", "sweep": assignments("--sweep", sweeps)} | fixed).sweep
    labels = {label: label for label in experiment.envs}
    for name in (*fixed, *swept):
        for label in [label for label in labels if _takes(label, experiment.envs[label], name)] or labels:
            labels[label] = _override(labels[label], experiment.envs[label], name, fixed, swept)
    experiment.envs = _relabelled(experiment.envs, labels)
    renamed = dict(zip(labels, experiment.envs, strict=True))
    for entry in experiment.agents.values():
        entry.only = entry.only and [renamed.get(label, label) for label in entry.only]

    labels = {label: label for label in experiment.agents}
    for name, value in assignments("--param", params).items():
        label, _, parameter = name.rpartition(".")
        if label not in labels:
            raise InputError(f"--param takes AGENT.NAME=VALUE. {checks.unknown('agent', label, labels)}")
        labels[label] = _override(labels[label], experiment.agents[label], parameter, {parameter: value}, {})
    return dict(experiment) | {"agents": _relabelled(experiment.agents, labels)}


def metrics(names: list[str]) -> dict[str, Any]:
    return Experiment.parse({"metrics": names}).metrics


def _add(entries: dict[str, Any], entry: Entry) -> None:
    label = re.split("[:/]", name := str(entry.id))[-1]
    entries[label if entries.get(label, entry) == entry else name] = entry


def _takes(label: str, entry: Entry, name: str) -> bool:
    with entry_scope(f"envs.{label}"):
        parameters = checks.signature(constructor(find_env(entry.id))).parameters
    return name in (*parameters, "batch", "delay") or any(
        p.kind is p.VAR_KEYWORD for p in parameters.values()
    )


def _override(label: str, entry: Entry, name: str, fixed: dict[str, Any], swept: dict[str, Any]) -> str:
    """Change the entry, and return a label that no longer states the old value."""
    old = entry.arguments.pop(name, None)
    for grid in entry.grids:
        grid.pop(name, None)
    if name in swept:
        entry.sweep = entry.sweep | {name: swept[name]}
    elif name in type(entry).model_fields:
        setattr(entry, name, getattr(entry.parse({"id": "", name: fixed[name]}), name))
    else:
        entry.arguments[name] = fixed[name]
    new = "swept" if name in swept else str(fixed[name])
    statement = rf"(?<!\w)((?:{re.escape(name)}|{_SYMBOLS.get(name, re.escape(name))}) ?= ?)[-\w.]+"
    restated, count = re.subn(statement, lambda found: found[1] + new, label)
    states_old = isinstance(old, int | float | str) and re.search(
        rf"(?<![\d.]){re.escape(str(old))}(?![\d])", label
    )
    return f"{label}, now {name} = {new}" if states_old and not count and str(old) != new else restated


def _relabelled(entries: dict[str, Any], labels: dict[str, str]) -> dict[str, Any]:
    """Labels that have come to read alike are numbered."""
    new = list(labels.values())
    unique = [
        f"{label} #{place}" if new.count(label) > 1 else label for place, label in enumerate(new, start=1)
    ]
    return dict(zip(unique, entries.values(), strict=True))


def default_folder(source: str | None, envs: list[str]) -> Path:
    return Path("results", Path(source).stem if source else re.split("[:/]", envs[0])[-1] if envs else DEMO)
