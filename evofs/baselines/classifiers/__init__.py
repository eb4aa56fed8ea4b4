"""The five classifiers of the MCGP paper that scikit-learn lacks."""

from evofs.baselines.classifiers.decision_table import DecisionTable
from evofs.baselines.classifiers.intervals import VFI, HyperPipes
from evofs.baselines.classifiers.jrip import JRip
from evofs.baselines.classifiers.lwl import LWL

__all__ = ["LWL", "VFI", "DecisionTable", "HyperPipes", "JRip"]
