"""Lists of runs and jobs, each row with a link to its review."""

from collections.abc import Sequence
from html import escape
from typing import Any, TypeVar

import streamlit as st

from clues_core.records import Job, RunSummary
from clues_core.records.base import Saved
from clues_core.review.timeline import status_name
from clues_core.ui.panels.text import badge, plain, regime_badge
from clues_core.ui.routes import link_to_run
from clues_core.ui.session import workbench
from clues_core.ui.wording import author_name, moment, shorten

PAGE = 10  # rows of a list that is read from the store a page at a time
_PER_PAGE = 15
Item = TypeVar("Item")


def one_page(items: Sequence[Item], key: str) -> Sequence[Item]:
    starts = range(0, len(items), _PER_PAGE)
    if len(starts) < 2:
        return items
    labels = {start: f"{start + 1} to {min(start + _PER_PAGE, len(items))} of {len(items)}" for start in starts}
    start = st.selectbox("Showing", list(labels), format_func=labels.__getitem__, key=key, width=200)
    return items[start : start + _PER_PAGE]


def search_box(page: str, label: str = "Search", **options: Any) -> str:
    """Each page keeps its own words. A box that is bound to the URL would take them along to the next page."""
    kept = f"search-{page}"

    def typed() -> None:
        st.session_state[kept] = st.session_state["search"]
        st.query_params.pop("search", None)

    words: str = st.query_params.get("search") or st.session_state.get(kept, "")
    st.session_state.update({"search": words, kept: words})
    if words and "search" not in st.query_params:
        st.query_params["search"] = words
    options.setdefault("placeholder", "Words of the question")
    st.text_input(label, key="search", on_change=typed, **options)
    return words.strip()


def saved_row(saved: Saved, progress: str) -> bool:
    """True when it is to be opened."""
    with st.container(horizontal=True, vertical_alignment="center", border=True):
        plain(f"{saved.name} · {progress} · {moment(saved.created)}")
        return st.button("Open", key=f"open-{saved.id}")


def page_start(name: str, query: object, size: int | None = None) -> int:
    """How many rows to skip. Another query starts from the top, and a list that shrank from its last page."""
    last, start = st.session_state.get(f"{name}-page", (query, 0))
    start = 0 if last != query else start if size is None else min(start, max(size - 1, 0) // PAGE * PAGE)
    st.session_state[f"{name}-page"] = query, start
    return int(start)


def page_turner(name: str, *, more: bool) -> None:
    query, start = st.session_state[f"{name}-page"]
    if start or more:
        with st.container(horizontal=True, key="page-turner"):
            for label, step, possible in (("Previous page", -PAGE, start), ("Next page", PAGE, more)):
                turned = {f"{name}-page": (query, start + step)}
                st.button(label, disabled=not possible, on_click=st.session_state.update, args=(turned,))


def run_title(run: RunSummary) -> str:
    """HTML of the question, under those that it follows up."""
    earlier = " → ".join(_in_a_line(question, 150) for question in workbench().queue.followed(run.id))
    return f'<p class="clues-small">Follows: {earlier}</p>' * bool(earlier) + _title(run.question)


def run_row(run: RunSummary) -> None:
    details = f"{moment(run.created)} · {author_name(run)}{' · refines an earlier run' if run.parent else ''}"
    _row(run.id, run_title(run), details, f"{regime_badge(run.regime)} {badge(status_name(run))}")


def job_row(job: Job) -> None:
    details = f"{job.draft.replay.label} · {job.message}" if job.draft.replay else job.message
    _row(job.id, _title(job.draft.question), details, badge(job.state.capitalize()))


def _title(question: str) -> str:
    return f'<p class="clues-body"><b>{_in_a_line(question, 300)}</b></p>'


def _in_a_line(question: str, length: int) -> str:
    return escape(shorten(" ".join(question.split()), length))


def _row(run_id: str, title: str, details: str, badges: str) -> None:
    with st.container(border=True):
        text, state, link = st.columns([6, 4, 1.2], vertical_alignment="center")
        text.html(f'{title}<p class="clues-small">{escape(details)}</p>')
        state.html(badges)
        with link:
            link_to_run(run_id, "Open")
