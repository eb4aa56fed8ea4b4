import re
from pathlib import Path

import numpy as np
import pytest
from praatio import textgrid

from evofs.core.errors import EvofsError
from evofs.data.read import read_source
from evofs.data.source import Source

RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tSpecies\tnote\t\n"


@pytest.fixture
def rows(tmp_path):
    """Read a source, and list the named columns with paths made relative and gaps as None."""

    def rows(path, columns, labelled=True, **options):
        found = read_source(Source(tmp_path / path, **options), labelled).rows[columns.split()]
        found = found.replace(f"^{tmp_path}/", "", regex=True).astype(object)
        return found.where(found.notna(), None).to_numpy().tolist()

    return rows


def test_subfolders_are_classes_and_other_files_are_ignored(write, rows):
    for name in (
        "dog/é a.WAV",
        "dog/deep/b.flac",
        "cat/c.mp3",
        "cat/._c.mp3",
        ".DS_Store",
        "__MACOSX/cat/c.mp3",
    ):
        write(f"wav/{name}")
    write("wav/cat/notes.txt", "Recorded in May.")
    assert rows("", "file label") == [
        ["wav/cat/c.mp3", "cat"],
        ["wav/dog/é a.WAV", "dog"],
        ["wav/dog/deep/b.flac", "dog"],
    ]


def test_folders_named_as_splits(write, rows):
    for name in ("train/cat/a.wav", "train/dog/b.wav", "Dev/cat/c.wav", "test/d.wav"):
        write(name)
    expected = [["validation", "cat"], ["test", None], ["train", "cat"], ["train", "dog"]]
    assert rows("", "split label", labelled=False) == expected


def test_two_levels_of_subfolders_are_never_guessed_at(write, rows):
    for name in ("ann/glad/1.wav", "ann/sad/1.wav", "bob/glad/1.wav", "bob/sad/1.wav"):
        write(name)
    with pytest.raises(EvofsError, match=r"either \(ann, bob\) or \(glad, sad\)") as refusal:
        rows("", "label")
    advised = re.search("--pattern '(.*?)'", str(refusal.value))[1]
    assert rows("", "group label", pattern=advised)[1:3] == [["ann", "sad"], ["bob", "glad"]]
    with pytest.raises(KeyError):
        rows("", "label", labelled=False)


@pytest.mark.parametrize("layout", ["{speaker}/{label}/1.wav", "{label}/{speaker}/1.wav"])
def test_folders_named_as_speakers(write, rows, layout):
    expected = [["Actor_01", "glad"], ["Actor_01", "sad"], ["Actor_02", "glad"], ["Actor_02", "sad"]]
    for speaker, label in expected:
        write(layout.format(speaker=speaker, label=label))
    assert sorted(rows("", "group label")) == expected


def test_speakers_alone_are_not_classes(write, rows):
    write("Actor_01/a.wav"), write("Actor_02/a.wav")
    with pytest.raises(EvofsError, match="taken for speakers"):
        rows("", "label")
    assert rows("", "label", pattern="(?P<label>[^/]+)/") == [["Actor_01"], ["Actor_02"]]


def test_splits_below_the_classes(write, rows):
    for name in ("cat/train/a.wav", "cat/test/b.wav", "dog/train/c.wav"):
        write(name)
    assert rows("", "label split") == [["cat", "test"], ["cat", "train"], ["dog", "train"]]


def test_esc_s_names_give_folds(write, rows):
    write("1-100-A-0.wav"), write("2-200-B-14.wav")
    assert rows("", "fold group label") == [["1", "100", "0"], ["2", "200", "14"]]


def test_patterns(write, rows):
    write("ann/04_sad_1.wav"), write("bob/10_glad_2.wav")
    by_name = rows("", "group label fold", pattern=r"^(?P<speaker>\d+)_(?P<label>\w+)_(?P<fold>\d)")
    assert by_name == [["04", "sad", "1"], ["10", "glad", "2"]]
    assert rows("", "group label", pattern=r"(?P<group>\w+)/\d+_(?P<label>[a-z]+)") == [
        ["ann", "sad"],
        ["bob", "glad"],
    ]
    for pattern, cause in [
        ("(", "not a regular"),
        (r"(\d+)", "needs a group"),
        ("(?P<label>sad)", "10_glad_2"),
    ]:
        with pytest.raises(EvofsError, match=cause):
            rows("", "label", pattern=pattern)


def test_a_folder_with_a_file_of_labels(write, rows):
    write("wav/a/1.wav"), write("wav/b/1.wav")
    labels = write("labels.csv", "file;mood;speaker\nC:\\data\\B\\1.wav;glad;04\na/1;sad;10\n")
    assert rows("wav", "label group", labels=labels, label="mood") == [["sad", "10"], ["glad", "04"]]
    with pytest.raises(EvofsError, match="no column 'mood'"):
        rows("wav", "label", label="mood")


def test_a_manifest_s_times_and_paths(write, rows):
    write("set/wav/a.wav"), write("set/wav/B.wav")
    lines = [
        "wav/a.wav,0 days 00:00:01.5,2,x,31",
        "wav\\a.wav,0:02,1:02.5,y,31",
        "/old/set/wav/b.wav,0 days,NaT,x,40",
    ]
    write("set/m.csv", "\n".join(["file,start,end,label,age", *lines]))
    first, second = "set/wav/a.wav", "set/wav/B.wav"
    expected = [[first, 1.5, 2, first], [first, 2, 62.5, first], [second, 0, None, second]]
    assert rows("set/m.csv", "file start end group") == expected


def test_a_missing_file_is_not_mistaken_for_its_namesake(write, rows):
    write("bob/1.wav"), write("m.csv", "clip,label\nann/1.wav,x\nbob/1.wav,y\n")
    assert rows("m.csv", "file") == [["ann/1.wav"], ["bob/1.wav"]]


def test_a_manifest_with_a_root_offsets_and_splits(write, rows, tmp_path):
    (
        write("audio/a.wav"),
        write("lists/m.tsv", "Path\toffset\tduration\tLabel\tSplit\na\t1,5\t2\tx\tTrain\na\t4\t1\ty\tval\n"),
    )
    found = rows("lists/m.tsv", "file start end split", root=tmp_path / "audio")
    assert found == [["audio/a.wav", 1.5, 3.5, "train"], ["audio/a.wav", 4, 5, "validation"]]


def test_measurements_beside_files_are_a_table_unless_audio_is_asked_for(write):
    source = Source(write("t.csv", "file,jitter,label\na.wav,0.5,x\nb.wav,0.7,y\n"))
    np.testing.assert_array_equal(read_source(source).features, [[0.5], [0.7]])
    assert read_source(source, audio=True).features is None


def test_a_spreadsheet_s_error_is_not_the_recording_s_edge(write, rows):
    write("m.csv", "file,start,end,label\na.wav,#VALUE!,2,x\nb.wav,1,2,y\n")
    with pytest.raises(EvofsError, match="'#VALUE!' in the column 'start' is not a time"):
        rows("m.csv", "start")


def test_a_second_file_without_labels_is_named(write, rows):
    write("a.wav"), write("b.wav")
    with pytest.raises(EvofsError, match=r"moods\.csv has no labels"):
        rows("", "label", labels=write("moods.csv", "file,mood,speaker\na,x,1\nb,y,2\n"))


def test_a_backward_segment(write, rows):
    write("m.csv", "file,start,end,label\na.wav,2,1,x\na.wav,3,4,y\n")
    with pytest.raises(EvofsError, match="from 2 to 1 s"):
        rows("m.csv", "file")


def test_raven_tables(write, rows):
    write("a.wav"), write("quiet.wav"), write("unheard.wav")
    views = "1\tWaveform 1\t1\t0.5\t1.5\t100\twren\t\t\n1\tSpectrogram 1\t1\t0.5\t1.5\t100\twren\n"
    write("a.Table.1.selections.txt", RAVEN + views + "2\tSpectrogram 1\t1\t1\t3\t100\tjay\tfar\t\n")
    write("quiet.Table.1.selections.txt", RAVEN)
    marks = [["a.wav", 0.5, 1.5, "wren", True], ["a.wav", 1, 3, "jay", True]]
    columns = "file start end label present"
    assert rows("a.Table.1.selections.txt", columns, labelled=False) == rows("", columns) == marks
    unmarked = [["quiet.wav", None, None, None, False], ["unheard.wav", None, None, None, True]]
    assert rows("", columns, labelled=False) == marks + unmarked
    with pytest.raises(EvofsError, match="no labels"):
        rows("quiet.Table.1.selections.txt", columns)


def test_a_raven_table_over_several_files(write, rows):
    write("day/a.wav"), write("day/b.wav")
    header = "Begin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tAnnotation\n"
    write("all.txt", header + "1\t2\tD:\\day\\a.wav\t1\twren\n65\t67.5\tD:\\day\\b.wav\t5\tjay\n")
    assert rows("all.txt", "file start end") == [["day/a.wav", 1, 2], ["day/b.wav", 5, 7.5]]


def test_audacity_labels_in_a_folder_of_their_own(write, rows, tmp_path):
    write("wav/a.flac")
    write("marks/a_labels.txt", "0,5\t1,5\tgreat tit\n\\\t100,0\t900,0\n2.0\t2.0\tclick\n3\t4\tNA\n")
    found = rows("wav", "file start end label", labels=tmp_path / "marks")
    assert found == [["wav/a.flac", 0.5, 1.5, "great tit"], ["wav/a.flac", 3, 4, "NA"]]


AUDACITY = "1.125\t2.500\tgreat tit\n3.250\t4.125\twren\n"
RAVEN_TIMES = "Begin Time (s)\tEnd Time (s)\tSpecies\n" + AUDACITY
RESAVED = {
    "commas": AUDACITY.replace("\t", ","),
    "semicolons": AUDACITY.replace("\t", ";").replace(".", ","),
    "quotes": '"1.125","2.5","great tit"\n"3.25","4.125","wren"\n',
    "a title": "Dawn chorus\t\t\nExported:\t2020\n\n" + AUDACITY,
    "a header": "start,end,label\n" + AUDACITY.replace("\t", ","),
    "raven in milliseconds": RAVEN_TIMES,
    "raven with decimal commas": RAVEN_TIMES.replace(".", ","),
    "raven with hard spaces": RAVEN_TIMES.replace(" ", "\xa0"),
    "raven with commas": RAVEN_TIMES.replace("\t", ","),
}


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize("text", RESAVED.values(), ids=RESAVED)
def test_annotations_saved_again(write, rows, name, text):
    write("a.wav"), write(name, text)
    expected = [[1.125, 2.5, "great tit"], [3.25, 4.125, "wren"]]
    assert rows("", "start end label") == rows(name, "start end label") == expected


def test_sites_with_annotations_are_not_taken_for_classes(write, rows, tmp_path):
    for name in ("north/a", "south/b"):
        write(f"{name}.wav"), write(f"{name}.txt", AUDACITY)
    with pytest.raises(EvofsError, match=r"subfolders \(north, south\) or the annotations"):
        rows("", "label")
    assert "label" not in read_source(Source(tmp_path), labelled=False).rows
    assert rows("", "label", labels=tmp_path) == [["great tit"], ["wren"]] * 2
    assert rows("", "label", pattern="(?P<label>[^/]+)/[^/]+$") == [["north"], ["south"]]


def test_a_damaged_first_label_is_named_and_not_taken_for_a_title(write, rows):
    write("a.wav"), write("a.txt", AUDACITY.replace("1.125", "about 1"))
    with pytest.raises(EvofsError, match="Line 1 of"):
        rows("", "label")


def test_an_empty_file_of_audacity_labels_marks_silence(write, rows):
    for name in ("a.wav", "quiet.wav", "quiet.txt", "unheard.wav", "notes.txt"):
        write(name)
    write("a.txt", AUDACITY)
    assert rows("", "file present", labelled=False)[2:] == [["quiet.wav", False], ["unheard.wav", True]]


@pytest.mark.parametrize(("form", "encoding"), [("long_textgrid", "utf-8"), ("short_textgrid", "utf-16")])
def test_textgrids(write, rows, form, encoding):
    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("words", [(0, 1, "hallo")], 0, 3))
    grid.addTier(textgrid.IntervalTier("mood", [(0.5, 1, "Ärger"), (2, 3, "joy")], 0, 3))
    write("a.wav")
    grid.save(str(path := write("a.TextGrid")), form, includeBlankSpaces=True)
    write("a.TextGrid", path.read_text(encoding="utf-8"), encoding)
    assert rows("", "file start end label", label="mood") == [
        ["a.wav", 0.5, 1, "Ärger"],
        ["a.wav", 2, 3, "joy"],
    ]
    with pytest.raises(EvofsError, match=r"which tier.*words, mood"):
        rows("", "label")


def test_sources_that_are_not_there(tmp_path):
    for source, cause in [
        (Source(), "Give either"),
        (Source(tmp_path), "no audio"),
        (Source(tmp_path / "t.csv"), "t.csv cannot be read: No such file"),
        (Source(tmp_path / "a.wav"), "a.wav cannot be read: No such file"),
        (Source(db="cremad"), "Did you mean 'crema-d'"),
        (Source(db="msc"), "--root"),
    ]:
        with pytest.raises(EvofsError, match=cause):
            read_source(source)


def test_real_files_are_read_or_refused_for_their_true_cause(real_data):
    refused = {"prosody.csv": "one row per frame", "EmptyExample.Table.1.selections.txt": "no labels"}
    refused |= dict.fromkeys(
        ["output.arff", "output.csv", "no-name-column.csv", "spinetail.wav"], "no labels"
    )
    sizes = {"iris.arff": 150, "vote.arff": 435, "ionosphere.arff": 351, "spinetail.txt": 18}
    sizes |= {"raven_with_Annotation_col.txt": 1, "MSD-0003_20180427_2minstart00.Table.1.selections.txt": 9}
    paths = {path.name: path for path in Path(real_data, "formats").glob("*/*")}
    for name, cause in refused.items():
        with pytest.raises(EvofsError, match=cause):
            read_source(Source(paths[name]))
    assert {name: len(read_source(Source(paths[name])).rows) for name in sizes} == sizes
