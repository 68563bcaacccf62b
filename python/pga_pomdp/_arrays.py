"""Arrays and sparse matrices, checked and packed for the library, and back."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._native import Error

#: A count, or a list of names.
Names: TypeAlias = int | Sequence[str]
#: For each action, a NumPy array, a SciPy sparse matrix or nested lists.
Matrices: TypeAlias = Any
#: The rows, the columns and the values of the entries of a matrix.
Triplets: TypeAlias = tuple[bytes, bytes, bytes]


@dataclass(frozen=True)
class Agent:
    """One agent's actions and observations, each a count or a list of names."""

    actions: Names
    observations: Names
    name: str | None = None


@dataclass(frozen=True, eq=False)
class Arrays:
    """A model's numbers, named as the arguments of `Model.from_arrays`.

    Each matrix is a SciPy `csr_array`. Rewards and costs are expectations, indexed `[a, s]`, and
    infinite where they forbid an action.
    """

    transitions: list[Any]
    observations: list[Any]
    rewards: NDArray[np.float64]
    costs: dict[str, NDArray[np.float64]]
    start: NDArray[np.float64]
    budgets: dict[str, float]
    discount: float | None
    horizon: int | None
    states: list[str]
    agents: list[Agent]
    minimize: bool


def csr_array(parts: Any) -> Any:
    """The SciPy matrix of the library's compressed rows."""
    # Importing SciPy takes longer than most solves, so it waits until it is needed.
    import scipy.sparse

    values, columns, offsets, shape = parts
    indices = np.frombuffer(columns, np.intp), np.frombuffer(offsets, np.intp)
    return scipy.sparse.csr_array((np.frombuffer(values), *indices), shape=shape)


def count(names: Names) -> int:
    return len(names) if hasattr(names, "__len__") else int(names)


def plain(argument: str, names: Names) -> int | list[str]:
    if isinstance(names, int | np.integer) and names >= 0:
        return int(names)
    if isinstance(names, str) or not hasattr(names, "__iter__"):
        raise Error(f"{argument} must be a count or a list of names, not {names!r}")
    return [str(name) for name in names]


def numbers(argument: str, given: Any) -> NDArray[np.float64]:
    try:
        array = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
        array = array.astype(np.float64, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise Error(f"{argument} is not an array of real numbers: {error}") from None
    if np.isnan(array).any():
        raise Error(f"{argument} holds NaN")
    return array


def check_shape(argument: str, shape: tuple[int, ...], **wanted: int) -> None:
    if shape != tuple(wanted.values()):
        axes = ", ".join(f"{size} {name.replace('_', ' ')}" for name, size in wanted.items())
        raise Error(f"{argument} has the shape {shape}, but it needs ({axes})")


def vector(argument: str, given: Any, states: int) -> bytes:
    array = numbers(argument, given)
    check_shape(argument, array.shape, states=states)
    return array.tobytes()


def payoff(argument: str, given: Any, actions: int, states: int) -> list[bytes] | list[Triplets]:
    """A reward or a cost: a row over the states for each action, or else a matrix for each."""
    is_sparse = isinstance(given, list | tuple) and any(hasattr(m, "tocoo") for m in given)
    array = None if is_sparse else numbers(argument, given)
    if array is None or array.ndim == 3:
        return Stack.of(argument, given).checked(actions, states=states, next_states=states)
    check_shape(argument, array.shape, actions=actions, states=states)
    return [row.tobytes() for row in array]


@dataclass(frozen=True)
class Stack:
    """The matrices of one argument, as the rows, columns and values of their nonzero entries."""

    argument: str
    shapes: list[tuple[int, ...]]
    triplets: list[Triplets]

    @classmethod
    def of(cls, argument: str, given: Matrices) -> Stack:
        stack = cls(argument, [], [])
        for action, matrix in enumerate(given if np.iterable(given) else []):
            stack.add(f"{argument}[{action}]", matrix)
        if not stack.shapes:
            raise Error(f"{argument} needs one matrix for each action")
        return stack

    def add(self, place: str, matrix: Any) -> None:
        sparse = hasattr(matrix, "tocoo")
        matrix = matrix.tocoo() if sparse else numbers(place, matrix)
        if matrix.ndim != 2:
            raise Error(f"{place} has the shape {matrix.shape}, but it must be a matrix")
        places = (matrix.row, matrix.col) if sparse else matrix.nonzero()
        values = numbers(place, matrix.data) if sparse else matrix[places]
        rows, columns = (indices.astype(np.uint64).tobytes() for indices in places)
        self.shapes.append(matrix.shape)
        self.triplets.append((rows, columns, values.tobytes()))

    def checked(self, actions: int, **axes: int) -> list[Triplets]:
        if len(self.shapes) != actions:
            raise Error(f"{self.argument} has {len(self.shapes)} matrices for {actions} actions")
        for action, shape in enumerate(self.shapes):
            check_shape(f"{self.argument}[{action}]", shape, **axes)
        return self.triplets


def build_model(
    transitions: Matrices,
    observations: Matrices,
    rewards: Any,
    costs: Mapping[str, Any],
    start: Any,
    states: Names | None,
    agents: Sequence[Agent] | None,
    minimize: bool,
) -> _native.Model:
    moves, seen = Stack.of("transitions", transitions), Stack.of("observations", observations)
    states = plain("states", moves.shapes[0][0] if states is None else states)
    team = [
        (
            agent.name or str(index),
            plain(f"agents[{index}].actions", agent.actions),
            plain(f"agents[{index}].observations", agent.observations),
        )
        for index, agent in enumerate(agents or [Agent(len(moves.shapes), seen.shapes[0][1])])
    ]
    size = count(states)
    actions = math.prod(count(own) for _, own, _ in team)
    signals = math.prod(count(own) for _, _, own in team)
    arrays = {
        "states": states,
        "agents": team,
        "transitions": moves.checked(actions, states=size, next_states=size),
        "observations": seen.checked(actions, next_states=size, observations=signals),
        "start": None if start is None else vector("start", start, size),
        "minimize": bool(minimize),
    }
    reward = payoff("rewards", rewards, actions, size)
    paid = {name: payoff(f"costs[{name!r}]", cost, actions, size) for name, cost in costs.items()}
    forbidden = [
        (action, int(state))
        for rows in (reward, *paid.values())
        for action, row in enumerate(rows)
        if isinstance(row, bytes)
        for state in np.flatnonzero(np.isinf(np.frombuffer(row)))
    ]
    model = _native.with_rewards(_native.build_model({**arrays, "forbidden": forbidden}), reward)
    for name, cost in paid.items():
        model = _native.with_cost(model, name, math.inf, cost)
    return model
