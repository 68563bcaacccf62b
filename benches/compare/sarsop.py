"""SARSOP, run as the `pomdpsol` program of APPL."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from .suite import BenchError, run

SECONDS = 30.0
PRECISION = 1e-4


@dataclass(frozen=True)
class Log:
    """SARSOP's progress table. Its clock counts CPU time, in 10 ms ticks, from after loading."""

    times: list[float]
    values: list[float]  # the certified lower bound
    bounds: list[float]  # the upper bound
    vectors: int

    @classmethod
    def parse(cls, text: str) -> Self:
        # Time, trials, backups, lower bound, upper bound, gap, vectors, beliefs.
        table = [line for line in map(_numbers, text.splitlines()) if len(line) == 8]
        if not table:
            raise BenchError(f"pomdpsol printed no progress table:\n{text}")
        times, values, bounds = ([line[column] for line in table] for column in (0, 3, 4))
        return cls(times, values, bounds, vectors=int(table[-1][6]))

    @property
    def upper(self) -> float:
        return self.bounds[-1]

    @property
    def lower(self) -> float:
        return self.values[-1]

    @property
    def seconds(self) -> float:
        return self.times[-1]


def _numbers(line: str) -> list[float]:
    try:
        return [float(word) for word in line.split()]
    except ValueError:
        return []


def solve(pomdpsol: Path, model: Path, policy: Path, seconds: float = SECONDS) -> str:
    """Writes the policy and returns the log."""
    policy.parent.mkdir(parents=True, exist_ok=True)
    limits = ["--precision", str(PRECISION), "--timeout", str(seconds)]
    return run([str(pomdpsol), str(model), *limits, "--output", str(policy)])
