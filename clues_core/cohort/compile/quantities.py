"""Statistics of a quantity, such as an age or a duration."""

from clues_core.cohort.compile import breakdown
from clues_core.cohort.compile.lab_courses import change, extreme_values
from clues_core.cohort.compile.record_counts import counted, tally
from clues_core.cohort.compile.records import END, EPISODE_GAP
from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.trees import Tree, sql
from clues_core.cohort.plan import Plan
from clues_core.records.definition import Anchor, Events, Has, Summary
from clues_core.records.definition.measures import UNIT_DAYS, TimeUnit

_FUNCTIONS = {"mean": "AVG(:v)", "min": "MIN(:v)", "max": "MAX(:v)", "sd": "STDDEV_SAMP(:v)", "total": "SUM(:v)"}
_NAMES = {"age": "age", "year": "year", "records": "records", "value": "value", "adherence": "percent_covered"}


def summary(cohort: Selection, plan: Plan, measure: Summary) -> Tree:
    value = in_unit(_quantity(cohort, measure), measure.unit)
    by = breakdown.keys(cohort, plan.strata)
    cohort.require(plan.cohort)
    rows = cohort.records.steps.add(
        "cohort_rows", cohort.select(sql("p.person_id"), *breakdown.columns(by), value.as_("amount"))
    )
    figures = []
    for name in measure.statistics:
        if name in _FUNCTIONS:
            figure = sql(_FUNCTIONS[name], v=sql("amount"))
        else:
            figure = sql("QUANTILE_CONT(amount, :q)", q=0.5 if name == "median" else int(name[1:]) / 100)
        figures.append(figure.as_(f"{name}_{_name(measure)}"))
    patients = sql("COUNT(DISTINCT person_id) AS patients" if cohort.repeats else "COUNT(*) AS patients")
    return breakdown.grouped(rows, by, *figures, patients).where("amount IS NOT NULL", copy=False)


def in_unit(days: Tree, unit: TimeUnit) -> Tree:
    return days if unit == "day" else sql("CAST(:days AS DOUBLE) / :length", days=days, length=UNIT_DAYS[unit])


def _name(measure: Summary) -> str:
    if measure.combines:
        return "change" if measure.since else "kinds" if measure.each == "kinds" else f"{measure.each}_value"
    if measure.quantity == "dose":
        return "mcg_a_day" if measure.micrograms else "mg_a_day"
    return _NAMES.get(measure.quantity, f"{measure.unit}s")


def _quantity(cohort: Selection, measure: Summary) -> Tree:
    at, events = measure.at, measure.events
    if measure.quantity == "age":
        return cohort.age(at)
    if events is not None:
        return _of_records(cohort, measure, events)
    if measure.quantity == "observed":
        days = "DATE_DIFF('day', observation_period_start_date, observation_period_end_date) + 1"
        totals = sql(f"SELECT person_id, SUM({days}) AS amount FROM {cohort.records.person_time()} GROUP BY person_id")
        cohort.join(cohort.records.steps.add("per_patient", totals), "t")
        return sql("t.amount")
    assert isinstance(at, Anchor)
    e = cohort.at(at)
    if measure.quantity == "year":
        return sql(f"YEAR({e}.start_date)")
    o = cohort.observation_around(at, until_death=measure.quantity == "follow-up")
    if measure.quantity == "history":
        return sql(f"DATE_DIFF('day', {o}.observation_period_start_date, {e}.start_date)")
    return sql(f"DATE_DIFF('day', {e}.start_date, {o}.observation_period_end_date)")


def _some_lack_an_end(cohort: Selection, events: Events) -> bool:
    binding = cohort.records.binding
    stored = events.stopped is None and all(t.domain != "cohort" and not t.atlas for t in events.topics)
    return stored and any(
        topic.acute or binding.observation.has_unsound_ends(s.table)
        for topic in events.topics
        for s in binding.selectors[topic]
    )


def _of_records(cohort: Selection, measure: Summary, events: Events) -> Tree:
    records, each = cohort.records, Anchor(events, "first" if events.first else "any")
    length = "DATE_DIFF('day', start_date, end_date) + 1"
    match measure.quantity:
        case "value" if measure.since:
            totals = change(records, measure.since, events)
        case "value" if measure.each:
            totals = extreme_values(records, events, lowest=measure.each == "lowest", by_visit=measure.by_visit)
            cohort.repeats = cohort.repeats or measure.by_visit
        case "value" | "dose":
            return sql(f"{cohort.at(each, frozenset({_name(measure)}))}.{_name(measure)}")
        case "duration" if _some_lack_an_end(cohort, events):
            return sql(f"{cohort.at(each, frozenset({'length'}))}.length")
        case "duration":
            e = cohort.at(each, END)
            return sql(f"DATE_DIFF('day', {e}.start_date, {e}.end_date)")
        case "episode":
            e = cohort.at(each, step=records.episodes(events, EPISODE_GAP))
            return sql(f"DATE_DIFF('day', {e}.start_date, {e}.end_date) + 1")
        case "gap":
            gaps = sql(
                "SELECT person_id, start_date, DATE_DIFF('day', LAG(start_date) OVER (PARTITION BY person_id ORDER BY "
                "start_date), start_date) AS amount FROM (SELECT DISTINCT person_id, start_date FROM "
                f"{records.of(events)}) AS dates"
            )
            return sql(f"{cohort.at(each, step=records.steps.add('gaps', gaps))}.amount")
        case "records":
            has = Has(events, unit="kinds" if measure.each else "records")
            totals = sql(
                f"SELECT person_id, {tally(has, '')} AS amount FROM {counted(records, has)} GROUP BY person_id"
            )
            cohort.join(records.steps.add("per_patient", totals), "t", side="left")
            return sql("COALESCE(t.amount, 0)")
        case "covered":
            totals = sql(
                f"SELECT person_id, SUM({length}) AS amount FROM {records.episodes(events, 0)} GROUP BY person_id"
            )
        case "time-to":
            assert isinstance(measure.at, Anchor)
            totals = sql(
                "SELECT a.person_id, DATE_DIFF('day', a.start_date, MIN(e.start_date)) AS amount "
                f"FROM {records.anchor(measure.at)} AS a JOIN {records.of(events)} AS e ON e.person_id = a.person_id "
                f"AND e.start_date {'>=' if measure.same_day else '>'} a.start_date GROUP BY a.person_id, a.start_date"
            )
            cohort.repeats = measure.at.which == "any"
        case _:
            totals = records.adherence(events, measure.days)
    cohort.join(records.steps.add("per_patient", totals), "t")
    return sql("t.amount")
