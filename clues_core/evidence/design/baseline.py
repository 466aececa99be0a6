"""Checks of the time up to the index, and of the index day."""

from collections.abc import Set
from dataclasses import replace
from typing import Any

from clues_core.evidence.design.data import Data
from clues_core.evidence.design.shapes import (
    ahead,
    behind,
    failing,
    for_rules,
    is_observed,
    numerator_tests,
    observed,
    outcome_of,
    requiring,
    tests,
    topics_at,
)
from clues_core.evidence.design.suspicion import Suspicion
from clues_core.records.definition import (
    INDEX,
    Anchor,
    Criterion,
    Dated,
    Definition,
    Events,
    Has,
    Index,
    Not,
    Range,
    Rate,
    Summary,
    Window,
    find,
)

_YEAR = 365
_TREATMENTS = {"drug", "procedure"}


def short_history(d: Definition, data: Data) -> Suspicion | None:
    rate, entry = d.measure, d.cohort.entry
    rules, numerator = list(tests(d.cohort.criterion)), numerator_tests(d)
    days: dict[Dated, int] = {}
    if entry and all(map(_is_new, entry.events)):
        days[INDEX] = 0
    days |= {Anchor(has.events): 0 for has, present in (*rules, *numerator) if present and _is_new(has.events)}
    # Too short a history hides records. That matters where they must be absent, or are the answer.
    looked_for = [has for has, present in rules if not present] + [has for has, _ in numerator]
    for window in (window for has in looked_for for window in has.events.windows if behind(window)):
        if window.days and window.days.low is not None:
            days[window.anchor] = max(days.get(window.anchor, 0), -window.days.low)
    # Where no length is stated, any look-back that the author chose stands.
    lacking = {at: n or _YEAR for at, n in days.items() if not is_observed(d, at, before=n or 1)}
    if needed := [observed(d, anchor, before=n) for anchor, n in lacking.items()]:
        length = f"{max(lacking.values()):,} days"
        return Suspicion(
            "Some patients were observed only briefly beforehand, so an earlier record of theirs would not be seen.",
            f"Keep those with {length} of observation before it.",
            requiring(d, *needed),
            beside=lambda: failing(d, needed, f"patients lack {length} of earlier observation"),
        )
    if isinstance(rate, Rate) and not (rate.recurrent or rate.look_back or rate.start) and _is_diagnosis(rate.events):
        return Suspicion(
            "A case from before a patient's observation counts as new at its first record.",
            f"Start time at risk after {_YEAR} observed days.",
            d.replace(measure=replace(rate, look_back=_YEAR)),
        )
    return None


def _is_diagnosis(events: Events) -> bool:
    return all(topic.domain == "condition" and topic.name for topic in events.topics)


def _is_new(events: Events) -> bool:
    """A first record that stands for the onset of a disease or a treatment, and is not an outcome."""
    named = all(
        topic.domain in ("condition", "drug", "code") and (topic.name or topic.codes) for topic in events.topics
    )
    return events.first and named and not events.windows


def earlier_cases(d: Definition, data: Data) -> Suspicion | None:
    if (found := outcome_of(d)) is None:
        return None
    outcome, window = found
    anchor, topics = for_rules(window.anchor), set(outcome.topics)
    if not _is_diagnosis(outcome) or topics & topics_at(d, anchor):
        return None
    # A rule on the outcome's own history is the author's decision, whichever way it goes.
    if any(topics <= set(has.events.topics) for has, _ in tests(d.cohort.criterion)):
        return None
    # An acute outcome can come again. That is counted once for a database, whereas a mend costs a query each time.
    if data.is_acute(d, outcome.topics):
        return None
    first = anchor if isinstance(anchor, Index) or anchor.which != "any" else Anchor(anchor.events)
    before = Range(None, -1 if window.days and window.days.low == 0 else 0)
    earlier: Criterion = Has(Events(outcome.topics, windows=(Window(first, before),)))
    return Suspicion(
        "Patients who already had the outcome are counted among those at risk of it.",
        "Leave out those with an earlier record of it.",
        requiring(d, Not(earlier)),
        beside=lambda: failing(d, [Not(earlier)], "patients had it before"),
    )


def same_day_lost(d: Definition, data: Data) -> Suspicion | None:
    """Treatment often starts on the day of its diagnosis. An outcome on the index day is rightly left out."""
    wanted = {has.events for has, present in (*tests(d.cohort.criterion), *numerator_tests(d)) if present}

    def follows(later: Set[str], earlier: Set[str]) -> bool:
        return later <= {*_TREATMENTS, "measurement"} and earlier <= {"condition", "code", "procedure", "visit"}

    def lost(events: Events, anchor: Dated, *, after: bool) -> bool:
        theirs = topics_at(d, anchor)
        own, other = {topic.domain for topic in events.topics}, {topic.domain for topic in theirs}
        if theirs & set(events.topics) or (own == other and not all(topic.name for topic in events.topics)):
            return False
        return follows(own, other) if after else events in wanted and own == {"condition"} and other <= _TREATMENTS

    def widened(events: Events, window: Window) -> Window:
        days = window.days
        if days and days.low == 1 and ahead(window) and lost(events, window.anchor, after=True):
            return replace(window, days=Range(0, days.high))
        if days and days.high == -1 and lost(events, window.anchor, after=False):
            return replace(window, days=Range(days.low, 0))
        return window

    def change(part: Any) -> Any:
        if isinstance(part, Events):
            return replace(part, windows=tuple(widened(part, window) for window in part.windows))
        timed = isinstance(part, Summary) and part.events and isinstance(part.at, Index | Anchor)
        return replace(part, same_day=True) if timed and lost(part.events, part.at, after=True) else part

    if all(change(part) == part for part in (d.measure, *find((d.cohort, d.measure), Events))):
        return None
    return Suspicion(
        "Records on the very day are left out, and a treatment often starts on the day of its diagnosis.",
        "Count the same day too.",
        d.rewritten(change),
    )


def reason_as_outcome(d: Definition, data: Data) -> Suspicion | None:
    """An infarction on the day of a stent is why it was placed. A window of a few days is about that day too."""

    def later(window: Window) -> Window:
        days = window.days
        if not (days and days.low == 0 and (days.high is None or days.high > 7)) or window.anchor_date == "end":
            return window
        treated = all(topic.domain in _TREATMENTS for topic in topics_at(d, window.anchor))
        return replace(window, days=Range(1, days.high)) if treated else window

    def change(part: Any) -> Any:
        if not (isinstance(part, Events) and _is_diagnosis(part)):
            return part
        return replace(part, windows=tuple(map(later, part.windows)))

    if all(change(part) == part for part in find((d.cohort, d.measure), Events)):
        return None
    return Suspicion(
        "A diagnosis on the day of a treatment counts as coming after it, although it is often the reason for it.",
        "Start the window on the next day.",
        d.rewritten(change),
    )
