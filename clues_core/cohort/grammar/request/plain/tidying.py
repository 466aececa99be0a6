"""Settles what one item says of another, before the request is put into plain words."""

from dataclasses import replace
from itertools import pairwise, takewhile

from clues_core.cohort.grammar.request.parts.items import Fact, Limit, Mention, unfit
from clues_core.cohort.grammar.request.parts.whole import Request
from clues_core.cohort.grammar.request.plain import (
    drugs,
    loose,
    moments,
    periods,
    persons,
    presence,
    referring,
    stays,
    subjects,
    ties,
)
from clues_core.cohort.grammar.request.plain.roles import is_finite


def tidy(r: Request) -> None:
    for step in (
        referring.declared_first,
        subjects.of_a_frequency,
        subjects.deaths_per_people,
        subjects.survived_it,
        stays.that_admission,
        ties.from_one_to_another,
        ties.became,
        ties.baseline_of_both,
        ties.last_of_the_test,
        ties.treated_with,
        _alternatives,
        _of_the_next,
        _both_already,
        _case_definition,
        presence.alive_and_free,
        presence.dated,
        presence.once,
        moments.one_window,
        moments.at_that_time,
        drugs.given_for,
        drugs.as_their_first,
        drugs.began_with,
        subjects.came_first,
        drugs.no_other,
        drugs.alone_as_defined,
        drugs.until_stopped,
        moments.still_on,
        moments.current_users,
        moments.beside_a_drug,
        moments.ongoing,
        moments.starting_strength,
        moments.before_the_start,
        periods.before_a_day,
        stays.admitted_for_it,
        stays.how_long_that_stay,
        stays.discharged,
        stays.value_on_admission,
        stays.recorded_in_it,
        stays.died_in_the_er,
        stays.died_there,
        _free_of,
        drugs.had_never,
        drugs.restarts,
        drugs.members,
        stays.returns,
        referring.retested,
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
        periods.of_both,
        _out_of_last,
        periods.said_once,
        periods.of_the_verb,
        presence.aged_then,
        periods.dated_by_another,
        subjects.dates_the_breakdown,
        loose.loose_words,
        ties.check_no_interval_is_lost,
        ties.check_none_is_passed_over,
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
    for one, other in pairwise(r.mentions):
        if one.setting and other.setting and other.link == "or" and other.said == one.kind and not other.heads:
            other.heads, other.links = one.heads, one.links
    for m, following in pairwise([*r.mentions, None]):
        if m and m.setting and not (m.heads or r.cue("top")):
            if not (following and following.link == "or" and following.kind == m.said and following.heads):
                unfit(m.tokens, "Name the term.")
            m.heads, m.links = following.heads, following.links


def _both_already(r: Request) -> None:
    """Those who "had already tried both A and one of B or C" had tried each of them before."""
    for one, other in pairwise(r.mentions):
        joined = other.link == "and" and other.kind == one.kind and other.line is one.line
        if {"both", "prior"} <= one.marks and not one.links and joined and not (other.limited or other.negated):
            other.marks.add("prior")


def _case_definition(r: Request) -> None:
    """In "requiring two diagnoses, how many have asthma?", they are diagnoses of asthma."""
    ill = [m for m in r.mentions if m.kind == "condition" and m.heads]
    for m in [m for m in r.mentions if m.kind == "condition" and m.count and m.form == "many" and not m.heads]:
        if len(ill) == 1 and m.place < ill[0].place:
            if ill[0].negated or ill[0].count or ill[0].marks or m.limits or m.period or m.marks:
                unfit(m.tokens, "Name the term.")
            ill[0].count, ill[0].said, ill[0].form, ill[0].last, ill[0].close = m.count, m.said, m.form, m.last, m.close
            r.items.remove(m)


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
            later = (o for o in r.mentions if o.place > m.place)
            too = takewhile(lambda o: o.link == "and" and o.negated and not (o.limited or o.marks or o.lead), later)
            for one in (m, *too):
                one.limits.append(Limit(side, replace(fact.amount, comparison=""), fact.anchor))


def _treated_for(r: Request) -> None:
    for m in r.mentions:
        if (m.said, m.kind) == ("treatment", "condition") and m.marks & {"start", "first", "new", "stop"}:
            unfit(m.tokens, "Name the treatment.")
        if (m.said, m.form, m.kind) == ("treatment", "verb", "condition"):
            asked = m.negated or (is_finite(m) and m is not r.mentions[0])  # the diagnosis would pass for the treatment
            if asked or not m.led_by("for"):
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
        lacked = m.negated != (m.line.role == "exclude") and not m.line.name
        if new and m.kind == "condition" and lacked and m.marks == {"prior"} and not m.limited:
            r.items.remove(m)
            r.restated |= {"no", "exclude"}


def _out_of_last(r: Request) -> None:
    """In "% with an ER visit of asthma patients", the last words say whom it is out of."""
    for first, item in pairwise(r.items[:2]) if r.cue("percent") else ():
        if first.lead[:1] == ("with",) and not first.of_people and item.lead[:1] == ("of",) and item.of_people:
            item.lead = ("among",)
