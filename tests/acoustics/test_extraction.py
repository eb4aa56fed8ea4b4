import multiprocessing
import shutil
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest

from evofs.acoustics import batches, isolation
from evofs.acoustics import cache as cache_module
from evofs.acoustics.extraction import extract_features
from evofs.acoustics.recipes import load_recipes
from evofs.core import limits
from evofs.core.errors import EvofsError
from evofs.core.tasks import Runner
from evofs.data.dataset import Dataset
from evofs.data.read import read_source
from evofs.data.source import Source
from evofs.workflows.extract import extract, load_table

pytestmark = pytest.mark.usefixtures("cache")
PRAAT = load_recipes("praat45")
PITCHES = range(100, 300, 10)

FAULTY_CHILD = """
import ctypes, os
from evofs.acoustics import isolation, praat
isolation._PATIENCE_SECONDS = 1.5
def faulty(self, signal):
    if len(signal) == 1600: os.kill(os.getpid(), 9)
    if len(signal) == 3200: ctypes.PyDLL(None).sleep(100)
    if len(signal) == 4800: raise RuntimeError("no\\nsense")
    return signal[:45]
praat.Praat.__call__ = faulty
isolation.serve()
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write_audio, voice):
    folder = tmp_path_factory.mktemp("voices")
    for pitch in PITCHES:
        write_audio(folder / ("high" if pitch >= 200 else "low") / f"{pitch}.wav", voice(pitch, 0.2))
    return folder


@pytest.fixture
def measured(monkeypatch):
    """The clips that reached the measuring process."""
    clips = []
    monkeypatch.setattr(
        batches,
        "measure_isolated",
        lambda job, clip: clips.append(clip) or isolation.measure_isolated(job, clip),
    )
    return clips


def listing(*files):
    return Dataset(pd.DataFrame({"file": list(map(str, files))}))


def praat_table(folder, runner=None):
    return load_table(Source(folder), "praat45", runner or Runner())[0].features


def test_rows_and_features_stay_together_with_any_number_of_jobs(folder, cache):
    dataset, _ = load_table(Source(folder), "praat45", Runner(jobs=2))
    pitches = dataset.rows["file"].str.extract(r"(\d+)\.wav")[0].astype(float)
    np.testing.assert_allclose(dataset.features["pitch_mean"], pitches, atol=1)
    shutil.rmtree(cache)
    assert praat_table(folder).equals(dataset.features)


def test_a_cluster_gives_the_same_table(folder, cache):
    from distributed import LocalCluster

    options = {"n_workers": 1, "threads_per_worker": 2, "processes": False, "dashboard_address": None}
    with LocalCluster(protocol="tcp://", host="127.0.0.1", **options) as cluster:
        spread = praat_table(folder, Runner(scheduler=cluster.scheduler_address))
    shutil.rmtree(cache)
    assert spread.equals(praat_table(folder))


def test_the_cache_follows_content_recipe_and_version(tmp_path, write_audio, voice, measured, monkeypatch):
    def cost(name, features="praat45"):
        measured.clear()
        extract_features(listing(tmp_path / name), load_recipes(features), Runner())
        return len(measured)

    write_audio(tmp_path / "a.wav", voice())
    assert [cost("a.wav"), cost("a.wav"), cost("a.wav", "praat45@22050")] == [1, 0, 1]
    shutil.copy(tmp_path / "a.wav", tmp_path / "b.wav")
    write_audio(tmp_path / "a.wav", voice(200))
    assert [cost("b.wav"), cost("a.wav")] == [0, 1]
    monkeypatch.setattr(cache_module, "version", lambda library: "99")
    assert cost("b.wav") == 1


def test_an_interruption_loses_nothing_finished(folder, measured):
    def interrupt(stage, done, total):
        if done == 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        praat_table(folder, Runner(progress=interrupt))
    assert len(measured) == 7
    assert len(praat_table(folder)) == len(measured) == len(PITCHES)


def test_two_jobs_are_two_measuring_processes_and_no_other(folder, monkeypatch):
    monkeypatch.setattr(isolation, "_idle", defaultdict(list))
    before = set(psutil.Process().children())
    extract_features(listing(*sorted((folder / "low").iterdir())[:2]), PRAAT, Runner(jobs=2))
    started = set(psutil.Process().children()) - before
    assert [child.cmdline() for child in started] == [isolation._COMMAND] * 2


def test_a_program_ends_its_measuring_processes(folder):
    code = "import sys; from evofs.workflows.extract import *; "
    code += "load_table(Source(sys.argv[1]), 'praat45', Runner(2))"
    done = subprocess.run(
        [sys.executable, "-W", "always::ResourceWarning", "-c", code, folder], capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")


def test_progress_counts_clips(tmp_path, write_audio, voice):
    heard, files = [], [write_audio(tmp_path / f"{n}.wav", voice(100 + n, 0.1)) for n in range(33)]
    extract_features(listing(*files), [], Runner(progress=lambda _, *step: heard.append(step)))
    assert heard == [(done, 33) for done in [*range(0, 33, 2), 33]]


def test_damaged_entries_are_recomputed(folder, cache, measured):
    expected = praat_table(folder)
    [columns] = cache.rglob("columns")
    first, second, third, fourth, *_ = (path for path in cache.rglob("*") if len(path.name) == 32)
    first.write_bytes(b"")
    second.write_bytes(second.read_bytes()[:-1] + b"\x01")
    shutil.copy(fourth, third)
    columns.write_text("[]")
    measured.clear()
    assert praat_table(folder).equals(expected) and len(measured) == 3


def test_two_processes_share_a_cache(folder, tmp_path, measured):
    code = "import sys; from evofs.workflows.extract import *; "
    code += "extract(Source(sys.argv[1]), 'praat45', sys.argv[2], Runner())"
    outs = [tmp_path / "a.parquet", tmp_path / "b.parquet"]
    processes = [subprocess.Popen([sys.executable, "-c", code, folder, out]) for out in outs]
    assert [process.wait() for process in processes] == [0, 0]
    cached = praat_table(folder)
    assert not measured and all(pd.read_parquet(out)[cached.columns].equals(cached) for out in outs)


def test_a_cache_that_cannot_be_written(folder, cache):
    cache.touch()
    with pytest.raises(EvofsError, match="set EVOFS_CACHE"):
        praat_table(folder)


def use_child(monkeypatch, code):
    monkeypatch.setattr(isolation, "_idle", defaultdict(list))
    monkeypatch.setattr(isolation, "_COMMAND", [*isolation._COMMAND[:-1], code])


@pytest.mark.parametrize(
    ("fault", "cause"), [("os._exit(1)", "died as it started"), ("1 / 0", "not be set up")]
)
def test_a_library_that_cannot_start_stops_new_clips_only(
    tmp_path, write_audio, voice, monkeypatch, fault, cause
):
    known = [write_audio(tmp_path / "a.wav", voice()), write_audio(tmp_path / "silent.wav", np.zeros(8000))]
    expected = extract_features(listing(*known), PRAAT, Runner())
    code = "import os; from evofs.acoustics import isolation, measure; "
    use_child(monkeypatch, code + f"measure.measurer_for = lambda *_: {fault}; isolation.serve()")
    assert extract_features(listing(*known), PRAAT, Runner()).skipped == expected.skipped
    with pytest.raises(EvofsError, match=cause):
        extract_features(listing(write_audio(tmp_path / "b.wav", voice(200))), PRAAT, Runner())


def test_forked_processes_get_their_own_clips_values(folder):
    def check(half):
        dataset = extract_features(listing(*sorted((folder / half).iterdir())), PRAAT, Runner())
        pitches = dataset.rows["file"].str.extract(r"(\d+)\.wav")[0].astype(float)
        np.testing.assert_allclose(dataset.features["pitch_mean"], pitches, atol=1)
        assert psutil.Process().children(), "it used its parent's measuring process"

    extract_features(listing(folder / "low" / "100.wav"), PRAAT, Runner())
    forks = [
        multiprocessing.get_context("fork").Process(target=check, args=[half]) for half in ("low", "high")
    ]
    for fork in forks:
        fork.start()
    for fork in forks:
        fork.join(60)
    assert [fork.exitcode for fork in forks] == [0, 0]


def test_a_crash_or_hang_costs_one_clip(tmp_path, write_audio, voice, monkeypatch):
    use_child(monkeypatch, FAULTY_CHILD)
    files = [write_audio(tmp_path / f"{n}.wav", voice(seconds=n / 10)) for n in range(1, 5)]
    dataset = extract_features(listing(*files), PRAAT, Runner())
    assert list(dataset.rows["file"]) == files[3:]
    reasons = ["it crashed or hung praat45"] * 2 + ["praat45 failed on it: no sense"]
    assert [each["reason"] for each in dataset.skipped] == reasons


def test_bad_clips_are_counted_and_copies_found(tmp_path, write_audio, voice):
    samples = np.rint(voice() * 32768) / 32768
    files = [
        write_audio(tmp_path / "a.wav", samples),
        write_audio(tmp_path / "silent.wav", np.zeros(8000)),
        write_audio(tmp_path / "b.flac", samples, codec="flac", title="a copy"),
        write_audio(tmp_path / "bird.wav", 0.3 * np.sin(np.arange(22050) * 2.0), 44100),
    ]
    checked, dataset = (extract_features(listing(*files), recipes, Runner()) for recipes in ([], PRAAT))
    assert checked.features is None and checked.rows.equals(dataset.rows)
    assert dataset.skipped == [{"file": files[1], "reason": "silent"}]
    assert list(pd.factorize(dataset.rows["digest"])[0]) == [0, 0, 1]
    for said in (
        "Skipped 1 clip: 1 silent",
        "a.wav = b.flac",
        "In 1 clip, most of the sound lies above 8,000",
    ):
        assert said in " ".join(dataset.notes)
    with pytest.raises(EvofsError, match=r"No clip could be used.*silent\.wav: silent"):
        extract_features(listing(files[1]), PRAAT, Runner())


def test_too_many_cells_are_refused_before_measuring(folder, measured, monkeypatch):
    monkeypatch.setattr(limits, "CELLS", replace(limits.CELLS, most=100))
    with pytest.raises(EvofsError, match="900 cells"):
        praat_table(folder)
    assert not measured


def test_segments_of_a_manifest(tmp_path, write_audio, voice):
    write_audio(tmp_path / "a.wav", np.r_[voice(120), voice(240)])
    (tmp_path / "m.csv").write_text("file,start,end,label\na.wav,0,0.5,low\na.wav,0.5,NaT,high\n")
    dataset, _ = load_table(Source(tmp_path / "m.csv"), "praat45", Runner())
    np.testing.assert_allclose(dataset.features["pitch_mean"], [120, 240], atol=1)


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_an_extracted_table_reads_back(folder, tmp_path, name):
    result = extract(Source(folder), "praat45", tmp_path / name, Runner())
    assert (result["rows"], result["features"], result["skipped"]) == (20, 45, [])
    audio, _ = load_table(Source(folder), "praat45", Runner())
    table, recipes = load_table(Source(tmp_path / name), None, Runner())
    pd.testing.assert_frame_equal(table.features, audio.features, check_dtype=False)
    assert table.rows[["file", "label"]].equals(audio.rows[["file", "label"]])
    assert recipes == (PRAAT if name == "t.parquet" else [])
    with pytest.raises(EvofsError, match="already exists"):
        extract(Source(folder), "praat45", tmp_path / name, Runner())


def test_an_edited_table_no_longer_vouches_for_its_recipes(folder, tmp_path):
    extract(Source(folder), "praat45", tmp_path / "t.parquet", Runner())
    frame = pd.read_parquet(tmp_path / "t.parquet")
    frame.iloc[::2].to_parquet(tmp_path / "half.parquet")
    frame.assign(rms=frame["rms"] * 2).to_parquet(tmp_path / "scaled.parquet")
    half, recipes = load_table(Source(tmp_path / "half.parquet"), None, Runner())
    audio, _ = load_table(Source(folder), "praat45", Runner())
    assert recipes == PRAAT and list(half.rows["digest"]) == list(audio.rows["digest"][::2])
    assert load_table(Source(tmp_path / "scaled.parquet"), None, Runner())[1] == []


def test_a_table_measured_in_another_way_is_refused(folder, tmp_path):
    extract(Source(folder), "praat45", tmp_path / "t.parquet", Runner())
    assert load_table(Source(tmp_path / "t.parquet"), "praat45", Runner(), columns=["rms"])[1] == PRAAT
    with pytest.raises(EvofsError, match="other settings"):
        load_table(Source(tmp_path / "t.parquet"), "praat45@44100", Runner(), columns=["rms"])


def test_a_model_of_a_table_cannot_take_audio(folder):
    source, columns = Source(folder / "low" / "100.wav"), ["rms", "jitter"]
    with pytest.raises(EvofsError, match="fitted on a table"):
        load_table(source, None, Runner(), labelled=False, columns=columns)


@pytest.mark.parametrize(
    ("sets", "columns", "computed"),
    [
        ("praat45+egemaps+hf:{}", ["loudness_sma3_amean"], ["egemaps"]),
        ("hf:{}+praat45", ["rms"], ["praat45"]),
        ("egemaps+is09+praat45", ["is09.F0_sma_amean", "rms"], ["is09", "praat45"]),
    ],
)
def test_a_set_that_owns_no_column_of_a_model_is_never_started(folder, tmp_path, sets, columns, computed):
    stages, source = {}, Source(folder / "low" / "100.wav")
    runner = Runner(progress=lambda stage, *_: stages.setdefault(stage))
    dataset, _ = load_table(source, sets.format(tmp_path), runner, labelled=False, columns=columns)
    assert list(dataset.features) == columns and list(stages) == [f"Extracting {name}" for name in computed]


def test_berlin_needs_no_audio(measured):
    dataset, recipes = load_table(Source(db="berlin", group="speaker"), None, Runner())
    assert dataset.features.shape == (535, 45) and recipes == PRAAT and not measured
    assert dataset.rows["group"].nunique() == 10
    assert list(dataset.rows["label"].value_counts().sort_index()) == [127, 81, 46, 69, 71, 79, 62]


def test_the_shipped_table_is_what_the_audio_gives(real_data):
    shipped, _ = load_table(Source(db="berlin"), None, Runner())
    audio = read_source(Source(db="berlin", root=real_data / "berlin"))
    assert audio.rows[["label", "group"]].equals(shipped.rows[["label", "group"]])
    sample = np.arange(0, 535, 20)
    fresh = extract_features(audio.take(sample), PRAAT, Runner())
    np.testing.assert_allclose(fresh.features, shipped.take(sample).features, rtol=1e-4, atol=1e-7)
    assert list(fresh.rows["digest"]) == list(shipped.rows["digest"][sample])


def test_berlin_s_egemaps_equal_the_package(real_data):
    import opensmile

    audio = read_source(Source(db="berlin", root=real_data / "berlin")).take([0, 250, 500])
    expected = opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02, "func").process_files(
        list(audio.rows["file"])
    )
    np.testing.assert_array_equal(
        extract_features(audio, load_recipes("egemaps"), Runner()).features, expected
    )
