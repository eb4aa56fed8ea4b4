"""openSMILE's standard sets of functionals."""

import warnings
from fnmatch import fnmatchcase

import numpy as np

from evofs.core.errors import require, unknown

# openSMILE writes 0 for these when a clip has no voiced frame.
_NEED_VOICE = ("F0*", "jitter*", "shimmer*", "HNR*", "logHNR*", "logRelF0*", "F[123]*", "*[!U]V_sma3nz*")
_MEAN_PITCH = ("F0semitoneFrom27.5Hz_sma3nz_amean", "F0final_sma_amean", "F0_sma_amean")


class Smile:
    def __init__(self, rate: int, feature_set: str) -> None:
        opensmile = require("opensmile", "audio")
        if feature_set not in opensmile.FeatureSet.__members__:
            raise unknown("openSMILE feature set", feature_set, opensmile.FeatureSet.__members__)
        with warnings.catch_warnings(action="ignore"):
            self._smile = opensmile.Smile(opensmile.FeatureSet[feature_set], "func")
        self._rate = rate
        self.columns = tuple(self._smile.feature_names)
        self._pitch = np.isin(self.columns, _MEAN_PITCH)
        self._need_voice = np.array([any(fnmatchcase(c, glob) for glob in _NEED_VOICE) for c in self.columns])

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        # Calling the object skips the data frames that process_signal builds.
        padded = np.pad(signal, (0, max(self._rate // 10 - len(signal), 0)))
        values = self._smile(padded, self._rate).ravel()
        if (values[self._pitch] == 0).any():
            values[self._need_voice] = np.nan
        return values
