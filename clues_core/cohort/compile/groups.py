"""Groups side by side: each group's own query, under its name."""

from itertools import count
from typing import cast

from sqlglot import exp

from clues_core.cohort.compile import query
from clues_core.cohort.compile.trees import Tree, sql
from clues_core.cohort.sources import Binding
from clues_core.records.definition import GROUP_COLUMN, Definition, Survival, Top


def compile_definition(definition: Definition, binding: Binding) -> exp.Query:
    """With groups, the first column names the group, and the groups keep their order."""
    if not definition.groups:
        return query.compile_definition(definition, binding)
    steps, rows = _SharedSteps(), []
    for place, arm in enumerate(definition.arms(), 1):
        tree: Tree = query.compile_definition(arm, binding)
        names = tree.named_selects
        own = steps.take(tree, f"group_{place}")
        lead = f":place AS place, :name AS {GROUP_COLUMN}"
        rows.append(sql(f"SELECT {lead}, {', '.join(names)} FROM {own}", place=place, name=arm.cohort.name))
    together = steps.add("all_groups", exp.union(*rows, distinct=False, copy=False))
    order = ", ".join(["place", *_order(definition, names)])
    return steps.finish(sql(f"SELECT {GROUP_COLUMN}, {', '.join(names)} FROM {together} ORDER BY {order}"))


def shared_patients(counts: Definition, binding: Binding) -> exp.Query:
    """Above 0 if a patient is in more than one group. It takes a plain count of patients."""
    steps, rows = _SharedSteps(), []
    for place, arm in enumerate(counts.arms(), 1):
        tree: Tree = query.compile_definition(arm, binding)
        members = tree.select("p.person_id", append=False, copy=False).distinct(copy=False)
        rows.append(sql(f"SELECT person_id FROM {steps.take(members, f'group_{place}')}"))
    together = steps.add("all_groups", exp.union(*rows, distinct=False, copy=False))
    return steps.finish(sql(f"SELECT COUNT(*) - COUNT(DISTINCT person_id) AS repeats FROM {together}"))


def patients_apart(first: Tree, second: Tree) -> exp.Query:
    """Of two cohort tables: the patients only in the first, those only in the second, and those whose rows differ."""
    steps, keys = _SharedSteps(), "subject_id, cohort_start_date, cohort_end_date"
    sides = [
        sql(f"SELECT {keys}, {own} AS in_first, {1 - own} AS in_second FROM {steps.take(tree, title)}")
        for own, tree, title in ((1, first, "first_cohort"), (0, second, "second_cohort"))
    ]
    flags = "MAX(in_first) AS in_first, MAX(in_second) AS in_second"
    both = steps.add("both_cohorts", exp.union(*sides, distinct=False, copy=False))
    rows = steps.add("each_stay", sql(f"SELECT subject_id, {flags} FROM {both} GROUP BY {keys}"))
    each = sql(f"SELECT {flags}, MIN(in_first * in_second) AS alike FROM {rows} GROUP BY subject_id")
    return steps.finish(
        sql(
            "SELECT SUM(1 - in_second) AS lost, SUM(1 - in_first) AS gained, "
            f"SUM(in_first * in_second - alike) AS moved FROM {steps.add('each_patient', each)}"
        )
    )


def _order(definition: Definition, names: list[str]) -> list[str]:
    measure = definition.measure
    if isinstance(measure, Top):
        return ["patients DESC", names[0]]
    labels = names[: len(definition.strata) + (isinstance(measure, Survival) and "years_after" in names)]
    # As text, 100-109 would come before 20-29.
    return [f"LENGTH({name}), {name}" if name == "age_group" else name for name in labels]


class _SharedSteps:
    """The steps of several queries in one list, since not every engine lets WITH nest. Equal steps are kept once."""

    def __init__(self) -> None:
        self._steps: dict[str, Tree] = {}
        self._by_text: dict[str, str] = {}

    def take(self, tree: Tree, title: str) -> str:
        """The name of the step that holds the query's result."""
        own, renamed = list(tree.ctes), dict[str, str]()
        tree.set("with_", None)
        if not tree.args.get("limit"):
            tree.set("order", None)
        for name, step in [*((cte.alias, cte.this) for cte in own), (title, tree)]:
            qualifiers = {column.table for column in step.find_all(exp.Column)}
            for table in step.find_all(exp.Table):
                if (new := renamed.get(table.name, table.name)) != table.name:
                    if table.name in qualifiers and not table.alias:
                        table.set("alias", exp.TableAlias(this=table.this.copy()))
                    table.set("this", exp.to_identifier(new))
            renamed[name] = self.add(name, step)
        return renamed[title]

    def add(self, title: str, step: Tree) -> str:
        if (text := step.sql("duckdb")) not in self._by_text:
            names = (title if number == 1 else f"{title}_{number}" for number in count(1))
            self._by_text[text] = name = next(name for name in names if name not in self._steps)
            self._steps[name] = step
        return self._by_text[text]

    def finish(self, result: Tree) -> exp.Query:
        steps = [exp.CTE(this=step, alias=exp.TableAlias(this=exp.to_identifier(n))) for n, step in self._steps.items()]
        result.set("with_", exp.With(expressions=steps))
        return cast(exp.Query, result)
