"""A controller's values, occupancies and gradients as arrays, for use in other solvers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import csr_array, numbers
from ._model import Model, ModelLike, as_model
from ._policy import Policy, PolicyLike, as_policy


@dataclass(frozen=True, eq=False)
class NodeValues:
    """The objective or a cost under a controller. The arrays are indexed `[node, state]`.

    `values` is the total from each pair on; with a horizon, from the node's first step.
    `occupancy` is the expected discounted number of actions taken in each pair.
    The objective's `costs` hold the same for each cost and each limit on a probability.
    """

    total: float
    values: NDArray[np.float64]
    occupancy: NDArray[np.float64]
    costs: dict[str, NodeValues] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Linearization:
    """A controller's problem to first order: optimise `gradient @ x`, subject to `J @ x == 1`,
    `x >= 0` and `cost_rows @ x <= cost_limits`.

    `theta` holds the start, then Ψ, then η. Each row of `index` tells one entry's node, action,
    observation and next node, with -1 for what it lacks. `J` and `cost_rows` are SciPy
    `csr_array`s, the latter with a row for each finite budget.
    """

    theta: NDArray[np.float64]
    index: NDArray[np.int64]
    value: float
    gradient: NDArray[np.float64]
    costs: dict[str, float]
    cost_gradients: dict[str, NDArray[np.float64]]
    J: Any
    cost_rows: Any
    cost_limits: NDArray[np.float64]
    _native: _native.Linearization = field(repr=False)
    _model: Model = field(repr=False)

    def policy(self, theta: ArrayLike) -> Policy:
        """The controller with another `theta`, which must hold probabilities in the same layout."""
        return Policy(self._native.policy(numbers("theta", theta).tobytes()), self._model)


def node_values(model: ModelLike, policy: PolicyLike) -> NodeValues:
    """Computes a controller's exact values and occupancies, by node and state."""
    model = as_model(model)
    shape = (-1, model._sizes[1])
    payoffs = _native.node_values(model._native, as_policy("policy", policy, model)._native)
    objective, *costs = (
        NodeValues(
            total, np.frombuffer(values).reshape(shape), np.frombuffer(occupancy).reshape(shape)
        )
        for total, values, occupancy in payoffs
    )
    objective.costs.update(zip(model.budgets, costs, strict=True))
    return objective


def linearize(model: ModelLike, policy: PolicyLike, *, dense: bool = True) -> Linearization:
    """Computes a controller's θ, and the exact gradients of its value and costs.

    If `dense`, θ is all of `start[x]`, `Ψ[x][a]` and `η[x][a][o][x']`, where an action that a
    node never takes stays in the node. Otherwise it holds only the positive entries.
    """
    model = as_model(model)
    at = _native.Linearization(model._native, as_policy("policy", policy, model)._native, dense)
    parts = at.arrays()
    value, *costs = parts["totals"]
    gradient, *cost_gradients = (np.frombuffer(array) for array in parts["gradients"])
    return Linearization(
        theta=np.frombuffer(parts["theta"]),
        index=np.frombuffer(parts["index"], np.int64).reshape(-1, 4),
        value=value,
        gradient=gradient,
        costs=dict(zip(model.budgets, costs, strict=True)),
        cost_gradients=dict(zip(model.budgets, cost_gradients, strict=True)),
        J=csr_array(parts["simplex_rows"]),
        cost_rows=csr_array(parts["cost_rows"]),
        cost_limits=np.frombuffer(parts["cost_limits"]),
        _native=at,
        _model=model,
    )
