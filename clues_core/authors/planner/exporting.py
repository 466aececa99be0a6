"""A definition's cohort for other tools: as one SELECT, and as ATLAS JSON that is checked against it."""

from dataclasses import dataclass
from functools import partial

from sqlglot import exp

from clues_core.authors.planner.author import planner_of
from clues_core.cohort import atlas
from clues_core.cohort.compile import cohort_select
from clues_core.cohort.compile.groups import patients_apart
from clues_core.cohort.sources import Binding
from clues_core.omop.atlas_sets import concept_rows
from clues_core.omop.database import Database
from clues_core.omop.routes import Router
from clues_core.records import Definition, Notice


@dataclass(frozen=True)
class AtlasCohort:
    json: str
    notices: tuple[Notice, ...] = ()  # where ATLAS would give other rows on this database. Counts are masked


def as_select(definition: Definition, database: Database, route: str = "") -> exp.Query:
    """subject_id, cohort_start_date and cohort_end_date. Of a definition with groups, give one of its `arms`."""
    Router(database.vocabulary, database.profile).require("observation_period", "the days in a cohort")
    return cohort_select(definition, _binding(definition, database, route))


def as_atlas(definition: Definition, database: Database, route: str = "") -> AtlasCohort:
    """ATLAS's conventions are not ours, so the JSON is read back, and both cohorts are compared in the database."""
    vocabulary = database.vocabulary
    text = atlas.write(definition, _binding(definition, database, route), partial(concept_rows, vocabulary=vocabulary))
    back = atlas.read(text)
    if (back.cohort, back.concept_sets, False) == (
        definition.cohort,
        definition.concept_sets,
        definition.observed_only,
    ):
        return AtlasCohort(text)
    ((lost, gained, moved),) = database.warehouse.lookup(
        patients_apart(as_select(definition, database, route), as_select(back, database))
    )
    counts = {"leave out": lost, "add": gained, "give other dates to": moved}
    changes = [f"{verb} {vocabulary.patients.said(int(count))}" for verb, count in counts.items() if count]
    message = (
        f"On this database, ATLAS would {' and '.join(changes)}. It lets patients enter only inside an observation "
        "period, takes those periods as recorded, ignores the operator of a result such as “>60”, and has its own end "
        "dates. The exported SQL gives exactly our rows."
    )
    return AtlasCohort(text, (Notice(code="atlas-differs", message=message),) if changes else ())


def _binding(definition: Definition, database: Database, route: str) -> Binding:
    """Without a route, that of the answer's first sample."""
    bindings = planner_of(database).bound(definition).bindings
    return bindings.get(route) or next(iter(bindings.values()))
