"""Users' code in newer styles: deferred annotations, type aliases, lazy imports and slots."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import agent_source, command, python
from sparse_bandit_envs import FiniteEnv, InputError

pytestmark = pytest.mark.usefixtures("project")

OWN = """
import dataclasses, functools, typing
import gymnasium as gym
import numpy as np
from sparse_bandit_agents import LinUCB
from sparse_bandit_envs import FixedArmsEnv
if typing.TYPE_CHECKING:
    from absent import Unseen

def logged(function: Unseen) -> Unseen:
    @functools.wraps(function)
    def wrapper(*arguments: Unseen) -> Unseen: return function(*arguments)
    return wrapper

type Arm = int
type Tree = list[Tree] | Unseen
Count = typing.NewType("Count", int)

@dataclasses.dataclass
class Settings:
    arm: Arm
    count: Count = Count(0)
    other: list[Unseen] | None = None

class Pair(typing.NamedTuple):
    first: int
    second: Unseen

class Rule:
    step: int = 1

class Agent[T]:
    spare: Unseen
    def __init__(self, problem: Unseen, rng: T, arm: Unseen = 1) -> None:
        self.settings = Settings(Pair(arm, 0).first)
    @logged
    def act(self, obs: Unseen) -> Unseen:
        return self.settings.arm + (typing.get_type_hints(Rule) == {"step": int})
    def observe(self, features: Tree, reward: float) -> None: pass
    @staticmethod
    def grid(problem: Unseen) -> Unseen: return {"arm": [3, 2]}

@dataclasses.dataclass(kw_only=True)
class Ladder(FixedArmsEnv):
    rungs: Unseen = 9
    def draw_arms(self, rng: Unseen) -> Unseen: return -np.arange(self.rungs, dtype=float)[:, None]

def ladder(rungs: Unseen = 9, horizon: int = 1) -> Unseen:
    return Ladder(rungs=rungs, d=1, theta=[1], horizon=horizon, noise_std=0)

def seven(agent: Unseen, env: Unseen) -> Unseen: return 7

class Patient(LinUCB):
    label: str = "no methods of its own"
"""
STUDY = """
import os
from sparse_bandit_eval import Results, evaluate
Results.report = lambda *_: None
envs, agents = {"e": {"id": ladder, "rungs": 8}}, {"plain": Agent, "given": {"id": Agent, "arm": 4}}
for _ in range(2):
    results = evaluate(envs, agents, 2, int(os.environ["JOBS"]), "out", metrics={"seven": seven})
    print(results.executed, *results.summary()["worst"], *set(results.runs["seven"]))
    typing.get_type_hints(Rule)  # which the class then remembers
tuned = evaluate(envs, {"a": {"id": Agent, "tune": True}}, 1, 0)
late = evaluate({"e": {"id": "Finite-v0", "horizon": 8, "batch": 2}}, {"a": Patient}, 1, 0)
print(*tuned.runs["regret"], *late.runs["status"])
"""


@pytest.mark.parametrize("jobs", ["0", "1"])
@pytest.mark.parametrize("start", [OWN, "from own import *"], ids=["script", "module"])
def test_annotated_code_is_played_and_then_reused(start, jobs, monkeypatch):
    monkeypatch.setenv("JOBS", jobs)
    Path("own.py").write_text(OWN)
    assert python(start + STUDY).splitlines() == ["4 2.0 5.0 7.0", "0 2.0 5.0 7.0", "2.0 ok"]
    if jobs == "0":
        assert python(start + STUDY).startswith("0 2.0 5.0 7.0")


def test_annotated_code_is_checked_and_set_from_the_command_line():
    Path("own.py").write_text(OWN)
    assert re.search(r"Finite-v0 +ok", command("check-agent", "own.py:Agent").output)
    for arguments in (
        ["check-env", "own.py:ladder", "--set", "horizon=20"],
        ["run", "--env", "own.py:ladder", "--agent", "own.py:Agent", "--set", "rungs=5", "--seeds", 2],
    ):
        done = command(*arguments)
        assert done.exit_code == 0, done.output or done.exception


LAZY_STUDY = """
import os, helper, box.inner
from harness import arms_played
helper.K = box.inner.K = int(os.environ["K"])
for jobs in (0, 1):
    print(*arms_played([Agent], seeds=3, jobs=jobs, out=f"out{jobs}"))
"""


@pytest.mark.skipif(sys.version_info < (3, 15), reason="Python 3.15 brought lazy imports and sentinels")
@pytest.mark.parametrize("in_module", [False, True], ids=["script", "module"])
@pytest.mark.parametrize(
    ("top", "arm"),
    [
        ("lazy from helper import k", "k()"),
        ("lazy from helper import K", "globals()['K']"),
        ("lazy import box.inner as inner", "inner.K"),
        ("lazy import xml.dom.minidom, helper", "helper.K * bool(xml.dom.minidom.Document)"),
        ("import helper\nM = sentinel('M')\ndef k(x=M): return helper.K * (x is M)", "k()"),
    ],
)
def test_lazy_imports_and_sentinels_are_the_callers(top, arm, in_module, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent))
    Path("box").mkdir()
    for name in ("helper.py", "box/__init__.py", "box/inner.py"):
        Path(name).write_text("K = 0\ndef k(): return K")
    Path("own.py").write_text(source := agent_source(arm, top))
    for k in "34":
        monkeypatch.setenv("K", k)
        assert (
            python(("from own import Agent" if in_module else source) + LAZY_STUDY).split() == [f"{k}.0"] * 2
        )


def test_an_environment_with_slots_is_told_to_leave_them_out():
    @dataclass(kw_only=True, slots=True)
    class Slotted(FiniteEnv):
        d = 50

    with pytest.raises(InputError, match="Leave out slots=True"):
        Slotted()
