"""45 measures of a voice, by Praat."""

from typing import Any

import numpy as np

from evofs.core.errors import require

_STATISTICS = ("mean", "min", "max", "range", "std")
# Praat's standard arguments: the whole clip, periods of 0.1 to 20 ms, neighbours within a factor of 1.3.
_PERIODS = (0, 0, 0.0001, 0.02, 1.3)
_NO_HARMONICITY = -200


class Praat:
    columns = (
        *("power", "amplitude_mean", "rms", "jitter", "shimmer"),
        *(f"mfcc{number}_mean" for number in range(1, 13)),
        *(f"formant{number}_mean" for number in range(1, 6)),
        *(f"{track}_{name}" for track in ("pitch", "intensity", "harmonicity") for name in _STATISTICS),
        *("pitch_median", "pitch_slope", "voiced_fraction", "voiced_stretches_per_second"),
        *("spectral_centroid", "spectral_spread", "alpha_ratio", "hammarberg_index"),
    )

    def __init__(self, rate: int, pitch_floor: float, pitch_ceiling: float, formant_ceiling: float) -> None:
        self._praat = require("parselmouth", "audio")
        self._call = self._praat.praat.call
        self._rate = rate
        self._floor, self._ceiling, self._formant_ceiling = pitch_floor, pitch_ceiling, formant_ceiling

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        # Praat refuses a sound shorter than its longest window, that of intensity.
        shortfall = max(int(7 / self._floor * self._rate) - len(signal), 0)
        sound = self._praat.Sound(np.pad(signal, (0, shortfall)).astype(float), self._rate)
        pitch = sound.to_pitch_ac(pitch_floor=self._floor, pitch_ceiling=self._ceiling)
        hertz = pitch.selected_array["frequency"]
        harmonicity = sound.to_harmonicity_cc(minimum_pitch=self._floor).values[0]
        return np.r_[
            sound.get_power(),
            sound.values.mean(),
            sound.get_rms(),
            self._perturbation(sound, pitch),
            sound.to_mfcc(number_of_coefficients=12).to_array()[1:].mean(axis=1),
            self._formants(sound),
            _summary(hertz[hertz > 0]),
            _summary(sound.to_intensity(minimum_pitch=self._floor).values[0].clip(min=0)),
            _summary(harmonicity[harmonicity != _NO_HARMONICITY]),
            _melody(pitch, hertz, sound.duration),
            _spectral_shape(sound.to_spectrum()),
        ]

    def _perturbation(self, sound: Any, pitch: Any) -> list[float]:
        pulses = self._call([sound, pitch], "To PointProcess (cc)")
        jitter = self._call(pulses, "Get jitter (local)", *_PERIODS)
        return [jitter, self._call([sound, pulses], "Get shimmer (local)", *_PERIODS, 1.6)]

    def _formants(self, sound: Any) -> list[float]:
        formants = sound.to_formant_burg(time_step=0.01, maximum_formant=self._formant_ceiling)
        return [self._call(formants, "Get mean", number, 0, 0, "hertz") for number in range(1, 6)]


def _summary(track: np.ndarray) -> list[float]:
    if not len(track):
        return [np.nan] * len(_STATISTICS)
    return [track.mean(), track.min(), track.max(), np.ptp(track), track.std()]


def _melody(pitch: Any, hertz: np.ndarray, seconds: float) -> list[float]:
    voiced = hertz > 0
    median = np.median(hertz[voiced]) if voiced.any() else np.nan
    stretches = np.count_nonzero(np.diff(voiced.astype(int), prepend=0) == 1)
    return [median, pitch.get_slope_without_octave_jumps(), voiced.mean(), stretches / seconds]


def _spectral_shape(spectrum: Any) -> list[float]:
    power, hertz = (spectrum.values**2).sum(axis=0), spectrum.xs()

    def band(low: float, high: float) -> np.ndarray:
        return power[(low <= hertz) & (hertz < high)]

    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = [band(50, 1000).sum() / band(1000, 5000).sum(), band(0, 2000).max() / band(2000, 5000).max()]
        return [spectrum.get_centre_of_gravity(), spectrum.get_standard_deviation(), *10 * np.log10(ratios)]
