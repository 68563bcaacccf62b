"""Callers, patients and pupils."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from .domain import Chances, Domain, coin, independent, largest, uniform


class Caller(NamedTuple):
    trip: tuple[int, ...]
    annoyed: bool


@dataclass
class Dialogue(Domain[Caller]):
    """Booking a trip through a poor speech recogniser, in the manner of Williams and Young.

    The system may ask for the origin or the destination, confirm a city for either, book a trip,
    or pass the call to an operator. Each turn may annoy the caller, who then speaks less clearly
    and may hang up. A right booking earns 20, and a turn costs 1. The budget is on wrong bookings.
    """

    cities: int = 5

    discount = 0.98
    settings = (0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995)
    episodes = 20000
    SLOTS = ("from", "to")

    def __post_init__(self) -> None:
        self.trips = list(itertools.permutations(range(self.cities), 2))
        self.first_booking = 2 + 2 * self.cities

    def actions(self) -> list[str]:
        return [
            *(f"ask-{slot}" for slot in self.SLOTS),
            *(f"confirm-{slot}-{city}" for slot in self.SLOTS for city in range(self.cities)),
            *(f"book-{origin}-{destination}" for origin, destination in self.trips),
            "operator",
        ]

    def budgets(self) -> dict[str, float]:
        return {"wrong-bookings": 0.03}

    def start(self) -> Chances[Caller]:
        return uniform(Caller(trip, False) for trip in self.trips)

    def step(self, state: Caller, action: int) -> Chances[Caller | None]:
        if action >= self.first_booking:
            return [(None, 1.0)]
        if state.annoyed:
            return coin(0.1, None, state)
        return coin(0.08, Caller(state.trip, True), state)

    def observe(self, action: int, state: Caller) -> Chances[str]:
        if action < 2:
            error, said = 0.4 if state.annoyed else 0.25, state.trip[action]
            return [
                (f"city-{city}", 1 - error if city == said else error / (self.cities - 1))
                for city in range(self.cities)
            ]
        if action >= self.first_booking:
            return [("no", 1.0)]
        slot, city = divmod(action - 2, self.cities)
        return coin(0.95 if state.trip[slot] == city else 0.05, "yes", "no")

    def payoffs(self, state: Caller, action: int) -> Sequence[float]:
        booking = action - self.first_booking
        if not 0 <= booking < len(self.trips):
            return -1.0 if booking < 0 else 0.0, 0.0
        right = self.trips[booking] == state.trip
        return 20.0 * right, not right

    def features(self, state: Caller) -> Sequence[float]:
        return [named == city for named in state.trip for city in range(self.cities)]

    def rule(self, means: Sequence[float], setting: float) -> int:
        """Ask for the less certain slot, confirm once a city leads, and book when sure enough."""
        slots = [means[: self.cities], means[self.cities :]]
        trip = tuple(map(largest, slots))
        slot = largest([-max(chances) for chances in slots])
        if max(slots[slot]) > setting and trip in self.trips:
            return self.first_booking + self.trips.index(trip)
        return slot if max(slots[slot]) < 0.6 else 2 + slot * self.cities + trip[slot]

    def name(self, state: Caller) -> str:
        return f"from-{state.trip[0]}-to-{state.trip[1]}{'-annoyed' * state.annoyed}"


class Patient(NamedTuple):
    period: int
    risk: int
    stage: int
    result: str


@dataclass
class Screening(Domain[Patient]):
    """When to screen for a cancer, in the manner of Ayer, Alagoz and Stout. The rates are made up.

    From the age of 40, a patient of unknown risk may have a cheap or a sensitive test each half
    year. A tumour grows through three stages, and is treated when a test or a symptom finds it.
    A benign finding hints at a high risk. The loss is the years of life lost to the disease, over
    a lifetime. The budget is on the cost of tests: 1 for the cheap one and 4 for the other.
    """

    periods: int = 100

    discount = 1.0
    minimize = True
    settings = (0.001, 0.002, 0.003, 0.004, 0.006, 0.009, 0.014, 1)
    episodes = 3000
    ONSET = (0.0004, 0.0015, 0.006)
    BENIGN = (0.03, 0.08, 0.2)
    # By stage: the chance of growing, and the share of the remaining years lost if found then.
    GROWTH = (0.0, 0.2, 0.25, 0.0)
    LOSS = (0.0, 0.03, 0.2, 0.65)
    # [action][stage]
    FOUND = ((0, 0.005, 0.08, 0.5), (0, 0.6, 0.85, 0.95), (0, 0.92, 0.97, 0.99))

    def actions(self) -> list[str]:
        return ["wait", "cheap-test", "sensitive-test"]

    def budgets(self) -> dict[str, float]:
        return {"tests": 15}

    def start(self) -> Chances[Patient]:
        return [(Patient(0, risk, 0, "clear"), p) for risk, p in enumerate((0.6, 0.3, 0.1))]

    def step(self, state: Patient, action: int) -> Chances[Patient | None]:
        period, risk, stage, _ = state
        survival = 1 - 0.0007 * math.exp(0.045 * period) if period + 1 < self.periods else 0.0
        goes_on = survival * (1 - self.FOUND[action][stage])
        yield None, 1 - goes_on
        growth = self.GROWTH[stage] if stage else self.ONSET[risk] * (1 + period / 50)
        for later, chance in coin(growth, stage + 1, stage):
            for result, share in coin(self.BENIGN[risk] * (action > 0), "benign", "clear"):
                yield Patient(period + 1, risk, later, result), goes_on * chance * share

    def observe(self, action: int, state: Patient) -> Chances[str]:
        return [(f"{state.result}-{state.period}", 1.0)]

    def _years_left(self, state: Patient) -> float:
        return 0.42 * (self.periods - state.period)

    def payoffs(self, state: Patient, action: int) -> Sequence[float]:
        lost = self.FOUND[action][state.stage] * self.LOSS[state.stage] * self._years_left(state)
        return lost, (0, 1, 4)[action]

    def features(self, state: Patient) -> Sequence[float]:
        return [(state.stage > 0) * self._years_left(state) / 30]

    def rule(self, means: Sequence[float], setting: float) -> int:
        """The cheap test, when the chance of a tumour times the years at stake is high enough."""
        return int(means[0] > setting)


Skills = tuple[int, ...]


@dataclass
class Tutor(Domain[Skills]):
    """A tutor that traces a pupil's knowledge, in the manner of Corbett and Anderson.

    Skill k builds on skill (k - 1) // 2. An exercise may teach its skill, and does so far more
    often once the one before is known; the answer may be a slip or a guess. The tutor ends the
    course when it likes, and earns 10 for each skill then known. The budget is on wrong answers,
    which discourage.
    """

    skills: int = 10

    discount = 0.99
    settings = (0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
    episodes = 400

    def actions(self) -> list[str]:
        return [*(f"exercise-{skill}" for skill in range(self.skills)), "finish"]

    def budgets(self) -> dict[str, float]:
        return {"wrong-answers": 0.6 * self.skills}

    def start(self) -> Chances[Skills]:
        """Half of the pupils are beginners."""
        for known in (0.1, 0.5):
            pupils = independent([coin(known, 1, 0)] * self.skills)
            yield from ((skills, 0.5 * chance) for skills, chance in pupils)

    def _after(self, state: Skills, skill: int) -> list[tuple[Skills, float]]:
        ready = skill == 0 or state[(skill - 1) // 2]
        return coin(0.45 if ready else 0.05, (*state[:skill], 1, *state[skill + 1 :]), state)

    def step(self, state: Skills, action: int) -> Chances[Skills | None]:
        return [(None, 1.0)] if action == self.skills else self._after(state, action)

    def _wrong(self, state: Skills, skill: int) -> float:
        return 0.1 if state[skill] else 0.75

    def observe(self, action: int, state: Skills) -> Chances[str]:
        return coin(self._wrong(state, action) if action < self.skills else 0, "wrong", "right")

    def payoffs(self, state: Skills, action: int) -> Sequence[float]:
        if action == self.skills:
            return 10 * sum(state), 0
        return 0, sum(self._wrong(later, action) * p for later, p in self._after(state, action))

    def features(self, state: Skills) -> Sequence[float]:
        return state

    def rule(self, means: Sequence[float], setting: float) -> int:
        """Mastery learning: practise the first skill that is not likely enough to be known."""
        return next((skill for skill, known in enumerate(means) if known < setting), self.skills)
