"""Times that the words leave unsaid, where "ever" would let in the future, the dead or the time before a start."""

from dataclasses import replace

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.passes.one_day import as_of
from clues_core.cohort.grammar.passes.undated import is_acute, window_of
from clues_core.cohort.grammar.visits import is_tie
from clues_core.cohort.plan import required_records
from clues_core.records.definition import (
    DEATH,
    Age,
    Alive,
    Anchor,
    CountPatients,
    Enrolled,
    Events,
    Has,
    Not,
    Period,
    Range,
    all_of,
    conjuncts,
    find,
)

_BY_NOW = "(have|has|are) [a|an] §condition"


def _asked(d: Draft, choices: Choices) -> Events | None:
    """The undated records that a plain share is of."""
    case = d.numerator
    plain = isinstance(case, Has) and case == Has(Events(case.events.topics, first=case.events.first))
    fits = choices.facts and d.share == "patients" and not (d.listed or d.windows or d.period or choices.ever)
    return case.events if isinstance(case, Has) and plain and fits else None


def _is_an_illness(events: Events) -> bool:
    return all(topic.domain == "condition" for topic in events.topics)


def _is_untimed(events: Events) -> bool:
    return events == Events(events.topics, windows=tuple(filter(is_tie, events.windows)))


def after_their_start(d: Draft, choices: Choices) -> Draft:
    """A bleed from before the first prescription is none "in its users"."""
    case, required = _asked(d, choices), required_records(d.cohort)
    if not (case and choices.users and not choices.past and len(required) == 1 and is_acute(case, choices)):
        return d
    (drug,) = required
    if not (_is_an_illness(case) and drug.plain and drug.topics[0].domain == "drug") or choices.beside_the_rest:
        return d
    order = ("after", "ever") if choices.says("<versus>|~compare") else ("ever", "after")  # it can be what it is for
    if choices.pick("asked_when", open=True, among=order) == "ever":
        return d
    return d.with_measure(numerator=Has(replace(case, windows=(window_of("after", drug, case),))))


def after_their_history(d: Draft, choices: Choices) -> Draft:
    """What those with "a prior bleed" started or underwent came after it."""
    case, required = _asked(d, choices), required_records(d.cohort)
    if not (case and len(required) == 1 and case.topics != required[0].topics):
        return d
    earlier = [w for w in required[0].windows if isinstance(w.anchor, Reference) and w.days == Range(None, -1)]
    earlier = [w for w in earlier if getattr(w.anchor, "optional", False) or getattr(w.anchor, "history", False)]
    history, domain = Events(required[0].topics), case.topics[0].domain
    if not earlier or required[0] != replace(history, windows=tuple(earlier)):
        return d
    if not ((domain == "procedure" and choices.says("underwent|undergo")) or (domain == "drug" and case.first)):
        return d
    if choices.pick("asked_when", open=True, among=("after", "ever")) == "ever":
        return d
    return d.with_measure(numerator=Has(replace(case, windows=(window_of("after", history, case),))))


def ill_by_their_period(d: Draft, choices: Choices) -> Draft:
    """Of those seen in 2018, the share with diabetes is not that of those who had it by 2024."""
    case, dated = _asked(d, choices), [e.period for e in required_records(d.cohort) if e.period and e.period.start]
    if not (case and choices.facts and len(dated) == 1 and _is_an_illness(case)) or case.first:
        return d
    end, lasts = dated[0].end, choices.facts.course(case.topics).chronic and case.topics in d.states
    if not (end and end < d.today and lasts) or case.topics in d.onsets or choices.lifelong or choices.says(_BY_NOW):
        return d
    if choices.pick("on_the_day", open=True, among={"by": "Recorded by then", "ever": "Recorded at any time"}) != "by":
        return d
    return d.with_measure(numerator=Has(replace(case, period=Period(None, end))))


def there_to_lack_it(d: Draft, choices: Choices) -> Draft:
    """The dead, and those who are diagnosed later, had no test in that year either."""
    items = conjuncts(d.cohort)
    lacked = [item.item.events for item in items if isinstance(item, Not) and isinstance(item.item, Has)]
    required, periods = required_records(d.cohort), {events.period for events in lacked}
    if not (choices.facts and choices.facts.observed and d.measure == CountPatients() and len(periods) == 1):
        return d
    period, ill = periods.pop(), all(e.plain and _is_an_illness(e) for e in required)
    if not (period and period.start and period.end and ill) or d.listed or d.strata or choices.ever:
        return d
    if any(isinstance(item, Alive | Enrolled) for item in items) or any(e.topics == (DEATH,) for e in lacked):
        return d
    if choices.says("<excluding>") or any(map(_is_an_illness, lacked)):
        return d
    labels = {"observed": "Those observed in that period", "all": "All of them"}
    if choices.pick("denominator", open=True, among=labels) == "all":
        return d
    by_then = period.end < d.today
    known = (as_of(item, period.end, d, choices) if by_then and isinstance(item, Has) else item for item in items)
    return replace(d, cohort=all_of(*known, Enrolled(period)))


def aged_at_any_record(d: Draft, choices: Choices) -> Draft:
    """ "Adults who received amoxicillin" can have had it as children too."""
    ages = [item for item in conjuncts(d.cohort) if isinstance(item, Age)]
    required = required_records(d.cohort)
    again = [events for events in required if events.topics[0].domain in ("drug", "visit", "procedure")]
    if not (choices.facts and d.measure == CountPatients() and len(ages) == len(again) == 1):
        return d
    (age,) = ages
    some = isinstance(age.at, Reference) and not age.at.said and age.at.events.topics == again[0].topics
    undated = isinstance(age.at, Reference) and (some or not age.at.dated)
    undated = undated and not (d.age_at or d.age_day or d.listed or d.strata)
    alone = all(e == again[0] or _is_an_illness(e) for e in required) and not any(find(d.cohort, Period))
    if not (undated and alone and all(map(_is_untimed, find(d.cohort, Events))) and all(r.low for r in age.ranges)):
        return d
    if choices.pick("age_at", open=True, among=("any", "first", "end")[: 3 - some]) != "any":
        return d
    then = replace(age, at=Anchor(again[0], "any"))
    return replace(d, cohort=all_of(*(then if item == age else item for item in conjuncts(d.cohort))))
