"""Gives records to the request, and numbers to the records."""

from dataclasses import replace

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts import mentioning
from clues_core.cohort.grammar.request.parts.calendar import enter_on
from clues_core.cohort.grammar.request.parts.items import PEOPLE, VISITS, Limit, Mention, say, unfit
from clues_core.cohort.grammar.request.parts.resuming import resumed, says_nothing
from clues_core.cohort.grammar.request.parts.scanning import Amount
from clues_core.cohort.grammar.request.parts.state import FOLLOWING, Gathering

_SUPPOSED = "may might can could will would possible potential eligible qualify due"


def amount(g: Gathering) -> bool:
    row, current, part = g.row, g.current, g.row.peek()
    if part.kind != "number":
        return False
    if part.value == Amount(1, comparison="from") and row.sees("stop end", 1) and g.request.cue("each stat"):
        g.request.items += [m.as_cohort(form="") for m in g.request.mentions[:1]]
        row.at += 1  # "per patient, among those with at least one"
        return True
    if (
        current
        and current.kind == "measurement"
        and current.period
        and not (current.values or part.value.unit or part.lead)
    ):
        unfit(part.tokens, "It is unclear whether the number is an age or a lab value.")
    if current and current.kind == "measurement" and mentioning.take_values(row, current):
        return True
    if current and is_another_band(g, current):
        row.at += 1
        g.link, g.current = "versus", replace(current, values=[part.value], limits=list(current.limits))
        g.add(g.current, row.at - 1)
        return True
    dated = row.sees("days times", 1) or (row.sees("mark.different", 1) and row.sees("days times unit", 2))
    bare = (
        part.value.comparison == "from"
        and 1 < part.value.low < 10
        and not (part.value.unit or (part.led_by("have had") and row.sees("people", -1)))
        and row.sees("period stop end", 1)
    )
    if current and not current.count and (part.value.unit == "times" or dated or bare):
        current.count = (
            replace(part.value, unit="times")
            if part.value.low > 1 or part.value.comparison not in ("", "from")
            else None
        )
        row.at += 1 + row.sees("mark.different", 1)
        if row.sees("unit") and row.peek().led_by("a per each every"):
            unfit([*part.tokens, *row.peek().tokens], "Name the year, or say “within 12 months of each other”.")
        if row.take("days times unit") and not row.sees("times", -1):
            current.last += say("on different days")
    elif current and current.kind == "drug" and part.value.is_dose and not current.after_term:
        current.after_term += say(f"{part.value} {part.value.unit}")
        row.at += 1
    else:
        return False
    g.link = ""
    return True


def is_another_band(g: Gathering, lab: Mention) -> bool:
    """ "An HbA1c below 7, 7 to 9, and above 9", "below 8 versus 8 or higher"."""
    band = g.row.peek().value
    if not (len(lab.values) == 1 and band.open and band.unit in ("", lab.values[0].unit)) or g.row.peek().lead:
        return False
    named = max(at for at in range(g.row.at) if g.row.parts[at].kind == "term")
    if has("<term> [<noun>] ,", g.row.tokens_since(named)[:3]) and not band.unit:  # the numbers can be ages
        return False
    adjoins = abs(band.low - (lab.values[0].high or lab.values[0].low)) <= 1
    listed = g.link in ("comma", "and", "or") and bool(g.request.cue("compare varies"))
    return adjoins and (g.link == "versus" or listed)


def records(g: Gathering) -> bool:
    row, start, previous = g.row, g.row.at, g.current
    found = mentioning.mention(row)
    if found is None:
        return False
    asked = not g.line.name and any(cue.line is g.line and cue.name in ("count", "percent") for cue in g.request.cues)
    foreseen = g.request.cue("risk") and found.led_by("will")  # "the chance that they will"
    foreseen = foreseen and not found.led_by("some many lots them")
    supposed = (found.led_by(_SUPPOSED) and not foreseen) or (
        found.led_by("should") and (found.led_by("who been") or asked)
    )
    supposed = supposed or (found.led_by("risk") and found.lead[-1] in ("of", "for") and not g.request.cue(FOLLOWING))
    if supposed and found.heads and not found.led_by("you i we") and (g.begun or g.line.name):
        unfit(row.parts[start].tokens, "The records say what happened, not what could or should.")
    if found.is_index and row.sees("period"):  # "with index dates from 2010 to 2020"
        starts = [m for m in g.request.mentions if m.marks & {"new", "start", "first"} and m.of_people]
        enter_on(g, g.start_of or (starts[0] if len(starts) == 1 else unfit(found.tokens)))
        g.link = ""
        return True
    if previous and found.form in ("verb", "taking") and not found.heads and row.sees("no") and row.peek().led_by("it"):
        g.lead = ("do",)  # "of those on methotrexate, how many take it without a biologic?"
        return True
    if previous and g.link == "and" and _is_a_further_anchor(g, previous, found):
        limit = previous.limits[-1]
        previous.limits.append(
            replace(limit, anchor=replace(found, marks=limit.anchor.marks if limit.anchor else set()))
        )
        g.link = ""
        return True
    if previous and not g.link and _describes(g, previous, found):
        return True
    idle = not (found.heads or found.said or found.negated or found.marks - {"ever", "both", "either"})
    if (idle and not previous) or says_nothing(found, g.request, row):
        return True
    if (same := resumed(found, g.request, previous, g.link, row, g.line)) is not None:
        if "among" in g.lead and not g.request.cue("time") and same.marks & {"stop", "develop"}:
            unfit(found.tokens, "Name the term that it is said of.")
        if PEOPLE in g.lead and same.values and g.request.cue("percent"):  # "of those tested"
            tested = same.as_cohort(values=[], marks=set(), limits=list(same.limits), count=None, negated=False)
            g.request.items.insert(0, replace(tested, place=-1, end=0))
            g.current, g.link, g.lead = None, "", ()
            if not row.sees("stop end link.close"):
                unfit(found.tokens, "Name the test, as in “among patients with an HbA1c in 2020”.")
            return True
        g.current, g.link, g.begun = same, "" if g.link != "status" else g.link, True
        same.tokens += found.tokens
        return True
    if found.heads and found.lead[:1] == ("by",) and not (found.negated or row.sees("people sex stage")):
        if any(m.about == found.about for m in g.request.mentions):
            unfit(found.tokens, "Name the groups, as in “simvastatin versus atorvastatin”.")
        g.link = "status"  # "by anticoagulant use" asks for those with and those without
    g.add(found, start)
    # In "died with cancer in 2020", the year is that of the death, and in "warfarin for AF in 2020" of the drug.
    died_with = found.lead[:1] == ("with",) and found.kind == "condition" and not found.negated
    given_for = found.lead[:1] == ("for",) and found.kind == "condition" and row.sees("period")
    main = previous and (
        died_with if previous.kind == "death" else given_for and previous.kind in ("drug", "procedure")
    )
    g.current = previous if main else found
    return True


def _is_a_further_anchor(g: Gathering, previous: Mention, found: Mention) -> bool:
    """A bleed "after aspirin and clopidogrel" is after both."""
    anchor = previous.limits[-1].anchor if previous.limits else None
    bare = found.heads and not (found.marks or found.said or found.limited or found.count or found.negated)
    last = g.row.sees("stop end link.comma") and g.row.parts[found.place - 2].kind == "term"
    alike = anchor and anchor.heads and anchor.kind == found.kind and set(found.lead) <= {"a", "an"}
    followed = g.request.cue(FOLLOWING) or previous.is_mortality  # those would be two cohorts
    if not (anchor and bare and last and alike) or previous.negated or g.line.role or g.line.name or followed:
        return False
    if found.kind != "drug" and "both" not in anchor.marks:
        unfit(found.tokens, "Say “after both …”, or “in patients with …”.")
    return True


def _describes(g: Gathering, previous: Mention, found: Mention) -> bool:
    """Whether the words say where the records before them were made. Other ties between the two are checked."""
    lead, adjacent = found.lead, not g.lead and g.request.items[-1] is previous
    if not adjacent or not found.heads:
        return False
    lead = lead[1:] if lead[:2] in (("was", "made"), ("is", "made"), ("was", "recorded")) else lead
    led = lead[1:] if lead[:1] in (("recorded",), ("made",), ("coded",), ("documented",), ("performed",)) else lead
    placed = led[:1] in (("in",), ("at",), ("as",)) or (
        found.tokens[0].text in ("in", "treated", "seen") and not found.led_by(mentioning.FINITE)
    )
    placed = placed and not previous.names_people  # asthmatics who are seen in the ER need not be seen for asthma
    plain = not (found.marks or found.count or found.negated or found.reason or found.links)
    if previous.is_state and lead == ("at",) and found.tokens[0].text == "admission" and plain:
        previous.limits.append(Limit("at", anchor=replace(found, lead=("their",))))
        return True
    named = [m for m in g.request.mentions if m.kind == "visit" and m.is_required and m.line is not g.line]
    if found.about == {"any"} and placed and found.led_by("that the this") and len(named) == 1:
        previous.limits.append(Limit("during", anchor=replace(named[0], lead=("their",), marks=set())))
        return True
    where = " or ".join(str(head.value) for head in found.heads)
    either = set(found.links) == {"or"} and not (
        found.marks - {"either"} or found.count or found.negated or found.reason
    )
    if found.kind == "visit" != previous.kind and placed and (plain or either) and not g.row.sees("people"):
        if where not in VISITS:
            unfit(found.tokens, "Name one or two kinds of visit.")
        previous.setting = where
        return True
    own = not (found.marks or found.count or found.negated or found.links or g.row.sees("people"))
    if found.kind == "visit" != previous.kind and placed and found.reason and own:
        if g.request.cue("rate"):
            unfit(found.tokens, "Say of what, as in “What percentage of visits for … had …?”.")
        had = previous.led_by(mentioning.FINITE) or previous.verb or previous.form == "verb"
        if previous.heads and had and not previous.limits and found.lead[-1:] in (("a",), ("an",)):
            previous.limits.append(Limit("during", anchor=found))
            return True
    there = placed or has("diagnosed", found.tokens)
    if found.kind == "visit" and previous.kind == "condition" and there and found.count and not found.reason:
        if previous.limited or previous.marks or previous.count or previous.negated:
            unfit(found.tokens, "Say “at least 2 visits for …”.")
        found.reason, found.lead = Mention(heads=previous.heads, links=previous.links), previous.lead
        g.request.items.remove(previous)  # "asthma diagnosed at two visits"
        return False
    dated = previous.kind == "visit" and previous.period and not (previous.reason or previous.limits)
    dated = dated and g.row.parts[found.place - 1].kind != "each"  # "visits in 2020 per patient with asthma"
    if (
        dated
        and lead[:1] in (("with",), ("for",))
        and set(lead[1:]) <= {"a", "an"}
        and found.kind == "condition"
        and plain
        and not found.said
    ):
        previous.reason = found  # "went to the ER in 2020 with asthma"
        return True
    passive = g.row.sees("record") and g.row.peek().value.endswith("verb")  # "in how many smokers was it diagnosed?"
    cause = previous.kind == "death" and set(lead) & {"of", "from", "due"} and not previous.is_mortality
    if cause and not g.row.sees("people sex stage") and "users" not in found.marks:
        unfit([*previous.tokens, *found.tokens], "The planner does not read causes of death.")
    if lead[-1:] in (("was",), ("is",)) and previous.kind == found.kind and not (found.said or passive):
        if "first" not in previous.marks or previous.limited:
            unfit([*previous.tokens, *found.tokens])
        found.marks.add("first")  # "whose first anticoagulant was warfarin"
        found.lead = ("with",)
        found.limits.append(Limit("same", anchor=previous))
    if previous.kind == "visit" and lead[:1] == ("for",) and found.kind == "condition" and not g.row.sees("people sex"):
        unfit([*previous.tokens, *found.tokens], "Say “an admission for …”.")
    touching = not lead and g.row.parts[found.place - 1].kind in ("term", "visit") and not previous.limited
    if touching and previous.kind == "condition" and found.tokens[-1].text == "discharges":
        unfit([*previous.tokens, *found.tokens], "Say “admissions for …”.")
    if (
        touching
        and previous.kind == found.kind
        and not found.names_people
        and not (found.marks or found.negated or found.said or found.values)
    ):
        unfit([*previous.tokens, *found.tokens], "Put “and” or “or” between the terms.")
    if (
        "for" in lead[:1]
        and found.kind == "condition"
        and previous.kind in ("drug", "procedure")
        and not g.row.sees("people")
    ):
        g.request.notes.append("The data does not say what a treatment was for. Both records are required.")
    return False
