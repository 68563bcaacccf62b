"""The command line: `python -m benches.compare`."""

import argparse
import os
import sys
from pathlib import Path

from . import plots, tables
from .measure import Ours, run_peers
from .results import Results
from .suite import REPOSITORY, TABLES, BenchError, Row, cargo_build, read_rows, say, write_whole

SECTIONS = {
    "targets": tables.targets,
    "sarsop": tables.against_sarsop,
    "bound": tables.bounds_against_sarsop,
    "multiplier": tables.against_multiplier_search,
    "ipopt": tables.against_ipopt,
    "projection": tables.projections,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benches.compare",
        description="Runs pga beside SARSOP and IPOPT. PGA_SHARED names the folder that holds "
        "suite/ and models/; POMDPSOL names SARSOP's pomdpsol.",
    )
    add = parser.add_argument
    add("--out", type=Path, default=REPOSITORY / "benches" / "out", help="results and their cache")
    add("--parts", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="default: all")
    add("--rows", nargs="+", metavar="ROW", help="NAME, TABLE or TABLE/NAME; default: all")
    add("--seeds", nargs="+", type=int, default=[0, 1, 2], metavar="SEED", help="default: 0 1 2")
    add("--nodes", type=int, default=50, help="pga's nodes, except against IPOPT; default: 50")
    add("--time-limit", type=float, default=10.0, help="seconds for a run of pga; default: 10")
    add("--stop-early", action="store_true", help="stop pga once it has the value to beat")
    add("--pga", type=Path, help="the command to measure; default: a release build of this crate")
    add("--only", choices=["peers", "pga", "report"], help="run one side, or neither")
    return parser.parse_args()


def select(rows: list[Row], wanted: list[str]) -> list[Row]:
    def names(row: Row) -> set[str]:
        return {row.name, row.table, f"{row.table}/{row.name}"}

    if unknown := set(wanted).difference(*map(names, rows)):
        known = ", ".join(sorted({row.name for row in rows}))
        raise BenchError(f"no row is named {', '.join(sorted(unknown))}; the suite has {known}")
    return [row for row in rows if names(row).intersection(wanted)]


def measure(suite: list[Results], options: argparse.Namespace) -> None:
    if options.only in (None, "peers"):
        pomdpsol = os.environ.get("POMDPSOL")
        if not pomdpsol and {"sarsop", "bound", "multiplier"}.intersection(options.parts):
            say("POMDPSOL is not set: SARSOP appears only where its results are cached")
        for results in suite:
            run_peers(results, options.parts, Path(pomdpsol).absolute() if pomdpsol else None)
    if options.only in (None, "pga"):
        command = options.pga.absolute() if options.pga else cargo_build("--bin", "pga")
        for results in suite:
            Ours(command, options.time_limit, options.stop_early).run(results, options.parts)


def report(suite: list[Results], parts: list[str], out: Path) -> None:
    text = "".join(section(suite) for part, section in SECTIONS.items() if part in parts)
    print(text, end="")
    for table in TABLES:
        if panels := [results for results in suite if results.row.table == table]:
            plots.plot(panels, out / f"{table}.svg")
            text += f"![Value against time, {table}]({table}.svg)\n"
    plots.write_curves(suite, out / "curves.csv")
    write_whole(out / "report.md", text)
    say(f"wrote {out / 'report.md'}")


def main() -> None:
    options = parse_arguments()
    if not (shared := os.environ.get("PGA_SHARED")):
        raise BenchError("set PGA_SHARED to the folder that holds suite/ and models/")
    rows = select(read_rows(Path(shared)), options.rows or list(TABLES))
    suite = [Results(row, options.out, options.nodes, options.seeds) for row in rows]
    measure(suite, options)
    report(suite, options.parts, options.out)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"error: {error}")
