"""One pair from what a user gave, checked before any model time is spent."""

import ast
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from pydantic import field_validator

from clues_core.errors import Refused
from clues_core.files.documents import Document, load
from clues_core.files.text import tidy
from clues_core.records.vagueness import Pair
from clues_core.settings import MAX_NAME, MAX_TEXT, checked_text
from clues_core.sql.parsing import dialect_name
from clues_core.vagueness import spans

MAX_SQL = 20_000  # characters


class GivenPair(Document):
    clear: str
    vague: str
    sql: str
    spans: Sequence[str] = ()
    other_sql: Sequence[str] = ()
    context: str | None = None
    dialect: str | None = None
    label: Any = None

    @field_validator("spans", "other_sql", mode="before")
    @classmethod
    def _one_or_many(cls, given: object) -> object:
        if isinstance(given, str):
            return [given] if (texts := as_list(given)) is None else texts
        return [] if given is None else given


def as_list(text: str) -> list[Any] | None:
    """A list that was written into one cell, as JSON or as pandas does it."""
    if re.match(r"""\s*\[\s*["'\]]""", text):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return list(read(text.strip()))
    return None


def pair_of(row: Mapping[str, Any], place: str) -> Pair:
    """Marked spans win over a diff."""
    given = load(row, GivenPair, place)
    try:
        rivals = [_lines(rival, "other SQL") for rival in given.other_sql if rival.strip()]
        dialect = dialect_name((given.dialect or "").strip() or "duckdb")
        pair = Pair(
            clear=checked_text(tidy(given.clear), "clear question", MAX_TEXT),
            vague=checked_text(tidy(given.vague), "vague question", MAX_TEXT),
            sql=_lines(given.sql, "SQL"),
            context=_lines(given.context or "", "context", required=False),
            label=checked_text(
                tidy("" if given.label is None else str(given.label)), "label", MAX_NAME, required=False
            ),
            given=json.dumps(row),
        )
        texts = [checked_text(text, "span", MAX_SQL, required=False) for text in given.spans]
        if any(texts) or not rivals:
            return remarked(pair, texts)
        found, notes = spans.derived(pair.sql, rivals, dialect)
    except Refused as error:
        raise Refused(f"{place}: {error}") from None
    return pair.replace(spans=found, spans_from="diff" if found else "none", notes=tuple(notes))


def remarked(pair: Pair, texts: Sequence[str]) -> Pair:
    found, notes = spans.marked(pair.sql, texts)
    return pair.replace(spans=found, spans_from="marked" if found else "none", notes=tuple(notes))


def _lines(text: str, what: str, *, required: bool = True) -> str:
    """Line ends are tokens too, so they must not depend on the editor."""
    return checked_text(text.replace("\r\n", "\n").replace("\r", "\n"), what, MAX_SQL, required=required)
