"""The recorded examples on the Ask page."""

import streamlit as st

from clues_core.ui.panels.text import plain
from clues_core.ui.routes import open_run
from clues_core.ui.session import workbench
from clues_core.workbench.tour import LESSONS


def replays_panel() -> None:
    known = workbench().recordings()
    recordings = [(name, known[name]) for name, _ in LESSONS.values()]
    with st.container(gap=None):
        st.markdown("**See a language model disagree with itself**")
        st.caption("A small model wrote this SQL earlier. A replay runs and scores it on the demo data, with no key.")
    for (name, recording), column in zip(recordings, st.columns(len(recordings)), strict=True):
        with column.container(border=True, height="stretch", gap="xsmall"):
            interpretations = len(recording.interpretations)
            queries = sum(len(interpretation.samples) for interpretation in recording.interpretations)
            plain(recording.question)
            plain(
                f"{interpretations} reading{'s' * (interpretations > 1)}, {queries} queries by {recording.model}",
                "small",
            )
            with st.container(height="stretch", vertical_alignment="bottom"):
                if st.button("Replay", key=f"replay-{name}", icon=":material/replay:"):
                    open_run(workbench().start_replay(name))
