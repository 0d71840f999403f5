"""Gymnasium environments for sparse linear bandits. Importing this package registers them."""

import gymnasium

from sparse_bandit_envs import theory
from sparse_bandit_envs.action_sets import ActionSet, ListedSet, UnlistedSet
from sparse_bandit_envs.base import SparseBanditEnv
from sparse_bandit_envs.checks import IllegalAction, InputError
from sparse_bandit_envs.contextual import ContextualEnv, PerArmEnv, SmoothedEnv
from sparse_bandit_envs.dataset import DatasetEnv
from sparse_bandit_envs.design import Design, e_optimal_design
from sparse_bandit_envs.finite import FiniteEnv
from sparse_bandit_envs.hard import HardAlternativeEnv, HardEnv, HardSampledEnv
from sparse_bandit_envs.problem import Problem
from sparse_bandit_envs.structured import HypercubeEnv, MultiTaskEnv

ENVIRONMENTS: dict[str, type[SparseBanditEnv]] = {
    f"SparseBandit/{env.__name__.removesuffix('Env')}-v0": env
    for env in (
        HardEnv,
        HardAlternativeEnv,
        HardSampledEnv,
        FiniteEnv,
        ContextualEnv,
        HypercubeEnv,
        MultiTaskEnv,
        SmoothedEnv,
        PerArmEnv,
        DatasetEnv,
    )
}

for _id, _env in ENVIRONMENTS.items():
    # The environments check order and actions themselves, so no wrapper need slow `step`.
    gymnasium.register(
        _id, f"{_env.__module__}:{_env.__name__}", order_enforce=False, disable_env_checker=True
    )

__all__ = [
    "ENVIRONMENTS",
    "ActionSet",
    "Design",
    "IllegalAction",
    "InputError",
    "ListedSet",
    "Problem",
    "SparseBanditEnv",
    "UnlistedSet",
    "e_optimal_design",
    "theory",
]
