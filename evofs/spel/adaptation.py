"""What the default does before the first step: learn the pool's classes, and rescale to it."""

from dataclasses import dataclass, field, replace
from operator import attrgetter

import numpy as np

from evofs.spel.loop import Course, Ensemble
from evofs.spel.members import ask
from evofs.spel.mixture import Mix, estimate_mix
from evofs.spel.rescaling import Rescaling, Shift, can_rescale, rescaled

# The span of distances over which a pool goes from near to far. Set on Berlin and CREMA-D.
_NEAR_TO_FAR = (0.15, 0.6)
_PLAINLY_COMMON = 0.15
# The best guesses name a common class more often than it occurs.
_EXCESS = 0.3


@dataclass(frozen=True)
class Adaptation:
    rescalings: dict[str, Rescaling] = field(default_factory=dict)
    shares: np.ndarray | None = None
    doubted: int | None = None
    farness: float = 0
    """From 0, for a pool of the training data's setting, to 1 for a plainly different one."""


def adapt(plain: Ensemble, course: Course) -> tuple[Adaptation, Ensemble, Course]:
    """Return what was found, and the ensemble and course with the pool on the training data's scale."""
    shifts = _shifts(course)
    distance = sum(shift.distance for shift in shifts.values()) / len(course.training.views)
    found = Adaptation(farness=float(np.interp(distance, _NEAR_TO_FAR, (0, 1))))
    if not course.multilabel:
        counted = np.bincount(plain["pool"].argmax(axis=1), minlength=course.n_classes) / len(plain["pool"])
        mix = _mix(plain["pool"], counted, course, shifts, found.farness)
        found = replace(found, shares=mix.shares, doubted=mix.doubted)
        course = replace(course, floors=_floors(mix, counted))
    if not shifts:
        return found, plain, course
    found = replace(found, rescalings={name: shift.rescaling(found.shares) for name, shift in shifts.items()})
    parts = {"pool": course.pool, "watched": course.watched}
    moved = {part: rescaled(views, found.rescalings) for part, views in parts.items() if views}
    answers = ask(plain.members, moved, course.n_classes, "Rescaling to the pool", course.runner)
    start = replace(plain, answers=plain.answers | answers).holding(course.floors)
    return found, start, replace(course, pool=moved["pool"], watched=moved.get("watched"))


def _shifts(course: Course) -> dict[str, Shift]:
    assert course.pool
    training = course.training
    shifts = {
        name: Shift(view, training.y, training.groups, course.pool[name], course.pool_groups)
        for name, view in training.views.items()
        if can_rescale(view, course.multilabel)
    }
    return {name: shift for name, shift in shifts.items() if shift.strength}


def _mix(
    probabilities: np.ndarray, counted: np.ndarray, course: Course, shifts: dict[str, Shift], farness: float
) -> Mix:
    """A near pool's predictions can be believed. A far one's classes are read from its clearest view."""
    if course.pool_shares is not None:
        return Mix(course.pool_shares)
    near = probabilities.mean(axis=0)
    if not farness:
        return Mix(near)
    clearest = max((shift.probe() for shift in shifts.values()), key=attrgetter("skill"))
    return estimate_mix(clearest, near, counted, farness)


def _floors(mix: Mix, counted: np.ndarray) -> np.ndarray | None:
    """Members weigh classes alike, so adapting could take a common class's predictions, and accuracy too."""
    surplus = mix.shares - 1 / len(mix.shares)
    common = np.minimum(counted, mix.shares + _EXCESS * surplus) * (surplus > _PLAINLY_COMMON)
    # Whole floors for every class that may dominate would leave the others no predictions at all.
    floors = np.maximum(common, mix.kept / 2)
    return floors if floors.any() else None
