"""The named model as an `Author`."""

import json
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from clues_core.authors.model.defaults import as_decisions, defaults_of
from clues_core.authors.model.examples import nearest, starters
from clues_core.authors.model.meanings import CODE, TERMS, Settled, meanings_in
from clues_core.authors.model.our_rivals import OurRivals, readings_of
from clues_core.authors.model.rounds import MOST_ROUNDS, disambiguate, rivals
from clues_core.authors.model.terms import terms_in
from clues_core.authors.model.writing import Site, Writing
from clues_core.authors.planner.author import planner_of, text_differences
from clues_core.authors.protocol import Author, ExecuteIn, Means, Written
from clues_core.cohort.decisions import CATALOGUE
from clues_core.errors import Refused
from clues_core.llm.conversation import Conversation, json_in, object_schema
from clues_core.llm.pool import model_name
from clues_core.llm.requests import Request
from clues_core.llm.responses import Rejected
from clues_core.llm.templates import prompt
from clues_core.records import Draft, Example, Interpretation, Notice
from clues_core.records.models import Meaning
from clues_core.store import runs

_TERMS = object_schema("terms", TERMS)


class ModelAuthor(Author):
    def __init__(self, means: Means) -> None:
        self._means = means
        self._step = (0, 0)

    def propose(self, draft: Draft) -> Draft:
        database, settings = self._means.database, self._means.settings
        limit = settings.interpretations
        if not settings.disambiguate:
            message = "Disambiguation is off, so the question was taken as it stands and its ambiguity not measured."
            notice = Notice(code="ambiguity-not-measured", message=message, note=True)
            unreadable = database.is_omop and not planner_of(database).reads(draft.question)
            return draft.replace(interpretations=(self.read(draft.question),), notices=(notice,), unreadable=unreadable)
        conversation = self._conversation()  # first, so that the planner works while a reply is awaited
        with ThreadPoolExecutor(1) as aside:
            found = aside.submit(self._our_rivals, draft.question)
            rounds, notices = disambiguate(
                conversation,
                draft.question,
                self._defaults(),
                settled=[CATALOGUE[key][0].rstrip("?") for key in database.team],
                model=settings.disambiguation_model or model_name(settings),
                limit=limit,
                max_tokens=settings.model_tokens,
                report=lambda n: self._report(n - 1, MOST_ROUNDS, f"Looking for ambiguities: round {n}"),
                meanwhile=lambda texts: aside.submit(self._read_ahead, texts),
            )
        texts = rivals(rounds, limit) if rounds else [draft.question]
        readings = [self.read(text) for text in texts]
        if ours := found.result():
            readings += [self.read(text).replace(ours=True) for text in ours.beside(texts, limit)]
            notices += ours.notices()
            draft = draft.replace(unreadable=not ours.whole)
        # Of two meanings for the same words, the first round's holds: it alone read the question.
        meanings = tuple(meaning for step in reversed(rounds) for meaning in step.terms)
        draft = draft.replace(
            interpretations=tuple(readings), rounds=tuple(rounds), calls=tuple(conversation.calls), meanings=meanings
        )
        return draft.replace(proposed=len(readings), notices=(*notices, *self._settled(draft).notices))

    def read(self, text: str) -> Interpretation:
        decisions = as_decisions(self._defaults()) if self._means.database.is_omop else ()
        return Interpretation(text=text, decisions=decisions)

    def decide(self, interpretation: Interpretation, key: str, value: str) -> Interpretation:
        raise Refused("A model's interpretation has no decisions to set. Edit its text instead.")

    def write(self, draft: Draft, execute_in: ExecuteIn) -> Written:
        settings, conversation = self._means.settings, self._conversation()
        if settings.model_writes == "definitions" and not self._means.database.is_omop:
            raise Refused("Definitions need an OMOP database. Let the model write the SQL, or connect another.")
        if not (draft.rounds or draft.meanings):
            draft = draft.replace(meanings=self._ask_meanings(draft, conversation))
        if draft.rounds and not draft.proposed and (ours := self._our_rivals(draft.question)):
            draft = draft.replace(notices=(*draft.notices, *ours.notices()))  # it was proposed by version 1
        settled = self._settled(draft)
        database = settled.database
        draft = draft.replace(notices=(*(n for n in draft.notices if n.code != CODE), *settled.notices))
        site = Site(
            schema=database.warehouse.tables,
            dialect=database.warehouse.dialect,
            filled=database.filled,
            defaults=self._defaults(),
            meanings=settled.meanings,
            terms=terms_in(database) if database.is_omop else None,
            planner=planner_of(database) if database.is_omop else None,
        )
        # Saved, since an approval in between would change the prompt of a resumed run.
        chosen = conversation.memo(f"examples:{settings.examples}", lambda: self._examples(draft, site))
        writing = Writing(draft, conversation, site, [Example(**item) for item in json.loads(chosen)], settings)
        execute = execute_in(site.dialect, site.terms.resolve if site.terms else database.resolve)
        samples = writing.write(draft.interpretations, execute, self._report)
        return Written(samples, writing.judged, writing.finish)

    def differences(self, a: Interpretation, b: Interpretation) -> int | None:
        return text_differences(self._means.database, a, b)

    def _our_rivals(self, question: str) -> OurRivals | None:
        database, limit = self._means.database, self._means.settings.interpretations
        return OurRivals.of(planner_of(database), question, limit) if database.is_omop else None

    def _read_ahead(self, texts: Sequence[str]) -> None:
        """The second opinion will read them, and the first word that is new to the planner loads a dictionary."""
        for text in texts if self._means.database.is_omop else ():
            readings_of(planner_of(self._means.database), text, 1)

    def _settled(self, draft: Draft) -> Settled:
        return Settled(self._means.database, draft.meanings, " ".join(_texts(draft)))

    def _ask_meanings(self, draft: Draft, conversation: Conversation) -> tuple[Meaning, ...]:
        """For a draft that had no rounds, in which the model would have given them."""
        database, settings, texts = self._means.database, self._means.settings, _texts(draft)
        words = [word for text in texts if database.is_omop for word in planner_of(database).unknown_words(text)]
        if not words:
            return ()
        ask = prompt("clues_core.authors.model", "terms", words=list(dict.fromkeys(words)), texts=texts)
        model = settings.disambiguation_model or model_name(settings)
        self._report(0, 0, "Settling the terms")
        try:
            call = conversation.ask(Request("terms", model, (ask,), 0, settings.model_tokens, _TERMS))
            return meanings_in(json_in(call.reply))
        except (Rejected, ValueError):
            return ()  # a sample that names an unknown term still fails in plain sight

    def _report(self, done: int, total: int, message: str) -> None:
        self._step = done, total
        self._means.progress(done, total, message)

    def _examples(self, draft: Draft, site: Site) -> str:
        wanted, hides = self._means.settings.examples, self._means.hides
        if not wanted or self._means.settings.model_writes != "sql":
            return "[]"
        texts = _texts(draft)
        limit = wanted + len(starters()) if hides else wanted
        with self._means.store.reading() as connection:
            approvals = runs.approvals(connection)
            found = nearest(texts, approvals, lambda id: runs.get(connection, id), site.schema, site.dialect, limit)
        shown = (example for example in found if not (hides and hides(example)))
        return json.dumps([example.model_dump() for example in islice(shown, wanted)])

    def _conversation(self) -> Conversation:
        means = self._means
        conversation = means.clients.conversation(means.settings, means.cancel, means.memo)
        conversation.say = lambda message: means.progress(*self._step, message)
        return conversation

    def _defaults(self) -> dict[str, str]:
        database = self._means.database
        return defaults_of(database.team, database.version.last_date)


def _texts(draft: Draft) -> list[str]:
    return list(dict.fromkeys([draft.question, *(reading.text for reading in draft.interpretations)]))
