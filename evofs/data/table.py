"""A table as its file holds it, before any column is given a meaning."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from evofs.core import limits
from evofs.core.errors import EvofsError
from evofs.core.storage import State
from evofs.data.cells import tidy
from evofs.data.roles import plain

_LONGEST_FRAME_SECONDS = 0.1


@dataclass(frozen=True)
class Table:
    """`decimal` is the decimal sign, where the file proves it. `target` is its format's default label."""

    frame: pd.DataFrame
    decimal: str | None = "."
    target: str | None = None
    notes: list[str] = field(default_factory=list)
    provenance: State = field(default_factory=dict)


def check_size(n_rows: int, n_columns: int, subject: object) -> None:
    limits.COLUMNS.check(n_columns, subject)
    limits.CELLS.check(n_rows * n_columns, subject)


def unique_names(names: Iterable[object]) -> list[str]:
    """Tidy the names, and number the empty and repeated ones as pandas does."""
    seen: Counter[str] = Counter()
    unique = []
    for place, cell in enumerate(names):
        name = first = tidy(cell) or f"Unnamed: {place}"
        while seen[name]:
            name = f"{first}.{seen[first]}"
            seen[first] += 1
        seen[name] += 1
        unique.append(name)
    return unique


def refuse_frames(frame: pd.DataFrame, subject: object) -> None:
    """Refuse openSMILE's low-level descriptors, whose rows follow each other by a few milliseconds."""
    columns = {plain(name): name for name in frame.columns}
    clock = columns.get("frametime") or ("file" in columns and columns.get("start"))
    if not clock:
        return
    times = frame[clock].head(200).map(tidy).str.replace(",", ".")
    seconds = pd.to_numeric(times, errors="coerce")
    if seconds.isna().all():
        seconds = pd.to_timedelta(times, errors="coerce").dt.total_seconds()
    steps = np.diff(seconds.to_numpy(float))
    advancing = (steps > 0) & (steps < _LONGEST_FRAME_SECONDS)
    if len(steps) >= 4 and advancing.mean() > 0.75:
        raise EvofsError(
            f"{subject} has one row per frame (every {np.median(steps[advancing]) * 1000:.0f} ms), "
            "and evofs needs one row per clip. Export functionals, or give evofs the audio."
        )
