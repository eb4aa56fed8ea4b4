"""Cohen's RIPPER rule learner, under the name that the MCGP paper uses."""

from dataclasses import dataclass, field

import numpy as np
from sklearn.utils import check_random_state

from evofs.baselines.classifiers.base import VotingBase, sorted_rows
from evofs.baselines.classifiers.description import Coding
from evofs.baselines.classifiers.rules import Rule, covers, grow

_SURPLUS_BITS = 64
_REVISIONS = 2


class JRip(VotingBase):
    """An ordered list of rules, learned for the rarest class first. The commonest class is the default.

    `rules_` holds the rules and `counts_` the training rows, by class, that each is the first to cover.
    """

    def __init__(self, random_state: int | np.random.RandomState | None = None) -> None:
        self.random_state = random_state

    def _learn(self, X: np.ndarray, codes: np.ndarray) -> None:
        rng, sizes, order = check_random_state(self.random_state), np.bincount(codes), sorted_rows(X)
        distinct = X.shape[1] + np.count_nonzero(np.diff(np.take_along_axis(X.T, order, axis=1)))
        rarest_first = np.argsort(sizes, kind="stable")
        self.rules_: list[Rule] = []
        for rank, code in enumerate(rarest_first[:-1]):
            coding = Coding(2 * int(distinct), sizes[code] / sizes[rarest_first[rank:]].sum())
            rows = self._first_rule(X) == len(self.rules_)
            self.rules_ += _ClassRules(X, order, codes == code, rows, coding, rng).learn()
        self.counts_ = np.zeros((len(self.rules_) + 1, len(sizes)))
        np.add.at(self.counts_, (self._first_rule(X), codes), 1)

    def _votes(self, X: np.ndarray) -> np.ndarray:
        return self.counts_[self._first_rule(X)]

    def _first_rule(self, X: np.ndarray) -> np.ndarray:
        return np.argmax([covers(rule, X) for rule in [*self.rules_, ()]], axis=0)


@dataclass
class _ClassRules:
    """Learns the rules that tell one class from the rest among `rows`. All row sets are masks."""

    X: np.ndarray
    order: np.ndarray
    positive: np.ndarray
    rows: np.ndarray
    coding: Coding
    rng: np.random.RandomState
    coverage: dict[Rule, np.ndarray] = field(default_factory=dict)

    def learn(self) -> list[Rule]:
        rules = self._extended([])
        for _ in range(_REVISIONS):
            for place in range(len(rules)):
                rules[place] = self._best_variant(rules, place)
            rules = self._thinned(self._extended(rules))
        return rules

    def _extended(self, rules: list[Rule]) -> list[Rule]:
        """Add rules for the uncovered rows, until one is mostly wrong or the set grows too costly."""
        fewest_bits = self._bits(rules)
        while ((rest := self._uncovered(rules)) & self.positive).any():
            growing, pruning = self._split(rest)
            rule = self._pruned(self._grown((), growing), pruning, by_accuracy=False)
            bits = self._bits([*rules, rule])
            right = self.positive[rest & self._covers(rule)]
            if bits > fewest_bits + _SURPLUS_BITS or 2 * right.sum() <= len(right):
                break
            rules, fewest_bits = [*rules, rule], min(fewest_bits, bits)
        return rules

    def _best_variant(self, rules: list[Rule], place: int) -> Rule:
        """The rule itself, the rule grown further, or a new one: whichever describes the data best."""
        before, after = rules[:place], rules[place + 1 :]
        growing, pruning = self._split(self._uncovered(before))
        pruning &= self._uncovered(after)
        regrown = [self._grown(start, growing) for start in (rules[place], ())]
        variants = [rules[place], *(self._pruned(rule, pruning, by_accuracy=True) for rule in regrown)]
        return min(variants, key=lambda rule: self._bits([*before, rule, *after]))

    def _thinned(self, rules: list[Rule]) -> list[Rule]:
        for place in reversed(range(len(rules))):
            rules = min(rules[:place] + rules[place + 1 :], rules, key=self._bits)
        return rules

    def _grown(self, rule: Rule, rows: np.ndarray) -> Rule:
        return grow(rule, self.X, self.order, self.positive, rows)

    def _pruned(self, rule: Rule, rows: np.ndarray, by_accuracy: bool) -> Rule:
        """The shortest of the rule's best beginnings on `rows`, by accuracy or else smoothed precision."""
        positive = self.positive[rows]

        def worth(start: Rule) -> float:
            covered = self._covers(start)[rows]
            if by_accuracy:
                return float(np.count_nonzero(covered == positive))
            return (np.count_nonzero(covered & positive) + 1) / (np.count_nonzero(covered) + 2)

        return max((rule[:size] for size in range(len(rule) + 1)), key=worth)

    def _split(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two thirds of the positive and of the negative rows to grow on, and the rest to prune on."""
        pruning = np.zeros_like(rows)
        for side in (self.positive, ~self.positive):
            members = self.rng.permutation(np.flatnonzero(rows & side))
            pruning[members[: len(members) // 3]] = True
        return rows & ~pruning, pruning

    def _bits(self, rules: list[Rule]) -> float:
        errors = self.coding.error_bits(~self._uncovered(rules)[self.rows], self.positive[self.rows])
        return errors + sum(map(self.coding.rule_bits, rules))

    def _uncovered(self, rules: list[Rule]) -> np.ndarray:
        return self.rows & ~np.any([self._covers(rule) for rule in rules], axis=0)

    def _covers(self, rule: Rule) -> np.ndarray:
        if rule not in self.coverage:
            self.coverage[rule] = covers(rule, self.X)
        return self.coverage[rule]
