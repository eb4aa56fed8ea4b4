import re
import subprocess
import sys
from io import StringIO

import pytest
from rich.console import Console

from evofs.report.terminal import show

CLASSIFIERS = ["knn", "nb", "lwl", "jrip", "vfi", "hyperpipes", "dtable", "logistic", "svm", "mlp"]


def shown(result, width=80):
    console = Console(file=StringIO(), width=width, force_terminal=False)
    show(result, console)
    return console.file.getvalue()


def test_select_shows_features_front_and_scores(selection):
    text = shown(selection())
    assert re.search(r"^mfcc0_mean +4/4", text, re.MULTILINE)
    assert re.search(r"^mfcc9_mean +3/4", text, re.MULTILINE)
    assert re.search(r"10 +10 relu +120 +0.48 +yes", text)
    assert re.search(r"PCA +k-NN +10 +50.0 +46.0 to 54.0 +51.0", text)
    assert "Leave one speaker out" in text
    assert "Skipped anger.wav: it is silent" in text
    assert "mfcc0_mean has missing values" in text


@pytest.mark.parametrize("width", [50, 80, 200])
def test_a_wide_comparison_loses_no_number(selection, width):
    text = shown(selection("compare", classifiers=CLASSIFIERS), width)
    assert "…" not in text
    assert text.count("51.0") == len(CLASSIFIERS) + 1  # PCA's accuracies, and the low end of OGA's interval


def test_a_long_name_is_folded_not_cut(selection):
    text = shown(selection(features=["q" * 150, "b", "c", "d"]) | {"notes": []})
    assert text.count("q") == 150


def test_names_stay_text(selection, spel, awkward_names):
    for result in (selection(features=awkward_names * 2), spel(members=awkward_names)):
        text = shown(result)
        assert [name for name in awkward_names if name not in text] == []


def test_control_characters_do_not_reach_the_terminal(selection):
    text = shown(selection(features=["\x1b[2Jred\u202e", "b"], classes=["\udcff", "b"]))
    assert r"\x1b[2Jred\u202e" in text
    assert text.replace("\n", "").isprintable()


def test_spel_shows_its_steps_and_metric(spel):
    assert re.search(r"2 +21 +52.0 +56.0 +\+6.0 +yes", shown(spel()))
    assert "WLRAP" in shown(spel(task="detection"))
    assert "not measured" in shown(spel(gain=None))


def test_many_skipped_files_are_counted(selection):
    skipped = [{"file": f"{number}.wav", "reason": "it is empty"} for number in range(500)]
    text = shown(selection() | {"skipped": skipped})
    assert "500 files" in text
    assert text.count(".wav") < 20


def test_the_terminal_needs_no_heavy_library():
    code = "import sys, evofs.report.terminal; print({'matplotlib', 'pandas', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
