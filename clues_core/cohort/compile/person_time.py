"""Measures over observed time: annual prevalence, and rates per people or per person-time."""

from datetime import timedelta

from sqlglot import exp

from clues_core.cohort.compile import breakdown
from clues_core.cohort.compile.entries import QUALIFYING
from clues_core.cohort.compile.intervals import intervals, yearly_days
from clues_core.cohort.compile.records import END, Records
from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.trees import Tree, days_after, extreme, sql, where
from clues_core.cohort.plan import Plan
from clues_core.records.definition import CALENDAR, Age, Anchor, AnnualPrevalence, Period, Rate, find
from clues_core.records.definition.measures import UNIT_DAYS


def share_figures(per: int, numerator: str, denominator: str) -> list[Tree]:
    name = "percent" if per == 100 else f"per_{per}"
    return [
        sql(f":per * {numerator} / NULLIF({denominator}, 0) AS {name}", per=float(per)),
        sql(f"{numerator} AS numerator"),
        sql(f"{denominator} AS denominator"),
    ]


def _join_calendar(cohort: Selection, step: str) -> None:
    """A row for each interval of the step in which the observation period `o` has a day."""
    on = "o.observation_period_start_date < y.until_date AND o.observation_period_end_date >= y.from_date"
    cohort.join(step, "y", on)
    cohort.year = sql("y.calendar_year")


def annual_prevalence(cohort: Selection, plan: Plan, measure: AnnualPrevalence) -> Tree:
    records = cohort.records
    cohort.join(records.person_time(), "o")
    _join_calendar(cohort, yearly_days(records, measure) if measure.day else intervals(records, "year", measure.period))
    if measure.start:
        started = sql(f"{cohort.at(measure.start)}.start_date < y.until_date")
        cohort.query = where(cohort.query, started)
    if measure.carried:
        cohort.join(
            records.anchor(Anchor(measure.events)),
            "r",
            "r.person_id = p.person_id AND r.start_date < y.until_date",
            "left",
        )
    elif measure.day:
        on = "r.person_id = p.person_id AND r.start_date < y.until_date"
        on += " AND (r.end_date IS NULL OR r.end_date >= y.from_date)"
        cohort.join(records.of(measure.events, END), "r", on, "left")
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


def per_people(cohort: Selection, plan: Plan, measure: AnnualPrevalence) -> Tree:
    records = cohort.records
    cohort.join(records.person_time(), "o")
    calendar = next((stratum.by for stratum in plan.strata if stratum.by in CALENDAR), "year")
    _join_calendar(cohort, intervals(records, calendar, measure.period))
    on = (
        "r.person_id = p.person_id AND r.start_date >= y.from_date AND r.start_date < y.until_date "
        "AND r.start_date BETWEEN o.observation_period_start_date AND o.observation_period_end_date"
    )
    if measure.start:
        start = f"{cohort.at(measure.start)}.start_date"
        cohort.query = where(cohort.query, sql(f"{start} < y.until_date AND {start} <= o.observation_period_end_date"))
        on += f" AND r.start_date >= {start}"
    days = (
        f"SELECT person_id, start_date, COUNT(*) AS n FROM {records.of(measure.events)} GROUP BY person_id, start_date"
    )
    cohort.join(records.steps.add("records_per_day", sql(days)), "r", on, "left")
    by = breakdown.keys(cohort, plan.strata)
    cohort.require(plan.cohort)
    own = map(sql, ("r.person_id AS case_id", "r.start_date", "r.n"))
    # Observation periods that are taken as recorded can overlap, and would repeat a day.
    rows = records.steps.add(
        "observed_patients", cohort.select(sql("p.person_id"), *breakdown.columns(by), *own).distinct()
    )
    people = "COUNT(DISTINCT person_id)"
    if measure.tally == "patients":
        return breakdown.grouped(rows, by, *share_figures(measure.per, "COUNT(DISTINCT case_id)", people))
    count = "CAST(COALESCE(SUM(n), 0) AS BIGINT)"
    ratio = sql(f":per * {count} / NULLIF({people}, 0) AS per_{measure.per}", per=float(measure.per))
    return breakdown.grouped(rows, by, ratio, sql(f"{count} AS records"), sql(f"{people} AS patients"))


def rate(cohort: Selection, plan: Plan, measure: Rate, stays: str | None) -> Tree:
    """`stays` is the step with the time from entry to exit, where the cohort has an exit."""
    records = cohort.records
    cohort.join(records.person_time(), "o")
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
    calendar = [g.by for g in plan.strata if g.by in CALENDAR]
    if calendar or any(g.at == "yearly" for g in plan.strata) or any(a.at == "yearly" for a in find(plan, Age)):
        _join_calendar(cohort, intervals(records, calendar[0] if calendar else "year", measure.period))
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
        starts.append(days_after(sql("t.start_date"), -measure.same_day))
        ends.append(sql("t.end_date"))
        inside.append(sql("r.start_date > :d AND r.start_date <= t.end_date", d=starts[-1]))
    if measure.start and (not stays or measure.start == QUALIFYING):
        starts.append(days_after(sql(f"{cohort.at(measure.start)}.start_date"), -measure.same_day))
        inside.append(sql("r.start_date > :d", d=starts[-1]))
    for number, events in enumerate(measure.until, 1):
        cohort.join(records.anchor(Anchor(events)), f"u{number}", side="left")
        ends.append(sql(f"COALESCE(u{number}.start_date, :end)", end=ends[0]))
        inside.append(sql(f"u{number}.start_date IS NULL OR r.start_date < u{number}.start_date"))
    if measure.recurrent:
        cohort.join(_episodes(records, measure), "r", exp.and_(sql("r.person_id = p.person_id"), *inside), "left")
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
    unit, length = f"person_{measure.unit}", UNIT_DAYS[measure.unit]
    name = f"per_{unit}" if measure.per == 1 else f"per_{measure.per}_{unit}s"
    return breakdown.grouped(
        at_risk,
        by,
        sql(f":per * SUM(happened) * :n / NULLIF(SUM(days_at_risk), 0) AS {name}", per=float(measure.per), n=length),
        sql("SUM(happened) AS events"),
        sql(f"SUM(days_at_risk) / :n AS {unit}s", n=length),
    )


def _episodes(records: Records, measure: Rate) -> str:
    """The records that count as an outcome of their own."""
    source = records.of(measure.events)
    if not measure.clean:
        return source
    days = sql(
        "SELECT person_id, start_date, LAG(start_date) OVER (PARTITION BY person_id ORDER BY start_date) AS "
        f"previous_date FROM (SELECT DISTINCT person_id, start_date FROM {source}) AS dates"
    )
    new = sql(
        f"SELECT person_id, start_date FROM {records.steps.add('outcome_days', days)} "
        "WHERE previous_date IS NULL OR DATE_DIFF('day', previous_date, start_date) > :n",
        n=measure.clean,
    )
    return records.steps.add("outcome_episodes", new)
