"""The way back from the last deletion in a place."""

from collections.abc import Callable

import streamlit as st

from clues_core.ui.panels.acting import attempt, refusal
from clues_core.ui.panels.text import plain


def offer_undo(place: str, done: str, undo: Callable[[], object]) -> None:
    st.session_state[f"undo-{place}"] = done, undo


def drop_undo(place: str) -> None:
    st.session_state.pop(f"undo-{place}", None)


def undo_line(place: str) -> None:
    refusal(place)
    if not (offer := st.session_state.get(f"undo-{place}")):
        return
    done, undo = offer

    def back() -> None:
        drop_undo(place)
        attempt(place, undo)

    with st.container(horizontal=True, vertical_alignment="center", border=True):
        plain(done, "small")
        st.button("Undo", key=f"undoing-{place}", icon=":material/undo:", on_click=back)
