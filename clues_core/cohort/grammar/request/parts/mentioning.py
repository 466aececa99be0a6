"""Reads the parts that name records."""

from dataclasses import replace

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Mention, domain_of, say, unfit
from clues_core.cohort.grammar.request.parts.listing import HEADS, further, members
from clues_core.cohort.grammar.request.parts.scanning import Amount, Part, Row

OPENERS = f"{HEADS} no mark record users both index product"
FINITE = (
    "is are was were have has had do does did get gets got receive receives received will would must should came went"
)
_NOT_AN_ANCHOR = "no mark.later mark.ever mark.now mark.prior mark.history went.any"
_MOST_RECORDS = 12  # a larger bare number before a term is an age


def counts(row: Row) -> bool:
    """Whether the number ahead says how many of the records after it."""
    part, following = row.peek(), row.peek(1)
    if part.kind == "number" and following.lead[:1] == ("of",) and row.sees("link.comma", 1):
        return True  # "at least two of: ..."
    if (
        part.kind != "number"
        or part.value.unit
        or set(following.lead) - {"of", "separate", "the", "these", "following"}
    ):
        return False
    if part.lead[-1:] == ("the",):
        return False
    plural = following.kind == "record" and following.value.endswith(("many", "kinds", "others"))
    if not row.sees("term visit setting record mark readmitted", 1) or following.value in ("condition.verb", "ever"):
        return False
    if row.sees("mark.different", 1) and row.sees("days times unit", 2):
        return False
    return part.value.low <= _MOST_RECORDS or plural


def dates_what_follows(row: Row) -> bool:
    """ "our 2023 inpatients"."""
    led = row.peek().led_by("our the of all") or (
        not row.at and not row.peek().lead and row.sees("death.noun visit", 1)
    )
    return row.sees("period") and led and row.sees(HEADS, 1) and not row.peek(1).lead


def mention(row: Row, *, anchor: bool = False) -> Mention | None:
    """With no head and no noun, it is only words such as "first" or "never", which an earlier mention may take."""
    start, found = row.at, Mention(lead=row.peek().lead, place=row.at)
    used = row.sees("term mark.continuous", 1) and row.peek(1).lead[:1] in (("of",), ("on",)) and not anchor
    if (
        (row.sees("span") or (row.sees("unit") and row.peek().led_by("a an")))
        and used
        and row.peek().value.comparison in ("", "from")
        and not row.peek().value.high
    ):
        found.last += say(f"for at least {row.peek().value.days} days")  # "90 days of prednisone"
        row.at += 1
    while _modifier(row, found, anchor=anchor):
        pass
    if found.form == "verb" and not anchor:
        _look_past(row, found)
    if "again" in found.marks and row.sees("term") and row.peek().lead[:2] in (("one", "with"), ("one", "for")):
        unfit(row.tokens_since(start), "Name the record, as in “another admission for …”.")
    if row.sees(HEADS) and not (row.at > start and _starts_anew(row, found)):
        _heads(row, found, anchor=anchor)
    found.tokens = row.tokens_since(start)
    return found if row.at > start else None


def _starts_anew(row: Row, found: Mention) -> bool:
    """After "diagnosis" in "at diagnosis had a stroke", the term is not what was diagnosed."""
    whom = "users" in found.marks or ({"start", "first"} <= found.marks and row.sees("people", 1))
    if whom and row.peek().lead[:1] in (("with",), ("among",), ("in",)):
        return True
    return (found.marks == {"start"} and row.peek().lead[:1] == ("it",)) or (
        bool(found.said)
        and found.form in ("one", "many", "kinds", "others")
        and (
            not set(row.peek().lead)
            <= {"of", "for", "with", "to", "a", "an", "the", "any", "their", "recorded", "was", "is"}
            or (row.peek().led_by("to") and not row.peek(-1).tokens[-1].text.startswith("exposure"))
            or row.sees("went death.verb")
            or (row.sees("people", 1) and not row.peek(1).lead and found.said not in (domain_of(row.peek()), "any"))
            or (found.form in ("kinds", "others") and not row.peek().lead)
            or (row.peek().led_by("for with to") and found.said not in (domain_of(row.peek()), "any", "treatment"))
        )
    )


def _modifier(row: Row, found: Mention, *, anchor: bool) -> bool:
    part = row.peek()
    begun = row.at > found.place
    if (
        begun
        and part.kind == "no"
        and not found.said
        and has("for the [very] first time", row.tokens_since(found.place))
    ):
        return False
    if (
        begun
        and found.said
        and found.form != "verb"
        and (part.led_by(f"{FINITE} who in among to until till") or part.kind == "no")
    ):
        return False
    if anchor and (
        (
            row.sees(_NOT_AN_ANCHOR)
            and not (row.sees("mark.prior") and (part.led_by("a an") or row.sees("term record", 1)))
        )
        or (begun and part.led_by(f"{FINITE} among"))
    ):
        return False
    if part.tokens[:1] and part.tokens[0].text == ":" and begun and ("either" in found.marks or found.count):
        row.parts[row.at + 1] = replace(row.peek(1), lead=(*part.lead, *row.peek(1).lead))  # "at least one of: ..."
    elif counts(row) and (not anchor or part.value == Amount(1, comparison="from")):
        found.count = None if part.value == Amount(1, comparison=part.value.comparison and "from") else part.value
    elif not begun and not anchor and dates_what_follows(row):
        found.period = part.value
    elif part.kind == "no":
        if found.negated and part.tokens[0].text not in ("neither", "none", "never"):
            unfit(row.tokens_since(found.place) + list(part.tokens), "It has two negations.")
        if {"new", "users"} <= found.marks and part.led_by("with"):
            unfit(row.tokens_since(found.place), "Name the drug, as in “new users of warfarin”.")
        found.negated = True
    elif (
        begun
        and row.sees("mark.first mark.later mark.prior")
        and row.sees("span unit", 1)
        and part.led_by("in within during")
    ):
        return False  # "stopped in the first year"
    elif anchor and part.kind == "mark" and part.value in found.marks:
        return False  # "aged 40 at initiation started it"
    elif part.value == "known" and (begun or not part.led_by("with")):
        pass
    elif part.kind in ("mark", "both"):
        found.marks.add(part.value)
    elif part.kind == "index":
        if begun and (found.said or part.led_by("at")) and not anchor:
            return False
        found.marks.add("baseline")
    elif part.kind == "users":
        if part.tokens[0].text == "treated" and row.peek(1).led_by(FINITE):  # "the share of treated patients who"
            unfit(part.tokens, "Name the treatment.")
        found.marks |= {"users", "new"} if part.value == "new" else {"users"}
    elif part.kind == "record":
        if begun and found.said and found.form != "verb" and part.value.endswith(("verb", "taking")) and anchor:
            return False
        _note_record(found, part)
    elif (
        part.kind == "setting"
        and not part.tokens[0].text.endswith("patients")
        and row.sees("term record.condition.one record.condition.many death", 1)
        and not row.peek(1).lead
    ):
        found.setting = part.value
    elif _two_settings(row):
        found.setting = f"{part.value} or {row.peek(2).value}"
        row.at += 2
    elif part.kind == "product" and (
        part.tokens[0].text == "first" or found.form in ("verb", "taking") or "start" in found.marks
    ):
        found.after_term += part.tokens
    else:
        return False
    # "Never get a second one", "without the drug".
    found.lead += part.lead if begun and found.negated and part.led_by(f"{FINITE} the") else ()
    row.at += 1
    if (
        "baseline" in found.marks
        and (found.said or row.sees(HEADS))
        and part.tokens[0].text == "index"
        and not row.peek().lead
    ):
        found.marks = found.marks - {"baseline"} | {"first"}
    return not (found.is_index and row.peek().lead)


def _two_settings(row: Row) -> bool:
    """ "an inpatient or ER diagnosis"."""
    named = row.sees("term record.condition.one record.condition.many", 3) and not row.peek(3).lead
    return row.sees("setting") and row.sees("link.or", 1) and row.sees("setting", 2) and named


def _note_record(found: Mention, part: Part) -> None:
    domain, form = part.value.split(".")
    found.verb = found.verb or (form == "verb" and not (found.said or found.heads))
    if not found.said or found.said in ("any", "treatment") or (found.form in ("verb", "taking") and form != "verb"):
        found.said, found.form = found.said if domain == "any" and found.said else domain, form
    elif form == "many":
        found.form = form


def _look_past(row: Row, found: Mention) -> None:
    """ "diagnosed in 2020 with asthma"."""
    term = row.sees("term", 1) and row.peek(1).lead[:1] in (("with",), ("on",))
    if row.sees("period") and term and domain_of(row.peek(1)) == found.said:
        found.period = row.peek().value
        row.at += 1
    elif (
        row.sees("side.before side.after") and row.sees("age.age", 1) and row.sees("number", 2) and row.sees("term", 3)
    ):
        found.last += say(f"{row.peek().value} age {row.peek(2).value}")
        row.at += 3


def _heads(row: Row, found: Mention, *, anchor: bool) -> None:
    found.lead += row.peek().lead if row.at > found.place else ()
    found.heads.append(_head(row, found))
    while (link := further(row, found, anchor=anchor)) is not None:
        found.links.append(link)
        found.heads.append(_head(row, found))
    filled = row.sees("visit") and row.sees("record.drug.one", 1)  # "with a stroke admission fill a statin"
    visit = (
        row.sees("visit setting")
        and row.peek().lead in ((), ("related",))
        and (row.peek(1).lead or not row.sees("term record", 1) or row.peek(1).value.endswith("verb") or filled)
    )
    any_visit = row.sees("visit.any") and (
        found.names_people or (row.peek().tokens[0].text != "visits" and found.lead[-1:] not in (("a",), ("an",)))
    )
    visit = visit and not (row.peek().tokens[0].text == "in" and found.marks & {"first", "new", "start"})
    visit = visit or (row.sees("readmitted") and not row.peek().lead and found.lead[-1:] in (("a",), ("an",)))
    if visit and found.kind in ("condition", "procedure") and not (row.sees("visit.discharge") or any_visit):
        found.reason, found.links = Mention(heads=found.heads, links=found.links), []  # "heart failure admissions"
        found.said = found.form = ""
        found.heads = [_head(row, found)]
    _nouns_after(row, found)
    if row.sees("link.open") and row.sees("record users", -1) and found.heads[-1].kind == "term":
        found.heads[-1] = members(row, found.heads[-1])  # "statin prescriptions (simvastatin or atorvastatin)"
    if found.kind == "visit":
        take_reason(row, found)
    if found.kind == "measurement":
        take_values(row, found)


def _head(row: Row, found: Mention) -> Part:
    part = row.peek()
    row.at += 1
    if part.kind == "readmitted":
        found.marks.add("readmitted")
        return replace(part, kind="visit", value="inpatient")
    if part.kind == "returned":
        found.marks.add("back")
        return replace(part, kind="went")
    if part.kind == "went" and row.sees("visit setting") and row.peek().led_by("in at to as for"):
        return _head(row, found)  # "seen in the ER"
    return members(row, part) if part.kind == "term" else part


def _nouns_after(row: Row, found: Mention) -> None:
    """ "metformin prescriptions", "celecoxib new users", "statin-naive", "warfarin initiation"."""
    while not row.peek().lead or (row.sees("product") and row.peek().led_by("as")):
        part, text = row.peek(), row.peek().tokens[0].text if row.peek().tokens else ""
        if row.sees("mark.new mark.first") and row.sees("users", 1):
            found.marks.add("new")
        elif part.kind == "users":
            found.marks |= {"users", "new"} if part.value == "new" else {"users"}
        elif part.kind == "record" and not part.value.endswith(("verb", "taking", "others")):
            if part.value.endswith("kinds") and not part.value.startswith(found.kind):
                unfit([*found.heads[-1].tokens, *part.tokens], "Name them.")
            _note_record(found, part)
        elif row.sees("mark.naive") or text in ("initiation", "start", "onset", "discontinuation", "history"):
            if part.value in found.marks or (text == "start" and "users" in found.marks):
                return
            if (
                row.sees(HEADS, 1)
                and set(row.peek(1).lead) <= {"of", "on", "the", "a", "an", "with"}
                and text != "naive"
            ):
                return
            found.marks.add(part.value)
        elif part.kind == "product":
            found.after_term += part.tokens
        elif part.kind == "number" and part.value.is_dose and found.kind == "drug":
            found.after_term += say(f"{part.value} {part.value.unit}")
        else:
            return
        row.at += 1


def take_reason(row: Row, visit: Mention) -> bool:
    ahead = int(row.sees("record.condition.one") or (row.sees("mark.first mark.new") and row.sees("term", 1)))
    led = row.peek().lead[:1] in (("for",), ("with",), ("due",), ("because",))
    led = led or (visit.led_by("whose") and row.peek().led_by("included includes carried involved"))
    led = led or (not row.peek().lead and row.sees("went", -1) and _ends_there(row))  # "hospitalised stroke"
    if visit.reason or not led or not row.sees("term", ahead) or row.peek().led_by("who prior"):
        return False
    start = row.at
    if domain_of(row.peek(ahead)) not in ("condition", "procedure"):
        return False
    reason = mention(row, anchor=True)
    if reason is None or (row.sees("people sex stage") and not row.peek().lead):
        row.at = start
        return False
    visit.reason = reason
    visit.marks |= {"first"} if reason.marks & {"first", "new"} else set()
    if row.sees("side.during") and row.sees("visit", 1) and row.peek(1).led_by("the that"):
        row.at += 2
    return True


def _ends_there(row: Row) -> bool:
    return row.sees("stop end link scale side within", 1) or row.peek(1).lead[:1] in (("in",), ("among",))


def take_values(row: Row, lab: Mention) -> bool:
    part = row.peek()
    if lab.values or part.kind != "number" or not part.value.open or part.value.unit in ("old", "times"):
        return False
    if part.led_by("who are were") or (counts(row) and part.value.low <= 3 and not part.value.unit):
        return False
    lab.values.append(part.value)
    row.at += 1
    other = row.peek(1)
    second = row.sees("link.and") and other.kind == "number" and not other.lead and other.value.unit != "old"
    if second and other.value.comparison and {part.value.comparison, other.value.comparison} & {"under", "upto"}:
        lab.values.append(other.value)
        row.at += 2
    return True
