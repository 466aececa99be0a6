"""Every operation that a user can perform."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from clues_core.authors.replay import library
from clues_core.authors.replay.recording import Recording
from clues_core.errors import Refused, Unreachable
from clues_core.llm.endpoint import endpoint_of
from clues_core.pipeline import Progress
from clues_core.records import (
    Approval,
    Author,
    ConceptSet,
    DataVersion,
    Diff,
    Draft,
    Finding,
    Interpretation,
    Job,
    Review,
    RunSummary,
    Variant,
)
from clues_core.records.base import new_id
from clues_core.review.answers import telling_pair
from clues_core.review.assembly import review_of
from clues_core.settings import (
    MAX_INTERPRETATIONS,
    MAX_QUESTION,
    MAX_SAMPLES,
    MAX_TEXT,
    check_count,
    checked_text,
)
from clues_core.store import drafts, runs
from clues_core.workbench.comparison import compare_sql
from clues_core.workbench.database import sets_of
from clues_core.workbench.decisions import Decisions
from clues_core.workbench.library import Library
from clues_core.workbench.preferences import changed, configured
from clues_core.workbench.queue import Queue
from clues_core.workbench.wiring import Wiring
from clues_core.workbench.writers import external_draft

if TYPE_CHECKING:
    from clues_core.workbench.audit import Audit
    from clues_core.workbench.evidence import Evidence
    from clues_core.workbench.tour import Tour
    from clues_core.workbench.vagueness import Vagueness

Document = bytes | str | Mapping[str, Any]


class Workbench(Wiring):
    """Safe to share between threads. The clinical database is opened when it is first needed."""

    @cached_property
    def evidence(self) -> "Evidence":
        from clues_core.workbench.evidence import Evidence

        return Evidence(self)

    @cached_property
    def decisions(self) -> Decisions:
        return Decisions(self)

    @cached_property
    def queue(self) -> Queue:
        return Queue(self)

    @cached_property
    def library(self) -> Library:
        return Library(self)

    @cached_property
    def audit(self) -> "Audit":
        from clues_core.workbench.audit import Audit

        return Audit(self)

    @cached_property
    def tour(self) -> "Tour":
        from clues_core.workbench.tour import Tour

        return Tour(self._replay_database, self.settings)

    @cached_property
    def vagueness(self) -> "Vagueness":
        from clues_core.workbench.vagueness import Vagueness

        return Vagueness(self)

    def data(self) -> DataVersion:
        """Which data is connected. Builds the demo on first use."""
        return self._database().version

    def configure(self, **changes: Any) -> None:
        """Saves settings of the model for later runs. An `api_key` is kept in memory only."""
        with self._opening:
            self.settings = configured(self.settings, changes)

    def destination(self) -> tuple[str, bool]:
        """The endpoint's address without its secrets, and whether it is on this machine."""
        endpoint = endpoint_of(self.settings)
        return endpoint.name, endpoint.is_local

    def check_connection(self, **changes: Any) -> list[Finding]:
        """What the endpoint supports, under the settings with any unsaved changes."""
        return self._models().check(changed(self.settings, changes))

    # Drafts. An index counts from 0, and a refused change leaves the draft as it was.

    def propose(self, question: str) -> Draft:
        """A saved draft with the question's likeliest interpretations."""
        draft = self._interpret(question, ())
        return self._add(draft) if draft.interpretations else self.draft(self._jobs.run(draft))

    def start_proposal(self, question: str) -> str:
        """The id of such a draft. A model makes it in the background, in a job of the same id."""
        draft = self._interpret(question, ())
        return self._add(draft).id if draft.interpretations else self._jobs.start(draft)

    def draft_external(self, document: Document, *, name: str = "The input") -> Draft:
        """A saved draft of SQL written elsewhere. `name` is what a refusal calls the document."""
        return self._add(external_draft(document, name))

    def draft(self, id: str) -> Draft:
        with self._store.reading() as connection:
            return drafts.get(connection, id)

    def edit_interpretation(self, draft_id: str, index: int, text: str) -> Draft:
        draft = self.draft(draft_id)
        _check_own_words(draft)
        old, text = _at(draft, index), checked_text(text, "interpretation", MAX_TEXT)
        new = (
            old.replace(text=text) if draft.author == "external" else self._read(draft.author, text, draft.concept_sets)
        )
        return self._splice(draft, index, new)

    def add_interpretation(self, draft_id: str, text: str) -> Draft:
        draft = self._planned(draft_id)
        check_count(len(draft.interpretations) + 1, "interpretations", MAX_INTERPRETATIONS)
        text = checked_text(text, "interpretation", MAX_TEXT)
        return self._splice(draft, len(draft.interpretations), self._read(draft.author, text, draft.concept_sets))

    def remove_interpretation(self, draft_id: str, index: int) -> Draft:
        draft = self.draft(draft_id)
        _at(draft, index)
        if len(draft.interpretations) == 1:
            raise Refused("A run needs at least one interpretation. Edit this one, or add another first.")
        return self._splice(draft, index)

    def decide(self, draft_id: str, index: int, key: str, value: str) -> Draft:
        """Sets one decision of one interpretation."""
        draft = self._planned(draft_id)
        if draft.author == "model":
            raise Refused("A model's interpretation has no decisions to set. Edit its text instead.")
        return self._splice(
            draft,
            index,
            self._database(sets_of(draft.interpretations), saved=False).planner.decide(_at(draft, index), key, value),
        )

    def refine(self, run_id: str, index: int) -> Draft:
        """The draft of a child run that has only the chosen interpretation."""
        # The run's own draft, because SQL written elsewhere has been translated in the run.
        draft = self._jobs.known(self.review(run_id).id).draft
        draft = draft.replace(rounds=(), calls=(), notices=())  # they belong to the parent
        return self._add(draft.replace(id=new_id(), parent=run_id, interpretations=(_at(draft, index),)))

    # Running

    def start(self, draft_id: str) -> str:
        """Runs a draft in the background. The job's id is that of the run it makes."""
        return self._jobs.start(self.draft(draft_id))

    def run(self, draft_id: str, *, progress: Progress | None = None) -> Review:
        """Runs a draft and waits."""
        return self.review(self._jobs.run(self.draft(draft_id), progress))

    def job(self, id: str) -> Job | None:
        return self._jobs.get(id)

    def jobs(self) -> list[Job]:
        """The jobs that have not made their run, newest first."""
        return self._jobs.unfinished()

    def cancel(self, id: str) -> None:
        self._jobs.cancel(id)

    def resume(self, id: str) -> None:
        """Starts a failed or cancelled job again, under the same id."""
        self._jobs.resume(id)

    def finish(self, id: str, *, progress: Progress | None = None) -> Review:
        """Resumes a job and waits for its run. A model is asked only for the replies that are missing."""
        proposing = not self._jobs.known(id).draft.interpretations
        self._jobs.finish(id, progress)
        return self.review(self._jobs.run(self.draft(id), progress) if proposing else id)

    def ask(
        self,
        question: str,
        interpretations: Sequence[str] = (),
        samples: int | None = None,
        *,
        progress: Progress | None = None,
    ) -> Review:
        """Runs a question and waits. Given interpretations replace the proposed ones."""
        if samples is not None:
            check_count(samples, "samples per interpretation", MAX_SAMPLES)
        texts = [interpretations] if isinstance(interpretations, str) else interpretations
        draft = self._interpret(question, texts).replace(samples=samples)
        if not draft.interpretations:
            draft = self.draft(self._jobs.run(draft, progress))
        return self.review(self._jobs.run(draft, progress))

    def assess(self, document: Document, *, name: str = "The input", progress: Progress | None = None) -> Review:
        """Runs and scores SQL written elsewhere, and waits."""
        return self.review(self._jobs.run(external_draft(document, name), progress))

    def recordings(self) -> dict[str, Recording]:
        """The recorded examples, by name."""
        return library.shipped()

    def replay(self, source: str | Path, *, progress: Progress | None = None) -> Review:
        """Runs and scores a recording on the demo database, and waits. `source` is its name or its file."""
        return self.review(self._jobs.run(library.find(source).to_draft(), progress))

    def start_replay(self, source: str | Path) -> str:
        return self._jobs.start(library.find(source).to_draft())

    # Reviewing

    def review(self, run_id: str) -> Review:
        """A saved run, with small cells masked. It is the only way by which results leave the store."""
        with self._store.reading() as connection:
            trail, children = runs.trail(connection, run_id), runs.children(connection, run_id)
        return review_of(trail.run, trail.events, trail.faults, children, self.settings)

    def runs(self, limit: int = 200, search: str = "") -> list[RunSummary]:
        """Newest first. Every word of `search` must be in the question."""
        with self._store.reading() as connection:
            return runs.summaries(connection, limit, checked_text(search, "search", MAX_QUESTION, required=False))

    def approvals(self) -> list[Approval]:
        with self._store.reading() as connection:
            return runs.approvals(connection)

    def variants(self, run_id: str) -> tuple[Variant, ...]:
        run = self.review(run_id).run
        return tuple(Variant(samples=labels, sql=run.samples[labels[0]].sql) for labels in run.variants)

    def telling_pair(self, run_id: str) -> tuple[str, str] | None:
        """The two samples whose diff explains most, or None where all are one variant."""
        return telling_pair(self.review(run_id).run)

    def compare(self, run_id: str, left: str, right: str) -> Diff:
        review = self.review(run_id)
        pair = review.sample(left).sql, review.sample(right).sql
        try:
            # Another database could give the same id another name.
            here = self._replay_database() if review.run.replay else self._database()
            database = here if here.version.name == review.run.data.name else None
        except Unreachable:
            database = None
        return compare_sql(*pair, review.run.dialect, database)

    def approve(self, run_id: str, sample: str, reviewer: str, note: str = "", seen: int | None = None) -> Review:
        """Approves the sample "I.M". `seen` is the `last_event` of the review that the reviewer looked at."""
        return self.decisions.approve(run_id, sample, reviewer, note, seen)

    def _read(self, author: Author, text: str, sets: Sequence[ConceptSet] = ()) -> Interpretation:
        database = self._database(sets)
        return self._models().reading(text, database) if author == "model" else database.planner.read(text)

    def _interpret(self, question: str, texts: Sequence[str]) -> Draft:
        """A model's draft stays without interpretations until a job has asked for them."""
        question = checked_text(question, "question", MAX_QUESTION)
        author: Author = "model" if self.settings.model else "planner"
        readings: tuple[Interpretation, ...] = ()
        if texts:
            check_count(len(texts), "interpretations", MAX_INTERPRETATIONS)
            texts = [checked_text(text, "interpretation", MAX_TEXT) for text in texts]
            readings = tuple(self._read(author, text) for text in texts)
        elif author == "planner":
            readings = self._database().planner.interpret(question, self.settings.interpretations)
        return Draft(question=question, interpretations=readings, author=author)

    def _planned(self, draft_id: str) -> Draft:
        draft = self.draft(draft_id)
        _check_own_words(draft)
        if draft.author == "external":
            raise Refused("This draft's SQL was written elsewhere. Change its input and assess it again.")
        return draft

    def _add(self, draft: Draft) -> Draft:
        with self._store.writing() as connection:
            drafts.add(connection, draft)
        return draft

    def _splice(self, draft: Draft, index: int, *new: Interpretation) -> Draft:
        old = draft.interpretations
        changed = draft.replace(interpretations=(*old[:index], *new, *old[index + 1 :]))
        with self._store.writing() as connection:
            drafts.change(connection, draft, changed)
        return changed


def _check_own_words(draft: Draft) -> None:
    if draft.replay:
        raise Refused("A replay cannot be reworded, because its SQL was recorded for these words. Ask it anew.")


def _at(draft: Draft, index: int) -> Interpretation:
    if not 0 <= index < len(draft.interpretations):
        raise Refused(f"There is no interpretation {index + 1}. Choose one from 1 to {len(draft.interpretations)}.")
    return draft.interpretations[index]
