"""Beside a query: what it does, the size of its steps, and the patients that it shares with another."""

from html import escape

import streamlit as st

from clues_core.errors import CluesError
from clues_core.records import Review, Sample
from clues_core.records.sql_evidence import Overlap, Shown, StepCounts
from clues_core.ui.panels.text import plain, problem
from clues_core.ui.session import workbench


def sql_summary(sample: Sample) -> None:
    if (summary := sample.summary) is None:
        return
    lines = {
        "Unit": (summary.unit,),
        "Records": summary.concepts,
        "Windows": summary.windows,
        "Filters": summary.filters,
        "Tables": (", ".join(summary.tables),),
    }
    rows = "".join(
        f"<tr><th>{name}</th><td>{'<br>'.join(map(escape, texts))}</td></tr>"
        for name, texts in lines.items()
        if any(texts)
    )
    st.html(f'<b>What this SQL does</b><table class="clues-summary">{rows}</table>')


def overlap_panel(review: Review, left: str, right: str) -> None:
    inspection = workbench().inspection
    try:
        if reason := inspection.why_no_overlap(review.id, left, right):
            plain(f"The overlap of patients cannot be derived. {reason}", "small")
        elif requested("Count the patients they share", f"overlap-{review.id}-{left}-{right}"):
            with st.spinner("Comparing the patients…"):
                _overlap(inspection.overlap(review.id, left, right))
    except CluesError as error:
        problem(str(error))


def steps_panel(review: Review, label: str, place: str) -> None:
    """`place` tells apart two panels of one sample on a page."""
    inspection = workbench().inspection
    try:
        if reason := inspection.why_no_steps(review.id, label):
            plain(reason, "small")
        elif requested("Count each step", f"steps-{review.id}-{label}", place):
            with st.spinner("Counting the steps…"):
                _steps(inspection.steps(review.id, label))
    except CluesError as error:
        problem(str(error))


def requested(label: str, name: str, place: str = "") -> bool:
    """The button gives way to its result, and stays away."""
    asked: set[str] = st.session_state.setdefault("inspections", set())
    if name not in asked:
        st.button(label, key=f"{name}-{place}", on_click=asked.add, args=(name,))
    return name in asked


def _count(count: Shown | None) -> str:
    return "–" if count is None else f"{count:,}" if isinstance(count, int) else escape(count)


def _overlap(found: Overlap) -> None:
    if found.reason:
        plain(f"The overlap of patients cannot be derived. {found.reason}", "small")
        return
    cells = {"only in the left": found.only_left, "in both": found.both, "only in the right": found.only_right}
    figures = "".join(f"<div><b>{_count(count)}</b> {name}</div>" for name, count in cells.items())
    st.html(f'<b>Patients</b><div class="clues-overlap">{figures}</div>')
    if isinstance(found.both, str):
        plain("A small count is involved. All three are masked, since any one of them would give it away.", "small")


def _steps(found: StepCounts) -> None:
    rows = "".join(
        f'<tr><td>{escape(step.name)} <span class="clues-small">{escape(step.reason)}</span></td>'
        f"<td>{_count(step.rows)}</td><td>{_count(step.persons)}</td></tr>"
        for step in found.steps
    )
    st.html(f'<table class="clues-steps"><tr><th>Step</th><th>Rows</th><th>Persons</th></tr>{rows}</table>')
    masked = any(isinstance(count, str) for step in found.steps for count in (step.rows, step.persons))
    note = " A count is masked where it is small, or where subtraction would give a small one." * masked
    plain(f"Each step is counted by itself, so a later one need not be part of an earlier one.{note}", "small")
