"""The named model as an `Author`."""

import json
from itertools import islice

from clues_core.authors.model.defaults import as_decisions, defaults_of
from clues_core.authors.model.examples import nearest, starters
from clues_core.authors.model.rounds import MOST_ROUNDS, disambiguate, rivals
from clues_core.authors.model.terms import terms_in
from clues_core.authors.model.writing import Site, Writing
from clues_core.authors.planner.author import planner_of, text_differences
from clues_core.authors.protocol import Author, ExecuteIn, Means, Written
from clues_core.errors import Refused
from clues_core.llm.conversation import Conversation
from clues_core.llm.pool import model_name
from clues_core.records import Draft, Example, Interpretation, Notice
from clues_core.store import runs


class ModelAuthor(Author):
    def __init__(self, means: Means) -> None:
        self._means = means

    def propose(self, draft: Draft) -> Draft:
        settings = self._means.settings
        if not settings.disambiguate:
            message = "Disambiguation is off, so the question was taken as it stands and its ambiguity not measured."
            notice = Notice(code="ambiguity-not-measured", message=message, note=True)
            return draft.replace(interpretations=(self.read(draft.question),), notices=(notice,))
        conversation = self._conversation()
        rounds, notices = disambiguate(
            conversation,
            draft.question,
            self._defaults(),
            model=model_name(settings),
            limit=settings.interpretations,
            max_tokens=settings.model_tokens,
            report=lambda n: self._means.progress(n - 1, MOST_ROUNDS, f"Looking for ambiguities: round {n}"),
        )
        texts = rivals(rounds, settings.interpretations) if rounds else [draft.question]
        return draft.replace(
            interpretations=tuple(self.read(text) for text in texts),
            rounds=tuple(rounds),
            calls=tuple(conversation.calls),
            notices=tuple(notices),
        )

    def read(self, text: str) -> Interpretation:
        decisions = as_decisions(self._defaults()) if self._means.database.is_omop else ()
        return Interpretation(text=text, decisions=decisions)

    def decide(self, interpretation: Interpretation, key: str, value: str) -> Interpretation:
        raise Refused("A model's interpretation has no decisions to set. Edit its text instead.")

    def write(self, draft: Draft, execute_in: ExecuteIn) -> Written:
        database, settings, conversation = self._means.database, self._means.settings, self._conversation()
        site = Site(
            schema=database.warehouse.tables,
            dialect=database.warehouse.dialect,
            filled=database.filled,
            defaults=self._defaults(),
            terms=terms_in(database) if database.is_omop else None,
            planner=planner_of(database) if database.is_omop else None,
        )
        # Saved, since an approval in between would change the prompt of a resumed run.
        chosen = conversation.memo(f"examples:{settings.examples}", lambda: self._examples(draft, site))
        writing = Writing(draft, conversation, site, [Example(**item) for item in json.loads(chosen)], settings)
        execute = execute_in(site.dialect, site.terms.resolve if site.terms else database.resolve)
        samples = writing.write(draft.interpretations, execute, self._means.progress)
        return Written(samples, writing.judged, writing.finish)

    def differences(self, a: Interpretation, b: Interpretation) -> int | None:
        return text_differences(self._means.database, a, b)

    def _examples(self, draft: Draft, site: Site) -> str:
        wanted, hides = self._means.settings.examples, self._means.hides
        if not wanted:
            return "[]"
        texts = [draft.question, *(interpretation.text for interpretation in draft.interpretations)]
        limit = wanted + len(starters()) if hides else wanted
        with self._means.store.reading() as connection:
            approvals = runs.approvals(connection)
            found = nearest(texts, approvals, lambda id: runs.get(connection, id), site.schema, site.dialect, limit)
        shown = (example for example in found if not (hides and hides(example)))
        return json.dumps([example.model_dump() for example in islice(shown, wanted)])

    def _conversation(self) -> Conversation:
        means = self._means
        return means.clients.conversation(means.settings, means.cancel, means.memo)

    def _defaults(self) -> dict[str, str]:
        database = self._means.database
        return defaults_of(database.team, database.version.last_date)
