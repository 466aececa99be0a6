"""A run's events in words. They hold names and notes, so they are shown as text, never as Markdown."""

from clues_core.records import Event, Review, RunSummary, Status
from clues_core.records.batches import BatchItem

_STATUS_NAMES: dict[Status, str] = {
    "answered": "Answered",
    "needs-clarification": "Needs a choice",
    "needs-review": "Needs review",
    "approved": "Approved",
    "rejected": "Rejected",
    "stale": "Stale",
}
_ENTRIES = {
    "claimed": "Claimed by {who}.",
    "released": "Released by {who}.",
    "endorsed": "Query {sample} approved by {who}, as the first of two.",
    "approved": "Query {sample} approved by {who}.",
    "rejected": "Rejected by {who}.",
    "returned": "Returned to the asker by {who}.",
    "replied": "Reply from {who}.",
    "withdrawn": "Approval withdrawn by {who}.",
}


def signature(name: str, self_declared: bool) -> str:
    return f"{name} ({'self-declared' if self_declared else 'signed in'})"


def objection_of(event: Event) -> str:
    return f"Run {event.run_id}, {event.at:%d %b %Y}: {entry_of(event)}"


def status_name(run: Review | RunSummary | BatchItem) -> str:
    """The one name of a run's status, on every page and in every file. A later run hides no decision."""
    if run.status is None:
        return "Declined" if isinstance(run, BatchItem) and run.declined else "Waiting"
    if run.superseded_by and run.status not in ("approved", "rejected"):
        return "Replaced"
    return "Returned" if run.returned else _STATUS_NAMES[run.status]


def entry_of(event: Event) -> str:
    who = "" if event.self_declared is None else signature(event.actor, event.self_declared)
    by = who and f" by {who}"
    match event.kind:
        case "created":
            text = f"Run from SQL edited{by}." if who else "The run was saved."
        case "superseded":
            text = f"Replaced by run {event.child}{who and f', edited{by}'}."
        case "verified":
            text = f"Verified{by}: nothing has changed."
        case "stale":
            text = " ".join([f"Found stale{by}.", *(cause.message for cause in event.causes)])
        case kind:
            text = _ENTRIES[kind].format(who=who, sample=event.sample)
    return f"{text} “{event.note}”" if event.note else text
