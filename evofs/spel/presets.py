"""The two ways through the loop: as published, and made safe."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from evofs.core.targets import balancing_weights
from evofs.spel.adaptation import Adaptation, adapt
from evofs.spel.averaging import Average
from evofs.spel.guard import drift, forgetting, sure_gain
from evofs.spel.loop import Course, Ensemble, Step, held_out_score, pretrain, self_pace
from evofs.spel.members import Member
from evofs.spel.pacing import ClassByClass, EachClassAlone, MostConfident, Pacing

PAPER_STEP_SIZES = (50, 100, 150, 200)
PAPER_MOST_LABELS = 1000
_STEPS = 4
# Beyond this, rows of classes that training lacks, and a wrong guess at the shares, begin to tell.
_POOL_PART = 0.6


@dataclass(frozen=True)
class Paced:
    """The outcome. `final` is the ensemble after step `kept`, and `start` the one before the first."""

    plain: Ensemble
    start: Ensemble
    final: Ensemble
    steps: list[Step] = field(default_factory=list)
    kept: int = 0
    step_size: int | None = None
    adaptation: Adaptation = field(default_factory=Adaptation)


def as_published(members: list[Member], course: Course, step_size: int | None, n_steps: int | None) -> Paced:
    """Algorithm 1. Whichever of m and k is not given is tuned on the validation data."""
    plain = pretrain(members, course, None)
    if not course.pool or n_steps == 0:
        return Paced(plain, plain, plain)
    trials = (_published_trial(plain, course, size, n_steps) for size in _step_sizes(step_size, n_steps))
    return max(trials, key=lambda trial: held_out_score(trial.final, course) or 0)


def _step_sizes(step_size: int | None, n_steps: int | None) -> list[int]:
    if step_size:
        return [step_size]
    return [size for size in PAPER_STEP_SIZES if size * (n_steps or 1) <= PAPER_MOST_LABELS] or [
        PAPER_STEP_SIZES[0]
    ]


def _published_trial(plain: Ensemble, course: Course, size: int, n_steps: int | None) -> Paced:
    longest = max(1, min(PAPER_MOST_LABELS // size, ceil(len(plain["pool"]) / size)))
    pacing = MostConfident(size, n_steps or longest, course.multilabel)
    steps = self_pace(plain, course, pacing, lambda _: None, f"Steps of {size}: step")
    merit = _latest if n_steps else lambda step, _: step.validation
    return _keep_best(Paced(plain, plain, plain, step_size=size), steps, merit, -np.inf)


def safely(members: list[Member], course: Course, step_size: int | None, n_steps: int | None) -> Paced:
    """Calibrate, rescale to the pool if it is from another setting, pace class by class, and undo harm."""
    plain = pretrain(members, course, None if course.multilabel else balancing_weights(course.training.y))
    if course.validation:
        plain = replace(plain, average=Average.fit(plain.answers["validation"], course.validation.y))
    if not course.pool or n_steps == 0:
        return Paced(plain, plain, plain)
    adaptation, start, course = adapt(plain, course)
    paced = Paced(plain, start, start, adaptation=adaptation)
    pacing = _safe_pacing(paced, step_size, n_steps or _STEPS)
    steps = self_pace(start, course, pacing, partial(_objection, paced, course))
    # Validation data speaks for the pool only when the two settings are near.
    if adaptation.farness > 0.5 or course.multilabel or not course.validation:
        return _keep_best(paced, steps, _latest, 0)
    gain = partial(sure_gain, plain["validation"], course.validation.y)
    return _keep_best(paced, steps, lambda _, ensemble: gain(ensemble["validation"]), 0)


def _safe_pacing(paced: Paced, step_size: int | None, n_steps: int) -> Pacing:
    if (shares := paced.adaptation.shares) is None:
        return EachClassAlone(step_size, n_steps)
    size = step_size or ceil(_POOL_PART * len(paced.start["pool"]) / n_steps)
    return ClassByClass(size, n_steps, shares, paced.adaptation.farness)


def _objection(paced: Paced, course: Course, now: Ensemble) -> str | None:
    scores = held_out_score(paced.start, course) or 0, held_out_score(now, course) or 0
    n_rows = len(course.validation.y) if course.validation else 1
    return drift(paced.start["pool"], now["pool"], paced.adaptation.shares) or forgetting(*scores, n_rows)


def _latest(step: Step, ensemble: Ensemble) -> float:
    return step.number


def _keep_best(
    paced: Paced,
    steps: Iterable[tuple[Step, Ensemble | None]],
    merit: Callable[[Step, Ensemble], Any],
    best: float,
) -> Paced:
    """Run the steps, holding on to the members of just the best one so far, if it beats `best`."""
    for step, ensemble in steps:
        paced = replace(paced, steps=[*paced.steps, step])
        if ensemble and (value := merit(step, ensemble)) > best:
            paced, best = replace(paced, final=ensemble, kept=step.number), value
    return paced
