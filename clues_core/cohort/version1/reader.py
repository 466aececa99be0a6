"""Finds every way to read a version 1 description, and accepts it only if there is exactly one."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from clues_core.cohort.plan import Plan
from clues_core.cohort.version1.language import PHRASES
from clues_core.cohort.version1.names import items_of, named_sets
from clues_core.cohort.version1.omissions import omissions
from clues_core.errors import Declined
from clues_core.records import ConceptSet, Decision, Term
from clues_core.records.definition import Topic, find

_MOST_READINGS = 2_000
_AMBIGUOUS = "its text can be read in more than one way"
Readings = list[tuple[Any, int]]  # a value, and where its words end


def recover(
    text: str, terms: Sequence[Term], source: str = "", decisions: Sequence[Decision] = ()
) -> tuple[Plan, tuple[ConceptSet, ...]]:
    """The plan that version 1 described in this text, and a concept set for each of its names.

    Give the stored `source` and `decisions` too: only they show that a text says less than what ran.
    """
    named = [term for term in terms if term.matched_by != "code"]
    reader = _Reader(text, named)
    try:
        plans = list(dict.fromkeys(plan for plan, end in reader.phrase("plan", 0) if end == len(text)))
    except RecursionError:
        raise _lost("its text is nested too deeply") from None
    if not plans:
        raise _lost("its text is not one that the planner wrote, or it names a term that was not saved")
    readings = [(plan, reader.sets_of(plan)) for plan in plans]
    if len(readings) > 1:
        # A term was stored only if the plan used it.
        stored = {items_of(term) for term in named}
        readings = [(plan, sets) for plan, sets in readings if {s.items for s in sets} == stored]
    if len(readings) != 1:
        raise _lost(_AMBIGUOUS)
    plan, sets = readings[0]
    if source != text and (omitted := next(omissions(plan, source, decisions), None)):
        raise _lost(f"its text may leave out {omitted}")
    return plan, sets


def _lost(reason: str) -> Declined:
    return Declined(f"The meaning of this saved interpretation cannot be recovered: {reason}. Ask the question again.")


@cache
def _steps(form: str) -> tuple[re.Pattern[str] | str, ...]:
    pieces = re.split("<(.+?)>", form)
    return tuple(piece if number % 2 else re.compile(piece) for number, piece in enumerate(pieces) if piece)


class _Reader:
    def __init__(self, text: str, terms: Sequence[Term]) -> None:
        self._text, self._terms = text, terms
        self._read: dict[tuple[str, int], Readings] = {}
        self._sets: dict[tuple[str, str], ConceptSet] = {}

    def sets_of(self, plan: Plan) -> tuple[ConceptSet, ...]:
        return tuple(dict.fromkeys(self._sets[t.domain, t.name] for t in find(plan, Topic) if t.is_set))

    def phrase(self, name: str, at: int) -> Readings:
        if (name, at) not in self._read:
            self._read[name, at] = self._phrase(name, at)
        return self._read[name, at]

    def _phrase(self, name: str, at: int) -> Readings:
        if name.endswith("?"):
            return [(None, at), *self.phrase(name[:-1], at)]
        if "/" in name:
            return self._list(*name.split("/"), at=at)
        if name.startswith("name:"):
            return self._name(name.removeprefix("name:"), at)
        found = []
        for form, build in PHRASES[name].items():
            for parts, end in self._form(form, at):
                try:
                    found.append((build(*parts), end))
                except (ValueError, OverflowError):
                    continue  # no such date
        return found

    def _form(self, form: str, at: int) -> Readings:
        rows: Readings = [((), at)]
        for step in _steps(form):
            if isinstance(step, str):
                rows = [((*parts, part), end) for parts, start in rows for part, end in self.phrase(step, start)]
            else:
                rows = [(parts + m.groups(), m.end()) for parts, start in rows if (m := step.match(self._text, start))]
            if not _bounded(rows):
                break
        return rows

    def _list(self, name: str, separator: str, *, at: int) -> Readings:
        found: Readings = []
        rows: Readings = [((), at)]
        while rows:
            rows = _bounded([((*items, item), end) for items, start in rows for item, end in self.phrase(name, start)])
            found += rows
            rows = [(items, end + len(separator)) for items, end in rows if self._text.startswith(separator, end)]
        return found

    def _name(self, domain: Any, at: int) -> Readings:
        found = list(named_sets(self._text, at, [term for term in self._terms if term.domain == domain]))
        if any(self._sets.setdefault((domain, named.name), named) != named for named, _ in found):
            raise _lost(_AMBIGUOUS)
        return [(Topic(domain, named.name), end) for named, end in found]


def _bounded(rows: Readings) -> Readings:
    if len(rows) > _MOST_READINGS:
        raise _lost(_AMBIGUOUS)
    return rows
