import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import get_window

from evofs.nets import store
from evofs.nets.spectrogram import Spectrogram, mel_filters


def tone(hertz, rate=16000, seconds=1.0):
    return (0.5 * np.sin(2 * np.pi * hertz * np.arange(round(rate * seconds)) / rate)).astype(np.float32)


def test_stft_equals_the_papers_formula():
    wave = np.random.default_rng(0).uniform(-0.5, 0.5, 16000).astype(np.float32)
    real, imaginary = Spectrogram(16000, 1, mels=None)([wave])[0].astype(float)
    window = np.pad(get_window("hann", 512), 256)
    for frame in (0, 100, 250):
        expected = np.fft.rfft(np.pad(wave, 512)[64 * frame :][:1024] * window)
        np.testing.assert_allclose(real[:, frame] + 1j * imaginary[:, frame], expected, atol=0.01)


@pytest.mark.parametrize(("rate", "seconds", "frames"), [(16000, 4, 512), (48000, 8, 618)])
def test_paper_images_have_the_published_size_and_range(rate, seconds, frames):
    images = Spectrogram(rate, seconds, frames=frames)([tone(440, rate), tone(900, rate, 9)])
    assert images.shape == (2, 1, 256, frames)
    assert images.min(axis=(1, 2, 3)).tolist() == [-1, -1]
    assert images.max(axis=(1, 2, 3)).tolist() == [1, 1]


@pytest.mark.parametrize("hertz", [300, 1000, 5000])
def test_a_tone_lands_in_its_mel_band(hertz):
    band = Spectrogram.compact(16000, 1)([tone(hertz)])[0, 0].mean(axis=1).argmax()
    assert abs(band + 1 - 65 * np.log10(1 + hertz / 700) / np.log10(1 + 8000 / 700)) < 1


@pytest.mark.parametrize("rate", [8000, 16000, 48000])
def test_no_mel_band_is_empty(rate):
    np.testing.assert_allclose(mel_filters(rate, 1024, 256).sum(axis=1), 1)


@given(st.integers(1, 9000), st.sampled_from([0.0, 1e-6, 1.0]), st.booleans())
def test_any_length_or_level_gives_a_finite_image_of_one_shape(length, level, paper):
    spectrogram = Spectrogram(8000, 0.5, frames=40) if paper else Spectrogram.compact(8000, 0.5)
    images = spectrogram([np.full(length, level, np.float32)])
    assert images.shape == (1, *spectrogram.shape)
    assert np.isfinite(images).all()


def test_an_image_does_not_depend_on_its_batch():
    spectrogram = Spectrogram(16000, 1)
    np.testing.assert_array_equal(spectrogram([tone(440)])[0], spectrogram([tone(440), tone(90) / 99])[0])


def test_images_that_outgrow_memory_are_mapped(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MEMORY_BYTES", 1000)
    assert not isinstance(store.allocate_images((5, 1, 10, 10), tmp_path), np.memmap)
    assert isinstance(store.allocate_images((6, 1, 10, 10), tmp_path), np.memmap)
