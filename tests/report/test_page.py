import re
import shutil
from base64 import b64decode
from xml.etree import ElementTree

import matplotlib
import pytest

from evofs.report import drawing, network_plot, selection_plots, spel_plots
from evofs.report.finding import finding
from evofs.report.page import write_report

SELECTION_FIGURES = {"scores", "curve", "features", "confusion", "groups", "front", "network", "operators"}


def stems(folder, ending):
    return {path.stem for path in (folder / "report").glob(f"*.{ending}")}


def texts(svg):
    return [node.text for node in ElementTree.fromstring(svg).findall(".//{*}text")]


@pytest.fixture(scope="module")
def folder(selection, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    write_report(selection(), folder)
    return folder


def test_every_figure_and_table_is_a_file(folder):
    assert {path.name for path in folder.iterdir()} == {"report.html", "report"}
    assert stems(folder, "svg") == SELECTION_FIGURES
    assert (
        stems(folder, "csv") == stems(folder, "md") == stems(folder, "tex") >= {"scores", "tests", "features"}
    )


def test_the_page_opens_with_the_finding_and_then_the_protocol(folder, selection):
    body = (folder / "report.html").read_text("utf-8").split("<body>")[1]
    claim, _, protocol = re.sub("<.*?>", "", body).strip().splitlines()[:3]
    assert claim == finding(selection()).claim
    assert protocol.startswith("Protocol. Leave one speaker out.")


def test_the_page_carries_its_files_and_refers_to_nothing_else(folder):
    page = (folder / "report.html").read_text("utf-8")
    carried = dict(re.findall(r'download="(.*?)" href="data:.*?,(.*?)"', page))
    files = {path.name: path.read_bytes() for path in (folder / "report").iterdir()}
    assert {name: b64decode(content) for name, content in carried.items()} == files
    assert not re.findall(r'(?:href="|src="|url\()(?!#|data:)', page)


def test_the_users_matplotlib_settings_change_nothing(folder, selection, tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30}):
        page = write_report(selection(), tmp_path)
        assert matplotlib.rcParams["font.size"] == 30
    assert page.read_bytes() == (folder / "report.html").read_bytes()


def test_a_new_report_replaces_the_old_and_spares_the_users_files(folder, spel, tmp_path):
    write_report(spel(), tmp_path)
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "report" / "mine.svg").touch()
    write_report(spel(gain=None) | {"steps": [], "kept_step": 0}, tmp_path)
    assert {path.stem for path in (tmp_path / "report").iterdir()} == {"members", "parts", "mine"}


def test_baselines_alone_and_no_groups(selection, tmp_path):
    result = selection("compare") | {"search": None, "tests": [], "chosen": {}, "per_group": []}
    write_report(result, tmp_path)
    assert stems(tmp_path, "svg") == {"scores", "curve", "confusion"}


@pytest.mark.parametrize(
    ("settings", "changes", "figures"),
    [
        ({}, {}, {"gain", "members", "pseudo_labels", "confusion"}),
        ({"task": "detection"}, {"rescaled": None}, {"gain", "members", "pseudo_labels"}),
        ({"gain": None}, {}, {"pseudo_labels"}),
        ({}, {"steps": [], "kept_step": 0}, {"members", "confusion"}),
    ],
)
def test_spel_draws_what_was_measured(spel, settings, changes, figures, tmp_path):
    write_report(spel(**settings) | changes, tmp_path)
    assert stems(tmp_path, "svg") == figures


def test_the_gain_is_drawn_from_the_plain_ensemble(spel):
    line = spel_plots.gain(spel()).lines[0]
    assert line.get_xydata().ravel() == pytest.approx([0, 1.5, 1, 3, 2, 6])


def test_the_confusion_matrix_has_true_classes_down():
    axes = drawing.confusion({"classes": ["a", "b"], "confusion": [[5, 7], [0, 0]]})
    assert axes.get_ylabel() == "True class"
    assert {text.get_text(): text.get_position() for text in axes.texts}["7"] == (1, 0)


def test_every_one_of_91_speakers_is_named(selection):
    speakers = [str(1001 + number) for number in range(91)]
    assert set(speakers) <= set(texts(drawing.svg(selection_plots.groups, selection(groups=speakers))))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("plot", [selection_plots.features, network_plot.network])
def test_names_stay_text_in_a_figure(selection, awkward_names, plot):
    result = selection(features=[*awkward_names, "bell\x07\udcff"] * 2)
    assert {*awkward_names, r"bell\x07\udcff"} <= set(texts(drawing.svg(plot, result)))
