"""A draft's interpretations, with the controls that change them. Every change is saved at once."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import sha256
from html import escape

import streamlit as st

from clues_core.errors import CluesError, Conflict
from clues_core.records import Decision, Draft, Interpretation, Term
from clues_core.ui.figures.style import interpretation_colour
from clues_core.ui.panels.acting import refuse
from clues_core.ui.panels.ask.question import refusal
from clues_core.ui.panels.ask.rounds import OURS
from clues_core.ui.panels.ask.view import open_form
from clues_core.ui.panels.text import badge, interpretation_badge, marked, notices, set_changes
from clues_core.ui.panels.undo import drop_undo, offer_undo, undo_line
from clues_core.ui.seen import own_change
from clues_core.ui.session import workbench
from clues_core.ui.wording import distinguishing_spans, shorten

_MOST_CONCEPTS = 4


def interpretation_cards(draft: Draft) -> None:
    undo_line(draft.id)
    spans = distinguishing_spans([interpretation.text for interpretation in draft.interpretations])
    first, *others = draft.interpretations
    shared = [d for d in first.decisions if not d.open and all(d in other.decisions for other in others)]
    for index, interpretation in enumerate(draft.interpretations):
        key = _key(draft, index)
        with st.container(border=True, key=f"interpretation-{index + 1}"):
            reading, choices = st.columns([2, 1], gap="medium")
            with reading:
                text = marked(interpretation.text, spans[index], interpretation_colour(index))
                ours = f" {badge(OURS)}" * interpretation.ours
                st.html(f'{interpretation_badge(index)}{ours}<p class="clues-reading">{text}</p>')
                set_changes(interpretation)
                grounds(interpretation, leave_out=shared)
                notices(interpretation.notices)
            with choices:
                for decision in interpretation.decisions:
                    if decision.open:
                        _decision(draft, index, decision)
                _controls(draft, index)
            if st.session_state.get(f"editing-{key}"):
                _editor(draft, index)
            _refused(key, partial(_edit, draft, index))
    if shared:
        st.html(f"<b>Defaults{' that they share' if others else ''}</b>{_defaults(shared)}")


def grounds(interpretation: Interpretation, leave_out: Sequence[Decision] = ()) -> None:
    """What each term matched, and the defaults in force."""
    terms = "".join(f'<p class="clues-small">{_term(term)}</p>' for term in interpretation.terms)
    defaults = [decision for decision in interpretation.decisions if not decision.open and decision not in leave_out]
    st.html(f"<div>{terms}{_defaults(defaults) if defaults else ''}</div>")


def add_interpretation(draft: Draft) -> None:
    key = f"{draft.id}-add"

    def add(text: str | None = None) -> None:
        if _attempt(draft, key, lambda: workbench().add_interpretation(draft.id, text or st.session_state[key], draft)):
            st.session_state[key] = ""

    with st.container(horizontal=True, vertical_alignment="bottom", key="enter-interpretation"):
        hint = "Another way to read the question"
        # A redraw on leaving the box would pass others' changes off as seen, just before the click on Add.
        st.text_input("Add an interpretation", key=key, placeholder=hint, on_change="ignore", persist_state="session")
        st.button("Add", icon=":material/add:", on_click=add)
    _refused(key, add)


def has_unadded(draft: Draft) -> bool:
    return bool(st.session_state.get(f"{draft.id}-add", "").strip())


def has_unsaved_edit(draft: Draft) -> bool:
    """Whether a box holds a wording that was declined. Running then would answer something else than it shows."""
    return any(
        f"refused-{_key(draft, index)}" in st.session_state
        and st.session_state.get(_key(draft, index), interpretation.text) != interpretation.text
        for index, interpretation in enumerate(draft.interpretations)
    )


def _key(draft: Draft, index: int) -> str:
    """It changes with the interpretation, so that no widget keeps the value of an older one."""
    digest = sha256(draft.interpretations[index].model_dump_json().encode()).hexdigest()[:10]
    return f"{draft.id}-{index}-{digest}"


def _defaults(decisions: Sequence[Decision]) -> str:
    items = "".join(f"<div><dt>{escape(d.label)}</dt><dd>{escape(d.chosen)}</dd></div>" for d in decisions)
    return f'<dl class="clues-defaults">{items}</dl>'


def _term(term: Term) -> str:
    names = ", ".join(f"{concept.name} ({concept.id})" for concept in term.concepts[:_MOST_CONCEPTS])
    if len(term.concepts) > _MOST_CONCEPTS:
        names += f" and {len(term.concepts) - _MOST_CONCEPTS} more"
    counted = f"{len(term.concept_ids):,} {term.domain} concept{'' if len(term.concept_ids) == 1 else 's'}"
    return f"<b>“{escape(term.text)}”</b> " + escape(f"matched {names} by {term.matched_by}; {counted} counted.")


def _controls(draft: Draft, index: int) -> None:
    interpretation, key = draft.interpretations[index], _key(draft, index)
    with st.container(horizontal=True, gap="xsmall"):
        st.button("Edit", key=f"edit-{key}", on_click=_open_editor, args=(key, interpretation.text))
        if draft.traits.planned and interpretation.definition:
            st.button("Edit in the form", key=f"form-{key}", on_click=open_form, args=(draft.id, index))
        if defaults := [d for d in interpretation.decisions if not d.open and len(d.options) > 1]:
            with st.popover("Defaults"):
                for decision in defaults:
                    _decision(draft, index, decision)
        st.button(
            "Remove",
            key=f"remove-{key}",
            type="tertiary",
            disabled=len(draft.interpretations) == 1,
            on_click=_remove,
            args=(draft, index),
        )


def _editor(draft: Draft, index: int) -> None:
    """Leaving the box saves it, so a click on Run takes the new wording with it."""
    key = _key(draft, index)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = f"Wording of interpretation {index + 1}"
        st.text_area(name, key=key, on_change=_edit, args=(draft, index), persist_state="session")
        st.button("Save wording", key=f"save-{key}", on_click=_close_editor, args=(key,))


def _open_editor(key: str, text: str) -> None:
    if f"editing-{key}" not in st.session_state:
        st.session_state.update({f"editing-{key}": True, key: text})


def _close_editor(key: str) -> None:
    if f"refused-{key}" not in st.session_state:
        st.session_state.pop(f"editing-{key}", None)


def _decision(draft: Draft, index: int, decision: Decision) -> None:
    card = _key(draft, index)
    key = f"decision-{card}-{decision.key}"
    labels = {decision.value: decision.chosen} | {option.value: option.label for option in decision.options}

    def decide() -> None:
        value = st.session_state[key]
        if not _attempt(draft, card, lambda: workbench().decide(draft.id, index, decision.key, value, draft)):
            st.session_state[key] = decision.value

    name = re.sub(r"[^\w ,'-]", "", decision.label)  # a widget's label is Markdown, and this one may quote a term
    st.selectbox(name, list(labels), format_func=labels.__getitem__, key=key, on_change=decide)


def _edit(draft: Draft, index: int, text: str | None = None) -> None:
    key = _key(draft, index)
    if _attempt(
        draft, key, lambda: workbench().edit_interpretation(draft.id, index, text or st.session_state[key], draft)
    ):
        _discard(key)  # in case a later change leads back to this key


def _remove(draft: Draft, index: int) -> None:
    if left := _attempt(draft, _key(draft, index), lambda: workbench().remove_interpretation(draft.id, index, draft)):
        done = f"Removed: {shorten(draft.interpretations[index].text, 200)}"
        offer_undo(draft.id, done, partial(workbench().restore_draft, draft, left))


def _attempt(draft: Draft, key: str, change: Callable[[], Draft]) -> Draft | None:
    st.session_state.pop(f"refused-{key}", None)
    try:
        changed = change()
    except Conflict as error:  # above the cards, since its own may be gone
        refuse(draft.id, error, key)
    except CluesError as error:
        st.session_state[f"refused-{key}"] = error
    else:
        own_change(f"draft-{draft.id}", changed)
        drop_undo(draft.id)
        return changed
    return None


def _refused(key: str, use: Callable[[str], None]) -> None:
    if error := st.session_state.get(f"refused-{key}"):
        refusal(error, key, use)
        st.button("Discard this change", key=f"discard-{key}", on_click=_discard, args=(key,))


def _discard(key: str) -> None:
    for name in (key, f"refused-{key}", f"editing-{key}"):
        st.session_state.pop(name, None)
    if key.endswith("-add"):  # this box stays on screen
        st.session_state[key] = ""
