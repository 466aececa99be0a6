"""Rules for calendar dates and periods."""

import calendar
import re
from datetime import date, timedelta

from dateutil.parser import parserinfo

from clues_core.cohort.grammar.amounts import integer
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.phrases import matcher
from clues_core.errors import Declined
from clues_core.records.definition import Period

MONTHS = {name.lower(): number for number, names in enumerate(parserinfo.MONTHS, 1) for name in names}
_DAY = timedelta(days=1)


@rule
def year(c: Cursor) -> int | None:
    found = integer(c, 1850, 2399) if c.word.isdigit() else None
    return None if c.sees("<unit>") else found


@rule
def moment(c: Cursor) -> tuple[date, date] | None:
    """The first and last day of a date, a month, a year or a decade."""
    c.take("<calendar>")
    if re.fullmatch(r"(18|19|2[0-3])\d\d-\d\d-\d\d", c.word):
        try:
            day = date.fromisoformat(c.word)
        except ValueError:
            c.complaint = f"{c.word} is not a date."
            return None
        c.advance()
        return day, day
    edge = "start" if c.take("[the] <year_edge.start> of") else "end" * c.take("[the] <year_edge.end> of")
    c.take("the")
    if re.fullmatch(r"(19|2[0-3])\d0s", c.word):
        first = int(c.word[:4])
        c.advance()
        return date(first, 1, 1), date(first + 9, 12, 31)
    if c.sees("§year (q1|q2|q3|q4)") and (in_year := year(c)) and (months := _part_of_year(c)):
        return date(in_year, months[0], 1), _last_day(in_year, months[1])
    if (months := _part_of_year(c)) is not None:
        c.take("of")
        in_year = year(c)
        return (date(in_year, months[0], 1), _last_day(in_year, months[1])) if in_year and not edge else None
    number = 1 if c.take("first of") else _day_of_month(c)
    c.take("of" if number else "")
    month = MONTHS.get(c.word)
    if month:
        c.advance()
        c.take(".")
        number = number or _day_of_month(c)
        c.take(",|of")
    in_year = year(c)
    if in_year is None or (number and not month):
        return None
    length = calendar.monthrange(in_year, month or 12)[1]
    if number and number > length:
        c.complaint = f"That month has no day {number}."
        return None
    start, end = date(in_year, month or 1, number or 1), date(in_year, month or 12, number or length)
    return (start, start) if edge == "start" else (end, end) if edge == "end" else (start, end)


@rule
def yearly_day(c: Cursor) -> str | None:
    """ "on 1 July of each year", "for each January 1st", "at the end of every year". It is given as "07-01"."""
    c.take("on|at|for|as (of|at)")
    each = c.take("each|every")
    c.take("the")
    if not each and (edge := c.which("year_edge")):
        return {"start": "01-01", "end": "12-31"}[edge] if c.take("of (each|every) [calendar] year") else None
    number = _day_of_month(c) or (1 if c.take("first [day]") else None)
    c.take("of")
    month = MONTHS.get(c.word)
    c.advance()
    number = number or _day_of_month(c)
    if not (month and number and (c.take("[,] [of|in|for] (each|every) [calendar] year|annually|yearly") or each)):
        return None
    if number > calendar.monthrange(2001, month)[1]:
        raise Declined(f"Not every year has {day_in_words(f'{month:02}-{number:02}')}.")
    return f"{month:02}-{number:02}"


def day_in_words(day: str) -> str:
    return f"{int(day[3:])} {parserinfo.MONTHS[int(day[:2]) - 1][-1]}"


def _last_day(in_year: int, month: int) -> date:
    return date(in_year, month, calendar.monthrange(in_year, month)[1])


def _part_of_year(c: Cursor) -> tuple[int, int] | None:
    """The first and last month of a quarter or a half."""
    for n, nth in enumerate(("(first|1st)", "(second|2nd)", "(third|3rd)", "(fourth|4th|last)")):
        if c.take(f"q{n + 1}|{nth} quarter"):
            return 3 * n + 1, 3 * n + 3
        if n < 2 and c.take(f"{nth} half"):
            return 6 * n + 1, 6 * n + 6
    return None


def _day_of_month(c: Cursor) -> int | None:
    found = re.fullmatch(r"(0?[1-9]|[12]\d|3[01])(st|nd|rd|th)?", c.word)
    if found:
        c.advance()
    return int(found[1]) if found else None


def _that_year(c: Cursor, named: Period) -> Period | None:
    """Neither several years nor, after "a year of observation", the calendar's."""
    start, end = named.start, named.end
    before = " ".join(c.since(0))
    if not (start and end) or (end - start).days > 365 or re.search(r"\b(a|one|1) year (of|before|prior)\b", before):
        return None
    return Period(date(end.year, 1, 1), date(end.year, 12, 31)) if start == end else named


@rule
def period(c: Cursor) -> Period | None:
    """ "in 2010", "from 2000 to 2022", "since 2015", "in the last five years"."""
    if c.context.period and c.take("(in|during|within|over) (the same|that|this) (period|year|time frame|timeframe)"):
        return _that_year(c, c.context.period) if c.last == "year" else c.context.period
    found = _bracketed(c) or _recent(c) or _between(c) or _one_sided(c)
    c.note(period=found)
    return found


def bare(c: Cursor) -> Period | None:
    """A period without a word that leads to it: "2019", "Jan 2019 to Mar 2020"."""
    return _between(c, led=True)


@rule
def _bracketed(c: Cursor) -> Period | None:
    found = _between(c, led=True) if c.take("\\(") else None
    return found if c.take("\\)") else None


@rule
def _between(c: Cursor, *, led: bool = False) -> Period | None:
    made = bool(matcher("<nouns.measurement>|result")([c.last], 0))  # "results from 2019" are those of that year
    led = c.take("(in|during|on|for|over|within|throughout|as of|at) [<calendar>]") or led
    between = c.take("between")
    since = not between and c.take("from")
    if (months := _months_of_a_year(c)) is not None:
        return months if led or between or since else None
    first = moment(c)
    if first is None or not (led or between or since or c.sees("<to>")):
        return None
    if (last := _last_moment(c, "<to>|and" if between else "<to>") or _short_year(c, first[1])) is not None:
        if last < first[0]:
            c.complaint = "The period ends before it starts."
            return None
        return Period(first[0], last)
    if between or not (led or since):
        return None
    while (following := _or_next_year(c, first[1])) is not None:
        first = first[0], following
    if (
        _takes_on(c)
        or c.take("onwards|onward|forward|to (date|[the] present|now|today)|(or|and) (later|after)")
        or (since and not (made and not c.sees("on")))
    ):
        return Period(first[0], None)
    return Period(None, first[1]) if c.take("(or|and) (earlier|before)") else Period(*first)


@rule
def _takes_on(c: Cursor) -> bool | None:
    """ "2016 on", but not "in 2016 on warfarin"."""
    return (c.take("on") and (c.done or c.sees(",|.|?|;|\\)"))) or None


@rule
def _months_of_a_year(c: Cursor) -> Period | None:
    """ "March to December 2020", "1 March to 31 August 2020"."""
    day, month = _day_of_month(c), MONTHS.get(c.word)
    c.advance()
    day = day or _day_of_month(c) or 1
    last = moment(c) if month and c.take("<to>|and") and not c.sees("§year") else None
    if not (last and month and month <= last[1].month and day <= calendar.monthrange(last[1].year, month)[1]):
        return None
    first = date(last[1].year, month, day)
    return Period(first, last[1]) if first <= last[1] else None


@rule
def _short_year(c: Cursor, end: date) -> date | None:
    """ "2020-23". A number that could be a month or an age is not taken."""
    short = integer(c, 13, 99) if (end.month, end.day) == (12, 31) and c.take("-") else None
    last = end.year // 100 * 100 + (short or 0)
    return end.replace(year=last) if end.year < last <= end.year + 15 and not c.sees("<unit>|<to>|+") else None


@rule
def _or_next_year(c: Cursor, end: date) -> date | None:
    found = moment(c) if c.take("or [in]") else None
    return found[1] if found and found[0] == end + _DAY else None


@rule
def _last_moment(c: Cursor, link: str) -> date | None:
    found = moment(c) if c.take(link) else None
    if found:
        c.take("inclusive")
    return found[1] if found else None


@rule
def _one_sided(c: Cursor) -> Period | None:
    for pattern, bound in (
        ("since|(in|on) or after", lambda start, end: Period(start, None)),
        ("by|until|through|up to [and including]|(in|on) or before", lambda start, end: Period(None, end)),
        ("<before>", lambda start, end: Period(None, start - _DAY)),
        ("<after>", lambda start, end: Period(end + _DAY, None)),
    ):
        if c.take(pattern):
            found = moment(c)
            return bound(*found) if found else None  # type: ignore[no-untyped-call]
    return None


@rule
def _recent(c: Cursor) -> Period | None:
    if not c.sees("recently <verb_ahead>") and c.take("recently|in recent years"):
        return recently(c)
    if not c.take("(in|during|over|within) the (last|past|most recent)|for the (last|past) "):
        return None
    amount = integer(c, 1, 4000) or 1
    unit = c.which("unit")
    c.take("of [the] data")
    if unit is None or c.sees("<before>|<after>|of") or amount * int(unit) > 150 * 365:
        return None
    months = {"30": 1, "365": 12, "3650": 120}.get(unit)
    return (
        _months_back(c.today, amount * months) if months else Period(c.today - _DAY * (amount * int(unit) - 1), c.today)
    )


def recently(c: Cursor) -> Period:
    return _months_back(c.today, 12 * int(c.choices.pick("recent", open=True)))


def _months_back(today: date, months: int) -> Period:
    in_year, month = divmod(today.year * 12 + today.month - 1 - months, 12)
    day = min(today.day, calendar.monthrange(in_year, month + 1)[1])
    return Period(date(in_year, month + 1, day) + _DAY, today)
