"""Uploading a list of questions, and watching it run."""

from html import escape

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records.batches import Batch, BatchItem, BatchSummary
from clues_core.review.timeline import status_name
from clues_core.ui.identity import current_actor
from clues_core.ui.panels.listing import one_page
from clues_core.ui.panels.text import badge, callout, plain, problem, regime_badge
from clues_core.ui.routes import link_to_run, page
from clues_core.ui.session import workbench
from clues_core.ui.wording import moment, shorten


def upload_panel() -> None:
    file = st.file_uploader("A text, CSV or xlsx file with one question a row", type=["txt", "csv", "tsv", "xlsx"])
    if not file:
        st.caption("In a table with several columns, head the right one “question”.")
        return
    try:
        given = workbench().batches.read(file.getvalue(), name=file.name)
    except CluesError as error:
        problem(str(error))
        return
    rows = [{"Row": question.row, "Question": question.text} for question in given.questions]
    st.dataframe(rows, hide_index=True, column_config={"Row": st.column_config.NumberColumn(width=40, pinned=True)})
    for note in given.notes:
        plain(note, "small")
    if st.button(f"Run {_questions(len(rows))}", type="primary", icon=":material/play_arrow:"):
        st.query_params["batch"] = workbench().batches.start(given, asker=current_actor().name)
        st.rerun()


def batch_row(batch: BatchSummary) -> None:
    details = f"{moment(batch.created)} · {batch.done:,} of {_questions(batch.total)} done"
    with st.container(border=True):
        text, state, link = st.columns([8, 2, 1.2], vertical_alignment="center")
        text.html(_two_lines(batch.name, details))
        state.html(badge(batch.state.capitalize()))
        link.page_link(page("batch"), label="Open", icon=":material/arrow_forward:", query_params={"batch": batch.id})


def batch_panel(batch: Batch) -> None:
    st.page_link(page("batch"), label="All batches", icon=":material/arrow_back:")
    plain(batch.name, "title")
    plain(f"{_questions(batch.total)} · started {moment(batch.created)}{batch.asker and f' by {batch.asker}'}", "small")
    if batch.state == "running":
        _live(batch.id)
    else:
        _contents(batch)


@st.fragment(run_every=1)
def _live(id: str) -> None:
    try:
        batch = workbench().batches.get(id)
        if batch.state != "running":
            st.rerun()
        _contents(batch)
    except CluesError as error:  # a fragment runs outside the shell's handler
        problem(str(error))


def _contents(batch: Batch) -> None:
    _state(batch)
    for note in batch.notes:
        plain(note, "small")
    for title, items in (("Declined", batch.declined), ("Runs", batch.runs)):
        if items:
            st.subheader(f"{title} ({len(items):,})", anchor=False)
            for item in one_page(items, f"{title}-{batch.id}"):
                _item_row(item)


def _state(batch: Batch) -> None:
    if batch.state == "done":
        counts = f"{len(batch.runs):,} run, {len(batch.declined):,} declined."
        callout(counts, "good" if batch.runs else "warning", "Finished.")
        if any(item.status == "needs-review" for item in batch.runs):
            st.page_link(page("queue"), label="Review the doubtful runs in the queue", icon=":material/inbox:")
        return
    with st.container(border=True):
        st.progress(batch.done / batch.total, f"{batch.done:,} of {batch.total:,} done")
        if batch.state == "running":
            plain(next(shorten(item.question, 300) for item in batch.items if item.waiting))
            st.caption("You can leave or reload this page. The batch goes on.")
            if st.button("Stop", icon=":material/stop:"):
                workbench().batches.stop(batch.id)
                st.rerun()
        else:
            callout(f"{batch.message} Finished runs are kept.".strip(), "warning")
            if st.button("Resume", type="primary", icon=":material/play_arrow:"):
                workbench().batches.resume(batch.id)
                st.rerun()


def _item_row(item: BatchItem) -> None:
    with st.container(border=True):
        if not item.status:
            st.html(_two_lines(item.question, f"Row {item.row} · {item.declined}"))
            return
        text, state, link = st.columns([6, 4, 1.2], vertical_alignment="center")
        text.html(_two_lines(item.question, f"Row {item.row}"))
        state.html(f"{regime_badge(item.regime)} {badge(status_name(item))}")
        with link:
            link_to_run(item.run_id, "Open")


def _two_lines(title: str, details: str) -> str:
    return f'<p class="clues-body"><b>{escape(shorten(title, 300))}</b></p><p class="clues-small">{escape(details)}</p>'


def _questions(count: int) -> str:
    return f"{count:,} question{'' if count == 1 else 's'}"
