"""Our own runs, through the `pga` command."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .suite import Row, run

NO_FEASIBLE_POLICY = 3


@dataclass(frozen=True)
class Result:
    """The report of one `pga solve`, and its best feasible value against time."""

    feasible: bool
    value: float
    bound: float | None
    stop: str
    times: list[float]
    values: list[float]


@dataclass(frozen=True)
class Bounds:
    """The best feasible value and the bound of one `pga solve`, against time."""

    times: list[float]
    values: list[float]
    bounds: list[float]


def solve(
    command: Path, row: Row, nodes: int, seed: int, seconds: float, stop_at: float | None
) -> Result:
    target = [] if stop_at is None else [f"--target={stop_at}"]
    *history, report = _trace(command, row, seed, seconds, [f"--nodes={nodes}", *target])
    feasible = report["status"] == "feasible"
    points = [point for point in [*history, report] if feasible and point["value"] is not None]
    times, values = [point["seconds"] for point in points], [point["value"] for point in points]
    return Result(feasible, report["value"], report["bound"], report["stop"], times, values)


def follow_bounds(command: Path, row: Row, seed: int, seconds: float) -> Bounds:
    """With the default number of nodes, and no target to take work from the bound."""
    trace = _trace(command, row, seed, seconds, [])
    points = [point for point in trace if None not in (point["value"], point["bound"])]
    return Bounds(*([point[key] for point in points] for key in ("seconds", "value", "bound")))


def _trace(
    command: Path, row: Row, seed: int, seconds: float, options: list[str]
) -> list[dict[str, Any]]:
    """The progress of a solve on one thread, and last its report."""
    options = [*options, f"--seed={seed}", f"--time-limit={seconds}", "--threads=1"]
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder, "trace.json")
        line = [str(command), "solve", *row.arguments, *options, "--json", f"--trace={trace}"]
        report = json.loads(run(line, accepted=(0, NO_FEASIBLE_POLICY)))
        return [*(json.loads(trace.read_text()) if trace.exists() else []), report]
