"""The classifiers that score a selection, by name. They are cloned before use, and none is tuned."""

from typing import Any, Self

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from evofs.baselines.classifiers import LWL, VFI, DecisionTable, HyperPipes, JRip


class _Neighbours(KNeighborsClassifier):
    """Makes do with fewer neighbours where a fold has fewer rows."""

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        self.set_params(n_neighbors=min(self.get_params()["n_neighbors"], len(y)))
        # scikit-learn keeps its tree up to 15 features, where it is several times slower.
        self.set_params(algorithm="kd_tree" if X.shape[1] < 8 else "brute")
        return super().fit(X, y)


CLASSIFIERS: dict[str, Any] = {
    "knn": _Neighbours(5),
    "nb": GaussianNB(),
    "lwl": LWL(),
    "jrip": JRip(),
    "vfi": VFI(),
    "hyperpipes": HyperPipes(),
    "dtable": DecisionTable(),
    "logistic": LogisticRegression(C=0.3, max_iter=500, class_weight="balanced"),
    "svm": SVC(C=3, class_weight="balanced"),
    "mlp": MLPClassifier(alpha=0.1, learning_rate_init=0.01, tol=1e-3),
}
