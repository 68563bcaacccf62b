"""The examples run, and reach what the manual says of them."""

import runpy
from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(name):
    assert len((EXAMPLES / name).read_text().splitlines()) < 80
    return runpy.run_path(str(EXAMPLES / name))


def test_tiger():
    assert run("tiger.py")["solution"].value == pytest.approx(-38.473, abs=1e-2)


def test_the_compiled_robot_earns_its_exact_value():
    found = run("robot.py")
    assert found["solution"].status == "feasible"
    assert found["steps"] / found["EPISODES"] == pytest.approx(found["solution"].value, rel=0.03)
    assert found["crashed"] / found["EPISODES"] == pytest.approx(found["crashes"], abs=0.01)


def test_the_screening_table_fits_on_a_page(capsys):
    assert 2 < run("screening.py")["tests"].value <= 3
    assert len(capsys.readouterr().out.splitlines()) < 45


def test_the_loop_comes_near_its_bound():
    found = run("fair_shares.py")
    assert 0.85 * found["bound"] < np.mean(found["shares"], axis=0).min() <= found["bound"]


def test_the_routes_through_one_compression_agree():
    program, ascent, coordinator, free = run("team.py")["values"]
    assert (ascent, coordinator) == pytest.approx((program, program), abs=1e-3)
    assert free >= program


def test_the_machines_keep_their_shared_budget():
    found = run("machines.py")
    plan = found["plan"]
    assert plan.costs["spend"].value <= found["SPEND_A_MONTH"] * (1 + 1e-8)
    assert plan.bound <= plan.value < 1.1 * plan.bound
