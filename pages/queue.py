"""The runs that wait for a reviewer."""

import streamlit as st

from clues_core.records import QueueFilter
from clues_core.ui.panels.acting import refusal
from clues_core.ui.panels.listing import PAGE, page_start, page_turner
from clues_core.ui.panels.queue.rows import filters, queue_row
from clues_core.ui.panels.text import empty_state
from clues_core.ui.routes import page
from clues_core.ui.session import workbench

share = workbench().settings.spot_checks
st.title("Queue")
st.caption(
    "Runs that need a reviewer, most urgent first. "
    + (f"{100 * share:g}% of the others are drawn for spot checks." if share else "Spot checks are off.")
)

only = filters()
refusal("claim")
size = workbench().queue.size(only)
start = page_start("queue", only, size)
runs = workbench().queue.waiting(only, PAGE, start)
if runs:
    st.caption(f"{start + 1:,} to {start + len(runs):,} of {size:,}")
for run in runs:
    queue_row(run)
page_turner("queue", more=start + PAGE < size)

if not runs and only.group == "spot-check" and not share:
    empty_state("Spot checks are off", "An administrator can set CLUES_SPOT_CHECKS to a share, such as 0.1.")
elif not runs and only != QueueFilter():
    empty_state("No run matches", "Try fewer words, or another filter.")
elif not runs:
    empty_state("Nothing waits for review", "A run comes here when its queries disagree or it gets a warning.")
    with st.container(horizontal=True, horizontal_alignment="center"):
        st.page_link(page("ask"), label="Ask a question")
        st.page_link(page("batch"), label="Run a list of questions")
