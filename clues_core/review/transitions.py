"""A run's standing follows from its events, and decides which event may come next."""

from collections.abc import Sequence

from clues_core.errors import Conflict, Refused, Superseded
from clues_core.records import Approval, Event, Replay, Review, Run, Standing, Status
from clues_core.review.timeline import entry_of
from clues_core.sql.parsing import excerpt

_SIDE_STEPS = ("claimed", "released", "verified")  # they change nothing that a decision rests on
_STEPS: dict[str, Status] = {
    "endorsed": "needs-review",
    "approved": "approved",
    "rejected": "rejected",
    "returned": "needs-clarification",
    "replied": "needs-review",
    "withdrawn": "needs-review",
}


def standing_of(run: Run, events: Sequence[Event], faults: Sequence[str] = ()) -> Standing:
    state = Standing(status=_first_status(run), faults=tuple(faults))
    for event in events:
        if event.kind in _STEPS:
            approval = approval_of(event, run.question, run.replay) if event.kind == "approved" else None
            state = state.replace(status=_STEPS[event.kind], decision=event, approval=approval, claimed_by=None)
        elif event.kind in ("claimed", "released"):
            state = state.replace(claimed_by=event.actor if event.kind == "claimed" else None)
        elif event.kind == "superseded":
            state = state.replace(superseded_by=event.child, claimed_by=None)
        elif event.kind in ("verified", "stale"):
            state = state.replace(causes=event.causes)
    if state.approval and (state.causes or faults):
        return state.replace(status="stale")
    return state.replace(status="needs-review") if faults else state


def approval_of(event: Event, question: str, replay: Replay | None) -> Approval:
    fixed = event.model_dump(include={"run_id", "at", "note", "sample", "sql", "interpretation", "fixed"})
    declared = event.self_declared is not False
    return Approval(question=question, reviewer=event.actor, self_declared=declared, replay=replay, **fixed)


def same_person(a: str, b: str) -> bool:
    return a.casefold().split() == b.casefold().split()


def check_intact(review: Review) -> None:
    if review.faults:
        raise Refused(
            f"The audit trail of run {review.id} was altered. {review.faults[0]} "
            "Restore the store from a backup, or ask the question again."
        )


def check_current(review: Review) -> None:
    if newer := review.superseded_by:
        raise Superseded(f"Run {review.id} was replaced by the newer run {newer}. Decide on that one.", newer)


def check_seen(review: Review, seen: int | None) -> None:
    """`seen` is the last event that the reviewer saw."""
    if seen is None:
        return
    missed = [event for event in review.events if event.seq > seen and event.kind not in _SIDE_STEPS]
    if missed or seen > review.last_event:
        news = "".join(f" {entry_of(event.replace(note=excerpt(event.note, 300)))}" for event in missed[-3:])
        raise Conflict(f"Run {review.id} has changed since you opened it.{news} Look at it, then try again.")


def is_repeat(review: Review, event: Event, seen: int | None) -> bool:
    """Whether this very step is all that happened since `seen`, as after a double click."""
    if seen is None or not (last := review.decision) or last.seq <= seen:
        return False
    kind = "approved" if last.kind == "endorsed" else last.kind
    alone = all(one.seq <= seen or one == last or one.kind in _SIDE_STEPS for one in review.events)
    return alone and (kind, last.actor, last.note, last.sample) == (event.kind, event.actor, event.note, event.sample)


def check_open(review: Review) -> None:
    check_current(review)
    if earlier := review.approval:
        raise Conflict(
            f"Run {review.id} is already approved, by {earlier.reviewer} (query {earlier.sample}). "
            "Withdraw that approval, or run the question again."
        )
    if (step := review.decision) and step.kind == "rejected":
        raise Conflict(f"Run {review.id} is already rejected, by {step.actor}. Edit its SQL, or ask again.")
    if step and step.kind == "returned":
        raise Conflict(f"Run {review.id} was returned to its asker, by {step.actor}. A reply opens it again.")


def first_person(run: Run, standing: Standing, label: str | None = None) -> str | None:
    """Of the two that an approval takes: whoever endorsed this query, or any if none is named, or else its editor."""
    if (step := standing.decision) and step.kind == "endorsed" and label in (None, step.sample):
        return step.actor
    return run.edit.editor if run.edit else None


def approving(review: Review, event: Event, label: str, *, confirmed: bool, second_person: bool) -> Event:
    """The event that approves a sample or, where a second person must follow, endorses it."""
    check_open(review)
    sample, label = review.sample(label), label.strip()
    regime = review.run.assessment.placement.regime
    if sample.result is None:
        raise Refused(f"Query {label} failed, so it cannot be approved. Choose a query that has a result.")
    if review.causes:
        raise Refused(f"Run {review.id} is out of date. {review.causes[0].message} Run it again, and approve that.")
    if regime in ("III", "IV") and not event.note:
        raise Refused(f"An approval in Regime {regime} needs a note. Say why this query is the right one.")
    if regime in ("II", "IV") and not confirmed:
        raise Refused(f"In Regime {regime} the question has several readings. Confirm that this one is meant.")
    first = first_person(review.run, review, label)
    if second_person and first and same_person(first, event.actor):
        raise Refused(f"An approval needs a second person, and {first} is the first. Ask a colleague to approve it.")
    return event.replace(
        kind="endorsed" if second_person and not first else "approved",
        sample=label,
        sql=sample.sql,
        interpretation=review.run.reading_of(label).text,
    )


def _first_status(run: Run) -> Status:
    regime = run.assessment.placement.regime
    if regime not in ("I", "II") or any(not notice.note for notice in run.notices):
        return "needs-review"
    settled = run.one_answer and run.traits.planned  # only the planner knows which readings were left out
    return "needs-clarification" if run.untried or (regime == "II" and not settled) else "answered"
