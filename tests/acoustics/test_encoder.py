import numpy as np
import pytest
import torch
import transformers

from evofs.acoustics.cache import Cache
from evofs.acoustics.recipes import load_recipes
from evofs.acoustics.signals import signal_features
from evofs.core.errors import EvofsError


def pooled(layers):
    return np.concatenate([np.r_[layer[0].mean(0), layer[0].std(0, correction=0)] for layer in layers])


def save_whisper(folder):
    torch.manual_seed(0)
    sizes = {f"{side}_{key}": 2 for side in ("encoder", "decoder") for key in ("layers", "attention_heads")}
    config = transformers.WhisperConfig(d_model=8, encoder_ffn_dim=8, decoder_ffn_dim=8, **sizes)
    model = transformers.WhisperModel(config).eval()
    model.save_pretrained(folder)
    transformers.WhisperFeatureExtractor().save_pretrained(folder)
    return model


@torch.inference_mode()
def test_whisper_equals_transformers_on_a_full_window(tmp_path, voice):
    model, signal = save_whisper(tmp_path / "tiny"), voice(seconds=30)
    inputs = transformers.WhisperFeatureExtractor()(signal, sampling_rate=16000, return_tensors="pt")
    expected = pooled(model.encoder(**inputs, output_hidden_states=True).hidden_states)
    features = signal_features(signal, 16000, f"hf:{tmp_path / 'tiny'}")
    assert list(features.index[[0, -1]]) == ["tiny.layer0_mean_0", "tiny.layer2_std_7"]
    np.testing.assert_allclose(features, expected, atol=1e-5)


def test_short_long_and_half_silent_clips_give_finite_values(tmp_path, voice):
    save_whisper(tmp_path)
    for signal in (voice(seconds=0.07), np.r_[voice(seconds=1), np.zeros(31 * 16000)]):
        assert np.isfinite(signal_features(signal, 16000, f"hf:{tmp_path}")).all()
    with pytest.raises(EvofsError, match="takes audio at 16000"):
        signal_features(voice(), 16000, f"hf:{tmp_path}@44100")
    with pytest.raises(EvofsError, match="device 'abacus'"):
        signal_features(voice(), 16000, f"hf:{tmp_path}", device="abacus")


@pytest.mark.parametrize("family", ["Wav2Vec2", "Hubert", "WavLM"])
def test_wav2vec_and_its_relatives_equal_transformers(tmp_path, voice, family):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    config = getattr(transformers, f"{family}Config")(conv_dim=[8] * 7, **sizes)
    model, prepare = (
        transformers.AutoModel.from_config(config).eval(),
        transformers.Wav2Vec2FeatureExtractor(),
    )
    model.save_pretrained(tmp_path)
    prepare.save_pretrained(tmp_path)
    with torch.inference_mode():
        inputs = prepare(voice(), sampling_rate=16000, return_tensors="pt")
        expected = pooled(model(**inputs, output_hidden_states=True).hidden_states)
    np.testing.assert_allclose(signal_features(voice(), 16000, f"hf:{tmp_path}"), expected, atol=1e-5)


def test_new_weights_in_a_folder_get_a_new_cache(tmp_path):
    (tmp_path / "model.safetensors").write_text("old")
    [recipe] = load_recipes(f"hf:{tmp_path}")
    before = Cache.of(recipe)
    (tmp_path / "model.safetensors").write_text("newer")
    assert Cache.of(recipe) != before


def test_a_folder_without_a_model(tmp_path, voice):
    with pytest.raises(EvofsError, match="could not be loaded"):
        signal_features(voice(), 16000, f"hf:{tmp_path}")
