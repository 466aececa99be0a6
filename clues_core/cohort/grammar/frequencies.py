"""Rules for shares, prevalence, rates and survival. Each writes into the sketch only once it has matched."""

from dataclasses import replace
from typing import cast

from clues_core.cohort.grammar import amounts, periods
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import Phrase, Reference
from clues_core.cohort.grammar.lists import record_list
from clues_core.cohort.grammar.measures import records
from clues_core.cohort.grammar.phrases import end_of, names_events
from clues_core.cohort.grammar.population import Population, narrow, population
from clues_core.cohort.grammar.sketch import Sketch
from clues_core.cohort.grammar.timing import anchor
from clues_core.records.definition import (
    DEATH,
    Anchor,
    AnnualPrevalence,
    Criterion,
    Events,
    Has,
    Measure,
    Range,
    Rate,
    Share,
    Stratum,
    Survival,
    Window,
    all_of,
)
from clues_core.records.definition.measures import By

_PEOPLE = {"patients", "pts", "people", "users", "them", "those"}


@rule
def share(c: Cursor, s: Sketch) -> Measure | None:
    if (stated := _stated_share(c)) is not None:
        s.share = "stated"
        return stated
    if not c.take("(what|which) <percentage>|<the> <percentage>"):
        return None
    if s.cohort and c.choices.facts and c.since(0)[0] == "" and c.sees("of") and not set(c.since(0)) & _PEOPLE:
        return None  # in "colonoscopy, % of adults", the term is what is asked
    if s.cohort and c.choices.facts and c.sees("of") and "," in c.since(0) and not c.sees("of (<patients>|them|these)"):
        before = c.since(0)
        if not (set(before) & _PEOPLE or end_of("<among>|out|§rule|<after>|<excluding>", before, 0)):
            return None  # as in "last HbA1c under 7, % of diabetics"
    c.take("of (them|these|those) [patients]" if s.cohort else "[among <patients>] of")
    opening = c.at
    subject = None if s.cohort and c.sees("<finite>") else population(c)
    if subject is None:
        subject = Population()
        c.take("of")
        start = c.at
        if (listed := record_list(c, None)) is not None:
            visits = listed.phrases[0].events.topics[0].domain == "visit" and c.sees(
                "<happened> (in|to|among) <patients>|by <people>"
            )
            if c.sees("and of"):  # "of A and of B users" are two groups
                return None
            said = set(c.since(start))
            records = listed.phrases[0].noun == "many" and said & {"was", "were", "are"}
            records = records or said & {"stays", "admissions", "visits"}
            # A share of strokes is not one of patients.
            if visits or (records and c.choices.facts) or any(map(names_events, c.terms_since(start)[:1])):
                return None
            s.share = "event"
            c.note(measure_takes_time=True)
            return Share(listed.criterion(c, negated=False))
        narrow(c, subject)
        subject.predicate = 0
    late = [at for at in subject.excluded if at > (subject.predicate or 0)] if c.choices.facts else []
    left_out = [subject.clauses.pop(at) for at in reversed(late)]  # of the denominator too
    parts = [*subject.noun, *subject.clauses]
    if not parts or (c.choices.facts and "survived" in c.choices.made):  # a share that is alive is a survival
        return None
    cut = len(parts) - 1 if subject.predicate is None else len(subject.noun) + subject.predicate
    if not subject.clauses:
        cut = 0
    if c.choices.facts and subject.predicate is None and (own := _said_of_the_last(c, parts[-1], opening)):
        parts, cut = [*parts[:-1], own, _once(parts[-1])], len(parts)
    s.cohort += parts[:cut] + left_out[::-1]
    s.groups += subject.groups
    s.share = "patients"
    return Share(all_of(*parts[cut:]))


def _said_of_the_last(c: Cursor, last: Criterion, start: int) -> Has | None:
    """In "people with asthma were diagnosed before 18", the share is out of those with asthma."""
    words = c.since(start)
    asked = any(
        words[at] == "" and end_of("<finite> [been] (diagnosed|prescribed)", words, at + 1) for at in range(len(words))
    )
    return Has(Events(last.events.topics)) if asked and isinstance(last, Has) and not last.events.plain else None


def _once(last: Criterion) -> Criterion:
    """They "were diagnosed" at their first record."""
    if not (isinstance(last, Has) and last == Has(last.events) and last.events.topics[0].domain == "condition"):
        return last
    since = any(ages.low for ages in last.events.ages) or (last.events.period and last.events.period.start)
    return Has(replace(last.events, first=True)) if since else last


@rule
def _stated_share(c: Cursor) -> Share | None:
    per = 100 if c.take("the percentage") else amounts.integer(c, 1) if c.take("the number per") else None
    found, entries = Population(), bool(per) and c.take("of entries at which they")
    if per and (entries or c.sees("who")):
        narrow(c, found)
    return Share(found.criterion, per, "entries" if entries else "patients") if per and found.clauses else None


@rule
def prevalence(c: Cursor, s: Sketch) -> Measure | None:
    """Prevalence and risk: the share of a population with a record."""
    c.take("<the>")
    if c.sees("[<annual>] <mortality>"):
        s.groups += [Stratum("year")] * c.take("<annual>")
        c.take("<mortality>")
        s.share, s.rate = "risk", Rate(Events((DEATH,)))
        c.note(measure_takes_time=True)
        return Share(Has(Events((DEATH,))))
    horizon = amounts.span(c)
    annual = c.take("<annual>")
    kind = "point" if c.take("point") else "lifetime" if c.take("lifetime") else "prevalence"
    c.take("period")
    numerator: Criterion | None
    cumulative = c.sees("<cumulative>")
    if c.take("<risk> of [developing|having|getting]"):
        kind, numerator = "risk", _case(c)
    elif horizon and c.take("<mortality>"):
        kind, numerator = "risk", Has(Events((DEATH,)))
    elif c.take("<prevalence> (of|for)|how (common|prevalent|frequent) (is|are|was|were)"):
        numerator = _case(c)
    else:
        numerator = _case(c)
        cumulative = c.sees("<cumulative>")
        kind = "risk" if c.sees("<risk>") else kind
        numerator = numerator if c.take("<prevalence>|<risk>") else None
    if numerator is None or (horizon and kind != "risk") or (annual and kind == "risk"):
        return None
    c.note(measure_takes_time=True)
    if annual and isinstance(numerator, Has) and c.sees("counting"):
        carried = c.take("counting earlier records")
        ongoing, of_the_year = c.take("counting ongoing records"), c.take("counting records of that year only")
        day = None if of_the_year else periods.yearly_day(c)
        return None if ongoing and not day else AnnualPrevalence(numerator.events, carried, day=day or "")
    if horizon:
        s.windows.append(Window(Reference(), Range(0, horizon)))
    if annual:
        s.groups.append(Stratum("year"))
    s.share = "cumulative" if cumulative else kind  # type: ignore[assignment]
    return Share(numerator)


@rule
def per_people(c: Cursor, s: Sketch) -> Measure | None:
    """ "the number of ER visits per 1,000 patients under observation"."""
    if not c.take("the number of"):
        return None
    users = c.take("patients with")
    found = records(c)
    per = amounts.integer(c, 1) if c.take("per") else None
    if not (found and per and c.take("patients under observation")):
        return None
    # Those who have an illness in a period need not be diagnosed in it.
    if c.choices.facts and any(t.domain == "condition" for t in found.events.topics) and (users or not found.noun):
        return None
    c.note(measure_takes_time=True)
    events, period = replace(found.events, period=None), found.events.period
    return AnnualPrevalence(events, False, period, per, tally="patients" if users else "records")


@rule
def _case(c: Cursor) -> Criterion | None:
    c.take("<patients> with")
    if c.take("dying|die"):
        return Has(Events((DEATH,)))
    listed = record_list(c, None, time=False)
    return listed.criterion(c, negated=False) if listed else None


@rule
def rate(c: Cursor, s: Sketch) -> Measure | None:
    """Incidence, and how often something recurs per person-year."""
    c.take("<the>")
    by = c.which("periodic")
    annual, horizon, treated = by == "year", amounts.span(c), c.take("on treatment|as treated")
    found: Rate | Share | None = None
    if c.take("<incidence> (of|for)"):
        named = records(c, time=False)
        found = Rate(named.events) if named else None
    elif (named := _rate_of(c)) is not None:
        prescriptions = named.noun == "many" and all(topic.domain == "drug" for topic in named.events.topics)
        found = Rate(named.events, recurrent=prescriptions and not named.events.first)
        timed = treated or by in ("quarter", "month") or "episodes" in named.words
        if not timed and c.choices.pick("rate", open=True) == "share":
            s.share, s.rate, found = "event", found, Share(Has(found.events))
    elif c.take("event rate of"):
        named = records(c, time=False)
        found = Rate(named.events, recurrent=True) if named else None
    elif (annual and c.take("frequency of|(average|mean) number of")) or c.take("(average|mean) <annual> number of"):
        named = records(c, time=False)
        found, by = Rate(named.events, recurrent=True, per=1) if named else None, None
    elif c.take("how many times (per|a|each) year [on average] [do|does|did]"):
        found = _attendance(c, s)
    elif (named := records(c, time=False)) is not None and c.take("<incidence>"):
        found = Rate(named.events)
    if found is None:
        return None
    c.note(measure_takes_time=True)
    s.groups += [Stratum(cast("By", by))] if by else []
    s.windows += [Window(Reference(), Range(0, horizon))] if horizon else []
    s.ends += ["treatment"] * treated
    return found


@rule
def _rate_of(c: Cursor) -> Phrase | None:
    led = c.take("(rate|rates) of")
    found = None if c.sees("<mortality>") and not led else records(c, time=False)
    if not (led or c.take("rate|rates")):
        return None
    # A rate of prescriptions per 1,000 people counts prescriptions, so it is no share of patients.
    return None if found and found.noun == "many" and _per_head(c) else found


def _per_head(c: Cursor) -> bool:
    start = c.at
    found = c.take("per") and amounts.integer(c, 1) and not c.sees("<person_time>")
    c.at = start
    return bool(found)


@rule
def _attendance(c: Cursor, s: Sketch) -> Rate | None:
    """ "... a person with asthma goes to hospital": the verb phrase names what is counted."""
    subject = population(c)
    last = subject.clauses[-1] if subject and subject.clauses else None
    if subject is None or not isinstance(last, Has) or last.events.topics[0].domain != "visit":
        return None
    s.cohort += [*subject.noun, *subject.clauses[:-1]]
    s.groups += subject.groups
    s.windows += last.events.windows
    return Rate(replace(last.events, windows=(), period=None), recurrent=True, period=last.events.period, per=1)


@rule
def survival(c: Cursor, s: Sketch) -> Measure | None:
    c.take("<the>")
    median = c.take("median")
    if c.sees("<stat> <survival>"):
        c.complaint = "Ask for the median survival, the survival curve, or survival at a time, as in “5-year survival”."
    days = None if median else amounts.span(c)
    if not c.take("<survival> [time]"):
        return None
    found = Survival(Reference(), days=days, median=median)
    while True:
        if c.take("free (of|from)|[of|for] time to"):
            if (outcome := records(c, time=False)) is None:
                return None
            found = replace(found, outcome=outcome.events)
        elif c.sees("at") and not median and found.days is None and (horizon := _horizon(c)) is not None:
            found = replace(found, days=horizon)
        elif found.start == Reference() and (start := _start(c)) is not None:
            found = replace(found, start=start)
        else:
            return found


@rule
def _horizon(c: Cursor) -> int | None:
    return amounts.span(c) if c.take("at") else None


@rule
def _start(c: Cursor) -> Anchor | None:
    if c.sees("(for|of|in) [the] (<patients>|<sex>)") or not c.take("<after>|from|for|of|in"):
        return None
    found = anchor(c)
    return None if c.sees("<patients>|<sufferers>") else found
