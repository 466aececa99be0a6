"""The controls of the measure and its breakdowns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from clues_core.cohort.edits import CLEAN_DAYS
from clues_core.cohort.form.cohorts import cohorts_of
from clues_core.cohort.form.controls import Control, Part, Place, said
from clues_core.cohort.form.records import YEAR_AFTER, in_words, record_controls, records_of
from clues_core.cohort.form.rules import age_moment, criterion_controls
from clues_core.cohort.plan import dating_records
from clues_core.records import Definition
from clues_core.records.definition import (
    CALENDAR,
    DEATH,
    INDEX,
    QUALIFIED,
    Anchor,
    AnnualPrevalence,
    Brands,
    Cohort,
    CountEntries,
    CountPatients,
    CountRecords,
    Events,
    Exit,
    Has,
    Measure,
    Rate,
    Risk,
    Share,
    Stratum,
    Summary,
    Survival,
    Top,
    Topic,
    find,
    rewrite,
)
from clues_core.records.definition.measures import PERSONAL, UNIT_DAYS, stopping, stops

# By the kind of a measure, or the quantity of a summary.
_OF_PATIENTS = {
    "patients": "Number of patients",
    "entries": "Patients and their entries",
    "survival": "Survival",
    "age": "Age",
    "year": "Year of entry",
    "history": "Prior observation",
    "follow-up": "Length of follow-up",
    "observed": "Observed time",
    "top": "Most common concepts",
}
_OF_AN_OUTCOME = {
    "share": "Percentage",
    "rate": "Incidence rate",
    "risk": "Cumulative risk",
    "annual-prevalence": "Annual prevalence",
    "per-people": "Number per people observed",
    "time-to": "Time to the outcome",
    "count": "Number of records",
    "records": "Records per patient",
    "value": "Measured value",
    "dose": "Daily dose",
    "duration": "Duration of each record",
    "episode": "Duration of each episode",
    "covered": "Days of use per patient",
    "gap": "Time between records",
    "adherence": "Adherence",
    "brands": "Brands",
}
_STATISTICS = {"mean": "Mean", "sd": "SD", "median": "Median", "p25": "Lower quartile", "p75": "Upper quartile",
               "min": "Minimum", "max": "Maximum"}  # fmt: skip
_BREAKDOWNS = {
    "sex": "Sex", "age": "Age band", "year": "Year", "quarter": "Quarter", "month": "Month", "race": "Race",
    "ethnicity": "Ethnicity", "birth-year": "Year of birth", "concept": "Concept", "specialty": "Specialty",
    "duration": "Duration", "follow-up": "Years of follow-up", "years-since": "Year after entry",
    "setting": "Care setting", "month-of-year": "Month, all years pooled",
}  # fmt: skip
_EACH = {
    "value": {"": "Every value", "lowest": "Each patient's lowest", "highest": "Each patient's highest"},
    "records": {"": "Every record", "kinds": "Different drugs or concepts"},
}
_STARTS: dict[Any, str] = {INDEX: "At entry", QUALIFIED: "Once every rule is met"}


def measure_parts(d: Definition) -> Iterator[Part]:
    place, measure = Place(d).at("measure"), d.measure
    now, outcome = _kind(measure), _outcome(measure)
    options = _OF_PATIENTS | (_OF_AN_OUTCOME if outcome or now in _OF_AN_OUTCOME else {})

    def chosen(new: str) -> Definition:
        return d if new == now else _measuring(d, new, outcome)

    items: list[Control | Part] = [Control("measure-kind", "Give", "choice", now, chosen, options), *_settings(place)]
    if outcome is None:
        verbs = {"share": "Percentage", "rate": "Incidence", "risk": "Risk"}
        label = "Or measure an outcome"
        items.append(
            Control("outcome", label, "search", None, lambda new: _measuring(d, new[0], records_of(new[1])), verbs)
        )
    words = said(measure=measure, cohort=Cohort())
    yield Part("answer", "Measure", "", (place.part("", words, [*items, place.json()]), *_breakdowns(d)))


def _entered(d: Definition) -> bool:
    return any(cohort.entry for cohort in d.groups or (d.cohort,))


def _kind(measure: Measure) -> str:
    if isinstance(measure, AnnualPrevalence) and measure.tally:
        return "per-people"
    return measure.quantity if isinstance(measure, Summary) else "count" if measure.kind == "records" else measure.kind


def _outcome(measure: Any) -> Events | None:
    if isinstance(measure, Share):
        return measure.numerator.events if isinstance(measure.numerator, Has) else next(find(measure, Events), None)
    if isinstance(measure, Brands):
        return Events((measure.topic,))
    return getattr(measure, "events", None) or getattr(measure, "outcome", None)


def _fresh(d: Definition, kind: Any, outcome: Events | None) -> Measure:
    entered = _entered(d)
    if not entered and kind in ("entries", "survival", "risk", "time-to", "year", "history", "follow-up"):
        raise ValueError("that is counted from an entry. Say first what patients enter on")
    if outcome is None and kind in _OF_AN_OUTCOME:
        raise ValueError("that needs an outcome. Search for one first")
    # A measure that follows patients has its own time at risk, in place of a window.
    events = outcome or Events((Topic("condition") if kind == "top" else DEATH,))
    events = replace(events, windows=tuple(window for window in events.windows if window.anchor != INDEX))
    windows = (*events.windows, *records_of(DEATH, YEAR_AFTER if entered else None).windows)
    measures: dict[str, Measure] = {
        "patients": CountPatients(),
        "entries": CountEntries(),
        "count": CountRecords(events),
        "share": Share(Has(replace(events, windows=windows))),
        "rate": Rate(events, start=INDEX if entered else None),
        "risk": Risk(INDEX, events, 365),
        "survival": Survival(INDEX, events),
        "annual-prevalence": AnnualPrevalence(events, False, start=INDEX if entered else None),
        "per-people": AnnualPrevalence(events, False, None, 1000, INDEX if entered else None, tally="records"),
        "top": Top(events, 10),
        "brands": Brands(events.topics[0]),
        "time-to": Summary(("median",), kind, INDEX, events),
        "observed": Summary(("mean", "median"), "observed"),
    }
    if kind in _OF_PATIENTS and kind not in measures:
        return Summary(("mean", "median"), kind, INDEX if entered else "end")
    return measures.get(kind) or Summary(("mean", "median"), kind, events=events)


def _measuring(d: Definition, kind: str, outcome: Events | None) -> Definition:
    """Follow-up stops with observation. Any other exit is the user's, and stays."""
    measure = _fresh(d, kind, outcome)
    if getattr(d.measure, "own_drug", False) and outcome and outcome == stops(d.measure) and stops(measure):
        measure = stopping(measure, outcome.topics, own_drug=True)
    follows = isinstance(measure, Rate | Risk | Survival)

    def leaving(old: Cohort) -> Cohort:
        return replace(old, exit=Exit() if follows else None) if old.entry and old.exit in (None, Exit()) else old

    new = cohorts_of(d).changed(leaving).model_copy(update={"measure": measure})
    yearly = [isinstance(one, Rate | AnnualPrevalence) for one in (d.measure, measure)]
    strata = [
        replace(own, at=_stratum(new, own.by).at)
        if (own.by in CALENDAR and yearly[0] != yearly[1]) or own.at == "yearly"
        else own
        for own in d.strata
    ]
    if isinstance(measure, AnnualPrevalence) and not {own.by for own in strata} & set(CALENDAR):
        strata.insert(0, Stratum("year"))
    return new.model_copy(update={"strata": tuple(strata)})


def _settings(place: Place) -> Iterator[Control | Part]:
    measure, entered = place.node, _entered(place.whole)
    match measure:
        case Share():
            yield place.field("per", "Per", folded=True)
            yield place.one_of("of", "Out of", {"patients": "Patients", "entries": "Entries"}, folded=True)
            own = place.at("numerator")
            yield own.part("Outcome", "", criterion_controls(own, timed=entered))
        case Rate():
            yield place.control(
                "recurrent", "Counting", "choice", str(measure.recurrent), _recurring,
                options={"False": "First events ever", "True": "Every episode"},
            )  # fmt: skip
            yield from [place.field("clean", "Clean days", blank=0)] if measure.recurrent else ()
            yield place.one_of("start", "At risk", (_STARTS if entered else {}) | {None: "Whenever observed"})
            yield place.field("per", "Per", folded=True)
            units = {unit: f"Person-{unit}s" for unit in UNIT_DAYS}
            yield place.one_of("unit", "Of", units, folded=True)
            yield place.field("look_back", "Look-back, days", blank=0, folded=True)
            yield place.field("same_day", "The first day is at risk", "flag", folded=True)
        case AnnualPrevalence(tally="records" | "patients"):
            yield place.one_of("tally", "Counting", {"records": "Records", "patients": "Patients with a record"})
            yield place.field("per", "Per", folded=True)
        case AnnualPrevalence():
            yield place.field("carried", "Earlier records count too", "flag")
            yield place.field("per", "Per", folded=True)
        case Risk():
            yield place.field("days", "By day")
            yield place.one_of("start", "At risk", _STARTS)
            yield place.field("competing", "Death competes", "flag", folded=True)
        case Survival():
            yield place.field("days", "At day", hint="yearly")
            yield place.one_of("start", "At risk", _STARTS)
            yield place.field("median", "Give the median", "flag", folded=True)
        case Summary(statistics):
            names = {name: name for name in statistics} | _STATISTICS | ({"total": "Total"} if measure.of_time else {})
            yield place.control(
                "statistics", "Statistics", "several", list(statistics),
                lambda old, new: replace(old, statistics=tuple(new)), options=names,
            )  # fmt: skip
            yield from [place.field("micrograms", "In micrograms", "flag")] if measure.quantity == "dose" else ()
            if measure.quantity in _EACH and not (measure.since or measure.by_visit):
                yield place.one_of("each", "Taking", _EACH[measure.quantity])
        case Top():
            yield place.field("limit", "How many")
            yield place.field("others", "Not the cohort's own", "flag", folded=True)
            yield place.field("ingredients", "Drugs by ingredient", "flag", folded=True)
    if isinstance(measure, Summary | Survival) and measure.of_time:
        yield place.one_of("unit", "In", {unit: f"{unit.title()}s" for unit in UNIT_DAYS}, folded=True)
    if isinstance(measure, Rate | AnnualPrevalence):
        yield from place.at("period").ends("From date", "To date", dates=True, folded=True)
    for name in ("since", "events", "outcome"):
        if events := getattr(measure, name, None):
            timed = entered and isinstance(measure, CountRecords | Summary | Top)
            own = place.at(name)
            yield own.part(
                "Change from" if name == "since" else "Outcome" if hasattr(measure, "start") else "Records",
                in_words(events),
                map(_with_strata(own), record_controls(own, timed=timed)),
            )


def _with_strata(records: Place) -> Any:
    """The measure's records are named again in each breakdown, and must stay the same records."""

    def wrapped(item: Control | Part) -> Control | Part:
        if isinstance(item, Part):
            return replace(item, items=tuple(map(wrapped, item.items)))

        def change(new: Any) -> Definition:
            after = Place(item.change(new), records.paths)
            old, own = Anchor(records.node, "any"), Anchor(after.node, "any")
            return Place(after.whole).at("strata").changed(lambda s: rewrite(s, lambda p: own if p == old else p))

        return replace(item, change=change)

    return wrapped


def _recurring(old: Rate, new: str) -> Rate:
    again = new == "True"
    return old if again == old.recurrent else replace(old, recurrent=again, clean=CLEAN_DAYS * again)


def _stratum(d: Definition, by: Any) -> Stratum:
    measure = d.measure
    if by in (*PERSONAL, "years-since") or (by in CALENDAR and isinstance(measure, Rate | AnnualPrevalence)):
        return Stratum(by)
    own = dating_records(measure)
    if by == "age":
        return Stratum(by, Anchor(own, "any") if own else age_moment(d, entered=_entered(d)), 10)
    if not (own or _entered(d)):
        raise ValueError("that breakdown is taken at the entry. Say first what patients enter on")
    return Stratum(by, Anchor(own, "any") if own else INDEX)


def _breakdowns(d: Definition) -> Iterator[Control]:
    place, old = Place(d), {stratum.by: stratum for stratum in d.strata}

    def change(_: object, new: list[Any]) -> tuple[Stratum, ...]:
        return tuple(old.get(by) or _stratum(d, by) for by in new)

    yield place.at("strata").control("by", "Break down by", "several", list(old), change, options=_BREAKDOWNS)
    yield from (own.field("width", "Years in a band", blank=1) for own in place.each("strata") if own.node.by == "age")
    if "year" in old or d.change:
        yield place.field("change", "With the yearly change", "flag")
