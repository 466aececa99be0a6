"""Carries the mend of one design flaw to every interpretation of a run."""

import threading

from clues_core.authors.planner.planner import OF_WORDING
from clues_core.evidence.design.checks import with_flaws
from clues_core.evidence.design.data import Data
from clues_core.evidence.design.measuring import Results
from clues_core.omop.database import Database
from clues_core.records import Interpretation, Notice, Run
from clues_core.records.design import Flaw

# The notices on how the question was read, which a definition alone does not give again.
_OF_READING = (*OF_WORDING, "named-cohort", "unused-set")


def mended_readings(run: Run, check: str, database: Database) -> tuple[Interpretation, ...]:
    """Those with a definition. Where the mend makes two the same, the first stays."""
    data, kept = database.built(Data), {}
    for index, reading in enumerate(run.interpretations):
        if reading.definition:
            flaw = _flaw_of(run, index, check, data)
            definition = flaw.mended if flaw else reading.definition
            if definition not in kept:
                kept[definition] = _as_read(data.planner.changed(reading, definition, {}), reading)
    first, *others = map(_among_rivals, kept.values()) if len(kept) > 1 else kept.values()
    return first.replace(notices=(*first.notices, *_left_out(run))), *others


def _as_read(mended: Interpretation, original: Interpretation) -> Interpretation:
    kept = (notice for notice in original.notices if notice.code in _OF_READING)
    return mended.replace(notices=tuple(dict.fromkeys((*kept, *mended.notices))))


def _left_out(run: Run) -> tuple[Notice, ...]:
    """The ambiguity that the mended interpretations do not show."""
    lost = "An interpretation of the earlier run has no definition to mend, so it is left out of this one: "
    messages = [lost + reading.text for reading in run.interpretations if not reading.definition]
    messages += [f"Left open, and moving the answer before the mend: “{one.question}”" for one in run.untried]
    return tuple(Notice(code="left-open", message=message, note=True) for message in messages)


def _among_rivals(reading: Interpretation) -> Interpretation:
    """Without the note that it adds no other reading."""
    return reading.replace(notices=tuple(n for n in reading.notices if n.code != "ambiguity-not-measured"))


def _flaw_of(run: Run, index: int, check: str, data: Data) -> Flaw | None:
    if known := next((flaw for flaw in run.flaws if (flaw.interpretation, flaw.check) == (index, check)), None):
        return known
    # A run does not look in rivals for a flaw that it has found. Any move counts, so that like is compared with like.
    results = Results(run.replace(interpretations=()), data, threading.Event())  # the run's own results are masked
    alone = with_flaws(run.replace(interpretations=(run.interpretations[index],)), data, results, material=0)
    return next((flaw for flaw in alone.flaws if flaw.check == check), None)
