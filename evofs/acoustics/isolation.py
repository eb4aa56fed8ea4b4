"""Measuring in a child process, so that a clip that crashes or hangs native code costs only itself.

A pool would not do: one dead worker breaks it, and Dask's workers may not start one. The pickles here pass
only between a process and its own child.
"""

import atexit
import faulthandler
import os
import pickle
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evofs.acoustics.measure import Clip, Loaded, Measurement, Measurer, measure_clip
from evofs.acoustics.recipes import Recipe
from evofs.core.collector import spare_the_collector
from evofs.core.errors import EvofsError

# For one piece of audio.
_PATIENCE_SECONDS = 600
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
# torch would keep a compiled convolution for each length of clip: 250 MB that saves no time.
_NO_KERNEL_CACHE = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "0", "LRU_CACHE_CAPACITY": "1"}
_COMMAND = [sys.executable, "-P", "-c", "from evofs.acoustics.isolation import serve; serve()"]
# By process id: a forked process that used its parent's pipes could read the answer about another clip.
_idle: defaultdict[int, list[subprocess.Popen]] = defaultdict(list)


class Job(NamedTuple):
    """The child keeps its measurer while `key` stays the same, and exits once idle for `idle_seconds`."""

    recipe: Recipe
    device: str | None
    key: str
    idle_seconds: float


def columns_of(job: Job) -> tuple[str, ...]:
    columns = _ask((job, None))
    if columns is None:
        raise EvofsError(f"The process for {job.recipe.name} died as it started. Is there enough memory?")
    return columns


def measure_isolated(job: Job, clip: Clip) -> Measurement:
    if measured := _ask((job, clip)):
        return measured
    columns_of(job)  # If starting is what kills the child, every clip would fail, and slowly.
    return Measurement(problem=f"it crashed or hung {job.recipe.name}")


def _ask(request: tuple) -> Any:
    """A child's answer, or None if a new one dies too. One death may be an idle exit or a suspension."""
    for obtain in (_idle_or_new, _start):
        child = obtain()
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            answer = _exchange(child, request)
            _idle[os.getpid()].append(child)
            if isinstance(answer, EvofsError):
                raise answer
            return answer
    return None


def _idle_or_new() -> subprocess.Popen:
    try:
        return _idle[os.getpid()].pop()
    except IndexError:
        return _start()


def _start() -> subprocess.Popen:
    environment = os.environ | _ONE_THREAD | _NO_KERNEL_CACHE | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _exchange(child: Any, request: tuple) -> Any:
    try:
        child.stdin.write(pickle.dumps(request))
        child.stdin.flush()
        return pickle.load(child.stdout)
    except BaseException:
        _end(child)
        raise


def _end(child: subprocess.Popen) -> None:
    child.kill()
    child.communicate()


@atexit.register
def _end_idle() -> None:
    for child in _idle.pop(os.getpid(), []):
        _end(child)


def serve() -> None:
    """Answer requests until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    spare_the_collector()
    answers = os.dup(1)
    # Whatever a library prints must stay out of the answers.
    os.dup2(2, 1)
    # faulthandler's watchdog needs no GIL, so it ends a hang in native code too.
    allow = partial(faulthandler.dump_traceback_later, exit=True, file=os.open(os.devnull, os.O_WRONLY))
    loaded = Loaded()
    with suppress(EOFError, BrokenPipeError), os.fdopen(answers, "wb") as pipe:
        while True:
            job, clip = pickle.load(sys.stdin.buffer)
            faulthandler.cancel_dump_traceback_later()
            pipe.write(pickle.dumps(_answer(loaded, allow, job, clip)))
            pipe.flush()
            allow(job.idle_seconds)


class _Watched(NamedTuple):
    """A measurer under the watchdog, loaded late: a cached corpus's unusable clips need no encoder."""

    load: Callable[[], Measurer]
    allow: Callable[[float], None]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.load().columns

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        faulthandler.cancel_dump_traceback_later()  # A model's download may take longer than a hang.
        measurer = self.load()
        self.allow(_PATIENCE_SECONDS)
        return measurer(signal)


def _answer(loaded: Loaded, allow: Callable, job: Job, clip: Clip | None) -> Any:
    measurer = _Watched(partial(loaded.measurer, job.key, job.recipe, job.device), allow)
    try:
        if clip is None:
            return measurer.columns
        allow(_PATIENCE_SECONDS)
        return measure_clip(clip, measurer, job.recipe.rate)
    except EvofsError as error:
        return error
    except Exception as error:  # Praat, openSMILE and torch each have their own.
        return Measurement(problem=f"{job.recipe.name} failed on it: {' '.join(str(error).split())}")
