"""Run a list of questions in the background."""

import streamlit as st

from clues_core.errors import NotFound
from clues_core.ui.panels.batch.batches import batch_panel, batch_row, upload_panel
from clues_core.ui.panels.text import empty_state, problem
from clues_core.ui.session import workbench

batch = None
if batch_id := st.query_params.get("batch"):
    try:
        batch = workbench().batches.get(batch_id)
    except NotFound as error:
        problem(str(error))

if batch:
    batch_panel(batch)
else:
    st.title("Run a batch")
    st.caption(
        "Each question runs with its likeliest interpretations, and the doubtful ones join the review queue. "
        "A question that a batch has already run on this data, with these settings, is not run again."
    )
    upload_panel()
    st.subheader("Recent batches", anchor=False)
    recent = workbench().batches.newest()
    for summary in recent:
        batch_row(summary)
    if not recent:
        empty_state("No batches yet", "Upload a file above. You see its questions before anything runs.")
