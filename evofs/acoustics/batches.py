"""Clips to measurements: from the cache where it has them, and otherwise spread over the workers."""

from collections import defaultdict
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from evofs.acoustics.cache import Cache
from evofs.acoustics.isolation import Job, columns_of, measure_isolated
from evofs.acoustics.measure import CHECK_ONLY, Clip, Measurement
from evofs.acoustics.recipes import Recipe
from evofs.acoustics.sheet import Sheet, wanted_columns
from evofs.core.storage import State
from evofs.core.tasks import Runner

_LARGEST_BATCH = 8
_FEW_JOBS = 8

Pending = list[tuple[Clip, str | None]]
Measured = Generator[tuple[Clip, Measurement], None, None]


class _Order(NamedTuple):
    job: Job
    cache: Cache
    n_clips: int


def measure_all(
    clips: list[Clip], keys: list[str | None], recipe: Recipe, runner: Runner, device: str | None
) -> Sheet:
    cache, rows = Cache.of(recipe), defaultdict(list)
    # After a corpus, the child's memory is needed for the table. After a few clips, more calls may follow.
    job = Job(recipe, device, f"{cache.folder.name} {device}", idle_seconds=1 if len(clips) > 1000 else 30)
    order = _Order(job, cache, len(clips))
    for row, clip in enumerate(clips):
        rows[clip].append(row)
    with closing(_measurements(dict(zip(clips, keys, strict=True)), order, runner)) as measured:
        # By its first result a worker has cached the column names, so no encoder is loaded just for those.
        first = list(islice(measured, 1))
        sheet = Sheet(recipe, _columns(order), len(clips))
        for clip, each in chain(first, measured):
            sheet.put(rows[clip], each)
    return sheet


def _measurements(keys: dict[Clip, str | None], order: _Order, runner: Runner) -> Measured:
    pending: Pending = []
    for clip, key in keys.items():
        if key and (found := order.cache.measurement(key)):
            yield clip, found
        else:
            pending.append((clip, key))
    if pending:
        yield from _spread(pending, order, runner)


def _spread(pending: Pending, order: _Order, runner: Runner) -> Measured:
    recipe, size = order.job.recipe, min(_LARGEST_BATCH, len(pending) // 32 + 1)
    tasks = {str(first): pending[first : first + size] for first in range(0, len(pending), size)}
    stage, done = "Checking audio" if recipe == CHECK_ONLY else f"Extracting {recipe.name}", 0
    runner.progress(stage, done, len(pending))
    spreader = replace(runner, jobs=_jobs(runner.jobs, recipe, len(pending)))
    with closing(spreader.stream(_measure_batch, tasks, order, waiting=True)) as finished:
        for name, result in finished:
            for (clip, _), state in zip(tasks[name], result["measured"], strict=True):
                yield clip, Measurement(**state)
            done += len(tasks[name])
            runner.progress(stage, done, len(pending))


def _jobs(jobs: int, recipe: Recipe, n_clips: int) -> int:
    """Each job holds a copy of an encoder, and takes as long to start as dozens of short clips to measure."""
    return min(jobs, _FEW_JOBS if recipe.kind == "encoder" else max(_FEW_JOBS, n_clips // 16))


def _measure_batch(order: _Order, batch: Pending) -> State:
    _columns(order)
    results = []
    for clip, key in batch:
        measured = (key and order.cache.measurement(key)) or measure_isolated(order.job, clip)
        # A failure may be this machine's, so it is not remembered.
        if key and not measured.problem:
            order.cache.keep(key, measured)
        results.append(vars(measured))
    return {"measured": results}


def _columns(order: _Order) -> list[str]:
    columns = order.cache.columns()
    if columns is None:
        columns = list(columns_of(order.job))
        order.cache.keep_columns(columns)
        wanted_columns(order.job.recipe, columns, order.n_clips)  # refuses before any clip is measured
    return columns
