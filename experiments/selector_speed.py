"""Time the default selector. Run it on an idle machine.

    python experiments/selector_speed.py rfe TABLES        # one fit per table, beside scikit-learn's RFE
    python experiments/selector_speed.py genetic TABLES    # on berlin-egemaps; needs sklearn-genetic-opt
    python experiments/selector_speed.py size              # time, cores and memory on large random tables

TABLES is as for selector_quality.py. Fits see the standardised training part of the first fold, on one
thread, after a warm-up.
"""

import argparse
import json
import multiprocessing
import resource
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from threadpoolctl import threadpool_limits
from timed.clock import seconds
from timed.plain import rfe

from evofs import MCGPSelector
from evofs.core.splits import grouped_folds
from evofs.selection.scaling import Scaler

SHAPES = [(535, 6373), (5350, 6373), (500, 60_000), (100_000, 500)]
Examples = tuple[np.ndarray, np.ndarray, np.ndarray | None]


def time_evofs(examples: Examples, budget: int, n_jobs: int = 1) -> float:
    """The mean over three seeds, since a search may stop early."""
    selectors = [MCGPSelector(budget, random_state=seed, n_jobs=n_jobs) for seed in range(3)]
    return seconds(lambda: [selector.fit(*examples) for selector in selectors]) / len(selectors)


def time_rfe(examples: Examples, budget: int) -> float:
    return seconds(lambda: rfe(budget).fit(*examples[:2]))


def time_genetic(examples: Examples, budget: int) -> float:
    """sklearn-genetic-opt's default search, around about the cheapest classifier that it can be given."""
    from sklearn_genetic import GAFeatureSelectionCV

    X, y, groups = examples
    classifier = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3)
    folds = grouped_folds(y, groups, 3, 0)
    search = GAFeatureSelectionCV(
        classifier, cv=folds, scoring="balanced_accuracy", max_features=budget, verbose=False
    )
    return seconds(lambda: search.fit(X, y))


def training_part(path: Path) -> Examples:
    table = pd.read_parquet(path)
    y = pd.factorize(table.pop("label"))[0]
    groups = table.pop("group").to_numpy() if "group" in table else None
    rows = grouped_folds(y, groups, 5 if groups is None else 10, 0)[0][0]
    X = table.to_numpy(float)[rows]
    return Scaler.fit(X).transform(X), y[rows], None if groups is None else groups[rows]


def random_table(n_rows: int, n_columns: int) -> Examples:
    """Seven classes, which shift up to a hundred of the columns a little."""
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n_rows, n_columns)), rng.integers(7, size=n_rows)
    for column in X.T[:100]:
        column += rng.normal(0, 0.3, 7)[y]
    return X, y, None


def beside(peer: Callable[[Examples, int], float], folder: Path, only: str | None = None) -> None:
    budgets, times = json.loads((folder / "budgets.json").read_text()), {}
    time_evofs(random_table(70, 9), 3)
    for name in [only] if only else budgets:
        examples = training_part(folder / f"{name}.parquet")
        with threadpool_limits(1):
            times[name] = {
                "evofs": time_evofs(examples, budgets[name]),
                "peer": peer(examples, budgets[name]),
            }
    table = pd.DataFrame(times).T
    table.loc["total"] = table.sum()
    print(table.assign(ratio=table["peer"] / table["evofs"]).round(2))


def measure_size(shape: tuple[int, int]) -> dict[str, float]:
    time_evofs(random_table(70, 9), 3)
    examples = random_table(*shape)
    one, two = time_evofs(examples, 50), time_evofs(examples, 50, n_jobs=2)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return {
        "table MB": examples[0].nbytes / 1e6,
        "peak MB": peak,
        "1 core": one,
        "2 cores": two,
        "gain": one / two,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=["rfe", "genetic", "size"])
    parser.add_argument("tables", type=Path, nargs="?")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.part == "size":
        # A process for each shape, so that each has its own peak memory.
        with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
            print(pd.DataFrame(pool.map(measure_size, SHAPES, chunksize=1), index=map(str, SHAPES)).round(2))
    elif args.part == "rfe":
        beside(time_rfe, args.tables)
    else:
        beside(time_genetic, args.tables, only="berlin-egemaps")


if __name__ == "__main__":
    main()
