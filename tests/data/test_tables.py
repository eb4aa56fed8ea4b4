from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofs.core import limits
from evofs.core.errors import EvofsError
from evofs.core.spreadsheet import write_table
from evofs.data.read import read_frame, read_source
from evofs.data.source import Source

TABLE = pd.DataFrame(
    {
        "pitch": [1234.5, 210.25, 98.125, 187.0],
        "count": [2319.0, 7.0, -15.0, 1000000.0],
        "speaker": ["04", "04", "10", "10"],
        "label": ["Ärger", "joy", "Ärger", "joy"],
    }
)
CLEAN = TABLE.to_csv(index=False)
GERMAN = TABLE.to_csv(index=False, sep=";", decimal=",")
ARFF = "@relation r\n@attribute a numeric\n@attribute room {1,2,3}\n@attribute kind {x,y}\n"
ARFF += "@data\n1.5,1,x\n?,2,y\n3,3,?\n"


def read(path, **options):
    return read_source(Source(path, **options))


def assert_clean(dataset):
    assert dataset.features.to_dict("list") == TABLE[["pitch", "count"]].to_dict("list")
    assert list(dataset.rows["label"]) == list(TABLE["label"])
    assert list(dataset.rows["group"]) == list(TABLE["speaker"])


VARIANTS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": GERMAN,
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "grouped by points": GERMAN.replace("1234,5", "1.234,5").replace("2319,0", "2.319"),
    "grouped by commas": CLEAN.replace("1234.5", '"1,234.5"').replace("2319.0", '"2,319"'),
    "minus sign": CLEAN.replace("-15", "−15"),
    "title": "Study 7, second wave\nExported:,today\n\n" + CLEAN,
    "padded title": "Study 7;;;\n;;;\n" + GERMAN,
    "excel's hint": "sep=;\n" + GERMAN,
    "empty rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing in rows only": CLEAN.replace("\n", ",\n").replace("label,", "label"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "upper-case header": CLEAN.replace("label", "LABEL").replace("speaker", "Speaker ID"),
    "index": TABLE.to_csv(),
    "R's row names": TABLE.to_csv()[1:],
    "joined files": TABLE[:2].to_csv(index=False) + TABLE[2:].to_csv(index=False),
    "total row": CLEAN + "Total,5,,\n",
    "a title with a line break": '"Study 7,\nsecond wave",,,\n' + CLEAN,
    "repeated label": pd.concat([TABLE, TABLE["label"]], axis=1).to_csv(index=False),
}


@pytest.mark.parametrize("text", VARIANTS.values(), ids=VARIANTS)
def test_a_variant_gives_the_clean_result(write, text):
    assert_clean(read(write("t.csv", text)))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(write, encoding):
    assert_clean(read(write("t.csv", GERMAN.replace("\n", "\r\n"), encoding)))


def test_workbooks_parquet_and_frames(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"About": ["Notes on the study"]}).to_excel(book, sheet_name="Notes", index=False)
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    TABLE.set_index("speaker").to_parquet(tmp_path / "t.parquet")
    for dataset in (read(tmp_path / "t.xlsx"), read(tmp_path / "t.parquet"), read_frame(TABLE)):
        assert_clean(dataset)


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["Anger", "anger ", "anger", "joy"], ["anger", "anger", "anger", "joy"]),
        (["NA", "None", "?", ""], ["NA", "None"]),
        (["-1", "1", "1.0", "NA"], ["-1", "1", "1"]),
    ],
)
def test_labels(write, written, labels):
    dataset = read(write("t.csv", TABLE.assign(label=written).to_csv(index=False)))
    assert list(dataset.rows["label"]) == labels and len(dataset.features) == len(labels)


def test_bookkeeping_is_set_aside_and_listed(write):
    rows = np.arange(24)
    columns = {"no": rows + 1, "x": rows * 0.37, "id": rows * 3, "fold": rows % 3, "session_id": rows // 6}
    columns |= {"age": rows % 7, "day": "2020-01-02", "emotion_code": rows % 2, "speaker": rows // 4}
    frame = pd.DataFrame(columns | {"emotion": ["sad", "glad"] * 12})
    dataset = read(write("t.csv", frame.to_csv()), ignore=["Age"])
    assert list(dataset.features) == ["x"]
    assert list(dataset.rows["fold"][:3]) == ["0", "1", "2"]
    assert dataset.notes == [
        "Used the column 'emotion' as the label.",
        "Used the column 'speaker' as the group.",
        "Set aside, as not features: id, fold, Unnamed: 0, session_id, age, day, no, emotion_code.",
    ]


def test_a_date_that_a_spreadsheet_made_a_number_is_no_feature(write):
    assert_clean(read(write("t.csv", TABLE.assign(Date=[43843, 43875, 43905, 43937]).to_csv(index=False))))


def test_the_likeliest_label_is_suggested_first(write):
    frame = pd.DataFrame({f"f{size}": np.arange(40) % size for size in range(3, 12)}).assign(mood=[0, 1] * 20)
    with pytest.raises(EvofsError, match=r"\(perhaps 'mood', 'f3', 'f4'\)"):
        read(write("t.csv", frame.to_csv(index=False)))


def test_the_label_under_another_name_is_set_aside_and_a_marker_is_not():
    classes = np.arange(30) % 3
    frame = pd.DataFrame({"x": np.arange(30) * 0.37, "y": classes * 2, "loud": classes == 0})
    frame = frame.assign(Gefühl=np.take(["Wut", "Angst", "Ekel"], classes), label=classes)
    dataset = read_frame(frame)
    assert list(dataset.features) == ["x", "loud"]
    assert "decides loud." in " ".join(dataset.notes)
    assert "loud" in read_frame(frame[classes < 2]).features


def test_unlabelled_rows_do_not_hide_a_copy_of_the_label(write):
    text = numbered("x,label_code,label", "{1},{2},c{2}") + "0.5,1,\n"
    assert list(read_source(Source(write("t.csv", text)), labelled=False).features) == ["x"]


def test_a_label_that_never_repeats_makes_no_column_its_copy(write):
    assert list(read_source(Source(write("t.csv", numbered("x,label", "{1},{0}.5"))), False).features) == [
        "x"
    ]


def test_utf_8_is_never_taken_for_another_encoding(write):
    assert list(read(write("t.tsv", "a\tlabel\n−1.5\tÄrger\n−2.5\tjoy\n")).rows["label"]) == ["Ärger", "joy"]


def test_a_title_above_a_very_wide_table(write):
    wide = pd.DataFrame(np.arange(6000).reshape(2, -1) + 0.5).add_prefix("column ").assign(label=["x", "y"])
    dataset = read(write("t.csv", "Study 7, second wave\n" + wide.to_csv(index=False, sep=";", decimal=",")))
    assert dataset.features.equals(wide.drop(columns="label"))


def test_a_late_gap_leaves_the_decimal_commas_above_it_alone(write):
    rows = [f"1,{125 + row % 800};0,5;{row % 2}" + ";" * 1000 for row in range(1100)]
    features = read(write("t.csv", "\n".join(["a;b;label" + ";" * 1000, *rows, "#DIV/0!;0,5;1"]))).features
    assert features["a"].max() == 1.924


def test_what_names_a_row_or_its_speaker_is_no_feature(write):
    rows = np.arange(12)
    frame = pd.DataFrame({"x": rows % 5 * 0.5, "Speaker name": ["ann", "bob", "cy"] * 4, "label": rows // 6})
    for first, ids in (([f"P{row}" for row in rows], ["P0", "P1"]), (rows * 3 + 1001, None)):
        dataset = read(write("t.csv", frame.set_axis(first).to_csv(index_label="Sample")))
        assert list(dataset.features) == ["x"] and dataset.rows["group"].nunique() == 3
        assert ids is None or list(dataset.rows["id"][:2]) == ids
    new = read_source(Source(write("new.csv", "Sample,x\nQ7,0.5\n")), False, columns=["x"])
    assert list(new.rows["id"]) == ["Q7"]


def test_the_key_of_a_join_is_no_feature(write):
    labels = write("labels.csv", "sample,label\n7,x\n3,y\n")
    dataset = read(write("t.csv", "a,sample\n0.5,3\n0.7,7\n"), labels=labels)
    assert list(dataset.features) == ["a"] and list(dataset.rows["label"]) == ["y", "x"]


def test_two_unnamed_features_are_not_audacity_labels(write):
    assert read(write("t.csv", "0,1,label\n0.5,1.5,x\n2.5,3.5,y\n")).features.shape == (2, 2)


def test_gaps_constants_repeats_and_nominal_columns(write):
    text = "a,a,flat,room,sex,label\n1.5,1.5,0,Hall,f,x\n"
    text += "inf,#DIV/0!,0,car,m,y\nNA,2.5,0,street,,x\n3,3,0,hall,m,y\n"
    dataset = read(write("t.csv", text))
    expected = {"a": [1.5, np.nan, np.nan, 3], "a.1": [1.5, np.nan, 2.5, 3], "flat": 0.0}
    expected |= {"room=car": [0, 1, 0, 0], "room=hall": [1, 0, 0, 1], "room=street": [0, 0, 1, 0]}
    assert dataset.features.equals(pd.DataFrame(expected | {"sex=m": [0, 1, np.nan, 1]}, dtype=float))
    assert "4 missing or infinite values" in dataset.notes[-1]


def test_one_row_is_encoded_as_in_training(write):
    trained = read(write("t.csv", "a,rooms,label\n0.5,1,x\n1.5,2,y\n2.5,3+,x\n"))
    columns = list(trained.features)
    assert columns == ["a", "rooms=1", "rooms=2", "rooms=3+"]
    for cell, indicators in [("2", [0, 1, 0]), ("3+", [0, 0, 1]), ("attic", [0, 0, 0]), ("", [np.nan] * 3)]:
        path = write("new.csv", f"extra,Rooms,a\nanything,{cell},7\n")
        np.testing.assert_array_equal(
            read_source(Source(path), False, columns=columns).features, [[7, *indicators]]
        )
    with pytest.raises(EvofsError, match="lacks 2 columns: b, c"):
        read_source(Source(path), False, columns=["a", "b", "c"])


def test_text_that_looks_like_a_formula_reads_back(tmp_path):
    write_table(pd.DataFrame({"=1+1": [0.5, 1.5], "label": ["<b>x</b>", "=2"]}), tmp_path / "t.csv")
    dataset = read(tmp_path / "t.csv")
    assert list(dataset.features) == ["=1+1"] and list(dataset.rows["label"]) == ["<b>x</b>", "=2"]


def test_copied_rows_share_a_digest_and_coincidences_do_not():
    rng = np.random.default_rng(0)
    measured, votes = rng.normal(size=(30, 8))[[*range(30), 0, 1]], rng.integers(0, 2, (32, 3))
    for values, distinct in ((measured, 30), (votes, 32)):
        assert read_frame(pd.DataFrame(values).assign(label=[0, 1] * 16)).rows["digest"].nunique() == distinct


def test_weka_s_arff(write):
    dataset = read_source(Source(write("t.arff", "% about\n" + ARFF)), labelled=False)
    assert list(dataset.rows["label"].fillna("none")) == ["x", "y", "none"]
    np.testing.assert_array_equal(dataset.features, [[1.5, 1, 0, 0], [np.nan, 0, 1, 0], [3, 0, 0, 1]])


def test_opensmile_s_files_with_labels_in_another_order(write):
    labels = write("labels.csv", "file,label\nwav/b.wav,y\nwav/c.wav,y\nwav/a.wav,x\nwav/a.wav,x\n")
    header = "@relation s\n@attribute name string\n@attribute frameTime numeric\n@attribute rms[0] numeric\n"
    as_arff = write(
        "a.csv", header + "@attribute emotion unknown\n@data\n'a',0,1,unassigned\n'b',0,2,?\n'd',0,3,?\n"
    )
    as_csv = write("b.csv", "name;frameTime;rms[0]\n'a';0.000000;1.0e+00\n'b';0.000000;2\n'd';0.000000;3\n")
    for path in (as_arff, as_csv):
        with pytest.raises(EvofsError, match="no labels"):
            read(path)
        dataset = read(path, labels=labels)
        assert dataset.features.to_dict("list") == {"rms[0]": [1, 2]}
        assert list(dataset.rows["label"]) == ["x", "y"]
        for said in (
            "repeats 1 key: wav/a.wav",
            "1 key not in labels.csv: d",
            "1 key only in labels.csv: wav/c",
        ):
            assert said in " ".join(dataset.notes)


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("label\nx\ny\n", "shares no column"),
        ("id,label\n1,x\n1,y\n2,y\n", "different things about 1"),
        ("id,label\n8,x\n9,y\n", "No key"),
    ],
)
def test_labels_are_never_joined_by_guesswork(write, labels, cause):
    with pytest.raises(EvofsError, match=cause):
        read(write("t.csv", "id,a\n1,0.5\n2,0.7\n"), labels=write("labels.csv", labels))


def numbered(header, row, n=30):
    return header + "\n" + "".join(row.format(i, i / 100, i % 2) + "\n" for i in range(n))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "is empty"),
        ("a,label\n", {}, "no rows"),
        ("0.5,1.5,x\n2.5,3.5,y\n", {}, "no header"),
        (CLEAN.replace("label", "mood"), {}, r"--label \(perhaps 'mood'\)"),
        (CLEAN, {"label": "lable"}, "Did you mean 'label'"),
        (CLEAN, {"group": "speeker"}, "Did you mean 'speaker'"),
        (CLEAN, {"label": "speaker", "group": "speaker"}, "both the label and the group"),
        (CLEAN.replace("joy", "Ärger"), {}, "only one class"),
        (CLEAN.replace("210.25", "about 210"), {}, "'pitch' should hold numbers, but row 2 has 'about 210'"),
        (CLEAN.replace("210.25", "210,25"), {}, "does not fit the 4 columns"),
        (CLEAN.replace("1234.5", "1234,5"), {}, "does not fit the 4 columns"),
        (CLEAN.replace("10,joy", ",joy"), {}, "1 labelled row with no group"),
        ("a;label\n1,234;x\n5,678;y\n", {}, "decimal comma or a thousands separator"),
        ("a,split,label\n1,train,x\n2,tset,y\n", {}, "'tset' is not train"),
        (numbered("a,label", "{2},{1}"), {}, "continuous"),
        (numbered("a,label", "{1},clip{0}"), {}, "looks like an id"),
        (numbered("a,label", "{1},clip{0}", 1200), {}, "1,200 classes, and the limit is 1,000"),
        (numbered("frameIndex;frameTime;rms", "{0};{1};0.5"), {}, r"one row per frame \(every 10 ms"),
        (numbered("file,start,rms,label", "a.wav,{1},0.5,{2}"), {}, "one row per frame"),
        (ARFF + "1,7,x\n", {}, "bad nominal value at line 9"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_refusal_names_the_cause(write, text, options, cause):
    with pytest.raises(EvofsError, match=cause):
        read(write("t.csv", text), **options)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    TABLE.to_parquet(folder / "t.parquet")
    TABLE.to_excel(folder / "t.xlsx", index=False)
    texts = {
        "t.csv": CLEAN,
        "german.csv": GERMAN,
        "t.arff": ARFF,
        "audacity.txt": "0.5\t1.5\twren\n\\\t1\t2\n",
    }
    texts["audacity.wav"] = ""
    texts["manifest.csv"] = "file,start,end,label,split\na.wav,0:01,2.5,x,train\nb.wav,NaT,NaT,y,test\n"
    texts["raven.txt"] = "Selection\tBegin Time (s)\tEnd Time (s)\tSpecies\n1\t0.5\t1.5\twren\n"
    texts["t.TextGrid"] = (
        '"ooTextFile"\n"TextGrid"\n\n0\n2\n<exists>\n1\n"IntervalTier"\n"t"\n0\n2\n1\n0\n2\n"a"\n'
    )
    for name, text in texts.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


@pytest.mark.parametrize(
    ("limit", "name"),
    [(limit, name) for limit in ("COLUMNS", "CELLS") for name in ("t.csv", "t.parquet", "t.xlsx", "t.arff")]
    + [("TEXT_BYTES", "t.csv"), ("ARCHIVE_BYTES", "t.xlsx")],
)
def test_limits_stop_a_table_before_it_is_parsed(samples, monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, replace(getattr(limits, limit), most=2))
    for parser in ("pandas.read_csv", "pandas.read_parquet", "arff.loads"):
        monkeypatch.setattr(parser, None)
    with pytest.raises(EvofsError, match="the limit is 2"):
        read(samples / name)


@pytest.mark.parametrize(
    "name",
    [
        "t.csv",
        "german.csv",
        "manifest.csv",
        "t.parquet",
        "t.xlsx",
        "t.arff",
        "raven.txt",
        "audacity.txt",
        "t.TextGrid",
    ],
)
def test_a_damaged_file_is_read_or_refused(samples, tmp_path, name):
    whole = (samples / name).read_bytes()
    assert len(read(samples / name).rows)
    junk = st.binary(max_size=6) | st.text(',;\t\n\r "?-.e:{}%@1', max_size=6).map(str.encode)

    @given(st.integers(0, len(whole)), st.sampled_from([0, 1, 5, 20, len(whole)]), junk, st.booleans())
    def check(place, lost, junk, labelled):
        (tmp_path / name).write_bytes(whole[:place] + junk + whole[place + lost :])
        try:
            dataset = read_source(Source(tmp_path / name), labelled)
        except EvofsError as error:
            assert str(error)
        else:
            assert dataset.features is None or len(dataset.features) == len(dataset.rows) > 0

    check()
