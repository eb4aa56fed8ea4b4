"""The README and the manual: every example runs, and every link and command that they name exists."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from markdown_it import MarkdownIt

from evofs.cli.app import app

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "features/README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def tokens(page, *kinds):
    blocks = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    return [each for block in blocks for each in (block, *(block.children or ())) if each.type in kinds]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for link in tokens(page, "link_open", "image"):
        address = link.attrs.get("href") or link.attrs["src"]
        if not address.startswith("http"):
            name, _, anchor = address.partition("#")
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), address


@each_page
def test_examples_run_in_order(page, reader):
    for block in tokens(page, "fence", "code_block"):
        reader.follow(block.info, block.content, f"{page.name}:{block.map[0] + 1}")


@each_page
def test_commands_within_sentences_exist(page, stand_ins):
    """These have placeholders such as SOURCE, so of evofs's own only the options are checked."""
    commands = typer.main.get_command(app).commands
    for span in tokens(page, "code_inline"):
        if re.match(r"make \w|pip install |python experiments/", span.content):
            program, *words = shlex.split(span.content)
            stand_ins[program](words)
        elif match := re.match(r"evofs ([a-z]+)", span.content):
            offered = {word for each in commands[match[1]].params for word in each.opts}
            assert set(re.findall(r"(?<!\S)--[\w-]+", span.content)) <= {*offered, "--help"}, span.content


@pytest.mark.parametrize(
    ("language", "example"),
    [
        ("sh", "evofs select absent.csv\ntrue"),
        ("sh", "evofs select absent.csv && true"),
        ("sh", "cp absent.csv there.csv"),
        ("sh", "make nonsense"),
        ("sh", "pip install '.[nonsense]'"),
        ("sh", "python experiments/resilience.py nonsense"),
        ("python", "from evofs import Nonsense"),
        ("", "evofs --version"),
    ],
)
def test_a_broken_example_fails(reader, language, example):
    with pytest.raises((AssertionError, ImportError, SystemExit)):
        reader.follow(language, example, "a test")
