"""Named cohorts. A name points to a version, and a version's definition is kept for good."""

from sqlalchemy import Connection

from clues_core.errors import NotFound
from clues_core.records import Definition
from clues_core.records.named_cohorts import NamedCohort
from clues_core.store import named_values

_NAME, _VERSION = "cohort", "cohort-version"


def every(connection: Connection) -> list[NamedCohort]:
    return [NamedCohort.model_validate_json(body) for body in named_values.of_kind(connection, _NAME).values()]


def get(connection: Connection, key: str) -> NamedCohort | None:
    body = named_values.get(connection, _NAME, key)
    return NamedCohort.model_validate_json(body) if body else None


def definition(connection: Connection, version: str) -> Definition:
    if (body := named_values.get(connection, _VERSION, version)) is None:
        raise NotFound(f"No cohort was saved with the version {version[:20]!r}.")
    return Definition.model_validate_json(body)


def put(connection: Connection, key: str, cohort: NamedCohort, meant: Definition) -> None:
    named_values.put(connection, _VERSION, cohort.version, meant.model_dump_json())
    named_values.put(connection, _NAME, key, cohort.model_dump_json())


def delete(connection: Connection, key: str) -> None:
    named_values.put(connection, _NAME, key, None)
