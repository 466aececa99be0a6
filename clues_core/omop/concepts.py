"""Finding concepts in the database's own vocabulary."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz import fuzz
from sqlglot import exp

from clues_core.cohort.compile.trees import Tree, among, sql, where
from clues_core.errors import Declined
from clues_core.omop.spelling import Key, abbreviations, is_slip, name_key, stem, words_of
from clues_core.records import Concept, ConceptItem, ConceptSet, Notice, Term
from clues_core.warehouse import Warehouse

DOMAINS = ("condition", "drug", "procedure", "measurement", "observation")
_COLUMNS = "c.concept_id, c.concept_name, c.domain_id, c.vocabulary_id, c.concept_code"
_USABLE = (
    "c.standard_concept IN ('S', 'C') AND c.domain_id IN ('Condition', 'Drug', 'Procedure', 'Measurement', "
    "'Observation')"
)
_NEAR_CANDIDATES = 3000
_BY_SET = "concept set"


@dataclass(frozen=True)
class Match:
    """The concepts of one domain that a wording names."""

    concepts: tuple[Concept, ...]
    by: str

    @property
    def domain(self) -> str:
        return self.concepts[0].domain


class Names:
    """The part of the vocabulary that can be spelt with the words of one text."""

    def __init__(
        self, named: dict[Key, list[Concept]], synonyms: dict[Key, list[Concept]], sets: Iterable[ConceptSet] = ()
    ) -> None:
        self.named, self.synonyms = named, synonyms
        own = _keyed((s.name, Concept(id=0, name=s.name, domain=s.domain)) for s in sets)
        self._tables = (("concept set", own), ("name", named), ("synonym", synonyms))
        self.words = {word for _, table in self._tables for key in table for word in key}
        self.words |= {word for key in abbreviations() for word in key}

    def matches(self, words: Sequence[str]) -> list[Match]:
        """The best match in each domain. A name beats a synonym, and both beat our own abbreviations."""
        key = name_key(words)
        levels = [(by, table.get(key, [])) for by, table in self._tables]
        for name in abbreviations().get(key, ()):
            levels += [
                ("abbreviation or everyday word", table.get(name_key(words_of(name)), [])) for _, table in self._tables
            ]
        found = []
        for domain in DOMAINS:
            for by, concepts in levels:
                if fitting := sorted({c for c in concepts if c.domain == domain}, key=lambda c: c.id):
                    found.append(Match(tuple(fitting), by))
                    break
        return found


class Vocabulary:
    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse
        self._sets: dict[tuple[str, Key], ConceptSet] = {}
        self._scan = lru_cache(maxsize=256)(self._spelt_with)
        self.descendants = lru_cache(maxsize=1024)(self._descendants)
        self._known = lru_cache(maxsize=1024)(self.names)

    def with_sets(self, sets: Iterable[ConceptSet]) -> "Vocabulary":
        """The same vocabulary, in which these sets go before its own names. Of two with one name, the later holds."""
        view = copy(self)
        view._sets = self._sets | {(s.domain, name_key(words_of(s.name))): s for s in sets}
        return view

    def spelt_with(self, words: frozenset[str], slips: frozenset[str]) -> Names:
        names = self._scan(words, slips)
        return Names(names.named, names.synonyms, self._sets.values()) if self._sets else names

    def members(self, concept_set: ConceptSet) -> tuple[int, ...]:
        """The ids that a set includes, less those that it excludes."""

        def ids(excluded: bool) -> set[int]:
            items = [item for item in concept_set.items if item.excluded == excluded]
            wide = tuple(sorted(item.concept.id for item in items if item.descendants))
            return {item.concept.id for item in items} | set(self.descendants(wide) if wide else ())

        return tuple(sorted(ids(False) - ids(True)))

    def has(self, table: str) -> bool:
        return table in self.warehouse.tables

    def resolve(self, domain: str, text: str) -> Term:
        """The term with its descendants. An unknown term is declined with near matches."""
        words = words_of(text.replace("_", " "))  # models write terms as identifiers
        matches = self.spelt_with(frozenset(words), frozenset()).matches(words) if words else []
        match = next((m for m in matches if m.domain == domain.lower()), None)
        if match is None:
            elsewhere = f" It is known as a {matches[0].domain}." if matches else self.near_sentence(text)
            raise Declined(f"This database's vocabulary has no {domain} named “{text}”.{elsewhere}", words=[text])
        return self.term(text, match)

    def term(self, text: str, match: Match) -> Term:
        found, by = self.set_of(text, match)
        term = self.term_of(found)
        return term.replace(text=text, matched_by=by, concept_set=found if by == _BY_SET else None)

    def set_of(self, text: str, match: Match) -> tuple[ConceptSet, str]:
        """The concepts that a match stands for, and how they were found."""
        concepts = self.widest(text, match)
        if chosen := self._sets.get((match.domain, name_key(words_of(concepts[0].name)))):
            return chosen, _BY_SET
        items = tuple(ConceptItem(concept=concept) for concept in concepts)
        return ConceptSet(name=concepts[0].name, domain=match.domain, items=items), match.by

    def term_of(self, concept_set: ConceptSet, *, descendants: bool = True) -> Term:
        """What a set counts in this database."""
        named = tuple(item.concept for item in concept_set.items if not item.excluded)
        ids = tuple(i for i in self.members(concept_set) if descendants or i in {c.id for c in named})
        if not (self._known(_listed(concept_set)).keys() & set(ids) or self.concepts(ids[:5000])):
            name = concept_set.name
            raise Declined(f"The concept set “{name}” holds no concept of this database.", words=[name])
        plain = _is_plain(concept_set)
        return Term(
            text=concept_set.name,
            domain=concept_set.domain,
            matched_by="concept id" if plain else _BY_SET,
            concepts=named,
            concept_ids=ids,
            concept_set=None if plain else concept_set,
            descendants=descendants,
        )

    def mismatches(self, concept_set: ConceptSet) -> Iterator[Notice]:
        """A set may come from another site, or from a file in which an id was mistyped."""
        known = self._known(_listed(concept_set))
        if missing := [str(i) for i in _listed(concept_set) if i not in known]:
            message = f"This database's vocabulary lacks concepts of “{concept_set.name}”: {', '.join(missing[:20])}."
            yield Notice(code="unknown-concept", message=message, note=True)
        for concept in (item.concept for item in concept_set.items):
            here = known.get(concept.id, concept.name)
            if name_key(words_of(here)) != name_key(words_of(concept.name)):
                message = f"The definition calls concept {concept.id} “{concept.name}”. This database says “{here}”."
                yield Notice(code="concept-name", message=message, note=not _is_plain(concept_set))

    def widest(self, text: str, match: Match) -> tuple[Concept, ...]:
        """The concepts meant. A synonym that several unrelated concepts share is not guessed at."""
        concepts = match.concepts
        if len({name_key(words_of(c.name)) for c in concepts}) == 1:
            return concepts
        for concept in concepts:
            if {c.id for c in concepts} <= set(self.descendants((concept.id,))):
                return (concept,)
        names = "; ".join(c.name for c in concepts[:6])
        raise Declined(f"“{text}” can mean several concepts: {names}. Use one of these names.", words=[text])

    def concepts(self, ids: Collection[int]) -> list[Concept]:
        return self.select(among(sql("c.concept_id"), sorted(ids))) if ids else []

    def names(self, ids: Collection[int]) -> dict[int, str]:
        return {concept.id: concept.name for concept in self.concepts(ids)}

    def select(self, condition: Tree, limit: int | None = None) -> list[Concept]:
        """The concepts that meet a condition on `concept AS c`; with a limit, those with the shortest names."""
        if not self.has("concept"):
            return []
        query = where(sql(f"SELECT {_COLUMNS} FROM concept AS c"), condition)
        query = query.order_by("LENGTH(c.concept_name)", "c.concept_id").limit(limit) if limit else query
        return [_concept(row) for row in self.warehouse.lookup(query)]

    def containing(self, text: str, limit: int = 200) -> list[Concept]:
        """The usable concepts whose names hold every word of the text."""
        stems = [stem(word) for word in words_of(text) if word[0].isalnum() and word not in ("of", "the")]
        patterns = [
            sql("c.concept_name ILIKE :p", p=f"%{word.removesuffix('y')}%") for word in sorted(stems, key=len)[::-1]
        ]
        return self.select(exp.and_(*patterns, sql(_USABLE)), limit) if stems else []

    def near(self, text: str, limit: int = 5) -> list[Concept]:
        """Concepts with similar names, to offer and never to use unasked."""
        wordings = [text.lower(), *abbreviations().get(name_key(words_of(text)), ())]
        starts = {word[:4] for wording in wordings for word in words_of(wording) if len(word) > 3 and word.isalpha()}
        if not starts:
            return []
        likes = exp.or_(*(sql("c.concept_name ILIKE :p", p=f"%{start}%") for start in sorted(starts)[:8]))
        likes = exp.or_(
            likes, sql("c.concept_name ILIKE :p AND LENGTH(c.concept_name) <= :n", p=f"{text[:1]}%", n=len(text) + 2)
        )
        scored = [
            (max(fuzz.token_set_ratio(w, c.name.lower()) + fuzz.ratio(w, c.name.lower()) / 4 for w in wordings), c)
            for c in self.select(exp.and_(likes, sql(_USABLE)), _NEAR_CANDIDATES)
        ]
        return [c for score, c in sorted(scored, key=lambda pair: -pair[0])[:limit] if score >= 80]

    def near_sentence(self, text: str) -> str:
        near = self.near(text)
        return f" Near matches: {'; '.join(concept.name for concept in near)}." if near else ""

    def _descendants(self, ids: tuple[int, ...]) -> tuple[int, ...]:
        found = set(ids)
        if self.has("concept_ancestor"):
            query = where(
                sql("SELECT descendant_concept_id FROM concept_ancestor"), among(sql("ancestor_concept_id"), ids)
            )
            found |= {int(row[0]) for row in self.warehouse.lookup(query)}
        return tuple(sorted(found))

    def _spelt_with(self, words: frozenset[str], slips: frozenset[str]) -> Names:
        """One scan for the names made only of these words, or of words that `slips` could be meant for."""
        stems = {stem(word) for word in words if word[0].isalnum()}
        for key, names in abbreviations().items():
            if all(part in stems or any(is_slip(slip, part) for slip in slips) for part in key):
                stems |= {stem(word) for name in names for word in words_of(name) if word[0].isalnum()}
        options = [
            *map(_spellings, sorted(stems)),
            *(f"{s[0]}[a-z]{{{len(s) - 3},{len(s) + 1}}}" for s in sorted(slips)),
        ]
        options += ["of|the|to|s|ii|iii|iv|disorder|finding|procedure|situation|substance|product|observable entity"]
        pattern = f"^[^a-z0-9]*(({'|'.join(options)})([^a-z0-9]+|$))+$"
        named = self.select(sql(f"REGEXP_MATCHES(LOWER(c.concept_name), :p) AND {_USABLE}", p=pattern))
        synonyms: list[tuple[str, Concept]] = []
        if self.has("concept_synonym") and self.has("concept"):
            query = sql(
                f"SELECT s.concept_synonym_name, {_COLUMNS} FROM concept_synonym AS s JOIN concept AS c "
                f"ON c.concept_id = s.concept_id WHERE REGEXP_MATCHES(LOWER(s.concept_synonym_name), :p) AND {_USABLE}",
                p=pattern,
            )
            synonyms = [(row[0], _concept(row[1:])) for row in self.warehouse.lookup(query)]
        return Names(_keyed((c.name, c) for c in named), _keyed(synonyms))


def _listed(concept_set: ConceptSet) -> tuple[int, ...]:
    return tuple(dict.fromkeys(item.concept.id for item in concept_set.items))


def _is_plain(concept_set: ConceptSet) -> bool:
    """Whether it is no more than the concept of its name, with its descendants."""
    key = name_key(words_of(concept_set.name))
    return all(
        item == ConceptItem(concept=item.concept) and name_key(words_of(item.concept.name)) == key
        for item in concept_set.items
    )


def _spellings(word: str) -> str:
    """A pattern for the words that have this stem."""
    letters = [c if c.isalnum() and c.isascii() else "." for c in word]
    pattern = re.sub("y$", "(y|ie)", re.sub("or$", "ou?r", "".join(letters).replace("e", "[ao]?e")))
    return f"{pattern}s?"


def _keyed(names: Iterable[tuple[str, Concept]]) -> dict[Key, list[Concept]]:
    table: dict[Key, list[Concept]] = {}
    for name, concept in names:
        table.setdefault(name_key(words_of(name)), []).append(concept)
    return table


def _concept(row: Sequence[object]) -> Concept:
    number, name, domain, vocabulary, code = (str("" if cell is None else cell) for cell in row)
    return Concept(id=int(number), name=name, domain=domain.lower(), vocabulary=vocabulary, code=code)
