"""The author of SQL that was written elsewhere: by another system, or by hand."""

from collections.abc import Mapping
from typing import Any

from clues_core.authors.in_turn import in_turn
from clues_core.authors.matching import matches_of
from clues_core.authors.planner.author import text_differences
from clues_core.authors.protocol import Author, ExecuteIn, Means, Written
from clues_core.errors import Refused
from clues_core.files.documents import AssessInput, load
from clues_core.omop.doubts import placeholder_notices
from clues_core.records import Draft, Interpretation, Notice, Run, Sample
from clues_core.settings import MAX_INTERPRETATIONS, MAX_QUESTION, MAX_SAMPLES, MAX_TEXT, check_count, checked_text
from clues_core.sql.parsing import dialect_name, parse
from clues_core.sql.placeholders import named_terms
from clues_core.sql.proposal import Proposal, propose

_ELSEWHERE = "This draft's SQL was written elsewhere. Change its input and assess it again."


class ExternalAuthor(Author):
    def __init__(self, means: Means) -> None:
        self._means = means

    def propose(self, draft: Draft) -> Draft:
        raise Refused(_ELSEWHERE)

    def read(self, text: str) -> Interpretation:
        raise Refused(_ELSEWHERE)

    def reword(self, interpretation: Interpretation, text: str) -> Interpretation:
        return interpretation.replace(text=text)

    def decide(self, interpretation: Interpretation, key: str, value: str) -> Interpretation:
        raise Refused(_ELSEWHERE)

    def write(self, draft: Draft, execute_in: ExecuteIn) -> Written:
        database = self._means.database
        assumed = draft.dialect or database.warehouse.dialect
        given = [interpretation.samples for interpretation in draft.interpretations]
        # Samples whose signs contradict each other are from several systems, and each is judged by itself.
        texts = [sample.sql for samples in given for sample in samples]
        shared = propose(texts, assumed)
        proposals = {sql: shared or propose([sql], assumed) for sql in texts}
        dialects = {sql: found.dialect if found and not draft.dialect else assumed for sql, found in proposals.items()}
        executors = {dialect: execute_in(dialect, database.resolve) for dialect in set(dialects.values())}

        def execute(sample: Sample) -> Sample:
            ran, found = executors[dialects[sample.sql]](sample), proposals[sample.sql]
            if ran.failure and found and draft.dialect and not draft.edit:
                return ran.replace(failure=ran.failure.replace(message=f"{ran.failure.message} {found.reason}"))
            return ran

        def finish(run: Run) -> Run:
            pairs = zip(draft.interpretations, run.interpretations, strict=True)
            guessed = [] if draft.dialect else [_guessed(found) for found in proposals.values() if found]
            own = execute_in(database.warehouse.dialect, database.resolve)
            return run.replace(
                interpretations=tuple(self._with_terms(*pair, dialects) for pair in pairs),
                notices=(*run.notices, *dict.fromkeys(guessed)),
                matches=matches_of(run, database, self._means.settings.interpretations, own) if draft.given else (),
            )

        return Written(in_turn(given, execute, self._means.progress), finish=finish)

    def differences(self, a: Interpretation, b: Interpretation) -> int | None:
        return text_differences(self._means.database, a, b)

    def _with_terms(self, written: Interpretation, ran: Interpretation, dialects: Mapping[str, str]) -> Interpretation:
        """The SQL that ran has only ids, so what `concept_set` stood for is kept beside it."""
        texts = {old.sql for old, new in zip(written.samples, ran.samples, strict=True) if new.result}
        named = [
            (domain, text, sql)
            for sql in sorted(texts)
            if "concept_set" in sql.lower()
            for domain, text in named_terms(parse(sql, dialects[sql]))
        ]
        if not named:
            return ran
        vocabulary = self._means.database.vocabulary
        terms = [*ran.terms, *(vocabulary.resolve(domain, text) for domain, text, _ in named)]
        notices = dict.fromkeys([*ran.notices, *(n for one in named for n in placeholder_notices(*one, vocabulary))])
        kept = {(term.domain, term.text.lower()): term for term in terms}
        return ran.replace(terms=tuple(kept.values()), notices=tuple(notices))


def _guessed(proposal: Proposal) -> Notice:
    message = (
        f"No dialect was given for the SQL. {proposal.reason} It was read so. "
        "Name the dialect to be sure, since division, casts and dates differ between them."
    )
    return Notice(code="dialect-proposed", message=message)


def external_draft(document: bytes | str | Mapping[str, Any], name: str) -> Draft:
    """The input of `assess`. Its SQL is not judged here: a bad query is a failed sample, not a refused run."""
    given = load(document, AssessInput, name)
    field = "question"
    try:
        question = checked_text(given.question, "question", MAX_QUESTION)
        field = "dialect"
        dialect = dialect_name(given.dialect) if given.dialect else None
        field = "interpretations"
        check_count(len(given.interpretations), "interpretations", MAX_INTERPRETATIONS)
        interpretations = []
        for index, interpretation in enumerate(given.interpretations):
            field = f"interpretations[{index}].text"
            text = checked_text(interpretation.text, "interpretation", MAX_TEXT)
            field = f"interpretations[{index}].sql"
            check_count(len(interpretation.sql), "queries per interpretation", MAX_SAMPLES)
            interpretations.append(
                Interpretation(text=text, samples=tuple(Sample(sql=_storable(q)) for q in interpretation.sql))
            )
    except Refused as error:
        raise Refused(f"{name}, field {field}: {error}") from None
    return Draft(
        question=question, interpretations=tuple(interpretations), author="external", dialect=dialect, given=True
    )


def _storable(sql: str) -> str:
    """JSON cannot hold half a surrogate pair. The guard refuses its stand-in as it would refuse the original."""
    return sql.translate(dict.fromkeys(range(0xD800, 0xE000), "\0"))
