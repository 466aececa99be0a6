"""The planner's second opinion, for the failure that no score can see: consistent and wrong."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from clues_core.authors.planner.planner import Planner
from clues_core.errors import QueryFailed, Refused
from clues_core.records import Draft, Interpretation, Notice, Opinion, Run, Sample, Table
from clues_core.review.answers import answers_of
from clues_core.similarity.results import result_similarity
from clues_core.uncertainty.regimes import AGREE

_ROUTES = 3
_READINGS = 4


@dataclass(frozen=True)
class SecondOpinion:
    planner: Planner
    execute: Callable[[Sample], Sample]

    def prepare(self, draft: Draft) -> list[list[Interpretation]]:
        """The planner's readings for each interpretation. Their first queries run now, while the model writes."""
        found = [self._readings(reading.text, 1) for reading in draft.interpretations]
        proposed = {text for step in draft.rounds for text in step.candidates}
        if not found[0] and draft.interpretations[0].text in proposed:
            # The model's own wording is often beyond the planner when the user's is not.
            found[0] = self._readings(draft.question, _READINGS)
        for readings in found:
            next(self._answers(readings), None)
        return found

    def add_to(self, run: Run, prepared: Sequence[Sequence[Interpretation]]) -> Run:
        readings = []
        for number, (reading, answer, own) in enumerate(
            zip(run.interpretations, answers_of(run), prepared, strict=True), start=1
        ):
            opinion = self._opinion(own, answer.table) if answer.table else None
            notices = []
            if opinion and not opinion.agrees:
                direct = own[0].source == reading.text
                subject = "it" if direct else "the question itself"
                message = (
                    f"For interpretation {number}, the planner reads {subject} too and gets another answer. "
                    "Compare its query with the model's: samples can agree and still be wrong."
                )
                # Where the question is open, the model may have chosen a reading that the planner lacks.
                notices = [Notice(code="planner-disagrees", message=message, note=not direct and len(own) > 1)]
            readings.append(reading.replace(opinion=opinion, notices=(*reading.notices, *notices)))
        return run.replace(interpretations=tuple(readings))

    def _opinion(self, readings: Sequence[Interpretation], majority: Table) -> Opinion | None:
        """Any route will do, since the model may have taken any."""
        first = None
        for text, sample in self._answers(readings):
            if sample.result and result_similarity(sample.result, majority) >= AGREE:
                return Opinion(text=text, sample=sample, agrees=True)
            first = first or Opinion(text=text, sample=sample, agrees=False)
        return first

    def _readings(self, text: str, limit: int) -> list[Interpretation]:
        try:
            # A refusal would search for other wordings, which is slow and which nobody would see.
            return list(self.planner.interpret(text, limit)) if self.planner.reads(text) else []
        except (Refused, QueryFailed):
            return []

    def _answers(self, readings: Sequence[Interpretation]) -> Iterator[tuple[str, Sample]]:
        for reading in readings:
            for written in self.planner.write(reading, _ROUTES):
                if (sample := self.execute(written)).result:
                    yield reading.text, sample
