"""The plots of a select or compare result."""

from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from evofs.core.wording import amount
from evofs.report.drawing import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    PALE_BLUE,
    PALE_ORANGE,
    PALETTE,
    WIDTH,
    colour_bar,
    guessing_line,
    legend,
    name_columns,
    new_axes,
    row_axes,
)
from evofs.report.selection_tables import ranked_features
from evofs.report.wording import Result, classifier_name, method_name, percent

MOST_FEATURES = 40
_UAR = "Held-out UAR (%)"


def scores(result: Result) -> Axes:
    """Each score of a selection; a comparison has too many, so there each method's mean."""
    rows = sorted(
        result["scores" if result["command"] == "select" else "methods"], key=lambda row: -row["uar"]
    )
    evolved = {row["method"] for row in result["methods"] if row["evolved"]}
    axes = row_axes([_score_name(row) for row in rows], xlabel=_UAR)
    entries: dict[str, Artist] = {}
    for place, row in enumerate(rows):
        colour, kind = (BLUE, "evolved") if row["method"] in evolved else (GREY, "baseline")
        ends = 100 * np.array(row["uar_interval"])
        axes.plot(ends, [place, place], color=colour, linewidth=2)
        (entries[kind],) = axes.plot(100 * row["uar"], place, "o", color=colour)
        axes.annotate(percent(row["uar"]), (ends[1], place), (5, 0), textcoords="offset points", va="center")
    guessing = guessing_line(axes, result["design"]["chance"], upright=True)
    axes.margins(x=0.1)
    legend(axes, [*((entries[kind], kind) for kind in sorted(entries, reverse=True)), guessing])
    return axes


def _score_name(row: Result) -> str:
    judge = f", {classifier_name(row['classifier'])}" if "classifier" in row else ""
    return f"{method_name(row['method'])}{judge} ({amount(row['n_features'])})"


def curve(result: Result) -> Axes:
    points = sorted(result["curve"]["points"], key=lambda point: point["n_features"])
    # As a level, all features do not stretch the axis to thousands of columns.
    levels = [point for point in points if point["method"] == "all"]
    points = [point for point in points if point["method"] != "all"]
    axes = new_axes(3.2, xlabel="Number of features", ylabel=_UAR)
    drawn = [row for row in result["methods"] if any(point["method"] == row["method"] for point in points)]
    entries = []
    looks = zip(cycle(PALETTE), cycle("osD^vPX<>"))
    for row, (colour, marker) in zip(sorted(drawn, key=lambda row: not row["evolved"]), looks, strict=False):
        own = [point for point in points if point["method"] == row["method"]]
        entries.append((_draw_curve(axes, own, colour, marker, row["evolved"]), method_name(row["method"])))
    entries += [(axes.axhline(100 * level["uar"], color=GREY), _score_name(level)) for level in levels]
    _scale_counts(axes.xaxis, [point["n_features"] for point in points])
    axes.grid()
    legend(axes, [*entries, guessing_line(axes, result["design"]["chance"])])
    return axes


def _draw_curve(axes: Axes, points: list[Result], colour: str, marker: str, evolved: bool) -> Artist:
    sizes, uars = [point["n_features"] for point in points], [100 * point["uar"] for point in points]
    low, high = 100 * np.array([point["uar_interval"] for point in points]).T
    if len(points) == 1:
        axes.vlines(sizes, low, high, color=colour, alpha=0.5, linewidth=1)
        return axes.plot(sizes, uars, marker, color=colour, markersize=6)[0]
    if evolved:
        axes.fill_between(sizes, low, high, color=colour, alpha=0.1, linewidth=0)
    weight = {"linewidth": 2, "zorder": 3} if evolved else {"linewidth": 1, "linestyle": "--"}
    return axes.plot(sizes, uars, marker=marker, color=colour, markersize=4, **weight)[0]


def _scale_counts(axis: Axis, counts: list[float]) -> None:
    """Whole-number ticks, on a log scale where the counts span more than a factor of 20."""
    span = max(counts) / max(min(counts), 1)
    if span > 20:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if span < 1000 else (1,)))
        axis.set_minor_locator(NullLocator())
    else:
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axis.set_major_formatter("{x:,.0f}")


def front(result: Result) -> Axes:
    rows = result["search"]["front"]
    sizes, connections, correlations = (
        [row[key] for row in rows] for key in ("n_features", "connections", "correlation")
    )
    axes = new_axes(xlabel="Number of features", ylabel="Connections")
    dots = axes.scatter(sizes, connections, c=correlations, cmap="viridis", vmin=0, vmax=1, s=30)
    for row in filter(lambda row: row["chosen"], rows):
        spot = (row["n_features"], row["connections"])
        axes.plot(*spot, "o", markersize=13, markerfacecolor="none", color=ORANGE, markeredgewidth=1.5)
        axes.annotate("chosen", spot, (-8, 8), textcoords="offset points", ha="right", color=ORANGE)
    _scale_counts(axes.xaxis, sizes)
    _scale_counts(axes.yaxis, connections)
    axes.grid()
    colour_bar(axes, dots, "Largest correlation of two inputs")
    return axes


def features(result: Result) -> Axes:
    rows = ranked_features(result)[:MOST_FEATURES]
    axes = row_axes([row["feature"] for row in rows], xlabel="Folds that chose it (%)", xlim=(0, 100))
    colours = [BLUE if row["selected"] or "selected" not in result else GREY for row in rows]
    bars = axes.barh(range(len(rows)), [100 * row["share"] for row in rows], 0.65, color=colours)
    if GREY in colours:
        legend(axes, [(bars[0], "selected"), (bars[-1], "not selected")])
    return axes


def groups(result: Result) -> Axes:
    rows = sorted(result["per_group"], key=lambda row: -row["uar"])
    width = WIDTH if len(rows) < 50 else 7.8
    axes = new_axes(2.4, width, ylabel="Held-out score (%)", ylim=(0, 100), xlim=(-0.6, len(rows) - 0.4))
    uars, accuracies = ([100 * row[key] for row in rows] for key in ("uar", "accuracy"))
    # Thick lines are one artist; thousands of bars would take seconds.
    room = 72 * width / len(rows)
    axes.vlines(range(len(rows)), 0, uars, color=PALE_BLUE, linewidth=min(0.7 * room, 30))
    (dots,) = axes.plot(accuracies, "o", color=INK, markersize=np.clip(room / 2, 1, 5), clip_on=False)
    name_columns(axes, [row["group"] for row in rows])
    axes.grid(axis="y")
    legend(axes, [(Patch(color=PALE_BLUE), "UAR"), (dots, "accuracy")])
    return axes


def operators(result: Result) -> Axes:
    chances = result["search"]["operators"]
    generations = len(next(iter(chances.values())))
    axes = new_axes(
        2.2, xlabel="Generation", ylabel="Probability", ylim=(0, 1), xlim=(-0.5, generations - 0.5)
    )
    # Each generation is a step of its own width, so the last needs a closing edge.
    heights = [[*values, values[-1]] for values in chances.values()]
    colours = [BLUE, PALE_BLUE, ORANGE, PALE_ORANGE]
    bands = axes.stackplot(
        np.arange(generations + 1) - 0.5, *heights, step="post", colors=colours, linewidth=0
    )
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    legend(axes, list(zip(bands, chances, strict=True))[::-1])
    return axes
