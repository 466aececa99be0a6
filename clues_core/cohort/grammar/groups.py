"""Rules for breakdowns and for the list of statistics."""

import re
from dataclasses import replace

from clues_core.cohort.grammar import amounts
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.people import UNDATED, on_day
from clues_core.cohort.grammar.timing import anchor, when
from clues_core.records.definition import CALENDAR, Anchor, Stratum

UNSAID_WIDTH = 0
_BUNDLES = {"quartiles": ("p25", "median", "p75"), "iqr": ("p25", "p75"), "range": ("min", "max")}


@rule
def breakdown(c: Cursor) -> list[Stratum] | None:
    """ "by sex and 5-year age group", "(by year)", "annually"."""
    bracket = c.take("\\(")
    found: list[Stratum] | None
    if c.take("<annually>"):
        found = [Stratum("year", UNDATED)]
    elif c.take("quarterly|(each|every) quarter|quarter by quarter"):
        found = [Stratum("quarter", UNDATED)]
    elif c.take("monthly|(each|every) month|month by month"):
        found = [Stratum("month", UNDATED)]
    else:
        found = group_list(c) if c.take("<by>") else None
    return None if bracket and not c.take("\\)") else found


@rule
def group_list(c: Cursor) -> list[Stratum] | None:
    found = [_group(c)]
    while found[-1] is not None:
        found.append(_further_group(c))
    return [group for group in found if group] or None


@rule
def _further_group(c: Cursor) -> Stratum | None:
    return _group(c) if c.take("([,] and|,|&|/) [by|for each|in [increments of]]") else None


@rule
def _group(c: Cursor) -> Stratum | None:
    c.take("[their|the|each] [different]")
    width = band_width(c, noun=False)
    c.take("<band>" if width else "single")
    kind = c.which("group")
    if kind is None or (width and kind != "age"):
        return None
    if kind == "age":
        width = width or band_width(c, noun=True)
        at = when(c) or on_day(c)
        c.note(undated_age=c.context.undated_age or at is None)
        return Stratum("age", at or UNDATED, width or UNSAID_WIDTH)
    if kind in CALENDAR:
        return Stratum(kind, _of_record(c) or UNDATED, complete=not c.take("without empty intervals"))  # type: ignore[arg-type]
    if kind in ("concept", "specialty", "setting", "duration", "follow_up", "month_of_year"):
        return Stratum(kind.replace("_", "-"), _of_record(c) or UNDATED)  # type: ignore[arg-type]
    return Stratum(kind.replace("_", "-"))  # type: ignore[arg-type]


@rule
def _of_record(c: Cursor) -> Anchor | None:
    return anchor(c) if c.take("of") or c.sees("they") else None


@rule
def band_width(c: Cursor, *, noun: bool) -> int | None:
    """ "5-year", or with `noun`, "in 5-year buckets"."""
    if noun:
        c.take("in|over|using")
    width = amounts.integer(c, 1, 50)
    if width is None or not c.take("year|years|yr") or (noun and not c.take("[age] <band>|increments")):
        return None
    return width


def with_width(groups: list[Stratum], width: int) -> list[Stratum]:
    return [replace(group, width=width) if group.by == "age" else group for group in groups]


@rule
def statistics(c: Cursor) -> tuple[str, ...] | None:
    found = _statistic(c)
    while found and (more := _further_statistic(c)):
        found += more
    return tuple(dict.fromkeys(found)) if found else None


@rule
def _further_statistic(c: Cursor) -> tuple[str, ...] | None:
    return _statistic(c) if c.take("[,] and|,|/") else None


@rule
def _statistic(c: Cursor) -> tuple[str, ...] | None:
    c.take("the")
    if (name := c.which("stat")) is not None:
        return _BUNDLES.get(name, (name,))
    ordinal = re.fullmatch(r"([1-9][0-9]?)(st|nd|rd|th)", c.word)
    if ordinal is None:
        return None
    c.advance()
    return ("median" if ordinal[1] == "50" else f"p{ordinal[1]}",) if c.take("percentile") else None
