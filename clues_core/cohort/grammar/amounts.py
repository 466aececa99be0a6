"""Rules for numbers, counts, spans of days and ranges of age."""

import re
from functools import lru_cache

from text_to_num import text2num

from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.records.definition import Range, Threshold
from clues_core.records.definition.limits import Operator

_SCALES = {"hundred": 100, "thousand": 1000, "million": 1_000_000}
_DIGITS = re.compile(r"[0-9]{1,9}(,[0-9]{3}){0,2}(\.[0-9]{1,9})?")
_UNIT = re.compile(r"[mµμunpk]?(g|mol|eq|l|iu|u)|d?l|mmhg|mm|hg|min|m2|m|cm|bpm|percent|%|/|1\.73|\^|2")
OPERATORS: dict[str, Operator] = {"over": ">", "under": "<", "from": ">=", "upto": "<="}
OLDEST = 130
LONGEST = 365 * OLDEST


@lru_cache(maxsize=4096)
def named_number(words: str) -> int | None:
    try:
        return int(text2num(words, "en")) if words.split()[-1:] not in ([], ["o"], ["and"]) else None
    except ValueError:
        return None


@rule
def decimal(c: Cursor) -> float | None:
    start, value = c.at, float(c.word.replace(",", "")) if _DIGITS.fullmatch(c.word) else None
    if value is not None:
        c.advance()
    else:
        while c.word and (longer := named_number(" ".join([*c.since(start), c.word]))) is not None:
            value = longer
            c.advance()
    if value is None:
        return None
    while c.word in _SCALES:
        value *= _SCALES[c.word]
        c.advance()
    return value


@rule
def integer(c: Cursor, low: int = 0, high: int = 10**9) -> int | None:
    value = decimal(c)
    return int(value) if value is not None and value == int(value) and low <= value <= high else None


def bounded(comparison: str, n: int) -> Range:
    return {
        "over": Range(n + 1, None, shown_strictly=True),
        "under": Range(None, n - 1, shown_strictly=True),
        "from": Range(n),
        "upto": Range(None, n),
    }[comparison]


@rule
def span(c: Cursor, *, bare: bool = False) -> int | None:
    """ "30 days", "a year", "a two-year period". A month is 30 days and a year 365."""
    c.take("[a|the] (period|course|span) of")
    article = c.take("a|an")
    amount = decimal(c)
    if amount is None and not (article or bare):
        return None
    unit = c.which("unit")
    if unit is None:
        return None
    c.take("period|window")
    days = in_days(1 if amount is None else amount, int(unit))
    return days if days <= LONGEST else None


def in_days(amount: float, unit: int) -> int:
    return round(amount / 12 * 365 if unit == 30 and amount % 12 == 0 else amount * unit)


@rule
def least_span(c: Cursor) -> int | None:
    """ "at least a year", "90 days or more": the fewest days that qualify."""
    comparison = None if c.take("over the course of") else c.which("compare")
    days = span(c)
    if days is None or comparison in ("under", "upto"):
        return None
    c.take("<or_more>")
    return days + (comparison == "over")


@rule
def length(c: Cursor) -> Range | None:
    """Of a stay: "lasting more than a week", "longer than 3 days", "lasting between 2 and 5 days"."""
    said = c.take("lasting")
    if not (said or c.sees("(longer|shorter) than")):
        return None
    exact, between, comparison = c.take("exactly"), c.take("between"), c.which("compare")
    low = integer(c, 0, LONGEST) if between else None
    days = span(c) if not between or (low is not None and c.take("and")) else None
    if days is None or (between and (comparison or c.last not in ("day", "days") or days < (low or 0))):
        return None
    comparison = comparison or ("from" if c.take("<or_more>") else "upto" if c.take("<or_less>") else None)
    if not (said or comparison) or (not said and c.sees("<before>|<after>|<afterwards>|<beforehand>|apart|of")):
        return None
    if comparison:
        return None if (comparison, days) == ("under", 0) else bounded(comparison, days)
    return Range(low if between else days, days) if between or exact else None


@rule
def count(c: Cursor) -> Range | None:
    """How many records: "at least 3", "2 or more", "exactly one". A bare number means at least."""
    exact = c.take("exactly")
    between = c.take("between")
    comparison = c.which("compare")
    n = integer(c, 0, 1000)
    if n is None or c.sees("<unit>"):
        return None
    if comparison:
        return bounded(comparison, n)
    if c.take("<to>|and" if between else "<to>"):
        high = integer(c, n, 1000)
        return None if high is None or c.sees("<unit>") else Range(n, high)
    if c.take("<or_less>"):
        return Range(None, n)
    c.take("<or_more>")
    return Range(n, n) if exact or n == 0 else Range(n)


@rule
def times(c: Cursor) -> Range | None:
    """ "at least twice", "3 or more times"."""
    if (found := _counted_times(c)) is not None:
        return found
    exact = c.take("exactly|only|just")
    comparison = c.which("compare")
    n = 1 if c.take("once") else 2 if c.take("twice") else 0
    c.take("or more")
    return None if not n else Range(n, n) if exact else bounded(comparison or "from", n)


@rule
def _counted_times(c: Cursor) -> Range | None:
    c.take("on")
    found = count(c)
    return found if found and c.take("(times|time|occasions|occasion) [or more]") and found.low != 0 else None


@rule
def age_range(c: Cursor, *, marked: bool) -> Range | None:
    """One range of ages. Unless `marked` as an age already, a bare "5 years" could be a duration and is refused."""
    marked = c.take("<aged>") or marked
    if c.take("in their") and re.fullmatch(r"[1-9]0s", c.word):
        decade = int(c.word[:2])
        c.advance()
        return Range(decade, decade + 9)
    worded = c.which("age_compare")
    comparison = worded or c.which("compare")
    between = not comparison and c.take("between|from")
    marked = c.take("<aged>") or marked or bool(worded)
    low = integer(c, 0, OLDEST)
    if low is None:
        return None
    said, unit = _years(c)
    if comparison:
        found = bounded(comparison, low)
    elif c.take("<or_more>|or later"):
        found = Range(low)
    elif c.take("<or_less>|or earlier"):
        found = Range(None, low)
    elif (high := _upper_age(c, low, "<to>|and" if between else "<to>")) is not None:
        found = Range(low, high)
    elif between or not (marked or said):
        return None
    else:
        found = Range(low, low)
    said_after, unit_after = _years(c)
    c.take("inclusive|\\( inclusive \\)")
    if c.sees("<unit>|times|%|percent") or ((unit or unit_after) and not (marked or said or said_after)):
        return None
    return found


@rule
def _upper_age(c: Cursor, low: int, link: str) -> int | None:
    return integer(c, low, OLDEST) if c.take(link) else None


def _years(c: Cursor) -> tuple[bool, bool]:
    return c.take("<years_old>"), c.take("<years>")


@rule
def age_ranges(c: Cursor, *, marked: bool) -> tuple[Range, ...] | None:
    ranges = [age_range(c, marked=marked)]
    while ranges[-1] is not None:
        ranges.append(_further_range(c))
    return tuple(r for r in ranges if r) or None


@rule
def _further_range(c: Cursor) -> Range | None:
    return age_range(c, marked=True) if c.take("or") else None


@rule
def threshold(c: Cursor) -> Threshold | None:
    """A limit on a lab value: "above 7%", "between 100 and 130 mg/dL", "of 140 or more"."""
    # Without "that" or "whose", a plural verb is said of the patients: "patients with an LDL test were over 65".
    if c.take("that|which") or c.context.whose:
        c.take("[has|have] [ever] [is|are|was|were|been|went|gone|rose|fell|dropped] [ever]")
    else:
        c.take("of|is|was|ever")
    between = c.take("between")
    comparison = None if c.take("from|in the range [of]") else c.which("compare")
    value = decimal(c)
    if value is None or c.sees("<unit>|<years_old>|times"):
        return None
    unit = lab_unit(c)
    limits: tuple[tuple[Operator, float], ...]
    if between:
        high = decimal(c) if c.take("and") else None
        if high is None or high < value:
            return None
        limits = ((">=", value), ("<=", high))
    else:
        comparison = comparison or ("from" if c.take("<or_more>") else "upto" if c.take("<or_less>") else None)
        if comparison is None:
            high = decimal(c) if c.take("<to>") else None
            if high is None or high <= value or value > 1800 or c.sees("<unit>|<years_old>|times"):
                return None
            return Threshold(((">=", value), ("<=", high)), lab_unit(c) or unit)
        limits = ((OPERATORS[comparison], value),)
        if (other := _second_limit(c)) is not None:
            limits += (other,)
    return Threshold(limits, lab_unit(c) or unit)


@rule
def _second_limit(c: Cursor) -> tuple[Operator, float] | None:
    comparison = c.which("compare") if c.take("and|but") else None
    value = decimal(c) if comparison else None
    return None if value is None or c.sees("<unit>|<years_old>") else (OPERATORS[str(comparison)], value)


def lab_unit(c: Cursor) -> str:
    pieces: list[str] = []
    while _UNIT.fullmatch(c.word) and (pieces or c.word not in "/2"):
        pieces.append(c.word)
        c.advance()
    return "".join(pieces).replace("percent", "%")


def is_unit(word: str) -> bool:
    return bool(_UNIT.fullmatch(word))
