"""What `select` and `compare` share: from a source to held-out scores and predictions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from evofs.acoustics.recipes import Recipe
from evofs.core.errors import EvofsError
from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.data.dataset import Dataset
from evofs.data.read import read_frame
from evofs.data.source import Source
from evofs.evaluation.experiment import NETWORKS, Experiment
from evofs.evaluation.nested import Evidence, cross_validate
from evofs.evaluation.protocol import Protocol, plan_folds
from evofs.evaluation.study import Study
from evofs.evaluation.summary import summarise
from evofs.workflows.extract import load_table
from evofs.workflows.predictions import prediction_table
from evofs.workflows.runs import Outcome, open_run

Examples: TypeAlias = Source | Path | str | pd.DataFrame | Dataset
"""Files to read, or a table in memory: a frame with a `label` column and perhaps `group`."""

_SPEECH_CORPORA = ("berlin", "crema-d")


@dataclass(frozen=True)
class Assessment:
    """Data and folds that have passed every check, so that a run folder can be cleared for them."""

    dataset: Dataset
    recipes: list[Recipe]
    study: Study
    protocol: Protocol

    @classmethod
    def prepare(
        cls,
        source: Examples,
        experiment: Experiment,
        features: str | None,
        runner: Runner,
        device: str | None,
    ) -> Self:
        source = Source(str(source)) if isinstance(source, Path | str) else source
        dataset, recipes = _load(source, features, runner, device)
        study = Study.of(dataset, experiment)
        noun = "speaker" if experiment.normalise or _names_speakers(source) else "group"
        protocol = plan_folds(dataset.rows, experiment.folds, experiment.repeats, experiment.seed, noun)
        return cls(dataset, recipes, study, protocol)

    def run(self, runner: Runner, method: str, classifier: str) -> tuple[Evidence, State, pd.DataFrame]:
        """Return the evidence, the result, and the held-out predictions of this method and classifier."""
        evidence = cross_validate(self.study, self.protocol, runner)
        result = summarise(evidence, self.dataset, method, classifier)
        return evidence, result, self._predictions(evidence, method, classifier)

    def _predictions(self, evidence: Evidence, method: str, classifier: str) -> pd.DataFrame:
        """A row for each tested row and repeat. Only the evolved networks give probabilities."""
        classes, rows = self.study.classes, self.dataset.rows.iloc[self.protocol.tested]
        if classifier == NETWORKS:
            shares = evidence.pooled([trial["probabilities"] for trial in evidence.trials[method]])
            tables = [prediction_table(rows, classes, each) for each in shares]
        else:
            votes = np.eye(len(classes), dtype=bool)[evidence.predictions(method, classifier)]
            tables = [prediction_table(rows, classes, each).iloc[:, : -len(classes)] for each in votes]
        numbered = [
            np.full(len(test), n) for each in self.protocol.repeats for n, (_, test) in enumerate(each, 1)
        ]
        for repeat, (table, folds) in enumerate(zip(tables, evidence.pooled(numbered), strict=True), 1):
            table["fold"] = folds
            if len(tables) > 1:
                table["repeat"] = repeat
        return pd.concat(tables, ignore_index=True)


def assess(
    command: str,
    work: Callable[[Assessment, Runner], Outcome],
    source: Examples,
    experiment: Experiment,
    features: str | None,
    device: str | None,
    runner: Runner | None,
    out: Path | None,
    resume: bool,
    overwrite: bool,
) -> State:
    """Claim the run folder, read and check the data, and do what is left of the command's `work`."""
    runner = runner or Runner()
    settings = experiment.settings() | {"features": features}
    with open_run(out, command, settings, resume=resume, overwrite=overwrite) as run:
        assessment = Assessment.prepare(source, experiment, features, runner, device)
        return run.complete({"data": assessment.dataset}, runner, partial(work, assessment))


def _load(
    source: Source | pd.DataFrame | Dataset, features: str | None, runner: Runner, device: str | None
) -> tuple[Dataset, list[Recipe]]:
    if isinstance(source, Source):
        return load_table(source, features, runner, device=device)
    if features:
        raise EvofsError("A table in memory already holds its features. Leave out `features`.")
    return read_frame(source) if isinstance(source, pd.DataFrame) else source, []


def _names_speakers(source: Examples) -> bool:
    return isinstance(source, Source) and (
        source.db in _SPEECH_CORPORA or "speaker" in (source.group or "").lower()
    )
