"""The `spel` command: from sources to parts, views, members, a fit, scores and a saved model."""

from evofs.workflows.spel.run import spel

__all__ = ["spel"]
