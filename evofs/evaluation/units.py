"""Which rows belong together, and so must never be on both sides of a split."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components


def group_codes(rows: pd.DataFrame) -> np.ndarray | None:
    """Number the groups, or return None where there are not two. Rows with no group count as one group."""
    if "group" not in rows:
        return None
    codes = pd.factorize(rows["group"], sort=True, use_na_sentinel=False)[0]
    return codes if codes.any() else None


def link_codes(rows: pd.DataFrame, column: str) -> np.ndarray:
    """Number the values of `file` or `digest`. A row with none is linked to nothing."""
    if column not in rows:
        return np.arange(len(rows))
    codes = pd.factorize(rows[column])[0]
    if column == "file" and "start" not in rows:
        # Whole clips of two speakers, or all clips, may share a name without sharing a recording.
        codes = (
            rows.groupby(rows.filter(["group", "file"]).columns.tolist()).ngroup().fillna(-1).to_numpy(int)
        )
        codes = codes if codes.any() else codes - 1
    return np.where(codes < 0, len(rows) + np.arange(len(rows)), codes)


def independent_units(rows: pd.DataFrame) -> np.ndarray:
    """Number the rows so that a speaker's clips, a recording's segments and duplicates share a number.

    A link is ignored if it would leave one unit, or fuse most of the speakers (as an interviewer who
    is in every recording would).
    """
    groups = group_codes(rows)
    units = np.arange(len(rows)) if groups is None else groups
    fewest = 2 if groups is None else max(2, (groups.max() + 1) // 2)
    for column in ("digest", "file"):
        joined = _join(units, link_codes(rows, column))
        if joined.max() + 1 >= fewest:
            units = joined
    return units


def _join(units: np.ndarray, links: np.ndarray) -> np.ndarray:
    n_units = units.max() + 1
    n_nodes = n_units + links.max() + 1
    graph = coo_array((np.ones(len(units)), (units, n_units + links)), shape=(n_nodes, n_nodes))
    return np.unique(connected_components(graph, directed=False)[1][units], return_inverse=True)[1]
