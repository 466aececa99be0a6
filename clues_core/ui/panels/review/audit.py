"""What was decided about a run, its timeline, and the means to check and to export it."""

from functools import partial
from html import escape

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import Review, Verification
from clues_core.records.events import OBJECTIONS
from clues_core.review.timeline import entry_of, objection_of, signature
from clues_core.ui.identity import current_actor
from clues_core.ui.panels.result import result, sample_result
from clues_core.ui.panels.review.follow_up import family
from clues_core.ui.panels.review.model import model_panel
from clues_core.ui.panels.review.views import part
from clues_core.ui.panels.text import Tone, badge, callout, callout_list, plain, problem, set_changes
from clues_core.ui.routes import link_to_run
from clues_core.ui.seen import showing
from clues_core.ui.session import start_run, workbench
from clues_core.ui.wording import moment, shorten

_MOST_CHANGES = 4


def standing_lines(review: Review) -> None:
    for fault in review.faults:
        callout(fault, "problem", "Audit trail altered.")
    if approval := review.approval:
        lead = f"Approved by {signature(approval.reviewer, approval.self_declared)}"
        tone: Tone = "good" if review.status == "approved" and not review.data_changes else "note"
        callout(f"on {moment(approval.at)}, query {approval.sample}. {approval.note}", tone, lead)
    elif review.decision:
        callout(entry_of(review.decision), "warning" if review.last_step in ("rejected", "returned") else "note")
    objections(review)
    for change in review.cohort_changes:
        callout(change, "warning")
    outdated = review.causes or review.data_changes
    if review.causes:
        callout_list((cause.message for cause in review.causes), "warning", "Stale")
    if review.data_changes:
        advice = ["Verify it before you use it."] * bool(review.approval)
        callout(
            " ".join([*review.data_changes, *advice]),
            "warning",
            "This answer is from other data than is connected now.",
        )
    if review.superseded_by:
        link_to_run(
            review.superseded_by, f"Open the {'newer run' if review.run.has_answer else 'run that took its place'}"
        )
    elif outdated and st.button("Run again on today's data", key=f"again-{review.id}", icon=":material/replay:"):
        start_run(workbench().decisions.revise(review.id).id)


def objections(review: Review) -> None:
    if review.objections:
        tone: Tone = "note" if review.status == "approved" else "warning"
        callout_list(map(objection_of, review.objections), tone, "Earlier on this question")


def hand_edits(review: Review) -> None:
    if not (edit := review.run.edit):
        return
    lines = [shorten(change, 300) for change in workbench().library.changes(review.id)]
    lines[_MOST_CHANGES:] = [f"And {len(lines) - _MOST_CHANGES} more."] * (len(lines) > _MOST_CHANGES)
    lines += [f"{edit.editor} wrote: “{edit.note}”"] * bool(edit.note)
    callout_list(lines, "note", "The SQL was edited by hand, so the words above may not describe it")


def parent_lines(parent: Review) -> None:
    """Above the draft of a child run."""
    showing(f"run-{parent.id}", parent.last_event)
    own = [event for event in parent.events if event.kind in OBJECTIONS]
    objections(parent.replace(objections=(*parent.objections, *own), status="needs-review"))


def approved_answer(review: Review) -> None:
    """The cards below show each interpretation's majority, which need not be what was approved."""
    majorities = [answer.sample if 2 * answer.agreeing > answer.samples else None for answer in review.answers]
    if review.approval and not review.faults and majorities != [review.approval.sample]:
        with st.container(border=True):
            st.html(badge(f"The approved answer, query {review.approval.sample}"))
            sample_result(review.sample(review.approval.sample))
            plain(review.approval.interpretation)
            set_changes(review.run.reading_of(review.approval.sample))
        st.caption("What most queries gave")


def history_panel(review: Review) -> None:
    _timeline(review)
    if review.run.model or review.run.replay:
        with part(review.id, "Model", "What the model did"):
            model_panel(review)


def _timeline(review: Review) -> None:
    timeline, checks = st.columns([6, 5], gap="medium")
    with timeline:
        rows = "".join(
            f'<tr><td>{moment(event.at)}</td><td><p class="clues-body">{escape(entry_of(event))}</p></td>'
            f'<td class="clues-small">{escape(event.hash[:8])}</td></tr>'
            for event in review.events
        )
        st.html(f'<table class="clues-timeline">{rows}</table>')
        if not review.faults:
            st.caption("The hash chain is whole: each event is tied to the one before it, and the first to the run.")
        family(review)
    with checks:
        with st.container(horizontal=True):
            check_buttons(review)
        check_outcome(review)
        if review.approval and (fixed := review.approval.fixed):
            model = f" Model: {', '.join(f'{k} {v}' for k, v in fixed.model.items())}." if fixed.model else ""
            plain(
                f"The approval fixes the SQL, the result and {len(fixed.concept_ids):,} concept ids. "
                f"Data: {fixed.data.name} ({fixed.data.fingerprint}). "
                f"Vocabulary: {fixed.data.vocabulary or 'no version named'}.{model}",
                "small",
            )


def check_buttons(review: Review) -> None:
    run_id = review.id
    st.button("Rerun and verify", key=f"verify-{run_id}", icon=":material/verified:", on_click=_verify, args=(run_id,))
    export_button(review, f"export-{run_id}")


def export_button(review: Review, key: str) -> None:
    st.download_button(
        "Export",
        partial(workbench().audit.package, review.id),
        f"clues-{review.id}.zip",
        "application/zip",
        key=key,
        icon=":material/download:",
        on_click="ignore",
        disabled=bool(review.faults),
    )


def check_outcome(review: Review) -> None:
    found: Verification | CluesError | None = st.session_state.pop(f"verified-{review.id}", None)
    if isinstance(found, CluesError):
        problem(str(found))
    elif found:
        if not found.changed:
            callout("The data, the concepts and the result are as they were.", "good", "Verified.")
        for cause in (cause for cause in found.causes if cause not in review.causes):
            callout(cause.message, "warning", "Changed.")
        for remark in found.unchecked:
            plain(remark, "small")
        if found.result and len(found.samples) == 1:
            st.caption("The result today, which is not approved" if found.changed else "The result today")
            result(found.result)


def _verify(run_id: str) -> None:
    actor = current_actor()
    try:
        st.session_state[f"verified-{run_id}"] = workbench().audit.verify(run_id, actor.name, verified=actor.verified)
    except CluesError as error:
        st.session_state[f"verified-{run_id}"] = error
