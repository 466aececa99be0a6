"""The questions that led to this one, and the box for the next."""

from contextlib import suppress

import streamlit as st

from clues_core.errors import CluesError, NotFound
from clues_core.records import Review
from clues_core.ui.panels.text import plain, problem
from clues_core.ui.routes import form_address, link_to_run, page
from clues_core.ui.session import start_run, workbench
from clues_core.ui.wording import shorten


def earlier_questions(run_id: str | None) -> None:
    line: list[Review] = []
    with suppress(NotFound):
        while run_id:
            line.insert(0, workbench().review(run_id))
            run_id = line[0].run.follows
    for number, review in enumerate(line, 1):
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            link_to_run(review.id, f"Question {number}", ":material/subdirectory_arrow_right:")
            plain(shorten(" ".join(review.run.question.split()), 240), "small")


def follow_up_box(review: Review) -> None:
    if not any(reading.definition for reading in review.run.interpretations):
        return
    with st.form(f"follow-{review.id}", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        hint = "Only women · same for 2015 to 2019 · by age band · how many of these had a stroke?"
        text = st.text_input("Follow up", placeholder=hint)
        asked = st.form_submit_button("Ask")
        formed = st.form_submit_button("Change it in the form")
    try:
        if asked:
            start_run(workbench().propose(text, after=review.id).id)
        elif formed:
            draft = workbench().form.start(text, after=review.id)
            address = {"draft": draft.id, "form": form_address(draft.id, 0)}
            st.switch_page(page("ask"), query_params=address)
    except CluesError as error:
        problem(str(error))
