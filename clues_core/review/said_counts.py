"""Counts of patients in sentences about concepts. They are masked when written, and again if the limit has risen."""

import re
from collections.abc import Callable

from clues_core.records import Decision, Notice

CONCEPT_CHOICE = "concept:"  # starts the key of a decision between concepts
_SAID = re.compile(r"(?<![\d,<])(?<!fewer than )(\d[\d,]*) patients?\b")
Tells = Callable[[int], bool]  # whether a count would give away one that the run masks
_ABOUT_CONCEPTS = ("neighbours", "other-tables", "several-concepts")


def patients_said(count: int, min_cell: int) -> str:
    if 0 < count < min_cell:
        return f"fewer than {min_cell} patients"
    return f"{count:,} patient{'s' * (count != 1)}" if count else "no patients"


def masked_notices(notices: tuple[Notice, ...], min_cell: int, tells: Tells) -> tuple[Notice, ...]:
    return tuple(
        n.replace(message=_masked(n.message, min_cell, tells)) if n.code in _ABOUT_CONCEPTS else n for n in notices
    )


def masked_decision(decision: Decision, min_cell: int, tells: Tells) -> Decision:
    if not decision.key.startswith(CONCEPT_CHOICE):
        return decision
    return decision.replace(options=tuple(o.replace(label=_masked(o.label, min_cell, tells)) for o in decision.options))


def _masked(text: str, min_cell: int, tells: Tells) -> str:
    def masked(said: re.Match[str]) -> str:
        count = int(said[1].replace(",", ""))
        return "a masked number of patients" if count >= min_cell and tells(count) else patients_said(count, min_cell)

    return _SAID.sub(masked, text)
