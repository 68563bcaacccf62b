"""From a table of machines to a maintenance plan for each, under one budget. The numbers are made up."""

import csv
from collections.abc import Iterator

import pga_pomdp as pga

# The monthly chance of wearing, the loss of a month's standstill, and the price of a new one.
TABLE = """\
machine,count,wear,loss,price
pump,12,0.04,60,25
press,3,0.07,90,60
fan,20,0.02,8,10
"""
SPEND_A_MONTH = 28


def machine(wear: float, loss: float, price: float) -> pga.Model:
    def step(state: str, action: str) -> Iterator[pga.Outcome]:
        spend = {"spend": {"wait": 0, "inspect": price / 40, "replace": price}[action]}
        lost = loss * (state == "failed")
        if action == "replace":
            yield pga.Outcome(1, "good", "running", lost, spend)
            return
        worse, chance = ("worn", wear) if state == "good" else ("failed", 0.1)
        for following, probability in (worse, chance), (state, 1 - chance):
            seen = following if action == "inspect" or following == "failed" else "running"
            yield pga.Outcome(probability, following, seen, lost, spend)

    actions = ["wait", "inspect", "replace"]
    return pga.Model.from_function(step, {"good": 1}, actions, minimize=True).with_average()


rows = list(csv.DictReader(TABLE.splitlines()))
fleet = pga.Fleet(
    {
        row["machine"]: machine(*(float(row[key]) for key in ("wear", "loss", "price")))
        for row in rows
    },
    budgets={"spend": SPEND_A_MONTH},
    copies=[int(row["count"]) for row in rows],
)
plan = fleet.solve()
print(f"a loss of {plan.value:.2f} a month; no plan has less than {plan.bound:.2f}")
print(f"one more to spend would save {plan.costs['spend'].price:.2f}")
for row, member in zip(rows, plan.members, strict=True):
    print(
        f"each {row['machine']} loses {member.value:.2f} and spends {member.costs['spend'].value:.2f}"
    )
print(plan.members[0].policy.export("table"))
