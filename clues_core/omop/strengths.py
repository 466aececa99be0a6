"""How many milligrams of a drug a product holds: by `drug_strength`, or else by the product's name."""

import operator
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlglot import exp

from clues_core.cohort.compile.trees import among, sql, where
from clues_core.errors import Declined
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.profile import Profile
from clues_core.records import Notice, Term
from clues_core.records.definition import Threshold

_MILLIGRAM = 8576
# An amount, and not one per millilitre, hour or puff.
_AMOUNT = re.compile(r"(?<![\d.,])(\d+(?:\.\d+)?) ?mg\b(?!\s*/\s*(ml|hr|actuat|mg|g|\d))")
_PASSES = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def strengths_of(term: Term, recorded: Sequence[int], vocabulary: Vocabulary, profile: Profile) -> dict[int, float]:
    """For those of the recorded products that state one. Of a combination, it is the named ingredient's."""
    stated: dict[int, set[float]] = defaultdict(set)
    if profile.has("drug_strength", "amount_value", "amount_unit_concept_id") and recorded:
        query = sql(
            "SELECT drug_concept_id, ingredient_concept_id, amount_value FROM drug_strength "
            f"WHERE amount_unit_concept_id = {_MILLIGRAM} AND amount_value > 0"
        )
        own = set(term.concept_ids)
        for product, ingredient, amount in vocabulary.warehouse.lookup(
            where(query, among(exp.column("drug_concept_id"), recorded))
        ):
            if int(ingredient) in own:
                stated[int(product)].add(float(amount))
    for product, name in vocabulary.names([i for i in recorded if i not in stated]).items():
        parts = name.lower().split(" / ")
        named = [part for part in parts if len(parts) == 1 or any(c.name.lower() in part for c in term.concepts)]
        stated[product] = {float(found[1]) for part in named for found in _AMOUNT.finditer(part)}
    return {product: amounts.pop() for product, amounts in stated.items() if len(amounts) == 1}


def checked_strengths(term: Term, known: Mapping[int, float], names: Mapping[int, str]) -> list[Notice]:
    """`names` are those of the recorded products that state no strength."""
    if not known:
        raise Declined(
            f"No record of {term.text} in this database states a strength in mg, in drug_strength or in the "
            "product's name, so its dose cannot be told."
        )
    message = f"A dose of {term.text} is the strength of the product, not the amount taken in a day."
    notices = [Notice(code="strength", message=message, note=True)]
    if names:
        listed = "; ".join(sorted(names.values())[:5])
        message = f"Some records of {term.text} state no strength in mg, and are not counted: {listed}."
        notices.append(Notice(code="unknown-strength", message=message))
    return notices


def of_strength(term: Term, known: Mapping[int, float], limit: Threshold) -> tuple[int, ...]:
    kept = sorted(i for i, mg in known.items() if all(_PASSES[op](round(mg, 9), n) for op, n in limit.limits))
    if not kept:
        amounts = ", ".join(f"{mg:g}" for mg in sorted(set(known.values())))
        raise Declined(f"No recorded product of {term.text} has that strength. This database has it at {amounts} mg.")
    return tuple(kept)
