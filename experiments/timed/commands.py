"""The commands that train and predict, as whole processes."""

from functools import partial
from pathlib import Path

import joblib
import numpy as np

from timed import inputs
from timed import plain as alternatives
from timed.clock import Pair, Row, Section, Work
from timed.plain import BUDGET
from timed.processes import evofs, plain

_RUN = "--jobs 2 --out run --overwrite"
_PREDICTED_ROWS, _PREDICTED_COLUMNS = 10_000, 100
_SMALL_ONLY = ("small",)
_RFE = "RFE and logistic regression: 5 folds, then a fit"
_SELF_TRAINING = "`SelfTrainingClassifier`, fitted once"
_SMILE = "openSMILE; "
_PIPELINE = "a scikit-learn pipeline from joblib"


def _table(large: bool) -> Path:
    return inputs.table_file(*inputs.shape(large))


def select(options: str, large: bool, empty: str | None = None) -> Pair:
    words = f"select {_table(large)} --max-features {BUDGET} {options} {_RUN}"
    return evofs(words, empty), plain("select", _table(large))


def compare(large: bool) -> Pair:
    words = f"compare {_table(large)} --max-features {BUDGET} {_RUN}"
    return evofs(words), evofs(words.replace("--jobs 2", "--jobs 1"))


def spel(options: str, large: bool) -> Pair:
    return evofs(f"spel {_table(large)} {options} {_RUN}"), plain("spel", _table(large))


def on_clips(command: str, large: bool) -> Pair:
    clips = inputs.clips(inputs.MANY_CLIPS)
    return _training(command, clips)[1], plain(command, clips)


def _training(command: str, source: Path) -> tuple[Path, Work]:
    run = Path("models", f"{command}-{source.stem}")
    return run, evofs(f"{command} {source} --jobs 2 --out {run} --overwrite")


def trained(command: str, source: Path) -> Path:
    run, train = _training(command, source)
    if not (run / "model.safetensors").exists():
        train()
    return run


def _predicting(run: Path, source: Path, X: np.ndarray, y: np.ndarray) -> Pair:
    pipeline = inputs.made(f"{X.shape[1]}.joblib", partial(joblib.dump, alternatives.selecting().fit(X, y)))
    words = f"predict {run} {source} --jobs 2 --out predictions.csv --overwrite"
    return evofs(words), plain("predict", pipeline, source)


def predict_rows(command: str, large: bool) -> Pair:
    rows = inputs.table(_PREDICTED_ROWS, _PREDICTED_COLUMNS)[: _PREDICTED_ROWS if large else 1]
    source = inputs.made(f"new-{len(rows)}.csv", partial(rows.to_csv, index=False))
    shape = inputs.SMALL[0], _PREDICTED_COLUMNS
    return _predicting(trained(command, inputs.table_file(*shape)), source, *inputs.arrays(*shape)[:2])


def predict_clips(command: str, large: bool) -> Pair:
    run = trained(command, inputs.clips(inputs.MANY_CLIPS))
    source = inputs.clips(inputs.MANY_CLIPS if large else inputs.FEW_CLIPS)
    return _predicting(run, source, *inputs.arrays(inputs.SMALL[0], 88)[:2])


SECTION = Section(
    "Commands",
    "Whole processes with `--jobs 2`, the report included. Tables are {} × {} and {:,} × {:,}, ".format(
        *inputs.SMALL, *inputs.LARGE
    )
    + f"and the budget is {BUDGET}. Audio starts from an empty cache.",
    [
        Row("--help", "", lambda large: (evofs("--help"), None), _SMALL_ONLY),
        Row("select, first run, compiling", _RFE, partial(select, "", empty="NUMBA_CACHE_DIR"), _SMALL_ONLY),
        Row("select", _RFE, partial(select, "")),
        Row("select --preset paper", _RFE, partial(select, "--preset paper"), _SMALL_ONLY),
        Row(f"select on {inputs.MANY_CLIPS} clips", _SMILE + _RFE, partial(on_clips, "select"), _SMALL_ONLY),
        Row("compare", "the same with `--jobs 1`", compare),
        Row("spel", _SELF_TRAINING, partial(spel, "")),
        Row("spel --preset paper", _SELF_TRAINING, partial(spel, "--preset paper"), _SMALL_ONLY),
        Row(
            f"spel on {inputs.MANY_CLIPS} clips",
            _SMILE + _SELF_TRAINING,
            partial(on_clips, "spel"),
            _SMALL_ONLY,
        ),
        Row("predict 1 and 10,000 rows, from select", _PIPELINE, partial(predict_rows, "select")),
        Row("predict 1 and 10,000 rows, from spel", _PIPELINE, partial(predict_rows, "spel")),
        *(
            Row(
                f"predict 1 and {inputs.MANY_CLIPS} clips, from {command}",
                _SMILE + _PIPELINE,
                partial(predict_clips, command),
            )
            for command in ("select", "spel")
        ),
    ],
)
