"""A definition's design as plain values: what is asked of a patient, and on which days around the index."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from clues_core.cohort.describe.measures import MeasureDescriber
from clues_core.cohort.describe.phrases import with_article
from clues_core.cohort.describe.protocol import entry_words
from clues_core.cohort.entry import simplified
from clues_core.cohort.plan import CLEAN_ONLY, Plan
from clues_core.records.definition import (
    DEATH,
    INDEX,
    QUALIFIED,
    Age,
    All,
    AnnualPrevalence,
    AnyOf,
    Cohort,
    Criterion,
    Dated,
    Definition,
    Events,
    Exit,
    Exposed,
    ExposureEnd,
    FixedTime,
    Has,
    Not,
    Observed,
    Rate,
    Risk,
    Share,
    Summary,
    Survival,
    Topic,
    Window,
    conjuncts,
    find,
    negate,
)

Role = Literal["index", "observed", "washout", "excluded", "required", "part", "outcome", "at-risk", "stay", "measure"]


@dataclass(frozen=True)
class Days:
    """From the index, which is day 0, with both ends included. None leaves an end open."""

    first: int | None = None
    last: int | None = None
    late: bool = False  # for some patients it begins later than `first`
    loose: bool = False  # it ends on a day of the patient's own, which `last` does not give
    said: str = ""  # where the numbers alone would mislead

    @property
    def words(self) -> str:
        first, last = (f"{day:,}".replace("-", "\N{MINUS SIGN}") for day in (self.first or 0, self.last or 0))
        if self.said or self.first is self.last is None:
            return self.said or "any time, before or after"
        if self.first is None or self.last is None:
            return f"any time up to day {last}" if self.first is None else f"from day {first} on"
        return f"day {first}" if first == last else f"days {first} to {last}"


@dataclass(frozen=True)
class Band:
    role: Role
    what: str
    days: Days | None = None  # None where it is not tied to the index
    about: Hashable = None  # equal in the bands of rival readings that are about the same thing
    name: str = ""  # the rule's
    ends: tuple[str, ...] = ()  # the first of these ends it
    parts: tuple["Band", ...] = ()


_DAY_0, _WORDS = Days(0, 0), MeasureDescriber()
_OBSERVATION_END = "the end of observation"


def bands_of(definition: Definition) -> tuple[Band, ...]:
    """Of a definition without groups, as `arms` gives them."""
    cohort, found = definition.cohort, list(_entry(definition.cohort))
    for rule in cohort.rules:
        found += (replace(band, name=rule.name) for band in _criteria(simplified(rule.criterion)))
    return tuple(dict.fromkeys([*found, *_measure(definition)]))


def _entry(cohort: Cohort) -> Iterator[Band]:
    if (entry := cohort.entry) is None:
        yield Band("index", "none, so no window counts from day 0", about="index")
        return
    # Of several kinds of record, a washout holds only for its own, so it stays in the entry's words.
    (events, *others), said = entry.events, entry
    if not others and events.washout:
        said = replace(entry, events=(replace(events, washout=None),))
    kept = f"; the {cohort.keep} that meets the rules is kept" if cohort.keep != "all" else ""
    yield Band("index", entry_words(said, _WORDS) + kept, _DAY_0, "index")
    if not others and (events.first or events.washout):
        sources = tuple(test for test in events.attributes if test.field == "source")
        earlier = f"no {_WORDS.events(Events(events.topics, events.value, attributes=sources))}"
        what, first = (earlier, None) if events.first else (f"observed, with {earlier}", -(events.washout or 0))
        yield Band("washout", what, Days(first, -1), "washout")
    if entry.observed:
        yield _observed(entry.observed_before or 0, entry.observed_after or 0)


def _observed(before: int, after: int) -> Band:
    return Band("observed", "without a break", Days(-before, after), Observed)


def _criteria(criterion: Criterion) -> Iterator[Band]:
    for item in conjuncts(criterion):
        if isinstance(item, Not) and isinstance(item.item, AnyOf) and item.item.at_least == 1:
            yield from _criteria(All(tuple(map(negate, item.item.items))))
        elif isinstance(item, All):
            yield from _criteria(item)
        elif isinstance(item, Observed) and item.anchor == INDEX:
            yield _observed(item.before, item.after)
        else:
            yield _band(
                "excluded" if isinstance(item, Not) else "required", item.item if isinstance(item, Not) else item
            )


def _band(role: Role, item: Criterion) -> Band:
    inner = item.item if isinstance(item, Not) else item
    about: Hashable = tuple(dict.fromkeys((topic.domain, topic.name, topic.codes) for topic in find(item, Topic)))[:1]
    if isinstance(inner, AnyOf | All):
        many = "all" if isinstance(inner, All) else "any" if inner.at_least == 1 else f"at least {inner.at_least}"
        parts = tuple(_band("part", part) for part in inner.items)
        return Band(role, f"{'not ' * (inner is not item)}{many} of these", about=about, parts=parts)
    days = None
    if isinstance(inner, Has | Exposed):
        events, days = _placed(inner.events)
        inner = replace(inner, events=events)
    elif isinstance(inner, Age | Observed):
        about = inner.kind
        if isinstance(inner, Observed) and inner.anchor == INDEX:
            days = Days(-inner.before, inner.after)
        elif isinstance(inner, Age) and inner.at == INDEX:
            days = _DAY_0
    verb, _, rest = (said := _WORDS.criterion(Not(inner) if isinstance(item, Not) else inner)).partition(" ")
    return Band(role, rest if verb in ("have", "were", "are") else said, days, about or inner.kind)


def _placed(events: Events) -> tuple[Events, Days | None]:
    """The days that the records can start on, and the records without the windows that those days say in full."""
    plain = [w for w in events.windows if w.days and w == Window(INDEX, w.days)]
    if plain:
        ranges = [window.days for window in plain if window.days]
        first = max((r.low for r in ranges if r.low is not None), default=None)
        last = min((r.high for r in ranges if r.high is not None), default=None)
        if first is not None and last is not None and first > last:
            return events, None
        return replace(events, windows=tuple(w for w in events.windows if w not in plain)), Days(first, last)
    for window in (window for window in events.windows if not window.by_period):
        if window.anchor in (INDEX, QUALIFIED) and (days := _about_the_index(window)):
            return events, days
    limited = (
        any(not w.by_period or w.anchor != INDEX for w in events.windows)
        or events.period
        or events.ongoing
        or events.ages
    )
    return events, None if limited else Days()


def _about_the_index(window: Window) -> Days | None:
    """A window whose days differ from patient to patient."""
    low, high = (window.days.low, window.days.high) if window.days else (None, None)
    qualified = window.anchor == QUALIFIED
    if window.span:
        if qualified:
            return None
        said = {"inside": "while it lasts", "covers": "running on day 0", "same-visit": "in its visit"}
        said["visit-id"] = said["same-visit"]
        lasts = window.span in ("inside", "overlaps")
        return Days(0, None if lasts else 0, loose=lasts, said=said.get(window.span, "while it lasts"))
    if window.record_date == "end":
        fixed = window.anchor_date == "start" and not qualified
        return Days(low, high, said=f"ending: {Days(low, high).words}") if fixed else None
    origin = "qualifying" if qualified else "the index record's end"
    said_days = f"{Days(low, high).words}, counted from {origin}"
    return Days(low, None, late=low is not None, loose=high is not None, said=said_days)


def _measure(definition: Definition) -> Iterator[Band]:
    measure, exit = definition.measure, definition.cohort.exit
    records = getattr(measure, "events", None)
    if isinstance(measure, Rate | Risk | Survival):
        yield from _time_at_risk(definition, measure)
    elif isinstance(measure, Share):
        yield from (_band("outcome", item) for item in conjuncts(simplified(measure.numerator)))
    elif isinstance(measure, AnnualPrevalence) and measure.start == INDEX:
        days = Days(0) if measure.day or measure.tally else Days(0, said="from the year of day 0 on")
        when = "while observed" if measure.tally else "in each observed calendar year"
        yield Band("stay", "on that day of each year" if measure.day else when, days, "stay")
    elif isinstance(measure, Summary) and measure.at == INDEX:
        spans = {"history": Days(None, 0), "follow-up": Days(0), "time-to": Days(0 if measure.same_day else 1)}
        what = _WORDS.measure(measure).removeprefix("give ")
        yield Band("outcome", what, spans.get(measure.quantity, _DAY_0), "outcome")
    elif records and _placed(records)[1] not in (None, Days()):
        for events, placed in map(_placed, filter(None, (getattr(measure, "since", None), records))):
            yield Band("outcome", _WORDS.events(events, many=True), placed, "outcome")
    elif exit:
        yield Band("stay", "from entry to exit", _until(Days(0), exit), "stay", ends=(*_exits(exit), _OBSERVATION_END))
    layout = Plan(measure, strata=definition.strata, change=definition.change, observed_only=definition.observed_only)
    what = _WORDS.measure(measure)
    if isinstance(measure, Share):
        what = (
            f"{'percentage' if measure.per == 100 else f'number per {measure.per:,}'} of {measure.of} with the outcome"
        )
    what += _WORDS.layout(replace(layout, periods_as_recorded=definition.periods_as_recorded))
    what += f"; of the records, {CLEAN_ONLY}" * definition.clean_only
    yield Band("measure", what.removeprefix("give "), about="measure")


def _time_at_risk(definition: Definition, measure: Rate | Risk | Survival) -> Iterator[Band]:
    exit, rate = definition.cohort.exit, measure if isinstance(measure, Rate) else None
    events = measure.events if isinstance(measure, Rate) else measure.outcome
    outcome, fatal = _WORDS.events(events), events.topics == (DEATH,)
    days, origin = _start(measure.start, 0 if (rate.same_day if rate else fatal) else 1)
    horizon = None if isinstance(measure, Rate) else measure.days
    ends = [] if rate and rate.recurrent else ["death" if fatal else "the outcome"]
    if not fatal and isinstance(measure, Risk):
        ends.append(f"death, which {'competes' if measure.competing else 'censors'}")
    elif not definition.periods_as_recorded:
        ends.append("death")
    if horizon:
        ends.append(f"day {horizon:,}" if measure.start == INDEX else f"{horizon:,} days of follow-up")
        if days:
            days = replace(days, last=horizon) if measure.start == INDEX else replace(days, loose=True)
    what = outcome if fatal else with_article(outcome)
    what = f"for {_WORDS.events(events, many=True) if rate and rate.recurrent else what}"
    if rate:
        ends += [f"their first {_WORDS.events(until)}" for until in rate.until]
        ends += [str(rate.period.end)] if rate.period and rate.period.end else []
        later = [f"{rate.period.start}"] if rate.period and rate.period.start else []
        later += [f"{rate.look_back:,} days of observation have passed"] if rate.look_back else []
        origin += f", not before {' or '.join(later)}" if later else ""
        origin += f", each after {rate.clean:,} days without one" if rate.clean else ""
        days = days and replace(days, late=days.late or (bool(later) and days.first is not None))
        if not (rate.recurrent or fatal) and days and days.first is not None:
            before = (
                Days(None, None, loose=True, said="before time at risk begins")
                if days.late
                else Days(None, -rate.same_day)
            )
            yield Band("excluded", f"earlier cases: {with_article(outcome)}", before, "earlier cases")
    late_deaths = " (a death recorded after it still counts)" * (fatal and not rate and not exit)
    ends += [*(_exits(exit) if exit else ()), _OBSERVATION_END + late_deaths]
    yield Band("at-risk", what + origin, days and _until(days, exit), "at-risk", ends=tuple(dict.fromkeys(ends)))


def _start(start: Dated | None, first: int) -> tuple[Days | None, str]:
    if start is None:
        return Days(said="all observed time, before the index too"), ""
    if start == INDEX:
        return Days(first), ""
    if start == QUALIFIED:
        return Days(first, late=True, said="once every rule is met"), ""
    return None, f", from {_WORDS.picked(start.events, 'their ' + start.which)}"


def _until(days: Days, exit: Exit | None) -> Days:
    if exit is None or not isinstance(end := exit.end, FixedTime | ExposureEnd):
        return days
    if isinstance(end, FixedTime) and end.entry_date == "start" and not exit.merge_gap:
        last = min(end.days, end.days if days.last is None else days.last)
        said = days.said and f"{days.said}, up to day {last:,}"
        if last < (days.first or 0):
            return Days(0, 0, said="no day")
        return replace(days, last=last, loose=False, said=said)
    until = "while on treatment" if isinstance(end, ExposureEnd) else "until the exit"
    return replace(days, loose=days.last is None, said=f"{days.words}, {until}")


def _exits(exit: Exit) -> Iterator[str]:
    end = exit.end
    if isinstance(end, FixedTime):
        yield f"day {end.days:,}" if end.entry_date == "start" else f"{end.days:,} days after the index record's end"
    if isinstance(end, ExposureEnd):
        gap = end.gap + end.days * end.events.atlas
        after = f"{end.days:,} days after " if end.days else ""
        yield f"{after}the end of {_WORDS.events(end.events, many=True)} with gaps of up to {gap:,} days"
    yield from (with_article(_WORDS.events(events)) for events in exit.censors)
    yield from [str(exit.period.end)] if exit.period and exit.period.end else []
