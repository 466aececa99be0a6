"""Survival by year: a curve for each group, with its 95% band and the numbers at risk."""

from collections.abc import Sequence

import plotly.graph_objects as go

from clues_core.review.curves import Curve
from clues_core.review.labels import cell_text
from clues_core.ui.figures.style import framed, label, tint

_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")
_PLOT, _AXIS, _LINE = 220, 50, 36  # heights in pixels


def survival_chart(curves: Sequence[Curve], colour: str) -> go.Figure:
    figure = go.Figure()
    # Every second year, where eleven numbers would run together on a narrow card.
    step = 2 if max(len(curve.points) for curve in curves) > 6 else 1
    for number, curve in enumerate(curves):
        _curve(figure, curve, colour, _DASHES[number])
        counted = curve.points[::step]
        figure.add_scatter(
            x=[point.year for point in counted],
            y=[number + 0.75] * len(counted),
            text=[label(cell_text(point.at_risk)) for point in counted],
            mode="text",
            yaxis="y2",
            textfont={"size": 11},
            hoverinfo="skip",
            showlegend=False,
            cliponaxis=False,
        )
        title = label(f"At risk: {curve.name}" if curve.name else "At risk", 40)
        place = {"xref": "paper", "x": 0, "xanchor": "left", "yref": "y2", "y": number + 0.3}
        figure.add_annotation(text=f"<b>{title}</b>", font={"size": 11}, showarrow=False, **place)
    below = _LINE * len(curves)
    height = _PLOT + _AXIS + below
    figure.update_layout(
        xaxis={"title": {"text": "years after", "standoff": 4}, "dtick": step},
        yaxis={"title": curves[0].axis, "domain": [1 - _PLOT / height, 1], "range": [0, 102]},
        yaxis2={"domain": [0, below / height], "range": [len(curves), 0], "visible": False, "anchor": "x"},
    )
    return framed(figure, height + 40, showlegend=len(curves) > 1)


def _curve(figure: go.Figure, curve: Curve, colour: str, dash: str) -> None:
    for points in curve.stretches:
        figure.add_scatter(
            x=[point.year for point in points + points[::-1]],
            y=[point.high for point in points] + [point.low for point in points[::-1]],
            fill="toself",
            fillcolor=tint(colour, 0.16),
            mode="none",
            hoverinfo="skip",
            showlegend=False,
        )
    figure.add_scatter(
        x=[point.year for point in curve.points],
        y=[point.percent for point in curve.points],
        name=label(curve.name, 30),
        mode="lines+markers",
        line={"color": colour, "dash": dash},
        marker={"size": 5},
        hovertext=[
            label(f"{curve.name} year {p.year}: {cell_text(p.percent)}% ({p.low:.1f} to {p.high:.1f})")
            for p in curve.points
        ],
        hoverinfo="text",
    )
