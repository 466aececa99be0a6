"""Heatmaps of the system matrix W and of its Schur complement S."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from clues_core.records import Run
from clues_core.ui.figures.style import NEUTRAL, framed, tint
from clues_core.uncertainty.decomposition import project_psd, schur_complement, system_matrix
from clues_core.uncertainty.entropy import Array

# Zero is nearly clear, so that it recedes on a light page and on a dark one.
_ZERO, _MORE, _LESS = tint(NEUTRAL, 0.1), tint("#3B82B8", 0.85), tint("#B9722E", 0.85)
_SEQUENTIAL = ((0, _ZERO), (1, _MORE))
_DIVERGING = ((0, _LESS), (0.5, _ZERO), (1, _MORE))
_NARROWEST = 0.25  # a scale that always fitted the values would make a small remainder look large
_MOST_NUMBERED = 12  # with more rows the numbers no longer fit their cells


def system_heatmap(run: Run, height: int = 480) -> go.Figure:
    """W, with its four blocks outlined."""
    assessment, count = run.assessment, len(run.interpretations)
    matrix = system_matrix(assessment.w_ii, assessment.w_rr, assessment.owner)
    answers = list(run.samples)
    numbers = range(1, count + 1)
    names = [f"interpretation {number}" for number in numbers] + [f"answer {name}" for name in answers]
    ticks = [f"<b>I{number}</b>" for number in numbers] + answers
    figure = _heatmap(matrix, ticks, names, colorscale=_SEQUENTIAL, zmin=0, zmax=1)
    sides = {"I": (-0.5, count - 0.5), "R": (count - 0.5, len(matrix) - 0.5)}
    for row, (top, bottom) in sides.items():
        for column, (left, right) in sides.items():
            line = {"color": NEUTRAL, "width": 2.5}
            figure.add_shape(name=f"W_{row}{column}", type="rect", x0=left, x1=right, y0=top, y1=bottom, line=line)
    for text, span in zip(("Interpretations", "Answers"), sides.values(), strict=True):
        figure.add_annotation(x=sum(span) / 2, y=-0.5, yanchor="bottom", yshift=2, text=text, showarrow=False)
    return framed(figure, max(height, 19 * len(matrix) + 90), margin={"t": 30})


def schur_heatmap(run: Run, height: int = 400, *, projected: bool, alone: bool = False) -> go.Figure:
    """S before or after projection. Unless one is shown alone, they share a scale so that they can be compared."""
    assessment = run.assessment
    before = schur_complement(assessment.w_ii, assessment.w_rr, assessment.owner)
    after = project_psd(before)
    limit = max(0 if alone else float(abs(before).max()), float(abs(after).max()), _NARROWEST)
    ticks = list(run.samples)
    names = [f"answer {name}" for name in ticks]
    figure = _heatmap(after if projected else before, ticks, names, colorscale=_DIVERGING, zmin=-limit, zmax=limit)
    return framed(figure, max(height, 15 * len(ticks) + 70))


def _heatmap(matrix: Array, ticks: Sequence[str], names: Sequence[str], **scale: Any) -> go.Figure:
    places = list(range(len(matrix)))
    heatmap = go.Heatmap(
        z=matrix.tolist(),
        text=[[f"{round(value, 2) + 0.0:g}" for value in row] for row in matrix.tolist()],
        texttemplate="%{text}" if len(matrix) <= _MOST_NUMBERED else None,
        hovertext=[
            [f"{names[row].capitalize()} and {names[column]}: {matrix[row, column]:.4f}" for column in places]
            for row in places
        ],
        hoverinfo="text",
        xgap=1,
        ygap=1,
        colorbar={"thickness": 10, "outlinewidth": 0, "len": 0.85},
        **scale,
    )
    axis = {"tickvals": places, "ticktext": list(ticks), "showgrid": False, "tickfont": {"size": 11}}
    figure = go.Figure(heatmap)
    figure.update_xaxes(**axis, range=[-0.55, len(places) - 0.45], tickangle=-90 if len(places) > 15 else 0)
    return figure.update_yaxes(**axis, range=[len(places) - 0.45, -0.55])
