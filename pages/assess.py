"""Review SQL that another text-to-SQL system wrote."""

import streamlit as st

from clues_core.ui.panels.assess.form import pasted_document
from clues_core.ui.session import start_run, workbench

FORMAT = """{
  "question": "How many patients are there?",
  "dialect": "postgres",
  "interpretations": [
    {
      "text": "Everybody in the person table",
      "sql": ["SELECT COUNT(*) FROM person", "SELECT COUNT(DISTINCT person_id) FROM person"]
    }
  ]
}"""

st.title("Assess SQL written elsewhere")
st.caption(
    "Give the queries that another system wrote for one question, and get the same review. "
    "Stability takes at least two queries of an interpretation. Only read-only queries are run."
)

paste, upload = st.tabs(["Paste", "Upload"], key="input", on_change="rerun", bind="query-params")

with paste:
    if document := pasted_document():
        start_run(workbench().draft_external(document).id)

with upload:
    file = st.file_uploader("A JSON file with the question, its interpretations and their SQL", type="json")
    run = st.button("Run and review", key="run-file", type="primary", icon=":material/play_arrow:", disabled=not file)
    with st.expander("What the file looks like"):
        st.code(FORMAT, language="json")
    if run and file:
        start_run(workbench().draft_external(file.getvalue()).id)
