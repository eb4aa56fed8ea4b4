"""The clip length and sample rate that suit a corpus's spectrograms."""

from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.signal import welch

from evofs.data.audio import AudioError, audio_info, read_audio

LONGEST_SECONDS = 30.0
_RATES = (8000, 16000, 32000)
# Power this far below the strongest frequency's is a codec's or resampler's residue.
_EMPTY = 1e-6


def usual_seconds(rows: pd.DataFrame) -> float:
    """A length that holds four clips in five whole."""
    lengths = [
        (audio_info(file)[1] if pd.isna(end) else end) - np.nan_to_num(start)
        for file, start, end in _sample(rows, 200)
    ]
    return float(np.clip(np.ceil(10 * np.quantile(lengths, 0.8)) / 10, 0.5, LONGEST_SECONDS))


def needed_rate(rows: pd.DataFrame) -> int:
    """The lowest rate that holds most clips' sound. Opus decodes at 48 kHz whatever it holds."""
    sample = _sample(rows, 24)
    native = max(audio_info(file)[0] for file, _, _ in sample)
    tops = []
    for file, start, _ in sample:
        with suppress(AudioError):
            wave = read_audio(file, native, start, np.nan_to_num(start) + 5)
            hertz, power = welch(wave, native, nperseg=min(512, len(wave)))
            tops.append(hertz[power > _EMPTY * power.max()].max(initial=0))
    highest = np.quantile([top for top in tops if top] or [native], 0.75)
    # The margin over half the rate is for the skirt of a codec's filter.
    return min(native, next((rate for rate in _RATES if highest <= 0.625 * rate), native))


def _sample(rows: pd.DataFrame, count: int) -> list[list]:
    return rows.reindex(columns=["file", "start", "end"])[:: -(-len(rows) // count)].to_numpy().tolist()
