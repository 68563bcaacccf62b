"""When to screen for a cancer that grows unseen, with at most three tests a lifetime on average.

Health is discounted and tests are counted plainly. The numbers are made up, and are no medical advice.
"""

from collections.abc import Iterator

import pga_pomdp as pga

FIRST_AGE, YEARS = 50, 30
SENSITIVITY = {"healthy": 0.0, "early": 0.8, "late": 0.95}
SYMPTOMS = {"healthy": 0.0, "early": 0.01, "late": 0.3}
# The share of a healthy person's remaining years that is left after treatment at each stage.
CURE = {"healthy": 1.0, "early": 0.95, "late": 0.4}
DISCOUNT, HARM_OF_A_TEST = 0.97, 0.002


def years_left(age: float) -> float:
    """Discounted quality-adjusted years of a healthy person."""
    return 0.42 * (95 - age)


def step(stage: str, action: str, t: int) -> Iterator[pga.Outcome]:
    age = FIRST_AGE + t
    tests = {"tests": float(action == "test")}
    harm = HARM_OF_A_TEST * tests["tests"]

    found = 1 - (1 - SYMPTOMS[stage]) * (1 - SENSITIVITY[stage] * tests["tests"])
    treated = CURE[stage] * years_left(age) - harm
    yield pga.Outcome(found, "treated", "diagnosed", treated, tests, done=True)

    dies = 0.004 * 1.09 ** (age - FIRST_AGE) + (0.15 if stage == "late" else 0)
    yield pga.Outcome((1 - found) * dies, "dead", "died", 0.5 - harm, tests, done=True)

    onset = 0.002 * 1.06 ** (age - FIRST_AGE)
    worse, chance = ("early", onset) if stage == "healthy" else ("late", 0.2)
    for following, share in (worse, chance), (stage, 1 - chance):
        probability = (1 - found) * (1 - dies) * share
        yield pga.Outcome(probability, following, "nothing", 0.9 - harm, tests)


model = pga.Model.from_function(
    step,
    start={"healthy": 0.995, "early": 0.005},
    actions=["wait", "test"],
    timed=True,
    horizon=YEARS,
    terminal=lambda stage: CURE[stage] * years_left(FIRST_AGE + YEARS),
    discount=DISCOUNT,
    budgets={"tests": 3},
).with_cost_discount("tests", 1)

# A clinic wants one schedule for everyone, and no dice.
solution = pga.solve(model, deterministic=True, patience=10)
never = pga.solve(model.with_budget("tests", 0))
tests = solution.costs["tests"]
print(f"{tests.value:.2f} tests gain {365 * (solution.value - never.value):.1f} healthy days\n")
print(solution.policy.export("table", first_step=FIRST_AGE))
