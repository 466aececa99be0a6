"""Whether a drug's records tell its daily dose, and how many do not."""

from collections.abc import Collection

from clues_core.cohort.compile.doses import HAS_QUANTITY, HAS_SUPPLY
from clues_core.cohort.compile.trees import among, sql, where
from clues_core.errors import Declined
from clues_core.omop.concepts import Vocabulary
from clues_core.omop.drug_kin import ingredients
from clues_core.omop.profile import Profile
from clues_core.records import Notice, Term


def checked_doses(
    term: Term, recorded: Collection[int], known: Collection[int], vocabulary: Vocabulary, profile: Profile
) -> list[Notice]:
    """Of the `recorded` products, those that are `known` state a strength."""
    if len(ingredients(vocabulary, term.concept_ids)) > 1:
        raise Declined(f"“{term.text}” holds several drugs, whose milligrams are not alike. Ask for the dose of one.")
    needs = {
        "a quantity": sql(HAS_QUANTITY if profile.has("drug_exposure", "quantity") else "1 = 0"),
        "its days of supply": sql(HAS_SUPPLY if profile.has("drug_exposure", "days_supply") else "1 = 0"),
        "a strength in mg": among(sql("drug_concept_id"), sorted(known)),
    }
    tests = [*needs.values(), sql(":a AND :b AND :c", **dict(zip("abc", needs.values(), strict=True)))]
    query = sql("SELECT COUNT(*) FROM drug_exposure")
    query = query.select(*(sql("COUNT(CASE WHEN :test THEN 1 END)", test=test) for test in tests))
    ((every, *having, told),) = vocabulary.warehouse.lookup(
        where(query, among(sql("drug_concept_id"), sorted(recorded)))
    )
    if not told:
        lacking = " or ".join(need for need, count in zip(needs, having, strict=True) if not count) or "all three"
        raise Declined(
            f"The daily dose of {term.text} cannot be told in this database. It is the quantity times the strength, "
            f"over the days of supply, and no record of it states {lacking}."
        )
    message = (
        f"Some records of {term.text} lack a quantity, days of supply or a strength in mg, so their daily dose cannot "
        f"be told. They are in no statistic of it and meet no limit on it: "
        f"{vocabulary.patients.said(int(every - told), 'record')} in the whole database."
    )
    return [Notice(code="unknown-dose", message=message)] if told < every else []
