"""Everything that was run."""

import streamlit as st

from clues_core.ui.panels.listing import job_row, one_page, run_row, search_box
from clues_core.ui.panels.text import empty_state
from clues_core.ui.routes import page
from clues_core.ui.session import workbench

MOST_RUNS = 300

st.title("Runs")
st.caption("Newest first. A finished run never changes; choosing an interpretation makes a new one.")

search = search_box(
    "runs",
    "Search the questions",
    placeholder="Search the questions",
    icon=":material/search:",
    label_visibility="collapsed",
)

jobs = [job for job in workbench().jobs() if search.casefold() in job.draft.question.casefold()]
runs = workbench().runs(limit=MOST_RUNS, search=search)
for job in jobs:
    job_row(job)
for run in one_page(runs, "runs-page"):
    run_row(run)
if len(runs) == MOST_RUNS:
    st.caption(f"These are the newest {MOST_RUNS}. Search to find an older run.")
if search and not runs and not jobs:
    empty_state("No run matches", "Try fewer words, or clear the search.")
elif not runs and not jobs:
    empty_state("No runs yet", "Ask a question and run it. It will be kept here.")
    with st.container(horizontal=True, horizontal_alignment="center"):
        st.page_link(page("ask"), label="Ask a question")
