"""The page as a real browser lays it out."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from evofs.report.page import write_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    not CHROMIUM and os.environ.get("CI") != "true", reason="Chromium is not installed"
)
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
PROBE = """<script>
const all = selector => [...document.querySelectorAll(selector)];
const box = node => node.getBoundingClientRect();
const within = (a, b) =>
    a.left > b.left - 1 && a.right < b.right + 1 && a.top > b.top - 1 && a.bottom < b.bottom + 1;
all("details").forEach(details => details.open = true);
document.body.dataset.seen = JSON.stringify({
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    figures: all("figure svg").filter(svg => box(svg).width > 100 && box(svg).height > 50).length,
    clipped: all("svg text").filter(text => !within(box(text), box(text.closest("svg"))))
        .map(text => text.textContent),
    injected: all("b, script").length - 1,
    cells: all("td").map(cell => cell.textContent),
    title: document.title,
});
</script>"""


def seen_in_browser(result, folder, width):
    page = write_report(result, folder)
    # The page forbids all scripts. Lifting that lets the probe run, and any script that a name smuggled in.
    text, policies = re.subn("<meta http-equiv.*?>", "", page.read_text("utf-8"))
    assert policies == 1
    page.write_text(text + PROBE, "utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    options = [
        *FLAGS.split(),
        *as_root,
        f"--user-data-dir={folder / 'profile'}",
        f"--window-size={width},900",
    ]
    dom = subprocess.check_output(
        [CHROMIUM or "chromium", *options, page.as_uri()], encoding="utf-8", timeout=120
    )
    return json.loads(html.unescape(re.search('data-seen="(.*?)"', dom)[1]))


def assert_sound(seen, figures, names):
    assert (seen["overflow"], seen["clipped"], seen["injected"]) == (0, [], 0)
    assert seen["figures"] == figures
    assert seen["title"].startswith("evofs ")
    assert set(names) <= set(seen["cells"])


def test_a_large_comparison_with_long_and_awkward_names(selection, awkward_names, tmp_path):
    features = ["W" * 200, *awkward_names, *(f"audSpec_Rfilt_sma_de[{n}]_percentile99.0" for n in range(60))]
    classes = [*awkward_names, *(f"Eleutherodactylus species {number}" for number in range(26))]
    groups = [*awkward_names, *map(str, range(1001, 1084))]
    result = selection("compare", features, classes, groups)
    assert_sound(seen_in_browser(result, tmp_path, 1100), 8, features + classes + groups)


def test_spel_on_a_narrow_screen(spel, awkward_names, tmp_path):
    result = spel(classes=awkward_names, members=awkward_names) | {"notes": awkward_names}
    assert_sound(seen_in_browser(result, tmp_path, 500), 4, awkward_names)
