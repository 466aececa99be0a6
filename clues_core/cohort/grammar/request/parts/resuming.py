"""Words with no term of their own, as in "asthma, first diagnosed in 2020", go back to the records named before."""

from dataclasses import replace

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Fact, Line, Mention, unfit
from clues_core.cohort.grammar.request.parts.mentioning import FINITE, OPENERS
from clues_core.cohort.grammar.request.parts.scanning import Row
from clues_core.cohort.grammar.request.parts.whole import Cue, Request

_OF_A_DRUG = {"start", "stop", "stay", "users", "switch", "naive", "long_term", "restart"}
_FITTING = {"treatment": ("drug", "procedure"), "procedure": ("procedure",), "any": ()}
_WHOLE = ("prescription", "diagnosis", "procedure", "test", "measurement")
_VERBS = ("verb", "taking")
_ENDS = "link.close stop end"
_LIMITS = "period side within span unit mark.prior"


def says_nothing(found: Mention, request: Request, row: Row) -> bool:
    """Whether the words only repeat what others say. "First" can still go to an anchor."""
    bare = not (found.heads or found.said or found.negated)
    if bare and row.sees("link.or") and row.sees(OPENERS, 1):
        unfit(found.tokens)  # in "current or past use", the word is one of two
    if bare and found.marks in ({"last"}, {"later"}, {"develop"}) and request.cue("time stay"):
        return True  # "how long does it last?", "among those who progress"
    if (
        found.marks == {"first"}
        and found.heads
        and not (found.negated or found.limited or found.led_by("at"))
        and row.sees(_ENDS)
    ):
        for anchor in (anchor for anchor in request.anchors if anchor.about == found.about):
            anchor.marks.add("first")  # "... within 7 days of PCI (first PCI)"
            return True
    verb = found.form in _VERBS and not (found.heads or found.negated or found.marks or row.sees(_LIMITS))
    # "Which is prescribed to more people, A or B?"
    named_later = any(part.kind == "term" and part.value == found.said for part in row.parts[row.at :])
    return verb and named_later and all(m.kind != found.said for m in (*request.mentions, *request.anchors))


def resumed(
    found: Mention, request: Request, current: Mention | None, link: str, row: Row, line: Line
) -> Mention | None:
    """The earlier mention that took these words. Otherwise they stand as an item, with its terms if they lack any."""
    of_a_course = bool(found.marks & {"stop", "stay", "restart"})
    dated = row.sees(_LIMITS) or bool(found.marks & {"prior", "history"})
    dated = dated or (row.peek().led_by("it one") and any(i.kind.startswith("observed") for i in request.items[-1:]))
    if found.negated and not (found.heads or of_a_course or dated):
        if link == "versus" or request.cue("compare"):
            return None  # "... than people without" is settled with the groups
        if not (found.said or "users" in found.marks):
            unfit(found.tokens)
    if found.negated and not found.heads and has("preceded|predated", row.peek().tokens):
        unfit([*found.tokens, *row.peek().tokens], "Say “with no … in the 30 days before it”.")
    ranks = "as" in found.lead[-2:] or (found.said == "treatment" and found.lead == ("the",) and not found.heads)
    if "first" in found.marks and found.said and ranks and not request.cue("top"):
        unfit(found.tokens, "Name the drugs that it is the first of, and after which diagnosis.")
    ill = {frozenset(m.about) for m in request.mentions if m.kind == "condition" and m.heads and m.line is line}
    if link == "comma" and (found.said, found.form) == ("condition", "verb") and not found.heads and len(ill) > 1:
        unfit(found.tokens, "It could be said of more than one term.")
    if "both" in found.marks and "start" in found.marks and not found.heads:
        unfit(found.tokens, "Name the drugs.")
    same = _meant(found, request, current, row)
    tests = [part for part in row.parts[row.at :] if (part.kind, part.value) == ("term", "measurement")]
    if same is None and not found.heads and (found.said, found.form) == ("measurement", "verb") and len(tests) == 1:
        found.heads = tests  # "of those tested in 2020, how many had an HbA1c above 9?"
    if same is None:
        if not (found.heads or of_a_course or _is_a_domain(found, row)):
            unfit(found.tokens)
        return None
    if same.line.role == "exclude" and same is not current and found.marks & _OF_A_DRUG:
        unfit(found.tokens, "Name the term that it is said of.")
    if found.about == {"any"} and row.parts[found.place - 1].kind == "each":  # "per patient seen"
        unfit(found.tokens, "Say out of whom, as in “among patients with a visit in 2020”.")
    own = same.end == found.place and not same.led_by(f"with on of among {FINITE}")
    subject = same is current and own and not (link or same.said or same.limited or same.marks)
    if subject and (found.form == "verb" or found.negated) and not found.heads and found.led_by("was were is are"):
        same.negated, same.of_people, same.lead = found.negated, False, found.lead  # "HbA1c was not measured"
    if "first" in found.marks and found.about == {"any"} and any(a.kind == "visit" for a in request.anchors):
        unfit(found.tokens, "Name the visit.")
    left_out = line.role == "exclude" != same.line.role and same is not current
    if (
        left_out
        and (found.said, same.kind) == ("condition", "condition")
        and row.sees("period side")
        and not found.marks
    ):
        found.marks.add("first")  # those "diagnosed after 2020" were not so before
    nearer = [m for m in request.mentions[-1:] if m.line.role == "exclude" and m.line.name and not m.resumes]
    if left_out and any(m.kind == same.kind and m.heads for m in nearer):
        unfit(found.tokens, "It could be said of more than one term.")
    if left_out and found.kind == "visit" and found.heads:
        unfit(found.tokens, "It could leave out visits or patients. Say it of the visit that is required.")
    counted = any(cue.line is line and cue.name == "count" and cue.place == found.place - 1 for cue in request.cues)
    whom = same.line.name or (same.of_people and same.line is not line)
    if counted and whom and (found.form == "many" or found.tokens[-1].text.endswith("s")):
        unfit(found.tokens, "The words before it give patients. To count records, name them in the question.")
    if left_out or _stands_apart(found, same, link, row, adjacent=same is current):
        if {"new", "users"} <= found.marks and not (found.heads or found.negated):  # "for A, do new users stay?"
            same.marks, found.marks = same.marks | {"new", "users"}, found.marks - {"new", "users"}
        grouped = request.cue("compare") or any("versus" in (m.link, *m.links) for m in request.mentions)
        if not found.heads and (not of_a_course or (len(request.mentions) > 1 and not grouped)):
            found.heads, found.links, found.reason = list(same.heads), ["or"] * len(same.links), same.reason
        when = row.sees("period side age stage") and not (found.marks or found.negated or same.limited)
        if when and (found.said, found.form) == ("condition", "verb") and same.of_people:
            found.marks.add("first")  # those who have it "were diagnosed" once
        found.resumes = same
        return None
    if found.marks == {"first"} and same.period and row.sees("then"):  # "the first of that year" is not the first ever
        found.marks = set()
    same.marks |= found.marks
    same.added |= found.marks
    same.count, same.period = same.count or found.count, same.period or found.period
    same.setting = same.setting or found.setting
    same.after_term += found.after_term
    same.last += found.last
    if found.said not in ("", "any", "treatment") and (not same.said or found.form == "many"):
        later = found.form == "verb" and any(part.kind == "stop" for part in row.parts[same.end : found.place])
        same.said, same.form = found.said, "one" if later else found.form  # it is not the question's own verb
    return same


def _is_a_domain(found: Mention, row: Row) -> bool:
    """ "5 prescriptions", "any procedure", and whatever is ranked."""
    if any(part.value == "top" for part in row.parts):
        return bool(found.said)
    noun = found.form not in _VERBS and (found.form != "one" or found.tokens[-1].text in _WHOLE)
    return found.said not in ("", "any") and noun


def _stands_apart(found: Mention, same: Mention, link: str, row: Row, *, adjacent: bool) -> bool:
    """Whether the words are about further records of the same terms."""
    if same.negated and not found.negated and adjacent and not link:
        return "develop" in found.marks
    share = any(part.kind == "percent" for part in row.parts)
    is_asked = found.led_by(FINITE) and not (
        found.led_by("who") or found.heads or link or same.led_by(f"whose {FINITE}")
    )
    asking = [at for at, part in enumerate(row.parts) if part.kind == "percent" and same.place < at < found.place]
    follows_it = asking and (found.led_by(FINITE) or asking[-1] + 1 == found.place)
    is_asked = is_asked or bool(follows_it and not found.led_by("who"))
    return any((
        found.negated != same.negated,
        found.marks & {"stop", "stay", "again", "restart"} or (found.marks == {"several"} and (share or same.values)),
        share and found.marks == {"start"} and same.of_people and not found.lead and row.peek().led_by("it"),
        "later" in found.marks and found.said,
        link in ("or", "versus"),
        found.said and same.limited and row.sees(_LIMITS) and not adjacent,
        same.period and row.sees("period") and row.peek().value != same.period,
        found.count and share and is_asked and same.led_by("given on with"),
        found.count and (same.count or "users" in same.marks),
        share and same.of_people and found.form == "verb" and not found.led_by("who") and row.peek().led_by("it"),
        share and is_asked and same.of_people and row.sees(f"{_LIMITS} number age stage"),
        (found.after_term or (row.sees("number") and row.peek().value.is_dose)) and share,
    ))  # fmt: skip


def _meant(found: Mention, request: Request, current: Mention | None, row: Row) -> Mention | None:
    earlier = request.mentions
    if found.heads:
        definite = found.led_by("the that their such this") or "first" in found.marks or found.about == {"any"}
        definite = definite or not (
            found.marks or found.led_by("a an any") or row.sees(_LIMITS) or found.heads[0].kind == "went"
        )
        definite = definite or (not found.lead and found.tokens[0].text in ("admission", "stay"))  # as in a list
        plain = not (found.values or found.reason or found.count or "back" in found.marks) and len(found.heads) == 1
        plain = plain and not (has("at least", found.tokens) or found.lead == ("per",))
        alike = [m for m in earlier if m.about == found.about or (found.about == {"any"} and m.kind == "visit")]
        if found.negated and alike and "first" not in found.marks and found.kind == "drug":
            found.resumes = alike[-1]
        return alike[-1] if alike and plain and definite and not found.negated and found.kind == "visit" else None
    ranked = [m for m in earlier if (m.form == "kinds" or m.led_by("which what")) and request.cue("top")]
    if ranked and found.marks == {"first"} and not found.said:  # "which drug do asthma patients get first?"
        return ranked[0]
    if found.form == "others" or (found.form == "kinds" and not found.led_by("the that this their")):
        return next((m for m in earlier if not m.heads and m.said == found.said), None)
    if found.said and found.form != "verb" and (found.led_by("any") or "other" in found.marks) and not found.negated:
        if any(m.kind == found.said for m in earlier) and not request.cue("top"):
            unfit(found.tokens, "Say whether it is of the term named before.")
        return None
    domains = (
        _FITTING.get(found.said, (found.said,))
        if found.said
        else ("drug", "procedure") * bool(found.marks & _OF_A_DRUG)
    )
    if not domains and current and current.negated and not found.negated and found.led_by("who"):
        unfit(found.tokens, "Name the term that it is said of.")
    if not domains:
        return current or (earlier[-1] if earlier and (found.said or found.negated or "again" in found.marks) else None)
    fitting = [m for m in earlier if m.kind in domains]
    moments = [one.anchor for one in (*request.cues, *request.items) if isinstance(one, Cue | Fact)]
    dating = [a for a in (*request.anchors, *moments) if a and a.heads and a.kind in domains]
    if len(dating) == 1 and not found.negated and found.led_by("that this") and all(m.negated for m in fitting):
        fitting = []
    if not fitting and len(dating) == 1:  # it only gave a date so far
        request.items.append(
            replace(dating[0], line=Line(), of_people=True, marks=set(dating[0].marks), limits=[], lead=())
        )
        return request.mentions[-1]
    if current in fitting and not (found.lead == ("by",) and found.marks == {"first"}):
        return current
    required = [m for m in fitting if not m.negated and m.line.role != "exclude"]
    if len({frozenset(m.about) for m in required}) > 1 and not request.cue("top"):
        unfit(found.tokens, "It could be said of more than one term.")
    return next(reversed(required or [m for m in fitting if m.heads and found.marks & _OF_A_DRUG]), None)
