"""Drafts, the only saved values that change."""

from sqlalchemy import Connection, insert, select, update

from clues_core.cohort.recovery import with_definitions
from clues_core.errors import Conflict, NotFound
from clues_core.records import Draft
from clues_core.store.tables import drafts


def add(connection: Connection, draft: Draft) -> None:
    connection.execute(insert(drafts).values(id=draft.id, body=draft.model_dump_json()))


def get(connection: Connection, draft_id: str) -> Draft:
    query = select(drafts.c.body).where(drafts.c.id == draft_id).with_for_update()
    body = connection.scalar(query) if draft_id.isalnum() else None
    if body is None:
        raise NotFound(f"There is no draft {draft_id[:40]!r}. Ask the question again.")
    return with_definitions(Draft.model_validate_json(body))


def change(connection: Connection, old: Draft, new: Draft) -> None:
    if get(connection, old.id) != old:
        raise Conflict("The draft was changed elsewhere at the same moment. Look at it again, then repeat the edit.")
    connection.execute(update(drafts).where(drafts.c.id == old.id).values(body=new.model_dump_json()))
