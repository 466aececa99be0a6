"""Gives each calendar period to what it limits."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Fact, Line, Mention, unfit
from clues_core.cohort.grammar.request.parts.scanning import Part, Row
from clues_core.cohort.grammar.request.parts.state import Gathering
from clues_core.cohort.grammar.request.parts.whole import Breakdown
from clues_core.records.definition import CALENDAR, Period


def years_last(parts: Sequence[Part]) -> list[Part]:
    """ "A 2021 visit" is a visit made in 2021."""
    row = Row(parts)
    for row.at in range(len(parts) - 1):
        year, head = row.peek(), row.peek(1)
        bare = row.sees("period") and year.tokens[0].text.isdigit() and year.lead[-1:] in (("a",), ("an",))
        if bare and row.sees("term visit", 1) and not head.lead and not row.sees("record people", 2):
            row.parts[row.at : row.at + 2] = replace(head, lead=year.lead), replace(year, lead=("made",))
    return row.parts


def year_of(period: Period) -> Period | None:
    """The year that a period lies in. One that spans two calendar years, as a financial year does, is its own."""
    if not (period.start and period.end) or (period.end - period.start).days > 366:
        return None
    same = period.start.year == period.end.year
    return Period(date(period.start.year, 1, 1), date(period.start.year, 12, 31)) if same else period


def enter_on(g: Gathering, anchor: Mention) -> None:
    """In "the risk after starting warfarin in 2020", the year says who is followed."""
    same = next((m for m in g.request.mentions if m.about == anchor.about and not m.negated), None)
    g.current = same or replace(anchor, line=Line(), of_people=True, limits=[], marks=set(anchor.marks))
    g.request.items += [g.current] * (same is None)


def span_from_a_day(length: Part, dated: Part) -> Period | None:
    """ "The 12 months before 30 June 2023"."""
    if length.kind not in ("span", "unit") or dated.kind != "period":
        return None
    span, period, words = length.value, dated.value, [token.text for token in dated.tokens]
    if span.open or span.high or dated.lead or words[0] not in ("before", "prior", "up", "after"):
        return None
    if len(words) == 2 and words[1].isdigit():  # "died within 30 days before 2015" can be two limits
        return None
    if period.start and not period.end and span.days < (date.max - period.start).days:
        return Period(period.start, period.start + timedelta(days=span.days - 1))
    if period.end and not period.start and span.days < period.end.toordinal():
        return Period(period.end - timedelta(days=span.days - 1), period.end)
    return None


def take_period(g: Gathering, period: Period | None, start: int, *, apart: bool) -> bool:
    current, tokens = g.current, g.row.tokens_since(start)
    g.last_period = period
    if current and current.kind == "death" and g.row.parts[start].lead[-2:] == ("had", "it"):
        unfit(tokens, "It is unclear which record it limits.")
    anchor = g.last_anchor
    if anchor and anchor.heads and g.row.parts[start].led_by("made happened occurred occurring performed done"):
        enter_on(g, anchor)  # "within 30 days of a diagnosis made in 2020"
        current = g.current
    if g.link == "versus" and (born := [f for f in g.request.items[-1:] if isinstance(f, Fact) and f.about == "born"]):
        g.add(replace(born[0], period=period), start)
        return True
    both = g.row.parts[start - 1]
    if (both.kind, both.value) == ("both", "both") and not (current or g.own()) and g.request.mentions[1:]:
        unfit(tokens, "Give the period with each.")
    if current and (both.kind, both.value) == ("both", "both") and not both.led_by("in for"):  # "both in 2022"
        for m in (m for m in g.request.mentions[-2:] if m.line is current.line):
            m.period = m.period or period
    elif current and current.period and period and g.link == "and" and not (current.period.end or period.start):
        current.period = Period(current.period.start, period.end)  # "after 2015 and before 2020"
    elif current and period and _is_another_era(g, current, period):
        current.eras.append(period)
    elif current and current.period and g.link in ("and", "or") and len(current.heads) == 1 and not g.request.groups:
        current.again = (g.link, period)  # "in 2018 and 2019"
    elif g.link == "comma" and g.row.parts[start - 1].kind == "meaning" and (current or g.request).period:
        g.request.restated.add((current or g.request).period)  # "last year, meaning 2024"
        (current or g.request).period = period
    elif g.link in ("and", "or", "versus", "comma") and (earlier := (current or g.request).period):
        first, second = sorted((earlier, period or earlier), key=lambda one: one.start or date.min)
        years = all(p.start and p.end and f"{p.start:%m%d}{p.end:%m%d}" == "01011231" for p in (first, second))
        in_both = any(part.kind == "both" and part.value == "both" for part in g.row.parts[max(start - 3, 0) : start])
        compared = g.link == "versus" or (g.link in ("and", "or") and bool(g.request.cue("compare")))
        adjoining = first.end and second.start == first.end + timedelta(days=1)
        single = all(map(year_of, (first, second))) or any(group.by in CALENDAR for group in g.request.groups)
        if in_both or not (years and (single or g.link == "or") and (compared or adjoining)):
            unfit(tokens, "Ask for each period, or “by year”.")
        (current or g.request).period = Period(first.start, second.end)
        g.request.restated.add(period)
        series = any(group.by in ("month", "quarter") for group in g.request.groups)
        if (compared or (g.link != "or" and all(token.text != "or" for token in tokens))) and not series:
            g.request.groups.append(Breakdown("year", g.row.at))
    elif current and not apart and current.period in (None, period):
        known = current.kind == "condition" and ((tokens[0].text == "as" and current.said) or "ever" in current.marks)
        period = replace(period, start=None) if period and known and period.start == period.end else period
        current.period = period
        if "first" in current.marks and tokens[0].text in ("within", "of") and not has("ever", current.tokens):
            current.marks.discard("first")  # the first "of 2017" need not be the first ever
        current.dated_last = [bool(one.anchor and one.anchor.heads and one.span) for one in current.limits] == [True]
        if current.kind == "condition" and tokens[0].text in ("during", "throughout"):
            current.lead += ("living",)
    elif g.request.period in (None, period) and not g.line.name and g.line.role != "exclude":
        if g.request.period and current and not current.period:  # "in 2019 took it, and in 2019 went there"
            current.period = period
        g.request.period, g.request.period_tokens = period, tokens
    else:
        _date_the_one_record(g, period, start)
    g.link = ""
    return True


def _date_the_one_record(g: Gathering, period: Period | None, start: int) -> None:
    """An item that is only a date, below the one record that is required."""
    required = [m for m in g.request.mentions if m.is_required]
    nearer = any(m.line.role == "exclude" and "first" not in m.marks for m in g.request.mentions[-1:])
    alone = g.line.name and not g.own() and g.row.sees("stop end")
    if len(required) != 1 or required[0].period or nearer or not alone:
        unfit(g.row.tokens_since(start))
    (named,) = required
    if g.line.role == "exclude":
        g.add(Mention(heads=named.heads, links=named.links, reason=named.reason, marks={"first"}, period=period), start)
    else:
        named.period = period


def _is_another_era(g: Gathering, current: Mention, period: Period) -> bool:
    """ "Diagnosed in 2005-2009, 2010-2014 and 2015-2019", "in 2015-2022 compared with 2005-2014"."""
    eras = [
        one
        for one in (current.period, *current.eras, period)
        if one and (g.link == "versus" or (one.start and one.end))
    ]
    apart = all(
        (a.end or date.max) < (b.start or date.min)
        for a, b in pairwise(sorted(eras, key=lambda e: e.start or date.min))
    )
    linked = g.link in ("comma", "versus") or (g.link == "and" and bool(current.eras or g.request.cue("compare")))
    long = len(eras) == len(current.eras) + 2 and not any(map(year_of, eras))
    return linked and long and apart and not (current.negated or g.line.name or g.line.role)
