"""Finding concepts in the database's own vocabulary."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from functools import lru_cache, partial

from clues_core.cohort.compile.trees import Tree
from clues_core.errors import Candidate, Declined
from clues_core.omop import searching
from clues_core.omop.index import TermIndex
from clues_core.omop.naming import BY_SET, DOMAINS, Match, apart, matches
from clues_core.omop.patients import Patients
from clues_core.omop.spelling import Key, name_key, words_of
from clues_core.records import Concept, ConceptItem, ConceptSet, Notice, Term
from clues_core.settings import Settings
from clues_core.sql.families import LONGEST_LIST, Family
from clues_core.warehouse import Warehouse

__all__ = ["DOMAINS", "Vocabulary"]
_MIN_CELL: int = Settings.model_fields["min_cell"].default
_MOST_NAMED = 6


class Vocabulary:
    """Without an index, it makes one that lasts as long as it does."""

    def __init__(self, warehouse: Warehouse, index: TermIndex | None = None, min_cell: int = _MIN_CELL) -> None:
        self.warehouse, self.index = warehouse, index or TermIndex(warehouse)
        self.patients = Patients(warehouse, self.index, min_cell)
        self._sets: dict[tuple[str, Key], ConceptSet] = {}
        self.descendants = lru_cache(maxsize=128)(self._descendants)
        self._below = lru_cache(maxsize=128)(self.index.descendants)
        self.members = lru_cache(maxsize=128)(self._members)
        self._family = lru_cache(maxsize=128)(self._family_of)
        self._known = lru_cache(maxsize=1024)(self.names)
        self._matches = self._matcher()

    def with_sets(self, sets: Iterable[ConceptSet]) -> "Vocabulary":
        """The same vocabulary, in which these sets go before its own names. Of two with one name, the later holds."""
        if not (further := {(s.domain, name_key(words_of(s.name))): s for s in sets}):
            return self
        view = copy(self)
        view._sets = self._sets | further
        view._matches = view._matcher()
        return view

    def matches(self, words: Sequence[str]) -> list[Match]:
        """What the words name in each domain. A saved set stands in for the concept of its name."""
        found = []
        for match in self._matches(tuple(words)):
            own = self._sets.get((match.domain, name_key(words_of(match.chosen.name)))) if self._sets else None
            alone = len(match.meanings) == 1 or not match.guessed
            found.append(Match((own,), BY_SET, recorded=True) if own and alone else match)
        return found

    @property
    def set_names(self) -> list[Key]:
        return [name for _, name in self._sets]

    def has(self, table: str) -> bool:
        return table in self.warehouse.tables

    def match(self, domain: str, text: str) -> Match:
        """For SQL, which leaves the user no choice. An unknown or unclear term is declined with its candidates."""
        words = words_of(text.replace("_", " "))  # models write terms as identifiers
        found = self.matches(words) if words else []
        match = next((m for m in found if m.domain == domain.lower()), None)
        # A saved set can be sought in the table of any of its concepts.
        holds = (m for m in found if any(item.concept.domain == domain.lower() for item in m.chosen.items))
        match = match or next(holds, None)
        if match and match.guessed:
            raise self.unclear(text, match)
        if match:
            return match
        near = () if found else self.candidates(text, self.near(text))
        other = f" It is known as a {found[0].domain}." if found else f" Near matches: {listed(near)}." * bool(near)
        message = f"This database's vocabulary has no {domain} named “{text}”.{other}"
        raise Declined(message, words=[text], candidates=near)

    def unclear(self, text: str, match: Match) -> Declined:
        found = self.candidates(text, [meaning.items[0].concept for meaning in match.meanings])
        message = f"“{text}” can mean several concepts: {listed(found)}. Use one of these names."
        return Declined(message, words=[text], candidates=found)

    def resolve(self, domain: str, text: str) -> Term:
        """The term with its descendants."""
        return self.term(text, self.match(domain, text))

    def term(self, text: str, match: Match) -> Term:
        term = self.term_of(match.chosen)
        return term.replace(
            text=text, matched_by=match.by, concept_set=match.chosen if match.by == BY_SET else term.concept_set
        )

    def term_of(self, concept_set: ConceptSet, *, descendants: bool = True) -> Term:
        """What a set counts in this database."""
        named = tuple(item.concept for item in concept_set.items if not item.excluded)
        ids = self.members(concept_set)
        ids = ids if descendants else tuple(sorted({c.id for c in named}.intersection(ids)))
        if self._known(_listed(concept_set)).keys().isdisjoint(ids) and not self.concepts(ids[:5000]):
            name = concept_set.name
            raise Declined(f"The concept set “{name}” holds no concept of this database.", words=[name])
        plain = _is_plain(concept_set)
        return Term(
            text=concept_set.name,
            domain=concept_set.domain,
            matched_by="concept id" if plain else BY_SET,
            concepts=named,
            concept_ids=ids,
            concept_set=None if plain else concept_set,
            descendants=descendants,
        )

    def family(self, term: Term, minus: Iterable[Term] = ()) -> Family | None:
        """Just the term's concepts, by their roots, where a list would be long. `minus` was taken out of the term."""
        if len(term.concept_ids) <= LONGEST_LIST:
            return None
        cut = {*_wide(term, excluded=True), *(i for other in minus for i in _wide(other, excluded=False))}
        return self._family(_wide(term, excluded=False), tuple(sorted(cut)), term.concept_ids)

    def in_sql(self, term: Term) -> Sequence[int] | Family:
        return self.family(term) or term.concept_ids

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

    def concepts(self, ids: Collection[int]) -> list[Concept]:
        return self.index.concepts(ids)

    def names(self, ids: Collection[int]) -> dict[int, str]:
        return {concept.id: concept.name for concept in self.concepts(ids)}

    def select(self, condition: Tree, limit: int = -1) -> list[Concept]:
        """The concepts that meet a condition on `concept AS c`."""
        return self.index.where(f"{condition.sql('sqlite')} LIMIT {limit}")

    def containing(self, text: str, limit: int = 200, domain: str = "") -> list[Concept]:
        return searching.containing(text, self.index, limit, domain)

    def near(self, text: str, limit: int = _MOST_NAMED, domain: str = "") -> list[Concept]:
        return searching.near(text, self.index, limit, domain)

    def candidates(self, text: str, concepts: Sequence[Concept]) -> tuple[Candidate, ...]:
        """Each under a name that a question can use for it alone."""
        return tuple(self.candidate(text, own) for own in apart(concepts))

    def candidate(self, text: str, own: ConceptSet) -> Candidate:
        count = self.patients.masked(self.patients.of(self.members(own)))
        shown = count if isinstance(count, int) else str(count)
        return Candidate(text, own.items[0].concept.id, own.name, own.domain, shown)

    def _matcher(self) -> Callable[[tuple[str, ...]], tuple[Match, ...]]:
        return lru_cache(maxsize=2048)(
            partial(matches, index=self.index, sets=self._sets, descendants=self.descendants)
        )

    def _descendants(self, ids: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(dict.fromkeys([*self._below(ids), *ids])))  # nearly in order, so the sort is cheap

    def _members(self, concept_set: ConceptSet) -> tuple[int, ...]:
        """The ids that a set includes, less those that it excludes."""
        if all(item.descendants and not item.excluded for item in concept_set.items):  # the commonest case
            return self.descendants(_listed(concept_set))

        def ids(excluded: bool) -> set[int]:
            items = [item for item in concept_set.items if item.excluded == excluded]
            wide = tuple(sorted(item.concept.id for item in items if item.descendants))
            return {item.concept.id for item in items}.union(self.descendants(wide))

        return tuple(sorted(ids(False) - ids(True)))

    def _family_of(self, roots: tuple[int, ...], cut: tuple[int, ...], ids: tuple[int, ...]) -> Family | None:
        """Whatever the hierarchy would get wrong is listed, so the family is exact."""
        reached, wanted = set(self._below(roots)), set(ids)
        reached.difference_update(self._below(cut))
        without, also = reached - wanted, wanted - reached
        shorter = roots and len(roots) + len(cut) + len(without) + len(also) < len(ids)
        return Family(roots, cut, tuple(sorted(without)), tuple(sorted(also))) if shorter else None


def listed(candidates: Iterable[Candidate]) -> str:
    return "; ".join(f"{one.name} ({one.patients_said})" for one in candidates)


def _wide(term: Term, *, excluded: bool) -> tuple[int, ...]:
    """The concepts that come or go with their descendants."""
    items = term.concept_set.items if term.concept_set else [ConceptItem(concept=c) for c in term.concepts]
    wide = {item.concept.id for item in items if item.descendants and item.excluded == excluded}
    return tuple(sorted(wide)) if term.descendants else ()


def _listed(concept_set: ConceptSet) -> tuple[int, ...]:
    return tuple(dict.fromkeys(item.concept.id for item in concept_set.items))


def _is_plain(concept_set: ConceptSet) -> bool:
    """Whether it is no more than the concept of its name, with its descendants."""
    key = name_key(words_of(concept_set.name))
    return all(
        item == ConceptItem(concept=item.concept) and name_key(words_of(item.concept.name)) == key
        for item in concept_set.items
    )
