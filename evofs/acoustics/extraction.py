"""Audio to a table of named features."""

import re
from collections import Counter
from fnmatch import translate
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evofs.acoustics.batches import measure_all
from evofs.acoustics.cache import clip_keys
from evofs.acoustics.measure import CHECK_ONLY, PIECE_SECONDS, Clip, Measurement, measure_blocks, measurer_for
from evofs.acoustics.recipes import Recipe, load_recipes
from evofs.core.errors import EvofsError
from evofs.core.tasks import Runner
from evofs.core.wording import counted, listed
from evofs.data.audio import as_mono
from evofs.data.dataset import Dataset
from evofs.data.remarks import remarks


def extract_features(
    dataset: Dataset, recipes: list[Recipe], runner: Runner, device: str | None = None
) -> Dataset:
    """Measure every clip, give it a digest, and move the unusable ones to `skipped`.

    With no recipes, clips are only checked, and `features` stays None.
    """
    clips = _clips(dataset.rows)
    keys = clip_keys(clips)
    results = [measure_all(clips, keys, recipe, runner, device) for recipe in recipes or [CHECK_ONLY]]
    by_clip = list(zip(*(measured for _, measured in results), strict=True))
    problems = [next((each.problem for each in measured if each.problem), "") for measured in by_clip]
    usable = [row for row, problem in enumerate(problems) if not problem]
    skipped = [_skip(clip, problem) for clip, problem in zip(clips, problems, strict=True) if problem]
    if not usable:
        causes = listed((f"{each['file']}: {each['reason']}" for each in skipped), most=3)
        raise EvofsError(f"No clip could be used. {causes}")
    tables, notes = [], _skip_notes(problems)
    for recipe, (columns, measured) in zip(recipes, results, strict=False):
        kept = [measured[row] for row in usable]
        tables.append(_table(recipe, columns, [each.values for each in kept]))
        notes += _measuring_notes(recipe, kept)
    rows = dataset.rows.assign(digest=[measured[0].digest for measured in by_clip]).iloc[usable]
    features = pd.concat(tables, axis=1) if tables else None
    extracted = Dataset(rows.reset_index(drop=True), features, dataset.notes, dataset.skipped + skipped)
    return extracted.noting(*notes, *remarks(extracted))


def signal_features(signal: ArrayLike, rate: int, features: str, device: str | None = None) -> pd.Series:
    """Measure samples in memory: integers or floats, mono or with channels on either axis."""
    samples = np.asarray(signal)
    mono = as_mono(samples.T if samples.ndim == 2 and len(samples) > samples.shape[1] else samples)
    tables = []
    for recipe in load_recipes(features):
        measurer = measurer_for(recipe, device)
        measured = measure_blocks([mono], rate, measurer, recipe.rate)
        if measured.problem:
            raise EvofsError(f"The signal is {measured.problem}.")
        tables.append(_table(recipe, list(measurer.columns), [measured.values]))
    return pd.concat(tables, axis=1).iloc[0]


def _clips(rows: pd.DataFrame) -> list[Clip]:
    times = rows.reindex(columns=["start", "end"]).astype(float).to_numpy().tolist()
    return [
        Clip(str(Path(file).absolute()), start if start > 0 else None, None if np.isnan(end) else end)
        for file, (start, end) in zip(rows["file"], times, strict=True)
    ]


def _table(recipe: Recipe, columns: list[str], rows: list[np.ndarray]) -> pd.DataFrame:
    pattern = re.compile("|".join(map(translate, recipe.columns)))
    wanted = np.flatnonzero([bool(pattern.match(name)) for name in columns])
    if not len(wanted):
        raise EvofsError(f"`columns` in {recipe.name} matches none of {listed(columns)}.")
    values = np.empty((len(rows), len(wanted)), np.float32)
    for place, row in enumerate(rows):
        values[place] = row[wanted]
    return pd.DataFrame(values, columns=[recipe.prefix + columns[place] for place in wanted], copy=False)


def _skip(clip: Clip, problem: str) -> dict[str, str]:
    whole = clip.start is None and clip.end is None
    return {"file": clip.file, "reason": problem if whole else f"{problem} (from {clip.start or 0:g} s)"}


def _skip_notes(problems: list[str]) -> list[str]:
    causes = Counter(filter(None, problems))
    by_cause = listed(f"{count:,} {cause}" for cause, count in causes.most_common())
    return [f"Skipped {counted(causes.total(), 'clip')}: {by_cause}."] if causes else []


def _measuring_notes(recipe: Recipe, measured: list[Measurement]) -> list[str]:
    notes = []
    if long := sum(each.seconds > PIECE_SECONDS for each in measured):
        notes.append(
            f"For {counted(long, 'long clip')}, {recipe.name} averages over pieces of {PIECE_SECONDS} s."
        )
    if muffled := sum(each.kept < 0.5 for each in measured):
        cure = (
            "" if recipe.kind == "encoder" else " To keep it, add a rate to the set's name, such as @44100."
        )
        notes.append(
            f"In {counted(muffled, 'clip')}, most of the sound lies above {recipe.rate // 2:,} Hz, "
            f"which {recipe.name} does not hear.{cure}"
        )
    return notes
