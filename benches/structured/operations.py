"""Stock, structures and wildlife: things that are costly to look at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .domain import Chances, Domain, binomial, coin, drift, independent, largest, uniform


class Shelf(NamedTuple):
    stock: int
    on_order: int
    busy: int
    sold: int


@dataclass
class Inventory(Domain[Shelf]):
    """A shelf with uncertain records, in the manner of DeHoratius, Mersereau and Schrage.

    Only sales are seen. Items also vanish unrecorded, and demand switches unseen between a slow
    and a busy season. An order of one or two cases comes a step later, and an audit counts the
    shelf. The reward is the margin on sales less ordering and holding. One budget is on audits,
    and one on customers turned away.
    """

    capacity: int = 45
    case: int = 10

    discount = 0.98
    settings = (2, 4, 6, 8, 10, 12, 15)
    episodes = 2000
    CUSTOMERS = 5
    BUYS = (0.2, 0.6)

    def actions(self) -> list[str]:
        return ["wait", "order-one", "order-two", "audit"]

    def budgets(self) -> dict[str, float]:
        return {"audits": self.per_step(0.03), "turned-away": self.per_step(0.04)}

    def start(self) -> Chances[Shelf]:
        return uniform(Shelf(self.case, 0, busy, 0) for busy in (0, 1))

    def _demand(self, state: Shelf) -> list[tuple[int, float]]:
        return binomial(self.CUSTOMERS, self.BUYS[state.busy])

    def step(self, state: Shelf, action: int) -> Chances[Shelf]:
        ordered = self.case * (0, 1, 2, 0)[action]
        vanishing = [(0, 0.8), (1, 0.15), (3, 0.05)]
        seasons = coin(0.96, state.busy, 1 - state.busy)
        for (demand, lost, busy), chance in independent([self._demand(state), vanishing, seasons]):
            sold = min(demand, state.stock)
            stock = min(max(state.stock - sold - lost, 0) + state.on_order, self.capacity)
            yield Shelf(stock, ordered, busy, sold), chance

    def observe(self, action: int, state: Shelf) -> Chances[str]:
        return [(f"counted-{state.stock}" if action == 3 else f"sold-{state.sold}", 1.0)]

    def payoffs(self, state: Shelf, action: int) -> Sequence[float]:
        sold = sum(min(demand, state.stock) * chance for demand, chance in self._demand(state))
        profit = 3 * sold - 0.15 * state.stock - 4 * (action in (1, 2))
        return profit, action == 3, max(self.CUSTOMERS * self.BUYS[state.busy] - sold, 0)

    def features(self, state: Shelf) -> Sequence[float]:
        position = state.stock + state.on_order
        return position, position**2, state.busy

    def rule(self, means: Sequence[float], setting: float) -> int:
        """A reorder point that rises in the busy season, and an audit when the record is vague."""
        position, square, busy = means
        if position < setting + 5 * busy:
            return 1
        return 3 if square - position**2 > 12 else 0


Wear = tuple[int, ...]


@dataclass
class Bridge(Domain[Wear]):
    """Inspection and repair of a structure, in the manner of Papakonstantinou and Shinozuka.

    Each member corrodes unseen through six grades, faster when its neighbour is bad. In a year one
    member can be inspected, with an error of a grade, or renewed. The loss is the yearly risk,
    which grows steeply with wear. The budget is on money: 1 an inspection, 10 a renewal.
    """

    members: int = 4

    discount = 0.97
    minimize = True
    settings = (1, 1.5, 2, 2.5, 3, 3.5, 4)
    episodes = 1000
    RISK = (0, 0.1, 0.4, 1.5, 6, 25)

    def actions(self) -> list[str]:
        jobs = [f"{job}-{member}" for job in ("inspect", "renew") for member in range(self.members)]
        return ["wait", *jobs]

    def budgets(self) -> dict[str, float]:
        return {"money": self.per_step(0.35 * self.members)}

    def start(self) -> Chances[Wear]:
        return independent([[(0, 0.6), (1, 0.3), (2, 0.1)]] * self.members)

    def step(self, state: Wear, action: int) -> Chances[Wear]:
        def wear(member: int) -> list[tuple[int, float]]:
            if action == 1 + self.members + member:
                return [(0, 1.0)]
            rate = 0.07 + 0.015 * member + 0.05 * (state[member - 1] >= 3)
            return coin(rate, min(state[member] + 1, len(self.RISK) - 1), state[member])

        return independent(map(wear, range(self.members)))

    def observe(self, action: int, state: Wear) -> Chances[str]:
        if not 1 <= action <= self.members:
            return coin(0.5 if max(state) == len(self.RISK) - 1 else 0.01, "cracks", "nothing")
        readings = drift(state[action - 1], len(self.RISK) - 1, 0.1, 0.1)
        return [(f"grade-{grade}", chance) for grade, chance in readings]

    def payoffs(self, state: Wear, action: int) -> Sequence[float]:
        money = 0 if action == 0 else 1 if action <= self.members else 10
        return sum(self.RISK[grade] for grade in state), money

    def features(self, state: Wear) -> Sequence[float]:
        return [*state, *(grade**2 for grade in state)]

    def rule(self, means: Sequence[float], setting: float) -> int:
        """Renew a member that seems worn, and otherwise inspect one that is in doubt."""
        grades = means[: self.members]
        if max(grades) > setting:
            return 1 + self.members + largest(grades)
        doubts = [means[self.members + member] - grade**2 for member, grade in enumerate(grades)]
        return 1 + largest(doubts) if max(doubts) > 1 else 0


@dataclass
class Species(Domain[int]):
    """When to protect, survey or give up on a species that is rarely seen.

    In the manner of the Sumatran tiger problem of Chades and others. The population has a level
    from 0, extinct, upwards, and tends to fall unless it is protected. Each year in which it
    survives earns 1. A survey sees it far more often than chance does. The budget is on money: 1
    for a survey and 3 for a year of protection.
    """

    levels: int = 10

    discount = 0.96
    settings = (0, 2, 3, 4, 5, 6, 8)
    episodes = 20000

    def actions(self) -> list[str]:
        return ["leave", "survey", "protect"]

    def budgets(self) -> dict[str, float]:
        return {"money": self.per_step(0.8)}

    def start(self) -> Chances[int]:
        return uniform(range(1, self.levels // 2 + 1))

    def step(self, state: int, action: int) -> Chances[int]:
        if state == 0:
            return [(0, 1.0)]
        return drift(state, self.levels - 1, *((0.08, 0.4) if action == 2 else (0.3, 0.1)))

    def observe(self, action: int, state: int) -> Chances[str]:
        sightings = binomial(2, (0.08, 0.9, 0.2)[action] * state / (self.levels - 1))
        return [(("no-sign", "one-sign", "two-signs")[k], chance) for k, chance in sightings]

    def payoffs(self, state: int, action: int) -> Sequence[float]:
        return state > 0, (0, 1, 3)[action]

    def features(self, state: int) -> Sequence[float]:
        return state > 0, state

    def rule(self, means: Sequence[float], setting: float) -> int:
        """Protect a small population, survey when it may be gone, and then give up."""
        alive, level = means
        if alive < 0.15:
            return 0
        return 1 if alive < 0.5 else 2 if level / alive < setting else 0

    def name(self, state: int) -> str:
        return f"level-{state}" if state else "extinct"
