"""Runs the benchmark suite's single-agent tables and says which rows hold.

    PGA_SHARED=FOLDER python benches/suite.py --tables hard goals --rows 'robot-*' --seeds 0 1 2

The folder holds `models/` and `suite/`, whose README defines each table. Seconds are those of the
whole process, reading included. The exit status is 1 if a row fails.
"""

import argparse
import csv
import os
import shlex
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

from solving import Solve, SolveError, figure, print_header, print_row, solve

Line = dict[str, str]

MEMORY_LIMIT_MEGABYTES = 4000
# The tables give about seven digits, so a bound may lie this far below a rounded optimum.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Row:
    """What to solve, and the limits on the result. A limit of None does not apply."""

    name: str
    arguments: list[str]
    value: float | None
    bound: float | None = None
    best_known: float | None = None
    seconds: float | None = None
    minimize: bool = False

    def faults(self, result: Solve) -> list[str]:
        value, bound = result.number("value"), result.number("bound")
        checks = {
            result.report["status"]: not result.feasible,
            "value": self.value is not None and (value is None or self._below(value, self.value)),
            "loose bound": self.bound is not None
            and (bound is None or self._below(self.bound, bound)),
            "WRONG BOUND": bound is not None
            and any(
                self._below(bound, attained, ROUNDING * abs(attained))
                for attained in (self.best_known, value if result.feasible else None)
                if attained is not None
            ),
            "time": self.seconds is not None and result.seconds > self.seconds,
            "memory": result.megabytes > MEMORY_LIMIT_MEGABYTES,
        }
        return [fault for fault, failed in checks.items() if failed]

    def _below(self, first: float, second: float, margin: float = 0.0) -> bool:
        """Whether `first` is the worse value of the two, by more than the margin."""
        return (first - second if self.minimize else second - first) > margin


def optional(cell: str) -> float | None:
    return None if cell == "-" else float(cell)


def model_and_costs(shared: Path, line: Line) -> list[str]:
    costs = line.get("costs", "-")
    extra = [] if costs == "-" else ["--costs", str(shared / "suite" / "costs" / costs)]
    return [str(shared / "models" / line["model"]), *extra]


def bounds_row(shared: Path, line: Line) -> Row:
    value = float(line["value"])
    return Row(
        line["name"],
        [*model_and_costs(shared, line), "--time-limit", "10"],
        value=value - 0.002 * abs(value),
        bound=float(line["target"]),
        best_known=float(line["best_known"]),
    )


def options_row(shared: Path, line: Line) -> Row:
    options = [] if line["options"] == "-" else shlex.split(line["options"])
    return Row(
        line["name"],
        [str(shared / line["model"]), *options],
        value=optional(line["target"]),
        bound=optional(line["bound"]),
        seconds=float(line["seconds"]),
        minimize=line["sense"] == "min",
    )


def fifty_nodes_row(shared: Path, line: Line) -> Row:
    arguments = [*model_and_costs(shared, line), "--nodes", "50"]
    return Row(line["name"], arguments, value=float(line["target"]))


def horizon_row(shared: Path, line: Line) -> Row:
    optimum = float(line["optimum"])
    arguments = [*model_and_costs(shared, line), "--horizon", line["horizon"], "--discount", "1"]
    for budget in line["budgets"].split():
        arguments += ["--budget", budget]
    name = f"{Path(line['costs']).stem}-{line['horizon']}"
    return Row(name, arguments, value=optimum - 0.001 * abs(optimum), best_known=optimum)


TABLES: dict[str, Callable[[Path, Line], Row]] = {
    "bounds": bounds_row,
    "hard": options_row,
    "goals": options_row,
    "constrained": fifty_nodes_row,
    "unconstrained": fifty_nodes_row,
    "horizon": horizon_row,
}


def read_rows(shared: Path, table: str) -> list[Row]:
    text = (shared / "suite" / f"{table}.tsv").read_text(encoding="utf-8-sig")
    lines = csv.DictReader(text.splitlines(), delimiter="\t")
    return [TABLES[table](shared, line) for line in lines]


def measure(pga: str, row: Row, arguments: list[str]) -> tuple[list[str], list[str]]:
    """The cells from Value to MB, and what keeps the row from holding."""
    try:
        result = solve(pga, [*row.arguments, *arguments], 30 + 2 * (row.seconds or 120))
    except SolveError as error:
        return [""] * 7, [str(error)]
    cells = [
        figure(result.number("value"), 7),
        figure(row.value, 7),
        figure(result.number("bound"), 7),
        figure(row.bound, 7),
        str(result.report["nodes"]),
        f"{result.seconds:.2f}",
        f"{result.megabytes:.0f}",
    ]
    return cells, row.faults(result)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pga", default="target/release/pga")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--rows", nargs="+", default=["*"], help="names; * stands for any text")
    parser.add_argument("--skip", nargs="+", default=[], help="names to leave out")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--jobs", type=int, default=1, help="rows to run at once")
    parser.add_argument(
        "--stop-at-target",
        action="store_true",
        help="end each solve at its target value, unless the row also asks for a bound",
    )
    options = parser.parse_args()
    if "PGA_SHARED" not in os.environ:
        parser.error("set PGA_SHARED to the folder that holds models/ and suite/")
    return options


def main() -> int:
    options = parse_arguments()
    runs = [
        (table, row, seed)
        for table in options.tables
        for row in read_rows(Path(os.environ["PGA_SHARED"]), table)
        if any(fnmatch(row.name, pattern) for pattern in options.rows)
        and not any(fnmatch(row.name, pattern) for pattern in options.skip)
        for seed in options.seeds
    ]
    if not runs:
        sys.exit("no row has such a name")

    def run(row: Row, seed: int) -> tuple[list[str], list[str]]:
        arguments = ["--seed", str(seed)]
        if options.stop_at_target and row.value is not None and row.bound is None:
            arguments.append(f"--target={row.value}")
        return measure(options.pga, row, arguments)

    titles = ("Value", "Target", "Bound", "Bound's target", "Nodes", "Seconds", "MB")
    print_header("Table", "Row", "Seed", *titles, "Holds")
    held = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        results = pool.map(lambda entry: run(entry[1], entry[2]), runs)
        for (table, row, seed), (cells, faults) in zip(runs, results, strict=True):
            print_row(
                table, row.name, seed, *cells, f"no: {', '.join(faults)}" if faults else "yes"
            )
            held += not faults
    print(f"\n{held} of {len(runs)} hold.")
    return int(held < len(runs))


if __name__ == "__main__":
    sys.exit(main())
