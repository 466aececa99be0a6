"""Rows and persons in each WITH step of a query: the attrition of SQL that has no plan."""

from sqlglot import exp

from clues_core.errors import QueryFailed, Refused
from clues_core.records import Cell, Sample, Table
from clues_core.records.sql_evidence import Shown, StepCount, StepCounts
from clues_core.review.disclosure import Beside
from clues_core.sql.guard import guard
from clues_core.sql.meaning.model import Unreadable
from clues_core.sql.meaning.reader import model_of
from clues_core.sql.meaning.values import PERSON_COLUMNS, is_person
from clues_core.sql.parsing import parse
from clues_core.warehouse import Warehouse

_MAX_STEPS = 40
_VOCABULARY = ("concept", "vocabulary", "domain", "relationship", "drug_strength")


def obstacle(sample: Sample, dialect: str) -> str:
    """Why there can be no counts, as far as that shows without a query."""
    if sample.result is None:
        return "The query failed, so its steps cannot be counted."
    steps = len(parse(sample.sql, dialect).ctes)
    if steps > _MAX_STEPS:
        return f"The query has {steps} WITH steps; at most {_MAX_STEPS} are counted."
    return (
        "" if steps else "The query has no WITH steps, so there is nothing to count between its tables and its answer."
    )


def step_counts(sample: Sample, beside: Beside, warehouse: Warehouse) -> StepCounts:
    if reason := obstacle(sample, warehouse.dialect):
        return StepCounts(reason=reason)
    clause = parse(sample.sql, warehouse.dialect).args["with_"]
    counted = [_count(clause, position, warehouse) for position in range(len(clause.expressions))]

    def mask(count: Shown | None) -> Cell:
        return beside.in_series(Table(columns=("count",), rows=((count,),), kinds=("count",))).rows[0][0]

    # Persons first: where only one of two figures can be shown, they say more.
    persons = [mask(step.persons) for step, _ in counted]
    return StepCounts(
        steps=tuple(
            step.replace(persons=shown, rows=mask(step.rows) if sensitive else step.rows)
            for (step, sensitive), shown in zip(counted, persons, strict=True)
        )
    )


def _count(clause: exp.With, position: int, warehouse: Warehouse) -> tuple[StepCount, bool]:
    """The true counts, and whether the number of rows says anything about patients."""
    cte = clause.expressions[position]
    query = exp.select("*").from_(exp.Table(this=cte.args["alias"].this.copy()))
    earlier = [step.copy() for step in clause.expressions[: position + 1]]
    query.set("with_", exp.With(expressions=earlier, recursive=clause.args.get("recursive")))
    try:
        model = model_of(query, warehouse.tables)
        names = [name for name, value in model.result.columns if name and is_person(value)]
        vocabulary = all(scan.table.startswith(_VOCABULARY) for scan in model.scans)
        totals = not model.result.grain and not model.limits
        reason = "It holds no patients." if vocabulary else "It is one row of totals." if totals else ""
    except Unreadable:
        names, reason = [], ""
    person = min(names, key=lambda name: name not in PERSON_COLUMNS, default=None)
    figures = [exp.Count(this=exp.Star())]
    figures += [exp.Count(this=exp.Distinct(expressions=[exp.column(person)]))] if person else []
    query.set("expressions", figures)
    try:
        dialect = warehouse.dialect
        row = warehouse.run(guard(query.sql(dialect), warehouse.tables, dialect=dialect, target=dialect).sql).rows[0]
    except (Refused, QueryFailed):
        # The database's own message could quote a patient's data.
        return StepCount(name=cte.alias, reason="The database could not count this step by itself."), False
    step = StepCount(name=cte.alias, rows=int(row[0] or 0))
    if person:
        return step.replace(persons=int(row[1] or 0)), True
    return step.replace(reason=reason or "It has no person_id column."), not reason
