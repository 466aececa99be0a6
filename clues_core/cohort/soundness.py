"""Which combinations of blocks have a sound meaning."""

from clues_core.cohort.grammar.events import Reference
from clues_core.cohort.plan import Plan
from clues_core.errors import Declined
from clues_core.records.definition import (
    EVERYONE,
    Age,
    Anchor,
    AnnualPrevalence,
    Brands,
    Has,
    Measure,
    Range,
    Rate,
    Share,
    Survival,
    Top,
    Window,
    conjuncts,
    find,
)

_PERSONAL = ("sex", "race", "ethnicity", "birth-year")


def check(plan: Plan) -> None:
    """Declines the combinations that have no sound meaning."""
    measure, kinds = plan.measure, [g.by for g in plan.strata]
    yearly = isinstance(measure, Rate | AnnualPrevalence)
    if any(find(plan, Reference)):
        raise Declined("It is unclear which record a date refers to. Name it, as in “after their first stroke”.")
    if len(set(kinds)) < len(kinds) or len(kinds) > 4:
        raise Declined("Break the answer down by at most four different things.")
    if isinstance(measure, Top | Brands) and (kinds or (isinstance(measure, Brands) and plan.cohort != EVERYONE)):
        raise Declined("A list of concepts cannot be broken down. Ask once for each group.")
    if yearly and any(kind not in (*_PERSONAL, "age", "year") for kind in kinds):
        raise Declined("A rate can be broken down by year, age, sex, race and ethnicity only.")
    if plan.change and (isinstance(measure, Survival) or "month" in kinds):
        raise Declined("The change from year to year needs a count, share, rate or statistic for each year.")
    dated = [a for a in find(plan, Age) if a.at == "yearly"]
    if (dated or any(g.at == "yearly" for g in plan.strata)) and not (
        yearly and all(a in conjuncts(plan.cohort) for a in dated)
    ):
        raise Declined(
            "An age in each year must hold for the whole population of a rate. Say on which date it is taken."
        )
    starts = [getattr(measure, name, None) for name in ("at", "start")]
    if isinstance(measure, Survival | Rate) and any(
        isinstance(a, Anchor) and a.which == "any" for a in (*starts, *(g.at for g in plan.strata))
    ):
        raise Declined("Follow-up starts at one record for each patient. Ask for their first.")
    if "years-since" in kinds and follow_up_window(measure) is None:
        raise Declined("“By year after diagnosis” needs a share with a window, as in “within 5 years after diagnosis”.")


def follow_up_window(measure: Measure) -> Window | None:
    """The window of a share that can be cut into years of follow-up."""
    if isinstance(measure, Share) and isinstance(measure.numerator, Has) and measure.numerator.count == Range(1):
        windows = measure.numerator.events.windows
        window = windows[0].days if len(windows) == 1 and windows[0].anchor.which != "any" else None
        if window and window.low is not None and window.low >= 0 and window.high:
            return windows[0]
    return None
