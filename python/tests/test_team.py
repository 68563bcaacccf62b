"""Teams under compressions."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import pga_pomdp as pga

PROBLEMS = Path(__file__).parents[2] / "problems"
FORGETTING = PROBLEMS / "forgetting.dpomdp"


def test_the_program_and_the_ascent_agree():
    team = pga.Model.read(FORGETTING)
    program, ascent = pga.dp(team, "window:1"), pga.solve(team, private="window:1")
    for policy in (program, ascent):
        assert pga.evaluate(team, policy).value == pytest.approx(0.5)
    assert (program.errors["epsilon_p"], ascent.bound) == pytest.approx((0, 1))
    assert (pga.dp(team).value, pga.solve(team).value) == pytest.approx((1, 1))
    assert "remember more" in ascent.note
    assert pga.dp(team, errors=False).errors is None


def test_automata_are_a_compression():
    keeps_first_bit = pga.Automaton(0, [[[0, 1, 2]] * 3, [[1, 1, 1]] * 3, [[2, 2, 2]] * 3])
    automata = [keeps_first_bit, pga.Automaton(0, [[[0, 0, 0]]])]
    assert pga.dp(FORGETTING, automata).value == pytest.approx(1)
    assert pga.solve(FORGETTING, private=automata, common="history").value == pytest.approx(1)
    coordinator = pga.Coordinator(FORGETTING, automata)
    carried_out = coordinator.policy(pga.solve(coordinator.model))
    assert pga.evaluate(FORGETTING, carried_out).value == pytest.approx(1)
    assert [len(part) for part in coordinator.prescription(0)] == [3, 1]


@pytest.mark.skipif("PGA" not in os.environ, reason="PGA does not name the command")
def test_the_command_gives_the_same_policy(tmp_path):
    arguments = ["--private", "window:1", "--common", "history", "--json", "-o", tmp_path / "p"]
    printed = subprocess.check_output([os.environ["PGA"], "solve", FORGETTING, *arguments])
    solution = pga.solve(FORGETTING, private="window:1", common="history")
    assert solution.policy.to_json() == (tmp_path / "p").read_text()
    assert solution.errors == json.loads(printed)["errors"]


def test_mistakes_are_named():
    with pytest.raises(pga.Error, match="expected full, lossless"):
        pga.dp(FORGETTING, "windows:1")
    with pytest.raises(pga.Error, match="common needs private"):
        pga.solve(FORGETTING, common="history")
    with pytest.raises(pga.Error, match="out of range"):
        pga.Coordinator(FORGETTING, "window:0").prescription(10**9)
