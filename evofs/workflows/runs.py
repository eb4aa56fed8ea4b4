"""A run's folder: who may write it, what it was started with, and what it holds when finished."""

import json
import platform
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from evofs.core.errors import EvofsError
from evofs.core.spreadsheet import write_table
from evofs.core.storage import SCRATCH_PREFIX, State, check_format, plain, read_json, write_json
from evofs.core.tasks import Runner
from evofs.data.dataset import Dataset
from evofs.workflows.fingerprints import changed, fingerprint
from evofs.workflows.model import MODEL_FILE, Model, save_model

FORMAT = 1
RECORD_FILE = "run.json"
RESULT_FILE = "result.json"
CHECKPOINTS = ".checkpoints"
_LOCK = ".lock"
_LIBRARIES = (
    "evofs numpy scipy scikit-learn pandas numba deap pymoo opensmile praat-parselmouth av soxr torch timm "
    "transformers"
)


@dataclass(frozen=True)
class Outcome:
    """What a job leaves in its folder. `tables` are keyed by file name."""

    result: State
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    model: Model | None = None


@dataclass(frozen=True)
class Run:
    """A locked folder, or none for a job that saves nothing. `resumed` is the record being continued."""

    folder: Path | None
    record: State
    resumed: State | None = None

    def complete(
        self, data: Mapping[str, Dataset], runner: Runner, work: Callable[[Runner], Outcome]
    ) -> State:
        """Do what is left of `work`, which is given a runner with checkpoints, and return its result."""
        if self.folder is None:
            return plain(work(runner).result)
        record = {**self.record, "data": {name: fingerprint(dataset) for name, dataset in data.items()}}
        if self.resumed is None:
            _clear(self.folder)
            write_json(self.folder / RECORD_FILE, record)
        else:
            _refuse_changes(self.folder, _data_changes(self.resumed["data"], record["data"]))
        if not (self.folder / RESULT_FILE).exists():
            _save(self.folder, record, work(replace(runner, checkpoints=self.folder / CHECKPOINTS)))
        _tidy(self.folder)
        return read_result(self.folder)


@contextmanager
def open_run(
    out: Path | str | None, command: str, settings: State, *, resume: bool = False, overwrite: bool = False
) -> Iterator[Run]:
    """Claim a folder before any data is read. An earlier run stays whole until `Run.complete`."""
    if resume and (overwrite or out is None):
        raise EvofsError("--resume needs a run folder to continue, and cannot go with --overwrite.")
    record = plain({"format": FORMAT, "command": command, "settings": settings, "versions": _versions()})
    if out is None:
        yield Run(None, record)
        return
    folder = Path(out)
    with _locked(folder):
        if resume and (folder / RECORD_FILE).exists():
            resumed = read_record(folder)
            _refuse_changes(folder, _record_changes(resumed, record))
            yield Run(folder, record, resumed)
        else:
            if not overwrite:
                _refuse_occupied(folder)
            yield Run(folder, record)


def read_record(folder: Path) -> State:
    """The command, settings, library versions and data fingerprints that a run was started with."""
    path = folder / RECORD_FILE
    if not path.is_file():
        raise EvofsError(f"{folder} is not a run folder: it has no {RECORD_FILE}.")
    record = read_json(path)
    check_format(record, FORMAT, path)
    return record


def read_result(folder: Path) -> State:
    read_record(folder)
    if not (folder / RESULT_FILE).exists():
        raise EvofsError(f"The run in {folder} is unfinished. Repeat its command with --resume.")
    return read_json(folder / RESULT_FILE)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system drops this lock when its holder dies, so a killed run leaves nothing to clean up."""
    if folder.exists() and not folder.is_dir():
        raise EvofsError(f"{folder} is a file. A run needs a folder: choose another --out.")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise EvofsError(
            f"Another process is writing {folder}. Wait for it, or choose another --out."
        ) from None
    with lock:
        try:
            yield
        finally:
            with suppress(OSError):  # a run that was refused leaves no trace
                if not (folder / RECORD_FILE).exists():
                    (folder / _LOCK).unlink()
                    if is_new:
                        folder.rmdir()


def _refuse_occupied(folder: Path) -> None:
    if (folder / RECORD_FILE).exists():
        finished = (folder / RESULT_FILE).exists()
        held = "a finished run." if finished else "an unfinished run. Add --resume to finish it."
    elif any(not path.name.startswith(".") for path in folder.iterdir()):
        held = "other files."
    else:
        return
    raise EvofsError(f"{folder} already holds {held} For a new run, choose another --out or add --overwrite.")


def _record_changes(before: State, now: State) -> list[str]:
    if before["command"] != now["command"]:
        return [f"it is a run of {before['command']}, not of {now['command']}"]
    return [
        f"{key} was {json.dumps(before[part].get(key))} and is now {json.dumps(now[part].get(key))}"
        for part in ("settings", "versions")
        for key in changed(before[part], now[part])
    ]


def _data_changes(before: State, now: State) -> list[str]:
    return [
        f"the {name} has changed ({', '.join(changed(before.get(name, {}), now.get(name, {})))})"
        for name in changed(before, now)
    ]


def _refuse_changes(folder: Path, changes: list[str]) -> None:
    if changes:
        raise EvofsError(
            f"{folder} cannot be resumed: {'; '.join(changes)}. "
            "Restore that, or start afresh with --overwrite or another --out."
        )


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for library in _LIBRARIES.split():
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions


def _save(folder: Path, record: State, outcome: Outcome) -> None:
    write_json(folder / RECORD_FILE, {**record, "tables": list(outcome.tables)})
    for name, table in outcome.tables.items():
        write_table(table, folder / name)
    if outcome.model is not None:
        save_model(outcome.model, folder / MODEL_FILE)
    # Last, since this file is what marks a run as finished.
    write_json(folder / RESULT_FILE, outcome.result)


def _clear(folder: Path) -> None:
    """Remove what an earlier run wrote, and nothing that its owner has put beside it."""
    tables = []
    with suppress(EvofsError):
        tables = [Path(name).name for name in read_record(folder).get("tables", [])]
    for name in (RESULT_FILE, MODEL_FILE, "report.html", *tables):
        (folder / name).unlink(missing_ok=True)
    _tidy(folder)


def _tidy(folder: Path) -> None:
    if (folder / CHECKPOINTS).exists():
        shutil.rmtree(folder / CHECKPOINTS)
    for half_written in folder.glob(f"{SCRATCH_PREFIX}*"):
        half_written.unlink()
