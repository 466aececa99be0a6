"""A form for SQL that was written elsewhere."""

from typing import Any

import streamlit as st

from clues_core.sql.proposal import TITLES
from clues_core.ui.panels.text import interpretation_badge, problem

_DIALECTS = {"": "Tell from the SQL"} | TITLES | {"tsql": "SQL Server or OHDSI SQL"}
_EXAMPLE = {
    "pasted-question": "How many patients have a recorded condition?",
    "pasted-text-0": "Distinct patients with at least one condition record",
    "pasted-sql-0-0": "SELECT COUNT(DISTINCT person_id) AS patients\nFROM condition_occurrence",
    "pasted-sql-0-1": "SELECT COUNT(*) AS patients\nFROM person\n"
    "WHERE person_id IN (SELECT person_id FROM condition_occurrence)",
    "pasted-sql-0-2": "SELECT COUNT(person_id) AS patients\nFROM condition_occurrence",
}


def pasted_document() -> dict[str, Any] | None:
    """Draws the form and once it is sent returns it as the input of `assess`. Empty boxes are left out."""
    counts: list[int] = st.session_state.setdefault("pasted-counts", [2])
    left, right = st.columns([3, 1])
    question = left.text_input("The question", key="pasted-question", persist_state="session")
    dialect = right.selectbox(
        "SQL dialect", list(_DIALECTS), format_func=_DIALECTS.__getitem__, key="pasted-dialect", persist_state="session"
    )
    interpretations = [_interpretation(index, counts) for index in range(len(counts))]
    with st.container(horizontal=True):
        sent = st.button("Run and review", key="run-pasted", type="primary", icon=":material/play_arrow:")
        st.button("Add an interpretation", icon=":material/add:", on_click=counts.append, args=(2,))
        st.button("Fill in an example", type="tertiary", on_click=_fill_example)
    filled = [entry for entry in interpretations if entry["text"] or entry["sql"]]
    if len(filled) == 1 and not filled[0]["text"]:
        filled[0]["text"] = question
    if sent and (gap := _gap(question, interpretations, filled)):
        problem(gap)
    elif sent:
        return {"question": question, "dialect": dialect or None, "interpretations": filled}
    return None


def _gap(question: str, interpretations: list[dict[str, Any]], filled: list[dict[str, Any]]) -> str:
    """In the form's own words, where the workbench would name a field of the JSON."""
    if not question.strip():
        return "Type the question that the SQL answers, or fill in an example."
    for entry in filled or interpretations[:1]:
        number = interpretations.index(entry) + 1
        if not entry["sql"]:
            return f"Interpretation {number} has no SQL. Paste at least one query."
        if not entry["text"]:
            return f"Say what interpretation {number} takes the question to mean."
    return ""


def _interpretation(index: int, counts: list[int]) -> dict[str, Any]:
    with st.container(border=True):
        st.html(interpretation_badge(index))
        text = st.text_input("What it takes the question to mean", key=f"pasted-text-{index}", persist_state="session")
        queries = []
        width = min(counts[index], 3)
        for first in range(0, counts[index], width):
            for place, column in zip(range(first, counts[index]), st.columns(width), strict=False):
                name, key = f"SQL query {index + 1}.{place + 1}", f"pasted-sql-{index}-{place}"
                queries.append(column.text_area(name, key=key, height=130, persist_state="session"))
        more = (index, counts[index] + 1)
        st.button("Add a query", key=f"more-{index}", icon=":material/add:", on_click=counts.__setitem__, args=more)
    return {"text": text.strip(), "sql": [sql for sql in queries if sql.strip()]}


def _fill_example() -> None:
    st.session_state.update({**_EXAMPLE, "pasted-counts": [3], "pasted-dialect": "duckdb"})
