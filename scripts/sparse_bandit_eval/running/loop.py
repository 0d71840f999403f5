"""One run: one agent on one environment at one seed."""

import collections
import contextlib
import copy
import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from sparse_bandit_agents import BlockAgent, make_agent
from sparse_bandit_envs import InputError, Problem
from sparse_bandit_envs.arrays import Action
from sparse_bandit_envs.core.ahead import AheadEnv
from sparse_bandit_envs.core.fixed import FixedSetEnv
from sparse_bandit_eval.running.metrics import Meter
from sparse_bandit_eval.running.referee import WAITING_ROUNDS, Referee
from sparse_bandit_eval.study.roster import TOLD_SUPPORT, Entrant

BLOCK_FLOATS = 2**17  # 1 MB, which stays in cache
AHEAD_ROUNDS = 1024


class HorizonReached(BaseException):
    """Ends a learner's own loop. It is no Exception, so that the learner cannot swallow it by accident."""


class LearnerEnv(gym.Env[Any, Any]):
    """What a learner that owns its loop sees: no θ, no regret, no reseeding, no round past the horizon."""

    def __init__(self, referee: Referee, look: Callable[[], None]) -> None:
        self.__referee, self.__look = referee, look
        self.action_space, self.observation_space = (
            copy.deepcopy(referee.problem.action_space),
            copy.deepcopy(referee.env.observation_space),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        return self.__referee.obs.copy(), {}

    def step(self, action: Action) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        referee = self.__referee
        if referee.t == referee.problem.horizon:
            raise HorizonReached
        self.__look()
        features, reward = referee.step(action)
        return referee.obs.copy(), reward, False, referee.t == referee.problem.horizon, {"features": features}


def build_agent(entrant: Entrant, referee: Referee, seed: int, trusted: bool = False) -> Any:
    """An agent that is not `trusted` gets a copy of all that the environment goes on using."""
    params, problem = entrant.params, dataclasses.replace(referee.problem, **entrant.told)
    if entrant.agent == TOLD_SUPPORT:
        params = params | {"theta": getattr(referee.env.unwrapped, "theta", None)}
    return make_agent(entrant.factory(), problem if trusted else copy.deepcopy(problem), rng=seed, **params)


def play(agent: Any, referee: Referee, block_rounds: int | None = None, meter: Meter | None = None) -> None:
    """Play to the horizon. `block_rounds` overrides the cap on a block's size."""
    horizon, look = referee.problem.horizon, meter.look if meter else _look_away
    if owns_loop(agent):
        with contextlib.suppress(HorizonReached):
            agent.learn(LearnerEnv(referee, look))
        if referee.t < horizon:
            raise InputError(f"learn(env) stopped after {referee.t} of {horizon} rounds. Play them all.")
        look()
        return
    env, most = referee.env, block_rounds or max(1, BLOCK_FLOATS // referee.problem.d)
    cut = meter and meter.runs_users_code  # our own agents learn nothing inside a block
    in_blocks = isinstance(env, FixedSetEnv) and env.takes_blocks and plays_blocks(agent)
    ahead = isinstance(env, AheadEnv) and env.plays_ahead and _is_built_in_for(agent, referee.problem)
    ahead = ahead and not cut and not referee.watcher
    trace = np.empty((min(most, AHEAD_ROUNDS) if ahead and meter else 0, referee.problem.d))
    while referee.t < horizon:
        if ahead and (rule := agent.ahead()):
            with meter.tracing(trace) if meter else contextlib.nullcontext():
                referee.play_ahead(rule, min(most, AHEAD_ROUNDS), trace)
        elif in_blocks:
            left = (referee.next_mark if cut else horizon) - referee.t
            actions, repeats = agent.plan(referee.obs, min(most, left))
            repeats = min(repeats, left, block_rounds or BLOCK_FLOATS)
            if len(actions) == repeats == 1:
                agent.observe(*referee.step(actions[0]))
            else:
                feedback = referee.step_block(actions, repeats)
                look(pending=referee.at_mark)
                agent.observe_block(*feedback)
        else:
            left = (referee.next_mark if meter else horizon) - referee.t
            referee.steps(agent.act, agent.observe, min(left, WAITING_ROUNDS))
        look()


def play_late(agent: Any, referee: Referee, batch: int, delay: int, meter: Meter | None = None) -> None:
    """Rewards arrive `batch` at a time, or `delay` rounds late. Those still pending arrive at the horizon."""
    horizon, pending = referee.problem.horizon, collections.deque[Any]()
    for t in range(1, horizon + 1):
        features, reward = referee.step(agent.act(referee.obs))
        pending.append((np.array(features), reward))  # an environment may reuse its array
        while len(pending) > (0 if t == horizon else delay + t % batch):
            agent.observe(*pending.popleft())
        if meter:
            meter.look()


def _look_away(pending: int = 0) -> None:
    pass


def owns_loop(agent: Any) -> bool:
    return hasattr(agent, "learn") and not hasattr(agent, "act")


def takes_late_rewards(agent: Any) -> bool:
    """Ours do. A user's class must say so, as must a subclass of ours that has methods of its own."""
    if owns_loop(agent):
        return False
    replaced = {
        k: v for k, v in getattr(agent, "__dict__", {}).items() if k in ("late_rewards", "act", "observe")
    }
    for names in [replaced, *map(vars, type(agent).__mro__)]:
        if "late_rewards" in names or str(names.get("__module__")).startswith("sparse_bandit_"):
            return bool(names.get("late_rewards", True))
        methods = {name for name, value in names.items() if inspect.isfunction(value)}
        if methods - {"__init__", "__annotate_func__", "grid"}:
            return False
    return False


def _are_ours(*parts: Any) -> bool:
    return all(str(getattr(part, "__module__", "")).startswith("sparse_bandit_agents.") for part in parts)


def _is_built_in_for(agent: Any, problem: Problem) -> bool:
    """False for a subclass, for a replaced `act` or `observe`, and for an agent told of other actions."""
    if not _are_ours(type(agent), getattr(agent, "act", None), getattr(agent, "observe", None)):
        return False
    told, real = ((p.d, p.n_arms, p.context_dim, p.fixed_actions) for p in (agent.problem, problem))
    return bool(told == real)


def plays_blocks(agent: Any) -> bool:
    if isinstance(agent, BlockAgent):  # blocks would bypass a subclass's own act or observe
        return _are_ours(agent.act, agent.observe)
    return hasattr(agent, "plan") and hasattr(agent, "observe_block")
