"""What the Review, Library and Definitions pages share: saving a cohort, comparing two, and exporting one."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import Definition
from clues_core.records.named_cohorts import NamedCohort
from clues_core.ui.panels.text import callout, callout_list, plain, problem
from clues_core.ui.session import workbench
from clues_core.workbench.cohort_files import ENDINGS, Form
from clues_core.workbench.cohorts import NameTaken

Save = Callable[..., NamedCohort]  # takes `replace`
_FORMS: dict[Form, str] = {
    "atlas": "ATLAS JSON",
    "sql": "SQL for this database",
    "ohdsi-sql": "OHDSI SQL",
    "definition": "Definition",
}


def save(place: str, step: Save, replace: str | None = None) -> None:
    try:
        outcome: NamedCohort | CluesError = step(replace=replace)
    except CluesError as error:
        outcome = error
    st.session_state[f"cohort-saving-{place}"] = outcome, step


def saving_outcome(place: str) -> None:
    """A name that is taken is saved over only once its author has seen what would change."""
    outcome, step = st.session_state.pop(f"cohort-saving-{place}", (None, None))
    if isinstance(outcome, NameTaken):
        callout(f"{outcome} Yours differs from it as follows.", "warning")
        difference(outcome.saved.name, outcome.new)
        with st.container(horizontal=True):
            st.button("Save over it", key=f"over-{place}", on_click=partial(save, place, step, outcome.saved.version))
            st.button("Keep the saved one", key=f"keep-{place}", type="tertiary")
    elif isinstance(outcome, CluesError):
        problem(str(outcome))
    elif outcome:
        callout(f"A question can now name it: How many patients are in “{outcome.name}”?", "good", "Saved.")
        if notes := workbench().cohorts.notes(outcome.name):
            callout_list(notes, "note", "On this database")


def difference(old: str | Definition, new: str | Definition) -> None:
    try:
        found = workbench().cohorts.compare(old, new)
    except CluesError as error:
        problem(str(error))
        return
    callout_list(found.in_words, "note", found.patients_said)


def export_choice(run_or_name: str, key: str, index: int | None = None, group: str | None = None) -> None:
    """A file is written only once its form is chosen, so that a refusal can be shown in its place."""
    form = st.pills("Export as", list(_FORMS), format_func=_FORMS.__getitem__, key=f"cohort-form-{key}")
    if form is None:
        return
    try:
        file = workbench().cohorts.export(run_or_name, form, index=index, group=group)
    except CluesError as error:
        problem(str(error))
        return
    for warning in file.warnings:
        callout(warning, "warning")
    name = f"cohort-{''.join(c if c.isalnum() else '-' for c in run_or_name)}.{ENDINGS[form]}"
    with st.container(horizontal=True, vertical_alignment="center"):
        st.download_button(
            "Download", file.text, name, key=f"cohort-file-{key}", icon=":material/download:", on_click="ignore"
        )
        plain("The file defines the cohort. It holds no patient's rows.", "small")
