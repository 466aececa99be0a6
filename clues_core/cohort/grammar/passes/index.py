"""The record that patients enter on, and the history that hangs from it."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import BASELINE, Phrase, Reference
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.people import UNDATED
from clues_core.cohort.grammar.unread import Undated
from clues_core.cohort.plan import is_entry_event, required_records
from clues_core.records.definition import (
    DEATH,
    DISCHARGE,
    INPATIENT,
    Age,
    Anchor,
    CountPatients,
    Criterion,
    Events,
    Has,
    Not,
    Observed,
    Period,
    Range,
    Rate,
    Share,
    Summary,
    Top,
    Topic,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)

_EVER_BEFORE = (Range(None, -1), Range(None, 0))


def require_start(d: Draft, _: Choices) -> Draft:
    """Those who are followed "after their first celecoxib" are celecoxib users, whose history hangs from it."""
    starts = [window.anchor for window in d.windows] + [getattr(d.measure, name, None) for name in ("start", "at")]
    known = {events.topics for events in required_records(d.cohort)}
    # So it does where only the measure names a record, as in "LDL after starting it, with no prior statin".
    free = [e for e in required_records(d.cohort) if not any(one.optional for one in find(e, Reference))]
    adrift = not free and any(one.optional or one.history for one in find(d.cohort, Reference))
    starts += [seen.anchor for seen in find(d.cohort, Observed) if seen.after and not known]  # a landmark
    starts += [stratum.at for stratum in d.strata if adrift and known]
    windows = find((d.measured, d.numerator), Window) if adrift else ()
    starts += [window.anchor for window in windows if window.days not in (None, Range(0, 0))]
    named = [a.events for a in starts if isinstance(a, Anchor) and a.events.topics and a.events.topics not in known]
    named += [a.events for a in starts if isinstance(a, Anchor) and Phrase(a.events).repeat]  # "the second diagnosis"
    stays = any(topics == (INPATIENT,) for topics in known)
    named = [events for events in named if not (stays and events.topics == (DISCHARGE,))]
    behind = [
        w.anchor for w in find(d.cohort, Window) if w.days and w.days.high in (0, -1) and type(w.anchor) is Anchor
    ]
    history = any(one.optional for one in find(d.cohort, Reference))
    if ((d.follows and len(known) <= 1) or history) and not (
        named or d.listed or any(map(is_entry_event, free))
    ):  # "with a bleed before starting it"
        named = [a.events for a in behind if a.events.topics[0].domain == "drug" and a.events.topics not in known][:1]
        named, adrift = [replace(events, first=True) for events in named], adrift or bool(named)
    if isinstance(d.measure, Share) and d.follows and not (known or named):  # "by year of first MI, what share …"
        named = [s.at.events for s in d.strata if isinstance(s.at, Anchor) and s.at.events.topics][:1]
        adrift = adrift or bool(named)
    needed = adrift or (d.follows and d.share != "patients")
    return replace(d, cohort=all_of(*map(Has, named), d.cohort)) if needed else d


def require_dated_age(d: Draft, choices: Choices) -> Draft:
    """Those "aged 40 at their first statin" took a statin, and their history hangs from it."""
    known = {events.topics for events in required_records(d.cohort)}
    dates = [item.at for item in conjuncts(d.cohort) if isinstance(item, Age) and isinstance(item.at, Anchor)]
    undated = any(age.at == UNDATED for age in find(d.cohort, Age))
    if undated or any(getattr(window.anchor, "optional", False) for window in find(d.cohort, Window)):
        dates += [seen.anchor for seen in find(d.cohort, Observed) if isinstance(seen.anchor, Anchor)]
    if undated and not d.listed:  # it is taken where their history ends
        had = tuple(item for item in conjuncts(d.cohort) if isinstance(item, Has))
        dates += [w.anchor for w in find(had, Window) if w.days in _EVER_BEFORE and isinstance(w.anchor, Anchor)]
    if isinstance(d.numerator, Age) and isinstance(d.numerator.at, Anchor) and not choices.of_everyone:
        dates.append(d.numerator.at)  # only those with that record have such an age
    hung = any(isinstance(w.anchor, Reference) for w in find(d.cohort, Window))
    if (at := _age_measured(d)) and (hung or ((d.period or d.follows or d.share == "event") and not known)):
        dates.append(at)
    if d.measured and d.measured.topics[0].domain == "visit":  # "the visit" is the one that is measured
        known |= {d.measured.topics, (Topic("visit"),)}
    died = Anchor(Events((DEATH,)))
    named = [  # a period is then that of the first
        replace(at.events, first=True) if d.period and at == Anchor(Events(at.events.topics)) != died else at.events
        for at in dates
        if at.events.topics and at.events.topics not in known
    ]
    return replace(d, cohort=all_of(*map(Has, named), d.cohort)) if choices.facts else d


def _age_measured(d: Draft) -> Anchor | None:
    dates = [d.measure.at] if isinstance(d.measure, Summary) and d.measure.quantity == "age" else []
    dates += [stratum.at for stratum in d.strata if stratum.by == "age"]
    return next((at for at in dates if isinstance(at, Anchor) and at.events.topics), None)


def first_use_listed(d: Draft, _: Choices) -> Draft:
    """In a list of starting strengths, "pre-existing" and "prior" are before that start."""
    start = d.measured if isinstance(d.measure, Top) and d.measured and d.measured.first else None
    return replace(d, cohort=all_of(Has(start), d.cohort)) if start and any(find(d.cohort, Reference)) else d


def settle_history(d: Draft, choices: Choices) -> Draft:
    """ "A history of" is before the index. With no index it is ever."""
    index = d.index

    def holds_before() -> bool:
        if index is None:
            return False
        if d.follows or choices.at_baseline or is_entry_event(index) or index.topics[0].domain == "cohort":
            return True
        if choices.facts and (at := _age_measured(d)) and at.events.topics == index.topics:
            return True
        happened = d.listed or choices.says("§condition <patients>")
        sudden = happened and choices.facts and choices.facts.course(index.topics).acute
        if choices.facts and not choices.ever and (sudden or _is_a_moment(index, d)):
            return choices.pick("history", open=True) == "before"
        dated = index.topics[0].domain == "drug" or (
            index.period is not None and (d.listed or bool(choices.facts and index.period.start))
        )
        # In a list, to be on a drug is not to start it.
        aged = any(isinstance(age.at, Anchor) and age.at.events.topics == index.topics for age in find(d.cohort, Age))
        started = dated and not (d.listed and index.period is None and not aged) and not (choices.ever and index.plain)
        ill = bool(choices.facts) and index.topics[0].domain == "condition" and not (choices.ever or d.listed)
        return choices.pick("history", open=dated or ill, among=None if started else ("ever", "before")) == "before"

    def naive_before() -> bool:
        sure = index and (d.follows or is_entry_event(index) or index.topics[0].domain in ("drug", "cohort"))
        return bool(sure or (index and choices.pick("history", open=True) == "before"))

    def settle(part: Any) -> Any:
        if not isinstance(part, Events):
            return part
        others = tuple(w for w in part.windows if not (isinstance(w.anchor, Reference) and w.anchor.history))
        if others == part.windows:
            return part
        naive = any(reference.naive for reference in find(part.windows, Reference))
        if index and any(window.anchor.events.topics == part.topics for window in index.windows):
            return replace(part, windows=others)  # the index hangs from it, and says when
        followed = d.period or getattr(d.measure, "period", None) if isinstance(d.measure, Rate) else None
        known = any(window.days == Range(None, 0) for window in part.windows)  # a history is as of a rate's first day
        if index is None and followed and followed.start and not (others or part.period or known):
            return replace(part, windows=(), period=Period(None, followed.start - timedelta(days=1)))
        dated = others or part.period or part.ages or (index and part.topics == index.topics and not naive)
        if dated or not (naive_before() if naive else holds_before()):
            return replace(part, windows=others)
        return replace(part, windows=tuple(replace(window, anchor=BASELINE) for window in part.windows))

    cohort, measure, strata, windows = rewrite((d.cohort, d.measure, d.strata, d.windows), settle)
    return replace(d, cohort=cohort, measure=measure, strata=strata, windows=windows)


def earlier_treatment(d: Draft, choices: Choices) -> Draft:
    """Few are treated before their diagnosis, so "no prior biologic" in those with an illness can be said of today."""
    index, facts = d.index, choices.facts
    if not (facts and index and index.plain and d.measure == CountPatients()) or d.listed or choices.at_baseline:
        return d
    if len(required_records(d.cohort)) > 2 or not facts.course(index.topics).chronic or _is_a_moment(index, d):
        return d

    def ever(part: Any) -> Any:
        if not (isinstance(part, Events) and part.topics and part.topics[0].domain in ("drug", "procedure")):
            return part
        unsaid = [w for w in part.windows if getattr(w.anchor, "optional", False) or getattr(w.anchor, "naive", False)]
        earlier = [window for window in unsaid if window.days == Range(None, -1)]
        order = ("ever", "before") if any(getattr(window.anchor, "naive", False) for window in earlier) else None
        if not earlier or choices.pick("history", open=True, among=order) == "before":
            return part
        return replace(part, windows=tuple(w for w in part.windows if w not in earlier))

    others = [e for e in required_records(d.cohort) if e != index and not e.windows]
    return d if others else replace(d, cohort=rewrite(d.cohort, ever))


def _is_a_moment(index: Events, d: Draft) -> bool:
    """An illness that patients "had", as they have a stroke, or that something else is counted from."""
    dates = [*find((d.cohort, d.measure, d.strata, d.windows), Anchor), d.age_at]
    named = (at for at in dates if isinstance(at, Anchor) and not getattr(at, "optional", False))
    hung = any(at.events.topics == index.topics or getattr(at, "domain", None) == "condition" for at in named)
    happened = all((index.topics, manner) in d.manners for manner in ("a", "did"))
    return index.topics[0].domain == "condition" and (hung or happened)


def known_by_index(d: Draft, choices: Choices) -> Draft:
    """ "Patients with X who started Y" had X at some time, or by the day on which they started."""
    index = d.index
    if not (choices.facts and index and is_entry_event(index) and index.topics[0].domain != "condition"):
        return d
    dating = {anchor.events.topics for anchor in find((d.cohort, d.measure, d.strata, d.windows), Anchor)}

    def undated(item: object) -> bool:
        if not isinstance(item, Has) or item != Has(Events(item.events.topics)) or item.events.topics in dating:
            return False
        return all(topic.domain == "condition" for topic in item.events.topics)

    items = conjuncts(d.cohort)
    if not any(map(undated, items)) or any(find(index, Reference)) or choices.pick("known_by", open=True) == "ever":
        return d
    by_then = (Window(BASELINE, Range(None, 0)),)
    dated = (Has(replace(i.events, windows=by_then)) if isinstance(i, Has) and undated(i) else i for i in items)
    return replace(d, cohort=all_of(*dated))


def observed_before_index(d: Draft, choices: Choices) -> Draft:
    """The "year of enrolment" of new users is most likely their look-back."""
    unsaid = "washout" in choices.made and "washout" not in (*choices.given, *choices.team)
    washout = max((events.washout or 0 for events in required_records(d.cohort)), default=0)
    if choices.facts and unsaid and any(0 < seen.before < washout for seen in find(d.cohort, Observed)):
        raise Undated("The washout would ask for more observation than is stated. Give its length.")
    loose = [item for item in conjuncts(d.cohort) if isinstance(item, Observed) and item.anchor is None]
    if choices.facts and len(loose) == 1 and isinstance(d.measure, Rate) and not (d.index or d.measure.start):
        rest = (item for item in conjuncts(d.cohort) if item not in loose)  # time at risk waits for it
        return replace(d.with_measure(look_back=max(loose[0].after, d.measure.look_back)), cohort=all_of(*rest))
    if not (choices.facts and loose and d.index and is_entry_event(d.index)):
        return d
    if choices.pick("observed_when", open=True) == "total":
        return d
    cohort = rewrite(d.cohort, lambda part: Observed(BASELINE, before=part.after) if part in loose else part)
    return replace(d, cohort=cohort)


def repeat_of_dated(d: Draft, choices: Choices) -> Draft:
    """For those with a DVT in 2016, "another one" follows that DVT and not their first ever."""
    dated = [e for e in required_records(d.cohort) if e.period and e == Events(e.topics, period=e.period)]

    def change(part: Any) -> Any:
        own = next((e for e in dated if isinstance(part, Events) and e.topics == part.topics), None)
        if own is None or not any(window.days and window.days.low == 1 for window in part.windows):
            return part
        return rewrite(part, lambda at: Anchor(own) if at == Anchor(Events(own.topics)) else at)

    return d.rewritten(change) if choices.facts else d


def no_prior_outcome(d: Draft, choices: Choices) -> Draft:
    """With no index, an incidence among those with "no prior" such record is that of the first ever."""
    rate = d.measure
    if not (choices.facts and isinstance(rate, Rate)) or rate.recurrent or rate.start or d.index or d.windows:
        return d

    def is_prior(item: Criterion) -> bool:
        events = item.item.events if isinstance(item, Not) and isinstance(item.item, Has) else Events(())
        before = [w for w in events.windows if getattr(w.anchor, "optional", False) and w.days and w.days.low is None]
        own = (rate.events.topics, (Topic(rate.events.topics[0].domain),))  # or just "no previous diagnosis"
        return bool(before) and item in [Not(Has(Events(topics, windows=tuple(before)))) for topics in own]

    kept = [item for item in conjuncts(d.cohort) if not is_prior(item)]
    if len(kept) == len(conjuncts(d.cohort)):
        return d
    return replace(d.with_measure(events=replace(rate.events, first=True)), cohort=all_of(*kept))
