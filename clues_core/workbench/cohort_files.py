"""A cohort as the files that other tools read. They hold its definition, and no patient's rows."""

from collections.abc import Callable
from functools import partial
from typing import Literal

from sqlglot import exp

from clues_core.authors.planner.author import planner_of
from clues_core.cohort import atlas
from clues_core.cohort.compile import cohort_select
from clues_core.cohort.sources import Binding
from clues_core.errors import CluesError, Refused
from clues_core.omop.atlas_sets import concept_rows
from clues_core.omop.database import Database
from clues_core.records import Review
from clues_core.sql.ohdsi import ohdsi_sql
from clues_core.sql.transpile import translated
from clues_core.workbench.cohort_sources import Taken, of_run

Form = Literal["atlas", "sql", "ohdsi-sql", "definition"]
ENDINGS: dict[Form, str] = {"atlas": "atlas.json", "sql": "sql", "ohdsi-sql": "ohdsi.sql", "definition": "json"}


def binding_of(taken: Taken, database: Database) -> Binding:
    bindings = planner_of(database).bound(taken.definition).bindings
    return bindings.get(taken.route) or next(iter(bindings.values()))


def rows_of(taken: Taken, database: Database) -> exp.Query:
    return cohort_select(taken.definition, binding_of(taken, database))


def written(taken: Taken, form: Form, connect: Callable[[], Database]) -> str:
    if form not in ENDINGS:
        raise Refused(f"A cohort cannot be exported as {str(form)[:40]!r}. Choose one of: {', '.join(ENDINGS)}.")
    if form == "definition":
        return taken.definition.model_dump_json(indent=1) + "\n"
    database = connect()
    warehouse = database.warehouse
    if form == "atlas":
        rows = partial(concept_rows, vocabulary=database.vocabulary)
        return atlas.write(taken.definition, binding_of(taken, database), rows) + "\n"
    if form == "sql":
        return translated(rows_of(taken, database), warehouse.tables, warehouse.dialect, pretty=True) + "\n"
    return ohdsi_sql(rows_of(taken, database), warehouse.tables) + "\n"


def for_package(review: Review, connect: Callable[[], Database]) -> dict[str, bytes]:
    """The cohort of each interpretation and group, and the reason for each file that is absent."""
    files, absent = dict[str, str](), list[str]()
    for index, reading in enumerate(review.run.interpretations):
        groups = [group.name for group in reading.definition.groups] if reading.definition else []
        for number, group in enumerate(groups or [None], 1):
            stem = f"cohorts/{index + 1}" + f"-group-{number}" * bool(group)
            try:
                taken = of_run(review, index, group)
            except Refused as error:
                absent.append(f"{stem}.*: {error}")
                continue
            for form, ending in ENDINGS.items():
                try:
                    files[f"{stem}.{ending}"] = written(taken, form, connect)
                except CluesError as error:
                    reason = str(error) if isinstance(error, Refused) else "The database could not be read."
                    absent.append(f"{stem}.{ending}: {reason}")
    if absent:
        files["cohorts/absent.txt"] = "".join(f"{line}\n" for line in absent)
    return {name: text.encode(errors="replace") for name, text in files.items()}
