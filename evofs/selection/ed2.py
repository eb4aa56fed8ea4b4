"""Scheme ED2, reconstructed: build an ensemble by adding the network that helps it most."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evofs.selection import kernels
from evofs.selection.calibration import calibrate
from evofs.selection.sample import Sample
from evofs.selection.training import Trainer
from evofs.selection.trees import Structure

COMBINATIONS = ("weighted", "mean", "vote")


class Candidate(NamedTuple):
    structure: Structure
    sharpness: float
    competence: float
    """Its out-of-fold UAR above chance."""
    own_class: np.ndarray
    """The out-of-fold probability that it gives each row's true class."""


def audition(structure: Structure, trainer: Trainer) -> Candidate:
    sample, logits = trainer.sample, trainer.held_out_logits(structure)
    sharpness = calibrate(logits, sample)[0]
    own_class = kernels.softmax(logits, sharpness)[sample.classes, np.arange(len(sample.classes))]
    recall = float((logits.argmax(axis=0) == sample.classes) @ sample.loss_weights)
    return Candidate(structure, sharpness, max(recall - 1 / sample.n_classes, 1e-3), own_class)


def choose_members(
    candidates: Sequence[Candidate], sample: Sample, size: int, max_features: int | None, weighted: bool
) -> list[Candidate]:
    """Add `size` members one at a time, or as many as fit the feature budget together."""
    members: list[Candidate] = []
    inputs: set[int] = set()

    def loss_with(candidate: Candidate) -> float:
        team = [*members, candidate]
        weights = [each.competence for each in team] if weighted else None
        return -np.log(np.average([each.own_class for each in team], 0, weights) + 1e-6) @ sample.loss_weights

    while candidates and len(members) < size:
        members.append(min(candidates, key=loss_with))
        inputs.update(members[-1].structure.inputs)
        candidates = [
            each
            for each in candidates
            if each is not members[-1]
            and len(inputs.union(each.structure.inputs)) <= (max_features or np.inf)
        ]
    return members


def combine(probabilities: np.ndarray, competence: np.ndarray, rule: str) -> np.ndarray:
    """Merge the members' probabilities, which are stacked along the first axis."""
    weighted = np.average(probabilities, axis=0, weights=competence)
    if rule == "vote":
        votes = np.eye(probabilities.shape[2])[probabilities.argmax(axis=2)].mean(axis=0)
        # Far less than one vote, so the probabilities only break ties.
        return votes + 1e-6 * (weighted - votes)
    return weighted if rule == "weighted" else probabilities.mean(axis=0)
