"""Multi-label detection on long recordings mixed from ESC-10.

python experiments/spel_detection.py $EVOFS_DATA/esc10 FOLDER

Training recordings use the source clips of ESC-10's folds 1 to 3, the pool fold 4 and the test fold 5. Pool
and test have a louder, brighter background, and other class shares. An interrupted run resumes.
"""

import argparse
import json
import wave
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from evofs.core.tasks import Runner
from evofs.data.audio import read_audio
from evofs.workflows.spel import spel

RATE = 16000
SECONDS = 30
EVENT_SECONDS = 2
# Source folds, recordings, the background's level and its low-pass pole.
PARTS = {"train": ("123", 100, 0.01, 0.95), "pool": ("4", 40, 0.03, 0.5), "test": ("5", 80, 0.03, 0.5)}


def loudest_stretch(path: Path) -> np.ndarray:
    samples, length = read_audio(path, RATE), EVENT_SECONDS * RATE
    energy = np.cumsum(samples.astype(float) ** 2)
    stretch = samples[(energy[length:] - energy[:-length]).argmax() :][:length]
    return stretch / stretch.std()


def mix(
    events: dict[str, list], shares: np.ndarray, level: float, pole: float, rng
) -> tuple[np.ndarray, list]:
    background = lfilter([1], [1, -pole], rng.normal(size=SECONDS * RATE))
    samples, marks = level * background / background.std(), []
    for name in rng.choice(list(events), rng.integers(2, 6), p=shares):
        event, start = (
            events[name][rng.integers(len(events[name]))],
            rng.integers((SECONDS - EVENT_SECONDS) * RATE),
        )
        samples[start : start + len(event)] += 0.04 * 10 ** rng.uniform(-0.3, 0.3) * event
        marks.append((start / RATE, start / RATE + EVENT_SECONDS, name))
    return samples, sorted(marks)


def write_part(corpus: Path, folder: Path, role: str, rng) -> None:
    folds, count, level, pole = PARTS[role]
    classes = sorted(path for path in corpus.iterdir() if path.is_dir())
    events = {
        each.name: [loudest_stretch(clip) for clip in sorted(each.glob(f"[{folds}]-*"))] for each in classes
    }
    shares = np.ones(len(classes)) if role == "train" else 0.75 ** np.arange(len(classes))
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        samples, marks = mix(events, shares / shares.sum(), level, pole, rng)
        with wave.open(str(folder / f"{role}{number:03}.wav"), "wb") as file:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
            file.writeframes((32767 * samples.clip(-1, 1)).astype("<i2").tobytes())
        if role != "pool":
            pd.DataFrame(marks).to_csv(folder / f"{role}{number:03}.txt", sep="\t", header=False, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    folder = options.folder
    for seed, role in enumerate(PARTS):
        if len(list((folder / role).glob("*.wav"))) < PARTS[role][1]:
            write_part(options.corpus, folder / role, role, np.random.default_rng(seed))
    result = spel(
        folder / "train",
        unlabelled=folder / "pool",
        test=folder / "test",
        fully_annotated=True,
        prior="pool",
        runner=Runner(options.jobs),
        out=folder / "run",
        resume=True,
    )
    print(
        json.dumps(
            {
                key: result[key]
                for key in ("protocol", "before", "rescaled", "after", "members", "mcnemar", "notes")
            },
            indent=1,
        )
    )


if __name__ == "__main__":
    main()
