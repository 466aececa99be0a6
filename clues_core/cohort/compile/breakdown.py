"""Breakdowns: a key on each row, and the label that the answer shows for it."""

from dataclasses import dataclass

from sqlglot import exp

from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.trees import Tree, among, sql
from clues_core.cohort.sources import TRAITS
from clues_core.records.definition import Anchor, Stratum

_NAMES = {"age": "age_group", "year": "calendar_year", "month": "calendar_month", "birth-year": "birth_year",
          "concept": "concept_name", "duration": "duration_days", "follow-up": "follow_up_years",
          "years-since": "years_after", "quarter": "calendar_quarter",
          "month-of-year": "month_of_any_year"}  # fmt: skip


@dataclass(frozen=True)
class Key:
    name: str
    value: Tree  # on a cohort row
    label: Tree  # on the grouped rows, where the key is a column


def keys(cohort: Selection, groups: tuple[Stratum, ...]) -> list[Key]:
    found = []
    for group in groups:
        name = "age" if group.by == "age" and group.width == 1 else _NAMES.get(group.by, group.by)
        if group.by == "age" and group.width > 1:
            # The key stays a number, so that 100-109 sorts after 20-29.
            band = sql(
                "CAST(FLOOR(:age / :w) * :n AS INT)", age=cohort.age(group.at), w=float(group.width), n=group.width
            )
            label = sql("CAST(age_from AS TEXT) || '-' || CAST(age_from + :n AS TEXT)", n=group.width - 1)
            found.append(Key("age_from", band, label.as_(name)))
        else:
            found.append(Key(name, _value(cohort, group), exp.column(name)))
    return found


def _value(cohort: Selection, group: Stratum) -> Tree:
    if group.by in TRAITS:
        column, values = TRAITS[group.by]
        case = exp.case()
        for value in values:
            case = case.when(
                among(sql(f"p.{column}"), cohort.trait_ids(group.by, value)), exp.convert(value.replace("_", " "))
            )
        return case.else_(exp.convert("other or unknown"))
    if group.by == "birth-year":
        return sql("p.year_of_birth")
    if group.by == "age":
        return cohort.age(group.at)
    if not isinstance(group.at, Anchor):
        return sql(f"y.{_NAMES[group.by]}") if group.by in ("quarter", "month") else cohort.year
    e = cohort.at(group.at)
    match group.by:
        case "year":
            return sql(f"YEAR({e}.start_date)")
        case "quarter":
            day = f"{e}.start_date"
            return sql(f"SUBSTRING(CAST({day} AS TEXT), 1, 4) || '-Q' || CAST(EXTRACT(QUARTER FROM {day}) AS TEXT)")
        case "month":
            return sql(f"SUBSTRING(CAST({e}.start_date AS TEXT), 1, 7)")
        case "month-of-year":
            return sql(f"SUBSTRING(CAST({e}.start_date AS TEXT), 6, 2)")
        case "setting":
            own = f"w.person_id = {e}.person_id AND w.visit_occurrence_id = {e}.visit_id"
            cohort.join("visit_occurrence", "w", own, "left")
            cohort.join("concept", "k", "k.concept_id = w.visit_concept_id AND k.concept_id <> 0", "left")
            return sql("COALESCE(k.concept_name, 'unknown or no visit')")
        case "duration":
            return sql(f"DATE_DIFF('day', {e}.start_date, {e}.end_date)")
        case "follow-up":
            o = cohort.observation_around(group.at, until_death=True)
            return sql(f"CAST(FLOOR(DATE_DIFF('day', {e}.start_date, {o}.observation_period_end_date) / 365.0) AS INT)")
        case "concept":
            cohort.join("concept", "c", f"c.concept_id = {e}.concept_id", "left")
            return sql(
                f"COALESCE(c.concept_name || ' (' || c.concept_code || ')', 'concept ' || CAST({e}.concept_id AS TEXT))"
            )
    cohort.join("provider", "v", f"v.provider_id = {e}.provider_id", "left")
    cohort.join("concept", "s", "s.concept_id = v.specialty_concept_id AND s.concept_id <> 0", "left")
    return sql("COALESCE(s.concept_name, 'unknown')")


def grouped(source: str, by: list[Key], *figures: Tree) -> Tree:
    return shown(source, by, *figures).group_by(*(key.name for key in by), copy=False)


def shown(source: str, by: list[Key], *figures: Tree) -> Tree:
    query = exp.select(*(key.label for key in by), *figures).from_(source)
    return query.order_by(*(key.name for key in by), copy=False) if by else query


def columns(by: list[Key]) -> list[Tree]:
    return [exp.alias_(key.value, key.name) for key in by]
