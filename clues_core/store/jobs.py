"""The state of background work. A worker holds a claim, and keeps it by a heartbeat."""

import time
from typing import Any

from sqlalchemy import Connection, RowMapping, insert, select, update

from clues_core.cohort.recovery import with_definitions
from clues_core.records import Draft, Job, now
from clues_core.store.tables import jobs

SILENCE_SECONDS = 15  # after this long without a heartbeat, the worker's process is taken to have died
INTERRUPTED = "The workbench stopped before this run was finished. Resume it."
_LIVE = ("queued", "running")


def add(connection: Connection, job: Job, claim: str) -> None:
    row = job.model_dump(exclude={"draft"}) | {"draft": job.draft.model_dump_json()}
    connection.execute(insert(jobs).values(**row, created=now(), claim=claim, heartbeat=time.time()))


def get(connection: Connection, job_id: str) -> Job | None:
    if not job_id.isalnum():
        return None
    row = connection.execute(select(jobs).where(jobs.c.id == job_id)).mappings().first()
    return _job(row) if row else None


def unfinished(connection: Connection, limit: int = 50) -> list[Job]:
    query = select(jobs).where(jobs.c.state.in_([*_LIVE, "failed", "cancelled"])).order_by(jobs.c.created.desc())
    return [_job(row) for row in connection.execute(query.limit(limit)).mappings()]


def report(connection: Connection, job_id: str, claim: str, **changes: Any) -> bool:
    """A heartbeat, with any news. False if the job was cancelled or another worker took it over."""
    held = update(jobs).where(jobs.c.id == job_id, jobs.c.claim == claim, jobs.c.state.in_(_LIVE))
    return bool(connection.execute(held.values(**changes, heartbeat=time.time())).rowcount)


def cancel(connection: Connection, job_id: str) -> None:
    open_job = update(jobs).where(jobs.c.id == job_id, jobs.c.state != "done")
    connection.execute(open_job.values(state="cancelled", message="The run was cancelled."))


def reclaim(connection: Connection, job_id: str, claim: str) -> bool:
    """Takes over a job that stopped short. Of two who try at once, one succeeds."""
    silent = jobs.c.state.in_(_LIVE) & (jobs.c.heartbeat < time.time() - SILENCE_SECONDS)
    stopped = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(["failed", "cancelled"]) | silent)
    fresh = stopped.values(state="queued", done=0, message="", claim=claim, heartbeat=time.time())
    return bool(connection.execute(fresh).rowcount)


def disown(connection: Connection, job_id: str, owner: str) -> None:
    """Ends the claim of an owner that is known to be dead, without waiting out its silence."""
    left = update(jobs).where(jobs.c.id == job_id, jobs.c.claim.startswith(owner), jobs.c.state.in_(_LIVE))
    connection.execute(left.values(state="failed", message=INTERRUPTED))


def _job(row: RowMapping) -> Job:
    progress = {name: row[name] for name in ("id", "state", "done", "total", "message")}
    job = Job(**progress, draft=with_definitions(Draft.model_validate_json(row["draft"])))
    if job.state in _LIVE and row["heartbeat"] < time.time() - SILENCE_SECONDS:
        return job.replace(state="failed", message=INTERRUPTED)
    return job
