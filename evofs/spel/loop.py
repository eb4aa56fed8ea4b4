"""The self-paced loop: label the surest part of the pool, train every member on it, and repeat."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from evofs.core.errors import EvofsError
from evofs.core.tasks import Runner
from evofs.spel.averaging import Average
from evofs.spel.guard import validation_score
from evofs.spel.members import Answers, Labelled, Lesson, Member, teach
from evofs.spel.pacing import Pacing, PseudoLabels
from evofs.spel.views import Views, join, take


@dataclass(frozen=True)
class Course:
    """The data of one fit. The pool has no labels, and `watched` is only ever predicted."""

    training: Labelled
    validation: Labelled | None
    pool: Views | None
    pool_groups: np.ndarray | None
    pool_shares: np.ndarray | None
    watched: Views | None
    n_classes: int
    runner: Runner
    floors: np.ndarray | None = None
    """The least part of the pool for which each class must stay the prediction."""

    @property
    def multilabel(self) -> bool:
        return self.training.y.ndim == 2

    def lesson(self, training: Labelled, weights: np.ndarray | None, again: bool) -> Lesson:
        asked = {
            "validation": self.validation and self.validation.views,
            "pool": self.pool,
            "watched": self.watched,
        }
        present = {part: views for part, views in asked.items() if views}
        return Lesson(training, weights, self.validation, present, self.n_classes, again)


@dataclass(frozen=True)
class Ensemble:
    """The members at one moment, and what they said about each part."""

    members: list[Member]
    answers: Answers
    average: Average

    def __getitem__(self, part: str) -> np.ndarray:
        # The lift suits the pool's classes, and validation data has its own.
        average = replace(self.average, lift=None) if part == "validation" else self.average
        return average(self.answers[part])

    def holding(self, floors: np.ndarray | None) -> "Ensemble":
        if floors is None:
            return self
        return replace(self, average=self.average.lifted(self.answers["pool"], floors))


@dataclass(frozen=True)
class Step:
    """What one step did. `watched` holds the ensemble's probabilities after it."""

    number: int
    pseudo_labels: PseudoLabels
    validation: float | None = None
    watched: np.ndarray | None = None
    undone: str | None = None


Objection = Callable[[Ensemble], str | None]


def pretrain(members: list[Member], course: Course, weights: np.ndarray | None) -> Ensemble:
    try:
        taught, answers = teach(
            members, course.lesson(course.training, weights, False), "Training members", course.runner
        )
    except FloatingPointError as error:
        raise EvofsError(
            f"Training failed: {error}. Check the input for wild values, or lower the learning rate."
        ) from error
    return Ensemble(taught, answers, Average(course.multilabel))


def self_pace(
    ensemble: Ensemble, course: Course, pacing: Pacing, objection: Objection, title: str = "Step"
) -> Iterator[tuple[Step, Ensemble | None]]:
    """Yield each step and its ensemble. An undone step has none, and is the last, since it would recur."""
    for number in range(1, pacing.n_steps + 1):
        chosen = pacing.choose(ensemble["pool"], number)
        if not len(chosen.rows):
            return
        try:
            members, answers = teach(
                ensemble.members, _lesson(course, pacing, chosen), f"{title} {number}", course.runner
            )
        except FloatingPointError as error:
            yield Step(number, chosen, undone=str(error)), None
            return
        ensemble = replace(ensemble, members=members, answers=answers).holding(course.floors)
        watched = ensemble["watched"] if course.watched else None
        step = Step(number, chosen, held_out_score(ensemble, course), watched, objection(ensemble))
        yield step, None if step.undone else ensemble
        if step.undone:
            return


def held_out_score(ensemble: Ensemble, course: Course) -> float | None:
    return validation_score(ensemble["validation"], course.validation.y) if course.validation else None


def _lesson(course: Course, pacing: Pacing, chosen: PseudoLabels) -> Lesson:
    assert course.pool
    labelled = course.training
    rows, y = chosen.targets(course.n_classes, course.multilabel)
    groups = None
    if labelled.groups is not None:
        # A pool whose groups are unknown is one group, so that no inner split can divide a speaker.
        own = np.zeros(len(rows), int) if course.pool_groups is None else course.pool_groups[rows]
        groups = np.concatenate([labelled.groups, labelled.groups.max() + 1 + own])
    both = Labelled(join(labelled.views, take(course.pool, rows)), np.concatenate([labelled.y, y]), groups)
    return course.lesson(both, pacing.weights(labelled.y, y), again=True)
