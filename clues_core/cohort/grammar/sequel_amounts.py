"""A follow-up that only gives another amount: "make it 5 years", "try 8", "per 100,000", "the median"."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from clues_core.cohort import amendments
from clues_core.cohort.grammar import amounts
from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.scanning import ANY_DAY, Amount, Part, scanned
from clues_core.cohort.grammar.tokens import Token
from clues_core.errors import Declined
from clues_core.records.definition import (
    Adherent,
    Age,
    AnnualPrevalence,
    Definition,
    Events,
    Exposed,
    FixedTime,
    Has,
    Observed,
    Range,
    Rate,
    Risk,
    Share,
    Summary,
    Survival,
    Threshold,
    Top,
    Window,
    find,
)
from clues_core.records.definition.measures import stops

_LONGEST = 15 * 365  # days. More years than that are more likely an age
_QUARTILES = ("p25", "median", "p75")
Change = tuple[Any, Any]  # a part of the definition, and what takes its place. With None, it is only a rival


def with_amount(d: Definition, tokens: Sequence[Token]) -> Definition | None:
    """None unless that is all that the words say, and the definition has such an amount."""
    idle = "<setting_it>|up" if has("raise|bump", tokens) else "<setting_it>"  # alone, "up to" is a comparison
    parts = scanned([token for token in tokens if not has(idle, [token])], ANY_DAY)
    parts = [part for part in parts if part.kind not in ("asking", "stop", "end") and part.value != "comma"]
    changes = [] if any(map(_says_more, parts)) else list(dict.fromkeys(_changes(d, parts, tokens)))
    if all(new is None for _, new in changes):
        return None
    if len(changes) > 1:
        raise Declined("It is unclear which amount that would replace. Say which, or change it in the form.")
    return amendments.with_parts(d, dict(changes))


def _says_more(part: Part) -> bool:
    """ "For 6 months" is a length of use, and "each year" a breakdown."""
    return part.led_by("for by per") or (part.kind == "unit" and not part.led_by("a"))


def _changes(d: Definition, parts: list[Part], tokens: Sequence[Token]) -> Iterator[Change]:
    measure, kinds = d.measure, [part.kind if part.kind != "measure" else part.value for part in parts]
    values = [part.value for part in parts]
    match kinds:
        case ["stat"] if isinstance(measure, Summary) and values[0] in ("mean", "median"):
            yield measure, replace(measure, statistics=(values[0],))
        case ["stat"] if getattr(measure, "each", "") in ("lowest", "highest") and has("lowest|highest", tokens):
            yield measure, replace(measure, each="lowest" if has("lowest", tokens) else "highest")  # type: ignore[arg-type]
        case ["stat"] | ["stat", "link", "stat"] if isinstance(measure, Summary) and (more := _further(tokens)):
            yield measure, replace(measure, statistics=tuple(dict.fromkeys((*measure.statistics, *more))))
        case ["stat"] if isinstance(measure, Summary) and has("quartiles|<stat.iqr>", tokens):
            yield measure, replace(measure, statistics=tuple(dict.fromkeys((*measure.statistics, *_QUARTILES))))
        case ["scale"] if isinstance(measure, Share | Rate | AnnualPrevalence):
            yield from _scaled(measure, values[0].split())
        case ["number"] | ["top", "number"] if isinstance(measure, Top) and has("top|show|list", tokens):
            yield measure, None if values[-1].open else replace(measure, limit=_whole(values[-1]))
        case ["within", "number"] | ["number"] if len(kinds) > 1 or parts[0].led_by("at"):
            yield from _days(d, values[-1])
        case ["number"] if not values[0].unit and values[0].high is None:
            yield from _any_amount(d, values[0], told=has("try|make|use|change|set", tokens))
        case ["term", "number"] if values[0] == "measurement" and not values[1].open:
            yield from _values([e for e in _records(d) if e.topics[0] in parts[0].tokens[0].topics], values[1])
        case ["span" | "unit"] | ["within", "span" | "unit"] if not values[-1].open and values[-1].days <= _LONGEST:
            yield from _lengths(d, values[-1].days)
        case ["span", "washout"] | ["washout", "span"]:
            yield from _washouts(d, values[kinds.index("span")].days)


def _further(tokens: Sequence[Token]) -> list[str]:
    """The statistics that are given beside the earlier one. With a mean or a median, it may be in its place."""
    named = [name for name in ("min", "max", "sd") if has(f"<stat.{name}>", tokens)]
    return [] if has("<stat.mean>|<stat.median>|<stat.iqr>|quartiles", tokens) else named


def _records(d: Definition) -> list[Events]:
    return list(find((d.cohort, d.measure), Events))


def _whole(amount: Amount) -> int:
    if amount.low != int(amount.low) or amount.low < 1:
        raise Declined(f"{amount.low:g} is not a whole number of at least 1.")
    return int(amount.low)


def _scaled(measure: Share | Rate | AnnualPrevalence, words: list[str]) -> Iterator[Change]:
    """The words are those of a scale: "per 1000 person years"."""
    per, timed = int(words[1]) if words[1].isdigit() else 1, "person" in words
    if isinstance(measure, Rate) and timed:
        yield measure, replace(measure, per=per, unit=words[-1].removesuffix("s"))  # type: ignore[arg-type]
    elif not timed:
        yield measure, replace(measure, per=per)


def _any_amount(d: Definition, amount: Amount, *, told: bool) -> Iterator[Change]:
    """Every amount is a rival for a bare number. Unless `told` to set one, "over 40" is a further criterion."""
    parts, comparison = (d.cohort, d.measure), amount.comparison
    for counted in (one for one in find(parts, Has) if (one.count.low or 0) > 1):
        fits = comparison in ("", "from") and counted.count.high is None and amount.low <= 12
        yield counted, replace(counted, count=Range(_whole(amount))) if fits else None
    for old, new in _values(_records(d), amount):
        near = old.limits[0][1] / 2 <= amount.low <= old.limits[0][1] * 2  # or else it may be an age
        yield old, new if not comparison or (told and near) else None
    for age in find(parts, Age):
        yield age, None if comparison or amount.low > amounts.OLDEST else _moved(age, amount)
    yield from ((old, None) for old, _ in _lengths(d, 2))
    yield from ((e, None) for e in _records(d) if e.ages or e.washout or any(t.strength for t in e.topics))
    if isinstance(d.measure, Top):
        yield d.measure, None if comparison else replace(d.measure, limit=_whole(amount))


def _moved(age: Age, amount: Amount) -> Age | None:
    (old, *more), n = age.ranges, _whole(amount)
    if more or None not in (old.low, old.high):
        return None
    new = replace(old, high=n - old.shown_strictly) if old.low is None else replace(old, low=n + old.shown_strictly)
    return replace(age, ranges=(new,))


def _values(records: list[Events], amount: Amount) -> Iterator[Change]:
    for old in (events.value for events in records if events.value):
        fits = len(old.limits) == 1 and amount.unit in ("", old.unit) and amount.comparison in ("", *amounts.OPERATORS)
        operator = amounts.OPERATORS.get(amount.comparison, old.limits[0][0])
        yield old, Threshold(((operator, amount.low),), old.unit) if fits else None


def _lengths(d: Definition, days: int) -> Iterator[Change]:
    measure, parts = d.measure, (d.cohort, d.measure)
    if isinstance(measure, Risk | Survival) and not getattr(measure, "median", False):
        persists = isinstance(measure, Survival) and bool(stops(measure))  # no stop up to the day before
        yield measure, replace(measure, days=days - persists)
    yield from ((end, replace(end, days=days)) for end in find(parts, FixedTime))
    for window in find(parts, Window):
        old = window.days or Range()
        if old.low in (0, 1) and old.high:
            yield window, replace(window, days=Range(old.low, days))
        elif old.high in (0, -1) and old.low:
            yield window, replace(window, days=Range(-days, old.high))
        elif max(abs(old.low or 0), abs(old.high or 0)) > 1:
            yield window, replace(window, days=Range(-days, days)) if old.low == -(old.high or 0) else None
    # Observed time after the index may have been derived from the old length.
    others = (*find(parts, Observed), *find(parts, Exposed), *find(parts, Adherent), *find(parts, Has), *_records(d))
    lengths = ("after", "days", "apart", "within", "length")
    yield from ((part, None) for part in others if any(getattr(part, name, None) for name in lengths))


def _days(d: Definition, amount: Amount) -> Iterator[Change]:
    """ "And within 90?" is in days only where neither it nor the old length is likely to be in months or years."""
    for old, new in _lengths(d, _whole(amount)) if amount.low >= 28 and not (amount.open or amount.unit) else ():
        days = getattr(old, "days", None) or 0
        days = max(abs(days.low or 0), abs(days.high or 0)) if isinstance(days, Range) else days
        yield old, new if 0 < days <= 90 else None


def _washouts(d: Definition, days: int) -> Iterator[Change]:
    new = [events for events in find(d.cohort, Events) if events.washout is not None]
    yield from ((events, replace(events, washout=days)) for events in new)
    if isinstance(d.measure, Rate) and not (new or d.measure.recurrent or d.cohort.entry):
        yield d.measure, replace(d.measure, look_back=days)
