"""Sweeps and restarts on other processes give what they give here."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from pathlib import Path
from typing import Any

import distributed
import pytest

import pga_pomdp as pga

ROOT = Path(__file__).parents[2]
MODEL = pga.Model.read(ROOT / "problems/tiger.cpomdp", horizon=8)
TEAM = pga.Model.read(ROOT / "tests/data/team.dpomdp", horizon=3)
BUDGETS = [0, 1, 2, 3, 4, 5, 6]
FLEET = pga.Fleet(
    [MODEL.with_budget("listens", 8), MODEL.with_budget("listens", 2)], {"listens": 9}, copies=2
)
dask: Any = distributed


@pytest.fixture
def client() -> Iterator[Any]:
    """A cluster of two worker processes on the loopback interface."""
    cluster = dask.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, dask.Client(cluster) as client:
        yield client


def check_equal_to_local(executor: Executor) -> None:
    assert FLEET.solve(executor=executor) == FLEET.solve()
    for model, over in ((MODEL, "listens"), (TEAM, "noise")):
        assert pga.sweep(model, over, BUDGETS, executor=executor) == pga.sweep(model, over, BUDGETS)
        assert pga.solve(model, restarts=3, executor=executor) == pga.solve(model, restarts=3)


def use_every_thread_pool() -> tuple[float, ...]:
    solution = pga.solve(MODEL)
    simulated = pga.simulate(MODEL, solution.policy).value.mean
    swept = pga.sweep(TEAM, "noise", BUDGETS).points[-1].value
    return solution.value, pga.evaluate(MODEL, solution.policy).value, simulated, swept


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_process_forked_after_a_solve_can_solve() -> None:
    here = use_every_thread_pool()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(use_every_thread_pool).get(120) == here


def test_a_process_pool_equals_the_local_run() -> None:
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        check_equal_to_local(pool)


def test_dask_equals_the_local_run(client: Any) -> None:
    check_equal_to_local(client.get_executor())


def die_once(marker: Path, function: Callable[..., Any], *arguments: Any) -> Any:
    """Kills the first worker that gets here, while it holds a job."""
    try:
        marker.touch(exist_ok=False)
    except FileExistsError:
        return function(*arguments)
    os.kill(os.getpid(), signal.SIGKILL)


class Unlucky(Executor):
    def __init__(self, executor: Executor, marker: Path) -> None:
        self.executor, self.marker = executor, marker

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future[Any]:
        return self.executor.submit(die_once, self.marker, function, *arguments)


def test_dask_survives_the_loss_of_a_worker(client: Any, tmp_path: Path) -> None:
    before = set(client.run(os.getpid).values())
    executor = Unlucky(client.get_executor(), tmp_path / "killed")
    curve = pga.sweep(MODEL, "listens", BUDGETS, executor=executor)
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert curve == pga.sweep(MODEL, "listens", BUDGETS)


def test_a_fleet_on_dask_survives_it_too(client: Any, tmp_path: Path) -> None:
    plan = FLEET.solve(executor=Unlucky(client.get_executor(), tmp_path / "killed"))
    assert (tmp_path / "killed").exists() and plan == FLEET.solve()


def test_a_broken_process_pool_loses_nothing(tmp_path: Path) -> None:
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    with pool, pytest.warns(UserWarning, match="a worker died"):
        curve = pga.sweep(MODEL, "listens", BUDGETS, executor=Unlucky(pool, tmp_path / "killed"))
    assert curve == pga.sweep(MODEL, "listens", BUDGETS)
