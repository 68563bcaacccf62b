"""Runs Storm's belief exploration and PAYNT beside `pga` on the suite's DRN models.

    pip install 'stormpy>=2' paynt
    PGA_SHARED=FOLDER python benches/storm.py --rows 'refuel-*' --seconds 10

Each tool gets the same seconds on one thread, after its model is read. Storm explores ever more
beliefs until the time is up, and PAYNT ever larger controllers; the best finished result counts.
Storm then checks our value on the chain that `pga export --to drn` writes. The exit status is 1 if
we are behind on a row, or Storm does not confirm a value.
"""

import argparse
import csv
import gzip
import importlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from solving import SolveError, figure, print_header, print_row, solve

# The rivals stop value iteration at about 1e-4 of a value, so a smaller lead is none.
TIE = 2e-4
# The share of our value by which Storm's direct solve of our chain may differ from it.
AGREEMENT = 1e-7
# Seconds that a rival may take to start and read its model, before it is stopped.
GRACE = 30.0
FIRST_BELIEFS = 1000


@dataclass(frozen=True)
class Problem:
    """One row of goals.tsv, as our options and as properties."""

    name: str
    model: Path
    options: list[str]
    minimize: bool
    objective: str
    limits: list[str]

    def best(self, values: list[float]) -> float | None:
        finite = [value for value in values if abs(value) < float("inf")]
        return (min if self.minimize else max)(finite, default=None)

    def is_behind(self, ours: float, theirs: float | None) -> bool:
        if theirs is None:
            return False
        return (ours - theirs if self.minimize else theirs - ours) > TIE * abs(theirs)


def any_of(labels: str) -> str:
    return "(" + " | ".join(f'"{label}"' for label in labels.split(",")) + ")"


def read_problem(shared: Path, row: dict[str, str]) -> Problem:
    words = shlex.split(row["options"])
    given = dict(zip(words[::2], words[1::2], strict=True))
    given.pop("--time-limit", None)
    direction = "min" if "--minimize" in given else "max"
    what, until = given[f"--{direction}imize"], given.get("--until")

    def reaching(labels: str) -> str:
        return f"[!{any_of(until)} U {any_of(labels)}]" if until else f"[F {any_of(labels)}]"

    if what.startswith("reach:"):
        objective = f"P{direction}=? {reaching(what.removeprefix('reach:'))}"
    else:
        objective = f'R{{"{what}"}}{direction}=? [F {any_of(given["--until"])}]'
    limits = []
    if "--reach" in given:
        labels, probability = given["--reach"].split("=")
        limits.append(f"P>={probability} {reaching(labels)}")
    options = [word for pair in given.items() for word in pair]
    return Problem(
        row["name"], shared / row["model"], options, direction == "min", objective, limits
    )


def output_of(command: list[str], seconds: float) -> str:
    """What a process prints until it ends or is stopped."""
    with tempfile.TemporaryFile("w+") as output:
        try:
            subprocess.run(command, stdout=output, stderr=output, timeout=seconds, check=False)
        except subprocess.TimeoutExpired:
            pass
        output.seek(0)
        return output.read()


def read_drn(path: str) -> tuple[Any, Any]:
    stormpy = importlib.import_module("stormpy")
    options = stormpy.io.DirectEncodingParserOptions()
    options.build_choice_labeling = True
    return stormpy, stormpy.build_model_from_drn(path, options=options)


def explore(path: str, objective: str, seconds: float) -> None:
    """Prints Storm's value for four times as many beliefs each time, while the time lasts."""
    stormpy, model = read_drn(path)
    pomdp = importlib.import_module("stormpy.pomdp")
    formula = stormpy.parse_properties(objective)[0]
    began, beliefs = time.perf_counter(), FIRST_BELIEFS
    while (left := seconds - (time.perf_counter() - began)) > 0:
        result = pomdp.verify_with_belief_unfolding(
            model, formula, max_exploration_size=beliefs, max_exploration_time=max(int(left / 2), 1)
        )
        if time.perf_counter() - began <= seconds:
            print("value", float(result.value), flush=True)
        if result.completed_exploration:
            return
        beliefs *= 4


def storm(problem: Problem, drn: Path, seconds: float) -> float | None:
    if problem.limits:
        return None
    command = [sys.executable, __file__, "--seconds", str(seconds), "--explore"]
    printed = output_of([*command, str(drn), problem.objective], seconds + GRACE)
    return problem.best(
        [float(value) for value in re.findall(r"^value (\S+)", printed, re.MULTILINE)]
    )


def paynt(problem: Problem, drn: Path, seconds: float) -> float | None:
    (drn.parent / "sketch.props").write_text("\n".join([*problem.limits, problem.objective]) + "\n")
    command = [sys.executable, "-u", "-m", "paynt", str(drn.parent), "--sketch", drn.name]
    command += ["--fsc-synthesis", "--timeout", str(round(seconds))]
    printed = output_of(command, seconds + GRACE)
    found = re.findall(r"(?:^optimum: |, opt = )(\d[\d.e+-]*)", printed, re.MULTILINE)
    return problem.best([float(value) for value in found])


def checked_value(pga: str, problem: Problem, policy: Path) -> float:
    """Storm's value for the chain of our policy, by the property that the export names."""
    chain = policy.with_suffix(".drn")
    export = [pga, "export", str(problem.model), str(policy), "--to", "drn", "-o", str(chain)]
    subprocess.run(export, check=True, capture_output=True)
    with chain.open() as lines:
        formula = next(line for line in lines if line.startswith("// value: "))
    stormpy, model = read_drn(str(chain))
    environment = stormpy.Environment()
    environment.solver().set_linear_equation_solver_type(
        stormpy.environments.EquationSolverType.EIGEN
    )
    wanted = stormpy.parse_properties(formula.removeprefix("// value: "))[0]
    result = stormpy.model_checking(model, wanted, environment=environment)
    return float(result[next(iter(model.initial_states))])


def compare(pga: str, problem: Problem, seconds: float) -> bool:
    """Prints one row, and tells whether it holds."""
    with tempfile.TemporaryDirectory() as folder:
        drn, policy = Path(folder, "model.drn"), Path(folder, "policy.json")
        text = gzip.decompress(problem.model.read_bytes()).decode()
        # PAYNT needs a name for each reward model.
        if "@reward_models" not in text:
            text = text.replace("@nr_states", "@reward_models\nrew0\n@nr_states")
        drn.write_text(text)
        limits = ["--time-limit", str(seconds), "-o", str(policy)]
        try:
            ours = solve(pga, [str(problem.model), *problem.options, *limits])
        except SolveError as error:
            print_row(problem.name, *[""] * 6, error)
            return False
        rivals = [storm(problem, drn, seconds), paynt(problem, drn, seconds)]
        value = ours.number("value") if ours.feasible else None
        checked = None if value is None else checked_value(pga, problem, policy)
    if value is None or checked is None:
        verdict = "not found"
    elif abs(checked - value) > AGREEMENT * abs(value):
        verdict = "NOT CONFIRMED"
    else:
        verdict = "behind" if any(problem.is_behind(value, rival) for rival in rivals) else "holds"
    cells = [value, ours.number("bound"), *rivals, checked]
    print_row(problem.name, "min" if problem.minimize else "max", *map(figure, cells), verdict)
    return verdict == "holds"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pga", default="target/release/pga")
    parser.add_argument("--rows", nargs="+", default=["*"], help="patterns for the rows' names")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--explore", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.explore:
        explore(arguments.explore[0], arguments.explore[1], arguments.seconds)
        return 0
    if "PGA_SHARED" not in os.environ:
        parser.error("PGA_SHARED must name the folder of the suite")
    shared = Path(os.environ["PGA_SHARED"])
    with (shared / "suite/goals.tsv").open() as table:
        rows = list(csv.DictReader(table, delimiter="\t"))
    problems = [
        read_problem(shared, row)
        for row in rows
        if ".drn" in row["model"] and any(fnmatch(row["name"], name) for name in arguments.rows)
    ]
    print_header("Model", "Sense", "pga", "Bound", "Storm", "PAYNT", "Storm's check", "")
    holds = [compare(arguments.pga, problem, arguments.seconds) for problem in problems]
    return 0 if all(holds) else 1


if __name__ == "__main__":
    sys.exit(main())
