"""Teams under compressions: the dynamic program, and the coordinator's POMDP."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import whole
from ._model import Model, ModelLike, as_model
from ._policy import Policy, PolicyLike, as_policy
from ._results import Cost, costs_of, record


@dataclass(frozen=True)
class Automaton:
    """One agent's memory: it begins in `start`, and moves to `next[state][action][observation]`."""

    start: int
    next: ArrayLike


#: `full`, `lossless`, `window:K`, `merge:TOLERANCE` or `automaton:FILE`; or each agent's automaton.
Private: TypeAlias = str | Sequence[Automaton]


def packed(private: Private) -> Any:
    if isinstance(private, str):
        return private
    automata: Any = private
    if not isinstance(automata, Sequence) or not all(isinstance(a, Automaton) for a in automata):
        raise TypeError("private must be a name such as 'window:1', or an Automaton for each agent")
    return [
        {"start": whole("start", a.start), "next": np.asarray(a.next).tolist()} for a in automata
    ]


@dataclass(frozen=True)
class ProgramSolution:
    """The policy of the coordinator's dynamic program, with the figures of `pga dp`."""

    policy: Policy
    status: Literal["feasible", "not-found", "infeasible"]
    value: float
    dp_value: float
    bound: float | None
    costs: dict[str, Cost]
    errors: dict[str, float] | None
    paper_gaps: dict[str, float | None] | None
    common_states: int
    private_states: int
    seconds: float = field(compare=False)


def dp(
    model: ModelLike, private: Private = "lossless", common: str = "belief", *, errors: bool = True
) -> ProgramSolution:
    """Runs the coordinator's dynamic program over a team's horizon. The defaults give the optimum.

    `common` is `history`, `belief`, `window:K` or `rounded:N`. Leaving the compressions' `errors`
    unmeasured allows longer horizons.
    """
    model = as_model(model)
    policy, report = _native.run_program(model._native, packed(private), common, bool(errors))
    return record(ProgramSolution, report, policy=Policy(policy, model), costs=costs_of(report))


class Coordinator:
    """The coordinator of a `team` whose agents remember by `private`.

    Its `model` is an ordinary POMDP with the team's costs, whose actions are the prescriptions.
    """

    def __init__(self, team: ModelLike, private: Private) -> None:
        self.team = as_model(team)
        self._native = _native.Coordinator(self.team._native, packed(private))
        self.model = Model(self._native.model())

    def prescription(self, action: int) -> list[dict[int, int]]:
        """What one of the model's actions tells each agent to do in each of its private states."""
        count = self.model._sizes[0]
        if whole("action", action) >= count:
            raise _native.Error(f"action {action} is out of range: there are {count}")
        return [dict(pairs) for pairs in self._native.prescription(action)]

    def policy(self, controller: PolicyLike) -> Policy:
        """The team's policy that carries out a `controller` for the model."""
        given = as_policy("controller", controller, self.model)
        return Policy(self._native.policy(given._native), self.team)
