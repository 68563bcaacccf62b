"""Runs Storm's belief exploration and PAYNT beside `pga` on the suite's DRN models.

    pip install 'stormpy>=2' paynt
    PGA_SHARED=FOLDER python benches/storm.py --output RESULTS [--rows 'refuel-*'] [--reuse]

Each tool gets the same seconds on one thread: wall time for `pga` and CPU time for the rivals, so a
busy machine counts against us. Storm explores ever more beliefs once its model is read, and PAYNT
tries ever larger controllers. The best finished result counts, and is followed by the CPU seconds
of the whole process. Storm then checks our value and costs on the chain that `pga export --to drn`
writes, as it does for the suite's long-run averages.

RESULTS keeps the rivals' figures and logs. With `--reuse` only `pga` and Storm's check run again.
The exit status is 1 if we are behind on a row, or Storm does not confirm a figure.
"""

import argparse
import csv
import gzip
import importlib
import json
import os
import re
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from solving import SolveError, figure, print_header, print_row, solve

# The rivals stop value iteration at about 1e-4 of a value, so a smaller lead is none.
TIE = 2e-4
# The share of a figure of ours by which Storm's direct solve of our chain may differ from it.
AGREEMENT = 1e-7
# CPU seconds that a rival may take beyond its time, to start and to finish a step, before it is killed.
GRACE = 10.0
# Storm's first exploration, which is quick on every model.
FIRST_BELIEFS = 1000
# PAYNT's own command, with its timeout counted in CPU time.
PAYNT = """
import time, paynt.cli, paynt.utils.timer
paynt.utils.timer.Timer.timestamp = staticmethod(time.process_time)
paynt.cli.main()
"""


@dataclass(frozen=True)
class Problem:
    """One row of goals.tsv, as our options and as properties. Only a DRN row has an `objective`."""

    name: str
    model: Path
    options: list[str]
    minimize: bool
    objective: str | None
    limits: list[str]

    def best(self, values: list[str]) -> float | None:
        finite = [value for value in map(float, values) if abs(value) < float("inf")]
        return (min if self.minimize else max)(finite, default=None)

    def is_behind(self, ours: float, theirs: float | None) -> bool:
        if theirs is None:
            return False
        return (ours - theirs if self.minimize else theirs - ours) > TIE * abs(theirs)


@dataclass(frozen=True)
class Attempt:
    """A rival's best value, if it found one, and the CPU time of its process."""

    value: float | None
    cpu_seconds: float

    def __str__(self) -> str:
        return f"{figure(self.value) or 'none'} ({self.cpu_seconds:.0f} s)"


def any_of(labels: str) -> str:
    return "(" + " | ".join(f'"{label}"' for label in labels.split(",")) + ")"


def read_problem(shared: Path, row: dict[str, str]) -> Problem:
    options = shlex.split(re.sub(r"--time-limit \S+", "", row["options"]))
    name, model, direction = row["name"], shared / row["model"], row["sense"]
    if ".drn" not in model.suffixes:
        return Problem(name, model, options, direction == "min", None, [])
    given = dict(zip(options[::2], options[1::2], strict=True))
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
    return Problem(name, model, options, direction == "min", objective, limits)


def attempt(problem: Problem, command: list[str], seconds: float, log: Path, value: str) -> Attempt:
    """Runs a rival until it ends or is stopped. The pattern `value` finds its values in its `log`."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as rival:
        resource.prlimit(rival.pid, resource.RLIMIT_CPU, (round(seconds + GRACE),) * 2)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    spent = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Attempt(problem.best(re.findall(value, log.read_text(), re.MULTILINE)), spent)


def read_drn(path: str) -> tuple[Any, Any]:
    stormpy = importlib.import_module("stormpy")
    options = stormpy.io.DirectEncodingParserOptions()
    options.build_choice_labeling = True
    return stormpy, stormpy.build_model_from_drn(path, options=options)


def explore(path: str, objective: str, seconds: float) -> None:
    """Prints Storm's value for four times as many beliefs each time, while its CPU time lasts."""
    stormpy, model = read_drn(path)
    pomdp = importlib.import_module("stormpy.pomdp")
    formula = stormpy.parse_properties(objective)[0]
    began, beliefs = time.process_time(), FIRST_BELIEFS
    while (left := seconds - (time.process_time() - began)) > 0:
        # Half of the time that is left is kept for checking what was explored.
        result = pomdp.verify_with_belief_unfolding(
            model, formula, max_exploration_size=beliefs, max_exploration_time=max(int(left / 2), 1)
        )
        spent = time.process_time() - began
        kind = "value" if spent <= seconds else "late"
        print(kind, float(result.value), f"from {beliefs} beliefs at {spent:.1f} s", flush=True)
        if result.completed_exploration:
            return
        beliefs *= 4


def run_rivals(problem: Problem, seconds: float, output: Path) -> dict[str, Attempt]:
    """Each rival that accepts the problem. Storm's exploration takes no limits."""
    if problem.objective is None:
        return {}
    attempts = {}
    with tempfile.TemporaryDirectory() as folder:
        drn = Path(folder, "model.drn")
        text = gzip.decompress(problem.model.read_bytes()).decode()
        # PAYNT needs a name for each reward model.
        if "@reward_models" not in text:
            text = text.replace("@nr_states", "@reward_models\nrew0\n@nr_states")
        drn.write_text(text)
        if not problem.limits:
            command = [sys.executable, __file__, "--seconds", str(seconds)]
            command += ["--explore", str(drn), problem.objective]
            log = output / f"{problem.name}.storm.log"
            attempts["Storm"] = attempt(problem, command, seconds, log, r"^value (\S+)")
        properties = [*problem.limits, problem.objective]
        Path(folder, "sketch.props").write_text("\n".join(properties) + "\n")
        command = [sys.executable, "-u", "-c", PAYNT, folder, "--sketch", drn.name]
        command += ["--fsc-synthesis", "--timeout", str(round(seconds))]
        log, value = output / f"{problem.name}.paynt.log", r"(?:^optimum: |, opt = )(\d[\d.e+-]*)"
        attempts["PAYNT"] = attempt(problem, command, seconds, log, value)
    return attempts


def rivals(problem: Problem, seconds: float, output: Path, reuse: bool) -> dict[str, Attempt]:
    """The rivals' results, which are kept in the folder `output`."""
    kept = output / f"{problem.name}.{seconds:g}s.json"
    if not (reuse and kept.exists()):
        attempts = run_rivals(problem, seconds, output)
        kept.write_text(json.dumps({tool: asdict(found) for tool, found in attempts.items()}))
    return {tool: Attempt(**found) for tool, found in json.loads(kept.read_text()).items()}


def storm_differs(pga: str, problem: Problem, policy: Path, report: dict[str, Any]) -> float:
    """The largest relative difference between our figures and Storm's for the exported chain."""
    chain = policy.with_suffix(".drn")
    export = [pga, "export", str(problem.model), str(policy), "--to", "drn", "-o", str(chain)]
    subprocess.run(export, check=True, capture_output=True)
    properties = dict(re.findall(r"^// (.+): ([PR].*\])$", chain.read_text(), re.MULTILINE))
    stormpy, model = read_drn(str(chain))
    environment = stormpy.Environment()
    # Together these choose a sparse LU factorisation. The iterative solvers stop at 1e-6.
    eigen = stormpy.environments.EquationSolverType.EIGEN
    environment.solver().set_linear_equation_solver_type(eigen)
    environment.solver().force_exact = True

    def difference(name: str, ours: float | None) -> float:
        formula = stormpy.parse_properties(properties[name])[0]
        theirs = float(stormpy.model_checking(model, formula, environment=environment)[0])
        if ours is None:
            return float(abs(theirs) < float("inf"))
        return abs(theirs - ours) / max(abs(ours), 1e-9)

    costs = [difference(cost["name"], cost["value"]) for cost in report["costs"]]
    return max([difference("value", report["value"]), *costs])


def compare(pga: str, problem: Problem, seconds: float, others: dict[str, Attempt]) -> bool:
    """Prints one row, and tells whether it holds."""
    value = bound = differs = None
    with tempfile.TemporaryDirectory() as folder:
        policy = Path(folder, "policy.json")
        limits = ["--time-limit", str(seconds), "-o", str(policy)]
        try:
            ours = solve(pga, [str(problem.model), *problem.options, *limits])
        except SolveError as error:
            verdict = str(error)
        else:
            value, bound = ours.number("value") if ours.feasible else None, ours.number("bound")
            verdict = "not found"
        if value is not None:
            differs = storm_differs(pga, problem, policy, ours.report)
            behind = any(problem.is_behind(value, other.value) for other in others.values())
            verdict = "behind" if behind else "holds"
            verdict = verdict if differs <= AGREEMENT else "NOT CONFIRMED"
    sense = "min" if problem.minimize else "max"
    cells = [figure(value), figure(bound), others.get("Storm", ""), others.get("PAYNT", "")]
    print_row(problem.name, sense, *cells, "" if differs is None else f"{differs:.0e}", verdict)
    return verdict == "holds"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pga", default="target/release/pga")
    parser.add_argument("--rows", nargs="+", default=["*"], help="patterns for the rows' names")
    parser.add_argument("--seconds", type=float, default=10.0)
    parser.add_argument("--output", type=Path, default=Path("target/storm"), metavar="RESULTS")
    parser.add_argument("--reuse", action="store_true", help="keep the rivals' earlier results")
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
        if ".drn" in row["model"] or "--average" in row["options"]
        if any(fnmatch(row["name"], name) for name in arguments.rows)
    ]
    arguments.output.mkdir(parents=True, exist_ok=True)
    print_header("Model", "Sense", "pga", "Bound", "Storm", "PAYNT", "Storm's check differs by", "")
    holds = []
    for problem in problems:
        others = rivals(problem, arguments.seconds, arguments.output, arguments.reuse)
        holds.append(compare(arguments.pga, problem, arguments.seconds, others))
    return 0 if all(holds) else 1


if __name__ == "__main__":
    sys.exit(main())
