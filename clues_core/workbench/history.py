"""The store's own runs as cases. Replays are demonstrations and edits are a person's SQL, so neither counts."""

from sqlalchemy import Connection

from clues_core.evaluation.labels import case_of_run, fails_majority
from clues_core.records import TRAITS, Run
from clues_core.records.evaluation import Case
from clues_core.review.transitions import standing_of
from clues_core.store import Store, runs, tables

MOST_RUNS = 5_000


def recent(store: Store) -> list[Case]:
    """Without the children of runs, whose question is already settled and would pull ambiguity down."""
    real = [name for name, traits in TRAITS.items() if not traits.recorded]
    query = runs.summary_query().where(tables.runs.c.parent.is_(None), tables.runs.c.author.in_(real))
    with store.reading() as connection:
        found = runs.listed(connection, query.order_by(tables.runs.c.created.desc()).limit(MOST_RUNS))
        return [case_of_run(runs.get(connection, summary.id)) for summary in found]


def decided(store: Store) -> list[Case]:
    """A run is wrong if it was rejected, or if the approved answer is not the one that most of its samples gave."""
    query = runs.summary_query().where(tables.runs.c.status.in_(("approved", "rejected", "stale")))
    cases: dict[str, Case] = {}
    with store.reading() as connection:
        for summary in runs.listed(connection, query.order_by(tables.runs.c.created.desc()).limit(MOST_RUNS)):
            if found := _labelled(connection, summary.id):
                run, failed = found
                author = {"model": run.model.name if run.model else run.author}
                cases.setdefault(run.id, case_of_run(run).replace(failed=failed, configuration=author))
    return list(cases.values())


def _labelled(connection: Connection, run_id: str) -> tuple[Run, bool] | None:
    trail = runs.trail(connection, run_id)
    run, standing = trail.run, standing_of(trail.run, trail.events, trail.faults)
    if trail.faults or run.replay:
        return None
    if not standing.approval:
        return (run, True) if standing.status == "rejected" and not run.edit else None
    label = standing.approval.sample
    gold = run.samples[label].result
    # An approved edit tells whether the run that it corrected was right.
    while run.edit:
        label, run = run.edit.sample, runs.get(connection, run.edit.run)
    if gold is None or gold.truncated or run.replay:
        return None
    return run, fails_majority(run, gold, run.owners[label])
