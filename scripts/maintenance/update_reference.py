"""Play a set of tasks with every built-in agent, and rewrite its stored results.

python scripts/maintenance/update_reference.py [--set SET] [--task TASK] [--retune | --retime] [LABEL ...]

A tuned entry keeps its stored values, unless it has none or `--retune` is given. `--retime` only measures
the times again, on two seeds. The file is rewritten after each task, so a run that is stopped keeps the
tasks that it finished.
"""

import argparse
import json
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from sparse_bandit_agents import Agent
from sparse_bandit_agents.registry import BUILT_IN
from sparse_bandit_eval import draw_tasks, evaluate
from sparse_bandit_eval.analysis import suite
from sparse_bandit_eval.study.files import read_experiment
from sparse_bandit_eval.study.roster import TOLD_SUPPORT, Entrant

SUITE, BENCHMARKS = suite.REFERENCE.with_name("suite.toml"), Path(__file__).parents[1] / "benchmarks"
UNSEEN_SEED = 2027  # no agent may be designed on its tasks
SETS: dict[str, Callable[[], dict[str, Any]]] = {
    "suite": lambda: read_experiment(SUITE)["envs"],
    "hard": lambda: read_experiment(BENCHMARKS / "hard.toml")["envs"],
    "unseen": lambda: draw_tasks(UNSEEN_SEED),
}


def entries() -> dict[str, Any]:
    """The suite's agents: each built-in one at its defaults, and tuned if it has a grid."""
    agents: dict[str, Any] = {}
    for name in [*BUILT_IN, TOLD_SUPPORT]:
        agents[name] = name
        if getattr(Entrant(name).factory(), "grid", Agent.grid) is not Agent.grid:
            agents[f"{name} tuned"] = {"id": name, "tune": True}
    return agents


def write_entries() -> None:
    text = SUITE.read_text(encoding="utf-8")
    lines = [
        f'{label} = "{label}"' if label == entry else f'"{label}" = {{ id = "{entry["id"]}", tune = true }}'
        for label, entry in entries().items()
    ]
    start = text.index("\n", text.index("# Written by")) + 1
    SUITE.write_text(text[:start] + "\n".join(lines) + "\n", encoding="utf-8")


class Reference:
    """One set's tasks and stored results."""

    def __init__(self, name: str) -> None:
        self.tasks, self._seeds = SETS[name](), read_experiment(SUITE)["seeds"]
        self._path = suite.REFERENCE if name == "suite" else BENCHMARKS / f"{name}-reference.jsonl"

    def records(self) -> dict[tuple[str, str], suite.Record]:
        stored = suite.read_records(self._path) if self._path.exists() else []
        return {(record.task, record.agent): record for record in stored}

    def replay(self, task: str, labels: list[str], retune: bool) -> None:
        known, every = {} if retune else self.records(), entries()
        agents = {
            label: _as_stored(known[task, label]) if (task, label) in known else every[label]
            for label in labels
        }
        self._save(
            record._replace(tuned=known.get(record[:2], record).tuned)
            for record in self._play(task, agents, self._seeds)
        )

    def retime(self, task: str, labels: list[str]) -> None:
        known = self.records()
        agents = {label: _as_stored(known[task, label]) for label in labels if (task, label) in known}
        self._save(
            known[record[:2]]._replace(seconds_a_round=record.seconds_a_round)
            for record in self._play(task, agents, seeds=2)
        )

    def _play(self, task: str, agents: dict[str, Any], seeds: int) -> list[suite.Record]:
        results = evaluate({task: self.tasks[task]}, agents, seeds=seeds)
        if results.failed:
            sys.exit(f"Runs failed on {task}:\n{results.summary()}")
        return [
            record._replace(
                regrets=[round(regret, 2) for regret in record.regrets],
                seconds_a_round=float(f"{record.seconds_a_round:.3g}"),
            )
            for record in suite.records(results)
        ]

    def _save(self, fresh: Iterable[suite.Record]) -> None:
        changed = {record[:2]: record for record in fresh}
        records = self.records() | changed
        keys = [(task, label) for task in self.tasks for label in entries()]
        lines = [json.dumps(records[key]._asdict(), separators=(",", ":")) for key in keys if key in records]
        self._path.write_text("\n".join(lines) + "\n", encoding="utf-8")


def _as_stored(record: suite.Record) -> dict[str, Any]:
    return {"id": record.agent.removesuffix(" tuned"), **record.tuned}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="*", default=list(entries()), help="all agents by default")
    parser.add_argument("--set", choices=SETS, default="suite")
    parser.add_argument("--task", action="append")
    parser.add_argument("--retune", action="store_true")
    parser.add_argument("--retime", action="store_true")
    options = parser.parse_args()
    write_entries()
    reference = Reference(options.set)
    for name in options.task or reference.tasks:
        if options.retime:
            reference.retime(name, options.labels)
        else:
            reference.replay(name, options.labels, options.retune)
