"""Groups side by side, and Table 1."""

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import Review
from clues_core.review.forest import forest, table_one
from clues_core.ui.panels.text import interpretation_badge, plain, problem
from clues_core.ui.session import workbench


def comparison_of_groups(review: Review) -> None:
    if not review.run.has_groups:
        return
    with st.spinner("Comparing the groups"):
        found = workbench().evidence.described(review.id)
    if comparisons := {index: own.comparison for index, own in enumerate(found) if own.comparison}:
        with st.container(border=True, key="groups"):
            st.html(forest(comparisons, interpretation_badge))
    for reason in dict.fromkeys(own.problem for own in found if own.problem):
        plain(f"The groups were not compared. {reason}", "small")


def baseline_table(review: Review, index: int) -> None:
    try:
        with st.spinner("Describing the patients"):
            found = workbench().evidence.baseline(review.id, index)
    except CluesError as error:
        problem(str(error))
        return
    with st.container(key="table-one"):
        st.html(table_one(found))
