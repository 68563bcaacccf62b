"""Times one step of the exported C, and has Storm check the exported Markov chains if stormpy 2 is installed.

    python benches/exports.py target/release/pga [MODEL [OPTION...]]

Without a model it takes some of `problems/`.
"""

import importlib
import importlib.util
import json
import subprocess
import sys
import tempfile
from pathlib import Path

CASES = [
    ["problems/tiger.cpomdp"],
    ["problems/tiger.cpomdp", "--horizon=6", "--budget=listens=3"],
    ["problems/corridor-6.cpomdp", "--avoid=crash-*=0.02"],
    ["problems/rock-sample-3-2.cpomdp"],
    ["tests/data/door.drn", "--minimize=steps", "--until=won,lost", "--reach=won=0.9"],
]
# Random observations defeat the branch predictor, so this is slower than a real episode.
TIMER = """
#include <stdio.h>
#include <time.h>
int main(void) {
    enum { STEPS = 50000000 };
    controller c;
    uint32_t noise = 1;
    long sum = 0;
    clock_t start = clock();
    RESET;
    for (int step = 0; step < STEPS; step++) {
        int action = controller_act(&c);
        if (action < 0) RESET;
        sum += action;
        noise = noise * 1664525u + 1013904223u;
        controller_observe(&c, (int)((uint64_t)noise * OBSERVATIONS >> 32));
    }
    return printf("%.1f %ld", 1e9 * (clock() - start) / CLOCKS_PER_SEC / STEPS, sum) < 0;
}
"""


def output(*command: str | Path) -> str:
    """What a command prints."""
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def nanoseconds(source: Path, observations: int) -> str:
    """The time of one action and observation of the exported `source`."""
    text = source.read_text()
    seeing = "controller_reset_seeing" in text
    reset = "controller_reset_seeing(&c, noise, 0)" if seeing else "controller_reset(&c, noise)"
    source.write_text(
        text + TIMER.replace("RESET", reset).replace("OBSERVATIONS", str(observations))
    )
    program = source.with_suffix("")
    output("cc", "-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", source, "-o", program)
    return output(program).split()[0]


def storm_error(chain: Path, figures: list[float]) -> str:
    """The largest relative difference between `figures` and what Storm finds for the chain's properties."""
    if importlib.util.find_spec("stormpy") is None:
        return "no stormpy"
    stormpy = importlib.import_module("stormpy")
    model = stormpy.build_model_from_drn(str(chain))
    errors = []
    for line, figure in zip(chain.read_text().splitlines()[1:], figures, strict=False):
        formula = stormpy.parse_properties(line.rsplit(": ", 1)[1])[0]
        found = stormpy.model_checking(model, formula).get_value(0)
        errors.append(abs(found - figure) / max(abs(figure), 1e-9))
    return f"{max(errors):.1e}"


def main() -> None:
    """Prints the table."""
    pga = sys.argv[1]
    print("| Model | Nodes | Nanoseconds a step | Storm differs by |\n|---|--:|--:|--:|")
    for model, *options in [sys.argv[2:]] if sys.argv[2:] else CASES:
        with tempfile.TemporaryDirectory() as folder:
            policy, source, chain = (Path(folder, name) for name in ("p.json", "p.c", "p.drn"))
            limits = ["--threads=1", "--time-limit=1", "--json"]
            result = json.loads(output(pga, "solve", model, *options, *limits, "-o", policy))
            output(pga, "export", model, policy, "--to=c", "-o", source)
            output(pga, "export", model, policy, "--to=drn", "-o", chain)
            step = nanoseconds(source, len(json.loads(policy.read_text())["observations"]))
            error = storm_error(
                chain, [result["value"], *(cost["value"] for cost in result["costs"])]
            )
            print(
                f"| {' '.join([model, *options])} | {result['nodes']} | {step} | {error} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
