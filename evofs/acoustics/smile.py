"""openSMILE's standard sets of functionals."""

import warnings
import weakref
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from evofs.core.errors import require, unknown

# openSMILE writes 0 for these when a clip has no voiced frame.
_NEED_VOICE = ("F0*", "jitter*", "shimmer*", "HNR*", "logHNR*", "logRelF0*", "F[123]*", "*[!U]V_sma3nz*")
_MEAN_PITCH = ("F0semitoneFrom27.5Hz_sma3nz_amean", "F0final_sma_amean", "F0_sma_amean")


class Smile:
    """Keeps one engine for all clips, for which the package has no public way.

    Its own calls build an engine for each clip, and take from a tenth to a half longer.
    """

    def __init__(self, rate: int, feature_set: str) -> None:
        opensmile = require("opensmile", "audio")
        if feature_set not in opensmile.FeatureSet.__members__:
            raise unknown("openSMILE feature set", feature_set, opensmile.FeatureSet.__members__)
        with warnings.catch_warnings(action="ignore"):
            smile = opensmile.Smile(opensmile.FeatureSet[feature_set], "func")
        self._names, self._rate = opensmile.config, rate
        source = str(Path(smile.default_config_root, self._names.EXTERNAL_INPUT_CONFIG))
        self._engine = smile._smile(smile._options() | {"source": source, "sampleRate": rate, "nBits": 16})
        weakref.finalize(self, self._engine.free)
        self.columns = tuple(smile.feature_names)
        self._pitch = np.isin(self.columns, _MEAN_PITCH)
        self._need_voice = np.array([any(fnmatchcase(c, glob) for glob in _NEED_VOICE) for c in self.columns])

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        padded = np.pad(signal, (0, max(self._rate // 10 - len(signal), 0)))
        values = self._run((padded * 32768).astype(np.int16))
        if (values[self._pitch] == 0).any():
            values[self._need_voice] = np.nan
        return values

    def _run(self, samples: np.ndarray) -> np.ndarray:
        engine, source = self._engine, self._names.EXTERNAL_SOURCE_COMPONENT
        rows = [np.full(len(self.columns), np.nan)]
        engine.external_sink_set_callback_ex(
            self._names.EXTERNAL_OUTPUT_COMPONENT, lambda data, _: rows.append(data.flatten())
        )
        try:
            engine.external_audio_source_write_data(source, samples.tobytes())
            engine.external_audio_source_set_eoi(source)
            engine.run()
        finally:
            engine.reset()
            # The engine would keep every clip's callback, and the values with it.
            engine._callbacks.clear()
        return rows[-1]
