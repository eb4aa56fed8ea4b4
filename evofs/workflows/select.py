"""The main job: choose features, score that procedure on held-out data, and save its model."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.evaluation.experiment import NETWORKS, Experiment, name_classifiers, name_methods
from evofs.selection.ensemble import Ensemble
from evofs.workflows.assessment import Assessment, Examples, assess
from evofs.workflows.model import Model
from evofs.workflows.runs import Outcome
from evofs.workflows.select_model import SelectModel
from evofs.workflows.views import FeatureView

SAVED = "mcgp-ens"
METHODS = ("all", "pca", "oga", "mcgp", SAVED)
CLASSIFIERS = ("logistic", "knn", NETWORKS)


def select(
    source: Examples,
    *,
    features: str | None = None,
    max_features: int | None = None,
    keep: Sequence[str] = (),
    ensemble: int = 5,
    normalise: str | None = None,
    preset: str = "default",
    time_budget: float | None = None,
    folds: int | None = None,
    seed: int = 0,
    device: str | None = None,
    runner: Runner | None = None,
    out: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> State:
    """Return the result that docs/results.md describes. With `out`, save it there with the model."""
    experiment = Experiment(
        name_methods(METHODS),
        name_classifiers(CLASSIFIERS),
        max_features=max_features,
        keep=tuple(dict.fromkeys([keep] if isinstance(keep, str) else keep)),
        ensemble=ensemble,
        normalise=normalise,
        preset=preset,
        time_budget=time_budget,
        folds=folds,
        seed=seed,
    )
    return assess("select", _select, source, experiment, features, device, runner, out, resume, overwrite)


def _select(assessment: Assessment, runner: Runner) -> Outcome:
    evidence, result, predictions = assessment.run(runner, SAVED, NETWORKS)
    assert evidence.refit is not None
    columns = [assessment.study.names[index] for index in evidence.refit["columns"]]
    selected = _most_chosen_first(columns, result["chosen"][SAVED])
    tables = {"predictions.csv": predictions, "selected.csv": _reduced_table(assessment, selected)}
    model = _model(assessment, evidence.refit["ensemble"], columns)
    return Outcome({"command": "select", **result, "selected": selected}, tables, model)


def _most_chosen_first(columns: list[str], chosen: list[State]) -> list[str]:
    """Order the columns as in `chosen`, to which those that no fold chose are added."""
    known = {each["feature"] for each in chosen}
    chosen += [{"feature": name, "share": 0.0} for name in columns if name not in known]
    return [each["feature"] for each in chosen if each["feature"] in columns]


def _reduced_table(assessment: Assessment, selected: list[str]) -> pd.DataFrame:
    rows, features = assessment.dataset.rows, pd.DataFrame(assessment.dataset.features)
    return pd.concat(
        [rows.drop(columns=["digest", "present"], errors="ignore"), features[selected]], axis="columns"
    )


def _model(assessment: Assessment, ensemble: State, columns: list[str]) -> Model:
    study = assessment.study
    view = FeatureView(columns, assessment.recipes, per_speaker=study.speakers is not None)
    predictor = SelectModel(Ensemble.from_state(ensemble), study.classes, view)
    return Model(predictor, fitted_on=assessment.dataset.rows)
