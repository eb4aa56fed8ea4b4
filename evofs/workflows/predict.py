"""Label new audio or a new table with a saved model."""

from pathlib import Path

from evofs.core.errors import EvofsError
from evofs.core.spreadsheet import check_destination, write_table
from evofs.core.tasks import Runner
from evofs.data.source import Source
from evofs.workflows.model import load_model
from evofs.workflows.predictions import Predictions


def predict(
    run: Path | str,
    source: Source,
    *,
    out: Path | str | None = None,
    detections: Path | str | None = None,
    device: str | None = None,
    runner: Runner | None = None,
    overwrite: bool = False,
) -> Predictions:
    """`run` is a run folder or its model file. Nothing else that training used is read."""
    for path in filter(None, (out, detections)):
        check_destination(Path(path), overwrite)
    made = load_model(run).predictor.predict(source, runner or Runner(), device)
    if detections:
        if made.detections is None:
            raise EvofsError(
                f"{run} gives each clip one class, so it has no detections. Leave out --detections."
            )
        write_table(made.detections, Path(detections))
    if out:
        write_table(made.table, Path(out))
    return made
