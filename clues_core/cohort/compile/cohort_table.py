"""A definition's cohort as the rows of a cohort table."""

from sqlglot import exp

from clues_core.cohort.compile.entries import STAYS, add_cohorts
from clues_core.cohort.compile.records import END, Records
from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.trees import sql
from clues_core.cohort.entry import simplified
from clues_core.cohort.sources import Binding
from clues_core.errors import Declined
from clues_core.records.definition import Age, Definition, find


def cohort_select(definition: Definition, binding: Binding) -> exp.Query:
    """subject_id, cohort_start_date and cohort_end_date of each stay. Without an entry, each observed period."""
    require_one_cohort(definition)
    records = Records(binding, observed_only=definition.observed_only, as_recorded=definition.periods_as_recorded)
    add_cohorts(records, definition)
    if definition.cohort.entry:
        stays = records.of(STAYS, END)
    else:
        rows = Selection(records)
        rows.require(simplified(definition.cohort.criterion))
        members = records.steps.add("members", rows.select(sql("p.person_id")))
        periods = sql(
            "SELECT person_id, CAST(observation_period_start_date AS DATE) AS start_date, "
            f"CAST(observation_period_end_date AS DATE) AS end_date FROM {records.person_time()} "
            f"WHERE person_id IN (SELECT person_id FROM {members})"
        )
        stays = records.steps.add("observed_members", periods)
    columns = "person_id AS subject_id, start_date AS cohort_start_date, end_date AS cohort_end_date"
    query: exp.Query = records.steps.finish(sql(f"SELECT {columns} FROM {stays}"))
    return query


def require_one_cohort(definition: Definition) -> None:
    if definition.groups:
        raise Declined("This definition has several groups, each with a cohort of its own. Take one of them.")
    if any(age.at == "yearly" for age in find(definition.cohort, Age)):
        raise Declined("An age in each calendar year limits a rate's time, so a cohort table cannot hold it.")
