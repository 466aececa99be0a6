"""Checks of the time after the index."""

from dataclasses import replace
from datetime import date

from clues_core.evidence.design.data import Data
from clues_core.evidence.design.shapes import (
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
    Definition,
    Enrolled,
    Observed,
    Period,
    Range,
    Risk,
    Share,
    find,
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
