"""Which data questions run on, what it holds, and how to bring your own."""

import streamlit as st

from clues_core.errors import CluesError
from clues_core.ui.panels.data.connecting import IMPORT, TAB, connect_form, connection_outcome, import_form
from clues_core.ui.panels.data.indexing import indexed
from clues_core.ui.panels.data.overview import facts_panel, finished, quirks_panel, tables_panel
from clues_core.ui.panels.text import problem
from clues_core.ui.session import workbench

st.title("Data")
st.caption("The workbench only reads it. The source holds for everyone who uses this workbench.")
with st.container():
    connection_outcome()
held, connect, bring = st.tabs(["What it holds", "Connect", IMPORT], key=TAB, on_change="rerun")
sources = workbench().sources

with connect:
    connect_form()
with bring:
    st.caption("OMOP 5.3 or 5.4 tables as CSV, TSV, gzip or Parquet become one DuckDB file.")
    import_form()
with held:  # last, so that a slow or broken source leaves the forms usable
    try:
        with st.spinner("Opening the database…"):
            facts = sources.describe()
        if finished(facts, "Counting") and facts.result:
            facts_panel(facts.result)
            indexed()
            quirks, tables = st.columns([3, 2], gap="medium")
            with tables:
                st.markdown("##### Tables")
                tables_panel(facts.result.sizes)
            with quirks:
                st.markdown("##### Quirks that change answers")
                if finished(checks := sources.check(), "Checking the data"):
                    quirks_panel(checks.result or ())
    except CluesError as error:
        problem(f"{error} You can choose another source under Connect.")
    st.button("Check again", icon=":material/refresh:", on_click=sources.refresh)
