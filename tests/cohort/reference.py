"""What a definition means, worked out patient by patient in plain Python, as an oracle for the compiled SQL.

A day is its ordinal. The data run from 2009 to 2011.
"""

import statistics
from collections import defaultdict
from dataclasses import replace
from datetime import date
from functools import cache
from itertools import groupby, pairwise, product
from math import exp, inf, log, sqrt
from operator import ge, gt, le, lt
from typing import NamedTuple

from clues_core.cohort.entry import simplified
from clues_core.records import definition as p
from tests.tiny import CONCEPTS, HIERARCHY, day

YEARS = range(2009, 2012)
STRENGTHS = {13: 81}
NAMES = {number: name for name, (number, _) in CONCEPTS.items()}
SEXES = {8532: "female", 8507: "male"}
OPERATORS = {">": gt, ">=": ge, "<": lt, "<=": le}
UNITS = {"year": 365.25, "month": 30.4375, "week": 7, "day": 1}
TIED = object()


class Undefined(Exception):
    """The result depends on which of several records of one day is the first or the last."""


class Record(NamedTuple):
    start: int
    end: object  # None for a condition that goes on
    concept: object = None
    value: object = None
    visit: object = None
    unended: object = False


def known(value):
    if value is TIED:
        raise Undefined
    return value


def ended(record):
    return known(record.end) or record.start


def year(n):
    return date.fromordinal(n).year


def inside(n, limits):
    return (limits.low is None or n >= limits.low) and (limits.high is None or n <= limits.high)


def days_of(period):
    start, end = (period.start, period.end) if period else (None, None)
    return range((start or date(YEARS[0], 1, 1)).toordinal(), (end or date(YEARS[-1], 12, 31)).toordinal() + 1)


def passes(value, threshold):
    return value is not None and all(OPERATORS[op](value, n) for op, n in threshold.limits)


def pick(records, which):
    if which in ("any", "all") or not records:
        return records
    start = (min if which == "first" else max)(r.start for r in records)
    columns = zip(*(r for r in records if r.start == start), strict=True)
    return [Record(*(column[0] if len(set(column)) == 1 else TIED for column in columns))]


def merged(spans, gap):
    found = []
    for start, end in sorted(spans):
        if found and start - found[-1].end <= gap:
            found[-1] = Record(found[-1].start, max(end, found[-1].end))
        else:
            found.append(Record(start, end))
    return found


def fits(record, anchor, window):
    if window.days:
        origin = ended(anchor) if window.anchor_date == "end" else anchor.start
        return inside((ended(record) if window.record_date == "end" else record.start) - origin, window.days)
    return (window.span != "covers" and anchor.start <= record.start <= (known(anchor.end) or inf)) or (
        window.span != "inside" and record.start <= anchor.start <= (known(record.end) or inf)
    )


def kind(record):
    """A tablet is of its ingredient's kind."""
    return {13: 12}.get(known(record.concept), record.concept)


def enough(found, has):
    starts = list({r.start for r in found}) if has.unit == "days" else [r.start for r in found]
    if has.within:
        return any(sum(0 <= b - a <= has.within for b in starts) >= has.count.low for a in starts)
    n = len(set(map(kind, found)) if has.unit == "kinds" else starts)
    return inside(n, has.count) and (not has.apart or max(starts) - min(starts) >= has.apart)


def interval(by, n):
    at = date.fromordinal(n)
    return {"year": at.year, "quarter": f"{at.year}-Q{(at.month - 1) // 3 + 1}", "month": f"{at:%Y-%m}"}[by]


@cache
def intervals(by, period):
    """The days of each year, quarter or month, as far as they lie in the period."""
    found = [list(days) for _, days in groupby(days_of(period), lambda n: interval(by, n))]
    return [range(days[0], days[-1] + 1) for days in found]


def concepts(topic):
    number = CONCEPTS[topic.name][0]
    own = {number, *(d for a, d in HIERARCHY if a == number and topic.descendants)}
    own = {n for n in own if not topic.strength or passes(STRENGTHS.get(n), topic.strength)}
    return own.difference(*map(concepts, topic.minus))


def is_about(name, topic):
    number, domain = CONCEPTS[name]
    return domain == topic.domain and (not topic.is_set or number in concepts(topic))


class History:
    """One patient under one definition. An `index` is the list of the entries that the index stands for."""

    def __init__(self, patient, definition):
        self.patient, self.definition = patient, definition
        self.died = min((start.toordinal() for name, start, *_ in patient.records if name == "death"), default=inf)
        self.periods = self.lived = [(day(a).toordinal(), day(b).toordinal()) for a, b in patient.observed]
        if not definition.periods_as_recorded:
            self.periods = [period[:2] for period in merged(self.periods, 1)]
            self.lived = [(a, min(b, self.died)) for a, b in self.periods if a <= self.died]
        elif len(merged(self.periods, 0)) < len(self.periods):
            raise Undefined  # as recorded, a day of two periods counts twice

    def period_at(self, n, *, until_death=True):
        return next(((a, b) for a, b in (self.lived if until_death else self.periods) if a <= n <= b), None)

    def observed(self, n, before=0, after=0):
        return any(a <= n - before and n + after <= b for a, b in self.periods)

    def stored(self, topics):
        for name, start, *rest in self.patient.records:
            (number, domain), start = CONCEPTS[name], start.toordinal()
            seen = domain == "death" or not self.definition.observed_only or self.observed(start)
            if seen and any(is_about(name, topic) for topic in topics):
                last, visit = [*rest, None, None][:2]
                goes_on = domain == "condition" and not any(t.acute and is_about(name, t) for t in topics)
                if domain == "measurement":
                    yield Record(start, start, number, last, visit)
                else:
                    unended = not last and domain in ("condition", "drug", "visit")
                    yield Record(
                        start, last.toordinal() if last else None if goes_on else start, number, None, visit, unended
                    )
        for cohort in self.definition.cohorts:
            if p.Topic("cohort", cohort.name) in topics:
                yield from self.stays(cohort)

    def records(self, events, index=()):
        found = [r for r in self.stored(events.topics) if not events.value or passes(r.value, events.value)]
        if (gap := events.stopped) is not None:
            ends = [e.end for e in merged([(r.start, r.end) for r in found], gap)]
            ends = [n for n in ends if any(a <= n <= b - gap for a, b in self.lived)]
            found = [Record(n, n, min(r.concept for r in found if r.end == n)) for n in ends]
        if (days := events.washout) is not None:
            found = [
                r
                for r in found
                if self.observed(r.start, days) and not any(b.start < r.start <= ended(b) + days for b in found)
            ]
        if events.first:
            found = pick(found, "first")
        if events.period:
            found = [r for r in found if r.start in days_of(events.period)]
        if events.ongoing:
            found = [r for r in found if r.start <= events.ongoing.toordinal() <= (known(r.end) or inf)]
        if events.ages:
            found = [r for r in found if any(inside(year(r.start) - self.patient.born, a) for a in events.ages)]
        for window in events.windows:
            anchors = self.dates(window.anchor, index)
            if window.span == "same-visit":
                found = [r for r in found if any(self.visits(r) & self.visits(a) for a in anchors)]
            else:
                found = [r for r in found if any(fits(r, a, window) for a in anchors)]
        return found

    def visits(self, record):
        if known(record.visit):
            return {record.visit}
        stays = [(start, rest) for name, start, *rest in self.patient.records if name == "inpatient visit"]
        spans = [(start.toordinal(), (end or start).toordinal(), visit) for start, (end, visit) in stays]
        return {visit for a, b, visit in spans if a <= record.start <= b}

    def dates(self, anchor, index):
        if anchor == p.QUALIFIED:
            rules = simplified(self.definition.cohort.criterion)
            return [r._replace(start=(n := self.met_on(rules, index)), end=n) for r in index]
        return index if anchor == p.INDEX else pick(self.records(anchor.events, index), anchor.which)

    def met_on(self, criterion, index):
        """The first day from the entry on by which a criterion that holds has been met."""
        days = [index[0].start]
        match criterion:
            case p.Not(p.Not(item)):
                days += [self.met_on(item, index)]
            case p.All(items):
                days += [self.met_on(item, index) for item in items]
            case p.Not(p.All(items)):
                days += [self.met_on(p.AnyOf(tuple(map(p.Not, items))), index)]
            case p.Not(p.AnyOf(items, n)):
                days += [self.met_on(p.AnyOf(tuple(map(p.Not, items)), len(items) - n + 1), index)]
            case p.AnyOf(items, n):
                days += [sorted(self.met_on(item, index) for item in items if self.meets(item, index))[n - 1]]
            case p.Not(p.Has(events) | p.Exposed(events) | p.Adherent(events)):
                days += self.closing(events, index)
            case p.Has(events, count):
                found, least = self.records(events, index), replace(criterion, count=p.Range(count.low))
                days += [min(r.start for r in found if enough([s for s in found if s.start <= r.start], least))]
                days += [
                    a.start for w in events.windows if w.anchor.which != "any" for a in self.dates(w.anchor, index)
                ]
                days += self.closing(events, index) if count.high is not None else []
            case p.Exposed(events, n, True):
                days += [min(e.start for e in self.episodes(events, 30, index) if e.end - e.start + 1 >= n) + n]
            case p.Exposed(events, n):
                days += [sorted(self.covered(events, index))[n - 1] + 1]
            case p.Adherent(events, _, n):
                days += [min(self.covered(events, index)) + n if n else max(self.covered(events, index))]
            case p.Observed(None, _, after) if after:
                days += [min(a for a, b in self.periods if b - a >= after) + after]
            case p.Observed(anchor, before, after) if after:
                days += [
                    min(r.start for r in self.dates(anchor, index) if self.observed(r.start, before, after)) + after
                ]
            case p.Enrolled(period, throughout) if throughout or period.start:
                days += [(period.end if throughout else period.start).toordinal()]
            case p.Alive(int(at)):
                days += [date(at, 1, 1).toordinal()]
        return max(days)

    def closing(self, events, index):
        """The last day on which such a record could still come, if there is one."""
        ends = [events.period.end.toordinal()] if events.period and events.period.end else []
        for w in events.windows:
            if w.anchor.which != "any" and w.days and w.days.high is not None:
                found = [ended(a) if w.anchor_date == "end" else a.start for a in self.dates(w.anchor, index)]
                ends.append(found[0] + w.days.high if found else 0)
        return sorted(ends)[:1]

    def episodes(self, events, gap, index=()):
        return merged([(r.start, ended(r)) for r in self.records(events, index)], gap)

    def covered(self, events, index):
        return {n for r in self.records(events, index) for n in range(r.start, ended(r) + 1)}

    def adherence(self, events, days, index):
        if not (covered := self.covered(events, index)):
            return None
        span = range(min(covered), min(covered) + days if days else max(covered) + 1)
        return 100 * len(covered.intersection(span)) / len(span)

    def meets(self, criterion, index):
        match criterion:
            case p.Not(item):
                return not self.meets(item, index)
            case p.All(items):
                return all(self.meets(item, index) for item in items)
            case p.AnyOf(items, at_least):
                return sum(self.meets(item, index) for item in items) >= at_least
            case p.AtMost(items, count):
                return sum(self.meets(item, index) for item in items) <= count
            case p.Has(events):
                return enough(self.records(events, index), criterion)
            case p.Exposed(events, days, True):
                return any(e.end - e.start + 1 >= days for e in self.episodes(events, 30, index))
            case p.Exposed(events, days):
                return len(self.covered(events, index)) >= days
            case p.Adherent(events, limit, days):
                return passes(self.adherence(events, days, index), limit)
            case p.Trait(_, value):
                return SEXES.get(self.patient.sex) == value
            case p.Alive(at):
                return (
                    self.died == inf
                    if at == "end"
                    else self.patient.born <= at and self.died >= date(at, 1, 1).toordinal()
                )
            case p.Born(years):
                return inside(self.patient.born, years)
            case p.Age(_, "yearly"):
                return True  # it chooses years, not patients
            case p.Age(ranges, at):
                dated = isinstance(at, p.Index | p.Anchor)
                years = [year(r.start) for r in self.dates(at, index)] if dated else [YEARS[-1] if at == "end" else at]
                return any(inside(y - self.patient.born, limits) for y in years for limits in ranges)
            case p.Observed(None, _, after):
                return any(b - a >= after for a, b in self.periods)
            case p.Observed(anchor, before, after):
                return any(self.observed(r.start, before, after) for r in self.dates(anchor, index))
            case p.Enrolled(period, True):
                return any(a <= period.start.toordinal() and period.end.toordinal() <= b for a, b in self.periods)
            case p.Enrolled(period):
                return any(a <= days_of(period)[-1] and days_of(period)[0] <= b for a, b in self.periods)
        raise AssertionError(criterion)

    def entries(self, cohort):
        entry = cohort.entry
        found = [r for events in entry.events for r in self.records(events)]
        if entry.observed_before is not None or entry.observed_after is not None:
            found = [r for r in found if self.observed(r.start, entry.observed_before or 0, entry.observed_after or 0)]
        met = [r for r in pick(found, entry.which) if all(self.meets(rule.criterion, [r]) for rule in cohort.rules)]
        return pick(met, cohort.keep)

    def stays(self, cohort):
        exit, spans = cohort.exit or p.Exit(), []
        for r in self.entries(cohort):
            ends = [(self.period_at(r.start) or (r.start, r.start))[1]]
            ends += [c.start for events in exit.censors for c in self.records(events) if c.start >= r.start]
            match exit.end:
                case p.FixedTime(days, edge):
                    ends.append((ended(r) if edge == "end" else r.start) + days)
                case p.ExposureEnd(events, gap, days):
                    ends += [e.end + days for e in self.episodes(events, gap) if e.start <= r.start <= e.end]
            spans.append((r.start, min(ends)))
        last = exit.period.end.toordinal() if exit.period else inf
        return [s._replace(end=min(s.end, last)) for s in merged(spans, exit.merge_gap) if s.start <= last]

    def label(self, stratum, row):
        """A row holds the record that each date stands for, and the year. Without a label it is left out."""
        born, at = self.patient.born, row.get(stratum.at)
        match stratum.by:
            case "sex":
                return SEXES.get(self.patient.sex, "other or unknown")
            case "birth-year":
                return born
            case "age":
                age, width = self.year_of(stratum.at, row) - born, stratum.width
                return age if width == 1 else f"{age - age % width}-{age - age % width + width - 1}"
            case "year" | "quarter" | "month":
                return interval(stratum.by, at.start if at else row["days"][0])
            case "years-since":
                return row["year"]
            case "concept":
                return f"{NAMES[known(at.concept)]} ({at.concept})"
            case "duration":
                return known(at.end) and at.end - at.start
            case "follow-up":
                period = self.period_at(at.start)
                return (period[1] - at.start) // 365 if period else LEFT_OUT
        raise AssertionError(stratum)

    def year_of(self, at, row):
        if isinstance(at, p.Index | p.Anchor):
            return year(row[at].start)
        return YEARS[-1] if at == "end" else at or row["year"] if at != "yearly" else row["year"]

    def rows(self, index, own=None, years=(None,), days=None):
        """Each combination of the records that the strata are taken at, with its labels."""
        d = self.definition
        dated = {s.at: self.dates(s.at, index) for s in d.strata if isinstance(s.at, p.Index | p.Anchor)}
        dated |= {**(own or {}), "year": years}
        yearly = [c for c in p.conjuncts(d.cohort.criterion) if isinstance(c, p.Age) and c.at == "yearly"]
        for records in product(*dated.values()):
            row = dict(zip(dated, records, strict=True))
            row["days"] = days
            labels = tuple(self.label(stratum, row) for stratum in d.strata)
            aged = all(any(inside(row["year"] - self.patient.born, r) for r in age.ranges) for age in yearly)
            if aged and LEFT_OUT not in labels:
                yield labels, row

    def observations(self):
        """What this patient adds to each group."""
        d, m = self.definition, self.definition.measure
        index = self.entries(d.cohort) if d.cohort.entry else []
        if not (index if d.cohort.entry else self.meets(d.cohort.criterion, [])):
            return []
        match m:
            case p.CountPatients():
                return list(self.rows(index))
            case p.CountEntries():
                return list(self.rows(index, {p.INDEX: self.stays(d.cohort)}))
            case p.CountRecords(events):
                return list(self.rows(index, {p.Anchor(events, "any"): self.records(events, index)}))
            case p.Top(events):
                found = self.records(events, index)
                own = [concepts(t) for t in p.find(d.cohort, p.Topic) if m.others and t.is_set]
                found = [r for r in found if not any(known(r.concept) in ids for ids in own)]
                if m.strengths:
                    return [((f"{STRENGTHS[r.concept]} mg",), None) for r in found if r.concept in STRENGTHS]
                if m.started is not None:
                    found = [r for r in found if self.starts(r, m)]
                found = [r for r in found if not m.first or r.start == min(s.start for s in found)]
                listed = [kind(r) if m.ingredients else known(r.concept) for r in found]
                return [((concept,), None) for concept in listed if not any(concept in ids for ids in own)]
        method = {p.Share: self.share, p.AnnualPrevalence: self.prevalence, p.Rate: self.rate, p.Summary: self.summary}
        return list(method.get(type(m), self.survival)(m, index))

    def starts(self, record, m):
        what = kind if m.ingredients else lambda r: r.concept
        earlier = [r for r in self.stored(m.events.topics) if what(r) == what(record) and r.start < record.start]
        return all(record.start - r.end > m.started for r in earlier)

    def share(self, m, index):
        cumulative = any(s.by == "years-since" for s in self.definition.strata)
        for one in [[entry] for entry in index] or [[]]:
            if not cumulative:
                met = self.meets(m.numerator, one)
                yield from ((labels, (met, m.of == "entries" and one[0].start)) for labels, _ in self.rows(one))
                continue
            (window,) = m.numerator.events.windows
            waits = [
                r.start - a.start for r in self.records(m.numerator.events, one) for a in self.dates(window.anchor, one)
            ]
            for labels, row in self.rows(one, years=range(1, -(-window.days.high // 365) + 1)):
                yield labels, (any(wait <= 365 * row["year"] for wait in waits), None)

    def prevalence(self, m, index):
        starts = [r.start for r in self.records(m.events, index)]
        for days in intervals("year", m.period):
            seen = any(a <= days[-1] and days[0] <= b for a, b in self.lived)
            begun = {m.start: [r for r in self.dates(m.start, index) if r.start <= days[-1]]} if m.start else {}
            for labels, _ in self.rows(index, begun, [year(days[0])], days) if seen else ():
                yield labels, (any(n <= days[-1] if m.carried else n in days for n in starts), None)

    def rate(self, m, index):
        """Time is counted in nights, so a patient who is seen on one day adds none."""
        cohort = self.definition.cohort
        found = [r.start for r in pick(self.records(m.events, index), "any" if m.recurrent else "first")]
        if m.clean:
            found = [n for n in set(found) if not any(0 < n - other <= m.clean for other in found)]
        first, last = days_of(None)[0] - 1, days_of(None)[-1]
        starts = [r.start - m.same_day for r in self.dates(m.start, index)] if m.start else [first]
        followed = [(n, last) for n in starts]
        if cohort.exit:
            followed = [(max(stay.start - m.same_day, min(starts)), stay.end) for stay in self.stays(cohort)]
        until = min((r.start for events in m.until for r in self.records(events, index)), default=inf)
        seen = [(a + m.look_back, b) for a, b in self.lived]
        nights = {n for a, b in seen for n in range(a, min(b, until))}
        nights &= {n for a, b in followed for n in range(a, b if m.recurrent else min([b, *found]))}
        cases = [n for n in found if any(a <= n <= b for a, b in seen) and any(a < n <= b for a, b in followed)]
        by = next((s.by for s in self.definition.strata if s.by in p.CALENDAR), "year")
        for days in intervals(by, m.period) if followed else ():
            for labels, _ in self.rows(index, years=[year(days[0])], days=days):
                yield labels, (sum(n in days and n < until for n in cases), len(nights.intersection(days)))

    def survival(self, m, index):
        """The days followed, and what ended them: 1 for the outcome, 2 for a competing death, else 0."""
        d, of_death = self.definition, m.outcome.topics == (p.DEATH,)
        same_day = of_death or m.outcome.stopped is not None
        for start in self.dates(m.start, index):
            later = [r.start for r in self.records(m.outcome, index) if r.start >= start.start + (not same_day)]
            ends = [stay.end for stay in self.stays(d.cohort)] if d.cohort.exit else [b for _, b in self.lived]
            if not ends:
                continue
            last, cause = max(ends), 0
            if isinstance(m, p.Risk) and not of_death and self.died <= last:
                last, cause = self.died, 2 * m.competing
            if d.cohort.exit or not (of_death or (d.periods_as_recorded and isinstance(m, p.Survival))):
                later = [n for n in later if n <= last]
            if (days := min(later, default=last) - start.start) >= 0:
                yield from (
                    (labels, (days, 1 if later else cause)) for labels, _ in self.rows(index, {m.start: [start]})
                )

    def summary(self, m, index):
        each, own = p.Anchor(m.events, "any"), {}
        if isinstance(m.at, p.Index | p.Anchor):
            own[m.at] = self.dates(m.at, index)
            if m.at == p.INDEX:  # entries of one day are one, unless a breakdown tells them apart
                by = {s.by for s in self.definition.strata if s.at == p.INDEX}
                own[m.at] = {Record(r.start, "duration" in by and r.end, "concept" in by and r.concept) for r in index}
            if m.quantity == "time-to":
                own[m.at] = {r.start: r for r in own[m.at]}.values()
        elif m.quantity in ("value", "duration"):
            own[each] = self.records(m.events, index)
        elif m.quantity == "episode":
            own[each] = self.episodes(m.events, 30, index)
        elif m.quantity == "gap":
            starts = sorted({r.start for r in self.records(m.events, index)})
            own[each] = [Record(b, b, value=b - a) for a, b in pairwise(starts)]
        for labels, row in self.rows(index, own):
            if (amount := self.amount(m, row, row.get(m.at) or row.get(each), index)) is not None:
                yield labels, amount

    def amount(self, m, row, record, index):
        match m.quantity:
            case "age":
                return self.year_of(m.at, row) - self.patient.born
            case "year":
                return year(record.start)
            case "history" | "follow-up":
                period = self.period_at(record.start, until_death=m.quantity == "follow-up")
                return period and abs(record.start - period[m.quantity == "follow-up"])
            case "observed":
                return sum(b - a + 1 for a, b in self.lived) or None
            case "time-to":
                waits = [r.start - record.start for r in self.records(m.events, index)]
                return min((wait for wait in waits if wait > 0 or (wait == 0 and m.same_day)), default=None)
            case "duration":
                return None if known(record.unended) else known(record.end) and record.end - record.start
            case "episode":
                return record.end - record.start + 1
            case "gap" | "value":
                return known(record.value)
            case "records":
                return len(self.records(m.events, index))
            case "covered":
                return len(self.covered(m.events, index)) or None
        return self.adherence(m.events, m.days, index)


LEFT_OUT = object()


def _statistic(name, amounts):
    if len(amounts) < 1 + (name == "sd"):
        return None
    if name.startswith("p"):
        return statistics.quantiles(amounts * (1 + (len(amounts) == 1)), n=100, method="inclusive")[int(name[1:]) - 1]
    functions = {"mean": statistics.fmean, "median": statistics.median, "sd": statistics.stdev}
    return (functions | {"min": min, "max": max, "total": sum})[name](amounts)


def _limits(share, variance):
    if not 1e-9 < share < 1:
        return [None, None]
    return [share ** exp(z * sqrt(variance) / (share * log(share))) for z in (-1.959964, 1.959964)]


def _curve(followed):
    """For each day with an end of any cause: the share free of both, the risk, and the risk's variance."""
    free, risk, steps = 1.0, 0.0, []
    for n in sorted({days for days, cause in followed if cause}):
        left, cases = sum(days >= n for days, _ in followed), followed.count((n, 1))
        ends = cases + followed.count((n, 2))
        risk += free * cases / left
        steps.append((free, risk, left, cases, ends))
        free *= 1 - ends / left
        variance = sum(
            ((risk - f) ** 2 * d / (r * (r - d)) if d < r else 0)
            + s * s * c * (r - c) / r**3
            - 2 * (risk - f) * s * c / r**2
            for s, f, r, c, d in steps
        )
        yield n, free, risk, variance


def _at(followed, horizon):
    """The percentage without the outcome, its limits, and the number at risk."""
    _, free, risk, variance = [(0, 1, 0, 0), *(step for step in _curve(followed) if step[0] <= horizon)][-1]
    at_risk = sum(days >= horizon for days, _ in followed)
    shares = [1 - risk, *_limits(1 - risk, variance)] if at_risk or not free else [None] * 3
    return [share if share is None else 100 * share for share in shares], at_risk


def _median(followed, unit=1):
    steps = [(n, free, *_limits(free, variance)) for n, free, _, variance in _curve(followed)]
    halves = [
        next((n for n, free, *_ in steps if free <= 0.5 + 1e-9), None),
        next((n for n, _, low, _ in steps if (low or 0) <= 0.5), None),
        next((n for n, _, _, high in steps if (high or 1) <= 0.5), None),
    ]
    return [*(n and n / unit for n in halves), sum(cause for _, cause in followed), len(followed)]


def _surviving(followed, horizon):
    (share, *limits), at_risk = _at(followed, horizon)
    return [share, at_risk, *limits, _median(followed)[0]]


def _risk(followed, horizon):
    (share, low, high), at_risk = _at(followed, horizon)
    risks = [None if free is None else 100 - free for free in (share, high, low)]
    return [*risks, sum(cause == 1 and days <= horizon for days, cause in followed), at_risk, len(followed)]


def _completed(found, patients, d):
    """With the empty intervals of the finest series, inside the data."""
    series = [s for s in d.strata if s.by in p.CALENDAR and s.complete]
    if not series:
        return found
    at, m = max(series, key=lambda s: p.CALENDAR.index(s.by)).at, d.measure
    dated = {n: s.by for n, s in enumerate(d.strata) if s.by in p.CALENDAR and s.at == at}
    finest = max(dated, key=lambda n: p.CALENDAR.index(dated[n]))
    limited = [m] if at is None else d.cohort.entry.events if at == p.INDEX else [at.events]
    periods = {part.period for part in limited}
    stated = (periods.pop() if len(periods) == 1 else None) or p.Period()
    ends = [day(end).toordinal() for patient in patients for period in patient.observed for end in period]
    seen, groups = [labels[finest] for labels in found], list(found) or [(None,) * len(dated)]
    if not found and (len(dated) < len(d.strata) or (isinstance(m, p.Survival) and not (m.days or m.median))):
        return found
    for n in range(max(min(ends), days_of(stated)[0]), min(max(ends), days_of(stated)[-1]) + 1):
        label = interval(dated[finest], n)
        if (stated.start or (seen and label >= min(seen))) and (stated.end or (seen and label <= max(seen))):
            for labels in groups:
                own = tuple(interval(dated[i], n) if i in dated else other for i, other in enumerate(labels))
                found.setdefault(own, _surviving([], 1) if len(own) > len(d.strata) else _figures(m, []))
    return found


def _figures(m, seen):
    """From the pairs of a patient and an observation in one group."""
    patients, values = len({patient for patient, _ in seen}), [value for _, value in seen]
    match m:
        case p.CountEntries():
            return [patients, len(seen)]
        case p.CountRecords():
            return [len(seen)]
        case p.Share() | p.AnnualPrevalence():
            cases = len({(patient, entry) for patient, (met, entry) in seen if met})
            whole = len({(patient, entry) for patient, (_, entry) in seen})
            return [m.per * cases / whole if whole else None, cases, whole]
        case p.Rate():
            events, time = sum(n for n, _ in values), sum(n for _, n in values) / UNITS[m.unit]
            return [m.per * events / time if time else None, events, time]
        case p.Summary():
            return [*(_statistic(name, [value / UNITS[m.unit] for value in values]) for name in m.statistics), patients]
        case p.Survival():
            return _median(values, UNITS[m.unit]) if m.median else _surviving(values, m.days)
        case p.Risk():
            return _risk(values, m.days)
    return [patients]


def _of_groups(patients, d):
    """In a rate, a group's own `until` ends its time at risk, and without an entry it starts with observation."""
    found = {}
    for group in d.groups:
        m = d.measure
        if isinstance(m, p.Rate):
            m = replace(m, until=m.until + group.until, start=m.start if group.entry else None)
        alone = d.replace(groups=(), cohort=replace(group, until=()), measure=m)
        found |= {(group.name, *labels): row for labels, row in result(patients, alone).items()}
    return found


def result(patients, definition):
    """The figures for each tuple of labels. A group of a rate with neither time nor events is left out."""
    m, groups = definition.measure, defaultdict(list)
    if definition.groups:
        return _of_groups(patients, definition)
    if not definition.strata and not isinstance(m, p.Top) and (not isinstance(m, p.Survival) or m.median):
        groups[()] = []
    for number, patient in enumerate(patients):
        for labels, value in History(patient, definition).observations():
            groups[labels].append((number, value))
    if isinstance(m, p.Survival) and not (m.days or m.median):
        followed = {labels: [value for _, value in seen] for labels, seen in groups.items()}
        found = {
            (*labels, n): _surviving(values, 365 * n)
            for labels, values in followed.items()
            for n in range(min(10, max(values)[0] // 365 + 1) + 1)
        }
        return _completed(found, patients, definition)
    found = {labels: _figures(m, seen) for labels, seen in groups.items()}
    if isinstance(m, p.Top):
        ranked = sorted((-n, NAMES[c] if m.ingredients else "", c) for (c,), (n,) in found.items())
        return {(c if m.strengths else NAMES[c],): [-n] for n, _, c in ranked[: m.limit]}
    if isinstance(m, p.Rate):
        found = {labels: figures for labels, figures in found.items() if any(figures[1:])}
    else:
        found = _completed(found, patients, definition)
    if definition.change:
        at = [stratum.by for stratum in definition.strata].index("year")
        for labels, figures in found.items():
            before = found.get((*labels[:at], labels[at] - 1, *labels[at + 1 :]), [None])[0]
            figures.append(100 * (figures[0] - before) / before if before and figures[0] is not None else None)
    return found
