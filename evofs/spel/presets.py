"""The two ways through the loop: as published, and made safe."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from math import ceil
from typing import Any

import numpy as np

from evofs.spel.averaging import Average, balanced_loss, balancing_weights
from evofs.spel.guard import drift, forgetting
from evofs.spel.loop import Course, Ensemble, Step, held_out_score, pretrain, self_pace
from evofs.spel.members import Member, ask
from evofs.spel.mixture import mixture_shares
from evofs.spel.pacing import ClassByClass, EachClassAlone, MostConfident, Pacing
from evofs.spel.rescaling import Rescaling, Shift, can_rescale, rescaled

PAPER_STEP_SIZES = (50, 100, 150, 200)
PAPER_MOST_LABELS = 1000
_STEPS = 4
# Beyond this, rows of classes that training lacks, and a wrong guess at the shares, begin to tell.
_POOL_PART = 0.6
_POOL_WEIGHT = 0.1
# Each pair is the span over which a sign goes from ignored to believed. Set on Berlin and CREMA-D.
_NEAR_TO_FAR = (0.15, 0.6)
_BLURRED_TO_CLEAR = (0.25, 0.55)


@dataclass(frozen=True)
class Paced:
    """The outcome. `final` is the ensemble after step `kept`, and `start` the one before the first."""

    plain: Ensemble
    start: Ensemble
    final: Ensemble
    steps: list[Step] = field(default_factory=list)
    kept: int = 0
    step_size: int | None = None
    rescalings: dict[str, Rescaling] = field(default_factory=dict)
    shares: np.ndarray | None = None
    farness: float = 0
    """From 0, for a pool of the training data's setting, to 1 for a plainly different one."""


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
    paced = Paced(plain, plain, plain, shares=course.pool_shares)
    if not course.pool or n_steps == 0:
        return paced
    paced, course = _adapt(paced, course)
    pacing = _safe_pacing(paced, step_size, n_steps or _STEPS)
    steps = self_pace(paced.start, course, pacing, partial(_objection, paced, course))
    # Validation data speaks for the pool only when the two settings are near.
    if paced.farness > 0.5 or course.multilabel or not course.validation:
        return _keep_best(paced, steps, _latest, 0)
    truth = course.validation.y
    return _keep_best(
        paced,
        steps,
        lambda _, ensemble: -balanced_loss(ensemble["validation"], truth),
        -balanced_loss(plain["validation"], truth),
    )


def _adapt(paced: Paced, course: Course) -> tuple[Paced, Course]:
    """Estimate the pool's classes and rescale to it. Each needs the other, so the first guess is even."""
    shifts = _shifts(course)
    distance = sum(shift.distance for shift in shifts.values()) / len(course.training.views)
    paced = replace(paced, farness=float(np.interp(distance, _NEAR_TO_FAR, (0, 1))))
    if not course.multilabel and paced.shares is None:
        paced = replace(
            paced, shares=_pool_shares(_rescale(paced, course, shifts, "Comparing the pool")[0], course)
        )
    return _rescale(paced, course, shifts, "Rescaling to the pool")


def _shifts(course: Course) -> dict[str, Shift]:
    assert course.pool
    training = course.training
    shifts = {
        name: Shift(view, training.y, training.groups, course.pool[name], course.pool_groups)
        for name, view in training.views.items()
        if can_rescale(view, course.multilabel)
    }
    return {name: shift for name, shift in shifts.items() if shift.strength}


def _rescale(paced: Paced, course: Course, shifts: dict[str, Shift], stage: str) -> tuple[Paced, Course]:
    if not shifts:
        return paced, course
    rescalings = {name: shift.rescaling(paced.shares) for name, shift in shifts.items()}
    parts = {"pool": course.pool, "watched": course.watched}
    moved = {part: rescaled(views, rescalings) for part, views in parts.items() if views}
    answers = ask(paced.plain.members, moved, course.n_classes, stage, course.runner)
    start = replace(paced.plain, answers=paced.plain.answers | answers)
    course = replace(course, pool=moved["pool"], watched=moved.get("watched"))
    return replace(paced, start=start, final=start, rescalings=rescalings), course


def _pool_shares(paced: Paced, course: Course) -> np.ndarray:
    """Count predictions in a near pool. A far one biases them, so is even unless it plainly is not."""
    counted = paced.plain["pool"].mean(axis=0)
    guess = counted + paced.farness * (1 / course.n_classes - counted)
    if not course.validation:
        return guess
    pool, validation = (
        paced.start.average.scores(paced.start.answers[part]) for part in ("pool", "validation")
    )
    fitted, clarity = mixture_shares(pool, validation, course.validation.y)
    return guess + np.interp(clarity, _BLURRED_TO_CLEAR, (0, 1)) * (fitted - guess)


def _safe_pacing(paced: Paced, step_size: int | None, n_steps: int) -> Pacing:
    if paced.shares is None:
        return EachClassAlone(step_size, n_steps)
    size = step_size or ceil(_POOL_PART * len(paced.start["pool"]) / n_steps)
    return ClassByClass(size, n_steps, paced.shares, _POOL_WEIGHT * paced.farness)


def _objection(paced: Paced, course: Course, now: Ensemble) -> str | None:
    scores = held_out_score(paced.start, course) or 0, held_out_score(now, course) or 0
    n_rows = len(course.validation.y) if course.validation else 1
    return drift(paced.start["pool"], now["pool"], paced.shares) or forgetting(*scores, n_rows)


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
