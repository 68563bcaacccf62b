"""Policies, and what they are worth."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from os import PathLike
from typing import Literal, Protocol, TypeAlias

from . import _native
from ._arguments import Path, whole, whole_or_none
from ._model import Model, ModelLike, as_model
from ._native import Runner
from ._results import Branch, CostSample, Evaluation, Sample, Simulation, Step, costs_of, record


class ExportWarning(UserWarning):
    """An exported file leaves something out, or no longer guarantees it."""


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """A controller, or a team's policy. With a `model`, it draws itself in a notebook."""

    _native: _native.Policy
    model: Model | None = None

    @staticmethod
    def read(path: Path, model: Model | None = None) -> Policy:
        """Reads a policy file. pomdp-solve's .pg needs the `model`."""
        return Policy(_native.Policy.read(path, model._native if model else None), model)

    @staticmethod
    def from_json(text: str, model: Model | None = None) -> Policy:
        """Reads the content of a policy file."""
        return Policy(_native.Policy(text), model)

    def to_json(self) -> str:
        """The content of the policy file."""
        return self._native.to_json()

    def save(self, path: Path) -> None:
        """Writes the policy file, whole or not at all."""
        _native.write_text(path, self.to_json())

    @property
    def deterministic(self) -> bool:
        """Whether it draws no random numbers."""
        return self._native.is_deterministic()

    def runner(self, *, agent: int | None = None, seed: int = 0) -> Runner:
        """Starts running it. Each `agent` of a team has its own runner, all with the same seed."""
        return self._native.runner(whole_or_none("agent", agent), whole("seed", seed))

    def export(
        self,
        to: Literal["svg", "dot", "pg", "alpha", "policy", "json", "c", "table", "drn"],
        path: Path | None = None,
        *,
        model: Model | None = None,
        name: str | None = None,
        agent: int | None = None,
        first_step: int | None = None,
    ) -> str:
        """Returns a picture, a table of rules, C code or another tool's file, and writes any `path`.

        For C, `name` replaces the prefix `controller`, and `agent` chooses one of a team. A table or
        a picture numbers the steps of a horizon from `first_step`, such as an age.
        """
        model = model or self.model
        if model is None:
            raise _native.Error("model: an export needs the model, and this policy has none")
        text, caveats = self._native.export(
            model._native,
            to,
            name,
            whole_or_none("agent", agent),
            whole_or_none("first_step", first_step),
        )
        for caveat in caveats:
            warnings.warn(caveat, ExportWarning, stacklevel=2)
        if path is not None:
            _native.write_text(path, text)
        return text

    def _repr_svg_(self) -> str | None:
        return self.export("svg") if self.model else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Policy) and self.to_json() == other.to_json()

    def __hash__(self) -> int:
        return hash(self.to_json())

    def __repr__(self) -> str:
        return f"<Policy deterministic={self.deterministic}>"


class HasPolicy(Protocol):
    """A result with a policy, such as a `Solution`."""

    @property
    def policy(self) -> Policy: ...


#: A policy, a result that has one, or the path of a policy file.
PolicyLike: TypeAlias = Policy | HasPolicy | Path


def as_policy(argument: str, given: PolicyLike, model: Model) -> Policy:
    if isinstance(given, str | PathLike):
        return Policy.read(given, model)
    policy = getattr(given, "policy", given)
    if not isinstance(policy, Policy):
        kind = type(given).__name__
        raise TypeError(f"{argument} must be a Policy, a Solution or a file's path, not a {kind}")
    return policy


def evaluate(model: ModelLike, policy: PolicyLike) -> Evaluation:
    """Computes a policy's exact value and costs."""
    model = as_model(model)
    totals, feasible, draws = as_policy("policy", policy, model)._native.evaluate(model._native)
    branches = [record(Branch, branch, costs=costs_of(branch)) for branch in draws]
    return Evaluation(totals["value"], costs_of(totals), branches, feasible)


def simulate(
    model: ModelLike,
    policy: PolicyLike,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int = 0,
    show: int = 10,
) -> Simulation:
    """Samples episodes, and records the first `show` steps of the first one.

    By default there are 10,000, each as long as the horizon or until the discount falls to 1e-6.
    """
    model = as_model(model)
    sampled = as_policy("policy", policy, model)._native.simulate(
        model._native,
        whole_or_none("episodes", episodes, 1),
        whole_or_none("steps", steps, 1),
        whole("seed", seed),
        whole("show", show),
    )
    return record(
        Simulation,
        sampled,
        value=record(Sample, sampled["value"]),
        costs=costs_of(sampled, CostSample),
        trace=[record(Step, step) for step in sampled["trace"]],
    )
