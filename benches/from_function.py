"""Times `Model.from_function` on 100,000 reachable states and a million outcomes.

The function is that of `benches/function.rs`. It needs the package: `pip install .`
"""

import time
from collections.abc import Iterator

import pga_pomdp as pga

WIDTH, HEIGHT = 400, 250


def step(state: tuple[int, int], push: int) -> Iterator[pga.Outcome]:
    for dx, dy in (0, 0), (1, 0), (-1, 0), (0, 1), (0, -1):
        x, y = (state[0] + dx + push) % WIDTH, (state[1] + dy) % HEIGHT
        yield pga.Outcome(0.2, (x, y), (x + y) % 4, reward=x % 10, costs={"fuel": push > 0})


if __name__ == "__main__":
    started = time.perf_counter()
    model = pga.Model.from_function(step, {(0, 0): 1}, [-1, 1], discount=0.95, progress=False)
    print(f"from Python: {time.perf_counter() - started:.2f} s for {model}")
