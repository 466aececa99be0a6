"""The planner's second opinion, for the failure that no score can see: consistent and wrong."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from clues_core.authors.model.our_rivals import readings_of
from clues_core.authors.planner.planner import Planner
from clues_core.records import Draft, Interpretation, Notice, Opinion, Run, Sample, Table
from clues_core.review.answers import answers_of
from clues_core.settings import MAX_QUESTION
from clues_core.similarity.results import result_similarity
from clues_core.uncertainty.regimes import AGREE

State = Callable[[Mapping[int, str]], Mapping[int, str]]  # the model's definitions of interpretations, by number

_ROUTES = 3
_READINGS = 4
_SUBJECTS = {
    "interpretation": "the planner reads it too and gets another answer",
    "question": "the planner reads the question itself too and gets another answer",
    "definition": "the model's own definition, compiled by the planner, gives another answer than its SQL",
}


@dataclass(frozen=True)
class Basis:
    """What the planner read in order to check one interpretation."""

    of: Literal["interpretation", "question", "definition"] = "interpretation"
    readings: Sequence[Interpretation] = ()
    lack: str = "The planner cannot read it."  # why there are no readings


@dataclass(frozen=True)
class SecondOpinion:
    planner: Planner
    execute: Callable[[Sample], Sample]

    def prepare(self, draft: Draft, state: State | None = None) -> list[Basis]:
        """The less a basis owes to the model, the sooner it is taken. Its first query runs while the model writes."""
        texts = dict(enumerate((reading.text for reading in draft.interpretations), start=1))
        found = {n: Basis("interpretation", readings_of(self.planner, text, 1)) for n, text in texts.items()}
        if not found[1].readings and any(texts[1] in step.candidates for step in draft.rounds):
            # The model's own wording is often beyond the planner when the user's is not.
            found[1] = Basis("question", readings_of(self.planner, draft.question, _READINGS))
        wanted = {n: text for n, text in texts.items() if len(found[n].readings) != 1}
        if state and wanted:
            wordings = state(wanted)
            for n in wanted:
                wording = wordings.get(n, "")
                if 0 < len(wording) <= MAX_QUESTION and (readings := readings_of(self.planner, wording, _READINGS)):
                    found[n] = Basis("definition", readings)
                elif not found[n].readings:
                    why = "nor the model's definition of it" if wording else "and the model gave no definition of it"
                    found[n] = Basis(lack=f"The planner cannot read it, {why}.")
        for basis in found.values():
            next(self._answers(basis.readings), None)
        return list(found.values())

    def add_to(self, run: Run, prepared: Sequence[Basis]) -> Run:
        readings = []
        for number, (reading, answer, basis) in enumerate(
            zip(run.interpretations, answers_of(run), prepared, strict=True), start=1
        ):
            opinion = self._opinion(basis, answer.table) if answer.table else None
            notices = []
            if opinion and not opinion.agrees:
                message = (
                    f"For interpretation {number}, {_SUBJECTS[basis.of]}. "
                    "Compare their SQL: queries can agree and still be wrong."
                )
                # Where the question is open, the model may have chosen a reading that the planner lacks.
                note = basis.of == "question" and len(basis.readings) > 1
                notices = [Notice(code="planner-disagrees", message=message, note=note)]
            readings.append(reading.replace(opinion=opinion, notices=(*reading.notices, *notices)))
        return run.replace(interpretations=tuple(readings))

    def _opinion(self, basis: Basis, majority: Table) -> Opinion | None:
        """Any route will do, since the model may have taken any."""
        first = None
        for text, sample in self._answers(basis.readings):
            agrees = _same(sample, majority)
            opinion = Opinion(text=text, sample=sample, agrees=agrees, stated=basis.of == "definition")
            if agrees:
                return opinion
            first = first or opinion
        return first

    def _answers(self, readings: Sequence[Interpretation]) -> Iterator[tuple[str, Sample]]:
        for reading in readings:
            for written in self.planner.write(reading, _ROUTES):
                if (sample := self.execute(written)).result:
                    yield reading.text, sample

    def defined(self, reading: Interpretation, candidates: Sequence[Interpretation]) -> Interpretation:
        """With the one definition that gives the answer of every sample, since any of them may be approved."""
        tables = [sample.result for sample in reading.samples if sample.result]
        if not tables or (reading.opinion and not reading.opinion.agrees):
            return reading
        for own in candidates:
            sample = self.execute(self.planner.write(own, 1)[0])  # the route that the evidence takes
            if all(_same(sample, table) for table in tables):
                return reading.replace(
                    definition=own.definition, source=own.source, rivals=own.rivals, decisions=own.decisions
                )
        return reading


def _same(sample: Sample, table: Table) -> bool:
    return sample.result is not None and result_similarity(sample.result, table) >= AGREE
