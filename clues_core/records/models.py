"""What was asked of a model, and what it cost."""

from datetime import date
from typing import Literal

from clues_core.records.base import Record

Purpose = Literal[
    "interpret", "sql", "repair", "judge-interpretations", "verbalise", "judge-answers", "answer", "test",
    "terms", "define", "definition", "reword",
]  # fmt: skip


class Message(Record):
    role: Literal["system", "user", "assistant"]
    text: str


class Call(Record):
    """One completed exchange. It holds no key."""

    purpose: Purpose
    label: str = ""  # the sample or round that it served
    model: str
    endpoint: str
    messages: tuple[Message, ...]
    reply: str
    ending: Literal["stop", "length", "filtered"] = "stop"
    temperature: float | None = None  # None where the endpoint refused it
    adjustments: tuple[str, ...] = ()  # how the request was changed after refusals
    requests: int = 1  # with the ones that were refused or failed
    input_tokens: int | None = None  # None where the endpoint does not say
    output_tokens: int | None = None
    seconds: float = 0.0

    @property
    def holds_results(self) -> bool:
        return self.purpose in ("verbalise", "judge-answers")


class Meaning(Record):
    """What a model takes a clinical term to stand for."""

    words: str
    domain: str
    names: tuple[str, ...]  # none for a phrase that is no concept


class Round(Record):
    """One round of disambiguation."""

    text: str
    ambiguities: tuple[str, ...]
    score: float
    candidates: tuple[str, ...]  # most plausible first
    terms: tuple[Meaning, ...] = ()


class Rewording(Record):
    """A question that the planner declines, in a model's words that it reads."""

    question: str
    text: str
    model: str
    reading: str  # how the planner reads the new words
    dropped: tuple[tuple[int, int], ...]  # where the question has words that the text lacks
    added: tuple[tuple[int, int], ...]  # where the text has words that the question lacks
    numbers: str = ""  # how their numbers differ, in a sentence


class Example(Record):
    """A question with its query, shown to the model as a pattern."""

    question: str
    sql: str
    run_id: str | None = None  # of the approval; None for the starter library


class ModelUse(Record):
    """A run's account of its model."""

    name: str
    endpoint: str
    temperature: float | None
    rounds: tuple[Round, ...] = ()
    examples: tuple[Example, ...] = ()
    calls: tuple[Call, ...] = ()
    seconds: float = 0.0  # on the clock, so calls that overlap count once
    min_cell: int = 0  # the masking of any results that were sent
    unchecked: tuple[str, ...] = ()  # by interpretation: why it has no second opinion, if it has none

    @property
    def adjustments(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(change for call in self.calls for change in call.adjustments))

    @property
    def sent_results(self) -> bool:
        return any(call.holds_results for call in self.calls)

    @property
    def tokens(self) -> tuple[int, int] | None:
        """Read and written, or None where a total would be too low."""
        if any(call.input_tokens is None or call.output_tokens is None for call in self.calls):
            return None
        return sum(call.input_tokens or 0 for call in self.calls), sum(call.output_tokens or 0 for call in self.calls)


class Replay(Record):
    """Marks a run whose SQL comes from a recording. No model was called for it."""

    model: str
    recorded: date

    @property
    def label(self) -> str:
        return f"Replay of {self.model}, recorded {self.recorded:%d %b %Y}"


class Finding(Record):
    """One line of a connection test."""

    feature: str
    supported: bool
    detail: str
