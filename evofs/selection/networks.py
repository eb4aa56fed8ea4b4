"""A trained network: plain arrays that predict and can be saved."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, softmax

from evofs.core.storage import State
from evofs.selection.trees import Layer, Structure

_FUNCTIONS = {
    "identity": lambda sums: sums,
    "sigmoid": expit,
    "tanh": np.tanh,
    "relu": lambda sums: np.maximum(sums, 0),
    "gaussian": lambda sums: np.exp(-(sums**2)),
}


class Weights(NamedTuple):
    matrix: np.ndarray
    """A row per neuron, a column per neuron or input of the layer before."""
    biases: np.ndarray


@dataclass(frozen=True)
class Network:
    inputs: tuple[int, ...]
    layers: tuple[Layer, ...]
    weights: tuple[Weights, ...]
    """For each hidden layer, then for the output layer."""

    @property
    def structure(self) -> Structure:
        return Structure(self.inputs, self.layers)

    def logits(self, values: np.ndarray) -> np.ndarray:
        """`values` has a row per example and a standardised column for each of `inputs`."""
        for layer, (matrix, biases) in zip(self.layers, self.weights[:-1], strict=True):
            ends = np.cumsum([count for _, count in layer])
            blocks = np.split(values @ matrix.T + biases, ends[:-1], axis=1)
            values = np.hstack(
                [_FUNCTIONS[name](sums) for (name, _), sums in zip(layer, blocks, strict=True)]
            )
        return values @ self.weights[-1].matrix.T + self.weights[-1].biases

    def probabilities(self, values: np.ndarray, sharpness: float = 1.0) -> np.ndarray:
        return softmax(sharpness * self.logits(values), axis=1)

    def renumbered(self, columns: np.ndarray) -> Self:
        """The same network for a table that has only `columns`, which are in ascending order."""
        return replace(self, inputs=self.structure.renumbered(columns).inputs)

    def to_state(self) -> State:
        return {
            "inputs": self.inputs,
            "layers": self.layers,
            "weights": [layer._asdict() for layer in self.weights],
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        layers = tuple(tuple((name, count) for name, count in layer) for layer in state["layers"])
        return cls(tuple(state["inputs"]), layers, tuple(Weights(**layer) for layer in state["weights"]))
