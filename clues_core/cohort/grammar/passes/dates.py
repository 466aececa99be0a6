"""The dates of ages, breakdowns and the measure, where the wording leaves them unsaid."""

from dataclasses import replace
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import BASELINE, Reference
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.passes.references import References
from clues_core.cohort.grammar.people import UNDATED
from clues_core.cohort.plan import is_entry_event, normal, required_records
from clues_core.errors import Declined
from clues_core.records.definition import (
    CALENDAR,
    DEATH,
    Age,
    Anchor,
    AnnualPrevalence,
    CountRecords,
    Criterion,
    Events,
    Has,
    Measure,
    Observed,
    Period,
    Rate,
    Risk,
    Share,
    Stratum,
    Summary,
    Survival,
    Top,
    Topic,
    When,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)

PER_RECORD = ("duration", "episode", "gap", "value", "dose")


def date_numerator(d: Draft, choices: Choices) -> Draft:
    if not isinstance(d.measure, Share):
        return d
    references = References(required_records(d.cohort) + required_records(d.numerator), choices, d.index)
    then = d.age_day.year if d.age_day else d.age_at if isinstance(d.age_at, int) and choices.facts else None
    return d.with_measure(numerator=_date_criteria(d.numerator, references, _moment(d, d.numerator) or then))


def age_at_each_stay(d: Draft, _: Choices) -> Draft:
    """In a share of stays, the age "at admission" is that at each of them."""
    if not (each := d.each_stay):
        return d
    own = ((), each.events.topics, (Topic("visit"),))

    def change(part: Any) -> Any:
        aged = isinstance(part, Age) or (isinstance(part, Stratum) and part.by == "age")
        loose = aged and isinstance(part.at, Reference) and not part.at.said and part.at.events.topics in own
        return replace(part, at=each) if loose else part

    cohort, strata = rewrite((d.cohort, d.strata), change)
    return replace(d, cohort=cohort, strata=strata)


def find_datable_records(d: Draft, choices: Choices) -> Draft:
    measure, own = d.measure, _rows_from(d)
    per_record = isinstance(measure, CountRecords) or (isinstance(measure, Summary) and measure.quantity in PER_RECORD)
    anchors = find((measure, d.strata, d.age_at), Anchor)
    named = [a.events for a in anchors if a.events.topics and not _in_timing(a, measure)]
    required = required_records(d.cohort) or ([] if own else named)
    ages_at = "yearly" if d.yearly else d.age_at
    if isinstance(measure, Top) and choices.facts and not (required or measure.first or _is_timed(measure.events)):
        own, per_record = measure.events if any(find(d.cohort, Age)) else None, True  # what children get, as children
    undated = any(
        _undated(getattr(part, "at", None)) for part in (*find(d.cohort, Age), *(s for s in d.strata if s.by == "age"))
    )
    if isinstance(measure, Rate) and choices.facts and d.index and undated:
        young = any(limits.high for age in find(d.cohort, Age) for limits in age.ranges)  # they grow out of it
        young = young and not choices.says(
            "<after>|<afterwards>|subsequent|diagnosed|had|from (their|the|<first>|diagnosis)"
        )
        order = ("yearly", "index") if (measure.period or young) and not is_entry_event(d.index) else None
        ages_at = BASELINE if choices.pick("age_in_rate", open=True, among=order) == "index" else "yearly"
    return replace(
        d,
        datable=(*([own] if own and not isinstance(measure, Top) else []), *required),
        row=Anchor(own, "any") if own and per_record else None,
        ages_at=ages_at,
    )


def _is_timed(events: Events) -> bool:
    """Otherwise than by the kind of visit that they were made in."""
    return any(w.days or {topic.domain for topic in w.anchor.events.topics} != {"visit"} for w in events.windows)


def _rows_from(d: Draft) -> Events | None:
    """The measure's own records, if everyone who is measured has one."""
    apart = isinstance(d.measure, Summary) and d.measure.quantity in ("time-to", "records")
    return None if d.yearly or apart or isinstance(d.measure, Top) else d.measured


def _hangs_from_a_start(d: Draft) -> bool:
    """Those whose last LDL before a statin is taken are as old, and as long observed, as at that statin."""
    values = d.measured if getattr(d.measure, "quantity", "") == "value" else None
    return bool(values and values.windows and d.index and is_entry_event(d.index))


def _in_timing(anchor: Anchor, measure: Measure) -> bool:
    return any(timing.anchor is anchor for timing in find(measure, Window))


def date_strata(d: Draft, choices: Choices) -> Draft:
    references = References(d.datable, choices)
    named = [s.at for s in d.strata if s.by in CALENDAR and isinstance(s.at, Anchor) and s.at != UNDATED]
    own = list(find(d.measured, Topic))
    if (
        choices.facts
        and isinstance(d.measure, Rate)
        and d.measure.start
        and any(not set(at.events.topics) & set(own) for at in named)
    ):
        raise Declined(
            "A rate is broken down by the calendar. For years of entry, say “diagnosed in 2010-2014 versus 2015-2019”."
        )
    strata = [
        replace(s, at=None) if d.yearly and s.by in CALENDAR else _date_group(s, references, d, choices)
        for s in d.strata
    ]
    if isinstance(d.measure, AnnualPrevalence) and not d.measure.tally and all(s.by != "year" for s in strata):
        strata.append(Stratum("year"))
    calendar = (s.at for s in strata if s.by in CALENDAR and isinstance(s.at, Anchor) and not d.yearly)
    return replace(d, strata=tuple(dict.fromkeys(strata)), row=d.row or next(calendar, None))


def _date_group(group: Stratum, references: References, d: Draft, choices: Choices) -> Stratum:
    row = d.row
    if group.by == "age" or not isinstance(group.at, Anchor):
        return group
    at = group.at
    unsaid = isinstance(at, Reference) and not at.said
    # The "year of diagnosis" is not that of a test or of a prescription.
    domains = {topic.domain for topic in row.events.topics} if row else set()
    apart = getattr(at, "domain", "") == "condition" and domains & {"measurement", "drug", "procedure"}
    if row and not apart and unsaid and group.by != "follow-up" and at.events.topics in ((), row.events.topics):
        return replace(group, at=row)
    aged = d.measure.at if isinstance(d.measure, Summary) and d.measure.quantity == "age" else None
    if group.by in CALENDAR and unsaid and not at.events.topics and isinstance(aged, Anchor) and aged.events.topics:
        return replace(group, at=references.anchor(aged, "first"))  # the year is that of the age
    hung = {a for a in find((d.cohort, d.measure), Anchor) if a.events.topics == at.events.topics and a.events.windows}
    if isinstance(at, Reference) and len(hung) == 1 and all(e.topics != at.events.topics for e in d.datable):
        return replace(group, at=hung.pop())  # "the admission" is the one that a window was counted from
    died = next((events for events in d.datable if events.topics == (DEATH,) and not events.windows), None)
    if died and choices.facts and group.by in CALENDAR and at in (Reference(), Reference(dated=False)):
        return replace(group, at=Anchor(died))
    which = "first" if group.by == "follow-up" else "any"
    if group.by in CALENDAR and unsaid and not d.per_entry:
        once = getattr(at, "domain", "") == "condition"  # "by year of diagnosis"
        once = once or any(anchor.events.washout is not None for anchor in find(d.cohort, Anchor))  # rules hang from it
        once = once or bool(d.index and d.index.washout is not None and any(find(d.cohort, Age)))
        once = once or (aged is not None and bool(d.index and d.index.washout is not None))
        once = once or d.follows or (isinstance(d.measure, Share) and d.index and d.index.topics[0].domain == "drug")
        which = choices.pick("year_of", open=True, among=("first", "any") if choices.facts and once else None)
    looks_back = d.datable and any(w.days and w.days.high in (0, -1) for w in d.datable[-1].windows)
    last = d.datable[-1] if d.datable and d.datable[-1].plain and d.datable[-1].topics in d.states else None
    lasting = (
        choices.facts and last and last.topics[0].domain == "condition" and choices.facts.course(last.topics).chronic
    )
    entered = choices.facts and (looks_back or lasting) and d.index and (is_entry_event(d.index) or d.listed)
    entered = entered and d.index != d.datable[-1]
    if entered and d.index and unsaid and not at.events.topics:  # the year is not that of an earlier record
        return replace(group, at=normal(Anchor(d.index, "any" if d.per_entry else "first")))
    return replace(group, at=references.anchor(at, which, last=True))


def take_age_at_row(d: Draft, choices: Choices) -> Draft:
    """Where a row is a record, or a patient in a year, the age that goes with it is the age at that record."""
    undated = [i for i in conjuncts(d.cohort) if isinstance(i, Age) and (_undated(i.at) or _is_the_row(i.at, d))]
    if (
        not d.row
        or d.row.which != "any"
        or len(undated) != 1
        or d.row.events.ages
        or d.ages_at
        or _hangs_from_a_start(d)
    ):
        return d
    if _undated(undated[0].at) and choices.pick("age_at", open=True, among=("record", "end")) == "end":
        return replace(d, ages_at="end")
    cohort = all_of(*(item for item in conjuncts(d.cohort) if item is not undated[0]))
    return replace(d, cohort=cohort, row_ages=undated[0].ranges)


def _is_the_row(at: When, d: Draft) -> bool:
    """ "At the visit", "at admission"."""
    if not (d.row and isinstance(at, Reference)) or at.said or at.index:
        return False
    own, domain = d.row.events, d.row.events.topics[0].domain
    counted = (isinstance(d.measure, CountRecords) or domain == "measurement") and at.domain == domain
    return counted or (
        (domain == "visit" or isinstance(d.measure, CountRecords))
        and at.events in (own, replace(own, period=None), Events(own.topics), Events((Topic(domain),)))
    )


def date_cohort(d: Draft, choices: Choices) -> Draft:
    at = d.ages_at or d.each_stay or _moment(d, d.cohort) or (_dated_by_the_rest(d) if choices.facts else None)
    if not (d.datable or any(find(d.measure, Anchor))):  # "a year of follow-up", with no record to count it from
        d = replace(d, cohort=rewrite(d.cohort, _in_all))
    return replace(d, cohort=_date_criteria(d.cohort, _references(d, choices), at, now=_means_now(d, choices)))


def _in_all(part: Any) -> Any:
    loose = isinstance(part, Observed) and part.anchor == Reference() and not part.before
    return replace(part, anchor=None) if loose else part


def _dated_by_the_rest(d: Draft) -> When | None:
    """Those "over 80 who died in 2022" were that old then, and "children after influenza" when they had it."""
    if asked := next(find(d.numerator, Age), None):  # "the share of adults who were over 65 in 2010"
        return asked.at
    required = required_records(d.cohort)
    died = next((events for events in required if events.topics == (DEATH,) and events.period), None)
    if died and not any(map(is_entry_event, required)):
        return Anchor(died)
    if d.datable or d.measured is None:
        return None
    period, anchors = d.measured.period or Period(), [window.anchor for window in d.measured.windows]
    year = period.end.year if period.start and period.end and period.start.year == period.end.year else None
    return next((at for at in anchors if isinstance(at, Anchor) and at.which == "first"), year)


def _moment(d: Draft, criterion: Criterion) -> When | None:
    """ "Adults who had asthma at the time of their stroke" were adults then, whenever the asthma began."""
    anchors = (window.anchor for events in required_records(criterion) for window in events.windows)
    return next((a for a in anchors if d.moment and a.events.topics == d.moment.events.topics), None)


def _date_criteria(criterion: Criterion, references: References, at: When | None, *, now: bool = True) -> Criterion:
    def settle(part: Any) -> Any:
        if isinstance(part, Age):
            # Nobody who says "children with asthma" means those who are children on the last day of the data.
            young = all(limits.high is not None and limits.high < 20 for limits in part.ranges)
            return replace(
                part, at=references.age_date(at if at and _undated(part.at) else part.at, now=now and not young)
            )
        if isinstance(part, Observed) and part.anchor:
            return replace(part, anchor=references.anchor(part.anchor))
        return part

    return rewrite(criterion, settle)


def _references(d: Draft, choices: Choices) -> References:
    """Where a row is a record, that record goes before the index."""
    return References(d.datable, choices, None if _rows_from(d) and not _hangs_from_a_start(d) else d.index)


def _means_now(d: Draft, choices: Choices) -> bool:
    """In a study of those who start something, or who are followed, an age hangs from the index."""
    return not (choices.facts and (d.follows or (d.index and is_entry_event(d.index))))


def _undated(at: When | None) -> bool:
    return isinstance(at, Reference) and not at.dated


def date_age_groups(d: Draft, choices: Choices) -> Draft:
    references, shared = _references(d, choices), d.ages_at or d.row

    def dated(stratum: Stratum) -> Stratum:
        if stratum.by != "age" or stratum.at is None:
            return stratum
        width = stratum.width or int(choices.pick("age_width"))
        at = shared if shared and _undated(stratum.at) else stratum.at
        return Stratum("age", references.age_date(at, once=True, now=_means_now(d, choices)), width)

    return replace(d, strata=tuple(dict.fromkeys(map(dated, d.strata))))


def date_measure(d: Draft, choices: Choices) -> Draft:
    measure, references = d.measure, _references(d, choices)
    if isinstance(measure, Summary) and measure.quantity == "age" and measure.at is not None:
        at = d.age_at if d.age_at and _undated(measure.at) else measure.at
        return d.with_measure(at=references.age_date(at, once=True, now=_means_now(d, choices)))
    if (
        isinstance(measure, Summary)
        and (measure.quantity, measure.at, d.datable) == ("follow-up", Reference(), ())
        and not any(find(d.cohort, Age))
    ):
        return d.with_measure(quantity="observed", at=None)  # with no record to start at, it is all of it
    if isinstance(measure, Summary) and isinstance(measure.at, Anchor):
        return d.with_measure(at=references.anchor(measure.at))
    start = getattr(measure, "start", None)
    d = replace(d, start_said=start not in (None, Reference(), BASELINE))
    if isinstance(measure, Survival | Risk | AnnualPrevalence) and measure.start:
        return d.with_measure(start=references.anchor(measure.start))
    # In "the incidence of stroke among patients with AF", time at risk starts with the AF.
    if isinstance(measure, Rate) and (measure.start or (required_records(d.cohort) and not measure.recurrent)):
        return d.with_measure(start=references.anchor(measure.start or Reference()))
    return d


def require_dating_records(d: Draft, _: Choices) -> Draft:
    """Only a patient who has the record has its date."""
    have, own = required_records(d.cohort), _rows_from(d)
    anchors = [stratum.at for stratum in d.strata] + [getattr(d.measure, name, None) for name in ("at", "start")]
    needed = [
        Has(a.events) for a in anchors if isinstance(a, Anchor) and a.events != own and not _implied(a.events, have)
    ]
    return replace(d, cohort=all_of(*needed, d.cohort))


def _implied(events: Events, have: list[Events]) -> bool:
    return any(e == events or (events.plain and set(e.topics) <= set(events.topics)) for e in have)


def limit_row_by_age(d: Draft, _: Choices) -> Draft:
    """The row's records are named in several places, and all must stay the same records."""
    if not (d.row and d.row_ages):
        return d
    before, after = d.row.events, replace(d.row.events, ages=d.row_ages)
    measure, cohort, strata = rewrite((d.measure, d.cohort, d.strata), lambda part: after if part == before else part)
    return replace(d, measure=measure, cohort=cohort, strata=strata, row_ages=())
