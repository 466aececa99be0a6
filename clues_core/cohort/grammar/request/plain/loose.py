"""The last small words of a request: each is settled, or declined because it could mean two things."""

from itertools import combinations

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Fact, Limit, Mention, say, unfit
from clues_core.cohort.grammar.request.parts.state import FOLLOWING
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain import referring
from clues_core.cohort.grammar.request.plain.roles import is_plural
from clues_core.cohort.grammar.states import SELDOM_AN_AGE
from clues_core.cohort.grammar.unread import TWO_AT_A_TIME

_FIRST_COURSE = "first [continuous|treatment] (course|episode)"
_AN_AGE = "<aged>|<stage>|<years>|<years_old>|older|younger|§decade"


def loose_words(r: Request) -> None:
    for fact in r.items:
        if isinstance(fact, Fact) and fact.about in ("observed before", "observed after") and not fact.anchor:
            several = sum(not m.negated and not m.line.role for m in r.mentions) > 1 and fact.line.name
            fact.anchor = Mention(marks={"baseline"}) if several else None
    for lab, age in combinations(r.items, 2) if not r.cue("stat") else ():
        if not (isinstance(lab, Mention) and lab.kind == "measurement" and isinstance(age, Fact) and age.amount):
            continue
        doubt = lab.marks & {"first", "last"} or age.amount.low < SELDOM_AN_AGE or age.led_by("that which")
        doubt = doubt or has("above|below", age.tokens)
        if doubt and not lab.values and age.kind == "age" and not has(_AN_AGE, age.tokens):
            unfit(age.tokens, "It is unclear whether the number is an age or a lab value.")
    for anchor in (one.anchor for owner in r.owners for one in owner.limits if one.side == "during"):
        if anchor and has(_FIRST_COURSE, anchor.tokens) and not (r.cue(FOLLOWING) or r.blocks):
            unfit(anchor.tokens, "Ask for a rate or a risk “on treatment”.")
    for anchor in (*r.anchors, *(cue.anchor for cue in r.cues if cue.anchor)):
        if (anchor.said, anchor.kind) == ("treatment", "condition") or "other" in anchor.marks:
            unfit(anchor.tokens, "Name the treatment.")
    plain = [m for m in r.mentions if m.heads and not (m.limited or m.marks or m.count or m.link == "or")]
    for m in r.mentions:
        left_out = m.negated != (m.line.role == "exclude")
        if left_out and m in plain and any(o.about == m.about and not o.negated and not o.line.role for o in plain):
            if not (m.kind == "condition" and r.cue("risk cumulative incidence")):
                unfit(m.tokens, "It is both required and excluded.")
            m.marks.add("prior")  # those at risk do not have the outcome yet
        if any(t.text in ("closest", "nearest") for t in m.tokens) and not any(
            one.side.endswith("before") for one in m.limits
        ):
            unfit(m.tokens, "Say on which side of which date.")
        if (m.led_by("until till") and not r.cue("time")) or (
            m.about == {"discharge"} and not m.limited and not r.cue("rate")
        ):
            unfit(m.tokens)
        if any(token.text in ("first", "initial") for token in m.tokens) and m.lead[-2:] in (
            ("as", "their"),
            ("as", "the"),
        ):
            unfit(m.tokens, "Name the drugs that it is the first of, and after which diagnosis.")
        if (m.lead == ("which",) or (not m.heads and m.lead == ("what",))) and not r.cue("top compare"):
            unfit(m.tokens, "Ask which is the most common.")
        if m.about == {"discharge"} and m.period and any(o.about == {"inpatient"} and not o.period for o in r.mentions):
            unfit(m.tokens, "Any stay that ended then would count. Date the admission.")
        if m.is_state and not m.negated and any(one.is_a_moment and one.side == "after" for one in m.limits):
            unfit(m.tokens, "Say “within …” for any use by then, or ask how many are still taking it.")
        if m.kind == "measurement" and any(one.is_a_moment and one.side == "after" for one in m.limits):
            unfit(m.tokens, "Give a window around that day, as in “150 to 210 days after”.")
        if "start" in m.marks and has("~add", m.tokens) and len(r.mentions) > 1:
            _add_on(r, m)
        if m.line.name and (why := _doubt_in_a_list(r, m)):
            unfit(m.tokens, why)
        if _may_leave_out_records(r, m):
            unfit(m.tokens, "It could be said of the records or of the patients. Say “excluding patients with …”.")
        if _is_asked_twice(r, m):
            unfit(m.tokens, "It is unclear whether the percentage is out of them. Ask one question at a time.")
        if m.line.role == "exclude" and m.links.count("and") > 1 and not (m.marks or m.led_by("all")):
            m.links = ["or"] * len(m.links)  # "except for A, B and C"
        if m.kind == "visit" and "and" in m.links and m.led_by("made recorded coded performed"):
            unfit(m.tokens, "Ask for one setting at a time.")
        if "and" in m.links and m.lead[:2] == ("out", "of"):
            unfit(m.tokens, "Join them with “or”.")
        if m.kind == "condition" and _may_be_groups(r, m):
            unfit(m.tokens, "Say “patients with both”, or compare them with “versus”.")
        if "and" in m.links and m.lead[-2:] == ("each", "of"):
            unfit(m.tokens, "Say “all of”, or compare them with “versus”.")
        if (
            m.links
            and m.count
            and m.count.comparison not in ("", "from")
            and m.heads[0].lead[:1] == ("of",)
            and not m.said
        ):
            unfit(m.tokens, "Say “at least … of”, or “A or B but not both”.")
        if "together" in m.marks and m.links.count("and") > 1:
            unfit(m.tokens, TWO_AT_A_TIME)
        if "together" in m.marks and any(token.text == "for" for token in m.last):
            unfit(m.tokens, "The planner does not measure the length of an overlap.")
        tried = m.negated or (m.kind == "drug" and (m.led_by("had") or m.verb) and not r.cue("top"))
        if tried and m.heads and m.tokens[-1].text == "first" and "first" in m.marks:  # "without having tried it first"
            then = any(one.about == m.about for one in r.anchors)  # the order is said
            m.marks = m.marks - {"first"} | (set() if then else {"prior"})
        if m.kind == "condition" and m.tokens[-1].text == "overlap":  # that of two illnesses is having both
            m.marks.discard("together")
            r.restated.add("mark.together")
        if m.negated and m.kind == "condition" and any(one.side == "after" for one in m.limits):
            m.marks.discard("new")  # "no new fracture" is none at all from then on
        rivals = [o for o in (*r.mentions, *r.anchors) if o.kind == "drug" and o.heads and o.about != m.about]
        if rivals and any(token.text == "line" for token in m.after_term):
            unfit(m.tokens, "Ask which of the drugs comes first after the diagnosis.")
        if "later" in m.marks and any(one.side in ("", "after") and one.anchor and one.span for one in r.limits):
            m.marks.discard("later")  # the limit says after what
        if m.kind == "condition" and [token.text for token in m.tokens[1:3]] == ["on", "to"]:
            m.marks = m.marks - {"later"} | {"develop"}  # "go on to have"
        if m.kind in ("condition", "procedure") and m.ends_up and not m.limits:
            m.marks.add("develop" if m.kind == "condition" else "later")
        if m.marks == {"first"} and m.kind == "drug" and m.heads and not (m.limited or m.negated):
            starts = (o for o in r.mentions if "start" in o.marks and o.heads and not o.limits)
            if any(referring.is_a_kind(o.heads[0], m.heads[0]) for o in starts):
                unfit(m.tokens, "Ask which of the drugs comes first after the diagnosis.")
        if m.kind == "condition" and m.tokens[0].text == "prevalent" and m.period and not m.limits:
            m.marks, m.lead = m.marks - {"prior"}, (*m.lead, "living")
        if m.kind == "measurement" and "develop" in m.marks and m is not r.mentions[0] and not (m.limits or r.limits):
            m.marks.add("later")  # "reached an HbA1c below 7"
        if m.kind == "measurement" and "now" in m.marks:  # "a current BMI over 30"
            m.marks = m.marks - {"now"} | {"last"}
        if "stay" in m.marks:
            m.marks.discard("continuous")
        if "continuous" in m.marks and m.last:
            m.last += say("continuously")
        elif m.marks & {"continuous", "other"} and not r.cue("top time"):
            unfit(m.tokens)
        if "new" in m.marks and m.kind == "drug" and m.form in ("one", ""):
            m.marks |= {"users"} if m.washout is not None else set()
        if isinstance(m, Mention) and m.washout is not None:
            m.marks |= {"new", "users"}


def _add_on(r: Request, added: Mention) -> None:
    """A drug that is added is started while the other is still taken."""
    taken = [m for m in r.mentions if m.kind == "drug" and m.is_required and m is not added]
    timed = any(one.span for one in (*added.limits, *r.limits))
    told = added.tokens[0].text == "add" and not added.lead and all(c.line is not added.line for c in r.cues)
    if has("users", added.tokens) or told:
        unfit(added.tokens, "Join them with “or”.")
    still = len(taken) == 1 and not taken[0].marks & {"stop", "prior", "history"}
    if still and added.kind == "drug" and not (added.negated or r.cue("time top") or r.is_a_group):
        if all(one.side != "during" for one in added.limits):
            own = Mention(heads=taken[0].heads, links=taken[0].links, lead=("any",))
            added.limits.append(Limit("during", anchor=own))
            added.marks |= set() if timed else {"later"}
    elif not added.limits:
        added.marks.add("later")


def _doubt_in_a_list(r: Request, m: Mention) -> str:
    others = [o for o in r.mentions if o.is_required and o is not m]
    if m.is_mortality and r.cue("count"):
        return "As a criterion, say “died”."
    ages = [f for f in r.items if isinstance(f, Fact) and f.line is m.line and f.kind == "age"]
    if m.line.role == "either" and any(not (age.anchor or age.period) for age in ages):
        return "Say when the age is taken, as in “before age 50”."
    if not m.heads and m.period and not m.count and any(o.kind == m.kind and o.place > m.place for o in others):
        return "Put the term that it is said of above it."
    if m.kind == "condition" and m.tokens[-1].text == "first" and not m.limited and others:
        return "" if any("later" in o.marks or o.limits for o in others) else "Say before what."
    return ""


def _may_leave_out_records(r: Request, m: Mention) -> bool:
    """After "how many visits?", "ER visits are excluded" leaves out no patient."""
    if m.line.role != "exclude" or m.line.name or m.of_people or m.marks & {"prior", "history"} or m.limits:
        return False
    counted = [o for o in r.mentions[:1] if is_plural(o) and not (o.of_people or o.count or o.line.role)]
    kinds = {o.kind for o in counted} | ({"visit", "death"} if r.cue("stay") else set())
    return m.kind in kinds or (m.kind == "condition" and not m.lead and any(o.kind == "visit" for o in counted))


def _is_asked_twice(r: Request, m: Mention) -> bool:
    """In "How many with RA get a biologic? Give the share who got A or B", the second says the first again."""
    count, share = r.cue("count"), r.cue("percent")
    if not (count and share and count.line is m.line is not share.line and len(m.heads) == 1) or m is r.mentions[0]:
        return False
    asked = [one for one in r.mentions if one.line is share.line and one.heads and not one.led_by("them these those")]
    return any(one.kind == m.kind == "drug" for one in asked)


def _may_be_groups(r: Request, m: Mention) -> bool:
    """ "The mean HbA1c for type 1 and type 2 diabetes" wants a figure for each."""
    listed = "and" in m.links or any(o.link == "and" and o.kind == m.kind and not o.lead for o in r.mentions)
    return (
        m.lead == ("for",) and listed and "both" not in m.marks and bool(r.cue("stat prevalence")) and not r.is_a_group
    )
