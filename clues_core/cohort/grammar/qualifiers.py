"""Rules for the limits on records that refer to no other record: how many, for how long, and at what age."""

import re
from dataclasses import replace

from clues_core.cohort.grammar import amounts
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import Phrase
from clues_core.cohort.grammar.topics import DOMAINS
from clues_core.errors import Declined
from clues_core.records.definition import Range


@rule
def tally(c: Cursor, found: Phrase) -> Phrase | None:
    """How several records are counted: "on different days", "within 90 days of each other"."""
    count = found.count
    if count is None or count == Range(1):
        return None
    if c.sees("(per|a|each|every) (year|month|week)|annually|yearly|monthly"):
        raise Declined(
            "The planner cannot apply a number of records to each year or month apart. Name one, as in “in 2020”, "
            "or say “within 12 months of each other”."
        )
    if found.unit == "kinds" or found.within:
        return None
    if found.unit == "records" and (unit := c.which("tally")) is not None:
        return replace(found, unit=unit)  # type: ignore[arg-type]
    if count.high is not None or found.apart or not c.take("within|in|during|over"):
        return None
    # "Any year" is more likely a calendar year, so a span needs its number or "a".
    plain = c.take("any")
    start = c.at
    days = amounts.span(c)
    if not days:
        return None
    plain = plain or bool({"period", "window", "span"} & set(c.since(start)))
    if not c.take("of (each other|one another)"):
        if c.sees("<before>|<after>|<afterwards>|<beforehand>|of|from"):
            return None
        others = len(c.context.named) > bool(found.events.topics[0].domain in DOMAINS)
        if others and not plain and c.choices.pick("cluster", open=True) == "event":
            return None
    return replace(found, within=days)


@rule
def apart(c: Cursor) -> int | None:
    c.take(",")
    led = c.take("[and] (separated|spaced) [by]")
    days = amounts.least_span(c)
    return days if c.take("apart") or led else None


@rule
def exposure(c: Cursor) -> tuple[int, bool] | None:
    if c.take("<long_term>"):
        return int(c.choices.pick("long_term", open=True)), False
    continuous = c.take("continuously")
    days = amounts.least_span(c) if c.take("for") or c.sees("over the course of") else None
    if days is None or c.sees("<before>|<after>"):
        return None
    if continuous or c.take("continuously|at a stretch|in a row"):
        return days, True
    return days, not c.take("in total") and c.choices.pick("exposure", open=True) == "continuous"


@rule
def washout(c: Cursor) -> int | None:
    """ "with a 365-day washout", "after a washout of one year"."""
    if not c.take("[,] (with|after|using|and)|\\("):
        return None
    bracket = c.last == "("
    if c.take("[a] washout [period] of|no [<prior>] (use|exposure) (in|during|within) the <prior>"):
        days = amounts.least_span(c)
    else:
        days = amounts.least_span(c)
        days = days if c.take("[of] washout [period]") else None
    return None if bracket and not c.take("\\)") else days


@rule
def ages(c: Cursor) -> tuple[Range, ...] | None:
    """The age at the record itself: "before age 10", "at age 65 or older", "when they were over 50"."""
    for pattern, comparison in (("before", "under"), ("after", "over"), ("by", "upto"), ("from|since", "from")):
        if c.take(f"({pattern}) (age|the age of|they (turned|were|reached [age])|turning)"):
            comparison = "from" if comparison == "over" and c.last in ("turned", "turning", "reached") else comparison
            age = amounts.integer(c, 0, amounts.OLDEST)
            c.take("<years_old>|<years>")
            return None if age is None else (amounts.bounded(comparison, age),)
    if c.sees("before|after|by") and (bare := _bare_age(c)) is not None:
        return bare
    if c.take("(as|when) (a child|children)|(in|during) childhood"):
        return (Range(None, 17, shown_strictly=True),)
    if c.take("as (an adult|adults)|in adulthood"):
        return (Range(18),)
    led = c.take("at [an|the] (age|ages) [of]|(when|while) [they (are|were)]")
    return amounts.age_ranges(c, marked=True) if led else None


@rule
def _bare_age(c: Cursor) -> tuple[Range, ...] | None:
    """ "before 50", "before their 50th birthday"."""
    comparison = {"before": "under", "after": "over", "by": "upto"}[c.word]
    c.advance()
    if c.take("their") and (ordinal := re.fullmatch(r"(\d\d?)(st|nd|rd|th)", c.word)):
        c.advance()
        return (
            (amounts.bounded("from" if comparison == "over" else "under", int(ordinal[1])),)
            if c.take("birthday")
            else None
        )
    age = amounts.integer(c, 10, amounts.OLDEST)
    ended = c.take("<years_old>") or c.done or c.sees("<clause_end>")
    return (amounts.bounded(comparison, age),) if age and ended else None
