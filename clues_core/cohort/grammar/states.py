"""Rules for what patients are, where no record is named: alive, of an age, of a sex, naive to a drug."""

from dataclasses import replace
from datetime import timedelta

from clues_core.cohort.grammar import amounts, people, periods
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import Reference, before_or_after
from clues_core.cohort.grammar.topics import alternatives
from clues_core.records.definition import (
    DEATH,
    Age,
    Alive,
    Born,
    Criterion,
    Events,
    Has,
    Period,
    Range,
    Topic,
    all_of,
    any_of,
    negate,
)

SELDOM_AN_AGE = 13  # a smaller number after a lab test is its value
_AGE_MARKS = {"age", "aged", "ages", "old", "older", "younger", "years", "their", "are", "were"}


def state(c: Cursor, *, be: bool, have: bool, now: bool) -> Criterion | None:
    """The flags say which words stood before it."""
    if c.take("<alive>") and not c.sees("with"):
        if c.sees("and (<observed>|<aged>|in|between|still|§number|<compare>)"):
            return None  # the date of what follows is also that of being alive
        return _alive_on(c) or negate(Has(Events((DEATH,))))
    if (unexposed := _naive(c)) is not None:
        return unexposed
    found = people.born(c) or people.observation(c) or _ages(c, be=be, have=have) or (_traits(c) if be else None)
    return replace(found, at="end") if isinstance(found, Age) and now else found


@rule
def _alive_on(c: Cursor) -> Criterion | None:
    if c.take("at the end of the data"):
        return Alive("end")
    whole = c.sees("throughout|from|between")
    period = periods.period(c)
    if period is None or period.start is None:
        return None
    day = period.end if whole and period.end else period.start
    c.note(age_day=day if period.start == period.end else c.context.age_day)
    if (day.month, day.day) == (1, 1):
        return Alive(day.year)
    earlier = Events((DEATH,), period=Period(None, day - timedelta(days=1)))
    return all_of(Born(Range(None, period.start.year)), negate(Has(earlier)))


@rule
def _naive(c: Cursor) -> Criterion | None:
    """ "naive to warfarin", "statin-naive"."""
    led = c.take("naive to")
    about = alternatives(c, "drug", "<or>") if c.term else None
    return naive_to(c, about) if about and (led or c.take("naive")) else None


def naive_to(c: Cursor, about: tuple[Topic, ...]) -> Criterion:
    return negate(Has(Events(about, windows=(before_or_after(c, "before", Reference(history=True, naive=True)),))))


@rule
def _ages(c: Cursor, *, be: bool, have: bool) -> Criterion | None:
    if c.sees("<stage.reproductive>"):
        return people.life_stage(c)
    bracket = c.take("\\(")
    if have and not be and not c.take("an|a") and not c.sees("<aged>"):
        return None
    # Straight after a term, "over 5 years" could be how long it lasted.
    start, before, after_lab = c.at, c.last, c.context.lab_last
    found = people.age(c, marked=be or before == "(" or c.at == c.context.noun_end, own_verb=be)
    # After a lab test, a bare "over 9" is more likely its value.
    small = found and all(max(one.low or 0, one.high or 0) < SELDOM_AN_AGE for one in getattr(found, "ranges", ()))
    marks = _AGE_MARKS - {"are", "were"} if small or {"above", "below"} & set(c.since(start)) else _AGE_MARKS
    if found and after_lab and not marks & {before, *c.since(start)}:
        c.complaint = "It is unclear whether the number is an age or a lab value. Say “aged”, or put it after the test."
        return None
    counts_records = c.sees("<noun>|<nouns>|<visit>|<setting>|<different>|<logged>|separate|of") or c.term
    return None if (counts_records and not c.sees("use")) or (bracket and not c.take("\\)")) else found


@rule
def _traits(c: Cursor) -> Criterion | None:
    c.take("a|an|of")
    if c.term and c.term.text.endswith(("smoker", "smokers")):
        about = alternatives(c, "condition", "<or>")
        return Has(Events(about)) if about else None
    groups: list[list[Criterion]] = [[]]
    while (found := people.trait(c) or people.life_stage(c)) is not None:
        groups[-1].append(found)
        if c.sees("or (<sex>|<race>|<ethnicity>)") and len(groups[-1]) == 1:
            c.advance()
            groups.append([])
    c.take("<patients>")
    if len(groups) > 1 and len(groups[-1]) != 1:
        return None
    return any_of(*(all_of(*group) for group in groups)) if groups[0] else None


@rule
def leading_age(c: Cursor) -> Age | None:
    """ "65-year-old", "18 to 35 year old", before the noun."""
    start = c.at
    ranges = amounts.age_ranges(c, marked=False)
    return Age(ranges, people.UNDATED) if ranges and {"old", "olds"} & set(c.since(start)) else None
