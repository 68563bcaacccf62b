"""Solves, restarts and sweeps."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field, fields, replace
from typing import Any, Generic, Literal, TypeVar

from . import _native
from ._arguments import real, real_or_none, whole, whole_or_none
from ._executors import spreader
from ._model import Model, ModelLike, as_model
from ._policy import Policy, PolicyLike, as_policy
from ._results import Progress, Report, report_of, unless_interrupted
from ._team import Private, packed

Point = TypeVar("Point")


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to search. These are the options of `pga solve`; `time_limit` is in seconds."""

    nodes: int | None = None
    time_limit: float | None = None
    gap: float = 1e-5
    target: float | None = None
    patience: int | None = None
    restarts: int = 1
    seed: int = 0
    threads: int | None = None
    method: Literal["search", "textbook"] = "search"
    projection: Literal["reduced", "full", "nonlinear"] | None = None
    deterministic: bool = False

    def __post_init__(self) -> None:
        vars(self).update(
            nodes=whole_or_none("nodes", self.nodes, 1),
            time_limit=real_or_none("time_limit", self.time_limit),
            gap=real("gap", self.gap),
            target=real_or_none("target", self.target),
            patience=whole_or_none("patience", self.patience),
            restarts=whole("restarts", self.restarts, 1),
            seed=whole("seed", self.seed),
            threads=whole_or_none("threads", self.threads, 1),
            deterministic=bool(self.deterministic),
        )
        _native.encode_options(self)


@dataclass(frozen=True)
class Solution(Report):
    """The best policy within the budgets, or else the closest, with its exact figures.

    `errors` and `paper_gaps` are those of a team's compressions, where they can be measured.
    """

    policy: Policy
    errors: dict[str, float] | None = field(default=None, repr=False)
    paper_gaps: dict[str, float | None] | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Sweep(Generic[Point]):
    """A solution for each budget of the cost `over`. It draws itself in a notebook."""

    over: str
    points: list[Point]
    _index: int = field(repr=False)
    _reports: list[Any] = field(compare=False, repr=False)

    def to_csv(self) -> str:
        """A row for each point."""
        return _native.sweep_csv(self._index, self._reports)

    def to_svg(self) -> str:
        """A chart of the value, the bound and the price against the budget."""
        return _native.sweep_svg(self._index, self._reports)

    def _repr_svg_(self) -> str:
        return self.to_svg()


def solve(
    model: ModelLike,
    options: Options | None = None,
    *,
    init: PolicyLike | None = None,
    progress: Callable[[Progress], object] | None = None,
    executor: Executor | None = None,
    private: Private | None = None,
    common: str | None = None,
    **changes: Any,
) -> Solution:
    """Finds a policy that keeps the budgets and has a high value, for one agent or a team.

    Any field of `Options` may be given as a keyword. `progress` is called on this thread at each
    improvement, and a true answer ends the search. With `restarts`, the result is the best of so
    many consecutive seeds, which run on `executor` if there is one.

    With `private`, and optionally `common`, a team's prescriptions are optimised with those
    compressions held fixed.
    """
    if common is not None and private is None:
        raise _native.Error("common needs private too, as in private='full'")
    if private is not None and executor is not None:
        raise _native.Error("a solve under compressions cannot run on an executor")
    if progress is not None and executor is not None:
        raise _native.Error("progress cannot be reported from an executor")
    model, spread = as_model(model), spreader(executor)
    if private is not None:
        start = None if init is None else as_policy("init", init, model)._native
        parts, (errors, gaps), interrupted = _native.solve_compressed(
            model._native,
            encoded(options, changes),
            start,
            packed(private),
            common,
            callback_of(progress),
        )
        solution = replace(solution_of(model, parts), errors=errors, paper_gaps=gaps)
        if solution.note is not None:
            solution = replace(solution, note=f"{solution.note} Or let the team remember more.")
        return unless_interrupted(solution, interrupted)
    job = _job(model, options, init, changes)
    parts, interrupted = job.run_spread(spread) if spread else job.run(callback_of(progress))
    return unless_interrupted(solution_of(model, parts), interrupted)


def sweep(
    model: ModelLike,
    over: str,
    budgets: Iterable[float],
    options: Options | None = None,
    *,
    init: PolicyLike | None = None,
    executor: Executor | None = None,
    **changes: Any,
) -> Sweep[Solution]:
    """Solves for each of `budgets` of the cost `over`, starting points from their neighbours.

    A time limit is for each point. Without one, the result is the same on any `executor`.
    """
    model, budgets = as_model(model), list(budgets)
    job = _job(model, options, init, changes)
    index, parts, interrupted = job.sweep(over, budgets, spreader(executor))
    models = (model.with_budget(over, budget) for budget in budgets)
    points, reports = list(map(solution_of, models, parts)), [report for _, report, *_ in parts]
    result = Sweep(list(model.budgets)[index], points, index, reports)
    return unless_interrupted(result, interrupted)


def encoded(options: Options | None, changes: dict[str, Any]) -> str:
    """The library's form of `options`, with the keyword arguments `changes`."""
    if not isinstance(options, Options | None):
        raise TypeError(f"options must be Options(…) or keywords, not {options!r}")
    names = [option.name for option in fields(Options)]
    for name in changes:
        if name not in names:
            raise TypeError(
                f"`{name}` is no option of the search, which are {', '.join(names)}; "
                "budgets, horizons and goals belong to the Model"
            )
    return _native.encode_options(replace(options or Options(), **changes))


def callback_of(progress: Callable[[Progress], object] | None) -> Callable[..., object] | None:
    return None if progress is None else lambda *moment: progress(Progress(*moment))


def solution_of(model: Model, parts: Any) -> Solution:
    policy, report, history, note = parts
    return report_of(Solution, report, history, policy=Policy(policy, model), note=note)


def _job(
    model: Model, options: Options | None, init: PolicyLike | None, changes: dict[str, Any]
) -> _native.Job:
    start = None if init is None else as_policy("init", init, model)._native
    return _native.Job(model._native, encoded(options, changes), start)
