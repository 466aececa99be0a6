"""What a recording holds: the model's replies, and no result, so that every number shown is computed afresh."""

from contextlib import suppress
from datetime import date

from pydantic import Field

from clues_core.records import Attempt, Draft, Interpretation, Replay, Run, Sample
from clues_core.records.base import Record
from clues_core.records.models import Meaning
from clues_core.settings import MAX_INTERPRETATIONS, MAX_NAME, MAX_QUESTION, MAX_SAMPLES, MAX_TEXT


class RecordedSample(Record):
    attempts: tuple[Attempt, ...] = Field(min_length=1, max_length=3)  # the first try and its repairs


class RecordedReading(Record):
    text: str = Field(min_length=1, max_length=MAX_TEXT)
    samples: tuple[RecordedSample, ...] = Field(min_length=1, max_length=MAX_SAMPLES)
    definition: str = ""  # the model's, where the planner could not read the text


class Recording(Record):
    question: str = Field(min_length=1, max_length=MAX_QUESTION)
    model: str = Field(min_length=1, max_length=MAX_NAME)
    recorded: date
    temperature: float | None
    interpretations: tuple[RecordedReading, ...] = Field(min_length=1, max_length=MAX_INTERPRETATIONS)
    meanings: tuple[Meaning, ...] = ()
    other_replies: tuple[str, ...] = ()  # from which the meanings and definitions were taken

    def to_draft(self) -> Draft:
        interpretations = tuple(
            Interpretation(
                text=interpretation.text,
                samples=tuple(Sample(sql=s.attempts[-1].sql, attempts=s.attempts) for s in interpretation.samples),
            )
            for interpretation in self.interpretations
        )
        return Draft(
            question=self.question,
            interpretations=interpretations,
            author="replay",
            replay=Replay(model=self.model, recorded=self.recorded),
            meanings=self.meanings,
            stated=tuple((one.text, one.definition) for one in self.interpretations if one.definition),
        )

    def to_text(self) -> str:
        return self.model_dump_json(indent=2, exclude_defaults=True) + "\n"


def recording_of(run: Run) -> Recording:
    """Every sample of a model's run, the failed ones too."""
    # These bring the planner's grammar, which listing the recordings does not need.
    from clues_core.authors.model.defining import definitions_in
    from clues_core.authors.model.meanings import meanings_in
    from clues_core.llm.conversation import json_in

    assert run.model
    others = {call.purpose: call for call in run.model.calls if call.purpose in ("terms", "define")}
    definitions = definitions_in(others["define"]) if "define" in others else {}
    meanings: tuple[Meaning, ...] = ()
    with suppress(KeyError, ValueError):
        meanings = meanings_in(json_in(others["terms"].reply))
    return Recording(
        question=run.question,
        model=run.model.name,
        recorded=run.created.date(),
        temperature=run.model.temperature,
        interpretations=tuple(
            RecordedReading(
                text=interpretation.text,
                samples=tuple(RecordedSample(attempts=tuple(map(_kept, s.attempts))) for s in interpretation.samples),
                definition=definitions.get(number, ""),
            )
            for number, interpretation in enumerate(run.interpretations, start=1)
        ),
        meanings=meanings,
        other_replies=tuple(call.reply for call in others.values()),
    )


def _kept(attempt: Attempt) -> Attempt:
    """A query's error is found again by running it. That a reply was cut off is not."""
    return attempt.replace(failure=None) if attempt.sql else attempt
