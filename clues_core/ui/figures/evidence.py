"""The tornado of decision impact, and the attrition funnel."""

import plotly.graph_objects as go

from clues_core.records import Cell
from clues_core.records.evidence import Funnel, Impact
from clues_core.review.labels import cell_text
from clues_core.ui.figures.style import NEUTRAL, framed, label, tint


def _number(cell: Cell) -> float | None:
    return float(cell) if isinstance(cell, int | float) else None


def tornado(impact: Impact, colour: str) -> go.Figure | None:
    """One bar for each other option, from the present answer to that option's. None when nothing can be drawn."""
    base = _number(impact.answer)
    bars = [
        (lever, outcome, value)
        for lever in impact.levers
        for outcome in lever.outcomes
        if lever.moves and outcome.value != lever.chosen and outcome.unit == impact.unit
        if (value := _number(outcome.answer)) is not None and value != base
    ]
    if base is None or not bars:
        return None
    places, values = list(range(len(bars))), [value for *_, value in bars]
    figure = go.Figure()
    figure.add_bar(
        x=[value - base for value in values],
        base=base,
        y=places,
        orientation="h",
        marker_color=[colour if value > base else tint(colour, 0.5) for value in values],
        hovertext=[label(f"{lever.question} {o.label}: {cell_text(o.answer)}") for lever, o, _ in bars],
        hoverinfo="text",
    )
    for place, (_, outcome, value) in enumerate(bars):
        side, shift = ("left", 4) if value >= base else ("right", -4)
        figure.add_annotation(
            x=value, y=place, text=cell_text(outcome.answer), xanchor=side, xshift=shift, showarrow=False
        )
    figure.add_vline(
        x=base, line_color=NEUTRAL, annotation_text=f"Now {cell_text(impact.answer)}", annotation_position="top"
    )
    names = [f"{label(lever.question, 60)}<br><b>{label(outcome.label, 60)}</b>" for lever, outcome, _ in bars]
    figure.update_yaxes(tickvals=places, ticktext=names, range=[len(bars) - 0.5, -0.5])
    low, high = min(base, *values), max(base, *values)
    margin = (high - low) * 0.2 or 1
    figure.update_xaxes(title=label(impact.unit, 40), range=[low - margin, high + margin])
    return framed(figure, 100 + 52 * len(bars)).update_layout(margin_t=30)


def funnel_chart(funnel: Funnel, colour: str) -> go.Figure:
    places = list(range(len(funnel.steps)))
    persons = [_number(step.persons) for step in funnel.steps]
    figure = go.Figure()
    figure.add_bar(x=persons, y=places, orientation="h", marker_color=colour, hoverinfo="skip")
    for place, step in enumerate(funnel.steps):
        records = f" · {step.records:,} records" if isinstance(step.records, int) else ""
        text = f"<b>{label(cell_text(step.persons))}</b>{records}"
        figure.add_annotation(x=persons[place] or 0, y=place, text=text, xanchor="left", xshift=4, showarrow=False)
    names = [label(step.label, 160, 56) for step in funnel.steps]
    figure.update_yaxes(tickvals=places, ticktext=names, range=[len(places) - 0.5, -0.5])
    figure.update_xaxes(title="patients", range=[0, max((n or 0 for n in persons), default=0) * 1.45 or 1])
    return framed(figure, 70 + 58 * len(places))
