"""Aircraft."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .domain import Chances, Domain, coin, drift, largest, uniform


class Encounter(NamedTuple):
    steps_left: int
    # The intruder's height above us, and the two rates of climb, in cells and cells a step.
    height: int
    own_rate: int
    intruder_rate: int


@dataclass
class CollisionAvoidance(Domain[Encounter]):
    """Vertical collision avoidance, in the manner of Kochenderfer and Chryssanthacopoulos.

    An intruder closes in, climbing and descending at random. The time left is known, and its
    relative height is measured roughly. The pilot follows an advisory four times in five, and
    otherwise levels off. The loss is the probability, in percent, of passing within a cell of the
    intruder. The budget is on the steps spent under an advisory.
    """

    steps: int = 20
    ceiling: int = 24

    discount = 1.0
    minimize = True
    settings = (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1)
    episodes = 20000
    # The cells in one unit of the altimeter.
    RESOLUTION = 3

    def actions(self) -> list[str]:
        return ["clear", "climb", "descend"]

    def budgets(self) -> dict[str, float]:
        return {"advisories": 1.0}

    def start(self) -> Chances[Encounter]:
        pairs = itertools.product(range(-8, 9), (-1, 0, 1))
        return uniform(Encounter(self.steps, height, 0, rate) for height, rate in pairs)

    def step(self, state: Encounter, action: int) -> Chances[Encounter | None]:
        left, height, own, intruder = state
        if left == 0:
            yield None, 1.0
            return
        height = min(max(height + intruder - own, -self.ceiling), self.ceiling)
        levelled = own - (own > 0) + (own < 0)
        advised = min(max(own + (0, 1, -1)[action], -2), 2)
        for own_rate, chance in coin(0.8 * (action > 0), advised, levelled):
            for level, share in drift(intruder + 1, 2, 0.15, 0.15):
                yield Encounter(left - 1, height, own_rate, level - 1), chance * share

    def observe(self, action: int, state: Encounter) -> Chances[str]:
        for error, chance in zip(range(-2, 3), (0.1, 0.2, 0.4, 0.2, 0.1), strict=True):
            reading = min(max(round((state.height + error) / self.RESOLUTION), -4), 4)
            yield f"t{state.steps_left}-h{reading}", chance

    def payoffs(self, state: Encounter, action: int) -> Sequence[float]:
        return 100.0 * (state.steps_left == 0 and abs(state.height) <= 1), action > 0

    def features(self, state: Encounter) -> Sequence[float]:
        miss = state.height + state.steps_left * state.intruder_rate - state.own_rate
        return state.steps_left, abs(miss) <= 2, miss

    def rule(self, means: Sequence[float], setting: float) -> int:
        """In the last steps, turn away if a straight line is likely enough to pass too close."""
        left, danger, miss = means
        if not 1.5 < left < 5.5 or danger < setting:
            return 0
        return 2 if miss > 0 else 1


Cell = tuple[int, int]


class Positions(NamedTuple):
    drone: Cell
    raft: Cell


@dataclass
class Rescue(Domain[Positions]):
    """A drone searches for a drifting raft, in the manner of Koopman's and Stone's search theory.

    The raft starts near one of two reported positions, and drifts with a current to the east. The
    drone knows where it is. It finds a raft below it four times in five, which earns 100, and may
    hear a beacon within two cells. The budget is on the moves flown; waiting afloat is free.
    """

    width: int = 10
    height: int = 10
    episodes: int = 3000

    discount = 0.98
    settings = (0, 0.005, 0.01, 0.02, 0.03, 0.05, 1)
    MOVES = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))
    # For each of the moves.
    CURRENT = (0.88, 0.06, 0.02, 0.02, 0.02)

    def actions(self) -> list[str]:
        return ["wait", "east", "west", "north", "south"]

    def budgets(self) -> dict[str, float]:
        return {"flying": self.width + 2}

    def start(self) -> Chances[Positions]:
        reports = [(0.3 * self.width, 0.75 * self.height), (0.6 * self.width, 0.25 * self.height)]
        weights = {
            cell: sum(math.exp(-((math.dist(cell, at) * 5 / self.width) ** 2)) for at in reports)
            for cell in itertools.product(range(self.width), range(self.height))
        }
        total = sum(weights.values())
        return [(Positions((0, 0), cell), weight / total) for cell, weight in weights.items()]

    def _moved(self, cell: Cell, move: Cell) -> Cell:
        x, y = cell[0] + move[0], cell[1] + move[1]
        return (x, y) if 0 <= x < self.width and 0 <= y < self.height else cell

    def _found(self, state: Positions) -> float:
        return 0.8 * (state.drone == state.raft)

    def step(self, state: Positions, action: int) -> Chances[Positions | None]:
        found, drone = self._found(state), self._moved(state.drone, self.MOVES[action])
        yield None, found
        for move, chance in zip(self.MOVES, self.CURRENT, strict=True):
            yield Positions(drone, self._moved(state.raft, move)), (1 - found) * chance

    def observe(self, action: int, state: Positions) -> Chances[str]:
        distance = math.dist(state.drone, state.raft)
        return coin(0.7 if distance <= 1 else 0.35 if distance <= 2 else 0.02, "beacon", "silence")

    def payoffs(self, state: Positions, action: int) -> Sequence[float]:
        return 100 * self._found(state), action > 0

    def features(self, state: Positions) -> Sequence[float]:
        cells = (self._moved(state.drone, move) for move in self.MOVES)
        return [1 / (1 + math.dist(cell, state.raft)) ** 2 for cell in cells]

    def rule(self, means: Sequence[float], setting: float) -> int:
        """Fly where the raft's probability, weighted by nearness, is highest, if it is high enough."""
        move = 1 + largest(means[1:])
        return move if means[move] > max(setting, 0.5 * means[0]) else 0
