"""Reads breakdowns, and the settings of a study: washouts, gaps, scales and horizons."""

from dataclasses import replace

from clues_core.cohort.grammar.request.parts import anchoring, mentioning, persons
from clues_core.cohort.grammar.request.parts.items import Limit, Mention, unfit
from clues_core.cohort.grammar.request.parts.scanning import Amount
from clues_core.cohort.grammar.request.parts.state import Gathering
from clues_core.cohort.grammar.request.parts.whole import Breakdown, Cue
from clues_core.records.definition import CALENDAR

_BY = "by per each every across according into divided split separate"
_CALENDAR = {"365": "year", "30": "month"}


def breakdown(g: Gathering) -> bool:
    row, part, groups = g.row, g.row.peek(), g.request.groups
    if row.take("series"):
        if part.tokens[0].text == "every" and part.lead[-1:] == ("in",) and g.current and g.request.people:
            unfit(part.tokens, "Say “by year”, or name each year that is required.")
        finer = any(p.kind in ("group", "series") and p.value in ("quarter", "month") for p in row.parts)
        if not (finer and part.tokens[0].text.startswith("trend")):
            groups.append(Breakdown(part.value, row.at))
        g.link, g.current = "", None if g.link == "comma" and g.request.cue("percent") else g.current
        return True
    width = part.value.low if part.kind == "span" and part.value.unit == "365" and not part.value.open else 0
    if width and (row.sees("group.age", 1) or row.sees("band", 1) or (row.sees("age", 1) and part.led_by(_BY))):
        row.at += 2
        groups[:] = [*(group for group in groups if group.by != "age"), Breakdown("age", row.at, int(width))]
        return True
    listed = bool(groups) and g.link in ("and", "comma", "or") and groups[-1].place >= row.at - 2
    spread = (row.sees("spread", -1) and (part.kind == "group" or not part.led_by("in for"))) or (
        row.sees("spread", 1) and not row.peek(1).lead
    )
    spread = spread or (row.sees("link.and", 1) and row.sees("group age", 2) and row.sees("spread", 3))
    by = {"group": part.value, "age": "age", "born": "birth_year"}.get(part.kind)
    by = _CALENDAR.get(part.value.unit) if part.kind == "unit" else by
    led = (
        part.led_by(_BY)
        or listed
        or spread
        or (part.kind == "group" and part.value in ("age", "sex") and not row.sees("sex number link.comma", 1))
    )
    if (
        not by
        or not led
        or (part.kind in ("age", "born") and row.sees("number span period", 1) and not row.peek(1).lead)
    ):
        return False
    if (by in ("year", "month") and row.sees("each", -1)) or (
        row.sees("number", -1) and part.kind == "unit" and g.current
    ):
        return False
    if any(token.text == "procedure" for token in part.tokens) and {m.kind for m in g.request.mentions} != {
        "procedure"
    }:
        unfit(part.tokens, "Only the records that are counted can be broken down by their type.")
    row.at += 1
    dated = by in ("age", "year", "month", "quarter") and (row.peek().lead[:1] == ("of",) or by == "age")
    groups.append(Breakdown(by, 0, anchor=persons.moment(row, of=by != "age") if dated else None))
    groups[-1].is_a_unit = part.lead == ("per",) and any(cue.part.value == "many" for cue in g.request.cues)
    groups[-1].holds_them = by not in CALENDAR and part.led_by("each") and part.led_by("is are was were into")
    if by == "age" and row.sees("period") and row.peek().value.start == row.peek().value.end:
        groups[-1].day = row.peek().value
        row.at += 1
    groups[-1].place, g.link, g.current = row.at, "", None
    return True


def design(g: Gathering) -> bool:
    """Washouts, gaps, scales, horizons and the time at risk."""
    row, request = g.row, g.request
    row.at += row.sees("side.after") and (row.sees("washout", 1) or (row.sees("span", 1) and row.sees("washout", 2)))
    if part := row.take("scale treated whole"):
        request.blocks.append({"treated": "on treatment", "whole": "over all follow up"}.get(part.kind, part.value))
        request.scaled_at = row.at if part.kind == "scale" and "person" not in part.value else request.scaled_at
        if part.kind == "scale" and "person" not in part.value and g.current and g.current.kind == "visit":
            g.current = None  # in "visits per 1,000 patients with asthma", the asthma is not that of the visits
    elif (
        row.sees("observation.before")
        and not row.sees("span period then unit link.comma mark.ever", 1)
        and request.cue("prevalence incidence")
    ):
        row.at += 1  # these measures are always out of those under observation
    elif request.scaled_at >= 0 and _is_only_observed(g):
        request.cues.append(Cue(replace(row.peek(), kind="observed"), g.line, row.at))
        row.at += 1
    elif row.sees("prevalent") and (cue := request.cue("incidence rate")):
        cue.part = replace(cue.part, value="incidence")
        row.at += 1  # an incidence leaves them out anyway
    elif row.sees("span") and row.sees("term.drug", 1) and row.sees("washout", 2):  # "a 12-month statin washout"
        row.parts[row.at + 1 : row.at + 3] = row.peek(2), replace(row.peek(1), lead=("for",))
    elif pair := persons.with_span(row, "washout gap"):
        if pair[0].kind == "gap":
            request.blocks.append(f"allowing a gap of {pair[1].days} days")
        elif (
            g.current and {"new", "users"} <= g.current.marks and row.sees("term") and row.peek().led_by("for of from")
        ):
            pass  # it is their own only if that term holds their drug
        elif g.current and g.current.kind == "drug" and not g.current.negated:
            g.current.washout = pair[1].days
        else:
            request.washout = pair[1].days
        if pair[0].kind == "washout" and row.sees("term both") and row.peek().led_by("for of from"):
            _washed_out(g, pair[1])
    elif row.sees("span") and not row.peek().value.open and _is_horizon(g):
        request.horizon, request.horizon_tokens = row.peek().value.days, list(row.peek().tokens)
        row.at += 1
        if row.sees("side.after") and (anchor := row.take("side") and anchoring.anchor(row)):
            request.limits.append(Limit("after", anchor=anchor))
    else:
        return False
    g.link = ""
    return True


def _washed_out(g: Gathering, span: Amount) -> None:
    """A washout "for any statin" or "for both drugs" rules those out too."""
    start, drugs = g.row.at, [m for m in g.request.mentions if m.kind == "drug" and not m.negated]
    named = mentioning.mention(g.row)
    if not (named and drugs and named.kind in ("drug", "")) or named.marks - {"both", "either"} or named.limited:
        unfit(g.row.tokens_since(start), "Say “with no … in the 365 days before”.")
    heads = named.heads or [head for m in drugs for head in m.heads]
    if g.current and g.current.about == Mention(heads=heads).about:
        g.current.washout = span.days
    if all(m.links or m.about != Mention(heads=heads).about for m in drugs):
        before = Limit("before", replace(span, comparison=""), Mention(marks={"baseline"}))
        g.link = "comma"
        g.add(Mention(heads=heads, links=["or"] * (len(heads) - 1), negated=True, limits=[before]), start)
    g.request.restated.add("both.either")


def _is_only_observed(g: Gathering) -> bool:
    """ "Per 1,000 observed people", with no time of its own."""
    row = g.row
    plain = [token.text for token in row.peek().tokens] in (["observed"], ["enrolled"], ["under", "observation"])
    return plain and not (row.sees("span no", -1) or row.sees("span period unit side within mark", 1))


def _is_horizon(g: Gathering) -> bool:
    row = g.row
    if g.request.horizon is not None or row.peek().led_by("in for over" + " of" * g.begun):
        return False
    ahead = next(n for n in range(1, 6) if n == 5 or not row.sees("no term visit setting mark", n) or row.peek(n).lead)
    followed = row.sees("measure death.rate readmitted", ahead) and not row.sees("measure.time", ahead)
    asked = g.request.cue("risk cumulative survival persistence incidence rate") or row.sees("death.rate", -1)
    staying = g.current and "stay" in g.current.marks
    return followed or bool(asked and not staying and row.peek().lead[-1:] in (("at",), ("by",)))
