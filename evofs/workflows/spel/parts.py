"""Which rows train, validate, make up the pool, and are tested."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from evofs.core.errors import EvofsError
from evofs.core.wording import counted, listed
from evofs.data.dataset import Dataset
from evofs.evaluation.units import independent_units
from evofs.workflows.spel.settings import Settings

_LABELS = ["label", "present"]
_DRAWS = 50


@dataclass(frozen=True)
class Parts:
    """The pool's rows have no label columns. `submitted` rows are only predicted, for a contest's entry."""

    train: Dataset
    validation: Dataset
    pool: Dataset
    test: Dataset
    submitted: Dataset
    protocol: str
    notes: list[str] = field(default_factory=list)


def is_labelled(rows: pd.DataFrame) -> np.ndarray:
    """A recording whose annotation is empty is labelled too: nothing is in it."""
    labelled = rows["label"].notna() if "label" in rows else pd.Series(False, rows.index)
    return (labelled | ~rows["present"] if "present" in rows else labelled).to_numpy()


def divide(source: Dataset, pool: Dataset | None, test: Dataset | None, settings: Settings) -> Parts:
    """Use the parts that the user gave, and cut the others from `source`."""
    roles, how = _roles(source, pool is not None, test is not None, settings)
    cut = {role: source.take(roles == role) for role in ("train", "validation", "pool", "test", "submitted")}
    if pool is not None and test is not None and not settings.transductive and _same_rows(pool, test):
        halves = _cut(_units(test.rows, settings), {"pool": 0.5}, "test", settings.seed)
        pool, test = test.take(halves == "pool"), test.take(halves == "test")
        how.append(f"the target halved by {_unit_name(pool.rows, settings)} into pool and test")
    replaced = {"pool": pool is not None or settings.transductive, "test": test is not None}
    notes = [
        f"Left out the source's own {role} part ({counted(len(cut[role].rows), 'row')}): another is used."
        for role in replaced
        if replaced[role] and len(cut[role].rows)
    ]
    test = cut["test"] if test is None else test
    if pool is None:
        pool = test if settings.transductive else cut["pool"]
    if settings.transductive and not len(test.rows):
        raise EvofsError("--transductive lets the pool hold test clips, but there are none. Give --test.")
    how += ["transductive: the pool may hold the test clips"] * settings.transductive
    protocol = "; ".join(how) or "the user's own parts"
    parts = Parts(cut["train"], cut["validation"], _unlabelled(pool), test, cut["submitted"], protocol, notes)
    return _noting_shared_groups(_without_copies(parts, settings.transductive))


def _roles(
    source: Dataset, has_pool: bool, has_test: bool, settings: Settings
) -> tuple[np.ndarray, list[str]]:
    roles = _given_roles(source.rows, settings)
    how = ["the data's own split"] if (roles == "test").any() or (roles == "validation").any() else []
    units, unit = _units(source.rows, settings), _unit_name(source.rows, settings)
    needs_pool = not (has_pool or settings.transductive or (roles == "pool").any())
    if needs_pool and len(np.unique(units[roles == "validation"])) > 1:
        held = roles == "validation"
        roles[held], needs_pool = _cut(units[held], {"pool": 0.5}, "validation", settings.seed), False
        how.append("half of its validation part as the pool")
    shares = {
        "test": settings.shares.test * (not (has_test or has_pool or (roles == "test").any())),
        "pool": settings.shares.pool * needs_pool,
        "validation": settings.shares.validation * (not (roles == "validation").any()),
    }
    if shares := {role: share for role, share in shares.items() if share}:
        spare = roles == "train"
        roles[spare] = _covering_cut(units[spare], source.rows["label"][spare], shares, settings.seed)
        counts = [f"{len(np.unique(units[roles == role]))} {role}" for role in ("train", *shares)]
        how.append(f"split by {unit} ({', '.join(counts)})")
    return roles, how


def _given_roles(rows: pd.DataFrame, settings: Settings) -> np.ndarray:
    labelled = is_labelled(rows)
    split = (
        rows["split"].fillna("train").to_numpy(object, copy=True)
        if "split" in rows
        else np.full(len(rows), "train", object)
    )
    if settings.corpus == "msc":
        # Its test labels are private, so the development part is the one scored.
        split = (
            pd.Series(split).replace({"validation": "test", "test": "submitted"}).to_numpy(object, copy=True)
        )
    elif settings.split == "clip":
        split[labelled] = "train"
    split[~labelled & np.isin(split, ["train", "validation"])] = "pool"
    return split


def _units(rows: pd.DataFrame, settings: Settings) -> np.ndarray:
    return independent_units(
        rows.drop(columns="group", errors="ignore") if settings.split == "clip" else rows
    )


def _unit_name(rows: pd.DataFrame, settings: Settings) -> str:
    if "present" in rows and (settings.split == "clip" or rows["group"].nunique() == rows["file"].nunique()):
        return "recording"
    return "group" if settings.split != "clip" and "group" in rows and rows["group"].nunique() > 1 else "clip"


def _covering_cut(units: np.ndarray, labels: pd.Series, shares: dict[str, float], seed: int) -> np.ndarray:
    """The first draw that leaves the most classes in training, then in the test part, then in validation."""
    codes, rng = pd.factorize(labels)[0], np.random.default_rng(seed)

    def coverage(roles: np.ndarray) -> list[int]:
        return [
            len(np.unique(codes[(roles == role) & (codes >= 0)])) for role in ("train", "test", "validation")
        ]

    return max((_cut(units, shares, "train", rng) for _ in range(_DRAWS)), key=coverage)


def _cut(
    units: np.ndarray, shares: dict[str, float], rest: str, seed: int | np.random.Generator
) -> np.ndarray:
    """Deal whole units to roles at random."""
    codes = np.unique(units, return_inverse=True)[1]
    n_units = len(np.unique(codes))
    counts = [max(1, round(share * n_units)) for share in shares.values()]
    if sum(counts) >= n_units:
        raise EvofsError(
            f"{counted(n_units, 'labelled group')} cannot be split into {listed([rest, *shares])}. Give "
            "--unlabelled and --test, or let speakers recur in every part with --split clip."
        )
    roles = np.repeat(np.array([*shares, rest], object), [*counts, n_units - sum(counts)])
    return np.random.default_rng(seed).permutation(roles)[codes]


def _same_rows(first: Dataset, second: Dataset) -> bool:
    return set(first.rows["digest"]) == set(second.rows["digest"])


def _unlabelled(dataset: Dataset) -> Dataset:
    """A recording is in a detection pool whole, since the times of its annotations are labels too."""
    if "present" in dataset.rows:
        dataset = dataset.take(~dataset.rows["file"].duplicated())
        dataset = replace(dataset, rows=dataset.rows.drop(columns=["start", "end"], errors="ignore"))
    return replace(dataset, rows=dataset.rows.drop(columns=_LABELS, errors="ignore"))


def _without_copies(parts: Parts, transductive: bool) -> Parts:
    """Keep the same content on one side only. The test part stays whole, and the pool yields to all."""
    for role, others in (
        ("validation", ["test"]),
        ("train", ["test", "validation"]),
        ("pool", ["train", "validation"] + ["test"] * (not transductive)),
    ):
        part, taken = getattr(parts, role), [getattr(parts, other).rows["digest"] for other in others]
        copies = part.rows["digest"].isin({digest for each in taken for digest in each})
        if role == "train" and len(copies) and copies.all():
            raise EvofsError(
                "Every training row is in the test part too. Leave out --test to have one cut off."
            )
        if copies.any():
            note = (
                f"Left {counted(copies.sum(), 'row')} out of the {role} part, as copies of other parts' rows."
            )
            parts = replace(parts, **{role: part.take(~copies)}, notes=[*parts.notes, note])
    return parts


def _noting_shared_groups(parts: Parts) -> Parts:
    groups = {
        role: set(getattr(parts, role).rows.get("group", pd.Series()).dropna())
        for role in ("train", "validation", "pool", "test")
    }
    for role in ("train", "validation", "pool"):
        if shared := groups[role] & groups["test"]:
            parts = replace(
                parts,
                protocol=f"{parts.protocol}; {counted(len(shared), 'test group')} also in the {role} part",
            )
    return parts
