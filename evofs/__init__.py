"""Evolutionary feature selection and self-paced ensembles for speech, sound and wide tables."""

from importlib import import_module
from typing import Any

from evofs.core.errors import require

# Resolved on first use, so that `evofs --help` loads no numerical library.
_HOMES = {
    "EvofsError": "core.errors",
    "LinearClassifier": "spel.linear",
    "MCGPEnsembleClassifier": "selection.classifier",
    "MCGPSelector": "selection.selector",
    "PSFilter": "selection.ps",
    "SPELClassifier": "spel.classifier",
    "SpectrogramClassifier": "nets.classifier",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'evofs' has no attribute {name!r}")
    if name == "SpectrogramClassifier":
        require("torch", "deep")
    return getattr(import_module(f"evofs.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
