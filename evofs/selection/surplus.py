"""Whether a search's winner has padded a few useful inputs with columns of noise."""

from math import log

import numpy as np
from scipy.stats import chi2, false_discovery_control

from evofs.selection.archive import Individual
from evofs.selection.calibration import calibrate
from evofs.selection.sample import Sample
from evofs.selection.search import Search

_FALSE_DISCOVERIES = 0.05
_KEPT_LEAD = 0.8


def without_surplus(search: Search, winner: Individual) -> Individual | None:
    """The network of the front to take instead, if the winner has more inputs than there are telling columns.

    The search's own score cannot see this: among many columns of noise, some always improve it.
    """
    judge, sample = search.judge, search.judge.sample
    n_telling = len(search.breeder.kept.union(telling_columns(sample).tolist()))
    if not 0 < n_telling < len(winner.structure.inputs):
        return None
    blind = log(sample.n_classes)
    # About the loss that the luckiest column of noise saves. Columns that only work together save more.
    luck = (log(len(sample.columns)) + (sample.n_classes - 1) / 2) / len(sample.classes)
    rivals = _best_of_each_size(search.archive.front, winner)
    leads = {
        size: blind - calibrate(judge.held_out_logits(each.structure), sample)[1]
        for size, each in rivals.items()
    }
    best = max(sorted(leads), key=lambda size: leads[size] - luck * max(size - n_telling, 0))
    # Otherwise the signal may be spread over columns that are each too weak to tell.
    return rivals[best] if leads[best] >= _KEPT_LEAD * leads[max(leads)] else None


def telling_columns(sample: Sample) -> np.ndarray:
    """The columns whose class means differ, by Benjamini and Hochberg's rule."""
    counts, sums = sample.membership.sum(axis=0), (sample.columns @ sample.membership).astype(float)
    offset = sums.sum(axis=1) ** 2 / counts.sum()
    between = sums**2 @ (1 / np.maximum(counts, 1)) - offset
    total = np.einsum("ij,ij->i", sample.columns, sample.columns) - offset
    p_values = chi2.sf(counts.sum() * between / np.maximum(total, 1e-6), sample.n_classes - 1)
    return np.flatnonzero(false_discovery_control(p_values) < _FALSE_DISCOVERIES)


def _best_of_each_size(front: list[Individual], winner: Individual) -> dict[int, Individual]:
    ascending = [*sorted(front, key=lambda each: each.objectives.accuracy), winner]
    most = len(winner.structure.inputs)
    return {size: each for each in ascending if (size := len(each.structure.inputs)) <= most}
