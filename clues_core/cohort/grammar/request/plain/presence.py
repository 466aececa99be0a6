"""Being alive or under observation, where the request gives the date elsewhere."""

from itertools import pairwise

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Fact, Item, Limit, Mention, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import Part
from clues_core.cohort.grammar.request.parts.whole import Cue, Request
from clues_core.records.definition import Period


def _date_of(r: Request, fact: Fact) -> Period | None:
    """That of the words beside it, as in "alive and aged 80 on 1 July 2018", or else the request's one period."""
    beside = [f for f in r.items if isinstance(f, Fact) and f.kind in ("alive", "enrolled", "age") and f.period]
    periods = {f.period for f in beside} or {r.period} - {None} or {m.period for m in r.mentions if m.period}
    if len(periods) > 1:
        unfit(fact.tokens, "Say on which date.")
    found = periods.pop() if periods else None
    return Period(found.end, found.end) if found and not found.start else found


def dated(r: Request) -> None:
    yearly = any(group.by in ("year", "quarter", "month") for group in r.groups)
    for fact in [f for f in r.items if isinstance(f, Fact) and f.about in ("alive", "enrolled") and not f.period]:
        if fact.about == "enrolled" and _is_measured(r, fact):
            r.items.remove(fact)
            r.cues.append(Cue(Part("observation", "whole", tuple(fact.tokens)), fact.line, fact.place))
            continue
        if fact.about == "alive" and (
            fact.negated or r.cue("time survival") or not (fact.of_people or _named(r, fact))
        ):
            continue
        period = None if yearly else _date_of(r, fact)
        measured = r.cue("prevalence point incidence") or any("person" in block for block in r.blocks)
        if not (fact.negated or fact.line.role) and (measured or (yearly and r.cue("percent"))):
            r.restated.add(fact.about)
            r.drop(fact)  # these measures are out of the living and the observed anyway
        elif period and ((period.start and period.end) or fact.about == "enrolled"):
            aged = fact.about == "alive" and any(f.kind == "age" and getattr(f, "period", None) for f in r.items)
            fact.period = Period(period.start, period.start) if aged else period  # the living of a year, at its start
        elif fact.about == "enrolled":
            unfit(fact.tokens, "Say when, or for how long.")


def _is_measured(r: Request, fact: Fact) -> bool:
    """ "The median length of observation"."""
    if not (cue := r.cue("time") or r.cue("stat")) or r.period or r.limits or any(m.limits for m in r.mentions):
        return False
    return fact.place == cue.place + 1 or (cue.name == "time" and all(m.kind != "drug" for m in r.mentions))


def _named(r: Request, fact: Fact) -> bool:
    """In "living patients"."""
    return fact.end in r.people or any(f.kind in ("enrolled", "age") and f.place > fact.place for f in r.items)


def once(r: Request) -> None:
    """The observed are alive. An age that has no date of its own is taken on that day."""
    for m in [m for m in r.mentions if has("prevalent", m.tokens) and m.period and m.period.start == m.period.end]:
        if all(item.kind != "enrolled" for item in r.items):  # nobody is a prevalent case after their death
            r.items.insert(0, Fact(about="enrolled", options=[say("observed")], period=m.period, of_people=True))
    facts = [f for f in r.items if isinstance(f, Fact) and f.period and not (f.negated or f.line.role)]
    for alive in (f for f in facts if f.about == "alive"):
        if any(f.about == "enrolled" and f.period == alive.period for f in facts):
            r.restated.add("alive")
            r.drop(alive)
    if any(f.about == "enrolled" and f.period == r.period for f in facts) and not r.cue("prevalence point"):
        r.period = None if any(m.period for m in r.mentions) else r.period
    days = {f.period for f in facts if f.about in ("alive", "enrolled") and f.period and f.period.start == f.period.end}
    entered = any(m.marks & {"first", "new", "start"} for m in r.mentions)
    day = days.pop() if len(days) == 1 and not entered else None
    for m in r.mentions:
        lifelong = bool(m.line.name) and "ever" in m.marks  # each item of a list has its own time
        perfect = m.lead[:2] == ("had", "been") and m.form == "verb"
        if (
            day and (perfect or m.marks & {"history", "prior", "ever"}) and not (m.limited or lifelong)
        ):  # a history as of that day
            m.period, m.marks = Period(None, day.end), m.marks - {"history", "prior", "ever"}
            r.period = None if r.period == day else r.period
    for age in (f for f in r.items if isinstance(f, Fact) and f.kind == "age" and not (f.period or f.anchor)):
        age.period = day if age.about == "age" else None


def aged_then(r: Request) -> None:
    """In "On 1 July 2020, how many were over 80?", the date can only be that of the age."""
    ages = [f for f in r.items if isinstance(f, Fact) and f.kind == "age" and not (f.period or f.anchor)]
    start, end = (r.period.start, r.period.end) if r.period else (None, None)
    if len(ages) == 1 and start and end and start.year == end.year and not (r.mentions or r.groups or r.blocks):
        ages[0].period, r.period = r.period, None


def alive_and_free(r: Request) -> None:
    """Those "alive and free of stroke at two years" had neither in that time."""
    for m, fact in pairwise(r.items):  # in the other order, the time follows "alive"
        timed = isinstance(fact, Fact) and fact.about == "survived" and fact.link == "and" and not fact.negated
        if timed and isinstance(m, Mention) and m.negated and not (m.limited or m.marks or m.led_by("who with")):
            assert isinstance(fact, Fact)
            m.limits, m.lead = [Limit("after", fact.amount, fact.anchor)], ("had",)
            _or_death(r, m, fact)
    for fact, m in pairwise(r.items):
        alive = isinstance(fact, Fact) and fact.about == "alive" and fact.is_plain
        if alive and isinstance(m, Mention) and m.negated and m.link == "and" and any(one.span for one in m.limits):
            _or_death(r, m, fact)


def _or_death(r: Request, lacked: Mention, alive: Item) -> None:
    lacked.heads, lacked.links = [*lacked.heads, Part("death", "noun", tuple(say("death")))], [*lacked.links, "or"]
    r.restated.add("alive")
    r.drop(alive)
