"""A report's plots, as SVG."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from coprover.agent.report.figures import Curve, Figures, Spread
from coprover.agent.report.tables import KIND_NAMES

# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "coprover",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e5e5e5",
    "legend.frameon": False,
}

Batches = Sequence[Figures]


def plots(batches: Batches) -> Iterator[tuple[str, bytes]]:
    """The title and picture of each plot for which there is something to show."""
    paid, solved = (any(getattr(batch, field) for batch in batches) for field in ("cost_usd", "solved"))
    drawings: list[tuple[str, object, Callable[[Axes, Batches], None]]] = [
        ("Solves against the cap on a problem", paid, partial(_solves, "cap on a problem ($)", lambda c: c.caps_usd)),
        (
            "Solves against mean capped cost, failures included",
            paid,
            partial(_solves, "mean cost of a problem ($)", lambda curve: curve.mean_cost_usd),
        ),
        ("pass@k", any(len(batch.pass_at_k) > 1 for batch in batches), _pass_at_k),
        ("pass@k against cost, given success", paid and solved, _given_success),
        ("Active time to proof", solved, partial(_cumulative, "seconds, without pauses", lambda b: b.seconds_to_proof)),
        ("Proof length", solved, partial(_cumulative, "lines in the accepted file", lambda b: b.proof_lines)),
        ("Cost by token kind", paid, partial(_bars, "$ a problem", _cost_by_kind)),
        ("Tool use", any(batch.tool_calls for batch in batches), partial(_bars, "calls a problem", _tool_use)),
        (
            "First error of a failed edit",
            any(any(batch.first_errors.values()) for batch in batches),
            partial(_bars, "% of failed edits", _error_shares),
        ),
    ]
    for title, wanted, draw in drawings:
        if wanted:
            yield title, _picture(draw, batches)


def _picture(draw: Callable[[Axes, Batches], None], batches: Batches) -> bytes:
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the letters, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(figsize=(5.4, 3.7), layout="constrained")
        axes = figure.add_subplot()
        draw(axes, batches)
        if len(axes.get_legend_handles_labels()[1]) > 1:
            figure.legend(loc="outside lower center", ncols=2)
        picture = io.BytesIO()
        figure.savefig(picture, format="svg", metadata={"Date": None})
    return picture.getvalue()


def _coloured(batches: Batches) -> Iterator[tuple[Figures, str, str]]:
    for index, batch in enumerate(batches):
        name = "".join(letter if letter.isprintable() else " " for letter in batch.name[-32:])
        # A legend skips a label that begins with an underscore.
        yield batch, f" {name}", _COLOURS[index % len(_COLOURS)]


def _steps(axes: Axes, xs: Sequence[float], ys: Sequence[float], floor: float, **style: str) -> None:
    """On a logarithmic axis, what came for nothing is drawn at the left edge."""
    drawn = [max(x, floor) for x in xs]
    axes.step([floor, *drawn], [0, *ys], where="post", **style)  # type: ignore[arg-type]
    axes.plot(drawn[-1:], ys[-1:], "o", color=style["color"], markersize=4, clip_on=False)


def _frame(axes: Axes, label: str, values: Sequence[float]) -> float:
    """Sets up solves against a logarithmic axis, and returns its left edge."""
    positive = [value for value in values if value > 0] or [1]
    floor, top = min(positive) / 1.5, max(positive) * 1.3
    axes.set(xscale="log", xlim=(floor, top), xlabel=label, ylabel="problems solved")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if top / floor < 300 else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    axes.grid()
    return floor


def _solves(label: str, costs: Callable[[Curve], Sequence[float]], axes: Axes, batches: Batches) -> None:
    floor = _frame(axes, label, [cost for batch in batches for curve in batch.curves for cost in costs(curve)])
    for batch, name, colour in _coloured(batches):
        for curve in batch.curves:
            line = "--" if curve.k > 1 else "-"
            _steps(
                axes, costs(curve), curve.solved, floor, color=colour, linestyle=line, label=f"{name}, pass@{curve.k}"
            )
    axes.set_ylim(bottom=0)


def _cumulative(label: str, of: Callable[[Figures], Spread | None], axes: Axes, batches: Batches) -> None:
    floor = _frame(axes, label, [value for spread in filter(None, map(of, batches)) for value in spread.values])
    for batch, name, colour in _coloured(batches):
        if spread := of(batch):
            _steps(axes, spread.values, range(1, len(spread.values) + 1), floor, color=colour, label=name)
    axes.set_ylim(bottom=0)


def _pass_at_k(axes: Axes, batches: Batches) -> None:
    for batch, name, colour in _coloured(batches):
        ks, rates = [at.k for at in batch.pass_at_k], [100 * at.rate for at in batch.pass_at_k]
        axes.plot(ks, rates, "o-", color=colour, label=name, markersize=4, clip_on=False)
    axes.set(xlabel="k", ylabel="% solved", ylim=(0, 100))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid()


def _given_success(axes: Axes, batches: Batches) -> None:
    for batch, name, colour in _coloured(batches):
        points = {
            at.k: (cost, 100 * at.rate) for at in batch.pass_at_k if (cost := at.cost_given_success_usd) is not None
        }
        if points:
            axes.plot(*zip(*points.values(), strict=True), "o-", color=colour, label=name, markersize=4, clip_on=False)
            for k in {min(points), max(points)}:
                axes.annotate(f"k={k}", points[k], xytext=(3, -11), textcoords="offset points", color=colour)
    axes.margins(x=0.15)
    axes.set(xlabel="mean cost of a success ($)", ylabel="% solved", ylim=(0, 100), xlim=(0, None))
    axes.grid()


def _bars(label: str, of: Callable[[Figures], Mapping[str, float]], axes: Axes, batches: Batches) -> None:
    # A model can call a tool by any name.
    names = list(dict.fromkeys(name for batch in batches for name in of(batch)))[:20]
    height = 0.8 / len(batches)
    for index, (batch, name, colour) in enumerate(_coloured(batches)):
        places = [row - 0.4 + (index + 0.5) * height for row in range(len(names))]
        axes.barh(places, [of(batch).get(row, 0) for row in names], height, color=colour, label=name)
    axes.set_yticks(range(len(names)), [ascii(name)[1:-1][:30] for name in names])
    axes.set(xlabel=label, ylim=(max(len(names), 4) - 0.5, -0.5))
    axes.grid(axis="x")


def _cost_by_kind(batch: Figures) -> dict[str, float]:
    return {KIND_NAMES[kind]: usd / batch.problems for kind, usd in batch.usd_by_kind.items()}


def _tool_use(batch: Figures) -> dict[str, float]:
    return {tool: calls / batch.problems for tool, calls in batch.tool_calls.items()}


def _error_shares(batch: Figures) -> dict[str, float]:
    total = sum(batch.first_errors.values()) or 1
    return {category: 100 * count / total for category, count in batch.first_errors.items()}
