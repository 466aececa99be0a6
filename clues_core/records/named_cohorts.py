"""Cohorts that a team has saved under a name."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from pydantic import Field

from clues_core.records.base import Record, now
from clues_core.records.definition import Definition
from clues_core.records.interpretations import Notice
from clues_core.records.sql_evidence import Shown


class NamedCohort(Record):
    name: str
    version: str  # a digest of its definition
    saved: datetime = Field(default_factory=now)
    run: str | None = None  # that it was taken from, unless it came from a file
    unread: tuple[str, ...] = ()  # words of that run's question that were left out

    @property
    def notices(self) -> list[Notice]:
        words = ", ".join(f"“{words}”" for words in self.unread)
        message = f"“{self.name}” was saved from a question of which this was left out: {words}."
        return [Notice(code="unread-words", message=message)] if words else []

    @property
    def origin(self) -> str:
        source = f"run {self.run}" if self.run else "a file"
        return f"version {self.version}, saved on {self.saved:%Y-%m-%d} from {source}"


@dataclass(frozen=True)
class Shelf:
    """The cohorts that a question can name. A definition is loaded only once it is named."""

    cohorts: tuple[NamedCohort, ...]
    load: Callable[[str], Definition] = field(compare=False)  # by version


class CohortFile(Record):
    text: str
    warnings: tuple[str, ...] = ()


class CohortDifference(Record):
    removed: tuple[str, ...]  # lines that only the old version has
    added: tuple[str, ...]
    concepts: tuple[str, ...]  # a sentence for each concept set that changed
    # Patients, masked. Beside the two totals one of these gives the others, so all are shown or none is.
    kept: Shown | None = None
    lost: Shown | None = None
    gained: Shown | None = None

    @property
    def in_words(self) -> list[str]:
        lines = [*as_changes(self.removed, "removed"), *as_changes(self.added, "added")]
        return [*lines, *self.concepts] or ["The two definitions say the same."]

    @property
    def patients_said(self) -> str:
        if not isinstance(self.kept, int):
            return "The patients gained and lost are not shown, since one of the counts is too small."
        return f"Patients: {self.gained:,} gained, {self.lost:,} lost, {self.kept:,} in both."


def as_changes(lines: Iterable[str], verb: str) -> Iterator[str]:
    """Lines of a description, with the verb after the label of each: "Rule added: they are female."."""
    for line in lines:
        if labelled := re.fullmatch(r"((?:“[^”]*”|[^:“])+):(.*)", line):
            yield f"{labelled[1]} {verb}" + (f":{labelled[2]}" if labelled[2] else ".")
        else:
            yield f"{verb.capitalize()}: {line}"
