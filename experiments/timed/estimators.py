"""The public estimators, the baselines and the classifiers, called in this process."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest, mutual_info_classif
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import evofs
from evofs.baselines import masks
from evofs.baselines.judges import CLASSIFIERS
from evofs.baselines.selectors import BASELINES
from evofs.baselines.training import Training
from evofs.core.threads import one_thread
from timed import inputs, plain
from timed.clock import Pair, Row, Section, Work, repeated
from timed.plain import BUDGET

_JUDGED = {False: (300, 40), True: (5_000, 50)}
_IMAGE, _EPOCHS = (64, 160), 2


def alone(*works: Work) -> Any:
    def limited(work: Work) -> object:
        with one_thread():
            return work()

    return tuple(partial(limited, work) for work in works)


def compile_kernels() -> None:
    """Only the row that says so should pay for compiling."""
    X, y, _ = inputs.arrays(60, 30)
    for preset in ("default", "paper"):
        evofs.MCGPEnsembleClassifier(preset=preset, generations=0).fit(X, y)
    for name in ("lwl", "jrip", "vfi", "dtable"):
        clone(CLASSIFIERS[name]).fit(X, y).predict(X)


def _spel(preset: str) -> Any:
    members = [
        ("evolved", evofs.MCGPEnsembleClassifier(max_features=BUDGET)),
        ("linear", evofs.LinearClassifier()),
    ]
    return evofs.SPELClassifier(members, preset=preset, random_state=0)


_ESTIMATORS: dict[str, tuple[Any, str, Any]] = {
    "PSFilter": (evofs.PSFilter(BUDGET), "`SelectKBest`", SelectKBest(k=BUDGET)),
    "MCGPSelector": (evofs.MCGPSelector(BUDGET, random_state=0), "RFE", plain.selecting()),
    "MCGPSelector, paper": (
        evofs.MCGPSelector(BUDGET, preset="paper", random_state=0),
        "RFE",
        plain.selecting(),
    ),
    "MCGPEnsembleClassifier": (
        evofs.MCGPEnsembleClassifier(5, BUDGET, random_state=0),
        "RFE and an SVM",
        plain.selecting(SVC()),
    ),
    "LinearClassifier": (
        evofs.LinearClassifier(),
        "logistic regression",
        make_pipeline(StandardScaler(), LogisticRegression()),
    ),
    "SPELClassifier": (_spel("default"), "`SelfTrainingClassifier`", plain.self_training()),
    "SPELClassifier, paper": (_spel("paper"), "`SelfTrainingClassifier`", plain.self_training()),
}
_PREDICTING = ["MCGPSelector", "MCGPEnsembleClassifier", "LinearClassifier", "SPELClassifier"]


def fit(name: str, large: bool, shape: tuple[int, int] | None = None) -> Pair:
    (ours, _, theirs), (X, y, _) = _ESTIMATORS[name], inputs.arrays(*shape or inputs.shape(large))
    if not name.startswith("SPEL"):
        return alone(lambda: clone(ours).fit(X, y), lambda: clone(theirs).fit(X, y))
    pool = np.arange(len(y)) % 4 == 0
    return alone(
        lambda: clone(ours).fit(X[~pool], y[~pool], unlabelled=X[pool]),
        lambda: clone(theirs).fit(X, np.where(pool, -1, y)),
    )


def predict(name: str, large: bool) -> Pair:
    models = _fitted(name)
    X = inputs.arrays(10_000, 100)[0][: None if large else 1]
    return alone(*(partial(model.predict, X) for model in models))


@cache
def _fitted(name: str) -> list[Any]:
    return [work() for work in fit(name, False, (1_000, 100))]


def fit_net(large: bool) -> Pair:
    import timm
    import torch

    X = np.random.default_rng(0).normal(size=(256 if large else 32, 1, *_IMAGE)).astype(np.float32)
    y = np.arange(len(X)) % inputs.N_CLASSES

    def loop() -> None:
        net = timm.create_model("resnet18", in_chans=1, num_classes=inputs.N_CLASSES)
        adam = torch.optim.Adam(net.parameters())
        for rows in [*torch.randperm(len(X)).split(16)] * _EPOCHS:
            adam.zero_grad()
            torch.nn.functional.cross_entropy(net(torch.tensor(X)[rows]), torch.tensor(y)[rows]).backward()
            adam.step()

    net = evofs.SpectrogramClassifier(epochs=_EPOCHS, device="cpu", random_state=0)
    clone(net).set_params(epochs=1).fit(X[:8], y[:8])
    return partial(net.fit, X, y), loop


def _cross_validations(X: np.ndarray, y: np.ndarray) -> object:
    lda = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.3)
    return repeated(
        lambda _: cross_val_score(lda, X[:, :BUDGET], y), masks.POPULATION * masks.GENERATIONS, 10
    )


def _information(X: np.ndarray, y: np.ndarray) -> object:
    return repeated(lambda column: mutual_info_classif(X[:, [column]], y), X.shape[1], 20)


_RIVALS: dict[str, tuple[str, Callable[[np.ndarray, np.ndarray], object]]] = {
    "ps": ("`SelectKBest`", SelectKBest(k=BUDGET).fit),
    "pca": ("`PCA`", PCA(BUDGET).fit),
    "igr": ("`mutual_info_classif`; scaled", _information),
    "mrmr": ("`SelectKBest`, which ignores redundancy", SelectKBest(k=BUDGET).fit),
    "rfe": ("`RFE`", plain.selecting().fit),
    **dict.fromkeys(masks.ALGORITHMS, ("`cross_val_score` on as many masks; scaled", _cross_validations)),
}


def baseline(name: str, large: bool) -> Pair:
    X, y, groups = inputs.arrays(*inputs.shape(large))
    training = Training(X, y, groups, list(map(str, range(X.shape[1]))), 0)
    return alone(partial(BASELINES[name], training, BUDGET), partial(_RIVALS[name][1], X, y))


_KIN = {
    **dict.fromkeys(["knn", "lwl"], KNeighborsClassifier),
    **dict.fromkeys(["nb", "vfi", "hyperpipes"], GaussianNB),
    **dict.fromkeys(["jrip", "dtable"], DecisionTreeClassifier),
    "logistic": LogisticRegression,
    "svm": SVC,
    "mlp": MLPClassifier,
}


def classifier(name: str, large: bool) -> Pair:
    X, y, _ = inputs.arrays(*_JUDGED[large])
    cut = len(y) // 5

    def judge(model: Any) -> np.ndarray:
        return clone(model).fit(X[cut:], y[cut:]).predict(X[:cut])

    return alone(partial(judge, CLASSIFIERS[name]), partial(judge, _KIN[name]()))


SECTIONS = [
    Section(
        "Estimators",
        f"Fits are on the same tables, and on one thread but for the net, which has {_EPOCHS} epochs "
        "of 32 and 256 images. Predictions are of 1 and 10,000 rows of 100 columns.",
        [
            *(Row(f"fit {name}", each[1], partial(fit, name)) for name, each in _ESTIMATORS.items()),
            Row("fit SpectrogramClassifier", "timm's ResNet-18, a far larger net, in a plain loop", fit_net),
            *(Row(f"predict {name}", _ESTIMATORS[name][1], partial(predict, name)) for name in _PREDICTING),
        ],
    ),
    Section(
        "Baselines and classifiers",
        "One thread. Baselines select from the same tables. Classifiers learn four fifths of "
        "{} × {} and {:,} × {}, and predict the rest.".format(*_JUDGED[False], *_JUDGED[True]),
        [
            *(Row(f"method {name}", each[0], partial(baseline, name)) for name, each in _RIVALS.items()),
            *(
                Row(f"classifier {name}", f"`{_KIN[name].__name__}`", partial(classifier, name))
                for name in CLASSIFIERS
            ),
        ],
    ),
]
