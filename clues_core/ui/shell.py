"""The frame around every page. Streamlit runs this file on each visit and each click."""

import streamlit as st

from clues_core.errors import CluesError
from clues_core.ui.gate import account, admit
from clues_core.ui.location import ASSETS
from clues_core.ui.panels.source import data_source
from clues_core.ui.panels.text import problem
from clues_core.ui.routes import menu
from clues_core.ui.seen import begin_page, end_page
from clues_core.ui.session import NOT_RUN, remembered

st.set_page_config(
    page_title="CLUES Workbench", page_icon=str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=232
)
st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"), size="large")
st.html(ASSETS / "style.css")
_script = (ASSETS / "controls.js").read_text(encoding="utf-8")
st.html(f'<div class="clues-script"><script>{_script}</script></div>', unsafe_allow_javascript=True)
admitted = admit()
current = st.navigation(menu(), position="sidebar" if admitted else "hidden", expanded=True)
if not admitted:
    st.stop()
remembered("draft")  # a draft that has not been run stays in every page's URL, so a reload anywhere keeps it
with st.sidebar:
    account()
begin_page()
try:
    current.run()
except CluesError as error:
    problem(str(error))
if reason := st.session_state.pop(NOT_RUN, ""):
    st.dialog("Nothing was run")(problem)(reason)
end_page()
with st.sidebar:
    data_source()  # last, because the first use builds the demo and the page should not wait for that
