"""The package, as a user calls it."""

import json
import math
import os
import pickle
import signal
import subprocess
import threading
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pytest
import scipy.sparse

import pga_pomdp as pga

ROOT = Path(__file__).parents[2]
TIGER = ROOT / "problems/tiger.cpomdp"
ROADS = ROOT / "problems/two-roads.cpomdp"
CORRIDOR = ROOT / "problems/corridor-6.cpomdp"
TEAM = ROOT / "tests/data/team.dpomdp"
COIN = np.full((2, 2), 0.5)


def tiger_arrays(**changes: Any) -> pga.Model:
    arguments: dict[str, Any] = {
        "transitions": np.array([np.eye(2), COIN, COIN]),
        "observations": [[[0.85, 0.15], [0.15, 0.85]], COIN, COIN],
        "rewards": [[-1, -1], [-100, 10], [10, -100]],
        "costs": {"listens": [[1, 1], [0, 0], [0, 0]]},
        "budgets": {"listens": 3},
        "discount": 0.95,
        "horizon": 5,
    }
    return pga.Model.from_arrays(**{**arguments, **changes})


def command(*arguments: object) -> subprocess.CompletedProcess[str]:
    program = os.environ.get("PGA")
    if program is None:
        pytest.skip("PGA does not name the command")
    return subprocess.run(
        [program, *map(str, arguments)], check=False, capture_output=True, text=True
    )


def test_files_arrays_and_sparse_matrices_agree() -> None:
    expected = pga.solve(pga.Model.read(TIGER, horizon=5, budgets={"listens": 3})).value
    sparse = [scipy.sparse.eye(2), scipy.sparse.csr_array(COIN), scipy.sparse.csc_matrix(COIN)]
    for model in (tiger_arrays(), tiger_arrays(transitions=sparse)):
        assert pga.solve(model).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("argument", "value", "message"),
    [
        ("transitions", np.ones((3, 2, 3)), r"transitions\[0\] has the shape \(2, 3\)"),
        ("transitions", np.eye(2), r"transitions\[0\] .* must be a matrix"),
        ("transitions", 3, "transitions needs one matrix for each action"),
        ("transitions", [COIN, COIN * np.nan, COIN], r"transitions\[1\] holds NaN"),
        ("transitions", [scipy.sparse.csr_array(COIN * np.nan)] * 3, r"transitions\[0\] holds NaN"),
        ("transitions", [COIN, COIN, 2 * COIN], "transition probabilities of action `2`"),
        ("observations", [COIN, COIN], "observations has 2 matrices for 3 actions"),
        ("rewards", np.zeros((2, 3)), r"rewards has the shape \(2, 3\)"),
        ("rewards", [[1], [1, 2], "x"], "rewards is not an array"),
        ("costs", {"listens": np.full((3, 2), -np.inf)}, "the cost `listens`: .* unbounded"),
        ("start", [np.nan, 1], "start holds NaN"),
        ("budgets", {"listen": 1}, "the nearest is `listens`"),
    ],
)
def test_bad_arrays_name_their_argument(argument: str, value: object, message: str) -> None:
    with pytest.raises(pga.Error, match=message):
        tiger_arrays(**{argument: value})


def test_a_solve_equals_the_commands(tmp_path: Path) -> None:
    saved = tmp_path / "policy.json"
    done = command("solve", TIGER, "--horizon", 20, "--seed", 7, "--json", "-o", saved)
    solution = pga.solve(pga.Model.read(TIGER, horizon=20), seed=7)
    assert solution.value == json.loads(done.stdout)["value"]
    assert solution.policy.to_json() == saved.read_text()


def test_errors_have_the_commands_messages(tmp_path: Path) -> None:
    broken = tmp_path / "broken.pomdp"
    broken.write_text(TIGER.read_text().replace("T: listen", "T: lisen"))
    for path, kind in ((broken, pga.Error), (tmp_path / "absent", FileNotFoundError)):
        with pytest.raises(kind) as raised:
            pga.Model.read(path)
        assert command("check", path).stderr == f"error: {raised.value}\n"


def test_bad_options_are_named() -> None:
    wrong = [("nodes", 0), ("nodes", -1), ("seed", 0.5), ("method", "best"), ("time_limit", -1)]
    for name, value in wrong:
        with pytest.raises(pga.Error, match=name):
            pga.Options(**{name: value})
    with pytest.raises(TypeError, match="horizons and goals belong to the Model"):
        pga.solve(TIGER, horizon=3)
    with pytest.raises(TypeError, match="init must be a Policy"):
        pga.solve(TIGER, init=3)


def test_a_path_stands_for_a_model_and_a_solution_for_its_policy() -> None:
    solution = pga.solve(str(TIGER))
    assert pga.solve(TIGER, init=solution).value == pytest.approx(solution.value, rel=1e-5)
    assert pga.evaluate(TIGER, solution).value == solution.value


def test_a_wide_gap_has_a_note() -> None:
    assert pga.solve(TIGER).note is None
    assert "more `nodes`" in pga.solve(TIGER, nodes=1, patience=2).note


def test_a_policy_is_saved_evaluated_and_simulated(tmp_path: Path) -> None:
    solution = pga.solve(pga.Model.read(ROADS).avoiding("accident", 0.05))
    solution.policy.save(tmp_path / "policy.json")
    policy = pga.Policy.read(tmp_path / "policy.json")
    model = pga.Model.read(ROADS, like=policy)
    assert policy == solution.policy
    assert model.budgets == {"accidents": 0.1, "avoid:accident": 0.05}
    assert pga.evaluate(model, policy).value == pytest.approx(4.75, abs=1e-4)
    sampled = pga.simulate(model, policy)
    assert sampled.costs["avoid:accident"].mean == pytest.approx(0.05, abs=0.01)
    assert sampled.trace[0].state == "home"


def test_a_controller_steps_until_its_horizon() -> None:
    model = pga.Model.read(TIGER, horizon=3, budgets={"listens": math.inf})
    runner = pga.solve(model, deterministic=True).policy.runner()
    taken = []
    for _ in range(3):
        taken.append(runner.actions[runner.act()])
        runner.observe("left")
    assert taken == ["listen", "listen", "open-right"]
    with pytest.raises(pga.Error, match="3 steps"):
        runner.act()


def test_a_team_is_solved_and_runs_agent_by_agent() -> None:
    model = pga.Model.read(TEAM, horizon=3)
    solution = pga.solve(model)
    assert pga.evaluate(model, solution.policy).value == pytest.approx(solution.value)
    for index, agent in enumerate(model.agents):
        assert solution.policy.runner(agent=index).actions == agent.actions
    assert pga.solve(model.with_delay(0)).value <= solution.value + 1e-4


def test_results_draw_themselves() -> None:
    odd = '<b>"x"&=1+1'
    model = tiger_arrays(agents=[pga.Agent([odd, "left", "right"], 2)])
    solution, curve = pga.solve(model), pga.sweep(model, "listens", np.linspace(0, 4, 3))
    assert odd in "".join(ElementTree.fromstring(solution.policy._repr_svg_() or "").itertext())
    for svg in (curve._repr_svg_(), solution.convergence_svg()):
        assert "proven bound" in "".join(ElementTree.fromstring(svg).itertext())
    assert len(curve.to_csv().splitlines()) == 4


def test_an_export_warns_of_lost_budgets() -> None:
    with pytest.warns(pga.ExportWarning) as caught:
        pga.solve(pga.Model.read(ROADS)).policy.export("alpha")
    assert "BUDGETS" in str(caught[0].message)


def test_everything_pickles() -> None:
    model, options = pga.Model.read(ROADS).avoiding("accident", 0.05), pga.Options(seed=3)
    solution = pga.solve(model, options)
    results = (
        options,
        solution,
        pga.evaluate(model, solution.policy),
        pga.simulate(model, solution.policy),
        pga.sweep(model, "avoid", [0, 0.1]),
    )
    assert pickle.loads(pickle.dumps(results)) == results
    assert pga.solve(pickle.loads(pickle.dumps(model)), options) == solution


def test_a_callback_stops_the_search_or_raises() -> None:
    model, endless = pga.Model.read(CORRIDOR), pga.Options(time_limit=60, gap=0)
    assert pga.solve(model, endless, progress=lambda now: now.value).stop == "interrupted"
    with pytest.raises(ZeroDivisionError):
        pga.solve(model, endless, progress=lambda now: now.nodes / 0)


def test_ctrl_c_from_another_thread_keeps_the_best_policy() -> None:
    # The timer's thread can only run while the solve has released the GIL.
    timer = threading.Timer(0.1, signal.raise_signal, [signal.SIGINT])

    def start_timer(_: pga.Progress) -> None:
        if timer.ident is None:
            timer.start()

    with pytest.raises(pga.Interrupted) as raised:
        pga.solve(pga.Model.read(CORRIDOR), time_limit=60, gap=0, progress=start_timer)
    assert isinstance(raised.value.result, pga.Solution)
    assert raised.value.result.stop == "interrupted"
