"""What outlives one run of a page: the workbench, and the ids that say where the user is."""

import streamlit as st

from clues_core.errors import Conflict
from clues_core.ui.routes import open_run
from clues_core.ui.seen import seen
from clues_core.workbench import Workbench

NOT_RUN = "not-run"  # why; the shell says it in a dialog, since the page may be scrolled anywhere


@st.cache_resource(show_spinner=False, on_release=Workbench.close)
def workbench() -> Workbench:
    """One for the whole server, so that its jobs outlive clicks and reloads."""
    return Workbench()


def remembered(name: str) -> str | None:
    """An id from the URL. Streamlit clears the URL on a page change, so the last one is put back."""
    value: str | None = st.query_params.get(name) or st.session_state.get(f"last-{name}")
    if value:
        remember(name, value)
    return value


def remember(name: str, value: str) -> None:
    st.session_state[f"last-{name}"] = value
    if st.query_params.get(name) != value:
        st.query_params[name] = value


def forget(name: str) -> None:
    st.session_state.pop(f"last-{name}", None)
    st.query_params.pop(name, None)


def start_run(draft_id: str, view: str = "") -> None:
    """Starts the job and goes to its page, unless the draft or its parent has changed since the visitor saw it."""
    try:
        parent = workbench().draft(draft_id).parent
        run_id = workbench().start(draft_id, seen(f"draft-{draft_id}"), parent_seen=seen(f"run-{parent}"))
    except Conflict as error:
        st.session_state[NOT_RUN] = str(error)
        return
    if remembered("draft") == draft_id:
        forget("draft")
        st.session_state.pop("question", None)
    open_run(run_id, view)
