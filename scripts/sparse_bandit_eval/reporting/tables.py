"""Results as tables of text, which the terminal, the HTML page and LaTeX all show."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from sparse_bandit_eval.analysis.results import Analysis
from sparse_bandit_eval.analysis.series import grouped, settings_text
from sparse_bandit_eval.analysis.suite import reference, standings

if TYPE_CHECKING:
    import pandas as pd


class TextTable(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    words: int = 1  # how many leading columns hold words, not numbers
    notes: tuple[str, ...] = ()


def figure(value: float) -> str:
    """Three significant digits, and never an exponent for a large number."""
    if math.isnan(value):
        return "–"
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:.3g}"


def interval(low: float, high: float) -> str:
    return "–" if math.isnan(low) else f"[{figure(low)}, {figure(high)}]"


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{figure(seconds * scale)} {unit}"


def summary_tables(results: Analysis, brief: bool = False, metric: str = "regret") -> list[TextTable]:
    """A table for each environment, best agent first. A brief one fits a terminal."""
    fields = grouped(results.series, lambda series: series.env_name)
    records, sign = iter(results.summary(metric).to_dict("records")), results.direction(metric)
    header = ["agent", f"mean {metric}", "95% interval", "median", "worst", "minus best", "p", "time a run"]
    shown = [column for column in range(8 if metric == "regret" else 7) if not (brief and column in (5, 6))]
    tables = []
    for name, field in fields.items():
        rows, notes = [], field[0].cell.description.splitlines() if metric == "regret" else []
        ranked = sorted(((s, next(records)) for s in field), key=lambda pair: _rank(sign * pair[1]["mean"]))
        for series, record in ranked:
            status = "–" if series.status == "ok" else series.status
            cells = [series.agent_name, *(_cells(record) if series.has_mean(metric) else [status, *"–" * 6])]
            rows.append([cells[column] for column in shown])
            tuned = settings_text(series.tuned) if series.status == "ok" and metric == "regret" else ""
            if text := f"{tuned and f'Tuned: {tuned}.'} {record['note']}".strip():
                notes.append(f"{series.agent_name}: {text}")
        title = name if metric == "regret" else f"{name}: {metric}"
        tables.append(TextTable(title, [header[column] for column in shown], rows, notes=tuple(notes)))
    return tables


def metric_tables(results: Analysis, brief: bool = False) -> list[TextTable]:
    return [table for metric in results.plan.metrics for table in summary_tables(results, brief, metric)]


def _rank(mean: float) -> float:
    return math.inf if math.isnan(mean) else mean


def _cells(record: Any) -> list[str]:
    paired = [
        f"{figure(record['difference'])} {interval(record['difference_low'], record['difference_high'])}"
    ]
    paired.append("<0.001" if record["p_value"] < 0.001 else figure(record["p_value"]))
    return [
        figure(record["mean"]),
        interval(record["low"], record["high"]),
        figure(record["median"]),
        figure(record["worst"]),
        *(paired if record["difference"] else ["–", "–"]),
        duration(record["seconds"]),
    ]


def slope_tables(slopes: pd.DataFrame) -> list[TextTable]:
    rows = []
    for record in slopes.to_dict("records"):
        env, agent, *held, over, slope, low, high = record.items()
        fixed = settings_text({str(name): value for name, value in held if value == value})
        rows.append([env[1], agent[1], fixed, over[1], figure(slope[1]), interval(low[1], high[1])])
    header = ["environment", "agent", "at", "over", "slope", "95% interval"]
    if not any(row[2] for row in rows):  # nothing else is swept
        header, *rows = (row[:2] + row[3:] for row in (header, *rows))
    return [TextTable("Log-log slopes", header, rows, words=len(header) - 2)] if rows else []


def experiments_table(experiments: pd.DataFrame) -> TextTable:
    dates = experiments["last_run"].dt.strftime("%Y-%m-%d %H:%M").fillna("–")
    rows = [list(map(str, row)) for row in experiments.assign(last_run=dates).to_numpy()]
    header = ["number", "last run (UTC)", "title", "environments", "agents", "seeds"]
    return TextTable("Experiments", header, rows, words=5)


def caveats(results: Analysis) -> list[str]:
    count = len(results.plan.seeds)
    enough = len(reference()[0].regrets) if standings(results) else 100  # a leaderboard can use no more
    few = f"With {count} seed{'s' * (count > 1)}, an agent's rare failures may not show."
    return [f"{few} Publish {enough} or more."] if count < enough else []
