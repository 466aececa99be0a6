"""Who writes the SQL, and how."""

from functools import partial

import streamlit as st

from clues_core.errors import CluesError
from clues_core.ui.panels.settings.form import findings_panel, save, settings_fields, values_seen
from clues_core.ui.panels.text import callout, problem
from clues_core.ui.panels.waiting import waited_for
from clues_core.ui.session import workbench

st.title("Settings")
st.caption("Any OpenAI-compatible endpoint will do. These settings hold for everyone who uses this workbench.")

seen = values_seen()
with st.form("settings", border=False):
    changes = settings_fields(workbench().settings)
    with st.container(horizontal=True):
        saving = st.form_submit_button("Save", type="primary")
        test = st.form_submit_button("Test the connection", icon=":material/network_check:")

try:
    if saving:
        save(changes, seen)
        author = workbench().settings.model or "the planner"
        callout(f"New questions go to {author}.", "good", "Saved.")
    if test:
        findings = waited_for(partial(workbench().check_connection, **changes), "Asking the endpoint…")
        findings_panel(findings)
        if changes:
            st.caption("This tested the values above, which are not saved yet.")
except CluesError as error:
    problem(str(error))
