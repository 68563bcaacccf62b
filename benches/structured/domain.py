"""What a model must say about itself, and helpers for writing its distributions."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, TypeVar

State = TypeVar("State", bound=Hashable)
Item = TypeVar("Item")

# Pairs of an outcome and its probability. An outcome may repeat, and a probability may be 0.
Chances = Iterable[tuple[Item, float]]


class Domain(ABC, Generic[State]):
    """A constrained POMDP, given by functions. A next state of None ends the episode."""

    # With a discount of 1, payoffs are totals to the end of the episode, or with `average`
    # long-run averages per step.
    discount: float = 0.95
    average: bool = False
    minimize: bool = False
    # The settings of `rule` among which the baseline chooses.
    settings: Sequence[float] = ()
    # Enough for a sampling error of about 1%.
    episodes: int = 3000

    @abstractmethod
    def actions(self) -> list[str]: ...

    @abstractmethod
    def budgets(self) -> dict[str, float]: ...

    @abstractmethod
    def start(self) -> Chances[State]: ...

    @abstractmethod
    def step(self, state: State, action: int) -> Chances[State | None]: ...

    @abstractmethod
    def observe(self, action: int, state: State) -> Chances[str]:
        """What is seen on arriving in `state`."""

    @abstractmethod
    def payoffs(self, state: State, action: int) -> Sequence[float]:
        """The expected objective of one step, and then each cost in the order of `budgets`."""

    @abstractmethod
    def features(self, state: State) -> Sequence[float]:
        """The quantities whose means under the belief `rule` looks at."""

    @abstractmethod
    def rule(self, means: Sequence[float], setting: float) -> int:
        """The action of a rule of thumb."""

    def name(self, state: State) -> str:
        """Used in the files of small models only."""
        return "-".join(map(str, state)) if isinstance(state, tuple) else f"s{state}"

    def per_step(self, rate: float) -> float:
        """The budget that allows a cost of `rate` in every step."""
        return rate if self.average else round(rate / (1 - self.discount), 10)


def coin(probability: float, heads: Item, tails: Item) -> list[tuple[Item, float]]:
    both = [(heads, probability), (tails, 1 - probability)]
    return [(outcome, chance) for outcome, chance in both if chance > 0]


def uniform(outcomes: Iterable[Item]) -> list[tuple[Item, float]]:
    listed = list(outcomes)
    return [(outcome, 1 / len(listed)) for outcome in listed]


def independent(parts: Iterable[Chances[Item]]) -> Chances[tuple[Item, ...]]:
    for draws in itertools.product(*parts):
        outcomes, chances = zip(*draws, strict=True)
        yield outcomes, math.prod(chances)


def binomial(trials: int, probability: float) -> list[tuple[int, float]]:
    return [
        (k, math.comb(trials, k) * probability**k * (1 - probability) ** (trials - k))
        for k in range(trials + 1)
    ]


def drift(level: int, top: int, down: float, up: float) -> list[tuple[int, float]]:
    """One step of a birth-and-death chain on 0 to `top`."""
    return [(max(level - 1, 0), down), (level, 1 - down - up), (min(level + 1, top), up)]


def largest(numbers: Sequence[float]) -> int:
    """The index of the first largest number."""
    return max(range(len(numbers)), key=numbers.__getitem__)
