"""A fitted ensemble's record, as the result and the tables of a run."""

from pathlib import Path

import numpy as np
import pandas as pd

from evofs.core.storage import State
from evofs.core.wording import counted, listed
from evofs.evaluation.statistics import mcnemar
from evofs.spel.classifier import SPELClassifier
from evofs.workflows.spel.scores import Judge

SIGNIFICANCE = 0.01


def summarise(ensemble: SPELClassifier, classes: list[str], judge: Judge | None, seed: int) -> State:
    """The keys of docs/spel.md that describe how self-pacing went."""
    watched = ensemble.watched_

    def score(probabilities: np.ndarray | None, with_intervals: bool = False) -> State | None:
        if judge is None or probabilities is None:
            return None
        return judge.score(probabilities) | (judge.intervals(probabilities, seed) if with_intervals else {})

    steps = [
        {
            "step": step.number,
            "pseudo_labels": dict(
                zip(classes, np.bincount(step.pseudo_labels.classes, minlength=len(classes)), strict=True)
            ),
            "validation": step.validation,
            "score": score(step.watched),
            "undone": step.undone,
        }
        for step in ensemble.steps_
    ]
    return {
        stage: score(watched.get(stage), with_intervals=True) for stage in ("before", "rescaled", "after")
    } | {
        "steps": steps,
        "step_size": ensemble.step_size_,
        "kept_step": ensemble.kept_step_,
        "members": _members(ensemble, judge),
        "mcnemar": judge and _mcnemar(*(judge.is_right(watched[stage]) for stage in ("before", "after"))),
        "confusion": judge and judge.confusion(watched["after"]),
    }


def _members(ensemble: SPELClassifier, judge: Judge | None) -> list[State]:
    weights, answers = ensemble.average_.weights(len(ensemble.members_)), ensemble.watched_by_members_
    return [
        {"name": member.name, "weight": weights[index]}
        | {stage: judge and judge.score(answers[stage][index]) for stage in ("before", "after")}
        for index, member in enumerate(ensemble.members_)
    ]


def _mcnemar(was_right: np.ndarray, is_right: np.ndarray) -> State:
    p = mcnemar(np.ones_like(was_right), was_right, is_right)
    fixed, broken = np.sum(is_right > was_right), np.sum(is_right < was_right)
    return {"fixed": fixed, "broken": broken, "p": p, "significant": p < SIGNIFICANCE}


def pacing_notes(ensemble: SPELClassifier, classes: list[str]) -> list[str]:
    notes = [f"Step {step.number} was undone: {step.undone}." for step in ensemble.steps_ if step.undone]
    if ensemble.rescalings_:
        notes.append(
            f"The pool differs from the training data in {listed(ensemble.rescalings_)}, and was rescaled to "
            "match. The saved model is for data like the pool's."
        )
    if ensemble.pool_shares_ is not None:
        notes.append(_shares_note(ensemble.pool_shares_, classes, ensemble.doubted_class_))
    if ensemble.kept_step_ < (taken := sum(not step.undone for step in ensemble.steps_)):
        kept = f"step {ensemble.kept_step_}" if ensemble.kept_step_ else "the plain ensemble"
        notes.append(f"After {counted(taken, 'step')}, {kept} was kept: it did best on the validation part.")
    return notes


def _shares_note(shares: np.ndarray, classes: list[str], doubted: int | None) -> str:
    if doubted is not None:
        return (
            f"Most of the pool may be {classes[doubted]}, or its setting may only make it seem so. The data "
            "cannot tell which, so that class keeps its predictions. If you know the mix, --prior even or "
            "--prior FILE adapts much further."
        )
    if np.ptp(shares) < 1e-9:
        return "The pool's classes were taken to be equally common."
    each = (f"{name} {share:.0%}" for name, share in zip(classes, shares, strict=True))
    return f"The pool's classes were taken to be {listed(each, 12)}."


def pseudo_label_table(ensemble: SPELClassifier, pool: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """Each step's pseudo-labels. `kept` marks those that the saved model last trained on."""
    known = pool.filter(["file", "start", "end", "id", "group"]).dropna(axis="columns", how="all")
    tables = [
        known.iloc[step.pseudo_labels.rows].assign(
            step=step.number,
            pseudo_label=np.array(classes, object)[step.pseudo_labels.classes],
            confidence=step.pseudo_labels.confidence,
            kept=step.number == ensemble.kept_step_,
        )
        for step in ensemble.steps_
    ]
    return (
        pd.concat(tables)
        if tables
        else pd.DataFrame(columns=[*known, "step", "pseudo_label", "confidence", "kept"])
    )


def rcsad_submission(predictions: pd.DataFrame) -> pd.DataFrame:
    species = {f"s{number}": predictions.get(f"p_s{number}", 0.0) for number in range(24)}
    return pd.DataFrame({"recording_id": [Path(file).stem for file in predictions["file"]], **species})


def msc_submission(predictions: pd.DataFrame) -> pd.DataFrame:
    names = [Path(file).name for file in predictions["file"]]
    return pd.DataFrame({"file_name": names, "prediction": predictions["prediction"]})
