"""Counts of patients in sentences about concepts. They are masked when written, and again if the limit has risen."""

import re

from clues_core.records import Decision, Notice

CONCEPT_CHOICE = "concept:"  # starts the key of a decision between concepts
_SAID = re.compile(r"(?<![\d,<])(?<!fewer than )(\d[\d,]*) patients?\b")
_ABOUT_CONCEPTS = ("neighbours", "other-tables", "several-concepts")


def patients_said(count: int, min_cell: int) -> str:
    if 0 < count < min_cell:
        return f"fewer than {min_cell} patients"
    return f"{count:,} patient{'s' * (count != 1)}" if count else "no patients"


def masked_notices(notices: tuple[Notice, ...], min_cell: int) -> tuple[Notice, ...]:
    return tuple(n.replace(message=_masked(n.message, min_cell)) if n.code in _ABOUT_CONCEPTS else n for n in notices)


def masked_decision(decision: Decision, min_cell: int) -> Decision:
    if not decision.key.startswith(CONCEPT_CHOICE):
        return decision
    return decision.replace(options=tuple(o.replace(label=_masked(o.label, min_cell)) for o in decision.options))


def _masked(text: str, min_cell: int) -> str:
    return _SAID.sub(lambda said: patients_said(int(said[1].replace(",", "")), min_cell), text)
