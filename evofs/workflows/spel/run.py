"""Train an ensemble on labelled clips, and let it teach itself on unlabelled ones."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from evofs.core.errors import EvofsError
from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.data.corpora import corpus_name
from evofs.data.dataset import Dataset
from evofs.data.source import Source
from evofs.workflows.runs import Outcome, open_run
from evofs.workflows.spel.members import check_members
from evofs.workflows.spel.parts import divide
from evofs.workflows.spel.session import Session
from evofs.workflows.spel.settings import ON_FEATURES, Settings
from evofs.workflows.spel.sources import Given, as_source, check_labelled, read_like, read_rows
from evofs.workflows.spel.views import viewing

DEFAULT_WINDOW = 4.0


def spel(
    source: Given,
    *,
    unlabelled: Given | None = None,
    test: Given | None = None,
    members: Sequence[str] = (),
    selection: Path | str | None = None,
    preset: str = "default",
    step_size: int | None = None,
    steps: int | None = None,
    epochs: int | None = None,
    normalise: str | None = None,
    split: str | None = None,
    transductive: bool = False,
    task: str | None = None,
    window: float | None = None,
    fully_annotated: bool = False,
    prior: Path | str | None = None,
    seed: int = 0,
    device: str | None = None,
    runner: Runner | None = None,
    out: Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
) -> State:
    """Return the result that docs/spel.md describes. With `out`, save it there with the model."""
    source, runner = as_source(source), runner or Runner()
    settings = Settings(
        corpus=source.db and corpus_name(source),
        members=(members,) if isinstance(members, str) else tuple(members),
        selection=str(selection) if selection else None,
        preset=preset,
        step_size=step_size,
        steps=steps,
        epochs=epochs,
        normalise=normalise,
        split=split,
        transductive=transductive,
        task=task,
        window=window,
        fully_annotated=fully_annotated,
        prior=str(prior) if prior else None,
        seed=seed,
    ).completed(has_target=unlabelled is not None or test is not None)
    check_members(settings.members, device)
    with open_run(out, "spel", settings.record(), resume=resume, overwrite=overwrite) as run:
        data = _read(source, {"pool": unlabelled, "test": test}, settings, runner)
        return run.complete(data, runner, lambda keeping: _work(data, settings, device, runner, keeping))


def _read(
    source: Source, others: dict[str, Given | None], settings: Settings, runner: Runner
) -> dict[str, Dataset]:
    needs_audio = any(member not in ON_FEATURES for member in settings.members)
    training = read_rows(source, runner, settings.task, needs_audio)
    check_labelled(source, training)
    targets = {role: as_source(given, like=source) for role, given in others.items() if given is not None}
    return {"data": training} | {role: read_like(training, each, runner) for role, each in targets.items()}


def _work(
    data: dict[str, Dataset], settings: Settings, device: str | None, runner: Runner, keeping: Runner
) -> Outcome:
    """Views go through the runner without checkpoints: features have their cache, and images are large."""
    settings = _with_task(settings, "present" in data["data"].rows)
    parts = divide(data["data"], data.get("pool"), data.get("test"), settings)
    with viewing(runner, device) as viewer:
        outcome = Session(parts, settings, viewer).run(keeping)
    notes = [note for dataset in data.values() for note in dataset.notes] + outcome.result["notes"]
    skipped = {tuple(clip.values()): clip for dataset in data.values() for clip in dataset.skipped}
    # The paper's figures say nothing about another test set.
    published = settings.experiment.published if settings.experiment and len(data) == 1 else None
    extra = {"published": published, "notes": list(dict.fromkeys(notes)), "skipped": list(skipped.values())}
    return replace(outcome, result=outcome.result | extra)


def _with_task(settings: Settings, annotated: bool) -> Settings:
    if annotated:
        if settings.normalise or settings.selection:
            raise EvofsError("--normalise and --selection are for classification, and this is detection.")
        return replace(settings, task="detection", window=settings.window or DEFAULT_WINDOW)
    if settings.task == "detection" or settings.fully_annotated or settings.prior == "pool":
        raise EvofsError(
            "--task detection, --fully-annotated and --prior pool need recordings with Raven, Audacity or "
            "TextGrid annotations, and no --task classification."
        )
    if settings.prior and settings.steps == 0:
        raise EvofsError("--prior guides the adapting to the pool, and --steps 0 leaves that out.")
    return replace(settings, task="classification")
