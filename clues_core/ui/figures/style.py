"""One palette and one frame for all figures.

The first colours come from the colour-blind-safe sets of Okabe and Ito and of Paul Tol. Each interpretation has a hue
of its own. All read on light and on dark, and none stands alone: a number or a name is always beside it.
"""

from html import escape
from textwrap import wrap
from typing import Any

import plotly.graph_objects as go

from clues_core.records import Regime
from clues_core.ui.wording import shorten

NEUTRAL = "#8A94A3"
FAILED = "#D55E00"
_REGIMES: dict[Regime, str] = {"I": "#009E73", "II": "#E69F00", "III": "#D55E00", "IV": "#AA3377"}
_INTERPRETATIONS = (
    "#0072B2", "#CC79A7", "#999933", "#6F5FC6", "#44AA99", "#8C6D5A", "#A64CBF", "#4FA85E", "#C94F58", "#8CC63F",
)  # fmt: skip


def regime_colour(regime: Regime | None) -> str:
    return _REGIMES[regime] if regime else NEUTRAL


def interpretation_colour(index: int) -> str:
    return _INTERPRETATIONS[index % len(_INTERPRETATIONS)]


def tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def ink_on(colour: str) -> str:
    """The text colour that reads best on this one."""
    red, green, blue = bytes.fromhex(colour[1:])
    return "#101820" if 0.299 * red + 0.587 * green + 0.114 * blue > 130 else "#FFFFFF"


def label(text: str, length: int = 240, width: int = 60) -> str:
    """Somebody else's text, made safe for Plotly, which would draw its tags and fill in its %{fields}."""
    lines = wrap(shorten(text, length), width)
    return "<br>".join(escape(line, quote=False).replace("%{", "%&#123;") for line in lines)


def framed(figure: go.Figure, height: int, **layout: Any) -> go.Figure:
    """No background and no text colour of its own, so that the page's theme shows through."""
    figure.update_layout(
        height=height,
        margin={"l": 10, "r": 10, "t": 10, "b": 10},
        paper_bgcolor="rgba(0,0,0,0)",
        plot_bgcolor="rgba(0,0,0,0)",
        showlegend=False,
        hoverlabel={"align": "left"},
        legend={"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "title": None},
    )
    figure.update_xaxes(fixedrange=True, automargin=True, zeroline=False)
    figure.update_yaxes(fixedrange=True, automargin=True, zeroline=False)
    return figure.update_layout(**layout)
