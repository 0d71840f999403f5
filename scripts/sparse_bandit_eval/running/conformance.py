"""`check-agent`: what is wrong with an agent, and how to mend it."""

import pickle
from typing import Any, Literal, NamedTuple

import cloudpickle
import numpy as np

from sparse_bandit_agents import Unsupported
from sparse_bandit_envs import ENVIRONMENTS, IllegalAction, checks
from sparse_bandit_envs.arrays import Floats
from sparse_bandit_eval.running.generators import globals_restored, seed_globals
from sparse_bandit_eval.running.loop import (
    build_agent,
    owns_loop,
    play,
    play_late,
    plays_blocks,
    takes_late_rewards,
)
from sparse_bandit_eval.running.metrics import claim_fault
from sparse_bandit_eval.running.referee import Referee
from sparse_bandit_eval.store.outcome import failure
from sparse_bandit_eval.study.roster import Entrant, find_env, make_env

_ROUNDS = 60
SMALL_INSTANCES: dict[str, dict[str, Any]] = {
    name.removeprefix("SparseBandit/"): {"d": 12, "s": 3, "horizon": _ROUNDS} for name in ENVIRONMENTS
} | {name: {"data": "breast_cancer", "horizon": _ROUNDS} for name in ("Dataset-v0", "Rows-v0")}
_TRIALS = {name: (name, arguments) for name, arguments in SMALL_INSTANCES.items()} | {
    f"{name}, clicks": (f"{name}-v0", SMALL_INSTANCES[f"{name}-v0"] | {"link": "logistic"})
    for name in ("Finite", "Contextual")
}


class Finding(NamedTuple):
    """The result of one check by `check_agent` or `check_env`.

    Attributes:
        where: the environment that was tried, or the check's name.
        status: `"ok"`, `"unsupported"` or `"failed"`.
        message: what is wrong and how to mend it, or why the agent declined.
    """

    where: str
    status: Literal["ok", "unsupported", "failed"]
    message: str = ""


class Fault(Exception):
    """Its message says what is wrong, and how to mend it."""


def check_agent(agent: Any, **params: Any) -> list[Finding]:
    """Try a name or a class on a small instance of every environment, and on clicks."""
    entrant = Entrant(agent, params)
    try:
        checks.signature(entrant.factory()).bind(None, None, **params)
    except TypeError as error:
        remedy = "Write __init__(self, problem, rng), and give every other argument a default."
        return [Finding("constructor", "failed", f"It cannot be built: {error}. {remedy}")]
    with globals_restored():
        findings = [_check_on(entrant, name) for name in _TRIALS]
    if all(finding.status == "unsupported" for finding in findings):
        findings.append(
            Finding("all", "failed", "It plays nothing. Raise Unsupported only where it cannot play.")
        )
    return findings


def _check_on(entrant: Entrant, name: str) -> Finding:
    try:
        _check_play(entrant, name)
    except Unsupported as reason:
        return Finding(name, "unsupported", str(reason))
    except Fault as fault:
        return Finding(name, "failed", str(fault))
    except (Exception, SystemExit) as error:
        remedy = (
            "act must return an action, such as problem.actions(obs).argmax(w, rng)."
            if isinstance(error, IllegalAction)
            else "Mend it, or raise Unsupported in the constructor if it is not meant for this problem."
        )
        return Finding(name, "failed", f"{failure(error).message} {remedy}")
    return Finding(name, "ok")


class _Game:
    def __init__(self, entrant: Entrant, name: str, global_seed: int = 0) -> None:
        seed_globals(global_seed)
        self.played: list[list[float]] = []
        env, arguments = _TRIALS[name]
        self.referee = Referee(make_env(find_env(env), arguments), 0, self._watch)
        self.agent = build_agent(entrant, self.referee, 0)

    def _watch(self, features: Floats, rewards: Floats) -> None:
        self.played += np.broadcast_to(features, (len(rewards), features.shape[1])).tolist()

    def step_to(self, end: int) -> list[list[float]]:
        try:
            while self.referee.t < end:
                self.agent.observe(*self.referee.step(self.agent.act(self.referee.obs)))
        except Unsupported:
            raise Fault("It raised Unsupported during the run. Raise it in the constructor.") from None
        return self.played

    def finish(self) -> list[list[float]]:
        play(self.agent, self.referee)
        return self.played


def _check_play(entrant: Entrant, name: str) -> None:
    game = _Game(entrant, name)
    learner = owns_loop(game.agent)
    for method, arguments in {} if learner else {"act": "obs", "observe": "features, reward"}.items():
        try:
            checks.signature(getattr(game.agent, method)).bind(*arguments.split())
        except AttributeError, TypeError:
            raise Fault(f"It lacks a method {method}(self, {arguments}). Add exactly that.") from None

    def whole(game: _Game) -> list[list[float]]:
        return game.finish() if learner else game.step_to(_ROUNDS)

    played = whole(game)
    if fault := claim_fault(game.agent, game.referee.problem.d):
        raise Fault(fault)
    if played != whole(_Game(entrant, name)):
        raise Fault("One seed gave two different runs. Draw only from `rng`, and keep all state on self.")
    if played != whole(_Game(entrant, name, global_seed=1)):
        raise Fault("Its play depends on the global random state, which others share. Draw from `rng`.")
    if learner:
        return
    if plays_blocks(game.agent) and played != _Game(entrant, name).finish():
        raise Fault("Blocks and single rounds give different actions. Make its draws independent of `limit`.")
    paused = _Game(entrant, name)
    paused.step_to(_ROUNDS // 2)
    try:
        paused.agent = pickle.loads(cloudpickle.dumps(paused.agent))
    except Exception as error:
        raise Fault(f"It cannot be pickled ({error}). Keep no files, locks or generators on self.") from None
    if played != paused.step_to(_ROUNDS):
        raise Fault("A pickled copy plays differently. Keep all state on self, and no views of its arrays.")
    if takes_late_rewards(game.agent):
        late = _Game(entrant, name)
        try:
            play_late(late.agent, late.referee, batch=7, delay=0)
        except Exception as error:
            raise Fault(
                f"{failure(error).message} That was with late rewards, when act runs ahead of observe. "
                "Mend it, or remove late_rewards = True."
            ) from None
