"""What all commands share, with a stand-in for the workflow."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from rich.console import Console
from typer.testing import CliRunner

from evofs.baselines.judges import CLASSIFIERS
from evofs.baselines.selectors import BASELINES
from evofs.cli import console
from evofs.cli.app import app
from evofs.core.errors import EvofsError
from evofs.data.source import Source
from evofs.evaluation.experiment import EVOLVED, NETWORKS
from evofs.workflows.runs import open_run

COMMANDS = list(typer.main.get_command(app).commands)
HEAVY = {"numpy", "pandas", "scipy", "sklearn", "numba", "torch", "matplotlib", "joblib", "distributed"}


def evofs(*words):
    return CliRunner().invoke(app, list(words), catch_exceptions=False)


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    """Replace a workflow by `body`, and return the list of calls that it gets."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("evofs.report.page.write_report", lambda result, folder: folder / "report.html")

    def replace(name, body=lambda given: {"rows": 1}):
        def workflow(source, **given):
            calls.append({"source": source, **given})
            return body(given)

        calls = []
        workflow.__name__ = name
        monkeypatch.setattr(f"evofs.workflows.{name}.{name}", workflow)
        return calls

    return replace


def failing(error):
    def body(given):
        raise error

    return body


@pytest.mark.parametrize("words", [["--help"], ["select", "--help"], ["--version"]])
def test_help_imports_no_heavy_library(words):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "evofs", *words],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "evofs.cli.app" in imported and "evofs" in done.stdout
    assert not imported & HEAVY


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_takes_the_shared_options_and_all_are_in_the_manual(name):
    parameters = typer.main.get_command(app).commands[name].params
    offered = {word for each in parameters for word in each.opts if word.startswith("--")}
    assert {"--seed", "--jobs", "--json", "--scheduler", "--db", "--label", "--group", "--out"} <= offered
    pages = Path(__file__).parents[2] / "docs"
    manual = "".join(page.read_text("utf-8") for page in pages.glob("*.md"))
    assert not [word for word in offered if word not in manual]


def test_help_names_every_method_and_classifier():
    """Help has its own lists, because the real ones are slow to import."""
    helps = {each.name: each.help for each in typer.main.get_command(app).commands["compare"].params}
    for option, names in (("methods", [*BASELINES, *EVOLVED]), ("classifiers", [*CLASSIFIERS, NETWORKS])):
        assert set(helps[option].removeprefix("Any of ").partition(".")[0].split(", ")) == set(names)


def test_options_reach_the_workflow(stand_in):
    calls = stand_in("compare")
    words = (
        "compare t.csv --group who --ignore a --ignore b --methods pca,oga --seed 3 --jobs 5 --out r --json"
    )
    assert evofs(*words.split()).exit_code == 0
    [call] = calls
    assert call["source"] == Source("t.csv", group="who", ignore=("a", "b"))
    assert (call["methods"], call["classifiers"], call["seed"]) == (["pca", "oga"], None, 3)
    assert (call["runner"].jobs, call["out"]) == (5, Path("r"))


def test_jobs_default_to_all_cores(stand_in, monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 7)
    calls = stand_in("select")
    evofs("select", "t.csv", "--json")
    assert calls[0]["runner"].jobs == 7


def test_json_is_alone_on_standard_output(stand_in):
    def chatty(given):
        print("a library's remark")
        given["runner"].progress("Searching", 1, 2)
        return {"uar": float("nan")}

    stand_in("select", chatty)
    done = evofs("select", "t.csv", "--json")
    assert json.loads(done.stdout) == {"uar": None}
    assert "a library's remark" in done.stderr and "Searching: 1 of 2" in done.stderr


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (EvofsError("There is no column '[/b]\x1b[2J'."), "Error: There is no column '[/b]\\x1b[2J'.\n"),
        (PermissionError(13, "Permission denied", "t.csv"), "Error: [Errno 13] Permission denied: 't.csv'\n"),
    ],
)
def test_a_mistake_is_one_message_and_status_2_and_leaves_no_folder(stand_in, tmp_path, error, message):
    stand_in("select", failing(error))
    done = evofs("select", "t.csv")
    assert (done.exit_code, done.stdout, done.stderr) == (2, "", message)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "words", [["--jobs", "0"], ["--seed", "-1"], ["--max-features", "x"], ["--nonsense"]]
)
def test_a_bad_option_is_status_2(words):
    assert evofs("select", "t.csv", *words).exit_code == 2


def test_ctrl_c_says_how_to_go_on(stand_in):
    def interrupted(given):
        with open_run(given["out"], "select", {}) as run:
            run.complete({}, given["runner"], failing(KeyboardInterrupt))

    stand_in("select", interrupted)
    done = evofs("select", "t.csv", "--out", "my run")
    assert done.exit_code == 130
    assert "--resume --out 'my run'" in done.stderr


def test_runs_without_out_are_numbered_and_resume_takes_the_newest(stand_in):
    calls = stand_in("select")
    assert "no run of select" in evofs("select", "t.csv", "--resume").stderr
    Path("runs/select-9").mkdir(parents=True)
    for words in ([], [], ["--resume"]):
        evofs("select", "t.csv", "--json", *words)
    assert [call["out"].name for call in calls] == ["select-10", "select-11", "select-11"]


def test_a_terminal_gets_bars_in_which_names_stay_text(monkeypatch):
    screen = Console(file=io.StringIO(), force_terminal=True, force_interactive=True, _environ={})
    monkeypatch.setattr(console, "Console", lambda stderr: screen)
    with console.showing_progress() as progress:
        progress("Extracting [/b]", 3, 8)
    assert "Extracting [/b]" in screen.file.getvalue() and "3/8" in screen.file.getvalue()
