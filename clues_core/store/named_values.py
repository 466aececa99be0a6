"""Values saved under a kind and a name: defaults, concept sets, thresholds, evaluations and studies."""

from typing import TypeVar

from sqlalchemy import Connection, delete, insert, select

from clues_core.errors import NotFound
from clues_core.records.base import Saved
from clues_core.store.tables import named_values

Kept = TypeVar("Kept", bound=Saved)


def of_kind(connection: Connection, kind: str) -> dict[str, str]:
    query = (
        select(named_values.c.name, named_values.c.body)
        .where(named_values.c.kind == kind)
        .order_by(named_values.c.name)
    )
    return {row.name: row.body for row in connection.execute(query)}


def get(connection: Connection, kind: str, name: str) -> str | None:
    body: str | None = connection.scalar(
        select(named_values.c.body).where(named_values.c.kind == kind, named_values.c.name == name)
    )
    return body


def by_id(connection: Connection, kind: str, record: type[Kept], id: str, missing: str) -> Kept:
    body = get(connection, kind, id) if id.isascii() and id.isalnum() else None
    if body is None:
        raise NotFound(missing)
    return record.model_validate_json(body)


def newest(connection: Connection, kind: str, record: type[Kept]) -> list[Kept]:
    found = map(record.model_validate_json, of_kind(connection, kind).values())
    return sorted(found, key=lambda one: one.created, reverse=True)


def put(connection: Connection, kind: str, name: str, body: str | None) -> None:
    """Saves the body, or with None forgets the name."""
    connection.execute(delete(named_values).where(named_values.c.kind == kind, named_values.c.name == name))
    if body is not None:
        connection.execute(insert(named_values).values(kind=kind, name=name, body=body))
