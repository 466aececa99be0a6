"""What a recording holds: the model's replies, and no result, so that every number shown is computed afresh."""

from datetime import date

from pydantic import Field

from clues_core.records import Attempt, Draft, Interpretation, Replay, Run, Sample
from clues_core.records.base import Record
from clues_core.settings import MAX_INTERPRETATIONS, MAX_NAME, MAX_QUESTION, MAX_SAMPLES, MAX_TEXT


class RecordedSample(Record):
    attempts: tuple[Attempt, ...] = Field(min_length=1, max_length=3)  # the first try and its repairs


class RecordedReading(Record):
    text: str = Field(min_length=1, max_length=MAX_TEXT)
    samples: tuple[RecordedSample, ...] = Field(min_length=1, max_length=MAX_SAMPLES)


class Recording(Record):
    question: str = Field(min_length=1, max_length=MAX_QUESTION)
    model: str = Field(min_length=1, max_length=MAX_NAME)
    recorded: date
    temperature: float | None
    interpretations: tuple[RecordedReading, ...] = Field(min_length=1, max_length=MAX_INTERPRETATIONS)

    def to_draft(self) -> Draft:
        interpretations = tuple(
            Interpretation(
                text=interpretation.text,
                samples=tuple(Sample(sql=s.attempts[-1].sql, attempts=s.attempts) for s in interpretation.samples),
            )
            for interpretation in self.interpretations
        )
        label = Replay(model=self.model, recorded=self.recorded)
        return Draft(question=self.question, interpretations=interpretations, author="replay", replay=label)

    def to_text(self) -> str:
        return self.model_dump_json(indent=2, exclude_defaults=True) + "\n"


def recording_of(run: Run) -> Recording:
    """Every sample of a model's run, the failed ones too."""
    assert run.model
    return Recording(
        question=run.question,
        model=run.model.name,
        recorded=run.created.date(),
        temperature=run.model.temperature,
        interpretations=tuple(
            RecordedReading(
                text=interpretation.text,
                samples=tuple(RecordedSample(attempts=tuple(map(_kept, s.attempts))) for s in interpretation.samples),
            )
            for interpretation in run.interpretations
        ),
    )


def _kept(attempt: Attempt) -> Attempt:
    """A query's error is found again by running it. That a reply was cut off is not."""
    return attempt.replace(failure=None) if attempt.sql else attempt
