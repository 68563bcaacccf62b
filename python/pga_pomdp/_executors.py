"""Handing solves to a `concurrent.futures` executor."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from functools import partial
from typing import Any

from . import _native


def spreader(executor: Executor | None) -> Callable[[list[_native.Job]], list[Any]] | None:
    """The function through which the library runs a batch of jobs on `executor`."""
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError("executor must be a concurrent.futures executor")
    return None if executor is None else partial(_spread, executor)


def _run(job: _native.Job) -> Any:
    solution, interrupted = job.run(None)
    if interrupted:
        raise KeyboardInterrupt
    return solution


def _spread(executor: Executor, jobs: list[_native.Job]) -> list[Any]:
    """Dask runs a dead worker's job again by itself. A process pool breaks, and its jobs run here."""
    futures: list[Future[Any]] = []
    results = []
    try:
        try:
            futures.extend(executor.submit(_run, job) for job in jobs)
        except BrokenExecutor:
            pass
        for index, job in enumerate(jobs):
            try:
                results.append(futures[index].result() if index < len(futures) else _rerun(job))
            except BrokenExecutor:
                results.append(_rerun(job))
        return results
    finally:
        for future in futures:
            future.cancel()


def _rerun(job: _native.Job) -> Any:
    warnings.warn("a worker died and broke the executor, so its jobs run here", stacklevel=1)
    return _run(job)
