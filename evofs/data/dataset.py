"""The one type that every reader returns."""

from dataclasses import dataclass, field

import pandas as pd


@dataclass(frozen=True)
class Dataset:
    """Examples, with what is known about each. Both frames are indexed 0, 1, 2, …

    `rows` has whichever of these are known: `file`, `start` and `end` (seconds), `id`, `label` (text;
    missing means unlabelled), `group` (text), `fold`, `split` (train, validation or test) and `digest`
    (the same for rows with the same content). `features` holds float columns, NaN where missing, and is
    None for audio that has not been through extraction.
    """

    rows: pd.DataFrame
    features: pd.DataFrame | None = None
    notes: list[str] = field(default_factory=list)
    skipped: list[dict[str, str]] = field(default_factory=list)
