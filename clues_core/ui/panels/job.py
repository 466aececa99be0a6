"""A run that is not finished: its progress, or why it stopped."""

import streamlit as st

from clues_core.records import Job
from clues_core.ui.panels.text import callout, plain
from clues_core.ui.routes import page
from clues_core.ui.session import workbench
from clues_core.ui.wording import author_name


def job_panel(job: Job) -> None:
    if job.draft.interpretations:  # otherwise it is proposing them, under the Ask page's own heading
        plain(job.draft.question, "title")
        plain(f"{author_name(job.draft)} · run {job.id}", "small")
    if job.state in ("queued", "running"):
        _progress(job.id)
        return
    if job.state == "cancelled":
        callout("Nothing was scored. Resume it, or change the interpretations first.", "note", "Cancelled.")
    else:
        callout(job.message, "problem", "The run stopped.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if st.button("Resume", type="primary", icon=":material/play_arrow:"):
            workbench().resume(job.id)
            st.rerun()
        edit_link(job)
        if job.draft.traits.calls_model:
            st.page_link(page("settings"), label="Check the model's settings", icon=":material/tune:")


def edit_link(job: Job) -> None:
    if job.draft.traits.rewordable and job.draft.interpretations:
        label = "Edit the interpretations"
        st.page_link(page("ask"), label=label, icon=":material/edit:", query_params={"draft": job.draft.id})


@st.fragment(run_every=0.5)
def _progress(job_id: str) -> None:
    job = workbench().job(job_id)
    if job is None or job.state not in ("queued", "running"):
        st.rerun()
    with st.container(border=True):
        counted = f"{job.done} of {job.total} done" if job.total else "Starting"
        st.progress(min(1.0, job.done / job.total) if job.total else 0.0, counted)
        plain(job.message or "Waiting for its turn.")
        st.caption("You can leave or reload this page. The run goes on.")
        st.button("Cancel", icon=":material/stop:", on_click=workbench().cancel, args=(job_id,))
