"""The rows of one table as ATLAS reads them: its end dates, its first record, and the tests of attributes."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from clues_core.cohort.atlas_tables import LOOKUPS, PERSONAL, TABLES, AtlasTable
from clues_core.cohort.compile.clean import clean
from clues_core.cohort.compile.members import in_concepts
from clues_core.cohort.compile.records import Columns, Records, start_of
from clues_core.cohort.compile.trees import Tree, among, days_after, during, sql, where, within_any
from clues_core.cohort.sources import Binding
from clues_core.records.definition import Attribute, Dating, Events

_ABNORMAL = (
    "e.value_as_number < e.range_low OR e.value_as_number > e.range_high OR e.value_as_concept_id IN (4155142, 4155143)"
)
_MEASURES = {
    "start": "e.start_date",
    "end": "e.end_date",
    "age": "YEAR(e.start_date) - p.year_of_birth",
    "age_at_end": "YEAR(e.end_date) - p.year_of_birth",
    "length": "DATE_DIFF('day', e.start_date, e.end_date)",
    "low_ratio": "e.value_as_number / NULLIF(e.range_low, 0)",
    "high_ratio": "e.value_as_number / NULLIF(e.range_high, 0)",
} | {name: f"p.{column}" for name, column in PERSONAL.items()}


def scanned(records: Records, events: Events, columns: Columns, *, or_source: bool = False) -> str:
    """The step of these records, before any window and `having`. With `or_source`, a source concept will also do."""
    events = replace(events, windows=(), having=None)
    own = TABLES[events.topics[0].atlas]
    return records.steps.name(
        ("scan", events, columns, or_source),
        _title(events, own),
        lambda: _filtered(records, events, own, columns, or_source),
    )


def passes(binding: Binding, attribute: Attribute, value: str = "") -> Tree:
    """The condition on the row `e` and its patient `p`."""
    if attribute.field == "abnormal":
        return sql(_ABNORMAL)
    value = _MEASURES.get(attribute.field, value)
    ends = [int(n) if n == int(n) else n for n in attribute.numbers] or attribute.dates
    if attribute.among:
        test = in_concepts(value, binding, [attribute.among])
    elif attribute.concepts:
        test = among(sql(value), dict.fromkeys(concept.id for concept in attribute.concepts))
    elif attribute.test == "between":
        test = sql(f"{value} BETWEEN :low AND :high", low=ends[0], high=ends[1])
    elif ends:
        test = sql(f"{value} {attribute.test} :end", end=ends[0])
    else:
        pattern = "%" * (attribute.test != "starts") + attribute.text + "%" * (attribute.test != "ends")
        test = sql(f"{value} LIKE :pattern", pattern=pattern)
    return exp.not_(test, copy=False) if attribute.negated else test


def with_patient(query: Tree) -> Tree:
    """Joined to `person AS p` only if it reads it, as in ATLAS."""
    if any(column.table == "p" for column in query.find_all(exp.Column)):
        return query.join("person AS p", on="p.person_id = e.person_id", copy=False)
    return query


def _filtered(records: Records, events: Events, own: AtlasTable, columns: Columns, or_source: bool) -> Tree:
    fixed = events.dating and events.dating.fixed
    fixed_dates = {"start_date": fixed.start, "end_date": fixed.end} if fixed else {}
    tests = [_test(records.binding, own, test) for test in events.attributes if test.field != "source"]
    tests += [sql(":day BETWEEN e.start_date AND e.end_date", day=day) for day in fixed_dates.values() if day]
    tests += during(sql("e.start_date"), events.period)
    tests += [within_any(sql(_MEASURES["age"]), events.ages)] if events.ages else []
    tests += [sql("e.place = 1")] * events.first
    read = {column.name for test in tests for column in test.find_all(exp.Column) if column.table == "e"}
    names = ["person_id", "start_date", *sorted(columns)]
    rows = _rows(records, events, own, [*names, *sorted(read - {*names})], or_source)
    if not tests:
        return rows
    shown = [sql(":d", d=day).as_(n) if (day := fixed_dates.get(n)) else sql(f"e.{n}") for n in names]
    step = records.steps.add(f"all {_title(events, own)}", rows)
    return with_patient(where(exp.select(*shown).from_(f"{step} AS e"), *tests))


def _test(binding: Binding, own: AtlasTable, attribute: Attribute) -> Tree:
    column = own.column(attribute.field)
    if attribute.field not in LOOKUPS:
        return passes(binding, attribute, f"e.{column}")
    table, concept = LOOKUPS[attribute.field]
    same = " AND v.person_id = e.person_id" * (attribute.field == "visit")
    found = passes(binding, attribute, f"v.{concept}")
    return sql(f"EXISTS (SELECT 1 FROM {table} AS v WHERE v.{column} = e.{column}{same} AND :found)", found=found)


def _rows(records: Records, events: Events, own: AtlasTable, names: list[str], or_source: bool) -> Tree:
    binding, table, (topic,) = records.binding, own.table, events.topics
    present, dating = binding.columns[table.name], events.dating or Dating()
    start = start_of(table, present)
    dates = {"start": start, "end": _end(records, own)}

    def optional(column: str) -> Tree:
        return exp.column(column) if column in present else sql("CAST(NULL AS BIGINT)")

    order = f", {own.id}" * (own.id in present)
    made = {
        "start_date": days_after(dates[dating.start_from], dating.start_days),
        "end_date": days_after(dates[dating.end_from], dating.end_days),
        "event_id": optional(own.id),
        "visit_id": optional("visit_occurrence_id"),
        "provider_id": optional("provider_id"),
        "value": optional("value_as_number"),
        "concept_id": sql("COALESCE(:c, 0)" if table.name == "death" else ":c", c=optional(table.concept)),
        "place": sql(f"ROW_NUMBER() OVER (PARTITION BY person_id ORDER BY {table.start}{order})"),
    }
    query = exp.select(*(made[name].copy().as_(name) if name in made else name for name in names)).from_(table.name)
    if topic.name:
        either = [table.concept, *[table.source_concept] * (or_source and table.source_concept in present)]
        query = where(query, exp.or_(*(in_concepts(column, binding, [topic]) for column in either), copy=False))
    sources = (passes(binding, test, table.source_concept) for test in events.attributes if test.field == "source")
    return where(query, *sources, *_of_the_definition(records, own, start))


def _of_the_definition(records: Records, own: AtlasTable, start: Tree) -> Iterator[Tree]:
    """What a user can add to an imported cohort, and ATLAS never does."""
    name = own.table.name
    if records.binding.clean_only:
        yield from clean(own.table, records.binding)
    if records.observed_only and name not in ("death", "observation_period"):
        yield sql(
            f"EXISTS (SELECT 1 FROM observation_period AS o WHERE o.person_id = {name}.person_id "
            "AND :start BETWEEN o.observation_period_start_date AND o.observation_period_end_date)",
            start=start,
        )


def _end(records: Records, own: AtlasTable) -> Tree:
    table = own.table
    present = records.binding.columns[table.name]
    start = start_of(table, present)
    ends = [start_of(replace(table, start=table.end), present)] if table.end in present else []
    if "days_supply" in present:
        ends.append(sql("CAST(DATE_ADD(:start, INTERVAL (CAST(days_supply AS INT)) DAY) AS DATE)", start=start))
    if not (own.open_ended and ends):
        ends.append(days_after(start, 1))
    return exp.Coalesce(this=ends[0], expressions=ends[1:]) if len(ends) > 1 else ends[0]


def _title(events: Events, own: AtlasTable) -> str:
    return f"{events.topics[0].name.encode('ascii', 'ignore').decode()[:28] or 'any'} {own.nouns[1]}"
