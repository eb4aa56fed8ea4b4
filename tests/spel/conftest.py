import wave

import numpy as np
import pytest

RATE = 8000
PITCHES = {"low": 300, "mid": 900, "top": 2200}


@pytest.fixture(scope="session")
def write_tones():
    """Write noise with a tone for each (start, end, class)."""

    def write(path, seconds, events, rng):
        time = np.arange(round(seconds * RATE)) / RATE
        samples = 0.02 * rng.normal(size=len(time))
        for start, end, name in events:
            tone = np.sin(2 * np.pi * PITCHES[name] * rng.uniform(0.95, 1.05) * time)
            samples += 0.2 * tone * ((start <= time) & (time < end))
        path.parent.mkdir(parents=True, exist_ok=True)
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes((32767 * samples).astype("<i2").tobytes())

    return write
