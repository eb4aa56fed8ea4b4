"""Generated tables and voices, on which no default was chosen. Each file is written once."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import av
import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from evofs.core.storage import atomically

SMALL, LARGE = (300, 40), (2_000, 1_000)
N_CLASSES, N_GROUPS = 4, 20
FEW_CLIPS, MANY_CLIPS = 1, 128


def shape(large: bool) -> tuple[int, int]:
    return LARGE if large else SMALL


@cache
def table(n_rows: int, n_columns: int) -> pd.DataFrame:
    """30 columns bear on the class, of which 10 are mixtures of the others."""
    X, y = make_classification(
        n_rows,
        n_columns,
        n_informative=20,
        n_redundant=10,
        n_classes=N_CLASSES,
        class_sep=1.5,
        random_state=7,
    )
    features = pd.DataFrame((X / X.std(axis=0)).round(5)).add_prefix("f")
    return features.assign(
        label=[f"c{code}" for code in y], group=[f"s{n % N_GROUPS}" for n in range(n_rows)]
    )


def arrays(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    frame = table(n_rows, n_columns)
    return frame.iloc[:, :-2].to_numpy(), *(pd.factorize(frame[role])[0] for role in ("label", "group"))


def made(name: str, write: Callable[[Path], object]) -> Path:
    path = Path("inputs", name)
    if not path.exists():
        with atomically(path) as scratch:
            write(scratch)
    return path


def table_file(n_rows: int, n_columns: int) -> Path:
    return made(f"{n_rows}x{n_columns}.csv", lambda path: table(n_rows, n_columns).to_csv(path, index=False))


def voice(seed: int, seconds: float, rate: int) -> np.ndarray:
    """Syllables with a wavering pitch, which is higher in later classes."""
    rng, time = np.random.default_rng(seed), np.arange(round(seconds * rate)) / rate
    pitch = rng.normal(120 + 25 * (seed % N_CLASSES), 15) * (1 + 0.1 * np.sin(rng.uniform(3, 9) * time))
    phase = 2 * np.pi * np.cumsum(pitch) / rate
    vowel = sum(rng.uniform(0.3, 1) * np.sin(k * phase) / k for k in range(1, 16))
    syllables = (np.sin(rng.uniform(15, 25) * time) + 0.5).clip(0, 1)
    return (0.2 * vowel * syllables + rng.normal(0, 0.005, len(time))).astype(np.float32)


def recording(name: str, seed: int, seconds: float, rate: int = 16000, codec: str = "pcm_s16le") -> Path:
    def write(path: Path) -> None:
        frame = av.AudioFrame.from_ndarray(voice(seed, seconds, rate)[None], format="fltp", layout="mono")
        frame.rate, frame.pts = rate, 0
        with av.open(str(path), "w") as container:
            stream = container.add_stream(codec, rate=rate, layout="mono")
            container.mux([*stream.encode(frame), *stream.encode(None)])

    return made(name, write)


def clips(count: int) -> Path:
    """A folder with a subfolder for each class, of clips that last two seconds."""
    paths = [recording(f"clips-{count}/c{n % N_CLASSES}/{n}.wav", n, 2) for n in range(count)]
    return paths[0].parent.parent
