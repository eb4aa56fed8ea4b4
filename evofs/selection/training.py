"""The two ways that a structure gets its weights."""

from itertools import pairwise

import numpy as np

from evofs.selection import kernels
from evofs.selection.networks import Network, Weights
from evofs.selection.sample import Sample
from evofs.selection.settings import Settings
from evofs.selection.trees import ACTIVATIONS, Layer, Structure
from evofs.selection.weight_evolution import evolve_weights, forward

_WEIGHT_POPULATION, _WEIGHT_GENERATIONS = 20, 30


class ReadoutTrainer:
    """Draws the hidden layers from the data and solves for the output layer."""

    def __init__(self, sample: Sample, settings: Settings, seed: int) -> None:
        self.sample, self.settings, self.seed = sample, settings, seed

    def train(self, structure: Structure) -> Network:
        hidden, values = self._hidden(structure)
        sample, weighted = self.sample, values * self.sample.importance
        output = kernels.readout(
            weighted @ values.T,
            sample.membership.T @ weighted.T,
            sample.importance @ sample.membership,
            self._shrinkage(structure),
        )
        return Network(*structure, (*hidden, Weights(*output)))

    def held_out_logits(self, structure: Structure) -> np.ndarray:
        sample, values = self.sample, self._hidden(structure)[1]
        return kernels.out_of_fold_logits(
            values, sample.membership, sample.bounds, sample.counts_outside, self._shrinkage(structure)
        )

    def _shrinkage(self, structure: Structure) -> float:
        if not structure.layers:
            return self.settings.shrinkage
        return self.settings.hidden_shrinkage

    def _hidden(self, structure: Structure) -> tuple[list[Weights], np.ndarray]:
        hidden, values = [], self.sample.columns.take(structure.inputs, axis=0)
        for depth, layer in enumerate(structure.layers):
            draws = np.concatenate([_draws(self.seed, depth, name, count) for name, count in layer])
            matrix, biases, values = kernels.drawn_layer(values, _codes(layer), draws)
            hidden.append(Weights(matrix, biases))
        return hidden, values


class GeneticTrainer:
    """Evolves all of a network's weights for training accuracy, as the paper does."""

    def __init__(self, sample: Sample, settings: Settings, seed: int) -> None:
        self.sample, self.seed = sample, seed

    def train(self, structure: Structure) -> Network:
        genes, weights = self._evolve(structure, slice(None)), []
        for n_in, n_out in pairwise(self._shape(structure)[0]):
            matrix, biases, genes = np.split(genes, [n_out * n_in, n_out * (n_in + 1)])
            weights.append(Weights(matrix.reshape(n_out, n_in), biases))
        return Network(*structure, tuple(weights))

    def held_out_logits(self, structure: Structure) -> np.ndarray:
        folds = self.sample.folds
        parts = [self._logits(structure, folds != fold, folds == fold) for fold in np.unique(folds)]
        return np.hstack(parts)

    def training_logits(self, structure: Structure) -> np.ndarray:
        return self._logits(structure, slice(None), slice(None))

    def _logits(
        self, structure: Structure, train: slice | np.ndarray, test: slice | np.ndarray
    ) -> np.ndarray:
        return forward(self._evolve(structure, train), self._values(structure, test), *self._shape(structure))

    def _evolve(self, structure: Structure, rows: slice | np.ndarray) -> np.ndarray:
        data = self._values(structure, rows), self.sample.classes[rows], self.sample.importance[rows]
        return evolve_weights(
            *data, *self._shape(structure), _WEIGHT_POPULATION, _WEIGHT_GENERATIONS, self.seed
        )

    def _values(self, structure: Structure, rows: slice | np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(self.sample.columns.take(structure.inputs, axis=0)[:, rows])

    def _shape(self, structure: Structure) -> tuple[np.ndarray, np.ndarray]:
        layers = *structure.layers, (("identity", self.sample.n_classes),)
        sizes = np.array([len(structure.inputs), *structure.widths, self.sample.n_classes])
        return sizes, np.concatenate([_codes(layer) for layer in layers])


Trainer = ReadoutTrainer | GeneticTrainer


def make_trainer(sample: Sample, settings: Settings, seed: int) -> Trainer:
    return (GeneticTrainer if settings.evolve_weights else ReadoutTrainer)(sample, settings, seed)


def _codes(layer: Layer) -> np.ndarray:
    return np.array([ACTIVATIONS.index(name) for name, _ in layer]).repeat([count for _, count in layer])


def _draws(seed: int, depth: int, activation: str, count: int) -> np.ndarray:
    """A longer block begins with a shorter one's neurons, so a small change to a tree is a small change."""
    return np.random.default_rng([seed, depth, ACTIVATIONS.index(activation)]).random((count, 3))
