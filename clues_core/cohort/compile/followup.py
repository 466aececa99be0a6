"""Measures over observed time: annual prevalence, rates per person-time and Kaplan-Meier survival."""

from collections.abc import Iterable
from datetime import date, timedelta

from sqlglot import exp

from clues_core.cohort.compile import breakdown
from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.trees import Tree, days_after, extreme, sql, where
from clues_core.cohort.plan import Plan
from clues_core.records.definition import Age, Anchor, AnnualPrevalence, Period, Rate, Survival, find

SURVIVAL_YEARS = 10


def spine(cohort: Selection, title: str, names: list[str], rows: Iterable[tuple[object, ...]]) -> str:
    """A small table of constants."""
    values = exp.Values(
        expressions=[exp.Tuple(expressions=[sql(":v", v=cell) for cell in row]) for row in rows],
        alias=exp.TableAlias(this=exp.to_identifier("t"), columns=[exp.to_identifier(name) for name in names]),
    )
    return cohort.records.steps.add(title, exp.select(*names).from_(values))


def share_figures(per: int, numerator: str, denominator: str) -> list[Tree]:
    name = "percent" if per == 100 else f"per_{per}"
    return [
        sql(f":per * {numerator} / NULLIF({denominator}, 0) AS {name}", per=float(per)),
        sql(f"{numerator} AS numerator"),
        sql(f"{denominator} AS denominator"),
    ]


def _years(cohort: Selection, period: Period | None) -> str:
    """Calendar years cut to the period, each from its first day up to, but without, `until_date`."""
    known = cohort.records.binding.years
    start = (period and period.start) or date(known[0], 1, 1)
    until = ((period and period.end) or date(known[-1], 12, 31)) + timedelta(days=1)
    last = max(start.year, (until - timedelta(days=1)).year)
    rows = [(y, max(start, date(y, 1, 1)), min(until, date(y + 1, 1, 1))) for y in range(start.year, last + 1)]
    cohort.year = sql("y.calendar_year")
    return spine(cohort, "calendar_years", ["calendar_year", "from_date", "until_date"], rows)


def annual_prevalence(cohort: Selection, plan: Plan, measure: AnnualPrevalence) -> Tree:
    records = cohort.records
    cohort.join("observation_period", "o")
    cohort.join(
        _years(cohort, measure.period),
        "y",
        "o.observation_period_start_date < y.until_date AND o.observation_period_end_date >= y.from_date",
    )
    if measure.carried:
        cohort.join(
            records.anchor(Anchor(measure.events)),
            "r",
            "r.person_id = p.person_id AND r.start_date < y.until_date",
            "left",
        )
    else:
        on = "r.person_id = p.person_id AND r.start_date >= y.from_date AND r.start_date < y.until_date"
        cohort.join(records.of(measure.events), "r", on, "left")
    by = breakdown.keys(cohort, plan.strata)
    cohort.require(plan.cohort)
    rows = records.steps.add(
        "patient_years", cohort.select(sql("p.person_id"), *breakdown.columns(by), sql("r.person_id AS case_id"))
    )
    return breakdown.grouped(
        rows, by, *share_figures(measure.per, "COUNT(DISTINCT case_id)", "COUNT(DISTINCT person_id)")
    )


def rate(cohort: Selection, plan: Plan, measure: Rate, stays: str | None) -> Tree:
    """`stays` is the step with the time from entry to exit, where the cohort has an exit."""
    records = cohort.records
    cohort.join("observation_period", "o")
    starts, ends = (
        [sql("CAST(o.observation_period_start_date AS DATE)")],
        [sql("CAST(o.observation_period_end_date AS DATE)")],
    )
    # A record on the last observed day counts; one on the first day of the next year belongs to that year.
    inside = [sql("r.start_date BETWEEN o.observation_period_start_date AND o.observation_period_end_date")]
    if measure.look_back:
        starts = [days_after(starts[0], measure.look_back)]
        inside.append(sql("r.start_date >= :d", d=starts[0]))
    period = measure.period or Period()
    if any(g.by == "year" or g.at == "yearly" for g in plan.strata) or any(a.at == "yearly" for a in find(plan, Age)):
        cohort.join(
            _years(cohort, measure.period),
            "y",
            "o.observation_period_start_date < y.until_date AND o.observation_period_end_date >= y.from_date",
        )
        lower, upper = sql("y.from_date"), sql("y.until_date")
    else:
        lower = sql(":d", d=period.start) if period.start else None
        upper = sql(":d", d=period.end + timedelta(days=1)) if period.end else None
    if lower is not None:
        starts.append(lower)
        inside.append(sql("r.start_date >= :d", d=lower))
    if upper is not None:
        ends.append(upper)
        inside.append(sql("r.start_date < :d", d=upper))
    if stays:
        cohort.join(stays, "t")
        starts.append(sql("t.start_date"))
        ends.append(sql("t.end_date"))
        inside.append(sql("r.start_date > t.start_date AND r.start_date <= t.end_date"))
    elif measure.start:
        starts.append(sql(f"{cohort.at(measure.start)}.start_date"))
        inside.append(sql("r.start_date > :d", d=starts[-1]))
    if measure.recurrent:
        cohort.join(records.of(measure.events), "r", exp.and_(sql("r.person_id = p.person_id"), *inside), "left")
        happened = sql("CASE WHEN r.person_id IS NULL THEN 0 ELSE 1 END")
    else:
        cohort.join(records.anchor(Anchor(measure.events)), "r", side="left")
        ends.append(sql("COALESCE(r.start_date, :end)", end=ends[0]))
        happened = sql("CASE WHEN :c THEN 1 ELSE 0 END", c=exp.and_(*inside))
    start, end = extreme(exp.Greatest, starts), extreme(exp.Least, ends)
    by = breakdown.keys(cohort, plan.strata)
    cohort.require(plan.cohort)
    spans = cohort.select(
        sql("p.person_id"),
        *breakdown.columns(by),
        start.as_("from_date"),
        end.as_("until_date"),
        happened.as_("happened"),
    )
    names = ", ".join(["person_id", *(key.name for key in by), "from_date", "until_date"])
    at_risk = records.steps.add(
        "time_at_risk",
        sql(
            f"SELECT {names}, SUM(happened) AS happened, DATE_DIFF('day', from_date, until_date) AS days_at_risk "
            f"FROM {records.steps.add('observed_spans', spans)} WHERE until_date >= from_date GROUP BY {names}"
        ),
    )
    name = "per_person_year" if measure.per == 1 else f"per_{measure.per}_person_years"
    return breakdown.grouped(
        at_risk,
        by,
        sql(f":per * SUM(happened) * 365.25 / NULLIF(SUM(days_at_risk), 0) AS {name}", per=float(measure.per)),
        sql("SUM(happened) AS events"),
        sql("SUM(days_at_risk) / 365.25 AS person_years"),
    )


def survival(cohort: Selection, plan: Plan, measure: Survival, stays: str | None) -> Tree:
    records, steps = cohort.records, cohort.records.steps
    e = cohort.at(measure.start)
    # Death on the day of the diagnosis is an event; any other outcome on that day is no later than the start.
    later = ">=" if measure.outcome.topics[0].domain == "death" else ">"
    outcome = sql(
        f"SELECT r.person_id, MIN(r.start_date) AS start_date FROM {records.of(measure.outcome)} AS r "
        f"JOIN {records.anchor(measure.start)} AS a ON a.person_id = r.person_id WHERE r.start_date {later} "
        "a.start_date GROUP BY r.person_id"
    )
    seen = sql(
        "SELECT person_id, MAX(observation_period_end_date) AS end_date FROM observation_period GROUP BY person_id"
    )
    cohort.join(stays or steps.add("last_observed", seen), "o")
    before_exit = " AND r.start_date <= o.end_date" if stays else ""
    cohort.join(steps.add("outcomes", outcome), "r", f"r.person_id = p.person_id{before_exit}", "left")
    by = breakdown.keys(cohort, plan.strata)
    cohort.require(plan.cohort)
    length = sql(f"DATE_DIFF('day', {e}.start_date, COALESCE(r.start_date, o.end_date))")
    cohort.query = where(cohort.query, sql(":n >= 0", n=length))
    followed = steps.add(
        "followed",
        cohort.select(
            sql("p.person_id"), *breakdown.columns(by), length.as_("days_followed"), sql("r.person_id AS case_id")
        ),
    )
    lead = "".join(f"{key.name}, " for key in by)
    partition = f"PARTITION BY {lead[:-2]} " if by else ""
    exits = steps.add(
        "exits",
        sql(
            f"SELECT {lead}days_followed, COUNT(case_id) AS events, COUNT(*) AS leaving, SUM(COUNT(*)) OVER "
            f"({partition}"
            f"ORDER BY days_followed DESC) AS at_risk FROM {followed} GROUP BY {lead}days_followed"
        ),
    )
    marks = [(measure.days, measure.days)] if measure.days else [(y, y * 365) for y in range(SURVIVAL_YEARS + 1)]
    horizons = spine(cohort, "horizons", ["years_after", "days_after"], marks)
    passed = "days_followed <= days_after"
    # The product of the steps, as a sum of logarithms; a step to zero has no logarithm.
    curve = sql(
        f"CASE WHEN MAX(CASE WHEN {passed} AND events = at_risk THEN 1 ELSE 0 END) = 1 THEN 0.0 "
        "WHEN MAX(days_followed) >= days_after THEN 100.0 * EXP(SUM(CASE WHEN "
        f"{passed} AND events < at_risk THEN LN(1.0 - CAST(events AS DOUBLE) / at_risk) ELSE 0.0 END)) END AS "
        "percent_surviving"
    )
    remaining = sql("SUM(CASE WHEN days_followed >= days_after THEN leaving ELSE 0 END) AS at_risk")
    shown = by if measure.days else [*by, breakdown.Key("years_after", None, exp.column("years_after"))]
    query = breakdown.grouped(exits, shown, curve, remaining).join(horizons, join_type="cross", copy=False)
    query = query.group_by("days_after", copy=False)
    return query if measure.days else query.having("MAX(days_followed) >= days_after - 365", copy=False)
