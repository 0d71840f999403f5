"""Seeding, θ, rewards, truncation and the Problem: what every environment shares."""

import copy
import dataclasses
import inspect
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded

from sparse_bandit_envs import checks
from sparse_bandit_envs.action_sets import ActionSet, UnlistedSet
from sparse_bandit_envs.arrays import Action, Array, Floats, Rng, read_only
from sparse_bandit_envs.checks import InputError, returned
from sparse_bandit_envs.core.bounds import ArmBounds, ThetaBounds, sample_size
from sparse_bandit_envs.core.rewards import DEFAULT_DF, reward_model
from sparse_bandit_envs.core.streams import Stream, stream
from sparse_bandit_envs.core.theta import SparsePrior, ThetaOptions
from sparse_bandit_envs.problem import Problem

MAX_HORIZON = 10**10
_TRIAL_THETAS = 64


def without[C: type](*arguments: str) -> Callable[[C], C]:
    """A decorator, to go below `@dataclass`, for an environment to which inherited arguments mean nothing."""

    def decorate(cls: C) -> C:
        cls.__annotations__ = dict.fromkeys(arguments, ClassVar[Any]) | inspect.get_annotations(cls)
        return cls

    return decorate


def point_to_shared_arguments(env: type) -> None:
    """End its docstring with where the inherited arguments are explained, which `help` would not show."""
    left, lines = {field.name for field in dataclasses.fields(env)}, []
    for base in env.__mro__:
        explained = (base.__doc__ or "").partition("Attributes:")[0]
        names = [name for name in re.findall(r"(?m)^ +(\w+): ", explained) if name in left]
        left -= set(names)
        if names and base is not env:
            lines += [f'    help("{base.__module__}.{base.__name__}")', f"        {', '.join(names)}"]
    opening = "    The manual's page Environments explains the other arguments, and so do these:"
    env.__doc__ = "\n".join([inspect.cleandoc(env.__doc__ or ""), "", "See also:", opening, *lines])


@dataclass(kw_only=True, eq=False)
class SparseBanditEnv(ThetaOptions, gym.Env[Array, Action], ABC):
    """What `FixedArmsEnv`, `FreshArmsEnv` and `UnlistedEnv` share. Build on one of those.

    A subclass's arguments are its dataclass fields, and a class attribute changes an argument's default.
    The hooks here are optional: `configure`, `draw_theta`, `theta_bounds` and `arm_bounds`.

    Args:
        horizon: n, the rounds in an episode, at most 10¹⁰.
        noise_std: σ, the noise's standard deviation, whatever its kind. None is 1.
        noise: the noise's kind: `"gaussian"`, `"uniform"`, `"laplace"`, or `"student"` for heavy tails.
        noise_df: the degrees of freedom of Student's noise, above 2.
        link: `"identity"` pays ⟨x, θ⟩ plus noise. `"logistic"` pays 1 with probability sigmoid⟨x, θ⟩ and
            otherwise 0, and takes no noise arguments.
        instance_seed: draws θ and any fixed arms from this seed, whatever seed `reset` gets.
        redraw: whether `reset()` without a seed draws a new instance.
        render_mode: must be None, since there is nothing to draw.

    Attributes:
        per_arm: set it True in a subclass whose θ holds a parameter of length d for each arm.
        theta: after `reset`, the instance's θ as one vector, or None if there is none. It is for analysis,
            and is no part of `problem`.
    """

    per_arm: ClassVar[bool] = False

    horizon: int = 1000
    noise_std: Any = None
    noise: str = "gaussian"
    noise_df: float = DEFAULT_DF
    link: str = "identity"
    instance_seed: int | None = None
    redraw: bool = False
    render_mode: str | None = None

    _passed = frozenset[str]()  # the names of the arguments that the caller gave

    def __new__(cls, *positional: Any, **arguments: Any) -> Self:
        try:
            checks.keywords(cls.__name__.removesuffix("Env"), cls.__init__, arguments, skip=1)
        except checks.UnknownArgument as error:
            if plain := (arguments.keys() & vars(cls).keys()) - cls.__dataclass_fields__.keys():
                raise checks.UnknownArgument(
                    f"{cls.__name__}.{min(plain)} is not an argument. To make it one, give it a type and put "
                    "@dataclass(kw_only=True) above the class."
                ) from error
            raise
        env = super().__new__(cls)
        env._passed = frozenset(arguments)
        return env

    def __post_init__(self) -> None:
        self._take_class_defaults()
        if self.render_mode is not None:  # a TypeError, on which SB3 tries again without it
            raise checks.UnknownArgument("These environments draw nothing. Leave out render_mode.")
        self._reward_model = reward_model(self.link, self.noise, self.noise_std, self.noise_df)
        self.noise_std = self._reward_model.std if self.link == "identity" else None
        self.redraw = checks.flag("redraw", self.redraw)
        if self.instance_seed is not None:
            self.instance_seed = checks.integer("instance_seed", self.instance_seed, 0)
        if self.horizon is not None:
            self.horizon = checks.integer("horizon", self.horizon, 1, MAX_HORIZON)
        self._read_arms()
        self._prior = SparsePrior(self, self.per_arm)
        self._asked_sizes = self.d, self.s
        self.d, self.s = self._prior.sizes(self.d, self.s)
        self.configure()
        self.horizon = checks.integer("horizon", self.horizon, 1, MAX_HORIZON)
        self._set_spaces()
        self.d, self.s = self._prior.sizes(self.d, checks.integer("s", self.s, 1, self.d))
        self.theta = self._prior.given
        self._trial_bounds: ThetaBounds | None = None
        self._problem: Problem | None = None
        self._drawn_from: int | None = None
        self._rounds_left = 0

    def _take_class_defaults(self) -> None:
        """A dataclass would ignore `d = 50` in a subclass's body, for want of a type or the decorator."""
        for field in dataclasses.fields(self):
            if inspect.ismemberdescriptor(getattr(type(self), field.name, None)):
                raise InputError(f"Slots hide the defaults of {type(self).__name__}. Leave out slots=True.")
            value = getattr(self, field.name, None)
            if (
                field.name not in self._passed
                and type(value) is type(field.default)
                and value == field.default
            ):
                setattr(self, field.name, getattr(type(self), field.name, value))

    def configure(self) -> None:
        """Check the subclass's own arguments, and prepare what every instance shares. `d` and `s` are set."""

    def draw_theta(self, rng: Rng) -> Floats | None:
        """An instance's θ, of shape (d,), or (n_arms, d) with `per_arm`. None if the rewards have no θ."""
        if self._prior.given is not None:
            return self._prior.given
        return np.concatenate([self._prior.draw(rng, self.d, self.s) for _ in range(self._blocks)])

    def theta_bounds(self) -> ThetaBounds:
        """What agents may know of θ. It is called before θ is drawn.

        For a `draw_theta` of the subclass's own, it is measured on trial draws and rounded up.
        """
        if type(self).draw_theta is SparseBanditEnv.draw_theta:
            return self._prior.bounds(self.d, self.s)
        if self._trial_bounds is None:
            rng = stream(0, Stream.TRIAL)
            thetas = [self._checked_theta(rng) for _ in range(min(_TRIAL_THETAS, sample_size(self.d)))]
            if thetas[0] is None:
                raise InputError("draw_theta gives None, so nothing can be measured. Write theta_bounds.")
            self._trial_bounds = ThetaBounds.covering(np.reshape(np.array(thetas), (-1, self.d)))
        return self._trial_bounds._replace(min_signal=self.min_signal)

    @abstractmethod
    def arm_bounds(self, theta: ThetaBounds) -> ArmBounds:
        """What agents may know of the arms. Each base measures it. Override it to state exact values."""

    def set_dimension(self, d: int, source: str) -> None:
        """In `configure`, take d from the array named `source`. An argument `d` must agree with it."""
        if checks.agreed("d", self._asked_sizes[0], d, source) != self.d:
            self.d, self.s = self._prior.sizes(d, self._asked_sizes[1])

    def _read_arms(self) -> None:
        """Take d from the user's arms before θ is read, since d can settle a doubt about θ's file."""

    @abstractmethod
    def _set_spaces(self) -> None:
        """Settle the sizes, and set the two spaces."""

    @abstractmethod
    def _draw_actions(self, rng: Rng) -> ActionSet | None:
        """Draw the rest of the instance, after θ, and return its action set if that is fixed."""

    @abstractmethod
    def _begin(self, seed: int | None) -> Array:
        """Start an episode on the current instance and return its first observation."""

    @abstractmethod
    def _play(self, action: Action) -> tuple[Floats, float, float, Array]:
        """Return the features, the expected reward, the regret and the next observation."""

    @property
    def _blocks(self) -> int:
        return 1

    @property
    def problem(self) -> Problem:
        """All that an agent may know of the current instance. It exists after the first `reset`."""
        if self._problem is None:
            raise ResetNeeded("There is no instance yet. Call env.reset(seed=...) before reading problem.")
        return self._problem

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Start an episode, and return its first observation and an empty dict.

        A `seed` decides the instance and the noise. Without one the instance stays, unless `redraw` or
        `options={"redraw": True}` asks for another.
        """
        if not hasattr(self, "_prior"):
            raise InputError(
                f"{type(self).__name__} was not set up. Call super() in its __init__ or __post_init__, "
                "or write configure in their place."
            )
        if seed is not None:
            seed = checks.integer("seed", seed, 0)
        super().reset(seed=seed)
        if seed is None and (self._problem is None or (options or {}).get("redraw", self.redraw)):
            seed = int(self.np_random.integers(2**63))
        if seed is not None:
            source = seed if self.instance_seed is None else self.instance_seed
            if source != self._drawn_from:  # keeping it keeps the action set's solved design
                self._drawn_from = self._problem = None
                self._problem, self._drawn_from = self._draw_instance(source), source
            space = copy.deepcopy(self.action_space)  # seeded, so that an agent that samples it is repeatable
            space.seed(int(stream(seed, Stream.SPACE).integers(2**63)))
            self._problem = dataclasses.replace(self.problem, horizon=self.horizon, action_space=space)
            self._reward_model.seed(stream(seed, Stream.NOISE))
        self._rounds_left = self.horizon
        return self._begin(seed), {}

    def _draw_instance(self, seed: int) -> Problem:
        bounds, blocks = self.theta_bounds(), self._blocks
        self.theta = self._checked_theta(stream(seed, Stream.THETA))
        if self._trial_bounds is not None:  # an unbounded θ can outgrow every trial
            met = ThetaBounds.covering(self.theta.reshape(-1, self.d))
            sparsity, l1, l2 = (
                max(bounds.sparsity, met.sparsity),
                max(bounds.l1, met.l1),
                max(bounds.l2, met.l2),
            )
            bounds = bounds._replace(sparsity=sparsity, l1=l1, l2=l2)
        actions = self._draw_actions(stream(seed, Stream.ARMS))
        arms = self.arm_bounds(bounds)
        return Problem(
            d=blocks * self.d,
            sparsity=blocks * bounds.sparsity,
            horizon=self.horizon,
            noise_std=math.hypot(arms.misfit, self._reward_model.std),
            action_space=self.action_space,
            reward_bound=arms.reward_bound,
            l1_bound=blocks * bounds.l1,
            l2_bound=math.sqrt(blocks) * bounds.l2,
            feature_scale=arms.feature_scale,
            min_signal=bounds.min_signal,
            link=self.link,
            fixed_actions=actions,
            n_arms=None if isinstance(actions, UnlistedSet) else int(self.action_space.n),  # type: ignore[attr-defined]
            context_dim=self.d if self.per_arm else None,
        )

    def _checked_theta(self, rng: Rng) -> Floats | None:
        if (drawn := self.draw_theta(rng)) is None:
            return None
        shape = (self._blocks, self.d) if np.ndim(drawn) == 2 else (self._blocks * self.d,)
        return read_only(returned("draw_theta", drawn, shape).flatten())

    def step(self, action: Action) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play one round, and return `(obs, reward, False, truncated, info)`.

        `truncated` is True at the horizon. `info["features"]` is the vector played, and `info["regret"]` is
        how far its expected reward fell below the best action's.
        """
        if not self._rounds_left:
            raise ResetNeeded("The episode is over or has not begun. Call env.reset() before step.")
        features, mean, regret, obs = self._play(action)
        self._rounds_left = left = self._rounds_left - 1
        return obs, self._reward_model.one(mean), False, not left, {"features": features, "regret": regret}

    def _try_arms(self, draw: Callable[[Rng], Floats], n_arms: int) -> int:
        """Take d from a trial of `draw_arms`, and return the number of arms."""
        try:
            self.theta = self.draw_theta(rng := stream(0, Stream.TRIAL))
            shape = returned("draw_arms", draw(rng)).shape
        except AttributeError:  # a subclass's __init__ has yet to set it; a real fault shows at reset
            return n_arms
        wanted = "one context of shape (d,)" if self.per_arm else "an array of shape (n_arms, d)"
        if len(shape) != 2 - self.per_arm:
            raise InputError(f"draw_arms gave shape {shape}. Return {wanted}.")
        try:
            self.set_dimension(shape[-1], "draw_arms")
            return n_arms if self.per_arm else self._agreed_arms(n_arms, shape[0], "draw_arms")
        except InputError as error:
            raise InputError(f"{error} draw_arms gave shape {shape}, and must return {wanted}.") from None

    def _agreed_arms(self, n_arms: int, implied: int, source: str) -> int:
        return checks.agreed("n_arms", n_arms if "n_arms" in self._passed else None, implied, source)
