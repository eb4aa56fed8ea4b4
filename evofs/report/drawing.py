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
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from evofs.report.wording import Result, printable

Plot = Callable[[Result], Axes]

# Okabe and Ito's colours, which stay apart for colour-blind readers.
BLUE, ORANGE, GREY, INK = "#0072b2", "#d55e00", "#8a939c", "#1f2933"
PALETTE = [BLUE, ORANGE, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK]
WIDTH = 6.0
ROW_HEIGHT = 0.24
_MOST_LABELS = 45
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
        figure.savefig(text, format="svg", bbox_inches="tight", metadata=metadata)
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


def name_ticks(axis: Axis, names: Sequence[str], slanted: bool = False) -> None:
    """Name the places 0, 1, 2, …, or an even spread of them where all would overlap."""
    places = range(0, len(names), ceil(len(names) / _MOST_LABELS))
    slant = {"rotation": 50, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    labels = [shortened(names[place], 28) for place in places]
    axis.set_ticks(places, labels, fontsize=9 if len(places) <= 25 else 7, **slant)
    axis.set_tick_params(length=0)


def guessing_line(axes: Axes, chance: float, upright: bool = False) -> tuple[Artist, str]:
    line = (axes.axvline if upright else axes.axhline)(100 * chance, color=INK, linestyle=":", linewidth=1)
    return line, "guessing"


def heatmap(counts: np.ndarray, shares: np.ndarray, rows: Sequence[str], columns: Sequence[str]) -> Axes:
    """Cells shaded by `shares`, from 0 to 1, that show their `counts` where there is room."""
    axes = new_axes(min(0.4 * len(rows), WIDTH), min(0.55 * len(columns), WIDTH))
    if counts.size > 2500:
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="none")
    else:
        edges = [np.arange(len(names) + 1) - 0.5 for names in (columns, rows)]
        axes.pcolormesh(*edges, shares, cmap="Blues", vmin=0, vmax=1)
        axes.invert_yaxis()
    if len(columns) <= 12 and len(rows) <= 25:
        for (row, place), count in np.ndenumerate(counts):
            colour = "white" if shares[row, place] > 0.55 else INK
            axes.text(place, row, str(count), ha="center", va="center", color=colour, in_layout=False)
    name_ticks(axes.yaxis, rows)
    name_ticks(axes.xaxis, columns, slanted=max(map(len, columns)) > 4 or len(columns) > 12)
    axes.spines[:].set_visible(False)
    return axes


def confusion(result: Result) -> Axes:
    counts = np.array(result["confusion"])
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    axes = heatmap(counts, shares, result["classes"], result["classes"])
    axes.set(xlabel="Predicted class", ylabel="True class")
    return axes
