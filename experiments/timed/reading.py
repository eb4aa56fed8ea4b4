"""Reading each format."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import arff
import numpy as np
import pandas as pd
import soundfile
import soxr
from praatio import textgrid
from scipy.io import arff as scipy_arff

from evofs.data.audio import read_audio
from evofs.data.read import read_source
from evofs.data.source import Source
from timed import inputs
from timed.clock import Pair, Row, Section

_LARGE_WORKBOOK = (2_000, 50)
_CODECS = {"wav": "pcm_s16le", "flac": "flac", "opus": "libopus", "mp3": "libmp3lame", "m4a": "aac"}
_EUROPEAN = {"sep": ";", "decimal": ",", "encoding": "utf-16"}


def _write_arff(table: pd.DataFrame, path: Path) -> None:
    kinds = [(name, "REAL" if name.startswith("f") else sorted(set(table[name]))) for name in table]
    path.write_text(arff.dumps({"relation": "table", "attributes": kinds, "data": table.to_numpy().tolist()}))


_TABLES: dict[str, tuple[str, Callable, Callable]] = {
    "csv": ("pandas", partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "csv in UTF-16 with decimal commas": (
        "pandas, told the dialect",
        partial(pd.DataFrame.to_csv, index=False, **_EUROPEAN),
        partial(pd.read_csv, **_EUROPEAN),
    ),
    "parquet": ("pandas", pd.DataFrame.to_parquet, pd.read_parquet),
    "arff": ("SciPy", _write_arff, scipy_arff.loadarff),
    "xlsx": ("pandas", partial(pd.DataFrame.to_excel, index=False), pd.read_excel),
}


def _beside(path: Path, read: Callable[[Path], object]) -> Pair:
    return partial(read_source, Source(str(path))), partial(read, path)


def table(kind: str, large: bool) -> Pair:
    shape, (_, write, read) = (
        _LARGE_WORKBOOK if large and kind == "xlsx" else inputs.shape(large),
        _TABLES[kind],
    )
    name = f"{shape[0]}-{kind.replace(' ', '-')}.{kind.split()[0]}"
    return _beside(inputs.made(name, partial(write, inputs.table(*shape))), read)


def audio(ending: str, large: bool) -> Pair:
    seconds = 120 if large else 2
    path = inputs.recording(f"{seconds}s.{ending}", 0, seconds, 48000, _CODECS[ending])

    def theirs() -> np.ndarray:
        return soxr.resample(*soundfile.read(path, dtype="float32"), 16000)

    return partial(read_audio, path, 16000), None if ending == "m4a" else theirs


def _listed(count: int) -> pd.DataFrame:
    """Listing opens no audio, so empty files will do."""
    folder, labels = Path("inputs", f"listed-{count}"), [f"c{n % inputs.N_CLASSES}" for n in range(count)]
    files = [folder / label / f"{n}.wav" for n, label in enumerate(labels)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    return pd.DataFrame({"file": [file.relative_to("inputs") for file in files], "label": labels})


def folder(large: bool) -> Pair:
    path = Path("inputs", _listed(10_000 if large else 100)["file"][0].parts[0])
    return _beside(path, lambda path: sorted(path.rglob("*.wav")))


def manifest(large: bool) -> Pair:
    rows = _listed(10_000 if large else 100)
    path = inputs.made(f"manifest-{len(rows)}.csv", partial(rows.to_csv, index=False))
    return _beside(path, lambda path: [(path.parent / file).exists() for file in pd.read_csv(path)["file"]])


def _write_textgrid(marks: pd.DataFrame, path: Path) -> None:
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("label", marks.to_numpy().tolist()))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def _write_raven(marks: pd.DataFrame, path: Path) -> None:
    titled = marks.set_axis(["Begin Time (s)", "End Time (s)", "Annotation"], axis=1)
    titled.to_csv(path, sep="\t", index_label="Selection")


_ANNOTATIONS: dict[str, tuple[str, str, Callable, Callable]] = {
    "Raven": ("pandas", "txt", _write_raven, pd.read_table),
    "Audacity": (
        "pandas",
        "txt",
        partial(pd.DataFrame.to_csv, sep="\t", header=False, index=False),
        pd.read_table,
    ),
    "TextGrid": (
        "praatio",
        "TextGrid",
        _write_textgrid,
        partial(textgrid.openTextgrid, includeEmptyIntervals=False),
    ),
}


def annotations(kind: str, large: bool) -> Pair:
    starts, (_, ending, write, read) = np.arange(10_000.0 if large else 100), _ANNOTATIONS[kind]
    marks = pd.DataFrame({"start": starts, "end": starts + 0.5, "label": np.resize(["a", "b"], len(starts))})
    inputs.recording(f"{kind}-{len(marks)}/take.wav", 0, 1)
    return _beside(inputs.made(f"{kind}-{len(marks)}/take.{ending}", partial(write, marks)), read)


SECTION = Section(
    "Reading",
    "The same tables, but {:,} × {} for the large workbook; ".format(*_LARGE_WORKBOOK)
    + "2 and 120 seconds of audio, from 48 to 16 kHz; 100 and 10,000 files or marks.",
    [
        *(Row(f"read {kind}", beside, partial(table, kind)) for kind, (beside, *_) in _TABLES.items()),
        *(
            Row(f"read {ending}", "" if ending == "m4a" else "soundfile and soxr", partial(audio, ending))
            for ending in _CODECS
        ),
        Row("read a folder", "`rglob`", folder),
        Row("read a manifest", "pandas, and a check that each file exists", manifest),
        *(Row(f"read {kind}", each[0], partial(annotations, kind)) for kind, each in _ANNOTATIONS.items()),
    ],
)
