"""Score the default selector beside its peers, or beside itself with one part taken out.

    python experiments/selector_quality.py TABLES --study peers
    python experiments/selector_quality.py TABLES --study own      # the same, without the peers
    python experiments/selector_quality.py TABLES --study ablation
    python experiments/selector_quality.py TABLES --study start --share 0.5

TABLES holds NAME.parquet files, with `label` and perhaps `group`, and budgets.json, which gives each name
its most features. Every comparison is a run folder under --out, so the same command continues it.
"""

import argparse
import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import SelectFromModel

from evofs import MCGPSelector
from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.selection.settings import DEFAULT
from evofs.workflows.compare import compare

CLASSIFIERS = ["knn", "nb", "logistic", "svm", "networks"]
VARIANTS = {
    "starting population only": {"generations": 0},
    "no hidden neurons": {"neuron_share": 0},
    "no archive": {"archive": False},
    "no self-adjustment": {"self_adjust": False},
    "no naive Bayes term": {"naive_share": 0},
    "no rank prior": {"rank_price": 0},
    "no Relief ranking": {"rankings": ("logistic",)},
    "no logistic ranking": {"rankings": ("relief",)},
    "four times as long": {"generations": 4 * DEFAULT.generations, "patience": None},
    "that, with no rank prior": {"generations": 4 * DEFAULT.generations, "patience": None, "rank_price": 0},
}


def extra_trees(budget: int) -> SelectFromModel:
    return SelectFromModel(ExtraTreesClassifier(200), threshold=-np.inf, max_features=budget)


STUDIES = {
    "peers": ["mcgp", "mcgp-ens", "rfe", "mrmr", ("extra-trees", extra_trees)],
    "ablation": [
        "mcgp",
        *(
            (name, partial(MCGPSelector, preset=replace(DEFAULT, **change)))
            for name, change in VARIANTS.items()
        ),
    ],
}
STUDIES["own"] = STUDIES["peers"][:2]
STUDIES["start"] = STUDIES["ablation"][:2]


def figures(result: State) -> dict[str, float]:
    """Each method's mean UAR over the four classifiers; then the evolved classifiers beside two of those."""
    found = {row["method"]: row["uar"] for row in result["methods"] if row["method"] != "mcgp-ens"}
    scores = {(row["method"], row["classifier"]): row["uar"] for row in result["scores"]}
    if ("mcgp-ens", "networks") in scores:
        found["the chosen network"] = scores["mcgp", "networks"]
        found["the ensemble"] = scores["mcgp-ens", "networks"]
        found |= {f"{name} on its features": scores["mcgp-ens", name] for name in ("logistic", "svm")}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--study", choices=STUDIES, default="peers")
    parser.add_argument("--share", type=float, default=1.0, help="scale every budget")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--out", type=Path, default=Path("runs/selector"))
    args = parser.parse_args()
    scores = {}
    for name, budget in json.loads((args.tables / "budgets.json").read_text()).items():
        result = compare(
            args.tables / f"{name}.parquet",
            methods=STUDIES[args.study],
            classifiers=CLASSIFIERS,
            max_features=round(budget * args.share),
            repeats=args.repeats,
            runner=Runner(jobs=args.jobs),
            out=args.out / f"{args.study}-{args.share}-{name}",
            resume=True,
        )
        scores[name] = figures(result)
        print(f"{name}: {result['protocol']}", flush=True)
    table = 100 * pd.DataFrame(scores)
    print(table.assign(mean=table.mean(axis=1)).to_string(float_format="{:.1f}".format))


if __name__ == "__main__":
    main()
