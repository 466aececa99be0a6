"""The check for patients who are chosen by what happens after their follow-up has begun."""

from collections.abc import Iterator
from dataclasses import replace

from clues_core.cohort.entry import simplified
from clues_core.cohort.plan import required_records
from clues_core.evidence.design.data import Data
from clues_core.evidence.design.shapes import behind, outcome_of
from clues_core.evidence.design.suspicion import Suspicion
from clues_core.records.definition import (
    DEATH,
    INDEX,
    QUALIFIED,
    Adherent,
    All,
    Anchor,
    AnyOf,
    Criterion,
    Definition,
    Entry,
    Events,
    Exit,
    Exposed,
    Has,
    Not,
    Observed,
    Range,
    Rate,
    Risk,
    Survival,
    Window,
    conjuncts,
    find,
    rewrite,
)


def immortal_time(d: Definition, data: Data) -> Suspicion | None:
    measure, found = d.measure, outcome_of(d)
    if isinstance(measure, Rate | Risk | Survival):
        start = measure.start
    elif found and DEATH in found[0].topics:
        start = found[1].anchor
    else:
        return None
    if (dated := _entered(d, start)) is None or dated.cohort.entry is None:
        return None
    entry = dated.cohort.entry
    implied = [Has(events) for events in entry.events]
    rules = simplified(tuple(rule.criterion for rule in dated.cohort.rules if rule.criterion not in implied))
    untreated = [events for rule in rules for events in _never_treated(rule)]
    later = entry.observed_after or any(map(_met_later, rules))
    waits = not start or (start != QUALIFIED and later)
    if not (waits or untreated):
        return None
    cause = "Time at risk begins before a patient has met every entry criterion."
    remedy = "Start time at risk when the last criterion is met."
    if untreated:
        dated = _until_treated(dated, untreated)
        cause = "Patients are chosen by the treatment that they do or do not get after time at risk begins."
        until = "until they are" if isinstance(measure, Rate | Risk | Survival) else "whatever they get later"
        remedy = f"{remedy} " * bool(waits) + f"Follow all who are not yet treated, {until}."
    if dated.cohort.repeats and start:
        # Several entries have no one day of qualifying.
        known = rewrite(dated.cohort, _by_the_index)
        return Suspicion(cause, "Ask for each criterion by the index.", dated.replace(cohort=known))
    cohort = replace(dated.cohort, keep="first") if dated.cohort.repeats else dated.cohort
    if isinstance(dated.measure, Rate | Risk | Survival):
        moved = dated.replace(cohort=cohort, measure=replace(dated.measure, start=QUALIFIED))
    else:
        moved = dated.replace(measure=rewrite(dated.measure, lambda part: QUALIFIED if part == INDEX else part))
    return Suspicion(cause, remedy, moved)


def _entered(d: Definition, start: object) -> Definition | None:
    """The same definition with an entry at the start of follow-up, or at its first required record."""
    if d.cohort.entry:
        return d if start in (None, INDEX, QUALIFIED) else None
    required = [Anchor(events) for events in required_records(d.cohort.criterion) if events.topics != (DEATH,)]
    anchor = start or next(iter(required), None)
    if not isinstance(anchor, Anchor) or anchor.which == "any":
        return None
    parts = {name: rewrite(getattr(d, name), lambda p: INDEX if p == anchor else p) for name in ("measure", "strata")}
    cohort = rewrite(d.cohort, lambda part: INDEX if part == anchor else part)
    return d.replace(cohort=replace(cohort, entry=Entry((anchor.events,), anchor.which)), **parts)


def _met_later(criterion: Criterion) -> bool:
    """Whether a patient can first meet it after the index."""
    match criterion:
        case Has(events) | Exposed(events) | Adherent(events):
            settled = any(
                w.anchor == INDEX and (w.span in ("covers", "same-visit") or behind(w) or w.days == Range(0, 0))
                for w in events.windows
            )
            return not settled and events.topics != (DEATH,)
        case Not(Has(events)):
            return any(w.anchor == INDEX and w.days and (w.days.high or 0) > 0 for w in events.windows)
        case Observed(_, _, after):
            return after > 0
        case All(items) | AnyOf(items):
            return any(map(_met_later, items))
    return False


def _never_treated(criterion: Criterion) -> Iterator[Events]:
    """The treatments that it rules out for all time to come. Those who live or stay longer are likelier to get one."""
    for item in conjuncts(criterion):
        if isinstance(item, Not) and isinstance(has := item.item, Has) and has == Has(has.events):
            events = has.events
            endless = all(w.anchor == INDEX and w.days and w.days.high is None for w in events.windows)
            treatment = all(topic.name and topic.domain in ("drug", "procedure") for topic in events.topics)
            if endless and treatment and not (events.period and events.period.end):
                yield events


def _until_treated(d: Definition, treatments: list[Events]) -> Definition:
    def by_then(part: object) -> object:
        if not (isinstance(part, Not) and isinstance(has := part.item, Has) and has.events in treatments):
            return part
        since = max((w.days.low for w in has.events.windows if w.days and w.days.low is not None), default=None)
        window = Window(INDEX, Range(since if since is None else min(since, 0), 0))
        return Not(Has(replace(has.events, windows=(window,))))

    cohort = rewrite(d.cohort, by_then)
    if isinstance(d.measure, Rate | Risk | Survival):
        ends = cohort.exit or Exit()
        later = (replace(events, windows=()) for events in treatments)
        cohort = replace(cohort, exit=replace(ends, censors=(*ends.censors, *later)))
    return d.replace(cohort=cohort)


def _by_the_index(part: object) -> object:
    if not (isinstance(part, Has) and part.count.low and not any(find(part, Window))):
        return part
    return replace(part, events=replace(part.events, windows=(Window(INDEX, Range(None, 0)),)))
