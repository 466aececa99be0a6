"""Which data the app is on, and who writes the SQL."""

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import DataVersion
from clues_core.ui.figures.style import FAILED
from clues_core.ui.panels.text import badge, plain
from clues_core.ui.session import workbench


def data_label(data: DataVersion) -> str:
    name = workbench().sources.name_of(data)
    return f"{name} (synthetic)" if data.synthetic and "synthetic" not in name.lower() else name


def data_source() -> None:
    st.caption("Data")
    try:
        with st.spinner("Opening the database…"):
            data = workbench().data()
    except CluesError as error:
        st.html(badge("Cannot be opened", FAILED))
        plain(str(error), "small")
        return
    st.html(badge(data_label(data)))
    if data.synthetic:
        plain("Made-up patients. The numbers say nothing about real people.", "small")
    if data.last_date:
        plain(f"Records up to {data.last_date:%d %b %Y}.", "small")
    st.caption("Questions are read by")
    if model := workbench().settings.model:
        st.html(badge(model))
        plain(_what_is_sent(workbench().settings.answers, *workbench().destination()), "small")
        return
    st.html(badge("Deterministic planner"))
    plain("A fixed grammar, not a language model. Nothing leaves this machine.", "small")


def _what_is_sent(answers: str, endpoint: str, is_local: bool) -> str:
    results = "No result does." if answers == "tables" else "So do aggregate results, with small cells masked."
    return f"Questions, schema, concept names and SQL go to {endpoint}{', on this machine' * is_local}. {results}"
