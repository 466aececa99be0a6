"""Uploading a list of questions, and watching it run."""

from functools import partial
from html import escape
from itertools import islice

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import Review, Sample
from clues_core.records.batches import Batch, BatchItem, BatchSummary
from clues_core.review.batch_answers import Figure, figures_of, reasons_of
from clues_core.review.labels import cell_text, column_label
from clues_core.review.timeline import status_name
from clues_core.ui.identity import current_actor
from clues_core.ui.panels.listing import one_page
from clues_core.ui.panels.text import badge, callout, plain, problem, regime_badge
from clues_core.ui.routes import link_to_run, page
from clues_core.ui.session import workbench
from clues_core.ui.wording import kinds_of, moment, outcome, shorten

_MOST_CELLS = 4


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
    if batch.state != "running" and batch.done:
        st.download_button(
            "Download the answers",
            partial(workbench().batches.workbook, batch.id),
            f"clues-batch-{batch.id}.xlsx",
            "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
            icon=":material/download:",
            on_click="ignore",
        )
    for note in batch.notes:
        plain(note, "small")
    for title, items in (("Answers", batch.runs), ("Declined", batch.declined)):
        if items:
            st.subheader(f"{title} ({len(items):,})", anchor=False)
            shown = one_page(items, f"{title}-{batch.id}")
            reviews = workbench().batches.answers(shown)
            for item in shown:
                _item_row(item, reviews.get(item.row))


def _state(batch: Batch) -> None:
    if batch.state == "done":
        counts = f"{len(batch.runs):,} run, {len(batch.declined):,} declined."
        callout(counts, "good" if batch.runs else "warning", "Finished.")
        if any(item.status == "needs-review" and not item.superseded_by for item in batch.runs):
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


def _item_row(item: BatchItem, review: Review | None) -> None:
    with st.container(border=True):
        if review is None:
            st.html(_two_lines(item.question, f"Row {item.row} · {item.declined}"))
            return
        text, state, link = st.columns([6, 4, 1.2], vertical_alignment="center")
        text.html(_two_lines(item.question, f"Row {item.row}"))
        newer = badge(f"Newer run: {status_name(review)}") if review.id != item.run_id else ""
        state.html(f"{regime_badge(review.run.assessment.placement.regime)} {badge(status_name(item))} {newer}")
        with link:
            link_to_run(review.id, "Open")
        rows = "".join(
            f"<tr><td>{_figure(figure)}</td><td>{escape(shorten(figure.interpretation, 400))}</td></tr>"
            for figure in figures_of(review)
        )
        reasons = escape(shorten(" ".join(reasons_of(review)), 800))
        st.html(f'<table class="clues-answers">{rows}</table><p class="clues-small">{reasons}</p>')


def _figure(figure: Figure) -> str:
    if (table := figure.table) is None:
        return escape(figure.remark)
    if len(table.rows) != 1 or table.truncated:
        return escape(outcome(Sample(sql="", result=table)))
    cells = zip(table.columns, table.rows[0], kinds_of(table), strict=True)
    return "<br>".join(
        f"<b>{escape(shorten(cell_text(cell, kind, name), 40))}</b> {escape(column_label(name))}"
        for name, cell, kind in islice(cells, _MOST_CELLS)
    )


def _two_lines(title: str, details: str) -> str:
    return f'<p class="clues-body"><b>{escape(shorten(title, 300))}</b></p><p class="clues-small">{escape(details)}</p>'


def _questions(count: int) -> str:
    return f"{count:,} question{'' if count == 1 else 's'}"
