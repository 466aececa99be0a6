"""How one definition differs from another, in the lines of their descriptions."""

import re
from collections.abc import Callable, Iterator

from clues_core.cohort.describe.protocol import ALL_GROUPS, cohort_lines, protocol_lines
from clues_core.records import ConceptItem
from clues_core.records.definition import Definition
from clues_core.records.named_cohorts import CohortDifference

_MOST_NAMED = 8
Lines = Callable[[Definition], list[str]]


def changes(old: Definition, new: Definition, lines: Lines = protocol_lines) -> tuple[list[str], list[str]]:
    """The lines that only the old one has, and those that only the new one has."""
    before, after = (_unnumbered(lines(definition)) for definition in (old, new))
    return [line for line in before if line not in after], [line for line in after if line not in before]


def cohort_difference(old: Definition, new: Definition) -> CohortDifference:
    removed, added = changes(old, new, cohort_lines)
    return CohortDifference(removed=tuple(removed), added=tuple(added), concepts=tuple(set_changes(old, new)))


def set_changes(old: Definition, new: Definition) -> Iterator[str]:
    """Of the concept sets that both have under one name. Any other shows in the lines."""
    earlier = {(own.domain, own.name): own for own in old.concept_sets}
    for own in (own for own in new.concept_sets if (own.domain, own.name) in earlier):
        before, after = ({_meant(i): _said(i) for i in one.items} for one in (earlier[own.domain, own.name], own))
        parts = {
            "gains": [said for key, said in after.items() if key not in before],
            "loses": [said for key, said in before.items() if key not in after],
        }
        if said := [f"{verb} {_listed(items)}" for verb, items in parts.items() if items]:
            yield f"The concept set “{own.name}” {', and '.join(said)}."


def _meant(item: ConceptItem) -> object:
    return item.concept.id, item.descendants, item.excluded, item.mapped


def _said(item: ConceptItem) -> str:
    reach = ("with its descendants" if item.descendants else "alone") + " and the codes mapped to it" * item.mapped
    return f"{'the exclusion of ' * item.excluded}{item.concept.name} ({item.concept.id}) {reach}"


def _listed(items: list[str]) -> str:
    return "; ".join(items[:_MOST_NAMED]) + f"; and {len(items) - _MOST_NAMED:,} more" * (len(items) > _MOST_NAMED)


def _unnumbered(lines: list[str]) -> list[str]:
    """Without the rules' numbers, which shift when one is added, and the heading that any groups have."""
    return list(dict.fromkeys(re.sub(r"^Rule \d+", "Rule", line) for line in lines if line != ALL_GROUPS))
