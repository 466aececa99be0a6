"""Several definitions at once, so that each large table is read once."""

from collections.abc import Callable, Sequence

from sqlglot import exp

from clues_core.cohort.compile import compile_definition
from clues_core.cohort.compile.entries import lowered
from clues_core.cohort.compile.records import matching
from clues_core.cohort.compile.single_pass import compile_single_pass, fits_single_pass
from clues_core.cohort.compile.trees import Tree, sql, where
from clues_core.cohort.compile.windows import reads_all_visits
from clues_core.cohort.plan import required_records
from clues_core.cohort.sources import Binding, Selector
from clues_core.records import Cell, Definition, Table
from clues_core.records.definition import Events, find
from clues_core.sql.columns.shape import annotate
from clues_core.sql.guard import guard
from clues_core.sql.parsing import MAX_SELECTS
from clues_core.warehouse import Warehouse

Bound = tuple[Definition, Binding]


def run_together(plans: Sequence[Bound], warehouse: Warehouse) -> list[Table]:
    """The one-row result of each definition."""
    simple = [number for number, (d, binding) in enumerate(plans) if fits_single_pass(lowered(d), binding)]
    others = [number for number in range(len(plans)) if number not in simple]
    found: dict[int, Table] = {}
    for numbers, run in ((simple, _single_pass), (others, side_by_side)):
        if numbers:
            found.update(zip(numbers, run([plans[number] for number in numbers], warehouse), strict=True))
    return [found[number] for number in range(len(plans))]


def table_of(query: str, warehouse: Warehouse, dialect: str = "duckdb") -> Table:
    """A whole result, with the kinds of its columns."""
    checked = guard(query, warehouse.tables, dialect=dialect, target=warehouse.dialect)
    return annotate(warehouse.run(checked.sql), checked.tree)


def _rows(query: Tree, warehouse: Warehouse) -> tuple[tuple[Cell, ...], ...]:
    checked = guard(query.sql("duckdb", copy=False), warehouse.tables, dialect="duckdb", target=warehouse.dialect)
    return warehouse.run(checked.sql).rows


def _single_pass(plans: Sequence[Bound], warehouse: Warehouse) -> list[Table]:
    (counts,) = _rows(compile_single_pass([(lowered(d), binding) for d, binding in plans]), warehouse)
    return [Table(columns=("patients",), rows=((count,),), kinds=("count",)) for count in counts]


def side_by_side(
    plans: Sequence[Bound], warehouse: Warehouse, write: Callable[[Definition, Binding], Tree] = compile_definition
) -> list[Table]:
    trees: list[Tree] = [write(*bound) for bound in plans]
    blanks = [annotate(Table(columns=tuple(tree.named_selects), rows=()), tree) for tree in trees]
    width = max(len(blank.columns) for blank in blanks)
    shared = _shared_tables(plans, trees, warehouse)
    rows = []
    for number, (tree, blank) in enumerate(zip(trees, blanks, strict=True)):
        for table in list(tree.find_all(exp.Table)):
            if table.name in shared:
                table.replace(exp.alias_(exp.table_(f"shared_{table.name}"), table.alias_or_name, table=True))
        figures = [*map(exp.column, blank.columns), *(exp.null() for _ in range(width - len(blank.columns)))]
        cast = [exp.cast(figure, "DOUBLE").as_(f"figure_{i}") for i, figure in enumerate(figures)]
        rows.append(
            exp.select(exp.convert(number).as_("place"), *cast).from_(tree.subquery("result", copy=False), copy=False)
        )
    query: Tree = rows[0] if len(rows) == 1 else exp.union(*rows, distinct=False, copy=False)
    for name, step in shared.items():
        # Inlined, a table that only one plan reads would be joined whole before it is narrowed.
        kept = True if warehouse.dialect == "duckdb" else None
        query = query.with_(f"shared_{name}", as_=step, materialized=kept, copy=False)
    if len(plans) > 1 and sum(1 for _ in query.find_all(exp.Select)) > MAX_SELECTS:
        half = len(plans) // 2
        return side_by_side(plans[:half], warehouse, write) + side_by_side(plans[half:], warehouse, write)
    found = {row[0]: row[1:] for row in _rows(query, warehouse)}
    return [_filled(blank, found.get(number, (None,) * width)) for number, blank in enumerate(blanks)]


def _filled(blank: Table, figures: Sequence[Cell]) -> Table:
    cells = zip(figures, blank.kinds, strict=False)
    return blank.replace(rows=(tuple(int(c) if kind == "count" and isinstance(c, float) else c for c, kind in cells),))


def _shared_tables(plans: Sequence[Bound], trees: Sequence[Tree], warehouse: Warehouse) -> dict[str, Tree]:
    """For each table, the rows and columns that any of the plans can use."""
    if any(events.atlas for d, _ in plans for events in find(d, Events)):
        return {}  # these also read source concepts and the visits of records, which no selector lists
    used = {column.name for tree in trees for column in tree.find_all(exp.Column)} | {"person_id"}
    read = {table.name for tree in trees for table in tree.find_all(exp.Table)}

    def narrowed(table: str) -> Tree:
        return exp.select(*(column for column in warehouse.tables[table] if column in used)).from_(table)

    by_table: dict[str, list[Selector]] = {}
    for _, binding in plans:
        for selector in (s for selectors in binding.selectors.values() for s in selectors):
            by_table.setdefault(selector.table.name, []).append(selector)
    if any(reads_all_visits(w, events) for d, _ in plans for events in find(d, Events) for w in events.windows):
        by_table.pop("visit_occurrence", None)
    shared = {}
    for table, selectors in by_table.items():
        if table in read and all(selector.column for selector in selectors):
            shared[table] = where(narrowed(table), matching(selectors))
    # Where every plan requires a record, only the patients who have one can matter.
    required = [required_records(lowered(d).cohort)[:1] for d, _ in plans]
    tables = {
        selector.table.name
        for first, (_, binding) in zip(required, plans, strict=True)
        for events in first
        for topic in events.topics
        for selector in binding.selectors.get(topic, ())
    }
    stored = all(first and all(topic.domain != "cohort" for topic in first[0].topics) for first in required)
    if stored and len(tables) == 1 and tables <= set(shared):
        for table in sorted(read & {"person", "observation_period"}):
            shared[table] = where(narrowed(table), sql(f"person_id IN (SELECT person_id FROM shared_{min(tables)})"))
    return shared
