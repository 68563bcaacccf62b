"""Goals, probabilities and averages, from files and from PRISM."""

import math
import pickle
from pathlib import Path

import pytest

import pga_pomdp as pga

ROOT = Path(__file__).parents[2]

# Dashing takes one step and crashes one time in five. Walking is safe, and takes two steps on average.
TRIP = """
states: home goal crash
actions: dash walk
observations: 1
start: home
T: dash : home : goal 0.8
T: dash : home : crash 0.2
T: walk : home : goal 0.5
T: walk : home : home 0.5
T: * : goal : goal 1
T: * : crash : crash 1
O: * : * : * 1
budget: steps inf
C: steps : * : home : * : * 1
"""

PRISM = """
pomdp
observables over endobservables
const double risk;
module trip
  s : [0..2] init 0;
  over : bool init false;
  [dash] s=0 -> 1-risk : (s'=1) & (over'=true) + risk : (s'=2) & (over'=true);
  [walk] s=0 -> 0.5 : (s'=1) & (over'=true) + 0.5 : true;
  [stay] s>0 -> true;
endmodule
label "goal" = s=1;
rewards "steps" s=0 : 1; endrewards
rewards "dashes" [dash] true : 1; endrewards
"""


def test_keywords_and_methods_set_the_same_goals(tmp_path):
    (tmp_path / "trip.pomdp").write_text(TRIP)
    goals = {"until": ["goal", "crash"], "minimize": "steps", "reach": {"goal": 0.9}}
    read = pga.Model.read(tmp_path / "trip.pomdp", **goals)
    built = pga.Model.parse(TRIP).with_until("goal,crash").minimizing("steps").reaching("goal", 0.9)
    solution = pga.solve(read)
    assert solution.value == pytest.approx(1.5, abs=1e-4)
    assert solution.costs["reach:goal"].at_least
    like = pga.Model.read(tmp_path / "trip.pomdp", like=solution.policy)
    for model in (built, like, pickle.loads(pickle.dumps(built))):
        found = pga.evaluate(model, solution)
        assert (found.value, found.feasible) == (pytest.approx(solution.value), True)
    assert not pga.evaluate(built.with_budget("reach:goal", 0.95), solution).feasible


def test_averages_and_own_discounts():
    tiger = pga.Model.read(ROOT / "problems/tiger.cpomdp")
    listening = pga.solve(tiger.with_rewards([[1, 1], [0, 0], [0, 0]]).with_budget("listens", 20))
    assert pga.evaluate(tiger.with_average(), listening).value == pytest.approx(-1)
    halved = pga.evaluate(tiger.with_cost_discount("listens", 0.5), listening)
    assert halved.costs["listens"].value == pytest.approx(2)
    endless = pga.evaluate(tiger.with_cost_discount("listens", 1), listening)
    assert (endless.costs["listens"].value, endless.feasible) == (math.inf, False)


@pytest.fixture
def prism(tmp_path):
    pytest.importorskip("stormpy")
    (tmp_path / "trip.prism").write_text(PRISM)
    return tmp_path / "trip.prism"


@pytest.mark.parametrize(
    ("formula", "value"),
    [
        ('R{"steps"}min=? [F s>0]', 1),
        ('R{"steps"}min=? [F "goal"]', 2),
        ('Pmax=? [s!=2 U "goal"]', 1),
        ('Pmax=? [F<=2 "goal"]', 0.9),
        ('multi(R{"steps"}min=? [F s>0], P<=0.1 [F s=2])', 1.5),
        ('R{"steps"}min=? [F s>0]; P>=0.9 [G s!=2]', 1.5),
        ('multi(R{"steps"}min=? [F s>0], R{"dashes"}<=0.25 [C])', 1.75),
        ('R{"steps"}max=? [C<=2]', 1.5),
        ('R{"steps"}max=? [Cdiscount=0.5]', 4 / 3),
    ],
)
def test_a_prism_property_sets_the_goals(prism, formula, value):
    solution = pga.solve(pga.Model.read_prism(prism, formula, constants={"risk": 0.2}))
    assert (solution.status, solution.value) == ("feasible", pytest.approx(value, abs=1e-4))


@pytest.mark.parametrize(
    ("formula", "constants", "message"),
    [
        ('Pmax=? [F "goal"]', None, "a value for risk"),
        ('Pmax=? [X "goal"]', "risk=0.2", "what is understood is"),
        ('P>=0.5 [F "goal"]', "risk=0.2", "needs one objective"),
        ('multi(R{"steps"}min=? [F s=0], P>=0.5 [F "goal"])', "risk=0.2", "only one end"),
        ("Pmax=? [F", "risk=0.2", "trip.prism"),
    ],
)
def test_a_bad_property_is_named(prism, formula, constants, message):
    with pytest.raises(pga.Error, match=message):
        pga.Model.read_prism(prism, formula, constants)
