"""How much of the SQL a wording leaves open, by a model's token entropy."""

import streamlit as st

from clues_core.errors import NotFound
from clues_core.ui.panels.text import plain, problem
from clues_core.ui.panels.vagueness.studies import file_panel, findings_panel, is_settled, pair_panel, saved_panel
from clues_core.ui.routes import page
from clues_core.ui.session import workbench
from clues_core.vagueness.examples import EXAMPLES

if chosen := st.query_params.get("study"):
    try:
        found = workbench().vagueness.findings(chosen)
        plain(found.study.name, "title")
        if is_settled(found.study):
            findings_panel(found)
    except NotFound as error:
        problem(str(error))
    st.page_link(page("vagueness"), label="Examples, and scoring more", icon=":material/arrow_back:")
else:
    st.title("Vagueness")
    st.caption(
        "A model reads the same SQL after a clear and after a vague question. The score is how many times more "
        "uncertain the vague one leaves it, in the spans that the wording affects."
    )
    names = ["Examples", "Score a pair", "Score a file", "Saved"]
    examples, pair, file, saved = st.tabs(names, key="task", on_change="rerun", bind="query-params")
    with pair:  # drawn while hidden too, so that what was typed survives a look at the examples
        pair_panel()
    with file:
        file_panel()
    if examples.open:
        with examples:
            findings_panel(workbench().vagueness.findings(EXAMPLES))
    if saved.open:
        with saved:
            saved_panel()
