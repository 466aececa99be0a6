"""Finished runs and their events. Neither is ever changed or removed."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from typing import Any

from pydantic import BaseModel, ValidationError
from sqlalchemy import Connection, Select, func, insert, select, update
from sqlalchemy.exc import IntegrityError

from clues_core.cohort.recovery import with_definitions
from clues_core.errors import Conflict, NotFound, Refused
from clues_core.records import TRAITS, Approval, AuthorName, Event, Replay, Run, RunSummary
from clues_core.review import chain
from clues_core.review.transitions import approval_of, standing_of
from clues_core.review.triage import Urgency, draw_of, place_of
from clues_core.store import lines
from clues_core.store.tables import events, run_bodies, runs

RETURNED = (func.coalesce(runs.c.urgency, 0) == int(Urgency.RETURNED)).label("returned")


@dataclass(frozen=True)
class Trail:
    """A run with its true values, and its history as checked against the hash chain."""

    run: Run
    salt: str
    head: str
    events: tuple[Event, ...] = ()
    links: tuple[chain.Link, ...] = ()
    faults: tuple[str, ...] = ()


class _Follows(BaseModel):
    follows: str | None = None


def add(connection: Connection, run: Run) -> None:
    body, salt = run.model_dump_json(), secrets.token_hex(16)
    connection.execute(
        insert(runs).values(
            **run.model_dump(include={"id", "created", "question", "author", "parent"}),
            **run.assessment.scores.model_dump(include={"ambiguity", "instability", "convention"}),
            folded=run.question.casefold(),
            wording=wording_of(run.question),
            regime=run.assessment.placement.regime,
            draw=draw_of(run.id),
            status="",  # these three follow from the first event
            reason="",
            head="",
        )
    )
    connection.execute(insert(run_bodies).values(id=run.id, body=body, salt=salt))
    created = Event(run_id=run.id, kind="created", actor=run.author, at=run.created)
    if (edit := run.edit) and edit.run == run.parent:  # not a later run of the same SQL
        created = created.replace(actor=edit.editor, self_declared=edit.self_declared, note=edit.note)
    append(connection, Trail(run, salt, head=chain.digest(body, salt)), created)
    # A child without an answer replaces nothing.
    if run.parent and run.has_answer:
        _supersede(connection, lines.ancestors(connection, run.id), created)


def close_line(connection: Connection, run_id: str) -> None:
    """A decision on a run ends the wait of the older runs of its line."""
    line = lines.members(connection, run_id)
    waiting = select(runs.c.id).where(runs.c.id.in_(line[: line.index(run_id)]), runs.c.urgency.is_not(None))
    _supersede(connection, connection.scalars(waiting).all(), Event(run_id=run_id, kind="superseded", actor="review"))


def append(connection: Connection, before: Trail, event: Event) -> None:
    """Adds the event after those in `before`, unless another has taken that place."""
    event = event.replace(seq=len(before.links) + 1, previous=before.head)
    link = chain.link(event)
    row = event.model_dump(include={"run_id", "seq", "kind", "at"})
    try:
        connection.execute(insert(events).values(**row, body=link.body, hash=link.hash))
    except IntegrityError:
        raise Conflict(f"Somebody else decided on run {event.run_id} first. Open it again to see how.") from None
    standing = standing_of(before.run, [*before.events, event])
    urgency, reason = place_of(before.run, standing)
    connection.execute(
        update(runs)
        .where(runs.c.id == event.run_id)
        .values(
            **standing.model_dump(include={"status", "claimed_by", "superseded_by"}),
            urgency=urgency and int(urgency),
            reason=reason,
            approval=standing.decision.seq if standing.approval and standing.decision else None,
            head=link.hash,
        )
    )


def get(connection: Connection, run_id: str) -> Run:
    return _body(connection, run_id)[0]


def followed(connection: Connection, run_id: str) -> tuple[str, str] | None:
    """The id and question of the run that this one follows up. A list asks for each row, so no run is loaded."""
    body = connection.scalar(select(run_bodies.c.body).where(run_bodies.c.id == run_id)) if run_id.isalnum() else None
    try:
        id = _Follows.model_validate_json(body).follows if body else None
    except ValidationError:  # it says so when it is opened, and must not close the list
        return None
    question = connection.scalar(select(runs.c.question).where(runs.c.id == id)) if id else None
    return (id, question) if id and question is not None else None


def trail(connection: Connection, run_id: str) -> Trail:
    run, body, salt = _body(connection, run_id)
    # One statement, so that an event added meanwhile cannot look like a break in the chain.
    query = select(runs.c.head, events.c.body, events.c.hash).outerjoin_from(runs, events).where(runs.c.id == run_id)
    rows = connection.execute(query.order_by(events.c.seq)).all()
    links = tuple(chain.Link(row.body, row.hash) for row in rows if row.body is not None)
    head = rows[0].head if rows else ""
    history, faults = chain.follow(run_id, links, chain.digest(body, salt), head)
    return Trail(run, salt, head, tuple(history), links, tuple(faults))


def children(connection: Connection, run_id: str) -> list[str]:
    return list(connection.scalars(select(runs.c.id).where(runs.c.parent == run_id).order_by(runs.c.created)))


def objections(connection: Connection, run: Run) -> list[Event]:
    """Those of its line. A follow-up starts a line of its own, but inherits a definition and what was said of it."""
    found = lines.objections(connection, run.id)
    with suppress(Refused):  # an earlier run that cannot be read does not close this one
        while True:
            first = get(connection, lines.ancestors(connection, run.id)[-1]) if run.parent else run
            if not first.follows:
                break
            run = get(connection, first.follows)
            found = lines.objections(connection, run.id, own=True) + found
    return found


def summaries(connection: Connection, limit: int, search: str) -> list[RunSummary]:
    return listed(connection, searched(summary_query(), search).order_by(runs.c.created.desc()).limit(max(limit, 0)))


def summary_query() -> Select[*tuple[Any, ...]]:
    return select(*(runs.c[name] for name in RunSummary.model_fields if name in runs.c), RETURNED)


def listed(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[RunSummary]:
    rows = connection.execute(query).mappings().all()
    found = [RunSummary(**row, replay=_replay(connection, row["id"], row["author"])) for row in rows]
    found = [run.replace(edit=get(connection, run.id).edit) if _may_be_edited(run) else run for run in found]
    # SQLite keeps no time zone.
    return [run if run.created.tzinfo else run.replace(created=run.created.replace(tzinfo=UTC)) for run in found]


def searched(query: Select[*tuple[Any, ...]], search: str) -> Select[*tuple[Any, ...]]:
    for word in search.casefold().split()[:20]:
        query = query.where(runs.c.folded.contains(word[:200], autoescape=True) | (runs.c.id == word))
    return query


def approvals(connection: Connection) -> list[Approval]:
    """Those in force: neither withdrawn nor stale. Newest first."""
    standing = (events.c.run_id == runs.c.id) & (events.c.seq == runs.c.approval)
    query = select(events.c.body, events.c.hash, runs.c.question, runs.c.id, runs.c.author)
    query = query.join_from(runs, events, standing).where(runs.c.status == "approved").order_by(events.c.at.desc())
    return [
        approval_of(Event.model_validate_json(body), question, _replay(connection, id, author))
        for body, saved, question, id, author in connection.execute(query).all()
        if chain.digest(body) == saved
    ]


def wording_of(question: str) -> str:
    """The same for questions that differ only in letter case, spacing or their last mark."""
    return chain.digest(" ".join(question.casefold().split()).rstrip("?.! "))


def _body(connection: Connection, run_id: str) -> tuple[Run, str, str]:
    query = select(run_bodies.c.body, run_bodies.c.salt).where(run_bodies.c.id == run_id)
    row = connection.execute(query).first() if run_id.isalnum() else None
    if row is None:
        raise NotFound(f"There is no run {run_id[:40]!r}. Check the id, and that CLUES_HOME is the same as before.")
    try:
        return with_definitions(Run.model_validate_json(row.body)), row.body, row.salt
    except ValidationError:
        raise Refused(f"Run {run_id} cannot be read: it was altered, or saved by a newer CLUES Workbench.") from None


def _may_be_edited(run: RunSummary) -> bool:
    return run.author == "external" and run.parent is not None and run.regime is None


def _replay(connection: Connection, run_id: str, author: AuthorName) -> Replay | None:
    """Replays are few, so their label is read from the body and needs no column."""
    return get(connection, run_id).replay if TRAITS[author].recorded else None


def _supersede(connection: Connection, ids: Sequence[str], by: Event) -> None:
    """Those runs, and the line's failed ones. An approval in force stays so: it vouches for its own SQL."""
    run = by.run_id
    parent = connection.scalar(select(runs.c.parent).where(runs.c.id == run))
    for id in lines.members(connection, run):
        if id == run:
            continue
        old = trail(connection, id)
        standing = standing_of(old.run, old.events)
        # A parent names its newest child. Any other keeps the run that first replaced it.
        due = (id in ids or not old.run.has_answer) and (
            not standing.superseded_by or (id == parent and by.kind == "created")
        )
        if due and not old.faults and standing.status != "approved":
            append(connection, old, by.replace(run_id=id, kind="superseded", child=run))
