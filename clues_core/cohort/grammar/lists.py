"""Lists of records and of criteria: how "and", "or", commas and shared limits combine them."""

from dataclasses import replace
from itertools import pairwise

from clues_core.cohort.grammar import amounts
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.events import Phrase, Reference, phrase
from clues_core.cohort.grammar.timing import limits
from clues_core.cohort.grammar.topics import DOMAINS, Topics, alternatives
from clues_core.cohort.grammar.unread import TWO_AT_A_TIME
from clues_core.errors import Declined
from clues_core.records.definition import (
    Anchor,
    AnyOf,
    Criterion,
    Events,
    Exposed,
    Has,
    Range,
    Topic,
    Window,
    all_of,
    any_of,
    negate,
)


def combine(c: Cursor, items: list[Criterion], links: list[str], tight: str = "") -> Criterion:
    """Joins items by the "and" or "or" between each pair. Where both occur, the grouping is the user's to decide."""
    if len(set(links)) < 2:
        return any_of(*items) if "or" in links else all_of(*items)
    tight = tight or c.choices.pick("grouping", open=True)
    runs = [[items[0]]]
    for link, item in zip(links, items[1:], strict=True):
        if link == tight:
            runs[-1].append(item)
        else:
            runs.append([item])
    inner, outer = (any_of, all_of) if tight == "or" else (all_of, any_of)
    return outer(*(inner(*run) for run in runs))


def settle_commas(c: Cursor, links: list[str]) -> list[str]:
    """A comma means the next "and" or "or" in the list."""
    settled: list[str] = []
    for link in reversed(links):
        if link == ",":
            link = settled[-1] if settled else {"all": "and", "any": "or"}[c.choices.pick("list", open=True)]
        settled.append(link)
    return settled[::-1]


@rule
def several_of(c: Cursor, hint: str | None) -> list[Phrase] | None:
    """ "any of the following: A, B and C" as one phrase; see `at_least_of` for more than one."""
    if not c.take("(any|either|at least one|at least 1|one or more|one) <of_these>"):
        return None
    found = alternatives(c, hint, "[,] (<or>|and)|,")
    return [limits(c, Phrase(Events(found)))] if found else None


@rule
def at_least_of(c: Cursor, hint: str | None) -> tuple[int, list[Phrase]] | None:
    count = amounts.count(c)
    found = alternatives(c, hint, "[,] (<or>|and)|,") if count and c.take("<of_these>") else None
    if not count or not found or count.high is not None or not count.low or not 1 < count.low <= len(found):
        return None
    shared = limits(c, Phrase(Events(found)))
    return count.low, [shared.limited(topics=(topic,)) for topic in found]


class RecordList:
    """The objects of one verb, and the links between them."""

    def __init__(self, phrases: list[Phrase], links: list[str], at_least: int = 0, grouping: str = "") -> None:
        self.phrases, self.links, self.at_least, self.grouping = phrases, links, at_least, grouping

    def criterion(self, c: Cursor, *, negated: bool) -> Criterion:
        items = [_required(c, found) for found in self.phrases]
        if self.at_least:
            whole: Criterion = AnyOf(tuple(items), self.at_least)
        elif (negated or c.context.excluding) and set(self.links) == {"and"} and self.grouping != "both":
            whole = any_of(*items) if c.choices.pick("negation", open=True) == "neither" else all_of(*items)
        else:
            whole = combine(c, items, self.links, self.grouping)
        return negate(whole) if negated else whole


def _required(c: Cursor, found: Phrase) -> Criterion:
    events = found.events
    if found.exposure:
        return Exposed(events, *found.exposure)
    if found.count and not found.count.low:
        return negate(replace(found, count=Range((found.count.high or 0) + 1)).required)
    diagnosis = all(t.domain == "condition" and t.name for t in events.topics) and not (events.first or events.windows)
    if found.count is None and diagnosis and c.choices.pick("case_definition") == "two":
        return Has(events, Range(2))
    return found.required


@rule
def record_list(c: Cursor, hint: str | None, *, time: bool = True) -> RecordList | None:
    if (counted := at_least_of(c, hint)) is not None:
        return RecordList(counted[1], [], counted[0])
    if (listed := several_of(c, hint)) is not None:
        return RecordList(listed, [])
    start = c.at
    grouping = "both" if c.take("both") else "either" if c.take("either") else ""
    first = phrase(c, hint)
    if first is None:
        return None
    heads, wholes, links = [first], [limits(c, first, time=time)], []
    while (item := _next_item(c, hint, wholes[-1], time)) is not None:
        links.append(item[0])
        heads.append(item[1])
        wholes.append(item[2])
    if any(w.count and w.exposure for w in wholes):
        return None
    links = settle_commas(c, ["or"] * len(links) if grouping == "either" and set(links) == {","} else links)
    if links.count("and") > 1 and Window(Reference(), None, "overlaps") in wholes[-1].events.windows:
        raise Declined(TWO_AT_A_TIME)
    if len(set(links)) > 1:
        grouping = _tighter(c, grouping, c.since(start), [head.events.topics for head in heads])
    return _merged(c, heads, wholes, links, grouping)


def _tighter(c: Cursor, lead: str, words: list[str], terms: list[Topics]) -> str:
    """Whether "and" or "or" joins first in a list that has both."""
    if "either" in words:
        return "or"
    if len(set(terms)) < len(terms) and lead == "both":
        return "and"
    and_first = lead == "both" or ((",", "or") in pairwise(words) and words.count(",") == 1)
    return c.choices.pick("grouping", open=True, among=("and", "or") if and_first else None)


@rule
def _next_item(c: Cursor, hint: str | None, previous: Phrase, time: bool) -> tuple[str, Phrase, Phrase] | None:
    comma = c.take(",")
    link = (
        "or"
        if c.take("(<or>|nor) [either]")
        else "and"
        if c.take("(and|&|plus|as well as|(along|together) with) [either|also]")
        else ""
    )
    head = phrase(c, hint) if link or comma else None
    if head is None or c.sees("<patients>|<users>"):
        return None
    windows = previous.events.windows
    whole = limits(c, head, time=time)
    if link != "or" and windows and windows[-1].anchor.events.topics and whole == head and head.bare:
        c.complaint = "It is unclear whether the last term is part of the time limit. Give it a verb of its own."
        return None
    return link or ",", head, whole


def _merged(c: Cursor, heads: list[Phrase], wholes: list[Phrase], links: list[str], grouping: str) -> RecordList:
    """Spreads what stands before and after a list over its items, and makes one set of "A or B"."""
    phrases = list(wholes)
    for i in reversed(range(len(phrases) - 1)):  # "an inpatient diagnosis or two outpatient diagnoses of asthma"
        named = heads[i + 1].events.topics
        if heads[i].events.topics == (Topic(named[0].domain),) and heads[i + 1].noun and heads[i].events.windows:
            heads[i], wholes[i] = heads[i].limited(topics=named), wholes[i].limited(topics=named)
            phrases[i] = wholes[i]
    for i in range(1, len(phrases)):
        lead = heads[i - 1]
        if heads[i].bare and not lead.bare and _alike(lead, heads[i]):
            prefix = replace(lead.events, topics=heads[i].events.topics, value=heads[i].events.value)
            prefix = replace(prefix, length=heads[i].events.length)
            # In "a second stroke or MI", each follows its own first.
            own, theirs = Events(lead.events.topics), Events(prefix.topics)
            windows = (
                replace(t, anchor=replace(t.anchor, events=theirs))
                if isinstance(t.anchor, Anchor) and t.anchor.events == own
                else t
                for t in prefix.windows
            )
            prefix = replace(prefix, windows=tuple(windows))
            heads[i] = replace(lead, events=prefix)
            phrases[i] = _with_limits(heads[i], wholes[i])
        elif not wholes[i].events.windows and (shared := _time_shared(lead, links[i - 1], heads[i])):
            heads[i] = replace(shared, bare=False)
            phrases[i] = _with_limits(heads[i], wholes[i])
    last = wholes[-1]
    sides = [w.days for w in last.events.windows if w not in heads[-1].events.windows]
    both = grouping == "both" and sides in ([Range(None, -1)], [Range(1)])  # "both A and B beforehand"
    for i in reversed(range(len(phrases) - 1)):
        unlimited = _with_limits(heads[i], wholes[i]) == heads[i]
        if not unlimited or not (both or _spreads(c, links[i], phrases[i], phrases[-1], heads[-1])):
            break
        phrases[i] = _with_limits(
            phrases[i],
            replace(last, count=None if last.count == heads[-1].count else last.count),
            skip=heads[-1].events,
        )
    if grouping == "and":
        return RecordList(phrases, links, grouping=grouping)
    kept, kept_links = [phrases[0]], []
    for link, (before, item) in zip(links, pairwise(phrases), strict=True):
        whole_domain = any(not t.name and t.domain in DOMAINS for t in item.events.topics + before.events.topics)
        same = item.limited(topics=before.events.topics)
        if link == "or" and not whole_domain and (same.required, same.exposure) == (before.required, before.exposure):
            kept[-1] = kept[-1].limited(topics=tuple(dict.fromkeys(kept[-1].events.topics + item.events.topics)))
        else:
            kept.append(item)
            kept_links.append(link)
    return RecordList(kept, kept_links, grouping=grouping)


def _alike(a: Phrase, b: Phrase) -> bool:
    return a.events.topics[0].domain == b.events.topics[0].domain and None in (a.noun, b.noun)


def _time_shared(lead: Phrase, link: str, item: Phrase) -> Phrase | None:
    """In "no prior MI or CABG", both are prior, although their records are of different kinds."""
    domains = {lead.events.topics[0].domain, item.events.topics[0].domain}
    joined = link == "or" or (link == "and" and domains == {"condition", "procedure"})
    own = item.events.windows or (not item.bare and (item.count or item.words & {"a", "an", "any"}))
    if not joined or own or "measurement" in domains:
        return None
    windows = tuple(w for w in lead.events.windows if isinstance(w.anchor, Reference) and w.days)
    windows = () if "death" in domains else windows
    first = item.events.first or (lead.events.first and item.bare and domains == {"condition", "procedure"})
    shared = item.limited(windows=windows, first=first, period=item.events.period or lead.events.period)
    return None if shared == item else shared


def _spreads(c: Cursor, link: str, item: Phrase, last: Phrase, last_head: Phrase) -> bool:
    """Whether the limits after the last item of a list also hold for an earlier one."""
    if last == last_head:
        return False
    if link == "or":
        return True
    facts, domain = c.choices.facts, item.events.topics[0].domain
    alike = domain == last.events.topics[0].domain
    # Those with an MI who "got aspirin and a statin within 30 days" got both within 30 days of the MI.
    entered = facts and any(t.domain == "procedure" or facts.course((t,)).acute for t in c.context.named)
    after_another = facts and alike and entered and domain in ("drug", "measurement") and not item.events.first
    for timing in last.events.windows:
        named, at = timing.anchor.events.topics, timing.anchor
        unsaid = isinstance(at, Reference) and not (named or at.domain or at.said)
        if named == item.events.topics or (unsaid and not (after_another and timing.days and timing.days.high)):
            return False
    if facts and last.events.period and {domain, last.events.topics[0].domain} <= {"procedure", "measurement", "visit"}:
        alike = True  # "a colonoscopy and an HbA1c in 2019"
    had = last.events.period and not {"diagnosed", "both", "newly", "developed", "diagnoses"} & set(c.since(0))
    if facts and alike and had and domain == "condition" and facts.course(item.events.topics).chronic:
        alike = not facts.course(last.events.topics).acute  # "COPD and pneumonia in 2021"
    return c.choices.pick("scope", open=True, among=("each", "last") if alike else ("last", "each")) == "each"


def _with_limits(base: Phrase, source: Phrase, skip: Events | None = None) -> Phrase:
    """`base` with the limits of `source`, less those that stood before its term (`skip`)."""
    mine, theirs, skip = base.events, source.events, skip or Events(())
    events = replace(
        mine,
        first=mine.first or (theirs.first and not skip.first),
        washout=mine.washout or theirs.washout,
        period=mine.period or (None if skip.period else theirs.period),
        ongoing=mine.ongoing or (None if skip.ongoing else theirs.ongoing),
        ages=mine.ages or theirs.ages,
        windows=tuple(dict.fromkeys(mine.windows + tuple(t for t in theirs.windows if t not in skip.windows))),
    )
    return replace(
        base,
        events=events,
        count=base.count or source.count,
        apart=base.apart or source.apart,
        unit=source.unit if base.unit == "records" and (source.count or base.count) else base.unit,
        within=base.within or source.within,
        exposure=base.exposure or source.exposure,
    )
