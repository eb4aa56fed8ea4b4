"""Options that several commands share. `common.command` spreads each group into a command's own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from evofs.data.source import CORPORA, Source


def option(panel: str, help: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=panel, **settings)


Features = Annotated[
    str | None,
    option(
        "Data",
        "Features of audio: egemaps (the default), praat45, compare, whisper-base, hf:MODEL or a recipe "
        "file; a+b joins two.",
        metavar="SET",
    ),
]
MaxFeatures = Annotated[int | None, typer.Option(min=1, metavar="N", help="Keep at most this many columns.")]
Ensemble = Annotated[int, typer.Option(min=1, metavar="N", help="Networks in the evolved ensemble.")]
Normalise = Annotated[
    str | None, typer.Option(metavar="speaker", help="Scale each speaker's features on their own clips.")
]
Preset = Annotated[str, typer.Option(metavar="NAME", help="default, or paper for the method as published.")]
Folds = Annotated[int | None, typer.Option(min=2, metavar="N", help="Outer folds, if the data brings none.")]
Device = Annotated[
    str | None,
    option("Running", "cpu, cuda or mps for deep models. By default, a GPU if any.", metavar="NAME"),
]


def source_options(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="SOURCE", help="A table, a manifest, annotations, or a folder of audio."),
    ] = None,
    db: Annotated[
        str | None, option("Data", f"A known corpus: {', '.join(CORPORA)}.", metavar="NAME")
    ] = None,
    root: Annotated[
        Path | None, option("Data", "The corpus's folder, or where a manifest's paths start.", metavar="DIR")
    ] = None,
    label: Annotated[
        str | None, option("Data", "The column of classes. By default, label.", metavar="COL")
    ] = None,
    group: Annotated[
        str | None,
        option("Data", "The column of speakers, whom splits keep apart. By default, group.", metavar="COL"),
    ] = None,
    labels: Annotated[
        Path | None, option("Data", "A table of labels, or a file or folder of annotations.", metavar="PATH")
    ] = None,
    pattern: Annotated[
        str | None,
        option(
            "Data",
            "Take the label, group, fold or split from file names, as in '(?P<group>.+?)_' for anna_1.wav.",
            metavar="REGEX",
        ),
    ] = None,
    ignore: Annotated[
        list[str] | None, option("Data", "A column that is not a feature. Repeat for more.", metavar="COL")
    ] = None,
) -> Source:
    paths = {"path": path, "root": root, "labels": labels}
    given = {name: str(value) for name, value in paths.items() if value is not None}
    return Source(db=db, label=label, group=group, pattern=pattern, ignore=tuple(ignore or ()), **given)


@dataclass(frozen=True)
class Running:
    seed: Annotated[
        int, option("Running", "The same seed gives the same result.", min=0, max=2**32 - 1, metavar="N")
    ] = 0
    jobs: Annotated[
        int | None, option("Running", "Worker processes. By default, one a core.", min=1, metavar="N")
    ] = None
    scheduler: Annotated[
        str | None, option("Running", "Spread the work over this Dask cluster.", metavar="ADDRESS")
    ] = None
    json: Annotated[bool, option("Output", "Print the result as JSON, and nothing else.", "--json")] = False


@dataclass(frozen=True)
class Folder:
    out: Annotated[
        Path | None, option("Output", "The run folder. By default a new one under runs/.", metavar="RUN")
    ] = None
    resume: Annotated[bool, option("Output", "Finish an interrupted run.", "--resume")] = False
    overwrite: Annotated[bool, option("Output", "Replace the run in --out.", "--overwrite")] = False


TableFile = Annotated[Path, option("Output", "The table to write: .csv, .tsv or .parquet.", metavar="FILE")]
OverwriteFile = Annotated[bool, option("Output", "Replace the file if it exists.", "--overwrite")]
