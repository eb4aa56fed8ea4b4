"""The three objectives."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evofs.selection import kernels
from evofs.selection.calibration import loss, softened_loss, softened_sharpness
from evofs.selection.prior import RankPrior
from evofs.selection.sample import Sample
from evofs.selection.settings import Settings
from evofs.selection.training import GeneticTrainer, make_trainer
from evofs.selection.trees import Structure

_VARIANCE_FLOOR = 0.03
_ALIKE = 0.75


class Objectives(NamedTuple):
    """Higher is better in each."""

    independence: float
    """1 / (1 + the largest absolute correlation between two inputs)."""
    accuracy: float
    """Training accuracy under the paper preset; otherwise exp(−loss) on held-out groups."""
    simplicity: float
    """Minus the number of connections."""


class Judge:
    """Scores structures on a sample. `reference` is a good linear network, which sets the scale of logits."""

    def __init__(
        self,
        sample: Sample,
        settings: Settings,
        prior: RankPrior,
        reference: Structure,
        seed: int,
        budgeted: bool,
    ) -> None:
        self.sample, self.settings = sample, settings
        self.trainer = make_trainer(sample, settings, seed)
        self.held_out_logits: Callable[[Structure], np.ndarray] = self.trainer.held_out_logits
        self.prior, self.reference = prior, reference
        # Where the search picks the size, all sizes must be scored alike, or noise columns look like a gain.
        self.least_alike = _ALIKE * len(reference.inputs) if budgeted else np.inf

    @cached_property
    def sharpness(self) -> float:
        return softened_sharpness(self.held_out_logits(self.reference), self.sample)

    @cached_property
    def naive_sharpness(self) -> float:
        return softened_sharpness(self._naive_logits(self.reference), self.sample)

    def score(self, structure: Structure) -> Objectives:
        correlation = kernels.largest_correlation(self.sample.columns.take(structure.inputs, axis=0))
        connections = structure.connections(self.sample.n_classes)
        return Objectives(1 / (1 + correlation), self._accuracy(structure), -connections)

    def _accuracy(self, structure: Structure) -> float:
        if isinstance(self.trainer, GeneticTrainer):
            return float(
                np.mean(self.trainer.training_logits(structure).argmax(axis=0) == self.sample.classes)
            )
        total, share = self._network_loss(structure), self.settings.naive_share
        if share:
            total += share * (loss(self._naive_logits(structure), self.sample, self.naive_sharpness) - total)
        return float(np.exp(-total - self.prior.charge(structure.inputs)))

    def _network_loss(self, structure: Structure) -> float:
        logits = self.held_out_logits(structure)
        # One shared factor rewards wider margins, but is only fair among logits of like scale.
        if structure.layers or len(structure.inputs) < self.least_alike:
            return softened_loss(logits, self.sample)
        return loss(logits, self.sample, self.sharpness)

    def _naive_logits(self, structure: Structure) -> np.ndarray:
        sample, values = self.sample, self.sample.columns.take(structure.inputs, axis=0)
        return kernels.naive_logits(
            values, sample.membership, sample.bounds, sample.counts_outside, _VARIANCE_FLOOR
        )
