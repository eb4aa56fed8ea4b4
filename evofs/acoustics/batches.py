"""Clips to measurements: from the cache where it has them, and otherwise spread over the workers."""

from dataclasses import replace

from evofs.acoustics.cache import Cache
from evofs.acoustics.isolation import Job, columns_of, measure_isolated
from evofs.acoustics.measure import CHECK_ONLY, Clip, Measurement
from evofs.acoustics.recipes import Recipe
from evofs.core import limits
from evofs.core.storage import State
from evofs.core.tasks import Runner

_LARGEST_BATCH = 8
# Each holds a copy of the encoder.
_MOST_ENCODER_JOBS = 8

Pending = list[tuple[Clip, str | None]]


def measure_all(
    clips: list[Clip], keys: list[str | None], recipe: Recipe, runner: Runner, device: str | None
) -> tuple[list[str], list[Measurement]]:
    """Return the recipe's column names and each clip's measurement."""
    cache = Cache.of(recipe)
    # After a corpus, the child's memory is needed for the table. After a few clips, more calls may follow.
    job = Job(recipe, device, f"{cache.folder.name} {device}", idle_seconds=1 if len(clips) > 1000 else 30)
    _check_size(len(clips), cache.columns() or [], recipe)
    found = {clip: key and cache.measurement(key) for clip, key in zip(clips, keys, strict=True)}
    pending = [(clip, key) for clip, key in dict(zip(clips, keys, strict=True)).items() if not found[clip]]
    columns, fresh = _spread(pending, (job, cache, len(clips)), runner)
    return columns, [found[clip] or fresh[clip] for clip in clips]


def _spread(
    pending: Pending, shared: tuple[Job, Cache, int], runner: Runner
) -> tuple[list[str], dict[Clip, Measurement]]:
    if not pending:
        return _columns(*shared), {}
    recipe = shared[0].recipe
    size = min(_LARGEST_BATCH, len(pending) // 32 + 1)
    tasks = {str(first): pending[first : first + size] for first in range(0, len(pending), size)}
    # The cache is the checkpoint.
    runner = replace(runner, checkpoints=None, jobs=_jobs(runner.jobs, recipe, len(pending)))
    stage = "Checking audio" if recipe == CHECK_ONLY else f"Extracting {recipe.name}"
    results = runner.map(stage, _measure_batch, tasks, shared).values()
    measured = [Measurement(**state) for result in results for state in result["measured"]]
    columns = shared[1].columns() or _columns(*shared)
    return columns, {clip: each for (clip, _), each in zip(pending, measured, strict=True)}


def _jobs(jobs: int, recipe: Recipe, n_clips: int) -> int:
    """A worker takes as long to start as some dozens of clips take to measure."""
    most = -(-n_clips // 16)
    return min(jobs, most, _MOST_ENCODER_JOBS if recipe.kind == "encoder" else most)


def _measure_batch(shared: tuple[Job, Cache, int], batch: Pending) -> State:
    job, cache, _ = shared
    _columns(*shared)
    results = []
    for clip, key in batch:
        measured = (key and cache.measurement(key)) or measure_isolated(job, clip)
        # A failure may be this machine's, so it is not remembered.
        if key and not measured.problem:
            cache.keep(key, measured)
        results.append(vars(measured))
    return {"measured": results}


def _columns(job: Job, cache: Cache, n_clips: int) -> list[str]:
    columns = cache.columns()
    if columns is None:
        columns = list(columns_of(job))
        cache.keep_columns(columns)
    _check_size(n_clips, columns, job.recipe)
    return columns


def _check_size(n_clips: int, columns: list[str], recipe: Recipe) -> None:
    limits.CELLS.check(n_clips * len(columns), f"The table of {recipe.name} for {n_clips:,} clips")
