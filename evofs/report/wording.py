"""How names and numbers read, wherever a result is shown."""

import re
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

# What would steer a terminal, reorder the text around it, or make an SVG or UTF-8 file invalid.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: object) -> str:
    """The text with its control characters spelt out."""
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), str(text))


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


def amount(number: float) -> str:
    """A count, or a mean of counts."""
    return f"{number:,.1f}".removesuffix(".0")


def counted(number: float, noun: str, plural: str | None = None) -> str:
    return f"{amount(number)} {noun if number == 1 else plural or noun + 's'}"


def sentence(phrase: str) -> str:
    return phrase[:1].upper() + phrase[1:].removesuffix(".") + "."
