"""Lets a set's records count in every table that holds them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from clues_core.cohort.sources import HOMES
from clues_core.omop.concepts import Vocabulary
from clues_core.records import ConceptSet, Definition
from clues_core.records.definition import Topic, find, rewrite

SetKey = tuple[str, str]  # a domain and a name


def mixed(sets: Iterable[ConceptSet]) -> set[SetKey]:
    """Those that list a concept of another domain than their own."""
    return {(s.domain, s.name) for s in sets if any(i.concept.domain != s.domain and not i.excluded for i in s.items)}


def spans(own: ConceptSet, vocabulary: Vocabulary) -> bool:
    recorded = vocabulary.patients.recorded(vocabulary.members(own))
    return bool(mixed([own])) or any(table != HOMES.get(own.domain) for table, _ in recorded)


def tables_of(definition: Definition) -> tuple[tuple[SetKey, str], ...]:
    """The sets that it does not read in the table of their domain, each with its `table`."""
    topics = (*find(tuple(own.events for own in definition.covariates), Topic), *find(definition, Topic))
    return tuple({(topic.domain, topic.name): topic.table for topic in topics if topic.table}.items())


def with_tables(definition: Definition, tables: Mapping[SetKey, str]) -> Definition:
    def change(node: Any) -> Any:
        table: Any = isinstance(node, Topic) and not (node.table or node.atlas) and tables.get((node.domain, node.name))
        return replace(node, table=table) if table else node

    if not tables:
        return definition
    covariates = tuple(own.replace(events=rewrite(own.events, change)) for own in definition.covariates)
    return definition.rewritten(change).replace(cohorts=rewrite(definition.cohorts, change), covariates=covariates)
