"""What a plan has although nobody said it, and one form for one meaning."""

from dataclasses import replace

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.people import UNDATED
from clues_core.cohort.plan import normal
from clues_core.records.definition import (
    CALENDAR,
    Age,
    Alive,
    Anchor,
    Events,
    Observed,
    Rate,
    Stratum,
    Summary,
    Trait,
    all_of,
    conjuncts,
    find,
    rewrite,
)


def trend_by_year(d: Draft, _: Choices) -> Draft:
    dated = ("year",) if d.change else CALENDAR
    if not (d.change or d.trend) or any(stratum.by in dated for stratum in d.strata):
        return d
    return replace(d, strata=(*d.strata, Stratum("year", UNDATED)))


def mean_by_default(d: Draft, _: Choices) -> Draft:
    return d.with_measure(statistics=("mean",)) if isinstance(d.measure, Summary) and not d.measure.statistics else d


def decide_observation(d: Draft, choices: Choices) -> Draft:
    if d.observed_only is not None or isinstance(d.measure, Rate) or not any(find(d.plan, Events)):
        return d
    return replace(d, observed_only=choices.pick("observation") == "yes")


def normal_anchors(d: Draft, _: Choices) -> Draft:
    measure, cohort, strata = rewrite((d.measure, d.cohort, d.strata), lambda p: normal(p) if type(p) is Anchor else p)
    return replace(d, measure=measure, cohort=cohort, strata=strata)


def order_criteria(d: Draft, _: Choices) -> Draft:
    """An age or an observation time reads best after the record that dates it."""
    ordered = sorted(
        conjuncts(d.cohort),
        key=lambda c: isinstance(c, Age | Observed) + 2 * isinstance(c, Alive) - isinstance(c, Trait),
    )
    return replace(d, cohort=all_of(*ordered))
