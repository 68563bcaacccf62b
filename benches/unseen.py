"""Solves ten generated problems with two to five budgets, to which nothing was tuned.

python benches/unseen.py target/release/pga
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from solving import figure, print_header, print_row, solve

# The options of `pga generate`, further budgets on the use of actions, and options of `pga solve`.
PROBLEMS: list[tuple[str, dict[str, float], str]] = [
    ("random --states 40 --actions 4 --costs 2 --seed 101", {}, ""),
    ("random --states 150 --actions 6 --observations 12 --costs 3 --budget 1.5 --seed 102", {}, ""),
    ("random --states 600 --rooms 10 --costs 4 --budget 2 --seed 103", {}, ""),
    ("random --states 25 --actions 8 --costs 5 --budget 0.05 --seed 104", {}, ""),
    ("random --states 30 --costs 5 --budget 1 --seed 105", {}, "--horizon 12 --discount 1"),
    ("corridor --length 10 --battery 4", {"dash": 1.5}, ""),
    ("corridor --length 14 --battery 5 --collisions 0.05", {"dash": 3, "charge": 2}, ""),
    ("corridor --length 8 --collisions 0.01", {"dash": 1, "charge": 2, "creep": 5}, "--horizon 20"),
    ("rock-sample --size 5 --rocks 5 --checks 2.5 --seed 7", {"sample": 1}, ""),
    (
        "rock-sample --size 6 --rocks 4 --checks 2 --seed 8",
        {"sample": 1, "north": 0.5, "south": 1, "west": 0},
        "",
    ),
]


def main(pga: str) -> None:
    print_header(
        "`pga generate`",
        "Also limited",
        "Budgets",
        "Binding",
        "Status",
        "Value",
        "Bound",
        "Seconds",
    )
    with tempfile.TemporaryDirectory() as folder:
        model, costs = Path(folder, "model"), Path(folder, "costs")
        for family, budgets, options in PROBLEMS:
            generate = [pga, "generate", *family.split(), "-o", str(model)]
            subprocess.run(generate, check=True, capture_output=True)
            costs.write_text(
                "".join(
                    f"budget: {action} {budget}\nC: {action} : {action} : * : * : * 1\n"
                    for action, budget in budgets.items()
                )
            )
            arguments = [
                str(model),
                *options.split(),
                *(["--costs", str(costs)] if budgets else []),
            ]
            result = solve(pga, arguments)
            spent = result.report["costs"]
            print_row(
                f"`{family}`" + (f" with `{options}`" if options else ""),
                ", ".join(f"{action} {budget}" for action, budget in budgets.items()),
                len(spent),
                sum(cost["value"] >= 0.9999 * cost["budget"] for cost in spent),
                result.report["status"],
                figure(result.number("value"), 5),
                figure(result.number("bound"), 5),
                f"{result.report['seconds']:.1f}",
            )


if __name__ == "__main__":
    main(sys.argv[1])
