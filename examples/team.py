"""From a team through a compression to a policy, by four routes."""

import time
from collections.abc import Callable
from pathlib import Path

import pga_pomdp as pga

team = pga.Model.read(Path(__file__).parents[1] / "problems/team-tiger.dpomdp", horizon=3)
coordinator = pga.Coordinator(team, "window:1")

routes: dict[str, Callable[[], pga.Policy]] = {
    "dynamic program, window:1": lambda: pga.dp(team, "window:1").policy,
    "gradient ascent, window:1": lambda: pga.solve(team, private="window:1").policy,
    "coordinator's POMDP, window:1": lambda: coordinator.policy(pga.solve(coordinator.model)),
    "free search": lambda: pga.solve(team).policy,
}
values = []
for name, route in routes.items():
    started, policy = time.perf_counter(), route()
    values.append(pga.evaluate(team, policy).value)
    print(f"{name:30} value {values[-1]:8.4f} in {time.perf_counter() - started:.2f} s")
