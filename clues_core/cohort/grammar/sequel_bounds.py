"""A follow-up that moves one end of a period or of an age range, and leaves the other."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from clues_core.cohort import amendments
from clues_core.cohort.grammar import periods
from clues_core.cohort.grammar.cursor import Cursor
from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.sequel_records import is_all
from clues_core.cohort.grammar.soundness import apart
from clues_core.cohort.grammar.tokens import Token
from clues_core.errors import Declined
from clues_core.records.definition import Age, Criterion, Definition, Period, Range, Trait, find


def a_year_on(d: Definition, words: list[Token]) -> Definition | None:
    """ "The year after", "the previous year"."""
    years = {period for period in find(d, Period) if period.start}
    if len(years) == 1 and is_all("[for] the year (after|before) [that]|the (next|following|previous) year", words):
        (old,), step = years, -1 if has("before|previous", words) else 1
        if old.start and (old.start, old.end) == (date(old.start.year, 1, 1), date(old.start.year, 12, 31)):
            year = old.start.year + step
            return amendments.in_period(d, Period(date(year, 1, 1), date(year, 12, 31)))
    return None


def one_end_moved(d: Definition, c: Cursor) -> Definition | None:
    """ "Extend it to 2020", "start in 2015"."""
    move = "(extend|move|push|change|set|shift) [the]"
    later = c.take(f"(extend [it|that|the period]|{move} end [date|year]) (to|through|until)|end [it] (in|at)")
    old = next((period for period in find(d, Period) if period.start), Period())
    onward = not later and bool(old.start and c.take("[only] (up to|through|until|till)"))
    later = later or onward
    back = "(go|going|(extend|take|push|stretch) [it|that|the period]) back (to|as far as)"
    earlier = not later and c.take(f"(start|begin) [it] (in|from|at)|{move} start [date|year] [back] to|{back}")
    said = periods.bare(c) if later or earlier else None
    if not (said and c.done):
        return None
    whole = said.start and said.end and said.start.year != said.end.year  # "extend it to 2019 through 2022"
    start, end = (said.start, said.end) if whole else (old.start, said.end) if later else (said.start, old.end)
    if start and end and end < start:
        if onward:
            return None
        raise Declined("The period would end before it starts.")
    return amendments.in_period(d, Period(start, end))


def other_end(d: Definition, said: Period) -> Period:
    """After "since 2015", "before 2020" keeps that start."""
    old = next((period for period in find(d, Period) if period.start and not period.end), None)
    return (
        replace(said, start=old.start)
        if old and old.start and not said.start and said.end and old.start <= said.end
        else said
    )


def closes_a_range(d: Definition, age: Age) -> bool:
    """After "over 40", "and under 75" is no other age, but the upper limit."""
    old = [one for earlier in find(d.cohort, Age) for one in earlier.ranges]
    if len(old) != 1 or len(age.ranges) != 1 or apart(old, age.ranges):
        return False
    return (old[0].high, age.ranges[0].low) == (None, None) or (old[0].low, age.ranges[0].high) == (None, None)


def one_limit_moved(d: Definition, age: Age) -> Age | None:
    """After "40 to 75", "up to 80" would narrow nothing, so it moves that limit."""
    old, new = [one for earlier in find(d.cohort, Age) for one in earlier.ranges], age.ranges[0]
    if len(old) != 1 or len(age.ranges) != 1 or old[0].low is None or old[0].high is None:
        return None
    if new.low is None and new.high is not None and new.high > old[0].high:
        return replace(age, ranges=(Range(old[0].low, new.high),))
    if new.high is None and new.low is not None and new.low < old[0].low:
        return replace(age, ranges=(Range(new.low, old[0].high),))
    return None


def of_others(d: Definition, asked: Sequence[Criterion]) -> Definition:
    """After women, "how many men?" lifts that limit. So does an age that none of them has."""

    def excluded(old: Criterion) -> bool:
        ages = isinstance(old, Age) and any(isinstance(new, Age) and apart(old.ranges, new.ranges) for new in asked)
        traits = [new for new in asked if isinstance(new, Trait) and isinstance(old, Trait) and new.trait == old.trait]
        return ages or any(new != old for new in traits)

    return amendments.without(d, excluded)
