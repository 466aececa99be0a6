"""The design diagram of a definition, or of rival ones with what sets them apart."""

from collections.abc import Sequence

import streamlit as st

from clues_core.cohort.describe.diagram import Days
from clues_core.cohort.describe.drawing import draw, rows_of, stylesheet
from clues_core.records import Definition
from clues_core.ui.panels.text import interpretation_badge


def design_panel(definitions: Sequence[Definition | None], most_rows: int | None = None) -> None:
    """Nothing without an index. It starts folded where it has no window to show, or more than `most_rows`."""
    if rows := rows_of(definitions):
        timed = any(row.band.parts or row.band.days not in (None, Days(), Days(0, 0)) for row in rows)
        with st.expander("Design diagram", expanded=timed and len(rows) <= (most_rows or len(rows))):
            st.html(f"<div><style>{stylesheet()}</style>{draw(rows, interpretation_badge)}</div>")
