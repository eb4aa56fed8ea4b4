"""Tasks run on a dask.distributed cluster."""

import threading
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import joblib

from evofs.core.errors import EvofsError, require
from evofs.core.storage import State
from evofs.core.workers import Finished, Task, run_alone

CONNECT_SECONDS = 10
_ATTEMPTS = 4
# torch's random state and the thread limits belong to a process, so a worker's threads take turns.
_TURN = threading.Lock()


@dataclass(frozen=True, repr=False)
class _Parcel:
    """Keeps Dask from searching lists and dicts for tasks and keys of its own."""

    content: Any


class Cluster:
    """A connection to a scheduler, and the shared data that its workers hold from the last call."""

    def __init__(self, address: str, progress: Callable[[str, int, int], None]) -> None:
        self._dask = require("distributed", "cluster")
        self._address = address
        self._progress = progress
        self._held: dict[str, Any] = {}
        try:
            self._client = self._dask.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise EvofsError(f"No Dask scheduler answers at {address}: {error}") from error
        weakref.finalize(self, self._client.close)

    def run(self, function: Task, tasks: Mapping[str, Any], shared: Any) -> Finished:
        """Yield results as they finish. Dask reruns a dead worker's tasks, but cannot replace lost data."""
        pending = dict(tasks)
        for _ in range(_ATTEMPTS):
            try:
                for name, state in self._attempt(function, dict(pending), shared):
                    del pending[name]
                    yield name, state
                return
            except (CancelledError, self._dask.comm.CommClosedError):
                self._held.clear()
                if self._client.status != "running":
                    break
            except self._dask.KilledWorker as error:
                raise EvofsError(
                    "A task killed several Dask workers, most often for lack of memory."
                ) from error
        raise EvofsError(f"The Dask cluster at {self._address} was lost.")

    def _attempt(self, function: Task, tasks: Mapping[str, Any], shared: Any) -> Finished:
        data = self._send(shared)
        names = {
            self._client.submit(_take_turn, function, data, _Parcel(task), pure=False): name
            for name, task in tasks.items()
        }
        try:
            for future in self._dask.as_completed(names, loop=self._client.loop):
                yield names.pop(future), future.result()
        finally:
            for future in names:
                future.release()

    def _send(self, shared: Any) -> Any:
        key = joblib.hash(shared)
        if key not in self._held:
            self._meet_workers()
            self._held = {key: self._client.scatter(_Parcel(shared), broadcast=True, hash=False)}
        return self._held[key]

    def _meet_workers(self) -> None:
        if not self._client.nthreads():
            self._progress("Waiting for a Dask worker", 0, 1)
            self._client.wait_for_workers(1)
            self._progress("Waiting for a Dask worker", 1, 1)
        ours = version("evofs")
        for worker, theirs in self._client.run(version, "evofs", on_error="return").items():
            if theirs != ours and not isinstance(theirs, OSError):
                raise EvofsError(f"The Dask worker at {worker} needs evofs {ours} (found: {theirs}).")


def _take_turn(function: Task, shared: _Parcel, task: _Parcel) -> State:
    with _TURN:
        return run_alone(function, shared.content, task.content)
