"""Self-pacing on tables whose pool and test rows are distorted, as by another instrument.

    python experiments/spel_on_tables.py FOLDER TABLE [TABLE ...]

A third of each table's rows train, a third are the pool and a third the test. A distortion gives each column
another gain and offset, adds noise, and moves every row towards the first class. An uneven pool's accuracy
weights each class's recall by its share of the pool. Finished trials are kept in FOLDER.
"""

import argparse
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import recall_score
from spel_across_corpora import pool_rows

from evofs import LinearClassifier, MCGPEnsembleClassifier, SPELClassifier
from evofs.core.tasks import Runner
from evofs.data.read import read_source
from evofs.data.source import Source

DISTORTIONS = {"none": 0, "mild": 0.5, "strong": 1.2}
POOLS = ("whole", "lacking", "skewed")
SEEDS = range(4)


def distorted(X: np.ndarray, y: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    centred, width = X - X.mean(axis=0), X.shape[1]
    noise = X.std(axis=0) * (rng.normal(size=width) + 0.6 * rng.normal(size=X.shape))
    gains = np.exp(0.4 * size * rng.normal(size=width))
    return X.mean(axis=0) + gains * centred + size * (noise + 0.7 * centred[y == 0].mean(axis=0))


def trial(tables: dict, task: tuple) -> dict:
    name, distortion, kind, seed = task
    (X, y), rng = tables[name], np.random.default_rng(seed)
    train, pool, test = np.array_split(rng.permutation(len(y)), 3)
    pool = pool[pool_rows(y[pool], kind, seed % (y.max() + 1))]
    changed = distorted(X, y, DISTORTIONS[distortion], rng)
    model = SPELClassifier([MCGPEnsembleClassifier(), LinearClassifier()], random_state=seed)
    model.fit(X[train], y[train], unlabelled=changed[pool], watched=changed[test])
    before, after = (
        100 * recall_score(y[test], model.watched_[stage].argmax(axis=1), average=None)
        for stage in ("before", "after")
    )
    shares = np.bincount(y[pool], minlength=len(before)) / len(pool)
    return {
        "UAR gain": np.mean(after - before),
        "accuracy gain": shares @ (after - before),
        "pool": len(pool),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    read = {path.stem: read_source(Source(path)) for path in options.tables}
    tables = {
        name: (np.asarray(dataset.features, float), pd.factorize(dataset.rows["label"], sort=True)[0])
        for name, dataset in read.items()
    }
    tasks = list(product(tables, DISTORTIONS, POOLS, SEEDS))
    runner = Runner(options.jobs, checkpoints=options.folder)
    done = runner.map("trials", trial, {str(task): task for task in tasks}, tables)
    index = pd.MultiIndex.from_tuples(tasks, names=["table", "distortion", "kind", "seed"])
    found = pd.DataFrame(done.values(), index)
    gains = found.filter(like="gain")
    print("Losses of more than a point:", found[gains.min(axis=1) < -1].round(1).to_string(), sep="\n")
    print(gains.groupby(["distortion", "kind"], sort=False).agg(["mean", "min"]).round(1).to_string())


if __name__ == "__main__":
    main()
