"""Tasks here are lambdas and closures, which reach a worker without this file being importable there."""

import os
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info

from evofs.core.errors import EvofsError
from evofs.core.tasks import Runner

TASKS = {str(number): number for number in range(5)}


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_in_the_tasks_order_and_in_stored_form(jobs):
    heard = []
    runner = Runner(jobs, progress=lambda *step: heard.append(step))
    results = runner.map("add", lambda base, task: {"pair": (base + task, np.int8(1))}, TASKS, shared=10)
    assert list(results.items()) == [(name, {"pair": [10 + task, 1]}) for name, task in TASKS.items()]
    assert heard == [("add", done, 5) for done in range(6)]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_task_has_one_numerical_thread(jobs):
    def threads(shared, task):
        return {"most": max(pool["num_threads"] for pool in threadpool_info())}

    assert {result["most"] for result in Runner(jobs).map("count", threads, TASKS).values()} == {1}


def test_a_library_imported_after_the_first_task_is_held_to_one_thread_too():
    code = """
import numpy, threadpoolctl
from evofs.core.tasks import Runner
count = lambda *_: {"threads": [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]}
Runner().map("before", count, {"a": 0})
import scipy.linalg
threadpoolctl.threadpool_limits(2)
print(*set(Runner().map("after", count, {"a": 0})["a"]["threads"]))
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"1"]


def test_workers_map_one_copy_of_a_large_array_and_open_no_port():
    def look(shared, task):
        return {"file": str(shared["X"].filename), "ports": len(psutil.Process().net_connections("inet"))}

    results = Runner(2).map("look", look, TASKS, {"X": np.zeros(500_000)}).values()
    assert len({result["file"] for result in results}) == 1
    assert {result["ports"] for result in results} == {0}


@pytest.mark.filterwarnings("error")
def test_a_worker_s_error_arrives_as_it_was_raised():
    def refuse(shared, task):
        raise EvofsError("bad input")

    with pytest.raises(EvofsError, match=r"^bad input$"):
        Runner(2).map("refuse", refuse, TASKS)


def test_a_worker_that_grows_is_not_restarted():
    def grow(shared, task):
        if task >= 2 and not hasattr(sys, "ballast"):
            sys.ballast = np.ones(45_000_000)
            time.sleep(1.1)
        return {"worker": os.getpid()}

    workers = {result["worker"] for result in Runner(2).map("grow", grow, TASKS).values()}
    assert len(workers) <= 2 and not any(has_ended(psutil.Process(pid)) for pid in workers)


def test_a_worker_that_dies_is_explained():
    with pytest.raises(EvofsError, match="worker process died"):
        Runner(2).map("die", lambda shared, task: os._exit(1), TASKS)


def test_a_resume_computes_only_what_is_missing_or_damaged(tmp_path):
    def square(limit, task):
        if task == limit:
            raise KeyboardInterrupt
        computed.append(task)
        return {"square": np.array([task**2])}

    computed = []
    runner = Runner(checkpoints=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        runner.map("square", square, TASKS, shared=3)
    victim = min(tmp_path.iterdir())
    victim.write_bytes(victim.read_bytes()[:-1] + b"\x7f")
    computed.clear()
    results = runner.map("square", square, TASKS)
    assert [result["square"][0] for result in results.values()] == [0, 1, 4, 9, 16]
    assert len(computed) == 3 and computed[1:] == [3, 4]


def test_a_remembered_step_runs_once_even_when_its_result_is_empty(tmp_path):
    runner = Runner(checkpoints=tmp_path)
    assert runner.remember("step", dict) == {}
    assert runner.remember("step", lambda: {"again": True}) == {}


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.filterwarnings("error")
def test_a_checkpoint_that_fails_stops_the_run(tmp_path, jobs):
    (tmp_path / "blocked").touch()
    with pytest.raises(EvofsError, match="could not be written"):
        Runner(jobs, checkpoints=tmp_path / "blocked").map("keep", lambda shared, task: {}, TASKS)


STALLING = """
import os, pathlib, sys, time
from evofs.core.tasks import Runner

def stall(folder, task):
    pathlib.Path(folder, task).touch()
    time.sleep(600)

Runner(2).map("stall", stall, {"a": "a", "b": "b"}, sys.argv[1])
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_its_parent(tmp_path, ending):
    with subprocess.Popen([sys.executable, "-c", STALLING, tmp_path], stderr=subprocess.DEVNULL) as parent:
        wait_until(lambda: len(list(tmp_path.iterdir())) == 2)
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.send_signal(ending)
    assert len(children) >= 2
    wait_until(lambda: all(map(has_ended, children)))
