"""A follow-up that recasts the rules of a plain question: "how many are not?", "as a percentage", "either one"."""

from collections.abc import Sequence
from dataclasses import replace

from clues_core.cohort.decisions import Choices
from clues_core.cohort.entry import define, flatten
from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.scanning import ANY_DAY, scanned
from clues_core.cohort.grammar.sequel_records import is_all, sets_in
from clues_core.cohort.grammar.tokens import Token
from clues_core.cohort.plan import Plan
from clues_core.errors import Declined
from clues_core.records.definition import (
    Anchor,
    CountPatients,
    Criterion,
    Definition,
    Events,
    Has,
    Period,
    Range,
    Share,
    Window,
    all_of,
    conjuncts,
    find,
    negate,
)

_DO_NOT = "(how many|what <percentage>|[the] (ones|those) who) (<finite> not|never) [<verb>|have] [it|one|<term>]"
_AS_A_SHARE = "[give me|what is|show] [it|that] (as a|in) <percentage>|what <percentage> is (it|that)"
_OF_ALL = "of (all [<patients>]|everyone|everybody|the [whole] (population|database))"
_WITHIN = "(within|in the first) <quantity> <unit> (of|after) [the|their] [<term>] diagnosis"


def recast(d: Definition, words: Sequence[Token], choices: Choices) -> Definition | None:
    """None unless that is all that the words say. The items of a list keep their names, and so their form."""
    plan = None if any(rule.name for rule in d.cohort.rules) else flatten(d)
    changed = None
    if is_all(f"({_AS_A_SHARE}) [{_OF_ALL}]", words):
        if not (changed := plan and _as_a_share(plan, choices, of_all=has(_OF_ALL, words))):
            raise Declined("Say out of whom, as in “What percentage of adults have asthma?”, in a question of its own.")
    elif plan and is_all(_DO_NOT, words):
        changed = _the_others(plan, words)
    elif plan and is_all("either [one] [[,] not necessarily both]|both", words):
        changed = _rejoined(plan, either=words[0].text == "either")
    elif plan and is_all(f"[only] ({_WITHIN}|after [the|their] [<term>] diagnosis)", words):
        changed = _from_the_diagnosis(plan, words)
    return define(changed, d.concept_sets, cohorts=d.cohorts) if changed else None


def _records(plan: Plan) -> list[Has]:
    return [item for item in conjuncts(plan.cohort) if isinstance(item, Has)]


def _treatment(plan: Plan) -> Has | None:
    """What "How many with asthma take albuterol?" asks of the others, if nothing hangs from it."""
    records = _records(plan)
    given = [has for has in records if has.events.topics[0].domain in ("drug", "procedure", "measurement")]
    asked = records if len(records) == 1 else given
    hung = {anchor.events.topics for anchor in find((plan.cohort, plan.strata), Anchor)}
    counts = plan.measure == CountPatients() and not any(find(plan, Period))
    return asked[0] if counts and len(asked) == 1 and asked[0].events.topics not in hung else None


def _instead(plan: Plan, old: Sequence[Criterion], *new: Criterion) -> Plan:
    return replace(plan, cohort=all_of(*(item for item in conjuncts(plan.cohort) if item not in old), *new))


def _the_others(plan: Plan, words: Sequence[Token]) -> Plan | None:
    share = plan.measure if isinstance(plan.measure, Share) else None
    asked = share.numerator if share else _treatment(plan)
    if not isinstance(asked, Has) or any(token.topics[0] not in sets_in(asked) for token in words if token.topics):
        return None
    if share and not has("how many", words):
        return replace(plan, measure=replace(share, numerator=negate(asked), own_drug=False))
    if has("<percentage>", words):
        return None
    dating = [Has(anchor.events) for anchor in find(asked, Anchor)]  # "not after it" is said of those who had it
    return replace(_instead(plan, [asked], *dating, negate(asked)), measure=CountPatients())


def _as_a_share(plan: Plan, choices: Choices, *, of_all: bool) -> Plan | None:
    records = _records(plan)
    if plan.measure != CountPatients() or not records or any(find(plan, Period)) or any(find(plan, Anchor)):
        return None
    asked = {"all": list(conjuncts(plan.cohort))}
    for one in sorted(records, key=lambda item: item == _treatment(plan)) if len(records) == 2 and not of_all else ():
        asked[" or ".join(topic.name for topic in one.events.topics)] = [other for other in records if other != one]
    labels = {name: f"Those with {name}" for name in asked if name != "all"} | {"all": "All patients"}
    if len(records) == 1 and not of_all:  # women with asthma are a share of women
        asked, labels = {"all": [item for item in asked["all"] if any(find(item, Has))]}, {"all": "All patients"}
    items = asked[choices.pick("denominator", open=True, among=labels) if len(labels) > 1 else "all"]
    return replace(_instead(plan, items), measure=Share(all_of(*items)))


def _rejoined(plan: Plan, *, either: bool) -> Plan | None:
    records = _records(plan)
    topics = tuple(topic for one in records for topic in one.events.topics)
    plain = all(one == Has(Events(one.events.topics)) for one in records) and not any(find(plan, Anchor))
    if not plain or len(topics) != 2 or len(records) != 1 + either:
        return None
    return _instead(plan, records, *([Has(Events(topics))] if either else (Has(Events((t,))) for t in topics)))


def _from_the_diagnosis(plan: Plan, words: Sequence[Token]) -> Plan | None:
    share = plan.measure if isinstance(plan.measure, Share) else None
    asked = share.numerator if share else _treatment(plan)
    if not isinstance(asked, Has) or asked.events.period:
        return None
    ill = [one.events for one in _records(plan) if one != asked] + [anchor.events for anchor in find(asked, Anchor)]
    named = {token.topics for token in words if token.topics}
    if len(set(ill)) != 1 or not ill[0].plain or ill[0].topics[0].domain != "condition" or named - {ill[0].topics}:
        return None
    days = next((part.value.days for part in scanned(words, ANY_DAY) if part.kind in ("span", "unit")), None)
    window = Window(Anchor(ill[0]), Range(1) if days is None else Range(0, days))
    timed = replace(asked, events=replace(asked.events, windows=(window,)))
    return replace(plan, measure=replace(share, numerator=timed)) if share else _instead(plan, [asked], timed)
