import av
import numpy as np
import pytest
import soundfile


@pytest.fixture(scope="session")
def voice():
    """A vowel-like sound with a known pitch, and nothing above 4 kHz but faint noise."""

    def make(pitch=150, seconds=0.5, rate=16000):
        time = np.arange(round(seconds * rate)) / rate
        harmonics = sum(np.sin(2 * np.pi * pitch * k * time) / k for k in range(1, 4000 // pitch))
        return (0.2 * harmonics + np.random.default_rng(pitch).normal(0, 0.001, len(time))).astype(np.float32)

    return make


@pytest.fixture(scope="session")
def write_audio():
    def write(path, samples, rate=16000, codec="pcm_s16le", title=None):
        samples = np.atleast_2d(samples).astype(np.float32)
        layout = "mono" if len(samples) == 1 else "stereo"
        path.parent.mkdir(parents=True, exist_ok=True)
        if codec == "libmp3lame":  # PyAV's MP3 files misstate the encoder's delay.
            soundfile.write(path, samples.T, rate)
            return str(path)
        with av.open(str(path), "w") as container:
            if title:
                container.metadata["title"] = title
            stream = container.add_stream(codec, rate=rate, layout=layout)
            frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout=layout)
            frame.rate, frame.pts = rate, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
        return str(path)

    return write


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EVOFS_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
