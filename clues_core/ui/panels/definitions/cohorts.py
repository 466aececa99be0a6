"""The team's named cohorts."""

from functools import partial

import streamlit as st

from clues_core.records.named_cohorts import NamedCohort
from clues_core.ui.panels.acting import attempt
from clues_core.ui.panels.cohorts import difference, export_choice, save, saving_outcome
from clues_core.ui.panels.text import empty_state, plain, problem
from clues_core.ui.panels.undo import offer_undo, undo_line
from clues_core.ui.routes import link_to_run
from clues_core.ui.session import workbench

_PLACE = "cohorts"


def cohorts_panel() -> None:
    _import_form()
    saving_outcome(_PLACE)
    if named := {one.name: one for one in workbench().cohorts.saved()}:
        _saved(named)
    else:
        empty_state("No cohort is saved yet", "Import one above, or save one from a run's page.")
    undo_line(_PLACE)


def _import_form() -> None:
    with st.form("import-cohort", border=False), st.container(horizontal=True, vertical_alignment="bottom"):
        upload = st.file_uploader("A cohort from ATLAS, or a definition", type=["json", "txt"], width=420)
        pasted = st.text_area("Or paste its JSON", height=68, width=260)
        name = st.text_input("Cohort's name", placeholder="As a question would say it", width=220)
        if not st.form_submit_button("Import the cohort"):
            return
    if bool(upload) == bool(pasted.strip()):
        problem("Choose a file or paste its JSON, but not both." if upload else "Choose a file, or paste its JSON.")
        return
    document, source = (upload.getvalue(), upload.name) if upload else (pasted, "The pasted text")
    name = name or (source.rsplit(".", 1)[0] if upload else "")
    save(_PLACE, partial(workbench().cohorts.import_json, document, name, source=source))


def _saved(named: dict[str, NamedCohort]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = named[st.selectbox("Saved cohorts", list(named), width=420)]
        others = [name for name in named if name != chosen.name]
        other = None
        if others:
            other = st.selectbox("See what changes in", others, None, placeholder="Another cohort", width=260)
        with st.popover("Delete this cohort", type="tertiary", key=f"deleting-{chosen.version}"):
            plain(f"Questions can then no longer name “{chosen.name}”. Finished runs keep their copy.")
            st.button(
                "Yes, delete it",
                key=f"delete-cohort-{chosen.version}",
                on_click=attempt,
                args=(_PLACE, partial(_delete, chosen)),
            )
    if other:
        difference(chosen.name, other)
    with st.container(border=True):
        plain("\n".join(workbench().cohorts.words(chosen.name)))
        with st.container(horizontal=True, vertical_alignment="center"):
            plain(chosen.origin.capitalize(), "small")
            if chosen.run:
                link_to_run(chosen.run, "Open the run")
        export_choice(chosen.name, chosen.version)


def _delete(chosen: NamedCohort) -> None:
    cohorts = workbench().cohorts
    cohorts.delete(chosen.name, seen=chosen.version)
    offer_undo(_PLACE, f"Deleted “{chosen.name}”.", partial(cohorts.restore, chosen))
