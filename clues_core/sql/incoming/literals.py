"""Dates written as text."""

import re
from contextlib import suppress
from datetime import datetime

from clues_core.sql.kinds import SPARK, TSQL
from clues_core.sql.parsing import excerpt
from clues_core.sql.rewriting import Untranslatable

_ISO = re.compile(r"\d{4}-\d\d?-\d\d?([ T]\d.*)?")
_CLOCK = re.compile(r"(.*?)( \d\d?:\d\d(?::\d\d(?:\.\d+)?)?)?")
_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d%b%Y")
_NUMBERED = ("%Y %m %d", "%m %d %Y", "%d %m %Y")
_COMPACT = (*TSQL, "postgres", "redshift", "mysql", "oracle")  # to Snowflake, '20200101' is a number of seconds
_ISO_ONLY = (*SPARK, "bigquery", "sqlite")


def iso_date(text: str, dialect: str) -> str:
    """Refuses what only a setting of the server could settle, such as 01/02/2020 or a year of two digits."""
    text = text.strip()
    if _ISO.fullmatch(text) or (dialect == "postgres" and text.lower().lstrip("-") in ("infinity", "epoch")):
        return text
    day, clock = match.groups("") if (match := _CLOCK.fullmatch(text)) else (text, "")
    formats = [] if dialect in _ISO_ONLY else [*_NAMED, *_NUMBERED]
    formats += ["%Y%m%d"] * (dialect in _COMPACT and len(day) == 8) + ["%Y"] * (dialect in (*TSQL, *SPARK))
    readings = set()
    for shape in formats + ["%Y %m"] * (dialect in SPARK):
        with suppress(ValueError):
            readings.add(datetime.strptime(re.sub(r"[-/., ]+", " ", day), shape).date())
    if len(readings) != 1:
        why = "could have the day or the month first" if readings else "is not in a form whose meaning is certain"
        raise Untranslatable(f"the date '{excerpt(text)}' {why}. Write it as YYYY-MM-DD")
    return readings.pop().isoformat() + clock
