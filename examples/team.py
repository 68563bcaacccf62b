"""From a team through a compression to a policy, by four routes."""

import time
from collections.abc import Callable
from pathlib import Path

import pga_pomdp as pga

team = pga.Model.read(Path(__file__).parents[1] / "problems/team-tiger.dpomdp", horizon=3)
# Each agent remembers nothing at first (0), and then the last thing that it heard (1 or 2).
last_heard = [pga.Automaton(start=0, next=[[[1, 2]] * 3] * 3)] * 2
coordinator = pga.Coordinator(team, last_heard)

routes: dict[str, Callable[[], pga.Policy]] = {
    "dynamic program": lambda: pga.dp(team, last_heard).policy,
    "gradient ascent": lambda: pga.solve(team, private=last_heard, patience=5).policy,
    "coordinator's POMDP": lambda: coordinator.policy(pga.solve(coordinator.model, patience=5)),
    "free search": lambda: pga.solve(team).policy,
}
values = []
for name, route in routes.items():
    started, policy = time.perf_counter(), route()
    values.append(pga.evaluate(team, policy).value)
    print(f"{name:20} value {values[-1]:8.4f} in {time.perf_counter() - started:.2f} s")
