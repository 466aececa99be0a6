"""Names, numbers, ranges and periods in words. None depends on the rest of a definition."""

import re
from collections.abc import Sequence
from decimal import Decimal

from clues_core.records.definition import Has, Period, Range, Threshold

_OPERATORS = {">": "above", "<": "below", ">=": "at least", "<=": "at most"}
_STATISTICS = {"total": "summed", "min": "minimum", "max": "maximum", "sd": "standard deviation"}


def quoted(name: str) -> str:
    return f"“{re.sub('[“”' + chr(34) + ']', '', name)}”"


def statistic_words(name: str) -> str:
    if not name.startswith("p"):
        return _STATISTICS.get(name, name)
    n = int(name[1:])
    return f"{n}{'th' if 10 < n < 14 else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')} percentile"


def count_words(count: Range) -> str:
    if count.high is None:
        return f"at least {count.low}"
    if not count.low:
        return f"at most {count.high}"
    return f"exactly {count.low}" if count.low == count.high else f"{count.low} to {count.high}"


def tally_words(has: Has) -> str:
    if (has.count.high == 0 or has.count == Range(1)) and has.unit != "visits":
        return ""
    parts = [
        {
            "records": "",
            "days": "on different days",
            "kinds": "of different kinds",
            "concepts": "of different concepts",
            "visits": "in different visits",
        }[has.unit],
        f"at least {has.apart} days apart" if has.apart else "",
        f"within {has.within} days of each other" if has.within else "",
    ]
    return "".join(f" {part}" for part in parts if part)


def threshold_words(value: Threshold) -> str:
    limits = " and ".join(f"{_OPERATORS[op]} {Decimal(repr(number)).normalize():f}" for op, number in value.limits)
    unit = value.unit if re.fullmatch(r"[\w%/.^*]*", value.unit) else quoted(value.unit)
    return f"{limits} {unit}".rstrip()


def strength_words(limit: Threshold) -> str:
    unit = limit.unit.replace("/", " a ")
    if [operator for operator, _ in limit.limits] != [">=", "<="]:
        return f"{threshold_words(Threshold(limit.limits))} {unit}"
    low, high = (f"{Decimal(repr(number)).normalize():f}" for _, number in limit.limits)
    return f"{low} {unit}" if low == high else f"between {low} and {high} {unit}"


def length_words(days: Range) -> str:
    if days.high is None:
        return f"more than {(days.low or 0) - 1} days" if days.shown_strictly else f"at least {days.low} days"
    if days.low is None:
        return f"less than {days.high + 1} days" if days.shown_strictly else f"at most {days.high} days"
    return f"exactly {days.low} days" if days.low == days.high else f"between {days.low} and {days.high} days"


def age_words(ranges: Sequence[Range]) -> str:
    def one(r: Range) -> str:
        if r.high is None:
            return f"over {(r.low or 0) - 1}" if r.shown_strictly else f"{r.low} or older"
        if r.low is None:
            return f"under {r.high + 1}" if r.shown_strictly else f"{r.high} or younger"
        return str(r.low) if r.low == r.high else f"{r.low} to {r.high}"

    return " or ".join(map(one, ranges))


def period_suffix(period: Period | None) -> str:
    return f" {period_words(period)}" if period else ""


def period_words(period: Period) -> str:
    start = period.start and (period.start.year if (period.start.month, period.start.day) == (1, 1) else period.start)
    end = period.end and (period.end.year if (period.end.month, period.end.day) == (12, 31) else period.end)
    if period.start == period.end:
        return f"on {period.start}"
    if start is None or end is None:
        edge = start or end
        return f"{'in' if isinstance(edge, int) else 'on'} {edge} or {'later' if start else 'earlier'}"
    return f"in {start}" if start == end else f"from {start} to {end}"
