"""Settles what "afterwards", "at diagnosis" and a bare "over 18" refer to."""

from collections.abc import Sequence
from dataclasses import replace

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.unread import Undated
from clues_core.cohort.plan import is_entry_event, normal
from clues_core.errors import Declined
from clues_core.records.definition import (
    DEATH,
    Anchor,
    Criterion,
    Dated,
    Events,
    Period,
    Range,
    Topic,
    When,
    Which,
    Window,
    find,
    rewrite,
)

_FITS = {"condition": ("condition", "observation", "code"), "treatment": ("drug", "procedure")}


def limited(events: Events, period: Period | None, windows: Sequence[Window]) -> Events:
    if period and events.period not in (None, period):
        raise Declined("The question gives two periods for the same records. Keep one.")
    own = [w for w in events.windows if w.days == Range(0, 0) and w.anchor.events.topics == events.topics]
    if own and own == list(events.windows) and (period or windows):  # "the last value" is the last in that time
        among = limited(own[0].anchor.events, period, windows)
        return replace(events, windows=(replace(own[0], anchor=Anchor(among, own[0].anchor.which)),))
    stated = any(window.days and (window.days.high or 0) < 0 and window.anchor.events.topics for window in windows)
    kept = (w for w in events.windows if not (stated and getattr(w.anchor, "optional", False)))  # "already"
    return replace(events, period=period or events.period, windows=(*kept, *windows))


def _differs(one: Events, other: Events) -> bool:
    return one.topics != other.topics or (one.stopped is not None and other.stopped is None)


def _is_later(events: Events | None) -> bool:
    """In "A, later B, and later C", C follows B."""
    return bool(events) and Window(Reference(), Range(1)) in events.windows  # type: ignore[union-attr]


def _is_history(events: Events, required: Sequence[Events]) -> bool:
    """An illness at any time before another one that the patients have."""
    before = [w.anchor.events for w in events.windows if w.days in (Range(None, -1), Range(None, 0))]
    return any(all(e.topics[0].domain == "condition" for e in (events, later)) for later in before if later in required)


def name_of(events: Events) -> str:
    return " or ".join(t.name or (t.codes[0][0] if t.codes else t.domain) for t in events.topics)


class References:
    """Resolves references against the records that the question requires."""

    def __init__(
        self, required: Sequence[Events], choices: Choices, index: Events | None = None, *, counts: bool = False
    ) -> None:
        self._choices, self._index, self._counts = choices, index, counts
        self._settled: dict[Events, Events] = {}
        self._raw = list(required)
        for events in sorted(self._raw, key=lambda events: events != index):
            self._settled[events] = self._events(events)

    @property
    def required(self) -> list[Events]:
        return [self._settled[events] for events in self._raw]

    def windows(self, node: Criterion) -> Criterion:
        """The criterion with the references inside its records settled."""
        return rewrite(node, lambda part: self.events(part) if isinstance(part, Events) else part)

    def events(self, events: Events) -> Events:
        return self._settled.get(events) or self._events(events)

    def _events(self, events: Events) -> Events:
        windows = []
        for timing in events.windows:
            anchor = timing.anchor
            if isinstance(anchor, Reference):
                others = self._candidates(anchor, besides=events)
                if timing.span == "overlaps":  # a drug is taken "at the same time" as a drug, and not as an illness
                    others.sort(key=lambda other: not other.topics[0].domain == events.topics[0].domain == "drug")
                if timing.days == Range(0, 0) and anchor == Reference() and (last := self._named_with(events)):
                    others.sort(key=lambda other: other.topics != last.topics)
                if anchor.optional and not others:
                    continue
                if not others and timing.days and timing.days.high in (0, -1):  # "died, and had cancer beforehand"
                    others = [e for e in self._raw if e.topics == (DEATH,) and e != events and not e.windows]
                if not others and (own := self._dated_kin(events, timing)):
                    windows.append(own)
                    continue
                meant = self._choose(anchor, others)
                if timing.span == "inside" and meant.washout is not None and not anchor.said:  # "while on it"
                    meant = Events(meant.topics)
                anchor = normal(Anchor(meant, self._which(anchor, meant, timing, events)))
            windows.append(replace(timing, anchor=anchor))
        return replace(events, windows=tuple(dict.fromkeys(windows)))

    def _named_with(self, events: Events) -> Events | None:
        """In "began A and B on the same day", the day is that of A, whatever the index is."""
        at = self._raw.index(events) if self._choices.facts and events in self._raw else 0
        return next((e for e in self._raw[at - 1 : at] if e.topics[0].domain == events.topics[0].domain), None)

    def _dated_kin(self, events: Events, timing: Window) -> Window | None:
        """ "An MI in 2017 and no MI in the five years before" is counted from that MI, which is itself left out."""
        own = [e for e in self._raw if e.period and e == Events(events.topics, period=e.period)]
        days = timing.days
        if not (self._choices.facts and len(own) == 1 and days) or None in (days.low, days.high):
            return None
        apart = Range(days.low, -1) if days.high == 0 else Range(1, days.high) if days.low == 0 else None
        return replace(timing, anchor=Anchor(own[0]), days=apart) if apart else None

    def _which(self, reference: Reference, meant: Events, timing: Window, events: Events) -> Which:
        window = timing.days
        if reference.said or reference.index:
            return reference.which
        # "While taking" and "on the day of a visit" mean any exposure or visit, not just the first.
        if timing.span != "covers" and (window is None or (window == Range(0, 0) and reference.indefinite)):
            return "any"
        short = window is not None and window.low is not None and window.high is not None
        unsaid = short and (reference.indefinite or not (reference.events.topics or reference.domain))
        # Records of one year seldom follow the first-ever one.
        dated = self._choices.facts and (events.period or reference.events.period)
        order = ("any", "first") if dated and short and reference.indefinite else None
        one_day = self._choices.facts and window == Range(0, 0) and not (reference.events.topics or meant.first)
        if short and self._counts and events in self._raw and (one_day or self._recurs(meant, reference, events)):
            unsaid, order = True, ("any", "first")  # those who died of flu need not have died of their first
        return "any" if self._choices.pick("index", open=unsaid, among=order) == "any" else "first"

    def _recurs(self, meant: Events, reference: Reference, events: Events) -> bool:
        facts, domain = self._choices.facts, meant.topics[0].domain
        if (
            not (facts and meant.topics[0].name)
            or meant.first
            or meant.washout is not None
            or (meant.topics == events.topics and not (domain == "visit" and reference.indefinite))
        ):
            return False
        if domain == "condition":
            return facts.course(meant.topics).acute
        each = domain == "measurement" or (domain == "drug" and meant.stopped is None)
        return domain == "visit" or (reference.indefinite and (each or bool(events.value)))

    def _candidates(self, reference: Reference, besides: Events | None = None) -> list[Events]:
        """What the reference can mean, likeliest first: for a record, the nearest one named before it."""
        raw = self._raw
        if reference.index:
            return [self._settled.get(self._index, self._index)] if self._index and besides != self._index else []
        if besides in raw:
            at = raw.index(besides)
            raw = raw[:at][::-1] + raw[at + 1 :]
        in_turn = self._choices.facts and besides in self._raw and raw and _is_later(besides) and _is_later(raw[0])
        if self._index and not in_turn and (self._choices.facts or is_entry_event(self._index)):
            raw = sorted(raw, key=lambda events: events != self._index)
        # Of those with an illness who "received A without any earlier B", B is not before the illness.
        ill = self._choices.facts and self._index and self._index.plain and self._index.topics[0].domain == "condition"
        drugs = besides and all(e.topics[0].domain == "drug" for e in (besides, *self._raw[-1:]))
        if ill and drugs and reference.optional and besides not in self._raw and self._raw[-1].plain:
            raw = [self._raw[-1], *raw]
        usable = [self._settled.get(e, e) for e in raw if besides is None or _differs(e, besides)]
        usable = [e for e in usable if not any(find(e, Reference))]
        if reference.events.topics:
            same = [e for e in usable if e.topics == reference.events.topics and not reference.events.value]
            if reference.events == Events((Topic("visit"),)) and not reference.indefinite:  # "the visit"
                same = same or [e for e in usable if all(topic.domain == "visit" for topic in e.topics)]
            same = [
                e for e in same if e.stopped == reference.events.stopped and reference.events.length in (None, e.length)
            ]
            same = [e for e in same if set(reference.events.windows) <= set(e.windows)]
            return same[:1] or [reference.events]
        domains = _FITS.get(reference.domain or "", (reference.domain, "code"))
        fitting = [e for e in usable if reference.domain in (None, "any") or e.topics[0].domain in domains]
        entered = self._index and is_entry_event(self._index)
        if reference.said and reference.domain is None and besides and self._choices.facts and not entered:  # "one"
            fitting.sort(key=lambda e: e.topics[0].domain != besides.topics[0].domain)
        if reference.said and reference.which == "first":
            fitting = [Events(e.topics, e.value) for e in fitting]
        return list(
            dict.fromkeys(e for e in fitting if e.topics != (DEATH,) or (reference.domain is None and besides is None))
        )

    def _choose(self, reference: Reference, candidates: list[Events]) -> Events:
        if not candidates:
            what = f"a {reference.domain} record" if reference.domain else "an event"
            raise Undated(
                f"The question refers to the date of {what}, but does not say which. Name it, as in "
                "“within 30 days after their first stroke”."
            )
        named = {name_of(events): events for events in reversed(candidates)}
        order = list(dict.fromkeys(map(name_of, candidates)))
        chosen = candidates[0]
        if len(order) > 1:
            chosen = named[self._choices.pick("reference", open=reference.dated, among={name: name for name in order})]
        period = reference.events.period
        return chosen if period == chosen.period else limited(chosen, period, [])

    def anchor(self, anchor: Dated, which: str = "first", *, last: bool = False) -> Dated:
        """The record meant; with `last`, the one named last is the likeliest."""
        if not isinstance(anchor, Reference):
            return normal(anchor) if isinstance(anchor, Anchor) else anchor
        candidates = self._candidates(anchor)
        if self._choices.facts and not (anchor.dated or last):  # nobody means the age at a history
            candidates = sorted(candidates, key=lambda events: _is_history(events, self.required))
        if (facts := self._choices.facts) and last and any(one.washout is not None for one in candidates):
            candidates = sorted(candidates, key=lambda one: not (one.plain and facts.course(one.topics).chronic))
        events = self._choose(anchor, candidates[::-1] if last else candidates)
        return normal(Anchor(events, anchor.which if anchor.said or anchor.index else which))  # type: ignore[arg-type]

    def age_date(self, at: When, *, once: bool = False, now: bool = True) -> When:
        """When an age is taken. With `once`, each patient has one age. Without `now`, nobody means today's age."""
        if not isinstance(at, Reference):
            return normal(at) if isinstance(at, Anchor) else at
        if not at.dated and not self._candidates(at):
            return "end"
        if at.said or at.index:
            return self.anchor(at)
        options = ["first", *([] if once else ["any"]), *([] if at.dated or not now else ["end"])]
        noted = all(events.topics[0].domain == "observation" for events in self._candidates(at))  # "smokers over 40"
        noted = noted or self._choices.says("(are|is) [aged] (<compare>|<age_compare>|between) §number")
        options.sort(key=lambda option: not (option == "end" and noted and self._choices.facts))
        picked = self._choices.pick("age_at", open=True, among=options) if len(options) > 1 else "first"
        return "end" if picked == "end" else self.anchor(at, picked)
