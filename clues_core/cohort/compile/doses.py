"""The prescribed daily dose of a record, by OMOP's convention: quantity times strength, over the days of supply."""

from collections import defaultdict
from collections.abc import Iterable

from sqlglot import exp

from clues_core.cohort.compile.trees import Tree, among, sql

# Most engines sort NaN above every number.
HAS_QUANTITY, HAS_SUPPLY = "quantity > 0 AND quantity < 1e9", "days_supply > 0"


def daily_dose(strengths: Iterable[tuple[int, float]], scale: int = 1) -> Tree:
    """Null where it cannot be told. It is rounded, so that a dose on a limit stays on it."""
    products, strength = defaultdict(list), exp.Case()
    for product, mg in sorted(strengths):
        products[mg].append(product)
    for mg, ids in sorted(products.items()):
        strength = strength.when(among(sql("drug_concept_id"), ids), exp.convert(round(mg * scale, 9)))
    dose = "ROUND(CAST(quantity AS DOUBLE) * :strength / days_supply, 6)"
    return sql(f"CASE WHEN {HAS_QUANTITY} AND {HAS_SUPPLY} THEN CAST({dose} AS DOUBLE) END", strength=strength)
