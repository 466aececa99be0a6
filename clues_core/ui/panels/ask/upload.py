"""A cohort's JSON from a file, as a draft. Pasted JSON goes through the question box."""

import streamlit as st

from clues_core.errors import CluesError
from clues_core.ui.session import remember, workbench

_FILE = "definition-file"


def upload_button() -> None:
    with st.popover("Open an ATLAS cohort", icon=":material/upload_file:"):
        st.file_uploader("The cohort's JSON, or a definition", type=["json", "txt"], key=_FILE, on_change=_open)
        st.caption("In ATLAS, open the cohort, then Export and JSON. You can also paste it as the question.")


def _open() -> None:
    if (upload := st.session_state[_FILE]) is None:
        return
    st.session_state.pop("closest-reading", None)
    try:
        remember("draft", workbench().draft_definition(upload.getvalue(), name=upload.name).id)
        st.session_state["question"] = ""
    except CluesError as error:
        st.session_state["declined"] = error
