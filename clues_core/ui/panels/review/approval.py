"""The decisions on a run: approve, edit, return, reject, reply and withdraw."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import streamlit as st

from clues_core.records import Review
from clues_core.review.timeline import entry_of, status_name
from clues_core.ui.panels.acting import act, refusal, signed_as
from clues_core.ui.panels.queue.rows import next_button
from clues_core.ui.panels.result import sample_result
from clues_core.ui.panels.review.audit import export_button, hand_edits, objections
from clues_core.ui.panels.review.scores import sample_label
from clues_core.ui.panels.review.views import APPROVAL, is_open, part, show_approval
from clues_core.ui.panels.text import badge, callout, empty_state, plain, set_changes
from clues_core.ui.routes import link_to_run, page
from clues_core.ui.session import start_run, workbench

_PLACE, _EDIT = "decision", "edit"
_EDITED = "edited-draft"


def way_on(review: Review) -> None:
    """Beside the verdict: the way to the decision, and to the export of an approved answer."""
    if review.faults or (review.superseded_by and not review.approval):
        return
    waits = review.is_open and review.last_step != "returned"
    label = "Check and approve" if waits else "Reply" if review.last_step == "returned" else "See the decision"
    # Where a reading must be chosen or a flaw mended, that comes first.
    first = waits and review.status != "needs-clarification" and all(flaw.note for flaw in review.run.flaws)
    with st.container(horizontal=True, horizontal_alignment="right", width="content", key="way-on"):
        if review.status == "approved":
            export_button(review, "export-approved")
        kind: Literal["primary", "secondary"] = "primary" if first else "secondary"
        st.button(label, key="to-approval", type=kind, on_click=show_approval, args=(review.id, True))


def approval_panel(review: Review) -> None:
    if not is_open(review.id, APPROVAL):
        return
    with part(review.id, APPROVAL), st.container(border=True, key="decision"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader("Your decision" if review.is_open else "The decision", anchor=False)
            st.button("Close", type="tertiary", on_click=show_approval, args=(review.id, False))
        _decision(review)


def _decision(review: Review) -> None:
    if draft_id := st.session_state.pop(_EDITED, None):
        start_run(draft_id, APPROVAL)
    refused = refusal(_PLACE) or (bool(review.superseded_by or review.faults) and refusal(_EDIT))
    decisions = workbench().decisions
    if review.faults:
        empty_state("No decision can be made", "The audit trail was altered. The History tab says where.")
        return
    if review.superseded_by and not review.approval:
        if not refused:
            plain("A newer run has replaced this one, so it takes no decision.")
            link_to_run(review.superseded_by, "Decide on the newer run")
        return
    if review.decision or review.approval:
        _onward(review)
    form, query = st.columns([5, 6], gap="medium")
    editing = f"editing-{review.id}"
    with form:
        name = _chosen_sample(review)
        plain(review.run.reading_of(name).text)
        set_changes(review.run.reading_of(name))
        hand_edits(review)
        if review.run.dissent and not review.approval:
            plain(review.run.dissent, "small")
        if review.approval:
            with st.expander("If it no longer holds"):
                _with_note(review, "Withdraw the approval", "Why it no longer holds", decisions.withdraw)
                signed_as()
        elif review.last_step == "returned":
            _with_note(review, "Reply and send back to review", "Your reply to the comment", decisions.reply)
            signed_as()
        elif review.is_open:
            objections(review)
            _decision_form(review, name, editing=bool(st.session_state.get(editing)))
            signed_as()
    with query:
        sample_result(review.sample(name))
        if not review.superseded_by and st.toggle("Edit the SQL by hand", key=editing):
            _editor(review, name)
        else:
            sql = review.sample(name).sql
            st.code(sql, language="sql", wrap_lines=True, height=420 if sql.count("\n") > 18 else "content")


def _onward(review: Review) -> None:
    """The verdict has scrolled out of sight by now, so the outcome and the way on are repeated beside the form."""
    with st.container(horizontal=True, vertical_alignment="center"):
        st.html(badge(status_name(review)) + " The decision is on record." * (not review.is_open))
        if review.status == "approved":
            export_button(review, "export-decided")
            st.page_link(page("library"), label="Find it in the Library", icon=":material/verified:")
        next_button(review, decided=True)
    if review.decision and not review.approval:  # what a reply or a second approval answers
        callout(entry_of(review.decision), "note")


def _chosen_sample(review: Review) -> str:
    if review.approval:
        st.caption(f"Query {review.approval.sample}, exactly as it was approved")
        return review.approval.sample
    names = list(review.run.samples)
    endorsed = review.decision.sample if review.decision else ""
    first = endorsed or next((answer.sample for answer in review.answers if answer.sample), names[0])
    label = partial(sample_label, review.run)
    return st.selectbox("Query", names, names.index(first), label, f"approve-{review.id}", persist_state="session")


def _decision_form(review: Review, name: str, *, editing: bool) -> None:
    decisions, regime = workbench().decisions, review.run.assessment.placement.regime
    note, confirmation = _note_key(review), f"confirm-{review.id}-{name}"

    def approve(run_id: str, reviewer: str, text: str, seen: int, *, verified: bool) -> Review:
        confirmed = bool(st.session_state.get(confirmation))
        return decisions.approve(run_id, name, reviewer, text, seen, confirmed=confirmed, verified=verified)

    with st.form("approval", border=False, enter_to_submit=False):
        if regime in ("II", "IV"):
            st.checkbox("This interpretation is the one that was meant", key=confirmation)
        hint = "Why this query is the right one (needed)" if regime in ("III", "IV") else "What you checked"
        st.text_area("Note", key=note, placeholder=hint, persist_state="session")
        with st.container(horizontal=True):
            failed = review.sample(name).result is None
            signed = _noted(review, approve, note)
            st.form_submit_button("Approve this query", type="primary", disabled=failed or editing, on_click=signed)
            for label, step in (("Return to asker", decisions.send_back), ("Reject all", decisions.reject)):
                st.form_submit_button(label, on_click=_noted(review, step, note))
    if editing:  # an approval would be of the SQL as it was, which is not the one in view
        callout("Run the edited SQL to approve it, or switch off “Edit the SQL by hand”.", "note")
    elif failed:
        callout("This query failed, so it cannot be approved. Choose another, or edit its SQL.", "note")
    if review.last_step == "endorsed":
        with st.popover("Withdraw the first approval", type="tertiary"):
            _with_note(review, "Withdraw it", "Why it no longer holds", decisions.withdraw)


def _with_note(review: Review, label: str, hint: str, step: Callable[..., Review]) -> None:
    key = f"reason-{review.last_step}-{_note_key(review)}"
    with st.form("with-note", border=False, enter_to_submit=False):
        st.text_area(hint, key=key, persist_state="session")
        st.form_submit_button(label, on_click=_noted(review, step, key))


def _noted(review: Review, step: Callable[..., Review], key: str) -> Callable[[], None]:
    """`review` is the one that was on screen, so a decision made by somebody else since then is noticed."""

    def noted(name: str, verified: bool) -> None:
        done = step(review.id, name, st.session_state.get(key, ""), review.last_event, verified=verified)
        st.session_state[f"own-step-{review.id}"] = done.last_event

    def submitted() -> None:
        act(_PLACE, noted, key)
        show_approval(review.id, True)  # the outcome is at the top of the panel, which a long definition scrolls away

    return submitted


def _note_key(review: Review) -> str:
    """A note that is on record leaves the box. One that is being typed outlasts the steps of others."""
    return f"note-{review.id}-{st.session_state.get(f'own-step-{review.id}', 0)}"


def _editor(review: Review, name: str) -> None:
    key = f"edit-{review.id}-{name}"
    boxes = f"sql-{key}", f"text-{key}", f"note-{key}"

    def edit(editor: str, verified: bool) -> None:
        sql, text, note = (st.session_state[box] for box in boxes)
        st.session_state[_EDITED] = (
            workbench()
            .decisions.edit(
                review.id, name, sql, editor, note, review.last_event, interpretation=text, verified=verified
            )
            .id
        )

    with st.form("edit", border=False, enter_to_submit=False):
        st.text_area("SQL", review.sample(name).sql, 320, key=boxes[0], persist_state="session")
        st.text_area("What it now means", review.run.reading_of(name).text, key=boxes[1], persist_state="session")
        st.text_input("What you changed", key=boxes[2], persist_state="session")
        st.form_submit_button(
            "Run the edited SQL", icon=":material/play_arrow:", on_click=act, args=(_EDIT, edit, *boxes)
        )
    st.caption("It runs as a new run, which has neither this run's regime nor its approval.")
    refusal(_EDIT, repeat_typed=bool(review.approval))
