"""Reads every executed sample of a run: what it does, and which logic checks it fails."""

import logging
from collections.abc import Callable
from typing import TypeVar

from clues_core.evidence.irregular import irregular_notices
from clues_core.omop.database import Database
from clues_core.omop.glossary import glossary_of
from clues_core.omop.irregular_notices import UNCHECKED
from clues_core.omop.spelling import abbreviations, name_key, words_of
from clues_core.records import Interpretation, Notice, Run
from clues_core.sql.checks import Asked, Fault, faults_of
from clues_core.sql.checks.keys import relied_on, repeated_key
from clues_core.sql.meaning.concepts import concept_tests, cuts
from clues_core.sql.meaning.labels import Naming, listed
from clues_core.sql.meaning.model import Model
from clues_core.sql.meaning.reader import model_of
from clues_core.sql.meaning.summary import summary_of
from clues_core.sql.parsing import parse

T = TypeVar("T")

_LONGEST_ABBREVIATION = 4
_UNCHECKED = Fault("unchecked", "could not be followed, so its logic was not checked. Read it yourself.", note=True)
_NO_VOCABULARY = Fault("unchecked", "was not checked against the vocabulary, which could not be read.", note=True)


def inspected(run: Run, database: Database) -> Run:
    """The run with a summary on each sample and a `logic` notice for each fault. It makes few queries."""
    warehouse, index = database.warehouse, database.index

    def read(sql: str) -> tuple[Model, set[int]]:
        model = model_of(parse(sql, run.dialect), warehouse.tables)
        return model, {i for test in concept_tests(model) for i in test.ids}.union(*cuts(model).values())

    executed = dict.fromkeys(sample.sql for sample in run.samples.values() if sample.result)
    found = {sql: outcome for sql in executed if (outcome := _attempt(read, sql))}
    ids = {i for _, own in found.values() for i in own}
    wanted = bool(ids) and "concept" in warehouse.tables
    glossary = _attempt(glossary_of, index, ids) if wanted else None
    entries = (glossary or {}).items()
    naming = Naming({i: e.name for i, e in entries if e.name}, {i: e.ancestors for i, e in entries})
    summaries = {sql: _attempt(summary_of, model, naming, run.dialect) for sql, (model, _) in found.items()}
    written = {sample.sql for sample in run.samples.values() if not sample.route}
    keyed = {sql: sorted(_attempt(relied_on, found[sql][0]) or ()) for sql in written & found.keys()}
    repeating = {table for table in set().union(*keyed.values()) if _attempt(database.profile.has_repeats, table)}
    irregular: list[Notice] = []
    for sql in (sql for sql in found if sql in written and database.is_omop):
        said = _attempt(tuple, irregular_notices(found[sql][0], database))
        irregular += (UNCHECKED,) if said is None else said
    irregular += [_repeated(table, database) for table in sorted(repeating) if database.is_omop]
    labels: dict[Fault, list[str]] = {}
    for number, interpretation in enumerate(run.interpretations, start=1):
        asked, faults = asked_by(run.question, interpretation), {}
        for sql in {sample.sql for sample in interpretation.samples} & found.keys():
            model, own = found[sql]
            if (checked := _attempt(faults_of, model, asked, glossary)) is not None:
                faults[sql] = checked + [_NO_VOCABULARY] * (wanted and bool(own) and glossary is None)
                faults[sql] += [repeated_key(table) for table in keyed.get(sql, ()) if table in repeating]
        for position, sample in enumerate(interpretation.samples, start=1):
            for fault in faults.get(sample.sql, [_UNCHECKED]) if sample.result else ():
                labels.setdefault(fault, []).append(f"{number}.{position}")
    interpretations = tuple(
        interpretation.replace(samples=tuple(s.replace(summary=summaries.get(s.sql)) for s in interpretation.samples))
        for interpretation in run.interpretations
    )
    return run.replace(
        interpretations=interpretations,
        notices=(*run.notices, *irregular, *(_notice(*item) for item in labels.items())),
    )


def asked_by(question: str, interpretation: Interpretation) -> Asked:
    # In quotes, a set's name would be one word.
    words = words_of(f"{question} . {interpretation.text}".replace("“", " ").replace("”", " "))
    keys = {
        name_key(words[start : start + size])
        for start in range(len(words))
        for size in range(1, _LONGEST_ABBREVIATION + 1)
    }
    # A term counts only where its words are in the text, since a model's terms can come from its own SQL.
    stems = {stem for key in keys for stem in key}

    def is_said(typed: str) -> bool:
        """A follow-up's text has the name, where the earlier question had the abbreviation."""
        names = (typed, *abbreviations().get(name_key(words_of(typed)), ()))
        return any(set(name_key(words_of(name))) <= stems for name in names)

    terms = [term for term in interpretation.terms if is_said(term.text)]
    return Asked(
        question,
        interpretation.text,
        other_names=tuple(name for key in sorted(keys) for name in abbreviations().get(key, ())),
        concept_ids=frozenset().union(*(term.concept_ids for term in terms)),
    )


def _repeated(table: str, database: Database) -> Notice:
    """The number that goes with the fault."""
    patients = database.vocabulary.patients.said(database.profile.repeats(table).patients)
    return Notice(code=f"repeated-{table}s", message=f"The table {table} has several rows for {patients}.", note=True)


def _notice(fault: Fault, labels: list[str]) -> Notice:
    samples = f"{'queries' if len(labels) > 1 else 'query'} {listed(labels, len(labels))}"
    code = "logic-unchecked" if fault.kind == "unchecked" else "logic"
    return Notice(code=code, message=f"The SQL of {samples} {fault.message}", note=fault.note)


def _attempt(step: Callable[..., T], *arguments: object) -> T | None:
    """SQL from anywhere can take any shape. A check that fails costs a note, and never the run."""
    try:
        return step(*arguments)
    except Exception:
        logging.getLogger(__name__).debug("A query could not be inspected", exc_info=True)
        return None
