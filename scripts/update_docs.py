"""Rewrite the generated tables in docs/, which stand between `<!-- name -->` and `<!-- end -->`.

python scripts/update_docs.py
"""

import inspect
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np

from sparse_bandit_agents import Unsupported, agent_names, find_agent, make_agent
from sparse_bandit_envs import ENVIRONMENTS
from sparse_bandit_eval import suite
from sparse_bandit_eval.conformance import SMALL_INSTANCES
from sparse_bandit_eval.display import figure, interval
from sparse_bandit_eval.roster import TOLD_SUPPORT, find_env, make_env
from sparse_bandit_eval.statistics import mean_interval
from sparse_bandit_eval.suite import Record

DOCS = Path(__file__).parents[1] / "docs"
LATER_WORK = ("sa-lasso", "th-lasso", "popart", "vbts", "sparse-ids")


def markdown(header: list[str], rows: list[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def who_plays_what() -> str:
    def mark(agent: str, name: str) -> str:
        env = make_env(find_env(name), SMALL_INSTANCES[name])
        env.reset(seed=0)
        try:
            make_agent(agent, env.get_wrapper_attr("problem"), rng=0)
        except Unsupported:
            return ""
        return "✓"

    rows = [[f"`{agent}`", *(mark(agent, name) for name in SMALL_INSTANCES)] for agent in agent_names()]
    return markdown(["", *(env.__name__.removesuffix("Env") for env in ENVIRONMENTS.values())], rows)


def parameters() -> str:
    rows = []
    for name in (name for name in agent_names() if not name.endswith("-theory")):
        agent = find_agent(name)
        own = list(inspect.signature(agent).parameters.values())[2:]
        tuned = getattr(agent, "grid", {})
        cells = [f"**`{p.name}={p.default}`**" if p.name in tuned else f"`{p.name}={p.default}`" for p in own]
        rows.append([f"`{name}`", ", ".join(cells)])
    return markdown(["agent", "arguments (`--tune` tries those in bold)"], rows)


def leaderboard() -> str:
    table = suite.leaderboard(suite.reference())
    return markdown(table.header, table.rows)


def contests() -> list[tuple[Record, Record, Record]]:
    """For each task: `adaptive`, and the best classic and best published rivals on the tuning seeds."""
    rows = []
    for ours in (record for record in suite.reference() if record.agent == "adaptive"):
        rivals = [
            record
            for record in suite.reference()
            if record.task == ours.task and not record.agent.startswith(("adaptive", TOLD_SUPPORT))
        ]
        classic = [r for r in rivals if not r.agent.endswith(" tuned") and r.agent not in LATER_WORK]
        first, second = (min(field, key=lambda r: r.tuning_mean or 0) for field in (classic, rivals))
        rows.append((ours, first, second))
    return rows


def _ratio(rows: list[tuple[Record, Record, Record]], rival: int) -> str:
    value, low, high = suite.ratio(*(np.column_stack([row[i].regrets for row in rows]) for i in (0, rival)))
    return f"{value:.2f} [{low:.2f}, {high:.2f}]"


def families() -> str:
    groups: dict[str, list[tuple[Record, Record, Record]]] = {"all": contests()}
    for row in groups["all"]:
        groups.setdefault(row[0].task.partition("/")[0], []).append(row)
    rows = [[name, str(len(group)), _ratio(group, 1), _ratio(group, 2)] for name, group in groups.items()]
    return markdown(
        ["family", "tasks", "against the best classic default", "against the best tuned rival"], rows
    )


def tasks() -> str:
    def named(record: Record) -> str:
        return f"{figure(float(np.mean(record.regrets)))} `{record.agent}`"

    def own(record: Record) -> str:
        low, high = mean_interval(np.array(record.regrets))
        return f"{figure(float(np.mean(record.regrets)))} {interval(float(low), float(high))}"

    rows = [[row[0].task, own(row[0]), named(row[1]), named(row[2]), _ratio([row], 2)] for row in contests()]
    return markdown(["task", "`adaptive`", "best classic default", "best tuned rival", "ratio to it"], rows)


TABLES: dict[str, Callable[[], str]] = {
    table.__name__: table for table in (who_plays_what, parameters, leaderboard, families, tasks)
}


def refreshed(page: str) -> str:
    pattern = r"<!-- (\w+) -->\n.*?<!-- end -->"
    return re.sub(
        pattern, lambda m: f"<!-- {m[1]} -->\n{TABLES[m[1]]()}\n<!-- end -->", page, flags=re.DOTALL
    )


if __name__ == "__main__":
    for path in DOCS.glob("*.md"):
        path.write_text(refreshed(path.read_text(encoding="utf-8")), encoding="utf-8")
