"""How names and numbers read, wherever a result is shown."""

from collections.abc import Sequence
from typing import Any

Result = dict[str, Any]

_METHODS = {
    "all": "all features",
    "random": "random subset",
    "ps": "PS alone",
    "pca": "PCA",
    "oga": "OGA",
    "igr": "gain ratio",
    "spea2": "SPEA2",
    "nsga2": "NSGA-II",
    "mrmr": "mRMR",
    "rfe": "RFE",
    "mcgp": "MCGP",
    "mcgp-ens": "MCGP ensemble",
    "mcgp-paper": "MCGP (paper)",
    "mcgp-ens-paper": "MCGP ensemble (paper)",
}
_CLASSIFIERS = {
    "knn": "k-NN",
    "nb": "naive Bayes",
    "lwl": "LWL",
    "jrip": "JRip",
    "vfi": "VFI",
    "hyperpipes": "HyperPipes",
    "dtable": "decision table",
    "logistic": "logistic regression",
    "svm": "SVM",
    "mlp": "MLP",
    "networks": "own networks",
    "mean": "mean of classifiers",
}
METRICS = {"uar": "UAR", "accuracy": "Accuracy", "macro_f1": "Macro-F1", "wlrap": "WLRAP"}


def method_name(method: str) -> str:
    return _METHODS.get(method, method)


def classifier_name(classifier: str) -> str:
    return _CLASSIFIERS.get(classifier, classifier)


def percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}".replace("-", "−")


def signed(fraction: float) -> str:
    return f"{100 * fraction:+z.1f}".replace("-", "−")


def interval(ends: Sequence[float]) -> str:
    return " to ".join(map(percent, ends))


def signed_interval(ends: Sequence[float]) -> str:
    return " to ".join(map(signed, ends))


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def sentence(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:].removesuffix(".") + "."
