"""Checks of the harness on the tiger problem: `python -m unittest benches.compare.test_compare`."""

import math
import unittest

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse

from . import ipopt, projection, sarsop
from .model import Controller, Model
from .results import bounds_at, sarsop_goal, time_to, time_to_bound
from .simulate import VectorPolicy, simulate
from .tables import Race, mean_ratio

# The tiger problem of Kaelbling, Littman and Cassandra (1998), with a budget on listening.
EVEN = np.full((2, 2), 0.5)
TIGER = Model(
    discount=0.95,
    start=EVEN[0],
    transitions=[sparse.csr_array(matrix) for matrix in (np.eye(2), EVEN, EVEN)],
    emissions=np.array([[[0.85, 0.15], [0.15, 0.85]], EVEN, EVEN]),
    payoffs=np.array([[[-1, -1], [-100, 10], [10, -100]], [[1, 1], [0, 0], [0, 0]]], float),
    budgets=np.array([12.0]),
)

# Listen once, then open the other door: rounds of two steps that pay -1, then -6.5.
LISTEN_ONCE = np.array([-1 - 0.95 * 6.5, 1]) / (1 - 0.95**2)


class Harness(unittest.TestCase):
    def test_evaluation_matches_a_closed_form(self) -> None:
        eta = np.zeros((3, 3, 2, 3))
        eta[1:, :, :, 0] = eta[0, :, 0, 2] = eta[0, :, 1, 1] = 1
        assert_allclose(Controller(np.eye(3)[0], np.eye(3), eta).evaluate(TIGER), LISTEN_ONCE)

    def test_simulation_matches_the_same_closed_form(self) -> None:
        policy = VectorPolicy(np.array([[0.6, 0, 1], [0.6, 1, 0]]), np.arange(3))
        assert_allclose(simulate(TIGER, policy, seed=0).means, LISTEN_ONCE, rtol=1e-3)

    def test_ipopt_spends_the_budget_and_beats_a_simple_policy(self) -> None:
        result = ipopt.solve(TIGER)
        self.assertTrue(result.feasible)
        assert_allclose(result.costs, TIGER.budgets, rtol=1e-4)
        self.assertGreater(result.values[-1], LISTEN_ONCE[0])

    def test_projection_matches_a_closed_form(self) -> None:
        # One node listens 20 psi(listen) times, so the budget caps psi(listen) at 0.6. The other
        # actions share the 0.3 that it gives up, in inverse proportion to their weights.
        def theta(*psi: float) -> list[float]:
            return [1.0, *psi, *[1.0] * 6]

        step = {
            "from": theta(0.5, 0.25, 0.25),
            "target": theta(0.9, 0.05, 0.05),
            "weights": [1, 1, 1, 2, 1, 1, 1, 1, 0, 0],
            "nonlinear": theta(0.6, 0.25, 0.15),
            "seconds": 1.0,
        }
        check = projection.check(TIGER, 1, step)
        assert_allclose(check.objectives, 0.075, rtol=1e-5)
        self.assertTrue(check.distance is not None and check.distance < 1e-5)

    def test_sarsop_is_timed_to_a_negative_bound(self) -> None:
        log = sarsop.Log.parse(
            "loading time : 2.00s\n"
            " 0    0   0    -20     5   25  4  1\n"
            " 0.5  9   50   -10.04  0   10  7  9\n"
            " 30   99  500  -10     -9  1   8  70\n"
        )
        self.assertEqual((log.lower, log.upper, log.vectors), (-10, -9, 8))
        self.assertEqual(time_to(log, sarsop_goal(log)), 0.5)
        self.assertEqual((time_to_bound(log, 1), bounds_at(log, 29)), (0.5, (-10.04, 0)))

    def test_a_missed_row_is_named_beside_the_mean(self) -> None:
        races = [Race("a", 10, 1), Race("b", 1000, 1), Race("c", 1, math.inf)]
        self.assertEqual(mean_ratio(races), "**100x** (2 of 3 rows; **not reached on c**)")
