"""Extraction beside a plain loop over the same libraries, on Berlin, and its memory on CREMA-D.

    EVOFS_DATA=FOLDER python experiments/extraction.py speed egemaps
    EVOFS_DATA=FOLDER python experiments/extraction.py accuracy whisper-base
    EVOFS_DATA=FOLDER python experiments/extraction.py memory egemaps

`speed` uses an empty cache. The others use yours, so set EVOFS_CACHE to an empty folder for `memory`.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from timed import plain
from timed.clock import repeated, seconds
from timed.features import library_name

from evofs.acoustics.extraction import extract_features
from evofs.acoustics.recipes import load_recipes
from evofs.core.tasks import Runner
from evofs.data.read import read_source
from evofs.data.source import Source

JOBS = 2


def speed(name: str) -> None:
    """evofs's time includes starting its processes and loading their libraries. The loop's does not."""
    berlin, [recipe] = read_source(Source(db="berlin")), load_recipes(name)
    with TemporaryDirectory() as cache:
        os.environ["EVOFS_CACHE"] = cache
        first, again = (seconds(lambda: extract_features(berlin, [recipe], Runner(JOBS))) for _ in range(2))
    files, measure = list(berlin.rows["file"]), plain.measurer(recipe.kind, library_name(recipe))
    most = plain.ENCODED_CLIPS if recipe.kind == "encoder" else len(files)
    loop = seconds(lambda: repeated(lambda number: measure(files[number]), len(files), most))
    print(
        f"{name}: plain loop {loop:.1f} s; evofs {first:.1f} s ({loop / first:.2f}×); "
        f"cached {again:.2f} s ({first / again:.0f}× the first)",
        flush=True,
    )


def accuracy(name: str) -> None:
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import balanced_accuracy_score
    from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    berlin = extract_features(read_source(Source(db="berlin")), load_recipes(name), Runner(JOBS))
    labels, speakers = (berlin.rows[role].to_numpy(str) for role in ("label", "group"))
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    table = np.asarray(berlin.features)
    predicted = cross_val_predict(model, table, labels, groups=speakers, cv=LeaveOneGroupOut())
    print(f"{name}: UAR {balanced_accuracy_score(labels, predicted):.1%}, leaving one speaker out")


def resident_bytes(processes: list[psutil.Process]) -> int:
    """Each mapped file counts once. Proportional sizes would shrink when another program maps it too."""
    own, by_file = 0, Counter[str]()
    for process in processes:
        maps = process.memory_maps()
        own += sum(each.anonymous for each in maps)
        by_file |= Counter({each.path: each.rss - each.anonymous for each in maps})
    return own + by_file.total()


def memory(name: str) -> None:
    with TemporaryDirectory() as folder:
        evofs = Path(sys.executable).with_name("evofs")
        options = f"extract --db crema-d --features {name} --jobs {JOBS} --json --out".split()
        command = psutil.Popen([evofs, *options, Path(folder, "table.parquet")], stdout=subprocess.PIPE)
        peak = 0
        while command.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, resident_bytes([command, *command.children(recursive=True)]))
            time.sleep(0.25)
        print(f"{name}: peak {peak / 1e9:.2f} GB\n{command.communicate()[0].decode()}", flush=True)


if __name__ == "__main__":
    measures = {"speed": speed, "accuracy": accuracy, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("features", help="one set, so that it finds no process already started")
    arguments = parser.parse_args()
    measures[arguments.measure](arguments.features)
