"""Score selection methods side by side, on the same folds."""

from pathlib import Path

from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.evaluation.experiment import Entries, Experiment, name_classifiers, name_methods
from evofs.workflows.assessment import Assessment, Examples, assess
from evofs.workflows.runs import Outcome

PAPER_METHODS = ("all", "ps", "pca", "oga", "igr", "spea2", "mcgp", "mcgp-ens")
PAPER_CLASSIFIERS = ("knn", "nb", "lwl", "jrip", "vfi", "hyperpipes", "dtable")


def compare(
    source: Examples,
    *,
    methods: Entries | None = None,
    classifiers: Entries | None = None,
    features: str | None = None,
    max_features: int | None = None,
    ensemble: int = 5,
    normalise: str | None = None,
    preset: str = "default",
    folds: int | None = None,
    repeats: int = 1,
    seed: int = 0,
    device: str | None = None,
    runner: Runner | None = None,
    out: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> State:
    """Return the result that docs/results.md describes. With `out`, save it there.

    `methods` and `classifiers` default to the paper's. Each entry is a built-in name, a scikit-learn
    estimator, or a (name, estimator) pair. A method may also be a function from the budget to a selector.
    """
    experiment = Experiment(
        name_methods(PAPER_METHODS if methods is None else methods),
        name_classifiers(PAPER_CLASSIFIERS if classifiers is None else classifiers),
        max_features=max_features,
        ensemble=ensemble,
        normalise=normalise,
        preset=preset,
        folds=folds,
        repeats=repeats,
        seed=seed,
    )
    return assess("compare", _compare, source, experiment, features, device, runner, out, resume, overwrite)


def _compare(assessment: Assessment, runner: Runner) -> Outcome:
    experiment = assessment.study.experiment
    method, classifier = next(iter(experiment.evolved or experiment.methods)), next(iter(experiment.judges))
    _, result, predictions = assessment.run(runner, method, classifier)
    return Outcome({"command": "compare", **result}, {"predictions.csv": predictions})
