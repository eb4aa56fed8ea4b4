"""Training every member of an ensemble on one lesson, side by side."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from evofs.core.errors import EvofsError
from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.spel.learners import Trained, class_probabilities, kind_of, load_learner, save_learner, train
from evofs.spel.per_class import PerClassClassifier
from evofs.spel.views import ONLY, Views


@dataclass(frozen=True)
class Member:
    name: str
    learner: Any
    view: str
    device: str | None = None
    """Kept here because a learner's saved state leaves it out."""


@dataclass(frozen=True)
class Labelled:
    """`y` is a class code per row, or a rows × classes matrix of 1, 0 and NaN."""

    views: Views
    y: np.ndarray
    groups: np.ndarray | None = None


@dataclass(frozen=True)
class Lesson:
    """What the members learn from, and the unlabelled parts that they are asked about afterwards."""

    training: Labelled
    weights: np.ndarray | None
    validation: Labelled | None
    asked: dict[str, Views]
    n_classes: int
    again: bool


Answers = dict[str, np.ndarray]
"""For each part asked about, probabilities as members × rows × classes."""


def enlist(given: Sequence[Any], multilabel: bool, seed: int) -> list[Member]:
    """Read `(name, learner[, view])` entries or bare learners, and seed those that have no seed."""
    entries = [
        each if isinstance(each, tuple | list) else (f"member {n}", each) for n, each in enumerate(given, 1)
    ]
    if not entries or len({entry[0] for entry in entries}) < len(entries):
        raise EvofsError("An ensemble needs at least one member, and each needs its own name.")
    seeds = np.random.default_rng(seed).integers(2**31 - 1, size=len(entries))
    members = []
    for (name, learner, *view), own_seed in zip(entries, seeds, strict=True):
        if not isinstance(learner, Trained) and not (
            hasattr(learner, "fit") and hasattr(learner, "predict_proba")
        ):
            raise EvofsError(f"Member {name!r} needs the methods fit and predict_proba.")
        learner = _seeded(learner, int(own_seed))
        if multilabel and kind_of(learner) != "net":
            learner = PerClassClassifier(learner)
        members.append(Member(name, learner, view[0] if view else ONLY))
    return placed(members)


def _seeded(learner: Any, seed: int) -> Any:
    learner = clone(learner, safe=False)
    if not hasattr(learner, "get_params"):
        return learner
    unset = [
        name
        for name, value in learner.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return learner.set_params(**dict.fromkeys(unset, seed))


def placed(members: list[Member], device: str | None = None) -> list[Member]:
    """Deal the nets out over the GPUs."""
    nets = [member for member in members if kind_of(member.learner) == "net"]
    if not nets:
        return members
    from evofs.nets.hardware import choose_device

    devices = {
        net.name: str(choose_device(device or net.learner.device, turn)) for turn, net in enumerate(nets)
    }
    return [replace(member, device=devices.get(member.name)) for member in members]


def teach(members: list[Member], lesson: Lesson, stage: str, runner: Runner) -> tuple[list[Member], Answers]:
    """Return trained copies and their answers. Raises FloatingPointError if any member diverges."""
    # Nets go first because they take longest. Others' classifiers have no state to travel in, so stay here.
    ours = sorted((each for each in members if kind_of(each.learner)), key=lambda each: each.device is None)
    states = runner.map(stage, _teach_elsewhere, {member.name: member for member in ours}, lesson)
    taught, answers = [], []
    for member in members:
        learner, answer = _received(states[member.name]) if member.name in states else _teach(lesson, member)
        if not all(np.isfinite(each).all() for part, each in answer.items() if part != "watched"):
            raise FloatingPointError(f"{member.name} gave probabilities that are not finite numbers")
        if member.device:
            learner.set_params(device=member.learner.device)
        taught.append(replace(member, learner=learner))
        answers.append(answer)
    return taught, {part: np.stack([each[part] for each in answers]) for part in lesson.asked}


def ask(
    members: list[Member], asked: dict[str, Views], n_classes: int, stage: str, runner: Runner
) -> Answers:
    """The members' answers without any training."""
    answers = runner.map(stage, _ask, {member.name: member for member in members}, (asked, n_classes))
    return {part: np.stack([each[part] for each in answers.values()]) for part in asked}


def _ask(shared: tuple[dict[str, Views], int], member: Member) -> State:
    asked, n_classes = shared
    learner = _ready(member)
    return {
        part: class_probabilities(learner, views[member.view], n_classes) for part, views in asked.items()
    }


def _ready(member: Member) -> Any:
    """A copy, so that a step can be undone. A net gets one thread, since sums vary with their number."""
    learner = deepcopy(member.learner)
    return learner.set_params(device=member.device, n_jobs=1) if member.device else learner


def _teach(lesson: Lesson, member: Member) -> tuple[Any, State]:
    training, validation = lesson.training, lesson.validation
    learner = train(
        _ready(member),
        training.views[member.view],
        training.y,
        lesson.again,
        groups=training.groups,
        sample_weight=lesson.weights,
        validation=validation and (validation.views[member.view], validation.y),
    )
    return learner, _ask((lesson.asked, lesson.n_classes), replace(member, learner=learner))


def _teach_elsewhere(lesson: Lesson, member: Member) -> State:
    try:
        learner, answer = _teach(lesson, member)
    except FloatingPointError as error:
        return {"diverged": f"{member.name} diverged: {error}"}
    return {"learner": save_learner(learner), "answer": answer}


def _received(state: State) -> tuple[Any, State]:
    if "diverged" in state:
        raise FloatingPointError(state["diverged"])
    return load_learner(state["learner"]), state["answer"]
