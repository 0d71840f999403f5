"""The manual's tables and figure of the stored benchmark results."""

from pathlib import Path
from typing import NamedTuple

import matplotlib as mpl
import numpy as np

from markdown_table import markdown
from sparse_bandit_agents import find_agent
from sparse_bandit_eval.analysis import suite
from sparse_bandit_eval.analysis.statistics import mean_interval
from sparse_bandit_eval.analysis.suite import Record
from sparse_bandit_eval.reporting import figures
from sparse_bandit_eval.reporting.leaderboard import leaderboard as ranking
from sparse_bandit_eval.reporting.tables import figure, interval
from sparse_bandit_eval.study.roster import TOLD_SUPPORT
from update_reference import Reference


def leaderboard() -> str:
    table = ranking(suite.reference())
    return markdown(table.header, table.rows)


class Contest(NamedTuple):
    """One task. Both rivals are picked in hindsight, on the reported seeds."""

    ours: Record
    strongest: Record
    classic: Record

    def ratio(self) -> tuple[float, float, float]:
        return _ratio([self], "strongest")


def _is_classic_default(record: Record) -> bool:
    name = record.agent.removesuffix("-theory")
    return not name.endswith(" tuned") and getattr(find_agent(name), "about").classic  # noqa: B009


def contests(name: str) -> list[Contest]:
    reference, rows = Reference(name), []
    stored = reference.records()
    records = sorted(stored.values(), key=lambda record: sum(record.regrets))
    for task in reference.tasks:
        field = [r for r in records if r.task == task and not r.agent.startswith(TOLD_SUPPORT)]
        rivals = [record for record in field if record.agent != "adaptive"]
        rows.append(Contest(stored[task, "adaptive"], rivals[0], next(filter(_is_classic_default, rivals))))
    return rows


def _ratio(rows: list[Contest], rival: str) -> tuple[float, float, float]:
    sides = (np.column_stack([getattr(row, side).regrets for row in rows]) for side in ("ours", rival))
    return suite.ratio(*sides)


def _shown(ratio: tuple[float, float, float]) -> str:
    return "{:.2f} [{:.2f}, {:.2f}]".format(*ratio)


def ratios() -> str:
    groups = {"unseen random tasks": contests("unseen"), "the hard instance": contests("hard")}
    groups["the suite"] = contests("suite")
    for row in groups["the suite"]:
        groups.setdefault(f"its `{row.ours.task.partition('/')[0]}` tasks", []).append(row)
    rows = [
        [
            name,
            f"{sum(row.ratio()[0] < 1 for row in group)} of {len(group)}",
            _shown(_ratio(group, "strongest")),
            f"{max(row.ratio()[0] for row in group):.2f}",
            _shown(_ratio(group, "classic")),
        ]
        for name, group in groups.items()
    ]
    return markdown(
        ["", "ahead on", "to the strongest rival", "on the worst task", "to the best classic agent"], rows
    )


def _mean(record: Record) -> str:
    low, high = mean_interval(np.array(record.regrets))
    return f"{figure(float(np.mean(record.regrets)))} {interval(float(low), float(high))}"


def _by_task(name: str) -> str:
    rows = [
        [
            row.ours.task,
            _mean(row.ours),
            f"`{row.strongest.agent}`",
            _mean(row.strongest),
            _shown(row.ratio()),
        ]
        for row in contests(name)
    ]
    return markdown(["task", "`adaptive`", "strongest rival", "its regret", "ratio"], rows)


def unseen_tasks() -> str:
    return _by_task("unseen")


def hard_tasks() -> str:
    return _by_task("hard")


def suite_tasks() -> str:
    return _by_task("suite")


def draw_contests(path: Path) -> None:
    rows = contests("unseen")
    with mpl.rc_context(figures.STYLE):
        picture, (axes,) = figures.panels(1)
        picture.set_size_inches(7, 4.4)
        (value, low, high), places = np.array([row.ratio() for row in rows]).T, np.arange(len(rows))
        axes.hlines(places, low, high, color=figures.COLOURS[0], linewidth=1)
        axes.plot(value, places, "o", color=figures.COLOURS[0], markersize=4)
        axes.axvline(1, color="black", linewidth=0.8)
        figures.log_axes(axes, [0.5, 0.7, 1, 1.4, 2], log_y=False)
        axes.set_yticks(places, [f"{row.ours.task} ({row.strongest.agent})" for row in rows])
        axes.invert_yaxis()
        axes.set_xlabel("Regret of adaptive over the strongest rival's, with 95% intervals")
        picture.savefig(path, dpi=150)


TABLES = (leaderboard, ratios, unseen_tasks, hard_tasks, suite_tasks)
