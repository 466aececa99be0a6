"""Which irregular rows a definition's query can meet."""

from collections.abc import Iterator

from sqlglot import exp

from clues_core.cohort.sources import Binding, Selector
from clues_core.omop.irregular_notices import Messy
from clues_core.records import Notice
from clues_core.records.definition import (
    CALENDAR,
    Age,
    Alive,
    AnnualPrevalence,
    Born,
    CountRecords,
    Definition,
    Events,
    Has,
    Period,
    Range,
    Rate,
    Summary,
    Topic,
    find,
)


def irregular_notices(d: Definition, binding: Binding, query: exp.Query, messy: Messy) -> Iterator[Notice]:
    nodes = list(query.find_all(exp.Column, exp.Table))
    columns, tables = ({node.name for node in nodes if isinstance(node, kind)} for kind in (exp.Column, exp.Table))
    literal = {topic for topic in binding.selectors if topic.atlas}

    def selectors(topics: set[Topic]) -> list[Selector]:
        return [selector for topic, own in binding.selectors.items() if topic in topics for selector in own]

    every = set(binding.selectors)
    yield from messy.repeated("person") if "person" in tables else ()
    if any(selector.table.name == "death" for selector in selectors(literal)):
        yield from messy.repeated("death", mended=False)
    elif "death" in tables:
        yield from messy.repeated("death")
    if "start_date" in columns:
        yield from messy.dates(selectors(every))
    for topics, mended in ((every - literal, True), (literal, False)):
        ended = [s for s in selectors(topics) if s.table.end in columns and columns & {"end_date", "length"}]
        yield from messy.ends(ended, mended=mended, but=["reversed"] * (mended and d.clean_only))
    yield from messy.repeats(selectors({topic for events in _counted(d) for topic in events.topics}))
    if "observation_period" in tables:
        yield from messy.periods(mended=not (literal or d.periods_as_recorded), overlaps=bool(literal))
    if "year_of_birth" in columns:
        yield from messy.births(averaged=isinstance(d.measure, Summary) and d.measure.quantity == "age")
    yield from messy.shift(by_calendar=_by_calendar(d))


def _counted(d: Definition) -> list[Events]:
    """Those of which a second row changes the answer."""
    measure = d.measure
    found = [has.events for has in find(d, Has) if has.unit == "records" and has.count not in (Range(1), Range(0, 0))]
    if isinstance(measure, CountRecords) or (isinstance(measure, Rate) and measure.recurrent and not measure.clean):
        found.append(measure.events)
    if isinstance(measure, AnnualPrevalence) and measure.tally == "records":
        found.append(measure.events)
    if isinstance(measure, Summary) and measure.events and measure.quantity in ("records", "value", "duration", "dose"):
        found.append(measure.events)
    return [events for events in found if not events.first]


def _by_calendar(d: Definition) -> bool:
    moments = [age.at for age in find(d, Age)] + [s.at for s in d.strata] + [getattr(d.measure, "at", None)]
    return (
        any(at == "end" or isinstance(at, int) for at in moments)
        or any(alive.at != "end" for alive in find(d, Alive))
        or any(stratum.by in (*CALENDAR, "month-of-year") for stratum in d.strata)
        or any(events.ongoing for events in find(d, Events))
        or any(any(find(d, kind)) for kind in (Period, Born, AnnualPrevalence))
        or getattr(d.measure, "quantity", "") == "year"
    )
