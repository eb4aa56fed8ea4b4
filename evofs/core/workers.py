"""Tasks run on this machine."""

import math
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Generator, Mapping
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from joblib import Parallel, delayed, parallel_config
from joblib.externals.loky import process_executor

from evofs.core.collector import spare_the_collector
from evofs.core.errors import EvofsError
from evofs.core.storage import State
from evofs.core.threads import one_thread

Task = Callable[[Any, Any], State]
"""A module-level function of the shared data and of one task's own."""

Finished = Generator[tuple[str, State], None, None]
"""Each task's name and result, in the order of finishing."""


def in_this_process(function: Task, tasks: Mapping[str, Any], shared: Any) -> Finished:
    for name, task in tasks.items():
        yield name, run_alone(function, shared, task)


def in_processes(jobs: int, function: Task, tasks: Mapping[str, Any], shared: Any) -> Finished:
    """Yield results as they finish. joblib maps large arrays into every worker from one copy."""
    with parallel_config("loky", inner_max_num_threads=1, initializer=_attach, initargs=(os.getpid(),)):
        # Copy-on-write, because numba compiles a kernel again for a read-only array.
        pool = Parallel(jobs, return_as="generator_unordered", batch_size=1, mmap_mode="c")
        finished = pool(delayed(_run_named)(name, function, shared, task) for name, task in tasks.items())
    try:
        yield from _until_closed(finished)
    except BrokenProcessPool as error:
        raise EvofsError(
            "A worker process died, most often for lack of memory. Try again with fewer --jobs."
        ) from error


def in_threads(jobs: int, function: Task, tasks: Mapping[str, Any], shared: Any) -> Finished:
    """For tasks that only wait. Unlike the standard library's threads, joblib's do not delay an exit."""
    pool = Parallel(jobs, backend="threading", return_as="generator_unordered")
    run = delayed(lambda name: (name, function(shared, tasks[name])))
    yield from _until_closed(pool(map(run, tasks)))


def _until_closed(finished: Finished) -> Finished:
    try:
        for result in finished:  # noqa: UP028  (`yield from` would close it outside the filter below)
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns of the tasks that an error cancels
            finished.close()


def run_alone(function: Task, shared: Any, task: Any) -> State:
    with one_thread():
        return function(shared, task)


def _run_named(name: str, function: Task, shared: Any, task: Any) -> tuple[str, State]:
    return name, run_alone(function, shared, task)


def _attach(parent: int) -> None:
    """Leave Ctrl-C and standard output to the parent, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout = sys.stderr
    spare_the_collector()
    # loky would take a late import of torch for a leak, and restart the worker with a warning.
    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)
