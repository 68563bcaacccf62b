"""Solves models from twelve fields with default settings, beside two simple methods.

    python benches/fields.py --pga target/release/pga

QMDP and each field's rule of thumb track beliefs, and are simulated; ± is one standard error.
Ahead is our lead over the better of the two. Models and baselines are kept in the folder `--out`,
and are made again when their source changes. The exit status is 1 if we are behind by over 3%.
"""

import argparse
import hashlib
import inspect
import json
import resource
import sys
import time
from dataclasses import asdict
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from solving import Solve, SolveError, figure, print_header, print_row, solve
from structured import baseline
from structured.catalogue import INSTANCES
from structured.domain import Domain
from structured.tabular import file_lines, tabulate

ALLOWED_SHORTFALL = 0.03


def prepare(domain: Domain[Any], model_file: Path) -> dict[str, Any]:
    """Writes the model, and returns its sizes and baselines."""
    source = repr(domain) + inspect.getsource(type(domain))
    version = hashlib.sha256(source.encode()).hexdigest()
    record_file = model_file.with_suffix(".json")
    if record_file.exists() and model_file.exists():
        record: dict[str, Any] = json.loads(record_file.read_text(encoding="utf-8"))
        if record["version"] == version:
            return record
    record_file.unlink(missing_ok=True)
    model = tabulate(domain)
    model_file.write_text("\n".join(file_lines(model)) + "\n", encoding="utf-8")
    simulator = baseline.Simulator(model)
    estimates = (baseline.qmdp(simulator), baseline.rule_of_thumb(simulator))
    record = {
        "version": version,
        "sizes": [len(model.states), model.actions, len(model.observations)],
        "baselines": [estimate and asdict(estimate) for estimate in estimates],
    }
    record_file.write_text(json.dumps(record), encoding="utf-8")
    return record


def objective(domain: Domain[Any]) -> str:
    kind = "average" if domain.average else "total" if domain.discount == 1 else domain.discount
    return f"{'min' if domain.minimize else 'max'}, {kind}"


def estimate_cell(estimate: dict[str, float] | None) -> str:
    if estimate is None:
        return "over budget"
    return f"{estimate['value']:.4g} ± {estimate['standard_error']:.2g}"


def solve_in_python(model_file: Path, time_limit: float | None) -> Solve:
    """The same solve through the installed package. The memory is this process's peak so far."""
    import pga_pomdp

    began = time.perf_counter()
    model = pga_pomdp.Model.read(model_file)
    solution = pga_pomdp.solve(model, threads=1, time_limit=time_limit)
    report = {key: getattr(solution, key) for key in ("status", "value", "bound", "nodes")}
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return Solve(report, time.perf_counter() - began, megabytes)


def our_cells(
    options: argparse.Namespace, model_file: Path, domain: Domain[Any], baselines: list[float]
) -> tuple[list[str], bool]:
    """The cells from Value to MB, and whether we keep up with the baselines."""
    arguments = [str(model_file)]
    arguments += ["--time-limit", str(options.time_limit)] if options.time_limit else []
    try:
        if options.python:
            result = solve_in_python(model_file, options.time_limit)
        else:
            result = solve(options.pga, arguments)
    except SolveError as error:
        return [str(error), *[""] * 5], False
    value, sign = result.number("value"), -1 if domain.minimize else 1
    lead = None
    if result.feasible and value is not None and baselines:
        best = max(sign * rival for rival in baselines)
        lead = (sign * value - best) / abs(best)
    cells = [
        figure(value, 5) if result.feasible else result.report["status"],
        figure(result.number("bound"), 5),
        "" if lead is None else f"{lead:+.1%}",
        str(result.report["nodes"]),
        f"{result.seconds:.1f}",
        f"{result.megabytes:.0f}",
    ]
    return cells, result.feasible and (lead is None or lead >= -ALLOWED_SHORTFALL)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pga", default="target/release/pga")
    parser.add_argument("--out", type=Path, default=Path("target/structured"))
    parser.add_argument("--rows", nargs="+", default=["*"], help="names; * stands for any text")
    parser.add_argument("--time-limit", type=float, help="seconds for each solve")
    parser.add_argument("--python", action="store_true", help="solve through pga_pomdp")
    parser.add_argument("--no-solve", action="store_true", help="only models and baselines")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    ours = () if options.no_solve else ("Value", "Bound", "Ahead", "Nodes", "Seconds", "MB")
    sizes = ("States", "Actions", "Observations")
    print_header("Model", *sizes, "Objective", "QMDP", "Rule of thumb", *ours)
    behind = False
    for name, domain in INSTANCES.items():
        if not any(fnmatch(name, pattern) for pattern in options.rows):
            continue
        model_file = options.out / f"{name}.cpomdp"
        record = prepare(domain, model_file)
        cells = [*record["sizes"], objective(domain), *map(estimate_cell, record["baselines"])]
        if not options.no_solve:
            baselines = [estimate["value"] for estimate in record["baselines"] if estimate]
            more, kept_up = our_cells(options, model_file, domain, baselines)
            cells += more
            behind |= not kept_up
        print_row(name, *cells)
    return int(behind)


if __name__ == "__main__":
    sys.exit(main())
