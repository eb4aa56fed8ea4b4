import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from evofs.acoustics import measure
from evofs.acoustics.measure import Clip, measure_clip
from evofs.core import limits
from evofs.core.errors import EvofsError
from evofs.data.audio import audio_info, read_audio

CODECS = [
    ("a.wav", "pcm_u8", 0.01),
    ("é b.WAV", "pcm_s16le", 1e-4),
    ("a.wav", "pcm_s24le", 1e-6),
    ("a.wav", "pcm_f32le", 1e-6),
    ("a.wav", "pcm_mulaw", 0.01),
    ("a.flac", "flac", 1e-4),
    ("a.opus", "libopus", 0.05),
    ("a.mp3", "libmp3lame", 0.05),
    ("a.m4a", "aac", 0.05),
]


def sweep(seconds, rate=16000):
    """No stretch of it resembles another, so a wrong position shows."""
    time = np.arange(seconds * rate) / rate
    return 0.5 * np.sin(2 * np.pi * (200 * time + 60 * time**2))


def error(first, second):
    return np.sqrt(np.mean((first[: len(second)] - second) ** 2))


def peak(piece):
    return np.array([piece.max()])


peak.columns = ("peak",)


@pytest.mark.parametrize(("name", "codec", "tolerance"), CODECS)
def test_every_format_gives_the_signal_and_its_segments(tmp_path, write_audio, name, codec, tolerance):
    signal = sweep(6)
    path = write_audio(tmp_path / name, signal, codec=codec)
    assert error(read_audio(path, 16000), signal) < tolerance
    for start, end in [(0.5, 1.0), (4.25, 5.5)]:
        segment = read_audio(path, 16000, start, end)
        assert len(segment) == (end - start) * 16000
        assert error(segment, signal[int(start * 16000) : int(end * 16000)]) < tolerance
    assert audio_info(path)[1] == pytest.approx(6, abs=0.15)


def test_vorbis_from_another_encoder(tmp_path):
    soundfile.write(tmp_path / "a.ogg", sweep(6), 16000)
    assert error(read_audio(tmp_path / "a.ogg", 16000, 4, 5), sweep(6)[64000:80000]) < 0.05


def test_stereo_is_mixed_and_rates_are_converted(tmp_path, write_audio):
    left = sweep(1, 44100)
    path = write_audio(tmp_path / "a.wav", [left, 0 * left], 44100)
    assert error(read_audio(path, 16000), sweep(1) / 2) < 1e-3
    assert error(read_audio(path, 44100), left / 2) < 1e-4


def test_unusable_clips_name_their_cause(tmp_path, write_audio, voice):
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("minutes of the meeting\n" * 20)
    (tmp_path / "lfs.wav").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\n")
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile good.wav\n")
    soundfile.write(tmp_path / "bare.wav", np.empty(0), 16000)
    write_audio(tmp_path / "silent.wav", np.full(8000, 0.01))
    write_audio(tmp_path / "short.wav", voice(seconds=0.05))
    write_audio(tmp_path / "nan.wav", np.full(8000, np.nan), codec="pcm_f32le")
    write_audio(tmp_path / "good.wav", voice())
    causes = {
        ("empty",): "empty",
        ("bare",): "empty",
        ("absent",): "not found",
        ("text",): "not audio",
        ("list",): "not audio",
        ("lfs",): "Git LFS",
        ("silent",): "silent",
        ("short",): "60 ms",
        ("nan",): "not numbers",
        ("good", 9.0, 10.0): "past the end",
        ("good", 0.2, 3.0): "past the end",
    }
    for (name, *times), cause in causes.items():
        assert cause in measure_clip(Clip(str(tmp_path / f"{name}.wav"), *times), peak, 16000).problem


def test_a_long_recording_is_measured_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr(measure, "PIECE_SECONDS", 10)
    second = np.resize([0.25, -0.25], 8000)
    soundfile.write(
        tmp_path / "a.wav", np.r_[np.tile(second, 450), np.tile(2 * second, 150), 0 * second], 8000
    )
    tracemalloc.start()
    measured = measure_clip(Clip(str(tmp_path / "a.wav")), peak, 8000)
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert measured.seconds == 601
    assert measured.values == pytest.approx([0.75 * 0.25 + 0.25 * 0.5])
    assert most < 600 * 8000 * 4 / 4


def test_a_clip_past_the_limit_is_refused_but_its_segments_are_not(tmp_path, write_audio, monkeypatch):
    monkeypatch.setattr(limits, "CLIP_SECONDS", replace(limits.CLIP_SECONDS, most=2))
    path = write_audio(tmp_path / "a.wav", sweep(3))
    with pytest.raises(EvofsError, match="3 seconds of audio, and the limit is 2"):
        read_audio(path, 16000)
    assert len(read_audio(path, 16000, 1, 2)) == 16000


@pytest.mark.parametrize(("name", "codec"), [("a.wav", "pcm_s16le"), ("a.flac", "flac"), ("a.m4a", "aac")])
def test_damaged_audio_is_read_or_refused(tmp_path, write_audio, voice, name, codec):
    path = tmp_path / name
    write_audio(path, voice(seconds=0.2), codec=codec)
    whole = path.read_bytes()

    @given(st.integers(0, 80) | st.integers(0, len(whole)), st.binary(max_size=4), st.booleans())
    def check(place, junk, cut):
        path.write_bytes(whole[:place] + junk + (b"" if cut else whole[place + len(junk) :]))
        measured = measure_clip(Clip(str(path)), peak, 16000)
        assert measured.problem or -1 <= measured.values[0] <= 1

    check()
