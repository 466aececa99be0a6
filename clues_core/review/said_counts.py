"""Counts of patients and records in sentences. They are masked when written, and again if the limit has risen."""

import re
from collections.abc import Callable

from clues_core.records import Decision, Notice

CONCEPT_CHOICE = "concept:"  # starts the key of a decision between concepts
_SAID = re.compile(r"(?<![\d,<])(?<!fewer than )(\d[\d,]*) (patient|record)s?\b")
Tells = Callable[[int], bool]  # whether a count would give away one that the run masks
_WITH_COUNTS = (
    "neighbours", "other-tables", "several-concepts", "units", "operators", "record-dates", "reversed-ends",
    "open-ends", "repeated-records", "periods", "repeated-persons", "repeated-deaths", "birth-years", "shifted-dates",
    "unknown-dose",
)  # fmt: skip


def patients_said(count: int, min_cell: int, noun: str = "patient") -> str:
    if 0 < count < min_cell:
        return f"fewer than {min_cell} {noun}s"
    return f"{count:,} {noun}{'s' * (count != 1)}" if count else f"no {noun}s"


def masked_notices(notices: tuple[Notice, ...], min_cell: int, tells: Tells) -> tuple[Notice, ...]:
    return tuple(
        n.replace(message=_masked(n.message, min_cell, tells)) if n.code in _WITH_COUNTS else n for n in notices
    )


def masked_decision(decision: Decision, min_cell: int, tells: Tells) -> Decision:
    if not decision.key.startswith(CONCEPT_CHOICE):
        return decision
    return decision.replace(options=tuple(o.replace(label=_masked(o.label, min_cell, tells)) for o in decision.options))


def _masked(text: str, min_cell: int, tells: Tells) -> str:
    def masked(said: re.Match[str]) -> str:
        count = int(said[1].replace(",", ""))
        if count >= min_cell and tells(count):
            return f"a masked number of {said[2]}s"
        return patients_said(count, min_cell, said[2])

    return _SAID.sub(masked, text)
