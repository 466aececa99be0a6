"""Who is using the app: the name that sign-in vouches for, or one that they gave themselves."""

from dataclasses import dataclass
from urllib.parse import unquote

import streamlit as st

from clues_core.settings import MAX_NAME

SIGNED_IN = "signed-in-as"  # set by the gate at the start of every run of the shell
_DECLARED = "declared-name"


@dataclass(frozen=True)
class Actor:
    name: str  # empty until somebody without sign-in has given one
    verified: bool  # False for a self-declared name


def current_actor() -> Actor:
    """Draws nothing, so it may be called from a callback, a fragment or a dialog."""
    if name := st.session_state.get(SIGNED_IN):
        return Actor(name, verified=True)
    return Actor(st.session_state.get(_DECLARED, "").strip(), verified=False)


def name_box() -> None:
    """Asks once for the name that goes on decisions. The browser keeps it until it is closed."""
    if _DECLARED not in st.session_state and isinstance(kept := st.context.cookies.get("clues_name"), str):
        st.session_state[_DECLARED] = unquote(kept)[:MAX_NAME]
    st.text_input(
        "Your name",
        key=_DECLARED,
        max_chars=MAX_NAME,
        placeholder="For your decisions",
        help="There is no sign-in, so the record marks this name as self-declared.",
        persist_state="session",
    )
