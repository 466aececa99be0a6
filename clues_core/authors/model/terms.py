"""Binds the terms that a model names, and checks the concepts in its SQL against what was asked."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import cast

from sqlglot import exp

from clues_core.cohort.sources import ERAS, RECORDS, TRAITS, VISITS
from clues_core.errors import Declined, Refused
from clues_core.omop.concepts import DOMAINS, Vocabulary
from clues_core.omop.database import Database
from clues_core.omop.doubts import placeholder_notices
from clues_core.omop.naming import BY_SET
from clues_core.omop.profile import Profile
from clues_core.omop.routes import Router
from clues_core.omop.spelling import stem, words_of
from clues_core.records import Example, Interpretation, Notice, Term
from clues_core.records.definition import Domain, Topic
from clues_core.sql.families import Family
from clues_core.sql.parsing import excerpt, parse

_DOMAIN_OF = {RECORDS[domain].concept: domain for domain in DOMAINS}
_VAGUE = frozenset({"of", "the", "with", "and", "or", "in", "disease", "disorder", "type", "chronic", "acute"})


class Terms:
    def __init__(self, vocabulary: Vocabulary, profile: Profile, *, descendants: bool = True) -> None:
        self._vocabulary, self._profile, self._descendants = vocabulary, profile, descendants
        self._router = Router(vocabulary, profile)
        self._find = lru_cache(maxsize=1024)(self._locate)

    def resolve(self, domain: str, text: str) -> Sequence[int] | Family:
        return self._vocabulary.in_sql(self._find(domain.lower(), text)[0])

    def fixed_ids(self) -> dict[str, str]:
        """By column, the ids that a model may write. Visits are of the kinds that the planner counts here."""
        fixed = {
            column: ", ".join(f"{name.replace('_', ' ')} {id}" for name, id in ids.items())
            for column, ids in TRAITS.values()
        }
        table = RECORDS["visit"]
        if self._profile.has(table.name, table.concept):
            recorded = self._profile.usage(table).pairs
            kinds = {
                kind: [id for id in self._router.visits(kind)[0] if id in recorded or id in VISITS[kind]]
                for kind in ("inpatient", "outpatient", "emergency")
            }
            fixed[table.concept] = "; ".join(f"{kind} {' or '.join(map(str, ids))}" for kind, ids in kinds.items())
        return fixed

    def defined_by(
        self, reading: Interpretation, question: str, definitions: Sequence[Interpretation]
    ) -> Interpretation:
        """The reading with the terms and warnings of its samples' definitions."""
        asked = f"{question} {reading.text}"
        terms = {(term.domain, term.concept_ids): term for own in definitions for term in own.terms}
        notices = [notice for own in definitions for notice in own.notices]
        for term in terms.values():
            if not _stems(term.text) <= _stems(asked) and not self._is_named(term, asked):
                message = f"The model chose the term “{excerpt(term.text)}”, which the question does not name."
                notices.append(Notice(code="other-term", message=message))
        return reading.replace(terms=tuple(terms.values()), notices=(*reading.notices, *dict.fromkeys(notices)))

    def annotate(
        self, reading: Interpretation, question: str, examples: Sequence[Example], dialect: str
    ) -> Interpretation:
        """The reading with the terms of its samples that ran, and warnings about them."""
        asked = f"{question} {reading.text}"
        shown = {text.lower() for example in examples for _, text in _named(example.sql, dialect)}
        terms: dict[tuple[str, tuple[int, ...]], Term] = {}
        notices: list[Notice] = []
        for sample in reading.samples:
            if sample.result is None:
                continue
            named = _named(sample.attempts[-1].sql, dialect)
            earlier = {text.lower() for attempt in sample.attempts[:-1] for _, text in _named(attempt.sql, dialect)}
            dropped = sorted(earlier - {text.lower() for _, text in named})
            for domain, text in named:
                term, found = self._find(domain, text)
                terms.setdefault((domain, term.concept_ids), term)
                notices += found
                notices += placeholder_notices(domain, text, sample.sql, self._vocabulary)
                if not _stems(text) <= _stems(asked) and not self._is_named(term, asked):
                    message = f"The model chose the term “{excerpt(text)}”, which the question does not name."
                    # It may be a fair member of a class, but not if it was copied or stands in for an unknown term.
                    doubtful = dropped or text.lower() in shown
                    notices.append(Notice(code="other-term", message=message, note=not doubtful))
            lost = [text for text in dropped if _stems(text) <= _stems(asked)]
            if lost and len(named) < len(earlier):
                message = f"A repair dropped the term “{excerpt(lost[0])}”. Check that the query still covers it."
                notices.append(Notice(code="other-term", message=message))
            notices += self._check_ids(parse(sample.attempts[-1].sql, dialect), asked)
        return reading.replace(terms=tuple(terms.values()), notices=(*reading.notices, *dict.fromkeys(notices)))

    def _locate(self, domain: str, text: str) -> tuple[Term, tuple[Notice, ...]]:
        if domain not in DOMAINS and not any(m.by == BY_SET for m in self._vocabulary.matches(words_of(text))):
            raise Declined(f"concept_set has no domain “{excerpt(domain)}”. Use one of: {', '.join(DOMAINS)}.")
        term = self._vocabulary.resolve(domain, text)
        if not self._descendants:
            term = term.replace(concept_ids=tuple(c.id for c in term.concepts), descendants=False)
        if domain != term.domain:
            return term, ()
        try:
            # As for the planner: without a hierarchy, an ingredient's id alone matches no prescription.
            topic = Topic(cast("Domain", domain), term.concepts[0].name, descendants=self._descendants)
            found = self._router.locate(topic, term, eras_serve=False)
        except Declined as gap:
            return term, (Notice(code="no-records", message=str(gap)),)
        return found.term or term, tuple(found.notices)

    def _is_named(self, term: Term, asked: str) -> bool:
        """Whether the text has a synonym or an abbreviation of it."""
        words = words_of(asked)
        phrases = (words[start : start + size] for start in range(len(words)) for size in range(1, 7))
        meanings = (own for phrase in phrases for match in self._vocabulary.matches(phrase) for own in match.meanings)
        return any(item.concept in term.concepts for own in meanings for item in own.items)

    def _check_ids(self, tree: exp.Query, asked: str) -> Iterator[Notice]:
        for test in tree.find_all(exp.In, exp.EQ, exp.NEQ):
            sides = list(test.iter_expressions())
            column = next((side.name.lower() for side in sides if isinstance(side, exp.Column)), "")
            domain = _DOMAIN_OF.get(column)
            if not domain and column != "ancestor_concept_id":
                continue
            for side in sides:
                if (
                    domain
                    and _is_call(side)
                    and (other := side.expressions[0].name.lower()) != domain
                    and not self._is_recorded(side, domain)
                ):
                    message = f"The query looks for a {excerpt(other)} in {column}, where it cannot be found."
                    yield Notice(code="wrong-domain", message=message)
            numbers = [side.name for side in sides if isinstance(side, exp.Literal)]
            if ids := {int(number) for number in numbers if re.fullmatch(r"[1-9][0-9]{0,17}", number)}:
                yield self._about(ids, domain, asked)

    def _is_recorded(self, call: exp.Expr, domain: str) -> bool:
        """Whether the placeholder has concepts in the table of another domain."""
        term = self._find(call.expressions[0].name.lower(), call.expressions[1].name)[0]
        return RECORDS[domain] in dict(self._vocabulary.patients.recorded(term.concept_ids))

    def _about(self, ids: set[int], domain: str | None, asked: str) -> Notice:
        """Models recall ids badly, and a wrong id still gives a number."""
        names = self._vocabulary.names(ids)
        listed = excerpt("; ".join(f"{i} is {names.get(i, 'not in the vocabulary')}" for i in sorted(ids)), 300)
        message = f"The model wrote concept ids itself: {listed}."
        fits = len(names) == len(ids) and any(_stems(name) & _stems(asked) for name in names.values())
        if fits and domain and self._descendants:
            missed = tuple(set(self._vocabulary.descendants(tuple(sorted(ids)))) - ids)
            tables = [RECORDS[domain], *([ERAS[domain]] if domain == "condition" else [])]
            if any(self._profile.usage(table).records(missed) for table in tables):
                return Notice(code="literal-ids", message=f"{message} Records of narrower concepts are left out.")
        return Notice(code="literal-ids", message=message, note=fits)


def terms_in(database: Database) -> Terms:
    return database.built(_terms)


def _terms(database: Database) -> Terms:
    return Terms(database.vocabulary, database.profile, descendants=database.team.get("descendants") != "no")


def _is_call(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() == "concept_set" and len(node.expressions) == 2


def _named(sql: str, dialect: str) -> list[tuple[str, str]]:
    try:
        calls = filter(_is_call, parse(sql, dialect).find_all(exp.Anonymous, bfs=False))
    except Refused:
        return []
    return list(dict.fromkeys((call.expressions[0].name.lower(), call.expressions[1].name) for call in calls))


def _stems(text: str) -> set[str]:
    return {stem(word) for word in words_of(text) if word[0].isalnum()} - _VAGUE
