"""Lists the reachable states of a domain, and writes it as a `.cpomdp` file."""

import inspect
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .domain import Chances, Domain

Floats = NDArray[np.float64]

ENDED = "ended"
# Larger models number their states, which keeps the file short.
MOST_NAMED_STATES = 200


class RowBuilder:
    """Gathers the rows of a stochastic matrix, numbering outcomes as they first appear."""

    def __init__(self) -> None:
        self.outcomes: list[Any] = []
        self.numbers: dict[Hashable, int] = {}
        self._columns: list[int] = []
        self._chances: list[float] = []
        self._ends = [0]

    def add(self, row: Chances[Hashable]) -> None:
        for outcome, chance in row:
            if chance > 0:
                number = self.numbers.setdefault(outcome, len(self.outcomes))
                if number == len(self.outcomes):
                    self.outcomes.append(outcome)
                self._columns.append(number)
                self._chances.append(chance)
        self._ends.append(len(self._columns))

    def matrix(self) -> csr_array:
        shape = (len(self._ends) - 1, len(self.outcomes))
        arrays = (np.array(self._chances, float), np.array(self._columns), np.array(self._ends))
        matrix = csr_array(arrays, shape=shape)
        matrix.sum_duplicates()
        if not np.allclose(matrix.sum(axis=1), 1.0, rtol=0, atol=1e-9):
            raise ValueError("a row of probabilities does not sum to 1")
        return matrix


@dataclass(frozen=True)
class Tabular:
    """A domain as matrices. The row of a state s and an action a is s · actions + a."""

    domain: Domain[Any]
    states: list[Any]
    observations: list[str]
    start: csr_array
    transition: csr_array
    # The state of a row is the one arrived in.
    sensor: csr_array
    # [row, payoff]
    payoffs: Floats
    # [state, feature]
    features: Floats

    @property
    def actions(self) -> int:
        return len(self.payoffs) // len(self.states)


def tabulate(domain: Domain[Any]) -> Tabular:
    moves, sights = RowBuilder(), RowBuilder()
    actions = range(len(domain.actions()))
    nothing = [0.0] * (1 + len(domain.budgets()))
    payoffs = []
    moves.add(domain.start())
    # The list grows while it is walked, which makes this a breadth-first search.
    for state in moves.outcomes:
        for action in actions:
            ended = state is None
            moves.add([(None, 1.0)] if ended else domain.step(state, action))
            sights.add([(ENDED, 1.0)] if ended else domain.observe(action, state))
            payoffs.append(nothing if ended else domain.payoffs(state, action))
    states, rows = moves.outcomes, moves.matrix()
    features = [domain.features(states[0] if state is None else state) for state in states]
    return Tabular(
        domain,
        states,
        sights.outcomes,
        start=rows[:1],
        transition=rows[1:],
        sensor=sights.matrix(),
        payoffs=np.array(payoffs, float),
        features=np.array(features, float),
    )


def file_lines(model: Tabular) -> Iterator[str]:
    domain, count = model.domain, len(model.states)
    named = count <= MOST_NAMED_STATES
    states = [
        str(number) if not named else ENDED if state is None else domain.name(state)
        for number, state in enumerate(model.states)
    ]
    actions = domain.actions()
    yield from (f"# {line}".rstrip() for line in (inspect.getdoc(domain) or "").splitlines())
    yield f"discount: {domain.discount:g}"
    yield f"values: {'cost' if domain.minimize else 'reward'}"
    yield f"states: {' '.join(states) if named else count}"
    yield f"actions: {' '.join(actions)}"
    yield f"observations: {' '.join(model.observations)}"
    yield "start: " + " ".join(f"{chance:.12g}" for chance in model.start.toarray()[0])
    yield from (f"budget: {name} {budget:g}" for name, budget in domain.budgets().items())
    if domain.average:
        yield "average: yes"
    yield from _probabilities("T", model.transition, actions, states, states)
    yield from _probabilities("O", model.sensor, actions, states, model.observations)
    for payoff, keyword in enumerate(["R:", *(f"C: {name} :" for name in domain.budgets())]):
        for number, action in enumerate(actions):
            amounts = model.payoffs[number :: len(actions), payoff]
            if amounts.any() and (amounts == amounts[0]).all():
                yield f"{keyword} {action} : * : * : * {amounts[0]:.12g}"
                continue
            for state in np.flatnonzero(amounts):
                yield f"{keyword} {action} : {states[state]} : * : * {amounts[state]:.12g}"


def _probabilities(
    keyword: str, matrix: csr_array, actions: list[str], rows: list[str], columns: list[str]
) -> Iterator[str]:
    tables = {action: matrix[number :: len(actions)] for number, action in enumerate(actions)}
    first = tables[actions[0]]
    if not any((table - first).count_nonzero() for table in tables.values()):
        tables = {"*": first}
    for action, table in tables.items():
        entries = table.tocoo()
        triples = zip(
            entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), strict=True
        )
        for row, column, chance in triples:
            yield f"{keyword}: {action} : {rows[row]} : {columns[column]} {chance:.12g}"
