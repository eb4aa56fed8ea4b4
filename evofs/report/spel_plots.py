"""The plots of a spel result."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from evofs.report.drawing import BLUE, GREY, INK, ORANGE, heatmap, legend, new_axes, row_axes
from evofs.report.finding import spel_metric
from evofs.report.spel_tables import gains, pseudo_label_counts
from evofs.report.wording import METRICS, Result


def gain(result: Result) -> Axes:
    metric, steps = spel_metric(result), result["steps"]
    axes = new_axes(xlabel="Step", ylabel=f"Gain in test {METRICS[metric]} (points)")
    start = result["rescaled"][metric] - result["before"][metric] if result["rescaled"] else 0
    measured = {0: start} | {step["step"]: value for step, value in zip(steps, gains(result), strict=True)}
    points = {step: 100 * value for step, value in measured.items() if value is not None}
    entries: list[tuple[Artist, str]] = [
        (axes.plot(list(points), list(points.values()), "o-", color=BLUE)[0], "self-paced ensemble"),
        (axes.axhline(0, color=INK, linestyle=":", linewidth=1), "plain ensemble"),
    ]
    kept = result["kept_step"]
    (ring,) = axes.plot(kept, points[kept], "o", markersize=13, markerfacecolor="none", color=ORANGE)
    entries.append((ring, "kept"))
    if undone := [step["step"] for step in steps if step["undone"]]:
        marks = [axes.axvline(step, color=GREY, linestyle="--", linewidth=1) for step in undone]
        entries.append((marks[0], "undone"))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.margins(y=0.1)
    axes.grid(axis="y")
    legend(axes, entries)
    return axes


def members(result: Result) -> Axes:
    metric = spel_metric(result)
    rows: list[Result] = [*result["members"], result | {"name": "the ensemble"}]
    axes = row_axes([row["name"] for row in rows], xlabel=f"Test {METRICS[metric]} (%)")
    before, after = ([100 * row[stage][metric] for row in rows] for stage in ("before", "after"))
    places = range(len(rows))
    axes.hlines(places, before, after, color=GREY)
    (hollow,) = axes.plot(before, places, "o", color=GREY, markerfacecolor="white", markersize=8)
    (filled,) = axes.plot(after, places, "o", color=BLUE)
    axes.get_yticklabels()[-1].set_fontweight("bold")
    legend(axes, [(hollow, "before"), (filled, "after")])
    return axes


def pseudo_labels(result: Result) -> Axes:
    counts = np.array(pseudo_label_counts(result)).T
    steps = [str(step["step"]) for step in result["steps"]]
    axes = heatmap(counts, counts, "Pseudo-labels", result["classes"], steps)
    axes.set(xlabel="Step")
    return axes
