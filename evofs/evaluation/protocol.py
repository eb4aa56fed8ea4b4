"""The outer folds: which rows train, which are tested, and the phrase that says so."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from evofs.core.errors import EvofsError
from evofs.core.splits import Split, grouped_folds
from evofs.core.wording import counted, listed
from evofs.evaluation.units import group_codes, independent_units, link_codes

N_FOLDS = 5
MOST_LEFT_OUT_SINGLY = 12
_LINKS = {"digest": "duplicates", "file": "recordings"}


@dataclass(frozen=True)
class Protocol:
    """`repeats` holds a list of splits for each repeat. Every repeat tests the same rows, once each."""

    name: str
    repeats: list[list[Split]]
    notes: list[str] = field(default_factory=list)

    @property
    def splits(self) -> list[Split]:
        return [split for repeat in self.repeats for split in repeat]

    @property
    def tested(self) -> np.ndarray:
        return np.sort(np.concatenate([test for _, test in self.repeats[0]]))

    def noting(self, *notes: str) -> "Protocol":
        return replace(self, notes=[*self.notes, *notes])


def plan_folds(
    rows: pd.DataFrame, n_folds: int | None = None, repeats: int = 1, seed: int = 0, noun: str = "group"
) -> Protocol:
    """Follow the data's own split or folds, unless `n_folds` is given. `noun` is what a group is called."""
    given = _given_split(rows, repeats) or _given_folds(rows, repeats)
    if given and n_folds is None:
        protocol = _naming_shared_groups(given, rows, noun)
    else:
        protocol = _drawn(rows, n_folds, repeats, seed, noun)
        if given:
            protocol = protocol.noting(f"--folds was given, so {given.name} went unused.")
        elif "split" in rows:
            protocol = protocol.noting(
                "The given split went unused, as it has no rows to train or to test on."
            )
    for column in _LINKS:
        protocol = _purged(protocol, link_codes(rows, column), _LINKS[column])
    return _checking_classes(protocol, rows["label"].to_numpy())


def _given_split(rows: pd.DataFrame, repeats: int) -> Protocol | None:
    """Nothing is tuned on validation rows, so they train where there is a test part."""
    if "split" not in rows:
        return None
    for trained, tested in ((["train", "validation"], "test"), (["train"], "validation")):
        train, test = (np.flatnonzero(rows["split"].isin(parts)) for parts in (trained, [tested]))
        if len(train) and len(test):
            name = f"the given split ({len(train):,} rows to train, {len(test):,} {tested} rows)"
            return Protocol(name, [[(train, test)]] * repeats)
    return None


def _given_folds(rows: pd.DataFrame, repeats: int) -> Protocol | None:
    if "fold" not in rows:
        return None
    folds = pd.factorize(rows["fold"], sort=True)[0]
    splits = [(np.flatnonzero(folds != n), np.flatnonzero(folds == n)) for n in range(folds.max() + 1)]
    return Protocol(f"the given {len(splits)} folds", [splits] * repeats)


def _naming_shared_groups(protocol: Protocol, rows: pd.DataFrame, noun: str) -> Protocol:
    groups = group_codes(rows)
    if groups is None:
        return protocol
    if not any(np.isin(groups[test], groups[train]).any() for train, test in protocol.repeats[0]):
        return replace(protocol, name=f"{protocol.name}, with {noun}s kept apart")
    return replace(protocol, name=f"{protocol.name}, with the same {noun}s in training and test").noting(
        f"Training and test share {noun}s, as the data's own split or folds have it, so the scores do not "
        f"show how a new {noun} would fare. Add --folds {N_FOLDS} for folds that keep them apart."
    )


def _drawn(rows: pd.DataFrame, n_folds: int | None, repeats: int, seed: int, noun: str) -> Protocol:
    groups = group_codes(rows)
    units = independent_units(rows) if groups is None else groups
    n_units, labels = units.max() + 1, rows["label"].to_numpy()
    unit = noun if groups is not None else "row" if n_units == len(rows) else "distinct example"
    _refuse_lone_classes(labels, units, unit)
    singly = groups is not None and n_units <= MOST_LEFT_OUT_SINGLY
    count = min(n_folds or (n_units if singly else N_FOLDS), n_units)
    notes = _group_notes(rows, noun)
    if n_folds is None and (most := _folds_with_every_class(labels, units)) < count:
        count = most
        notes.append(f"Most {unit}s have one class, so there are {count} folds, which all test every class.")
    elif count < (n_folds or N_FOLDS):
        notes.append(f"There are only {counted(n_units, unit)}, so there are {count} folds.")
    if groups is None:
        name = f"stratified {count}-fold cross-validation"
    elif count == n_units:
        name = f"leave one {noun} out ({count} folds)"
    else:
        name = f"{count}-fold cross-validation with the {n_units:,} {noun}s kept apart"
    together = None if n_units == len(rows) else units
    return Protocol(name, [grouped_folds(labels, together, count, seed + n) for n in range(repeats)], notes)


def _folds_with_every_class(labels: np.ndarray, units: np.ndarray) -> int:
    """Holding out one class at a time makes it the rarest in training, and so scores far below chance."""
    if len(units) == units.max() + 1 or pd.Series(labels).groupby(units).nunique().median() > 1:
        return len(units)
    return int(pd.Series(units).groupby(labels).nunique().min())


def _group_notes(rows: pd.DataFrame, noun: str) -> list[str]:
    if "group" not in rows:
        cure = "Name them with --group, or with --pattern '(?P<group>.+?)_' for files such as anna_1.wav."
        unknown = f"No speakers are known, so one may be in both training and test. {cure}"
        return [unknown] if "file" in rows else []
    if group_codes(rows) is None:
        return [f"All rows have the same {noun}, so the scores do not show how a new one would fare."]
    return []


def _refuse_lone_classes(labels: np.ndarray, units: np.ndarray, unit: str) -> None:
    spread = pd.Series(units).groupby(labels).nunique()
    if lone := [repr(name) for name in spread.index[spread < 2]]:
        subject = f"The class {lone[0]} has" if len(lone) == 1 else f"The classes {listed(lone)} each have"
        raise EvofsError(
            f"{subject} only one {unit}, which cannot be both learned from and tested on. "
            f"Add another {unit}, or remove or relabel those rows."
        )


def _purged(protocol: Protocol, links: np.ndarray, what: str) -> Protocol:
    """Take out of each training part the rows that are linked to a tested row."""
    repeats = [
        [(train[~np.isin(links[train], links[test])], test) for train, test in repeat]
        for repeat in protocol.repeats
    ]
    purged = replace(protocol, repeats=repeats)
    before, after = (np.array([len(train) for train, _ in each.splits]) for each in (protocol, purged))
    if (before == after).all():
        return protocol
    if (after == 0).any():
        return replace(protocol, name=f"{protocol.name}, with {what} on both sides").noting(
            f"Keeping {what} on one side would leave nothing to train on, so the scores are optimistic."
        )
    most = counted(int((before - after).max()), "row")
    return purged.noting(f"To keep {what} on one side, up to {most} a fold were taken out of training.")


def _checking_classes(protocol: Protocol, labels: np.ndarray) -> Protocol:
    unseen: set[str] = set()
    for train, test in protocol.splits:
        if len(trained := set(labels[train])) < 2:
            raise EvofsError(
                f"Under {protocol.name}, a training part holds only the class {trained.pop()!r}. "
                "Spread each class over more of the folds or groups."
            )
        unseen |= set(labels[test]) - trained
    notes = []
    if unseen:
        notes.append(f"A fold tests classes that it has no training rows of: {listed(sorted(unseen))}.")
    if untested := set(labels) - set(labels[protocol.tested]):
        notes.append(f"The scores leave out classes with no test rows: {listed(sorted(untested))}.")
    return protocol.noting(*notes)
