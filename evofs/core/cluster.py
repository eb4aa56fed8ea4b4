"""Tasks run on a dask.distributed cluster."""

import threading
import weakref
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import cloudpickle
import numpy as np

from evofs.core.errors import EvofsError, require
from evofs.core.parcels import pack, unpack
from evofs.core.storage import State
from evofs.core.workers import Finished, Task, run_alone

CONNECT_SECONDS = 10
_ATTEMPTS = 4
# torch's random state and the thread limits belong to a process, so a worker's threads take turns.
_TURN = threading.Lock()


@dataclass(repr=False)
class _Boxed:
    """An array off the wire may be misaligned. NumPy would sum it slowly, and with other last digits."""

    array: np.ndarray

    def __setstate__(self, state: dict[str, np.ndarray]) -> None:
        self.array = np.require(state["array"], requirements=["ALIGNED", "WRITEABLE"])


class Cluster:
    """A connection to a scheduler. Its workers keep each large array for as long as this process does."""

    def __init__(self, address: str, progress: Callable[[str, int, int], None]) -> None:
        self._dask = require("distributed", "cluster")
        self._address = address
        self._progress = progress
        self._sent: dict[str, tuple[weakref.ref, Any]] = {}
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
                self._sent.clear()
                if self._client.status != "running":
                    break
            except self._dask.KilledWorker as error:
                raise EvofsError(
                    "A task killed several Dask workers, most often for lack of memory."
                ) from error
        raise EvofsError(f"The Dask cluster at {self._address} was lost.")

    def _attempt(self, function: Task, tasks: Mapping[str, Any], shared: Any) -> Finished:
        self._meet_workers()
        rest, arrays = pack((function, shared))
        common = self._scatter(rest), self._send(arrays)
        # Tasks travel as bytes, or Dask would search their lists and dicts for tasks of its own.
        names = {
            self._client.submit(_take_turn, *common, cloudpickle.dumps(task), pure=False): name
            for name, task in tasks.items()
        }
        try:
            for future in self._dask.as_completed(names, loop=self._client.loop):
                state = future.result()
                yield names.pop(future), state
        finally:
            for future in names:
                future.release()

    def _send(self, arrays: Mapping[str, np.ndarray]) -> dict[str, Any]:
        self._sent = {key: sent for key, sent in self._sent.items() if key in arrays or sent[0]() is not None}
        for key, array in arrays.items():
            future = self._sent[key][1] if key in self._sent else self._scatter(_Boxed(np.asarray(array)))
            self._sent[key] = weakref.ref(array), future
        return {key: self._sent[key][1] for key in arrays}

    def _scatter(self, content: Any) -> Any:
        return self._client.scatter([content], broadcast=True, hash=False)[0]

    def _meet_workers(self) -> None:
        if not self._client.nthreads():
            self._progress("Waiting for a Dask worker", 0, 1)
            self._client.wait_for_workers(1)
            self._progress("Waiting for a Dask worker", 1, 1)
        ours = version("evofs")
        for worker, theirs in self._client.run(version, "evofs", on_error="return").items():
            # An OSError is a worker that has just died, which is no reason to stop.
            if theirs != ours and not isinstance(theirs, OSError):
                raise EvofsError(f"The Dask worker at {worker} needs evofs {ours} (found: {theirs}).")


def _take_turn(rest: bytes, boxes: Mapping[str, _Boxed], task: bytes) -> State:
    function, shared = unpack(rest, {key: box.array for key, box in boxes.items()})
    with _TURN:
        return run_alone(function, shared, cloudpickle.loads(task))
