"""A question's line: its first run, and all that descend from it."""

from sqlalchemy import Connection, select

from clues_core.records import Event
from clues_core.records.events import OBJECTIONS
from clues_core.review import chain
from clues_core.store.tables import events, runs


def ancestors(connection: Connection, run_id: str) -> list[str]:
    """The nearest first."""
    found = [run_id]
    while (parent := connection.scalar(select(runs.c.parent).where(runs.c.id == found[-1]))) and parent not in found:
        found.append(parent)
    return found[1:]


def members(connection: Connection, run_id: str) -> list[str]:
    """The oldest first."""
    level = [run_id, *ancestors(connection, run_id)][-1:]
    found = set(level)
    while level := list(set(connection.scalars(select(runs.c.id).where(runs.c.parent.in_(level)))) - found):
        found.update(level)
    if len(found) == 1:
        return [run_id]
    return list(connection.scalars(select(runs.c.id).where(runs.c.id.in_(found)).order_by(runs.c.created, runs.c.id)))


def objections(connection: Connection, run_id: str, *, own: bool = False) -> list[Event]:
    """What people said against the earlier runs of the line, and what was replied."""
    line = members(connection, run_id)
    if not (earlier := line[: line.index(run_id) + own]):
        return []
    said = events.c.run_id.in_(earlier) & events.c.kind.in_(OBJECTIONS)
    rows = connection.execute(select(events.c.body, events.c.hash).where(said).order_by(events.c.at))
    return [Event.model_validate_json(body).replace(hash=saved) for body, saved in rows if chain.digest(body) == saved]
