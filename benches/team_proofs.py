"""Time the proofs, the bounds and the named compressions of teams, and print them as Markdown.

If `RS_MAA` names a copy of RS-MAA*'s `decPOMDP.py`, each proof is also run with it, under the
interpreter `RS_MAA_PYTHON` (default: `pypy3`). That needs the `pga_pomdp` package, to read the models.
"""

import argparse
import csv
import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

from teams import pga

RIVAL_SECONDS = 30
"""RS-MAA* is stopped after this long."""

BOUNDS = [("dectiger.dpomdp", None), ("dectiger.dpomdp", 100), ("boxPushingUAI07.dpomdp.gz", 20)]
WINDOWS = [
    ("dectiger.dpomdp", 4, 1),
    ("GridSmall.dpomdp", 3, 1),
    ("recycling.dpomdp", 4, 1),
    ("dectiger.dpomdp", 6, 1),
    ("boxPushingUAI07.dpomdp.gz", 20, 1),
    ("dectiger.dpomdp", None, 1),
    ("dectiger.dpomdp", None, 2),
    ("dectiger.dpomdp", None, 3),
]
HARD = [
    ("team-lock-40", []),
    ("team-lock-20-blind", []),
    ("team-deterministic", ["--deterministic"]),
]


def print_row(*cells: object) -> None:
    """Print one row of a table."""
    texts = (f"{cell:.7g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(texts)} |", flush=True)


def print_head(*titles: str) -> None:
    """Begin a table."""
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))


def problem(options: argparse.Namespace, name: str, horizon: int | None) -> list[str]:
    """The arguments for a public model: undiscounted with a horizon, and else at 0.9."""
    length = ["--discount", "1", "--horizon", str(horizon)] if horizon else ["--discount", "0.9"]
    return [str(options.shared / "models/dpomdp" / name), *length]


def solve(options: argparse.Namespace, arguments: list[str]) -> dict[str, Any]:
    """Solve on one thread."""
    return pga(options.pga, ["solve", *arguments, "--threads", "1"])


def rival(path: Path, horizon: int) -> str:
    """The seconds that RS-MAA* takes here, and its value."""
    if "RS_MAA" not in os.environ:
        return ""
    import pga_pomdp

    arrays = pga_pomdp.Model.read(path).arrays()
    sign = -1 if arrays.minimize else 1

    def count(names: Any) -> int:
        return names if isinstance(names, int) else len(names)

    def rows(matrices: Any) -> list[tuple[list[int], list[float]]]:
        listed = (matrix.tolil() for matrix in matrices)
        return [row for matrix in listed for row in zip(matrix.rows, matrix.data, strict=True)]

    data = {
        "transitions": rows(arrays.transitions),
        "observations": rows(arrays.observations),
        "rewards": (sign * arrays.rewards).ravel().tolist(),
        "start": arrays.start.tolist(),
        "action_counts": [count(agent.actions) for agent in arrays.agents],
        "observation_counts": [count(agent.observations) for agent in arrays.agents],
    }
    python, script = os.environ.get("RS_MAA_PYTHON", "pypy3"), Path(__file__).with_name("rs_maa.py")
    command = [python, str(script), os.environ["RS_MAA"], str(horizon)]
    try:
        output = subprocess.check_output(
            command, input=json.dumps(data), text=True, timeout=RIVAL_SECONDS
        )
    except subprocess.TimeoutExpired:
        return f"> {RIVAL_SECONDS}"
    result = json.loads(output.splitlines()[-1])
    return f"{result['seconds']:.2g} (value {sign * result['value']:.7g})"


def proofs(options: argparse.Namespace) -> None:
    """Every row of the suite that has a time for RS-MAA*, under default settings."""
    print_head("Model", "Horizon", "Value", "Stop", "Seconds", "RS-MAA*, listed", "RS-MAA*, here")
    with (options.shared / "suite/teams.tsv").open(newline="") as table:
        rows = [
            row for row in csv.DictReader(table, delimiter="\t") if row["rs_maa_seconds"] != "-"
        ]
    for row in rows:
        name, horizon = Path(row["model"]).name, int(row["horizon"])
        report = solve(options, problem(options, name, horizon))
        figures = report["value"], report["stop"], f"{report['seconds']:.2g}"
        here = rival(options.shared / "models" / row["model"], horizon)
        print_row(name.split(".")[0], horizon, *figures, row["rs_maa_seconds"], here)


def bounds(options: argparse.Namespace) -> None:
    """Problems that are too long to prove, for 20 s each."""
    print_head("Model", "Horizon", "Value", "Bound")
    for name, horizon in BOUNDS:
        report = solve(options, [*problem(options, name, horizon), "--time-limit", "20"])
        print_row(name.split(".")[0], horizon or "none, at 0.9", report["value"], report["bound"])


def windows(options: argparse.Namespace) -> None:
    """Gradient ascent under a fixed window, beside `dp` where the horizon is short."""
    print_head("Model", "Horizon", "Window", "Value", "Seconds", "`dp`", "Its seconds")
    for name, horizon, window in WINDOWS:
        arguments = [*problem(options, name, horizon), "--private", f"window:{window}"]
        reports = [solve(options, arguments)]
        if horizon and horizon <= 6:
            reports.append(pga(options.pga, ["dp", *arguments]))
        cells = [
            cell for report in reports for cell in (report["value"], f"{report['seconds']:.2g}")
        ]
        print_row(name.split(".")[0], horizon or "none, at 0.9", window, *[*cells, "", ""][:4])


def hard(options: argparse.Namespace) -> None:
    """Distant rewards, and a deterministic policy under four budgets."""
    print_head("Model", "Value", "Bound", "Seconds")
    for name, extra in HARD:
        report = solve(options, [str(options.shared / f"suite/hard/{name}.dpomdp.gz"), *extra])
        print_row(name, report["value"], report["bound"], f"{report['seconds']:.2g}")


def main() -> None:
    """Print the chosen tables."""
    tables: list[Callable[[argparse.Namespace], None]] = [proofs, bounds, windows, hard]
    parser = argparse.ArgumentParser(description=__doc__)
    shared = os.environ.get("PGA_SHARED")
    command = Path(__file__).resolve().parent.parent / "target/release/pga"
    parser.add_argument(
        "--shared", type=Path, default=shared, required=shared is None, help="default: $PGA_SHARED"
    )
    parser.add_argument("--pga", type=Path, default=command, help="the command to run")
    parser.add_argument("--only", choices=[table.__name__ for table in tables], help="one table")
    options = parser.parse_args()
    for table in tables:
        if options.only in (None, table.__name__):
            table(options)


if __name__ == "__main__":
    main()
