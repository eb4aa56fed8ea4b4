"""A long clip cut into pieces, and the pieces' values joined into the whole clip's."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

_STATISTIC = re.compile(r"(.+_)(min|max|range|std|stddev|stddevNorm)(_\d+|)")


def cut(blocks: Iterable[np.ndarray], size: int) -> Iterator[np.ndarray]:
    held, length = [], 0
    for block in blocks:
        held.append(block)
        length += len(block)
        while length >= size:
            joined = np.concatenate(held)
            yield joined[:size]
            held, length = [joined[size:]], length - size
    if length:
        yield np.concatenate(held)


def join(rows: Sequence[np.ndarray], lengths: Sequence[int], columns: Sequence[str]) -> np.ndarray:
    """Average by length, but for extremes and deviations, which a column's name gives away."""
    values = np.ma.masked_invalid(rows).astype(float)
    joined = np.ma.average(values, 0, lengths)
    if len(rows) > 1:
        by_name = dict(zip(columns, values.T, strict=True))
        for place, name in enumerate(columns):
            if named := _STATISTIC.fullmatch(name):
                track, statistic, unit = named.groups()
                others = {each: track + each + unit for each in ("min", "max", "mean", "amean")}
                kin = {each: by_name[other] for each, other in others.items() if other in by_name}
                joined[place] = _of_whole(statistic, by_name[name], kin, lengths)
    return np.ma.filled(joined, np.nan)


def _of_whole(statistic: str, own: np.ndarray, kin: dict[str, np.ndarray], lengths: Sequence[int]) -> float:
    """`kin` has the pieces' other statistics of the same track."""
    if statistic == "min":
        return own.min()
    if statistic == "range" and {"min", "max"} <= kin.keys():
        return kin["max"].max() - kin["min"].min()
    if statistic in ("max", "range"):
        return own.max()
    means = kin.get("mean", kin.get("amean", np.ones(len(own))))
    mean, relative = np.ma.average(means, weights=lengths), statistic == "stddevNorm"
    within = own * means if relative else own
    deviation = np.ma.sqrt(np.ma.average(within**2 + (means - mean) ** 2, weights=lengths))
    return np.ma.divide(deviation, mean) if relative else deviation
