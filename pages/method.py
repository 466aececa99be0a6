"""The method in five minutes, for somebody who will rely on its verdicts."""

import streamlit as st

from clues_core.ui.panels.method.blind_spots import blind_spots_panel
from clues_core.ui.panels.method.playground import playground_panel
from clues_core.ui.panels.method.tour import tour_panel

TABS = {"Guided tour": tour_panel, "Playground": playground_panel, "What the scores cannot see": blind_spots_panel}

st.title("How the method works")
st.caption(
    "A number can be doubtful because the question is ambiguous, or because the SQL is unstable. "
    "CLUES tells the two apart, since each has its own remedy."
)

tabs = st.tabs(list(TABS), key="part", on_change="rerun", bind="query-params")
for tab, panel in zip(tabs, TABS.values(), strict=True):
    if tab.open:
        with tab:
            panel()
