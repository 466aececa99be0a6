"""The controls of a set of records: its concepts, its limits and its windows."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from clues_core.cohort.describe import Describer
from clues_core.cohort.form.controls import Control, Part, Place, folded
from clues_core.records.definition import DISCHARGE, INDEX, Anchor, Events, Range, Threshold, Topic, Window

WASHOUT = 365
BEFORE, YEAR_AFTER = Range(None, -1), Range(0, 365)
_WINDOWS = {
    "ever": (None, "At any time"),
    "before": (BEFORE, "Before entry"),
    "by": (Range(None, 0), "On or before entry"),
    "year-before": (Range(-365, -1), "In the year before entry"),
    "month-before": (Range(-30, -1), "In the 30 days before entry"),
    "day": (Range(0, 0), "On the day of entry"),
    "month-after": (Range(0, 30), "Within 30 days of entering"),
    "year-after": (YEAR_AFTER, "Within a year of entering"),
    "after": (Range(1), "After entry"),
}
_SIDES = {"lower": {">": "Above", ">=": "At least"}, "upper": {"<": "Below", "<=": "At most"}}


def records_of(topic: Topic, days: Range | None = None) -> Events:
    return Events((topic,), windows=(Window(INDEX, days),) if days else ())


def in_words(events: Events) -> str:
    return Describer().events(events, many=True)


def record_controls(place: Place, *, timed: bool = False, entering: bool = False) -> Iterator[Control | Part]:
    """With `timed`, the records can be placed against the entry. Of those `entering`, novelty is the main choice."""
    events: Events = place.node
    main = next((w for w in events.windows if timed and w.days and w == Window(INDEX, w.days)), None)
    if timed:
        yield from _timing(place, main)
    if all(topic.domain == "measurement" for topic in events.topics):
        yield from _value(place)
    if not events.atlas and all(topic.domain == "visit" and topic != DISCHARGE for topic in events.topics):
        yield from place.at("length").ends(
            "Lasting at least, days", "At most, days", optional=True, folded=not events.length
        )
    yield from _novelty(place) if entering else folded(_novelty(place))
    yield from place.at("period").ends("From date", "To date", dates=True, folded=True)
    yield from folded(_concepts(place))
    yield place.control(
        "anchor",
        "Only before or after another record",
        "search",
        None,
        lambda old, new: replace(old, windows=(*old.windows, _against(*new))),
        options={"before": "Before it", "after": "After it"},
        folded=True,
    )
    for own in place.each("windows"):
        if own.node is not main:
            yield own.part("", in_words(Events(events.topics, windows=(own.node,))), _window(own))


def _against(side: str, topic: Topic) -> Window:
    return Window(Anchor(records_of(topic)), BEFORE if side == "before" else Range(1))


def _window(place: Place) -> Iterator[Control]:
    if place.node.days:
        yield from place.at("days").ends("From day", "To day", hint="any")
    if isinstance(place.node.anchor, Anchor):
        yield place.at("anchor").one_of(
            "which", "Counted from", {"first": "The first", "last": "The last", "any": "Any"}
        )
    yield place.remover("Remove the window")


def _timing(place: Place, main: Window | None) -> Iterator[Control]:
    days = main.days if main else None
    now = next((name for name, (own, _) in _WINDOWS.items() if own == days), "other")
    labels = {name: label for name, (_, label) in _WINDOWS.items()} | ({now: "On these days"} if now == "other" else {})

    def dated(old: Events, new: Range | None) -> Events:
        at = old.windows.index(main) if main else len(old.windows)
        return replace(old, windows=(*old.windows[:at], *([Window(INDEX, new)] if new else []), *old.windows[at + 1 :]))

    def preset(old: Events, new: str) -> Events:
        return dated(old, _WINDOWS[new][0]) if new in _WINDOWS else old

    yield place.control("when", "When", "choice", now, preset, options=labels)
    for end, label in (("low", "From day"), ("high", "To day")) if days else ():

        def moved(old: Events, new: Any, end: str = end) -> Events:
            limits = replace(days or Range(), **{end: new})
            return dated(old, None if limits == Range() else limits)

        yield place.control(f"day-{end}", label, "number", getattr(days, end), moved, hint="any")


def _novelty(place: Place) -> Iterator[Control]:
    events: Events = place.node

    def change(old: Events, new: str) -> Events:
        washout = WASHOUT if old.washout is None else old.washout
        return replace(old, first=new == "first", washout=washout if new == "new" else None)

    now = "first" if events.first else "any" if events.washout is None else "new"
    options = {"any": "Any record", "new": "New, after a washout", "first": "First ever"}
    yield place.control("novelty", "Records", "choice", now, change, options=options)
    if now == "new":
        yield place.field("washout", "Washout, days")


def _value(place: Place) -> Iterator[Control]:
    value: Threshold | None = place.node.value
    limits = value.limits if value else ()
    for side, operators in _SIDES.items():
        own = [limit for limit in limits if limit[0] in operators]
        if len(own) > 1:
            continue
        operator, number = own[0] if own else (next(iter(operators)), None)

        def put(old: Events, limit: Any, own: Any = own) -> Events:
            new = [limit if each in own else each for each in limits] if own else [*limits, limit]
            kept = tuple((op, float(n)) for op, n in new if n is not None)
            return replace(old, value=Threshold(kept, value.unit if value else "") if kept else None)

        def renumbered(old: Events, new: Any, put: Any = put, operator: str = operator) -> Any:
            return put(old, (operator, new))

        def compared(old: Events, new: Any, put: Any = put, number: Any = number) -> Any:
            return put(old, (new, number))

        yield place.control(side, f"Value {operators[operator].lower()}", "decimal", number, renumbered, hint="any")
        if own:
            label = f"{side.capitalize()} limit"
            yield place.control(f"{side}-is", label, "choice", operator, compared, options=operators, folded=True)
    if value:
        yield place.at("value").field("unit", "Unit", "text", folded=True)


def _concepts(place: Place) -> Iterator[Control]:
    topics: tuple[Topic, ...] = place.node.topics

    def change(old: Events, new: tuple[str, Topic]) -> Events:
        verb, topic = new
        if old.atlas and topic.is_set and topic.domain == old.topics[0].domain:  # still read as ATLAS reads it
            topic = replace(topic, table="", atlas=old.topics[0].atlas)
        if verb == "minus":
            own = (replace(t, minus=(*t.minus, topic)) if t.domain == topic.domain else t for t in old.topics)
            if all(t.domain != topic.domain for t in old.topics):
                raise ValueError(f"these records hold no {topic.domain} to leave it out of")
            return replace(old, topics=tuple(own))
        return replace(old, topics=tuple(dict.fromkeys((*(old.topics if verb == "add" else ()), topic))))

    verbs = {"replace": "Replace", "add": "Add", "minus": "Leave out"}
    yield place.control("concept", "Change the concepts", "search", None, change, options=verbs)
    for own in place.each("topics"):
        topic = own.node
        if len(topics) == 1 and topic.is_set and topic.domain != "drug":
            yield own.field("descendants", "With descendants", "flag")
    if len(topics) > 1:
        names = {str(at): topic.name or in_words(Events((topic,))) for at, topic in enumerate(topics)}

        def kept(old: Events, new: list[str]) -> Events:
            if not new:
                raise ValueError("keep at least one concept")
            return replace(old, topics=tuple(topic for at, topic in enumerate(old.topics) if str(at) in new))

        yield place.control("topics", "Concepts", "several", list(names), kept, options=names)
