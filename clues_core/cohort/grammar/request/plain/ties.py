"""The small words between two records, as in "from A to B". To pass over them would only require both."""

from itertools import pairwise, zip_longest

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import PEOPLE, Limit, Mention, unfit
from clues_core.cohort.grammar.request.parts.whole import Request

_ARTICLES = ("a", "an", "the", "their")
_OF_A_CAUSE = {"related", "associated", "upon", "place", "found", "based", "according"}
_ALONE = {("from",), ("to",), ("of",), ("into",), ("onto",)}
_WHY = "The data does not say how two records are related. Say when, as in “within 30 days after” or “while taking”."


def _neighbours(r: Request) -> list[tuple[Mention, Mention, tuple[str, ...]]]:
    """Each two records that only small words part, with those words."""
    pairs = [(a, b) for a, b in pairwise(r.mentions) if a.end == b.place and a.heads and b.heads and not b.link]
    return [(a, b, tuple(word for word in b.lead if word not in _ARTICLES)) for a, b in pairs]


def from_one_to_another(r: Request) -> None:
    """From one drug to another is a switch. From one illness to another, the second develops."""
    for old, new, between in _neighbours(r):
        left = "from" in old.lead[-2:] or (old.marks == {"stop"} and between == ("onto",))
        if not (left and between in (("to",), ("into",), ("onto",)) and old.kind == new.kind) or old.limited:
            continue
        if old.kind == "drug" and old.marks <= {"stop", "develop"} and not r.cue("time"):
            old.marks, new.lead = {"switch"}, ("to",)
            r.restated.add("mark.stop")
        elif old.kind == "condition" and old.marks <= {"develop"} and not (r.cue("time") or new.negated):
            start = Mention(heads=old.heads, links=old.links, marks={"first"})
            own = [one for one in new.limits if one.span and not one.anchor and one.side in ("", "after")]
            for one in own:
                one.side, one.anchor = "after", start
            new.limits += [Limit("after", anchor=start)] * (not own)
            new.marks, new.negated, new.lead, new.of_people = {"develop"}, old.negated, ("do",), False
            old.marks, old.negated, old.lead, old.of_people = set(), False, ("among", PEOPLE, "with"), True


def became(r: Request) -> None:
    for _, m, between in _neighbours(r):
        if between in (("became",), ("become",)) and not (m.marks - {"users"} or m.limits):
            m.marks.add("later")


def baseline_of_both(r: Request) -> None:
    """In "a baseline HbA1c above 8 and BMI over 30", both are of the baseline."""
    for one, other in pairwise(r.mentions):
        bare = other.link in ("and", "comma") and not (other.lead or other.marks or other.limits or other.period)
        if bare and one.kind == other.kind == "measurement" and one.line is other.line:
            other.marks |= one.marks & {"baseline", "last"}


def last_of_the_test(r: Request) -> None:
    """In "using their latest measurement, what is the mean BMI?", it is the latest BMI."""
    tests = [m for m in r.mentions if m.kind == "measurement" and m.heads and not m.negated]
    for m in [m for m in r.mentions if m.kind == "measurement" and not m.heads and m.marks & {"first", "last"}]:
        if len(tests) != 1 or m.limited or m.negated:
            unfit(m.tokens, "Name the test.")
        tests[0].marks |= m.marks
        r.items.remove(m)


def treated_with(r: Request) -> None:
    """A drug "for" an illness, and an illness "treated with" or "requiring" it."""
    for one, other, between in _neighbours(r):
        said = has("~treat", [*one.tokens, *other.tokens]) and between[-1:] == ("with",)
        if one.kind == "condition" and (said or between in (("requiring",), ("required",), ("that", "required"))):
            other.treats = other.kind in ("drug", "procedure")
        elif other.kind == "condition" and between == ("for",):
            one.treats = one.kind == "drug"


def check_none_is_passed_over(r: Request) -> None:
    for one, other, between in _neighbours(r):
        whom = other.of_people and (other.end in r.people or other.names_people or "users" in other.marks)
        loose = (
            between in _ALONE
            and one.kind not in ("death", "visit")
            and not (whom or other.is_state or other.limits or one.limits)
        )
        if (loose and len(r.cues) == len([c for c in r.cues if c.name == "count"])) or _OF_A_CAUSE & set(between):
            unfit([*one.tokens, *other.tokens], _WHY)


def check_no_interval_is_lost(r: Request) -> None:
    """ "Between A and B" and "from A to B" would only require both."""
    for m, following in zip_longest(r.mentions, r.mentions[1:]):
        until = following and following.lead[:1] == ("to",) and m.lead[:1] == ("from",)
        named = until or ("between" in m.lead[-2:] and PEOPLE not in m.lead)
        if named and not (r.is_a_group or r.cue("time compare stay survival") or (m.of_people and m.end in r.people)):
            unfit(m.tokens, "Give each limit apart, as in “after their first … and before …”.")
