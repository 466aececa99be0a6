"""What only the grammar can leave wrong in a plan. A definition checks the rest."""

from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.plan import Plan
from clues_core.errors import Declined
from clues_core.records.definition import find


def check(plan: Plan) -> None:
    if any(find(plan, Reference)):
        raise Declined("It is unclear which record a date refers to. Name it, as in “after their first stroke”.")
