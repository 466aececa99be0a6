"""Settles what one item says of another, before the request is put into plain words."""

from dataclasses import replace
from datetime import timedelta
from itertools import combinations, pairwise

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.items import Fact, Limit, Mention, say, unfit
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain import drugs, moments, persons, presence, referring, stays
from clues_core.cohort.grammar.request.plain.roles import is_cohort, scopes
from clues_core.cohort.grammar.unread import TWO_AT_A_TIME
from clues_core.records.definition import Period

_AN_AGE = "<aged>|<stage>|<years>|<years_old>|older|younger|§decade"


def tidy(r: Request) -> None:
    for step in (
        _alternatives,
        _of_the_next,
        presence.alive_and_free,
        presence.dated,
        presence.once,
        moments.one_window,
        moments.at_that_time,
        drugs.given_for,
        drugs.as_their_first,
        drugs.began_with,
        drugs.no_other,
        drugs.alone_as_defined,
        drugs.until_stopped,
        moments.still_on,
        moments.beside_a_drug,
        moments.ongoing,
        moments.starting_strength,
        moments.before_the_start,
        _before_a_day,
        stays.admitted_for_it,
        stays.discharged,
        stays.recorded_in_it,
        stays.died_there,
        _free_of,
        drugs.had_never,
        drugs.restarts,
        drugs.members,
        stays.returns,
        referring.repeats,
        referring.in_turn,
        referring.named_anchors,
        drugs.washouts,
        drugs.washout_as_observed,
        drugs.from_new_use,
        drugs.switches,
        persons.stages,
        persons.both_sexes,
        _treated_for,
        _from_the_opening,
        _new_anyway,
        _of_value_and_drug,
        _out_of_last,
        _said_once,
        _of_the_verb,
        presence.aged_then,
        _dated_by_another,
        _loose_words,
    ):
        step(r)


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


def _of_the_next(r: Request) -> None:
    """In "an inpatient diagnosis or two outpatient diagnoses of asthma", both are of asthma."""
    for m, following in pairwise([*r.mentions, None]):
        if m and m.setting and not m.heads:
            if not (following and following.link == "or" and following.kind == m.said and following.heads):
                unfit(m.tokens, "Name the term.")
            m.heads, m.links = following.heads, following.links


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


def _treated_for(r: Request) -> None:
    for m in r.mentions:
        if (m.said, m.kind) == ("treatment", "condition") and m.marks & {"start", "first", "new", "stop"}:
            unfit(m.tokens, "Name the treatment.")
        if (m.said, m.form, m.kind) == ("treatment", "verb", "condition"):
            if not m.led_by("for"):
                unfit(m.tokens, "Name the treatment.")
            m.said = ""
            r.notes.append("“Treated for” was read as having that diagnosis.")


def _from_the_opening(r: Request) -> None:
    """ "After a knee replacement, how many had no DVT for 180 days?" has one window, said in two places."""
    own = [(m, one) for m in r.mentions for one in m.limits if one.span and not one.anchor]
    if any(cue.name != "count" for cue in r.cues) or not len(own) == len(r.limits) == 1:
        return
    (m, limit), start = own[0], r.limits[0]
    if (
        start.side == "after"
        and not start.span
        and start.anchor
        and limit.side in ("", "after")
        and m is r.mentions[-1]
    ):
        limit.side, limit.anchor = "after", r.limits.pop().anchor


def _new_anyway(r: Request) -> None:
    """Incident cases "with no earlier code" are just those."""
    for m in r.mentions if all(cue.name == "count" for cue in r.cues) else ():
        new = any(o.about == m.about and o.marks & {"new", "first"} and not o.negated for o in r.mentions)
        if new and m.kind == "condition" and m.negated and m.marks == {"prior"} and not (m.limited or m.line.role):
            r.items.remove(m)
            r.restated.add("no")


def _out_of_last(r: Request) -> None:
    """In "% with an ER visit of asthma patients", the last words say whom it is out of."""
    for first, item in pairwise(r.items[:2]) if r.cue("percent") else ():
        if first.lead[:1] == ("with",) and not first.of_people and item.lead[:1] == ("of",) and item.of_people:
            item.lead = ("among",)


def _of_value_and_drug(r: Request) -> None:
    """In "eGFR under 30 and on metformin in 2023", the value is one of that year too."""
    for lab, drug in pairwise(r.mentions):
        if (
            (lab.values or (lab.is_state and drug.link == "and" and not lab.negated))
            and lab.line is drug.line
            and drug.is_state
            and not (lab.period or lab.limits or lab.marks)
        ):
            long = drug.period and drug.period.start != drug.period.end
            lab.period = drug.period if long and (drug.link == "and" or drug.negated) else None


def _said_once(r: Request) -> None:
    """ "The share of the 2021 population who took it that year"."""
    dated = all(m.period or m.limits or m.negated or m.kind == "condition" for m in r.mentions)
    if r.cue("percent") and dated and any(m.period == r.period for m in r.mentions):
        r.period = None


def _of_the_verb(r: Request) -> None:
    """In "lisinopril use among hypertensives in 2019", the year is not that of the hypertension."""
    if len(r.mentions) != 2 or any(cue.name != "count" for cue in r.cues):
        return
    main, who = r.mentions
    named = who.kind == "condition" and scopes(who) and not (who.said or who.marks or who.negated)
    if named and main.line is who.line and not (main.of_people or main.period or main.limits or main.negated):
        main.period, who.period = who.period, None


def _dated_by_another(r: Request) -> None:
    """A period that stands apart goes to the one record that can take it."""
    if r.blocks or any(cue.name not in ("count", "spread", "compare", "varies", "age", "stat") for cue in r.cues):
        return
    if r.limits and (any(m.line.name or m.line.role or m.negated for m in r.mentions[-1:])):
        unfit(r.limits[0].tokens, "It is unclear which record it limits.")
    if not r.period:
        return
    free = [m for m in r.mentions if not (m.negated or m.period or m.line.role or "ever" in m.marks)]
    lacked = [m for m in r.mentions if m.negated and not (m.limited or m.marks or m.line.role or m.kind == "condition")]
    if len(lacked) == 1 and all(m.kind == "condition" and is_cohort(m) and not (m.said or m.marks) for m in free):
        lacked[0].period, r.period = r.period, None  # "In 2022, how many with diabetes had no test?"
        return
    starts = [m for m in free if m.marks & {"first", "new", "start"}]
    opens = bool(r.period_tokens) and all(m.tokens and m.tokens[0].span > r.period_tokens[0].span for m in r.mentions)
    alike = all(
        (m.kind, id(m.line)) == (r.mentions[0].kind, id(r.mentions[0].line))
        and not (m.limited or m.marks - {"both"} or m.line.role)
        for m in r.mentions
    )
    done = len(free) == len(r.mentions) > 1 and not any(
        m.kind == "condition" or m.limited or m.marks - {"both"} for m in free
    )
    if opens and done and all(m.line is free[0].line for m in free):
        alike, free = True, free[:1]
    if opens and alike and free and (len(r.mentions) > len(free) or "and" in free[0].links):  # it is said of all
        for m in r.mentions:
            m.period = r.period
        r.period = None
        return
    if r.mentions[-1:] != free[-1:] or len(starts) == 1 < len(free) or any(m.line.name for m in free):
        if len(starts or free) != 1:
            unfit(r.period_tokens, "It is unclear which record it limits.")
        (starts or free)[0].period, r.period = r.period, None


def _loose_words(r: Request) -> None:
    for fact in r.items:
        if isinstance(fact, Fact) and fact.about in ("observed before", "observed after") and not fact.anchor:
            several = sum(not m.negated and not m.line.role for m in r.mentions) > 1 and fact.line.name
            fact.anchor = Mention(marks={"baseline"}) if several else None
    for lab, age in combinations(r.items, 2) if not r.cue("stat") else ():
        picked = isinstance(lab, Mention) and lab.kind == "measurement" and lab.marks & {"first", "last"}
        if picked and not getattr(lab, "values", ()) and age.kind == "age" and not has(_AN_AGE, age.tokens):
            unfit(age.tokens, "It is unclear whether the number is an age or a lab value.")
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
        if tried and m.heads and m.tokens[-1].text == "first":  # "without having tried it first"
            m.marks = m.marks - {"first"} | {"prior"}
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
        if m.kind == "condition" and m.ends_up and not m.limits:
            m.marks.add("develop")
        if m.marks == {"first"} and m.kind == "drug" and m.heads and not (m.limited or m.negated):
            starts = (o for o in r.mentions if "start" in o.marks and o.heads and not o.limits)
            if any(referring.is_a_kind(o.heads[0], m.heads[0]) for o in starts):
                unfit(m.tokens, "Ask which of the drugs comes first after the diagnosis.")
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
