"""From any source to a table of features."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from evofs.acoustics.extraction import extract_features
from evofs.acoustics.recipes import Recipe, load_recipes, needed_recipes
from evofs.core.errors import EvofsError
from evofs.core.spreadsheet import check_destination, write_table
from evofs.core.tasks import Runner
from evofs.core.wording import counted
from evofs.data.corpora import corpus_name
from evofs.data.dataset import Dataset
from evofs.data.encoding import encode_as
from evofs.data.provenance import as_frame
from evofs.data.read import read_source
from evofs.data.roles import refuse_column_names
from evofs.data.source import Source

Features = str | list[Recipe] | None


def load_table(
    source: Source,
    features: Features,
    runner: Runner,
    *,
    labelled: bool = True,
    device: str | None = None,
    columns: Sequence[str] | None = None,
) -> tuple[Dataset, list[Recipe]]:
    """Return a source's features, and the recipes that give them from audio, where those are known.

    With `columns`, the table has exactly those, as a fitted model needs them.
    """
    recipes = load_recipes(features) if isinstance(features, str) else features or []
    if shipped := _shipped_table(source, recipes):
        source, recipes = shipped, []
    dataset = read_source(source, labelled, audio=bool(recipes), columns=columns)
    if dataset.features is not None:
        if recipes and columns is None:
            raise EvofsError(f"{source} is a table of features and lists no audio. Leave out --features.")
        recorded = _recorded_recipes(dataset)
        _refuse_other_recipes(needed_recipes(recipes, columns), recorded, source)
        return dataset, recipes or recorded
    if not recipes and columns is not None:
        raise EvofsError(
            f"{source} is audio, and the model was fitted on a table. Give a table with its columns."
        )
    if not recipes:
        recipes = load_recipes(_default_set(source))
        dataset = dataset.noting(
            f"Measured the audio with {recipes[0].name}. --features chooses another set."
        )
    dataset = extract_features(_without_absences(dataset), needed_recipes(recipes, columns), runner, device)
    if columns is not None and dataset.features is not None:
        dataset = replace(dataset, features=encode_as(dataset.features, ".", columns))
    return dataset, recipes


def extract(
    source: Source,
    features: Features,
    out: Path,
    runner: Runner,
    device: str | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Write a source's features to `out`, as Parquet or CSV."""
    out = Path(out)
    check_destination(out, overwrite)
    dataset, recipes = load_table(
        source, features or _default_set(source), runner, labelled=False, device=device
    )
    assert dataset.features is not None
    write_table(as_frame(dataset, [recipe.to_state() for recipe in recipes]), out)
    n_rows, n_features = dataset.features.shape
    result = {"command": "extract", "rows": n_rows, "features": n_features, "out": str(out)}
    return result | {"skipped": dataset.skipped, "notes": dataset.notes}


def _default_set(source: Source) -> str:
    return "praat45" if source.db and corpus_name(source) == "berlin" else "egemaps"


def _shipped_table(source: Source, recipes: list[Recipe]) -> Source | None:
    """A folder that the user names may hold other clips, so it is always measured."""
    if source.path or source.root or _default_set(source) != "praat45":
        return None
    if recipes and recipes != load_recipes("praat45"):
        return None
    refuse_column_names(source)
    source = source if source.labels or source.pattern else replace(source, label=None, group=None)
    return replace(source, db=None, path=str(files("evofs.features") / "berlin-praat45.parquet"))


def _recorded_recipes(dataset: Dataset) -> list[Recipe]:
    try:
        return [Recipe.from_state(state) for state in dataset.recipes]
    except (KeyError, TypeError) as error:
        raise EvofsError(f"The table's record of its recipes is damaged ({error!r}).") from error


def _refuse_other_recipes(wanted: list[Recipe], recorded: list[Recipe], source: Source) -> None:
    """Another rate or setting gives other values under the same column names."""
    measured = [(each.kind, each.rate, each.settings) for each in recorded]
    for recipe in wanted if recorded else []:
        if (recipe.kind, recipe.rate, recipe.settings) not in measured:
            raise EvofsError(
                f"{source} was extracted with other settings than the model's {recipe.name} "
                f"({recipe.rate} Hz, {recipe.settings}). Give the audio instead."
            )


def _without_absences(dataset: Dataset) -> Dataset:
    """A segment where a class is confirmed absent is no example of that class."""
    if "present" not in dataset.rows:
        return dataset
    absent = ~dataset.rows["present"] & dataset.rows["label"].notna()
    note = f"Left out {counted(absent.sum(), 'segment')} where the label is confirmed absent."
    return dataset.take(~absent).noting(note) if absent.any() else dataset
