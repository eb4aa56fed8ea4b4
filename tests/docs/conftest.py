"""A reader who types the manual's examples, in a folder of miniature inputs.

Bash runs the shell examples, and hands `evofs` to this process, where searches and training are cut short.
What cannot run in a test has a stand-in: see `stand_ins`, `small_encoder` and `slurm`.
"""

import argparse
import json
import os
import re
import runpy
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tomllib
import wave
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from evofs.acoustics.recipes import load_recipes
from evofs.cli.app import app
from evofs.data import read
from evofs.data.source import Source
from evofs.report import drawing
from evofs.selection.settings import PRESETS

ROOT = Path(__file__).parents[2]
RATE = 16000
PITCHES = {"anger": 260, "sadness": 120}
# Bash writes a call on one line, and waits until this process has made it.
RELAY = """{name}() {{ {{ printf '%q ' {name} "$@"; echo; }} >&{calls}; read -r <&{answers}; }}\n"""


def sound(rng, pitch, seconds=0.4):
    time = np.arange(round(seconds * RATE)) / RATE
    phase = 2 * np.pi * pitch * rng.uniform(0.9, 1.1) * time
    return 0.2 * sum(np.sin(k * phase) / k for k in range(1, 9)) + rng.normal(0, 0.01, len(time))


def write_wav(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype("<i2").tobytes())


def write_clips(folder, rng):
    """The same sounds serve every layout, so that the feature cache measures each once."""
    clips = []
    for place, (speaker, label, take) in enumerate(np.ndindex(4, 2, 2)):
        name = list(PITCHES)[label]
        samples = sound(rng, PITCHES[name])
        clips.append({"file": f"clips/{speaker:02}_{name}_{take}.wav", "label": name, "speaker": speaker})
        for path in (
            clips[-1]["file"],
            f"recordings/{name}/s{speaker}_{take}.wav",
            f"calls/{name}/{place}.wav",
        ):
            write_wav(folder / path, samples)
        write_wav(
            folder / f"data/crema-d/audio/100{speaker}_DF{'AB'[take]}_{name[:3].upper()}_XX.wav", samples
        )
        other = sound(rng, PITCHES[name])
        write_wav(folder / f"data/berlin/wav/0{speaker}a0{take}{'WT'[label]}a.wav", other)
        for unlabelled in ("field", "field-recordings", "new", "new-recordings"):
            write_wav(folder / unlabelled / f"{place}.wav", other)
    for name in ("labels.csv", "lab.csv", "manifest.csv"):
        pd.DataFrame(clips).to_csv(folder / name, index=False)


def write_annotated(folder, rng):
    for recording in range(4):
        calls = [sound(rng, pitch, 1) for pitch in PITCHES.values()]
        write_wav(
            folder / f"{recording}.wav", np.concatenate([calls[0], rng.normal(0, 0.01, 6 * RATE), calls[1]])
        )
        (folder / f"{recording}.txt").write_text("0\t1\towl\n7\t8\tfrog\n")


@pytest.fixture(scope="session")
def miniatures(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("miniatures"), np.random.default_rng(0)
    write_clips(folder, rng)
    write_annotated(folder / "annotated", rng)
    labels = np.arange(24) % 2
    table = pd.DataFrame(rng.normal(labels[:, None], size=(24, 6))).add_prefix("f")
    table = table.assign(emotion=np.take(list(PITCHES), labels), speaker=np.arange(24) // 8)
    table.to_csv(folder / "table.csv", index=False)
    for name in ("docs", "features"):
        (folder / name).mkdir()
    return folder


@pytest.fixture(scope="session")
def drawn():
    return {}


@pytest.fixture
def cut_short(monkeypatch, drawn):
    """Few generations, one epoch, one process, a corner of the shipped Berlin table, and each figure once."""
    from evofs.nets.training import Trainer

    def corner(path, source):
        table = read_table(path, source)
        if path.name != "berlin-praat45.parquet":
            return table
        rows = table.frame.query("group in ['03', '08', '09', '10'] and label in ['anger', 'sadness']")
        return replace(table, frame=rows.groupby(["group", "label"]).head(3).reset_index(drop=True))

    def one_epoch(*given):
        return (_ for _, _ in zip([0], epochs(*given), strict=False))

    def once(plot, result):
        key = (plot, result["command"])
        return drawn.get(key) or drawn.setdefault(key, svg(plot, result))

    read_table, epochs, svg = read.read_table, Trainer.epochs, drawing.svg
    monkeypatch.setattr(drawing, "svg", once)
    monkeypatch.setattr(read, "read_table", corner)
    monkeypatch.setattr(Trainer, "epochs", one_epoch)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    for name, settings in PRESETS.items():
        monkeypatch.setitem(PRESETS, name, replace(settings, generations=2, population_size=6))


@pytest.fixture
def small_encoder(monkeypatch):
    """A Whisper of two narrow, random layers answers to every name, since tests download nothing."""

    def load(name, revision):
        import transformers

        config = transformers.WhisperConfig(d_model=12, encoder_layers=2, encoder_ffn_dim=8, decoder_layers=0)
        return transformers.WhisperFeatureExtractor(), transformers.WhisperModel(config).encoder.eval()

    monkeypatch.setattr("evofs.acoustics.encoder._load", load)


@pytest.fixture
def stand_ins(monkeypatch):
    """Cheap checks for the programs that would take minutes or hours. CI runs make and pip for real."""

    class ParsedError(Exception):
        pass

    def parse_and_stop(parser, *given):
        parse(parser, *given)
        raise ParsedError

    def python(words):
        """An experiment imports what it needs and accepts its arguments."""
        script = ROOT / words[0]
        assert "parse_args(" in script.read_text(encoding="utf-8"), f"{script} would run to its end"
        with monkeypatch.context() as patch, pytest.raises(ParsedError):
            patch.setattr(argparse.ArgumentParser, "parse_args", parse_and_stop)
            patch.setattr(sys, "argv", words)
            patch.syspath_prepend(script.parent)
            runpy.run_path(str(script), run_name="__main__")

    def make(words):
        assert subprocess.run(["make", "--dry-run", *words], cwd=ROOT, capture_output=True).returncode == 0

    def pip(words):
        project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
        asked = re.fullmatch(r"install (?:\.|evofs)(?:\[(.+)\])?(?: @ git\+\S+)?", " ".join(words))
        assert asked and set(re.findall(r"\w+", asked[1] or "")) <= set(project["optional-dependencies"])

    parse = argparse.ArgumentParser.parse_args
    return {"python": python, "make": make, "pip": pip}


def evofs(words):
    done = CliRunner().invoke(app, words, catch_exceptions=False)
    assert done.exit_code == 0, f"evofs {shlex.join(words)}\n{done.stderr}"


class Reader:
    """Follows one page, whose later examples may use what earlier ones made or started."""

    def __init__(self, programs):
        self.programs, self.names, self.shells, self.ports = programs, {}, [], {}

    def follow(self, language, example, place):
        ways = {"sh": self.sh, "python": self.python, "csv": self.csv, "toml": self.toml, "json": self.json}
        assert language in {*ways, "text"}, f"{place}: name the block's language, or `text` for output"
        if language != "text":
            ways[language](example, place)

    def sh(self, example, place):
        (calls, their_calls), (their_answers, answers) = os.pipe(), os.pipe()
        relays = [RELAY.format(name=name, calls=their_calls, answers=their_answers) for name in self.programs]
        # What an example leaves running holds the pipe open, so its end is announced.
        script = f"trap 'echo >&{their_calls}' EXIT\n" + "".join(relays) + self.with_free_ports(example)
        shell = subprocess.Popen(
            ["bash", "-ec", script], pass_fds=(their_calls, their_answers), process_group=0
        )
        self.shells.append(shell)
        os.close(their_calls), os.close(their_answers)
        with os.fdopen(calls) as called, os.fdopen(answers, "w") as answered:
            while words := shlex.split(called.readline()):
                self.programs[words[0]](words[1:])
                print(file=answered, flush=True)
        assert shell.wait() == 0, place

    def with_free_ports(self, example):
        """Dask's usual ports may belong to someone else."""
        for port in set(re.findall(r"\b878\d\b", example)) - set(self.ports):
            with socket.create_server(("127.0.0.1", 0)) as listener:
                self.ports[port] = str(listener.getsockname()[1])
        return re.sub(r"\b878\d\b", lambda port: self.ports[port[0]], example)

    def python(self, example, place):
        exec(compile(example, place, "exec"), self.names)

    def csv(self, example, place):
        Path("example.csv").write_text(example, encoding="utf-8")
        assert len(read.read_source(Source("example.csv")).rows) == example.count("\n") - 1

    def toml(self, example, place):
        Path("example.toml").write_text(example, encoding="utf-8")
        assert load_recipes("example.toml")

    def json(self, example, place):
        json.loads(example)

    def stop(self):
        for shell in self.shells:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()


def slurm(reader):
    """There is no Slurm here, so the cluster that the page started before stands in for one."""

    class SLURMCluster(suppress):
        def __init__(self, **resources):
            super().__init__()
            self.scheduler_address = f"tcp://127.0.0.1:{reader.ports['8786']}"

        def __enter__(self):
            return self

        def scale(self, jobs):
            pass

    return SimpleNamespace(SLURMCluster=SLURMCluster)


@pytest.fixture
def reader(miniatures, cut_short, small_encoder, stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(miniatures, tmp_path / "home", copy_function=os.link))
    monkeypatch.setenv("EVOFS_DATA", str(miniatures / "data"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    reader = Reader({"evofs": evofs, **stand_ins})
    monkeypatch.setitem(sys.modules, "dask_jobqueue", slurm(reader))
    yield reader
    reader.stop()
