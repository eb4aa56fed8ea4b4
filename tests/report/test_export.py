import csv
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from evofs.report.export import latex, markdown, write_formats
from evofs.report.selection_tables import scores
from evofs.report.table import Column, Table


def names_table(*names):
    return Table("names", "Names", "", [Column("Name", names), Column("Count", range(len(names)))])


def read_csv(table, folder):
    with write_formats(table, folder)["CSV"].open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_csv_keeps_the_results_own_values(selection, tmp_path):
    result = selection(difference=1 / 30)
    row, score = read_csv(scores(result), tmp_path)[-1], result["scores"][-1]
    assert (row["Method"], row["Classifier"]) == ("mcgp-ens", "networks")
    assert float(row["UAR"]) == score["uar"]
    assert [float(row[f"UAR interval {end}"]) for end in ("low", "high")] == score["uar_interval"]


def test_csv_holds_no_formula(tmp_path):
    table = Table("t", "", "", [Column("=A1", ["=1+1", "@x"]), Column("Gain", [-0.5, None])])
    assert read_csv(table, tmp_path) == [{"'=A1": "'=1+1", "Gain": "-0.5"}, {"'=A1": "'@x", "Gain": ""}]


@given(st.text(string.punctuation + "ab ", min_size=1).map(str.strip).filter(bool))
def test_markdown_renders_any_name_as_itself(name):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown(names_table(name)))
    *_, cell, _ = (token.children for token in tokens if token.type == "inline")
    assert [(child.type, child.content) for child in cell] == [("text", name)]


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("a_b & 5% #1 $x$", r"a\_b \& 5\% \#1 \$x\$"),
        (r"\input{x}", r"\textbackslash{}input\{x\}"),
        ("[1]*", "{[}1{]}{*}"),
        ("<a|b>", r"\textless{}a\textbar{}b\textgreater{}"),
        ("~^^41", r"\textasciitilde{}\textasciicircum{}\textasciicircum{}41"),
        ("a--b", "a-{}-b"),
    ],
)
def test_latex_spells_out_its_special_signs(name, written):
    assert f"\n{written} & 0 \\\\\n" in latex(names_table(name))


def test_the_best_score_is_bold(selection):
    table = scores(selection())
    assert r"\textbf{65.0}" in latex(table)
    assert "**65.0**" in markdown(table)
    assert "**60.0**" not in markdown(table)


def test_only_a_table_longer_than_a_page_is_a_longtable():
    assert "longtable" not in latex(names_table("a"))
    assert r"\begin{longtable}" in latex(names_table(*"a" * 80))
