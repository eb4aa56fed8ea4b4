"""The three objectives, and the advice that a network's errors give to mutation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evofs.selection import kernels
from evofs.selection.neighbourhood import Neighbourhood
from evofs.selection.operators import Advice
from evofs.selection.sample import Sample
from evofs.selection.settings import Settings
from evofs.selection.training import GeneticTrainer, fit_sharpness, make_trainer
from evofs.selection.trees import Structure

_ADVISED_COLUMNS = 512


class Objectives(NamedTuple):
    """Higher is better in each."""

    independence: float
    """1 / (1 + the largest absolute correlation between two inputs)."""
    accuracy: float
    """Training accuracy under the paper preset; otherwise exp(−loss) on held-out groups."""
    simplicity: float
    """Minus the number of connections."""


class Judge:
    """Scores structures on a sample. `ranks` is each column's best place in the rankings, from 0."""

    def __init__(self, sample: Sample, settings: Settings, ranks: np.ndarray, budget: int, seed: int) -> None:
        self.sample, self.settings = sample, settings
        self.trainer = make_trainer(sample, settings, seed)
        self.neighbourhood = Neighbourhood(sample, 512, 1024, seed)
        # Naming the column in place r takes about log r nats, which fewer rows must work harder to repay.
        self.prices = settings.rank_price * np.log(np.maximum((ranks + 1) / budget, 1)) / len(sample.classes)
        self.advised = np.argsort(ranks, kind="stable")[: min(_ADVISED_COLUMNS, np.sum(ranks < len(ranks)))]
        self.advised_values = sample.columns[self.advised]

    def score(self, structure: Structure) -> Objectives:
        correlation = kernels.largest_correlation(self.sample.columns.take(structure.inputs, axis=0))
        connections = structure.connections(self.sample.n_classes)
        return Objectives(1 / (1 + correlation), self._accuracy(structure), -connections)

    def score_all(self, structures: Sequence[Structure]) -> list[tuple[Structure, Objectives]]:
        return [(structure, self.score(structure)) for structure in structures]

    def advise(self, structure: Structure) -> Advice:
        """Rank columns by how well they explain the network's errors, and weigh its own inputs."""
        sample, values = self.sample, self.sample.columns.take(structure.inputs, axis=0)
        errors = (sample.membership.T - self._predict(structure)[1]) * sample.loss_weights
        inverse = np.linalg.inv(
            values @ values.T / values.shape[1] + 0.3 * np.eye(len(values), dtype=np.float32)
        )
        # Without this, the best advice would be copies of the inputs, which a shrunk readout underuses.
        errors -= errors @ values.T / values.shape[1] @ inverse @ values
        wanted = self.advised[
            np.argsort(-np.square(self.advised_values @ errors.T).sum(axis=1), kind="stable")
        ]
        worth = np.square(inverse @ (values @ sample.membership)).sum(axis=1) / inverse.diagonal()
        return Advice(
            wanted[~np.isin(wanted, structure.inputs)].tolist(),
            dict(zip(structure.inputs, worth.tolist(), strict=True)),
        )

    def _accuracy(self, structure: Structure) -> float:
        if isinstance(self.trainer, GeneticTrainer):
            return float(
                np.mean(self.trainer.training_logits(structure).argmax(axis=0) == self.sample.classes)
            )
        loss = float(self._predict(structure)[0] @ self.sample.loss_weights)
        if share := self.settings.neighbour_weight:
            loss += share * (self.neighbourhood.losses(structure.inputs, self.settings.neighbours) - loss)
        return float(np.exp(-loss - self.prices.take(structure.inputs).sum()))

    def _predict(self, structure: Structure) -> tuple[np.ndarray, np.ndarray]:
        logits = self.trainer.held_out_logits(structure)
        sharpness = self.settings.sharpness or fit_sharpness(logits, self.sample)
        return kernels.log_losses(logits, self.sample.classes, sharpness)
