"""Plain records of the library's figures."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, Literal, TypeVar

from . import _native

Record = TypeVar("Record")


@dataclass(frozen=True)
class Progress:
    """One moment of a solve: the exact value of its best feasible policy, and its proven bound."""

    seconds: float
    value: float | None
    bound: float | None
    nodes: int


@dataclass(frozen=True)
class Cost:
    """A cost's expected total, or a probability of entering states, beside its budget.

    After a solve, `price` is what relaxing the budget by one unit would gain. `at_least` marks a
    probability that must be reached.
    """

    value: float
    budget: float
    price: float | None = None
    at_least: bool = False


@dataclass(frozen=True)
class Report:
    """The exact figures of a solve, of one model or of a fleet.

    `note` says what to try if the gap is wide or nothing feasible was found.
    """

    status: Literal["feasible", "not-found", "infeasible"]
    stop: Literal["gap", "converged", "time-limit", "target", "interrupted"]
    value: float
    bound: float | None
    nodes: int
    costs: dict[str, Cost]
    seconds: float = field(compare=False)
    history: list[Progress] = field(compare=False, repr=False)
    note: str | None = field(compare=False)

    def convergence_svg(self) -> str:
        """A chart of the value and the bound against time."""
        return _native.convergence_svg([vars(moment) for moment in self.history], self.seconds)


@dataclass(frozen=True)
class Branch:
    """One outcome of a policy's opening lottery. Alone, it may exceed a budget."""

    probability: float
    start: list[int]
    value: float
    costs: dict[str, Cost]


@dataclass(frozen=True)
class Evaluation:
    """A policy's exact value and costs, and those of each branch if it starts with a lottery.

    It is `feasible` if it keeps every budget, takes no forbidden action, and ends where it must.
    """

    value: float
    costs: dict[str, Cost]
    branches: list[Branch]
    feasible: bool


@dataclass(frozen=True)
class Sample:
    """One total over the episodes.

    `interval` holds the mean with 95% confidence. `quantiles` are at 0, 5, 50, 95 and 100%.
    """

    mean: float
    interval: list[float]
    deviation: float
    quantiles: list[float]


@dataclass(frozen=True)
class CostSample(Sample):
    """A cost over the episodes. `over_budget` is the share of them that exceed the budget."""

    budget: float
    over_budget: float


@dataclass(frozen=True)
class Step:
    """One recorded step. Its payoffs are not discounted."""

    state: str
    node: list[int]
    action: str
    observation: str
    reward: float
    costs: list[float]


@dataclass(frozen=True)
class Simulation:
    """What sampled episodes gave."""

    episodes: int
    steps: int
    value: Sample
    costs: dict[str, CostSample]
    trace: list[Step]


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a long call. `result` is what the call returns, with the best found so far."""

    def __init__(self, result: Any) -> None:
        super().__init__(result)
        self.result = result


def unless_interrupted(result: Record, interrupted: bool) -> Record:
    if interrupted:
        raise Interrupted(result)
    return result


def record(kind: type[Record], given: dict[str, Any], **more: Any) -> Record:
    """A record of this `kind`, from those of the library's fields that it has, and `more`."""
    known: Any = kind
    return kind(**{f.name: given[f.name] for f in fields(known) if f.name in given} | more)


def costs_of(given: dict[str, Any], kind: type[Any] = Cost) -> dict[str, Any]:
    """The list of costs in one of the library's records, by name."""
    return {cost["name"]: record(kind, cost) for cost in given["costs"]}


def report_of(
    kind: type[Record], given: dict[str, Any], history: list[dict[str, Any]], **more: Any
) -> Record:
    """A `Report` of this `kind`, from the library's report and history, and `more`."""
    moments = [record(Progress, moment) for moment in history]
    return record(kind, given, costs=costs_of(given), history=moments, **more)
