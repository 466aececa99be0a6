"""One reading of a question, and the SQL samples written for it."""

import re
from typing import Literal

from clues_core.records.base import Record
from clues_core.records.concepts import Concept, ConceptSet
from clues_core.records.definition import Definition
from clues_core.records.results import Table
from clues_core.records.sql_evidence import QuerySummary


class Term(Record):
    """A clinical term in the text, and what it matched."""

    text: str
    domain: str  # condition, drug, procedure, ...
    matched_by: str  # in plain words: "name", "synonym", "abbreviation", "spelling", ...
    concepts: tuple[Concept, ...]  # the concepts that the words name
    concept_ids: tuple[int, ...]  # all that are counted, with descendants
    concept_set: ConceptSet | None = None  # where a set defined the term
    descendants: bool = True  # whether a concept added below would belong to it


class Option(Record):
    value: str
    label: str


class Decision(Record):
    """A choice that an interpretation makes, whether or not the question made it."""

    key: str
    label: str
    value: str
    options: tuple[Option, ...]  # a fixed convention has one option
    open: bool = False  # the question's wording leaves a real choice

    @property
    def chosen(self) -> str:
        """The label of the option in force."""
        return next((option.label for option in self.options if option.value == self.value), self.value)


class Notice(Record):
    """Something that the scores cannot see. Unless it is a note, it sends the run to review."""

    code: str
    message: str
    note: bool = False


class Failure(Record):
    """Why a sample has no result."""

    kind: Literal["refused", "failed", "timeout", "no-sql"]
    message: str
    about: Literal["text", "limit", "data"] | None = None  # of a failed query; only the last may quote a value


class Attempt(Record):
    """One try by a model at a sample. Those after the first are repairs."""

    reply: str  # as it came
    sql: str = ""  # as the model wrote it, before concepts were bound
    failure: Failure | None = None


class Sample(Record):
    """One query for one interpretation. Once it has been run, it has a result or a failure."""

    sql: str
    route: str = ""  # the planner's way to write it, in plain words
    result: Table | None = None
    failure: Failure | None = None
    seconds: float = 0.0
    summary: QuerySummary | None = None
    attempts: tuple[Attempt, ...] = ()
    sentence: str = ""  # the result in a model's words


class Opinion(Record):
    """The planner's answer beside a model's. It takes no part in the scores."""

    text: str  # how the planner reads it
    sample: Sample
    agrees: bool
    stated: bool = False  # the planner read the model's definition, since the interpretation was beyond it


class Rival(Record):
    """What the wording means under another option of a decision, where no edit of the definition gives that."""

    key: str
    value: str
    definition: Definition | None = None
    problem: str = ""  # why the option has no definition


class Closest(Record):
    """What can be read of a question that is declined."""

    question: str
    text: str  # the question without the unread words
    unread: tuple[tuple[int, int], ...]  # where each stretch of them starts and ends in the question
    reading: str  # its description

    @property
    def words(self) -> tuple[str, ...]:
        return tuple(" ".join(self.question[start:end].split()) for start, end in self.unread)

    def without(self, span: tuple[int, int]) -> str:
        return self.question[: span[0]] + self.question[span[1] :]

    def with_concept(self, span: tuple[int, int], name: str) -> str:
        """The name takes the place of the span, and of the words after it that it has too, as in "severe asthma"."""
        own = "|".join(map(re.escape, name.split()))
        rest = re.sub(rf"(?i)^(?: +(?:{own})\b)+", "", self.question[span[1] :])
        return f"{self.question[: span[0]]}“{name}”{rest}"


class Interpretation(Record):
    """One reading of the question."""

    text: str
    definition: Definition | None = None  # what a planned interpretation means; `text` only describes it
    rivals: tuple[Rival, ...] | None = None  # None where they were not saved
    source: str = ""  # the wording that the planner read; empty when it read none
    decisions: tuple[Decision, ...] = ()
    terms: tuple[Term, ...] = ()
    notices: tuple[Notice, ...] = ()
    samples: tuple[Sample, ...] = ()
    opinion: Opinion | None = None
    unread: tuple[str, ...] = ()  # words of the question that were left out, with the asker's consent
    ours: bool = False  # the workbench set it beside a model's

    @property
    def left_out(self) -> str:
        words = ", ".join(f"“{words}”" for words in self.unread)
        return words and f"Not understood, and left out of this answer: {words}."

    @property
    def caveats(self) -> tuple[str, ...]:
        """What the question's words do not tell of the number. It goes wherever the number does."""
        return (self.left_out, *self.set_changes) if self.unread else self.set_changes

    @property
    def set_changes(self) -> tuple[str, ...]:
        """How its concept sets differ from what `text` calls them. These belong beside its answer, wherever that is."""
        sets = dict.fromkeys(term.concept_set for term in self.terms if term.concept_set)
        ordered = sorted(sets, key=lambda own: not any(item.excluded for item in own.items))
        return tuple(filter(None, (own.difference for own in ordered)))
