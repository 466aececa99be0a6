"""The records of an ATLAS criterion in one database, with its concept sets resolved as ATLAS resolves them."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from sqlglot import exp

from clues_core.cohort.atlas_tables import LOOKUPS, PERSONAL, TABLES
from clues_core.cohort.compile.trees import among, sql, where
from clues_core.cohort.sources import Selector
from clues_core.errors import Declined
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.naming import BY_SET
from clues_core.omop.profile import Profile
from clues_core.omop.routes import RECORD_ROUTE, Located
from clues_core.records import ConceptItem, ConceptSet, Definition, Notice, Term
from clues_core.records.definition import Attribute, Events, Topic, find

_MOST_NAMED = 10  # further concepts are listed by id


def locate(topic: Topic, definition: Definition, vocabulary: Vocabulary, profile: Profile) -> Located:
    found = Located({RECORD_ROUTE: ()})
    if topic.is_set:
        own = definition.concept_set(topic)
        found.term = _term(own, vocabulary, descendants=topic.descendants)
        found.family = vocabulary.family(found.term)
        found.notices += _doubts(own, found.term, vocabulary, profile)
    if topic.atlas != "concept":
        table = TABLES[topic.atlas].table
        _require(profile, table.name, "person_id", table.start, *[table.concept] * topic.is_set)
        ids = found.term.concept_ids if found.term else ()
        found.routes[RECORD_ROUTE] = (Selector(table, table.concept * topic.is_set, ids, family=found.family),)
        found.notices += _if_empty(profile, table.name)
    return found


def check(definition: Definition, located: Mapping[Topic, Located], profile: Profile) -> Iterator[Notice]:
    """One warning for all the sets that find nothing. Every column that a test reads must be there."""
    terms = (found.term for topic, found in located.items() if topic.atlas)
    if empty := dict.fromkeys(f"“{term.text}”" for term in terms if term and not term.concept_ids):
        message = f"These concept sets hold no concept of this database, so they find no record: {', '.join(empty)}."
        yield Notice(code="empty-set", message=message)
    for test in (test for test in find(definition, Attribute) if test.field in PERSONAL):
        _require(profile, "person", PERSONAL[test.field])
    for events in (events for events in find(definition, Events) if events.attributes):
        own = TABLES[events.topics[0].atlas]
        for test in events.attributes:
            if test.field not in own.keys.values():
                raise Declined(f"ATLAS has no test of “{test.field}” for {own.nouns[1]}.")
            _require(profile, own.table.name, *filter(None, [own.column(test.field)]))
            if test.field in LOOKUPS:
                _require(profile, *LOOKUPS[test.field])
                yield from _if_empty(profile, LOOKUPS[test.field][0])


def concept_rows(ids: Collection[int], vocabulary: Vocabulary) -> dict[int, dict[str, str]]:
    """What the vocabulary says of each concept, by the column's name."""
    names = ("concept_name", "standard_concept", "invalid_reason", "concept_code", "domain_id", "vocabulary_id")
    columns = [name for name in (*names, "concept_class_id") if name in vocabulary.warehouse.tables["concept"]]
    query = exp.select("concept_id", *columns).from_("concept")
    rows = vocabulary.warehouse.lookup(where(query, among(sql("concept_id"), sorted(ids))))
    return {int(row[0]): {name: str(cell or "") for name, cell in zip(columns, row[1:], strict=True)} for row in rows}


def _require(profile: Profile, table: str, *columns: str) -> None:
    lacking = [f"the column {table}.{column}" for column in columns if not profile.has(table, column)]
    if lacking or not profile.has(table):
        what = lacking[0] if profile.has(table) else f"the table {table}"
        raise Declined(f"This cohort reads {what}, which this database lacks.")


def _if_empty(profile: Profile, table: str) -> Iterator[Notice]:
    if not profile.filled(table):
        message = f"The table {table} is empty in this database, so the cohort finds no record in it."
        yield Notice(code="empty-table", message=message)


def _term(own: ConceptSet, vocabulary: Vocabulary, *, descendants: bool) -> Term:
    included = [item.replace(descendants=item.descendants and descendants) for item in own.items if not item.excluded]
    ids = _resolved(included, vocabulary) - _resolved([item for item in own.items if item.excluded], vocabulary)
    return Term(
        text=own.name,
        domain=own.domain,
        matched_by=BY_SET,
        concepts=tuple(item.concept for item in included),
        concept_ids=tuple(sorted(ids)),
        concept_set=own,
        descendants=descendants,
    )


def _resolved(items: list[ConceptItem], vocabulary: Vocabulary) -> set[int]:
    mapped = _listed_and_below([item for item in items if item.mapped], vocabulary)
    sources = vocabulary.index.linked(mapped, ["Maps to"], back=True) if mapped else set()
    return _listed_and_below(items, vocabulary) | sources


def _listed_and_below(items: Iterable[ConceptItem], vocabulary: Vocabulary) -> set[int]:
    """Only concepts that the vocabulary holds, and of the descendants only the valid ones."""
    index, warehouse, items = vocabulary.index, vocabulary.warehouse, list(items)
    roots = sorted({item.concept.id for item in items if item.descendants})
    below = set(index.descendants(roots))
    if below.difference(roots) and "invalid_reason" in warehouse.tables["concept"]:
        retired = sql(
            "SELECT DISTINCT c.concept_id FROM concept AS c JOIN concept_ancestor AS a "
            "ON a.descendant_concept_id = c.concept_id WHERE c.invalid_reason <> '' AND :root",
            root=among(sql("a.ancestor_concept_id"), roots),
        )
        below -= {int(row[0]) for row in warehouse.lookup(retired)}
    ids = below | {item.concept.id for item in items}
    held = "SELECT concept_id AS id FROM json_each(?) CROSS JOIN concept ON concept_id = value"
    return set(index.numbers(held, ids)) if ids else set()


def _doubts(own: ConceptSet, term: Term, vocabulary: Vocabulary, profile: Profile) -> Iterator[Notice]:
    known = vocabulary.names([item.concept.id for item in own.items])
    missing = list({item.concept.id: item.concept for item in own.items if item.concept.id not in known}.values())
    said = [f"{c.name} ({c.id})" for c in missing[:_MOST_NAMED]] + [str(c.id) for c in missing[_MOST_NAMED:]]
    if missing:
        message = (
            f"This database's vocabulary lacks concepts of “{own.name}”, so they are not counted: {'; '.join(said)}."
        )
        yield Notice(code="unknown-concept", message=message, note=True)
    if term.concept_ids and any(item.descendants for item in own.items) and not profile.has_hierarchy:
        message = "This database has no concept hierarchy, so only the concepts that the sets list are counted."
        yield Notice(code="no-hierarchy", message=message)
    if any(item.mapped for item in own.items) and not profile.filled("concept_relationship"):
        message = f"This database has no links between concepts, so the codes that map to “{own.name}” are not counted."
        yield Notice(code="no-mappings", message=message)
