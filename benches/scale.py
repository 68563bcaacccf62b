"""Times each feature at a usual size and at ten times that, and prints a Markdown table.

    python benches/scale.py --pga target/release/pga

The models are generated, and nothing was tuned to them. The Python column needs `pga_pomdp` installed.
"""

import argparse
import importlib.util
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

# The options of `pga generate random` for each model.
MODELS = {
    "usual": "--states 100 --observations 8 --costs 2",
    "states": "--states 1000 --observations 8 --costs 2",
    "observations": "--states 100 --observations 80 --costs 2",
    "budgets": "--states 100 --observations 8 --costs 20",
    "actions20": "--states 100 --actions 20",
    "actions200": "--states 100 --actions 200",
    "wide": "--states 800 --observations 6561 --branching 30",
    "long": "--states 10000 --branching 10",
    "longer": "--states 100000 --branching 10",
}
LASTING = "--budget cost-0=200 --budget cost-1=200"
ONE = "--threads 1 --nodes 20"
READ = "m = pga.Model.read({!r})"


@dataclass(frozen=True)
class Case:
    """A command, and the Python statements that do the same."""

    command: str
    python: str = ""


def solve(model: str, nodes: int = 20, horizon: int | None = None, save: str = "") -> Case:
    options = f"--threads 1 --nodes {nodes}" + (f" --horizon {horizon}" if horizon else "")
    python = f"pga.solve(pga.Model.read({model!r}, horizon={horizon}), nodes={nodes}, threads=1)"
    return Case(f"solve {model} {options}" + (f" -o {save}" if save else ""), python)


def use(command: str, model: str, policy: str, options: str, call: str) -> Case:
    python = f"{READ.format(model)}; p = pga.Policy.read({policy!r}, m); {call}"
    return Case(f"{command} {model} {policy} {options}".strip(), python)


def simulate(episodes: int) -> Case:
    return use(
        "simulate",
        "usual",
        "p.json",
        f"--episodes {episodes}",
        f"pga.simulate(m, p, episodes={episodes})",
    )


def sweep(points: int) -> Case:
    budgets = f"[6 * i / {points - 1} for i in range({points})]"
    python = f"{READ.format('usual')}; pga.sweep(m, 'cost-0', {budgets}, nodes=20, threads=1)"
    return Case(f"sweep usual --over cost-0 --from 0 --to 6 --points {points} {ONE}", python)


def export(model: str, policy: str, to: str) -> Case:
    return use("export", model, policy, f"--to {to} -o out", f"p.export({to!r}, 'out')")


def program(horizon: int, options: str) -> Case:
    return Case(
        f"dp team2 --horizon {horizon} --private window:1 --common window:0 {options}".strip()
    )


def features() -> list[tuple[str, Case | None, Case]]:
    evaluate = "pga.evaluate(m, p)"
    return [
        (
            "Read: 10,000 states",
            Case("check long", READ.format("long")),
            Case("check longer", READ.format("longer")),
        ),
        ("Solve: 100 states", solve("usual", save="p.json"), solve("states", save="states.json")),
        ("Solve: 8 observations", None, solve("observations")),
        ("Solve: 20 nodes", None, solve("usual", nodes=200, save="nodes.json")),
        ("Solve: 2 budgets", None, solve("budgets")),
        ("Solve: 20 actions", solve("actions20"), solve("actions200")),
        ("Solve: horizon 10", solve("usual", horizon=10), solve("usual", horizon=100)),
        (
            "Solve: horizon 1,000, undiscounted",
            solve("lasting", horizon=1000),
            solve("lasting", horizon=10_000),
        ),
        ("Solve: 800 states, 6,561 observations", None, solve("wide")),
        (
            "Evaluate: 100 states",
            use("evaluate", "usual", "p.json", "", evaluate),
            use("evaluate", "states", "states.json", "", evaluate),
        ),
        ("Evaluate: 20 nodes", None, use("evaluate", "usual", "nodes.json", "", evaluate)),
        (
            "First bound: 100 states",
            Case(f"solve usual --gap 1 {ONE}"),
            Case(f"solve states --gap 1 {ONE}"),
        ),
        ("Simulate: 10,000 episodes", simulate(10_000), simulate(100_000)),
        ("Sweep: 5 points", sweep(5), sweep(50)),
        (
            "Picture: 20 nodes",
            export("usual", "p.json", "svg"),
            export("usual", "nodes.json", "svg"),
        ),
        (
            "Vectors: 100 states",
            export("usual", "p.json", "alpha"),
            export("states", "states.json", "alpha"),
        ),
        ("Team: horizon 5", solve("team2", 4, 5), solve("team2", 4, 50)),
        ("Team: 8 joint actions and observations", solve("team3", 4, 5), solve("team6", 4, 5)),
        ("Team: 2 agents, then 10", None, solve("team10", 4, 5)),
        ("Dynamic program: horizon 10", program(10, "--no-errors"), program(100, "--no-errors")),
        ("The same with its errors: horizon 3, then 5", program(3, ""), program(5, "")),
    ]


def team(agents: int) -> str:
    """Each agent hears the state, which sticks, through its own noise; the team is paid by its share of right guesses."""
    lines = [f"agents: {agents}", "discount: 1", "values: reward", "states: 2", "start:", "uniform"]
    lines += [
        "actions:",
        *["2"] * agents,
        "observations:",
        *["2"] * agents,
        "T: * :",
        "0.9 0.1",
        "0.1 0.9",
    ]
    for state, bits in itertools.product(range(2), itertools.product(range(2), repeat=agents)):
        joint, right = " ".join(map(str, bits)), bits.count(state)
        lines.append(f"O: * : {state} : {joint} : {0.7**right * 0.3 ** (agents - right)}")
        lines.append(f"R: {joint} : {state} : * : * : {(right / agents) ** 2}")
    return "\n".join(lines) + "\n"


def run(arguments: list[str]) -> tuple[str, float, float]:
    """The output, the seconds and the peak megabytes of a process."""
    began = time.perf_counter()
    with subprocess.Popen(
        arguments, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(arguments)}")
    return output, time.perf_counter() - began, usage.ru_maxrss / 1024


def measure(pga: str, case: Case | None, python: bool) -> str:
    if case is None:
        return "| | | "
    output, seconds, megabytes = run([pga, *case.command.split(), "--json"])
    library = json.loads(output).get("seconds")
    timed = ""
    if python and case.python:
        script = f"import time, pga_pomdp as pga; t = time.perf_counter(); {case.python}; print(time.perf_counter() - t)"
        timed = f"{float(run([sys.executable, '-c', script])[0]):.3f}"
    return f"{seconds:.3f} | {f'{library:.3f}' if library else ''} | {timed} | {megabytes:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pga", default="target/release/pga")
    parser.add_argument("--no-python", action="store_true")
    options = parser.parse_args()
    pga = str(Path(options.pga).resolve())
    python = not options.no_python and importlib.util.find_spec("pga_pomdp") is not None
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, shape in MODELS.items():
            run([pga, "generate", "random", *shape.split(), "-o", name])
        run([pga, "convert", "usual", "--discount", "1", *LASTING.split(), "-o", "lasting"])
        for agents in (2, 3, 6, 10):
            Path(f"team{agents}").write_text(team(agents))
        print(
            "| Feature and usual size | Command | Rust | Python | MB | 10x: command | Rust | Python | MB | 10x command |"
        )
        print("|---|" + "--:|" * 8 + "---|")
        for name, usual, large in features():
            command = large.command.replace(" --threads 1", "").split(" -o ")[0]
            print(
                f"| {name} | {measure(pga, usual, python)} | {measure(pga, large, python)} | `{command}` |",
                flush=True,
            )


if __name__ == "__main__":
    main()
