"""Batches and their questions. A question is done exactly when its run exists, so a crash cannot set the two apart."""

import json
from collections.abc import Sequence
from datetime import UTC
from typing import Any

from sqlalchemy import Connection, RowMapping, func, insert, select, update

from clues_core.errors import NotFound
from clues_core.records import now
from clues_core.records.batches import Batch, BatchItem, BatchState, BatchSummary
from clues_core.store.runs import RETURNED
from clues_core.store.tables import batch_items, batches, runs

_ITEMS = batch_items.outerjoin(runs, runs.c.id == batch_items.c.run_id)


def add(
    connection: Connection,
    id: str,
    items: Sequence[BatchItem],
    notes: Sequence[str],
    *,
    name: str,
    asker: str,
    setup: str,
) -> None:
    """Does nothing if the batch is there already."""
    if connection.scalar(select(batches.c.id).where(batches.c.id == id)):
        return
    row = {"id": id, "name": name, "asker": asker, "setup": setup, "notes": json.dumps(list(notes))}
    connection.execute(insert(batches).values(**row, created=now(), state="stopped", message=""))
    rows = [item.model_dump(include={"row", "question", "run_id"}) | {"batch_id": id} for item in items]
    connection.execute(insert(batch_items), rows)


def get(connection: Connection, id: str) -> Batch:
    row = connection.execute(select(batches).where(batches.c.id == id)).mappings().first() if id.isalnum() else None
    if row is None:
        raise NotFound(f"There is no batch {id[:40]!r}. Choose one from the list, or upload its file again.")
    columns = [batch_items.c[name] for name in ("row", "question", "run_id", "declined")]
    columns += [runs.c.regime, runs.c.status, runs.c.superseded_by]
    query = select(*columns, RETURNED).select_from(_ITEMS).where(batch_items.c.batch_id == id)
    items = tuple(BatchItem(**item) for item in connection.execute(query.order_by(batch_items.c.row)).mappings())
    return Batch(
        **_fields(row, sum(not item.waiting for item in items), len(items)),
        asker=row["asker"],
        setup=row["setup"],
        notes=json.loads(row["notes"]),
        items=items,
    )


def newest(connection: Connection, limit: int) -> list[BatchSummary]:
    rows = connection.execute(select(batches).order_by(batches.c.created.desc()).limit(limit)).mappings().all()
    query = (
        select(batch_items.c.batch_id, func.count(func.coalesce(runs.c.id, batch_items.c.declined)), func.count())
        .select_from(_ITEMS)
        .where(batch_items.c.batch_id.in_([row["id"] for row in rows]))
        .group_by(batch_items.c.batch_id)
    )
    counts = {id: (done, total) for id, done, total in connection.execute(query)}
    return [BatchSummary(**_fields(row, *counts[row["id"]])) for row in rows]


def ids_under(connection: Connection, setup: str) -> tuple[set[str], set[str]]:
    """Of the batches with this setup, and of their runs, whether or not those exist yet."""
    query = select(batches.c.id, batch_items.c.run_id).where(batches.c.setup == setup)
    rows = connection.execute(query.join_from(batches, batch_items, batch_items.c.batch_id == batches.c.id)).all()
    return {row.id for row in rows}, {row.run_id for row in rows}


def state(connection: Connection, id: str) -> str:
    return str(connection.scalar(select(batches.c.state).where(batches.c.id == id)))


def set_state(connection: Connection, id: str, state: BatchState, message: str = "") -> None:
    connection.execute(update(batches).where(batches.c.id == id).values(state=state, message=message))


def decline(connection: Connection, id: str, row: int, reason: str) -> None:
    item = update(batch_items).where(batch_items.c.batch_id == id, batch_items.c.row == row)
    connection.execute(item.values(declined=reason))


def forget_declines(connection: Connection, id: str) -> None:
    connection.execute(update(batch_items).where(batch_items.c.batch_id == id).values(declined=None))


def _fields(row: RowMapping, done: int, total: int) -> dict[str, Any]:
    created = row["created"] if row["created"].tzinfo else row["created"].replace(tzinfo=UTC)  # SQLite keeps no zone
    fields = {name: row[name] for name in ("id", "name", "state", "message")}
    finished = {"state": "done", "message": ""} if done == total else {}
    return fields | finished | {"created": created, "done": done, "total": total}
