"""From an experiment to its cells and their tasks. Every mistake that can be found early is refused here."""

import dataclasses
import inspect
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from sparse_bandit_envs import InputError, Problem, __version__, checks
from sparse_bandit_eval.store import identity
from sparse_bandit_eval.store.identity import Parcel
from sparse_bandit_eval.store.records import Candidate, Cell, Plan
from sparse_bandit_eval.study.experiment import FIRST_TUNING_SEED, MAX_RUNS, AgentEntry, Experiment
from sparse_bandit_eval.study.files import read_experiment
from sparse_bandit_eval.study.recipe import written_down
from sparse_bandit_eval.study.roster import Entrant, constructor, find_env
from sparse_bandit_eval.study.tasks import (
    Task,
    entry_scope,
    first_problem,
    pack_agent,
    pack_env,
    pack_metric,
    unwrapped,
)

MAX_POINTS = 10_000


class _Venue(NamedTuple):
    """An environment at one point of its sweep."""

    parcel: Parcel
    rules: dict[str, Any]  # its other part of a Task
    problem: Problem | None  # at the first tuning seed, if some agent's grid may follow its scales
    fields: dict[str, Any]  # its part of a Cell


def make_plan(experiment: Experiment) -> tuple[Plan, dict[str, Task]]:
    """The plan, and the task behind each of its candidates' identities."""
    _check_whole(experiment)
    venues, tasks, metrics = list(_venues(experiment)), dict[str, Task](), dict[str, Parcel]()
    for name, metric in experiment.metrics.items():
        with entry_scope(f"metrics.{name}"):
            metrics[name] = pack_metric(metric)
    cells: list[list[Cell]] = [[] for _ in venues]
    for label, entry in experiment.agents.items():
        with entry_scope(f"agents.{label}"):
            lineup = _Lineup(entry, experiment)
            for (venue, row), point in itertools.product(
                zip(venues, cells, strict=True), _points(entry.sweep)
            ):
                if entry.only is None or venue.fields["env"] in entry.only:
                    row.append(lineup.cell(label, point, venue, tasks))
    plan = Plan(
        title=experiment.title,
        suite=_ranked_suite(experiment),
        seeds=experiment.seeds,
        tuning=f"Tuned values won a race of at most {experiment.tuning_runs:,} runs on separate seeds.",
        metrics={name: parcel.key for name, parcel in metrics.items()},
        recipe=written_down(experiment),
        versions={"sparse-bandits": __version__} | identity.library_versions(),
        cells=[cell for row in cells for cell in row],
    )
    _check_tuning(experiment, plan)
    return plan, {key: task._replace(metrics=tuple(metrics.values())) for key, task in tasks.items()}


def _check_whole(experiment: Experiment) -> None:
    if identity.installation_on_disk() != identity.INSTALLATION:
        raise InputError("sparse-bandits or a library has changed since it was imported. Restart Python.")
    for section in ("envs", "agents"):
        if not getattr(experiment, section):
            raise InputError(f"The experiment has no {section}. Add at least one.")
    pairs = 0
    for entry in experiment.agents.values():
        for label in experiment.envs if entry.only is None else entry.only:
            checks.choice("environment label in `only`", label, experiment.envs)
            pairs += _count(entry.sweep) * _count(experiment.envs[label].sweep)
    if not pairs:
        raise InputError("No agent plays any environment. Check the agents' `only` lists.")
    _check_size(pairs * len(experiment.seeds))


def _check_tuning(experiment: Experiment, plan: Plan) -> None:
    sizes = [len(cell.candidates) for cell in plan.cells if len(cell.candidates) > 1]
    budget, most = experiment.tuning_runs, experiment.tuning_seeds or experiment.tuning_runs
    _check_size(len(plan.cells) * len(plan.seeds) + sum(min(budget, size * most) for size in sizes))
    if sizes and any(0 <= seed - FIRST_TUNING_SEED < most for seed in plan.seeds):
        raise InputError("Seeds from 2³¹ are kept for tuning. Report on smaller ones.")


def _check_size(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"That is {runs:,} runs, and the limit is {MAX_RUNS:,}. Split the experiment.")


def _ranked_suite(experiment: Experiment) -> str | None:
    """The suite's version, if every environment is one of its tasks, unchanged."""
    if experiment.suite is None:
        return None
    official = Experiment.parse(read_experiment("suite"))
    unchanged = all(repr(official.envs.get(label)) == repr(env) for label, env in experiment.envs.items())
    return official.suite if unchanged else None


def _venues(experiment: Experiment) -> Iterator[_Venue]:
    tuned = any((experiment.tune if a.tune is None else a.tune) is True for a in experiment.agents.values())
    for label, entry in experiment.envs.items():
        for point, shown in _points(entry.sweep):
            with entry_scope(f"envs.{label}"):
                lateness = _take_lateness(entry.id, arguments := entry.arguments | point)
                parcel, env, horizon = pack_env(entry.id, arguments)
                problem = first_problem(env, FIRST_TUNING_SEED) if tuned else None
                name = find_env(entry.id).id if parcel.ours and isinstance(entry.id, str) else entry.id
            fields = {"env": label, "env_call": _call(name, entry.arguments), "env_point": shown}
            description = str(getattr(env.unwrapped, "description", ""))
            yield _Venue(
                parcel,
                lateness | {"horizon": horizon},
                problem,
                fields | {"horizon": horizon, "description": description},
            )


def _take_lateness(target: Any, arguments: dict[str, Any]) -> dict[str, Any]:
    """Remove `batch` and `delay` from `arguments`, unless the environment has an argument of that name."""
    lateness = {}
    for name, least in {"batch": 1, "delay": 0}.items():
        if name in arguments and name not in checks.signature(constructor(find_env(target))).parameters:
            lateness[name] = checks.integer(name, arguments.pop(name), least)
    if lateness.get("batch", 1) > 1 and lateness.get("delay"):
        raise InputError("batch and delay are two ways for rewards to be late. Keep one.")
    return lateness


class _Lineup:
    """One agent's entry, as the candidates that it fields on each environment."""

    def __init__(self, entry: AgentEntry, experiment: Experiment) -> None:
        self._entry, self._experiment, self._factory = entry, experiment, Entrant(entry.id).factory()
        self._tune = experiment.tune if entry.tune is None else entry.tune
        self._parcels: dict[str, Parcel] = {}

    def cell(self, label: str, point: _Point, venue: _Venue, tasks: dict[str, Task]) -> Cell:
        entry, fixed = self._entry, self._entry.arguments | point.values
        settings, default = self._settings(fixed, venue.problem)
        if len(settings) > max(1, budget := self._experiment.tuning_runs):
            raise InputError(
                f"{len(settings):,} candidates cannot race in {budget:,} runs. Raise tuning_runs."
            )
        candidates = []
        for values, shown in settings:
            # A grid may follow the problem, and only scalars are told apart by how they read.
            scalars = all(np.isscalar(value) for value in values.values())
            if (name := repr((point.shown, shown, scalars or venue.parcel.key))) not in self._parcels:
                self._parcels[name] = pack_agent(entry.id, self._factory, fixed | values, entry.told_fields)
            task = Task(venue.parcel, self._parcels[name], self._experiment.timeout, **venue.rules)
            tasks[key := task.identity] = task
            candidates.append(Candidate(values=shown, key=key))
        return Cell(
            agent=label,
            agent_call=_call(
                entry.id, entry.arguments | ({"told": told} if (told := entry.told_fields) else {})
            ),
            agent_point=point.shown,
            candidates=candidates,
            default=default,
            chosen=0 if len(candidates) == 1 else None,
            **venue.fields,
        )

    def _settings(self, fixed: dict[str, Any], problem: Problem | None) -> tuple[list[_Point], int | None]:
        """The values to try, and which of them is the agent's default if that takes part."""
        if self._tune is not True:
            return _points(self._tune or {}), None
        assert problem is not None
        fixed = getattr(self._factory, "keywords", {}) | fixed
        declared = {} if fixed.get("theory") else getattr(unwrapped(self._factory), "grid", {})
        if callable(declared):
            declared = declared(dataclasses.replace(problem, **self._entry.told_fields))
        grid = AgentEntry.parse({"id": "", "tune": declared}).grids[1]
        points = _points({name: values for name, values in grid.items() if name not in fixed})
        defaults = {name: p.default for name, p in checks.signature(self._factory).parameters.items()}
        if any(defaults.get(name) is inspect.Parameter.empty for name in points[0].values):
            return points, None
        # None stands for a default that the agent works out for itself.
        default = {
            name: None if defaults.get(name) is None else _plain(defaults[name]) for name in points[0].values
        }
        if default in (shown := [point.shown for point in points]):
            return points, shown.index(default)
        return [_Point({}, default), *points], 0


class _Point(NamedTuple):
    values: dict[str, Any]
    shown: dict[str, Any]  # as the scalars that tables and the store can hold


def _count(grid: dict[str, list[Any]]) -> int:
    return math.prod(map(len, grid.values()))


def _points(grid: dict[str, list[Any]]) -> list[_Point]:
    if _count(grid) > MAX_POINTS:
        raise InputError(f"The grid has {_count(grid):,} points, and the limit is 10,000. Use fewer values.")
    axes = [
        list(zip(values, _distinct([_plain(v) for v in values]), strict=True)) for values in grid.values()
    ]
    return [
        _Point(*({name: pair[side] for name, pair in zip(grid, pairs, strict=True)} for side in (0, 1)))
        for pairs in itertools.product(*axes)
    ]


def _distinct(shown: list[Any]) -> list[Any]:
    """Two lambdas, or two long arrays, read alike, and the tables must still tell them apart."""
    if len(set(map(str, shown))) == len(shown):
        return shown
    return [f"{text} #{place}" for place, text in enumerate(shown, start=1)]


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist() if value.size <= 100 else f"an array of shape {value.shape}"
    if isinstance(value, bool | int | float | str | Path):
        return str(value) if isinstance(value, Path) else value
    if isinstance(value, partial):
        return f"partial({_call(value.func, dict(enumerate(value.args)) | value.keywords)})"
    text = " ".join(str(getattr(value, "__name__", value)).split())
    text = type(value).__name__ if " at 0x" in text else text
    return text if len(text) <= 60 else f"{text[:50]}…"


def _call(target: str | Callable[..., Any], arguments: Mapping[Any, Any]) -> str:
    return ", ".join([_plain(target), *(f"{name}={_plain(value)}" for name, value in arguments.items())])
