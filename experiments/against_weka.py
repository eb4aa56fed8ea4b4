"""The five classifiers beside Debian's Weka: agreement, accuracy and CPU time in 3-fold cross-validation.

    python experiments/against_weka.py TABLE.parquet... [--only rules.JRip ...]

A table has a `label` column, perhaps a `group` column, and numeric features.
"""

import argparse
import re
import resource
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import arff
import numpy as np
import pandas as pd

from evofs.baselines.classifiers import LWL, VFI, DecisionTable, HyperPipes, JRip
from evofs.core.splits import grouped_folds

JAR = Path("/usr/share/java/weka.jar")
PAIRS = {
    "misc.HyperPipes": HyperPipes(),
    "misc.VFI": VFI(),
    "lazy.LWL": LWL(),
    "rules.DecisionTable": DecisionTable(),
    "rules.JRip": JRip(random_state=0),
}


def weka_probabilities(name: str, X: np.ndarray, test: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Train the Weka classifier with its defaults, and return what it prints for the test rows."""
    attributes = [(f"x{column}", "NUMERIC") for column in range(X.shape[1])]
    header = {"relation": "r", "attributes": [*attributes, ("y", [str(label) for label in np.unique(y)])]}
    command = ["java", "-cp", str(JAR), f"weka.classifiers.{name}", "-t", "train.arff", "-T", "test.arff"]
    with TemporaryDirectory() as folder:
        for file, rows, labels in (("train.arff", X, y), ("test.arff", test, [y[0]] * len(test))):
            data = [[*row, str(label)] for row, label in zip(rows.tolist(), labels, strict=True)]
            Path(folder, file).write_text(arff.dumps(header | {"data": data}))
        printed = subprocess.check_output([*command, "-p", "0", "-distribution"], cwd=folder, text=True)
    lines = re.findall(r"^ *\d+ .* (\S*,\S*) *$", printed.replace("*", ""), flags=re.MULTILINE)
    return np.array([line.split(",") for line in lines], dtype=float).reshape(len(test), -1)


def weka_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(name: str, X: np.ndarray, test: np.ndarray, y: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    PAIRS[name].fit(X[:, :2], y).predict(test[:, :2])  # compile outside the timing
    start, weka_start = time.process_time(), weka_seconds()
    ours = PAIRS[name].fit(X, y).predict(test)
    seconds = time.process_time() - start
    theirs = weka_probabilities(name, X, test, y)
    return {
        "agreement": 100 * np.mean(theirs[np.arange(len(ours)), ours] == theirs.max(axis=1)),
        "accuracy": 100 * np.mean(ours == truth),
        "Weka accuracy": 100 * np.mean(theirs.argmax(axis=1) == truth),
        "seconds": seconds,
        "Weka seconds": weka_seconds() - weka_start,
    }


def main(paths: list[Path], names: list[str]) -> None:
    rows = {}
    for path in paths:
        table = pd.read_parquet(path)
        y = np.unique(table["label"], return_inverse=True)[1]
        X = table.drop(columns=["label", "group"], errors="ignore").to_numpy(float)
        for fold, (train, test) in enumerate(grouped_folds(y, table.get("group"), 3, seed=0)):
            for name in names:
                rows[name, path.stem, fold] = measure(name, X[train], X[test], y[train], y[test])
    results = pd.DataFrame(rows).T
    for levels in ([0, 1], 0):
        print(results.groupby(level=levels).mean().round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+", choices=PAIRS, default=list(PAIRS))
    arguments = parser.parse_args()
    main(arguments.tables, arguments.only)
