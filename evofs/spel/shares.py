"""How common each class is in the pool, without its labels."""

import numpy as np

from evofs.spel.averaging import TINY

_ROUNDS = 200


def likeliest_shares(probabilities: np.ndarray) -> np.ndarray:
    """Saerens' EM estimate, from a calibrated model that takes all classes to be equally common."""
    shares = np.full(probabilities.shape[1], 1 / probabilities.shape[1])
    for _ in range(_ROUNDS):
        shares = _normalised((probabilities + TINY) * shares).mean(axis=0)
    return shares


def match_shares(probabilities: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Rescale each class's probabilities until their mean over the rows is its share."""
    matched = probabilities + TINY
    for _ in range(_ROUNDS):
        matched = _normalised(matched * (shares + TINY) / matched.mean(axis=0))
    return matched


def _normalised(rows: np.ndarray) -> np.ndarray:
    return rows / rows.sum(axis=1, keepdims=True)
