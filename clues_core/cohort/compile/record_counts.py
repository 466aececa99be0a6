"""The patients who have enough records: so many in all, on different days, of different kinds, or close together."""

from clues_core.cohort.compile.members import in_concepts
from clues_core.cohort.compile.records import NONE, Columns, Records, listed
from clues_core.cohort.compile.trees import Tree, both, sql, where, within
from clues_core.records.definition import Has, Topic

COUNTED = {"days": "start_date", "kinds": "concept_id", "concepts": "concept_id", "visits": "visit_id"}


def enough(records: Records, has: Has) -> Tree:
    if has.within:
        return close_together(records, has)
    return sql(f"SELECT person_id FROM {counted(records, has)} GROUP BY person_id HAVING :c", c=reaches(has))


def tally(has: Has, prefix: str) -> str:
    return "COUNT(*)" if has.unit == "records" else f"COUNT(DISTINCT {prefix}{COUNTED[has.unit]})"


def reaches(has: Has, prefix: str = "") -> Tree:
    """The condition on a group of the rows that are counted."""
    spread = f"DATE_DIFF('day', MIN({prefix}start_date), MAX({prefix}start_date)) >= :n"
    return both([within(sql(tally(has, prefix)), has.count), sql(spread, n=has.apart) if has.apart else None])


def counted(records: Records, has: Has, columns: Columns = NONE) -> str:
    """The step whose rows are counted."""
    if has.unit in ("concepts", "visits"):
        return records.of(has.events, columns | {COUNTED[has.unit]})
    if has.unit != "kinds":
        return records.of(has.events, columns)
    source, topics = records.of(has.events, columns | {"concept_id"}), has.events.topics
    if topics[0].domain != "drug":
        return records.steps.add(
            "mapped_records", sql(f"SELECT {listed(columns)}, concept_id FROM {source} WHERE concept_id <> 0")
        )
    return by_ingredient(records, source, topics, columns)


def by_ingredient(records: Records, source: str, topics: tuple[Topic, ...], columns: Columns = NONE) -> str:
    """A row for each ingredient of each record, so that two strengths of one drug are one drug."""
    # An ingredient need not be listed as its own ancestor.
    query = sql(
        f"SELECT {listed(columns, 'e.')}, c.concept_id FROM {source} AS e "
        "JOIN concept_ancestor AS a ON a.descendant_concept_id = e.concept_id "
        "JOIN concept AS c ON c.concept_id = a.ancestor_concept_id "
        "WHERE c.concept_class_id = 'Ingredient'"
    )
    itself = sql(
        f"SELECT {listed(columns, 'e.')}, c.concept_id FROM {source} AS e "
        "JOIN concept AS c ON c.concept_id = e.concept_id WHERE c.concept_class_id = 'Ingredient'"
    )
    if all(topic.is_set for topic in topics):
        # A combination product also holds ingredients that the question does not ask about.
        asked = in_concepts("c.concept_id", records.binding, topics)
        named = sql(
            "SELECT a.descendant_concept_id FROM concept_ancestor AS a "
            "JOIN concept AS c ON c.concept_id = a.ancestor_concept_id WHERE c.concept_class_id = 'Ingredient' AND :c",
            c=asked,
        )
        # A product that is asked about without any of its ingredients counts for all of them.
        step = records.steps.add("products_of_ingredients", named.distinct(copy=False))
        query = query.join(f"{step} AS n", on="n.descendant_concept_id = e.concept_id", join_type="left", copy=False)
        query = where(query, sql(":c OR n.descendant_concept_id IS NULL", c=asked))
    return records.steps.add("ingredient_records", query.union(itself, distinct=False))


def close_together(records: Records, has: Has) -> Tree:
    """A row for each run of enough records, with the day of its last."""
    source = records.of(has.events)
    if has.unit == "days":
        source = records.steps.add("record_days", sql(f"SELECT DISTINCT person_id, start_date FROM {source}"))
    runs = sql(
        "SELECT person_id, start_date, LEAD(start_date, :later) OVER (PARTITION BY person_id ORDER BY start_date) "
        f"AS last_date FROM {source}",
        later=(has.count.low or 1) - 1,
    )
    return sql(
        f"SELECT person_id, last_date FROM {records.steps.add('record_runs', runs)} "
        "WHERE DATE_DIFF('day', start_date, last_date) <= :days",
        days=has.within,
    )
