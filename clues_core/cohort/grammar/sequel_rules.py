"""A follow-up that recasts the rules of a plain question: "how many are not?", "as a percentage", "either one"."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from clues_core.cohort.entry import define, flatten
from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.parts.scanning import ANY_DAY, scanned
from clues_core.cohort.grammar.sequel_records import is_all, sets_in
from clues_core.cohort.grammar.tokens import Token
from clues_core.cohort.plan import Plan
from clues_core.errors import Declined
from clues_core.records.definition import (
    EVERYONE,
    Age,
    Anchor,
    CountPatients,
    Criterion,
    Definition,
    Events,
    Has,
    Period,
    Range,
    Share,
    Trait,
    Window,
    all_of,
    conjuncts,
    find,
    negate,
    rewrite,
)

# A count does not show which part was asked of the others. Its question does, when it is asked again for a percentage.
AsAShare = Callable[[], Definition | None]
_DO_NOT = "(how many|what <percentage>|[the] (ones|those) who) (<finite> not|never) [<verb>|have] [it|one|<term>]"
_AS_A_SHARE = "[give [me]|what is|show] [it|that] (as a|in) <percentage>|what <percentage> is (it|that)"
_OF_ALL = "of (all [<patients>]|everyone|everybody|the [whole] (population|database)) [in <database>]"
_FIRST = "(first time|first ever|<new>) (diagnoses|cases)"
_WITHIN = "(within|in the first) <quantity> <unit> (of|after) [the|their] [<term>] diagnosis"


def recast(d: Definition, words: Sequence[Token], as_a_share: AsAShare) -> Definition | None:
    """None unless that is all that the words say. The items of a list keep their names, and so their form."""
    plan = None if any(rule.name for rule in d.cohort.rules) else flatten(d)
    counts, changed = d.measure == CountPatients(), None
    if is_all(f"({_AS_A_SHARE}) [{_OF_ALL}]", words):
        if counts and not has(_OF_ALL, words) and (share := as_a_share()):
            return share
        if not (plan and counts and has(_OF_ALL, words)) or any(find(plan, Period)) or plan.cohort == EVERYONE:
            raise Declined("Say out of whom, as in “What percentage of adults have asthma?”, in a question of its own.")
        changed = replace(plan, cohort=EVERYONE, measure=Share(plan.cohort))
    elif is_all("what <percentage> of [all|the] [<term>] <people> is (it|that)", words):
        share = as_a_share() if counts else None
        if not (share and _is_out_of(share, words)):
            raise Declined("Say out of whom, as in “What percentage of adults have asthma?”, in a question of its own.")
        return share
    elif plan and is_all(_DO_NOT, words):
        share = as_a_share() if counts else d
        changed = _the_others(flatten(share) if share else None, words, counts=counts or has("how many", words))
    elif plan and counts and is_all("either [one] [[,] not necessarily both]|both", words):
        changed = _rejoined(plan, either=words[0].text == "either")
    elif plan and counts and is_all(f"(only|just) {_FIRST}|{_FIRST} only", words):
        changed = _first_ever(plan)
    elif plan and is_all(f"[only] ({_WITHIN}|after [the|their] [<term>] diagnosis)", words):
        changed = _from_the_diagnosis(plan, words)
    return define(changed, d.concept_sets, cohorts=d.cohorts) if changed else None


def _is_out_of(share: Definition, words: Sequence[Token]) -> bool:
    """Whether the words name the share's denominator, and that has nothing more to it."""
    named = [token.topics[0] for token in words if token.topics]
    kinds = {"<stage>": Age, "<sex>": Trait}
    return named == sets_in(share.cohort) and all(has(p, words) == any(find(share.cohort, k)) for p, k in kinds.items())


def _records(plan: Plan) -> list[Has]:
    return [item for item in conjuncts(plan.cohort) if isinstance(item, Has)]


def _treatment(plan: Plan) -> Has | None:
    """The one record that is no illness, if nothing hangs from it."""
    given = [one for one in _records(plan) if one.events.topics[0].domain in ("drug", "procedure", "measurement")]
    hung = {anchor.events.topics for anchor in find((plan.cohort, plan.strata), Anchor)}
    counts = plan.measure == CountPatients() and not any(find(plan, Period))
    return given[0] if counts and len(given) == 1 and given[0].events.topics not in hung else None


def _instead(plan: Plan, old: Sequence[Criterion], *new: Criterion) -> Plan:
    return replace(plan, cohort=all_of(*(item for item in conjuncts(plan.cohort) if item not in old), *new))


def _the_others(plan: Plan | None, words: Sequence[Token], *, counts: bool) -> Plan | None:
    """Those of a share's denominator who are not in its numerator."""
    if not (plan and isinstance(plan.measure, Share) and isinstance(asked := plan.measure.numerator, Has | Trait)):
        return None
    named = [token.topics[0] for token in words if token.topics]
    limited = isinstance(asked, Has) and asked != Has(Events(asked.events.topics))
    if named not in ([], sets_in(asked)) or (limited and has("never", words)) or plan.measure.of != "patients":
        return None
    if counts and not has("<percentage>", words):
        return replace(_instead(plan, [], negate(asked)), measure=CountPatients())
    return replace(plan, measure=replace(plan.measure, numerator=negate(asked), own_drug=False))


def _rejoined(plan: Plan, *, either: bool) -> Plan | None:
    records = _records(plan)
    topics = tuple(topic for one in records for topic in one.events.topics)
    plain = all(one == Has(Events(one.events.topics)) for one in records) and not any(find(plan, Anchor))
    if not plain or len(topics) != 2 or len(records) != 1 + either:
        return None
    return _instead(plan, records, *([Has(Events(topics))] if either else (Has(Events((t,))) for t in topics)))


def _first_ever(plan: Plan) -> Plan | None:
    """Of those diagnosed in a period, the ones who never were before."""
    ill = [one.events for one in _records(plan) if one.events.topics[0].domain == "condition"]
    dated = [events for events in ill if events.period and events.period.start and replace(events, period=None).plain]
    if len(dated) != 1 or Has(dated[0]) not in _records(plan):
        return None
    return rewrite(plan, lambda part: replace(part, first=True) if part == dated[0] else part)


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
