import numpy as np
import pytest
from scipy import stats

from sparse_bandit_agents import agent_names, find_agent
from sparse_bandit_eval import draw_tasks, evaluate, run_experiment
from sparse_bandit_eval.analysis import suite
from sparse_bandit_eval.reporting.leaderboard import leaderboard
from sparse_bandit_eval.study.experiment import FIRST_TUNING_SEED
from sparse_bandit_eval.study.files import read_experiment
from sparse_bandit_eval.study.roster import TOLD_SUPPORT, find_env, make_env
from support import cli
from update_reference import SETS, Reference, entries

SETTINGS = read_experiment("suite")


def test_the_reference_covers_every_agent_and_task():
    assert {record.agent for record in suite.reference()} == set(SETTINGS["agents"])
    assert set(agent_names()) <= set(SETTINGS["agents"])
    assert {record.task for record in suite.reference()} == set(SETTINGS["envs"])
    assert {len(record.regrets) for record in suite.reference()} == {SETTINGS["seeds"]}


def test_the_suite_enters_every_built_in_agent_and_tunes_those_with_a_grid():
    assert entries() == SETTINGS["agents"]


@pytest.mark.parametrize("name", SETS)
def test_every_agent_that_plays_a_task_is_also_tuned_on_it(name):
    played = Reference(name).records().keys()
    due = {(task, f"{agent} tuned") for task, agent in played if f"{agent} tuned" in SETTINGS["agents"]}
    assert due == {(task, agent) for task, agent in played if agent.endswith(" tuned")}


@pytest.mark.parametrize("name", SETS)
def test_no_tuned_agent_is_significantly_worse_than_its_default_on_any_task(name):
    regrets = {key: record.regrets for key, record in Reference(name).records().items()}
    pairs = [(tuned, regrets[task, agent.removesuffix(" tuned")]) for (task, agent), tuned in regrets.items()]
    chances = [stats.ttest_rel(*pair, alternative="greater").pvalue for pair in pairs if pair[0] != pair[1]]
    assert min(chances) > 0.05 / len(chances)  # Holm's first step, without which it rejects nothing


@pytest.mark.parametrize(("name", "leaders"), [("suite", 3), ("unseen", 3), ("hard", 1)])
def test_no_leader_is_tuned_to_an_edge_of_its_grid_that_could_be_moved(name, leaders):
    reference, on_edges = Reference(name), []
    tuned = [r for r in reference.records().values() if " tuned" in r.agent and TOLD_SUPPORT not in r.agent]
    for task, entry in reference.tasks.items():
        env = make_env(find_env(entry["id"]), {key: entry[key] for key in entry.keys() - {"id", "batch"}})
        env.reset(seed=FIRST_TUNING_SEED)
        ranked = sorted((r for r in tuned if r.task == task), key=lambda r: np.mean(r.regrets))
        for record in ranked[:leaders]:
            grid = find_agent(record.agent.removesuffix(" tuned")).grid(env.problem)
            on_edges += [
                (task, record.agent, key)
                for key, value in record.tuned.items()
                if value and len(grid[key]) > 1 and not min(grid[key]) < value < max(grid[key])
            ]
    assert not on_edges


@pytest.mark.parametrize("task", ["fresh/per-arm", "fixed/approximate", "structured/hypercube"])
def test_the_reference_is_what_the_code_gives(task):
    records = [record for record in suite.reference() if record.task == task]
    agents = {r.agent: {"id": r.agent.removesuffix(" tuned"), **r.tuned} for r in records}
    runs = run_experiment("suite", envs={task: SETTINGS["envs"][task]}, agents=agents, seeds=1, jobs=0).runs
    expected = {record.agent: record.regrets[0] for record in records}
    assert dict(zip(runs["agent"], runs["regret"], strict=True)) == pytest.approx(expected, abs=0.01)


def test_the_unseen_tasks_are_still_those_that_were_played():
    reference = Reference("unseen")
    short = {label: reference.tasks[label] for label in ("contextual/1", "finite/9", "rows/20")}
    runs = evaluate(short, {"adaptive": "adaptive"}, seeds=1, jobs=0).runs
    expected = [reference.records()[label, "adaptive"].regrets[0] for label in short]
    assert list(runs["regret"]) == pytest.approx(expected, abs=0.01)


def test_the_score_is_a_geometric_mean_against_each_tasks_best():
    table = {"a": (1, 7), "b": (7, 3), "told-support": (0, 0)}
    records = [
        suite.Record(str(k), agent, [row[k]] * 2, 1e-5, {}) for agent, row in table.items() for k in (0, 1)
    ]
    rows = leaderboard([*records, suite.Record("0", "partial", [3, 3], 1e-5, {})]).rows
    assert [row[:3] for row in rows] == [
        ["–", "told-support", "0.354"],
        ["1", "a", "1.41"],
        ["2", "b", "2"],
        ["–", "partial", "2"],
    ]


def test_only_the_users_agent_runs_and_changed_tasks_are_not_ranked(tmp_path):
    ranked = cli("run", "suite", "--agent", "uniform", "--seeds", 2, cwd=tmp_path).stdout
    assert f"{2 * len(SETTINGS['envs'])} new runs" in ranked and "adaptive" in ranked
    theirs, ours = (
        line.replace("(this run)", "").split()[1:5] for line in ranked.splitlines() if "uniform" in line
    )
    assert theirs == ours
    changed = cli("run", "suite", "--agent", "uniform", "--seeds", 1, "--set", "horizon=20", cwd=tmp_path)
    assert changed.returncode == 0 and "Leaderboard" not in changed.stdout


def test_the_leaderboard_says_why_an_agent_has_no_rank(tmp_path):
    (tmp_path / "mine.py").write_text(
        "class Mine:\n"
        "    def __init__(self, problem, rng): self.problem, self.rng = problem, rng\n"
        "    def act(self, obs): return self.problem.actions(obs).sample(self.rng)\n"
        "    def observe(self, features, reward): pass\n"
    )
    shown = cli("run", "suite", "--agent", "mine.py:Mine", "--seeds", 1, "--jobs", 0, cwd=tmp_path).stdout
    assert "Mine skipped fresh/batches" in shown and "late_rewards = True" in shown


def test_random_tasks_depend_on_the_seed_alone_and_can_all_be_played():
    few, many = draw_tasks(3, count=5), draw_tasks(3)
    assert few == {label: many[label] for label in few} != draw_tasks(4, count=5)
    short = {label: task | {"horizon": 60} for label, task in many.items()}
    assert evaluate(short, {"uniform": "uniform"}, seeds=1, jobs=0).runs["regret"].count() == 20
