"""The whole form of a definition, and the definition after one control has been set."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from clues_core.cohort import named
from clues_core.cohort.amendments import finished
from clues_core.cohort.describe.protocol import covariate_words
from clues_core.cohort.form.cohorts import cohort_parts, group_adders, renamed
from clues_core.cohort.form.controls import Control, Offer, Part, Place, said
from clues_core.cohort.form.measures import measure_parts
from clues_core.errors import Refused
from clues_core.records import Definition
from clues_core.records.definition import INDEX, Covariate, Events, Range, Topic, Window, find

_ADD_A_ROW = "covariates-add"
_FLAGS = {
    "observed_only": "Only records inside an observation period",
    "periods_as_recorded": "Observation periods as recorded",
    "clean_only": "Leave out implausible records",
}


def form_of(d: Definition) -> tuple[Part, ...]:
    whole = Place(d)
    used = [own.part(own.node.name, said(cohort=own.node), [own.json()]) for own in whole.each("cohorts")]
    flags = [whole.field(name, label, "flag", folded=not getattr(d, name)) for name, label in _FLAGS.items()]
    rows = [own.part("Covariate", covariate_words(own.node), [own.remover()]) for own in whole.each("covariates")]
    return (
        *cohort_parts(d),
        *measure_parts(d),
        Part("groups", "Comparison", "", tuple(group_adders(d))),
        *[Part("named", "Cohorts used by name", "", tuple(used))] * bool(used),
        Part("covariates", "Table 1", "", (*rows, _row_adder(d))),
        Part("whole", "The whole definition", "", (*flags, whole.json())),
    )


def filled(d: Definition, key: str, value: Any) -> Definition:
    """A search takes one of its options and an `Offer`. What would be unsound is refused with the reason."""
    control = next((own for part in form_of(d) for own in part.controls() if own.key == key), None)
    if control is None:
        raise Refused("That part of the definition is gone. Look at the form again.")
    offer = Offer("", "", Topic("death"))
    if key == _ADD_A_ROW:  # a row holds its own set
        return _checked(lambda: control.change(value))
    if control.kind == "search":
        offer = _apart(value[1], d)
        value = value[0], offer.topic
    new = _checked(lambda: renamed(d, control.change(value)))
    sets = list(dict.fromkeys((*new.concept_sets, *filter(None, [offer.concept_set]))))
    dropped = _named(d) - _named(new)
    cohorts = [cohort for cohort in new.cohorts if ("cohort", cohort.name) not in dropped]
    new = finished(
        new,
        cohorts=named.pending(offer.topic, cohorts),
        concept_sets=[own for own in sets if (own.domain, own.name) not in dropped],
    )
    # A cohort that the definition holds already stays the snapshot that it is.
    return named.filled(new, [offer.cohort]) if offer.cohort and named.awaited(new) else new


def _checked(change: Callable[[], Definition]) -> Definition:
    try:
        return change()
    except ValueError as error:
        raise Refused(f"{str(error)[0].upper()}{str(error)[1:]}.") from None


def _row_adder(d: Definition) -> Control:
    """A lab test gives its last value, which can be of the day of entry."""

    def added(new: tuple[str, Offer]) -> Definition:
        offer = _apart(new[1], d)
        if offer.cohort:
            raise Refused("A saved cohort cannot be a row of Table 1. Compare it as a group.")
        lab = offer.topic.domain == "measurement"
        before = (Window(INDEX, Range(-365 if new[0] == "year" else None, 0 if lab else -1)),)
        events = Events((offer.topic,), windows=before * indexed)
        sets = (offer.concept_set,) if offer.concept_set else ()
        row = Covariate(events=events, figure="last" if lab else "any", concept_sets=sets)
        return finished(d, covariates=tuple(dict.fromkeys((*d.covariates, row))))

    indexed = all(group.entry for group in d.groups or (d.cohort,))
    options = {"ever": "Before entry", "year": "In the year before"} if indexed else {"ever": "At any time"}
    return Control(_ADD_A_ROW, "Add a row", "search", None, added, options)


def _named(d: Definition) -> set[tuple[str, str]]:
    """The sets and cohorts that it uses, also through those cohorts."""
    used: set[tuple[str, str]] = {(t.domain, t.name) for t in find((d.cohort, d.groups, d.measure, d.strata), Topic)}
    for cohort in reversed(d.cohorts):
        used |= {(t.domain, t.name) for t in find(cohort, Topic) if ("cohort", cohort.name) in used}
    return used


def _apart(offer: Offer, d: Definition) -> Offer:
    """A name that the definition has for other concepts must not come to mean these."""
    if not (own := offer.concept_set):
        return offer
    held = {other.name: other for other in d.all_sets if other.domain == own.domain}
    tried = (own.name, *(f"{own.name} ({number})" for number in range(2, len(held) + 3)))
    name = next(name for name in tried if held.get(name, own).items == own.items)
    return replace(offer, topic=replace(offer.topic, name=name), concept_set=own.replace(name=name))
