"""What a `spel` run is asked to do, and the paper's settings for its three experiments."""

from dataclasses import asdict, dataclass, replace
from hashlib import file_digest
from pathlib import Path
from typing import Any, Self

from evofs.acoustics.recipes import load_recipes
from evofs.core.errors import EvofsError, unknown
from evofs.core.storage import State
from evofs.evaluation.normalise import wants_scaling
from evofs.selection.classifier import MCGPEnsembleClassifier
from evofs.spel.classifier import check_settings
from evofs.spel.linear import LinearClassifier
from evofs.workflows.model import MODEL_FILE

ON_FEATURES = {"mcgp": MCGPEnsembleClassifier, "linear": LinearClassifier}


@dataclass(frozen=True)
class Shares:
    """The part of a corpus's groups that each role gets when it has no rows of its own."""

    test: float = 0.15
    pool: float = 0.15
    validation: float = 0.1


@dataclass(frozen=True)
class Experiment:
    """One of the paper's experiments. `net` and `image` are settings of its nets and their spectrograms."""

    members: tuple[str, ...]
    net: dict[str, Any]
    image: dict[str, Any]
    step_size: int
    steps: int
    shares: Shares
    published: dict[str, Any]


BY_CLIP = Shares(test=0.15, pool=0.075, validation=0.075)
_A_FIFTH_HELD_BACK = Shares(pool=0.1, validation=0.1)

EXPERIMENTS = {
    "crema-d": Experiment(
        members=("resnet18",) * 5,
        net={"learning_rate": 5e-4, "epochs": 70},
        image={"rate": 16000, "seconds": 4, "frames": 512},
        step_size=50,
        steps=3,
        shares=BY_CLIP,
        published={"metric": "accuracy", "before": 0.6654, "after": 0.6812},
    ),
    "rcsad": Experiment(
        members=("resnest50d",) * 5,
        net={"learning_rate": 1e-3, "epochs": 30},
        image={"rate": 48000, "seconds": 8, "frames": 618},
        step_size=150,
        steps=4,
        shares=_A_FIFTH_HELD_BACK,
        published={"metric": "wlrap", "before": 0.900, "after": 0.906},
    ),
    "msc": Experiment(
        members=("resnet18:stft", "resnet34:stft", "resnet50:stft", "resnet101:stft"),
        net={"learning_rate": 1e-4, "epochs": 60, "activation": None},
        image={"rate": 16000, "seconds": 1},
        step_size=150,
        steps=4,
        shares=_A_FIFTH_HELD_BACK,
        published={"metric": "uar", "before": 0.722, "after": 0.725},
    ),
}


@dataclass(frozen=True)
class Settings:
    """Everything that changes a run's result. docs/spel.md describes each."""

    corpus: str | None = None
    members: tuple[str, ...] = ()
    selection: str | None = None
    preset: str = "default"
    step_size: int | None = None
    steps: int | None = None
    epochs: int | None = None
    normalise: str | None = None
    split: str | None = None
    transductive: bool = False
    task: str | None = None
    window: float | None = None
    fully_annotated: bool = False
    prior: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_settings(self.preset, self.step_size, self.steps)
        wants_scaling(self.normalise)
        for kind, known in (("split", ["group", "clip"]), ("task", ["classification", "detection"])):
            if getattr(self, kind) not in (None, *known):
                raise unknown(kind, getattr(self, kind), known)
        if self.window is not None and not 0.1 <= self.window <= 600:
            raise EvofsError(f"--window must be from 0.1 to 600 seconds, not {self.window}.")

    @property
    def experiment(self) -> Experiment | None:
        return EXPERIMENTS.get(self.corpus or "") if self.preset == "paper" else None

    @property
    def nearest_experiment(self) -> Experiment:
        return self.experiment or EXPERIMENTS["rcsad" if self.task == "detection" else "crema-d"]

    @property
    def shares(self) -> Shares:
        if self.experiment:
            return self.experiment.shares
        return BY_CLIP if self.split == "clip" else Shares()

    @property
    def prior_file(self) -> Path | None:
        return Path(self.prior) if self.prior and self.prior not in ("even", "pool") else None

    def record(self) -> State:
        """The settings, with the content of the files that they name, so that a resume notices an edit."""
        sets = [spec.partition(":") for spec in self.members]
        recipes = [load_recipes(view) for kind, _, view in sets if kind in ON_FEATURES and view]
        return asdict(self) | {
            "recipes": [recipe.to_state() for each in recipes for recipe in each],
            "selection_digest": self.selection and _digest(Path(self.selection)),
            "prior_digest": self.prior_file and _digest(self.prior_file),
        }

    def completed(self, has_target: bool) -> Self:
        """Fill in whatever the user left open from the paper's experiment, if this is one."""
        if not (paper := self.experiment):
            return self
        return replace(
            self,
            members=self.members or paper.members,
            step_size=self.step_size or paper.step_size,
            steps=paper.steps if self.steps is None else self.steps,
            split=self.split or ("clip" if self.corpus == "crema-d" and not has_target else None),
            window=self.window or paper.image["seconds"],
        )


def _digest(path: Path) -> str:
    """Of a file, or of a run folder's model."""
    path = path / MODEL_FILE if path.is_dir() else path
    if not path.is_file():
        raise EvofsError(f"There is no file {path}.")
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()
