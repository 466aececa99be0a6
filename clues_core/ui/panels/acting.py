"""Carries out a step in the name of whoever is using the app, and says why if it is refused."""

from collections.abc import Callable

import streamlit as st

from clues_core.errors import CluesError, Conflict, Refused, Superseded
from clues_core.review.timeline import signature
from clues_core.ui.identity import Actor, current_actor
from clues_core.ui.panels.text import callout, plain, problem
from clues_core.ui.routes import link_to_run


def signer() -> Actor:
    if not (actor := current_actor()).name:
        raise Refused("This goes on record under your name. Type it in the sidebar, then try again.")
    return actor


def act(place: str, step: Callable[[str, bool], object], *boxes: str) -> None:
    """A button's callback. The step gets the name, and whether sign-in vouches for it."""

    def signed() -> None:
        actor = signer()
        step(actor.name, actor.verified)

    attempt(place, signed, *boxes)


def attempt(place: str, step: Callable[[], object], *boxes: str) -> None:
    """`boxes` are the keys of what was typed for the step."""
    try:
        step()
    except CluesError as error:
        refuse(place, error, *boxes)


def refuse(place: str, error: CluesError, *boxes: str) -> None:
    st.session_state[f"refused-{place}"] = error, [st.session_state.get(key) for key in boxes]


def refusal(place: str, *, repeat_typed: bool = True) -> bool:
    error, typed = st.session_state.pop(f"refused-{place}", (None, ()))
    if error:
        problem(str(error))
    if repeat_typed and isinstance(error, Conflict):  # the form may be gone by now
        for text in filter(None, typed):
            callout("", "note", "What you typed", text)
    if isinstance(error, Superseded):
        link_to_run(error.newer, "Decide on the newer run")
    return error is not None


def signed_as() -> None:
    actor = current_actor()
    who = f"Recorded as {signature(actor.name, not actor.verified)}." if actor.name else ""
    plain(who or "Type your name in the sidebar before you decide.", "small")
