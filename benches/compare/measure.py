"""Runs the solvers on one row: a peer only if its result is missing, `pga` always."""

from dataclasses import dataclass
from pathlib import Path

from . import ipopt, multiplier, pga, projection, sarsop
from .results import Results, ipopt_goal, sarsop_goal
from .simulate import VectorPolicy, simulate
from .suite import model_of, save, say, write_whole


def run_peers(results: Results, parts: list[str], pomdpsol: Path | None) -> None:
    row = results.row
    if not row.costs:
        if "sarsop" in parts or "bound" in parts:
            _run_sarsop(results, pomdpsol)
        if "sarsop" in parts:
            _simulate_sarsop(results)
        return
    if "ipopt" in parts and not results.ipopt_result():
        say(f"{row.name}: IPOPT")
        save(results.file("ipopt"), ipopt.solve(model_of(row, results.out)))
    if "multiplier" in parts and pomdpsol and not results.multiplier_search():
        say(f"{row.name}: SARSOP under a multiplier search")
        save(results.file("multiplier"), multiplier.search(pomdpsol, model_of(row, results.out)))


def _run_sarsop(results: Results, pomdpsol: Path | None) -> None:
    row, policy = results.row, results.file("sarsop", "policy")
    if pomdpsol and not results.sarsop_log():
        say(f"{row.name}: SARSOP")
        results.file("sarsop").unlink(missing_ok=True)
        write_whole(results.file("sarsop", "log"), sarsop.solve(pomdpsol, row.model, policy))


def _simulate_sarsop(results: Results) -> None:
    row, policy = results.row, results.file("sarsop", "policy")
    if results.sarsop_log() and not results.sarsop_simulation():
        say(f"{row.name}: simulating SARSOP's policy")
        model = model_of(row, results.out)
        save(results.file("sarsop"), simulate(model, VectorPolicy.read(policy), seed=0))


@dataclass(frozen=True)
class Ours:
    """How to run `pga`."""

    command: Path
    seconds: float
    stop_early: bool

    def run(self, results: Results, parts: list[str]) -> None:
        row = results.row
        if "targets" in parts or ("multiplier" if row.costs else "sarsop") in parts:
            log = results.sarsop_log()
            goal = max(row.target, sarsop_goal(log)) if log else row.target
            self._solve(results, results.nodes, goal)
        if "bound" in parts and not row.costs:
            for seed in results.seeds:
                say(f"{row.name}: pga's bound, seed {seed}")
                curve = pga.follow_bounds(self.command, row, seed, self.seconds)
                save(results.bounds_file(seed), curve)
        if "ipopt" in parts and row.costs:
            self._solve(results, ipopt.NODES, ipopt_goal(results.ipopt_result()))
        if "projection" in parts and row.costs:
            self._check_projections(results)

    def _solve(self, results: Results, nodes: int, goal: float | None) -> None:
        if self.stop_early and goal is None:
            return
        stop_at = goal if self.stop_early else None
        for seed in results.seeds:
            result = pga.solve(self.command, results.row, nodes, seed, self.seconds, stop_at)
            value = f"{result.value:.6g}" if result.feasible else "nothing feasible"
            say(f"{results.row.name}: pga, {nodes} nodes, seed {seed}: {value}")
            save(results.pga_file(nodes, seed), result)

    def _check_projections(self, results: Results) -> None:
        say(f"{results.row.name}: projections")
        model, files = model_of(results.row, results.out), results.projection_files()
        steps = projection.record_steps(self.command, results.row, results.seeds[0])
        for file in files:
            file.unlink(missing_ok=True)
        for file, step in zip(files, steps, strict=False):
            save(file, projection.check(model, ipopt.NODES, step))
