"""Fleets of independent models."""

import json
import math
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import pga_pomdp as pga

ROOT = Path(__file__).parents[2]


def worker(wage):
    """Earns `wage` for each unit of fuel, up to 10 units."""
    return pga.Model.from_arrays(
        [[[1]], [[1]]], [[[1]], [[1]]], [[0], [wage]], costs={"fuel": [[0], [1]]}, discount=0.9
    )


def test_a_shared_budget_goes_to_those_who_earn_most(tmp_path):
    fleet = pga.Fleet({"poor": worker(1), "rich": worker(3)}, {"fuel": 25}, copies=[5, 2])
    plan = fleet.solve()
    assert (plan.value, plan.bound, plan.costs["fuel"].price) == pytest.approx((65, 65, 1), 1e-4)
    assert [(m.model, m.copies) for m in plan.members] == [("poor", 5), ("rich", 2)]
    plan.save(tmp_path / "plan")
    assert pga.evaluate(worker(1), tmp_path / "plan/0.json").value == pytest.approx(1, 1e-4)
    assert fleet.simulate(plan).costs["fuel"].mean == pytest.approx(25, abs=1)
    assert fleet.solve(init=plan).value == pytest.approx(plan.value, 1e-4)
    curve = fleet.sweep("fuel", [0, 10, 30])
    assert [point.value for point in curve.points] == pytest.approx([0, 30, 70], abs=1e-3)
    assert len(curve.to_csv().splitlines()) == 4


@pytest.mark.skipif("PGA" not in os.environ, reason="PGA does not name the command")
def test_the_command_gives_the_same_plan(tmp_path):
    paths = [tmp_path / f"{wage}.cpomdp" for wage in (1, 2)]
    for wage, path in enumerate(paths, 1):
        worker(wage).save(path)
    arguments = ["fleet", *paths, "--budget", "fuel=15", "--copies", "3", "--json"]
    printed = json.loads(subprocess.check_output([os.environ["PGA"], *arguments]))
    assert pga.fleet(paths, {"fuel": 15}, copies=3).value == printed["value"]


def test_ctrl_c_on_an_executor_keeps_the_best_plan():
    def interrupt_once_feasible(now):
        if now.value is not None:
            signal.raise_signal(signal.SIGINT)

    model = pga.Model.read(ROOT / "problems/corridor-6.cpomdp", budgets={"collisions": math.inf})
    fleet = pga.Fleet([model], {"collisions": 1}, copies=10)
    with ThreadPoolExecutor(1) as pool, pytest.raises(pga.Interrupted) as raised:
        fleet.solve(gap=0, progress=interrupt_once_feasible, executor=pool)
    assert (raised.value.result.status, raised.value.result.stop) == ("feasible", "interrupted")


def test_mistakes_name_the_members():
    with pytest.raises(pga.Error, match="member 0.*member 1|member 1.*member 0"):
        pga.Fleet([worker(1), worker(2).with_discount(0.5)], {"fuel": 1})
    with pytest.raises(pga.Error, match="copies has 1 entries for 2 models"):
        pga.Fleet([worker(1), worker(2)], copies=[1])
