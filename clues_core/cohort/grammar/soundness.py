"""What only the grammar can leave wrong in a plan. A definition checks the rest."""

from collections.abc import Iterator

from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.grammar.unread import Undated
from clues_core.cohort.plan import Plan, required_records
from clues_core.errors import Declined
from clues_core.records.definition import Anchor, Events, Has, Rate, Risk, Share, Topic, conjuncts, find


def check(plan: Plan, *, of_a_question: bool) -> None:
    if any(find(plan, Reference)):
        raise Declined("It is unclear which record a date refers to. Name it, as in “after their first stroke”.")
    if of_a_question and (fault := next(_never_meant(plan), None)):
        raise Undated(fault)


def _never_meant(plan: Plan) -> Iterator[str]:
    """Plans that would run and give a plausible number, but come of a misreading far more often than of a wish."""
    measure, required = plan.measure, required_records(plan.cohort)
    named = {topic.domain for events in required for topic in events.topics if topic.name}
    for anchor in find(plan, Anchor):
        if anchor.which == "first" and anchor.events in [Events((Topic(domain),)) for domain in named]:
            yield "A date would be that of the patient's first record of any kind. Name the term that it is of."
    outcome = measure.events if isinstance(measure, Rate) else measure.outcome if isinstance(measure, Risk) else None
    for events in required if outcome else ():
        start = getattr(measure, "start", None)
        later = any(w.anchor == start and w.days and (w.days.low or 0) > 0 for w in events.windows)
        if outcome and later and events.topics == outcome.topics:
            yield "Everyone in this cohort would have the outcome. Name it once, as in “the rate of a second stroke”."
    if (
        isinstance(measure, Share)
        and isinstance(measure.numerator, Has)
        and measure.numerator in conjuncts(plan.cohort)
    ):
        yield "It is unclear whom the percentage is out of. Say “Among patients with …, what percentage had …”."
