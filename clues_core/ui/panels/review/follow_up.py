"""The questions that led to this one, the runs that are kin to it, and the box for the next."""

from contextlib import nullcontext, suppress

import streamlit as st

from clues_core.errors import CluesError, NotFound
from clues_core.records import Review
from clues_core.ui.panels.text import plain, problem
from clues_core.ui.routes import form_address, link_to_run, page
from clues_core.ui.session import start_run, workbench
from clues_core.ui.wording import shorten

_MOST_SHOWN = 2


def earlier_questions(run_id: str | None) -> None:
    line: list[Review] = []
    with suppress(NotFound):
        while run_id:
            line.insert(0, workbench().review(run_id))
            run_id = line[0].run.follows
    # A long line of questions would push the verdict off the screen.
    with st.expander(f"{len(line)} earlier questions") if len(line) > _MOST_SHOWN else nullcontext():
        for number, review in enumerate(line, 1):
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                link_to_run(review.id, f"Question {number}", ":material/subdirectory_arrow_right:")
                plain(shorten(" ".join(review.run.question.split()), 240), "small")


def family(review: Review) -> None:
    """Links to the run that this one refines, and to those that refine it."""
    if review.run.parent:
        link_to_run(review.run.parent, "The run that this one refines", ":material/arrow_upward:")
    for number, child in enumerate(review.children, start=1):
        link_to_run(child, f"Refined run {number}", ":material/subdirectory_arrow_right:")


def follow_up_box(review: Review) -> None:
    defined = any(reading.definition for reading in review.run.interpretations)
    if not (defined or review.run.traits.rewordable):
        return
    text, asked, formed = "", False, False
    with st.form(f"follow-{review.id}", border=False), st.container(horizontal=True, vertical_alignment="center"):
        if defined:
            hint = "Follow up: only women · same for 2015 to 2019 · by age band"
            text = st.text_input("Follow up", placeholder=hint, label_visibility="collapsed")
            asked = st.form_submit_button("Ask")
            formed = st.form_submit_button("Change it in the form", icon=":material/checklist:", type="tertiary")
        edited = review.run.traits.rewordable and st.form_submit_button(
            "Edit the interpretations", icon=":material/edit:", type="tertiary"
        )
    try:
        if asked:
            start_run(workbench().propose(text, after=review.id).id)
        elif formed:
            draft = workbench().form.start(text, after=review.id)
            address = {"draft": draft.id, "form": form_address(draft.id, 0)}
            st.switch_page(page("ask"), query_params=address)
        elif edited:
            st.switch_page(page("ask"), query_params={"draft": workbench().decisions.revise(review.id).id})
    except CluesError as error:
        problem(str(error))
