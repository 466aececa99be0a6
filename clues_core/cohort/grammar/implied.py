"""Windows that words imply without giving days: "on warfarin", "at baseline", "a second stroke"."""

from dataclasses import replace

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import BASELINE, Phrase, Reference, before_or_after
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.topics import alternatives
from clues_core.records.definition import DEATH, DISCHARGE, INPATIENT, Anchor, Events, Range, Window

READMITTED = Window(Anchor(Events((DISCHARGE,)), "any"), Range(1))  # with no time said


@rule
def on_a_drug(c: Cursor, events: Events) -> Window | None:
    """A bleed or a lab value "on warfarin" is one while taking it. Patients "with AF on warfarin" just have both."""
    facts, domain = c.choices.facts, events.topics[0].domain
    if c.context.described or not (facts and events.topics[0].name and c.take("on [a|an]") and c.term):
        return None
    sudden = domain == "condition" and facts.course(events.topics).acute
    drug = alternatives(c, "drug", "<or>") if sudden or domain == "measurement" else None
    ends = c.done or c.sees("?|.|,|<by>|among|in|from|between|since")
    return Window(Anchor(Events(drug), "any"), None, "inside") if drug and ends else None


@rule
def with_a_drug(c: Cursor, events: Events) -> Window | None:
    """To take "aspirin with warfarin" is to take them at the same time."""
    taken = c.choices.facts and events.plain and events.topics[0].domain == "drug" and not c.context.described
    taken = taken and bool(end_of("<verb>", c.since(max(c.at - 2, 0)), 0))
    drug = alternatives(c, "drug", "<or>") if taken and not c.last and c.take("with [a|an]") and c.term else None
    ends = c.done or c.sees("?|.|,|<by>|among|in|from|between|since")
    return Window(Anchor(Events(drug), "any"), None, "overlaps") if drug and ends else None


def at_baseline(c: Cursor, found: Phrase) -> Phrase:
    """A diagnosis at baseline came before the index. A drug "at baseline" is still being taken."""
    kept = tuple(window for window in found.events.windows if not is_loose(window))
    drugs = all(topic.domain == "drug" for topic in found.events.topics)
    lab = found.events.topics[0].domain == "measurement" and not (found.count or found.events.first or kept)
    if lab and c.choices.facts:  # the last before, as in "baseline HbA1c"
        earlier = Events(found.events.topics, windows=(before_or_after(c, "before", BASELINE),))
        return found.timed(Window(Anchor(earlier, "last"), Range(0, 0)))
    if c.choices.facts and found.events.topics[0].domain == "visit" and c.last != "baseline":  # "in hospital at index"
        return found.limited(windows=(*kept, Window(BASELINE, None, "covers")))
    if drugs and c.choices.pick("present", open=True, among=("covers", "by")) == "covers":
        return found.limited(windows=(*kept, Window(BASELINE, None, "covers")))
    return found.limited(windows=(*kept, before_or_after(c, "before", BASELINE)))


def since_earlier(found: Phrase, limit: Window) -> Phrase | None:
    """A repeat or a readmission follows its own kind. Day 0 is left out, or a record would follow itself."""
    events, window, target = found.events, limit.days, limit.anchor
    discharge = Anchor(Events((DISCHARGE,)), "any")
    implied = discharge if Window(discharge, Range(1)) in events.windows else found.repeat
    if window is None or window.low is None or window.low < 0 or window.high == 0 or limit.reads_anchor_end:
        return None
    if implied and (is_loose(limit) or (isinstance(target, Reference) and target.events == implied.events)):
        target = implied
    elif not (events.topics == (INPATIENT,) and target.events.topics == (DISCHARGE,)):
        return None
    kept = tuple(t for t in events.windows if t != Window(target, Range(1)))
    return found.limited(windows=(*kept, Window(target, Range(max(window.low, 1), window.high))))


def implied_side(events: Events) -> str:
    own = (events.topics, (DISCHARGE,))
    loose = [side_of(t) for t in events.windows if is_loose(t) or t.anchor.events.topics in own]
    return "before" if -1 in loose else "after" if 1 in loose or events.topics == (DEATH,) else ""


def value_then(c: Cursor, events: Events, target: Anchor | None) -> Window | None:
    """Few are tested on the very day, so "HbA1c at diagnosis" is the last value by then."""
    valued = events.value or any(end_of("<stat>|<distribution>", c.since(0), at) for at in range(c.at))
    if not (c.choices.facts and valued and target) or any(topic.domain == "visit" for topic in target.events.topics):
        return None
    if c.choices.pick("value_when", open=True) == "day":
        return Window(target, Range(0, 0))
    return Window(Anchor(Events(events.topics, windows=(Window(target, Range(None, 0)),)), "last"), Range(0, 0))


def with_its_length(limit: Window, loose: Window) -> Window | None:
    """ "Within 90 days, on or after the diagnosis" is one window. None where the two give different lengths."""
    length, days = loose.days, limit.days
    if not length or None in (length.low, length.high) or length == days:
        return limit
    if not days or None not in (days.low, days.high):
        return None
    low, high = length.low or 0, length.high or 0
    both = Range(max(low, days.low or 0), high) if days.high is None else Range(low, min(high, days.high))
    return replace(limit, days=both) if low < high else None


def is_a_start(at: Anchor, choices: Choices) -> bool:
    """An "initiation" is, and so is the diagnosis of an illness that lasts, whose later codes start nothing."""
    if not isinstance(at, Reference):
        return at.which == "first"
    topics = at.events.topics
    ill = bool(topics and choices.facts and topics[0].domain == "condition" and choices.facts.course(topics).chronic)
    ill = ill and not choices.says("(of|<after>) (a|an|any) (§condition|diagnosis)")
    return at.which == "first" and bool(topics) and (at.said or ill)


def is_loose(limit: Window) -> bool:
    return isinstance(limit.anchor, Reference) and not limit.anchor.events.topics and not limit.anchor.domain


def side_of(limit: Window) -> int:
    window = limit.days
    return 0 if window is None else 1 if window.low is not None and window.low >= 0 else -1
