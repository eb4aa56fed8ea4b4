"""A run's folder: who may write it, how it is resumed, and what it holds when finished.

Work in progress lives in a hidden subfolder with a record of its own. So a run that is being replaced
stays whole until its successor is ready.
"""

import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from evofs.core.errors import EvofsError
from evofs.core.spreadsheet import write_table
from evofs.core.storage import SCRATCH_PREFIX, State, plain, read_json, write_json
from evofs.core.tasks import Runner
from evofs.data.dataset import Dataset
from evofs.workflows import run_record
from evofs.workflows.model import MODEL_FILE, Model, save_model

RECORD_FILE = "run.json"
RESULT_FILE = "result.json"
CHECKPOINTS = ".checkpoints"
_LOCK = ".lock"


@dataclass(frozen=True)
class Outcome:
    """What a job leaves in its folder. `tables` are keyed by file name."""

    result: State
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)
    model: Model | None = None


Work = Callable[[Runner], Outcome]


@dataclass(frozen=True)
class Run:
    """A locked folder, or none for a job that saves nothing. `resumed` is the record being continued."""

    folder: Path | None
    record: State
    resumed: State | None = None

    def complete(self, data: Mapping[str, Dataset], runner: Runner, work: Work) -> State:
        """Do what is left of `work`, which is given a runner with checkpoints, and return its result."""
        if self.folder is None:
            return plain(work(runner).result)
        record = {**self.record, "data": {name: run_record.fingerprint(each) for name, each in data.items()}}
        if self.resumed is None:
            _tidy(self.folder)
            write_json(self.folder / CHECKPOINTS / RECORD_FILE, record)
        else:
            _refuse_changes(self.folder, run_record.data_changes(self.resumed, record))
        if is_unfinished(self.folder):
            outcome = _work_in(self.folder, runner, work)
            _save(self.folder, record, self._noting_versions(outcome))
        _tidy(self.folder)
        return read_json(self.folder / RESULT_FILE)

    def _noting_versions(self, outcome: Outcome) -> Outcome:
        if not (changes := run_record.version_changes(self.resumed or self.record, self.record)):
            return outcome
        note = f"The run was resumed with other software, which can change a result: {'; '.join(changes)}."
        return replace(outcome, result={**outcome.result, "notes": [*outcome.result.get("notes", []), note]})


@contextmanager
def open_run(
    out: Path | str | None, command: str, settings: State, *, resume: bool = False, overwrite: bool = False
) -> Iterator[Run]:
    """Claim a folder before any data is read. Resuming where nothing was started starts the run."""
    if resume and (overwrite or out is None):
        raise EvofsError("--resume needs a run folder to continue, and cannot go with --overwrite.")
    record = run_record.new_record(command, settings)
    if out is None:
        yield Run(None, record)
        return
    folder = Path(out)
    with _locked(folder):
        resumed = _resumable(folder, record) if resume else None
        if resumed is None and not overwrite:
            _refuse_occupied(folder)
        yield Run(folder, record, resumed)


def is_unfinished(folder: Path) -> bool:
    return (folder / CHECKPOINTS / RECORD_FILE).exists()


def _resumable(folder: Path, record: State) -> State | None:
    if is_unfinished(folder):
        resumed = run_record.read_record(folder / CHECKPOINTS / RECORD_FILE)
        if (writer := resumed["versions"].get("evofs")) != record["versions"].get("evofs"):
            _refuse_changes(folder, [f"its checkpoints are from evofs {writer}"])
    elif (folder / RECORD_FILE).exists():
        resumed = run_record.read_record(folder / RECORD_FILE)
    else:
        return None
    _refuse_changes(folder, run_record.setting_changes(resumed, record))
    return resumed


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system drops this lock when its holder dies, so a killed run never blocks its resume."""
    is_new = not folder.exists()
    if not is_new and not folder.is_dir():
        raise EvofsError(f"{folder} is a file. A run needs a folder: choose another --out.")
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
            _withdraw(folder, is_new)


def _withdraw(folder: Path, is_new: bool) -> None:
    """A run that was refused leaves no trace."""
    if not is_unfinished(folder) and not (folder / RECORD_FILE).exists():
        with suppress(OSError):
            (folder / _LOCK).unlink()
            if is_new:
                folder.rmdir()


def _refuse_occupied(folder: Path) -> None:
    if is_unfinished(folder):
        held = "an unfinished run. Add --resume to finish it."
    elif (folder / RECORD_FILE).exists():
        held = "a finished run."
    elif any(not path.name.startswith(".") for path in folder.iterdir()):
        held = "other files."
    else:
        return
    raise EvofsError(f"{folder} already holds {held} For a new run, choose another --out or add --overwrite.")


def _refuse_changes(folder: Path, changes: list[str]) -> None:
    if changes:
        raise EvofsError(
            f"{folder} cannot be resumed: {'; '.join(changes)}. "
            "Restore that, or start afresh with --overwrite or another --out."
        )


def _work_in(folder: Path, runner: Runner, work: Work) -> Outcome:
    try:
        return work(replace(runner, checkpoints=folder / CHECKPOINTS))
    except EvofsError:
        # With nothing to resume, the corrected command must not find its folder taken.
        if [path.name for path in (folder / CHECKPOINTS).glob("*")] == [RECORD_FILE]:
            _tidy(folder)
        raise


def _save(folder: Path, record: State, outcome: Outcome) -> None:
    _remove_earlier_run(folder)
    write_json(folder / RECORD_FILE, {**record, "tables": list(outcome.tables)})
    for name, table in outcome.tables.items():
        write_table(table, folder / name)
    if outcome.model is not None:
        save_model(outcome.model, folder / MODEL_FILE)
    write_json(folder / RESULT_FILE, outcome.result)


def _remove_earlier_run(folder: Path) -> None:
    """Whatever its owner has put beside it stays."""
    names = [RESULT_FILE, MODEL_FILE, "report.html"]
    with suppress(EvofsError, FileNotFoundError):
        names += run_record.read_record(folder / RECORD_FILE)["tables"]
    for path in folder.iterdir():
        if path.name in names:
            path.unlink()


def _tidy(folder: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(folder / CHECKPOINTS)
    for half_written in folder.glob(f"{SCRATCH_PREFIX}*"):
        half_written.unlink()
