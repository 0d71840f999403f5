"""The benchmark suite's leaderboard, and a run's agents beside each task's leaders, as tables."""

import numpy as np
import pandas as pd

from sparse_bandit_eval.analysis.results import Analysis
from sparse_bandit_eval.analysis.statistics import interval_of
from sparse_bandit_eval.analysis.suite import Record, Standings, ranking, ratio, standings
from sparse_bandit_eval.reporting.tables import TextTable, duration, figure, interval

_FEW = 3  # more agents than this are a study of their own, with no table each
_LEAST_SEEDS = 5  # on fewer, a score's interval can span many powers of ten


def marked_standings(results: Analysis) -> Standings | None:
    """The standings, with the run's tuned agents named as the reference results name theirs."""
    if (field := standings(results)) is None:
        return None
    taken = {series.agent_name for series in results.series}
    names = {
        name: f"{name} tuned"
        for name in {series.agent_name for series in results.series if len(series.cell.candidates) > 1}
        if "tuned" not in name.split() and f"{name} tuned" not in taken
    }
    return field._replace(ours=[r._replace(agent=names.get(r.agent, r.agent)) for r in field.ours])


def shown_ranking(field: Standings) -> pd.DataFrame:
    """The ranking, with no intervals if the seeds are too few."""
    frame = field.ranking()
    return frame if _has_intervals(field) else frame.assign(low=np.nan, high=np.nan)


def _has_intervals(field: Standings) -> bool:
    return len(field.known[0].regrets) >= _LEAST_SEEDS


def leaderboard(entries: list[Record]) -> TextTable:
    return _table("Leaderboard", ranking(entries))


def leaderboard_tables(results: Analysis) -> list[TextTable]:
    """The leaderboard comes last. There are none unless `results` are of the suite's own tasks."""
    if (field := marked_standings(results)) is None:
        return []
    seeds = len(field.known[0].regrets)
    title = f"Leaderboard of suite {results.plan.suite}, on {seeds} seed{'s' * (seeds > 1)}"
    agents = list(dict.fromkeys(record.agent for record in field.ours))
    names = ["Your agent"] if len(agents) == 1 else agents
    by_task = [_by_task(name, agent, field) for name, agent in zip(names, agents, strict=True)]
    notes = () if _has_intervals(field) else (f"Intervals need at least {_LEAST_SEEDS} seeds.",)
    if len(agents) > _FEW:
        return [_table(title, shown_ranking(field), *notes)]
    return [*by_task, _table(title, shown_ranking(field), *notes, *_declined(results))]


def _declined(results: Analysis) -> list[str]:
    """Why an agent has no rank."""
    tasks: dict[tuple[str, str], list[str]] = {}
    for series in results.series:
        if series.status == "unsupported":
            tasks.setdefault((series.agent_name, series.note()), []).append(series.env_name)
    return [f"{agent} skipped {', '.join(names)}: {why}" for (agent, why), names in tasks.items()]


def _table(title: str, frame: pd.DataFrame, *notes: str) -> TextTable:
    rows = [
        [
            "–" if pd.isna(row["rank"]) else str(row["rank"]),
            row["agent"],
            figure(row["score"]),
            interval(row["low"], row["high"]),
            f"{row['tasks']}/{row['of']}",
            duration(row["seconds_a_round"]),
        ]
        for row in frame.to_dict("records")
    ]
    note = (
        "The score is the geometric mean, over the tasks played, of (regret + 1)/(the task's best + 1). "
        "Only agents that play every task are ranked. The reference results' times were not measured here."
    )
    header = ["rank", "agent", "score", "95% interval", "tasks", "time a round"]
    return TextTable(title, header, rows, words=2, notes=(note, *notes))


def _by_task(name: str, agent: str, field: Standings) -> TextTable:
    scored = []
    for ours in (record for record in field.ours if record.agent == agent):
        leaders, regrets = field.leaders(ours.task), np.array(ours.regrets)
        score = ratio(regrets[:, None], np.array(leaders[0].regrets)[:, None])[0]
        named = ", ".join(f"{leader.agent} {figure(float(np.mean(leader.regrets)))}" for leader in leaders)
        bounds = interval(*map(float, interval_of("regret", regrets))) if _has_intervals(field) else "–"
        scored.append((-score, [ours.task, named, figure(regrets.mean()), bounds, figure(score)]))
    header = ["task", "the leaders' mean regret", "yours", "95% interval", "(yours + 1)/(best + 1)"]
    return TextTable(f"{name} on each task, worst first", header, [row for _, row in sorted(scored)], words=2)
