"""Further queries on a run: for which interpretation, and whether they wait for a click."""

from functools import partial

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import Review
from clues_core.ui.session import workbench
from clues_core.workbench.cohort_sources import chosen_index

_FEW_ROWS = 3_000_000


def which_interpretation(review: Review, name: str) -> int:
    numbers = range(len(review.run.interpretations))
    if len(numbers) == 1:
        return 0
    chosen = st.segmented_control(
        "For",
        numbers,
        default=chosen_index(review),
        required=True,
        format_func=lambda index: f"Interpretation {index + 1}",
        key=f"{name}-of-{review.id}",
        label_visibility="collapsed",
    )
    return chosen or 0


def is_quick(review: Review) -> bool:
    """Whether the run is on a small local database, and that is still connected."""
    data = review.run.data
    rows = sum(size for _, size in data.sizes if isinstance(size, int))
    try:
        return review.run.dialect == "duckdb" and 0 < rows <= _FEW_ROWS and data.same_as(workbench().data())
    except CluesError:
        return False


def asked(key: str, action: str, meaning: str) -> bool:
    """On a large database these queries take a while, so they wait for a click."""
    if not st.session_state.get(key):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button(action, key=f"start-{key}", on_click=partial(st.session_state.update, {key: True}))
            st.caption(meaning)
    return bool(st.session_state.get(key))
