"""What `Model.from_function` needs besides the library."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping
from typing import Any, NamedTuple


class Outcome(NamedTuple):
    """One thing that can follow a state and an action: the next `state`, and what is seen and paid.

    `costs` holds amounts by name. With `done`, the episode ends on entering the state.
    """

    probability: float
    state: Any
    observation: Any
    reward: float = 0.0
    costs: Mapping[str, float] = {}
    done: bool = False


class ProgressBar:
    """A line on standard error that shows how many of the states found so far have been listed."""

    #: Seconds before the line first shows, so that a small model prints nothing.
    DELAY = 1.0
    #: Seconds between two updates.
    INTERVAL = 0.1
    #: Characters in the bar.
    WIDTH = 20

    def __init__(self) -> None:
        self._due = time.monotonic() + self.DELAY
        self._shown = ""

    @staticmethod
    def is_wanted() -> bool:
        """Whether a person is watching: on a terminal, or in a notebook."""
        return sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)

    def __call__(self, done: int, found: int) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + self.INTERVAL
            bar = "=" * (self.WIDTH * done // found)
            self._shown = f"[{bar:{self.WIDTH}}] listed {done:,} of {found:,} states found"
            print(f"\r{self._shown}", end="", file=sys.stderr, flush=True)

    def close(self) -> None:
        """Clears the line."""
        if self._shown:
            print(f"\r{' ' * len(self._shown)}\r", end="", file=sys.stderr, flush=True)
