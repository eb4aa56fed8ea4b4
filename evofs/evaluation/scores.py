"""From held-out predictions to scores, the curve over sizes, and tests against the best baseline."""

from collections.abc import Iterable

import numpy as np

from evofs.core.metrics import uar
from evofs.core.storage import State
from evofs.evaluation.experiment import MEAN, NETWORKS
from evofs.evaluation.nested import Evidence
from evofs.evaluation.statistics import CONFIDENCE, Bootstrap, holm
from evofs.evaluation.trials import sizes_below


class Scoreboard:
    """All scores of one experiment, on the same resamples. The classifier `MEAN` averages the others."""

    def __init__(self, evidence: Evidence) -> None:
        study, tested = evidence.study, evidence.protocol.tested
        self._evidence, self._experiment = evidence, study.experiment
        self._truth = study.y[tested]
        self._bootstrap = Bootstrap(self._truth, study.units[tested], study.experiment.seed)

    def scores(self) -> list[State]:
        return [
            self._score(method, classifier)
            for method in self._experiment.methods
            for classifier in self._classifiers_of(method)
        ]

    def overall(self, method: str) -> State:
        return self._point(_mean_size(self._evidence.trials[method]), self._predictions(method, MEAN))

    def tests(self) -> list[State]:
        if not self._experiment.baselines:
            return []
        extra = [MEAN] if len(self._experiment.judges) > 1 else []
        tests = [
            self._test(method, classifier)
            for method in self._experiment.evolved
            for classifier in [*self._classifiers_of(method), *extra]
        ]
        for test, p in zip(tests, holm([test["p"] for test in tests]), strict=True):
            direction = "better" if test["difference"] > 0 else "worse"
            test |= {"p_adjusted": p, "verdict": direction if p < 1 - CONFIDENCE else "unclear"}
        return tests

    def curve(self) -> State:
        classifier = next(iter(self._experiment.judges))
        points = [
            {"method": method, **point}
            for method in self._experiment.methods
            for point in self._points(method, classifier)
        ]
        return {"classifier": classifier, "points": points}

    def _classifiers_of(self, method: str) -> Iterable[str]:
        return self._experiment.classifiers if method in self._experiment.evolved else self._experiment.judges

    def _predictions(self, method: str, classifier: str) -> np.ndarray:
        names = self._experiment.judges if classifier == MEAN else [classifier]
        return np.concatenate([self._evidence.predictions(method, name) for name in names])

    def _uars(self, method: str, classifier: str) -> list[float]:
        return [uar(self._truth, predicted) for predicted in self._predictions(method, classifier)]

    def _score(self, method: str, classifier: str) -> State:
        return {
            "method": method,
            "classifier": classifier,
            "n_features": _mean_size(self._evidence.trials[method]),
            **self._bootstrap.scores(self._predictions(method, classifier)),
            "uar_by_repeat": self._uars(method, classifier),
        }

    def _test(self, method: str, classifier: str) -> State:
        judges = list(self._experiment.judges) if classifier == NETWORKS else [classifier]
        rivals = [(baseline, judge) for baseline in self._experiment.baselines for judge in judges]
        baseline, judge = max(rivals, key=lambda rival: float(np.mean(self._uars(*rival))))
        test = self._bootstrap.compare(
            self._predictions(method, classifier), self._predictions(baseline, judge)
        )
        return {
            "method": method,
            "classifier": classifier,
            "baseline": baseline,
            "baseline_classifier": judge,
        } | test

    def _points(self, method: str, classifier: str) -> list[State]:
        """At a size beyond what a fold kept, that fold gives its whole selection."""
        trials = self._evidence.trials[method]
        whole = [trial | {"predictions": trial["predictions"][classifier]} for trial in trials]
        by_size = {}
        for size in [*sizes_below(max(trial["n_features"] for trial in trials)), None]:
            parts = [trial["curve"].get(str(size), trial) for trial in whole]
            by_size[_mean_size(parts)] = parts
        return [
            self._point(size, self._evidence.pooled([part["predictions"] for part in parts]))
            for size, parts in sorted(by_size.items())
        ]

    def _point(self, n_features: float, predictions: np.ndarray) -> State:
        scores = self._bootstrap.scores(predictions)
        return {"n_features": n_features, "uar": scores["uar"], "uar_interval": scores["uar_interval"]}


def _mean_size(trials: list[State]) -> float:
    return float(np.mean([trial["n_features"] for trial in trials]))
