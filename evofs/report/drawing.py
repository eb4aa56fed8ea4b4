"""The look that all figures share, and the plots that more than one of them needs."""

import warnings
from collections.abc import Callable, Sequence
from io import StringIO
from math import ceil
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from evofs.core.text import printable
from evofs.report.wording import Result

Plot = Callable[[Result], Axes]

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREY, INK = "#0072b2", "#d55e00", "#8a939c", "#1f2933"
PALE_BLUE, PALE_ORANGE = "#8cc4e6", "#f3b98c"
PALETTE = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK]
WIDTH = 6.0
ROW_HEIGHT = 0.24
_SMALLEST_TEXT = 5.5
_STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
    "font.size": 9,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
}


def svg(plot: Plot, result: Result) -> str:
    """Draw a plot, whatever the user's matplotlib settings. The same result gives the same bytes."""
    text = StringIO()
    with style.context(["default", _STYLE, {"svg.hashsalt": plot.__name__}]), warnings.catch_warnings():
        # Text stays text, so the reader's fonts supply what matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure: Any = plot(result).figure
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", bbox_inches="tight", dpi=200, metadata=metadata)
    return text.getvalue()


def new_axes(height: float = 2.8, width: float = WIDTH, **settings: Any) -> Axes:
    """The size is that of the plot itself, in inches, so that long labels never squeeze it."""
    axes = Figure(figsize=(width, height)).add_axes((0, 0, 1, 1))
    axes.set(**settings)
    return axes


def row_axes(names: Sequence[str], **settings: Any) -> Axes:
    """Axes with a named row at 0, 1, 2, … from the top."""
    axes = new_axes(ROW_HEIGHT * (len(names) + 1), WIDTH - 1, ylim=(len(names) - 0.3, -0.7), **settings)
    axes.set_yticks(range(len(names)), [shortened(name) for name in names])
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x")
    return axes


def shortened(name: str, most: int = 56) -> str:
    """Cut the middle, since names of a family tend to differ at their ends."""
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[-(most - most // 2 - 1) :]}"


def legend(axes: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    handles, names = zip(*entries, strict=True)
    axes.legend(handles, [shortened(name, 30) for name in names], loc="upper left", bbox_to_anchor=(1.01, 1))


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    places, size = _label_places(len(names), axes.bbox.height * 72 / axes.figure.dpi)
    axes.set_yticks(places, [shortened(names[place], 28) for place in places], fontsize=size)
    axes.tick_params(axis="y", length=0)


def name_columns(axes: Axes, names: Sequence[str]) -> None:
    """The names lie flat where they fit, then slant, then stand upright."""
    points = axes.bbox.width * 72 / axes.figure.dpi
    places, size = _label_places(len(names), points)
    labels, room = [shortened(names[place], 28) for place in places], points / len(places)
    turn: dict[str, Any] = {}
    if 0.7 * size * max(map(len, labels)) > room:
        turn = {
            "rotation": 45 if room > 2 * size else 90,
            "ha": "right",
            "va": "center",
            "rotation_mode": "anchor",
        }
    axes.set_xticks(places, labels, fontsize=size, **turn)
    axes.tick_params(axis="x", length=0, pad=6)


def _label_places(count: int, points: float) -> tuple[range, float]:
    """Which places get a name along so many points of axis, and the size of its letters."""
    step = ceil(1.1 * _SMALLEST_TEXT * count / points)
    return range(0, count, step), min(9, points * step / count / 1.1)


def colour_bar(axes: Axes, shades: ScalarMappable, label: str) -> None:
    axes.figure.colorbar(shades, axes.inset_axes((1.03, 0, 0.025, 1)), label=label).outline.set_visible(False)


def guessing_line(axes: Axes, chance: float, upright: bool = False) -> tuple[Artist, str]:
    line = (axes.axvline if upright else axes.axhline)(100 * chance, color=INK, linestyle=":", linewidth=1)
    return line, "guessing"


def heatmap(
    counts: np.ndarray, shades: np.ndarray, unit: str, rows: Sequence[str], columns: Sequence[str]
) -> Axes:
    """Shaded cells that show their `counts`, or have a scale in `unit` where there is no room."""
    axes = new_axes(min(0.42 * len(rows), WIDTH), min(0.6 * len(columns), WIDTH))
    darkest = max(shades.max(), 1)
    edges = [np.arange(len(names) + 1) - 0.5 for names in (columns, rows)]
    cells = axes.pcolormesh(*edges, shades, cmap="Blues", vmin=0, vmax=darkest, rasterized=counts.size > 900)
    if len(columns) <= 12 and len(rows) <= 30:
        for (row, place), count in np.ndenumerate(counts):
            colour = "white" if shades[row, place] > 0.6 * darkest else INK
            axes.text(place, row, str(count), ha="center", va="center", color=colour, in_layout=False)
    else:
        colour_bar(axes, cells, unit)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    name_rows(axes, rows)
    name_columns(axes, columns)
    return axes


def confusion(result: Result) -> Axes:
    counts = np.array(result["confusion"])
    shares = 100 * counts / counts.sum(axis=1, keepdims=True).clip(1)
    axes = heatmap(counts, shares, "Share of the true class (%)", result["classes"], result["classes"])
    axes.set(xlabel="Predicted class", ylabel="True class")
    return axes
