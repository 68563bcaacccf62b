"""Times a warm solve against a cold one, after a 3% change of the rewards or of a budget.

    python benches/warm.py --pga target/release/pga

Each model is solved once, changed, and then solved with default settings both afresh and from the
first policy. Seconds are the solver's own, without reading. A row holds if the warm solve takes
under a tenth of the time and loses at most 0.2% of the value. The exit status is 1 if one fails.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from solving import Solve, figure, print_header, print_row, solve

# The arguments of `pga generate`.
MODELS = {
    "random-30": "random --states 30 --actions 4 --seed 1",
    "corridor-12": "corridor --length 12 --battery 4",
    "rocks-5-4": "rock-sample --size 5 --rocks 4 --checks 2 --seed 1",
    "robot-16": "robot --size 16 --seed 1",
    "random-3000": "random --states 3000 --rooms 10 --costs 2 --seed 2",
}
CHANGE = 0.03
TIME_SHARE = 0.1
# Cold solves with different seeds differ by about this share of the value.
SAME_VALUE = 0.002


def changed(text: str, keyword: str) -> str:
    """Moves the last number of each `R:` line by 3% either way, or cuts each `budget:` by 3%."""
    rng = random.Random(0)
    lines = []
    for line in text.splitlines():
        if line.startswith(keyword):
            statement, _, number = line.rpartition(" ")
            sign = rng.choice((-1, 1)) if keyword == "R:" else -1
            line = f"{statement} {float(number) * (1 + sign * CHANGE)!r}"
        lines.append(line)
    return "\n".join(lines) + "\n"


def compare(cold: Solve, warm: Solve) -> tuple[list[str], bool]:
    """The cells from the cold value to the share of the time, and whether the row holds."""
    values = [run.report["value"] for run in (cold, warm)]
    seconds = [run.report["seconds"] for run in (cold, warm)]
    share = seconds[1] / seconds[0]
    as_good = warm.feasible and values[1] >= values[0] - SAME_VALUE * abs(values[0])
    cells = [*map(figure, values), *(figure(time, 3) for time in seconds), f"{share:.1%}"]
    return cells, as_good and share < TIME_SHARE


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--pga", default="target/release/pga")
    parser.add_argument("--rows", nargs="+", default=["*"], help="names; * stands for any text")
    options = parser.parse_args()
    times = ("Cold seconds", "Warm seconds", "Share")
    print_header("Model", "States", "Change", "Cold value", "Warm value", *times, "Holds")
    all_hold = True
    with tempfile.TemporaryDirectory() as folder:
        model, policy = Path(folder, "model.cpomdp"), str(Path(folder, "policy.json"))
        for name, family in MODELS.items():
            if not any(fnmatch(name, pattern) for pattern in options.rows):
                continue
            generate = [options.pga, "generate", *family.split(), "-o", str(model), "--json"]
            states = json.loads(subprocess.check_output(generate))["states"]
            text = model.read_text(encoding="utf-8")
            solve(options.pga, [str(model), "-o", policy])
            for change, keyword in (("rewards", "R:"), ("budgets", "budget:")):
                model.write_text(changed(text, keyword), encoding="utf-8")
                cold = solve(options.pga, [str(model)])
                cells, holds = compare(cold, solve(options.pga, [str(model), "--init", policy]))
                print_row(name, states, change, *cells, "yes" if holds else "no")
                all_hold &= holds
    return int(not all_hold)


if __name__ == "__main__":
    sys.exit(main())
