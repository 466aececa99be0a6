"""What was understood of a declined question, and what to do about each stretch that was not."""

import re
from collections.abc import Callable

import streamlit as st

from clues_core.errors import CluesError, Declined
from clues_core.records import Closest
from clues_core.ui.panels.text import marked, plain, problem
from clues_core.ui.session import remember, workbench

_MOST_CANDIDATES = 6
_BARE_BULLET = re.compile(r"^[ \t]*(?:[-*•]|\d+[.)])[ \t]*(?:\n|$)", re.MULTILINE)
_MARK = "#E69F00"  # that of a warning


def closest_panel(closest: Closest, refusal: Declined, ask: Callable[[str], None]) -> None:
    """`ask` interprets another wording of the question."""
    with st.container(border=True, key="closest"):
        st.subheader("The closest reading", anchor=False)
        asked, read = st.columns(2, gap="medium")
        for column, title, text in (
            (asked, "The marked words were not understood", marked(closest.question, closest.unread, _MARK)),
            (read, "Without them, it reads as", marked(closest.reading, (), "")),
        ):
            column.html(f'<div><p class="clues-small">{title}</p><p class="clues-body">{text}</p></div>')
        for number, (span, words) in enumerate(zip(closest.unread, closest.words, strict=True)):
            with st.container(horizontal=True, vertical_alignment="center", key=f"unread-{number + 1}"):
                st.html(f"<b>{marked(words, [(0, len(words))], _MARK)}</b>", width="content")
                with st.popover("Pick a concept"):
                    _concepts(closest, span, refusal, ask, f"unread-{number}-{words}")
                with st.popover("Add a rule"):
                    _rule(closest, span, ask, f"rule-{number}-{words}")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Leave the marked words out", type="primary", on_click=_accept, args=(closest.question,))
            st.caption("The run goes to review, and it and its approval name what was left out.")


def _concepts(closest: Closest, span: tuple[int, int], refusal: Declined, ask: Callable[[str], None], key: str) -> None:
    said = closest.question[slice(*span)]
    unknown = next((words for words in refusal.words if words in said), said)
    start = span[0] + said.index(unknown)
    # "Severe" alone would find other diseases than "severe asthma".
    for term in (one.words for one in refusal.candidates if unknown in one.words):
        if closest.question.startswith(term, at := max(0, start - term.index(unknown))):
            start, unknown = at, term
            break
    text = st.text_input("Search the vocabulary", unknown, key=f"search-{key}", live=True)
    try:
        found = workbench().sources.candidates(text)[:_MOST_CANDIDATES]
    except CluesError as error:
        problem(str(error))
        return
    for number, one in enumerate(found):
        question = closest.with_concept((start, start + len(unknown)), one.name)
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Use", key=f"use-{key}-{number}", on_click=ask, args=(question,))
            plain(f"{one.name} ({one.domain}, {one.patients_said})")
    if not found:
        st.caption("No concept has a name like that.")


def _rule(closest: Closest, span: tuple[int, int], ask: Callable[[str], None], key: str) -> None:
    def add() -> None:
        if rule := st.session_state[key].strip():  # an empty one would drop the words without their warning
            rest = _BARE_BULLET.sub("", closest.without(span))
            ask(f"{rest.rstrip()}\nInclude: {rule}")

    with st.form(f"form-{key}", border=False):
        st.text_input("In their place, patients must", key=key, placeholder="have at least 2 ER visits")
        st.form_submit_button("Add the rule", on_click=add)


def _accept(question: str) -> None:
    try:
        remember("draft", workbench().propose(question, closest=True).id)
        st.session_state.pop("declined", None)
    except CluesError as error:
        st.session_state["declined"] = error
