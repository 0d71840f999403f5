"""From a name to an agent. A module is imported only when its agent is asked for."""

from collections.abc import Callable
from functools import cache, partial
from importlib.metadata import entry_points
from typing import Any

import numpy as np

from sparse_bandit_agents.base import checked_problem
from sparse_bandit_envs import InputError, Problem, checks
from sparse_bandit_envs.loading import load_object

ENTRY_POINT_GROUP = "sparse_bandits.agents"
AgentFactory = Callable[..., Any]

# Each name and its class, which is in algorithms/<name>.py. A name in -theory passes theory=True.
BUILT_IN = {
    "estc": "ESTC",
    "estc-theory": "ESTC",
    "rpe": "RPE",
    "rpe-theory": "RPE",
    "uniform": "Uniform",
    "linucb": "LinUCB",
    "linucb-theory": "LinUCB",
    "glm-ucb": "GLMUCB",
    "lints": "LinTS",
    "phased-elimination": "PhasedElimination",
    "otcs": "OTCS",
    "structured-greedy": "StructuredGreedy",
    "lasso-bandit": "LassoBandit",
    "mcp-bandit": "MCPBandit",
    "dr-lasso": "DRLasso",
    "setc": "SETC",
    "sa-lasso": "SALasso",
    "th-lasso": "THLasso",
    "popart": "PopArt",
    "vbts": "VBTS",
    "sparse-ids": "SparseIDS",
    "fs-wlasso": "FSWLasso",
    "l1-ucb": "L1UCB",
    "online-ht": "OnlineHT",
    "ada-linucb": "AdaLinUCB",
    "batch-lasso": "BatchLasso",
    "sl-ucb": "SLUCB",
    "adaptive": "Adaptive",
}


def agent_names() -> list[str]:
    """The built-in agents, and those that installed packages register."""
    return sorted({*BUILT_IN, *_plugins()})


def make_agent(name: str | AgentFactory, problem: Problem, rng: Any = None, **params: Any) -> Any:
    """Build an agent for one instance.

    Args:
        name: a registered name, `module:Class`, `file.py:Class` or a class.
        problem: `env.unwrapped.problem`, after `reset`.
        rng: a seed or a NumPy generator.
        **params: the agent's own arguments.
    """
    checked_problem(problem)
    factory = find_agent(name) if isinstance(name, str) else name
    checks.keywords(getattr(name, "__name__", str(name)), factory, params, skip=2)
    try:
        generator = np.random.default_rng(rng)
    except TypeError, ValueError:
        raise InputError(f"rng must be a seed of at least 0 or a NumPy Generator, not {rng!r}.") from None
    return factory(problem, generator, **params)


def find_agent(name: str) -> AgentFactory:
    """The class behind a name, or a `partial` of it."""
    if name in BUILT_IN:
        plain = name.removesuffix("-theory")
        agent = load_object(f"{__package__}.algorithms.{plain.replace('-', '_')}:{BUILT_IN[name]}")
        return agent if name == plain else partial(agent, theory=True)
    target = _plugins().get(name, name)
    if ":" not in target:
        hint = "For your own agent, write file.py:Class or module:Class."
        raise InputError(f"{checks.unknown('agent', name, agent_names())} {hint}")
    return load_object(target)


@cache
def _plugins() -> dict[str, str]:
    return {point.name: f"{point.module}:{point.attr}" for point in entry_points(group=ENTRY_POINT_GROUP)}
