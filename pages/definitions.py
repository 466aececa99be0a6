"""The cohorts, concept sets and defaults that the team has saved."""

from functools import partial

import streamlit as st

from clues_core.cohort.decisions import CATALOGUE
from clues_core.errors import CluesError
from clues_core.records import ConceptSet
from clues_core.ui.panels.acting import attempt
from clues_core.ui.panels.definitions.cohorts import cohorts_panel
from clues_core.ui.panels.review.concepts import export_button, frame_of
from clues_core.ui.panels.text import empty_state, plain, problem
from clues_core.ui.panels.undo import offer_undo, undo_line
from clues_core.ui.seen import seen, showing
from clues_core.ui.session import workbench

definitions = workbench().definitions


def delete(chosen: ConceptSet) -> None:
    definitions.delete(chosen.name, seen=[chosen])
    offer_undo("sets", f"Deleted “{chosen.name}”.", partial(definitions.save, chosen, chosen.name))


def ask_again(key: str, value: str) -> None:
    definitions.set_default(key, None, seen={key: value})
    done = f"Later questions are asked again: {CATALOGUE[key][0]}"
    offer_undo("defaults", done, partial(definitions.set_default, key, value, seen={}))


st.title("Cohorts, concept sets and defaults")
st.caption("They hold for every later question. Finished runs never change.")

st.subheader("Cohorts", anchor=False)
cohorts_panel()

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
        name = name or upload.name.rsplit(".", 1)[0]
        definitions.import_atlas(upload.getvalue(), name, replace=replace, seen=seen("concept-sets"))
    except CluesError as error:
        problem(str(error))

showing("concept-sets", sets := definitions.concept_sets())
if sets:
    named = {one.name: one for one in sets}
    chosen = named[st.selectbox("Saved sets", list(named), width=420)]
    st.dataframe(frame_of(workbench().evidence.concepts(chosen)), hide_index=True)
    with st.container(horizontal=True):
        export_button(chosen, "saved")
        st.button(
            "Delete this set",
            type="tertiary",
            key=f"delete-{chosen.name}",
            on_click=attempt,
            args=("sets", partial(delete, chosen)),
        )
else:
    empty_state("No set is saved yet", "Import one above, or save one from a run, under Concepts.")
undo_line("sets")

st.subheader("Defaults", anchor=False)
defaults = definitions.defaults()
for key, value in defaults.items():
    question, options = CATALOGUE[key]
    with st.container(horizontal=True, vertical_alignment="center"):
        plain(f"{question} {options[value]}")
        st.button(
            "Ask again", key=key, type="tertiary", on_click=attempt, args=("defaults", partial(ask_again, key, value))
        )
undo_line("defaults")
if not defaults:
    empty_state("No default is saved yet", "Open a run's “What moves it” tab, and make a choice the team's default.")
