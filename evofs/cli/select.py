from typing import Annotated

import typer

from evofs.cli import options
from evofs.cli.common import run_job
from evofs.data.source import Source


def select(
    source: Source,
    running: options.Running,
    folder: options.Folder,
    features: options.Features = None,
    max_features: options.MaxFeatures = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="A column that must stay. Repeat for more.")
    ] = None,
    ensemble: options.Ensemble = 5,
    normalise: options.Normalise = None,
    preset: options.Preset = "default",
    time_budget: Annotated[
        float | None,
        typer.Option(
            min=0, metavar="SECONDS", help="Stop each search by then. Results no longer repeat exactly."
        ),
    ] = None,
    folds: options.Folds = None,
    device: options.Device = None,
) -> None:
    """Choose features, score the choice on held-out data, and save a model."""
    from evofs.workflows.select import select

    run_job(
        select,
        source,
        running,
        folder,
        features=features,
        max_features=max_features,
        keep=keep or (),
        ensemble=ensemble,
        normalise=normalise,
        preset=preset,
        time_budget=time_budget,
        folds=folds,
        device=device,
    )
