"""Keeps a record from meeting a window that is counted from that very record."""

from dataclasses import replace
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.facts import Facts
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.visits import is_tie
from clues_core.errors import Declined
from clues_core.records.definition import DISCHARGE, INPATIENT, Anchor, Events, Has, Not, Range, Topic, Window


def not_its_own_anchor(d: Draft, choices: Choices) -> Draft:
    """A procedure "within 30 days after" an appendectomy is another one, or everybody would have it."""
    if not (facts := choices.facts) or d.design.same_day:
        return d

    def change(part: Any) -> Any:
        if isinstance(part, Events) and part.windows:
            return replace(part, windows=tuple(_apart(w) if _same_visit(part, w) else w for w in part.windows))
        if isinstance(part, Has) and part.count == Range(1) and _met_by_its_anchor(part.events, facts):
            return replace(part, events=replace(part.events, windows=(_apart(part.events.windows[0]),)))
        if isinstance(part, Not) and isinstance(part.item, Has) and _is_made_in_it(part.item.events):
            events = part.item.events
            return Not(replace(part.item, events=replace(events, windows=(_apart(events.windows[0]),))))
        return part

    return d.rewritten(change)


def _is_made_in_it(stays: Events) -> bool:
    """Those with no admission "in the year before their MI" can have been admitted for the MI."""
    (window, *more) = stays.windows or (None,)
    if more or not (window and window.days and window.days.high == 0 and stays.topics == (INPATIENT,)):
        return False
    return all(topic.domain in ("condition", "procedure") for topic in window.anchor.events.topics)


def _same_visit(events: Events, window: Window) -> bool:
    own = {topic for topic in events.topics if topic.domain == "visit"}
    other = set(window.anchor.events.topics) - {DISCHARGE}
    visits = bool(own and other) and all(topic.domain == "visit" for topic in other)
    return visits and (Topic("visit") in own | other or not own.isdisjoint(other))


def _met_by_its_anchor(events: Events, facts: Facts) -> bool:
    if len(events.windows) != 1 or events != Events(events.topics, windows=events.windows):
        return False
    anchor = events.windows[0].anchor
    reasons = [topic for tie in filter(is_tie, anchor.events.windows) for topic in tie.anchor.events.topics]
    if any(topic == other or _takes_in(topic, other, facts) for topic in events.topics for other in reasons):
        return True  # it is what the stay was for
    others = anchor.events.topics
    if anchor == Anchor(Events(events.topics), "any") and all(t.domain in ("condition", "procedure") for t in others):
        return True
    if others == events.topics and anchor.events.value:  # a test after a high result is another test
        return True
    wider = [topic for topic in events.topics if topic.domain != "visit" and topic not in others]
    return bool(others) and all(any(_takes_in(topic, other, facts) for topic in wider) for other in others)


def _takes_in(wider: Topic, other: Topic, facts: Facts) -> bool:
    whole = wider.descendants and not (wider.minus or wider.strength or wider.codes)
    return whole and wider.domain == other.domain and (not wider.name or facts.contains(wider, other))


def _apart(window: Window) -> Window:
    """Without day 0. After a stay, from its end."""
    days = window.days
    if not days or days.low is None or days.high is None or window != Window(window.anchor, days):
        return window
    if days.low < 0 < days.high:
        raise Declined("A record would be counted from itself. Say “before” or “after”.")
    if days.low == 0 < days.high:
        stay = window.anchor.events.topics == (INPATIENT,)
        return replace(window, days=Range(1, days.high), anchor_date="end" if stay else "start")
    return replace(window, days=Range(days.low, -1)) if days.low < 0 == days.high else window
