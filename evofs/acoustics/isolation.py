"""Measuring in a child process, so that a clip that crashes or hangs native code costs only itself.

A pool would not do: one dead worker breaks it, and Dask's workers may not start one. The pickles here pass
only between a process and its own child.
"""

import faulthandler
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from evofs.acoustics.measure import Clip, Loaded, Measurement, measure_clip
from evofs.acoustics.recipes import Recipe
from evofs.core.errors import EvofsError

# For one piece of audio.
_PATIENCE_SECONDS = 600
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
# torch would keep a compiled convolution for each length of clip: 250 MB that saves no time.
_NO_KERNEL_CACHE = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "0", "LRU_CACHE_CAPACITY": "1"}
_COMMAND = [sys.executable, "-P", "-c", "from evofs.acoustics.isolation import serve; serve()"]
_own = threading.local()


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
    """Return the child's answer, or None if it dies twice. Once may be an idle exit or a suspension."""
    for _ in range(2):
        # A forked process that used its parent's pipes could read the answer about another clip.
        if not getattr(_own, "child", None) or _own.pid != os.getpid():
            _own.child, _own.pid = _start(), os.getpid()
        with suppress(EOFError, OSError, pickle.UnpicklingError):
            answer = _exchange(_own.child, request)
            if isinstance(answer, EvofsError):
                raise answer
            return answer
    return None


def _start() -> subprocess.Popen:
    environment = os.environ | _ONE_THREAD | _NO_KERNEL_CACHE | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(_COMMAND, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment)


def _exchange(child: Any, request: tuple) -> Any:
    try:
        child.stdin.write(pickle.dumps(request))
        child.stdin.flush()
        return pickle.load(child.stdout)
    except BaseException:
        _own.child = None
        child.kill()
        child.communicate()
        raise


def serve() -> None:
    """Answer requests until the parent closes the pipe."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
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


def _answer(loaded: Loaded, allow: Callable, job: Job, clip: Clip | None) -> Any:
    def measure(piece: np.ndarray) -> np.ndarray:
        faulthandler.cancel_dump_traceback_later()  # A model's download may take longer than a hang.
        # Loaded only now, since the unusable clips of a cached corpus need no encoder.
        measurer = loaded.measurer(job.key, job.recipe, job.device)
        allow(_PATIENCE_SECONDS)
        return measurer(piece)

    try:
        if clip is None:
            return loaded.measurer(job.key, job.recipe, job.device).columns
        allow(_PATIENCE_SECONDS)
        return measure_clip(clip, measure, job.recipe.rate)
    except EvofsError as error:
        return error
    except Exception as error:  # Praat, openSMILE and torch each have their own.
        return Measurement(problem=f"{job.recipe.name} failed on it: {' '.join(str(error).split())}")
