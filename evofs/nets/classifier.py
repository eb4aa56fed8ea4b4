"""A deep net on spectrograms, as a scikit-learn classifier."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.validation import check_is_fitted

from evofs.core.errors import EvofsError, unknown
from evofs.core.storage import State
from evofs.core.targets import encode_targets
from evofs.nets.architectures import build_net
from evofs.nets.hardware import choose_device, limited_threads, seeded
from evofs.nets.training import Schedule, Trainer

Labelled = tuple[Any, ArrayLike]


class SpectrogramClassifier(ClassifierMixin, BaseEstimator):
    """Classify images of shape (clips, bands, frames) or (clips, channels, bands, frames).

    `y` is a label per clip, or a clips × classes matrix of 1, 0 and NaN (unknown) for sigmoid outputs.
    `preset="paper"` is plain Adam. The default adds a learning-rate schedule, weight decay, augmentation
    and, for `cnn`, Muon. Settings left as None follow the preset. `n_jobs` is torch's thread count.
    """

    def __init__(
        self,
        architecture: str = "cnn",
        *,
        pretrained: bool = False,
        activation: str | None = None,
        preset: str = "default",
        epochs: int | None = None,
        step_epochs: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        device: str | None = None,
        n_jobs: int | None = None,
        random_state: int | None = None,
    ) -> None:
        self.architecture = architecture
        self.pretrained = pretrained
        self.activation = activation
        self.preset = preset
        self.epochs = epochs
        self.step_epochs = step_epochs
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, validation: Labelled | None = None
    ) -> Self:
        """Train from the start. Under the paper preset, `validation` chooses the epoch that is kept."""
        if self.preset not in ("default", "paper"):
            raise unknown("preset", self.preset, ["default", "paper"])
        X = _as_images(X)
        self.classes_, self.multilabel_ = encode_targets(y)[0], np.ndim(y) == 2
        self.image_shape_ = _image_shape(X)
        self.scaling_ = [0.0, 1.0] if self.preset == "paper" else _centre_and_spread(X)
        self.seed_, self.bouts_ = int(check_random_state(self.random_state).randint(2**31 - 1)), 0
        self.net_ = self._new_net(self.pretrained)
        return self._train(X, y, sample_weight, validation)

    def continue_fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, validation: Labelled | None = None
    ) -> Self:
        """Train the present weights for `step_epochs` more."""
        return self._train(self._checked(X), y, sample_weight, validation)

    def predict_proba(self, X: Any) -> np.ndarray:
        X = self._checked(X)
        with limited_threads(self.n_jobs):
            logits = self._trainer().logits(X).double()
        self.net_.cpu()
        return (logits.sigmoid() if self.multilabel_ else logits.softmax(1)).numpy()

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X)
        return (
            (probabilities >= 0.5).astype(int) if self.multilabel_ else self.classes_[probabilities.argmax(1)]
        )

    def to_state(self) -> State:
        return {
            "settings": self.get_params() | {"device": None, "n_jobs": None, "random_state": None},
            "classes": self.classes_.tolist(),
            "multilabel": self.multilabel_,
            "image_shape": self.image_shape_,
            "scaling": self.scaling_,
            "seed": self.seed_,
            "bouts": self.bouts_,
            "weights": {name: value.numpy().copy() for name, value in self.net_.state_dict().items()},
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        self = cls(**state["settings"])
        self.classes_, self.multilabel_ = np.array(state["classes"]), state["multilabel"]
        self.image_shape_, self.scaling_ = state["image_shape"], state["scaling"]
        self.seed_, self.bouts_ = state["seed"], state["bouts"]
        self.net_ = self._new_net(pretrained=False)
        self.net_.load_state_dict({name: torch.tensor(value) for name, value in state["weights"].items()})
        return self

    def _new_net(self, pretrained: bool) -> torch.nn.Module:
        with seeded(self.seed_, torch.device("cpu")):
            return build_net(
                self.architecture, self.image_shape_, len(self.classes_), self.activation, pretrained
            )

    def _trainer(self) -> Trainer:
        return Trainer(self.net_, choose_device(self.device), self.multilabel_, *self.scaling_)

    def _train(self, X: Any, y: ArrayLike, weights: ArrayLike | None, validation: Labelled | None) -> Self:
        check_consistent_length(X, y, weights)
        targets = encode_targets(y, self.classes_)[1].astype(np.float32)
        weights = np.ones(len(targets)) if weights is None else np.asarray(weights, dtype=float)
        trainer, schedule = self._trainer(), self._schedule(len(targets))
        rng = np.random.default_rng([self.seed_, self.bouts_])
        with limited_threads(self.n_jobs), seeded(int(rng.integers(2**31)), trainer.device):
            best_loss, best = np.inf, None
            for _ in trainer.epochs(X, targets, weights, schedule, rng):
                # A falling learning rate makes the last epoch the best; a constant one does not.
                if schedule.plain and validation and (loss := self._error(trainer, validation)) <= best_loss:
                    best_loss, best = loss, deepcopy(self.net_.state_dict())
        if best:
            self.net_.load_state_dict(best)
        self.net_.cpu().zero_grad()
        self.bouts_ += 1
        return self

    def _error(self, trainer: Trainer, validation: Labelled) -> float:
        logits = trainer.logits(self._checked(validation[0]))
        targets = torch.from_numpy(encode_targets(validation[1], self.classes_)[1]).float()
        if self.multilabel_:
            return float(trainer.loss(logits, targets))
        return float((logits.argmax(1) != targets.argmax(1)).float().mean())

    def _schedule(self, clips: int) -> Schedule:
        if self.preset == "paper":
            epochs = (self.step_epochs or 3) if self.bouts_ else (self.epochs or 70)
            return Schedule(epochs, self.batch_size or 16, self.learning_rate or 5e-4, plain=True)
        compact = self.architecture == "cnn"
        # A small corpus needs more passes, and smaller batches, to get enough updates.
        epochs = self.epochs or int(np.clip(30_000 // clips, 25, 100))
        rate = self.learning_rate or (3e-3 if compact else 1e-3)
        if self.bouts_:
            epochs, rate = self.step_epochs or int(np.clip(6000 // clips, 1, 3)), rate / 5
        batch_size = self.batch_size or int(np.clip(clips // 16, 16, 64))
        # Only cnn pools over time in a way that suits crops, and a crop could miss a short event.
        crop = 0.6 if compact and not self.multilabel_ else 1
        return Schedule(epochs, batch_size, rate, plain=False, crop=crop, muon=compact)

    def _checked(self, X: Any) -> Any:
        check_is_fitted(self)
        X = _as_images(X)
        if _image_shape(X) != self.image_shape_:
            raise EvofsError(
                f"This net was trained on images of {self.image_shape_[0]} channel(s) and "
                f"{self.image_shape_[1]} bands, but these have shape {X.shape[1:]}."
            )
        return X


def _as_images(X: Any) -> Any:
    """Leave memory-mapped and lazy arrays unread."""
    X = X if hasattr(X, "shape") and not isinstance(X, torch.Tensor) else np.asarray(X)
    if len(X.shape) not in (3, 4) or not X.shape[0]:
        raise EvofsError(f"Spectrograms must have shape (clips, [channels,] bands, frames), not {X.shape}.")
    return X


def _image_shape(X: Any) -> list[int]:
    """Channels and bands. The number of frames is free."""
    return [int(X.shape[1]) if len(X.shape) == 4 else 1, int(X.shape[-2])]


def _centre_and_spread(X: Any) -> list[float]:
    sample = np.asarray(X[np.arange(0, X.shape[0], -(-X.shape[0] // 128))], dtype=np.float32)
    if not np.isfinite(sample).all():
        raise EvofsError(
            "The spectrograms hold NaN or infinite values. Add a floor before taking logarithms."
        )
    return [float(sample.mean()), float(sample.std()) or 1.0]
