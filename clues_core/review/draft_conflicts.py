"""Refuses a change to a draft that is no longer the one that its author saw."""

from clues_core.errors import Conflict
from clues_core.records import Draft
from clues_core.sql.parsing import excerpt


def check_draft_seen(draft: Draft, seen: Draft | None) -> None:
    if seen and seen.data and draft.data and not seen.data.same_as(draft.data):
        raise Conflict("The data has changed, so the question was read again. Look at it, then try again.")
    if seen is None or readings_of(seen) == readings_of(draft):
        return
    then, now = readings_of(seen), readings_of(draft)
    gone = [number for number, one in enumerate(then, start=1) if one not in now]
    new = [number for number, one in enumerate(now, start=1) if one not in then]
    news = [f"Interpretation {number} was removed." for number in gone if number not in new]
    news += [
        f"Interpretation {number} {'now reads' if number in gone else 'was added'}: "
        f"“{excerpt(draft.interpretations[number - 1].text, 300)}”"
        for number in new
    ]
    raise Conflict(" ".join(["This draft has changed since you opened it.", *news, "Look at it, then try again."]))


def readings_of(draft: Draft) -> list[object]:
    return [(one.text, [(d.key, d.value) for d in one.decisions]) for one in draft.interpretations]
