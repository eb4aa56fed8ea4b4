import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def planted():
    """Three classes and six speakers. Only the columns named `real…` tell the classes apart."""
    rng = np.random.default_rng(0)
    y, groups = np.arange(180) % 3, np.arange(180) // 30
    X = pd.DataFrame(rng.normal(size=(180, 40)), columns=[f"noise{i}" for i in range(40)])
    for label in range(3):
        X.insert(10 * label, f"real{label}", rng.normal(size=180) + 2.5 * (y == label))
    return X, np.array(["calm", "sad", "angry"])[y], groups
