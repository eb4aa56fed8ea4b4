"""The description length of a rule set and its errors, in bits (Quinlan's coding, as RIPPER uses it)."""

from dataclasses import dataclass
from math import log2

import numpy as np

from evofs.baselines.classifiers.rules import Rule

# Conditions overlap, so naming one carries less information than its count suggests.
_REDUNDANCY = 0.5


@dataclass(frozen=True)
class Coding:
    possible_conditions: int
    false_positive_share: float

    def rule_bits(self, rule: Rule) -> float:
        size = len(rule)
        if not size:
            return 0.0
        size_bits = log2(size) + (2 * log2(log2(size)) if size > 1 else 0)
        return _REDUNDANCY * (size_bits + _subset_bits(self.possible_conditions, size, size))

    def error_bits(self, covered: np.ndarray, positive: np.ndarray) -> float:
        true_out, false_out, false_in, true_in = np.bincount(2 * covered + positive, minlength=4).tolist()
        inside, outside = true_in + false_in, true_out + false_out
        errors, share = false_in + false_out, self.false_positive_share
        expected_in = errors * share if inside > outside else false_in
        expected_out = false_out if inside > outside else errors * (1 - share)
        return (
            log2(len(covered) + 1)
            + _subset_bits(inside, false_in, expected_in)
            + _subset_bits(outside, false_out, expected_out)
        )


def _subset_bits(total: int, chosen: int, expected: float) -> float:
    """Bits to point out `chosen` of `total` things to someone who expects about `expected`."""
    if not total:
        return 0.0
    chance = min(max(expected / total, 1e-12), 1 - 1e-12)
    return -chosen * log2(chance) - (total - chosen) * log2(1 - chance)
