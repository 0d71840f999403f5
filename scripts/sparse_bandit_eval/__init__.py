"""Head-to-head evaluation, its reports, and the proof of the lower bound as a program."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparse_bandit_envs import __version__
    from sparse_bandit_eval.adapters.policy import PolicyAgent
    from sparse_bandit_eval.evaluation import evaluate, list_experiments, load_results, run_experiment
    from sparse_bandit_eval.proof.account import LowerBound
    from sparse_bandit_eval.proof.lower_bound import lower_bound
    from sparse_bandit_eval.replay import Run
    from sparse_bandit_eval.results import Results
    from sparse_bandit_eval.running.conformance import Finding, check_agent
    from sparse_bandit_eval.running.env_conformance import check_env
    from sparse_bandit_eval.study.random_tasks import draw_tasks

__all__ = [
    "Finding",
    "LowerBound",
    "PolicyAgent",
    "Results",
    "Run",
    "__version__",
    "check_agent",
    "check_env",
    "draw_tasks",
    "evaluate",
    "list_experiments",
    "load_results",
    "lower_bound",
    "run_experiment",
]

# Loaded on first use, so that `--help` and worker processes import no more than they need.
_HOMES = {
    "Finding": "running.conformance",
    "LowerBound": "proof.account",
    "PolicyAgent": "adapters.policy",
    "Results": "results",
    "Run": "replay",
    "check_agent": "running.conformance",
    "check_env": "running.env_conformance",
    "draw_tasks": "study.random_tasks",
    "lower_bound": "proof.lower_bound",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "sparse_bandit_envs" if name == "__version__" else f"{__name__}.{_HOMES.get(name, 'evaluation')}"
    return getattr(importlib.import_module(home), name)
