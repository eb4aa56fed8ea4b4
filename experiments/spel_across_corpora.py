"""Self-pacing between CREMA-D and Berlin, on the six emotions that they share.

    python experiments/spel_across_corpora.py FOLDER [--uneven]

Each half of the target's speakers is the pool in turn, and the other half the test. `--uneven` adds pools
that are 70% one class or lack one; a skewed pool is scored on a test set skewed alike. Needs EVOFS_DATA.
Finished trials are kept in FOLDER, so a second call only prints.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from evofs import MCGPEnsembleClassifier, SPELClassifier
from evofs.core.metrics import accuracy, uar
from evofs.core.tasks import Runner
from evofs.data.source import Source
from evofs.spel.linear import LinearClassifier
from evofs.spel.views import take
from evofs.workflows.extract import load_table

EMOTIONS = ["anger", "disgust", "fear", "happiness", "neutral", "sadness"]
LAYERS = ["layer2", "layer3", "layer4"]
MEMBERS = [
    ("mcgp", MCGPEnsembleClassifier(), "egemaps"),
    *((view, LinearClassifier(), view) for view in ["egemaps", *LAYERS]),
]
PRESETS = {"default": {}, "paper": {"preset": "paper", "step_size": 50, "n_steps": 3}}
MOST_POOL_ROWS = 1000


def load(corpus: str, runner: Runner) -> tuple[dict, np.ndarray, np.ndarray]:
    dataset = load_table(Source(db=corpus), "egemaps+whisper-base", runner)[0]
    dataset = dataset.take(dataset.rows["label"].isin(EMOTIONS))
    table = dataset.features
    views = {layer: table.filter(like=f".{layer}_").to_numpy() for layer in LAYERS}
    views["egemaps"] = table.loc[:, ~table.columns.str.startswith("whisper")].to_numpy()
    return views, dataset.rows["label"].to_numpy(str), dataset.rows["group"].to_numpy(str)


def drawn(rows: np.ndarray, y: np.ndarray, pool: str, emotion: str) -> np.ndarray:
    rows = np.random.default_rng(0).permutation(rows)
    own, others = rows[y[rows] == emotion], rows[y[rows] != emotion]
    if pool == "skewed":
        return np.random.default_rng(0).permutation(np.concatenate([own, others[: round(len(own) * 3 / 7)]]))
    return others if pool == "lacking" else rows


def trial(corpora: dict, task: tuple) -> dict:
    source, target, preset, pool_kind, emotion, half = task
    (views, y, groups), (target_views, target_y, target_groups) = corpora[source], corpora[target]
    speakers = np.unique(target_groups)
    train = np.arange(len(y))
    if source == target:
        train = np.flatnonzero(np.isin(groups, speakers[: round(0.6 * len(speakers))]))
        speakers = speakers[round(0.6 * len(speakers)) :]
    pool, test = (np.flatnonzero(np.isin(target_groups, speakers[side::2])) for side in (half, 1 - half))
    pool = drawn(pool, target_y, pool_kind, emotion)[:MOST_POOL_ROWS]
    test = drawn(test, target_y, pool_kind, emotion) if pool_kind == "skewed" else test
    model = SPELClassifier(MEMBERS, random_state=0, **PRESETS[preset]).fit(
        take(views, train),
        y[train],
        groups[train],
        unlabelled=take(target_views, pool),
        unlabelled_groups=target_groups[pool],
        watched=take(target_views, test),
    )
    scores = {}
    for stage in ("before", "rescaled", "after"):
        answers = model.watched_.get(stage, model.watched_["before"])
        predicted = model.classes_[model.average_(answers).argmax(axis=1)]
        scores |= {
            f"{stage} uar": uar(target_y[test], predicted),
            f"{stage} accuracy": accuracy(target_y[test], predicted),
        }
    return scores


def tasks(uneven: bool) -> list[tuple]:
    across = [("crema-d", "berlin"), ("berlin", "crema-d")]
    within = [("crema-d", "crema-d"), ("berlin", "berlin")]
    whole = [
        (*pair, preset, "whole", "", half)
        for pair in across + within
        for preset in PRESETS
        for half in (0, 1)
    ]
    return whole + [
        (*pair, "default", pool, emotion, turn % 2)
        for pair in (across + within) * uneven
        for pool in ("skewed", "lacking")
        for turn, emotion in enumerate(EMOTIONS)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--uneven", action="store_true")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    corpora = {corpus: load(corpus, Runner(options.jobs)) for corpus in ("crema-d", "berlin")}
    planned = tasks(options.uneven)
    runner = Runner(options.jobs, checkpoints=options.folder)
    scores = 100 * pd.DataFrame(
        runner.map("trials", trial, {str(task): task for task in planned}, corpora).values()
    )
    scores.index = pd.MultiIndex.from_tuples(
        planned, names=["source", "target", "preset", "pool", "class", "half"]
    )
    print(scores.round(1).to_string(), end="\n\n")
    conditions = scores.groupby(["source", "target", "preset", "pool"], sort=False)
    gains = pd.DataFrame(
        {
            f"worst {name} gain": scores[f"after {name}"] - scores[f"before {name}"]
            for name in ("uar", "accuracy")
        }
    )
    print(conditions.mean().join(gains.groupby(conditions.keys).min()).round(1).to_string())


if __name__ == "__main__":
    main()
