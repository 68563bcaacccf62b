"""Where each measurement is kept, and the values that `pga` has to reach."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from . import ipopt, multiplier, pga, projection, sarsop
from .simulate import Estimate
from .suite import Row, load

# Relative distances that count as having reached a peer's value. The second is the default
# `--gap`, within which `pga solve` takes a problem as solved.
NEAR_SARSOP = 0.005
NEAR_IPOPT = 1e-5


class Curve(Protocol):
    """Values of feasible policies against time."""

    @property
    def times(self) -> list[float]: ...

    @property
    def values(self) -> list[float]: ...


def time_to(curve: Curve, goal: float) -> float:
    """When the curve first reaches the goal; infinite if it never does."""
    points = zip(curve.times, curve.values, strict=True)
    return next((time for time, value in points if value >= goal), math.inf)


def time_to_bound(curve: sarsop.Log | pga.Bounds, goal: float) -> float:
    """When the upper bound first falls to the goal; infinite if it never does."""
    points = zip(curve.times, curve.bounds, strict=True)
    return next((time for time, bound in points if bound <= goal), math.inf)


def bounds_at(curve: sarsop.Log | pga.Bounds, seconds: float) -> tuple[float, float] | None:
    """The value and the upper bound after so long, once there are both."""
    place = bisect_right(curve.times, seconds)
    return (curve.values[place - 1], curve.bounds[place - 1]) if place else None


def sarsop_goal(log: sarsop.Log) -> float:
    return log.lower - NEAR_SARSOP * abs(log.lower)


def ipopt_goal(result: ipopt.Result | None) -> float | None:
    if result is None or result.value is None or not result.feasible:
        return None
    return result.value - NEAR_IPOPT * abs(result.value)


@dataclass(frozen=True)
class Results:
    """One row's share of the output folder. What has not been measured reads as None or empty."""

    row: Row
    out: Path
    nodes: int
    seeds: list[int]

    def file(self, solver: str, ending: str = "json") -> Path:
        return self.out / solver / f"{self.row.name}.{ending}"

    def pga_file(self, nodes: int, seed: int) -> Path:
        return self.file(f"pga/{self.row.table}", f"nodes-{nodes}.seed-{seed}.json")

    def pga_runs(self, nodes: int) -> dict[int, pga.Result]:
        runs = {seed: load(self.pga_file(nodes, seed), pga.Result) for seed in self.seeds}
        return {seed: run for seed, run in runs.items() if run}

    def bounds_file(self, seed: int) -> Path:
        return self.file("pga/bound", f"seed-{seed}.json")

    def bound_runs(self) -> list[pga.Bounds]:
        runs = (load(self.bounds_file(seed), pga.Bounds) for seed in self.seeds)
        return [run for run in runs if run and not self.row.costs]

    def sarsop_log(self) -> sarsop.Log | None:
        log = self.file("sarsop", "log")
        return sarsop.Log.parse(log.read_text()) if log.exists() and not self.row.costs else None

    def sarsop_simulation(self) -> Estimate | None:
        return None if self.row.costs else load(self.file("sarsop"), Estimate)

    def multiplier_search(self) -> multiplier.Result | None:
        return load(self.file("multiplier"), multiplier.Result) if self.row.costs else None

    def ipopt_result(self) -> ipopt.Result | None:
        return load(self.file("ipopt"), ipopt.Result) if self.row.costs else None

    def projection_files(self) -> list[Path]:
        steps = range(projection.STEPS_A_ROW if self.row.costs else 0)
        return [self.file("projection", f"step-{step}.json") for step in steps]

    def projection_checks(self) -> list[projection.Check]:
        checks = (load(file, projection.Check) for file in self.projection_files())
        return [check for check in checks if check]
