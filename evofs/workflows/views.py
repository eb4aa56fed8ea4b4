"""How a saved estimator's input is made again from new data."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from evofs.acoustics.recipes import Recipe
from evofs.core.storage import State
from evofs.core.tasks import Runner
from evofs.data.dataset import Dataset
from evofs.data.source import Source
from evofs.evaluation.normalise import scale_per_group
from evofs.workflows.extract import load_table


@dataclass(frozen=True)
class FeatureView:
    """Named columns, the recipes that compute them (none for a user's own table), and their scaling."""

    columns: Sequence[str]
    recipes: Sequence[Recipe] = ()
    per_speaker: bool = False

    def read(self, source: Source, runner: Runner, device: str | None = None) -> Dataset:
        """Exactly these columns, from audio or a table."""
        recipes = list(self.recipes) or None
        dataset, _ = load_table(source, recipes, runner, labelled=False, device=device, columns=self.columns)
        if not self.per_speaker:
            return dataset
        scaled = scale_per_group(np.asarray(dataset.features), dataset.rows.get("group"))
        return replace(dataset, features=pd.DataFrame(scaled, columns=list(self.columns)))

    def to_state(self) -> State:
        recipes = [recipe.to_state() for recipe in self.recipes]
        return {"columns": list(self.columns), "recipes": recipes, "per_speaker": self.per_speaker}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(
            state["columns"], [Recipe.from_state(each) for each in state["recipes"]], state["per_speaker"]
        )
