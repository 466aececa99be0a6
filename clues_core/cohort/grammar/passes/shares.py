"""What a period, a window and a year mean in a prevalence or a risk."""

from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from typing import Literal

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import BASELINE, Reference
from clues_core.cohort.grammar.passes.denominators import throughout
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.passes.references import limited
from clues_core.cohort.grammar.people import UNDATED
from clues_core.cohort.grammar.unread import Undated
from clues_core.cohort.plan import index_of, is_entry_event, required_records
from clues_core.errors import Declined
from clues_core.records.definition import (
    CALENDAR,
    DEATH,
    INPATIENT,
    Anchor,
    AnnualPrevalence,
    Enrolled,
    Events,
    Has,
    Not,
    Observed,
    Period,
    Range,
    Share,
    Topic,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)


def join_horizon(d: Draft, _: Choices) -> Draft:
    """ "The 1-year mortality after a stroke" has one window, said in two places."""
    if d.share in ("", "stated") or len(d.windows) != 2:
        return d
    horizon, start = sorted(d.windows, key=lambda window: window.anchor != Reference())
    joined = horizon.anchor == Reference() and start.days in (Range(0), Range(1))
    return replace(d, windows=(replace(start, days=horizon.days),)) if joined else d


def start_of_the_window(d: Draft, choices: Choices) -> Draft:
    """So has "after surgery, what share had a DVT within 90 days?"."""
    own = [w for w in find(d.numerator, Window) if w.anchor == Reference() and w.days and w.days.low in (0, 1)]
    if not (choices.facts and len(own) == len(d.windows) == 1 and d.windows[0].days in (Range(0), Range(1))):
        return d
    joined = replace(d.windows[0], days=own[0].days)
    numerator = rewrite(d.numerator, lambda part: joined if part == own[0] else part)
    return replace(d.with_measure(numerator=numerator), windows=())


def share_of_starts(d: Draft, choices: Choices) -> Draft:
    """Of those who start a statin, the share that start simvastatin do so on that day, and in that year."""
    case, index = d.numerator, d.index
    yearly = d.share == "patients" and any(stratum.by == "year" for stratum in d.strata)
    if not (d.share == "patients" and isinstance(case, Has) and case.events.first and index) or case.events.windows:
        return d
    facts, (own, *_), (kind, *_) = choices.facts, case.events.topics, index.topics
    member = facts and own.domain == kind.domain == "drug" and is_entry_event(index) and facts.contains(kind, own)
    dated_twice = index.period and (d.period or case.events.period)
    if not ((member and not (d.windows or dated_twice)) or (yearly and index.first and not index.period)):
        return d
    if not all(topic.domain == "drug" for topic in (*case.events.topics, *index.topics)):
        raise Declined("Say when, as in “within a year after the start”.")
    period = index.period or d.period or case.events.period
    cohort = rewrite(d.cohort, lambda part: replace(part, period=period) if part == index else part)
    then = replace(case.events, first=index.first, period=None, windows=(Window(BASELINE, Range(0, 0)),))
    return replace(d.with_measure(numerator=replace(case, events=then)), cohort=cohort, period=None)


def prevalence_on_a_day(d: Draft, choices: Choices) -> Draft:
    """On a day of each year, it is what `dated_prevalence` makes of one date."""
    if not d.yearly_day:
        return d
    case, facts = d.numerator, choices.facts
    records = replace(case.events, period=None) if isinstance(case, Has) and case == Has(case.events) else None
    if records and (made := choices.made.get("current_use")):  # the day says when it is taken
        choices.made["current_use"], records = made.replace(open=False), replace(records, ongoing=None)
    domains = {topic.domain for topic in records.topics} if records else set()
    state = _is_prevalence(d) or (d.share == "patients" and domains in ({"drug"}, {"condition"}) and not d.windows)
    if not (isinstance(d.measure, Share) and isinstance(case, Has) and records and records.plain and state):
        raise Declined("A day of each year takes the prevalence of one kind of record, such as asthma or a drug.")
    required = required_records(d.cohort)
    if len(required) > 1 or any(not e.first and e.topics[0].domain == "drug" for e in required):
        raise Declined("On a day of each year, patients can be limited to those with one diagnosis or start by then.")
    lasts = domains == {"drug"} or (facts and facts.course(records.topics).acute)
    carried = not lasts or d.share == "lifetime" or choices.pick("on_the_day") != "ongoing"
    if d.period and case.events.period:
        raise Declined("The question gives two periods. Keep one.")
    period, start = d.period or case.events.period, BASELINE if required else None
    if any(e.period for e in required):
        raise Undated("It is unclear what the period is of. Put it right after “of each year”.")
    return replace(
        d, measure=AnnualPrevalence(records, carried, period, d.measure.per, start, day=d.yearly_day), period=None
    )


def share_in_each_interval(d: Draft, choices: Choices) -> Draft:
    """The share who had a test in each quarter is out of those who are observed in it, as by year."""
    case = d.numerator
    finer = any(s.by in ("quarter", "month") and s.at in (None, UNDATED) for s in d.strata)
    kinds = ("patients", "event", *["risk"] * (case == Has(Events((DEATH,)))))
    if not (choices.facts and finer and d.share in kinds and isinstance(d.measure, Share)) or d.windows:
        return d
    if not isinstance(case, Has) or case != Has(case.events) or case.events.windows or case.events.first:
        return d
    if any(events.period or is_entry_event(events) for events in required_records(d.cohort)):
        return d  # they are dated by that record
    topics = case.events.topics
    if topics[0].domain == "condition" and not choices.facts.course(topics).acute:
        raise Declined("The prevalence of a lasting illness is given by year, or on a day.")
    events, period = replace(case.events, period=None), d.period or case.events.period
    tally: Literal["patients", "records"] = "patients" if d.share == "patients" else "records"
    return replace(d, measure=AnnualPrevalence(events, False, period, d.measure.per, tally=tally), period=None)


def per_people(d: Draft, choices: Choices) -> Draft:
    """Patients with a record are among the people only from that record on."""
    if not (choices.facts and isinstance(d.measure, AnnualPrevalence) and d.measure.tally):
        return d
    if not (d.period or d.measure.period or any(stratum.by in CALENDAR for stratum in d.strata)):
        raise Undated("A number per people needs its time. Say “in 2020” or “by year”, or ask per person-years.")
    required = required_records(d.cohort)
    if any(not e.first and e.washout is None and e.topics[0].domain == "drug" for e in required):
        raise Declined("It is unclear when the people are to be users. Ask for a rate per person-years on treatment.")
    if any(events.period for events in required):
        raise Undated("It is unclear what the period is of. Put it right after the records that are counted.")
    return d.with_measure(start=BASELINE) if required and not d.windows else d


def annual_prevalence(d: Draft, choices: Choices) -> Draft:
    """A share by calendar year is out of the patients observed in each year."""
    by_year = any(stratum.by == "year" for stratum in d.strata)
    mortality = d.numerator == Has(Events((DEATH,)))
    of_everyone = (mortality or d.share not in ("risk", "cumulative")) and d.share != "stated"
    unsaid = any(s.by == "year" and s.at in (None, UNDATED) for s in d.strata)
    lacked = choices.facts and unsaid and isinstance(d.numerator, Not) and not any(find(d.numerator, Window))
    if lacked and of_everyone and not (d.windows or (d.index and is_entry_event(d.index))):
        raise Declined("A share by year is of those with a record in it. Ask for that: the rest are those without.")
    if of_everyone and required_records(d.cohort) and not _is_prevalence(d):
        plain = (
            isinstance(d.numerator, Has) and d.numerator == Has(d.numerator.events) and not d.numerator.events.windows
        )
        fits = choices.facts and unsaid and plain and not d.windows
        entered = d.share == "patients" and d.index and _is_of_its_year(d.index, d, choices)
        order = ("index", "calendar") if entered else None
        of_everyone = bool(fits) and choices.pick("by_year", open=True, among=order) == "calendar"
    if not (isinstance(d.measure, Share) and by_year and (_is_prevalence(d) or of_everyone)):
        return d
    case = d.numerator
    if not isinstance(case, Has) or case.count != Range(1) or d.windows or case.events.windows:
        raise Declined("A share by calendar year takes one kind of record, as in “annual prevalence of asthma”.")
    state = (
        choices.facts
        and case.events.topics[0].domain == "condition"
        and case.events.topics in d.states
        and choices.facts.course(case.events.topics).chronic
    )
    carried = d.share == "lifetime" or (bool(_is_prevalence(d) or state) and _carried(d, choices))
    events, period = replace(case.events, period=None), d.period or case.events.period
    start: Anchor | None = BASELINE if choices.facts and required_records(d.cohort) else None
    taken = index_of(required_records(d.cohort), follows=True)
    if start and taken and taken != d.index and taken.plain:  # or the years before the drug would count as on it
        start = Anchor(taken)
    return replace(d, measure=AnnualPrevalence(events, carried, period, d.measure.per, start), period=None)


def _is_of_its_year(index: Events, d: Draft, choices: Choices) -> bool:
    """Each year has its own new users and its own bronchitis, but those who had an MI may die in any."""
    asked = tuple(find(d.numerator, Topic))
    if DEATH in asked or choices.past or not choices.facts:
        return False
    if index.topics[0].domain != "condition":
        return is_entry_event(index)
    course, domains = choices.facts.course(index.topics), {topic.domain for topic in asked}
    treated = domains == {"drug"} or asked == (INPATIENT,)
    return course.acute and (domains == {"procedure"} or (treated and course.recurs_often))


def risk_from_entry(d: Draft, choices: Choices) -> Draft:
    """A risk among patients with a record is that from the record on."""
    # So is a "rate of bleeding" among those who took a drug, and any rate of visits or of an acute illness.
    about = tuple(find(d.numerator, Topic))
    visits = all(topic.domain == "visit" for topic in about) or (choices.facts and choices.facts.course(about).acute)
    treated = choices.facts and d.share == "event" and d.index and (visits or d.index.topics[0].domain == "drug")
    treated = treated and "rate" in choices.made and not any(find(d.numerator, Window))
    if not (d.share in ("risk", "cumulative") or treated) or d.windows or not required_records(d.cohort):
        return d
    if not isinstance(d.measure, Share):
        return d
    return replace(d, windows=(Window(Reference(), Range(0 if d.numerator == Has(Events((DEATH,))) else 1)),))


def undated_prevalence(d: Draft, choices: Choices) -> Draft:
    if choices.facts and d.share == "point" and d.age_day and not d.period:
        return replace(d, period=Period(d.age_day, d.age_day))
    if not _is_prevalence(d) or d.period or d.share != "prevalence":
        return d
    stated = [item for item in conjuncts(d.cohort) if isinstance(item, Enrolled) and item == Enrolled(item.period)]
    if choices.facts and len(stated) == 1:  # among those observed on a day, it is the prevalence on that day
        rest = (item for item in conjuncts(d.cohort) if item not in stated)
        return replace(d, cohort=all_of(*rest), period=stated[0].period)
    if choices.facts and d.age_day:  # and so it is among those alive, or of some age, on a day
        return replace(d, period=Period(d.age_day, d.age_day))
    if choices.pick("denominator", open=True, among=("all", "observed")) == "all":
        return d
    return replace(d, cohort=all_of(d.cohort, Enrolled(Period(date(d.today.year, 1, 1), d.today))))


def dated_prevalence(d: Draft, choices: Choices) -> Draft:
    """The period says who is a case, who is counted and when ages are taken."""
    if not _is_prevalence(d) or not (d.period or d.share == "point"):
        return d
    period = d.period or Period(d.today, d.today)
    if d.share == "point" and period.start != period.end:
        raise Declined("A point prevalence needs one day, as in “on 2015-07-01”.")
    carried = d.share == "lifetime" or period.start == period.end or _carried(d, choices)
    cases = Period(None, period.end) if carried else period
    case, facts = d.numerator, choices.facts
    acute = period.start == period.end and isinstance(case, Has) and facts and facts.course(case.events.topics).acute
    taken = facts and period.start == period.end and isinstance(case, Has) and case.events.topics[0].domain == "drug"
    if isinstance(case, Has) and (acute or taken) and d.share != "lifetime" and choices.pick("on_the_day") == "ongoing":
        d = d.with_measure(numerator=replace(case, events=replace(case.events, ongoing=period.end)))
    elif cases != Period():
        numerator = rewrite(
            d.numerator, lambda p: replace(p, events=limited(p.events, cases, ())) if isinstance(p, Has) else p
        )
        d = d.with_measure(numerator=numerator)
    if facts and period.start and period.start == period.end:
        d = replace(d, cohort=rewrite(d.cohort, partial(_observed_before, period.start)))
    if choices.pick("denominator", open=not facts, among=("observed", "all")) == "observed":
        d = replace(d, cohort=all_of(d.cohort, Enrolled(period, throughout(period, d, choices))))
    return replace(d, period=None, age_at=d.age_at or (period.end or d.today).year)


def _observed_before(day: date, part: object) -> object:
    """Those "observed for a year" were so by then."""
    if not isinstance(part, Observed):
        return part
    unnamed = isinstance(part.anchor, Reference) and not (part.anchor.events.topics or part.anchor.domain or part.after)
    days = part.after if part.anchor is None else part.before * unnamed
    return Enrolled(Period(day - timedelta(days=days), day), throughout=True) if 0 < days < day.toordinal() else part


def _carried(d: Draft, choices: Choices) -> bool:
    """A chronic illness is still there in a year in which nobody records it."""
    case, facts = d.numerator, choices.facts
    topics = case.events.topics if isinstance(case, Has) and not case.events.first else ()
    chronic = facts and topics and all(t.domain == "condition" for t in topics) and not facts.course(topics).acute
    return choices.pick("prevalent", open=True, among=("carried", "recorded") if chronic else None) == "carried"


def _is_prevalence(d: Draft) -> bool:
    return isinstance(d.measure, Share) and d.share in ("prevalence", "point", "lifetime") and not d.windows
