"""Reads a follow-up as a change to the definition before it."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date

from clues_core.cohort import amendments
from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar import periods
from clues_core.cohort.grammar.cursor import Cursor
from clues_core.cohort.grammar.phrases import end_of, matcher
from clues_core.cohort.grammar.protocol import with_dates
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.request.sifting import sift
from clues_core.cohort.grammar.tokens import Token, tokenise
from clues_core.cohort.grammar.understanding import plan_of_request
from clues_core.cohort.plan import Plan
from clues_core.errors import Declined
from clues_core.records.definition import (
    INDEX,
    Age,
    Alive,
    CountRecords,
    Definition,
    Events,
    Share,
    Stratum,
    Topic,
    all_of,
    conjuncts,
    find,
    rewrite,
)

_ENTRY = Topic("cohort", "\nentry")
_DATES_AN_AGE = "at|when|<now>|current"
_LIFTED = {
    "age": "(any|all) (age|ages)|<lifting> age [<limit>]",
    "sex": "both (sexes|genders)|men and women (together|combined)|<lifting> (sex|gender) [<limit>]",
    "period": "(all|any) (year|years|time)|ever|<lifting> (date|dates|period|year|years|time) [<limit>]",
    "breakdown": "overall|in total|the total|combined|<lifting> (breakdown|stratification|split)",
}


def followed(earlier: Definition, tokens: Sequence[Token], choices: Choices, today: date) -> Definition:
    """Its concept sets are still the earlier ones."""
    words, instead = _body(tokens, choices)
    if not words:
        raise Declined("Say what to change, as in “only women”, “by age band” or “how many of these had a stroke?”.")

    def plan_of(said: Sequence[Token]) -> Plan:
        lead = [*tokenise("Among patients who have a record of"), Token("entry", "entry", True, (_ENTRY,))]
        lead = lead if earlier.cohort.entry else tokenise("Among all patients")
        plan = plan_of_request([*(replace(t, span=(0, 0)) for t in (*lead, Token(".", "."))), *said], choices, today)
        return with_dates(plan, {Events((_ENTRY,)): INDEX})

    if has("<measure>", words):
        outcome = isinstance(earlier.measure, Share) and choices.pick("these", open=True) == "numerator"
        return amendments.measured(
            amendments.those_counted(earlier, numerator=outcome), _dated(plan_of(words), earlier, words)
        )
    return (
        _lifted(earlier, words)
        or _swap(earlier, words, choices, instead=instead)
        or _limits(earlier, words, plan_of, Cursor(words, choices, today), instead=instead)
    )


def _body(tokens: Sequence[Token], choices: Choices) -> tuple[list[Token], bool]:
    """Without the words that point back, and whether they ask for something in place of what was there."""
    whole = any(
        len(tokens) - (tokens[-1].text in "?.") in matcher(f"[<once_more>] ({p})")(row(tokens), 0)
        for p in _LIFTED.values()
    )
    sifted = sift(tokens) if not whole else None
    words = list(sifted.tokens + sifted.settings if sifted else tokens)
    choices.notes += sifted.notes if sifted else ()
    instead = has("instead", words)
    while end := end_of("<once_more>", row(words), 0):
        instead, words = True, words[end:]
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
    kind = next((kind for kind, pattern in _LIFTED.items() if len(words) in matcher(pattern)(row(words), 0)), None)
    if kind == "breakdown":
        return d.model_copy(update={"strata": (), "change": False})
    if kind == "period":
        return amendments.in_period(d, None)
    if kind:
        return amendments.without(
            d, lambda item: amendments.kind_of(item) == kind or (kind == "age" and isinstance(item, Alive))
        )
    if len(words) in matcher("<lifting> <term> <limit>")(row(words), 0):
        named = {(topic.domain, topic.name) for token in words for topic in token.topics}
        return amendments.without(d, lambda item: any((t.domain, t.name) in named for t in find(item, Topic)))
    return None


def _swap(d: Definition, words: list[Token], choices: Choices, *, instead: bool) -> Definition | None:
    """ "What about warfarin?", "COPD instead of asthma"."""
    lead = "[use|using|try|with|in|on] [<people> (with|on|taking)]"
    one = f"{lead} <term> [<people>]"
    terms = [token for token in words if token.topics]
    known = list(dict.fromkeys(Topic(t.domain, t.name) for t in find((d.measure, d.cohort), Topic) if t.is_set))
    if len(words) in matcher(f"{one} (instead of|in place of|rather than|not) <term>")(row(words), 0):
        terms.reverse()
    elif len(words) not in matcher("(replace|swap|change|switch) <term> (with|for|to|by) <term>")(row(words), 0):
        if not instead or len(words) not in matcher(one)(row(words), 0):
            return None
        new = terms[0].topics[0]
        alike = {
            topic.name: f"In place of {topic.name}" for topic in known if topic.domain == new.domain and topic != new
        }
        also = {"": "As well"}
        options = also | alike if has("with", words) else alike | also if has("in|on|taking", words) else alike
        picked = choices.pick("swap", open=True, among=options) if alike else ""
        return amendments.swapped(d, Topic(new.domain, picked), new) if picked else None
    old = next((topic for topic in terms[0].topics if topic in known), None)
    other = next((topic for topic in terms[1].topics if old and topic.domain == old.domain), None)
    if not (old and other):
        raise Declined(f"The earlier question has no “{terms[0].typed}” that “{terms[1].typed}” could replace.")
    return amendments.swapped(d, old, other)


def _limits(
    d: Definition, words: list[Token], plan_of: Callable[[Sequence[Token]], Plan], c: Cursor, *, instead: bool
) -> Definition:
    """Further criteria, a period and breakdowns."""
    while not c.done and not has("<term>|<visit>|<dead>|<admitted>|<born>|<observed>", words):
        start = c.at
        c.take("<restricting>")
        if period := periods.period(c) or periods.bare(c):
            c.take("only")
            d, words = amendments.in_period(d, period), words[:start] + words[c.at :]
            break
        c.advance(start + 1)
    if not words:
        return d
    # A calendar breakdown needs no date of its own here: it gets that of the measure.
    plan = _dated(plan_of(words if d.cohort.entry else _without_calendar(words)), d, words)
    calendar = () if d.cohort.entry else _calendar(words)
    items = conjuncts(plan.cohort)
    age = next((item for item in items if isinstance(item, Age)), None)
    if age and isinstance(d.measure, CountRecords) and not has(_DATES_AN_AGE, words):
        d, items = (
            amendments.of_records(d, d.measure.events, ages=age.ranges),
            tuple(i for i in items if not isinstance(i, Age | Alive)),
        )
    kinds = {amendments.kind_of(item) for item in items} - {""}
    kinds -= set() if instead else {"age"}  # "only over 50" narrows an age limit, and does not replace it
    d = amendments.narrowed(amendments.without(d, lambda item: amendments.kind_of(item) in kinds), items)
    strata = (*plan.strata, *calendar)
    if strata and has("instead", words):
        d = d.model_copy(update={"strata": ()})
    return amendments.broken_down(d, strata) if strata else d


def _calendar(words: list[Token]) -> tuple[Stratum, ...]:
    patterns = {"year": "<group.year>|<annually>", "quarter": "<group.quarter>", "month": "<group.month>|monthly"}
    return tuple(Stratum(by, INDEX) for by, pattern in patterns.items() if has(f"(<by>|and) ({pattern})", words))  # type: ignore[arg-type]


def _without_calendar(words: list[Token]) -> list[Token]:
    pattern = matcher("(<by>|and) (<group.year>|<group.quarter>|<group.month>)")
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
