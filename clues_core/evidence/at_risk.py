"""The last steps of attrition: from a cohort to those who are followed."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from clues_core.cohort.compile import compile_definition
from clues_core.cohort.compile.entries import is_yearly
from clues_core.cohort.compile.trees import Tree, sql
from clues_core.cohort.describe import Describer
from clues_core.cohort.sources import Binding
from clues_core.records.definition import (
    DEATH,
    AnnualPrevalence,
    Definition,
    Rate,
    Risk,
    Rule,
    Survival,
    all_of,
    conjuncts,
)

# By a column of the step that has a row for each patient who may be followed: those who are.
_FOLLOWED = {"days_at_risk": "days_at_risk > 0 OR happened > 0", "days_followed": "1 = 1", "case_id": "1 = 1"}


def ageless(rule: Rule) -> list[Rule]:
    """Without an age in each calendar year, which limits a patient's time and not who they are."""
    kept = [item for item in conjuncts(rule.criterion) if not is_yearly(item)]
    return [replace(rule, criterion=all_of(*kept))] if kept else []


def follow_up_steps(whole: Definition) -> Iterator[tuple[str, Definition]]:
    """Each adds one limit on the time that counts, and the last is the definition itself."""
    measure, cohort, words = whole.measure, whole.cohort, Describer()
    total = whole.model_copy(update={"strata": (), "change": False})
    if isinstance(measure, Survival | Risk):
        by = f", by {cohort.exit.period.end}" if cohort.exit and cohort.exit.period and cohort.exit.period.end else ""
        yield f"… who are still observed when follow-up starts{by}", total
    if not isinstance(measure, Rate | AnnualPrevalence):
        return
    rules = tuple(kept for rule in cohort.rules for kept in ageless(rule))
    loose = replace(measure, recurrent=True, look_back=0, until=()) if isinstance(measure, Rate) else measure
    step = total.model_copy(update={"cohort": replace(cohort, rules=rules), "measure": loose})
    when = " on that day of some year" * (isinstance(measure, AnnualPrevalence) and bool(measure.day))
    when += " in the period" * bool(measure.period) + " once follow-up starts" * bool(measure.start)
    yield f"… who are under observation{when}", step
    for rule in cohort.rules:
        if ages := [item for item in conjuncts(rule.criterion) if is_yearly(item)]:
            rules += tuple(map(Rule, ages))
            step = step.model_copy(update={"cohort": replace(cohort, rules=rules)})
            aged = " and ".join(words.criterion(age) for age in ages).replace("in each calendar", "in an observed")
            yield rule.name or f"… who {aged}", step
    if not (isinstance(measure, Rate) and isinstance(loose, Rate)):
        return
    if measure.look_back:
        step = step.model_copy(update={"measure": replace(loose, look_back=measure.look_back)})
        yield f"… with time left after their first {measure.look_back:,} days of observation", step
    if measure.until:
        step = step.model_copy(update={"measure": replace(measure, recurrent=True)})
        yield f"… who had no earlier {' or '.join(map(words.events, measure.until))}", step
    if not measure.recurrent and measure.events.topics != (DEATH,):
        yield f"… who have no earlier {words.events(measure.events)}", total


def count_followed(definition: Definition, binding: Binding) -> Tree:
    """The definition's own query, cut off at its patients, so that the count cannot drift from the answer."""
    steps = compile_definition(definition, binding).ctes
    at, test = next(
        (at, test)
        for column, test in _FOLLOWED.items()
        for at, step in enumerate(steps)
        if {"person_id", column} <= set(step.this.named_selects)
    )
    query = sql(f"SELECT COUNT(DISTINCT person_id) AS patients FROM {steps[at].alias} WHERE {test}")
    query.set("with_", exp.With(expressions=steps[: at + 1]))
    return query
