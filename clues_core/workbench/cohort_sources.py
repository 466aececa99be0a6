"""The cohort that a user points at: in a run, or in a file."""

from dataclasses import dataclass

from clues_core.cohort.amendments import those_counted
from clues_core.cohort.atlas import definition_in
from clues_core.cohort.atlas.reading import Document
from clues_core.cohort.named import alone
from clues_core.errors import Refused
from clues_core.records import Definition, Review
from clues_core.records.definition import Brands
from clues_core.review.transitions import check_intact
from clues_core.workbench.drafts import at


@dataclass(frozen=True)
class Taken:
    definition: Definition  # of the cohort alone
    run: str | None = None
    route: str = ""  # of the run's answer
    unread: tuple[str, ...] = ()


def chosen_index(review: Review) -> int:
    return review.run.owners[review.approval.sample] if review.approval else 0


def of_run(review: Review, index: int | None = None, group: str | None = None) -> Taken:
    """Of the approved interpretation, or else the first, unless one is given."""
    check_intact(review)
    run, index = review.run, chosen_index(review) if index is None else index
    reading = at(run.interpretations, index)
    if run.edit or reading.definition is None:
        raise Refused(f"Run {run.id} has SQL but no definition, so it has no cohort. The planner's runs have one.")
    approved = review.approval if index == chosen_index(review) else None
    label = approved.sample if approved else review.answers[index].sample
    route = review.sample(label).route if label else ""
    return Taken(_cohort_in(reading.definition, group), run.id, route, reading.unread)


def of_file(document: Document | Definition, source: str, group: str | None = None) -> Taken:
    return Taken(_cohort_in(document if isinstance(document, Definition) else definition_in(document, source), group))


def _cohort_in(definition: Definition, group: str | None) -> Definition:
    """Of a share or a rate, it is those at risk. Of a count of records, it is their patients."""
    if isinstance(definition.measure, Brands):
        raise Refused("A list of brands comes from the vocabulary, so it has no cohort.")
    arms = {arm.cohort.name.casefold(): arm for arm in definition.arms()}
    if group is not None and not definition.groups:
        raise Refused("This definition has no groups. Take its cohort without naming one.")
    if definition.groups and (group or "").strip().casefold() not in arms:
        names = ", ".join(f"“{one.name}”" for one in definition.groups)
        raise Refused(f"Each group has a cohort of its own. Name one with --group: {names}.")
    counted = those_counted(arms[group.strip().casefold()] if group else definition, numerator=False)
    return alone(counted, counted.cohort)
