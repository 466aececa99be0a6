"""Reads a follow-up as a change to the definition before it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from functools import partial

from clues_core.cohort import amendments
from clues_core.cohort.decisions import CATALOGUE, Choices
from clues_core.cohort.grammar import periods
from clues_core.cohort.grammar.cursor import Cursor
from clues_core.cohort.grammar.passes.time_at_risk import met_later
from clues_core.cohort.grammar.phrases import end_of, matcher
from clues_core.cohort.grammar.protocol import with_dates
from clues_core.cohort.grammar.request.idioms import has, in_plain_words, row
from clues_core.cohort.grammar.request.sifting import sift
from clues_core.cohort.grammar.sequel_amounts import with_amount
from clues_core.cohort.grammar.sequel_bounds import (
    a_year_on,
    closes_a_range,
    of_others,
    one_end_moved,
    one_limit_moved,
    other_end,
)
from clues_core.cohort.grammar.sequel_records import aged, in_full, inherited, is_all, limited
from clues_core.cohort.grammar.sequel_references import THE_ENTRY, from_the_entry, named_before, what_happened
from clues_core.cohort.grammar.sequel_rules import AsAShare, recast
from clues_core.cohort.grammar.sequel_soundness import check_what_it_adds_to, checked_edit
from clues_core.cohort.grammar.sequel_terms import WIDENS, several, swap
from clues_core.cohort.grammar.sequel_wording import reworded
from clues_core.cohort.grammar.soundness import apart
from clues_core.cohort.grammar.tokens import Token, tokenise
from clues_core.cohort.grammar.understanding import plan_of_request
from clues_core.cohort.plan import Plan
from clues_core.errors import Declined
from clues_core.records.definition import (
    INDEX,
    Age,
    Alive,
    CountRecords,
    Criterion,
    Definition,
    Events,
    Not,
    Range,
    Share,
    Stratum,
    Topic,
    Trait,
    all_of,
    conjuncts,
    find,
    rewrite,
)
from clues_core.records.definition.measures import By

_DATES_AN_AGE = "at|when|<now>|current"
_WHAT_TO_CHANGE = "Say what to change, as in “only women”, “by age band” or “how many of these had a stroke?”."
_OF_THOSE = "how many [of] [<people>] (were|was|are|lasted|happened|occurred)"  # of records, after a count of them
_LIFTED = {
    "age": "(any|all) (age|ages)|<lifting> age [<limit>]",
    "sex": "both (sexes|genders) [together|combined]|men and women (together|combined)"
    "|<lifting> (sex|gender) [<limit>]",
    "period": "(all|any) (year|years|time)|ever|<lifting> (date|dates|period|year|years|time) [<limit>]",
    "breakdown": "overall|in total|the total|combined|<lifting> (breakdown|stratification|split)",
}
# Breakdowns that are taken at a record, which a follow-up need not name.
_OF_A_RECORD: dict[By, str] = {
    "year": "<group.year>|<annually>",
    "quarter": "<group.quarter>",
    "month": "<group.month>|monthly",
    "month-of-year": "<group.month_of_year>",
    "setting": "<group.setting>",
}


def followed(
    earlier: Definition, tokens: Sequence[Token], choices: Choices, today: date, as_a_share: AsAShare
) -> Definition:
    """Its concept sets are still the earlier ones."""
    if not tokens:
        raise Declined(_WHAT_TO_CHANGE)
    tokens = reworded(earlier, tokens) or tokens
    opening = max(matcher("[<once_more>] [<once_more>]")(row(tokens), 0))
    if changed := with_amount(earlier, in_plain_words(tokens[opening:])):
        return changed
    if changed := recast(earlier, [t for t in tokens[opening:] if t.text not in ("?", ".", "!")], as_a_share):
        return changed
    if changed := several(earlier, tokens, choices):
        return changed
    words, instead = _body(tokens, choices)
    goes_on = row(tokens)[:1] == ["and"] and not has("what about|instead", tokens)
    check_what_it_adds_to(earlier, tokens)
    if not words:
        raise Declined(_WHAT_TO_CHANGE)

    words = from_the_entry(earlier, named_before(earlier, words, choices.facts))

    def plan_of(said: Sequence[Token]) -> Plan:
        lead = [*tokenise("Among patients who have a record of"), what_happened(earlier, said, choices) or THE_ENTRY]
        lead = lead if earlier.cohort.entry else tokenise("Among all patients")
        plan = plan_of_request([*(replace(t, span=(0, 0)) for t in (*lead, Token(".", "."))), *said], choices, today)
        try:
            return with_dates(plan, {Events(THE_ENTRY.topics): INDEX})
        except Declined:
            raise Declined("It is unclear what that would change. Ask the whole question anew.") from None

    if isinstance(earlier.measure, CountRecords) and (end := end_of(_OF_THOSE, row(words), 0)):
        words = words[end:]
    if has("(as a|in) <percentage> of all", words):
        raise Declined("Say out of whom, as in “What percentage of adults have asthma?”, in a question of its own.")
    if _asks_a_measure(words) and not (_widens(tokens) and row(words)[0] in ("also", "count", "or")):
        alike = has("<percentage>|<mortality>", words) and not has("<earlier>|they", tokens)  # of the same patients
        order = sorted(CATALOGUE["these"][1], key=lambda option: (option == "numerator") == alike)
        outcome = isinstance(earlier.measure, Share) and choices.pick("these", open=True, among=order) == "numerator"
        plan = inherited(earlier, _dated(plan_of(words), earlier, words))
        whom = earlier if has("<earlier>|they", tokens) else of_others(earlier, conjuncts(plan.cohort))
        changed = amendments.measured(amendments.those_counted(whom, numerator=outcome), plan)
        return checked_edit(earlier, changed, words, choices.facts)
    if changed := _lifted(earlier, words):
        return changed
    if changed := a_year_on(earlier, words):
        return changed
    if changed := one_end_moved(earlier, Cursor(words, choices, today)):
        return changed
    if _widens(tokens):
        raise Declined(WIDENS)
    changed, words = swap(earlier, words, choices, instead=instead)
    if has("instead", tokens) and has("<by> <group>", words):
        changed = changed.model_copy(update={"strata": (), "change": False})
    words = in_full(changed, words)
    changed = _limits(changed, words, plan_of, Cursor(words, choices, today), instead=instead, closes=goes_on)
    return checked_edit(earlier, changed, words, choices.facts)


def _asks_a_measure(words: Sequence[Token]) -> bool:
    """ "At most", "most recent" and "above 7%" only look like one."""
    said = row(words)
    idle = {
        n
        for at in range(len(said))
        for n in range(at, end_of("most recent|<compare>|§number %|(only|just) count", said, at))
    }
    return has("<measure>", [token for at, token in enumerate(words) if at not in idle])


def _widens(tokens: Sequence[Token]) -> bool:
    """ "Add apixaban", "men too". Read as a further criterion, either would narrow."""
    adds = has("add|plus|~include|too|as well|also (count|those|<people>)", tokens) or row(tokens)[0] == "or"
    return adds and not has("only|just|<excluding>|without|no|not|must|~require|<by>|<group>|<limit>", tokens)


def _body(tokens: Sequence[Token], choices: Choices) -> tuple[list[Token], bool]:
    """Without the words that point back, and whether they ask for something in place of what was there."""
    whole = any(
        len(tokens) - (tokens[-1].text in "?.") in matcher(f"[<once_more>] ({p}) [, [just] ({p})]")(row(tokens), 0)
        for p in _LIFTED.values()
    )
    sifted = sift(tokens) if not whole else None
    words = list(sifted.tokens + sifted.settings if sifted else tokens)
    choices.notes += sifted.notes if sifted else ()
    instead = has("instead", words)
    while end := end_of("<once_more>", row(words), 0):
        instead, words = True, words[end:]
    instead = instead and not has("but (not|no|only|just)", tokens)
    for pattern, plain in (
        ("(of|among|in|for|out of|within) <earlier>|instead $|(too|as well|also|then) $", ""),
        ("<earlier>|they", "patients"),
        ("their", "the"),
    ):
        at = 0
        while at < len(words):
            seen = [*(word for word in row(words) if word not in ("?", ".")), "$"] if "$" in pattern else row(words)
            end = end_of(pattern, seen, at)
            own = words[end - 1 : end] and words[end - 1].text == "those" and matcher("<own_clause>")(row(words), end)
            if end and not own and (plain != "the" or matcher("<measure>")(seen, end)):
                words[at:end] = [replace(token, span=words[at].span) for token in tokenise(plain)]
            at += 1
    return [token for token in words if token.text not in ("?", "!")][
        : -1 if words and words[-1].text == "." else None
    ], instead


def _lifted(d: Definition, words: list[Token]) -> Definition | None:
    kind = next(
        (kind for kind, pattern in _LIFTED.items() if is_all(f"({pattern}) [, [just] ({pattern})]", words)), None
    )
    if kind == "breakdown":
        return d.model_copy(update={"strata": (), "change": False})
    if kind == "period":
        return amendments.in_period(d, None)
    if kind:
        return amendments.without(
            d, lambda item: amendments.kind_of(item) == kind or (kind == "age" and isinstance(item, Alive))
        )
    if is_all("<lifting> <term> (<limit>|part)|forget [about] [the] <term>", words):
        named = {(topic.domain, topic.name) for token in words for topic in token.topics}
        return amendments.without(d, lambda item: any((t.domain, t.name) in named for t in find(item, Topic)))
    return None


def _limits(
    d: Definition,
    words: list[Token],
    plan_of: Callable[[Sequence[Token]], Plan],
    c: Cursor,
    *,
    instead: bool,
    closes: bool,
) -> Definition:
    """Further criteria, a period and breakdowns. With `closes`, the words go on from the earlier ones."""
    anew = instead and not closes
    dated = has("<term>|<visit>|<dead>|<admitted>|<born>|<observed>|<nouns>|<excluding>|<not>|without", words)
    while not c.done and not dated:
        start = c.at
        c.take("<restricting>")
        if period := periods.period(c) or periods.bare(c):
            c.take("only")
            d, words = (
                amendments.in_period(d, period if anew else other_end(d, period), partial(_carried, c.choices)),
                words[:start] + words[c.at :],
            )
            break
        c.advance(start + 1)
    if not words:
        return d
    # A calendar breakdown needs no date of its own here: it gets that of the measure.
    plan = _dated(plan_of(words if d.cohort.entry else _without_calendar(words)), d, words)
    calendar = () if d.cohort.entry else _calendar(words)
    setting = has("inpatient|outpatient|in [the] hospital|<visit>", words) and not has("<by> <group.setting>", words)
    if setting and all(topic.domain != "visit" for topic in find(plan, Topic)):
        raise Declined("The kind of visit could not be fitted in. Ask the whole question anew.")
    d, items = limited(d, plan, words, instead=instead)
    items = list(map(_positive, items))
    age = next((item for item in items if isinstance(item, Age)), None)
    if age and not has(_DATES_AN_AGE, words) and (at_records := aged(d, age, instead=instead)):
        d = at_records
        items = [item for item in items if not isinstance(item, Age | Alive)]
        c.choices.made = {key: made for key, made in c.choices.made.items() if key not in ("living", "age_at")}
    if not age and amendments.own_records(d) and not has("<alive>", words):  # an age group is that at each record
        items = [item for item in items if not isinstance(item, Alive)]
    kinds = {amendments.kind_of(item) for item in items} - {""}
    kinds |= {"race", "ethnicity"} if instead and kinds & {"race", "ethnicity"} else set()
    if age and not anew and (wider := one_limit_moved(d, age)):
        items, instead = [wider if item is age else item for item in items], True
    instead = instead and not (age and closes and closes_a_range(d, age))
    instead = instead or bool(age and any(apart(old.ranges, age.ranges) for old in find(d.cohort, Age)))
    kinds -= set() if instead else {"age"}  # "only over 50" narrows an age limit, and does not replace it
    later = any(met_later(item, events) for item in items for events in find(d.cohort.entry, Events))
    d = amendments.restricted(amendments.without(d, lambda item: amendments.kind_of(item) in kinds), items, later=later)
    d = d.model_copy(update={flag: True for flag in ("change", "observed_only") if getattr(plan, flag)})
    strata = (*plan.strata, *calendar)
    if any(stratum.by == "sex" for stratum in strata):  # there are both, then
        d = amendments.without(d, lambda item: isinstance(item, Trait) and item.trait == "sex" and item not in items)
    at_entry = bool(d.cohort.entry) and has("year of", words)  # "by year of diagnosis"
    return amendments.broken_down(d, strata, partial(_carried, c.choices), at_entry=at_entry) if strata else d


def _carried(choices: Choices, events: Events) -> bool:
    """A chronic illness is present in a period if it was recorded by its end."""
    if not (choices.facts and events.plain and all(t.is_set and t.domain == "condition" for t in events.topics)):
        return False
    among = ["recorded", "carried"] if choices.facts.course(events.topics).acute else ["carried", "recorded"]
    return choices.pick("prevalent", open=True, among=among) == "carried"


def _positive(item: Criterion) -> Criterion:
    """Leaving out children keeps adults."""
    if not (isinstance(item, Not) and isinstance(age := item.item, Age) and len(age.ranges) == 1):
        return item
    low, high = age.ranges[0].low, age.ranges[0].high
    outside = [Range(None, low - 1)] if low else []
    return replace(age, ranges=(*outside, *([] if high is None else [Range(high + 1)])))


def _calendar(words: list[Token]) -> tuple[Stratum, ...]:
    pooled = has("<group.month_of_year>", words)
    named = (by for by, pattern in _OF_A_RECORD.items() if has(f"(<by>|and) ({pattern})", words))
    return tuple(Stratum(by, INDEX) for by in named if not (pooled and by == "month"))


def _without_calendar(words: list[Token]) -> list[Token]:
    pattern = matcher(f"(<by>|and) ({'|'.join(_OF_A_RECORD.values())})")
    at, end = next(((at, max(ends)) for at in range(len(words)) if (ends := pattern(row(words), at))), (0, 0))
    rest = words[end:]
    return words[:at] + ([replace(rest[0], text="by"), *rest[1:]] if end and rest and rest[0].text == "and" else rest)


def _dated(plan: Plan, earlier: Definition, words: list[Token]) -> Plan:
    """An age with no date of its own is taken when the earlier question took ages."""
    at = amendments.age_date(earlier)
    if at is None or has(_DATES_AN_AGE, words):
        return plan

    def change(part: object) -> object:
        undated = isinstance(part, Age) or (isinstance(part, Stratum) and part.by == "age")
        return replace(part, at=at) if undated else part  # type: ignore[type-var]

    kept = tuple(item for item in conjuncts(plan.cohort) if not isinstance(item, Alive))
    return rewrite(replace(plan, cohort=all_of(*kept)), change)
