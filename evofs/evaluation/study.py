"""A labelled table as the arrays that every task shares, and the parts that a fold cuts from them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from evofs.core.errors import EvofsError, unknown
from evofs.data.dataset import Dataset
from evofs.evaluation.experiment import Experiment
from evofs.evaluation.normalise import check_scalable, standardise_groups
from evofs.evaluation.units import independent_units


@dataclass(frozen=True)
class Fold:
    train: np.ndarray
    test: np.ndarray
    seed: int


@dataclass(frozen=True)
class Study:
    """`y` holds codes into `classes`. `speakers` is None unless each is to be scaled."""

    experiment: Experiment
    X: np.ndarray
    y: np.ndarray
    names: list[str]
    classes: list[str]
    units: np.ndarray
    speakers: np.ndarray | None

    @classmethod
    def of(cls, dataset: Dataset, experiment: Experiment) -> Self:
        rows, features = dataset.rows, pd.DataFrame(dataset.features)
        _check_columns(features, experiment)
        speakers = None
        if experiment.normalise:
            check_scalable(rows["label"], rows.get("group"))
            speakers = pd.factorize(rows["group"])[0]
        y, classes = pd.factorize(rows["label"], sort=True)
        names, units = features.columns.tolist(), independent_units(rows)
        return cls(experiment, features.to_numpy(), y, names, classes.tolist(), units, speakers)

    @property
    def max_features(self) -> int | None:
        asked = self.experiment.max_features
        return asked and min(asked, len(self.names))

    def tables(self, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
        """The fold's training and test features.

        Where a speaker is on both sides, the test clips are scaled with the training clips' help, but never
        the other way round.
        """
        if self.speakers is None:
            return self.X[fold.train], self.X[fold.test]
        peers = np.flatnonzero(np.isin(self.speakers, self.speakers[fold.test]))
        train, tested = (
            standardise_groups(self.X[rows], self.speakers[rows]) for rows in (fold.train, peers)
        )
        return train, tested[np.searchsorted(peers, fold.test)]

    def inner_groups(self, fold: Fold) -> np.ndarray | None:
        """What inner splits must keep together. None where rows stand alone, or cannot be parted."""
        units = self.units[fold.train]
        partable = pd.Series(units).groupby(self.y[fold.train]).nunique().max() > 1
        return units if partable and len(np.unique(units)) < len(units) else None


def _check_columns(features: pd.DataFrame, experiment: Experiment) -> None:
    if not (features.max() > features.min()).any():
        raise EvofsError("No feature varies from row to row, so there is nothing to select from.")
    for name in experiment.keep:
        if name not in features:
            raise unknown("feature", name, features.columns)
    if len(experiment.keep) > (experiment.max_features or np.inf):
        raise EvofsError(
            f"--keep names {len(experiment.keep)} features, but --max-features is {experiment.max_features}."
        )
