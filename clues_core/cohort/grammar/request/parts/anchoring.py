"""Reads the limits of time that refer to other records."""

from dataclasses import replace

from clues_core.cohort.grammar.request.parts.items import Limit, Mention, unfit
from clues_core.cohort.grammar.request.parts.listing import HEADS
from clues_core.cohort.grammar.request.parts.mentioning import FINITE, OPENERS, counts, mention
from clues_core.cohort.grammar.request.parts.scanning import Row


def anchor(row: Row) -> Mention | None:
    """The record that a date is taken from."""
    start, part = row.at, row.peek()
    named = part.led_by("the a") or row.sees("record mark went", 1)  # "after someone is diagnosed with"
    row.take("people" if named and row.sees(OPENERS, 1) else "")
    opens = row.sees(OPENERS) or counts(row)
    if not opens or (part.led_by("it that this then") and part.lead[-1] != "that"):
        row.at = start
        return None
    if part.led_by(FINITE) and not part.led_by("they he she") and row.at == start:
        return None
    found = mention(row, anchor=True)
    if found is None or not (found.heads or found.said or found.marks & {"baseline", "start", "stop", "first"}):
        row.at = start
        return None
    if found.about == {"discharge"} and row.peek().lead[:1] == ("from",) and (stay := _stay(row)):
        stay.marks.add("end")
        return stay
    if found.kind in ("condition", "procedure") and row.sees("visit.discharge") and not row.peek().lead:
        head = replace(row.peek(), value="inpatient")  # "a pneumonia discharge"
        row.at += 1
        return replace(found, heads=[head], links=[], reason=Mention(heads=found.heads), marks=found.marks | {"end"})
    if "start" in found.marks and row.sees("mark.first") and row.peek().tokens[0].text == "for":
        row.at += 1  # "starting it for the first time"
    if found.heads and row.sees("mark.first") and row.peek().lead in (("was",), ("is",)) and not row.sees(HEADS, 1):
        found.marks.add("first")  # "after menopause was first recorded"
        row.at += 1 + (row.sees("record", 1) and row.peek(1).value.endswith("verb") and not row.sees(HEADS, 2))
    if not found.heads and row.peek().lead[:1] == ("of",):
        those = row.sees("people") and row.peek().tokens[0].text == "those"
        found.marks |= {"those"} if those or row.peek().led_by("them these") else set()
        row.at += those
    return found


def _stay(row: Row) -> Mention | None:
    start, found = row.at, mention(row, anchor=True)
    if found and found.about == {"inpatient"}:
        return found
    row.at = start
    return None


def limit(row: Row) -> Limit | None:
    """ "within 30 days after their first stroke", "in the previous year", "while on warfarin"."""
    start, found = row.at, Limit()
    led = bool(row.take("within" + " side.during" * _span_ahead(row, 1)))
    if _span_ahead(row, 0):
        short = row.peek().kind == "span" and row.peek().value.comparison == "under" and row.sees("mark.later", -2)
        led = led or short or row.peek().led_by("in over") or row.peek().tokens[0].text in ("day", "days")
        if order := row.take("mark"):
            found.side = "before" if order.value in ("prior", "last") else "after"
        found.span = row.peek().value
        found.is_a_moment = not (led or order or found.span.open or row.peek().led_by("for"))
        the_day = row.sees("unit") and found.span.unit == "1" and not order and row.peek().led_by("the that")
        if the_day and row.peek().led_by("from"):
            unfit(row.peek().tokens, "Say “follow them from the day after …”.")
        if the_day and not row.sees("side mark.prior mark.later", 1):
            unfit(row.peek().tokens, "Say “on the day of …”.")
        row.at += 1
        if row.sees("mark.prior mark.later") and not (row.sees(HEADS, 1) and not row.peek(1).lead):
            found.side = "before" if row.peek().value == "prior" else "after"
            row.at += 1
    elif led:
        row.at = start
        return None
    side = row.take("side" if not found.span else "side.after side.before side.around side.on_after side.on_before")
    if side and side.value == "soon":
        row.take("side.after")
    elif side and side.value == "same" and found.span is None:
        row.take("link.versus" if row.peek().tokens[:1] and row.peek().tokens[0].text == "than" else "")
    if side is None and (found.span is None or not (led or found.side)):
        row.at = start
        return None
    found.side = side.value if side else found.side
    if side or row.peek().lead[:1] in (("of",), ("from",)):
        if row.sees("unit") and row.peek().lead == ("the",) and row.peek(1).lead[:1] == ("of",):
            row.at += 1  # "after the day of diagnosis"
        row.take("side.same" if side and side.value in ("on_before", "on_after", "before", "after") else "")
        row.at += row.sees("unit") and row.peek().value.unit == "1" and row.peek(1).lead[:1] == ("they",)
        found.anchor = anchor(row)
        found.side = found.side or ("after" if found.anchor and found.anchor.lead[:1] == ("from",) else "")
    found.tokens = row.tokens_since(start)
    found.side = found.side or ("after" if found.span and found.span.high else "")
    runs_on = (
        row.sees(f"{OPENERS} number") and not row.peek().lead and not row.sees("no mark.ever")
    ) or row.peek().lead == ("to",)
    if side and not found.anchor and runs_on:
        unfit([*found.tokens, *row.peek().tokens])
    return found


def _span_ahead(row: Row, ahead: int) -> bool:
    ordered = row.sees("mark.first mark.later mark.prior mark.last", ahead)
    part = row.peek(ahead + ordered)
    if ordered and part.lead:
        return False
    return part.kind == "span" or (part.kind == "unit" and (ordered or part.led_by("a an the")))
