"""Shows, later on, what was approved and whether it still holds."""

from pathlib import Path

from clues_core.cohort.describe.drawing import draw, rows_of, stylesheet
from clues_core.errors import CluesError, Refused, Unreachable
from clues_core.files.writing import write_new
from clues_core.records import Cause, Event, Run, Verification, now
from clues_core.records.evidence import Funnel
from clues_core.review.assembly import review_of
from clues_core.review.export import package
from clues_core.review.transitions import check_intact, standing_of
from clues_core.settings import Settings
from clues_core.store import runs
from clues_core.workbench.cohort_files import for_package
from clues_core.workbench.context import Context
from clues_core.workbench.decisions import signed_event
from clues_core.workbench.evidence import Evidence, shareable_reason
from clues_core.workbench.rerun import rerun, vouched_for

_MOST_NAMES = 20_000


class Audit:
    def __init__(self, context: Context) -> None:
        self._context = context

    def verify(self, run_id: str, reviewer: str = "", *, verified: bool = False) -> Verification:
        """Checks the trail and reruns the SQL. An approval turns stale, or good again, by what is found."""
        context = self._context
        event = Event(run_id=run_id, kind="verified", actor="verify")
        if reviewer.strip():
            event = signed_event(run_id, "verified", reviewer, verified)
        with context.store.reading() as connection:
            trail = runs.trail(connection, run_id)
        if trail.faults:
            causes = (Cause(code="trail", message=f"The audit trail was altered. {fault}") for fault in trail.faults)
            return Verification(run_id=run_id, samples=(), causes=tuple(causes))
        review = review_of(trail.run, trail.events, (), (), context.settings)
        context.databases.notice()
        stamp = context.database_of(trail.run).version.stamp
        found = rerun(trail.run, vouched_for(review), context.settings)
        if found.changed:
            context.databases.replace()
        # A run whose approval was withdrawn while stale can be cleared too.
        if review.approval or review.causes:
            with context.store.writing() as connection:
                trail = runs.trail(connection, run_id)
                if not trail.faults and standing_of(trail.run, trail.events).approval == review.approval:
                    kind = "stale" if found.changed else "verified"
                    runs.append(
                        connection,
                        trail,
                        event.replace(kind=kind, causes=found.causes, stamp=stamp * (not found.changed), at=now()),
                    )
        return found

    def package(self, run_id: str) -> bytes:
        """The evidence as a zip, masked like any screen."""
        context = self._context
        review, links = context.review_with_links(run_id)
        check_intact(review)
        context.databases.notice()
        review = context.against_data(review)
        diagram = draw(rows_of([reading.definition for reading in review.run.interpretations]))
        design = diagram and f"<style>{stylesheet()}</style>{diagram}"
        approved = [review.run.owners[review.approval.sample]] if review.approval else None
        baselines = approved or range(len(review.run.interpretations))
        defined = [index for index in range(len(review.answers)) if review.run.is_defined(index)]
        baselines = [index for index in baselines if index in defined]
        evidence = Evidence(context)
        described = evidence.described(run_id, baselines) if defined else []
        attrition = {index: _attrition(evidence, run_id, index) for index in baselines}
        cohorts = for_package(review, lambda: context.database(saved=False))
        names = self._names(review.run)
        return package.write(review, links, names, context.settings, design, described, cohorts, attrition)

    def export(self, run_id: str, to: Path) -> None:
        write_new(to, self.package(run_id))

    def _names(self, run: Run) -> dict[int, str]:
        """Of the descendants, if the run's own data is connected. The ids are exported either way."""
        ids = {i for interpretation in run.interpretations for term in interpretation.terms for i in term.concept_ids}
        try:
            same = bool(ids) and self._context.database().version.name == run.data.name
            return self._context.database().names(sorted(ids)[:_MOST_NAMES]) if same else {}
        except (Refused, Unreachable):
            return {}


def _attrition(evidence: Evidence, run_id: str, index: int) -> Funnel:
    """Without steps, and with the reason, where it cannot be counted."""
    try:
        return evidence.funnel(run_id, index)
    except CluesError as error:
        return Funnel(steps=(), remark=shareable_reason(error))


def verify_package(path: Path, settings: Settings | None = None) -> Verification:
    """Checks an export and reruns its SQL. It opens no store and records nothing."""
    settings = settings or Settings()
    found = package.read(path)
    if found.faults or found.record is None:
        causes = (Cause(code="package", message=f"The export was altered. {fault}") for fault in found.faults)
        return Verification(run_id=found.record.review.id if found.record else "", samples=(), causes=tuple(causes))
    record = found.record
    review = record.review
    return rerun(review.run, vouched_for(review), settings, min_cell=record.min_cell)
