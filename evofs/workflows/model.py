"""The one file that `select` and `spel` save, and `predict` opens."""

from dataclasses import dataclass
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

import pandas as pd

from evofs.core.errors import EvofsError
from evofs.core.limits import MODEL_BYTES
from evofs.core.storage import State, check_format, damaged, read_state, write_state
from evofs.core.tasks import Runner
from evofs.data.source import Source
from evofs.workflows.predictions import Predictions

FORMAT = 1
MODEL_FILE = "model.safetensors"

# A file chooses among these by name, and can name nothing else. Imported on use: one of them needs torch.
_KINDS = {"select": ("select_model", "SelectModel"), "spel": ("spel.model", "SpelModel")}
_PROVENANCE = ["file", "start", "end", "id", "group", "digest"]


class Predictor(Protocol):
    """Fitted estimators, with all that is needed to make their input from audio or a table."""

    def predict(self, source: Source, runner: Runner, device: str | None = None) -> Predictions: ...

    def to_state(self) -> State: ...


@dataclass(frozen=True)
class Model:
    """`fitted_on` is the training data's `Dataset.rows`. The columns that identify a row are saved."""

    predictor: Predictor
    fitted_on: pd.DataFrame


def save_model(model: Model, path: Path) -> None:
    [kind] = [kind for kind, (_, name) in _KINDS.items() if name == type(model.predictor).__name__]
    rows = model.fitted_on.filter(_PROVENANCE).astype(object)
    state = {
        "format": FORMAT,
        "evofs": version("evofs"),
        "kind": kind,
        "predictor": model.predictor.to_state(),
        "fitted_on": rows.where(rows.notna(), None).to_dict("list"),
    }
    write_state(path, state)


def load_model(run: Path | str) -> Model:
    """Open a run folder's model, or a model file that was copied out of one."""
    path = _model_file(Path(run))
    MODEL_BYTES.check(path.stat().st_size, path)
    state = read_state(path)
    check_format(state, FORMAT, path)
    try:
        module, name = _KINDS[state["kind"]]
        kind = getattr(import_module(f"evofs.workflows.{module}"), name)
        return Model(kind.from_state(state["predictor"]), pd.DataFrame(state["fitted_on"]))
    except EvofsError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise damaged(path, repr(error)) from error


def _model_file(run: Path) -> Path:
    if not run.exists():
        raise EvofsError(f"There is no run folder or model file at {run}.")
    if not run.is_dir():
        return run
    if not (run / MODEL_FILE).is_file():
        raise EvofsError(
            f"{run} has no {MODEL_FILE}. Only a finished run of select or spel has a model; "
            "an interrupted one is finished by repeating its command with --resume."
        )
    return run / MODEL_FILE
