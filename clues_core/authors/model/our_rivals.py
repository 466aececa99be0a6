"""The decisions that the workbench finds open in a question, whatever the model thinks of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from clues_core.authors.planner.planner import Planner
from clues_core.errors import QueryFailed, Refused
from clues_core.records import Interpretation, Notice, Run

_CODE = "left-open"
# Unread words of this kind may be what settles a decision.
_SETTLING = re.compile(
    r"(?i)\b(first|last|latest|earliest|any|ever|when|before|after|within|during|day|date|time|now|current\w*)\b"
)


def readings_of(planner: Planner, text: str, limit: int) -> tuple[Interpretation, ...]:
    try:
        # A refusal would search for other wordings, which is slow and which nobody would see.
        return planner.interpret(text, limit) if planner.reads(text) else ()
    except (Refused, QueryFailed):
        return ()


@dataclass(frozen=True)
class OurRivals:
    planner: Planner
    readings: tuple[Interpretation, ...]
    whole: bool  # whether every word was read; if not, the readings would answer another question

    @classmethod
    def of(cls, planner: Planner, question: str, limit: int) -> "OurRivals":
        if readings := readings_of(planner, question, max(limit, 2)):
            return cls(planner, readings, whole=True)
        try:
            closest = planner.closest(question)
        except (Refused, QueryFailed):
            closest = None
        if closest and not _SETTLING.search(" ".join(closest.words)):
            readings = readings_of(planner, closest.text, 2)
        return cls(planner, readings, whole=False)

    def beside(self, texts: Sequence[str], limit: int) -> list[str]:
        """The readings for the places that the model left. Its favourite is likeliest to be our first already."""
        if not self.whole or len(self.readings) < 2 or len(texts) >= limit:
            return []
        taken = {own.definition for text in texts for own in readings_of(self.planner, text, 1)}
        first, *others = self.readings
        return [own.text for own in (*others, first) if own.definition not in taken][: limit - len(texts)]

    def notices(self) -> Iterator[Notice]:
        if len(self.readings) > 1:
            labels = " ".join(dict.fromkeys(d.label for d in self.readings[0].decisions if d.open))
            part = "the question" if self.whole else "the part of the question that it can read"
            yield Notice(code=_CODE, message=f"The workbench finds this open in {part}: {labels}", note=True)


def unheeded(notice: Notice, run: Run, *, chosen: bool) -> Notice:
    """An open decision is a warning once the scores call the question clear, unless a person has `chosen`."""
    if notice.code != _CODE or chosen or run.assessment.placement.regime not in ("I", "III"):
        return notice
    return notice.replace(message=f"{notice.message} The run's readings do not set its options apart.", note=False)
