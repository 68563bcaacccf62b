"""The Markdown report. A time of `pga` is the median over the seeds, a miss counting as never."""

import math
from dataclasses import dataclass
from statistics import geometric_mean, median

from . import ipopt, pga, sarsop
from .results import Results, bounds_at, ipopt_goal, sarsop_goal, time_to, time_to_bound

Cell = str | float | None

# The seconds at which the bounds are compared, and the relative gap that counts as still open.
MOMENTS = (0.1, 1.0, 10.0)
OPEN_GAP = 1e-3


@dataclass(frozen=True)
class Race:
    """The seconds that a peer and `pga` took to the same value."""

    name: str
    theirs: float
    ours: float

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def mean_ratio(races: list[Race]) -> str:
    """Rows that `pga` missed have no ratio, so they are named beside the mean."""
    ratios = [race.ratio for race in races if math.isfinite(race.ours)]
    missed = [race.name for race in races if math.isinf(race.ours)]
    text = f"**{_times(geometric_mean(ratios))}**" if ratios else "none"
    text += f" ({len(ratios)} of {len(races)} rows"
    return text + (f"; **not reached on {', '.join(missed)}**)" if missed else ")")


def targets(suite: list[Results]) -> str:
    lines: list[list[Cell]] = []
    reached: list[bool] = []
    for results in suite:
        row, runs = results.row, results.pga_runs(results.nodes)
        if not runs:
            continue
        cells: dict[int, str] = {}
        for seed, run in runs.items():
            reached.append(run.feasible and run.value >= row.target)
            value = _cell(run.value) if run.feasible else "over budget"
            time = _seconds(time_to(run, row.target))
            cells[seed] = f"{value} ({time})" if reached[-1] else f"**{value} (missed)**"
        bound = min((run.bound for run in runs.values() if run.bound is not None), default=None)
        lines.append([row.table, row.name, row.target, *map(cells.get, results.seeds), bound])
    seeds = [f"Seed {seed}" for seed in suite[0].seeds]
    return _section(
        f"Targets, with {suite[0].nodes} nodes",
        ["Table", "Row", "Target", *seeds, "Bound"],
        lines,
        f"{sum(reached)} of {len(reached)} runs reach their target; the time to it is in brackets.",
    )


def against_sarsop(suite: list[Results]) -> str:
    lines: list[list[Cell]] = []
    races = []
    for results in suite:
        if not (log := results.sarsop_log()):
            continue
        name, goal, sample = results.row.name, sarsop_goal(log), results.sarsop_simulation()
        theirs = time_to(log, goal)
        race = _race(results, results.nodes, goal, theirs)
        races += [race] if race else []
        simulated = _interval(sample.means[0], sample.errors[0]) if sample else None
        bounds: list[Cell] = [log.lower, log.upper, simulated, log.vectors]
        value = _our_value(results, results.nodes)
        lines.append([name, *bounds, value, _seconds(theirs), *_race_cells(race)])
    mean = mean_ratio([race for race in races if race.theirs >= 1])
    slower = ", ".join(race.name for race in races if race.ours > race.theirs + 0.05) or "none"
    theirs_header = ["SARSOP lower", "Upper", "Simulated", "Vectors"]
    return _section(
        "Time to 99.5% of SARSOP's 30 s lower bound",
        ["Row", *theirs_header, "pga value", "SARSOP time", "pga time", "Ratio"],
        lines,
        f"Geometric mean where SARSOP needs a second or more: {mean}. "
        f"Rows more than 50 ms slower: {slower}."
        if races
        else "",
    )


def bounds_against_sarsop(suite: list[Results]) -> str:
    """The bounds are those of the seed whose time is the median."""
    lines: list[list[Cell]] = []
    races = []
    for results in suite:
        log, runs = results.sarsop_log(), results.bound_runs()
        if not log or not runs:
            continue
        times = sorted((time_to_bound(run, log.upper), i) for i, run in enumerate(runs))
        ours, middle = times[len(times) // 2]
        race = Race(results.row.name, time_to_bound(log, log.upper), ours)
        if log.upper - log.lower > OPEN_GAP * abs(log.upper) and race.theirs > 1:
            races.append(race)
        theirs = [_bound_and_gap(log, moment) for moment in (1.0, math.inf)]
        cells = [_bound_and_gap(runs[middle], moment) for moment in MOMENTS]
        lines.append([race.name, *theirs, *cells, _seconds(race.theirs), *_race_cells(race)])
    moments = ["SARSOP 1 s", "SARSOP 30 s", *(f"pga {moment:g} s" for moment in MOMENTS)]
    return _section(
        "The upper bound (and the gap) against time, and the time to SARSOP's 30 s bound",
        ["Row", *moments, "SARSOP time", "pga time", "Ratio"],
        lines,
        "Geometric mean where SARSOP's gap stays above 0.1% and its bound still falls after a "
        f"second: {mean_ratio(races)}.",
    )


def _bound_and_gap(curve: sarsop.Log | pga.Bounds, seconds: float) -> str | None:
    if not (both := bounds_at(curve, seconds)):
        return None
    value, bound = both
    return f"{bound:.5g} ({(bound - value) / (max(abs(bound), abs(value)) or 1):.1%})"


def against_ipopt(suite: list[Results]) -> str:
    lines: list[list[Cell]] = []
    to_return, to_iterate = [], []
    for results in suite:
        if not (theirs := results.ipopt_result()):
            continue
        goal, race, first = ipopt_goal(theirs), None, None
        if goal is not None and theirs.seconds is not None:
            first = time_to(theirs, goal)
            race = _race(results, ipopt.NODES, goal, theirs.seconds)
            if race:
                to_return.append(race)
                to_iterate.append(Race(race.name, first, race.ours))
        value = theirs.value if theirs.feasible or theirs.value is None else "over budget"
        values = [value, _our_value(results, ipopt.NODES)]
        times = [_seconds(theirs.seconds), _seconds(first), *_race_cells(race)]
        lines.append([results.row.name, theirs.status, *values, *times])
    times_header = ["IPOPT time", "First iterate as good", "pga time", "Ratio"]
    return _section(
        f"Time to IPOPT's value, with {ipopt.NODES} nodes",
        ["Row", "IPOPT status", "IPOPT value", "pga value", *times_header],
        lines,
        f"Geometric mean where IPOPT returns a feasible controller: {mean_ratio(to_return)}. "
        f"Against its first feasible iterate of that value: {mean_ratio(to_iterate)}."
        if to_return
        else "",
    )


def against_multiplier_search(suite: list[Results]) -> str:
    lines: list[list[Cell]] = []
    for results in suite:
        if search := results.multiplier_search():
            value, *costs = map(_interval, search.means, search.errors)
            sampled = [value, ", ".join(costs), ", ".join(map(_cell, search.budgets))]
            effort: list[Cell] = [len(search.prices), _seconds(search.seconds)]
            ours = _our_value(results, results.nodes)
            lines.append([results.row.name, search.upper, search.estimate, *sampled, *effort, ours])
    sampled_header = ["Simulated value", "Simulated cost", "Budget"]
    return _section(
        "SARSOP under a multiplier search",
        ["Row", "Upper", "Estimate", *sampled_header, "Runs", "Time", "pga value"],
        lines,
        "Only the upper bound is certified. The simulated policy is a lottery over the runs.",
    )


def projections(suite: list[Results]) -> str:
    lines: list[list[Cell]] = []
    races = []
    for results in suite:
        for check in results.projection_checks():
            name, (ours, *theirs) = results.row.name, check.seconds
            race = Race(name, theirs[0], ours) if theirs else None
            races += [race] if race and check.status == "Solve_Succeeded" else []
            pairs = [
                " / ".join(f"{objective:.8g}" for objective in check.objectives),
                " / ".join(f"{excess:.1e}" for excess in check.excesses),
                " / ".join(_seconds(seconds) for seconds in check.seconds),
            ]
            apart = [_cell(gap, ".1e") for gap in (check.distance, check.largest_difference)]
            lines.append([name, check.status, *apart, *pairs, _race_cells(race)[1]])
    pairs_header = ["Objective", "Cost over budget", "Time"]
    return _section(
        "The nonlinear projection against IPOPT",
        ["Row", "IPOPT status", "Distance in W", "Largest difference", *pairs_header, "Ratio"],
        lines,
        f"Pairs are pga / IPOPT. Geometric mean where IPOPT converges: {mean_ratio(races)}.",
    )


def _race(results: Results, nodes: int, goal: float, theirs: float) -> Race | None:
    times = [time_to(run, goal) for run in results.pga_runs(nodes).values()]
    return Race(results.row.name, theirs, median(times)) if times else None


def _race_cells(race: Race | None) -> list[Cell]:
    if not race:
        return [None, None]
    return [_seconds(race.ours), _times(race.ratio) if race.ratio > 0 else None]


def _our_value(results: Results, nodes: int) -> float | None:
    values = [run.value if run.feasible else -math.inf for run in results.pga_runs(nodes).values()]
    return median(values) if values else None


def _times(ratio: float) -> str:
    return f"{ratio:,.0f}x" if ratio >= 10 else f"{ratio:.2g}x"


def _seconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    if math.isinf(seconds):
        return "**never**"
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def _interval(mean: float, error: float) -> str:
    return f"{mean:.5g} ± {error:.2g}" if error > 1e-9 else f"{mean:.5g}"


def _cell(cell: Cell, style: str = ".6g") -> str:
    if cell is None:
        return "-"
    return cell.replace("|", "\\|") if isinstance(cell, str) else format(cell, style)


def _section(title: str, header: list[str], lines: list[list[Cell]], summary: str) -> str:
    if not lines:
        return ""
    rows = [header, ["---"] * len(header), *([_cell(cell) for cell in line] for line in lines)]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join(filter(None, [f"## {title}", table, summary])) + "\n\n"
