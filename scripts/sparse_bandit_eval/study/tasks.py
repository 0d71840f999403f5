"""An environment or an agent, checked and packed for whichever process will run it."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator
from functools import cache, partial
from importlib import metadata
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from sparse_bandit_agents import Agent, Unsupported
from sparse_bandit_envs import ENVIRONMENTS, InputError, Problem, checks
from sparse_bandit_envs.loading import load_object
from sparse_bandit_eval.store.identity import INSTALLATION, Parcel, by_content, digest, names_code, pack
from sparse_bandit_eval.store.outcome import failure
from sparse_bandit_eval.store.overlay import isolated, unpack
from sparse_bandit_eval.study.roster import SB3_NAMES, TOLD_SUPPORT, Entrant, find_env, make_env


class Task(NamedTuple):
    """All that a run needs but its seed."""

    env: Parcel
    agent: Parcel
    timeout: float | None = None
    watcher: Callable[[], Any] | None = None  # makes one that sees every round, and comes back with the run
    horizon: int | None = None
    batch: int = 1
    delay: int = 0
    metrics: tuple[Parcel, ...] = ()
    stored_curve: bytes = b""  # the regret that this run had before, if it is known
    installation: str = INSTALLATION

    @property
    def ours(self) -> bool:
        return self.env.ours and self.agent.ours

    @property
    def identity(self) -> str:
        return digest([self.installation, self.env.key, self.agent.key, self.batch, self.delay])


@contextlib.contextmanager
def entry_scope(place: str) -> Iterator[None]:
    """Load one entry apart from the others, and name it in any complaint."""
    try:
        with isolated():
            yield
    except MemoryError as error:
        raise InputError(f"{place}: it ran out of memory ({error}). Lower its sizes.") from None
    except InputError as error:
        raise InputError(f"{place}: {error}") from error.__cause__


def pack_env(target: Any, arguments: dict[str, Any]) -> tuple[Parcel, gym.Env[Any, Any], int]:
    """The parcel, one environment made from it, and the horizon. Users' code needs an `entry_scope`."""
    spec = find_env(target)
    built_in = spec.entry_point in list[Any](ENVIRONMENTS.values()) and not spec.additional_wrappers
    given, plain = spec.kwargs | arguments, None
    parcel = None
    if not built_in or any(callable(value) or names_code(value) for value in given.values()):
        parcel = pack((spec, arguments), given, None, _own(spec.entry_point))
        # Making it may change its class, its module or its arguments, so a copy is made.
        (spec, arguments), *_implied = unpack(parcel.content, [])
    try:
        env = make_env(spec, arguments)
        horizon = env.unwrapped.horizon if built_in else first_problem(env, 0).horizon  # type: ignore[attr-defined]
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"Making it raised {failure(error).message}. Mend that first.") from error
    if (limit := getattr(env.spec, "max_episode_steps", None)) and limit < horizon:
        raise InputError(
            f"max_episode_steps={limit} would cut short its {horizon} rounds. Set horizon={limit} instead."
        )
    if parcel is None:
        fields = {f.name: getattr(env.unwrapped, f.name) for f in dataclasses.fields(env.unwrapped)}  # type: ignore[arg-type]
        plain = spec.entry_point, by_content(fields)
    return parcel or pack((spec, arguments), given, plain), env, horizon


def first_problem(env: gym.Env[Any, Any], seed: int) -> Problem:
    env.reset(seed=seed)
    if not (
        env.has_wrapper_attr("problem") and isinstance(problem := env.get_wrapper_attr("problem"), Problem)
    ):
        raise InputError(
            "It has no `problem`, so agents cannot play it. Build it on one of our environments."
        )
    return problem


def pack_agent(
    name: Any, factory: Callable[..., Any], params: dict[str, Any], told: dict[str, Any]
) -> Parcel:
    checks.keywords(str(getattr(name, "__qualname__", name)), factory, params, skip=2)
    try:
        call = checks.signature(factory).bind(None, None, **params)
    except TypeError as error:
        raise InputError(f"{error}. An agent is built as Agent(problem, rng, **params).") from None
    call.apply_defaults()
    versions = [metadata.version(library) for library in ("stable-baselines3", "torch") if name in SB3_NAMES]
    kind = factory.func if isinstance(factory, partial) and not factory.args else factory
    built_in = name in (*SB3_NAMES, TOLD_SUPPORT) or (isinstance(kind, type) and issubclass(kind, Agent))
    plain = built_in and (kind, by_content(dict(list(call.arguments.items())[2:])), told, versions)
    entrant = Entrant(name if name == TOLD_SUPPORT else factory, params, told)
    parcel = pack(entrant, getattr(factory, "keywords", {}) | params, plain, _own(factory))
    if parcel.ours and (params or isinstance(factory, partial)):
        _try_out(factory, params)
    return parcel


def pack_metric(metric: Any) -> Parcel:
    if isinstance(metric, str) and ":" not in metric:
        return pack(metric, {}, metric)
    function = load_object(metric) if isinstance(metric, str) else metric
    try:
        checks.signature(function).bind(None, None)
    except TypeError as error:
        raise InputError(f"{error}. A metric is called as f(agent, env).") from None
    return pack(function, {}, None, _own(function))


def unwrapped(factory: Any) -> Any:
    return unwrapped(factory.func) if isinstance(factory, partial) else factory


def _own(factory: Any) -> tuple[str, ...]:
    return (str(getattr(unwrapped(factory), "__module__", "")).partition(".")[0],)


def _try_out(factory: Callable[..., Any], params: dict[str, Any]) -> None:
    """Refuse a bad value now, and not in every run. Our agents check theirs before anything else."""
    with contextlib.suppress(Unsupported):
        factory(_toy_problem(), np.random.default_rng(0), **params)


@cache
def _toy_problem() -> Problem:
    return first_problem(make_env(find_env("Contextual"), {"d": 2, "horizon": 4}), 0)
