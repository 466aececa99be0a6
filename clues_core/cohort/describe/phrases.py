"""Records, dates and criteria in words."""

import re
from dataclasses import replace
from datetime import date

from clues_core.cohort.atlas_tables import TABLES
from clues_core.cohort.describe.atlas_words import attribute_words, dating_words, span_words
from clues_core.cohort.describe.values import (
    age_words,
    count_words,
    length_words,
    period_words,
    quoted,
    strength_words,
    tally_words,
    threshold_words,
)
from clues_core.cohort.grammar.phrases import WORDS
from clues_core.records.definition import (
    DEATH,
    DISCHARGE,
    Adherent,
    Age,
    Alive,
    All,
    Anchor,
    AnyOf,
    AtMost,
    Born,
    Criterion,
    Dated,
    Enrolled,
    Events,
    Exposed,
    Fits,
    Has,
    Index,
    Not,
    Observed,
    Period,
    Range,
    Topic,
    Trait,
    When,
    Window,
    conjuncts,
)

_NOUNS = {
    "condition": ("diagnosis", "diagnoses"),
    "drug": ("prescription", "prescriptions"),
    "procedure": ("procedure record", "procedure records"),
    "measurement": ("measurement", "measurements"),
    "observation": ("observation record", "observation records"),
}
_SYSTEMS = {"ICD10CM": "ICD-10-CM", "ICD10PCS": "ICD-10-PCS", "ICD10": "ICD-10", "ICD9": "ICD-9"}


def with_article(text: str) -> str:
    return f"{'an' if text[0] in 'aeiou' else 'a'} {text}"


class Describer:
    """With `explicit`, defaults are spelt out too, so that a team's other defaults do not change the meaning.

    With `lines`, a record that takes long to name is called "date A", and its words are kept in `dates`.
    """

    def __init__(self, explicit: frozenset[str] = frozenset(), *, lines: bool = False) -> None:
        self._explicit, self._lines = explicit, lines
        self.on_a_visit = False  # whether patients enter on one
        self.dates: dict[Anchor, tuple[str, str]] = {}

    @staticmethod
    def is_short(anchor: Anchor) -> bool:
        return anchor.events == Events(anchor.events.topics, anchor.events.value)

    def picked(self, events: Events, pick: str) -> str:
        """One of the records, where "first" would not say whether the limits apply before or after it is picked."""
        if not events.first:
            return f"{pick} {self.events(events)}"
        if events.atlas:
            return f"their {self.events(events)}"
        limits = self._limits(events)
        return f"their first-ever {self._records(events, False)}{limits and f', if{limits}'}"

    def criterion(self, item: Criterion) -> str:
        negated = isinstance(item, Not)
        inner = item.item if isinstance(item, Not) else item
        be, have = ("were not", "do not have") if negated else ("were", "have")
        match inner:
            case Has(events, count):
                if events.topics == (DEATH,) and count == Range(1):
                    return ("did not die" if negated else "died") + self._limits(events)
                stated = (
                    count != Range(1)
                    or inner.unit == "visits"
                    or ("case_definition" in self._explicit and events.topics[0].domain == "condition")
                )
                if stated:
                    return (
                        f"{have} {count_words(count)} {self.events(events, many=count != Range(1))}{tally_words(inner)}"
                    )
                text = self.events(events)
                return f"have no {text}" if negated else f"have {with_article(text)}"
            case Exposed(events, days, continuous):
                how = "continuously" if continuous else "in total"
                return f"{have} {self.events(events, many=True)} for at least {days} days {how}"
            case Adherent(events, limit, days):
                return f"{have} an adherence of {threshold_words(limit)} {self._use(events, days)}"
            case Age(ranges, at):
                return f"{be} aged {age_words(ranges)} {self._when(at)}"
            case Trait(_, value):
                return f"{'are not' if negated else 'are'} {value.replace('_', ' ')}"
            case Fits(()):
                return "meet a condition that never holds" if negated else "meet a condition that always holds"
            case Fits(attributes, at):
                tests = " and ".join(attribute_words(test, quoted) for test in attributes)
                return f"{have}, at {self._anchor(at)}, {tests}"
            case Born(years):
                period = Period(
                    (years.low and date(years.low, 1, 1)) or None, (years.high and date(years.high, 12, 31)) or None
                )
                return f"{be} born {period_words(period)}"
            case Alive(at):
                return f"{be} alive at {'the end of the data' if at == 'end' else f'the start of {at}'}"
            case Enrolled(period, throughout):
                return f"{be} {'continuously enrolled' if throughout else 'under observation'} {period_words(period)}"
            case Observed(anchor, before, after):
                sides = [
                    f"at least {days} days {side}" for days, side in ((before, "before"), (after, "after")) if days
                ]
                if anchor is None:
                    return f"{be} observed for at least {after} days"
                if not sides:
                    return f"{be} observed on the day of {self._anchor(anchor)}"
                return f"{be} observed for {' and '.join(sides)} {self._anchor(anchor)}"
            case AnyOf(items, at_least) if at_least > 1:
                text = f"meet at least {at_least} of ({'; '.join(map(self.criterion, items))})"
            case AtMost(items, count):
                text = f"meet at most {count} of ({'; '.join(map(self.criterion, items))})"
            case AnyOf(items) | All(items):
                text = "(" + (" or " if isinstance(inner, AnyOf) else " and ").join(map(self.criterion, items)) + ")"
            case Not(twice):
                return self.criterion(twice)
        return (f"do not {text}" if text.startswith("meet") else f"do not meet {text}") if negated else text

    def events(self, events: Events, *, many: bool = False) -> str:
        if events.first and events.atlas:  # the first is picked before any test but that of its source concept
            limits = self._limits(events)
            return f"first-ever {self._records(events, many)}{limits and f', if that is one{limits}'}"
        if events.first and events.value:
            # "A first HbA1c above 7" would say that the first of all measurements was.
            return f"{self._records(events, many)} for the first time{self._limits(events)}"
        return ("first " if events.first else "") + self._records(events, many) + self._limits(events)

    def _records(self, events: Events, many: bool) -> str:
        topics = events.topics
        if events.atlas:
            (topic,) = topics
            sources = [attribute_words(test, quoted) for test in events.attributes if test.field == "source"]
            name = f" of {quoted(topic.name)}{'' if topic.descendants else ' (named concepts only)'}" * topic.is_set
            return " with ".join([TABLES[topic.atlas].nouns[many] + name, *sources])
        domains = {topic.domain for topic in topics}
        one, plural = (
            _NOUNS.get(topics[0].domain, ("record", "records")) if len(domains) == 1 else ("record", "records")
        )
        if events.stopped is not None:
            drugs = self._records(Events(topics), False).removeprefix(f"{one} of ")
            return f"discontinuation{'s' * many} of {drugs} (allowing gaps of {events.stopped} days)"
        if topics == (Topic("drug"), Topic("procedure")):
            return "treatments"
        if len(topics) == 1 and topics[0].domain in _NOUNS and not topics[0].name:
            return f"{plural if many else one} {threshold_words(events.value) if events.value else ''}".strip()
        if len(topics) == 1 and topics[0].domain == "cohort":
            return f"{'stays' if many else 'stay'} in {self._topic(topics[0], False)}"
        names = [self._topic(topic, len(domains) > 1) for topic in topics]
        if len(names) == 1 and topics[0].domain in ("visit", "death"):
            return names[0] + "s" * many
        text = f"{plural if many else one} of {names[0] if len(names) == 1 else '(' + ' or '.join(names) + ')'}"
        return f"{text} {threshold_words(events.value)}" if events.value else text

    def _topic(self, topic: Topic, with_domain: bool) -> str:
        if topic.codes:
            codes = ", ".join(low if low == high else f"{low} to {high}" for low, high in topic.codes)
            return f"{_SYSTEMS.get(topic.system, topic.system)} " + (
                f"codes ({codes})" if " " in codes else f"code {codes}"
            )
        if topic.domain == "cohort":
            return f"the cohort {quoted(topic.name)}"
        if topic.domain in _NOUNS and not topic.name:
            return f"any {_NOUNS[topic.domain][0]}"
        if topic == DISCHARGE:
            return "hospital discharge"
        if topic.minus:
            others = " or ".join(self._topic(other, False) for other in topic.minus)
            return f"{self._topic(replace(topic, minus=()), with_domain)} other than ({others})"
        if topic.domain in ("visit", "death"):
            return f"{topic.name} {topic.domain}".strip()
        name = topic.name if topic.name[1:2].isupper() or "'" in topic.name else topic.name[0].lower() + topic.name[1:]
        words = name.lower().split()
        if (
            not re.fullmatch(r"[\w' ]+", name)
            or {"and", "or", "not", "no", "entry", "index", "date"} & set(words)
            or {words[0], words[-1]} & (WORDS - {"type", "disease"})
        ):
            name = quoted(name)
        if with_domain and topic.domain != "observation":
            name = f"the {topic.domain} {name}"
        name += " (acute)" * topic.acute + (f" ({strength_words(topic.strength)})" if topic.strength else "")
        if not topic.descendants:
            return f"{name} (named concept only)"
        return f"{name} (with descendants)" if "descendants" in self._explicit and topic.domain != "drug" else name

    def _use(self, events: Events, days: int | None) -> str:
        """The days of use come first where they could be taken for one more limit on the records."""
        span = f"for the first {days} days of use" if days else "from first to last use"
        records = self.events(events, many=True)
        return f"to {records} {span}" if events.plain else f"{span} of {records}"

    def _limits(self, events: Events) -> str:
        tests = [attribute_words(test, quoted) for test in events.attributes if test.field != "source"]
        parts = [
            f"lasting {length_words(events.length)}" if events.length else "",
            f"({', '.join(dating_words(events.dating))})" if events.dating else "",
            f"with {', '.join(tests)}" if tests else "",
            f"with a washout of {events.washout} days" if events.washout is not None else "",
            f"ongoing on {events.ongoing}" if events.ongoing else "",
            f"at age {age_words(events.ages)}" if events.ages else "",
            period_words(events.period) if events.period else "",
            *(self._window(window, events) for window in events.windows),
            self.having(events.having) if events.having else "",
        ]
        return "".join(f" {part}" for part in parts if part)

    def having(self, criterion: Criterion) -> str:
        met = " and ".join(map(self.criterion, conjuncts(criterion)))
        return f"[where that record starts under observation, and they {met}]"

    def _window(self, window: Window, events: Events) -> str:
        anchor = self._anchor(window.anchor)
        if said := span_words(window):
            return f"{said} {anchor}"
        if window.span == "same-visit":
            if (events.length or self.on_a_visit) and isinstance(
                window.anchor, Index
            ):  # which is often that very visit
                return f"in the same visit as {anchor}"
            if all(topic.domain == "visit" for topic in events.topics):
                return f"carrying {anchor}"
            (topic, *others) = window.anchor.events.topics
            visit = topic.domain == "visit" and topic != DISCHARGE and not others
            simple = visit and window.anchor == Anchor(Events((topic,)), "any") and events.topics[0].domain in _NOUNS
            return f"made in {anchor}" if simple else f"in the same visit as {anchor}"
        if window.days is None:
            links = {"inside": "during", "covers": "still running at", "overlaps": "overlapping"}
            return f"{links[window.span or 'inside']} {anchor}"
        ended = window.anchor_date == "end" and window.anchor.events.topics != (DEATH,)
        anchor = f"the end of {anchor}" if ended else anchor
        return f"{'ending ' if window.record_date == 'end' else ''}{self._days(window.days)} {anchor}"

    def _days(self, limits: Range) -> str:
        low, high = limits.low, limits.high
        if low == high == 0:
            return "on the same day as"
        if (low is None or low < 0) and (high is None or high > 0):
            if low is not None and high == -low:
                return f"within {high} days before or after"
            before, after = (f"{abs(days)} days" if days else "any time" for days in (low, high))
            return f"from {before} before to {after} after"
        if low is not None and high is not None:
            return f"{low} to {high} days after" if low >= 0 else f"{-high} to {-low} days before"
        days, side = (low, "after") if low is not None else (-(high or 0), "before")
        if days > 1 or (days == 1 and "same_day" in self._explicit):
            return f"at least {days} days {side}"
        return side if days else f"on or {side}"

    def _anchor(self, anchor: Dated) -> str:
        if isinstance(anchor, Index):
            return "that record" if anchor.outer else "qualifying" if anchor.qualified else "entry"
        events = anchor.events
        if events == Events((DEATH,)):
            return "their death"
        if self.is_short(anchor):
            return f"{'any' if anchor.which == 'any' else f'their {anchor.which}'} {self.events(events)}"
        words = self.picked(events, {"first": "their earliest", "last": "their latest", "any": "any"}[anchor.which])
        if not self._lines:
            return f"({words})"
        if anchor not in self.dates:
            self.dates[anchor] = _letters(len(self.dates)), words
        return f"date {self.dates[anchor][0]}"

    def _when(self, at: When | None) -> str:
        if isinstance(at, Anchor | Index):
            return f"at {self._anchor(at)}"
        return {"end": "at the end of the data", "yearly": "in each calendar year"}.get(
            str(at), f"in the calendar year {at}"
        )


def _letters(number: int) -> str:
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("A") + number % 26)
