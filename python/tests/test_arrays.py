"""What another solver needs: a model's arrays, and a policy's values and gradients."""

import math
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import pga_pomdp as pga

ROOT = Path(__file__).parents[2]
TIGER = pga.Model.read(ROOT / "problems/tiger.cpomdp")
CORRIDOR = pga.Model.read(ROOT / "problems/corridor-6.cpomdp")


def test_values_and_occupancies_solve_the_chain_of_the_arrays():
    solution, arrays = pga.solve(TIGER), TIGER.arrays()
    at, found = pga.linearize(TIGER, solution), pga.node_values(TIGER, solution)
    nodes = solution.nodes
    first, psi, eta = np.split(at.theta, [nodes, nodes + 3 * nodes])
    psi, eta = psi.reshape(nodes, 3), eta.reshape(nodes, 3, 2, nodes)
    moves, seen = ([m.toarray() for m in ms] for ms in (arrays.transitions, arrays.observations))
    chain = np.einsum("xa,ast,ato,xaoy->xsyt", psi, moves, seen, eta).reshape(2 * nodes, -1)
    inverse = np.linalg.inv(np.eye(2 * nodes) - 0.95 * chain)
    for ours, payoff in (
        (found, arrays.rewards),
        (found.costs["listens"], arrays.costs["listens"]),
    ):
        assert ours.values.ravel() == pytest.approx(inverse @ (psi @ payoff).ravel())
        assert ours.occupancy.ravel() == pytest.approx(np.kron(first, arrays.start) @ inverse)
    assert found.total == pytest.approx(solution.value)
    assert at.J @ at.theta == pytest.approx(1)
    assert at.cost_limits - at.cost_rows @ at.theta == pytest.approx(12 - at.costs["listens"])
    assert at.index[-1].tolist() == [nodes - 1, 2, 1, nodes - 1]
    assert np.all(pga.linearize(TIGER, solution, dense=False).theta > 0)


@pytest.mark.parametrize("model", [TIGER, TIGER.with_horizon(3), CORRIDOR.avoiding("crash-*", 1)])
def test_gradients_match_finite_differences(model):
    layout = pga.linearize(model, pga.solve(model, nodes=2, patience=1))
    random = np.random.default_rng(0)
    theta, other = random.uniform(0.1, 1, (2, layout.theta.size))
    theta, other = (x / (layout.J.T @ (layout.J @ x)) for x in (theta, other))
    at, direction, step = pga.linearize(model, layout.policy(theta)), other - theta, 1e-5
    ahead, behind = (pga.evaluate(model, at.policy(theta + h * direction)) for h in (step, -step))
    assert at.gradient @ direction == pytest.approx((ahead.value - behind.value) / (2 * step), 1e-5)
    for name, gradient in at.cost_gradients.items():
        slope = (ahead.costs[name].value - behind.costs[name].value) / (2 * step)
        assert gradient @ direction == pytest.approx(slope, rel=1e-5, abs=1e-8)


def test_rewards_may_depend_on_the_next_state():
    arrays = vars(TIGER.arrays())
    arriving = np.tile([0.0, 4.0], (3, 2, 1))
    for rewards in (arriving, [scipy.sparse.csr_array(matrix) for matrix in arriving]):
        for model in (
            TIGER.with_rewards(rewards),
            pga.Model.from_arrays(**arrays | {"rewards": rewards}),
        ):
            assert model.arrays().rewards.tolist() == [[0, 4], [2, 2], [2, 2]]


def test_changed_copies_keep_the_rest():
    solution = pga.solve(TIGER)
    doubled = TIGER.with_rewards(2 * TIGER.arrays().rewards).with_cost("steps", np.ones((3, 2)))
    found = pga.evaluate(doubled, solution)
    assert (found.value, found.costs["steps"].value) == pytest.approx((2 * solution.value, 20))
    assert doubled.budgets == {"listens": 12, "steps": math.inf}
    halves = [pga.evaluate(TIGER.with_start(start), solution).value for start in np.eye(2)]
    assert np.mean(halves) == pytest.approx(solution.value)
    with pytest.raises(pga.Error, match=r"rewards has the shape \(2, 3\)"):
        TIGER.with_rewards(np.zeros((2, 3)))


def test_a_forbidden_action_needs_no_transitions():
    moves, seen = [np.eye(2), [[0, 1], [0, 0]]], np.ones((2, 2, 1))
    rewards = [[0, 0], [1, -math.inf]]
    model = pga.Model.from_arrays(moves, seen, rewards, discount=0.5, start=[1, 0])
    assert model.arrays().rewards.tolist() == rewards
    assert pga.solve(model).value == pytest.approx(1)
