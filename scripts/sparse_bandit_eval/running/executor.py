"""Bringing a store up to date with a plan: check what it holds, tune, and run what it lacks."""

import contextlib
import time
from collections.abc import Generator, Iterable, Iterator

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from sparse_bandit_envs.arrays import Floats
from sparse_bandit_eval.running.evidence import Evidence, measure_identity
from sparse_bandit_eval.running.runner import Played
from sparse_bandit_eval.running.sandbox import Job
from sparse_bandit_eval.running.tuning import Race
from sparse_bandit_eval.running.workers import PULSE, Pool
from sparse_bandit_eval.store.database import Store
from sparse_bandit_eval.store.identity import Parcel
from sparse_bandit_eval.store.outcome import Outcome, accident
from sparse_bandit_eval.store.records import Candidate, Plan
from sparse_bandit_eval.store.sources import Stamps
from sparse_bandit_eval.study.experiment import FIRST_TUNING_SEED
from sparse_bandit_eval.study.tasks import Task

_NOT_REPEATED = accident("Played again to be measured, the run came out differently. Run with --fresh.")


class Executor:
    """The candidates in `plan` come with their identities, and get the keys that their runs go under."""

    def __init__(self, plan: Plan, tasks: dict[str, Task], store: Store, pool: Pool, progress: bool) -> None:
        self._plan, self._store, self._pool, self._progress = plan, store, pool, progress
        self._evidence = Evidence(store, tasks)
        self.tasks = tasks
        self.executed = self.replayed = 0

    def settle_keys(self, fresh: bool) -> None:
        if fresh:
            self._store.renew(self.tasks)
        self._evidence.renew_changed()
        self._evidence.renew_refuted(self._plan.cells, self._plan.seeds, self._replay)
        keys = {identity: self._store.key(identity) for identity in self.tasks}
        self.tasks = {keys[identity]: task for identity, task in self.tasks.items()}
        for candidate in (candidate for cell in self._plan.cells for candidate in cell.candidates):
            candidate.key = keys[candidate.key]

    def _replay(self, jobs: list[Job]) -> dict[str, Played]:
        self.replayed += len(jobs)
        with contextlib.closing(self._play("Checking", jobs, len(jobs))) as ended:
            return {job.key: played for job, played in filter(None, ended)}

    def tune(self, runs: int, most_seeds: int | None) -> None:
        cells = [cell for cell in self._plan.cells if len(cell.candidates) > 1]
        races = [(cell, Race(len(cell.candidates), runs, most_seeds, cell.default)) for cell in cells]
        while races:
            wanted: dict[str, set[int]] = {}
            for cell, race in races:
                for index in race.field:
                    wanted.setdefault(cell.candidates[index].key, set()).update(_tuning_seeds(race))
            missing = {
                key: seeds - self._store.settled_seeds(key, failures=True) for key, seeds in wanted.items()
            }
            self._complete("Tuning", missing, measuring=False)
            for cell, race in races:
                heat = {index: self._score(cell.candidates[index], race) for index in race.field}
                race.finish_heat({index: row for index, row in heat.items() if np.isfinite(row).all()})
                unsupported = (index for index, c in enumerate(cell.candidates) if not c.failure)
                if not race.field:
                    cell.chosen = next(unsupported, None) if race.winner is None else race.winner
            races = [(cell, race) for cell, race in races if race.field]
        for cell in self._plan.cells:
            if cell.chosen is not None:
                key = cell.candidates[cell.chosen].key
                keys = [self._measure_key(key, metric) for metric in self.tasks[key].metrics]
                cell.measures = dict(zip(self._plan.metrics, keys, strict=True))

    def _score(self, candidate: Candidate, race: Race) -> Floats:
        outcomes = self._store.outcomes(candidate.key, _tuning_seeds(race))
        regrets = np.array([o.regrets[-1] if o.status == "ok" else np.inf for o in outcomes])
        candidate.seeds, candidate.mean = race.seeds, float(regrets.mean())
        if failed := [outcome for outcome in outcomes if outcome.status == "failed"]:
            candidate.failure, candidate.traceback = failed[0].message, failed[0].traceback
        return regrets

    def _measure_key(self, key: str, metric: Parcel) -> str:
        return self._store.key(measure_identity(key, metric))

    def run(self) -> None:
        """Play each reported run that is missing or has failed, or that lacks a metric."""
        missing = {}
        for cell in self._plan.cells:
            if cell.chosen is not None:
                keys = cell.candidates[cell.chosen].key, *cell.measures.values()
                missing[keys[0]] = set(self._plan.seeds) - set.intersection(
                    *map(self._store.settled_seeds, keys)
                )
        self._complete("Running", missing, measuring=True)

    def _complete(self, stage: str, missing: dict[str, set[int]], measuring: bool) -> None:
        """Runs that end within one pulse share a transaction, which waits for the disk."""
        rows: list[tuple[str, int, Outcome]] = []
        count, saved_at = sum(map(len, missing.values())), 0.0
        try:
            with contextlib.closing(self._play(stage, self._jobs(missing, measuring), count)) as ended:
                for result in ended:
                    if result:
                        rows += self._rows(*result)
                        self.executed += 1
                    if rows and time.monotonic() > saved_at + PULSE:
                        self._store.save(rows, self._evidence.news)
                        rows, self._evidence.news, saved_at = [], {}, time.monotonic()
        finally:
            if rows:
                self._store.save(rows, self._evidence.news)

    def _jobs(self, missing: dict[str, set[int]], measuring: bool) -> Iterator[Job]:
        """In an order that lets the agents on one environment at one seed share its draws."""
        by_env: dict[str, list[str]] = {}
        for key in missing:
            by_env.setdefault(self.tasks[key].env.key, []).append(key)
        for keys in by_env.values():
            for seed in sorted(set[int]().union(*(missing[key] for key in keys))):
                keys.reverse()  # so that on a first run, two workers do not compile the same agent
                for key in (key for key in keys if seed in missing[key]):
                    task = self.tasks[key]
                    if task.metrics and measuring:
                        task = task._replace(stored_curve=self._store.outcomes(key, [seed])[0].curve)
                    yield Job(key, seed, task if measuring else task._replace(metrics=()))

    def _rows(self, job: Job, played: Played) -> list[tuple[str, int, Outcome]]:
        def row(key: str, outcome: Outcome, stamps: Stamps) -> tuple[str, int, Outcome]:
            changed = self._evidence.note(key, stamps)
            return (
                key,
                job.seed,
                accident(f"{changed} changed during the experiment. Run it again.") if changed else outcome,
            )

        rows = [row(job.key, played.outcome, played.sources)]
        if rows[0][2].status != "failed":
            repeated = played.outcome.repeats(
                played.outcome._replace(curve=job.task.stored_curve or played.outcome.curve)
            )
            for metric, measure in zip(job.task.metrics, played.measures, strict=True):
                stamps = {} if metric.ours else played.measured_sources
                rows.append(
                    row(self._measure_key(job.key, metric), measure if repeated else _NOT_REPEATED, stamps)
                )
        return rows

    def _play(self, stage: str, jobs: Iterable[Job], count: int) -> Generator[tuple[Job, Played] | None]:
        if not count:
            return
        console = Console(stderr=True)
        visible = self._progress and (console.is_terminal or console.is_jupyter)
        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        bar = Progress(*columns, console=console, disable=not visible, transient=stage != "Running")
        with contextlib.closing(self._pool(jobs, count)) as ended, bar:
            task = bar.add_task(stage, total=count)
            for result in ended:
                bar.advance(task, result is not None)
                yield result


def _tuning_seeds(race: Race) -> range:
    return range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + race.seeds)
