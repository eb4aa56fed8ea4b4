import numpy as np
import opensmile
import pytest

from evofs.acoustics import measure, smile
from evofs.acoustics.measure import measurer_for
from evofs.acoustics.recipes import Recipe, built_in, load_recipes
from evofs.acoustics.signals import signal_features
from evofs.core.errors import EvofsError


def test_praat_finds_what_was_put_in(voice):
    signal = voice(pitch=200)
    features = signal_features(signal, 16000, "praat45")
    assert len(features) == 45 and features.notna().all()
    assert features["pitch_mean"] == pytest.approx(200, abs=0.5)
    assert features["rms"] == pytest.approx(np.sqrt(np.mean(signal**2)), rel=1e-4)
    assert features["intensity_mean"] == pytest.approx(20 * np.log10(features["rms"] / 2e-5), abs=0.5)
    assert features["jitter"] < 0.001 and features["voiced_fraction"] == 1
    power = 1 / np.arange(1, 20) ** 2
    assert features["spectral_centroid"] == pytest.approx(
        np.average(np.arange(1, 20) * 200, weights=power), 0.02
    )


@pytest.mark.parametrize(
    ("name", "theirs", "width"),
    [
        ("egemaps", "eGeMAPSv02", 88),
        ("gemaps", "GeMAPSv01b", 62),
        ("compare", "ComParE_2016", 6373),
        ("is09", "IS09", 384),
        ("is10", "IS10", 1582),
        ("emobase", "emobase", 988),
    ],
)
def test_opensmile_values_equal_the_package(voice, monkeypatch, name, theirs, width):
    expected = opensmile.Smile(opensmile.FeatureSet[theirs], "func").process_signal(voice(), 16000).iloc[0]
    monkeypatch.setattr(smile, "_CLIPS_PER_ENGINE", 2)
    ours = measurer_for(load_recipes(name)[0], None)
    # An earlier clip must leave no trace, in the same engine or in the next.
    ours(voice(pitch=220, seconds=0.3))
    assert len(ours.columns) == width
    for _ in range(2):
        assert dict(zip(ours.columns, ours(voice()), strict=True)) == expected.to_dict()


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("praat45", "pitch_(mean|min|max|range|std)"),
        ("is09", "pcm_RMSenergy_sma_(amean|max|stddev)$"),
        ("egemaps", "F0semitone.*_(amean|stddevNorm)$"),
    ],
)
def test_a_clip_in_pieces_has_the_extremes_and_deviations_of_the_whole(monkeypatch, name, columns):
    glide = np.cumsum(np.linspace(110, 260, 48000)) / 16000
    signal = np.linspace(0.05, 0.4, 48000) * sum(np.sin(2 * np.pi * k * glide) / k for k in range(1, 9))
    whole = signal_features(signal, 16000, name).filter(regex=columns)
    monkeypatch.setattr(measure, "PIECE_SECONDS", 1)
    assert len(whole) > 1
    np.testing.assert_allclose(signal_features(signal, 16000, name)[whole.index], whole, rtol=0.06)


@pytest.mark.parametrize(
    ("name", "pitch", "loudness"),
    [
        ("praat45", "pitch_mean", "rms"),
        ("egemaps", "F0semitoneFrom27.5Hz_sma3nz_amean", "loudness_sma3_amean"),
        ("compare", "F0final_sma_amean", "pcm_RMSenergy_sma_amean"),
        ("is09", "F0_sma_amean", "pcm_RMSenergy_sma_amean"),
    ],
)
def test_without_voice_pitch_is_missing_and_not_zero(name, pitch, loudness):
    features = signal_features(np.random.default_rng(0).normal(0, 0.05, 8000), 16000, name)
    assert np.isnan(features[pitch]) and features[loudness] > 0


def test_full_scale_loud_integer_and_stereo_signals_agree(voice):
    loud = 4 * voice()
    integers = (loud * 32768).clip(-32768, 32767).astype(np.int16)
    expected = signal_features(integers / 32768, 16000, "egemaps")
    for signal in (loud, loud.clip(-1, 1), integers, np.c_[integers, integers]):
        assert signal_features(signal, 16000, "egemaps").equals(expected)


def test_floats_on_the_scale_of_integers_are_refused_and_not_clipped(voice):
    for signal in (voice() * 32768, np.r_[voice(), np.nan]):
        with pytest.raises(EvofsError, match="not numbers, or lie far outside"):
            signal_features(signal, 16000, "praat45")


def test_a_loop_over_signals_sets_each_feature_set_up_once(voice, monkeypatch):
    first = signal_features(voice(), 16000, "praat45+is09")
    monkeypatch.delattr(measure, "measurer_for")
    assert signal_features(voice(), 16000, "praat45+is09").equals(first)


def test_a_clip_shorter_than_the_window_is_padded(voice):
    features = signal_features(voice(seconds=0.065), 16000, "praat45+egemaps")
    assert np.isfinite(features[["intensity_mean", "mfcc1_mean", "loudness_sma3_amean"]]).all()


def test_a_rate_keeps_a_high_call(tmp_path):
    call = 0.3 * np.sin(2 * np.pi * 12000 * np.arange(22050) / 44100)
    assert signal_features(call, 44100, "praat45@44100")["spectral_centroid"] == pytest.approx(12000, 0.01)


def test_an_edited_recipe_and_joined_sets(tmp_path, voice):
    text = built_in()["praat45"].read_text().replace("= 75", "= 60") + 'columns = ["pitch_m*"]\n'
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8-sig")
    names = f"{tmp_path / 'mine.toml'}+praat45+is09"
    features = signal_features(voice(pitch=65), 16000, names)
    assert len(features) == 4 + 45 + 384 and features.index.is_unique
    assert features["mine.pitch_mean"] == pytest.approx(65, abs=1)
    assert [Recipe.from_state(each.to_state()) for each in load_recipes(names)] == load_recipes(names)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a `kind`"),
        ("kind = praat", "not TOML"),
        ('kind = "prat"', "Did you mean 'praat'"),
        ('kind = "praat"\npitch_flor = 60', "Did you mean 'pitch_floor'"),
        ('kind = "praat"\nrate = "fast"', "such as 16000"),
        ('kind = "praat"\nrate = 16', "from 8,000"),
        ('kind = "praat"\npitch_floor = 900', "pitch_floor < pitch_ceiling"),
        ('kind = "praat"\ncolumns = ["pitch_*", "x*"]', r"'x\*' .* matches none"),
        ('kind = "praat"\ncolumns = []', "keeps no columns"),
        ('kind = "opensmile"\nfeature_set = "IS9"', "Did you mean 'IS09'"),
    ],
)
def test_a_faulty_recipe_names_its_fault(tmp_path, voice, text, cause):
    (tmp_path / "r.toml").write_text(text)
    with pytest.raises(EvofsError, match=cause):
        signal_features(voice(), 16000, str(tmp_path / "r.toml"))


def test_a_misspelt_set():
    with pytest.raises(EvofsError, match="Did you mean 'egemaps'"):
        load_recipes("praat45+egemap")
