"""A research loop: a hundred solves with changed rewards find a max-min fair schedule.

One transmitter serves three users, whose channels turn good and bad unseen, and it learns only
whether its last packet arrived. The outer loop is multiplicative weights: it raises the reward of
the users who get least, and the mean of its policies tends to the best worst-case throughput.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

import pga_pomdp as pga

# For each user, the chance of a good channel after a bad step, and after a good one.
GOOD = {"near": (0.4, 0.9), "middle": (0.2, 0.8), "far": (0.1, 0.7)}
USERS, DISCOUNT, ROUNDS, RATE = list(GOOD), 0.9, 100, 1.0


def step(channels: tuple[int, ...], user: str) -> Iterator[pga.Outcome]:
    arrives = channels[USERS.index(user)]
    for following in itertools.product((0, 1), repeat=len(USERS)):
        chances = (GOOD[name][now] for name, now in zip(USERS, channels, strict=True))
        chance = math.prod(p if good else 1 - p for p, good in zip(chances, following, strict=True))
        # A cost without a budget is only tracked. These are each user's packets a step.
        yield pga.Outcome(chance, following, arrives, costs={user: (1 - DISCOUNT) * arrives})


model = pga.Model.from_function(step, start={(1, 1, 1): 1}, actions=USERS, discount=DISCOUNT)
packets = np.array([model.arrays().costs[user] for user in USERS])

solution = None
weights, shares, bound = np.full(len(USERS), 1 / len(USERS)), [], math.inf
for _ in range(ROUNDS):
    weighted = model.with_rewards(np.tensordot(weights, packets, axes=1))
    # Each solve starts from the last policy, and stops after three rounds without a gain.
    solution = pga.solve(weighted, init=solution, nodes=10, patience=3)
    shares.append([solution.costs[user].value for user in USERS])
    # No schedule gives its worst user more than the best weighted mean.
    bound = min(bound, solution.bound or math.inf)
    weights *= np.exp(-RATE * np.array(shares[-1]))
    weights /= weights.sum()

for label, row in ("first policy", shares[0]), ("mean policy", np.mean(shares, axis=0)):
    print(f"{label:13}", *(f"{user} {share:.3f}" for user, share in zip(USERS, row, strict=True)))
print(f"no schedule gives everyone more than {bound:.3f}")
