"""Frozen pretrained speech encoders: the mean and deviation over time of every layer."""

from contextlib import suppress
from typing import Any

import numpy as np

from evofs.core.errors import EvofsError, require

# Whisper's positions end here, and attention's memory grows with the square of it.
_WINDOW_SECONDS = 30


class Encoder:
    def __init__(self, rate: int, model: str, revision: str, device: str | None) -> None:
        self._torch = require("torch", "deep")
        self._rate = rate
        self._device = device or ("cuda" if self._torch.cuda.is_available() else "cpu")
        self._prepare, self._model = _load(model, revision or None)
        if self._prepare.sampling_rate != rate:
            raise EvofsError(f"{model} takes audio at {self._prepare.sampling_rate} Hz. Set that rate.")
        try:
            self._model.to(self._device)
        except (RuntimeError, AssertionError) as error:
            raise EvofsError(f"The device {self._device!r} cannot be used: {error}") from error
        n_layers, _, width = self._pooled(np.zeros(rate // 2, np.float32)).shape
        self.columns = tuple(
            f"layer{layer}_{statistic}_{unit}"
            for layer in range(n_layers)
            for statistic in ("mean", "std")
            for unit in range(width)
        )

    def __call__(self, signal: np.ndarray) -> np.ndarray:
        return self._pooled(np.pad(signal, (0, max(self._rate // 5 - len(signal), 0)))).ravel()

    def _pooled(self, signal: np.ndarray) -> np.ndarray:
        """Return (layers, 2, units). The windows are equally long, so their moments weigh the same."""
        windows = np.array_split(signal, -(-len(signal) // (_WINDOW_SECONDS * self._rate)))
        # A GPU's convolutions would otherwise round to 10 bits, and share a cache with exact values.
        with self._torch.inference_mode(), self._torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            moments = np.stack([self._moments(window) for window in windows])
        means, variances = moments[:, :, 0], moments[:, :, 1]
        return np.stack([means.mean(axis=0), np.sqrt(variances.mean(axis=0) + means.var(axis=0))], axis=1)

    def _moments(self, window: np.ndarray) -> np.ndarray:
        inputs = self._prepare(window, sampling_rate=self._rate, padding=False, return_tensors="pt")
        inputs = inputs.to(self._device)
        if self._model.config.model_type == "whisper":
            layers = self._whisper_layers(inputs["input_features"])
        else:
            layers = self._model(**inputs, output_hidden_states=True).hidden_states
        frames = self._torch.cat(layers).float()
        means = frames.mean(dim=1, keepdim=True)
        return self._torch.cat([means, (frames - means).square().mean(dim=1, keepdim=True)], 1).cpu().numpy()

    def _whisper_layers(self, mels: Any) -> list[Any]:
        """Run the encoder on the clip's own length. Its own forward method insists on 30 seconds."""
        encoder, gelu = self._model, self._torch.nn.functional.gelu
        frames = gelu(encoder.conv2(gelu(encoder.conv1(mels)))).transpose(1, 2)
        layers = [(frames + encoder.embed_positions.weight[: frames.shape[1]]).contiguous()]
        for layer in encoder.layers:
            layers.append(layer(layers[-1], None))
        return [*layers[:-1], encoder.layer_norm(layers[-1])]


def _from_disk_or_hub(loader: Any, name: str, **options: Any) -> Any:
    """A pinned revision never changes, and asking the hub about it costs half a minute when offline."""
    with suppress(OSError):
        return loader.from_pretrained(name, local_files_only=True, **options)
    return loader.from_pretrained(name, **options)


def _load(name: str, revision: str | None) -> tuple[Any, Any]:
    transformers = require("transformers", "deep")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options = {"revision": revision, "trust_remote_code": False}
    try:
        prepare = _from_disk_or_hub(transformers.AutoFeatureExtractor, name, **options)
        model = _from_disk_or_hub(transformers.AutoModel, name, dtype="float32", **options)
    except Exception as error:  # Each file format and the hub's client have error types of their own.
        raise EvofsError(f"{name} could not be loaded as a speech encoder: {error}") from error
    if not hasattr(prepare, "sampling_rate"):
        raise EvofsError(f"{name} is not a model of audio.")
    return prepare, (model.get_encoder() if model.config.is_encoder_decoder else model).eval()
