"""The language of version 1: for each kind of phrase, its forms and the node that each form stands for.

A form is a regular expression with <phrase>, <phrase?> (optional) and <phrase/separator> (one or more) in it. Its
groups and phrases are the arguments of the function beside it.
"""

from collections.abc import Callable
from dataclasses import replace
from datetime import date
from typing import Any

from clues_core.cohort.plan import Plan
from clues_core.records import definition as d

Forms = dict[str, Callable[..., Any]]
NOUNS = {
    "condition": ("diagnosis", "diagnoses"),
    "drug": ("prescription", "prescriptions"),
    "procedure": ("procedure record", "procedure records"),
    "measurement": ("measurement", "measurements"),
    "observation": ("observation record", "observation records"),
}
DEATHS = d.Events((d.DEATH,))
_OPERATORS = {"above": ">", "below": "<", "at least": ">=", "at most": "<="}
_STATISTICS = {"minimum": "min", "maximum": "max", "standard deviation": "sd"}
_SPANS: dict[str, Any] = {"during": "inside", "still running at": "covers", "overlapping": "overlaps"}
_UNITS: dict[str | None, Any] = {None: "records", " on different days": "days", " of different kinds": "kinds"}
_TALLY = "( on different days| of different kinds)?<apart?><within?>"
_SYSTEM = "(ICD-10-CM|ICD-10-PCS|ICD-10|ICD-9|CPT4|HCPCS|SNOMED|RxNorm|LOINC|NDC)"
_CODE = r"([A-Z]?[0-9][0-9A-Z]*(?:\.[0-9A-Z]+)?(?:-\d+)?)"
_UNIT = r"((?:[mµμnpk]?(?:g|mol|eq|l|iu|u)|dl|hg|min|cm|bpm|[m%^]|1\.73)[a-zµμ%/^.0-9]*)"


def _same(value: Any) -> Any:
    return value


def _unless(negation: str | None, criterion: d.Criterion) -> d.Criterion:
    return d.Not(criterion) if negation else criterion


def _joined(items: tuple[d.Criterion, ...]) -> d.Criterion:
    return items[0] if len(items) == 1 else d.All(items)


def _has(negation: str | None, count: d.Range, events: d.Events, unit: str | None, *days: int | None) -> d.Criterion:
    apart, within = days[0], days[1] if count != d.Range(1) else 0  # one record is within any span of itself
    return _unless(negation, d.Has(events, count, apart or 0, _UNITS[unit], within or 0))


def _limited(events: d.Events, washout: int, ongoing: date, ages: Any, period: d.Period, windows: Any) -> d.Events:
    return replace(events, washout=washout, ongoing=ongoing, ages=ages or (), period=period, windows=windows or ())


def _incidence(events: d.Events, per: int, period: d.Period | None, start: d.Anchor | None) -> d.Rate:
    # "A washout of 0 days" only spells out that there is none.
    return d.Rate(replace(events, washout=events.washout or None), False, period, start, per)


def _records(many: bool) -> Forms:
    s = "s" * many
    forms: Forms = {
        "treatments": lambda: d.Events((d.Topic("drug"), d.Topic("procedure"))),
        f"<unnamed>{s}": lambda topic: d.Events((topic,)),
        f"record{s} of <codes>": lambda topic: d.Events((topic,)),
        rf"record{s} of \(<mixed/ or >\)": d.Events,
    }
    for domain, nouns in NOUNS.items():
        forms[nouns[many]] = lambda domain=domain: d.Events((d.Topic(domain),))
        forms[f"{nouns[many]} of <{domain}><value?>"] = lambda topic, value: d.Events((topic,), value)
        forms[rf"{nouns[many]} of \(<{domain}/ or >\)<value?>"] = d.Events
    return forms


def _events(records: str) -> Forms:
    return {
        f"(first )?<{records}><limits>": lambda first, e, limits: _limited(replace(e, first=bool(first)), *limits),
        f"<{records}> for the first time<limits>": lambda e, limits: _limited(replace(e, first=True), *limits),
    }


def _topic(domain: str) -> Forms:
    """The phrase <name:domain> is the name of a stored term."""
    name = rf"<name:{domain}>(?: \(with descendants\)|( \(named concept only\)))?"
    return {
        name: lambda topic, narrow: replace(topic, descendants=not narrow),
        rf"{name} other than \(<{domain}/ or >\)": lambda t, narrow, out: replace(t, descendants=not narrow, minus=out),
    }


PHRASES: dict[str, Forms] = {
    "plan": {
        r"<question><strata?>(, with the year-on-year change)?(?:(, using only records inside an observation period)"
        r"|, using records inside or outside observation periods)?\.":
            lambda asked, by, change, observed: Plan(asked[0], asked[1], by or (), bool(change), bool(observed)),
    },
    "question": {
        "Count <who>": lambda who: (d.CountPatients(), who),
        "Among <who>, <measure>": lambda who, measure: (measure, who),
        "<measure>": lambda measure: (measure, d.EVERYONE),
    },
    "who": {"all patients": lambda: d.EVERYONE, "patients who <criterion/ and >": _joined},
    "criterion": {
        "(?:died|(did not die))<limits>": lambda no, limits: _unless(no, d.Has(_limited(DEATHS, *limits))),
        "have (?:an?|(no)) <one>": lambda no, events: _unless(no, d.Has(events)),
        f"(do not )?have <once> <one>{_TALLY}": _has,
        f"(do not )?have <count> <many>{_TALLY}": _has,
        "(do not )?have <many> for at least <n> days (?:in total|(continuously))":
            lambda no, events, days, continuous: _unless(no, d.Exposed(events, days, bool(continuous))),
        "(do not )?have an adherence of<value> to <many> <use>":
            lambda no, limit, events, days: _unless(no, d.Adherent(events, limit, days)),
        "were( not)? <state>": _unless,
        "are( not)? (female|male)": lambda no, value: _unless(no, d.Trait("sex", value)),
        "are( not)? (white|black|asian|native american|pacific islander)":
            lambda no, value: _unless(no, d.Trait("race", value.replace(" ", "_"))),
        "are( not)? hispanic": lambda no: _unless(no, d.Trait("ethnicity", "hispanic")),
        r"(do not )?meet at least <n> of \(<criterion/; >\)": lambda no, n, items: _unless(no, d.AnyOf(items, n)),
        r"(do not meet )?\(<criterion> or <criterion/ or >\)": lambda no, a, rest: _unless(no, d.AnyOf((a, *rest))),
        r"(do not meet )?\(<criterion/ and >\)": lambda no, items: _unless(no, _joined(items)),
    },
    "once": {"at least 1": lambda: d.Range(1)},
    "count": {"at least (?!1 )<n>": d.Range, "exactly <n>": lambda n: d.Range(n, n), "<n> to <n>": d.Range},
    "apart": {" at least <n> days apart": _same},
    "within": {" within <n> days of each other": _same},
    "use": {"for the first <n> days of use": _same, "from first to last use": lambda: None},
    "state": {
        "aged <age/ or > <when>": d.Age,
        "born<period>": lambda p: d.Born(d.Range(p.start and p.start.year, p.end and p.end.year)),
        "(?:under observation|(continuously enrolled))<period>": lambda whole, period: d.Enrolled(period, bool(whole)),
        "observed for at least <n> days": lambda after: d.Observed(None, 0, after),
        "observed for at least <n> days before <anchor>": lambda before, at: d.Observed(at, before),
        "observed for at least <n> days after <anchor>": lambda after, at: d.Observed(at, 0, after),
        "observed for at least <n> days before and at least <n> days after <anchor>":
            lambda before, after, at: d.Observed(at, before, after),
    },
    "one": _events("record"),
    "many": _events("records"),
    "record": _records(many=False),
    "records": _records(many=True),
    **{domain: _topic(domain) for domain in NOUNS},
    "mixed": {
        "<unnamed>": _same, "<codes>": _same, "<observation>": _same,
        **{f"the {domain} <{domain}>": _same for domain in NOUNS if domain != "observation"},
    },
    "unnamed": {
        "death": lambda: d.DEATH,
        "hospital discharge": lambda: d.DISCHARGE,
        "(?:(inpatient|outpatient|emergency) )?visit": lambda name: d.Topic("visit", name or ""),
    },
    "codes": {
        f"{_SYSTEM} code <code>": lambda system, code: d.Topic("code", system=system.replace("-", ""), codes=(code,)),
        rf"{_SYSTEM} codes \(<code/, >\)":
            lambda system, codes: d.Topic("code", system=system.replace("-", ""), codes=codes),
    },
    "code": {f"{_CODE}(?: to {_CODE})?": lambda low, high: (low, high or low)},
    "value": {" <bound/ and ><unit?>": lambda limits, unit: d.Threshold(limits, unit or "")},
    "bound": {r"(above|below|at least|at most) (\d+(?:\.\d+)?(?:e[-+]\d+)?)": lambda op, n: (_OPERATORS[op], float(n))},
    "unit": {rf" {_UNIT}(?!$)": _same},
    "limits": {"<washout?><ongoing?><ages?><period?><windows?>": lambda *limits: limits},
    "washout": {" with a washout of <n> days": _same},
    "ongoing": {" ongoing on <day>": _same},
    "ages": {" at age <age/ or >": _same},
    "age": {
        "over <n>": lambda n: d.Range(n + 1, None, True), "<n> or older": d.Range,
        "under <n>": lambda n: d.Range(None, n - 1, True), "<n> or younger": lambda n: d.Range(None, n),
        "<n>": lambda n: d.Range(n, n), "<n> to <n>": d.Range,
    },
    "period": {
        " on <day>": lambda day: d.Period(day, day),
        " in <n>": lambda year: d.Period(date(year, 1, 1), date(year, 12, 31)),
        " [io]n <start> or later": d.Period,
        " [io]n <end> or earlier": lambda end: d.Period(None, end),
        " from <start> to <end>": d.Period,
    },
    "start": {"<day>": _same, "<n>": lambda year: date(year, 1, 1)},
    "end": {"<day>": _same, "<n>": lambda year: date(year, 12, 31)},
    "day": {r"(\d{4}-\d\d-\d\d)": date.fromisoformat},
    "n": {r"(-?\d{1,10})": int},
    "per": {r"(\d{1,3}(?:,\d{3})*)": lambda digits: int(digits.replace(",", ""))},
    "windows": {" <window/ >": _same},
    "window": {
        "<days> <anchor>": lambda days, at: d.Window(at, days),
        "(during|still running at|overlapping) <anchor>": lambda link, at: d.Window(at, span=_SPANS[link]),
    },
    "days": {
        "on the same day as": lambda: d.Range(0, 0),
        "within <n> days before or after": lambda n: d.Range(-n, n),
        "<n> to <n> days after": d.Range, "<n> to <n> days before": lambda near, far: d.Range(-far, -near),
        "at least <n> days after": d.Range, "at least <n> days before": lambda n: d.Range(None, -n),
        "after": lambda: d.Range(1), "before": lambda: d.Range(None, -1),
        "on or after": lambda: d.Range(0), "on or before": lambda: d.Range(None, 0),
    },
    "anchor": {
        "their death": lambda: d.Anchor(DEATHS),
        "(?:any|their (first|last)) <record>": lambda which, events: d.Anchor(events, which or "any"),
        r"(?:any|their (first|last)) \(<one>\)": lambda which, events: d.Anchor(events, which or "any"),
    },
    "when": {
        "at <anchor>": _same, "in the calendar year <n>": _same,
        "at the end of the data": lambda: "end", "in each calendar year": lambda: "yearly",
    },
    "strata": {", by <stratum>": lambda one: (one,), ", by <stratum/, > and <stratum>": lambda some, s: (*some, s)},
    "stratum": {
        "(sex|race|ethnicity|year)": d.Stratum,
        "year of birth": lambda: d.Stratum("birth-year"),
        "cumulative year of follow-up": lambda: d.Stratum("years-since"),
        "<n>-year age group <when>": lambda width, at: d.Stratum("age", at, width),
        "(year|month|concept|specialty|duration|follow-up(?= years))(?: years)? of <anchor>": d.Stratum,
    },
    "measure": {
        "[Cc]ount <many>": d.CountRecords,
        "give the percentage who <criterion/ and >": lambda items: d.Share(_joined(items)),
        "give the number per <per> who <criterion/ and >": lambda per, items: d.Share(_joined(items), per),
        "[Gg]ive the annual prevalence of <one> counting (?:(earlier records)|records of that year only) per <per>"
        "<period?>": lambda events, carried, per, period: d.AnnualPrevalence(events, bool(carried), period, per),
        "[Gg]ive the incidence of <one> per <person-time><period?><after?>": _incidence,
        "[Gg]ive the event rate of <many> per <person-time><period?><after?>":
            lambda events, per, period, start: d.Rate(events, True, period, start, per),
        "[Ll]ist the top <n> (other )?<many>": lambda limit, others, events: d.Top(events, limit, bool(others)),
        "[Gg]ive the Kaplan-Meier survival<horizon?><outcome?><after>":
            lambda days, outcome, start: d.Survival(start, outcome or DEATHS, days),
        "[Ll]ist the branded drugs for <drug>": d.Brands,
        "[Gg]ive the <statistics> <quantity>": lambda statistics, rest: d.Summary(statistics, *rest),
    },
    "person-time": {"<per> person-years": _same, "person-year": lambda: 1},
    "after": {" after <anchor>": _same},
    "horizon": {" at <n> days": _same},
    "outcome": {" free of <one>": _same},
    "statistics": {"<statistic>": lambda one: (one,), "<statistic/, > and <statistic>": lambda some, s: (*some, s)},
    "statistic": {
        "(mean|median|minimum|maximum|standard deviation)": lambda name: _STATISTICS.get(name, name),
        "<n>(?:st|nd|rd|th) percentile": lambda n: f"p{n}",
    },
    "quantity": {
        "age <when>": lambda at: ("age", at),
        "year of <anchor>": lambda at: ("year", at),
        "observation time before <anchor>": lambda at: ("history", at),
        "observation time after <anchor>": lambda at: ("follow-up", at),
        "time in days from <anchor> to the (?:(same-day or next)|next(?: later)?) <one>":
            lambda at, same_day, events: ("time-to", at, events, None, bool(same_day)),
        "duration of each <one>": lambda events: ("duration", None, events),
        "duration of each continuous episode of <many>": lambda events: ("episode", None, events),
        "duration of all use per patient of <many>": lambda events: ("covered", None, events),
        "time in days between successive <many>": lambda events: ("gap", None, events),
        "number of <many> per patient": lambda events: ("records", None, events),
        "value of each <one>": lambda events: ("value", None, events),
        "adherence to <many> <use>": lambda events, days: ("adherence", None, events, days),
    },
}  # fmt: skip
