"""Runs `pga solve` in a process of its own, for the scripts in this folder."""

import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


class SolveError(Exception):
    """The command gave no report."""


@dataclass(frozen=True)
class Solve:
    """The JSON report of one solve, with what the whole process took, reading included."""

    report: dict[str, Any]
    seconds: float
    megabytes: float

    @property
    def feasible(self) -> bool:
        return bool(self.report["status"] == "feasible")

    def number(self, key: str) -> float | None:
        """A figure of the report; None if it is absent or infinite."""
        found = self.report.get(key)
        return None if found is None else float(found)


def solve(pga: str, arguments: Sequence[str], kill_after: float = 300.0) -> Solve:
    """Solves on one thread. A process that outlives `kill_after` seconds is an error."""
    command = [pga, "solve", *arguments, "--threads", "1", "--json"]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        with subprocess.Popen(command, stdout=output, stderr=errors) as process:
            timer = threading.Timer(kill_after, process.kill)
            timer.start()
            try:
                usage = os.wait4(process.pid, 0)[2]
            finally:
                timer.cancel()
        seconds = time.perf_counter() - began
        if seconds >= kill_after:
            raise SolveError(f"still running after {kill_after:g} s")
        output.seek(0)
        errors.seek(0)
        printed, complaint = output.read(), errors.read()
    report = json.loads(printed or "{}")
    if "status" not in report:
        raise SolveError((complaint.strip() or printed.strip() or "no output").splitlines()[0])
    return Solve(report, seconds, usage.ru_maxrss / 1024)


def figure(number: float | None, digits: int = 6) -> str:
    return "" if number is None else f"{number:.{digits}g}"


def print_row(*cells: object) -> None:
    """One line of a Markdown table."""
    print("| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |", flush=True)


def print_header(*titles: str) -> None:
    print_row(*titles)
    print("|" + "---|" * len(titles), flush=True)
