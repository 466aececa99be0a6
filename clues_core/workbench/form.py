"""Builds and edits a draft's definitions in a form. Every count is masked."""

from typing import Any, cast

from clues_core.authors.planner.spanning import spans
from clues_core.cohort.form import Offer, filled
from clues_core.cohort.recovery import definition_of
from clues_core.omop.concepts import DOMAINS, Vocabulary
from clues_core.omop.naming import apart
from clues_core.records import ConceptSet, Definition, Draft
from clues_core.records.definition import DEATH, INPATIENT, Domain, Topic
from clues_core.settings import MAX_TEXT, checked_text
from clues_core.workbench.context import Context
from clues_core.workbench.drafts import Drafts

_GENERAL = {  # each with the other words that find it
    Offer("Death", "of any cause", DEATH): "died mortality",
    Offer("Inpatient visit", "visit", INPATIENT): "hospital hospitalisation hospitalization admission stay",
    Offer("Emergency visit", "visit", Topic("visit", "emergency")): "er ed room department",
    Offer("Outpatient visit", "visit", Topic("visit", "outpatient")): "clinic",
    **{Offer(f"Any {domain}", "every record", Topic(cast(Domain, domain))): "all" for domain in (*DOMAINS, "visit")},
}


class Form:
    def __init__(self, context: Context) -> None:
        self._context, self._drafts = context, Drafts(context)

    def start(self, question: str = "", *, after: str | None = None) -> Draft:
        """A saved draft that counts everyone, or follows up a run. Its description stands for a missing question."""
        run, earlier = self._drafts.followed(after) if after else (None, None)
        draft = self._drafts.of_definition(definition_of(earlier) if earlier else Definition(), "", question)
        unread = earlier.unread if earlier else ()
        return self._drafts.save(draft.replace(described=not question.strip(), follows=run, unread=unread))

    def fill(self, draft_id: str, index: int, key: str, value: Any, seen: Draft | None = None) -> Draft:
        """Sets one control of `cohort.form.form_of`."""
        return self._drafts.redefine(draft_id, index, lambda old: filled(old, key, value), seen)

    def retitle(self, draft_id: str, question: str, seen: Draft | None = None) -> Draft:
        return self._drafts.retitle(draft_id, question, seen)

    def offers(self, text: str) -> tuple[Offer, ...]:
        """What the team has saved, and then the nearest concepts. A saved set stands in for the concept of its name."""
        text = checked_text(text, "search", MAX_TEXT)
        vocabulary = self._context.database().vocabulary
        names = {(own.domain, own.name.casefold()): own for own in self._context.team.concept_sets()}
        saved = [own for own in names.values() if _finds(text, own.name)]
        near = [own for own in apart(vocabulary.near(text)) if own.domain in DOMAINS]
        sets = dict.fromkeys([*saved, *(names.get((own.domain, own.name.casefold()), own) for own in near)])
        general = (offer for offer, words in _GENERAL.items() if _finds(text, f"{offer.name} {words}", whole=True))
        shelf = self._context.cohorts.shelf()
        cohorts = [
            Offer(own.name, "named cohort", Topic("cohort", own.name), cohort=shelf.load(own.version))
            for own in shelf.cohorts
            if _finds(text, own.name)
        ]
        return (*general, *cohorts, *(_offer(own, own in names.values(), vocabulary) for own in sets))


def _finds(text: str, name: str, *, whole: bool = False) -> bool:
    words = name.casefold().split()
    return all(
        any(word == typed or (word.startswith(typed) and len(typed) > 3 * whole) for word in words)
        for typed in text.casefold().split()
    )


def _offer(own: ConceptSet, saved: bool, vocabulary: Vocabulary) -> Offer:
    remark = f"{'saved set' if saved else own.domain}, {vocabulary.candidate(own.name, own).patients_said}"
    topic = Topic(cast(Domain, own.domain), own.name, table="any" if spans(own, vocabulary) else "")
    return Offer(own.name, remark, topic, own)
