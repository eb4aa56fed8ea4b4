"""How the parts of a run become examples, for classification and for detection."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from evofs.core.errors import EvofsError
from evofs.core.storage import read_json
from evofs.core.wording import counted, listed
from evofs.data.dataset import Dataset
from evofs.data.labelling import check_labels
from evofs.workflows.spel.parts import is_labelled
from evofs.workflows.spel.settings import Settings
from evofs.workflows.spel.windows import sliding_windows, training_windows


def class_names(train: Dataset) -> list[str]:
    labels = train.rows["label"][train.rows["present"]] if "present" in train.rows else train.rows["label"]
    if labels.isna().all():
        raise EvofsError("The training part has no labelled rows. Check the data's split column.")
    check_labels(labels.dropna(), "the training part", detection="present" in train.rows)
    return sorted(labels.dropna().unique())


def class_codes(rows: pd.DataFrame, classes: list[str]) -> np.ndarray:
    """−1 for no label, or one that training lacks. Two sources may differ in letter case."""
    codes = {name.casefold(): code for code, name in enumerate(classes)} | {
        name: code for code, name in enumerate(classes)
    }
    labels = rows.reindex(columns=["label"])["label"].astype(object).fillna("")
    return np.array([codes.get(label, codes.get(label.casefold(), -1)) for label in labels], dtype=int)


def one_sided_classes(test: pd.DataFrame, classes: list[str]) -> list[str]:
    """Notes that name the classes which only the training part, or only the test part, has."""
    if not is_labelled(test).any():
        return []
    test = test[test["present"]] if "present" in test else test
    codes, notes = class_codes(test, classes), []
    if len(strangers := test["label"][codes < 0].dropna()):
        notes.append(
            f"Only the test part has {listed(sorted(set(strangers)), 12)}: {counted(len(strangers), 'row')} "
            "predicted but not scored. Any such rows in the pool stay there, as their labels are unknown."
        )
    if unscored := [name for code, name in enumerate(classes) if code not in codes]:
        notes.append(f"Only the training part has {listed(unscored, 12)}, which can still be predicted.")
    return notes


@dataclass(frozen=True)
class Classification:
    classes: list[str]

    def examples(self, part: Dataset) -> tuple[Dataset, np.ndarray]:
        codes = class_codes(part.rows, self.classes)
        return part.take(codes >= 0), codes[codes >= 0]

    def inputs(self, part: Dataset) -> Dataset:
        return part


@dataclass(frozen=True)
class Detection:
    classes: list[str]
    settings: Settings

    @property
    def seconds(self) -> float:
        assert self.settings.window
        return self.settings.window

    def examples(self, part: Dataset) -> tuple[Dataset, np.ndarray]:
        rows, targets = training_windows(
            part.rows, self.classes, self.seconds, self.settings.fully_annotated, self.settings.seed
        )
        return Dataset(rows), targets

    def inputs(self, part: Dataset) -> Dataset:
        return Dataset(sliding_windows(part.rows, self.seconds))


def check_negatives(targets: np.ndarray, classes: list[str]) -> None:
    if lacking := [name for name, column in zip(classes, targets.T, strict=True) if not (column == 0).any()]:
        raise EvofsError(
            f"No training window is known to lack {listed(lacking)}, since unmarked time counts as unknown. "
            "If every call is marked, add --fully-annotated. To classify the marked segments and not detect "
            "them, add --task classification."
        )


def given_priors(settings: Settings, classes: list[str]) -> np.ndarray | None:
    if settings.prior == "even":
        return np.full(len(classes), 1 / len(classes))
    return _read_priors(settings.prior_file, classes) if settings.prior_file else None


def _read_priors(path: Path, classes: list[str]) -> np.ndarray:
    """A JSON object that gives each class's share of the target's clips or recordings."""
    shares = read_json(path)
    for name in classes:
        share = shares.get(name) if isinstance(shares, dict) else None
        if not isinstance(share, int | float) or not 0 <= share <= 1:
            raise EvofsError(
                f'{path} must give each class a share between 0 and 1, such as {{"{name}": 0.2}}.'
            )
    return np.array([shares[name] for name in classes])
