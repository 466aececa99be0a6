"""What a definition means, worked out patient by patient in plain Python, as an oracle for the compiled SQL.

A day is its ordinal. The data run from 2009 to 2011.
"""

import statistics
from collections import defaultdict
from datetime import date
from itertools import pairwise, product
from math import inf
from operator import ge, gt, le, lt
from typing import NamedTuple

from clues_core.records import definition as p
from tests.tiny import CONCEPTS, HIERARCHY, day

YEARS = range(2009, 2012)
NAMES = {number: name for name, (number, _) in CONCEPTS.items()}
SEXES = {8532: "female", 8507: "male"}
OPERATORS = {">": gt, ">=": ge, "<": lt, "<=": le}
TIED = object()


class Undefined(Exception):
    """The result depends on which of several records of one day is the first or the last."""


class Record(NamedTuple):
    start: int
    end: object  # None for a condition that goes on
    concept: object = None
    value: object = None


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


def concepts(topic):
    number = CONCEPTS[topic.name][0]
    own = {number, *(d for a, d in HIERARCHY if a == number and topic.descendants)}
    return own.difference(*map(concepts, topic.minus))


def is_about(name, topic):
    number, domain = CONCEPTS[name]
    return domain == topic.domain and (not topic.is_set or number in concepts(topic))


class History:
    """One patient under one definition. An `index` is the list of the entries that the index stands for."""

    def __init__(self, patient, definition):
        self.patient, self.definition = patient, definition
        self.periods = [(day(a).toordinal(), day(b).toordinal()) for a, b in patient.observed]

    def period_at(self, n):
        return next(((a, b) for a, b in self.periods if a <= n <= b), None)

    def observed(self, n, before=0, after=0):
        return any(a <= n - before and n + after <= b for a, b in self.periods)

    def stored(self, topics):
        for name, start, *rest in self.patient.records:
            (number, domain), start = CONCEPTS[name], start.toordinal()
            seen = domain == "death" or not self.definition.observed_only or self.observed(start)
            if seen and any(is_about(name, topic) for topic in topics):
                if domain == "measurement":
                    yield Record(start, start, number, rest[0] if rest else None)
                else:
                    yield Record(
                        start, rest[0].toordinal() if rest else None if domain == "condition" else start, number
                    )
        for cohort in self.definition.cohorts:
            if p.Topic("cohort", cohort.name) in topics:
                yield from self.stays(cohort)

    def records(self, events, index=()):
        found = [r for r in self.stored(events.topics) if not events.value or passes(r.value, events.value)]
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
            found = [r for r in found if any(fits(r, a, window) for a in anchors)]
        return found

    def dates(self, anchor, index):
        return index if anchor == p.INDEX else pick(self.records(anchor.events, index), anchor.which)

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
            case p.Has(events, count, apart, unit, within):
                found = self.records(events, index)
                starts = list({r.start for r in found}) if unit == "days" else [r.start for r in found]
                if within:
                    return any(sum(0 <= b - a <= within for b in starts) >= count.low for a in starts)
                kinds = {13: 12}  # a tablet is of its ingredient's kind
                n = len({kinds.get(known(r.concept), r.concept) for r in found} if unit == "kinds" else starts)
                return inside(n, count) and (not apart or max(starts) - min(starts) >= apart)
            case p.Exposed(events, days, True):
                return any(e.end - e.start + 1 >= days for e in self.episodes(events, 30, index))
            case p.Exposed(events, days):
                return len(self.covered(events, index)) >= days
            case p.Adherent(events, limit, days):
                return passes(self.adherence(events, days, index), limit)
            case p.Trait(_, value):
                return SEXES.get(self.patient.sex) == value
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
        return merged(spans, exit.merge_gap)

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
            case "year":
                return self.year_of(stratum.at, row)
            case "years-since":
                return row["year"]
            case "month":
                return f"{date.fromordinal(at.start):%Y-%m}"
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

    def rows(self, index, own=None, years=(None,)):
        """Each combination of the records that the strata are taken at, with its labels."""
        d = self.definition
        dated = {s.at: self.dates(s.at, index) for s in d.strata if isinstance(s.at, p.Index | p.Anchor)}
        dated |= {**(own or {}), "year": years}
        yearly = [c for c in p.conjuncts(d.cohort.criterion) if isinstance(c, p.Age) and c.at == "yearly"]
        for records in product(*dated.values()):
            row = dict(zip(dated, records, strict=True))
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
                return [((known(r.concept),), None) for r in self.records(events, index)]
        method = {p.Share: self.share, p.AnnualPrevalence: self.prevalence, p.Rate: self.rate, p.Summary: self.summary}
        return list(method.get(type(m), self.survival)(m, index))

    def share(self, m, index):
        cumulative = any(s.by == "years-since" for s in self.definition.strata)
        for one in [[entry] for entry in index] or [[]]:
            if not cumulative:
                met = self.meets(m.numerator, one)
                yield from ((labels, met) for labels, _ in self.rows(one))
                continue
            (window,) = m.numerator.events.windows
            waits = [
                r.start - a.start for r in self.records(m.numerator.events, one) for a in self.dates(window.anchor, one)
            ]
            for labels, row in self.rows(one, years=range(1, -(-window.days.high // 365) + 1)):
                yield labels, any(wait <= 365 * row["year"] for wait in waits)

    def prevalence(self, m, index):
        starts = [r.start for r in self.records(m.events, index)]
        for labels, row in self.rows(index, years=YEARS):
            days = _cut(m.period, row["year"])
            if days and any(a <= days[-1] and days[0] <= b for a, b in self.periods):
                yield labels, any(n <= days[-1] if m.carried else n in days for n in starts)

    def rate(self, m, index):
        """Time is counted in nights, so a patient who is seen on one day adds none."""
        cohort = self.definition.cohort
        washout = 0 if m.recurrent else m.events.washout or 0
        events = m.events if m.recurrent else p.Events(**(vars(m.events) | {"washout": None}))
        found = [r.start for r in pick(self.records(events, index), "any" if m.recurrent else "first")]
        if cohort.exit:
            followed = [(stay.start, stay.end) for stay in self.stays(cohort)]
        else:
            last = days_of(None)[-1]
            followed = (
                [(r.start, last) for r in self.dates(m.start, index)] if m.start else [(days_of(None)[0] - 1, last)]
            )
        nights = {n for a, b in self.periods for n in range(a + washout, b)}
        nights &= {n for a, b in followed for n in range(a, b if m.recurrent else min([b, *found]))}
        cases = [n for n in found if self.observed(n, washout) and any(a < n <= b for a, b in followed)]
        for labels, row in self.rows(index, years=YEARS):
            days = _cut(m.period, row["year"])
            yield labels, (sum(n in days for n in cases), len(nights.intersection(days)))

    def survival(self, m, index):
        cohort = self.definition.cohort
        for start in self.dates(m.start, index):
            soonest = start.start + (m.outcome.topics != (p.DEATH,))
            later = [r.start for r in self.records(m.outcome, index) if r.start >= soonest]
            if cohort.exit:
                last = self.stays(cohort)[0].end
                later = [n for n in later if n <= last]
            else:
                last = max(b for _, b in self.periods)
            if (days := min(later, default=last) - start.start) >= 0:
                yield from ((labels, (days, bool(later))) for labels, _ in self.rows(index))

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
                period = self.period_at(record.start)
                return period and abs(record.start - period[m.quantity == "follow-up"])
            case "time-to":
                waits = [r.start - record.start for r in self.records(m.events, index)]
                return min((wait for wait in waits if wait > 0 or (wait == 0 and m.same_day)), default=None)
            case "duration":
                return known(record.end) and record.end - record.start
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


def _cut(period, calendar_year):
    days = days_of(period)
    return range(
        max(days.start, date(calendar_year, 1, 1).toordinal()),
        min(days.stop, date(calendar_year + 1, 1, 1).toordinal()),
    )


def _statistic(name, amounts):
    if len(amounts) < 1 + (name == "sd"):
        return None
    if name.startswith("p"):
        return statistics.quantiles(amounts * (1 + (len(amounts) == 1)), n=100, method="inclusive")[int(name[1:]) - 1]
    return {"mean": statistics.fmean, "median": statistics.median, "min": min, "max": max, "sd": statistics.stdev}[
        name
    ](amounts)


def _surviving(followed, horizon):
    share = 100.0
    for n in {days for days, event in followed if event and days <= horizon}:
        share *= 1 - followed.count((n, True)) / sum(days >= n for days, _ in followed)
    at_risk = sum(days >= horizon for days, _ in followed)
    return [share if at_risk or not share else None, at_risk]


def _figures(m, seen):
    """From the pairs of a patient and an observation in one group."""
    patients, values = len({patient for patient, _ in seen}), [value for _, value in seen]
    match m:
        case p.CountEntries():
            return [patients, len(seen)]
        case p.CountRecords():
            return [len(seen)]
        case p.Share() | p.AnnualPrevalence():
            cases = len({patient for patient, met in seen if met})
            return [m.per * cases / patients if patients else None, cases, patients]
        case p.Rate():
            events, years = sum(n for n, _ in values), sum(n for _, n in values) / 365.25
            return [m.per * events / years if years else None, events, years]
        case p.Summary():
            return [*(_statistic(name, values) for name in m.statistics), patients]
        case p.Survival():
            return _surviving(values, m.days)
    return [patients]


def result(patients, definition):
    """The figures for each tuple of labels. A group of a rate with neither time nor events is left out."""
    m, groups = definition.measure, defaultdict(list)
    if not definition.strata and not isinstance(m, p.Top | p.Survival):
        groups[()] = []
    for number, patient in enumerate(patients):
        for labels, value in History(patient, definition).observations():
            groups[labels].append((number, value))
    if isinstance(m, p.Survival) and not m.days:
        followed = {labels: [value for _, value in seen] for labels, seen in groups.items()}
        return {
            (*labels, n): _surviving(values, 365 * n)
            for labels, values in followed.items()
            for n in range(min(10, max(values)[0] // 365 + 1) + 1)
        }
    found = {labels: _figures(m, seen) for labels, seen in groups.items()}
    if isinstance(m, p.Top):
        topics = [topic for topic in p.find(definition.cohort, p.Topic) if m.others and topic.is_set]
        ranked = sorted((-n, c) for (c,), (n,) in found.items() if not any(c in concepts(t) for t in topics))
        return {(NAMES[concept],): [-n] for n, concept in ranked[: m.limit]}
    if isinstance(m, p.Rate):
        found = {labels: figures for labels, figures in found.items() if any(figures[1:])}
    if definition.change:
        at = [stratum.by for stratum in definition.strata].index("year")
        for labels, figures in found.items():
            before = found.get((*labels[:at], labels[at] - 1, *labels[at + 1 :]), [None])[0]
            figures.append(100 * (figures[0] - before) / before if before and figures[0] is not None else None)
    return found
