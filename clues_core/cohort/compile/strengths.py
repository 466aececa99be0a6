"""The patients at each strength of a drug."""

from collections import defaultdict

from sqlglot import exp

from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.trees import Tree, among, sql, where
from clues_core.cohort.plan import Plan
from clues_core.records.definition import Anchor, Top


def top_strengths(cohort: Selection, plan: Plan, measure: Top) -> Tree:
    e = cohort.at(Anchor(measure.events, "any"), frozenset({"concept_id"}))
    cohort.require(plan.cohort)
    strengths = cohort.records.binding.strengths
    products, label = defaultdict(list), exp.Case()
    for product, mg in sorted(strengths.items()):
        products[mg].append(product)
    for mg, ids in sorted(products.items()):
        label = label.when(among(sql(f"{e}.concept_id"), ids), exp.Literal.string(f"{mg:g} mg"))
    query = where(cohort.query, among(sql(f"{e}.concept_id"), sorted(strengths)))
    step = cohort.records.steps.add("strengths", query.select("p.person_id", label.as_("strength"), append=False))
    return sql(
        f"SELECT strength, COUNT(DISTINCT person_id) AS patients FROM {step} GROUP BY strength "
        "ORDER BY patients DESC, strength LIMIT :n",
        n=measure.limit,
    )
