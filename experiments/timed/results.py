"""What follows a finished `select`: its report, and saving and loading its model."""

from functools import partial
from pathlib import Path

import joblib
from matplotlib.figure import Figure

from evofs.core.storage import read_json
from evofs.report.page import write_report
from evofs.workflows.model import load_model, save_model
from timed import inputs
from timed.clock import Pair, Row, Section
from timed.commands import trained


def _run(large: bool) -> Path:
    return trained("select", inputs.table_file(*inputs.shape(large)))


def report(large: bool) -> Pair:
    run = _run(large)

    def figures() -> None:
        for _ in run.glob("report/*.svg"):
            figure = Figure(layout="constrained")
            figure.subplots().plot(range(10))
            figure.savefig("plain.svg")

    return partial(write_report, read_json(run / "result.json"), run), figures


def save(large: bool) -> Pair:
    model = load_model(_run(large))
    return partial(save_model, model, Path("model.safetensors")), partial(joblib.dump, model, "model.joblib")


def load(large: bool) -> Pair:
    joblib.dump(load_model(_run(large)), name := f"model-{large}.joblib")
    return partial(load_model, _run(large)), partial(joblib.load, name)


SECTION = Section(
    "Results",
    "From `select` on the same tables.",
    [
        Row("write the report", "as many one-line matplotlib figures", report),
        Row("save the model", "joblib", save),
        Row("load the model", "joblib", load),
    ],
)
