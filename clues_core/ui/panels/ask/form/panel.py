"""The form, with the words, the patients who are left and the diagram beside it."""

from collections.abc import Callable
from html import escape
from itertools import groupby

import streamlit as st

from clues_core.cohort.form import Control, Part, form_of
from clues_core.errors import CluesError
from clues_core.records import Draft, Interpretation
from clues_core.review.labels import cell_text
from clues_core.ui.panels.acting import attempt
from clues_core.ui.panels.ask.draft import has_unadded, has_unsaved_edit
from clues_core.ui.panels.ask.form.fields import Fields, unfinished
from clues_core.ui.panels.ask.view import close_form, open_form
from clues_core.ui.panels.design import design_panel
from clues_core.ui.panels.text import notices, plain, problem, set_changes
from clues_core.ui.panels.undo import undo_line
from clues_core.ui.seen import own_change, seen
from clues_core.ui.session import start_run, workbench


def form_panel(draft: Draft, index: int, new_question: Callable[[], None]) -> None:
    reading = draft.interpretations[index]
    assert reading.definition
    parts, fields = form_of(reading.definition), Fields(draft, index)
    fields.forget_all_but([control for part in parts for control in part.controls()])
    left, right = st.columns([3, 2], gap="medium")
    with left, st.container(key="form"):
        for part in parts:
            with st.container(gap="xsmall", key=f"part-{part.key}"):
                _part(part, fields, top=True)
        _question(draft)
    with right, st.container(key="form-summary", gap="small"):
        with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="right"):
            st.button("Edit as text", type="tertiary", on_click=close_form)
            st.button("New question", type="tertiary", on_click=new_question)
            run = st.button("Run", type="primary", icon=":material/play_arrow:")
        with st.container(key="form-news"):  # one place, so that what follows is not drawn anew
            if run:
                _run(draft, index)
            undo_line(draft.id)
            _others(draft, index)
            set_changes(reading.replace(unread=draft.unread))
        with st.container(border=True, gap="xsmall", key="form-words"):
            st.markdown("**In words**")
            plain(reading.text)
        counts = st.container(border=True, gap="xsmall", key="form-counts")
        notices(notice for notice in (*draft.notices, *reading.notices) if notice.code != "ambiguity-not-measured")
        design_panel([reading.definition])
    with counts:  # last, so that the form does not wait for the database
        _patients_left(reading)


def _run(draft: Draft, index: int) -> None:
    if reason := unfinished(draft, index):
        problem(reason)
    elif has_unsaved_edit(draft) or has_unadded(draft):
        problem("A wording was typed in the text, but not taken. Press “Edit as text”, and mend or discard it.")
    else:
        start_run(draft.id)


def _part(part: Part, fields: Fields, *, top: bool = False) -> None:
    controls = [item for item in part.items if isinstance(item, Control)]
    removers = [control for control in controls if control.kind == "remove"]
    more = [control for control in controls if control.folded]
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key=f"head-{part.key}"):
        title = f'<p class="clues-{"lead" if top else "group"}">{escape(part.title)}</p>' if part.title else ""
        st.html(f'<div>{title}<p class="clues-{"small" if top else "body"}">{escape(part.words)}</p></div>')
        key = f"more-{fields.name}-{part.key}"
        opened = bool(more) and st.toggle("More", key=key)
        for control in removers:
            fields.widget(control, part.key)
    for control in removers:
        fields.outcome(control, part.key)
    shown = [item for item in part.items if isinstance(item, Part) or not (item.folded or item.kind == "remove")]
    # A refused change stays in view, since it stops the run.
    shown += [control for control in more if opened or control.key in fields.refusals]
    for row, items in groupby(shown, _row):
        own = list(items)
        if isinstance(own[0], Part):
            with st.container(border=True, gap="xsmall", key=f"part-{row}"):
                _part(own[0], fields)
            continue
        inline = [item for item in own if isinstance(item, Control)]
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xsmall", wrap=True):
            for control in inline:
                fields.widget(control, part.key)
        for control in inline:
            fields.outcome(control, part.key)


def _row(item: Control | Part) -> str:
    """A part, a search and JSON each start a row. The other controls share theirs."""
    return item.key if isinstance(item, Part) or item.kind in ("search", "json") else str(item.folded)


def _others(draft: Draft, index: int) -> None:
    def remove() -> None:
        name = f"draft-{draft.id}"
        for other in reversed(range(len(draft.interpretations))):
            if other != index:
                own_change(name, workbench().remove_interpretation(draft.id, other, seen(name)))
        open_form(draft.id, 0)

    if draft.interpretations[1:]:
        with st.container(horizontal=True, vertical_alignment="center"):
            plain(f"This is interpretation {index + 1}. The others are run too, without these changes.", "small")
            st.button("Keep only this one", on_click=attempt, args=(draft.id, remove))


def _question(draft: Draft) -> None:
    key, name = f"form-question-{draft.id}-{hash(draft.question) * (not draft.described)}", f"draft-{draft.id}"

    def retitle() -> None:
        own_change(name, workbench().form.retitle(draft.id, st.session_state[key], seen(name)))
        st.session_state.pop("question", None)

    st.text_area(
        "The question that this answers",
        "" if draft.described else draft.question,
        key=key,
        height="content",
        placeholder="Optional. Without one, the description is the run's title",
        on_change=attempt,
        args=(draft.id, retitle, key),
    )


def _patients_left(reading: Interpretation) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("**Patients left**", width="stretch")
        counting = st.toggle("Count as I go", True, key="form-counting", persist_state="session")
    if not counting:
        return
    try:
        with st.spinner("Counting"):
            found = workbench().evidence.funnel_of(reading)
    except CluesError as error:
        problem(str(error))
        return
    rows = []
    for group, steps in groupby(found.steps, lambda step: step.group):
        rows += [f'<tr><td colspan="2"><b>{escape(group)}</b></td></tr>'] * bool(group)
        rows += [f"<tr><td>{escape(step.label)}</td><td>{escape(cell_text(step.persons))}</td></tr>" for step in steps]
    st.html(f'<table class="clues-steps">{"".join(rows)}</table>')
    if found.remark:
        plain(found.remark, "small")
