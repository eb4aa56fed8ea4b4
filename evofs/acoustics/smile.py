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
# An engine keeps every clip's callback, and the values with it.
_CLIPS_PER_ENGINE = 100


class Smile:
    """Drives openSMILE's own binding, so that one engine serves many clips.

    `opensmile.Smile` builds an engine for each clip, and takes from a tenth to a half longer.
    """

    def __init__(self, rate: int, feature_set: str) -> None:
        opensmile = require("opensmile", "audio")
        if feature_set not in opensmile.FeatureSet.__members__:
            raise unknown("openSMILE feature set", feature_set, opensmile.FeatureSet.__members__)
        with warnings.catch_warnings(action="ignore"):
            smile = opensmile.Smile(opensmile.FeatureSet[feature_set], "func")
        self._names, self._rate = opensmile.config, rate
        includes = {
            "source": self._names.EXTERNAL_INPUT_CONFIG,
            "sink": self._names.EXTERNAL_OUTPUT_SINGLE_CONFIG,
            "bufferModeRbConf": "shared/BufferModeRb.conf.inc",
            "frameModeFunctionalsConf": "shared/FrameModeFunctionals.conf.inc",
        }
        options = {name: Path(smile.default_config_root, file) for name, file in includes.items()}
        self._setup = smile.config_path, options | {"sinkLevel": "func", "sampleRate": rate, "nBits": 16}
        self._engine, self._n_clips = require("opensmile.core.lib", "audio").OpenSMILE(), 0
        self._engine.initialize(*self._setup)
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
            self._reset()
        return rows[-1]

    def _reset(self) -> None:
        self._n_clips += 1
        if self._n_clips % _CLIPS_PER_ENGINE:
            self._engine.reset()
        else:
            self._engine.free()
            self._engine.initialize(*self._setup)
