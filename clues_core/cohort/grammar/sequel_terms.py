"""A follow-up that puts one term in place of another: "what about warfarin?", "only atorvastatin"."""

from collections.abc import Sequence
from dataclasses import replace

from clues_core.cohort import amendments
from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.phrases import PEOPLE_ENDINGS, end_of
from clues_core.cohort.grammar.request.idioms import has, row
from clues_core.cohort.grammar.sequel_records import is_all, sets_in
from clues_core.cohort.grammar.tokens import Token
from clues_core.errors import Declined
from clues_core.records.definition import AnnualPrevalence, Definition, Enrolled, Events, Not, Rate, Topic, find

_ONE = (
    "[use|using|try|with|in|among|on|any] [[the] <people> (with|on|taking|who)|[new] <users> of|the] <term> [<people>]"
)
# Said so, a term is more likely another than a further one.
_ANOTHER = "[any|all|try|use|to [first]] [the] <term> [next|counts]|[use|with|look at] <term> as the outcome"
_PART = "[<restricting>] <term> [<users>|<nouns>] [only]"
_THEN = ",|in|among|for|from|since|during|between|<by>|<compare>|(before|after) §year"  # what limits the new term
TOO = (
    "(include|count) <term> [<people>] (too|as well)|also (include|count) <term> [<people>]"
    "|add <term> <users> [too|as well]|or [a|an] <term>"
)
_SEVERAL_TOO = "(include|count|add) <term> [, <term>] [, <term>] [[,] (and|or) <term>] [<people>] (too|as well)"
_EITHER = "[<once_more>] [either] <term> or <term> [instead]"
WIDENS = "It is unclear what that would add to. Say “or warfarin”, or ask the whole question anew."


def swap(d: Definition, words: list[Token], choices: Choices, *, instead: bool) -> tuple[Definition, list[Token]]:
    """With the words that are still to be read."""
    terms, known = [token for token in words if token.topics], sets_in((d.measure, d.cohort))
    if is_all(f"{_ONE} [,] (instead of|in place of|rather than|not [just|only]) <term>", words):
        terms.reverse()
    elif not is_all("(replace|swap|change|switch) <term> (with|for|to|by) <term>", words):
        return _leading(d, words, choices, instead=instead)
    old = next((topic for topic in terms[0].topics if topic in known), None)
    if old and has("just|only", words) and not (choices.facts and choices.facts.contains(terms[1].topics[0], old)):
        raise Declined(WIDENS)
    other = next((topic for topic in terms[1].topics if old and topic.domain == old.domain), None)
    if not (old and other):
        raise Declined(f"The earlier question has no “{terms[0].typed}” that “{terms[1].typed}” could replace.")
    return _swapped(d, old, other, choices), []


def several(d: Definition, tokens: Sequence[Token], choices: Choices) -> Definition | None:
    """ "Include apixaban too", "heparin or warfarin instead", "just ibuprofen and naproxen"."""
    words = [token for token in tokens if token.text not in ("?", ".")]
    new = [token.topics[0] for token in words if token.topics]
    adds, lists = is_all(f"{TOO}|{_SEVERAL_TOO}", words), is_all(_EITHER, words)
    if not (adds or lists or is_all("(only|just) <term> and <term>", words)) or len({t.domain for t in new}) != 1:
        return None
    lacked = sets_in(tuple(find((d.cohort, d.measure), Not)))
    alike = [old for old in sets_in((d.measure, d.cohort)) if old.domain == new[0].domain]
    plain = [old for old in alike if {t for t in find((d.cohort, d.measure), Topic) if t.name == old.name} == {old}]
    wider = [old for old in alike if choices.facts and all(choices.facts.contains(old, one) for one in new)]
    meant = [old for old in alike if old in new] or wider or (alike if adds or has("instead|about", words) else [])
    if len(meant) != 1 or meant[0] in lacked or meant[0] not in plain or new[0].domain == "measurement":
        return None
    of_people = has("<patients>", words) and meant[0] not in sets_in(d.cohort)
    if of_people or (adds and wider) or not (adds or lists or wider):
        return None
    for topic in new:
        _check_alike(d, meant[0], topic, choices)
    return amendments.widened(d, meant[0], [*meant * adds, *new])


def _leading(d: Definition, words: list[Token], choices: Choices, *, instead: bool) -> tuple[Definition, list[Token]]:
    if is_all(_ANOTHER, words):
        new = next(token for token in words if token.topics).topics[0]
        changed = _narrower(d, new, choices) or _in_place(d, new, words, choices)
        return (changed, []) if changed else (d, words)
    in_place = end_of(_ONE, row(words), 0) if instead else 0
    if not (end := in_place or end_of(_PART, row(words), 0)):
        return d, words
    term, rest = next(token for token in words if token.topics), words[end:]
    new = term.topics[0]
    if rest and not end_of(_THEN, row(rest), 0):
        known = [old for old in sets_in((d.measure, d.cohort)) if old.domain == new.domain]
        if in_place and words[0] is term and known and new not in known:
            raise Declined(f"It is unclear what “{term.typed}” would replace. Ask the whole question anew.")
        return d, words
    changed = _in_place(d, new, words[:end], choices) if in_place else _narrower(d, new, choices)
    if changed is None:
        return d, words
    of_term = new.domain == "measurement" and end_of("<compare>|between", row(rest), 0)
    return changed, [term, *rest] if of_term else rest[end_of(",", row(rest), 0) :]


def _in_place(d: Definition, new: Topic, words: list[Token], choices: Choices) -> Definition | None:
    def options(parts: object) -> dict[str, str]:
        return {t.name: f"In place of {t.name}" for t in sets_in(parts) if t.domain == new.domain and t != new}

    alike, also = options((d.measure, d.cohort)), {"": "As well"}
    facts = choices.facts  # a class takes the place of its member
    alike = dict(sorted(alike.items(), key=lambda one: not (facts and facts.contains(new, Topic(new.domain, one[0])))))
    if has("outcome", words):
        among = alike = options(d.measure)
    elif has("<people>", words) or _names_whom(d, words):  # other patients, and the same outcome
        among = options(d.cohort.entry) | also | alike
    elif has("with", words):
        among = also | alike
    elif has("in|on|taking", words) or is_all("<term>", words):
        among = alike | also
    else:
        among = alike
    picked = choices.pick("swap", open=True, among=among) if alike else ""
    return _swapped(d, Topic(new.domain, picked), new, choices) if picked else None


def _names_whom(d: Definition, words: list[Token]) -> bool:
    """Of a measure with an outcome, "in COPD" and "diabetics" say whose it is."""
    people = any(token.topics and token.text.endswith(PEOPLE_ENDINGS) for token in words)
    return bool(sets_in(d.measure)) and (people or words[0].text in ("in", "among"))


def _narrower(d: Definition, new: Topic, choices: Choices) -> Definition | None:
    """A part of an earlier term takes its place. As a further rule, it would leave the rest of that term counted."""
    own, facts = amendments.own_records(d), choices.facts
    if own and own.topics == (Topic(new.domain),):
        return amendments.with_records(d, own, replace(own, topics=(new,)))
    alike = [old for old in sets_in((d.measure, d.cohort)) if old.domain == new.domain and old != new]
    wider = {old.name: f"In place of {old.name}" for old in alike if facts and facts.contains(old, new)}
    if not wider:
        return None
    return _swapped(d, Topic(new.domain, choices.pick("swap", open=True, among=wider)), new, choices)


def _swapped(d: Definition, old: Topic, new: Topic, choices: Choices) -> Definition:
    facts = choices.facts
    _check_alike(d, old, new, choices)
    return amendments.swapped(d, old, new, lambda part: not facts or facts.holds(new, part))


def _check_alike(d: Definition, old: Topic, new: Topic, choices: Choices) -> None:
    facts, measure = choices.facts, d.measure
    yearly = isinstance(measure, AnnualPrevalence) and not measure.tally
    recurs = isinstance(measure, Rate) and measure.recurrent
    present = (yearly or recurs or any(find(d.cohort, Enrolled))) and old in sets_in(measure)
    lasting = present or any(e.ongoing and old in sets_in(e) for e in find(d, Events))
    lasting |= any(t.acute and t.name == old.name for t in find(d, Topic))
    if lasting and facts and old.domain == "condition" and facts.course((old,)).acute != facts.course((new,)).acute:
        raise Declined(
            f"Of {old.name} and {new.name}, one is acute and the other lasts, so their cases are counted in "
            "different ways. Ask the whole question anew."
        )
