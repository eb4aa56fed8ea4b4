"""The winning network, drawn layer by layer."""

from collections import Counter
from itertools import pairwise, product

import numpy as np
from matplotlib.axes import Axes

from evofs.core.wording import counted
from evofs.report.drawing import GREY, INK, PALETTE, ROW_HEIGHT, WIDTH, new_axes, shortened
from evofs.report.wording import Result

_MOST_NAMES = 24
_MOST_NEURONS = 14


def network(result: Result) -> Axes:
    winner = result["search"]["network"]
    inputs, outputs = _listed(winner["inputs"]), _listed(winner["outputs"])
    layers = [_by_activation(layer) for layer in winner["layers"]]
    activations = dict.fromkeys(name for layer in layers for name in layer)
    palette = dict(zip(activations, PALETTE, strict=False))
    colours = [[INK] * len(inputs), *(_neurons(layer, palette) for layer in layers), [INK] * len(outputs)]
    tallest = max(map(len, colours))
    axes = new_axes(ROW_HEIGHT * (tallest + 1), min(1.6 + 1.3 * len(layers), max(WIDTH, 0.8 * len(layers))))
    axes.set(ylim=(tallest / 2, -tallest / 2), xlim=(0, len(colours) - 1))
    axes.set_axis_off()
    heights = [_spread(len(layer), tallest) for layer in colours]
    _draw_nodes(axes, heights, colours)
    _name_nodes(axes, 0, heights[0], inputs)
    _name_nodes(axes, len(layers) + 1, heights[-1], outputs)
    _name_layer(axes, 0, {counted(len(winner["inputs"]), "input"): INK})
    _name_layer(axes, len(layers) + 1, {counted(len(winner["outputs"]), "class", "classes"): INK})
    for depth, layer in enumerate(layers, 1):
        _name_layer(axes, depth, {f"{count} {name}": palette[name] for name, count in layer.items()})
    return axes


def _listed(names: list[str]) -> list[str]:
    if len(names) <= _MOST_NAMES:
        return names
    return [*names[: _MOST_NAMES - 1], f"… and {len(names) - _MOST_NAMES + 1:,} more"]


def _by_activation(layer: list[tuple[str, int]]) -> Counter[str]:
    return sum((Counter({name: count}) for name, count in layer), Counter())


def _neurons(layer: Counter[str], palette: dict[str, str]) -> list[str]:
    """A colour for each neuron to draw. A large layer is thinned, but keeps every activation."""
    share = min(1, _MOST_NEURONS / layer.total())
    return [palette[name] for name, count in layer.items() for _ in range(max(1, round(count * share)))]


def _spread(count: int, tallest: int) -> np.ndarray:
    return (np.arange(count) - (count - 1) / 2) * min(tallest / count, 2)


def _draw_nodes(axes: Axes, heights: list[np.ndarray], colours: list[list[str]]) -> None:
    for depth, (left, right) in enumerate(pairwise(heights)):
        # One broken line makes a far smaller file than a line for each connection.
        ends = np.array([(start, end, np.nan) for start, end in product(left, right)])
        axes.plot(
            np.tile([depth, depth + 1, np.nan], len(ends)), ends.ravel(), color=GREY, linewidth=0.4, alpha=0.6
        )
    for depth, (places, layer) in enumerate(zip(heights, colours, strict=True)):
        axes.scatter([depth] * len(places), places, 70, layer, edgecolors="white", zorder=3, clip_on=False)


def _name_nodes(axes: Axes, depth: int, heights: np.ndarray, names: list[str]) -> None:
    offset, side, most = (9, "left", 28) if depth else (-9, "right", 56)
    for height, name in zip(heights, names, strict=True):
        text = shortened(name, most)
        axes.annotate(text, (depth, height), (offset, 0), textcoords="offset points", ha=side, va="center")


def _name_layer(axes: Axes, depth: int, lines: dict[str, str]) -> None:
    foot = (depth, axes.get_ylim()[0])
    for line, (text, colour) in enumerate(lines.items(), 1):
        axes.annotate(
            text, foot, (0, -12 * line), textcoords="offset points", ha="center", color=colour, weight="bold"
        )
