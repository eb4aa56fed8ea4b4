"""Recipes: which measures to take from audio, and at which sample rate."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from importlib.resources import files
from pathlib import Path
from typing import Any

from evofs.acoustics.praat import Praat
from evofs.core.errors import EvofsError, require, unknown
from evofs.core.storage import State

# Each kind's settings, with their defaults.
_SETTINGS: dict[str, dict[str, Any]] = {
    "praat": {"pitch_floor": 75.0, "pitch_ceiling": 600.0, "formant_ceiling": 5500.0},
    "opensmile": {"feature_set": "eGeMAPSv02"},
    "encoder": {"model": "openai/whisper-base", "revision": ""},
}
_RATES = range(8_000, 384_001)


@dataclass(frozen=True)
class Recipe:
    """One feature set. It keeps the columns that match a glob in `columns`, with `prefix` before them."""

    name: str
    kind: str
    rate: int = 16000
    settings: dict[str, Any] = field(default_factory=dict)
    columns: tuple[str, ...] = ("*",)
    prefix: str = ""

    def to_state(self) -> State:
        return asdict(self) | {"columns": list(self.columns)}

    @classmethod
    def from_state(cls, state: State) -> "Recipe":
        entries = {key: state[key] for key in ("kind", "rate", "columns")} | state["settings"]
        return replace(_from_entries(state["name"], entries), prefix=state["prefix"])


def built_in() -> dict[str, Path]:
    folder = Path(str(files("evofs.features")))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_recipes(names: str) -> list[Recipe]:
    """Read sets joined by `+`: each a built-in name, `hf:MODEL` or a file, with an optional `@RATE`."""
    whole = Path(names.removeprefix("hf:")).exists()
    recipes = [_pinned(_load(part.strip())) for part in ([names] if whole else names.split("+"))]
    if len({recipe.name for recipe in recipes}) < len(recipes):
        raise EvofsError(f"Two of the feature sets in {names!r} have the same name.")
    kinds = Counter(recipe.kind for recipe in recipes)
    return [
        replace(recipe, prefix=f"{recipe.name}.")
        if kinds[recipe.kind] > 1 or recipe.kind == "encoder"
        else recipe
        for recipe in recipes
    ]


def needed_recipes(recipes: Sequence[Recipe], columns: Sequence[str] | None) -> list[Recipe]:
    """The recipes that own a column. Only one of Praat's and one of openSMILE's can lack a prefix."""
    if columns is None:
        return list(recipes)
    prefixes = tuple(recipe.prefix for recipe in recipes if recipe.prefix)

    def owns(recipe: Recipe, name: str) -> bool:
        if recipe.prefix or name.startswith(prefixes):
            return bool(recipe.prefix) and name.startswith(recipe.prefix)
        return (name in Praat.columns) == (recipe.kind == "praat")

    return [recipe for recipe in recipes if any(owns(recipe, name) for name in columns)]


def _load(part: str) -> Recipe:
    if at_rate := re.fullmatch(r"(.+)@(\d+)", part):
        name, entries = _entries(at_rate[1])
        return _from_entries(f"{name}@{at_rate[2]}", entries | {"rate": int(at_rate[2])})
    return _from_entries(*_entries(part))


def _entries(part: str) -> tuple[str, dict[str, Any]]:
    if part.startswith("hf:"):
        return Path(part[3:]).name, {"kind": "encoder", "model": part[3:]}
    path = built_in().get(part.casefold(), Path(part).expanduser())
    if not path.is_file():
        raise unknown("recipe file" if path.suffix else "feature set", part, [*built_in(), "hf:MODEL"])
    try:
        return path.stem, tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise EvofsError(f"The recipe {path} is not TOML in UTF-8: {error}") from error


def _from_entries(name: str, entries: dict[str, Any]) -> Recipe:
    if not (kind := str(entries.get("kind", ""))):
        raise EvofsError(f"The recipe {name} needs a `kind`: {', '.join(_SETTINGS)}.")
    if kind not in _SETTINGS:
        raise unknown("kind of recipe", kind, _SETTINGS)
    defaults = {"kind": kind, "rate": 16000, "columns": ["*"]} | _SETTINGS[kind]
    if strange := sorted(entries.keys() - defaults.keys()):
        raise unknown(f"setting in {kind} recipes called", strange[0], defaults)
    values = {key: _like(default, entries.get(key, default), key, name) for key, default in defaults.items()}
    settings = {key: values[key] for key in _SETTINGS[kind]}
    recipe = Recipe(name, kind, values["rate"], settings, tuple(map(str, values["columns"])))
    _check_ranges(recipe)
    return recipe


def _like(default: Any, value: Any, key: str, name: str) -> Any:
    if isinstance(default, float) and type(value) is int:
        return float(value)
    if type(value) is not type(default):
        raise EvofsError(f"In the recipe {name}, {key} is {value!r}. Give a value such as {default!r}.")
    return value


def _check_ranges(recipe: Recipe) -> None:
    if recipe.rate not in _RATES:
        raise EvofsError(f"The rate of {recipe.name} must be from {_RATES[0]:,} to {_RATES[-1]:,} Hz.")
    if not recipe.columns:
        raise EvofsError(f"The recipe {recipe.name} keeps no columns. Leave out `columns` to keep all.")
    if recipe.kind == "praat":
        floor, ceiling, formant_ceiling = recipe.settings.values()
        if not (10 <= floor < ceiling <= recipe.rate / 2 and formant_ceiling >= 1000):
            raise EvofsError(
                f"The recipe {recipe.name} needs 10 ≤ pitch_floor < pitch_ceiling ≤ half its rate, "
                "and a formant_ceiling of 1000 or more."
            )


def _pinned(recipe: Recipe) -> Recipe:
    """Name an encoder's exact weights, so that a saved model meets the same features later."""
    if recipe.kind != "encoder":
        return recipe
    model, revision = recipe.settings.values()
    if (folder := Path(model).expanduser()).is_dir():
        return replace(recipe, settings={"model": str(folder.resolve()), "revision": ""})
    return replace(recipe, settings={"model": model, "revision": _commit(model, revision or None)})


def _commit(model: str, revision: str | None) -> str:
    hub = require("huggingface_hub", "deep")
    try:
        config = hub.try_to_load_from_cache(model, "config.json", revision=revision)
        if not isinstance(config, str):
            config = hub.hf_hub_download(model, "config.json", revision=revision)
    except (OSError, ValueError) as error:
        raise EvofsError(f"{model} is not a folder, and the model hub did not give it: {error}") from error
    return Path(config).parent.name
