"""Progress and messages, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from evofs.core.text import printable

_LOG_SECONDS = 15


def say(message: str) -> None:
    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


@contextmanager
def showing_progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a runner's progress hook: bars on a terminal, an occasional line in a log."""
    console = Console(stderr=True)
    with redirect_stdout(sys.stderr):
        if console.is_interactive:
            with _Bars(console) as bars:
                yield bars.report
        else:
            yield _Log().report


class _Bars(Progress):
    def __init__(self, console: Console) -> None:
        name = TextColumn("{task.description}", markup=False)
        super().__init__(
            name, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), console=console, transient=True
        )
        self._stages: dict[str, TaskID] = {}

    def report(self, stage: str, done: int, total: int) -> None:
        if stage not in self._stages:
            for task in self.tasks:
                self.update(task.id, visible=not task.finished)
            self._stages[stage] = self.add_task(printable(stage))
        self.update(self._stages[stage], completed=done, total=total, visible=True)


class _Log:
    def __init__(self) -> None:
        self._last_said: dict[str, float] = {}

    def report(self, stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        if stage not in self._last_said or done == total or now - self._last_said[stage] > _LOG_SECONDS:
            self._last_said[stage] = now
            say(f"{stage}: {done} of {total}")
