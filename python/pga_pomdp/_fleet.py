"""Fleets: many independent models under shared budgets."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

from . import _native
from ._arguments import Path, amounts, whole, whole_or_none
from ._executors import spreader
from ._model import ModelLike, as_model
from ._policy import Policy, PolicyLike, as_policy
from ._results import (
    Cost,
    CostSample,
    Progress,
    Report,
    Sample,
    Simulation,
    costs_of,
    record,
    report_of,
    unless_interrupted,
)
from ._solve import Options, Sweep, callback_of, encoded


@dataclass(frozen=True)
class Member:
    """One copy of a fleet's member: its name, the policy that each copy runs, and exact figures."""

    model: str
    copies: int
    policy: Policy
    value: float
    costs: dict[str, Cost]
    nodes: int


@dataclass(frozen=True)
class FleetSolution(Report):
    """A policy for each of the `members`. The figures are those of a `Solution`, summed over all copies."""

    members: list[Member] = field(repr=False)

    def save(self, folder: Path) -> None:
        """Writes the members' policies as `0.json`, `1.json` and so on, all or none."""
        _native.write_folder(folder, [member.policy._native for member in self.members])


class Fleet:
    """Independent `models` whose values add up, with `budgets` on the sums of their costs.

    `models` is a list, or a dictionary by name. `copies` is one number for all, or one for each.
    A budget in a model still limits each of its copies alone.
    """

    def __init__(
        self,
        models: Iterable[ModelLike] | Mapping[Any, ModelLike],
        budgets: Mapping[str, float] | None = None,
        copies: int | Iterable[int] = 1,
    ) -> None:
        if isinstance(models, str) or not isinstance(models, Iterable):
            raise TypeError("models must be a list or a dictionary, even of one model")
        if isinstance(models, Mapping):
            self.names, given = [str(name) for name in models], list(models.values())
        else:
            given = list(models)
            self.names = [
                os.fspath(model) if isinstance(model, str | os.PathLike) else f"member {index}"
                for index, model in enumerate(given)
            ]
        self.models = [as_model(model) for model in given]
        counts = list(copies) if isinstance(copies, Iterable) else [copies] * len(given)
        self._check_count("copies", counts)
        members = [
            (name, model._native, whole("copies", count, 1))
            for name, model, count in zip(self.names, self.models, counts, strict=True)
        ]
        self._native = _native.Fleet(members, amounts("budgets", budgets))

    def solve(
        self,
        options: Options | None = None,
        *,
        init: FleetSolution | Sequence[PolicyLike] | None = None,
        progress: Callable[[Progress], object] | None = None,
        executor: Executor | None = None,
        **changes: Any,
    ) -> FleetSolution:
        """Finds a policy for each member. The arguments are those of `solve`; `nodes` is for each member.

        Without a time limit, the result is the same on any `executor`.
        """
        start = (
            self._native if init is None else self._native.starting_from(self._each("init", init))
        )
        parts, interrupted = start.solve(
            encoded(options, changes), callback_of(progress), spreader(executor)
        )
        return unless_interrupted(self._solution(parts), interrupted)

    def sweep(
        self,
        over: str,
        budgets: Iterable[float],
        options: Options | None = None,
        *,
        executor: Executor | None = None,
        **changes: Any,
    ) -> Sweep[FleetSolution]:
        """Solves for each of the shared `budgets` of the cost `over`. A time limit is for each point."""
        index, parts, interrupted = self._native.sweep(
            over, list(budgets), encoded(options, changes), spreader(executor)
        )
        points, reports = list(map(self._solution, parts)), [report for _, report, *_ in parts]
        return unless_interrupted(Sweep(over, points, index, reports), interrupted)

    def simulate(
        self,
        plan: FleetSolution | Sequence[PolicyLike],
        *,
        episodes: int | None = None,
        steps: int | None = None,
        seed: int = 0,
    ) -> Simulation:
        """Samples the whole fleet, 1,000 times by default, to show how its totals spread."""
        sampled = self._native.simulate(
            self._each("plan", plan),
            whole_or_none("episodes", episodes, 1),
            whole_or_none("steps", steps, 1),
            whole("seed", seed),
        )
        value, costs = record(Sample, sampled["value"]), costs_of(sampled, CostSample)
        return record(Simulation, sampled, value=value, costs=costs, trace=[])

    def _check_count(self, argument: str, given: Sequence[object]) -> None:
        if len(given) != len(self.models):
            raise _native.Error(
                f"{argument} has {len(given)} entries for {len(self.models)} models"
            )

    def _each(
        self, argument: str, plan: FleetSolution | Sequence[PolicyLike]
    ) -> list[_native.Policy]:
        given = plan.members if isinstance(plan, FleetSolution) else plan
        self._check_count(argument, given)
        pairs = zip(given, self.models, strict=True)
        return [as_policy(argument, policy, model)._native for policy, model in pairs]

    def _solution(self, parts: Any) -> FleetSolution:
        policies, report, history, note = parts
        members = [
            record(Member, member, policy=Policy(policy, model), costs=costs_of(member))
            for member, policy, model in zip(report["members"], policies, self.models, strict=True)
        ]
        return report_of(FleetSolution, report, history, members=members, note=note)


def fleet(
    models: Iterable[ModelLike] | Mapping[Any, ModelLike],
    budgets: Mapping[str, float] | None = None,
    options: Options | None = None,
    *,
    copies: int | Iterable[int] = 1,
    **arguments: Any,
) -> FleetSolution:
    """Plans for a fleet in one call: `Fleet(models, budgets, copies).solve(options, …)`."""
    return Fleet(models, budgets, copies).solve(options, **arguments)
