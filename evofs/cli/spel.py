from pathlib import Path
from typing import Annotated

import typer

from evofs.cli import options
from evofs.cli.common import run_job
from evofs.cli.options import option
from evofs.data.source import Source


def spel(
    source: Source,
    running: options.Running,
    folder: options.Folder,
    unlabelled: Annotated[
        str | None,
        option("Data", "The pool: a path or a known corpus. Labels in it are ignored.", metavar="SOURCE"),
    ] = None,
    test: Annotated[
        str | None, option("Data", "Clips to score. If it is the pool too, each gets half.", metavar="SOURCE")
    ] = None,
    member: Annotated[
        list[str] | None,
        typer.Option(metavar="KIND[:SET]", help="mcgp:SET, linear:SET, cnn or a timm name. Repeat for more."),
    ] = None,
    selection: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Add the features and networks of a select run.")
    ] = None,
    preset: options.Preset = "default",
    step_size: Annotated[
        int | None, typer.Option(min=1, metavar="M", help="Pseudo-labels added per step.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=0, metavar="K", help="Steps; 0 is the plain ensemble.")
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, metavar="N", help="Epochs of each deep net.")] = None,
    normalise: options.Normalise = None,
    split: Annotated[
        str | None,
        option("Data", "group, or clip for the paper's 70/15/15 with shared speakers.", metavar="UNIT"),
    ] = None,
    transductive: Annotated[
        bool, option("Data", "Let the pool hold the test clips.", "--transductive")
    ] = False,
    task: Annotated[
        str | None, option("Detection", "classification, to classify annotated segments.", metavar="NAME")
    ] = None,
    window: Annotated[
        float | None, option("Detection", "The length of a window, or of a clip's image.", metavar="SECONDS")
    ] = None,
    fully_annotated: Annotated[
        bool, option("Detection", "Unmarked time holds none of the classes.", "--fully-annotated")
    ] = False,
    prior: Annotated[
        str | None,
        option(
            "Data",
            "The target's class shares: even, or a JSON file. In detection, pool estimates them.",
            metavar="even|pool|FILE",
        ),
    ] = None,
    device: options.Device = None,
) -> None:
    """Train an ensemble on labelled clips, and let it teach itself on unlabelled ones."""
    from evofs.workflows.spel import spel

    run_job(
        spel,
        source,
        running,
        folder,
        unlabelled=unlabelled,
        test=test,
        members=member or (),
        selection=selection,
        preset=preset,
        step_size=step_size,
        steps=steps,
        epochs=epochs,
        normalise=normalise,
        split=split,
        transductive=transductive,
        task=task,
        window=window,
        fully_annotated=fully_annotated,
        prior=prior,
        device=device,
    )
