"""A real Dask cluster, on loopback only. Tasks are closures, so that workers need not import this file."""

import gc
import os
import runpy
import signal
import socket
import time
from pathlib import Path

import numpy as np
import pytest

from evofs.core import cluster
from evofs.core.errors import EvofsError
from evofs.core.tasks import Runner

pytest.importorskip("distributed")

TASKS = {str(number): number for number in range(8)}


@pytest.fixture(scope="module")
def local_cluster():
    script = runpy.run_path(str(Path(__file__).parents[2] / "experiments" / "loopback.py"))
    with script["loopback_cluster"](2, threads_per_worker=2) as started:
        yield started
        gc.collect()  # closes the runners' connections while the scheduler can still answer


@pytest.fixture
def runner(local_cluster, tmp_path):
    local_cluster.wait_for_workers(2, timeout=120)
    return Runner(scheduler=local_cluster.scheduler_address, checkpoints=tmp_path / "checkpoints")


def test_a_cluster_gives_the_local_result(runner):
    def project(shared, seed):
        return {"sum": (shared["X"] @ np.random.default_rng(seed).normal(size=50), "x")}

    shared = {"X": np.random.default_rng(0).normal(size=(50, 3000)).T}
    np.testing.assert_equal(
        runner.map("a", project, TASKS, shared), Runner().map("a", project, TASKS, shared)
    )


def test_a_large_array_reaches_each_worker_once_across_stages(runner):
    def look(shared, task):
        time.sleep(0.05)
        return {"worker": os.getpid(), "address": shared["X"].ctypes.data, "step": shared["step"]}

    X = np.ones(200_000)
    seen = [each for n in (1, 2) for each in runner.map(str(n), look, TASKS, {"X": X, "step": n}).values()]
    assert [each["step"] for each in seen] == [1] * 8 + [2] * 8
    assert len({each["worker"] for each in seen}) == 2
    assert len({(each["worker"], each["address"]) for each in seen}) == 2


def test_changed_shared_data_is_sent_again(runner):
    shared = np.zeros(200_000)
    for value in (1.0, 2.0):
        shared[0] = value
        assert runner.map(str(value), lambda data, task: {"x": data[0]}, {"a": 0}, shared) == {
            "a": {"x": value}
        }


def test_one_worker_s_threads_take_turns(runner):
    def draw(shared, seed):
        np.random.seed(seed)
        time.sleep(0.05)
        return {"x": np.random.random()}

    expected = {name: {"x": np.random.RandomState(seed).random()} for name, seed in TASKS.items()}
    assert runner.map("draw", draw, TASKS) == expected


def test_a_task_s_error_arrives_as_it_was_raised(runner):
    def refuse(shared, task):
        raise EvofsError("bad input")

    with pytest.raises(EvofsError, match=r"^bad input$"):
        runner.map("refuse", refuse, TASKS)


@pytest.mark.parametrize("every_worker", [False, True])
def test_killed_workers_change_nothing(runner, local_cluster, tmp_path, every_worker):
    pids = [nanny.pid for nanny in local_cluster.workers.values()]
    struck = tmp_path / "struck"

    def double(shared, task):
        if task == 5 and not struck.exists():
            struck.touch()
            for pid in [pid for pid in pids if every_worker and pid != os.getpid()] + [os.getpid()]:
                os.kill(pid, signal.SIGKILL)
        return {"x": shared[0] * task}

    assert runner.map("double", double, TASKS, np.full(200_000, 2)) == {
        name: {"x": 2 * task} for name, task in TASKS.items()
    }
    assert struck.exists()


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        with pytest.raises(EvofsError, match=f"No Dask scheduler answers at {address}"):
            Runner(scheduler=address).map("a", lambda shared, task: {}, TASKS)
