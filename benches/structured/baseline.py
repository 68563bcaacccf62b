"""QMDP and rules of thumb, simulated with belief tracking.

Under budgets each gives a family of policies: QMDP on the Lagrangian at several prices, and the
rule at several settings. A linear program picks the best lottery over the family that keeps the
budgets. Its members are then simulated afresh, so that a lucky sample is not what gets reported.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog
from scipy.sparse import csr_array

from .tabular import Floats, Tabular

Integers = NDArray[np.int64]
# From one belief in each row to one action for each.
BeliefPolicy = Callable[[csr_array], Integers]

# Independent groups of episodes, whose spread gives the standard error.
BATCHES = 20
# A discounted simulation ends when a step weighs this little; the rest is 0.1% of a total.
LAST_WEIGHT = 1e-3
# An average is taken over these steps. The chains here forget their start within the first 100.
AVERAGED_STEPS = range(100, 600)
# QMDP plans for an average with this discount, which looks about as far ahead.
PLANNING_DISCOUNT = 0.99
# Beliefs drop smaller probabilities, which keeps them sparse.
NEGLIGIBLE = 1e-8
# Prices tried. They move fourfold until the budget is crossed, and then by bisection.
PRICE_ROUNDS = 10
# Policies are compared on this share of the episodes before the best are simulated in full.
SCREENING_SHARE = 0.15


@dataclass(frozen=True)
class Estimate:
    value: float
    standard_error: float


def _sample(rows: csr_array, rng: np.random.Generator) -> Integers:
    """A column from each row, each of which sums to 1."""
    draws = np.arange(rows.shape[0]) + rng.random(rows.shape[0])
    entries = np.searchsorted(np.cumsum(rows.data), draws)
    inside = np.clip(entries, rows.indptr[:-1], rows.indptr[1:] - 1)
    return np.asarray(rows.indices[inside], dtype=np.int64)


def _with_actions(beliefs: csr_array, actions: Integers, count: int) -> csr_array:
    """Each belief as a distribution over the model's rows, given its action."""
    columns = beliefs.indices * count + np.repeat(actions, np.diff(beliefs.indptr))
    shape = (beliefs.shape[0], beliefs.shape[1] * count)
    return csr_array((beliefs.data, columns, beliefs.indptr), shape=shape)


class Simulator:
    """Runs many episodes at once, as the rows of one sparse matrix of beliefs."""

    def __init__(self, model: Tabular) -> None:
        self.model = model
        self.likelihood = model.sensor.astype(np.float32).toarray()
        self.going_on = np.array([state is not None for state in model.states], float)

    def run(self, policy: BeliefPolicy, episodes: int, seed: int) -> Floats:
        """The mean of each payoff in each batch, as [batch, payoff].

        A step pays its mean under the belief. Late steps weigh little, so the number of episodes
        falls with the discount, and those that remain weigh more.
        """
        model, domain, rng = self.model, self.model.domain, np.random.default_rng(seed)
        in_batch = -(-episodes // BATCHES)
        numbers = np.arange(in_batch * BATCHES)
        beliefs = model.start[np.zeros_like(numbers)]
        totals = np.zeros((BATCHES, model.payoffs.shape[1]))
        step = 0
        while True:
            weight = domain.discount**step
            kept = int(np.ceil(in_batch * weight))
            alive = np.flatnonzero((numbers < kept * BATCHES) & (beliefs @ self.going_on > 0))
            over = step == AVERAGED_STEPS.stop if domain.average else weight < LAST_WEIGHT
            if over or not len(alive):
                return totals
            if domain.average:
                weight = (step in AVERAGED_STEPS) / len(AVERAGED_STEPS)
            beliefs, numbers = beliefs[alive], numbers[alive]
            actions = policy(beliefs)
            taken = _with_actions(beliefs, actions, model.actions)
            np.add.at(totals, numbers % BATCHES, weight / kept * (taken @ model.payoffs))
            beliefs = self._observe(taken @ model.transition, actions, rng)
            step += 1

    def _observe(
        self, beliefs: csr_array, actions: Integers, rng: np.random.Generator
    ) -> csr_array:
        """Draws an observation for each predicted belief, and applies Bayes' rule in place."""
        count, sizes = self.model.actions, np.diff(beliefs.indptr)
        seen = _sample(self.model.sensor[_sample(beliefs, rng) * count + actions], rng)
        rows = beliefs.indices * count + np.repeat(actions, sizes)
        beliefs.data *= self.likelihood[rows, np.repeat(seen, sizes)]
        beliefs.data[beliefs.data < NEGLIGIBLE * np.repeat(beliefs.sum(axis=1), sizes)] = 0
        beliefs.data /= np.repeat(beliefs.sum(axis=1), sizes)
        beliefs.eliminate_zeros()
        return beliefs


def _action_values(model: Tabular, reward: Floats) -> Floats:
    """Value iteration on the fully observable model, as [state, action]."""
    discount = PLANNING_DISCOUNT if model.domain.average else model.domain.discount
    values = np.zeros(len(model.states))
    while True:
        q: Floats = (reward + discount * (model.transition @ values)).reshape(-1, model.actions)
        previous, values = values, q.max(axis=1)
        if np.ptp(values - previous) <= 1e-6 * np.ptp(values):
            return q


def _greedy(q: Floats) -> BeliefPolicy:
    return lambda beliefs: (beliefs @ q).argmax(axis=1)


class Family:
    """Policies, each with a rough estimate of its payoffs."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.domain = simulator.model.domain
        self.sign = -1.0 if self.domain.minimize else 1.0
        self.budgets: Floats = np.array(list(self.domain.budgets().values()))
        self.policies: list[BeliefPolicy] = []
        self.payoffs: list[Floats] = []

    def add(self, policy: BeliefPolicy) -> Floats:
        episodes = int(SCREENING_SHARE * self.domain.episodes)
        self.policies.append(policy)
        self.payoffs.append(self.simulator.run(policy, episodes, seed=0).mean(axis=0))
        return self.payoffs[-1]

    def best_lottery(self) -> Estimate | None:
        """None if no lottery keeps the budgets."""
        batches: dict[int, Floats] = {}
        while True:
            table = np.array(self.payoffs)
            lottery = linprog(
                -self.sign * table[:, 0],
                A_ub=table[:, 1:].T,
                b_ub=self.budgets,
                A_eq=np.ones((1, len(table))),
                b_eq=[1.0],
            )
            if lottery.x is None or not lottery.success:
                return None
            members = np.flatnonzero(lottery.x > 1e-9).tolist()
            rough = [member for member in members if member not in batches]
            if not rough:
                break
            for member in rough:
                policy = self.policies[member]
                batches[member] = self.simulator.run(policy, self.domain.episodes, 1 + member)
                self.payoffs[member] = batches[member].mean(axis=0)
        mixed = np.sum([lottery.x[member] * batches[member] for member in members], axis=0)
        # An error in a cost shifts the lottery, and so the value, at that cost's price.
        priced = self.sign * mixed[:, 0] + mixed[:, 1:] @ lottery.ineqlin.marginals
        return Estimate(float(mixed[:, 0].mean()), float(priced.std(ddof=1) / BATCHES**0.5))


def qmdp(simulator: Simulator) -> Estimate | None:
    model, family = simulator.model, Family(simulator)

    def excess_at(prices: Floats) -> Floats:
        reward = family.sign * model.payoffs[:, 0] - model.payoffs[:, 1:] @ prices
        return family.add(_greedy(_action_values(model, reward)))[1:] - family.budgets

    if (excess_at(np.zeros(len(family.budgets))) > 0).any():
        prices = 0.3 * abs(family.payoffs[0][0]) / family.budgets
        factors, directions = np.full(len(prices), 4.0), np.zeros(len(prices))
        crossed = np.zeros(len(prices), bool)
        for _ in range(PRICE_ROUNDS):
            previous, directions = directions, np.where(excess_at(prices) > 0, 1.0, -1.0)
            crossed |= previous == -directions
            factors = np.where(crossed, np.sqrt(factors), factors)
            prices = prices * factors**directions
    return family.best_lottery()


def rule_of_thumb(simulator: Simulator) -> Estimate | None:
    model, family = simulator.model, Family(simulator)

    def policy(setting: float) -> BeliefPolicy:
        return lambda beliefs: np.array(
            [model.domain.rule(means, setting) for means in (beliefs @ model.features).tolist()]
        )

    for setting in model.domain.settings:
        family.add(policy(setting))
    return family.best_lottery()
