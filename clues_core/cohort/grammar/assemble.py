"""From the sketch of a question to its plan, in small passes."""

from collections.abc import Callable
from dataclasses import replace
from datetime import date

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.passes import (
    ages,
    anchors,
    dates,
    denominators,
    drug_use,
    form,
    index,
    limits,
    named_twice,
    one_day,
    own_anchor,
    scope,
    settings,
    shares,
    states,
    stays,
    time_at_risk,
)
from clues_core.cohort.grammar.passes.draft import Draft
from clues_core.cohort.grammar.sketch import Sketch
from clues_core.cohort.grammar.soundness import check
from clues_core.cohort.plan import Plan
from clues_core.cohort.rule_names import line

# The order is also that of the decisions, and so of a question's rival readings.
PASSES: tuple[Callable[[Draft, Choices], Draft], ...] = (
    ages.merge_ages,
    anchors.own_last_value,
    form.trend_by_year,
    drug_use.users_who_stop,
    form.mean_by_default,
    settings.first_entry,
    stays.first_such_stay,
    named_twice.these_stays,
    named_twice.that_long,
    named_twice.that_value,
    stays.stay_for_procedure,
    stays.require_stay,
    stays.own_stay,
    states.diagnosed_then,
    index.repeat_of_dated,
    index.require_start,
    index.require_dated_age,
    stays.stays_for,
    index.first_use_listed,
    index.no_prior_outcome,
    states.history_before_each,
    index.settle_history,
    time_at_risk.no_present_tense,
    # Each loose limit goes to the first of these that can take it.
    limits.place_washout,
    limits.washout_as_ruled_out,
    drug_use.time_to_stop,
    one_day.share_on_a_day,
    one_day.as_on_that_day,
    time_at_risk.risk_once_qualified,
    shares.join_horizon,
    shares.prevalence_on_a_day,
    shares.share_in_each_interval,
    shares.per_people,
    shares.share_of_starts,
    limits.rate_in_its_year,
    shares.annual_prevalence,
    shares.risk_from_entry,
    shares.undated_prevalence,
    shares.dated_prevalence,
    time_at_risk.stated_time,
    limits.ages_at_risk,
    limits.limit_rate,
    limits.limit_measure,
    limits.limit_cohort,
    scope.taken_then,
    one_day.state_on_the_day,
    states.lasting_into_period,
    denominators.observed_in_period,
    denominators.known_when_counted,
    denominators.per_user,
    denominators.present_for_records,
    states.known_at_that_age,
    states.prior_to_each,
    denominators.aged_when_observed,
    index.known_by_index,
    index.observed_before_index,
    stays.discharge_of_index,
    drug_use.count_from_start,
    drug_use.other_drugs,
    # Each reference becomes a record.
    anchors.settle_windows,
    stays.return_after_discharge,
    own_anchor.not_its_own_anchor,
    settings.switch_within,
    drug_use.not_its_own_past,
    drug_use.persist,
    anchors.none_at_all,
    anchors.presuppose,
    dates.date_numerator,
    dates.age_at_each_stay,
    dates.find_datable_records,
    dates.date_strata,
    dates.take_age_at_row,
    dates.date_cohort,
    named_twice.such_a_record,
    dates.date_age_groups,
    dates.date_measure,
    dates.require_dating_records,
    dates.limit_row_by_age,
    drug_use.first_as_new,
    # What a study would add.
    settings.declared_index,
    settings.discharged_alive,
    settings.same_day,
    settings.without_day_0,
    settings.start_of_time,
    settings.estimator,
    settings.unit,
    time_at_risk.no_earlier_cases,
    time_at_risk.develops_once,
    time_at_risk.risk_estimate,
    settings.estimated,
    time_at_risk.start_when_qualified,
    time_at_risk.end_of_time,
    settings.until_the_outcome,
    settings.censored,
    time_at_risk.from_that_day,
    settings.repeats,
    time_at_risk.episodes,
    settings.first_outcome,
    time_at_risk.lasting,
    denominators.living,
    denominators.one_sex,
    denominators.newly_diagnosed,
    drug_use.starting_dose,
    drug_use.class_washout,
    # One form for one meaning.
    form.decide_observation,
    form.normal_anchors,
    form.order_criteria,
)


def assemble(sketch: Sketch, choices: Choices, today: date) -> Plan:
    draft = Draft.of(sketch, today)
    for step in PASSES:
        draft = step(draft, choices)
    check(draft.plan, choices.facts)
    return replace(draft.plan, lines=tuple(line(*item) for item in sketch.lines))
