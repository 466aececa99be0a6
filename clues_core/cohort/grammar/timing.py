"""Rules for the limits that follow a set of records, and for the anchors that those limits refer to."""

from dataclasses import replace
from math import inf
from typing import Any

from clues_core.cohort.grammar import amounts, periods, qualifiers
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import BASELINE, VERB_DOMAINS, Phrase, Reference, before_or_after, phrase
from clues_core.cohort.grammar.implied import (
    at_baseline,
    implied_side,
    is_a_start,
    is_loose,
    on_a_drug,
    side_of,
    since_earlier,
    value_then,
    with_a_drug,
    with_its_length,
)
from clues_core.cohort.grammar.topics import narrow
from clues_core.cohort.grammar.visits import is_tie, place, reason
from clues_core.records.definition import DEATH, DISCHARGE, INPATIENT, Anchor, Events, Range, When, Which, Window
from clues_core.records.definition.events import CLINICAL


def limits(c: Cursor, found: Phrase, *, time: bool = True) -> Phrase:
    """Whatever follows the records and narrows them, in any order."""
    own = [t for t in found.events.windows if t.days == Range(0, 0) and t.anchor.events == Events(found.events.topics)]
    while (further := _limit(c, found, time)) is not None:
        found = further
    if not own:
        return found
    # "A last HbA1c above 8 in 2020" is the last of those in 2020.
    among = replace(found.events, value=None, windows=tuple(t for t in found.events.windows if t not in own))
    picked = replace(own[0], anchor=Anchor(among, own[0].anchor.which))
    return found.limited(period=None, ages=(), windows=(picked,))


@rule
def _limit(c: Cursor, found: Phrase, time: bool) -> Phrase | None:
    events = found.events
    # "a stroke recorded in 2010"; in "a stroke were prescribed aspirin", the verb starts a new clause.
    if c.take("<happened>"):
        ended = c.done or c.sees("?|.|,|<by>|<aside>|and|or|(on|in|to|for) how many")
        return found if ended else None if c.sees("<happened>") else _limit(c, found, time)
    if c.context.whose and not c.sees("(is|was) <verb>") and c.take("is|was|came"):
        return _limit(c, found, time)
    if (tallied := qualifiers.tally(c, found)) is not None:
        return tallied
    if c.sees("first [,] (and then|then|and later|followed by)"):
        c.advance()
        return found
    if events.topics[0].domain in (*CLINICAL, "code") and (where := place(c)) is not None:
        return found.timed(where)
    stay = all(t.domain == "visit" and t != DISCHARGE for t in events.topics) and not any(map(is_tie, events.windows))
    if stay and (tie := reason(c)) is not None:
        return found.timed(tie)
    if c.take("carrying|in the same visit as"):
        other = anchor(c)
        return found.timed(Window(other, None, "same-visit")) if other else None
    if not c.context.undated_age and c.take("at (baseline|[the] index [date]|cohort entry)"):
        return at_baseline(c, found)
    if c.take("for the first time"):
        return found.limited(first=True)
    if c.take("<any_time>|\\( <any_time> \\)|on record"):
        return found
    if found.count is None and (count := amounts.times(c)) is not None:
        return replace(found, count=count)
    if found.exposure is None and (exposure := qualifiers.exposure(c)) is not None:
        return replace(found, exposure=exposure) if all(t.domain in ("drug", "cohort") for t in events.topics) else None
    if found.count == Range(2) and not found.within and (days := qualifiers.apart(c)) is not None:
        return replace(found, apart=days)
    if (days := qualifiers.washout(c)) is not None:
        return found.limited(first=False, washout=days)
    if c.take("ongoing on"):
        day = periods.moment(c)
        return found.limited(ongoing=day[1]) if day and day[0] == day[1] else None
    if not events.ages and (ages := qualifiers.ages(c)) is not None:
        return found.limited(ages=ages)
    if time and (drug := on_a_drug(c, events) or with_a_drug(c, events)) is not None:
        return found.timed(drug)
    if not time or (c.sees("together with") and events.topics[0].domain != "drug"):
        return None
    if c.take("ending"):
        limit = timing(c, side=c.context.side)
        return found.timed(replace(limit, record_date="end")) if limit and limit.days else None
    known = c.sees("as of") and events.topics[0].domain == "condition" and found.noun is not None
    if events.period is None and (period := periods.period(c)) is not None:
        period = replace(period, start=None) if known else period
        return found.limited(period=period)
    if (limit := _covering(c, events) or timing(c, side=c.context.side or implied_side(events))) is None:
        return None
    if (since := since_earlier(found, limit)) is not None:
        return since
    # A stated window replaces the loose "previously" or "later" that came before it.
    kept = tuple(t for t in events.windows if not is_loose(t) or side_of(t) not in (side_of(limit), 0))
    for loose in (t for t in events.windows if t not in kept and c.choices.facts):
        if (whole := with_its_length(limit, loose)) is None:
            return None
        limit = whole
    return _dated_anchor(c, found.limited(windows=kept), limit) or found.limited(windows=(*kept, limit))


@rule
def _covering(c: Cursor, events: Events) -> Window | None:
    """ "on aspirin at the time of their stroke". After "the age of", the same words date the age instead."""
    if c.take("still running at"):
        target = anchor(c)
    elif c.context.undated_age:
        return None
    elif all(t.domain == "drug" for t in events.topics):
        target = _at_the_time(c)
    elif all(t.domain == "condition" for t in events.topics):
        target = _at_the_time(c)
        c.note(moment=target)
        if target and any(is_loose(window) and side_of(window) < 0 for window in events.windows):  # "a prior stroke"
            return before_or_after(c, "before", target)
        acute = target and c.choices.facts and c.choices.facts.course(events.topics).acute
        if target and c.choices.pick("present", open=True, among=("covers", "by") if acute else None) == "by":
            return Window(target, Range(None, 0))
    elif all(t.domain == "measurement" for t in events.topics) and not events.windows:
        return value_then(c, events, _at_the_time(c))
    else:
        return None
    return Window(target, None, "covers") if target else None


def _at_the_time(c: Cursor) -> Anchor | None:
    if c.take("at the time of") or (c.sees("(when|at the time) they") and c.take("when|at the time")):
        return anchor(c)
    return Reference() if c.take("at (the|that) time") else None


@rule
def _dated_anchor(c: Cursor, found: Phrase, limit: Window) -> Phrase | None:
    """ "aspirin after a stroke in 2010": the year, or an age, can belong to either."""
    at = limit.anchor
    if is_loose(limit) or not isinstance(at, Anchor):
        return None
    # Those who are followed from "starting X in 2010" started it then.
    follows = limit.days and limit.days.low is not None and limit.days.high is not None
    starts = bool(c.choices.facts and follows and is_a_start(at, c.choices))
    own = bool(c.choices.facts and c.sees("that|which|made|occurring|performed")) and c.take(
        "<happened>"
    )  # "a fracture that happened in"
    if starts and not own:
        c.take("<logged>")
    period = periods.period(c) if found.events.period is None else None
    ages = qualifiers.ages(c) if starts and period is None and not found.events.ages else None
    if period is None and ages is None:
        return None
    near = bool(c.choices.facts and follows) and any(topic.domain == "visit" for topic in at.events.topics)
    said: dict[str, Any] = {"period": period} if period else {"ages": ages}
    if (
        not own
        and c.choices.pick("period_of", open=True, among=("anchor", "outer") if starts or near else None) == "outer"
    ):
        return found.limited(**said).timed(limit)
    events = replace(at.events, first=starts or at.events.first, **said)
    any_one = bool(c.choices.facts and period and follows and not starts) and getattr(at, "indefinite", False)
    return found.timed(
        replace(limit, anchor=Anchor(events, at.which) if events.topics and not any_one else replace(at, events=events))
    )


@rule
def timing(c: Cursor, *, side: str = "") -> Window | None:
    """When the records fall, relative to another record."""
    if c.take("<same_day>"):
        return _to(_origin(c), Range(0, 0))
    if c.take("on the same (day|date)"):
        return Window(Reference(), Range(0, 0))
    if c.take("during [the|their] <follow_up>"):
        return Window(BASELINE, Range(1))
    if c.take("during [the] baseline [period]"):
        return Window(BASELINE, Range(None, -1))
    for pattern, window in (("on or after", Range(0)), ("on or before", Range(None, 0))):
        if c.take(pattern):
            return _to(_origin(c), window)
    return _from_to(c) or _window(c, side) or _far(c) or _during(c) or _ordered(c)


def _to(origin: Window | None, days: Range) -> Window | None:
    return replace(origin, days=days) if origin else None


@rule
def _origin(c: Cursor) -> Window | None:
    """The date that days are counted from, as a window that has no days yet."""
    end = c.take("the end of")
    target = anchor(c)
    if target is None:
        return None
    whole = target.events.topics and all(t.domain in ("visit", "cohort") for t in target.events.topics)
    # "The end of treatment" is rarely that of the first prescription, which an unsaid record would default to.
    if end and isinstance(target, Reference) and not whole:
        c.complaint = "Say which record ends, as in “the end of their last prescription of aspirin”."
        return None
    return Window(target, anchor_date="end" if end else "start")


def _direction(c: Cursor) -> tuple[str, Window] | None:
    """A side and the date on that side of which the records fall."""
    for side, pattern in (("around", "before or after|after or before|either side of"), ("after", "<after>|from"),
                          ("before", "<before>"), ("of", "of")):  # fmt: skip
        if c.sees(pattern) and (target := _origin_after(c, pattern)) is not None:
            return side, target
    for side, pattern in (("after", "<afterwards>"), ("before", "<beforehand>")):
        # In "users later had a bleed", the word belongs to the verb that follows it.
        if not c.sees(f"({pattern}) <verb_ahead>") and c.take(pattern):
            unfinished = c.last in ("before", "after", "prior") and not (c.done or c.sees("<clause_end>"))
            return None if unfinished else (side, Window(Reference()))
    return None


@rule
def _origin_after(c: Cursor, pattern: str) -> Window | None:
    c.take(pattern)
    return _origin(c)


@rule
def _from_to(c: Cursor) -> Window | None:
    """ "from 30 days before to 10 days after", "from any time before to 5 days after"."""
    link = "<to>" if c.take("from") else "and" if c.take("between") else ""
    low = _offset(c) if link else None
    high = _offset(c) if low is not None and c.take(link) else None
    if low is None or high is None or low == inf or high == -inf or low > high or (low, high) == (-inf, inf):
        return None
    return _to(_origin(c), Range(None if low == -inf else int(low), None if high == inf else int(high)))


def _offset(c: Cursor) -> float | None:
    days = inf if c.take("any time") else amounts.span(c)
    sign = -1 if c.take("<before>") else 1 if c.take("<after>") else 0
    return days * sign if days is not None and sign else None


@rule
def _window(c: Cursor, implied: str) -> Window | None:
    if (exact := _exact_window(c)) is not None:
        return exact
    start = c.at
    if c.take("<soon>"):
        days: int | None = int(c.choices.pick("soon", open=True))
        lead, side = "", None
    else:
        lead = c.word
        if lead == "over" and not c.sees("over (the|a period of)"):
            return None
        shorter = c.take("[in|within] (less than|under)")
        if not (shorter or c.take("<within>")):
            return None
        article = c.take("the")
        side = "after" if c.take("next|following|subsequent|first") else "before" if c.take("<prior>") else None
        days = amounts.span(c, bare=article)
        days = None if days is None else days - shorter
    if days is None or days < 0:
        return None
    direction = _direction(c)
    if direction is None and side is None and lead not in ("within", "over"):
        return None
    said, target = direction or (side or "of", Window(Reference()))
    if said == "of" and side == "after" and isinstance(target.anchor, Reference) and "first" in c.since(start):
        target = replace(target, anchor=replace(target.anchor, indefinite=False))  # "the first 30 days of warfarin"
    if said == "of":
        said = (
            side
            or "before" * (target.anchor.events.topics == (DEATH,))
            or implied
            or c.choices.pick("direction", open=True)
        )
    if said == "around":
        return _to(target, Range(-days, days))
    edge = int(days > 0 and c.choices.pick("window_edge") == "out")
    return _to(target, Range(edge, days) if said == "after" else Range(-days, -edge))


@rule
def _exact_window(c: Cursor) -> Window | None:
    """ "1 to 30 days after", "between 6 and 12 months before"."""
    between = c.take("between")
    c.take("from|within|in")
    low = amounts.integer(c, 0, amounts.LONGEST)
    high = (
        amounts.integer(c, low, amounts.LONGEST) if low is not None and c.take("and" if between else "<to>") else None
    )
    unit = c.which("unit")
    direction = _direction(c) if unit else None
    if low is None or high is None or unit is None or direction is None or direction[0] not in ("after", "before"):
        return None
    low, high = amounts.in_days(low, int(unit)), amounts.in_days(high, int(unit))
    return _to(direction[1], Range(low, high) if direction[0] == "after" else Range(-high, -low))


@rule
def _far(c: Cursor) -> Window | None:
    """ "more than a year after", "30 days or more before"."""
    start = c.at
    days = amounts.least_span(c)
    if days is None or not {"least", "more", "over", ">", ">=", "minimum", "longer"} & set(c.since(start)):
        return None
    direction = _direction(c)
    if direction is None or direction[0] not in ("after", "before"):
        return None
    return _to(direction[1], Range(days) if direction[0] == "after" else Range(None, -days))


@rule
def _during(c: Cursor) -> Window | None:
    if c.take("<overlapping>"):
        target = anchor(c)
        return Window(target, None, "overlaps") if target else None
    if c.take("<during>"):
        target = anchor(c)
        return Window(target, None, "inside") if target else None
    together = not c.sees("<together> <verb_ahead>") and c.take("<together>")
    return Window(Reference(), None, "overlaps") if together else None


@rule
def _ordered(c: Cursor) -> Window | None:
    c.take("at (any|some) (time|point)")
    direction = None if c.sees("of|from") else _direction(c)
    if direction is None or direction[0] == "around":
        return None
    side, origin = direction
    to = origin.anchor
    if c.choices.facts and side == "before" and type(to) is Anchor and to.which == "any" and c.last != ")":
        # "Before any was prescribed" and "before any diagnosis" are before the first.
        every = c.last in ("diagnosed", "prescribed", "recorded", "performed", "diagnosis")
        every = every or to.events.topics[0].domain == "drug"
        if c.choices.pick("index", open=True, among=None if every else ("any", "first")) == "first":
            to = replace(to, which="first")
    return replace(before_or_after(c, side, to), anchor_date=origin.anchor_date)


@rule
def anchor(c: Cursor) -> Anchor | None:
    """A record that sets a date: "their first stroke", "starting warfarin", "diagnosis"."""
    if c.sees("<baseline>") and not c.sees("[the] index (<noun>|<visit>)") and (found_index := _baseline(c)):
        return found_index
    c.take("<moment>")
    if c.take("[<they>] (died|dying|die)"):
        return Anchor(Events((DEATH,)))
    if c.take("[<they>|being] <admitted>"):
        tie = reason(c)
        return Reference(Events((INPATIENT,), windows=(tie,) if tie else ()), indefinite=True)
    definite = c.take("<they>") or c.sees("the|their|his or her|that|this|its")
    which = _which(c)
    verb = c.which("verb") if not c.sees("with|<noun>") else None
    if verb is None and c.take("having"):
        verb = "having"
    if verb is not None:
        which = "first" if verb in ("started", "starting") else _which(c) or which
    hint = VERB_DOMAINS.get(verb or "")
    if (inner := bracketed_events(c)) is not None:
        return Anchor(inner, which or "first")
    found = _named_anchor(c, hint, which)
    if found is not None:
        ties = tuple(filter(is_tie, found.events.windows))
        plain = found.events == Events(
            found.events.topics,
            value=found.events.value,
            windows=ties,
            stopped=found.events.stopped,
            length=found.events.length,
        )
        if not plain or found.count or found.exposure:
            return None
        if which is None and c.last == "initiation":
            return Reference(found.events, said=True)
        return Anchor(found.events, which) if which else Reference(found.events, indefinite=not definite)
    if which is None and verb is None and c.take("initiation"):
        return Reference(said=True, domain="treatment")
    kind = c.which("noun")
    if kind is None and not hint and not (which and (c.take("date|one") or c.done or c.sees("<clause_end>"))):
        return None
    c.take("date|start|initiation")
    return Reference(which=which or "first", said=bool(which), domain=narrow(hint, kind))


@rule
def _baseline(c: Cursor) -> Anchor | None:
    c.take("<baseline>")
    return None if c.term else BASELINE


@rule
def _named_anchor(c: Cursor, hint: str | None, which: Which | None) -> Phrase | None:
    found = phrase(c, hint, union=True)
    if found is None or not all(
        t.name or t.codes or t.domain in ("visit", "death") or which == "any" for t in found.events.topics
    ):
        return None
    c.take("<be> (diagnosed|prescribed|recorded|performed)|date|initiation|start")
    c.take("for the first time" if which == "first" else "date")
    return found


def _which(c: Cursor) -> Which | None:
    if c.take("any|each"):
        return "any"
    c.take("the|their|his or her|that|this|a|an|its")
    return "first" if c.take("<first>") else "last" if c.take("<last>") else None


@rule
def bracketed_events(c: Cursor) -> Events | None:
    """ "their first (diagnosis of asthma in 2010)": an anchor with limits of its own."""
    found = phrase(c, None, union=True) if c.take("\\(") else None
    found = limits(c, found) if found else None
    return found.events if found and not (found.count or found.exposure) and c.take("\\)") else None


@rule
def when(c: Cursor) -> When | None:
    """The date on which an age is taken."""
    if c.take("<now>"):
        return "end"
    if c.take("in each calendar year"):
        return "yearly"
    if c.take("in the calendar year|as of"):
        return periods.year(c)
    if c.sees("at the time <verb.started>"):
        return None
    return anchor(c) if c.take("at|when|on|upon") else None
