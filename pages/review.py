"""One run: the verdict, the answers, the evidence and the approval."""

import streamlit as st

from clues_core.errors import NotFound
from clues_core.ui.panels.design import design_panel
from clues_core.ui.panels.job import job_panel
from clues_core.ui.panels.queue.rows import queue_bar
from clues_core.ui.panels.review.approval import approval_panel
from clues_core.ui.panels.review.audit import approved_answer, history_panel, standing_lines
from clues_core.ui.panels.review.cohort import cohort_box
from clues_core.ui.panels.review.comparison import comparison_panel
from clues_core.ui.panels.review.concepts import concepts_panel
from clues_core.ui.panels.review.follow_up import follow_up_box
from clues_core.ui.panels.review.groups import comparison_of_groups
from clues_core.ui.panels.review.impact import funnel_panel, impact_panel
from clues_core.ui.panels.review.model import model_panel
from clues_core.ui.panels.review.scores import graph_panel, heatmap_panel, plane_panel
from clues_core.ui.panels.review.vagueness import vagueness_panel
from clues_core.ui.panels.review.verdict import answers, family, verdict
from clues_core.ui.panels.text import empty_state, problem
from clues_core.ui.routes import page, take_opening_view
from clues_core.ui.seen import showing
from clues_core.ui.session import forget, remembered, workbench

TABS = {
    "Regime and scores": plane_panel,
    "What moves it": impact_panel,
    "Who is counted": funnel_panel,
    "Concepts": concepts_panel,
    "Graph": graph_panel,
    "Heatmaps": heatmap_panel,
    "Compare SQL": comparison_panel,
    "Vagueness": vagueness_panel,
    "Model": model_panel,
    "Approval": approval_panel,
    "History": history_panel,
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
    queue_bar(review)
    verdict(review)
    standing_lines(review)
    approved_answer(review)
    answers(review)
    comparison_of_groups(review)
    cohort_box(review)
    follow_up_box(review)
    design_panel([reading.definition for reading in review.run.interpretations], most_rows=10)
    family(review)
    by_model = review.run.model or review.run.replay
    panels = {name: panel for name, panel in TABS.items() if by_model or panel is not model_panel}
    take_opening_view()
    tabs = st.tabs(list(panels), key="view", on_change="rerun", bind="query-params")
    for tab, panel in zip(tabs, panels.values(), strict=True):
        if tab.open:  # a hidden tab draws nothing
            with tab:
                panel(review)


if run_id := remembered("run"):
    try:
        show(run_id)
    except NotFound as error:
        forget("run")
        no_run(str(error))
else:
    no_run()
