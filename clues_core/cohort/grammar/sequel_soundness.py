"""Edits that would run and give a plausible number, but come of a misread follow-up far more often than of a wish."""

from collections.abc import Iterator, Sequence

from clues_core.cohort import amendments
from clues_core.cohort.facts import Facts
from clues_core.cohort.grammar.phrases import PEOPLE_ENDINGS, end_of
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.sequel_records import BARE_NUMBER, is_all, sets_in
from clues_core.cohort.grammar.tokens import Token
from clues_core.cohort.plan import required_records
from clues_core.errors import Declined
from clues_core.records.definition import (
    DEATH,
    Age,
    Anchor,
    CountPatients,
    CountRecords,
    Definition,
    Enrolled,
    Events,
    Has,
    Index,
    Measure,
    Not,
    Period,
    Rate,
    Risk,
    Share,
    Top,
    Topic,
    Window,
    conjuncts,
    find,
)

_NARROWS = (
    "<restricting>|<people>|with|without|who|whose|among|ones|also|on|taking|<finite>|<not>|no|<excluding>|<prior>"
    "|history|<before>|after|following|<verb>|<measure>"
)
_UNSAID_TIME = "(within <quantity> <unit>|afterwards|at the time) (.|,)"
_ANEW = "Ask the whole question anew."


def checked_edit(earlier: Definition, d: Definition, words: Sequence[Token], facts: Facts | None) -> Definition:
    if fault := next(_faults(earlier, d, words, facts), None):
        raise Declined(fault)
    return d


def check_what_it_adds_to(earlier: Definition, tokens: Sequence[Token]) -> None:
    """After "exclude COPD", "and heart failure" could be left out too, be required, or replace a term."""
    words = [token for token in tokens if token.text not in ("?", ".")]
    terms = [token.topics[0] for token in words if token.topics]
    rules = [rule.criterion for rule in earlier.cohort.rules]
    if is_all("(and|also|and also) [(those|<patients>) (with|on)] [<prior>|history of] <term>", words):
        alike = [topic for topic in sets_in(earlier.cohort) if topic.domain == terms[0].domain]
        lacked = [topic for rule in rules if isinstance(rule, Not) for topic in sets_in(rule)]
        whom = terms[0].domain == "observation" and lacked  # "and smokers"
        if whom or set(lacked) & set(alike) or (alike[1:] and len(words) == 2):
            raise Declined("It is unclear what that adds to. Say “exclude …”, “only those with …” or “… instead”.")
    counted = amendments.own_records(earlier) if isinstance(earlier.measure, CountRecords) else None
    if counted and counted.topics[0].domain == "visit" and is_all("(<excluding>|without) §condition", words):
        raise Declined(
            "That could leave out those visits, or all visits of those patients. Say “exclude patients with …”."
        )
    later = [e for e in required_records(earlier.cohort.criterion) if any(map(_follows_the_entry, e.windows))]
    if earlier.measure == CountPatients() and any(events.topics[0].domain == "condition" for events in later):
        endless = any(window.days and window.days.high is None for events in later for window in events.windows)
        dates = endless and is_all("[<once_more>] ((in|for) §year|<by> <group.year>)", words)
        if dates or (has("<measure>", words) and has(_UNSAID_TIME, [*words, Token(".", ".")])):
            raise Declined("That could be counted from either record. Name it, as in “after their first stroke”.")
    asked = {topic.domain for topic in sets_in(earlier.measure)} if isinstance(earlier.measure, Share) else set()
    goes_on = end_of("and [then] (<dead>|<finite>|<verb.took>)", row(words), 0)
    if asked and (goes_on or (is_all("but not <term>", words) and terms[0].domain in asked)):
        raise Declined(f"That could limit the outcome, or who is counted. {_ANEW}")
    required = [e.topics for e in (*find(earlier.cohort.entry, Events), *required_records(earlier.cohort.criterion))]
    if is_all("(only|just) <term>", words) and (terms[0],) in required and len(set(required)) > 1:
        raise Declined("That is required already. Say “without the … criterion”, or “exclude …”.")
    listed = [events.topics for events in find(earlier.cohort, Events) if len(events.topics) > 1]
    if is_all("(drop|remove|without) <term>", words) and any(terms[0] in topics for topics in listed):
        raise Declined("That could take the term off the list, or leave out its patients. Say “only …” or “exclude …”.")


def _follows_the_entry(window: Window) -> bool:
    return isinstance(window.anchor, Index) and bool(
        window.days and window.days.low is not None and window.days.low >= 0
    )


def _faults(earlier: Definition, d: Definition, words: Sequence[Token], facts: Facts | None) -> Iterator[str]:
    items, before = conjuncts(d.cohort.criterion), (earlier.cohort, earlier.measure)
    never = [
        topic
        for item in items
        if isinstance(item, Not) and isinstance(item.item, Has) and item.item == Has(Events(item.item.events.topics))
        for topic in item.item.events.topics
    ]
    for events in (*required_records(d.cohort.criterion), *find(d.cohort.entry, Events)):
        if facts and all(
            any(a == b or (a.is_set and b.is_set and facts.contains(a, b)) for a in never) for b in events.topics
        ):
            yield f"The same records would be both required and ruled out. {_ANEW}"
    known = {topic for topic in find(before, Topic) if topic.is_set}
    kept = known & set(find((d.cohort, d.measure), Topic))
    old = list(find(before, Events))
    added = [item for item in items if isinstance(item, Has) and item.events not in old] if kept == known else []
    for item in added:
        yield from _of_a_further_rule(item, earlier, known, words, facts)
    enrolled = any(find(d.cohort, Enrolled)) and not any(find(before, Enrolled))
    if enrolled and getattr(d.measure, "quantity", "") == "observed":
        yield "Observed time cannot be cut to a period."
    if enrolled and isinstance(d.measure, Share) and any(events.plain for events in find(d.measure, Events)):
        yield f"Records from after that time would count too. {_ANEW}"
    if has("<by> [individual|each|specific] <term>", words) and (d.strata, d.groups) == (
        earlier.strata,
        earlier.groups,
    ):
        yield "That would not break the answer down. Name the groups, as in “simvastatin versus atorvastatin”."
    yield from _of_the_figure(earlier.measure, d.measure, words)
    yield from _of_records(earlier, d, words)
    dating = [s.at.events.topics for s in d.strata if s not in earlier.strata and isinstance(s.at, Anchor)]
    if isinstance(d.measure, Share) and any(one.events.topics in dating for one in find(d.measure, Has)):
        yield f"Only those with that record have its date, so each share would be all of them. {_ANEW}"
    visits = [events for events in find((d.cohort, d.measure), Events) if events.topics[0].domain == "visit"]
    if has("(that|the same|this) (<visit>|stay)", words) and any(
        events.plain and events not in old for events in visits
    ):
        yield f"Any such visit would count, and not only that one. {_ANEW}"
    own, aged = amendments.own_records(earlier), set(find((d.cohort, d.measure), Age)) - set(find(before, Age))
    values = own and own.topics[0].domain == "measurement" and d.measure != earlier.measure
    if values and aged and not has("<aged>|old|older|younger|<stage>|<years_old>", words):
        yield BARE_NUMBER


def _of_the_figure(old: Measure, new: Measure, words: Sequence[Token]) -> Iterator[str]:
    """After a rate, "how many events?" asks for no count of the cohort."""
    parts = "how many [events|cases|deaths] [(is|was) that]|out of how many|how many [<patients>] in total"
    whole = isinstance(old, Rate | Risk) or (isinstance(old, Share) and has("out|total", words))
    if new == CountPatients() and whole and is_all(parts, words):
        yield "The answer's table has those numbers beside the figure."
    timed = isinstance(old, Share) and old.follow_up
    if timed and isinstance(new, Rate) and not has("<incidence>|<person_time>", words):
        yield "The earlier time limit would be lost. Give it again, as in “1-year mortality”."


def _of_records(earlier: Definition, d: Definition, words: Sequence[Token]) -> Iterator[str]:
    """After a count or a share of visits, a follow-up is about those visits unless it speaks of patients."""
    entries = getattr(earlier.measure, "of", "") == "entries"
    new = [item for item in conjuncts(d.cohort.criterion) if item not in conjuncts(earlier.cohort.criterion)]
    if (entries or isinstance(earlier.measure, CountRecords)) and not has("<people>|who|ones", words):
        of_patients = isinstance(d.measure, Share | Top) or getattr(d.measure, "quantity", "") == "age"
        of_patients = of_patients or (entries and d.measure == CountPatients())
        ill = entries and any(isinstance(i, Has) and i == Has(Events(i.events.topics)) for i in new)
        if (of_patients and d.measure != earlier.measure) or (ill and is_all("[for] <term>", words)):
            yield f"That would be about the patients, and not about those records. {_ANEW}"
    asked = conjuncts(d.measure.numerator) if isinstance(d.measure, Share) else ()
    if {amendments.kind_of(item) for item in asked} & {amendments.kind_of(item) for item in new} - {""}:
        yield f"It is unclear whether that replaces what the percentage is of. {_ANEW}"
    had = {events.topics for events in required_records(d.cohort.criterion)}
    had |= {events.topics for events in find(d.cohort.entry, Events)}
    if asked and (d.measure != earlier.measure or new) and all(item in [Has(Events(t)) for t in had] for item in asked):
        yield f"All of these patients have that. {_ANEW}"


def _of_a_further_rule(
    item: Has, earlier: Definition, known: set[Topic], words: Sequence[Token], facts: Facts | None
) -> Iterator[str]:
    events, topic = item.events, item.events.topics[0]
    alike = [one for one in known if one.domain == topic.domain and (one,) != events.topics]
    unnamed = events == Events((Topic(topic.domain),)) and (item == Has(events) or (alike and item.unit == "records"))
    if unnamed and topic != DEATH and not has("any", words):
        yield f"Any record at all would be required. Name the term. {_ANEW}"
    dated = any(period.start for period in find(earlier.cohort, Period))
    if dated and topic.domain == "visit" and events.plain and has("were <admitted>", words) and not has("ever", words):
        yield "A stay at any time would count. Add “for it”, “in 2020” or “ever”."
    bare = end_of("<term> (,|and)", row(words), 0)  # the words that narrow are then about something else
    whose = words[0].text == "in" or words[-1].text.endswith(PEOPLE_ENDINGS)
    if alike and (bare or not (whose or has(_NARROWS, words))):
        yield "It is unclear whether that narrows or replaces. Say “only those with …”, or “… instead”."
    if facts and topic.is_set and events.plain and not has("<people>|ones|who|<measure>", words):
        yield from (f"Name one kind of {one.name} at a time." for one in alike if facts.contains(one, topic))
    outcome = isinstance(earlier.measure, Share) and topic in find(earlier.measure, Topic)
    followed = [one for one in find(earlier.measure, Topic) if one.is_set and isinstance(earlier.measure, Rate | Risk)]
    outcome = outcome or (topic.domain == "visit" and any(one in followed for one in find(item, Topic)))
    if outcome and not has("<people>|ones|who|<measure>", [token for token in words if token.text != "count"]):
        yield f"That could limit the outcome, or who is counted. {_ANEW}"
    entered = {one.domain for one in find(earlier.cohort.entry, Topic)}
    if alike and events.windows and words[-1].text == "first" and topic.domain not in entered:
        yield "Say before what, as in “before starting warfarin”."
