import csv

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evofs.core.errors import EvofsError
from evofs.core.spreadsheet import check_destination, escape, print_table, unescape, write_table

AWKWARD = st.text("=+-@'\t\r\n \",;1.aé", min_size=1, max_size=6)


def cells(path, delimiter=","):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, delimiter=delimiter))


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1", " =1", "-"])
def test_a_formula_is_marked_as_text(text):
    assert escape(text) == "'" + text


@pytest.mark.parametrize("cell", ["anger", "-1", "+0.5", "a=b", "'tis", "", -3.5, None])
def test_other_cells_are_left_alone(cell):
    assert escape(cell) == unescape(cell) == cell


@given(st.lists(AWKWARD, min_size=2, max_size=6), st.sampled_from([(".csv", ","), (".tsv", "\t")]))
def test_any_text_is_written_harmless_and_read_back_whole(tmp_path_factory, texts, kind):
    path = tmp_path_factory.getbasetemp() / f"awkward{kind[0]}"
    write_table(pd.DataFrame({texts[0]: texts[1:], "number": -1.5}), path)
    written = [row[0] for row in cells(path, kind[1])]
    assert [unescape(cell) for cell in written] == texts
    for cell in written:
        assert cell[0] not in "=@\t\r"
        if cell[0] in "+-":
            float(cell)


def test_every_kind_of_column_is_covered_and_the_table_is_not_changed(tmp_path):
    table = pd.DataFrame(
        {"=a": pd.Categorical(["=1", None]), "b": ["@x", 2], "c": [-1.5, None]}, index=[7, 7]
    )
    before = table.copy()
    write_table(table, tmp_path / "t.csv")
    assert cells(tmp_path / "t.csv") == [["'=a", "b", "c"], ["'=1", "'@x", "-1.5"], ["", "2", ""]]
    pd.testing.assert_frame_equal(table, before)


def test_parquet_needs_no_marks(tmp_path):
    table = pd.DataFrame({"=a": ["=1"]})
    write_table(table, tmp_path / "new" / "t.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "new" / "t.parquet"), table)


def test_a_printed_table_cannot_steer_the_terminal(capsys):
    print_table(pd.DataFrame({"label": ["\x1b[2J", "=1+1"], "p": [0.25, 0.5]}))
    assert capsys.readouterr().out == "label,p\n\\x1b[2J,0.25\n'=1+1,0.5\n"


@pytest.mark.parametrize(
    ("name", "cause"), [("", "is a folder"), ("t.doc", "which format"), ("t.csv", "exists")]
)
def test_a_bad_destination_is_refused(tmp_path, name, cause):
    (tmp_path / "t.csv").touch()
    with pytest.raises(EvofsError, match=cause):
        check_destination(tmp_path / name, overwrite=False)
