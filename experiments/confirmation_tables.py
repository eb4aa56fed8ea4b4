"""Write the confirmation tables, on which no default of the selector was chosen.

    python experiments/confirmation_tables.py CREMA_D ESC_10 --out confirmation

ESC_10 has a subfolder per class. The output is a folder that selector_quality.py takes.
"""

import argparse
import json
import os
from pathlib import Path

import pandas as pd
from sklearn import datasets

from evofs.core.tasks import Runner
from evofs.data.source import Source
from evofs.workflows.extract import load_table

BUNDLED = {
    "digits": (datasets.load_digits, 20),
    "breast-cancer": (datasets.load_breast_cancer, 8),
    "wine": (datasets.load_wine, 5),
}


def acoustic(source: Source, features: str, like: str = "") -> pd.DataFrame:
    dataset, _ = load_table(source, features, Runner(jobs=os.cpu_count() or 1))
    columns = [name for name in dataset.features if like in name]
    return dataset.rows[["label", "group"]].join(dataset.features[columns])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("crema_d")
    parser.add_argument("esc10")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    crema_d, esc10 = Source(db="crema-d", root=args.crema_d), Source(args.esc10)
    tables = {
        name: (load(as_frame=True).frame.rename(columns={"target": "label"}), budget)
        for name, (load, budget) in BUNDLED.items()
    }
    tables |= {
        "crema-d-egemaps": (acoustic(crema_d, "egemaps"), 22),
        "crema-d-whisper": (acoustic(crema_d, "whisper-base", like=".layer6_"), 50),
        "esc10-egemaps": (acoustic(esc10, "egemaps"), 22),
        "esc10-compare": (acoustic(esc10, "compare"), 50),
    }
    args.out.mkdir(parents=True, exist_ok=True)
    for name, (table, _) in tables.items():
        table.to_parquet(args.out / f"{name}.parquet")
    (args.out / "budgets.json").write_text(json.dumps({name: budget for name, (_, budget) in tables.items()}))


if __name__ == "__main__":
    main()
