"""What this visitor last had on screen. A click runs the page anew, so the values at hand are newer than that."""

from typing import Any, TypeVar, cast

import streamlit as st

Value = TypeVar("Value")
_SEEN, _DRAWING = "seen", "seen-next"


def showing(name: str, value: Value) -> Value:
    """Notes that the page draws `value`, and returns the one that it drew before."""
    st.session_state.setdefault(_DRAWING, {})[name] = value
    return cast(Value, st.session_state.get(_SEEN, {}).get(name, value))


def seen(name: str) -> Any:
    return st.session_state.get(_SEEN, {}).get(name)


def own_change(name: str, value: object) -> None:
    """What somebody has just changed is no news to them."""
    st.session_state.setdefault(_SEEN, {})[name] = value


def begin_page() -> None:
    st.session_state[_DRAWING] = {}


def end_page() -> None:
    """Only a page that was drawn to its end has been seen."""
    st.session_state.setdefault(_SEEN, {}).update(st.session_state.pop(_DRAWING, {}))
