"""Puts a date, a length of time or a term in place of words that point to it, as "that year" and "it" do."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from itertools import pairwise

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.headings import LISTS
from clues_core.cohort.grammar.request.idioms import has, row, sentences, standing_for
from clues_core.cohort.grammar.request.parts.items import Words
from clues_core.cohort.grammar.request.parts.scanning import ANY_DAY, Part, scanned
from clues_core.cohort.grammar.tokens import Token
from clues_core.records.definition import Period

_DAY = "[on] (that|the same|this) (day|date)|then"
_YEAR_END = "(by|to|until|before|at) (the end of (that|the|this) year|[the] year end)"
_YEAR_START = "(at|by|on) the (start|beginning) of (that|the) year"
_LENGTH = (
    "(in|within|during|over|for) ([all of] (those|these) [<quantity>] <unit>|"
    "[all of] that [whole] [baseline|lookback] (year|time|period|lookback|baseline)|"
    "the (full|whole|entire) (year|period|lookback|look back)|the washout [period])"
    "|that (full|whole|entire) year|[for] that long"
)
_BEFORE = "pre|prior|before|beforehand|lookback|look back|history|baseline|previous|preceding|in the database|washout"
_ITEM_1 = "(#|item|criterion) 1|i1|\\( (1|a) \\)"
_NOT_IT = "no|not|without|<visit>|<admitted>|<dead>|second|§number <nouns>"


def spelt_out(tokens: Sequence[Token]) -> Words:
    kept = _with_the_items(_with_the_others(list(tokens)))
    if not has(f"{_DAY}|{_YEAR_END}|{_YEAR_START}|{_LENGTH}|that year", kept):
        return kept
    parts = scanned(kept, ANY_DAY)
    for at in reversed(range(len(kept))):
        earlier = [part for part in parts if part.tokens and part.tokens[-1].span[1] <= kept[at].span[0]]
        periods = [part.value for part in earlier if part.kind == "period"]
        timed = at > 0 and _timed(kept, at - 1, earlier)  # "in that year" is then a look-back
        if periods and has("(before|prior to) §number §word", [p for p in earlier if p.kind == "period"][-1].tokens):
            periods[-1] = Period(None, periods[-1].end + timedelta(days=1))  # the day that was named
        found = _dated(row(kept), at, periods[-1]) if periods and _is_typed(earlier) and not timed else None
        at_entry = (at + 2, "on or before the index date") if row(kept[at : at + 2]) == ["by", "then"] else None
        if found := found or _timed(kept, at, earlier) or at_entry:
            end, words = found
            kept[at:end] = standing_for(kept[at:end], words.split())
    return kept


def _with_the_items(tokens: Words) -> Words:
    """In a list, "after item 1" and "after the above" are after the one term of that item."""
    items = [one for one in sentences(tokens) if one[0].text in (*LISTS, "§or")]
    meant: dict[int, Words] = {}
    for before, item in pairwise(items):
        words = row(item)
        for at in (at for at in range(1, len(words)) if words[at - 1] in ("after", "before", "of", "to", "following")):
            first, above = end_of(_ITEM_1, words, at), end_of("the above", words, at)
            named = items[0] if first else before
            terms = [token for token in named if token.topics]
            alone = len(terms) == 1 and named[0].text == "§include" and items[1][0].text != "§or"
            if (end := first or above) and alone and words[end : end + 1] == ["."] and not has(_NOT_IT, named):
                said = standing_for(item[at:end], ["their"])
                meant |= {id(token): [] for token in item[at:end]}
                meant[id(item[at])] = [*said, replace(terms[0], span=said[0].span)]
    return [new for token in tokens for new in meant.get(id(token), [token])]


def _with_the_others(tokens: Words) -> Words:
    """After "aged 75 and over", "younger ones" are those under 75. A sex that is said again is shared."""
    words = row(tokens)
    for at in range(1, len(words)):
        if (end := end_of("(than|<versus>) (<sex>|<stage>) without", words, at)) and words[end - 2] in words[:at]:
            return [*tokens[: end - 2], replace(tokens[end - 2], text="those"), *tokens[end - 1 :]]
        end = end_of("(than|<versus>) [in|for|among] (those younger|younger (ones|<patients>))", words, at)
        if not end or end_of("than|§number", words, end):
            continue
        ages = [p.value for p in scanned(tokens[:at], ANY_DAY) if p.kind == "number" and p.value.open]
        if len(ages) == 1 and ages[0].comparison in ("from", "over") and ages[0].unit in ("", "old"):
            said = f"patients aged {'under' if ages[0].comparison == 'from' else 'at most'} {ages[0].low:g}"
            return [*tokens[: end - 2], *standing_for(tokens[end - 2 : end], said.split()), *tokens[end:]]
    return tokens


def _is_typed(parts: list[Part]) -> bool:
    """A period such as "the last year" depends on the data, which is not known here."""
    return all(has("§year", part.tokens) for part in parts if part.kind == "period")


def _dated(words: list[str], at: int, period: Period) -> tuple[int, str] | None:
    last = period.end
    start = period.start or (last if last and end_of("[on] (that|the same|this) (day|date)", words, at) else None)
    if not (start and last and start.year == last.year):
        return None
    if end := end_of(_YEAR_END, words, at):
        return end, f"{'on' if words[at] == 'at' else 'by'} {date(last.year, 12, 31)}"
    if end := end_of(_YEAR_START, words, at):
        return end, f"{'by' if words[at] == 'by' else 'on'} {date(last.year, 1, 1)}"
    if start != last:
        return None
    led = words[at - 1] in ("by", "before", "after", "on", "of", "to", "until")
    if words[at] == "then":
        said = words[at - 1] in ("by", "observation", "observed", "alive", "enrolled")
        return (at + 1, f"{'' if led else 'on'} {last}") if said else None
    if end := end_of("(that|the same|this) (day|date)", words, at):
        return (
            None
            if end_of("(that|the same|this) (day|date) of|the same (day|date) as", words, at)
            else (end, f"{'' if led else 'on'} {last}")
        )
    if end := end_of("(that|the same) year", words, at):
        return end, f"{'' if led or words[at - 1] in ('in', 'during', 'within') else 'in'} {last.year}"
    return None


def _timed(tokens: Words, at: int, earlier: list[Part]) -> tuple[int, str] | None:
    """A look-back or a follow-up that was named before."""
    end = end_of(_LENGTH, row(tokens), at)
    last = next((part for part in reversed(earlier) if part.kind in ("period", "span", "unit")), None)
    if not end or last is None or last.kind == "period" or last.value.high:
        return None
    if tokens[end - 1].text == "year" and last.value.days != 365:
        return None
    place = next(n for n, token in enumerate(tokens) if token is last.tokens[-1])
    near, days = tokens[max(place - 3, 0) : min(place + 6, at)], last.value.days
    before = has(_BEFORE, near) or has("baseline|lookback|look back|washout", tokens[at:end])
    if before == has("follow|followed|followup|later|(<unit>|at|by) after|at §number", near):
        return None
    if has("observed|followed|enrolled", tokens[at - 2 : at]):
        return end, f"for at least {days} days {'before' if before else 'after'}"
    return end, f"in the {'previous' if before else 'following'} {days} days"
