"""How a model got from the question to its interpretations."""

from collections.abc import Sequence
from html import escape

import streamlit as st

from clues_core.records import Round
from clues_core.ui.panels.text import badge

OURS = "Added by the workbench"


def rounds_panel(rounds: Sequence[Round]) -> None:
    if not rounds:
        return
    scores = " → ".join(f"{step.score:.2f}" for step in rounds)
    with st.expander(f"Disambiguation in {len(rounds)} round{'s' * (len(rounds) > 1)}: ambiguity {scores}"):
        st.caption(
            "Each round reads the favourite of the one before, until the model's own score is under 0.1. "
            "The refined favourite goes on with its rivals from round 1."
        )
        for number, (column, step) in enumerate(zip(st.columns(len(rounds), border=True), rounds, strict=True), 1):
            column.html(
                f"<b>Round {number}</b> {badge(f'Score {step.score:.2f}')}"
                f'<p class="clues-small">{escape(step.text)}</p>'
                f"<b>Ambiguities</b>{_items('ul', step.ambiguities or ['None found'])}"
                f"<b>Candidates</b>{_items('ol', step.candidates)}"
            )


def _items(tag: str, texts: Sequence[str]) -> str:
    return f'<{tag} class="clues-items">{"".join(f"<li>{escape(text)}</li>" for text in texts)}</{tag}>'
