"""Gives each rule the name of the line of a criteria list that it came from."""

from collections.abc import Sequence
from dataclasses import replace
from textwrap import shorten

from clues_core.records.definition import All, AnyOf, AtMost, Cohort, Criterion, Not, OnRecords, Rule, all_of, conjuncts

# A line's text, and for each of its criteria what that is about. Dates are settled later, so they cannot identify one.
Line = tuple[str, tuple[frozenset[str], ...]]


def line(text: str, criterion: Criterion) -> Line:
    name = "".join(letter for letter in text if letter.isprintable() and letter not in '"“”')
    return shorten(name, 120, placeholder=" …").rstrip(".;,? "), tuple(map(_subject, conjuncts(criterion)))


def _subject(item: Criterion) -> frozenset[str]:
    if isinstance(item, Not):
        return frozenset(f"not {subject}" for subject in _subject(item.item))
    if isinstance(item, All | AnyOf | AtMost):
        return frozenset().union(*map(_subject, item.items))
    if isinstance(item, OnRecords):
        return frozenset(f"{topic.domain} {topic.name} {topic.codes}" for topic in item.events.topics)
    return frozenset({item.kind})


def with_names(cohort: Cohort, lines: Sequence[Line]) -> Cohort:
    """One rule for each line, in the order of the list. What the reading added comes last."""
    left, named = [rule.criterion for rule in cohort.rules], dict[str, list[Criterion]]()
    for name, subjects in lines:
        for subject in subjects:
            if (at := next((at for at, item in enumerate(left) if _subject(item) == subject), None)) is not None:
                named.setdefault(name, []).append(left.pop(at))
    return replace(cohort, rules=(*(Rule(all_of(*items), name) for name, items in named.items()), *map(Rule, left)))
