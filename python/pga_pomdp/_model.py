"""Models."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _arrays, _native, _prism
from ._arguments import Path, amounts, real, real_or_none, whole, whole_or_none
from ._arrays import Agent, Arrays, Matrices, Names, csr_array
from ._function import Outcome, ProgressBar
from ._native import Error

#: Names, labels and patterns with `*`, in a list or in one text with commas; or a function's states.
States: TypeAlias = Hashable | Iterable[Hashable]


class Solved(Protocol):
    """A `Policy`, which knows what it was solved for."""

    @property
    def _native(self) -> _native.Policy: ...


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A constrained POMDP or Dec-POMDP. It never changes: its methods give new ones."""

    _native: _native.Model
    #: The function's value for each state.
    _values: list[Any] | None = None
    #: Which of "horizon" and "discount" went into the listing of a function, and cannot change.
    _built_in: tuple[str, ...] = ()

    @staticmethod
    def read(
        path: Path,
        *,
        costs: Path | None = None,
        cost_below: float | None = None,
        budgets: Mapping[str, float] | None = None,
        discount: float | None = None,
        horizon: int | None = None,
        delay: int | None = None,
        until: str | Iterable[str] | None = None,
        maximize: str | None = None,
        minimize: str | None = None,
        reach: Mapping[str, float] | None = None,
        avoid: Mapping[str, float] | None = None,
        average: bool = False,
        cost_discounts: Mapping[str, float] | None = None,
        like: Solved | None = None,
    ) -> Model:
        """Reads a .pomdp, .cpomdp, .dpomdp, .pomdpx or .drn file. The options are the command's.

        What they leave open is taken from what the policy `like` was solved for.
        """
        goals = {
            "until": None if until is None else _listed(until),
            "maximize": maximize,
            "minimize": minimize,
            "reach": [(_listed(states), p) for states, p in amounts("reach", reach)],
            "avoid": [(_listed(states), p) for states, p in amounts("avoid", avoid)],
            "average": bool(average),
            "cost_discounts": amounts("cost_discounts", cost_discounts),
        }
        changes = _changes(budgets, discount, horizon) | {
            "costs": None if costs is None else os.fspath(costs),
            "cost_below": real_or_none("cost_below", cost_below),
            "delay": whole_or_none("delay", delay),
            "goals": goals,
            "defaults": getattr(like, "policy", like)._native.solved_for() if like else None,
        }
        return Model(_native.Model.read(path, changes))

    @staticmethod
    def read_prism(
        path: Path, property: str, constants: Mapping[str, object] | str | None = None
    ) -> Model:
        """Builds a PRISM `pomdp` or `mdp` with stormpy, which the extra `prism` installs.

        `property` gives the objective, as in `Rmin=? [F "goal"]` or `Pmax=? [!"bad" U "goal"]`.
        `multi(…)`, or a list with semicolons, adds limits such as `P<=0.01 [F "crash"]`.
        """
        return Model(_prism.build_model(path, property, constants))

    @staticmethod
    def parse(text: str) -> Model:
        """Reads the content of a model file."""
        return Model(_native.Model(text, None))

    @staticmethod
    def from_arrays(
        transitions: Matrices,
        observations: Matrices,
        rewards: ArrayLike | Matrices,
        *,
        discount: float | None = None,
        horizon: int | None = None,
        start: ArrayLike | None = None,
        costs: Mapping[str, ArrayLike | Matrices] | None = None,
        budgets: Mapping[str, float] | None = None,
        states: Names | None = None,
        agents: Sequence[Agent] | None = None,
        minimize: bool = False,
    ) -> Model:
        """Builds a model from NumPy arrays or SciPy sparse matrices.

        The indices are `transitions[a][s, s']`, `observations[a][s', o]`, and `rewards[a, s]` or
        `rewards[a][s, s']`; each of `costs` is like the rewards. A reward of -inf or a cost of inf
        forbids the action. A cost without a budget is only tracked. `agents` names the actions
        and observations; for a team, a and o are joint indices with the last agent fastest.
        """
        model = _arrays.build_model(
            transitions, observations, rewards, costs or {}, start, states, agents, minimize
        )
        return Model(model.changed(_changes(budgets, discount, horizon)))

    @staticmethod
    def from_function(
        step: Callable[..., Iterable[Outcome]],
        start: Mapping[Any, float],
        actions: Iterable[Any],
        *,
        discount: float | None = None,
        horizon: int | None = None,
        budgets: Mapping[str, float] | None = None,
        minimize: bool = False,
        timed: bool = False,
        terminal: Callable[[Any], float] | None = None,
        max_states: int = 1_000_000,
        progress: bool | None = None,
    ) -> Model:
        """Builds a model by listing the states that `step` can reach from `start`.

        `step(state, action)` gives each `Outcome`, or none to forbid the action. If `timed`, the
        call is `step(state, action, t)`, from t = 0. `terminal(state)` is the reward of the state
        in which the horizon ends. States, actions and observations are any hashable values, and
        are named by `str`. More than `max_states` states are taken for an endless state space.
        A progress bar shows if `progress` is true, and by default if a person is watching.
        """
        if terminal is not None and horizon is None:
            raise Error("terminal is the reward at the end of a horizon, so give horizon= too")
        if isinstance(actions, str) or not hasattr(actions, "__iter__"):
            raise Error(f"actions must be a list, such as range(3), not {actions!r}")
        with closing(ProgressBar()) as bar:
            is_shown = bar.is_wanted() if progress is None else progress
            given = _changes(budgets, discount, horizon) | {
                "step": step,
                "start": amounts("start", start),
                "actions": list(actions),
                "timed": bool(timed),
                "terminal": terminal,
                "progress": bar if is_shown else None,
                "minimize": bool(minimize),
                "max_states": whole("max_states", max_states, 1),
            }
            model, values, has_fixed_horizon = _native.model_from_function(given)
        built_in = ("horizon",) * has_fixed_horizon + ("discount",) * (terminal is not None)
        return Model(model, values, built_in)

    def with_budget(self, name: str, budget: float) -> Model:
        """With another budget for a cost, or another limit for a probability."""
        return replace(self, _native=self._native.with_budget(name, budget))

    def with_discount(self, discount: float) -> Model:
        """With another discount."""
        return self._changed(discount=real("discount", discount))

    def with_horizon(self, horizon: int) -> Model:
        """With so many steps."""
        return self._changed(horizon=whole("horizon", horizon, 1))

    def with_delay(self, delay: int) -> Model:
        """With a team's history shared but for each agent's latest `delay` steps."""
        return self._changed(delay=whole("delay", delay))

    def with_rewards(self, rewards: ArrayLike | Matrices) -> Model:
        """With other rewards as the objective, given as for `from_arrays`. The rest is shared."""
        packed = _arrays.payoff("rewards", rewards, *self._sizes)
        return replace(self, _native=_native.with_rewards(self._native, packed))

    def with_cost(self, name: str, costs: ArrayLike | Matrices, budget: float = math.inf) -> Model:
        """With one more cost, given like the rewards."""
        packed = _arrays.payoff("costs", costs, *self._sizes)
        return replace(self, _native=_native.with_cost(self._native, name, budget, packed))

    def with_start(self, start: ArrayLike | Mapping[Any, float]) -> Model:
        """With another start: a probability for each state, or a dictionary of some of them."""
        weights: Any = start
        if isinstance(start, Mapping):
            weights = np.zeros(self._sizes[1])
            for state, probability in amounts("start", start):
                # The first copy of a state that was split is the earliest.
                weights[self._native.matching(self._named(state))[0]] += probability
        packed = _arrays.vector("start", weights, self._sizes[1])
        return replace(self, _native=_native.with_start(self._native, packed))

    def with_label(self, name: str, states: States | Callable[[Any], object]) -> Model:
        """With a name for some `states`, or for those whose `state_values` pass a test."""
        if callable(states):
            members = [index for index, value in enumerate(self.state_values) if states(value)]
        else:
            members = self._native.matching(self._named(states))
        return replace(self, _native=self._native.with_label(name, members))

    def with_until(self, states: States) -> Model:
        """With episodes that end on entering `states`."""
        return self._changed(goals={"until": self._named(states)})

    def with_average(self) -> Model:
        """With long-run averages per step, for the value and the costs, in place of totals."""
        return self._changed(goals={"average": True})

    def with_cost_discount(self, name: str, discount: float) -> Model:
        """With a discount of its own for one cost."""
        return self._changed(goals={"cost_discounts": [(name, real("discount", discount))]})

    def maximizing(self, what: str) -> Model:
        """With another objective: the name of a cost, or `reach:STATES`."""
        return self._changed(goals={"maximize": what})

    def minimizing(self, what: str) -> Model:
        """The same, to be made small."""
        return self._changed(goals={"minimize": what})

    def avoiding(self, states: States, probability: float) -> Model:
        """With a limit on the undiscounted probability of ever entering `states`.

        In a name, `*` stands for any text. Results list the probability as the cost `avoid:STATES`.
        """
        limit = self._named(states), real("probability", probability)
        return self._changed(goals={"avoid": [limit]})

    def reaching(self, states: States, probability: float) -> Model:
        """With a least probability of ever entering `states`, listed as the cost `reach:STATES`."""
        limit = self._named(states), real("probability", probability)
        return self._changed(goals={"reach": [limit]})

    def arrays(self) -> Arrays:
        """The model's numbers, for another solver. Goals, labels and first observations stay behind."""
        parts = _native.model_arrays(self._native)
        costs = {
            name: np.frombuffer(cost).reshape(self._sizes)
            for name, cost in zip(self.budgets, parts["costs"], strict=False)
        }
        return Arrays(
            transitions=list(map(csr_array, parts["transitions"])),
            observations=list(map(csr_array, parts["observations"])),
            rewards=np.frombuffer(parts["rewards"]).reshape(self._sizes),
            costs=costs,
            start=np.frombuffer(parts["start"]),
            budgets={name: budget for name, budget in self.budgets.items() if name in costs},
            discount=self.discount,
            horizon=self.horizon,
            states=self.states,
            agents=self.agents,
            minimize=self._facts["minimize"],
        )

    def shared_observation(
        self, delay: int, agent: int, own: int, shared: tuple[int, int] | None
    ) -> int:
        """What `agent` observes in `with_delay(delay)` when it sees `own` itself.

        `shared` is the joint action and joint observation of `delay` steps before, if there is one.
        """
        return self._native.shared_observation(delay, agent, own, shared)

    @property
    def states(self) -> list[str]:
        """The names of the states."""
        return self._native.states()

    @property
    def state_values(self) -> list[Any]:
        """The function's own value for each state, or its name if the model has no function."""
        return self.states if self._values is None else list(self._values)

    @property
    def labels(self) -> dict[str, list[int]]:
        """The indices of the states that each label stands for."""
        return dict(self._native.labels())

    @property
    def agents(self) -> list[Agent]:
        """Each agent's names for its actions and observations."""
        return [Agent(*agent) for agent in self._facts["agents"]]

    @property
    def budgets(self) -> dict[str, float]:
        """Each cost's budget, and then each limit on a probability."""
        return dict(self._native.budgets())

    @property
    def discount(self) -> float | None:
        """The discount, if one was given."""
        discount: float | None = self._facts["discount"]
        return discount

    @property
    def horizon(self) -> int | None:
        """The number of steps, or None for an infinite horizon."""
        horizon: int | None = self._facts["horizon"]
        return horizon

    def save(self, path: Path) -> None:
        """Writes a .cpomdp or .dpomdp file, whole or not at all."""
        self._native.save(path)

    def __repr__(self) -> str:
        sizes = f"agents={len(self._facts['agents'])} states={self._facts['states']}"
        return f"<Model {sizes} budgets={self.budgets}>"

    @cached_property
    def _facts(self) -> Any:
        return self._native.describe()

    @property
    def _sizes(self) -> tuple[int, int]:
        return self._facts["actions"], self._facts["states"]

    def _changed(self, **changes: Any) -> Model:
        for name in self._built_in:
            if changes.get(name, self._facts[name]) != self._facts[name]:
                raise Error(f"the {name} is built into this model: give it to from_function")
        return replace(self, _native=self._native.changed(changes))

    def _named(self, states: States) -> str:
        """`states` as the library's text. A tuple is one state if the function has it."""
        if isinstance(states, str):
            return states
        known = set(self._values or ())
        if not isinstance(states, Iterable) or (isinstance(states, Hashable) and states in known):
            states = [states]
        states = list(states)
        for state in states if known else ():
            # The library would take a number that names no state for an index.
            if not isinstance(state, str) and state not in known:
                raise Error(f"the function never reaches the state {state!r}")
        return _listed(states)


#: A model, or the path of a model file.
ModelLike: TypeAlias = Model | Path


def as_model(given: ModelLike) -> Model:
    if isinstance(given, str | os.PathLike):
        return Model.read(given)
    if not isinstance(given, Model):
        raise TypeError(f"model must be a Model or a file's path, not a {type(given).__name__}")
    return given


def _listed(states: Iterable[Any]) -> str:
    return states if isinstance(states, str) else ",".join(map(_native.name_of, states))


def _changes(budgets: object, discount: object, horizon: object) -> dict[str, Any]:
    return {
        "budgets": amounts("budgets", budgets),
        "discount": real_or_none("discount", discount),
        "horizon": whole_or_none("horizon", horizon, 1),
    }
