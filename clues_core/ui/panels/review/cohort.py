"""A run's cohort: saved under a name, or exported."""

from functools import partial

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import Review
from clues_core.ui.panels.cohorts import export_choice, save, saving_outcome
from clues_core.ui.panels.review.views import folded
from clues_core.ui.panels.text import plain, problem
from clues_core.ui.session import workbench
from clues_core.workbench.cohort_sources import chosen_index


def cohort_box(review: Review, *, approved_only: bool = False) -> None:
    readings, index = review.run.interpretations, chosen_index(review)
    if review.run.edit or review.faults or not readings[index].definition:
        return
    if not (box := folded(review.id, "Cohort", "Save or export the cohort")):
        return
    with box:
        if len(readings) > 1 and not approved_only:
            names = [f"Interpretation {number}" for number in range(1, len(readings) + 1)]
            index = names.index(st.radio("Of", names, index, horizontal=True, key=f"cohort-of-{review.id}"))
        definition = readings[index].definition
        groups = [group.name for group in definition.groups] if definition else []
        _cohort(
            review.id, index, st.selectbox("Group", groups, width=420, key=f"group-{review.id}") if groups else None
        )


def _cohort(run_id: str, index: int, group: str | None) -> None:
    cohorts = workbench().cohorts
    try:
        plain("\n".join(cohorts.words(run_id, index, group)))
    except CluesError as error:
        problem(str(error))
        return
    with st.form(f"save-cohort-{run_id}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name", placeholder="As a question would say it", width=420)
        if st.form_submit_button("Save the cohort"):
            save(run_id, partial(cohorts.save, run_id, name, index=index, group=group))
    saving_outcome(run_id)
    export_choice(run_id, run_id, index, group)
