import errno
import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evofs.core.errors import EvofsError
from evofs.core.tasks import Runner
from evofs.data.dataset import Dataset
from evofs.workflows.runs import Outcome, open_run

DATA = Dataset(
    pd.DataFrame(
        {"file": ["/a.wav", "/b.wav"], "label": ["x", "y"], "group": ["1", "2"], "digest": ["d", "e"]}
    ),
    pd.DataFrame({"f0": [1.0, np.nan], "jitter": [3.0, 4.0]}),
)
SETTINGS = {"seed": 0, "methods": ("pca", "oga"), "max_features": None}
SQUARES = {"squares": [0, 1, 4, 9]}


def job(out, settings=SETTINGS, data=DATA, command="select", stop=None, computed=None, table="t.csv", **how):
    """A small workflow. `stop` is the task at which it fails, and the error."""

    def square(shared, task):
        if stop and task == stop[0]:
            raise stop[1]
        if computed is not None:
            computed.append(task)
        return {"square": task**2}

    def work(runner):
        squares = runner.map("square", square, {str(task): task for task in range(4)})
        return Outcome(
            {"squares": np.array([each["square"] for each in squares.values()])}, {table: data.rows}
        )

    with open_run(out, command, settings, **how) as run:
        return run.complete({"data": data}, Runner(), work)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def interrupted(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        job(tmp_path, stop=(2, KeyboardInterrupt))
    return tmp_path


def test_a_finished_run_holds_its_settings_versions_result_and_tables(tmp_path):
    assert job(tmp_path) == json.loads((tmp_path / "result.json").read_text()) == SQUARES
    assert set(contents(tmp_path)) == {".lock", "run.json", "result.json", "t.csv"}
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["format"], record["command"]) == (1, "select")
    assert record["settings"] == {"seed": 0, "methods": ["pca", "oga"], "max_features": None}
    assert record["versions"]["numpy"] == np.__version__


def test_without_a_folder_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert job(None) == SQUARES
    assert not contents(tmp_path)


def test_a_resume_does_only_the_rest(interrupted):
    computed = []
    assert job(interrupted, resume=True, computed=computed) == SQUARES
    assert job(interrupted, resume=True, computed=computed) == SQUARES
    assert computed == [2, 3]


def test_resuming_what_never_started_starts_it(tmp_path):
    assert job(tmp_path / "new", resume=True) == SQUARES


@pytest.mark.parametrize("writes_that_fit", range(8))
def test_a_disk_that_fills_at_any_write_is_an_error_and_the_resume_finishes(
    tmp_path, monkeypatch, writes_that_fit
):
    room = iter(range(writes_that_fit))

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    job(tmp_path / "unbroken")
    with monkeypatch.context() as patch, pytest.raises(EvofsError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        job(tmp_path / "run")
    job(tmp_path / "run", resume=True)
    assert contents(tmp_path / "run") == contents(tmp_path / "unbroken")


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"settings": {**SETTINGS, "seed": 1}}, "seed was 0 and is now 1"),
        ({"settings": {**SETTINGS, "max_features": 5}}, "max_features was unset and is now 5"),
        ({"command": "compare"}, "a run of select, not of compare"),
        ({"data": DATA.take([0])}, "number of rows"),
        ({"data": replace(DATA, rows=DATA.rows.assign(label=["y", "x"]))}, r"in its label column\."),
        ({"data": replace(DATA, rows=DATA.rows.drop(columns="group"))}, r"in its group column\."),
        ({"data": replace(DATA, rows=DATA.rows.assign(digest=["d", "f"]))}, r"in its content\."),
        ({"data": replace(DATA, features=DATA.features + 1e-12)}, r"in its feature values\."),
        ({"data": replace(DATA, features=DATA.features.add_prefix("_"))}, r"in its feature names\."),
    ],
)
def test_a_change_is_refused_by_name_and_loses_nothing(interrupted, change, named):
    before = contents(interrupted)
    with pytest.raises(EvofsError, match=f"cannot be resumed: .*{named}"):
        job(interrupted, resume=True, **change)
    assert contents(interrupted) == before


def test_moved_audio_is_the_same_data(interrupted):
    moved = replace(DATA, rows=DATA.rows.assign(file=["/new/a.wav", "/new/b.wav"]))
    assert job(interrupted, data=moved, resume=True) == SQUARES


def edit_record(folder, edit):
    record = json.loads((folder / ".checkpoints/run.json").read_text())
    edit(record)
    (folder / ".checkpoints/run.json").write_text(json.dumps(record))


def test_another_library_version_is_noted(interrupted):
    edit_record(interrupted, lambda record: record["versions"].update(numpy="1.0"))
    [note] = job(interrupted, resume=True)["notes"]
    assert 'numpy was "1.0"' in note


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda record: record["versions"].update(evofs="0.0.1"), "checkpoints are from evofs 0.0.1"),
        (lambda record: record.update(format=2), "Upgrade evofs"),
        (lambda record: record.pop("settings"), "is damaged"),
    ],
)
def test_a_record_that_cannot_be_trusted_is_refused(interrupted, edit, cause):
    edit_record(interrupted, edit)
    with pytest.raises(EvofsError, match=cause):
        job(interrupted, resume=True)


def test_a_run_is_never_overwritten_unasked(interrupted):
    with pytest.raises(EvofsError, match="Add --resume to finish"):
        job(interrupted)
    job(interrupted, resume=True)
    with pytest.raises(EvofsError, match="already holds a finished run"):
        job(interrupted)


@pytest.mark.parametrize("resume", [False, True])
def test_other_files_are_never_overwritten_unasked(tmp_path, resume):
    (tmp_path / "t.csv").write_text("mine")
    with pytest.raises(EvofsError, match="already holds other files"):
        job(tmp_path, resume=resume)
    with pytest.raises(EvofsError, match="is a file"):
        job(tmp_path / "t.csv", resume=resume)
    assert contents(tmp_path) == {"t.csv": b"mine"}


def test_overwriting_uses_no_old_checkpoint(interrupted):
    computed = []
    job(interrupted, overwrite=True, computed=computed)
    assert computed == [0, 1, 2, 3]


def test_the_old_run_stays_until_its_successor_is_ready(tmp_path):
    job(tmp_path, table="old.csv")
    (tmp_path / "notes.txt").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        job(tmp_path, {"seed": 1}, stop=(2, KeyboardInterrupt), overwrite=True)
    assert before.items() <= contents(tmp_path).items()
    job(tmp_path, {"seed": 1}, resume=True)
    assert set(contents(tmp_path)) == {".lock", "run.json", "result.json", "t.csv", "notes.txt"}
    assert json.loads((tmp_path / "run.json").read_text())["settings"] == {"seed": 1}


def test_a_mistake_found_before_any_work_leaves_no_trace(tmp_path):
    with pytest.raises(EvofsError, match="misspelt"):
        job(tmp_path / "run", stop=(0, EvofsError("misspelt")))
    assert not list(tmp_path.iterdir())


HOLDER = """
import sys
from evofs.workflows.runs import open_run

with open_run(sys.argv[1], "select", {}):
    print("held", flush=True)
    input()
"""


def test_one_process_writes_a_folder_and_its_death_frees_it(tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, tmp_path], **pipes) as holder:
        holder.stdout.readline()
        for how in ({}, {"resume": True}, {"overwrite": True}):
            with pytest.raises(EvofsError, match="Another process is writing"):
                job(tmp_path, **how)
        holder.kill()
    assert job(tmp_path, resume=True) == SQUARES
