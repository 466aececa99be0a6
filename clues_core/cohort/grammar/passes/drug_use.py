"""Whose drug is stopped and from when, and which other drugs "alone", "first-line" and "new user" rule out."""

from dataclasses import fields, replace
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.facts import Kin
from clues_core.cohort.grammar.courses import Persistent
from clues_core.cohort.grammar.events import BASELINE, Reference, UnsaidGap
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.products import UNSAID_DRUG, Placed
from clues_core.cohort.grammar.unread import Undated
from clues_core.cohort.plan import is_entry_event, normal, required_records
from clues_core.errors import Declined
from clues_core.records.definition import (
    DEATH,
    Anchor,
    Criterion,
    Events,
    Has,
    Not,
    Observed,
    Range,
    Rate,
    Share,
    Summary,
    Survival,
    Topic,
    Window,
    all_of,
    conjuncts,
    find,
    rewrite,
)


def _rewritten(d: Draft, change: Any) -> Draft:
    cohort, measure, strata, windows = rewrite((d.cohort, d.measure, d.strata, d.windows), change)
    return replace(d, cohort=all_of(cohort), measure=measure, strata=strata, windows=windows)


def _stops(node: Any) -> list[Events]:
    return [events for events in find(node, Events) if events.stopped is not None]


def _uses(d: Draft) -> list[Events]:
    """The drugs that everybody in the cohort took."""
    required = required_records(d.cohort)
    return [e for e in required if e.stopped is None and all(t.domain == "drug" and t.name for t in e.topics)]


def users_who_stop(d: Draft, choices: Choices) -> Draft:
    """Only a user can stop a drug, or fail to."""

    def named(part: Any) -> Any:
        if not isinstance(part, Events) or part.stopped is None:
            return part
        if isinstance(part.stopped, UnsaidGap):
            part = replace(part, stopped=int(choices.pick("gap", open=True)) if d.gap is None else d.gap)
        if part.topics != UNSAID_DRUG:
            return part
        dating = [
            a.events for a in find((d.measure, d.windows), Anchor) if a.events.stopped is None and a.events.topics
        ]
        named = _uses(d) or [events for events in dating if events.topics[0].domain == "drug"]
        if len(drugs := {events.topics for events in named}) != 1:
            raise Declined("Say which drug is stopped, as in “discontinuation of metformin”.")
        return replace(part, topics=drugs.pop())

    if d.gap is not None and isinstance(d.measure, Rate) and not (d.ends or d.windows or _stops(d.measure)):
        d = replace(d, ends=("treatment",))
    treated = "treatment" in d.ends or (isinstance(d.measure, Rate) and any(w.span == "inside" for w in d.windows))
    if (
        d.gap is not None
        and not treated
        and not any(isinstance(e.stopped, UnsaidGap) for e in _stops((d.cohort, d.measure)))
    ):
        raise Undated("A gap says when a drug counts as stopped. Ask about discontinuation or persistence.")
    d = _rewritten(d, named)
    if isinstance(d.measure, Summary) and not d.measure.statistics and _stops(d.measure):
        d = d.with_measure(statistics=("median",))
    open_ended = (d.measure, *find(d.cohort, Not), *find(d.cohort, Persistent)) if choices.facts else ()
    for topics in dict.fromkeys(events.topics for events in _stops(open_ended)):
        if not any(_bare(use.topics) == _bare(topics) for use in _uses(d)):
            d = replace(d, cohort=all_of(d.cohort, Has(Events(topics, windows=_from_the_event(d, choices)))))
    return d


def _from_the_event(d: Draft, choices: Choices) -> tuple[Window, ...]:
    """Those with an MI who are "still on" a drug a year later took it from the MI on."""
    required = required_records(d.cohort)
    if (
        not (choices.facts and isinstance(d.numerator, Persistent))
        or len(required) != 1
        or any(find(required[0], Reference))
    ):
        return ()
    (event,) = required
    sudden = event.topics[0].domain == "procedure" or choices.facts.course(event.topics).acute
    return (Window(Anchor(event), Range(0)),) if sudden else ()


def _start(d: Draft, stop: Events) -> Anchor:
    """When the drug was started: the cohort's own record of it, if it has one."""
    use = next((e for e in _uses(d) if _bare(e.topics) == _bare(stop.topics)), Events(stop.topics))
    if use.first or use.ongoing:
        use = Events(use.topics)
    if any(find(use, Reference)):
        raise Declined("It is unclear when the drug was started. Say “patients who started …”.")
    return normal(Anchor(use))


def _means_start(at: object, stop: Events) -> bool:
    if not isinstance(at, Reference) or at.which != "first":
        return False
    return at.events == Events(stop.topics) if at.events.topics else at.domain in (None, "drug", "treatment")


def time_to_stop(d: Draft, choices: Choices) -> Draft:
    """Time on a drug runs from its start, and those who are still on it when they leave are censored."""
    m = d.measure
    if isinstance(m, Summary) and m.quantity == "time-to" and m.events and _stops(m.events) and choices.facts:
        if set(m.statistics) - {"median"} or not isinstance(m.at, Anchor):
            raise Declined(
                "Some patients are still on the drug when their records end, so only a median can be estimated. "
                "Ask for the median time to discontinuation, or for persistence at one year."
            )
        m = Survival(m.at, m.events, median=True)
    if isinstance(m, Summary) and (m.quantity, m.statistics) == ("time-to", ("median",)) and choices.facts:
        dying = m.events == Events((DEATH,)) and DEATH not in find(d.cohort, Topic)
        m = Survival(m.at, median=True) if dying and isinstance(m.at, Anchor) else m  # the living count too
    stop = m.outcome if isinstance(m, Survival) else m.events if isinstance(m, Rate) else None
    if isinstance(m, Survival | Rate) and stop and stop.stopped is not None and choices.facts:
        start = m.start or (None if d.windows else Reference())
        m = replace(m, start=_start(d, stop)) if _means_start(start, stop) else m
    return replace(d, measure=m)


def refills_from_start(d: Draft, choices: Choices) -> Draft:
    """The "two prescriptions in the first 6 months" of new users include the one that they start on."""
    index = d.index

    def change(part: Any) -> Any:
        own = isinstance(part, Has) and index and part.events.topics == index.topics and (part.count.low or 0) > 1
        if not own or [window.anchor for window in part.events.windows] != [Reference()]:
            return part
        return replace(part, events=replace(part.events, windows=(replace(part.events.windows[0], anchor=BASELINE),)))

    return d.rewritten(change) if choices.facts and index and is_entry_event(index) else d


def count_from_start(d: Draft, choices: Choices) -> Draft:
    """In "stopped within 6 months", the months run from the start of the drug, or from another event named."""

    def from_start(window: Window, stop: Events) -> bool:
        if not (window.days and _means_start(window.anchor, stop)):
            return False
        others = [e for e in required_records(d.cohort) if _bare(e.topics) != _bare(stop.topics)]
        if window.anchor != Reference() or not others:
            return True
        sudden = any(is_entry_event(e) or (choices.facts and choices.facts.course(e.topics).acute) for e in others)
        started = any(is_entry_event(use) and use.topics == stop.topics for use in _uses(d))
        records = required_records(d.cohort)  # "stopped within 6 months and had a stroke"
        named_later = stop in records and all(records.index(e) > records.index(stop) for e in others)
        order = ("other", "start") if sudden and not (started or named_later) else None
        return choices.pick("stop_from", open=True, among=order) == "start"

    def dated(part: Any) -> Any:
        if not isinstance(part, Events) or part.stopped is None:
            return part
        windows = (replace(w, anchor=_start(d, part)) if from_start(w, part) else w for w in part.windows)
        return replace(part, windows=tuple(windows))

    d = _rewritten(d, dated)
    case = d.numerator
    at_risk = type(case) is Has and case.events.stopped is not None and d.share in ("patients", "event")
    return replace(d, share="risk") if at_risk else d


def persist(d: Draft, choices: Choices) -> Draft:
    """Those who leave before the day cannot be seen to persist, so they are censored or left out."""

    def spelt_out(part: Any) -> Any:
        if not isinstance(part, Persistent):
            return part
        stop, start = part.events, part.events.windows[0].anchor
        supply = Window(start, Range(part.days), record_date="end")
        covered = Has(Events(stop.topics, windows=(supply,)))
        return all_of(Not(Has(stop)), covered, Observed(start, after=part.days))

    case = d.numerator
    if isinstance(case, Persistent) and isinstance(d.measure, Share):
        (window, *others), stop = case.events.windows, replace(case.events, windows=())
        if others or stop.period or not window.days:
            raise Declined("Put the limit on those who start, as in “among patients who started metformin in 2020”.")
        how = choices.pick("persistence", open=True)
        if how == "censored":
            d = replace(d, measure=Survival(window.anchor, stop, window.days.high), share="", start_said=True)
        elif how == "followed":
            d = replace(d, cohort=all_of(d.cohort, Observed(window.anchor, after=case.days)))
    return _rewritten(d, spelt_out)


def _bare(topics: tuple[Topic, ...]) -> tuple[Topic, ...]:
    return tuple(Topic(**{f.name: getattr(topic, f.name) for f in fields(Topic)}) for topic in topics)


def _kin(topic: Topic, choices: Choices) -> Kin:
    return choices.facts.kin(topic) if choices.facts else Kin()


def other_drugs(d: Draft, choices: Choices) -> Draft:
    """ "Alone" and "first-line" are said against the other drugs for the same illness, which are then named."""
    placed: set[Topic] = set()

    def spelt_out(part: Any) -> Any:
        topic = part.events.topics[0] if isinstance(part, Has) and part.events.stopped is None else None
        if not isinstance(topic, Placed) or len(part.events.topics) > 1:
            return part
        placed.add(topic)
        if choices.facts and not topic.first_line and _is_defined(part, d):
            raise Undated("Say either “alone”, or which drugs are ruled out.")
        use = replace(part.events, topics=_bare((topic,)))
        if topic.first_line:  # most often it starts on the day of the diagnosis
            use = replace(
                use, windows=tuple(replace(w, days=Range(0)) if w.days == Range(1) else w for w in use.windows)
            )
        rule = _none_before(use, choices) if topic.first_line else _none_beside(use, d, choices)
        return all_of(*(Has(Events((illness,))) for illness in topic.reason), replace(part, events=use), rule)

    def bare(part: Any) -> Any:
        return _bare((part,))[0] if isinstance(part, Placed) and part in placed else part

    d = _rewritten(_rewritten(d, spelt_out), bare)
    d = replace(d, cohort=all_of(*conjuncts(d.cohort)))  # or the drug would be passed over as the index
    if any(find((d.cohort, d.measure, d.strata, d.windows), Placed)):
        raise Declined("Say “alone” or “first-line” of patients and one drug, as in “patients on metformin alone”.")
    return d


def _is_defined(use: Has, d: Draft) -> bool:
    """Whether the words after "alone" name the drugs that it rules out."""
    items = (*conjuncts(d.cohort), *conjuncts(d.numerator))
    after = items[items.index(use) + 1 :][:1] if use in items else ()
    ruled_out = [has.events for item in after if isinstance(item, Not) for has in find(item, Has)]
    return any(e.topics[0].domain == "drug" and all(w.span == "overlaps" for w in e.windows) for e in ruled_out)


def _none_before(use: Events, choices: Choices) -> Criterion:
    others = _kin(use.topics[0], choices).alternatives
    if not others:
        raise Declined(
            f"It is not known which other drugs could come before {use.topics[0].name}. "
            "Name them, as in “started metformin with no prior glipizide or insulin”."
        )
    edge = 0 if choices.pick("first_line", open=True) == "sole" else -1
    return Not(Has(Events(others, windows=(Window(normal(Anchor(use)), Range(None, edge)),))))


def _none_beside(use: Events, d: Draft, choices: Choices) -> Criterion:
    kin = _kin(use.topics[0], choices)
    # What patients take later must not decide whether they are followed.
    starts = d.follows or any(is_entry_event(e) and e.topics == use.topics for e in (use, *required_records(d.cohort)))
    options = (["start", "never"] if starts else ["never", "overlap"]) if kin.alternatives else []
    options += ["any"] * (kin.single and not starts)
    then = Events(kin.alternatives) if starts else replace(use, topics=kin.alternatives)
    if not options:
        raise Declined(
            f"It is not known which other drugs would be taken in place of {use.topics[0].name}. "
            "Name them, as in “took metformin but never glipizide or insulin”."
        )
    labels = {
        "never": "No other drug for the same illness" + (", ever" if then.plain else " in that time"),
        "overlap": "None for the same illness at the same time as it",
        "start": "None for the same illness during its first prescription",
        "any": "No other drug of any kind",
    }
    how = choices.pick("alone", open=True, among={option: labels[option] for option in options})
    if how == "any":
        return Not(Has(replace(use, topics=UNSAID_DRUG), Range(2), unit="kinds"))
    if how == "never":
        return Not(Has(then))
    beside = Window(normal(Anchor(use, "first" if how == "start" else "any")), None, "overlaps")
    return Not(Has(Events(kin.alternatives, windows=(beside,))))


def first_as_new(d: Draft, choices: Choices) -> Draft:
    """For new users, "their first prescription" is the one that makes them new, and need not be the first ever."""
    new = [use for use in _uses(d) if use.washout is not None and not use.windows]
    if not choices.facts or len(new) != 1:
        return d
    first = Events(new[0].topics)
    d = replace(d, cohort=all_of(*(item for item in conjuncts(d.cohort) if item != Has(first))))
    return _rewritten(d, lambda part: Anchor(new[0]) if part == Anchor(first) else part)


def not_its_own_past(d: Draft, choices: Choices) -> Draft:
    """In "an anticoagulant in the year before starting apixaban", that first apixaban must not count."""
    if not (facts := choices.facts):
        return d

    def short(window: Window, events: Events) -> Window:
        days, own = window.days, window.anchor.events.topics
        if not (days and days.high == 0 and (days.low or 0) < 0) or own == events.topics:
            return window
        pairs = ((a, b) for a in events.topics for b in own if a.domain == b.domain == "drug")
        return (
            replace(window, days=Range(days.low, -1))
            if any(not a.name or facts.holds(a, b) for a, b in pairs)
            else window
        )

    def change(part: Any) -> Any:
        if not (isinstance(part, Events) and part.windows):
            return part
        return replace(part, windows=tuple(short(window, part) for window in part.windows))

    return _rewritten(d, change)


def class_washout(d: Draft, choices: Choices) -> Draft:
    """A new user of one statin may just have come off another."""
    new = [use for use in _uses(d) if use.washout is not None or (use.first and "washout" in choices.made)]
    if len(new) != 1 or len(new[0].topics) != 1:
        return d
    use, (topic,) = new[0], new[0].topics
    wider = [replace(topic, strength=None)] * bool(topic.strength) + list(_kin(topic, choices).classes)
    excluded = {t for item in conjuncts(d.cohort) if isinstance(item, Not) for t in find(item, Topic)}
    if not wider or excluded & set(wider) or use.washout == 0:
        return d
    labels = {t.name: f"Any use of {t.name}" for t in wider}
    labels = labels | {"drug": "That strength only"} if topic.strength else {"drug": "That drug only"} | labels
    picked = choices.pick("washout_of", open=True, among=labels)
    before = Window(normal(Anchor(use)), Range(-use.washout if use.washout else None, -1))
    rules = [Not(Has(Events((t,), windows=(before,)))) for t in wider if t.name == picked]
    return replace(d, cohort=all_of(d.cohort, *rules))


def starting_dose(d: Draft, choices: Choices) -> Draft:
    """Those who start on a daily dose have it on the drug's first day. Those who reach it later did not start on it."""

    def change(part: Any) -> Any:
        starts = isinstance(part, Events) and (part.first or part.washout is not None)
        if not starts or not any(topic.daily or (topic.strength and part.first) for topic in part.topics):
            return part
        any_dose = Events(tuple(replace(topic, strength=None) for topic in part.topics), washout=part.washout)
        start = Window(Anchor(any_dose, "first" if part.first else "any"), Range(0, 0))
        return replace(part, first=False, washout=None, windows=tuple(dict.fromkeys((*part.windows, start))))

    return _rewritten(d, change) if choices.facts else d
