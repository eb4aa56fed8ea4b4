import threading
from dataclasses import replace
from functools import partial
from hashlib import sha256
from http.server import HTTPServer, SimpleHTTPRequestHandler
from zipfile import ZIP_DEFLATED, ZipFile

import pytest

from evofs.core import limits
from evofs.core.errors import EvofsError
from evofs.data import berlin
from evofs.data.read import read_source
from evofs.data.source import Source

CLIPS = {"03a01Fa.wav": b"one", "16b10Wb.wav": b"two" * 90_000}


def facts(dataset, columns):
    return dataset.rows[columns.split()].astype(object).fillna("-").to_numpy().tolist()


@pytest.fixture
def archive(tmp_path, monkeypatch):
    """The path of the archive that a local server gives out as Berlin's."""
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("EVOFS_BERLIN_URL", f"http://127.0.0.1:{server.server_port}/download.zip")
    monkeypatch.setenv("EVOFS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    sums = "".join(f"{sha256(content).hexdigest()}  {name}\n" for name, content in CLIPS.items())
    monkeypatch.setattr(berlin, "CLIPS_SHA256", sha256(sums.encode()).hexdigest())
    pack(tmp_path / "download.zip", CLIPS)
    yield tmp_path / "download.zip"
    server.shutdown()
    server.server_close()


def pack(path, clips):
    with ZipFile(path, "w", ZIP_DEFLATED) as zipped:
        zipped.writestr("../../outside.txt", "not a clip")
        for name, content in clips.items():
            zipped.writestr(f"wav/{name}", content)


def test_berlin_is_downloaded_once(archive, tmp_path):
    for _ in range(2):
        assert facts(read_source(Source(db="berlin")), "label group") == [
            ["happiness", "03"],
            ["anger", "16"],
        ]
        archive.unlink(missing_ok=True)
    assert sorted(path.name for path in tmp_path.rglob("*.*")) == list(CLIPS)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: pack(path, CLIPS | {"03a01Fa.wav": b"other"}), "checksum"),
        (lambda path: path.write_text("<html>Moved</html>"), "not a zip"),
        (lambda path: path.unlink(), "404"),
    ],
)
def test_a_bad_download_leaves_nothing(archive, tmp_path, spoil, cause):
    spoil(archive)
    with pytest.raises(EvofsError, match=f"{cause}.*--root"):
        read_source(Source(db="berlin"))
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize(("most", "cause"), [(100, "The download has"), (100_000, "unpacked download has")])
def test_a_download_past_the_limit(archive, monkeypatch, most, cause):
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", replace(limits.ARCHIVE_BYTES, most=most))
    with pytest.raises(EvofsError, match=cause):
        read_source(Source(db="berlin"))


def test_crema_d_is_found_through_the_environment(write, tmp_path, monkeypatch):
    for name in ("AudioWAV/1001_DFA_ANG_XX.wav", "AudioWAV/1040_ITH_SAD_X.wav", "AudioWAV/test.wav"):
        write(f"crema-d/{name}")
    write("crema-d/AudioMP3/1001_DFA_ANG_XX.mp3")
    monkeypatch.setenv("EVOFS_DATA", str(tmp_path))
    dataset = read_source(Source(db="CREMA-D"))
    assert facts(dataset, "label group") == [["anger", "1001"], ["sadness", "1040"]]
    assert len(dataset.skipped) == 1


def test_rcsad_keeps_confirmed_absences(write, tmp_path):
    header = "recording_id,species_id,songtype_id,t_min,f_min,t_max,f_max\n"
    write("train_tp.csv", header + "001e5,14,1,44.5,2531,45.25,5531\nmissing,2,1,1,1,2,2\n")
    write("train_fp.csv", header + "001e5,0,1,3,100,4,200\n")
    write("train/001e5.flac"), write("test/b.flac")
    dataset = read_source(Source(db="rcsad", root=tmp_path), labelled=False)
    assert facts(dataset, "start end label present split") == [
        [44.5, 45.25, "s14", True, "train"],
        [3, 4, "s0", False, "train"],
        ["-", "-", "-", True, "test"],
    ]
    assert dataset.rows["group"].nunique() == 2 and "1 listed recording" in dataset.notes[0]


def test_msc(write, tmp_path):
    write("lab/labels.csv", "file_name,label\ntrain_1.wav,mask\ndevel_1.wav,clear\ntest_1.wav,?\n")
    files = [str(write(f"wav/{part}_1.wav")) for part in ("train", "devel", "test")]
    dataset = read_source(Source(db="msc", root=tmp_path), labelled=False)
    assert facts(dataset, "label split") == [["mask", "train"], ["clear", "validation"], ["-", "test"]]
    assert list(dataset.rows["file"]) == files


def test_lego(write, tmp_path):
    lines = ["CallID;Prompt;AudioFile;EmotionalState", "007;Où?;007/a.wav;angry", "007;Hello;\\N;neutral"]
    lines += ["008;x;008/a.wav;neutral", "008;x;008/b.wav;null", "008;x;008/c.wav;NA"]
    write("corpus/csv/interactions.csv", "\n".join(lines), "latin-1")
    first, second = (str(write(f"corpus/audio/{call}/a.wav")) for call in ("007", "008"))
    dataset = read_source(Source(db="lego", root=tmp_path))
    assert facts(dataset, "file label group") == [[first, "angry", "007"], [second, "neutral", "008"]]


def test_the_real_corpora(real_data):
    assert berlin.clips_digest(real_data / "berlin" / "wav") == berlin.CLIPS_SHA256
    crema_d = read_source(Source(db="crema-d", root=real_data / "crema-d")).rows
    assert (len(crema_d), crema_d["group"].nunique(), crema_d["label"].nunique()) == (7442, 91, 6)
    esc10 = read_source(Source(real_data / "esc10")).rows
    assert set(esc10.value_counts(["fold", "label"])) == {8}
    assert esc10.groupby("group")["fold"].nunique().max() == 1
