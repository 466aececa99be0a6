"""The pages, grouped by task, and the links between them."""

import streamlit as st
from streamlit.navigation.page import Page

from clues_core.ui.location import APP_FOLDER

_PAGES = {
    "ask": ("Ask", ":material/chat_bubble:"),
    "assess": ("Assess SQL", ":material/code:"),
    "batch": ("Batch", ":material/list_alt:"),
    "queue": ("Queue", ":material/inbox:"),
    "review": ("Review", ":material/fact_check:"),
    "library": ("Library", ":material/verified:"),
    "runs": ("Runs", ":material/history:"),
    "method": ("Method", ":material/school:"),
    "vagueness": ("Vagueness", ":material/blur_on:"),
    "evaluation": ("Evaluation", ":material/monitoring:"),
    "data": ("Data", ":material/database:"),
    "definitions": ("Definitions", ":material/dictionary:"),
    "settings": ("Settings", ":material/tune:"),
}
_TASKS = {
    "Start": ("ask", "assess", "batch"),
    "Decide": ("queue", "review", "library", "runs"),
    "Understand": ("method", "evaluation", "vagueness"),
    "Set up": ("data", "definitions", "settings"),
}


def page(name: str) -> Page:
    title, icon = _PAGES[name]
    return st.Page(APP_FOLDER / "pages" / f"{name}.py", title=title, icon=icon, default=name == "ask")


def menu() -> dict[str, list[Page]]:
    return {task: [page(name) for name in names] for task, names in _TASKS.items()}


def link_to_run(run_id: str, label: str, icon: str = ":material/arrow_forward:", *, view: str = "") -> None:
    """`view` is the part of the review that opens."""
    st.page_link(page("review"), label=label, icon=icon, query_params=_address(run_id, view))


def open_run(run_id: str, view: str = "") -> None:
    st.switch_page(page("review"), query_params=_address(run_id, view))


def _address(run_id: str, view: str) -> dict[str, str]:
    return {"run": run_id, "view": view} if view else {"run": run_id}


def form_address(draft_id: str, index: int) -> str:
    """What "form" holds in the URL while this interpretation is open in the Ask page's form."""
    return f"{draft_id}.{index + 1}"
