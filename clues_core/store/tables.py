"""The current schema. A change here needs a migration, and a test holds the two equal."""

from sqlalchemy import Column, DateTime, Double, ForeignKey, Index, Integer, MetaData, String, Table, Text

metadata = MetaData()

drafts = Table(
    "drafts",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("body", Text, nullable=False),
)

named_values = Table(
    "shelf",
    metadata,
    Column("kind", String(32), primary_key=True),
    Column("name", String(200), primary_key=True),
    Column("body", Text, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("created", DateTime(timezone=True), nullable=False),
    Column("state", String(16), nullable=False, index=True),
    Column("done", Integer, nullable=False),
    Column("total", Integer, nullable=False),
    Column("message", Text, nullable=False),
    Column("claim", String(32), nullable=False),  # only the worker that holds this may write
    Column("heartbeat", Double, nullable=False),
    Column("draft", Text, nullable=False),
)

# A model's replies, until the job that asked for them is done.
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("job_id", String(32), ForeignKey("jobs.id"), primary_key=True),
    Column("key", String(64), primary_key=True),
    Column("body", Text, nullable=False),
)

# All that a list shows. The status and the place in the queue repeat what the events say, and are written with them.
runs = Table(
    "runs",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("created", DateTime(timezone=True), nullable=False, index=True),
    Column("question", Text, nullable=False),
    Column("folded", Text, nullable=False),  # for search, since SQLite lowers only ASCII letters
    Column("author", String(16), nullable=False),
    Column("regime", String(4)),
    Column("status", String(32), nullable=False),
    Column("ambiguity", Double, nullable=False),
    Column("instability", Double, nullable=False),
    Column("convention", String(16), nullable=False),
    Column("parent", String(32), index=True),
    Column("wording", String(64), nullable=False, index=True),  # finds the same question again
    Column("urgency", Integer),  # null unless somebody is waited for
    Column("reason", Text, nullable=False),
    Column("draw", Double, nullable=False),  # for spot checks
    Column("claimed_by", Text),
    Column("superseded_by", String(32)),
    Column("approval", Integer),  # the approving event
    Column("head", String(64), nullable=False),  # the last event's hash, so that its removal shows
    Index("ix_runs_status", "status", "created"),
    Index("ix_runs_queue", "urgency", "created", "id", "draw"),
)

run_bodies = Table(
    "run_bodies",
    metadata,
    Column("id", String(32), ForeignKey("runs.id"), primary_key=True),
    Column("salt", String(32), nullable=False),  # never exported, so a hash gives no small count away
    Column("body", Text, nullable=False),
)

# The key is what lets only one of two simultaneous decisions in.
events = Table(
    "events",
    metadata,
    Column("run_id", String(32), ForeignKey("runs.id"), primary_key=True),
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("kind", String(32), nullable=False),
    Column("at", DateTime(timezone=True), nullable=False),
    Column("hash", String(64), nullable=False),
    Column("body", Text, nullable=False),
    Index("ix_events_kind", "kind", "at"),
)

batches = Table(
    "batches",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("created", DateTime(timezone=True), nullable=False),
    Column("name", Text, nullable=False),
    Column("asker", Text, nullable=False),
    Column("setup", String(32), nullable=False),
    Column("notes", Text, nullable=False),
    Column("state", String(16), nullable=False),
    Column("message", Text, nullable=False),
)

batch_items = Table(
    "batch_items",
    metadata,
    Column("batch_id", String(32), ForeignKey("batches.id"), primary_key=True),
    Column("row", Integer, primary_key=True, autoincrement=False),
    Column("question", Text, nullable=False),
    Column("run_id", String(32), nullable=False),  # fixed before the run exists
    Column("declined", Text),
)
