"""Settles what one item says of another, before the request is put into plain words."""

from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from math import inf

from clues_core.cohort.grammar.request.parts.items import Breakdown, Fact, Limit, Mention, Request, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import Amount, Part
from clues_core.cohort.grammar.request.plain.moments import MOMENTS
from clues_core.cohort.grammar.request.plain.presence import PRESENCE
from clues_core.cohort.grammar.request.plain.roles import is_plural
from clues_core.records.definition import Period

_VAGUE = ("young", "elderly", "old", "older", "seniors", "senior")


def tidy(r: Request) -> None:
    for step in (
        _alternatives,
        *PRESENCE,
        *MOMENTS,
        _before_a_day,
        _discharged,
        _died_there,
        _free_of,
        _had_never,
        _restarts,
        _members,
        _returns,
        _repeats,
        _in_turn,
        _anchors,
        _washouts,
        _from_new_use,
        _switches,
        _stages,
        _both_sexes,
        _treated_for,
        _dated_by_another,
        _loose_words,
    ):
        step(r)


def _discharged(r: Request) -> None:
    """Those "discharged after an admission" are those who were admitted."""
    for m in (m for m in r.mentions if m.about == {"discharge"} and len(m.limits) == 1 and not m.period):
        stay = m.limits[0].anchor
        if stay and stay.about == {"inpatient"} and m.limits[0].side == "after" and not m.limits[0].span:
            m.heads, m.reason, m.limits = stay.heads, stay.reason, []


def _alternatives(r: Request) -> None:
    """After "at least one of", the whole list is of alternatives."""
    either = False
    for before, item in pairwise(r.items):
        either = (
            before.line is item.line
            and (either or "either" in getattr(before, "marks", ()))
            and item.link in ("comma", "or", ", or")
        )
        if (
            either
            and item.link == "comma"
            and "of" in [t.text for m in r.mentions if "either" in m.marks for t in m.tokens]
        ):
            item.link = "or"


def _before_a_day(r: Request) -> None:
    """With an age on a day and no index, "the previous 12 months" end on that day."""
    days = [fact.period for fact in r.items if isinstance(fact, Fact) and fact.kind == "age" and fact.period]
    if (
        not days
        or r.cue("percent prevalence rate")
        or any(m.period or m.marks & {"first", "new", "start"} for m in r.mentions)
    ):
        return
    for m in r.mentions:
        for one in [one for one in m.limits if one.side == "before" and one.span and not one.anchor]:
            end = days[0].end
            if not (one.span and end and days == [Period(end, end)]) or one.span.open:
                unfit(one.tokens, "Give its dates.")
            m.limits.remove(one)
            m.period = Period(end - timedelta(days=one.span.days), end)
            r.restated.add(one.span)


def _died_there(r: Request) -> None:
    """Those who were admitted and "died in hospital" did so in that stay."""
    stays = [m for m in r.mentions if m.about == {"inpatient"} and not m.negated and m.line.role != "exclude"]
    for m in r.mentions if len(stays) == 1 else ():
        joined = stays[0].end == m.place and stays[0].heads[0].kind == "setting"  # "AKI inpatient mortality"
        if m.kind == "death" and (m.setting == "inpatient" or joined):
            m.setting = ""
            for age in [f for f in r.items if isinstance(f, Fact) and f.about == "age" and f.amount]:
                if age.is_plain:
                    stays[0].last += say(f"at age {age.amount}")
                    r.items.remove(age)
            if not stays[0].period:  # the year is that of the stay, whether or not it ended in death
                stays[0].period, m.period, r.period = m.period or r.period, None, None
            m.limits.append(
                Limit("during", anchor=Mention(heads=stays[0].heads, reason=stays[0].reason, lead=("their",)))
            )


def _free_of(r: Request) -> None:
    """ "A year of observation free of X" has no X in that year."""
    for fact, m in pairwise(r.items):
        observed = isinstance(fact, Fact) and fact.about.startswith("observed") and fact.amount and not m.link
        if (
            observed
            and isinstance(m, Mention)
            and m.line is fact.line
            and m.negated
            and not (m.limited or m.marks or m.led_by("who"))
        ):
            assert isinstance(fact, Fact) and fact.amount
            side = "after" if fact.about == "observed after" else "before"
            m.limits.append(Limit(side, replace(fact.amount, comparison=""), fact.anchor))


def _had_never(r: Request) -> None:
    """ "Had never been on warfarin" is said of the time before the start."""
    for m in (m for m in r.mentions if m.negated and m.heads and not (m.limited or m.marks - {"ever"})):
        if m.lead[:1] in (("had",), ("who",)) and {"had", "been"} <= set(m.lead) and m.tokens[0].text == "never":
            m.marks = {"history"}


def _restarts(r: Request) -> None:
    """A restart is a record of the drug after the first time that it is stopped."""
    for m in (m for m in r.mentions if "restart" in m.marks):
        stop = next((one for one in (*r.mentions, *r.anchors) if "stop" in one.marks and one.heads), None)
        limits = [one for one in m.limits if one.span and not one.span.open and one.side in ("", "after")]
        if stop is None or limits != m.limits[:1] or (m.heads and m.about != stop.about):
            unfit(m.tokens, "Say after stopping which drug.")
        r.limits = [one for one in r.limits if not (one.anchor and "stop" in one.anchor.marks)]
        r.items[:0] = [] if stop in r.items else [replace(stop, of_people=True, lead=(), limits=[])]
        m.heads, m.links, m.marks, m.lead = stop.heads, stop.links, set(), ("had",)
        spans = [one.span for one in limits if one.span]
        r.restated.update(spans)
        m.limits = [Limit("after", Amount(1, spans[0].days, unit="1") if spans else None, replace(stop, limits=[]))]


def _members(r: Request) -> None:
    """Of those who start an anticoagulant, the group "apixaban" are those who start apixaban."""
    for m in (m for m in r.mentions if r.cue("compare") and m.heads and not (m.marks or m.limited or m.negated)):
        wider = [
            o for o in r.mentions if "start" in o.marks and len(o.heads) == 1 and _is_a_kind(m.heads[0], o.heads[0])
        ]
        if len(wider) == 1:
            r.restated |= wider[0].about
            wider[0].heads, wider[0].links = m.heads, m.links
            r.items.remove(m)


def _returns(r: Request) -> None:
    """A return to the ER follows the visit that was named, on a later day."""
    for m in (m for m in r.mentions if "back" in m.marks):
        earlier = [other for other in r.mentions if other.about == m.about and other.place < m.place]
        spans = [one.span for one in m.limits if one.span and not one.span.open and one.side in ("", "after")]
        if not earlier or (is_plural(earlier[0]) and not earlier[0].of_people and r.cue("percent")):
            m.marks.discard("back")
            continue
        if len(earlier) != 1 or len(spans) != 1 or len(m.limits) != 1:
            unfit(m.tokens, "Say after which visit, and within how many days.")
        r.restated.add(spans[0])
        visit = replace(earlier[0], marks={"first"}, lead=("their",))
        m.marks, m.limits = set(), [Limit("after", Amount(1, spans[0].days, unit="1"), visit)]


def _repeats(r: Request) -> None:
    """In "a second stroke within a year of the first", the grammar knows what the time is counted from."""
    for m in (m for m in r.mentions if m.marks & {"again", "several"} and m.heads):
        for one in m.limits:
            if one.anchor and not one.anchor.heads and one.anchor.marks == {"first"}:
                one.side, one.anchor, m.marks = (
                    "after",
                    replace(one.anchor, heads=m.heads, links=m.links),
                    m.marks - {"several"} | {"again"},
                )


def _in_turn(r: Request) -> None:
    """In "A, then B", B follows A, whatever the index is."""
    for before, m in pairwise(r.items) if len(r.mentions) > 2 else ():
        if not (
            isinstance(m, Mention)
            and isinstance(before, Mention)
            and (before.line is m.line or m.line.name)
            and not before.line.role
        ):
            continue
        loose = (
            "later" in m.marks
            and "switch" not in m.marks
            and m.link in ("", "and", "comma")
            and not any(one.anchor for one in m.limits)
        )
        if loose and before.heads and not before.negated:
            anchor = replace(before, marks=set(), lead=("their",))
            m.limits = [replace(one, side=one.side or "after", anchor=anchor) for one in m.limits or [Limit()]]
            m.marks.discard("later")


def _anchors(r: Request) -> None:
    """After "ischemic stroke", "the stroke" is that one. "The first of those" is of the records named last."""
    dated: list[tuple[float, Mention | None]] = [(f.place, f.anchor) for f in r.items if isinstance(f, Fact)]
    dated += [(inf, holder.anchor) for holder in r.groups] + [(inf, cue.anchor) for cue in r.cues]
    dated += [(m.place, one.anchor) for m in r.mentions for one in m.limits]
    for place, anchor in (*dated, *((inf, one.anchor) for one in r.limits)):
        if anchor and len(meant := _meant_by(anchor, r, place)) == 1 and not anchor.led_by("a an any"):
            r.restated |= anchor.about
            said, anchor.heads, anchor.links = anchor.heads, meant[0].heads, meant[0].links
            anchor.reason = meant[0].reason
            anchor.said, anchor.lead = "", ("their",)
            anchor.marks |= meant[0].marks & {"first"}
            if (
                meant[0].setting and meant[0].kind != "visit" and said and said[0].kind == "visit"
            ):  # the visit in which that record was made
                anchor.heads, anchor.links = [replace(said[0], value=meant[0].setting)], []
                anchor.reason = Mention(heads=meant[0].heads, links=meant[0].links)
    # In a list, "the first stroke" after "stroke in 2020" is the first of those.
    for m in (m for m in r.mentions if m.line.name and not m.line.role and not m.negated and "first" not in m.marks):
        for _, anchor in dated if m.period else ():
            if anchor and anchor.about == m.about and "first" in anchor.marks:
                anchor.marks, anchor.lead = anchor.marks - {"first"}, ("their",)


def _meant_by(anchor: Mention, r: Request, place: float) -> list[Mention]:
    required = [m for m in r.mentions if m.heads and not m.negated and m.line.role != "exclude"]
    earlier = [m for m in required if m.place < place]
    if "those" in anchor.marks:
        return earlier[-1:] or unfit(anchor.tokens)
    if anchor.about == {"any"} and anchor.led_by("that the this such"):  # "that visit"
        return [m for m in earlier if m.kind == "visit" or m.setting]
    if len(anchor.heads) == 1 and all(m.about != anchor.about for m in required):
        terms = ((m, m.reason or m) for m in earlier)
        return [
            m for m, own in terms if own.about == anchor.about or all(_is_a_kind(h, anchor.heads[0]) for h in own.heads)
        ]
    if not anchor.heads and anchor.said and all(m.kind != anchor.said for m in required):
        return list({frozenset(m.about): m for m in r.anchors if m.heads and m.kind == anchor.said}.values())
    return []


def _is_a_kind(part: Part, of: Part) -> bool:
    one, other = part.tokens[0], of.tokens[0]
    return bool(one.topics and other.topics) and (
        other.topics[0].name in one.broader or one.text.endswith(f" {other.text}")
    )


def _washouts(r: Request) -> None:
    """ "New users of X, with no X in the year before" have a washout. With no length, it is the first record."""
    for m in r.mentions:
        same = m.resumes
        if not (same and m.negated != (m.line.role == "exclude") and same.marks & {"new", "start", "first"}):
            continue
        limit = m.limits[0] if len(m.limits) == 1 else None
        before = limit.side == "before" if limit else bool(m.marks & {"prior", "history"})
        elsewhere = limit and limit.anchor and limit.anchor.heads and limit.anchor.about != same.about
        if before and not elsewhere and m.about == same.about and not m.period:
            r.items.remove(m)
            if limit and limit.span:
                same.washout = limit.span.days
            else:
                same.marks = same.marks - {"new", "users"} | {"start"}


def _from_new_use(r: Request) -> None:
    """For new users, "the first prescription" is the one that makes them new, and need not be the first ever."""
    users = [m for m in r.mentions if not m.negated and (m.washout is not None or {"new", "users"} <= m.marks)]
    anchors = [one.anchor for owner in r.owners for one in owner.limits]
    for anchor in (*anchors, *(item.anchor for item in r.items if isinstance(item, Fact))) if len(users) == 1 else ():
        same = anchor and (anchor.about == users[0].about if anchor.heads else anchor.said in ("drug", "treatment", ""))
        if anchor and same and anchor.marks & {"first", "start"}:
            anchor.heads, anchor.said, anchor.marks = [], "", {"baseline"}


def _switches(r: Request) -> None:
    """ "Switched from A to B" is read as two mentions."""
    for m in [m for m in r.mentions if "switch" in m.marks]:
        following = [o for o in r.mentions if o.place > m.place and o.lead[:1] == ("to",) and o.kind == "drug"][:1]
        if m.period or (following and following[0].period):
            r.period, m.period = m.period or following[0].period, None
        for new in following:
            m.last, m.heads, m.links, m.limits = say("from", m.terms("or")), new.heads, new.links, m.limits + new.limits
            r.items.remove(new)
        if not following and not m.led_by("to"):
            unfit(m.tokens, "Say from which drug to which.")
    for m in r.mentions:
        if (
            m.lead[:1] == ("to",)
            and len(m.lead) == 1
            and not m.marks
            and not r.cue("time")
            and m.place
            and not m.of_people
        ):
            unfit(m.tokens)


def _stages(r: Request) -> None:
    """A stated age replaces a vague word beside it: "elderly (75+)"."""
    facts = [item for item in r.items if isinstance(item, Fact) and not item.negated and item.line.role != "exclude"]
    ages = [fact for fact in facts if fact.amount and fact.about == "age"]
    if (cue := r.cue("age")) and cue.part.value == "age" and not r.cue("stat") and (ages or r.cue("count percent")):
        if len(ages) != 1 or ages[0].anchor or not cue.anchor:
            unfit(cue.part.tokens)
        ages[0].anchor = cue.anchor  # "over 75 (age at prescription)"
        r.cues.remove(cue)
    for stage in (fact for fact in facts if fact.about == "stage" and ages):
        word, amount = stage.options[0][0].text, ages[0].amount
        assert amount
        bounded = amount.high is not None
        keeps = (word.startswith("adult") and amount.comparison in ("under", "upto")) or (
            word in ("child", "children", "kids", "minors", "pediatric", "paediatric")
            and amount.comparison in ("over", "from")
        )
        if (
            stage.line is ages[0].line
            and (bounded or not keeps)
            and "versus" not in (stage.link, ages[0].link)
            and ages[0].link != "or"
        ):
            ages[0].of_people = True
            r.drop(stage)
        elif keeps:
            stage.anchor = None
    if any(token.text == "age" for m in r.mentions for token in m.last):
        for vague in (f for f in facts if f in r.items and f.about == "stage" and f.options[0][0].text in _VAGUE):
            r.drop(vague)
    for again in ages[1:]:  # "I mean under 40 when it happened"
        if again.amount == ages[0].amount and not ages[0].anchor:
            ages[0].anchor = again.anchor
            r.items.remove(again)
    listed = [
        age for age in ages[1:] if age in r.items and age.link in ("comma", "and") and age.amount and age.amount.high
    ]
    if listed and ages[0].amount and ages[0].amount.high:
        unfit(
            [token for age in ages for token in age.tokens], "Join the ages with “or”, or compare them with “versus”."
        )


def _both_sexes(r: Request) -> None:
    """ "Men and women" limits nothing. In a question, it asks for each."""
    for fact in [item for item in r.items if isinstance(item, Fact) and item.links and "versus" not in item.links]:
        if "and" in fact.links and not fact.line.name and fact.line.role != "exclude":
            r.groups.append(Breakdown("sex", fact.place))
        if fact.about == "sex" and not fact.negated and fact.line.role != "exclude":
            r.drop(fact)


def _treated_for(r: Request) -> None:
    for m in r.mentions:
        if (m.said, m.form, m.kind) == ("treatment", "verb", "condition"):
            if not m.led_by("for"):
                unfit(m.tokens, "Name the treatment.")
            m.said = ""
            r.notes.append("“Treated for” was read as having that diagnosis.")


def _dated_by_another(r: Request) -> None:
    """A period that stands apart goes to the one record that can take it."""
    if r.blocks or any(cue.name not in ("count", "spread", "compare", "varies", "age", "stat") for cue in r.cues):
        return
    if r.limits and (any(m.line.name or m.line.role or m.negated for m in r.mentions[-1:])):
        unfit(r.limits[0].tokens, "It is unclear which record it limits.")
    if not r.period:
        return
    free = [m for m in r.mentions if not (m.negated or m.period or m.line.role or "ever" in m.marks)]
    starts = [m for m in free if m.marks & {"first", "new", "start"}]
    if r.mentions[-1:] != free[-1:] or any(m.line.name for m in free):
        if len(starts or free) != 1:
            unfit(r.period_tokens, "It is unclear which record it limits.")
        (starts or free)[0].period, r.period = r.period, None


def _loose_words(r: Request) -> None:
    for fact in r.items:
        if isinstance(fact, Fact) and fact.about in ("observed before", "observed after") and not fact.anchor:
            several = sum(not m.negated and not m.line.role for m in r.mentions) > 1 and fact.line.name
            fact.anchor = Mention(marks={"baseline"}) if several else None
    plain = [m for m in r.mentions if m.heads and not (m.limited or m.marks or m.count or m.link == "or")]
    for m in r.mentions:
        left_out = m.negated != (m.line.role == "exclude")
        if left_out and m in plain and any(o.about == m.about and not o.negated and not o.line.role for o in plain):
            unfit(m.tokens, "It is both required and excluded.")
        if any(t.text in ("closest", "nearest") for t in m.tokens) and not any(
            one.side.endswith("before") for one in m.limits
        ):
            unfit(m.tokens, "Say on which side of which date.")
        if (m.led_by("until till") and not r.cue("time")) or (
            m.about == {"discharge"} and not m.limited and not r.cue("rate")
        ):
            unfit(m.tokens)
        if any(token.text == "first" for token in m.tokens) and m.lead[-2:] in (("as", "their"), ("as", "the")):
            unfit(m.tokens, "Name the drugs that it is the first of, and after which diagnosis.")
        if (m.lead == ("which",) or (not m.heads and m.lead == ("what",))) and not r.cue("top compare"):
            unfit(m.tokens, "Ask which is the most common.")
        if "and" in m.links and m.lead[:2] == ("out", "of"):
            unfit(m.tokens, "Join them with “or”.")
        if "together" in m.marks and any(token.text == "for" for token in m.last):
            unfit(m.tokens, "The planner does not measure the length of an overlap.")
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
