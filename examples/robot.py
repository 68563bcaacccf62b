"""A robot reaches its goal in the least time under a limit on crashes, and then runs as C."""

import ctypes
import random
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pga_pomdp as pga

# The short way from S to G runs along a drop (!). The robot feels only whether a wall is north.
MAP = [
    "########",
    "#......#",
    "#.####.#",
    "#S....G#",
    "##!!!!##",
]
MOVES = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1)}
START, SLIP, NOISE = (3, 1), 0.02, 0.05


def step(place: tuple[int, int], action: str) -> Iterator[pga.Outcome]:
    down, right = MOVES[action]
    ways = [(1 - 2 * SLIP, down, right), (SLIP, right, down), (SLIP, -right, -down)]
    for chance, dy, dx in ways:
        y, x = place[0] + dy, place[1] + dx
        if MAP[y][x] in "G!":
            end = "goal" if MAP[y][x] == "G" else "crash"
            yield pga.Outcome(chance, end, 0, reward=1, done=True)
            continue
        y, x = place if MAP[y][x] == "#" else (y, x)
        wall = int(MAP[y - 1][x] == "#")
        yield pga.Outcome(chance * (1 - NOISE), (y, x), wall, reward=1)
        yield pga.Outcome(chance * NOISE, (y, x), 1 - wall, reward=1)


# With `minimize`, the "reward" of 1 a step is the time taken.
model = pga.Model.from_function(step, start={START: 1}, actions=list(MOVES), minimize=True)
solution = pga.solve(model.avoiding("crash", 0.03), nodes=12, patience=20)
crashes = solution.costs["avoid:crash"].value
print(f"{solution.status}: {solution.value:.2f} steps, crashes {crashes:.1%} of the time")
print(f"no policy within the limit takes fewer than {solution.bound:.2f} steps")

with tempfile.TemporaryDirectory() as folder:
    source, library = Path(folder, "robot.c"), Path(folder, "robot.so")
    solution.policy.export("c", source, name="robot")
    flags = ["-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, str(source), "-o", str(library)], check=True)
    compiled = ctypes.CDLL(str(library))

# The compiled controller needs 64 bytes at most, and drives the same function.
robot, world = (ctypes.c_uint64 * 8)(), random.Random(0)
EPISODES, steps, crashed = 5000, 0, 0
for episode in range(EPISODES):
    compiled.robot_reset(robot, ctypes.c_uint64(episode))
    now = pga.Outcome(1, START, 0)
    while not now.done:
        outcomes = list(step(now.state, list(MOVES)[compiled.robot_act(robot)]))
        [now] = world.choices(outcomes, [outcome.probability for outcome in outcomes])
        compiled.robot_observe(robot, now.observation)
        steps += 1
    crashed += now.state == "crash"
print(
    f"as C, over {EPISODES} trips: {steps / EPISODES:.2f} steps, {crashed / EPISODES:.1%} crashes"
)
