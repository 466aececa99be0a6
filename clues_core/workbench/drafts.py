"""Makes and changes drafts. An index counts from 0, and a refused change leaves the draft as it was.

`seen` is what the author of a change looked at: the draft, or the `last_event` of the run.
"""

import re
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from textwrap import shorten
from typing import Any

from clues_core.authors.dispatch import asked_under
from clues_core.authors.planner.author import planner_of
from clues_core.cohort.atlas import definition_in
from clues_core.cohort.named import notices_on, title_of, unused_sets, used_by
from clues_core.errors import Conflict, Declined, Refused, Unreachable
from clues_core.omop.database import sets_of
from clues_core.records import Closest, ConceptSet, Definition, Draft, Interpretation, Notice, Run, new_id
from clues_core.records.models import Rewording
from clues_core.review.draft_conflicts import check_draft_seen, readings_of
from clues_core.review.transitions import check_seen
from clues_core.settings import MAX_INTERPRETATIONS, MAX_QUESTION, MAX_TEXT, check_count, checked_text
from clues_core.store import drafts
from clues_core.workbench.context import Context
from clues_core.workbench.mending import mended_readings


class Drafts:
    def __init__(self, context: Context) -> None:
        self._context = context

    def interpret(self, question: str, texts: Sequence[str] = ()) -> Draft:
        """Not yet saved. A model's draft stays without interpretations until a job has asked for them."""
        question = checked_text(question, "question", MAX_QUESTION)
        self._context.databases.notice()
        draft = Draft(question=question, interpretations=(), author=asked_under(self._context.settings))
        if draft.traits.calls_model and self._names_a_cohort(" ".join([question, *texts])):
            message = "The question names a saved cohort, which a model cannot see, so the planner answers it."
            draft = draft.replace(author="planner", notices=(Notice(code="named-cohort", message=message, note=True),))
        author = self._context.author(draft.author)
        if not texts:
            return draft if draft.traits.calls_model else self._context.dated(author.propose(draft))
        check_count(len(texts), "interpretations", MAX_INTERPRETATIONS)
        texts = [_checked(text) for text in texts]
        return self._context.dated(draft.replace(interpretations=tuple(map(author.read, texts)), given=True))

    def _names_a_cohort(self, text: str) -> bool:
        if not self._context.cohorts.shelf().cohorts or not (database := self._context.database()).is_omop:
            return False
        return planner_of(database).names_a_cohort(text)

    def asked(self, question: str, *, after: str | None, closest: bool) -> Draft:
        """Not yet saved. A follow-up, a question, or what can be read of one that is declined."""
        if after:
            return self._follow_up(checked_text(question, "question", MAX_QUESTION), after)
        if is_pasted(question):
            return self.of_definition(question, "The pasted text", "")
        try:
            return self.interpret(question)
        except Declined:
            if (found := self.closest(question) if closest else None) is None:
                raise
        return self.interpret(found.text).replace(question=question.strip(), unread=found.words)

    def closest(self, question: str) -> Closest | None:
        if is_pasted(question):
            return None
        return planner_of(self._context.database()).closest(checked_text(question, "question", MAX_QUESTION))

    def reworded(self, question: str, cancel: threading.Event) -> Rewording:
        from clues_core.authors.model.rewording import reworded  # brings the prompts

        context, question = self._context, checked_text(question, "question", MAX_QUESTION)
        conversation = context.clients.conversation(context.settings, cancel)
        return reworded(question, conversation, context.database(), context.settings)

    def of_rewording(self, rewording: Rewording) -> Draft:
        """Not yet saved. The new wording is the question, so that no answer passes for one to the old."""
        message = f"{rewording.model} reworded this, and the asker accepted it. It was asked as: {rewording.question}"
        notice = Notice(code="reworded", message=message, note=True)
        draft = Draft(question=checked_text(rewording.text, "question", MAX_QUESTION), interpretations=())
        readings = self._context.author(draft.author).propose(draft).interpretations
        return draft.replace(interpretations=tuple(one.replace(notices=(notice, *one.notices)) for one in readings))

    def _follow_up(self, text: str, run_id: str) -> Draft:
        self._context.databases.notice()
        run, earlier = self.followed(run_id)
        found = planner_of(self._context.database()).follow_up(text, earlier, self._context.settings.interpretations)
        return self._context.dated(Draft(question=text, interpretations=found, follows=run, unread=earlier.unread))

    def followed(self, run_id: str) -> tuple[str, Interpretation]:
        """The approved reading, or that of the run's latest child, or else the first."""
        review = self._context.review(run_id)
        while review.superseded_by:
            review = self._context.review(review.superseded_by)
        run = review.run
        earlier = run.reading_of(review.approval.sample) if review.approval else run.interpretations[0]
        if run.edit or not (earlier.definition or run.traits.planned):
            raise Refused(
                f"Run {run.id} has SQL but no definition, so it cannot be followed up. Ask the whole question."
            )
        return run.id, earlier

    def of_definition(self, given: bytes | str | Mapping[str, Any] | Definition, name: str, question: str) -> Draft:
        """Not yet saved. The planner writes its SQL, whether or not a model is set up."""
        definition = given if isinstance(given, Definition) else definition_in(given, name)
        self._context.databases.notice()
        found = planner_of(self._context.database()).given(definition)
        question = checked_text(question, "question", MAX_QUESTION, required=False)
        described = not (question or title_of(definition))
        question = question or title_of(definition) or shorten(found.text, MAX_QUESTION, placeholder=" …")
        found = found.replace(notices=(*found.notices, *unused_sets(definition)))
        return self._context.dated(Draft(question=question, interpretations=(found,), described=described))

    def get(self, id: str, seen: Draft | None = None) -> Draft:
        with self._context.store.reading() as connection:
            draft = drafts.get(connection, id)
        self._context.databases.notice(surely=False)
        with suppress(Unreachable):  # it can still be looked at
            if (anew := self._context.read_again(draft)) is not draft:
                with suppress(Conflict), self._context.store.writing() as connection:  # another page was as quick
                    drafts.change(connection, draft, anew)
                return self.get(id, seen)
        check_draft_seen(draft, seen)
        return draft

    def save(self, draft: Draft) -> Draft:
        with self._context.store.writing() as connection:
            drafts.add(connection, draft)
        return draft

    def reword(self, id: str, index: int, text: str, seen: Draft | None = None) -> Draft:
        draft = self.get(id, seen)
        author = self._context.author(draft.author, draft.concept_sets)
        return self._splice(draft, index, author.reword(at(draft.interpretations, index), _checked(text)))

    def add(self, id: str, text: str, seen: Draft | None = None) -> Draft:
        draft = self.get(id, seen)
        check_count(len(draft.interpretations) + 1, "interpretations", MAX_INTERPRETATIONS)
        author = self._context.author(draft.author, draft.concept_sets)
        return self._splice(draft, len(draft.interpretations), author.read(_checked(text)))

    def remove(self, id: str, index: int, seen: Draft | None = None) -> Draft:
        draft = self.get(id)
        if seen and readings_of(draft) == [one for place, one in enumerate(readings_of(seen)) if place != index]:
            return draft  # a second click
        check_draft_seen(draft, seen)
        at(draft.interpretations, index)
        if len(draft.interpretations) == 1:
            raise Refused("A run needs at least one interpretation. Edit this one, or add another first.")
        return self._splice(draft, index)

    def decide(self, id: str, index: int, key: str, value: str, seen: Draft | None = None) -> Draft:
        draft = self.get(id, seen)
        return self._splice(draft, index, self._decided(draft, index, key, value))

    def redefine(
        self, id: str, index: int, change: Callable[[Definition], Definition], seen: Draft | None = None
    ) -> Draft:
        draft = self.get(id, seen)
        old = at(draft.interpretations, index)
        if not (draft.traits.planned and old.definition):
            raise Refused("This interpretation has no definition, so only its wording can be edited.")
        if (new := change(old.definition)) == old.definition:
            return draft
        planner = planner_of(self._context.database(sets_of(draft.interpretations), saved=False))
        found = planner.changed(old, new, {})
        notices = tuple(dict.fromkeys((*found.notices, *self._cohort_notices(new))))
        return self._splice(draft, index, found.replace(notices=notices))

    def _cohort_notices(self, definition: Definition) -> list[Notice]:
        """Those that a question which named the same cohorts would get."""
        shelf = self._context.cohorts.shelf()
        used = [own for own in shelf.cohorts if own.name in used_by(definition)]
        unread = [notice for own in used for notice in own.notices]
        return [*unread, *notices_on(definition, [shelf.load(own.version) for own in used])]

    def retitle(self, id: str, question: str, seen: Draft | None = None) -> Draft:
        """The question is not read again."""
        draft, question = self.get(id, seen), checked_text(question, "question", MAX_QUESTION, required=False)
        return self._change(draft, draft.replace(question=question, described=not question))

    def restore(self, earlier: Draft, seen: Draft | None = None) -> Draft:
        draft = self.get(earlier.id, seen)
        with self._context.store.writing() as connection:
            drafts.change(connection, draft, earlier)
        return earlier

    # Child drafts

    def child(self, run_id: str, draft: Draft) -> Draft:
        """Saves `draft` as that of a child of the run. What a model was asked for the parent stays with the parent."""
        return self.save(draft.replace(id=new_id(), parent=run_id, rounds=(), calls=(), described=False))

    def refine(self, run_id: str, index: int, choice: tuple[str, str] | None = None, seen: int | None = None) -> Draft:
        """With only one interpretation, and in it any `choice` of a decision's key and value."""
        draft = self._behind(run_id, seen)
        given = draft.given or len(draft.interpretations) > 1
        draft = draft.replace(interpretations=(at(draft.interpretations, index),), notices=(), given=given)
        if choice and not draft.traits.planned and (run := self._context.review(run_id).run).is_defined(index):
            # The decision is one of the definition that stands beside the model's SQL.
            planner = planner_of(self._context.database(sets_of(run.interpretations), saved=False))
            draft = draft.replace(interpretations=(planner.decide(_bare(run, index), *choice),), author="planner")
        elif choice:
            draft = draft.replace(interpretations=(self._decided(draft, 0, *choice),))
        return self.child(run_id, draft)

    def mend(self, run_id: str, index: int, seen: int | None = None) -> Draft:
        """With one of the run's flaws mended in each interpretation that has it."""
        run = self._context.review(run_id).run
        if not 0 <= index < len(run.flaws):
            raise Refused(f"Run {run.id} has no flaw {index + 1}. Its design checks found {len(run.flaws) or 'none'}.")
        draft = self._behind(run_id, seen)
        database = self._context.database(sets_of(draft.interpretations), saved=False)
        mended = mended_readings(run, run.flaws[index].check, database)
        given = draft.given or len(draft.interpretations) > 1
        draft = draft.replace(interpretations=mended, author="planner", notices=(), given=given)
        return self.child(run_id, self._context.dated(draft))

    def revise(
        self,
        run_id: str,
        concept_set: ConceptSet | None = None,
        own: Callable[[Interpretation], ConceptSet] | None = None,
        seen: int | None = None,
    ) -> Draft:
        """With the terms looked up anew, and any set, or each reading's `own` form of it, in place of its term."""
        draft = self._behind(run_id, seen)
        sets = sets_of(draft.interpretations)
        if concept_set:
            sets = (*sets, *draft.concept_sets, concept_set)
            self._context.database(sets).resolve(concept_set.domain, concept_set.name)  # an empty set is refused here
            draft = draft.replace(concept_sets=sets)
        author = self._context.author(draft.author, sets)
        anew = tuple(
            author.reread(old, [own(old) if own else concept_set] if concept_set else [])
            for old in draft.interpretations
        )
        return self.child(run_id, self._context.dated(draft.replace(interpretations=anew)))

    def _behind(self, run_id: str, seen: int | None = None) -> Draft:
        """The run's own draft, because SQL written elsewhere has been translated in the run."""
        check_seen(review := self._context.review(run_id), seen)
        self._context.databases.notice()
        draft = self._context.jobs.known(review.id).draft
        return draft.replace(data=draft.data or review.run.data.replace(sizes=())) if draft.traits.planned else draft

    def _decided(self, draft: Draft, index: int, key: str, value: str) -> Interpretation:
        author = self._context.author(draft.author, sets_of(draft.interpretations), saved=False)
        return author.decide(at(draft.interpretations, index), key, value)

    def _splice(self, draft: Draft, index: int, *new: Interpretation) -> Draft:
        old = draft.interpretations
        return self._change(draft, draft.replace(interpretations=(*old[:index], *new, *old[index + 1 :]), given=True))

    def _change(self, draft: Draft, changed: Draft) -> Draft:
        if changed.described:
            changed = changed.replace(question=changed.interpretations[0].text[:MAX_QUESTION])
        with self._context.store.writing() as connection:
            drafts.change(connection, draft, changed)
        return changed


def at(interpretations: Sequence[Interpretation], index: int) -> Interpretation:
    if not 0 <= index < len(interpretations):
        raise Refused(f"There is no interpretation {index + 1}. Choose one from 1 to {len(interpretations)}.")
    return interpretations[index]


def is_pasted(question: str) -> bool:
    """A definition's JSON, or the SQL that ATLAS generates, to which the answer is a request for the JSON."""
    return bool(re.match(r'(?i)\ufeff?\s*(```\w*\s*)?(\{\s*["“]|create table \S*codesets\b)', question))


def _bare(run: Run, index: int) -> Interpretation:
    """Without what came of running it."""
    return run.interpretations[index].replace(samples=(), opinion=None, notices=())


def _checked(text: str) -> str:
    return checked_text(text, "interpretation", MAX_TEXT)
