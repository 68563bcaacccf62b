"""Models from a function."""

import enum
import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest

import pga_pomdp as pga
from pga_pomdp import Outcome

TIGER = Path(__file__).parents[2] / "problems/tiger.cpomdp"
SIDES = ["left", "right"]


def tiger(side, action):
    if action == "listen":
        for heard in SIDES:
            yield Outcome(0.85 if heard == side else 0.15, side, heard, -1, {"listens": 1})
    else:
        for new, heard in itertools.product(SIDES, SIDES):
            yield Outcome(0.25, new, heard, -100 if action == f"open-{side}" else 10)


def build(step, start=0, actions=("go",), **options):
    return pga.Model.from_function(step, {start: 1}, actions, **{"discount": 0.9, **options})


def test_a_function_arrays_and_a_file_give_one_value(tmp_path):
    model = pga.Model.from_function(
        tiger,
        start=dict.fromkeys(SIDES, 0.5),
        actions=["listen", "open-left", "open-right"],
        discount=0.95,
        budgets={"listens": 12},
    )
    model.save(tmp_path / "tiger.cpomdp")
    solution = pga.solve(TIGER)
    for same in (model, pga.Model.from_arrays(**vars(model.arrays())), tmp_path / "tiger.cpomdp"):
        assert pga.evaluate(same, solution).value == pytest.approx(solution.value, rel=1e-12)
    assert pga.solve(model).value == pytest.approx(solution.value, rel=1e-4)


def test_time_and_the_terminal_reward():
    def step(level, action, t):
        return [Outcome(1, level + (action == "save"), None, t if action == "spend" else 0)]

    options = {"actions": ["save", "spend"], "horizon": 4, "discount": 0.5, "timed": True}
    model = build(step, terminal=lambda level: 7 * level, **options)
    # Spending at time t earns t / 2^t, and saving 7 / 16.
    assert pga.solve(model).value == pytest.approx(7 / 16 + 1 / 2 + 2 / 4 + 7 / 16)
    assert sorted(set(model.state_values)) == [0, 1, 2, 3, 4]
    for change in (lambda: model.with_horizon(5), lambda: model.with_discount(1)):
        with pytest.raises(pga.Error, match="built into this model"):
            change()
    untimed = build(lambda n, _: [Outcome(1, n + 1, 0)], horizon=3, terminal=float)
    assert pga.solve(untimed).value == pytest.approx(3 * 0.9**3)


def test_users_values_name_things_and_drive_the_runner():
    Light = enum.IntEnum("Light", {"RED": 0, "GREEN": 1})
    seen = [3, 1, (0, "x"), Light.RED, -4, 1000, None, "1"]

    def step(state, action):
        if state == (0, 0):
            return [Outcome(1 / len(seen), (1, n), o) for n, o in enumerate(seen)]
        return [Outcome(1, None, 3, reward=action == state[1], done=True)]

    model = build(step, (0, 0), range(len(seen)), horizon=2)
    assert model.states[:2] == ["(0, 0)", "(1, 0)"]
    runner = pga.solve(model, deterministic=True).policy.runner()
    for action, observation in enumerate([*seen[:-1], "1'"]):
        runner.restart()
        runner.act()
        runner.observe(observation)
        assert runner.act() == action
    assert pickle.loads(pickle.dumps(model)).states == model.states
    assert model.with_label("two", [(1, 0), (1, 1)]).labels["two"] == [1, 2]
    assert model.with_label("one", (1, 0)).labels["one"] == [1]
    assert model.with_label("start", lambda state: state == (0, 0)).labels["start"] == [0]
    assert model.with_start({(1, 1): 1}).arrays().start[2] == 1
    with pytest.raises(pga.Error, match="never reaches the state 2"):
        model.avoiding(2, 0.1)


def test_a_forbidden_action_is_never_taken():
    def step(fuel, action):
        if action == "rest":
            return [Outcome(1, 1, 0)]
        return [Outcome(1, 0, 0, reward=1)] if fuel else []

    solution = pga.solve(build(step, 1, ["drive", "rest"]))
    assert solution.status == "feasible"
    assert solution.value == pytest.approx(1 / (1 - 0.81))


def test_a_trip_ends_under_a_limit_on_crashes():
    def step(_, action):
        if action == "slow":
            return [Outcome(1, "goal", 0, 5, done=True)]
        return [Outcome(0.9, "goal", 0, 1, done=True), Outcome(0.1, "crash", 0, 1, done=True)]

    model = build(step, "home", ["slow", "fast"], discount=None, minimize=True)
    solution = pga.solve(model.avoiding("crash", 0.05))
    assert (solution.status, solution.value) == ("feasible", pytest.approx(3, abs=1e-4))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda: 1 / 0, "ZeroDivisionError"),
        (lambda: [Outcome(0.5, 0, 0)], "the probabilities of the outcomes sum to 0.5, not 1"),
        (lambda: [Outcome(1, [], 0)], "TypeError: .*unhashable"),
        (lambda: [Outcome(1, 0, 0, "much")], "TypeError"),
        (lambda: [Outcome(1, 0, 0, np.nan)], ".*not NaN"),
        (lambda: [Outcome(1, 0, 0, costs=3)], "TypeError"),
        (lambda: [(1, 0, 0)], "TypeError: .*pga_pomdp.Outcome"),
        (lambda: None, r"TypeError: .*return \[\]"),
    ],
)
def test_a_fault_names_its_state_and_action(answer, message):
    with pytest.raises(pga.Error, match=f"state `1`, action `go`: {message}"):
        build(lambda state, _: answer() if state else [Outcome(1, 1, 0)])


def test_an_exception_is_the_cause_and_ctrl_c_passes_through():
    def raising(kind):
        def step(*_):
            raise kind

        return step

    with pytest.raises(pga.Error) as caught:
        build(raising(KeyError))
    assert isinstance(caught.value.__cause__, KeyError)
    with pytest.raises(KeyboardInterrupt):
        build(raising(KeyboardInterrupt))


def test_an_endless_state_space_is_stopped_with_progress_shown(capsys, monkeypatch):
    monkeypatch.setattr("pga_pomdp._function.ProgressBar.DELAY", 0)
    with pytest.raises(pga.Error, match="state `999`.* too many reachable states"):
        build(lambda n, _: [Outcome(1, n + 1, 0)], max_states=1000, progress=True)
    assert "states found" in capsys.readouterr().err
