"""Learning a team's policy from episodes alone."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, Literal

from . import _native
from ._arguments import Path, amounts, real_or_none, whole, whole_or_none
from ._model import Model, as_model
from ._policy import Policy
from ._results import record, unless_interrupted


class ParallelSimulator:
    """An environment in the style of PettingZoo's parallel API, as the learner plays it.

    Its spaces must be discrete. The team's reward is the sum of the agents' rewards, divided by
    the number of `possible_agents`. A cost is the sum of `info[name]` over the agents that report
    it, or 0 if none does, for each name in `budgets`. With several `common_observations`, each
    agent's `info["common"]` is the one that all have made.

    A policy sees nothing before its first action. With `observe_first`, episodes begin with one
    more step, whose actions are ignored and whose observations are those of `reset`.
    """

    def __init__(
        self,
        env: Any,
        *,
        horizon: int | None = None,
        discount: float = 1.0,
        budgets: Mapping[str, float] | None = None,
        common_observations: int = 1,
        observe_first: bool = False,
    ) -> None:
        if observe_first and discount == 0:
            raise _native.Error("observe_first needs a discount above 0")
        self.env = env
        self.horizon = None if horizon is None else whole("horizon", horizon, 1) + observe_first
        self.discount = discount
        self.budgets = amounts("budgets", budgets)
        self.common_observations = common_observations
        self._observe_first = observe_first
        # The extra step must not discount what follows it.
        self._scale = 1 / discount if observe_first else 1.0
        self._actions = {a: _values(env.action_space(a), a) for a in env.possible_agents}
        self._observations = {a: _values(env.observation_space(a), a) for a in self._actions}
        self.sizes = [
            (str(a), len(actions), len(self._observations[a]))
            for a, actions in self._actions.items()
        ]
        self._first: tuple[Any, Any] | None = None
        self._reported: set[str] = set()

    def reset(self, seed: int) -> None:
        """Begins an episode. The seed is cut to 31 bits, which every generator accepts."""
        first = self.env.reset(seed=seed % 2**31)
        self._first = first if self._observe_first else None

    def step(self, actions: Sequence[int]) -> tuple[int, list[int], float, list[float], bool]:
        """The common and private observations, the reward, the costs, and whether it is the end."""
        if self._first is not None:
            first, self._first = self._first, None
            return *self._seen(*first), 0.0, [0.0] * len(self.budgets), False
        present = self.env.agents
        pairs = zip(self._actions.items(), actions, strict=True)
        chosen = {agent: values[action] for (agent, values), action in pairs if agent in present}
        observations, rewards, terminated, truncated, infos = self.env.step(chosen)
        # Dividing by the agents still present would pay a weak agent for leaving.
        total = sum(float(rewards.get(agent, 0)) for agent in self._actions)
        reward = self._scale * total / len(self._actions)
        costs = [self._scale * self._cost(infos, name) for name, _ in self.budgets]
        if all(
            terminated[agent] or truncated.get(agent)
            for agent in self._actions
            if agent in terminated
        ):
            return 0, [], reward, costs, True
        return *self._seen(observations, infos), reward, costs, False

    def _cost(self, infos: Any, name: str) -> float:
        reports = [infos[agent][name] for agent in self._actions if name in infos.get(agent, ())]
        if reports:
            self._reported.add(name)
        return sum(map(float, reports))

    def _seen(self, observations: Any, infos: Any) -> tuple[int, list[int]]:
        """An agent that has left the episode observes 0."""
        private = [
            _position(observations[agent], values, agent) if agent in observations else 0
            for agent, values in self._observations.items()
        ]
        if self.common_observations == 1:
            return 0, private
        present = (agent for agent in self._actions if agent in observations)
        common = {infos.get(agent, {}).get("common") for agent in present}
        if len(common) != 1 or not common <= set(range(self.common_observations)):
            count = self.common_observations
            raise ValueError(f'info["common"] must be one number below {count}, not {common}')
        return int(common.pop()), private


def _values(space: Any, agent: object) -> range:
    try:
        start = operator.index(getattr(space, "start", 0))
        if getattr(space, "shape", ()) == ():
            return range(start, start + operator.index(space.n))
    except (AttributeError, TypeError):
        pass
    raise _native.Error(f"agent `{agent}` has the space {space!r}, and learning needs Discrete")


def _position(observation: Any, values: range, agent: object) -> int:
    number = operator.index(observation)
    if number not in values:
        raise ValueError(f"observation {number} of agent `{agent}` is not in {values}")
    return number - values.start


@dataclass(frozen=True)
class Estimate:
    """The mean of a sample, and its standard error."""

    mean: float
    standard_error: float


@dataclass(frozen=True)
class CostEstimate:
    """A cost of a learned policy, and how sure it is that its budget is kept.

    `value` is exact, and needs a model.
    """

    estimate: Estimate
    budget: float
    confidence: float
    value: float | None = None


@dataclass(frozen=True)
class Learned:
    """A learned policy, with the figures of `pga learn`. It draws its curve in a notebook.

    `value` and `value_before` are exact, and need a model.
    """

    policy: Policy
    status: Literal["feasible", "not-found"]
    stop: Literal["converged", "time-limit", "interrupted"]
    estimate: Estimate
    estimate_before: Estimate
    costs: dict[str, CostEstimate]
    estimated_errors: dict[str, float | None]
    common_states: int
    private_states: list[int]
    episodes: int
    steps: int
    seconds: float = field(compare=False)
    curve: list[dict[str, Any]] = field(compare=False, repr=False)
    curve_svg: str = field(compare=False, repr=False)
    value: float | None = None
    value_before: float | None = None

    def _repr_svg_(self) -> str:
        return self.curve_svg


def learn(
    source: Model | ParallelSimulator | Path,
    *,
    episodes: int | None = None,
    time_limit: float | None = None,
    seed: int = 0,
) -> Learned:
    """Learns a team's policy from episodes of `source` alone.

    A simulator is called on another thread than this one, and always on the same. If it fails, the
    `Error` that is raised has its exception as the cause.
    """
    options = {
        "episodes": whole_or_none("episodes", episodes, 1),
        "time_limit": real_or_none("time_limit", time_limit),
        "seed": whole("seed", seed),
    }
    if isinstance(source, ParallelSimulator):
        model, (parts, interrupted) = None, _native.learn_from_simulator(source, options)
        for name, _ in source.budgets:
            if name not in source._reported:
                message = f"no agent's info ever had the cost `{name}`, so it was always 0"
                warnings.warn(message, stacklevel=2)
    elif isinstance(source, Model | str | PathLike):
        model = as_model(source)
        parts, interrupted = _native.learn_from_model(model._native, options)
    else:
        raise TypeError("learn needs a Model, or an environment inside a ParallelSimulator")
    policy, report, curve, picture = parts
    learned = record(
        Learned,
        report,
        policy=Policy(policy, model),
        estimate=Estimate(**report["estimate"]),
        estimate_before=Estimate(**report["estimate_before"]),
        costs={
            cost["name"]: record(CostEstimate, cost, estimate=Estimate(**cost["estimate"]))
            for cost in report["costs"]
        },
        curve=curve,
        curve_svg=picture,
    )
    return unless_interrupted(learned, interrupted)
