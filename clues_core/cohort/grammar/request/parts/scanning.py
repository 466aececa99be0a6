"""Cuts a request into the parts that carry its meaning. Each keeps the small words that lead to it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from typing import Any

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar import amounts, periods
from clues_core.cohort.grammar.cursor import Cursor, plain_words, rule
from clues_core.cohort.grammar.phrases import CUES, Matcher, matcher
from clues_core.cohort.grammar.request.inert import is_asking, is_glue, is_work
from clues_core.cohort.grammar.tokens import Token
from clues_core.cohort.grammar.topics import codes

# In cues.txt, ">name" looks at what follows without taking it.
_AHEAD = {
    "end": "$|.|?|!|,|;|\\)|and|by|in|for|please|only|split by|broken down",
    "visit": "[the|an|a] (<setting>|<visit>)",
    "survival": "<survival>",
    "percent": "percentages|proportions|rates|numbers|figures",
    "noun": "<nouns>|<visit>|<patients>|§term",
    "period": "in|per|by|from|between",
    "span": "§number|two|three|four|five|six|ten|twelve|<unit>",
    "than": "than",
    "median": "median",
    "with": "with",
    "to": "to [a|an|a different|another] §term",
    "at": "at",
    "given": "[being] (~give|~prescribe|~diagnose|~take|~use)",
    "measured": "[the] <other_measure>",
    "has": "has|have|had|holds|does",
    "length": "[in <unit>] (from|to|between|until|on|in|<patients> (stay|remain)|spent|after|passes|elapsed|\\(|§term)",
    "gives": "[here] [most often] (~prescribe|~give|~diagnose|~order|~use)",
    "measure": "<other_measure>|rates|risks|$|?",
    "outcome": "§term (<other_measure>|rates|risks)",
    "count": "<counted>",
    "term": "[a|an|any|both] §term",
    "people": "[of] [the] <people>",
    "from": "from|between|to|until",
}
ANY_DAY = date(2000, 1, 1)  # for "today", where only the kinds of the parts matter
_AFTER_ONE = "<unit>|time|<or_more>|<to>|<noun>|<visit>|(and|or|,) (§number|two|three|five|ten)"
_COMPARISONS = {"over": "more than", "under": "less than", "from": "at least", "upto": "at most", "exact": "exactly"}


@dataclass(frozen=True)
class Amount:
    low: float
    high: float | None = None
    comparison: str = ""
    unit: str = ""  # "old", "times", a unit of time in days, or that of a lab value or a dose

    @property
    def open(self) -> bool:
        return bool(self.comparison) or self.high is not None

    @property
    def is_dose(self) -> bool:
        return self.unit.removesuffix(" daily") in ("mg", "mcg", "g")

    @property
    def days(self) -> int:
        return amounts.in_days(self.low, int(self.unit))

    def __str__(self) -> str:
        if self.high is not None:
            return f"between {self.low:g} and {self.high:g}"
        return f"{_COMPARISONS.get(self.comparison, '')} {self.low:.10g}"


@dataclass(frozen=True)
class Part:
    kind: str
    value: Any = ""
    tokens: tuple[Token, ...] = ()
    lead: tuple[str, ...] = ()

    def led_by(self, words: str) -> bool:
        return not set(words.split()).isdisjoint(self.lead)


def scanned(tokens: Sequence[Token], today: date) -> list[Part]:
    """A word with no known use is a part of the kind "unknown". One about the asker is "asking" or "work"."""
    c, parts, lead = Cursor(tokens, Choices(), today), list[Part](), list[str]()
    words = [*("§term" if token.topics else word for token, word in zip(tokens, plain_words(tokens), strict=True)), "$"]
    while (start := c.at) < len(tokens):
        end, kind, value = max(_readings(c, tokens[start], words), key=lambda found: found[0])
        c.at = end = min(end, len(tokens))
        if kind == "glue":
            lead += words[start:end]
        else:
            parts.append(Part(kind, value, tuple(tokens[start:end]), tuple(lead)))
            lead = []
    return [*parts, Part("end", lead=tuple(lead))]


def days_in(tokens: Sequence[Token]) -> int | None:
    """Of the first length of time. 0 for one that is open or too long to be meant."""
    kept = [token for token in tokens if token.text not in ("last", "past")]  # or it would be a period
    spans = [part.value for part in scanned(kept, ANY_DAY) if part.kind in ("span", "unit")]
    return spans[0].days * (spans[0].days <= amounts.LONGEST and not spans[0].open) if spans else None


def _readings(c: Cursor, token: Token, words: list[str]) -> Iterator[tuple[int, str, Any]]:
    """Where each reading of the next words would end, with its kind and value."""
    start, word = c.at, words[c.at]
    if token.topics or word[:1] == "§" or word in (".", "?", "!"):
        kind = "term" if token.topics else "heading" if word[0] == "§" else "stop"
        yield start + 1, kind, token.topics[0].domain if token.topics else word
        return
    for kind, value, match, ahead in _cues():
        for end in match(words, start):
            if end > start and (ahead is None or ahead(words, end)):
                yield end, kind, value
    for read in (_scale, _period, _amount, _codes):
        found, end, c.at = read(c), c.at, start
        if found:
            yield end, *found
    plain = "glue" if is_glue(word) else "work" if is_work(word) else "asking" if is_asking(word) else "unknown"
    yield start + 1, plain, word


@cache
def _cues() -> list[tuple[str, str, Matcher, Matcher | None]]:
    found = []
    for key, pattern in CUES.items():
        kind, _, value = key.partition(".")
        branches = pattern.split(" | ")
        found.append((kind, value, matcher("|".join(b for b in branches if not re.search(r" >\w", b))), None))
        looks = (branch.rpartition(" >") for branch in branches if re.search(r" >\w", branch))
        found += [(kind, value, matcher(words), matcher(_AHEAD[name])) for words, _, name in looks]  # type: ignore[misc]
    return found  # type: ignore[return-value]


@rule
def _codes(c: Cursor) -> tuple[str, Any] | None:
    return ("term", "code") if not c.sees("the") and codes(c) else None


@rule
def _period(c: Cursor) -> tuple[str, Any] | None:
    if c.sees("recently|in recent|\\("):
        return None
    found = periods.period(c) or periods.bare(c)
    return ("period", found) if found else None


@rule
def _scale(c: Cursor) -> tuple[str, Any] | None:
    if not c.take("(per|out of|for every|/) [a|every]"):
        return None
    named = {"hundred": 100, "thousand": 1000, "1k": 1000, "10k": 10_000, "100k": 100_000, "million": 10**6}.get(c.word)
    if named and not c.sees("hundred thousand"):
        c.advance()
    per = 100_000 if c.take("hundred thousand") else named or amounts.integer(c, 100)
    unit = "year" if per and c.take("<patients> (a|per|each) year") else c.which("person_time")
    return ("scale", f"per {per or ''} {f'person {unit}s' if unit else ''}") if per or unit else None


@rule
def _amount(c: Cursor) -> tuple[str, Any] | None:
    if c.take("in their") and re.fullmatch(r"[1-9]0s", c.word):
        c.advance()
        return "number", Amount(int(c.last[:2]), int(c.last[:2]) + 9, unit="old")
    if c.sees("(day|days) §number <to> §number") and c.take("day|days"):
        first = amounts.integer(c) or 0
        c.take("<to>")
        return "span", Amount(first, amounts.integer(c), unit="1")
    if (stretch := _two_spans(c)) is not None:
        return "span", stretch
    old = None if c.sees("past") else c.which("age_compare")
    comparison = old or ("exact" if c.take("exactly") else c.which("compare")) or ""
    between = not comparison and c.take("between")
    marked = bool(comparison or between) and c.take("<aged>")
    if times := {"once": 1, "twice": 2}.get(c.word):
        c.advance()
        return "number", Amount(times, None, "from" if c.take("or more") else comparison, "times")
    if comparison and re.fullmatch(r"\d\d?s", c.word):
        c.advance()
        return "number", Amount(int(c.last[:-1]), None, comparison, "old")
    if (low := amounts.decimal(c)) is None:
        unit = c.which("unit") if not comparison or c.take("a|an") else None
        return ("span" if comparison else "unit", Amount(1, None, comparison, unit)) if unit else None
    if c.last == "one" and not (comparison or between or c.sees(_AFTER_ONE) or c.term):
        return "glue", ""  # "start one", "a quick one"
    found = Amount(low, None, comparison, "old" if old or marked else "")
    found = _unit(c, found)
    found = _bound(c, _unit(c, _bound(c, _upper(c, found, between) or found)))
    c.take("inclusive|\\( inclusive \\)")
    if between and found.high is None:
        return None
    return "span" if found.unit.isdigit() else "number", found


@rule
def _two_spans(c: Cursor) -> Amount | None:
    """ "between a month and two years"."""
    link = "and" if c.take("between") else "<to>"
    if c.sees(f"§number ({link}) §number days before"):  # "between 365 and 31 days before"
        first, last = amounts.integer(c), c.take(link) and amounts.span(c)
        return Amount(last, first, unit="1") if first and last and last < first else None
    low = amounts.span(c)
    high = amounts.span(c) if low is not None and c.take(link) else None
    return Amount(low, high, unit="1") if low is not None and high and low < high < 365 * 12 else None


def _unit(c: Cursor, found: Amount) -> Amount:
    if c.sees("(full|whole|complete) <unit>"):
        c.advance()
    if c.take("<years_old>") or (found.unit == "old" and c.take("<years>")):
        return replace(found, unit="old")
    if not c.sees("<mass> (/|dl|l|ml|%|percent)") or c.sees("<mass> <a_day>"):
        found = replace(found, unit=c.which("mass") or found.unit)
    if found.is_dose:
        return replace(found, unit=f"{found.unit.split()[0]} daily") if c.take("<a_day>") else found
    unit = "times" if c.take("times|occasions" + "|time" * (found.low == 1)) else c.which("unit") or amounts.lab_unit(c)
    if unit.isdigit():
        c.take("period|window")
    return replace(found, unit=unit or found.unit)


@rule
def _upper(c: Cursor, found: Amount, between: bool) -> Amount | None:
    high = amounts.decimal(c) if not found.comparison and c.take("<to>|and" if between else "<to>") else None
    return replace(found, high=high) if high is not None and high > found.low else None


def _bound(c: Cursor, found: Amount) -> Amount:
    if found.open or c.sees("(or|and) ((more|less) (than|§number)|(over|under|above|below) §number)"):
        return found
    old = c.sees("(or|and) (older|younger)")
    comparison = "from" if c.take("<or_more>") else "upto" if c.take("<or_less>") else ""
    return replace(found, comparison=comparison, unit="old" if old else found.unit)


class Row:
    """The parts of a request, and how far they are read."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts, self.at = list(parts), 0

    def peek(self, ahead: int = 0) -> Part:
        at = self.at + ahead
        return self.parts[min(at, len(self.parts) - 1)] if at >= 0 else Part("stop")

    def sees(self, kinds: str, ahead: int = 0) -> bool:
        """Any of the kinds, each alone or with its value: "term link.or"."""
        part = self.peek(ahead)
        return any(kind in (part.kind, f"{part.kind}.{part.value}") for kind in kinds.split())

    def take(self, kinds: str) -> Part | None:
        if not self.sees(kinds):
            return None
        self.at += 1
        return self.peek(-1)

    def tokens_since(self, start: int) -> list[Token]:
        return [token for part in self.parts[start : self.at] for token in part.tokens]
