"""The question box, its examples, and what to try when a question is declined."""

from collections.abc import Callable, Mapping
from contextlib import suppress

import streamlit as st

from clues_core.errors import CluesError, Declined
from clues_core.ui.panels.ask.closest import closest_panel
from clues_core.ui.panels.ask.view import open_form
from clues_core.ui.panels.data.indexing import indexed
from clues_core.ui.panels.text import plain, problem
from clues_core.ui.session import forget, remember, workbench
from clues_core.workbench.drafts import is_pasted

EXAMPLES = (
    "How many patients over 18 have atopic dermatitis?",
    "How many patients over 18 have acute bronchitis?",
    "How many patients have asthma, by sex?",
    "What proportion of women have osteoarthritis?",
    "How many patients with type 2 diabetes are taking metformin?",
    "How many patients started metformin within 30 days after type 2 diabetes?",
)


def question_box(current: str) -> None:
    if st.session_state.pop("question-pasted", False):  # JSON gives way to its draft's title
        st.session_state["question"] = ""
    if not st.session_state.get("question") or (current and current != st.session_state.get("question-shown")):
        st.session_state["question"] = current
    st.session_state["question-shown"] = current
    with st.container(horizontal=True, vertical_alignment="bottom", key="enter-question"):
        st.text_area(
            "Your question",
            key="question",
            placeholder="How many patients… or paste an email, or a list of criteria",
            height="content",
            label_visibility="collapsed",
            persist_state="session",
        )
        st.button("Interpret", type="secondary" if current else "primary", on_click=_propose)
    if "waiting-for-index" in st.session_state:
        if indexed():
            _interpret(st.session_state.pop("waiting-for-index"))
            st.rerun()
    elif error := st.session_state.get("declined"):
        closest = st.session_state.get("closest-reading") if isinstance(error, Declined) else None
        refusal(error, "question", _propose, only_candidates=closest is not None)
        if closest:
            closest_panel(closest, error, _propose)


def is_retyped(current: str) -> bool:
    return st.session_state.get("question", "").split() not in ([], current.split())


def examples() -> None:
    st.caption("Or start from an example")
    with st.container(horizontal=True):
        for example in EXAMPLES:
            st.button(example, on_click=_propose, args=(example,))


def form_button() -> None:
    """What can be read of a declined question is the form's start."""

    def start() -> None:
        question, declined = st.session_state["question"], st.session_state.pop("declined", None)
        closest = st.session_state.get("closest-reading") if declined else None
        try:
            near = closest and closest.question.split() == question.split()
            draft = workbench().propose(question, closest=True) if near else workbench().form.start(question)
        except CluesError as error:
            st.session_state["declined"] = error
        else:
            remember("draft", draft.id)
            open_form(draft.id, 0)

    st.button("Build it in a form", icon=":material/checklist:", on_click=start)


def refusal(error: CluesError, key: str, use: Callable[[str], None], *, only_candidates: bool = False) -> None:
    """The reason, and the wordings that would work."""
    problem(str(error))
    if not isinstance(error, Declined):
        return
    offers = {
        one.question: f"{one.domain} recorded for {one.patients_said}" for one in error.candidates if one.question
    }
    offers |= {} if only_candidates else {text: offers.get(text, "") for text in error.suggestions}
    if offers:
        st.caption("The planner can read these. Check that one still asks what you meant.")
        _suggestions(offers, key, use)


def _suggestions(suggestions: Mapping[str, str], key: str, use: Callable[[str], None]) -> None:
    for number, (suggestion, remark) in enumerate(suggestions.items()):
        # A suggestion repeats the user's words, so it cannot be a button's label, which is Markdown.
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("Use this", key=f"suggestion-{key}-{number}", on_click=use, args=(suggestion,))
            plain(f"{suggestion} ({remark})" if remark else suggestion)


def _propose(question: str | None = None) -> None:
    if question:
        st.session_state["question"] = question
    with suppress(CluesError):  # a database that does not open is reported below
        if workbench().sources.index():
            forget("draft")
            st.session_state["waiting-for-index"] = st.session_state["question"]
            return
    st.session_state.pop("waiting-for-index", None)
    _interpret(st.session_state["question"])


def _interpret(question: str) -> None:
    st.session_state.pop("declined", None)
    try:
        remember("draft", workbench().start_proposal(question))
        st.session_state["question-pasted"] = is_pasted(question)
    except CluesError as error:
        forget("draft")  # the last question's interpretations must not pass for this one's
        st.session_state["declined"] = error
        st.session_state["closest-reading"] = workbench().closest(question) if isinstance(error, Declined) else None
