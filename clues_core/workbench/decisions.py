"""What a reviewer can do with a run."""

from collections.abc import Callable, Sequence

from clues_core.errors import Conflict, Refused
from clues_core.omop.database import sets_of
from clues_core.omop.demo_versions import version_of
from clues_core.records import Draft, Edit, Event, EventKind, Fixed, Interpretation, Review, Sample, now
from clues_core.records.events import OBJECTIONS
from clues_core.review import transitions
from clues_core.review.assembly import review_of
from clues_core.review.chain import digest
from clues_core.review.staleness import numbers_in, terms_of
from clues_core.settings import MAX_NAME, MAX_TEXT, checked_text
from clues_core.sql.families import left_out
from clues_core.sql.guard import guard
from clues_core.sql.parsing import MAX_CHARACTERS, parse
from clues_core.store import runs
from clues_core.workbench.comparison import concept_ids
from clues_core.workbench.context import Context
from clues_core.workbench.drafts import Drafts
from clues_core.workbench.rerun import rerun, vouched_for


class Decisions:
    """`seen` is the `last_event` of the review that was looked at. `verified` says that sign-in gave the name."""

    def __init__(self, context: Context) -> None:
        self._context, self._drafts = context, Drafts(context)

    def approve(
        self,
        run_id: str,
        sample: str,
        reviewer: str,
        note: str = "",
        seen: int | None = None,
        *,
        confirmed: bool = True,
        verified: bool = False,
    ) -> Review:
        """Naming the sample "I.M" confirms interpretation I, unless a form has chosen it and says otherwise."""
        signed, two = signed_event(run_id, "approved", reviewer, verified, note), self._context.settings.second_person
        outdated, stamp = self._against_data(run_id, sample.strip())

        def make(review: Review, trail: runs.Trail) -> Event:
            event = transitions.approving(review, signed, sample, confirmed=confirmed, second_person=two)
            if outdated:
                raise Refused(f"Run {run_id} is out of date. {' '.join(outdated)} Run it again, and approve that.")
            return event.replace(fixed=_fixed(trail, event.sample), stamp=stamp)

        return self._record(signed.replace(sample=sample.strip()), seen, make)

    def reject(
        self, run_id: str, reviewer: str, note: str, seen: int | None = None, *, verified: bool = False
    ) -> Review:
        """Rejects every sample."""
        return self._step(signed_event(run_id, "rejected", reviewer, verified, note), seen, transitions.check_open)

    def send_back(
        self, run_id: str, reviewer: str, note: str, seen: int | None = None, *, verified: bool = False
    ) -> Review:
        """Returns the run to its asker, who replies or refines it."""
        return self._step(signed_event(run_id, "returned", reviewer, verified, note), seen, transitions.check_open)

    def reply(self, run_id: str, name: str, note: str, seen: int | None = None, *, verified: bool = False) -> Review:
        """Answers the comment on a returned run, which goes back into the queue."""

        def check(review: Review) -> None:
            transitions.check_current(review)
            if review.last_step != "returned":
                raise Conflict(f"Run {run_id} does not wait for a reply. Look at its history.")

        return self._step(signed_event(run_id, "replied", name, verified, note), seen, check)

    def withdraw(
        self, run_id: str, reviewer: str, note: str, seen: int | None = None, *, verified: bool = False
    ) -> Review:
        """Takes an approval back. The run goes into the queue."""

        def check(review: Review) -> None:
            if not review.approval and review.last_step != "endorsed":
                raise Conflict(f"Run {run_id} has no approval to withdraw. Look at its history.")

        return self._step(signed_event(run_id, "withdrawn", reviewer, verified, note), seen, check)

    def claim(self, run_id: str, reviewer: str, *, take_over: bool = False, verified: bool = False) -> Review:
        """Tells the others who is at work on a run. It does not keep them from deciding."""
        event = signed_event(run_id, "claimed", reviewer, verified)

        def check(review: Review) -> None:
            transitions.check_current(review)
            if review.status != "stale":
                transitions.check_open(review)
            holder = review.claimed_by
            if holder and not take_over and not transitions.same_person(holder, event.actor):
                raise Conflict(f"{holder} has claimed run {run_id}. Take it over, or choose another.")

        return self._step(event, None, check)

    def release(self, run_id: str, reviewer: str, *, verified: bool = False) -> Review:
        event = signed_event(run_id, "released", reviewer, verified)

        def check(review: Review) -> None:
            if not transitions.same_person(review.claimed_by or "", event.actor):
                raise Conflict(f"{event.actor} holds no claim on run {run_id}, so there is none to release.")

        return self._step(event, None, check)

    def edit(
        self,
        run_id: str,
        sample: str,
        sql: str,
        reviewer: str,
        note: str = "",
        seen: int | None = None,
        *,
        interpretation: str | None = None,
        verified: bool = False,
    ) -> Draft:
        """The draft of a child run with this SQL in the sample's place. SQL that the guard refuses makes none."""
        context, signed = self._context, signed_event(run_id, "created", reviewer, verified, note)
        review = context.review(run_id)
        transitions.check_intact(review)
        transitions.check_current(review)
        transitions.check_seen(review, seen)
        run, old, label = review.run, review.sample(sample), sample.strip()
        if run.replay and context.database().version.fingerprint != run.data.fingerprint:
            raise Refused("This recording ran on the demo, and an edit would run on your data. Ask the question anew.")
        reading, sql = run.reading_of(label), checked_text(sql, "SQL", MAX_CHARACTERS)
        if sql == old.sql.strip():
            raise Refused("The SQL is unchanged. Edit it, or decide on the query as it is.")
        database = context.database(sets_of([reading]))
        tables, target = database.warehouse.tables, database.warehouse.dialect
        guard(sql, tables, dialect=run.dialect, target=target, resolve=database.resolve)
        # The terms go along so that staleness is seen, unless the edit took out all their ids.
        terms = terms_of(run, label) if old.result else ()
        before, after = (numbers_in(text, run.dialect) if terms else set() for text in (old.sql, sql))
        kept = tuple(term for term in terms if after & set(term.concept_ids) or not before & set(term.concept_ids))
        text = checked_text(interpretation or reading.text, "interpretation", MAX_TEXT)
        draft = Draft(
            question=run.question,
            interpretations=(Interpretation(text=text, terms=kept, samples=(Sample(sql=sql),)),),
            author="external",
            dialect=run.dialect,
            given=True,
            edit=Edit(run=run_id, sample=label, editor=signed.actor, self_declared=not verified, note=signed.note),
        )
        return self._drafts.child(run_id, draft)

    def revise(self, run_id: str, seen: int | None = None) -> Draft:
        """The draft of a child run with the same interpretations, to edit or to run on today's data."""
        return self._drafts.revise(run_id, seen=seen)

    def _against_data(self, run_id: str, label: str) -> tuple[Sequence[str], str]:
        """How the run's source has changed, and the stamp of the data on which the sample is known to hold."""
        context = self._context
        context.databases.notice()
        review = context.against_data(context.review(run_id))
        if not (review.data_changes and review.is_open and label in vouched_for(review)):
            return (), ""
        then, today = review.run.data, context.database_of(review.run).version
        if (then.name, version_of(then)) != (today.name, version_of(today)):
            return (), ""  # another source says nothing of this one
        if (then.fingerprint, then.last_date) != (today.fingerprint, today.last_date):
            return review.data_changes, ""
        with context.store.reading() as connection:
            run = runs.get(connection, run_id)
        return [cause.message for cause in rerun(run, [label], context.settings).causes], today.stamp

    def _step(self, event: Event, seen: int | None, check: Callable[[Review], None]) -> Review:
        def make(review: Review, _: runs.Trail) -> Event:
            check(review)
            return event

        return self._record(event, seen, make)

    def _record(self, asked: Event, seen: int | None, make: Callable[[Review, runs.Trail], Event]) -> Review:
        """The rules are checked inside the transaction that writes, so of two who decide at once one is told."""
        context, run_id = self._context, asked.run_id
        with context.store.writing() as connection:
            trail = runs.trail(connection, run_id)
            review = review_of(trail.run, trail.events, trail.faults, (), context.settings)
            transitions.check_intact(review)
            if not transitions.is_repeat(review, asked, seen):
                event = make(review, trail)  # first, since its refusal says more
                transitions.check_seen(review, seen)
                runs.append(connection, trail, event.replace(at=now()))
                if event.kind in ("approved", "rejected", "returned"):
                    runs.close_line(connection, run_id)
        review = context.review(run_id)
        return context.against_data(review) if review.approval else review


def signed_event(run_id: str, kind: EventKind, name: str, verified: bool, note: str = "") -> Event:
    name = checked_text(name, "reviewer's name", MAX_NAME)
    if not name.isprintable():
        raise Refused("The reviewer's name holds a line break or a control character. Type it again.")
    note = checked_text(note, "note", MAX_TEXT, required=kind in OBJECTIONS)
    return Event(run_id=run_id, kind=kind, actor=name, self_declared=not verified, note=note)


def _fixed(trail: runs.Trail, label: str) -> Fixed:
    run, sample = trail.run, trail.run.samples[label]
    tree = parse(sample.sql, run.dialect)
    ids = (concept_ids(tree) - left_out(tree)).union(*(term.concept_ids for term in terms_of(run, label)))
    return Fixed(
        concept_ids=tuple(sorted(ids)),
        result=digest(sample.model_dump_json(include={"result": {"columns", "rows"}}), trail.salt),
        data=run.data.replace(sizes=()),
        model=run.model.model_dump(include={"name", "endpoint", "temperature"}) if run.model else None,
    )
