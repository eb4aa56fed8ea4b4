"""Features of samples that are already in memory."""

import threading
from collections import defaultdict

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from evofs.acoustics.cache import Cache
from evofs.acoustics.measure import Loaded, measure_blocks
from evofs.acoustics.recipes import Recipe, load_recipes
from evofs.acoustics.sheet import Sheet
from evofs.core.errors import EvofsError
from evofs.data.audio import as_mono

# An openSMILE engine serves one thread at a time.
_own = threading.local()


def signal_features(signal: ArrayLike, rate: int, features: str, device: str | None = None) -> pd.Series:
    """Measure integers, or floats from −1 to 1, mono or with channels on either axis."""
    samples = np.asarray(signal)
    mono = as_mono(samples.T if samples.ndim == 2 and len(samples) > samples.shape[1] else samples)
    if not np.abs(mono).max(initial=0) < 100:
        raise EvofsError("The signal has samples that are not numbers, or lie far outside −1 to 1.")
    loaded = vars(_own).setdefault("loaded", defaultdict(Loaded))
    recipes = enumerate(load_recipes(features))
    return pd.concat([_row(mono, rate, recipe, device, loaded[place]) for place, recipe in recipes])


def _row(mono: np.ndarray, rate: int, recipe: Recipe, device: str | None, loaded: Loaded) -> pd.Series:
    measurer = loaded.measurer(f"{Cache.of(recipe).folder.name} {device}", recipe, device)
    measured = measure_blocks([mono], rate, measurer, recipe.rate)
    if measured.problem:
        raise EvofsError(f"The signal is {measured.problem}.")
    sheet = Sheet(recipe, measurer.columns, 1)
    sheet.put([0], measured)
    return sheet.finish([0]).iloc[0]
