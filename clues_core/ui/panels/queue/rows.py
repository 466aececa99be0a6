"""The queue's filters and rows, and the bar that leads from one review to the next."""

from functools import partial
from html import escape
from typing import Literal

import streamlit as st

from clues_core.records import QueueFilter, QueueGroup, Review, RunSummary
from clues_core.review.transitions import same_person
from clues_core.ui.identity import current_actor
from clues_core.ui.panels.acting import act, refusal
from clues_core.ui.panels.listing import run_title, search_box
from clues_core.ui.panels.text import badge, regime_badge
from clues_core.ui.routes import link_to_run, open_run, page
from clues_core.ui.session import workbench
from clues_core.ui.wording import author_name, moment, shorten

_GROUPS: dict[str, QueueGroup | None] = {
    "All that wait": None,
    "Stale approvals": "stale",
    "Regime IV": "IV",
    "Regime III": "III",
    "No regime": "no-regime",
    "Warnings and follow-ups": "flagged",
    "Spot checks": "spot-check",
    "Returned to the asker": "returned",
}
_CLAIMS = ("Claimed or not", "Unclaimed", "Claimed by me")
_KEPT = "queue-filter"  # so that "Next" on a review stays within what the queue page showed


def filters() -> QueueFilter:
    words, group, claim = st.columns([3, 2, 2])
    with words:
        search = search_box("queue")
    chosen = group.selectbox("Show", list(_GROUPS), key="show", bind="query-params")
    holder = claim.selectbox("Claims", _CLAIMS, key="claims", bind="query-params")
    # Somebody without a name has claimed nothing.
    claimed_by = dict(zip(_CLAIMS, (None, "", current_actor().name or "(nobody)"), strict=True))[holder]
    only = QueueFilter(search=search, group=_GROUPS[chosen], claimed_by=claimed_by)
    st.session_state[_KEPT] = only
    return only


def queue_row(run: RunSummary) -> None:
    with st.container(border=True):
        text, state, steps = st.columns([8, 2.2, 2.2], vertical_alignment="center")
        text.html(
            f"{run_title(run)}"
            f'<p class="clues-body">{escape(shorten(run.reason, 400))}</p>'
            f'<p class="clues-small">{moment(run.created)} · {escape(author_name(run))}</p>'
        )
        claim = badge(f"Claimed by {run.claimed_by}") if run.claimed_by else ""
        state.html(f"{badge('Stale') if run.status == 'stale' else regime_badge(run.regime)} {claim}")
        with steps.container(horizontal=True, vertical_alignment="center", horizontal_alignment="right"):
            _claim_button(run.id, run.claimed_by)
            link_to_run(run.id, "Open", view="Approval")


def queue_bar(review: Review) -> None:
    claimable = (review.is_open and review.status == "needs-review") or review.claimed_by
    if not (claimable or (_KEPT in st.session_state and review.decision)):
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        st.page_link(page("queue"), label="Queue", icon=":material/arrow_back:")
        st.space("stretch")
        if review.claimed_by:
            st.html(badge(f"Claimed by {review.claimed_by}"), width="content")
        if claimable:
            _claim_button(review.id, review.claimed_by)
        next_button(review)
    refusal("claim")


def next_button(review: Review, *, decided: bool = False) -> None:
    after = partial(workbench().queue.after, review.id, current_actor().name)
    within = after(st.session_state.get(_KEPT))
    following = within or after()
    if following or not decided or _KEPT in st.session_state:
        label = "Next in the queue" if within else "Next, outside the filter" if following else _none_left(review)
        kind: Literal["primary", "secondary"] = "primary" if decided else "secondary"
        if st.button(label, f"next-{kind}", type=kind, icon=":material/skip_next:", disabled=not following):
            open_run(following or review.id, "Approval")


def _none_left(review: Review) -> str:
    others = [run for run in workbench().queue.waiting(limit=2) if run.id != review.id]
    return "The rest wait for others" if others else "Nothing else waits"


def _claim_button(run_id: str, holder: str | None) -> None:
    decisions, mine = workbench().decisions, bool(holder and same_person(holder, current_actor().name))

    def step(name: str, verified: bool) -> Review:
        if mine:
            return decisions.release(run_id, name, verified=verified)
        return decisions.claim(run_id, name, take_over=bool(holder), verified=verified)

    label = "Release" if mine else "Take over" if holder else "Claim"
    st.button(label, key=f"{label}-{run_id}", on_click=act, args=("claim", step))
