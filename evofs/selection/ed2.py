"""Scheme ED2, reconstructed: build an ensemble by adding the network that helps it most."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evofs.selection import kernels
from evofs.selection.calibration import modest_sharpness
from evofs.selection.engine import Engine, Result
from evofs.selection.sample import Sample
from evofs.selection.trees import Structure

_AUDITIONED = 12


class Candidate(NamedTuple):
    structure: Structure
    sharpness: float
    competence: float
    """Its out-of-fold UAR above chance."""
    own_class: np.ndarray
    """The out-of-fold probability that it gives each row's true class."""


def assemble(engine: Engine, result: Result, size: int, weighted: bool) -> list[Candidate]:
    """Choose members among a search's best networks, and wider forms of its winner."""
    search, winner, budget = result.search, result.winner.structure, result.budget
    evolved = sorted(
        search.scores, key=lambda each: search.archive.merit_of(each, search.scores[each]), reverse=True
    )
    # Otherwise the first member could spend the budget on columns that no other network has.
    evolved = [each for each in evolved if len({*each.inputs, *winner.inputs}) <= (budget or np.inf)]
    best, widened = evolved[: max(_AUDITIONED, 2 * size)], engine.widen(winner)
    logits = dict(zip(best, engine.workers.map(search.judge.held_out_logits, best), strict=True)) | widened
    candidates = engine.workers.map(lambda each: audition(each, logits[each], engine.sample), logits)
    return choose_members(candidates, engine.sample, size, budget, weighted)


def audition(structure: Structure, logits: np.ndarray, sample: Sample) -> Candidate:
    sharpness = modest_sharpness(logits, sample)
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
