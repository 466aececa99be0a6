"""One run: the verdict, the answers, the decision, and five tabs of evidence."""

import streamlit as st

from clues_core.errors import NotFound
from clues_core.ui.panels.job import job_panel
from clues_core.ui.panels.queue.rows import queue_bar
from clues_core.ui.panels.review import views
from clues_core.ui.panels.review.approval import approval_panel
from clues_core.ui.panels.review.audit import approved_answer, history_panel, standing_lines
from clues_core.ui.panels.review.comparison import comparison_panel
from clues_core.ui.panels.review.counted import counted_panel
from clues_core.ui.panels.review.follow_up import follow_up_box
from clues_core.ui.panels.review.groups import comparison_of_groups
from clues_core.ui.panels.review.impact import impact_panel
from clues_core.ui.panels.review.scores import method_panel
from clues_core.ui.panels.review.verdict import answers, verdict
from clues_core.ui.panels.text import empty_state, problem
from clues_core.ui.routes import page
from clues_core.ui.seen import showing
from clues_core.ui.session import forget, remembered, workbench

TABS = {
    views.COUNTED: counted_panel,
    views.MOVES: impact_panel,
    views.METHOD: method_panel,
    views.SQL: comparison_panel,
    views.HISTORY: history_panel,
}


def no_run(reason: str = "") -> None:
    st.title("Review")
    if reason:
        problem(reason)
    empty_state("No run is open", "Ask a question and run it, or open one of the earlier runs.")
    with st.container(horizontal=True, horizontal_alignment="center"):
        st.page_link(page("ask"), label="Ask a question")
        st.page_link(page("queue"), label="Go to the queue")
        st.page_link(page("runs"), label="Open an earlier run")


def show(run_id: str) -> None:
    job = workbench().job(run_id)
    if job and not job.draft.interpretations:  # it makes a draft, not a run
        forget("run")
        st.switch_page(page("ask"), query_params={"draft": job.id})
    if job and job.state != "done":
        job_panel(job)
        return
    review = workbench().review(run_id)
    showing(f"run-{review.id}", review.last_event)
    views.follow_address(review.id)
    views.scroll(review.id)
    queue_bar(review)
    verdict(review)
    standing_lines(review)
    approved_answer(review)
    answers(review)
    comparison_of_groups(review)
    approval_panel(review)
    follow_up_box(review)
    name, tab = views.open_tab(review.id)
    with tab:
        TABS[name](review)


if run_id := remembered("run"):
    try:
        show(run_id)
    except NotFound as error:
        forget("run")
        no_run(str(error))
else:
    no_run()
