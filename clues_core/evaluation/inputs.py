"""Reads a benchmark: JSON Lines or one JSON list, each row a question with its gold answer, or a run's scores."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from clues_core.errors import Refused
from clues_core.files.documents import Document, json_rows, load
from clues_core.files.text import decode
from clues_core.records import Convention
from clues_core.records.evaluation import Case
from clues_core.settings import MAX_INTERPRETATIONS, MAX_QUESTION, MAX_SAMPLES, MAX_TEXT, checked_text
from clues_core.sql.parsing import dialect_name

MAX_ROWS = 100_000
FACTORS = ("configuration", "model", "temperature", "disambiguation", "retrieval")


def _listed(given: object) -> object:
    return [given] if isinstance(given, str) else given


def _number(given: object) -> object:
    if isinstance(given, bool):
        raise ValueError("it should be a number")
    return given


def _text(given: object) -> object:
    try:
        return checked_text(given, "text", 100_000, required=False) if isinstance(given, str) else given
    except Refused:
        raise ValueError("it is over 100,000 characters, or holds some that are not text") from None


def _factor(given: object) -> object:
    if isinstance(given, bool):
        return "on" if given else "off"
    return f"{given:g}" if isinstance(given, int | float) else _text(given)


def _temperature(given: object) -> object:
    """1, 1.0 and "1.0" are one configuration."""
    is_number = isinstance(given, str) and re.fullmatch(r"\s*\d*\.?\d+\s*", given)
    return _factor(float(str(given)) if is_number else given)


Text = Annotated[str, BeforeValidator(_text)]
Gold = Annotated[str, Field(min_length=1), BeforeValidator(_text)]
Asked = Annotated[str, Field(min_length=1, max_length=MAX_QUESTION), BeforeValidator(_text)]
Samples = Annotated[list[Text], Field(max_length=MAX_SAMPLES), BeforeValidator(_listed)]
Signed = Annotated[float, Field(allow_inf_nan=False, ge=-1e6, le=1e6), BeforeValidator(_number)]
Score = Annotated[Signed, Field(ge=-1e-9)]
Factor = Annotated[str | None, BeforeValidator(_factor)]


class Row(Document):
    """The factors say who wrote what a row brings along."""

    configuration: Factor = None
    model: Factor = None
    temperature: Annotated[str | None, BeforeValidator(_temperature)] = None
    disambiguation: Factor = None
    retrieval: Factor = None

    @property
    def factors(self) -> dict[str, str]:
        return {name: value[:200] for name in FACTORS if (value := getattr(self, name))}


class Scored(Row):
    question: Text | None = None
    ambiguity: Score
    instability: Score
    result_entropy: Score | None = None
    naive_instability: Signed | None = None
    joint_entropy: Score | None = None
    convention: Convention = "normalised"
    failed: bool

    def to_case(self) -> Case:
        scores = self.model_dump(include={"ambiguity", "instability", "result_entropy", "naive_instability"})
        if self.naive_instability is None and self.joint_entropy is not None:
            scores["naive_instability"] = self.joint_entropy - self.ambiguity
        return Case(
            question=self.question or "",
            configuration=self.factors,
            scores={name: value for name, value in scores.items() if value is not None},
            convention=self.convention,
            failed=self.failed,
        )


class Reading(Document):
    text: Annotated[str, Field(min_length=1, max_length=MAX_TEXT), BeforeValidator(_text)]
    gold_sql: Gold | None = None
    sql: Samples = Field(default_factory=list)


class SqlQuestion(Row):
    question: Asked
    gold_sql: Gold | None = None
    dialect: str | None = None
    sql: Samples = Field(default_factory=list)
    interpretations: list[Reading] = Field(default_factory=list, max_length=MAX_INTERPRETATIONS)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if self.sql and self.interpretations:
            raise ValueError("sql belongs inside the interpretations when there are any")
        if self.sql:
            self.interpretations, self.sql = [Reading(text=self.question, sql=self.sql)], []
        if len({bool(reading.sql) for reading in self.interpretations}) > 1:
            raise ValueError("only some interpretations have sql; give it for all or for none")
        if len({bool(reading.gold_sql) for reading in self.interpretations}) > 1:
            raise ValueError("only some interpretations have gold_sql; give it for all, or once for the question")
        if not (self.gold_sql or self.gold_per_interpretation):
            raise ValueError("gold_sql is missing; give it for the question, or for each interpretation")
        try:
            self.dialect = dialect_name(self.dialect) if self.dialect else None
        except Refused as error:
            raise ValueError(str(error).rstrip(".")) from None
        return self

    @property
    def gold_per_interpretation(self) -> bool:
        return any(reading.gold_sql for reading in self.interpretations)

    @property
    def golds(self) -> list[str]:
        return [reading.gold_sql for reading in self.interpretations if reading.gold_sql] or [self.gold_sql or ""]

    @property
    def is_written(self) -> bool:
        return any(reading.sql for reading in self.interpretations)


class Pair(Document):
    question: Asked
    answer: Annotated[list[Text], Field(min_length=1), BeforeValidator(_listed)]  # any of these is right
    samples: Samples = Field(default_factory=list)


class Annotation(Document):
    qapairs: list[Pair] = Field(default_factory=list)


class OpenQuestion(Row):
    """As in AmbigQA."""

    question: Asked
    annotations: list[Annotation]

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if len({bool(pair.samples) for pair in self.pairs}) > 1:
            raise ValueError("only some interpretations have samples; give them for all or for none")
        return self

    @property
    def pairs(self) -> list[Pair]:
        """The gold interpretations of the first annotator who found several."""
        return next((annotation.qapairs for annotation in self.annotations if len(annotation.qapairs) > 1), [])

    @property
    def is_written(self) -> bool:
        return any(pair.samples for pair in self.pairs)


Item = Scored | SqlQuestion | OpenQuestion


@dataclass(frozen=True)
class Benchmark:
    name: str
    items: Mapping[str, Item]  # by their place in the file
    notes: tuple[str, ...]


def example() -> bytes:
    """40 questions for the demo database, with model-written gold queries."""
    return files(__package__).joinpath("example.jsonl").read_bytes()


def read(content: bytes | str, name: str, limit: int | None = None) -> Benchmark:
    if limit is not None and limit < 1:
        raise Refused(f"The limit is {limit}. Give 1 or more.")
    items: dict[str, Item] = {}
    notes, plain = [], 0
    if (rows := json_rows(decode(content, name), name)) is None:
        raise Refused(f"{name} does not start as JSON. Give JSON Lines: one object a line, with no header.")
    for place, row in rows:
        if len(items) == limit:
            notes.append(f"Only the first {limit:,} rows are used.")
            break
        if len(items) == MAX_ROWS:
            raise Refused(f"{name} has over {MAX_ROWS:,} rows. Split it, or give a limit.")
        item = _item(row, f"{name}, {place}")
        if isinstance(item, OpenQuestion) and not item.pairs:
            plain += 1
        else:
            items[place] = item
    if plain:
        notes.append(f"Questions with fewer than two gold interpretations are left out, as in the paper: {plain:,}.")
    if not items:
        raise Refused(" ".join([f"{name} holds nothing to evaluate. Give one JSON object a line.", *notes]))
    return Benchmark(name, items, tuple(notes))


def _is_absent(key: str, value: object) -> bool:
    """A table that was saved as JSON has null for what a row lacks, or NaN. A score that is NaN is refused instead."""
    return value is None or (key.strip().lower() in FACTORS and isinstance(value, float) and math.isnan(value))


def _item(row: object, place: str) -> Item:
    if not isinstance(row, Mapping):
        raise Refused(f"{place} is not a JSON object. Give one object a line.")
    row = {key: value for key, value in row.items() if not _is_absent(key, value)}
    keys = {key.strip().lower() for key in row}
    if "annotations" in keys:
        return load(row, OpenQuestion, place)
    if {"ambiguity", "instability", "failed"} <= keys:
        return load(row, Scored, place)
    if keys & {"ambiguity", "instability", "failed"} and not keys & {"gold_sql", "interpretations"}:
        return load(row, Scored, place)
    return load(row, SqlQuestion, place)
