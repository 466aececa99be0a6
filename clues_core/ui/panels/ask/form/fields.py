"""A widget for each kind of control. What was typed and refused stays in its box, beside the reason."""

from dataclasses import dataclass
from datetime import date
from functools import partial
from html import escape
from typing import Any

import streamlit as st

from clues_core.cohort.form import Control, Offer, as_json
from clues_core.errors import CluesError, Conflict
from clues_core.records import Draft
from clues_core.ui.panels.acting import refuse
from clues_core.ui.panels.text import problem
from clues_core.ui.panels.undo import drop_undo, offer_undo
from clues_core.ui.seen import own_change, seen
from clues_core.ui.session import workbench

_TYPED = ("number", "decimal", "date", "text", "json")
_MOST_OFFERS = 7
_SEARCH = "Search for a condition, drug, test, saved set or cohort"
_ABSENT = object()


@dataclass(frozen=True)
class _Refusal:
    reason: str
    part: str
    control: Control
    typed: Any


def unfinished(draft: Draft, index: int) -> str:
    """Why a run would answer something else than the form shows."""
    fields = Fields(draft, index)
    for refusal in fields.refusals.values():
        if refusal.control.kind in _TYPED:
            return f"The change to “{refusal.control.label}” was refused. Mend it or discard it, then run."
    boxes = (text for key, text in st.session_state.items() if str(key).startswith(f"search-{fields.name}-"))
    typed = next((text for text in boxes if text.strip()), "")
    return typed and f"“{typed}” is typed in a search box, but not yet used. Use it or empty the box, then run."


def _holding(name: str, value: Any) -> str:
    """A new widget where the value has changed under it. The old one could send its own back as an edit."""
    turns = st.session_state.setdefault("form-turns", {})
    if st.session_state.get(key := f"{name}-{turns.get(name, 0)}", _ABSENT) != value:
        turns[name] = turns.get(name, 0) + 1
        st.session_state[key := f"{name}-{turns[name]}"] = value
    return key


class Fields:
    def __init__(self, draft: Draft, index: int) -> None:
        self._draft, self._index, self.name = draft, index, f"{draft.id}-{index}"
        self.refusals: dict[str, _Refusal] = st.session_state.setdefault(f"form-refusals-{self.name}", {})

    def forget_all_but(self, controls: list[Control]) -> None:
        """A refusal lasts while its control is there with the value that it had."""
        now = {control.key: control.value for control in controls}
        for key, refusal in list(self.refusals.items()):
            if key not in now or now[key] != refusal.control.value:
                del self.refusals[key]

    def widget(self, control: Control, part: str) -> None:
        key, kind, label = self._key(control), control.kind, control.label
        if kind in ("action", "remove"):
            st.button(label, key=key, type="tertiary", on_click=self._set, args=(control, part, None))
            return
        if kind == "search":
            st.text_input(label, key=key, placeholder=_SEARCH, live=True, icon=":material/search:")
            return
        refusal = self.refusals.get(control.key)
        value = as_json(control.value) if kind == "json" else control.value
        value = refusal.typed if refusal and kind in _TYPED else value
        key = _holding(key, value)
        # A widget that is drawn late, after a second redraw, has missed its value and would send a blank back as an
        # edit. With `persist_state`, Streamlit sends the value again until the browser has it.
        common: Any = {
            "key": key,
            "on_change": lambda: self._set(control, part, st.session_state[key]),
            "persist_state": "session",
        }
        options, hint, words = list(control.options), control.hint or None, control.options.__getitem__
        if kind in ("choice", "menu"):
            width = max(120, 58 + round(5.9 * max(map(len, [*control.options.values(), control.hint]))))
            index = 0 if kind == "choice" else None
            st.selectbox(label, options, index, words, placeholder=hint, width=width, **common)
        elif kind == "several":
            st.multiselect(label, options, format_func=words, placeholder="Nothing", width=320, **common)
        elif kind in ("number", "decimal"):
            step: Any = {"step": 1} if kind == "number" else {"step": 0.1, "format": "%g"}
            st.number_input(
                label, value=None, placeholder=hint, width=max(78, round(6.2 * len(label))), **step, **common
            )
        elif kind == "date":
            st.date_input(label, None, date(1700, 1, 1), date(2400, 12, 31), format="YYYY-MM-DD", width=150, **common)
        elif kind == "flag":
            st.checkbox(label, **common)
        elif kind == "text":
            st.text_input(label, placeholder=hint, width=260, **common)
        else:
            st.text_area(label, height=160, **common)

    def outcome(self, control: Control, part: str) -> None:
        """What goes under a control's row: why it was refused, and what a search has found."""
        if refusal := self.refusals.get(control.key):
            problem(f"{control.label}: {refusal.reason}")
            if control.kind in _TYPED:
                st.button(
                    "Discard this change", key=f"discard-{self._key(control)}", on_click=self._discard, args=(control,)
                )
            else:
                del self.refusals[control.key]
        if control.kind == "search" and (text := st.session_state.get(self._key(control), "").strip()):
            self._offers(control, part, text)

    def _offers(self, control: Control, part: str, text: str) -> None:
        try:
            found = workbench().form.offers(text)[:_MOST_OFFERS]
        except CluesError as error:
            problem(str(error))
            return
        with st.container(gap="xsmall", key=f"offers-{control.key}"):
            for offer in found:
                self._offer(control, part, offer)
            if not found:
                st.caption("No concept has a name like that.")

    def _offer(self, control: Control, part: str, offer: Offer) -> None:
        with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
            st.html(f'{escape(offer.name)} <span class="clues-small">{escape(offer.remark)}</span>')
            for option, label in control.options_for(offer).items():
                # Keyed by the offer, so that a click on the results of an earlier text cannot take another.
                key = f"{option}-{self._key(control)}-{offer.topic.domain}-{offer.name}"
                st.button(label, key=key, on_click=self._set, args=(control, part, (option, offer)))

    def _key(self, control: Control) -> str:
        return f"{control.kind}-{self.name}-{control.key}"

    def _discard(self, control: Control) -> None:
        self.refusals.pop(control.key, None)

    def _set(self, control: Control, part: str, value: Any, *, again: bool = False) -> None:
        name = f"draft-{self._draft.id}"
        # After one removal, the place of the next may hold another rule.
        before = self._draft if control.kind == "remove" else seen(name) or self._draft
        self._discard(control)
        try:
            after = workbench().form.fill(before.id, self._index, control.key, value, before)
        except Conflict as error:  # above the form, since the control may be gone
            refuse(before.id, Conflict(f"{error} You typed: {value}") if control.kind in _TYPED else error)
            return
        except CluesError as error:
            self.refusals[control.key] = _Refusal(str(error), part, control, value)
            return
        own_change(name, after)
        drop_undo(before.id)
        if control.kind == "search":
            st.session_state[self._key(control)] = ""
        if control.kind == "remove":
            offer_undo(
                before.id, "A part of the definition was removed.", partial(workbench().restore_draft, before, after)
            )
        if control.kind in _TYPED and not again:  # as when both ends of a range are moved, one after the other
            for other in [other for other in self.refusals.values() if other.part == part]:
                self._set(other.control, part, other.typed, again=True)
