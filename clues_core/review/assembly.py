"""Puts a saved run and its events together for a reader."""

from collections.abc import Sequence

from clues_core.records import Event, Review, Run
from clues_core.review.answers import answers_of
from clues_core.review.design import masked_design
from clues_core.review.disclosure import Beside, disclose
from clues_core.review.transitions import standing_of
from clues_core.review.verdict import verdict_of
from clues_core.settings import Settings


def review_of(
    run: Run, events: Sequence[Event], faults: Sequence[str], children: Sequence[str], settings: Settings
) -> Review:
    # First, so that nothing below is made from a small cell.
    if run.flaws or run.untried:
        run = masked_design(run, Beside.run(run, settings.min_cell))
    run = disclose(run, settings.min_cell, patient_rows=settings.patient_rows)
    standing = standing_of(run, events, faults)
    return Review(
        **dict(standing),
        run=run,
        verdict=verdict_of(run, standing),
        answers=answers_of(run),
        events=tuple(events),
        last_event=events[-1].seq if events else 0,
        children=tuple(children),
    )
