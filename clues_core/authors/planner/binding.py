"""A definition's topics tied to one database: its terms, its routes, and what the data cannot support."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from clues_core.cohort.entry import flatten
from clues_core.cohort.plan import Plan
from clues_core.cohort.sources import TRAITS, Binding
from clues_core.errors import Declined
from clues_core.omop import atlas_sets
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.neighbours import neighbour_notices
from clues_core.omop.profile import Profile
from clues_core.omop.routes import ERA_ROUTE, RECORD_ROUTE, SOURCE_ROUTE, Located, Router
from clues_core.records import Notice, Term
from clues_core.records.definition import (
    DEATH,
    Adherent,
    Age,
    Alive,
    Anchor,
    AnnualPrevalence,
    Brands,
    CountEntries,
    Definition,
    Enrolled,
    Entry,
    Events,
    Exposed,
    Has,
    Observed,
    Range,
    Rate,
    Risk,
    Summary,
    Survival,
    Top,
    Topic,
    Trait,
    Window,
    find,
)
from clues_core.records.definition.measures import RECORD_COLUMNS


@dataclass(frozen=True)
class Bound:
    bindings: dict[str, Binding]  # by route
    terms: dict[Topic, Term]
    notices: tuple[Notice, ...]


def bind(definition: Definition, vocabulary: Vocabulary, profile: Profile, router: Router) -> Bound:
    topics, needs_records = dict[Topic, None](), set[Topic]()
    for arm in definition.arms():
        plan = None if arm.cohorts else flatten(arm)
        own = dict.fromkeys(topic for topic in find(plan or arm, Topic) if topic.domain != "cohort")
        topics |= own
        needs_records |= _beyond_eras(plan) if plan and not arm.clean_only else set(own)
    located: dict[Topic, Located] = {}
    ranked = [topic for top in find(definition.measure, Top) if top.strengths for topic in top.events.topics]
    dosed = [t for s in find(definition.measure, Summary) if s.quantity == "dose" and s.events for t in s.events.topics]
    valued = {topic for events in _with_values(definition) for topic in events.topics}
    for topic in topics:
        if topic.atlas:
            located[topic] = atlas_sets.locate(topic, definition, vocabulary, profile)
            continue
        term = _term(topic, definition, vocabulary, router) if topic.is_set else None
        if term and (topic.daily or topic in dosed):
            located[topic] = router.by_dose(topic, term)
            continue
        if term and (topic.strength or topic in ranked):
            located[topic] = router.by_strength(topic, term)
            continue
        located[topic] = router.locate(
            replace(topic, table="") if topic in valued else topic,  # only a measurement has a value
            term,
            eras_serve=topic not in needs_records and not topic.minus,
            minus=[_term(other, definition, vocabulary, router) for other in topic.minus],
        )
    notices = [notice for found in located.values() for notice in found.notices]
    notices += _left_out(definition, located, vocabulary, router)
    ours = [topic for topic in topics if topic.is_set and not topic.atlas]
    notices += [notice for topic in ours for notice in vocabulary.mismatches(definition.concept_set(topic))]
    notices += atlas_sets.check(definition, located, profile)
    for arm in definition.arms():
        _require_tables(arm, profile, router)
    scales = {}
    for events in (events for events in _with_values(definition) if not events.atlas):
        for topic in events.topics:
            if (term := located[topic].term) is None:
                raise Declined("A value needs a named measurement, as in “HbA1c above 7”.")
            scales[topic, events.value.unit if events.value else ""], said = router.values.scale(term, events.value)
            notices += said
    notices += _literal_values(definition, located, router)
    notices += _data_notices(definition, located, profile, router)
    first, last = profile.first_date, profile.last_date
    assert first is not None and last is not None
    kinds = {trait.trait for trait in find(definition, Trait)} | {stratum.by for stratum in definition.strata}
    narrower = {
        i: vocabulary.descendants((i,)) for kind in kinds & {"race", "ethnicity"} for i in TRAITS[kind][1].values()
    }
    terms = {topic: found.term for topic, found in located.items() if found.term}
    concepts = {topic: term.concept_ids for topic, term in terms.items()}
    bindings: dict[str, Binding] = {}
    for route in (RECORD_ROUTE, ERA_ROUTE, SOURCE_ROUTE):
        selectors = {t: found.routes.get(route) or next(iter(found.routes.values())) for t, found in located.items()}
        used = any(route in found.routes for found in located.values()) or not (located or bindings)
        if used and all(selectors != other.selectors for other in bindings.values()):
            bindings[route] = Binding(
                selectors, vocabulary.warehouse.tables, range(first.year, last.year + 1), profile, concepts, narrower
            )
    families = {topic: found.family for topic, found in located.items() if found.family}
    strengths = {product: mg for topic in ranked for product, mg in located[topic].strengths.items()}
    bindings = {
        route: replace(binding, families=families, strengths=strengths, scales=scales, clean_only=definition.clean_only)
        for route, binding in bindings.items()
    }
    return Bound(bindings, terms, tuple(dict.fromkeys(notices)))


def _term(topic: Topic, definition: Definition, vocabulary: Vocabulary, router: Router) -> Term:
    term = vocabulary.term_of(definition.concept_set(topic), descendants=topic.descendants)
    if not topic.minus:
        return term
    router.require("concept_ancestor", f"the kinds of {topic.name}")
    left_out = {i for other in topic.minus for i in _term(other, definition, vocabulary, router).concept_ids}
    kept = tuple(i for i in term.concept_ids if i not in left_out)
    if not kept:
        raise Declined(f"Nothing is left of “{term.text}” without the concepts that the question leaves out.")
    return term.replace(concept_ids=kept)


def _with_values(d: Definition) -> list[Events]:
    summed = d.measure.values if isinstance(d.measure, Summary) else ()
    return [events for events in find(d, Events) if events.value or events in summed]


def _literal_values(d: Definition, located: dict[Topic, Located], router: Router) -> Iterator[Notice]:
    """ATLAS converts nothing."""
    for events in (events for events in find(d, Events) if events.topics[0].atlas == "measurement"):
        fields, term = {test.field for test in events.attributes}, located[events.topics[0]].term
        if term and ("value" in fields or events in _with_values(d)):
            units, operators = "unit" not in fields, "operator" not in fields
            yield from router.values.as_they_stand(term.concept_ids, units=units, operators=operators)


def _left_out(d: Definition, located: dict[Topic, Located], vocabulary: Vocabulary, router: Router) -> Iterator[Notice]:
    sets = {topic: found for topic, found in located.items() if topic.is_set and not topic.atlas}
    for topic, found in sets.items():
        yield from router.unread(found)
        if topic.descendants:  # who asks for the named concept alone wants no more
            others = [other.term.concept_ids for other in sets.values() if other.term and other is not found]
            yield from neighbour_notices(d.concept_set(topic), vocabulary, others)


def _beyond_eras(plan: Plan) -> set[Topic]:
    """Eras merge records, so they answer "ever" and "first", never how many records or when any of them was."""

    def reads_end(window: Window) -> bool:
        return window.reads_anchor_end or window.reads_record_end

    measure = plan.measure
    unfit = [e for e in find(plan, Events) if not (e.plain or e.first) or e.ongoing or e.value or plan.observed_only]
    unfit += [e for e in find(plan, Events) if e.stopped is not None]
    unfit += [has.events for has in find(plan, Has) if has.count != Range(1)]
    unfit += [e for e in find(plan, Events) if any(map(reads_end, e.windows))]
    unfit += [exposed.events for exposed in find(plan, Exposed)] + [user.events for user in find(plan, Adherent)]
    unfit += [anchor.events for anchor in find(plan, Anchor) if anchor.which != "first"]
    unfit += [window.anchor.events for window in find(plan, Window) if reads_end(window)]
    unfit += [s.at.events for s in plan.strata if isinstance(s.at, Anchor) and s.by in RECORD_COLUMNS]
    if not (isinstance(measure, Rate) and not measure.recurrent):
        unfit += [events for name in ("events", "outcome") if (events := getattr(measure, name, None))]
    return {topic for events in unfit for topic in events.topics} | (
        {measure.topic} if isinstance(measure, Brands) else set()
    )


def _require_tables(d: Definition, profile: Profile, router: Router) -> None:
    by = {stratum.by for stratum in d.strata}
    if (
        d.observed_only or d.cohorts or d.cohort.exit or "follow-up" in by
        or isinstance(d.measure, Rate | AnnualPrevalence | Risk | Survival | CountEntries)
        or getattr(d.measure, "quantity", "") in ("history", "follow-up", "observed")
        or any(find(d, Observed)) or any(find(d, Enrolled)) or any(entry.observed for entry in find(d, Entry))
        or any(events.washout is not None or events.stopped is not None for events in find(d, Events))
    ):  # fmt: skip
        router.require("observation_period", "observed time")
    if "specialty" in by:
        router.require("provider", "specialties")
    if "setting" in by or any(window.span == "same-visit" for window in find(d, Window)):
        router.require("visit_occurrence", "the visit of a record")
    kinds = [has.events for has in find(d, Has) if has.unit == "kinds"]
    kinds += [one.events for one in find(d.measure, Summary) if one.events and one.each == "kinds"]
    if any(events.topics[0].domain == "drug" for events in kinds) or (
        isinstance(d.measure, Top) and d.measure.ingredients
    ):
        router.require_ingredients()
    for trait in find(d, Trait):
        if not profile.has("person", TRAITS[trait.trait][0]):
            raise Declined(f"The person table has no column {TRAITS[trait.trait][0]}.")


def _data_notices(d: Definition, located: dict[Topic, Located], profile: Profile, router: Router) -> Iterator[Notice]:
    measure, records = d.measure, list(find(d, Events))
    for topic in dict.fromkeys(topic for events in records if events.stopped is not None for topic in events.topics):
        if term := located[topic].term:
            yield from router.check_lengths(term)
    first, last = profile.first_date, profile.last_date
    for period in filter(None, [events.period for events in records] + [getattr(measure, "period", None)]):
        if first and last and ((period.start or last) > last or (period.end or first) < first):
            message = f"The period lies outside the data, which run from {first} to {last}."
            yield Notice(code="outside-data", message=message)
    watched = all(
        any(e.washout for e in find(cohort, Events))
        or any(o.before for o in find(cohort, Observed))
        or (cohort.entry and cohort.entry.observed_before)
        for cohort in d.groups or (d.cohort,)
    )
    new_cases = isinstance(measure, Rate) and not measure.recurrent and measure.events.topics != (DEATH,)
    if isinstance(measure, Rate) and new_cases and not (measure.look_back or (measure.start and watched)):
        message = (
            "Without a washout, a case from before a patient's observation counts as new at its first record. "
            "That inflates the rate, most in the first year. Add “with a 365-day washout” to leave such cases out."
        )
        yield Notice(code="no-washout", message=message, note=True)
    if any(find(d, Alive)) and not profile.has_deaths:
        # Beside an age, being alive is a refinement. Alone, it is the question.
        message = "This database records no deaths, so every patient counts as alive."
        yield Notice(code="no-deaths", message=message, note=any(find(d, Age)) or any(s.by == "age" for s in d.strata))
