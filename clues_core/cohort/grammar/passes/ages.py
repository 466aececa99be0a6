"""Several limits on one age."""

from dataclasses import replace
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.people import UNDATED
from clues_core.cohort.grammar.unread import Undated
from clues_core.records.definition import Age, All, Criterion, Range, all_of, rewrite


def merge_ages(d: Draft, _: Choices) -> Draft:
    d = replace(d, cohort=rewrite(d.cohort, _one_age))
    return d.with_measure(numerator=rewrite(d.numerator, _one_age)) if d.share not in ("", "stated") else d


def _one_age(part: Any) -> Any:
    """ "Over 40 but under 60" is one range; as two, each could be met at a different record."""
    if not isinstance(part, All):
        return part
    items: list[Criterion] = []
    for item in part.items:
        at = next((i for i, o in enumerate(items) if isinstance(item, Age) and _same_date(o, item)), None)
        if at is None or not isinstance(item, Age) or not isinstance(other := items[at], Age):
            items.append(item)
            continue
        shared = [_overlap(a, b) for a in other.ranges for b in item.ranges]
        shared = [r for r in shared if r.low is None or r.high is None or r.low <= r.high]
        if not shared:
            raise Undated("No age meets both age limits. Join them with “or”.")
        items[at] = Age(tuple(shared), other.at if item.at == UNDATED else item.at)
    return all_of(*items)


def _same_date(other: Criterion, age: Age) -> bool:
    return isinstance(other, Age) and (other.at == age.at or UNDATED in (other.at, age.at))


def _overlap(a: Range, b: Range) -> Range:
    lows, highs = [r.low for r in (a, b) if r.low is not None], [r.high for r in (a, b) if r.high is not None]
    return Range(max(lows, default=None), min(highs, default=None), a.shown_strictly and b.shown_strictly)
