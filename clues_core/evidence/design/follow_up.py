"""Checks of the time after the index."""

from dataclasses import replace
from datetime import date

from clues_core.cohort.entry import simplified
from clues_core.cohort.plan import required_records
from clues_core.evidence.design.data import Data
from clues_core.evidence.design.shapes import (
    behind,
    everyone_has,
    failing,
    for_rules,
    is_observed,
    numerator_tests,
    observed,
    outcome_of,
    requiring,
    tests,
)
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
    Enrolled,
    Entry,
    Exposed,
    Has,
    Not,
    Observed,
    Period,
    Range,
    Rate,
    Risk,
    Share,
    Survival,
    Window,
    find,
    rewrite,
)


def cut_short(d: Definition, data: Data) -> Suspicion | None:
    share, found = d.measure, outcome_of(d)
    if not (isinstance(share, Share) and found):
        return None
    outcome, window = found
    anchor, days = window.anchor, window.days and window.days.high
    if not days or not everyone_has(d, anchor) or is_observed(d, anchor, after=days):
        return None
    several = d.cohort.repeats or anchor.which == "any"

    def short() -> dict[str, Definition]:
        return failing(
            d, [Observed(for_rules(anchor), after=days)], f"patients are followed for less than {days:,} days"
        )

    complete = Suspicion(
        "Patients who leave before the window ends count as free of the outcome.",
        "Keep those who are followed to its end or die in it.",
        requiring(d, observed(d, anchor, after=days, deaths=data.has_deaths)),
        rises=True,
        beside=short,
    )
    plain = window == share.follow_up and window.days in (Range(0, days), Range(1, days)) and share.per == 100
    if several or not plain or d.change or any(stratum.by == "years-since" for stratum in d.strata):
        return complete
    risk = Risk(anchor, outcome, days, competing=data.has_deaths)
    competes = risk.competing and DEATH not in outcome.topics

    def beside() -> dict[str, Definition]:
        censored = d.replace(measure=replace(risk, competing=False))
        return short() | ({"By Kaplan–Meier, in which a death censors": censored} if competes and not d.strata else {})

    return replace(
        complete,
        remedy="Censor those who leave" + (", with death as a competing event." if competes else "."),
        mended=d.replace(measure=risk),
        beside=beside,
        instead=complete,  # a risk leaves out an outcome on the index day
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
    rules = [rule.criterion for rule in dated.cohort.rules if rule.criterion not in implied]
    if start and not (entry.observed_after or any(map(_met_later, simplified(tuple(rules))))):
        return None
    cause = "Time at risk begins before a patient has met every entry criterion."
    if dated.cohort.repeats and start:
        # Several entries have no one day of qualifying.
        known = rewrite(dated.cohort, _by_the_index)
        return Suspicion(cause, "Ask for each criterion by the index.", dated.replace(cohort=known))
    cohort = replace(dated.cohort, keep="first") if dated.cohort.repeats else dated.cohort
    if isinstance(dated.measure, Rate | Risk | Survival):
        moved = dated.replace(cohort=cohort, measure=replace(dated.measure, start=QUALIFIED))
    else:
        moved = dated.replace(measure=rewrite(dated.measure, lambda part: QUALIFIED if part == INDEX else part))
    return Suspicion(cause, "Start time at risk when the last criterion is met.", moved)


def _entered(d: Definition, start: object) -> Definition | None:
    """The same definition with an entry at the start of follow-up, or at its first required record."""
    if start == QUALIFIED:
        return None
    if d.cohort.entry:
        return d if start in (None, INDEX) else None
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


def _by_the_index(part: object) -> object:
    if not (isinstance(part, Has) and part.count.low and not any(find(part, Window))):
        return part
    return replace(part, events=replace(part.events, windows=(Window(INDEX, Range(None, 0)),)))


def unobserved_absence(d: Definition, data: Data) -> Suspicion | None:
    absent = [has.events for has, present in (*tests(d.cohort.criterion), *numerator_tests(d)) if not present]
    needed = [
        observed(d, window.anchor, after=days, deaths=data.has_deaths)
        for window in (window for events in absent for window in events.windows)
        if window.days and (days := window.days.high or 0) > 0 and not is_observed(d, window.anchor, after=days)
    ]
    periods = [
        events.period for events in absent if events.period and not events.windows and DEATH not in events.topics
    ]
    covered = [seen.period for seen in find(d.cohort, Enrolled) if seen.throughout]
    for period in periods:
        # Nobody is observed beyond the data.
        start, end = period.start or date.max, min(period.end or date.max, data.last_date)
        if period not in covered and data.first_date <= start <= end:
            needed.append(Enrolled(Period(start, end), throughout=True))
    if not needed:
        return None
    return Suspicion(
        "Patients count as having no such record although they were not observed for all of that time.",
        "Keep those who were observed throughout it"
        + (", or until their death." if data.has_deaths and not periods else "."),
        requiring(d, *needed),
        beside=lambda: failing(d, needed, "patients were not observed throughout"),
    )
