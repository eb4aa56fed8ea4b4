"""Self-paced ensemble learning as a scikit-learn classifier."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from evofs.core.errors import EvofsError, unknown
from evofs.core.storage import State
from evofs.core.targets import encode_targets
from evofs.core.tasks import Runner
from evofs.spel.averaging import Average
from evofs.spel.holdout import hold_out
from evofs.spel.learners import columns_read, load_learner, save_learner
from evofs.spel.loop import Course
from evofs.spel.members import Labelled, Member, ask, enlist, placed
from evofs.spel.presets import Paced, as_published, safely
from evofs.spel.rescaling import Rescaling, rescaled
from evofs.spel.views import Views, aligned_views, as_views, column_names, count_rows

PRESETS = {"default": safely, "paper": as_published}


class SPELClassifier(ClassifierMixin, BaseEstimator):
    """An ensemble that goes on to teach itself on unlabelled rows.

    A member is `(name, estimator, view)`, where `view` is its key in the dicts given to `fit`; with one
    table, `(name, estimator)` will do. `step_size` and `n_steps` are the paper's m and k.
    `pool_shares`, in the order of `classes_`, replaces the default's estimate of the pool's class mix.
    `y` is a label per row, or a rows × classes matrix of 1, 0 and NaN (unknown).
    """

    def __init__(
        self,
        members: Sequence[Any],
        *,
        preset: str = "default",
        step_size: int | None = None,
        n_steps: int | None = None,
        pool_shares: Sequence[float] | None = None,
        random_state: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.members = members
        self.preset = preset
        self.step_size = step_size
        self.n_steps = n_steps
        self.pool_shares = pool_shares
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        unlabelled: Any = None,
        unlabelled_groups: ArrayLike | None = None,
        validation: tuple[Any, ArrayLike] | None = None,
        watched: Any = None,
        runner: Runner | None = None,
    ) -> Self:
        """Train on `X`, then on the pool `unlabelled`.

        `validation` is `(X, y)` from the training data's setting; where it is needed and not given, groups
        are held out of `X`. `watched` rows are predicted at every stage, into `watched_`, and affect nothing.
        """
        check_settings(self.preset, self.step_size, self.n_steps)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        members = enlist(self.members, np.ndim(y) == 2, seed)
        views = as_views(X, list(dict.fromkeys(member.view for member in members)), "training data")
        self.columns_, self.classes_ = column_names(views), encode_targets(y)[0]
        training, held_out = self._split(self._labelled(views, y, groups, "training data"), validation, seed)
        pool = self._optional(unlabelled, "pool")
        pool_groups = _group_codes(unlabelled_groups, pool) if pool else None
        runner = runner or Runner(jobs=effective_n_jobs(self.n_jobs))
        watched = self._optional(watched, "watched data")
        course = Course(
            training,
            held_out,
            pool,
            pool_groups,
            self._given_shares(np.ndim(y) == 2),
            watched,
            len(self.classes_),
            runner,
        )
        self._adopt(PRESETS[self.preset](members, course, self.step_size, self.n_steps))
        return self

    def predict_proba(self, X: Any, device: str | None = None, runner: Runner | None = None) -> np.ndarray:
        """`device` overrides the nets' own, and `runner` spreads the members over workers."""
        check_is_fitted(self)
        views = rescaled(aligned_views(X, self.columns_, "data"), self.rescalings_)
        members = placed(self.members_, device)
        answers = ask(members, {"new": views}, len(self.classes_), "Predicting", runner or Runner())
        return self.average_(answers["new"])

    def predict(self, X: Any) -> np.ndarray:
        probabilities = self.predict_proba(X)
        if self.average_.multilabel:
            return (probabilities >= 0.5).astype(int)
        return self.classes_[probabilities.argmax(axis=1)]

    def used_columns(self, view: str) -> list[Any]:
        """The columns of a data frame that some member reads. The values of the others do not matter."""
        columns = np.array(self.columns_[view], dtype=object)
        used = [columns_read(each.learner, len(columns)) for each in self.members_ if each.view == view]
        return columns[np.any(used, axis=0)].tolist()

    def to_state(self) -> State:
        """What prediction needs. The record of the steps is left out."""
        return {
            "preset": self.preset,
            "classes": self.classes_.tolist(),
            "columns": self.columns_,
            "members": [{"name": m.name, "view": m.view} | save_learner(m.learner) for m in self.members_],
            "average": self.average_.to_state(),
            "rescalings": {name: each.to_state() for name, each in self.rescalings_.items()},
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        members = [Member(each["name"], load_learner(each), each["view"]) for each in state["members"]]
        self = cls([(m.name, m.learner, m.view) for m in members], preset=state["preset"])
        self.members_, self.classes_, self.columns_ = members, np.array(state["classes"]), state["columns"]
        self.average_ = Average.from_state(state["average"])
        self.rescalings_ = {name: Rescaling.from_state(each) for name, each in state["rescalings"].items()}
        return self

    def _labelled(self, X: Any, y: ArrayLike, groups: ArrayLike | None, role: str) -> Labelled:
        views, targets = aligned_views(X, self.columns_, role), encode_targets(y, self.classes_)[1]
        if len(targets) != count_rows(views):
            raise EvofsError(f"The {role} has {count_rows(views)} rows but {len(targets)} labels.")
        return Labelled(
            views, targets if np.ndim(y) == 2 else targets.argmax(axis=1), _group_codes(groups, views)
        )

    def _given_shares(self, multilabel: bool) -> np.ndarray | None:
        if self.pool_shares is None:
            return None
        if multilabel or self.preset == "paper":
            raise EvofsError(
                "The pool's class shares are used only by the default preset, with one label a row."
            )
        shares = np.asarray(self.pool_shares, dtype=float)
        if shares.shape != self.classes_.shape or not (shares.min() >= 0 < shares.sum() < np.inf):
            raise EvofsError(
                f"The pool's shares must be {len(self.classes_)} numbers, none negative and not all 0."
            )
        return shares / shares.sum()

    def _optional(self, X: Any, role: str) -> Views | None:
        views = None if X is None else aligned_views(X, self.columns_, role)
        return views if views and count_rows(views) else None

    def _split(
        self, labelled: Labelled, validation: tuple[Any, ArrayLike] | None, seed: int
    ) -> tuple[Labelled, Labelled | None]:
        if validation is not None:
            return labelled, self._labelled(*validation, None, "validation data")
        if self.preset == "default":
            return hold_out(labelled, seed)
        if self.n_steps == 0 or (self.step_size and self.n_steps):
            return labelled, None
        training, held_out = hold_out(labelled, seed)
        if held_out is None:
            raise EvofsError(
                "There are too few rows or groups to tune m and k. Give the step size and the steps."
            )
        return training, held_out

    def _adopt(self, paced: Paced) -> None:
        self.members_, self.average_ = paced.final.members, paced.final.average
        self.steps_, self.kept_step_, self.step_size_ = paced.steps, paced.kept, paced.step_size
        adaptation = paced.adaptation
        self.rescalings_, self.pool_shares_ = adaptation.rescalings, adaptation.shares
        self.doubted_class_ = None if adaptation.doubted is None else self.classes_[adaptation.doubted]
        rescaling = {"rescaled": paced.start} if self.rescalings_ else {}
        stages = {"before": paced.plain, **rescaling, "after": paced.final}
        stages = {name: each for name, each in stages.items() if "watched" in each.answers}
        self.watched_ = {name: each["watched"] for name, each in stages.items()}
        self.watched_by_members_ = {name: each.answers["watched"] for name, each in stages.items()}


def check_settings(preset: str, step_size: int | None, n_steps: int | None) -> None:
    if preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    for name, value, least in (("step size", step_size, 1), ("number of steps", n_steps, 0)):
        if value is not None and not (isinstance(value, Integral) and value >= least):
            raise EvofsError(f"The {name} must be a whole number of at least {least}, not {value!r}.")


def _group_codes(groups: ArrayLike | None, views: Views) -> np.ndarray | None:
    if groups is None:
        return None
    codes = pd.factorize(np.asarray(groups), sort=True, use_na_sentinel=False)[0]
    if len(codes) != count_rows(views):
        raise EvofsError(
            f"There are {len(codes)} groups given for {count_rows(views)} rows. Give one for each row."
        )
    return codes
