from pathlib import Path
from typing import Annotated

import typer

from evofs.cli import options
from evofs.cli.common import conclude, working
from evofs.core.wording import counted
from evofs.data.source import Source


def predict(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run folder of select or spel, or its model file.")
    ],
    source: Source,
    running: options.Running,
    out: Annotated[
        Path | None,
        options.option(
            "Output",
            "The table to write: .csv, .tsv or .parquet. By default, CSV is printed.",
            metavar="FILE",
        ),
    ] = None,
    detections: Annotated[
        Path | None,
        options.option(
            "Output", "Also write a multi-label model's detections, as a Raven table.", metavar="FILE"
        ),
    ] = None,
    device: options.Device = None,
    overwrite: options.OverwriteFile = False,
) -> None:
    """Label new audio or a new table with a saved model."""
    from evofs.core.spreadsheet import print_table
    from evofs.workflows.predict import predict

    with working(running) as runner:
        made = predict(
            run, source, out=out, detections=detections, device=device, runner=runner, overwrite=overwrite
        )
    if out is None and not running.json:
        print_table(made.table)
    where = f", written to {out}" if out else ""
    result = made.result(with_table=running.json and out is None)
    summary = f"Made {counted(len(made.table), 'prediction')}{where}."
    if made.detections is not None:
        where = (
            f"written to {detections}" if detections else "which --detections FILE writes with their times"
        )
        summary += f" Found {counted(len(made.detections), 'detection')}, {where}."
    conclude(result, running, summary)
