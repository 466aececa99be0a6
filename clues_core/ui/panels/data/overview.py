"""What the connected database holds, and its quirks."""

from collections.abc import Iterable, Sequence
from typing import Any

import streamlit as st

from clues_core.jobs.runner import Task
from clues_core.records import Cell
from clues_core.records.sources import Overview, Quirk
from clues_core.ui.panels.text import callout, plain, problem


def finished(task: Task[Any], label: str, *, can_cancel: bool = False) -> bool:
    """True if it has a result. Otherwise draws its progress or its error."""
    task.wait(0.3)  # quick work needs no progress bar
    if task.running:
        _progress(task, label, can_cancel)
        return False
    if task.error:
        problem(task.error)
    return not task.error


@st.fragment(run_every=1)
def _progress(task: Task[Any], label: str, can_cancel: bool) -> None:
    if not task.running:
        st.rerun()
    with st.container(border=True):
        st.progress(task.share, label)
        plain(task.message, "small")
        st.caption("You can leave or reload this page. The work goes on.")
        if can_cancel:
            st.button("Cancel", key=f"cancel-{label}", icon=":material/stop:", on_click=task.cancel)


def count(cell: Cell) -> str:
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


def facts_panel(found: Overview) -> None:
    dates = f"{found.first_date:%d %b %Y} to {found.last_date:%d %b %Y}" if found.first_date else "None"
    facts = {
        "Source": found.name,
        "Persons": "No person table" if found.persons is None else count(found.persons),
        "Records from": dates,
        "CDM version": found.cdm_version or "Not stated",
        "Vocabulary": found.vocabulary or "Not stated",
    }
    with st.container(border=True, horizontal=True, gap="large"):
        for label, value in facts.items():
            with st.container(width="content", gap=None):
                plain(label, "small")
                plain(value)


def tables_panel(sizes: Iterable[tuple[str, Cell]]) -> None:
    by_name = dict(sizes)
    rows = [{"Table": table, "Rows": count(size)} for table, size in by_name.items() if size]
    if rows:
        st.dataframe(rows, height="content", column_config={"Rows": st.column_config.TextColumn(alignment="right")})
    if empty := [table for table, size in by_name.items() if not size]:
        plain(f"Empty: {', '.join(empty)}.", "small")


def quirks_panel(quirks: Sequence[Quirk]) -> None:
    if not quirks:
        callout("The checks found no missing table, unmapped record, impossible date or mix of units.", "good", "None.")
    for quirk in quirks:
        where = "; ".join(f"{count(rows)} in {table}" for table, rows in quirk.counts)
        text = f"{quirk.effect} {quirk.unit.capitalize()}: {where}." if where else quirk.effect
        callout(
            text, "warning" if quirk.checked else "problem", f"{'' if quirk.checked else 'Not checked: '}{quirk.title}."
        )
