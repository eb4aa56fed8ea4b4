"""A saved `cnn` takes megabytes, so its record keeps each weight's shape, and a formula gives the values."""

import numpy as np

from evofs import SpectrogramClassifier
from evofs.workflows.spel.views import load_view

CHIRPS = [np.sin(rate * np.arange(3000.0) ** 2).astype(np.float32) for rate in (1e-4, 3e-4)]


def answers(record):
    rng, weights = np.random.RandomState(0), {}
    for name, shape in record["shapes"].items():
        values = rng.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))
        weights[name] = np.asarray(1 + values**2 if name.endswith("running_var") else values, np.float32)
    net = SpectrogramClassifier.from_state(record["net"] | {"weights": weights})
    return net.predict_proba(load_view(record["view"]).spectrogram()(CHIRPS))
