"""Under the verdict: each flaw with its mend, and each open decision that no interpretation tries."""

import streamlit as st

from clues_core.records import Review
from clues_core.review.design import otherwise, told_flaws
from clues_core.ui.panels.text import callout
from clues_core.ui.session import start_run, workbench


def flaws(review: Review, interpretation: int | None = None) -> None:
    """Those that send the run to review, or else the notes on one rival reading."""
    for heading, text, flaw in told_flaws(review.run):
        if (flaw.interpretation if flaw.note else None) == interpretation:
            title, number = f"{flaw.title}." if flaw.note else heading, review.run.flaws.index(flaw)
            if _offered(title, text, "Run it mended", f"mend-{number + 1}", flaw.note):
                with st.spinner("Mending"):
                    draft = workbench().mend(review.id, number)
                start_run(draft.id)


def untried(review: Review) -> None:
    for option in review.run.untried:
        if _offered(option.question, otherwise(option), "Run it that way", f"untried-{option.key}", note=True):
            start_run(workbench().evidence.choose(review.id, 0, option.key, option.value).id)


def _offered(title: str, text: str, action: str, key: str, note: bool) -> bool:
    with st.container(horizontal=True, vertical_alignment="center", key=f"offer-{key}"):
        callout(text, "note" if note else "warning", title)
        return st.button(action, key=key, type="secondary" if note else "primary")
