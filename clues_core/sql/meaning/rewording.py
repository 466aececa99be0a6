"""Puts the field's words in front of the clause-level changes that they explain."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from clues_core.records import Change
from clues_core.sql.meaning.contrast import Contrast, contrasts
from clues_core.sql.meaning.labels import Naming
from clues_core.sql.meaning.reader import model_of
from clues_core.sql.transpile import Schema


def meaning_of(
    trees: Sequence[exp.Query], schema: Schema, names: Mapping[int, str], dialect: str, left_name: str
) -> list[Contrast]:
    """Empty for queries that read no patient table, or that cannot be followed."""
    try:
        left, right = (model_of(tree, schema) for tree in trees)
        about_patients = all(any(scan.personal for scan in model.scans) for model in (left, right))
        return contrasts(left, right, Naming(names), dialect, left_name) if about_patients else []
    except Exception:  # SQL from anywhere can take any shape, and the clause-level list still stands
        return []


def reworded(changes: Sequence[Change], places: Sequence[set[int]], found: Sequence[Contrast]) -> tuple[Change, ...]:
    """The same changes, no more and no fewer. `places` holds the origins of the nodes that each is about."""
    leads: list[list[str]] = [[] for _ in changes]
    for contrast in found:
        origins = {node.meta.get("origin") for node in contrast.nodes if node is not None}
        fitting = [index for index, place in enumerate(places) if origins & place or len(changes) == 1]
        if fitting:
            leads[min(fitting, key=lambda index: len(places[index]))].append(contrast.text)
    return tuple(
        change.replace(summary=" ".join([*lead, change.summary]), meaning=tuple(lead), detail=change.summary)
        for change, lead in zip(changes, leads, strict=True)
    )
