"""The one way that work is spread, reported and checkpointed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config

from evofs.core.storage import State, read_state, write_state

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, its finished steps and its total."""


def silent(stage: str, done: int, total: int) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class Runner:
    """Where tasks run, who hears of their progress, and where their results are kept for a resume."""

    jobs: int = 1
    scheduler: str | None = None
    checkpoints: Path | None = None
    progress: Progress = silent

    def map(
        self, stage: str, function: Callable[[Any, Any], State], tasks: Mapping[str, Any], shared: Any = None
    ) -> dict[str, State]:
        """Return `function(shared, task)` for each named task, skipping those already checkpointed."""
        paths = {name: self._path(f"{stage}/{name}") for name in tasks}
        done = {name: read_state(path) for name, path in paths.items() if path and path.exists()}
        self.progress(stage, len(done), len(tasks))
        calls = [delayed(_named)(name, function, shared, tasks[name]) for name in tasks if name not in done]
        with parallel_config("loky", inner_max_num_threads=1):
            for name, state in Parallel(self.jobs, return_as="generator_unordered")(calls):
                if path := paths[name]:
                    write_state(path, state)
                done[name] = state
                self.progress(stage, len(done), len(tasks))
        return {name: done[name] for name in tasks}

    def remember(self, name: str, compute: Callable[[], State]) -> State:
        """Compute one step in this process, unless it is already checkpointed."""
        path = self._path(name)
        if path and path.exists():
            return read_state(path)
        state = compute()
        if path:
            write_state(path, state)
        return state

    def _path(self, name: str) -> Path | None:
        return self.checkpoints and self.checkpoints / f"{sha256(name.encode()).hexdigest()[:24]}.safetensors"


def _named(name: str, function: Callable[[Any, Any], State], shared: Any, task: Any) -> tuple[str, State]:
    return name, function(shared, task)
