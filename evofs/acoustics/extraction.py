"""Audio to a table of named features."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from evofs.acoustics.batches import measure_all
from evofs.acoustics.cache import clip_keys
from evofs.acoustics.measure import CHECK_ONLY, PIECE_SECONDS, Clip, Measurement
from evofs.acoustics.recipes import Recipe
from evofs.core.errors import EvofsError
from evofs.core.tasks import Runner
from evofs.core.wording import counted, listed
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
    sheets = [measure_all(clips, keys, recipe, runner, device) for recipe in recipes or [CHECK_ONLY]]
    by_clip = zip(*(sheet.facts for sheet in sheets), strict=True)
    problems = [next((each.problem for each in measured if each.problem), "") for measured in by_clip]
    usable = [row for row, problem in enumerate(problems) if not problem]
    skipped = [_skip(clip, problem) for clip, problem in zip(clips, problems, strict=True) if problem]
    if not usable:
        causes = listed((f"{each['file']}: {each['reason']}" for each in skipped), most=3)
        raise EvofsError(f"No clip could be used. {causes}")
    notes = _skip_notes(problems)
    for sheet in sheets[: len(recipes)]:
        notes += _measuring_notes(sheet.recipe, [sheet.facts[row] for row in usable])
    rows = dataset.rows.assign(digest=[each.digest for each in sheets[0].facts]).iloc[usable]
    features = pd.concat([sheet.finish(usable) for sheet in sheets], axis=1) if recipes else None
    extracted = Dataset(rows.reset_index(drop=True), features, dataset.notes, dataset.skipped + skipped)
    return extracted.noting(*notes, *remarks(extracted))


def _clips(rows: pd.DataFrame) -> list[Clip]:
    times = rows.reindex(columns=["start", "end"]).astype(float).to_numpy().tolist()
    return [
        Clip(str(Path(file).absolute()), start if start > 0 else None, None if np.isnan(end) else end)
        for file, (start, end) in zip(rows["file"], times, strict=True)
    ]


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
            f"For {counted(long, 'long clip')}, {recipe.name} was measured in pieces of {PIECE_SECONDS} s."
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
