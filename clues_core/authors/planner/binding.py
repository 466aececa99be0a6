"""A plan's topics tied to one database: its terms, its routes, and what the data cannot support."""

from dataclasses import dataclass

from clues_core.authors.planner.wording import Wording
from clues_core.cohort.plan import (
    Adherent,
    Anchor,
    AnnualPrevalence,
    Brands,
    Enrolled,
    Events,
    Exposed,
    Has,
    Observed,
    Plan,
    Range,
    Rate,
    Summary,
    Survival,
    Timing,
    Topic,
    Trait,
    find,
)  # fmt: skip
from clues_core.cohort.sources import TRAITS, Binding
from clues_core.errors import Declined
from clues_core.omop.concepts import DOMAINS, Vocabulary
from clues_core.omop.profile import Profile
from clues_core.omop.routes import ERA_ROUTE, RECORD_ROUTE, SOURCE_ROUTE, Located, Router
from clues_core.records import Notice, Term


@dataclass(frozen=True)
class Bound:
    bindings: dict[str, Binding]  # by route
    terms: tuple[Term, ...]
    notices: tuple[Notice, ...]


def bind(plan: Plan, wording: Wording, vocabulary: Vocabulary, profile: Profile, router: Router) -> Bound:
    needs_records = _beyond_eras(plan)
    located: dict[Topic, Located] = {}
    for topic in dict.fromkeys(find(plan, Topic)):
        term = _term(topic, wording, vocabulary, router) if topic.name and topic.domain in DOMAINS else None
        located[topic] = router.locate(topic, term, eras_serve=topic not in needs_records and not topic.minus)
    notices = [notice for found in located.values() for notice in found.notices]
    notices += _check_data(plan, located, profile, router)
    first, last = profile.first_date, profile.last_date
    assert first is not None and last is not None
    kinds = {trait.kind for trait in find(plan, Trait)} | {group.kind for group in plan.groups}
    narrower = {
        i: vocabulary.descendants((i,)) for kind in kinds & {"race", "ethnicity"} for i in TRAITS[kind][1].values()
    }
    concepts = {topic: found.term.concept_ids for topic, found in located.items() if found.term}
    bindings: dict[str, Binding] = {}
    for route in (RECORD_ROUTE, ERA_ROUTE, SOURCE_ROUTE):
        selectors = {t: found.routes.get(route) or next(iter(found.routes.values())) for t, found in located.items()}
        used = any(route in found.routes for found in located.values()) or not (located or bindings)
        if used and all(selectors != other.selectors for other in bindings.values()):
            bindings[route] = Binding(
                selectors, vocabulary.warehouse.tables, range(first.year, last.year + 1), concepts, narrower
            )
    terms = tuple(found.term for found in located.values() if found.term)
    return Bound(bindings, terms, tuple(dict.fromkeys(notices)))


def _term(topic: Topic, wording: Wording, vocabulary: Vocabulary, router: Router) -> Term:
    term = vocabulary.term(*wording.matches[topic.domain, topic.name], descendants=topic.descendants)
    if not topic.minus:
        return term
    router.require("concept_ancestor", f"the kinds of {topic.name}")
    left_out = {i for other in topic.minus for i in _term(other, wording, vocabulary, router).concept_ids}
    kept = tuple(i for i in term.concept_ids if i not in left_out)
    if not kept:
        raise Declined(f"Nothing is left of “{term.text}” without the concepts that the question leaves out.")
    return term.replace(concept_ids=kept)


def _beyond_eras(plan: Plan) -> set[Topic]:
    """Eras merge records, so they answer "ever" and "first", never how many records or when any of them was."""
    measure = plan.measure
    unfit = [e for e in find(plan, Events) if not (e.plain or e.first) or e.ongoing or e.value or plan.observed_only]
    unfit += [has.events for has in find(plan, Has) if has.count != Range(1)]
    unfit += [e for e in find(plan, Events) if any(timing.window is None for timing in e.timings)]
    unfit += [exposed.events for exposed in find(plan, Exposed)] + [user.events for user in find(plan, Adherent)]
    unfit += [anchor.events for anchor in find(plan, Anchor) if anchor.which != "first"]
    unfit += [timing.anchor.events for timing in find(plan, Timing) if timing.window is None]
    unfit += [
        g.at.events for g in plan.groups if isinstance(g.at, Anchor) and g.kind in ("concept", "specialty", "duration")
    ]
    if not (isinstance(measure, Rate) and not measure.recurrent):
        unfit += [events for name in ("events", "outcome") if (events := getattr(measure, name, None))]
    return {topic for events in unfit for topic in events.topics} | (
        {measure.topic} if isinstance(measure, Brands) else set()
    )


def _check_data(plan: Plan, located: dict[Topic, Located], profile: Profile, router: Router) -> list[Notice]:
    measure, records, notices = plan.measure, list(find(plan, Events)), []
    quantity = measure.quantity if isinstance(measure, Summary) else ""
    if (
        plan.observed_only
        or isinstance(measure, Rate | AnnualPrevalence | Survival)
        or quantity in ("history", "follow-up")
        or any(find(plan, Observed)) or any(find(plan, Enrolled))
        or any(events.washout is not None for events in records)
        or any(group.kind == "follow-up" for group in plan.groups)
    ):  # fmt: skip
        router.require("observation_period", "observed time")
    if any(group.kind == "specialty" for group in plan.groups):
        router.require("provider", "specialties")
    if any(has.unit == "kinds" and has.events.topics[0].domain == "drug" for has in find(plan, Has)):
        router.require_ingredients()
    for events in records:
        if events.value or (quantity == "value" and events == getattr(measure, "events", None)):
            for term in (located[topic].term for topic in events.topics):
                if term is None:
                    raise Declined("A value needs a named measurement, as in “HbA1c above 7”.")
                notices += router.check_values(term, events.value)
    first, last = profile.first_date, profile.last_date
    for period in [events.period for events in records] + [getattr(measure, "period", None)]:
        if (
            period
            and first
            and last
            and ((period.start and period.start > last) or (period.end and period.end < first))
        ):
            notices.append(
                Notice(
                    code="outside-data", message=f"The period lies outside the data, which run from {first} to {last}."
                )
            )
    for trait in find(plan, Trait):
        if not profile.has("person", TRAITS[trait.kind][0]):
            raise Declined(f"The person table has no column {TRAITS[trait.kind][0]}.")
    if isinstance(measure, Rate) and not (measure.recurrent or measure.events.washout):
        message = (
            "Without a washout, a case from before a patient's observation counts as new at its first record. "
            "That inflates the rate, most in the first year. Add “with a 365-day washout” to leave such cases out."
        )
        notices.append(Notice(code="no-washout", message=message, note=True))
    if profile.repeated_persons:
        message = f"The person table repeats {profile.repeated_persons} ids, so those patients may be counted twice."
        notices.append(Notice(code="repeated-persons", message=message))
    return notices
