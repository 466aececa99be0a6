"""Wrong answers that the scores place as confident, and what else catches them."""

import streamlit as st

from clues_core.records import Review
from clues_core.ui.panels.result import sample_result
from clues_core.ui.panels.text import callout, plain, regime_badge
from clues_core.ui.routes import page
from clues_core.ui.session import workbench
from clues_core.ui.wording import outcome

_BEYOND = {
    "A reading that nobody proposed": "Only the listed interpretations are compared. Read them, and add yours.",
    "Faults in the data": "Missing records mislead every query alike. The Data page lists the quirks that it can find.",
    "Your own error rate": "The thresholds are a starting point. Evaluation shows whether they suit your questions.",
}


def blind_spots_panel() -> None:
    with st.spinner("Running the examples on the demo data…"):
        spots = workbench().tour.blind_spots()
    right = spots.right.run
    st.markdown("#### The scores measure agreement, not truth", anchors=False)
    plain(
        f"“{right.question}” On the demo data the planner counts {outcome(right.samples['1.1'])}. "
        "Each query below is wrong on purpose, and stands for all three queries of a run."
    )
    for column, (mistake, review) in zip(st.columns(len(spots.wrong), border=True), spots.wrong.items(), strict=True):
        with column:
            _mistake(mistake, review)
    st.markdown("#### Also out of their sight", anchors=False)
    for column, (title, text) in zip(st.columns(len(_BEYOND)), _BEYOND.items(), strict=True):
        column.markdown(f"**{title}.** {text}")
    with st.container(horizontal=True):
        st.page_link(page("data"), label="Check the data", icon=":material/database:")
        st.page_link(page("evaluation"), label="Evaluate on your questions", icon=":material/monitoring:")


def _mistake(mistake: str, review: Review) -> None:
    sample, warnings = review.sample("1.1"), [notice for notice in review.run.notices if not notice.note]
    st.markdown(f"**{mistake}**")
    sample_result(sample)
    st.html(f'<span class="clues-small">The scores say</span> {regime_badge(review.run.assessment.placement.regime)}')
    for warning in warnings:
        callout(warning.message, "warning", "A separate check sends it to review.")
    if not warnings:
        callout(
            "Only a person who reads the SQL will, which is why approval is a human step.",
            "problem",
            "No check catches it.",
        )
    with st.container(height="stretch", vertical_alignment="bottom"), st.popover("Read the SQL", type="tertiary"):
        st.code(sample.sql, language="sql", wrap_lines=True)
