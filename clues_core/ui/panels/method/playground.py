"""Sliders for a made-up run, and the figures and regime that follow from them."""

from dataclasses import asdict
from typing import Any

import streamlit as st

from clues_core.ui.figures.graph import graph_figure
from clues_core.ui.figures.heatmaps import schur_heatmap, system_heatmap
from clues_core.ui.figures.style import regime_colour
from clues_core.ui.panels.result import chart
from clues_core.ui.panels.review.scores import score_cards
from clues_core.ui.panels.text import badge, headline, regime_badge
from clues_core.ui.wording import REGIME_STEPS
from clues_core.uncertainty.regimes import DIFFER
from clues_core.workbench.playground import Sketch, illustration

_STARTS = {
    "All agree": Sketch(),
    "Meanings differ": Sketch(meanings=0.1, answers=0.0),
    "One dissents": Sketch(dissent=0.0),
    "Both": Sketch(meanings=0.1, answers=0.0, dissent=0.0),
}
_HEIGHT = 330
_MOST_NAMED, _MOST_NUMBERED = 9, 6  # the answers whose names, and whose figures in S, fit a third of the page


def playground_panel() -> None:
    controls, outcome = st.columns([3, 2], gap="medium")
    with controls:
        sketch = _sketch()
    run = illustration(sketch)
    placement = run.assessment.placement
    assert placement.regime
    with outcome, st.container(gap="xsmall"):
        badges = f"{regime_badge(placement.regime)} {badge('Illustrative: no question or data')}"
        headline(regime_colour(placement.regime), badges, REGIME_STEPS[placement.regime], "")
        score_cards(run.assessment)
    if DIFFER <= sketch.dissent < 1:
        controls.caption(f"The last answer is still alike enough to count as the same. Under {DIFFER:g} it dissents.")
    if sketch.tau != Sketch.tau:
        controls.caption(f"The thresholds were set for τ = {Sketch.tau:g}, and do not move with it.")
    figures = {
        "Who agrees with whom": graph_figure(run, tallest=_HEIGHT),
        "How alike everything is (W)": system_heatmap(run, _HEIGHT),
        "What is left unexplained (S)": (remainder := schur_heatmap(run, _HEIGHT, projected=True, alone=True)),
    }
    if len(run.samples) > _MOST_NUMBERED:
        remainder.update_traces(texttemplate=None)
    for column, (title, figure) in zip(st.columns([5, 6, 5]), figures.items(), strict=True):
        with column, st.container(gap=None):
            st.html(f"<b>{title}</b>")
            if len(run.samples) > _MOST_NAMED:  # the rows keep their names, and the columns are in the same order
                figure.update_xaxes(showticklabels=False)
            chart(figure, title, alt=title)


def _sketch() -> Sketch:
    for key, value in _state(_STARTS["Meanings differ"]).items():
        st.session_state.setdefault(key, value)
    with st.container(horizontal=True, gap="xsmall", vertical_alignment="center"):
        st.caption("Start from", width="content")
        for name, start in _STARTS.items():
            st.button(name, on_click=st.session_state.update, args=(_state(start),))
    places = iter([*st.columns(3, gap="medium"), *st.columns(3, gap="medium")])

    def slider(field: str, label: str, low: float, high: float, step: float, hint: str | None = None) -> Any:
        key = f"play-{field}"
        return next(places).slider(
            label, low, high, step=step, format="%g", key=key, help=hint, persist_state="session"
        )

    scale = "0 is unrelated, and 1 is the same."
    return Sketch(
        meanings=slider("meanings", "Meanings alike", 0.0, 1.0, 0.01, f"Of any two interpretations. {scale}"),
        answers=slider("answers", "Their answers alike", 0.0, 1.0, 0.01, f"Of two interpretations' answers. {scale}"),
        dissent=slider("dissent", "Last query agrees", 0.0, 1.0, 0.01, f"Under {DIFFER:g}, one answer dissents."),
        interpretations=slider("interpretations", "Interpretations", 1, 5, 1),
        samples=slider("samples", "Queries of each", 2, 5, 1),
        tau=slider("tau", "Tolerance, τ", 0.5, 30.0, 0.5, "A higher τ merges things that are only somewhat alike."),
    )


def _state(sketch: Sketch) -> dict[str, float]:
    return {f"play-{field}": value for field, value in asdict(sketch).items()}
