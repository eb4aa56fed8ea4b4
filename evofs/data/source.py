"""Where examples come from. The command line imports this, so it imports nothing heavy."""

import os
from dataclasses import dataclass

CORPORA = ("berlin", "crema-d", "rcsad", "msc", "lego")


@dataclass(frozen=True)
class Source:
    """A table, manifest, annotation, recording or folder (`path`), or a known corpus (`db`).

    `root` is the corpus's folder, or the folder that a manifest's paths start from. `label` and `group`
    name columns, which are otherwise found by their usual names. `labels` is a second file of labels, or
    annotations. `pattern` is a regular expression whose named groups take the label, group, fold or split
    from file names. `ignore` lists columns that are not features.
    """

    path: str | None = None
    db: str | None = None
    root: str | None = None
    label: str | None = None
    group: str | None = None
    labels: str | None = None
    pattern: str | None = None
    ignore: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("path", "root", "labels"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, os.path.expanduser(getattr(self, name)))  # noqa: PTH111
        object.__setattr__(self, "ignore", tuple(self.ignore))

    def __str__(self) -> str:
        return self.db or self.path or ""
