"""What a row of the benchmark is, and how its work is timed."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil

Work = Callable[[], object]
Pair = tuple[Work, Work | None]
"""evofs's work and the alternative's."""


class Row(NamedTuple):
    """`prepare` is told whether the input is the large one, and is not timed."""

    name: str
    beside: str
    prepare: Callable[[bool], Pair]
    sizes: tuple[str, ...] = ("small", "large")


class Section(NamedTuple):
    title: str
    sizes: str
    rows: list[Row]


class Skipped(NamedTuple):
    """Returned by work that did a few of many equal steps: the wall and CPU seconds of the rest."""

    wall: float = 0.0
    cpu: float = 0.0


def seconds(work: Work) -> float:
    return _once(work)["wall"]


def measure(work: Work) -> dict[str, float]:
    """The fastest of three runs, or of as many as it takes to pass one second."""
    runs = [_once(work)]
    while len(runs) < 3 and sum(run["wall"] for run in runs) < 1:
        runs.append(_once(work))
    return min(runs, key=lambda run: run["wall"])


def repeated(step: Callable[[int], object], count: int, most: int) -> Skipped:
    """Do at most `most` of `count` steps, and scale the rest from all but the first, which may be slow."""
    step(0)
    done, wall, cpu = min(count, most), time.perf_counter(), time.process_time()
    for number in range(1, done):
        step(number)
    scale = (count - done) / max(done - 1, 1)
    return Skipped(scale * (time.perf_counter() - wall), scale * (time.process_time() - cpu))


def _once(work: Work) -> dict[str, float]:
    others, own, wall = _children_cpu(), time.process_time(), time.perf_counter()
    outcome = work()
    wall, own = time.perf_counter() - wall, time.process_time() - own
    rest = outcome if isinstance(outcome, Skipped) else Skipped()
    return {"wall": wall + rest.wall, "cpu": own + _children_cpu() - others + rest.cpu}


def _children_cpu() -> float:
    """Processes that were orphaned before they ended are missed."""
    total = sum(psutil.Process().cpu_times()[2:4])
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(child.cpu_times()[:4])
    return total
