"""`evofs extract` with each feature set."""

from functools import partial

from evofs.acoustics.recipes import Recipe, built_in, load_recipes
from timed import inputs
from timed.clock import Pair, Row, Section
from timed.processes import evofs, plain

_LOOPS = {
    "praat": "a loop over the same Parselmouth calls",
    "whisper": "a loop over transformers, which pads to 30 s; scaled",
    "wav2vec2": "a loop over transformers; scaled",
}
_EXTRACT = "extract {} --features {} --jobs 2 --out table.parquet --overwrite"


def _clips(large: bool) -> object:
    return inputs.clips(inputs.MANY_CLIPS if large else inputs.FEW_CLIPS)


def library_name(recipe: Recipe) -> str:
    return str(recipe.settings.get("feature_set") or recipe.settings.get("model"))


def extract(name: str, large: bool) -> Pair:
    [recipe] = load_recipes(name)
    theirs = library_name(recipe)
    if recipe.kind == "encoder":
        _fetch(name, theirs)
    return evofs(_EXTRACT.format(_clips(large), name)), plain("extract", _clips(large), recipe.kind, theirs)


def _fetch(name: str, model: str) -> None:
    """The first use downloads an encoder's weights, which must not be timed."""
    from huggingface_hub import try_to_load_from_cache

    if not isinstance(try_to_load_from_cache(model, "model.safetensors"), str):
        evofs(_EXTRACT.format(_clips(False), name))()


def cached(large: bool) -> Pair:
    again = evofs(_EXTRACT.format(_clips(large), "egemaps"), empty=None)
    again()
    return again, None


def _loop(name: str) -> str:
    return next(
        (text for start, text in _LOOPS.items() if name.startswith(start)), "a loop over `process_file`"
    )


SECTION = Section(
    "Feature sets",
    f"Whole commands, from an empty cache, on {inputs.FEW_CLIPS} and {inputs.MANY_CLIPS} two-second clips.",
    [
        *(Row(f"extract {name}", _loop(name), partial(extract, name)) for name in built_in()),
        Row("extract egemaps, cached", "", cached),
    ],
)
