"""Approved queries, in the library and beside a question that has one."""

from html import escape

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import Review
from clues_core.sql.offers import OFFERED
from clues_core.sql.proposal import TITLES
from clues_core.ui.panels.result import sample_result
from clues_core.ui.panels.review.audit import check_buttons, check_outcome, hand_edits, standing_lines
from clues_core.ui.panels.review.cohort import cohort_box
from clues_core.ui.panels.review.follow_up import earlier_questions
from clues_core.ui.panels.source import data_label
from clues_core.ui.panels.text import plain, problem, set_changes
from clues_core.ui.routes import link_to_run
from clues_core.ui.session import workbench
from clues_core.ui.wording import author_name

_AS_APPROVED = "As approved"


def dialect_box() -> str | None:
    chosen = st.selectbox(
        "SQL dialect",
        (_AS_APPROVED, *OFFERED),
        format_func=lambda name: TITLES.get(name, name),
        key="dialect",
        persist_state="session",
    )
    return None if chosen == _AS_APPROVED else chosen


def library_entry(review: Review, dialect: str | None) -> None:
    with st.container(border=True):
        _summary(review)
        with st.container(horizontal=True, vertical_alignment="center"):
            check_buttons(review)
            link_to_run(review.id, "Open")
        check_outcome(review)
        box = st.expander("SQL to copy", key=f"copy-{review.id}", on_change="rerun")
        if box.open:
            with box:
                _sql(review, dialect)
        cohort_box(review, approved_only=True)


def earlier_approvals(question: str) -> None:
    if found := workbench().library.matching(question):
        own = ", with its own concept set" if all(review.approved_set_changes for review in found) else ""
        st.subheader(f"This question has been approved before{own}", anchor=False)
    for review in found:
        with st.container(border=True):
            _summary(review)
            link_to_run(review.id, "Open the approved run")


def _summary(review: Review) -> None:
    assert review.approval
    run = review.run
    text, answer = st.columns([7, 4], gap="medium")
    with text:
        earlier_questions(run.follows)
        st.html(
            f'<p class="clues-body"><b>{escape(run.question)}</b></p>'
            f'<p class="clues-body">{escape(review.approval.interpretation)}</p>'
        )
        if not review.faults:
            set_changes(run.reading_of(review.approval.sample))
            hand_edits(review)
        standing_lines(review)
    if not review.faults:
        with answer:
            sample_result(review.sample(review.approval.sample))
            plain(f"On {data_label(run.data)} · {author_name(run)}", "small")


def _sql(review: Review, dialect: str | None) -> None:
    try:
        st.code(workbench().library.sql(review.id, dialect), language="sql", wrap_lines=True)
    except CluesError as error:
        problem(str(error))
        return
    if dialect and dialect != review.run.dialect:
        plain(f"Translated from {review.run.dialect}. This text has been neither run nor approved.", "small")
