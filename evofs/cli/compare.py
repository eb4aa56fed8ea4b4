from typing import Annotated

import typer

from evofs.cli import options
from evofs.cli.common import run_job
from evofs.data.source import Source

_METHODS = (
    "all, random, ps, pca, oga, igr, spea2, nsga2, mrmr, rfe, mcgp, mcgp-ens, mcgp-paper, mcgp-ens-paper"
)
_CLASSIFIERS = "knn, nb, lwl, jrip, vfi, hyperpipes, dtable, logistic, svm, mlp, networks"


def compare(
    source: Source,
    running: options.Running,
    folder: options.Folder,
    methods: Annotated[
        str | None, typer.Option(metavar="A,B", help=f"Any of {_METHODS}. By default, the paper's.")
    ] = None,
    classifiers: Annotated[
        str | None, typer.Option(metavar="A,B", help=f"Any of {_CLASSIFIERS}. By default, the paper's.")
    ] = None,
    features: options.Features = None,
    max_features: options.MaxFeatures = None,
    ensemble: options.Ensemble = 5,
    normalise: options.Normalise = None,
    preset: options.Preset = "default",
    folds: options.Folds = None,
    repeats: Annotated[int, typer.Option(min=1, metavar="N", help="Repeat with this many seeds.")] = 1,
    device: options.Device = None,
) -> None:
    """Score selection methods and classifiers side by side, on the same folds."""
    from evofs.workflows.compare import compare

    run_job(
        compare,
        source,
        running,
        folder,
        methods=_names(methods),
        classifiers=_names(classifiers),
        features=features,
        max_features=max_features,
        ensemble=ensemble,
        normalise=normalise,
        preset=preset,
        folds=folds,
        repeats=repeats,
        device=device,
    )


def _names(listed: str | None) -> list[str] | None:
    return None if listed is None else listed.replace(",", " ").split()
