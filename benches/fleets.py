"""Times `pga fleet` on machines that wear unseen: against their number, the threads and the copies.

    python benches/fleets.py target/release/pga [FOLDER]

FOLDER, if given, holds more .cpomdp files of that kind, which share a `spend` of one for each.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path


def machine(rng: random.Random) -> str:
    """A machine that decays from good to failed. Only an inspection, or a failure, shows its state."""
    wear, loss, price = rng.uniform(0.02, 0.1), rng.uniform(20, 80), rng.uniform(20, 60)
    a, b, c = wear, 1.6 * wear, 2.2 * wear
    return f"""values: cost
states: good worn bad failed
actions: wait inspect repair replace
observations: none sound wear crack down
start: good
T: *  {1 - a} {a} 0 0  0 {1 - b} {b} 0  0 0 {1 - c} {c}  0 0 0 1
T: repair : worn 0.8 0.2 0 0
T: repair : bad 0.2 0.6 0.2 0
T: replace : * {1 - a} {a} 0 0
O: * : * 1 0 0 0 0
O: inspect  0 0.85 0.15 0 0  0 0.15 0.7 0.15 0  0 0 0.2 0.8 0  0 0 0 0 1
O: * : failed 0 0 0 0 1
R: * : worn : * : * {loss / 100}
R: * : bad : * : * {loss / 20}
R: * : failed : * : * {loss}
budget: spend inf
C: spend : inspect : * : * : * {price / 25}
C: spend : repair : * : * : * {price / 3}
C: spend : replace : * : * : * {price}
C: spend : replace : failed : * : * {2 * price}
"""


def run(pga: str, title: str, models: list[Path], threads: int, copies: int = 1) -> None:
    """Solves one fleet with default settings, and prints its row."""
    options = [
        f"--budget=spend={len(models) * copies}",
        f"--threads={threads}",
        f"--copies={copies}",
    ]
    command = [pga, "fleet", *map(str, models), "--average", "--json", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        result = json.load(process.stdout)
        megabytes = os.wait4(process.pid, 0)[2].ru_maxrss // 1024
    gap = 100 * (1 - result["bound"] / result["value"])
    figures = f"{result['value']:.6g} | {gap:.2f}% | {result['seconds']:.2f} | {megabytes}"
    print(f"| {title} | {threads} | {result['status']} | {figures} |", flush=True)


def main() -> None:
    """Prints the table."""
    pga, rng = sys.argv[1], random.Random(0)
    print("| Fleet | Threads | Status | Loss | Gap | Seconds | MB |\n|---|--:|---|--:|--:|--:|--:|")
    for folder in sys.argv[2:]:
        run(pga, Path(folder).name, sorted(Path(folder).glob("*.cpomdp")), threads=2)
    with tempfile.TemporaryDirectory() as scratch:
        models = [Path(scratch, f"{index}.cpomdp") for index in range(1000)]
        for path in models:
            path.write_text(machine(rng))
        for copies in (1, 1_000_000):
            run(pga, f"{copies:,} of one machine", models[:1], threads=2, copies=copies)
        for count, threads in ((100, 1), (100, 2), (1000, 2)):
            run(pga, f"{count:,} different machines", models[:count], threads)


if __name__ == "__main__":
    main()
