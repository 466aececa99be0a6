"""Rules for statistics of a quantity: ages, durations, times to an event, lab values and adherence."""

from dataclasses import replace
from typing import Any

from clues_core.cohort.grammar import amounts, courses, groups
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import VERB_DOMAINS, Phrase, Reference
from clues_core.cohort.grammar.measures import records
from clues_core.cohort.grammar.people import UNDATED
from clues_core.cohort.grammar.population import Population, population
from clues_core.cohort.grammar.sketch import Sketch
from clues_core.cohort.grammar.timing import anchor, bracketed_events, when
from clues_core.cohort.grammar.visits import reason
from clues_core.records.definition import INPATIENT, Anchor, Events, Measure, Range, Summary, Window

UNSAID: tuple[str, ...] = ()


@rule
def summary(c: Cursor, s: Sketch) -> Measure | None:
    if (found := _first_year(c) or _how_old(c, s) or _at_what_age(c, s) or _how_long(c, s)) is not None:
        return found
    long = c.take("how long (is|was)")
    c.take("<the>")
    total = c.last == "total"
    named = groups.statistics(c)
    c.take("of [the]")
    found = _adherence(c) or _observation(c) or _interval(c) or _duration(c)
    if found and total and not named and _adds_up(found):
        if c.sees("per"):
            return None
        named = ("total",)
        if found.quantity == "episode":  # the sum is the same for either unit
            c.choices.made.pop("duration", None)
            found = replace(found, quantity="covered")
    if found is None and named and not long:
        found = _age(c) or _dose(c) or _per_patient(c, s) or _change(c) or _extreme(c) or _value(c)
    if (
        found
        and found.quantity in ("value", "records")
        and found.events
        and not found.events.period
        and c.choices.facts
    ):
        c.note(measure_takes_time=True)
    return replace(found, statistics=named or found.statistics) if found else None


def _adds_up(found: Summary) -> bool:
    return found.quantity in ("duration", "observed", "follow-up", "history", "episode")


@rule
def _first_year(c: Cursor) -> Summary | None:
    """ "In which year was asthma first diagnosed?"."""
    if c.take("in (which|what) year [was|were]"):
        found = records(c)
        found = found if c.take("[was|were] first (diagnosed|<logged>|prescribed|performed)") else None
    else:
        found = records(c) if c.take("the (first|initial|earliest) year of") else None
    return Summary(("min",), "year", Anchor(found.events)) if found else None


@rule
def _how_old(c: Cursor, s: Sketch) -> Summary | None:
    if not c.take("[on average ,] how old (are|were)"):
        return None
    c.note(undated_age=True)
    subject = population(c)
    if subject is None:
        return None
    s.among(subject)
    return Summary(UNSAID, "age", UNDATED)


def _usual(c: Cursor) -> tuple[str, ...]:
    return ("median",) if c.take("<usually>") and c.last != "average" else UNSAID


@rule
def _at_what_age(c: Cursor, s: Sketch) -> Summary | None:
    """ "At what age are women typically diagnosed with osteoporosis?"."""
    if not c.take("[on average ,] at what age [[,] on average [,]] <finite>"):
        return None
    subject = _subject(c)
    usual = _usual(c)
    c.take("first|get|[get] first")
    start = anchor(c)
    if start is None or start.which != "first":
        return None
    if subject:
        s.among(subject)
    return Summary(usual, "age", Anchor(start.events) if start.events.topics else start)


@rule
def _subject(c: Cursor) -> Population | None:
    """The patients before a verb that belongs to the measure: a noun, and at most one "with"."""
    start = c.at
    while not c.done and not c.sees("<usually>|first|stay|remain|<verb_ahead>|<verb>"):
        c.advance()
        c.take("with")
    part = c.again(start)
    found = population(part)
    part.take("<aside>")
    if found is None or not part.done:
        return None
    c.context = part.context
    return found


@rule
def _how_long(c: Cursor, s: Sketch) -> Summary | None:
    """ "How long do patients stay on sertraline?", "How long after CKD do patients develop heart failure?"."""
    if not c.take("[on average ,] [for] how (long|many days) [[,] on average [,]]"):
        return None
    start = anchor(c) if c.take("<after>") else None
    subject = _subject(c) if c.take("<finite>") else None
    usual = _usual(c)
    if subject is None:
        return None
    if start is not None:
        c.take("first")
        verb = c.which("verb") or c.take("have")
        found = records(c, VERB_DOMAINS.get(str(verb)), time=False) if verb else None
        found = found.limited(first=True) if found and verb == "started" and c.choices.facts else found
        same_day = c.choices.pick("same_day") == "in"
        asked = Summary(usual, "time-to", start, found.events, same_day=same_day) if found else None
    elif c.take("(stay|remain|spend) in [the] hospital|<admitted>"):
        asked = Summary(usual, "duration", events=_stays(c) or Events((INPATIENT,)))
    else:
        found = records(c, "drug") if c.take("(stay|remain) on|on|take|use|treated with") else None
        unit: Any = c.choices.pick("duration", open=True, among=("episode", "covered"))
        asked = Summary(usual, unit, events=found.events) if found else None
    if asked:
        s.among(subject)
    return asked


@rule
def _age(c: Cursor) -> Summary | None:
    if c.take("current age"):
        return Summary(UNSAID, "age", "end")
    if c.take("year of"):
        found = anchor(c)
        return Summary(UNSAID, "year", found) if found else None
    if not c.take("[patient] (age|ages)"):
        return None
    at = when(c) or _of_onset(c)
    c.note(undated_age=at is None)
    return Summary(UNSAID, "age", at or UNDATED)


@rule
def _of_onset(c: Cursor) -> Anchor | None:
    return anchor(c) if c.take("of") and c.sees("[the] [<first>] (onset|diagnosis|death)") else None


@rule
def _observation(c: Cursor) -> Summary | None:
    start = c.at
    if c.take("(<observation>|time (observed|monitored)) [observed] <before>"):
        found = anchor(c)
        return Summary(UNSAID, "history", found) if found else None
    if c.take("[length of] (<follow_up>|<observation>) <after>"):
        found = anchor(c)
        return Summary(UNSAID, "follow-up", found) if found else None
    if c.take("observed days per patient|[(length|duration) of] <observation> [per (patient|person)]"):
        return (
            None if {"prior", "previous", "earlier", "baseline"} & set(c.since(start)) else Summary(UNSAID, "observed")
        )
    return Summary(UNSAID, "follow-up", Reference()) if c.take("[(length|duration) of] <follow_up>") else None


@rule
def _interval(c: Cursor) -> Summary | None:
    usual = ("median",) if c.sees("how (many days|long) (typically|usually)") else UNSAID
    if not c.take(
        "<time>|gap|how (many days|long) [<usually>] [pass|passes|elapse|elapsed|(are|is|was) there|is it|does it take]"
    ):
        return None
    if c.take("(between|for administering) (successive|consecutive|continuous|repeated) [drug treatments (for|with)]"):
        found = records(c)
        return Summary(UNSAID, "gap", events=found.events) if found else None
    start: Anchor | None = Reference()
    between = c.sees("between")
    if c.take("from|between"):
        start = anchor(c)
    if start is None or not c.take("and" if between else "to|until"):
        return None
    stated = c.take("the same day or next")
    strict = c.take("the next later")
    first = c.sees("[the|their] first")
    c.take("[the|their] (first|next) [later|subsequent]")
    first = first and c.last == "first"
    starting = c.take("<verb.starting>")
    found = records(c, time=False)
    if found is None:
        return None
    # "To the first prescription" can be the first ever, or the first from then on.
    starting = starting or c.take(", if it is their first")
    facts, topics = c.choices.facts, found.events.topics
    once = facts and (topics[0].domain == "drug" or (topics[0].domain == "condition" and facts.course(topics).chronic))
    order = ("ever", "next") if once else None
    if starting or (first and not c.sees("<after>") and c.choices.pick("first_of", open=True, among=order) == "ever"):
        found = found.limited(first=True)
    if c.take("<after>|from"):
        start = anchor(c) if start == Reference() else None
    same_day = stated or (not strict and c.choices.pick("same_day") == "in")
    return Summary(usual, "time-to", start, found.events, same_day=same_day) if start else None


@rule
def _duration(c: Cursor) -> Summary | None:
    if c.take("<stay>"):
        length = amounts.length(c)
        stays = _stays(c) or Events((INPATIENT,))
        return Summary(UNSAID, "duration", events=replace(stays, length=length) if length else stays)
    if not c.take("<duration> [of]"):
        return None
    stated = next((kind for kind, words in _UNITS.items() if c.take(words)), None)
    found = records(c)
    if found is None:
        return None
    c.take("is used")
    if stated is None and all(topic.domain == "drug" for topic in found.events.topics):
        stated = (
            "duration" if {"prescription", "prescriptions"} & found.words else c.choices.pick("duration", open=True)
        )
    return Summary(UNSAID, stated or "duration", events=found.events)  # type: ignore[arg-type]


@rule
def _stays(c: Cursor) -> Events | None:
    """ "... for pneumonia", "... of heart failure admissions"."""
    found = None if c.sees("for <patients>") else _named_stays(c)
    tie = None if found else reason(c)
    return Events((INPATIENT,), windows=(tie,)) if tie else found


@rule
def _named_stays(c: Cursor) -> Events | None:
    found = records(c, time=False) if c.take("for|of|in|among") else None
    return found.events if found and found.events.topics == (INPATIENT,) else None


_UNITS = {"episode": "each continuous episode of", "covered": "all use per patient of", "duration": "each"}


@rule
def _adherence(c: Cursor) -> Summary | None:
    if (spelt := _adherence_over(c)) is not None:
        return spelt
    if c.take("<adherence> (for|to|of|with)"):
        found = _before_use_span(c) or records(c, "drug")
    else:
        found = records(c, "drug") if c.term else None
        found = found if c.take("<adherence>") else None
    if found is None:
        return None
    days = courses.use_span(c)
    return None if days is None else Summary(UNSAID, "adherence", events=found.events, days=days or None)


@rule
def _adherence_over(c: Cursor) -> Summary | None:
    use = courses.use_of(c) if c.take("<adherence>") else None
    return Summary(UNSAID, "adherence", events=use[0], days=use[1]) if use else None


@rule
def _before_use_span(c: Cursor) -> Phrase | None:
    """In "metformin in the first year", the year is that of use, and no window on the records."""
    found = records(c, "drug", time=False)
    return found if courses.sees_use_span(c) else None


@rule
def _per_patient(c: Cursor, s: Sketch) -> Summary | None:
    counted, kinds = c.take("(number|count) of"), c.take("kinds of")
    found = records(c) if counted else None
    if found is None:
        return None
    c.note(measure_takes_time=bool(c.choices.facts and not found.events.period))
    # In "per patient with asthma", the noun also heads the group.
    if (c.sees("per (patient|person) (with|who|on|taking|aged)") and c.take("per") and (subject := population(c))) or (
        not c.take("per (patient|person)") and (subject := _per_group(c))
    ):
        s.among(subject)
    return Summary(UNSAID, "records", events=found.events, each="kinds" if kinds else "")


@rule
def _per_group(c: Cursor) -> Population | None:
    return population(c) if c.take("per") else None


@rule
def _dose(c: Cursor) -> Summary | None:
    """ "starting daily dose of sertraline", "daily dose in mg of each prescription of metformin"."""
    starting = c.take("starting|initial")
    if not c.take("<daily_dose>"):
        return None
    unit = dose_unit(c)
    found = records(c, "drug") if c.take("of [each]") else None
    if found is None or any(topic.domain != "drug" for topic in found.events.topics):
        return None
    events = replace(found.events, first=True) if starting and found.events.washout is None else found.events
    return Summary(UNSAID, "dose", events=events, micrograms=unit == "mcg")


@rule
def dose_unit(c: Cursor) -> str | None:
    unit = c.which("mass") if c.take("in") else None
    c.take("<a_day>")
    return None if unit == "g" else unit


@rule
def _change(c: Cursor) -> Summary | None:
    earlier = bracketed_events(c) if c.take("change in value from the last") else None
    later = bracketed_events(c) if earlier and c.take("to the first") else None
    return Summary(UNSAID, "value", events=later, since=earlier) if later else None


@rule
def _extreme(c: Cursor) -> Summary | None:
    lowest, by_visit = c.sees("lowest"), c.sees("§word value per visit")
    found = records(c, "measurement") if c.take("(lowest|highest) value per (patient|visit) of") else None
    each: Any = "lowest" if lowest else "highest"
    return Summary(UNSAID, "value", events=found.events, each=each, by_visit=by_visit) if found else None


@rule
def _value(c: Cursor) -> Summary | None:
    c.take("value of each")
    found = records(c, "measurement")
    measured = found and all(topic.domain == "measurement" and topic.name for topic in found.events.topics)
    if not (found and measured):
        return None
    events = found.events
    if c.choices.facts and events.first and events.windows:  # the first in that time, not the first ever
        events = Events(events.topics, windows=(Window(Anchor(replace(events, first=False)), Range(0, 0)),))
    return Summary(UNSAID, "value", events=events)
