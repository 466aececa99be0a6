"""Goes through a request's parts, and gives each to the item that it is about. None is passed over."""

from collections.abc import Sequence
from dataclasses import replace

from clues_core.cohort.grammar.request.parts import alternatives, mentioning, persons
from clues_core.cohort.grammar.request.parts.attaching import amount, is_another_band, records
from clues_core.cohort.grammar.request.parts.calendar import enter_on, year_of, years_last
from clues_core.cohort.grammar.request.parts.dating import time
from clues_core.cohort.grammar.request.parts.designs import breakdown, design
from clues_core.cohort.grammar.request.parts.items import PEOPLE, Fact, Line, say, unfit
from clues_core.cohort.grammar.request.parts.lengths import length
from clues_core.cohort.grammar.request.parts.mentioning import FINITE, OPENERS
from clues_core.cohort.grammar.request.parts.qualifying import qualifying
from clues_core.cohort.grammar.request.parts.ranks import settle_ranks
from clues_core.cohort.grammar.request.parts.scanning import Amount, Part, Row
from clues_core.cohort.grammar.request.parts.state import CUES, FOLLOWING, Gathering
from clues_core.cohort.grammar.request.parts.turns import (
    check_including,
    check_none_adds,
    ends_the_exclusion,
    last_clause,
)
from clues_core.cohort.grammar.request.parts.whole import Cue, Request

_WHOM = "people sex stage minor race period count"
_TELLING = ("tell", "give", "show", "send", "report", "provide", "list", "let", "calculate", "estimate")


def gathered(parts: Sequence[Part]) -> Request:
    check_none_adds(parts)
    g = Gathering(Row(years_last(parts)))
    settle_ranks(g)
    while not g.row.sees("end"):
        steps = (_layout, _talk, breakdown, length, design, qualifying, _person, time, _cue, _logic, amount, records)
        if not any(step(g) for step in steps):
            unfit(g.row.peek().tokens)
    g.close(g.row.peek())
    alternatives.merge(g.request)
    alternatives.check_dated(g.request)
    return g.request


def _layout(g: Gathering) -> bool:
    if not (part := g.row.take("stop heading")):
        return False
    last = g.request.items[-1].line if g.request.items else None
    g.close(part)
    if "§or" not in (part.value, g.row.peek().value):
        alternatives.merge(g.request)
    if part.value == "§or" and last and last.name and last.role != "exclude":
        last.role = "either"
        g.line = Line("either", last.name)
    elif part.value in ("§include", "§exclude"):
        left_out = part.value == "§exclude"
        g.line = Line("exclude" * left_out, "Excluded: " * left_out + part.tokens[0].typed)
    elif part.value == "§outcome":
        g.line = Line("outcome")
    elif part.value == "§follow":
        g.row.parts.insert(g.row.at, Part("observation", "after", part.tokens))
    elif part.kind == "heading":
        rest = g.row.parts[g.row.at :]
        end = next(at for at, other in enumerate(rest) if other.kind in ("stop", "end"))
        unfit([token for other in rest[:end] for token in other.tokens], "It is neither required nor excluded.")
    return True


def _talk(g: Gathering) -> bool:
    """Words of asking open or close a phrase. Among the criteria, "need" could be said of patients."""
    if not g.row.sees("asking work"):
        return False
    ahead = next(n for n in range(len(g.row.parts)) if not g.row.sees("asking work", n))
    closes = g.row.sees("stop end link.comma", ahead) and not g.own()
    told = g.link == "and" and g.row.peek().value in _TELLING
    if g.begun and not (closes or told):
        return False
    g.row.at += ahead
    g.link = "comma" if told else g.link
    return True


def _person(g: Gathering) -> bool:
    row, start = g.row, g.row.at
    if part := row.take("people"):
        g.request.people.append(start)
        everyone = part.led_by("all whole entire") or part.tokens[0].text in ("everyone", "everybody")
        g.request.out_of_all |= everyone and row.sees("percent measure.prevalence", -2)
        unit = (
            g.link == "comma"
            and set(part.lead) <= {"unique", "distinct"}
            and row.sees("stop end link.close")
            and not row.peek().lead
        )
        g.request.of_patients |= unit or (row.sees("count.count") and not row.peek().lead)
        g.lead, g.of_people, g.begun = (*g.lead, *part.lead, PEOPLE), True, True
        if g.current and g.current.kind == "visit" and not part.lead and not g.current.limited:
            mentioning.take_reason(row, g.current)  # "hospitalised patients with pneumonia"
        return True
    results = g.current and g.current.kind == "measurement" and g.current.form == "many" and not g.request.people
    if results and row.sees("number") and row.peek().value.unit != "old":  # results have values, not ages
        return False
    after_a_lab = g.current and g.current.kind == "measurement" and not g.current.values
    if g.current and row.sees("number") and is_another_band(g, g.current):
        return False
    if after_a_lab and row.sees("number") and row.peek().value.unit != "old" and not row.peek().led_by("who are"):
        return False
    start_of = g.last_anchor
    aged = row.sees("age.age", row.sees("side.before side.after")) and row.peek().lead in ((), ("at",))
    its_own = row.sees("age.age", row.sees("side")) and row.peek().led_by("that which")  # "that they had before 70"
    followed = g.request.cue("incidence rate survival" if row.sees("side") else FOLLOWING) or (
        g.current and g.current.is_mortality
    )
    after = g.current and [one.side for one in g.current.limits[-1:]] == ["after"]
    begins = start_of and (start_of is g.start_of or (followed and after and start_of.heads))
    if start_of and begins and (its_own or (aged and (row.peek().lead or row.sees("side")))):
        enter_on(g, start_of)  # "within a year of starting dialysis before age 70"
    elif start_of and start_of.heads and row.peek().led_by("made") and row.sees("age.age", row.sees("side")):
        enter_on(g, start_of)  # "within a year of a diagnosis made before age 5"
    alone = (not g.current and not g.request.mentions) or bool(g.line.name)
    fact = persons.fact(row, g.current, dated=alone, after_people=g.of_people or not g.begun)
    if fact is None:
        return False
    if isinstance(fact, Fact):
        g.add(fact, start)
        g.last_period = fact.period or g.last_period
        if fact.kind == "age" and fact.period:
            g.last_period = year_of(fact.period) or fact.period
        g.current = None if fact.kind != "age" or not g.line.name else g.current
    return True


def _cue(g: Gathering) -> bool:
    row, start = g.row, g.row.at
    if g.line.name and not row.sees("count.count"):
        return False
    if row.sees("observation.before") and row.sees("stat", -1) and row.sees("each", 1):
        row.parts[row.at] = replace(row.peek(), value="whole")
    if not (part := row.take(f"{CUES} age observation.after observation.whole")):
        return False
    if g.outer is not None:
        g.line, g.outer = g.outer, None
    found = Cue(part, g.line, start, (*g.lead, *part.lead), g.link)
    g.request.cues.append(found)
    if part.kind == "age":
        found.anchor = persons.moment(row) or (
            persons.moment(row, of=True) if row.sees("mark.first record.condition.one death") else None
        )
    if part.kind in ("count", "percent", "measure", "stat") and part.value != "top":
        g.of_people, g.current = (False, None if part.kind != "count" or part.value != "count" else g.current)
        g.link, g.lead = "versus" * (g.link == "versus" and part.kind != "count"), ()
        g.begun = g.begun or part.value != "count" or not g.row.sees("asking")
    return True


def _logic(g: Gathering) -> bool:
    row, start = g.row, g.row.at
    if part := row.take("link"):
        value = "comma" if part.value in ("open", "close") else part.value
        if value == "comma":
            g.begun = False
        grouped = (part.value == "close" and row.sees("link.or")) or (part.value == "or" and row.sees("link.open"))
        if grouped or (part.value == "or" and g.line.name and not g.own()):
            unfit(part.tokens if part.value == "or" else row.peek().tokens, "It is unclear what it joins.")
        if part.tokens[0].text == "/":
            unfit([*part.tokens, *row.peek().tokens], "Say “and” or “or”.")
        if value == "or" and not g.request.items and row.sees("no"):  # "whether they had or not"
            unfit(part.tokens, "Say “with and without …”.")
        if value == "or" and g.link == "comma":
            value = ", or"
        g.link = value if value != "comma" or not g.link else g.link
        g.lead = ()
        returns = row.peek().led_by(f"who {FINITE}") or part.value == "close" or part.tokens[0].text == ";"
        if g.outer is not None and ((value == "comma" and returns) or ends_the_exclusion(g)):
            g.line, g.outer, g.current = g.outer, None, None
    elif part := row.take("exclude"):
        if part.value == "besides" and not row.sees("people sex stage race minor"):
            unfit([*part.tokens, *row.peek().tokens])
        if row.sees("term") and row.sees("record period", 1) and part.tokens[0].text.startswith(("ignor", "disregard")):
            unfit(part.tokens, "Patients can be excluded, or time at risk can start late: “from day 31 to day 365”.")
        if g.line.role == "exclude" and (g.own() or not g.line.name):
            unfit(part.tokens, "It is an exception to an exclusion.")
        g.outer, g.line = g.outer or g.line, Line("exclude", g.line.name)
        g.link, g.lead, g.current, g.begun = "", (), None, True
    elif part := row.take("excluded"):
        if g.line.role != "exclude" and (not g.own() or any(c.line is g.line for c in g.request.cues)):
            unfit(part.tokens)
        last_clause(g).role = "exclude"
    elif row.take("meaning"):
        check_including(row)
        g.link, g.request.defined_at = "comma", start
    elif row.sees("only"):
        return _only(g)
    elif row.sees("status") and row.sees(OPENERS, 1):
        row.at += 1
        g.link = "status"
    elif row.sees("status") and g.current and not row.peek().lead:
        row.at += 1
        g.current.link = "status"
    return row.at > start


def _only(g: Gathering) -> bool:
    """It is harmless where it says whom to count. Of a record, it means that there is no other."""
    row, part = g.row, g.row.peek()
    opens = (
        not g.begun or g.link in ("and", "comma") or len(part.tokens) > 1 or part.tokens[0].text not in ("only", "just")
    )
    harmless = row.sees(f"{_WHOM} users number percent", -1) and not row.sees(OPENERS, 1)
    harmless = harmless or bool(g.current and "first" in g.current.marks and row.sees("record", -1))
    harmless = harmless or (row.sees("record", -1) and row.sees("period", -2))  # "2020 results only"
    harmless = harmless or row.sees(f"{_WHOM} mark.first", 1)
    new_case = g.current and g.current.kind == "condition" and (g.current.names_people or "new" in g.current.marks)
    harmless = harmless or bool(new_case and not g.link)
    verb = row.sees("record.drug.verb record.drug.taking number", 1)
    drug = g.current and g.current.kind == "drug" and not g.link and row.sees("term", -1)
    if drug and row.sees("mark.first span", 1) and row.peek(1).led_by("for in during"):
        unfit(part.tokens, "Say “alone”, or name the time in which they did not take it.")
    if drug and row.sees("period", 1):  # "on metformin only in 2018"
        if not any(other.kind == "no" for other in row.parts[row.at :]):
            unfit(part.tokens, "Say “alone”, or name the time in which they did not take it.")
        harmless = False
    if g.current and row.sees("record", -1) and row.sees("number", -2) and row.peek(-2).value == Amount(1):
        g.current.count = Amount(1, comparison="exact")  # "one prescription only"
        row.at += 1
    elif harmless or (opens and not (verb and g.begun) and not part.led_by(FINITE)):
        whom = row.sees("users people", 1) and g.request.items and g.request.cue("percent")
        g.lead = ("among",) if whom else g.lead
        row.at += 1
    elif g.current and g.current.kind == "drug" and not g.link and row.sees("stop end link period", 1):
        g.current.after_term += say("alone")
        row.at += 1
    return row.peek() is not part
