"""Rules for a set of records: "at least two diagnoses of asthma", "an HbA1c above 7"."""

from dataclasses import dataclass, field, replace
from typing import cast

from clues_core.cohort.grammar import amounts, periods, products
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.topics import DOMAINS, Topics, alternatives, narrow, topics
from clues_core.cohort.grammar.visits import is_tie, named_visit, reason, setting, shared_reason
from clues_core.records.definition import DISCHARGE, Anchor, Dated, Events, Has, Range, Topic, Unit, Which, Window
from clues_core.records.definition.events import Domain

VERB_DOMAINS = {
    "diagnosed": "condition", "suffer": "condition", "develop": "condition", "developing": "condition",
    "took": "drug", "prescribed": "drug", "take": "drug", "taking": "drug",
    "received": "treatment", "treated": "treatment", "started": "treatment", "starting": "treatment",
    "underwent": "procedure", "undergoing": "procedure", "tested": "measurement",
}  # fmt: skip
_NOTHING = Events(())
_KINDS = {word + end for word in ("condition", "disease", "drug", "medication", "medicine") for end in ("", "s")}


@dataclass(frozen=True)
class Reference(Anchor):
    """An anchor that the wording leaves partly unsaid ("afterwards", "at diagnosis"). A pass settles it."""

    events: Events = _NOTHING
    domain: str | None = None
    said: bool = False  # the wording says which record
    dated: bool = True  # the wording ties it to some record; "over 18" alone does not
    indefinite: bool = False  # "a stroke" could be any of them, where "their stroke" is the first
    optional: bool = False  # "prior stroke" is simply a stroke when there is nothing for it to precede
    index: bool = False  # the record that patients enter on, whichever that turns out to be
    history: bool = False  # "a history of", which is before the index if there is one
    naive: bool = False  # and which, of the index's own drug, is still before it


BASELINE = Reference(index=True)


@dataclass(frozen=True)
class Phrase:
    """Records as a phrase names them, before it is known whether they are counted, required or excluded."""

    events: Events
    count: Range | None = None
    apart: int = 0
    unit: Unit = "records"
    within: int = 0
    exposure: tuple[int, bool] | None = None  # days, and whether at a stretch
    noun: str | None = None  # "one" or "many", when a word such as "diagnoses" stands beside the term
    bare: bool = True  # nothing stands before the term, so it shares what stands before the list
    words: frozenset[str] = field(default=frozenset(), compare=False)  # those around the term, without its limits

    def limited(self, **changes: object) -> "Phrase":
        return replace(self, events=replace(self.events, **changes))  # type: ignore[arg-type]

    @property
    def required(self) -> Has:
        return Has(self.events, self.count or Range(1), self.apart, self.unit, self.within)

    @property
    def repeat(self) -> Anchor | None:
        """For "a second stroke", the first one."""
        first = Anchor(_such(self.events))
        return first if Window(first, Range(1)) in self.events.windows else None

    def timed(self, timing: Window) -> "Phrase":
        return self.limited(windows=(*self.events.windows, timing))


def _such(events: Events) -> Events:
    """A "second admission for asthma" follows the first for asthma."""
    stay = any(topic.domain == "visit" for topic in events.topics)
    return Events(events.topics, windows=tuple(filter(is_tie, events.windows)) * stay)


def before_or_after(c: Cursor, side: str, to: Dated) -> Window:
    edge = int(c.choices.pick("same_day") == "out")
    return Window(to, Range(edge) if side == "after" else Range(None, -edge))


@rule
def phrase(c: Cursor, hint: str | None, *, union: bool = False) -> Phrase | None:
    """The records, without time limits. With `union`, "A or B" is one set of records."""
    start = c.at
    c.take("<article>")
    after_article = c.at
    found = Phrase(
        _NOTHING, count=None if products.sees_strength(c) or (c.at > start and c.last == "the") else amounts.count(c)
    )
    a_repeat = c.last == "a" and not c.sees("repeat <nouns>") and c.take("repeat")
    different, again, latest = c.take("<different>"), a_repeat or c.take("<again>"), c.take("<last>")
    while (modified := _modifier(c, found)) is not None:
        found = modified
    if c.sees("<history>") and not found.events.windows:
        found = found.timed(before_or_after(c, "before", Reference(history=True)))
    if hint is None and (visit := named_visit(c, hint, union)) is not None:
        named = found.limited(topics=visit.topics, windows=(*found.events.windows, *visit.windows))
        named = lasting(c, named)
        return None if again or latest or different else replace(named, noun="many", bare=False)
    if (ended := _discontinuation(c)) is not None:
        ended = replace(found.events, topics=ended.topics, stopped=ended.stopped)
        return None if again or latest or different else replace(found, events=ended, noun="one", bare=False)
    core = _noun_first(c, hint, union) or _term_first(c, hint, union) or _whole_domain(c, start)
    if core is None:
        return None
    about, noun, term_at = core
    if found.exposure and any(topic.domain not in ("drug", "cohort") for topic in about):
        return None
    if c.last == "history" and not found.events.windows:
        found = found.timed(before_or_after(c, "before", Reference(history=True)))
    found = replace(
        found.limited(topics=about), noun=noun, bare=term_at == after_article, words=frozenset(c.since(start))
    )
    if all(topic.domain == "visit" and topic != DISCHARGE for topic in about):
        found = lasting(c, found)
        apart = found.count and c.sees("[,] <or> (a|an)")  # "2 ER visits or an admission" are counted each
        if tie := reason(c):
            found = lasting(c, found.timed(tie))
        elif about[0].name and not (found.events.length or apart) and (shared := shared_reason(c)):
            found = found.limited(topics=tuple(dict.fromkeys(about + shared[0]))).timed(shared[1])
    if all(topic.domain == "measurement" for topic in about):
        found = found.limited(value=amounts.threshold(c))
    picked = found.count or found.events.first or not c.choices.facts
    latest = latest or ("baseline" in found.words and about[0].domain == "measurement" and not picked)
    if (latest and about[0].domain == "measurement" and not found.count) or (found.events.value and found.events.first):
        which: Which = "last" if latest else "first"
        found = found.limited(first=False).timed(Window(Anchor(Events(about), which), Range(0, 0)))
    elif latest or (again and (found.count or found.events.first)):
        return None
    if again and not about[0].name and any(topic.domain == about[0].domain for topic in c.context.named):
        return None  # "a second prescription" is of the drug that was named
    if again and noun is None and about[0].domain == "drug":
        c.complaint = "Say “at least 2 different …” for another drug, or “a second prescription of …” for a repeat."
        return None
    if again:
        found = found.timed(Window(Anchor(_such(found.events)), Range(1)))
    return _counted(c, found, different=different)


def lasting(c: Cursor, stay: Phrase) -> Phrase:
    """A length is read only right after its stay, so that it cannot go to another."""
    days = None if stay.events.length else amounts.length(c)
    return stay.limited(length=days) if days else stay


class UnsaidGap(int):
    """Stands in for the gap of a discontinuation until the whole question is read."""


def stops(about: Topics, gap: int | None) -> Events:
    return Events(about, stopped=UnsaidGap() if gap is None else gap)


@rule
def _discontinuation(c: Cursor) -> Events | None:
    """ "discontinuation of metformin", "statin discontinuation"."""
    about = alternatives(c, "drug", "<or>") if c.term else None
    if not c.take("<discontinuation>" if about else "<discontinuation>|stopping|discontinuing"):
        return None
    if about is None and (c.take("of") or c.term):
        about = products.UNSAID_DRUG if c.take("<the_drug>") else alternatives(c, "drug", "<or>")
        if about is None:
            return None
    return stops(about or products.UNSAID_DRUG, products.stated_gap(c))


def _counted(c: Cursor, found: Phrase, *, different: bool) -> Phrase | None:
    """ "Two statins" and "three conditions" are different ones, where "two prescriptions" may be repeats."""
    about = found.events.topics
    if found.count in (None, Range(1), Range(0, 0)):
        return None if different else found
    whole = len(about) == 1 and not about[0].name and about[0].domain in DOMAINS
    drugs = all(topic.domain == "drug" and topic.name for topic in about)
    kinds = c.last in _KINDS if whole or found.noun else drugs
    if different and (whole or kinds):
        return replace(found, unit="kinds")
    unclear = (different and found.noun is None) or (kinds and (whole or drugs))
    if drugs and not different and c.choices.facts and len(about) == 1 and c.choices.facts.kin(about[0]).single:
        return found  # one ingredient has no kinds
    if unclear and c.choices.pick("counted", open=True) == "kinds":
        return replace(found, unit="kinds")
    return found


@rule
def _modifier(c: Cursor, found: Phrase) -> Phrase | None:
    if c.choices.facts and (c.last == "with" or "§rule" in c.since(0)) and c.take("known|established"):
        return found.timed(Window(Reference(history=True), Range(None, 0)))
    if c.take("<logged>|<comorbid>|separate"):
        return found
    if c.take("confirmed"):
        c.choices.pick("case_definition", open=True)
        return found
    if c.choices.facts and c.sees("new <visit>"):  # every stay is a new one
        c.advance()
        return found
    if c.take("<first>|<new>"):
        return found.limited(first=True)
    if (where := setting(c)) is not None:
        return found.timed(where)
    if c.sees("baseline") and c.take("baseline"):
        return found.timed(before_or_after(c, "before", BASELINE))
    if c.take("<several>"):
        return replace(found, count=Range(2))
    if c.take("<frequent>"):
        return replace(found, count=Range(int(c.choices.pick("frequent", open=True))))
    if c.take("<long_term>"):
        return replace(found, exposure=(int(c.choices.pick("long_term", open=True)), False))
    if c.take("recent"):
        return found.limited(period=periods.recently(c))
    if c.take("current"):
        return found.limited(ongoing=c.today)
    if c.last != "no" and c.take("<concurrent>"):
        return found.timed(Window(Reference(), None, "overlaps"))
    for side, pattern in (("before", "<prior>"), ("after", "<subsequent>")):
        if c.take(pattern):
            # In a list, "prior" is a history: it needs no other item to precede.
            listed = c.context.listed or c.context.excluding
            loose = Reference(optional=side == "before", history=side == "before" and listed)
            return found.timed(before_or_after(c, side, loose))
    return None


def _noun(c: Cursor) -> tuple[str | None, str | None]:
    """The domain and the number of a word such as "prescriptions"."""
    if (kind := c.which("nouns")) is not None:
        return kind, "many"
    kind = c.which("noun")
    return kind, "one" if kind else None


@rule
def _noun_first(c: Cursor, hint: str | None, union: bool) -> tuple[Topics, str | None, int] | None:
    kind, number = _noun(c)
    if kind is None:
        return None
    c.take("<noun_link> [a|an]|<logged> <noun_link>")
    if kind == "any":
        verb = c.which("verb") if c.sees("taking|using|undergoing|receiving") else None
        hint = VERB_DOMAINS.get(verb or "")
    at = c.at
    found = (alternatives if union else topics)(c, narrow(hint, kind))
    if found is None:
        return None
    if kind == "any":
        _noun(c)
    return found, number, at


@rule
def _term_first(c: Cursor, hint: str | None, union: bool) -> tuple[Topics, str | None, int] | None:
    at = c.at
    found = alternatives(c, hint, "<or>") if union else topics(c, hint)
    if found is None:
        return None
    _, number = _noun(c)
    return found, number or ("many" if found[0].domain in ("visit", "death") else None), at


@rule
def _whole_domain(c: Cursor, start: int) -> tuple[Topics, str | None, int] | None:
    """ "any procedure", "5 prescriptions": every record of a domain."""
    kind, number = _noun(c)
    led = kind is not None and c.since(start)[0] not in ("the", "their")
    if kind in (None, "any", "treatment") or not led or c.last == "use":
        return None
    if c.last == "surgery" or (c.sees("of|\\(") and not c.sees("<tally>|of any (kind|type)")):
        return None
    c.take("of any (kind|type)")
    return (Topic(cast("Domain", kind)),), number, -1
