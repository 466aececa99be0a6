"""Reads one number or date that is not written the ISO way. What has two meanings is never guessed."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache

from clues_core.records.sources import DateOrder, DecimalMark

_GAPS = re.compile(r"(?<=\d)[ '’\u00a0\u202f\u2009](?=\d{3}(\D|$))")
_NUMBER = {
    mark: re.compile(rf"[+-]?((\d+|[1-9]\d{{0,2}}({group}\d{{3}})+)({point}\d*)?|{point}\d+)([eE][+-]?\d{{1,3}})?")
    for mark, point, group in (("point", r"\.", ","), ("comma", ",", r"\."))
}
_ROUNDED_FROM = 10**11  # a spreadsheet shortens numbers from here to six digits; R writes 100000 as 1e+05
_MOMENT = re.compile(
    r"(?P<day>\d{4}[-/.]\d\d?[-/.]\d\d?|\d{8}|\w.{3,20}?(?<!\d)\d{4})(?:\.0)?"
    r"(?:(?:(?:T|,? +|:)(?P<H>\d\d?)[:.](?P<M>\d\d)(?:[:.](?P<S>\d\d)(?:[.,](?P<f>\d+))?)?"
    r"|(?<=^\d{8})T?(?P<packed>\d{6})(?=Z?$))"
    r" ?(?P<half>[AP]M)? ?(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?",
    re.IGNORECASE,
)
_EITHER_WAY = re.compile(r"(\d\d?)[-/.] ?(\d\d?)[-/.] ?\d{4}")
_DAYS = ("%Y %m %d", "%Y%m%d", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y")


class Unreadable(ValueError):
    """Its text completes a sentence that starts with the value."""


def decimal_mark(texts: Iterable[str]) -> DecimalMark | None:
    """That of the first number which can be read in only one way."""
    for text in texts:
        point, comma = (bool(_NUMBER[mark].fullmatch(_bare(text))) for mark in ("point", "comma"))
        if point != comma:
            return "point" if point else "comma"
    return None


def date_order(texts: Iterable[str]) -> DateOrder | None:
    """That of the first date which can be read in only one way."""
    for match in filter(None, (_EITHER_WAY.match(text.strip()) for text in texts)):
        if (int(match[1]) > 12) != (int(match[2]) > 12):
            return "dmy" if int(match[1]) > 12 else "mdy"
    return None


def number(text: str, mark: DecimalMark | None) -> Decimal:
    text = _bare(text)
    if not _NUMBER[mark or "point"].fullmatch(text):
        if mark and any(pattern.fullmatch(text) for pattern in _NUMBER.values()):
            raise Unreadable(f"does not fit the decimal {mark} of the other numbers. Write them all in one way.")
        raise Unreadable("is not a number. Correct it, or leave the cell empty.")
    if mark is None and re.search("[.,]", text):
        raise Unreadable("could have a decimal mark or a thousands mark. Say which: --decimal point or comma.")
    return Decimal(text.replace(".", "").replace(",", ".") if mark == "comma" else text.replace(",", ""))


def whole_number(text: str, mark: DecimalMark | None) -> int:
    value = number(text, mark)
    if "e" in text.lower() and abs(value) >= _ROUNDED_FROM:
        raise Unreadable("has probably lost digits, as a spreadsheet does to long ids. Export the table again.")
    if value != value.to_integral_value():
        raise Unreadable("is not a whole number, which the CDM requires here. Correct it.")
    if abs(value) >= 2**63:
        raise Unreadable("does not fit in 64 bits. Give the rows smaller ids.")
    return int(value)


def moment(text: str, order: DateOrder | None) -> tuple[datetime, bool]:
    """The date and time as written, and whether a time zone came with them."""
    if not (match := _MOMENT.fullmatch(text)):
        if re.match(r"\d\d?[-/. ]\w+[-/. ]\d\d(\D|$)", text):
            raise Unreadable("has a year of two digits, so its century is unknown. Write dates as YYYY-MM-DD.")
        raise Unreadable("is not a date. Write dates as YYYY-MM-DD.")
    day, hour = _day(match["day"], order), int(match["H"] or 0)
    if half := match["half"]:
        hour = hour % 12 + (12 if half.upper() == "PM" else 0)
    try:
        clock = match["packed"] or f"{hour:02}:{match['M'] or '00'}:{match['S'] or '00'}.{match['f'] or 0}"
        return datetime.combine(day, time.fromisoformat(clock)), bool(match["zone"])
    except ValueError:
        raise Unreadable("has no real time of day. Correct it, or leave the cell empty.") from None


@lru_cache(maxsize=100_000)  # strptime is slow, and days repeat
def _day(text: str, order: DateOrder | None) -> date:
    formats: tuple[str, ...] = _DAYS
    how = ""
    if either := _EITHER_WAY.fullmatch(text):
        if order is None and int(either[1]) != int(either[2]) and max(map(int, either.groups())) <= 12:
            raise Unreadable("could have the day or the month first. Say which: --dates dmy or mdy.")
        formats = ("%m %d %Y" if order == "mdy" else "%d %m %Y",)
        how = f" with the {'month' if order == 'mdy' else 'day'} first" if order else ""
    words = " ".join(re.findall(r"\d+|[^-/., \d]+", re.sub(r"(?i)(?<=sep)t(?!e)|(?<=feb)r(?!u)", "", text)))
    for form in formats:
        with suppress(ValueError):
            return datetime.strptime(words, form).date()
    raise Unreadable(f"is not a real date{how}. Correct it, or leave the cell empty.")


def _bare(text: str) -> str:
    return _GAPS.sub("", text.strip()).replace("\u2212", "-")
