"""The approved queries, to find, rerun and copy."""

import streamlit as st

from clues_core.ui.panels.library.entries import dialect_box, library_entry
from clues_core.ui.panels.listing import PAGE, page_start, page_turner, search_box
from clues_core.ui.panels.text import empty_state
from clues_core.ui.routes import page
from clues_core.ui.session import workbench

st.title("Library")
st.caption("Approved queries, the latest first. Each answer is as it was approved; rerun one to see whether it holds.")

words, language = st.columns([5, 2])
with words:
    search = search_box("library")
with language:
    dialect = dialect_box()

found = workbench().library.search(search, PAGE + 1, page_start("library", search))
for review in found[:PAGE]:
    library_entry(review, dialect)
page_turner("library", more=len(found) > PAGE)

if search and not found:
    empty_state("No approval matches", "Try fewer words, or clear the search.")
elif not found:
    empty_state("No approvals yet", "Open a run, and press “Check and approve” beside its verdict.")
    with st.container(horizontal=True, horizontal_alignment="center"):
        st.page_link(page("queue"), label="Go to the queue")
