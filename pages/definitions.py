"""The concept sets and defaults that the team has saved."""

import streamlit as st

from clues_core.cohort.decisions import CATALOGUE
from clues_core.errors import CluesError
from clues_core.ui.panels.review.concepts import export_button, frame_of
from clues_core.ui.panels.text import empty_state, plain, problem
from clues_core.ui.session import workbench

definitions = workbench().definitions

st.title("Concept sets and defaults")
st.caption("They hold for every later question, whoever writes its SQL. Finished runs never change.")

st.subheader("Concept sets", anchor=False)
with st.form("import", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
    upload = st.file_uploader("A concept set from ATLAS", type=["json", "txt"], width=420)
    name = st.text_input("Name", placeholder="As a question would say it", width=260)
    replace = st.checkbox("Replace a set of that name")
    submitted = st.form_submit_button("Import")
if submitted and upload is None:
    problem("Choose a file first.")
elif submitted and upload is not None:
    try:
        definitions.import_atlas(upload.getvalue(), name or upload.name.rsplit(".", 1)[0], replace=replace)
    except CluesError as error:
        problem(str(error))

if sets := definitions.concept_sets():
    chosen = sets[st.selectbox("Saved sets", range(len(sets)), format_func=lambda at: sets[at].name, width=420)]
    st.dataframe(frame_of(workbench().evidence.concepts(chosen)), hide_index=True)
    with st.container(horizontal=True):
        export_button(chosen, "saved")
        st.button("Delete this set", type="tertiary", on_click=definitions.delete, args=(chosen.name,))
else:
    empty_state("No set is saved yet", "Import one above, or save one from the Concepts tab of a run.")

st.subheader("Defaults", anchor=False)
defaults = definitions.defaults()
for key, value in defaults.items():
    question, options = CATALOGUE[key]
    with st.container(horizontal=True, vertical_alignment="center"):
        plain(f"{question} {options[value]}")
        st.button("Ask again", key=key, type="tertiary", on_click=definitions.set_default, args=(key, None))
if not defaults:
    empty_state("No default is saved yet", "Open a run's “What moves it” tab, and make a choice the team's default.")
