"""The one way that work is spread, reported and checkpointed."""

from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from evofs.core.cluster import Cluster
from evofs.core.errors import EvofsError
from evofs.core.storage import State, as_stored, read_state, write_state
from evofs.core.workers import Finished, Task, in_processes, in_this_process, in_threads

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, its finished steps and its total."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class Runner:
    """Where tasks run, who hears of their progress, and where their results are kept for a resume.

    A result comes back in the form that a checkpoint gives it, whether or not it was saved, and a task has
    one numerical thread wherever it runs. So neither a resume nor `jobs` nor `scheduler` changes a result.
    """

    jobs: int = 1
    scheduler: str | None = None
    checkpoints: Path | None = None
    progress: Progress = silent

    def map(
        self, stage: str, function: Task, tasks: Mapping[str, Any], shared: Any = None
    ) -> dict[str, State]:
        """Return `function(shared, task)` for each named task, skipping those already checkpointed.

        Large data belongs in `shared`, which reaches each worker once and must not be changed by a task.
        """
        done = {name: state for name in tasks if (state := self._recall(f"{stage}/{name}")) is not None}
        self.progress(stage, len(done), len(tasks))
        pending = {name: task for name, task in tasks.items() if name not in done}
        with closing(self.stream(function, pending, shared)) as finished:
            for name, state in finished:
                done[name] = self._keep(f"{stage}/{name}", state)
                self.progress(stage, len(done), len(tasks))
        return {name: done[name] for name in tasks}

    def remember(self, name: str, compute: Callable[[], State]) -> State:
        """Compute one step in this process, unless it is already checkpointed."""
        state = self._recall(name)
        return self._keep(name, compute()) if state is None else state

    def stream(
        self, function: Task, tasks: Mapping[str, Any], shared: Any, waiting: bool = False
    ) -> Finished:
        """Yield results as they finish, with no checkpoints and no report of progress.

        Tasks that are only `waiting` for a process of their own need no worker process on this machine.
        """
        if self.scheduler and tasks:
            return self._cluster.run(function, tasks, shared)
        if self.jobs == 1 or len(tasks) <= 1:
            return in_this_process(function, tasks, shared)
        return (in_threads if waiting else in_processes)(self.jobs, function, tasks, shared)

    @cached_property
    def _cluster(self) -> Cluster:
        return Cluster(str(self.scheduler), self.progress)

    def _recall(self, name: str) -> State | None:
        path = self._path(name)
        if path and path.exists():
            # A damaged checkpoint costs only the time to compute it again.
            with suppress(EvofsError):
                return read_state(path)
        return None

    def _keep(self, name: str, state: State) -> State:
        if path := self._path(name):
            write_state(path, state)
        return as_stored(state)

    def _path(self, name: str) -> Path | None:
        return self.checkpoints and self.checkpoints / f"{sha256(name.encode()).hexdigest()[:24]}.safetensors"
