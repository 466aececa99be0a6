"""One query for a whole definition. A result has the labels first, then the answer, then the figures behind it."""

from sqlglot import exp

from clues_core.cohort.compile import breakdown, curves, person_time, quantities
from clues_core.cohort.compile.entries import STAYS, add_cohorts, lowered
from clues_core.cohort.compile.intervals import completed, constants
from clues_core.cohort.compile.members import in_concepts
from clues_core.cohort.compile.per_entry import index_columns
from clues_core.cohort.compile.record_counts import by_ingredient
from clues_core.cohort.compile.records import END, NONE, Columns, Records, listed
from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.strengths import top_strengths
from clues_core.cohort.compile.trees import Tree, sql, where
from clues_core.cohort.plan import Plan
from clues_core.cohort.sources import Binding
from clues_core.records.definition import (
    ENTRIES,
    Anchor,
    AnnualPrevalence,
    Brands,
    Cohort,
    CountEntries,
    CountRecords,
    Definition,
    Events,
    Has,
    Index,
    Rate,
    Risk,
    Share,
    Stratum,
    Summary,
    Survival,
    Top,
    Topic,
    find,
)


def compile_definition(definition: Definition, binding: Binding) -> exp.Query:
    plan = lowered(definition)
    records = Records(binding, observed_only=plan.observed_only, as_recorded=plan.periods_as_recorded)
    add_cohorts(records, definition)
    followed = definition.cohort.exit and isinstance(plan.measure, Rate | Risk | Survival)
    stays = records.of(STAYS, END) if followed else None
    cohort, measure = Selection(records, plan.strata), plan.measure
    match measure:
        case Share():
            query = _share(cohort, plan, measure)
        case Summary():
            query = quantities.summary(cohort, plan, measure)
        case AnnualPrevalence(tally="records" | "patients"):
            query = person_time.per_people(cohort, plan, measure)
        case AnnualPrevalence():
            query = person_time.annual_prevalence(cohort, plan, measure)
        case Rate():
            query = person_time.rate(cohort, plan, measure, stays)
        case Survival():
            query = curves.survival(cohort, plan, measure, stays)
        case Risk():
            query = curves.risk(cohort, plan, measure, stays)
        case Top(strengths=True):
            query = top_strengths(cohort, plan, measure)
        case Top():
            query = _top(cohort, plan, measure, definition.cohort)
        case Brands(topic):
            query = sql(
                "SELECT concept_name AS branded_drug FROM concept WHERE concept_class_id LIKE 'Branded%' ORDER BY 1"
            )
            query = where(query, in_concepts("concept_id", binding, [topic]))
        case CountEntries():
            query = _count_entries(cohort, plan)
        case _:
            query = _count(cohort, plan)
    query = completed(records, query, definition)
    finished: exp.Query = records.steps.finish(_with_change(records, query, plan.strata) if plan.change else query)
    return finished


def _count(cohort: Selection, plan: Plan) -> Tree:
    of_records = isinstance(plan.measure, CountRecords)
    if isinstance(plan.measure, CountRecords):
        events = plan.measure.events
        cohort.at(Anchor(events, "any"))
    by = breakdown.keys(cohort, plan.strata)
    cohort.require(plan.cohort)
    person = "person_id" if by else "p.person_id"
    count = (
        "COUNT(*) AS records"
        if of_records
        else f"COUNT(DISTINCT {person}) AS patients"
        if cohort.repeats
        else "COUNT(*) AS patients"
    )
    if not by:
        return cohort.select(sql(count))
    rows = cohort.records.steps.add("cohort_rows", cohort.select(sql("p.person_id"), *breakdown.columns(by)))
    return breakdown.grouped(rows, by, sql(count))


def _count_entries(cohort: Selection, plan: Plan) -> Tree:
    cohort.at(Anchor(STAYS, "any"))
    by = breakdown.keys(cohort, plan.strata)
    rows = cohort.records.steps.add("cohort_rows", cohort.select(sql("p.person_id"), *breakdown.columns(by)))
    return breakdown.grouped(rows, by, sql("COUNT(DISTINCT person_id) AS patients"), sql("COUNT(*) AS entries"))


def _share(cohort: Selection, plan: Plan, measure: Share) -> Tree:
    steps = cohort.records.steps
    timing = measure.follow_up
    each = Anchor(ENTRIES, "any")
    if any(find(measure, Index)):
        cohort.enter(each, index_columns(measure.numerator))
    entered = [sql(f"{cohort.at(each)}.start_date AS entry_date")] if measure.of == "entries" else []
    if any(group.by == "years-since" for group in plan.strata):
        assert timing and timing.days and timing.days.high and isinstance(measure.numerator, Has)
        years = [(year,) for year in range(1, (timing.days.high + 364) // 365 + 1)]
        cohort.join(steps.add("follow_up_years", constants(["years_after"], years)), "y", "1 = 1")
        cohort.year = sql("y.years_after")
        cohort.join(cohort.records.anchor(Anchor(measure.numerator.events)), "r", side="left")
        cohort.join(cohort.records.anchor(timing.anchor), "a", side="left")
        met = sql("DATE_DIFF('day', a.start_date, r.start_date) <= 365 * y.years_after")
    else:
        met = cohort.test(measure.numerator)
    by = breakdown.keys(cohort, plan.strata)
    cohort.require(plan.cohort)
    case = sql("CASE WHEN :met THEN p.person_id END AS case_id", met=met)
    rows = steps.add("cohort_rows", cohort.select(sql("p.person_id"), *breakdown.columns(by), case, *entered))
    distinct = "DISTINCT " if cohort.repeats and not entered else ""
    if entered:  # a patient's entries of one day are one
        names = ", ".join(["person_id", "entry_date", *(key.name for key in by)])
        rows = steps.add("per_entry", sql(f"SELECT {names}, MAX(case_id) AS case_id FROM {rows} GROUP BY {names}"))
    return breakdown.grouped(
        rows, by, *person_time.share_figures(measure.per, f"COUNT({distinct}case_id)", f"COUNT({distinct}person_id)")
    )


def _top(cohort: Selection, plan: Plan, measure: Top, defining: Cohort) -> Tree:
    binding = cohort.records.binding
    own = [topic for topic in find(defining, Topic) if measure.others and topic in binding.concepts]
    e = cohort.at(Anchor(measure.events, "any"), step=_ranked_records(cohort.records, measure, own))
    cohort.require(plan.cohort)
    query = where(cohort.query, exp.not_(in_concepts(f"{e}.concept_id", binding, own, 0)))
    query = query.select(f"{e}.concept_id", "COUNT(DISTINCT p.person_id) AS patients", append=False).group_by(
        f"{e}.concept_id"
    )
    return sql(
        "SELECT COALESCE(c.concept_name, 'concept ' || CAST(t.concept_id AS TEXT)) AS concept_name, t.patients "
        f"FROM {cohort.records.steps.add('per_concept', query)} AS t LEFT JOIN concept AS c ON c.concept_id = "
        "t.concept_id "
        f"ORDER BY t.patients DESC, {'c.concept_name, ' * measure.ingredients}t.concept_id LIMIT :n",
        n=measure.limit,
    )


def _ranked_records(records: Records, measure: Top, own: list[Topic]) -> str:
    steps, columns = records.steps, "person_id, start_date, concept_id"
    source = records.of(measure.events, frozenset({"concept_id"}))
    if own and (measure.first or measure.ingredients):
        other = exp.not_(in_concepts("COALESCE(concept_id, 0)", records.binding, own))
        source = steps.add("other_records", where(sql(f"SELECT {columns} FROM {source}"), other))
    source = _as_listed(records, measure, source, NONE)
    if measure.started is not None:
        used = records.of(Events(measure.events.topics), END | {"concept_id"})
        query = sql(
            f"SELECT {columns} FROM {source} AS e WHERE NOT EXISTS (SELECT 1 FROM "
            f"{_as_listed(records, measure, used, END)} AS u WHERE u.person_id = e.person_id "
            "AND u.concept_id = e.concept_id AND u.start_date < e.start_date "
            "AND DATE_DIFF('day', u.end_date, e.start_date) <= :gap)",
            gap=measure.started,
        )
        source = steps.add("starts", query)
    if measure.first:
        dated = f"SELECT {columns}, MIN(start_date) OVER (PARTITION BY person_id) AS first_date FROM {source}"
        source = steps.add("first_day", sql(f"SELECT {columns} FROM ({dated}) AS dated WHERE start_date = first_date"))
    return source


def _as_listed(records: Records, measure: Top, source: str, more: Columns) -> str:
    if not measure.ingredients:
        return source
    # A product whose ingredients the vocabulary does not give is listed as itself.
    columns = f"{listed(more)}, concept_id"
    query = sql(
        f"SELECT {columns} FROM {by_ingredient(records, source, measure.events.topics, more)} UNION ALL "
        f"SELECT {columns} FROM {source} AS e WHERE NOT EXISTS (SELECT 1 FROM concept_ancestor AS a "
        "JOIN concept AS c ON c.concept_id = a.ancestor_concept_id "
        "WHERE c.concept_class_id = 'Ingredient' AND a.descendant_concept_id = e.concept_id)"
    )
    return records.steps.add("ingredients_or_products", query)


def _with_change(records: Records, query: Tree, strata: tuple[Stratum, ...]) -> Tree:
    """Adds the answer's change from the calendar year before, where that year has a row."""
    names, labels = query.named_selects, len(strata)
    # An age band is text here, and 100-109 comes after 20-29.
    order = (f"LENGTH(t.{name}), " * (s.width > 1) + f"t.{name}" for name, s in zip(names, strata, strict=False))
    others = "".join(f" AND b.{name} = t.{name}" for name in names[:labels] if name != "calendar_year")
    query.set("order", None)
    step, answer = records.steps.add("per_year", query), names[labels]
    return sql(
        f"SELECT {', '.join(f't.{name}' for name in names)}, 100.0 * (t.{answer} - b.{answer}) / "
        f"NULLIF(b.{answer}, 0) AS percent_change "
        f"FROM {step} AS t LEFT JOIN {step} AS b ON b.calendar_year = t.calendar_year - 1{others} "
        f"ORDER BY {', '.join(order)}"
    )
