"""Which part of a run's SQL the question left open, against one of its interpretations."""

import streamlit as st

from clues_core.errors import Refused
from clues_core.records import Review
from clues_core.ui.panels.text import plain, problem
from clues_core.ui.panels.vagueness.studies import is_settled, scorer_choice
from clues_core.ui.panels.vagueness.trace import trace_panel
from clues_core.ui.session import workbench
from clues_core.ui.wording import shorten


def vagueness_panel(review: Review) -> None:
    scoring, interpretations = workbench().vagueness, review.run.interpretations
    names = [
        f"{number}. {shorten(interpretation.text, 200)}"
        for number, interpretation in enumerate(interpretations, start=1)
    ]
    chosen = review.run.owners[review.approval.sample] if review.approval else 0
    index = st.selectbox("Against interpretation", range(len(names)), chosen, names.__getitem__, f"meant-{review.id}")
    if id := scoring.of_run(review.id, index):
        found = scoring.findings(id)
        if not is_settled(found.study):
            return
        for trace in found.traces:
            trace_panel(trace, id, ("Clear: the interpretation", "Vague: the question"))
    else:
        plain(
            "A model reads this interpretation's SQL twice: after the interpretation, and after the question as it was "
            "asked. Where its doubt grows, the wording left the SQL open."
        )
    local = scorer_choice(review.id)
    label = "Score again" if id else "Score the wording"
    if st.button(label, type="secondary" if id else "primary", icon=":material/blur_on:", disabled=local is None):
        try:
            scoring.start(scoring.add_run(review.id, index, local=bool(local)))
            st.rerun()
        except Refused as error:
            problem(str(error))
