"""Draws a program as a graph that flows from its inputs, on the left, to its output."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import mean

from markupsafe import Markup
from matplotlib.axes import Axes

from cocgp.formula.expression import Expression
from cocgp.operators import plain_name
from cocgp.report.charts import GREY, shortened, svg

MAX_NODES = 150
_FILLS = {"input": "#dbe8f7", "number": "#eef0f2"}
_LAYER_INCHES, _NODE_INCHES = 1.0, 0.42

Places = dict[Expression, tuple[int, float]]


def graph(program: Expression, names: Sequence[str], target: str) -> Markup | None:
    """None if the program has too many nodes to read. Equal nodes are drawn once."""
    if len(set(program.walk())) > MAX_NODES:
        return None
    output = Expression("output", (program,))
    places = _places(output)
    layers = places[output][0] + 1
    height = max(y for _, y in places.values()) + 1
    size = (layers * _LAYER_INCHES + 1, height * _NODE_INCHES + 0.3)
    return svg(_draw, places, names, target, size=size)


def _places(output: Expression) -> Places:
    """Each node stands just before its first reader, and as level with its readers as it can."""
    depths, readers = {output: 0}, defaultdict(list)
    for node in output.walk():
        for arg in node.args:
            depths[arg] = max(depths.get(arg, 0), depths[node] + 1)
            readers[arg].append(node)
    deepest = max(depths.values())
    heights = {output: 0.0}
    for depth in range(1, deepest + 1):
        layer = [node for node in depths if depths[node] == depth]
        wishes = {node: mean(heights[reader] for reader in readers[node]) for node in layer}
        floor = -float("inf")
        for node in sorted(layer, key=wishes.__getitem__):
            heights[node] = floor = max(wishes[node], floor + 1)
        shift = mean(heights[node] - wishes[node] for node in layer)
        for node in layer:
            heights[node] -= shift
    lowest = min(heights.values())
    return {node: (deepest - depths[node], heights[node] - lowest) for node in depths}


def _draw(axes: Axes, places: Places, names: Sequence[str], target: str) -> None:
    boxes = {}
    for node, place in places.items():
        fill = "#fbe3c8" if node.op == "output" else _FILLS.get(node.op, "white")
        box = {"boxstyle": "round,pad=0.4", "facecolor": fill, "edgecolor": GREY}
        label = _label(node, names, target)
        boxes[node] = axes.text(*place, label, ha="center", va="center", bbox=box)
    for node, place in places.items():
        for position, arg in enumerate(node.args):
            second = position == 1 and node.op in ("sub", "div", "pow")
            skips = place[0] - places[arg][0] > 1
            arrow = {
                "arrowstyle": "-|>",
                "color": GREY,
                "linestyle": "--" if second else "-",
                "connectionstyle": f"arc3,rad={0.2 if skips or arg in node.args[:position] else 0}",
                "patchA": boxes[arg].get_bbox_patch(),
                "patchB": boxes[node].get_bbox_patch(),
            }
            axes.annotate("", place, places[arg], arrowprops=arrow, zorder=1)
    xs, ys = zip(*places.values(), strict=True)
    axes.set(xlim=(-0.8, max(xs) + 0.8), ylim=(max(ys) + 0.7, -0.7))
    axes.set_axis_off()


def _label(node: Expression, names: Sequence[str], target: str) -> str:
    if node.op == "number":
        return f"{node.value:.4g}"
    if node.op in ("input", "output"):
        return shortened(target if node.op == "output" else names[int(node.value)], 14)
    return plain_name(node.op)
