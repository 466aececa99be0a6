"""A failure in words that may leave the machine. A database's message can quote any cell, so it is never passed on."""

import re
from importlib.resources import files

from clues_core.records import Failure
from clues_core.sql.guard import Schema

_WORD = re.compile(r"\w+")
_COUNT = re.compile(r" \([^()]*\bpatients?\)")
_KNOWN = frozenset(files(__package__).joinpath("error_words.txt").read_text(encoding="utf-8").split())
_AT_RUN_TIME = {
    "Conversion Error": "A value could not be converted to the type that the query needs. Check casts and comparisons.",
    "Out of Range Error": "A number or date went out of range. Check the arithmetic.",
    "Invalid Input Error": "A function got a value that it does not accept, or a scalar subquery gave several rows.",
}
_LONGEST = 600


def shareable(failure: Failure, written: str, schema: Schema) -> str:
    """`written` is the query as the model wrote it."""
    if failure.kind == "timeout":
        return "The query ran past the time limit. Check that each join has its keys, and simplify it."
    if failure.kind != "failed":
        # The guard sees only the query, the schema and concept names, beside which a reviewer is shown counts.
        return _COUNT.sub("", failure.message)
    if failure.about == "limit":
        return "The query needed too much memory, or gave too large a result. Check each join's keys, and aggregate."
    if failure.about != "text":
        kind = failure.message.partition(":")[0]
        if kind in _AT_RUN_TIME:
            return f"{kind}: {_AT_RUN_TIME[kind]}"
        return "The database stopped the query while it read the rows. Check casts, functions and subqueries."
    # Even these may quote a value, so a word stays only if the model has it already or it is the database's jargon.
    allowed = _KNOWN.union(_WORD.findall(written.lower()), schema, *schema.values())
    message = re.split(r"\n+LINE \d+:", failure.message)[0][:_LONGEST]
    kept = _WORD.sub(lambda word: word[0] if word[0].lower() in allowed else "…", message)
    return " ".join(kept.split())
