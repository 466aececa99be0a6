"""Random patients and definitions. Dates lie close together round a new year, so that every edge is hit."""

import random
from dataclasses import replace
from datetime import date, timedelta

from pydantic import ValidationError

from clues_core.records import Concept, ConceptItem, ConceptSet
from clues_core.records import definition as p
from tests.tiny import CONCEPTS, Patient

CONDITIONS = ["stroke", "asthma", "childhood asthma"]
DRUGS = ["heparin", "aspirin", "aspirin 81 mg tablet"]
HBA1C = p.Topic("measurement", "hba1c")
QUANTITIES = [
    "age", "year", "history", "follow-up", "time-to", "duration", "episode", "covered", "gap", "records", "value",
    "adherence", "observed",
]  # fmt: skip
MEASURES = ["patients", "entries", "count", "share", "years-since", "prevalence", "rate", "top", "survival"]
DESIGNED = [*MEASURES, "risk", "follow-up", "history", "duration"]
PERIODS = [
    p.Period(date(2010, 1, 1)),
    p.Period(None, date(2010, 1, 10)),
    p.Period(date(2009, 12, 10), date(2010, 1, 25)),
]


def _day(n):
    return date(2009, 12, 1) + timedelta(n)


def patients(count, *, ties):
    """Without `ties`, the only records that share a day are copies of one another."""
    rng, found = random.Random(7), []
    for _ in range(count):
        days, size = [*range(70), *range(380, 400, 2)], rng.choice([0, 3, 8, 12, 16, 20])
        records = []
        for n in rng.choices(days, k=size) if ties else rng.sample(days, size):
            name = rng.choice([*CONDITIONS, *DRUGS, "hba1c", "inpatient visit"])
            last = rng.randint(5, 9) if name == "hba1c" else _day(n + rng.randint(0, 20))
            records.append((name, _day(n), last) if rng.random() < 0.85 else (name, _day(n)))
        if records and rng.random() < 0.3:
            name, start, *_ = rng.choice(records)
            records.append(("death", start) if ties else ("death", _day(rng.randint(70, 300))))
        records += [record for record in records[:2] if record[0] != "death" and rng.random() < 0.3]
        a, b, c = rng.randint(-30, 15), rng.randint(20, 45), rng.randint(46, 55)
        last = rng.choice([60, 390, 760])
        spans = rng.choice([[(a, last)], [(a, last)], [(a, b), (c, last)], [(a, b), (b + 1, last)]])
        observed = tuple((_day(start), _day(end)) for start, end in spans)
        found.append(Patient(records, rng.randint(1988, 1994), rng.choice([8532, 8507, 0]), observed=observed))
    return found


def with_visits(patients, *, overlaps):
    """Visits get ids. Some other records get one of those, whatever its days, or that of a visit that is missing."""
    rng, found = random.Random(8), []
    for number, patient in enumerate(patients):
        own = dict.fromkeys(patient.records)
        visits = {r: 100 * number + n for n, r in enumerate(own, 1) if r[0] == "inpatient visit"}
        for r in own:
            visit = visits.get(r) or rng.choice([None, None, None, 100 * number + 99, *visits.values()])
            own[r] = r if r[0] == "death" else (*[*r, None][:3], visit)
        (start, _), *_ = patient.observed
        again = ((start + timedelta(10), start + timedelta(rng.choice([20, 90]))),) * (overlaps and rng.random() < 0.3)
        found.append(replace(patient, records=[own[r] for r in patient.records], observed=patient.observed + again))
    return found


def concept_set(name):
    number, domain = CONCEPTS[name]
    concept = Concept(id=number, name=name, domain=domain, vocabulary="Test", code=str(number))
    return ConceptSet(name=name, domain=domain, items=(ConceptItem(concept=concept),))


def defined(**parts):
    """A definition with the concept sets that its parts name."""
    used = {(t.domain, t.name) for t in p.find(tuple(parts.values()), p.Topic) if t.is_set}
    return p.Definition(**parts, concept_sets=[concept_set(name) for _, name in sorted(used)])


def definitions(count, seed, measures=(*MEASURES, *QUANTITIES), *, designed=False, draw=None):
    """Each measure in turn. What the definition's own checks refuse is drawn again."""
    for number in range(count):
        rng = random.Random(f"{seed} {number}")
        for _ in range(200):
            try:
                definition = (draw or (Designed if designed else Draw))(rng).definition(
                    measures[number % len(measures)]
                )
            except ValidationError:
                continue
            yield definition
            break
        else:
            raise AssertionError(f"no valid definition with the measure {measures[number % len(measures)]}")


class Draw:
    def __init__(self, rng):
        self.rng, self.named, self.index = rng, [], False

    def one(self, *options):
        return self.rng.choice(options)

    def often(self, chance):
        return self.rng.random() < chance

    def some(self, make, *sizes):
        return tuple(dict.fromkeys(make() for _ in range(self.one(*sizes))))

    def days(self):
        return self.one(1, 2, 5, 10, 20, 30)

    def range(self, low, high):
        a, b = sorted(self.rng.randint(low, high) for _ in "ab")
        return self.one(p.Range(a), p.Range(None, b), p.Range(a, b))

    def topic(self, names):
        name = self.one(*names)
        if name == "asthma" and self.often(0.3):
            minus = (p.Topic("condition", "childhood asthma"),)
            return self.one(p.Topic("condition", name, descendants=False), p.Topic("condition", name, minus=minus))
        return p.Topic(CONCEPTS[name][1], name)

    def events(self, names=None, depth=1):
        if names == [HBA1C] or (names is None and self.often(0.08)):
            limit = p.Threshold(((self.one(">", ">=", "<", "<="), 7.0),))
            events = p.Events((HBA1C,), self.one(None, limit))
        elif names is None and self.named and self.often(0.4):
            events = p.Events((p.Topic("cohort", self.one(*self.named)),))
        elif names is None and self.often(0.12):
            events = p.Events((self.one(p.INPATIENT, p.INPATIENT, p.DEATH),))
        else:
            events = p.Events(self.some(lambda: self.topic(names or CONDITIONS + DRUGS), 1, 1, 2))
        limits = [
            {"first": True},
            {"washout": self.days()},
            {"period": self.one(*PERIODS)},
            {"period": self.one(*PERIODS)},
            {"ages": (self.range(16, 21),)},
            {"ongoing": _day(35)},
        ]
        for limit in self.rng.sample(limits, self.one(0, 0, 0, 0, 1, 1, 2)) if events.topics != (p.DEATH,) else ():
            events = replace(events, **limit)
        if depth > 0 and self.often(0.6 if self.index else 0.3):
            events = replace(events, windows=self.some(lambda: self.window(depth - 1), 1, 1, 1, 2))
        return events

    def date(self, depth=0):
        if self.index and self.often(0.8):
            return p.INDEX
        return p.Anchor(self.events(depth=depth + self.often(0.15)), self.one("first", "any", "last"))

    def window(self, depth):
        if self.often(0.2):
            return p.Window(self.date(depth), span=self.one("inside", "covers", "overlaps"))
        n = self.days()
        days = [(0, n), (1, n), (-n, 0), (-n, -1), (-n, n), (-n, 7), (0, 0), (0, None), (1, None), (n, None)]
        days += [(None, 0), (None, -1), (None, -n), (None, n), (-n, None), (n, n + 20)]
        edges = (self.one("start", "start", "start", "end") for _ in "ab")
        return p.Window(self.date(depth), p.Range(*self.one(*days)), None, *edges)

    def leaf(self):
        counts = [p.Range(*ends) for ends in ((2, None), (1, 2), (2, 2), (0, 0), (0, 1), (None, 2))]
        return self.one(
            *[lambda: p.Has(self.events())] * 4,
            *[lambda: p.Has(self.events(), self.one(*counts), unit=self.one("records", "records", "days"))] * 3,
            lambda: p.Has(self.events(self.one(CONDITIONS, DRUGS)), self.one(*counts), unit="kinds"),
            lambda: p.Has(self.events(), p.Range(2), apart=self.days()),
            lambda: p.Has(self.events(), p.Range(self.one(2, 3)), 0, self.one("records", "days"), self.days()),
            lambda: p.Exposed(self.events(DRUGS), self.days(), self.often(0.5)),
            lambda: p.Adherent(self.events(DRUGS), p.Threshold(((">=", 50.0),), "%"), self.one(None, 30)),
            *[lambda: p.Age(self.some(lambda: self.range(16, 23), 1, 1, 2), self.when())] * 2,
            lambda: p.Trait("sex", self.one("female", "male")),
            lambda: p.Born(self.range(1988, 1994)),
            *[lambda: p.Observed(self.date(), self.one(0, self.days()), self.one(0, self.days()))] * 2,
            lambda: self.one(p.Observed(None, 0, 70), p.Enrolled(self.one(*PERIODS), self.often(0.5))),
        )()

    def when(self):
        return self.date() if self.often(0.75) else self.one("end", 2010)

    def criterion(self, depth=2):
        if depth == 0 or self.often(0.65):
            return p.Not(self.leaf()) if self.often(0.25) else self.leaf()
        items = tuple(self.criterion(depth - 1) for _ in range(self.one(2, 2, 3)))
        group = self.one(
            p.All(items), p.AnyOf(items), p.AnyOf(items), p.AnyOf(items, 2), p.AtMost(items, self.one(0, 1))
        )
        return p.Not(group) if self.often(0.25) else group

    def exit(self):
        end = self.one(
            p.ObservationEnd(),
            p.FixedTime(self.one(0, self.days(), 400), self.one("start", "end")),
            p.ExposureEnd(self.events(DRUGS, 0), self.one(0, self.days()), self.one(0, self.days())),
        )
        censors, gap = self.some(lambda: self.events(depth=0), 0, 0, 1, 2), self.one(0, self.days())
        return p.Exit(end, censors, gap, p.Period(None, date(2010, 1, 20)) if gap % 2 else None)

    def cohort(self, name, *, entered, exits):
        self.index, entry, exit = False, None, None
        if entered:
            events = self.some(lambda: self.events(depth=self.often(0.3)), 1, 1, 1, 2)
            observed = self.one((), (), (), (self.days(), None), (0, self.days()), (0, 0))
            entry = p.Entry(events, self.one("first", "last", "all", "all"), *observed)
            exit = self.exit() if exits else None
        self.index = entered
        rules = [p.Rule(self.criterion(), self.one("", "", f"rule {n}")) for n in range(self.one(0, 1, 1, 2))]
        keep = self.one("all", "all", "first", "last") if entered and entry.which == "all" else "all"
        return p.Cohort(entry, tuple(rules), keep, exit, name)

    def measure(self, kind):
        period = self.one(None, None, *PERIODS)
        match kind:
            case "patients":
                return p.CountPatients()
            case "entries":
                return p.CountEntries()
            case "count":
                return p.CountRecords(self.events())
            case "share":
                return p.Share(self.criterion(), self.one(100, 1000))
            case "years-since":
                window = p.Window(self.date(), p.Range(self.one(0, 1), 730))
                return p.Share(p.Has(replace(self.events(depth=0), windows=(window,))))
            case "prevalence":
                return p.AnnualPrevalence(self.events(depth=self.often(0.3)), self.often(0.5), period)
            case "rate":
                return p.Rate(self.events(depth=self.often(0.2)), self.often(0.5), period, self.one(None, self.date()))
            case "top":
                events = replace(self.events(DRUGS), topics=(p.Topic(self.one("drug", "condition")),))
                return p.Top(events, self.one(2, 10), self.often(0.5))
            case "survival":
                outcome = self.one(p.Events((p.DEATH,)), self.events(depth=self.often(0.2)))
                return p.Survival(self.date(), outcome, self.one(None, self.days()))
        statistics = self.some(lambda: self.one("mean", "median", "min", "max", "sd", "p25"), 1, 3)
        if kind in ("age", "year", "history", "follow-up"):
            return p.Summary(statistics, kind, self.when() if kind == "age" else self.date())
        if kind == "observed":
            return p.Summary(statistics, kind)
        if kind == "time-to":
            return p.Summary(statistics, kind, self.date(), self.events(depth=self.often(0.2)), None, self.often(0.5))
        names = {"value": [HBA1C], "episode": DRUGS, "covered": DRUGS, "adherence": DRUGS}.get(kind)
        return p.Summary(
            statistics, kind, None, self.events(names), self.one(None, 30) if kind == "adherence" else None
        )

    def stratum(self, measure):
        if isinstance(measure, p.Rate | p.AnnualPrevalence):
            age = p.Stratum("age", self.one("yearly", self.when()), self.one(1, 5))
            return self.one(p.Stratum("sex"), p.Stratum("year"), age)
        events = getattr(measure, "events", None)
        at = p.Anchor(events, "any") if events and self.often(0.4) else self.date()
        dated = [p.Stratum(by, at) for by in ("year", "year", "month", "concept", "duration", "follow-up")]
        if any(topic.domain == "death" for topic in at.events.topics):
            dated = dated[:3]
        return self.one(p.Stratum("sex"), p.Stratum("birth-year"), p.Stratum("age", at, self.one(1, 5)), *dated)

    def definition(self, kind):
        cohorts = []
        for name in ["early", "Late ones"][: self.one(0, 0, 0, 0, 1, 1, 2)]:
            cohorts.append(self.cohort(name, entered=True, exits=self.often(0.8)))
            self.named.append(name)
        exits = self.often(0.6 if kind in ("entries", "rate", "survival") else 0.1)
        cohort = self.cohort(self.one("", "", "early"), entered=self.often(0.8), exits=exits)
        measure = self.measure(kind)
        if cohort.exit and isinstance(measure, p.Rate):
            measure = replace(measure, start=p.INDEX)
        strata = self.some(lambda: self.stratum(measure), 0, 0, 1, 1, 2)
        strata += {"prevalence": (p.Stratum("year"),), "years-since": (p.Stratum("years-since"),)}.get(kind, ())
        if kind in ("rate", "prevalence") and self.often(0.2):
            cohort = replace(cohort, rules=(*cohort.rules, p.Rule(p.Age((self.range(17, 21),), "yearly"))))
        parts = {"cohort": cohort, "measure": measure, "strata": strata}
        for named in cohorts[::-1]:
            if p.Topic("cohort", named.name) in p.find(tuple(parts.values()), p.Topic):
                parts["cohorts"] = (named, *parts.get("cohorts", ()))
        change = any(s.by == "year" for s in strata) and self.often(0.3)
        return defined(**parts, change=change, observed_only=self.often(0.2))


class Designed(Draw):
    """Also what a study design adds: ties to a visit, qualifying, risks, episodes, stops and series."""

    measuring = False

    def topic(self, names):
        topic = super().topic(names)
        return replace(topic, acute=True) if topic.domain == "condition" and self.often(0.3) else topic

    def events(self, names=None, depth=1):
        events = super().events(names, depth)
        drugs = events.washout is None and all(topic.domain == "drug" for topic in events.topics)
        return replace(events, stopped=self.one(0, self.days())) if drugs and self.often(0.2) else events

    def date(self, depth=0):
        date = super().date(depth)
        return p.QUALIFIED if date == p.INDEX and self.measuring and self.often(0.5) else date

    def window(self, depth):
        if not self.often(0.25):
            return super().window(depth)
        visit = p.Anchor(p.Events((p.INPATIENT,)), self.one("any", "any", "first"))
        return p.Window(self.one(visit, self.date(depth)), span="same-visit")

    def leaf(self):
        return p.Alive(self.one("end", 2010, 2011)) if self.often(0.08) else super().leaf()

    def measure(self, kind):
        self.measuring = True
        measure = super().measure("survival" if kind == "risk" else kind)
        match kind:
            case "risk":
                return p.Risk(measure.start, measure.outcome, self.one(self.days(), 60, 400), self.often(0.7))
            case "survival" if self.often(0.4):
                return replace(measure, days=None, median=True, unit=self.one("day", "day", "month"))
            case "share" if self.index and self.often(0.5):
                return replace(measure, of="entries")
            case "prevalence":
                return replace(measure, start=self.one(None, self.date()))
            case "top":
                return replace(measure, first=self.often(0.5), ingredients=self.often(0.5))
            case "rate":
                measure = replace(measure, unit=self.one("year", "month", "week", "day"), look_back=self.one(0, 0, 10))
                until = self.some(lambda: self.events(depth=0), 0, 0, 1, 2)
                return replace(measure, until=until, clean=measure.recurrent * self.one(0, self.days()))
            case _ if isinstance(measure, p.Summary) and measure.of_time and self.often(0.5):
                return replace(measure, unit=self.one("day", "week", "year"), statistics=self.one(("total",), ("p25",)))
        return measure

    def stratum(self, measure):
        stratum = super().stratum(measure)
        if stratum.by in p.CALENDAR:
            return replace(stratum, by=self.one(*p.CALENDAR), complete=self.often(0.8))
        return stratum

    def definition(self, kind):
        found = super().definition(kind)
        measure = found.measure
        if getattr(measure, "start", None) == p.INDEX and not found.cohort.repeats and self.often(0.5):
            measure = replace(measure, start=p.QUALIFIED)
        return found.replace(measure=measure, periods_as_recorded=self.often(0.15))


class Further(Draw):
    """Also daily doses, lengths of stay, a day of each year and tallies, of which the reference knows nothing."""

    def topic(self, names):
        topic = super().topic(names)
        daily = p.Threshold(((self.one(">", ">=", "<", "<="), self.one(81.0, 162.5)),), "mg/day")
        return replace(topic, strength=daily) if topic.name == "aspirin" and self.often(0.7) else topic

    def events(self, names=None, depth=1):
        events = super().events(names, depth)
        if names is None and not events.value and self.often(0.3):
            return replace(events, topics=(p.INPATIENT,), length=self.range(1, 15))
        return events

    def measure(self, kind):
        if kind == "dose":
            events = replace(self.events(DRUGS), topics=(self.topic(["aspirin"]),))
            return p.Summary(("mean", "median"), "dose", None, events, micrograms=self.often(0.3))
        measure = super().measure(kind)
        if kind != "prevalence":
            return measure
        tally = replace(measure, carried=False, tally=self.one("records", "patients"), per=1000)
        return self.one(tally, replace(measure, day=self.one("01-01", "07-01", "12-31")))


def with_quantities(patients):
    rng = random.Random(9)

    def dispensed(record):
        return (*record, {"quantity": rng.choice([0, 10, 20, 30]), "days_supply": 10}) if record[0] in DRUGS else record

    return [replace(patient, records=list(map(dispensed, patient.records))) for patient in patients]
