"""Self-pacing within and between CREMA-D and Berlin, on the six emotions that they share.

    python experiments/spel_across_corpora.py FOLDER [--members default] [--where QUERY]

Each half of the target's speakers is the pool in turn, and the other half the test. Other pools are 70% one
class or lack one, and their accuracy weights each class's recall by its share of the pool. The peers are the
published rule and scikit-learn's SelfTrainingClassifier. Needs EVOFS_DATA.
Finished trials are kept in FOLDER, so an interrupted run resumes.
"""

import argparse
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory
from sklearn.base import BaseEstimator
from sklearn.metrics import recall_score
from sklearn.semi_supervised import SelfTrainingClassifier

from evofs import LinearClassifier, MCGPEnsembleClassifier, SpectrogramClassifier, SPELClassifier
from evofs.acoustics.recipes import load_recipes
from evofs.core.targets import balancing_weights
from evofs.core.tasks import Runner
from evofs.data.read import read_source
from evofs.data.source import Source
from evofs.evaluation.statistics import Bootstrap
from evofs.nets.spectrogram import Spectrogram
from evofs.selection.scaling import Scaler
from evofs.spel.learners import train
from evofs.spel.views import take
from evofs.workflows.spel.views import ImageView, viewing
from evofs.workflows.views import FeatureView

EMOTIONS = pd.Index(["anger", "disgust", "fear", "happiness", "neutral", "sadness"])
EVOLVED = (MCGPEnsembleClassifier(), "egemaps")
NET = (SpectrogramClassifier(device="cpu"), "mel")
TEAMS = {
    "whisper": [EVOLVED, (LinearClassifier(), "whisper-base")],
    "default": [EVOLVED, (LinearClassifier(), "compare"), NET, NET],
}
SETTINGS = {
    "default": {},
    "even prior": {"pool_shares": [1] * len(EMOTIONS)},
    "paper": {"preset": "paper"},
}
PEERS = ["paper", "self-training", "self-training, rescaled"]
ACROSS = [("crema-d", "berlin"), ("berlin", "crema-d")]
WITHIN = [("crema-d", "crema-d"), ("berlin", "berlin")]
STAGES = ["before", "rescaled", "after"]
MOST_POOL_ROWS = 1000


class Trial(NamedTuple):
    source: str
    target: str
    method: str
    pool: str
    emotion: int
    half: int


@dataclass(frozen=True)
class Corpus:
    views: dict[str, np.ndarray]
    y: np.ndarray
    groups: np.ndarray

    def take(self, rows: np.ndarray) -> "Corpus":
        return Corpus(take(self.views, rows), self.y[rows], self.groups[rows])

    def of(self, speakers: np.ndarray) -> "Corpus":
        return self.take(np.flatnonzero(np.isin(self.groups, speakers)))


class Remembered(BaseEstimator):
    """A member whose first training, which no pool affects, is done once for all the trials that share it."""

    def __init__(self, learner: Any, folder: Path) -> None:
        self.learner = learner
        self.folder = folder

    def fit(self, X, y, groups=None, sample_weight=None):
        first = Memory(self.folder, verbose=0).cache(train, ignore=["X"])
        self.fitted_ = first(self.learner, X, y, False, groups=groups, sample_weight=sample_weight)
        return self

    def continue_fit(self, X, y, groups=None, sample_weight=None):
        self.fitted_ = train(self.fitted_, X, y, True, groups=groups, sample_weight=sample_weight)
        return self

    def predict_proba(self, X):
        return self.fitted_.predict_proba(X)


class BalancedHead(LinearClassifier):
    """Weights the classes alike, as the ensemble does for its members."""

    def fit(self, X, y):
        return super().fit(X, y, balancing_weights(y))


def load(name: str, team: str, runner: Runner) -> Corpus:
    dataset = read_source(Source(db=name), True, audio=True)
    dataset = dataset.take(dataset.rows["label"].isin(EMOTIONS))
    mel = ImageView.of(Spectrogram.compact(16000, 3))
    wanted = {view: mel if view == "mel" else FeatureView((), load_recipes(view)) for _, view in TEAMS[team]}
    with viewing(runner, "cpu") as viewer:
        views = {view: np.array(values) for view, values in viewer.views(wanted, dataset, name).items()}
    groups = pd.factorize(dataset.rows["group"], sort=True)[0]
    return Corpus(views, EMOTIONS.get_indexer(dataset.rows["label"]), groups)


def parts(corpora: dict[str, Corpus], trial: Trial) -> tuple[Corpus, Corpus, Corpus]:
    """Training, pool and test, which share no speaker."""
    training, target = corpora[trial.source], corpora[trial.target]
    speakers = np.unique(target.groups)
    if trial.source == trial.target:
        trained, speakers = np.split(speakers, [round(0.6 * len(speakers))])
        training = training.of(trained)
    pool, test = target.of(speakers[trial.half :: 2]), target.of(speakers[1 - trial.half :: 2])
    return training, pool.take(pool_rows(pool.y, trial.pool, trial.emotion)), test


def pool_rows(y: np.ndarray, kind: str, code: int) -> np.ndarray:
    """All the rows, those not of one class, or a draw that is 70% of it."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(y))
    own, others = rows[y[rows] == code], rows[y[rows] != code]
    skewed = rng.permutation(np.concatenate([own, others[: round(len(own) * 3 / 7)]]))
    return {"whole": rows, "lacking": others, "skewed": skewed}[kind][:MOST_POOL_ROWS]


def self_training(training: Corpus, pool: Corpus, test: Corpus, rescale: bool) -> dict[str, np.ndarray]:
    """The linear head on every view's columns. With `rescale`, each corpus is standardised on its own."""
    known, unknown, new = (np.hstack(list(part.views.values())) for part in (training, pool, test))
    if rescale:
        scaler = Scaler.fit(unknown)
        known, unknown, new = Scaler.fit(known).transform(known), *map(scaler.transform, (unknown, new))
    taught = SelfTrainingClassifier(BalancedHead()).fit(
        np.vstack([known, unknown]), np.append(training.y, [-1] * len(unknown))
    )
    plain = BalancedHead().fit(known, training.y)
    return {"before": plain.predict_proba(new), "after": taught.predict_proba(new)}


def run(shared: tuple[dict[str, Corpus], str, Path], trial: Trial) -> dict[str, Any]:
    corpora, team, folder = shared
    training, pool, test = parts(corpora, trial)
    if trial.method in SETTINGS:
        members = [
            (f"{view} {place}", Remembered(learner, folder / view), view)
            for place, (learner, view) in enumerate(TEAMS[team])
        ]
        model = SPELClassifier(members, random_state=0, **SETTINGS[trial.method]).fit(
            training.views,
            training.y,
            training.groups,
            unlabelled=pool.views,
            unlabelled_groups=pool.groups,
            watched=test.views,
        )
        answers = model.watched_
    else:
        answers = self_training(training, pool, test, trial.method.endswith("rescaled"))
    shares = np.bincount(pool.y if trial.pool != "whole" else test.y, minlength=len(EMOTIONS))
    predicted = {stage: answers.get(stage, answers["before"]).argmax(axis=1) for stage in STAGES}
    return predicted | {"truth": test.y, "groups": test.groups, "shares": shares / shares.sum()}


def planned(peers: bool) -> list[Trial]:
    whole = [
        *product(ACROSS + WITHIN, ["default"]),
        *product(ACROSS, ["even prior", *PEERS * peers]),
    ]
    return [Trial(*pair, method, "whole", -1, half) for pair, method in whole for half in (0, 1)] + [
        Trial(*pair, "default", pool, emotion, emotion % 2)
        for pool, pair, emotion in product(["skewed", "lacking"], ACROSS + WITHIN, range(6))
    ]


def scores(outcome: dict[str, Any]) -> dict[str, float]:
    found = {}
    for stage in STAGES:
        recalls = 100 * recall_score(
            outcome["truth"], outcome[stage], labels=range(len(EMOTIONS)), average=None, zero_division=np.nan
        )
        present = ~np.isnan(recalls)
        found[f"UAR {stage}"] = recalls[present].mean()
        found[f"accuracy {stage}"] = np.average(recalls[present], weights=outcome["shares"][present])
    return found | {
        f"{name} gain": found[f"{name} after"] - found[f"{name} before"] for name in ("UAR", "accuracy")
    }


def both_halves(outcomes: list[dict[str, Any]]) -> dict[str, Any]:
    """Every target speaker is tested once, and the interval resamples speakers."""
    joined = {key: np.concatenate([each[key] for each in outcomes]) for key in ("truth", "groups", *STAGES)}
    found = {stage: Bootstrap(joined["truth"], joined["groups"]).scores(joined[stage]) for stage in STAGES}
    interval = "{:.1f} to {:.1f}".format(*100 * np.array(found["after"]["uar_interval"]))
    return {f"UAR {stage}": 100 * found[stage]["uar"] for stage in STAGES} | {"95% interval": interval}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--members", choices=TEAMS, default="whisper")
    parser.add_argument("--where", help="a pandas query that picks trials, such as \"pool == 'whole'\"")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    corpora = {name: load(name, options.members, Runner(options.jobs)) for name in ("crema-d", "berlin")}
    # The peers take tables, and the default members include nets.
    plan = pd.DataFrame(planned(peers=options.members == "whisper"))
    chosen = plan.query(options.where) if options.where else plan
    trials = [Trial(*row) for row in chosen.itertuples(index=False)]
    done = Runner(options.jobs, checkpoints=options.folder / options.members).map(
        "trials", run, {str(trial): trial for trial in trials}, (corpora, options.members, options.folder)
    )
    outcomes = pd.Series(done.values(), pd.MultiIndex.from_tuples(trials, names=Trial._fields))
    table, conditions = outcomes.map(scores).apply(pd.Series), ["source", "target", "method", "pool"]
    worst = table.filter(like="gain").groupby(conditions, sort=False).min().add_prefix("worst ")
    whole = outcomes[chosen["pool"].eq("whole").to_numpy()].groupby(conditions[:3], sort=False).agg(list)
    for summary in (
        table,
        table.groupby(conditions, sort=False).mean().join(worst),
        whole.map(both_halves).apply(pd.Series),
    ):
        print(summary.round(1).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
