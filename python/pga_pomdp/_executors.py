"""Handing solves to a `concurrent.futures` executor."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, BrokenExecutor, Executor, Future, wait
from contextlib import suppress
from functools import partial
from typing import Any

from . import _native


def spreader(executor: Executor | None) -> Callable[[list[_native.Job]], Batch] | None:
    """The function through which the library starts a batch of jobs on `executor`."""
    if executor is None:
        return None
    if hasattr(executor, "get_executor"):
        return partial(Batch, executor.get_executor())
    if not hasattr(executor, "submit"):
        raise TypeError("executor must be a concurrent.futures executor, or a Dask client")
    return partial(Batch, executor)


def _run(job: _native.Job) -> Any:
    solution, _ = job.run(None)
    return solution


class Batch:
    """Jobs on an executor. Dask runs a dead worker's job again, but a process pool breaks."""

    def __init__(self, executor: Executor, jobs: list[_native.Job]) -> None:
        self._count = len(jobs)
        self._futures: list[Future[Any]] = []
        with suppress(BrokenExecutor):
            for job in jobs:
                self._futures.append(executor.submit(_run, job))

    def wait(self, seconds: float) -> bool:
        """Whether all jobs have ended, or one has failed, within that time."""
        done, pending = wait(self._futures, seconds, FIRST_EXCEPTION)
        return not pending or any(future.cancelled() or future.exception() for future in done)

    def finish(self) -> list[Any]:
        """Each job's solution, or None for the library to run it itself. Cancels what is left."""
        solutions: list[Any] = [None] * self._count
        done = [future.done() and not future.cancelled() for future in self._futures]
        is_broken = len(done) < self._count
        for future in self._futures:
            future.cancel()
        for index, future in enumerate(self._futures):
            try:
                solutions[index] = future.result() if done[index] else None
            except BrokenExecutor:
                is_broken = True
        if is_broken:
            warnings.warn(
                "a worker died and broke the executor, so its jobs run here", stacklevel=1
            )
        return solutions
