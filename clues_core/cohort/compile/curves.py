"""Time to an event, with censoring: Kaplan-Meier survival and the Aalen-Johansen risk.

Variances are Greenwood's and its extension to competing events. Intervals are taken on the log-log scale.
"""

from clues_core.cohort.compile import breakdown
from clues_core.cohort.compile.breakdown import Key
from clues_core.cohort.compile.intervals import constants
from clues_core.cohort.compile.quantities import in_unit
from clues_core.cohort.compile.selection import Selection
from clues_core.cohort.compile.trees import Tree, sql, where
from clues_core.cohort.plan import Plan
from clues_core.records.definition import DEATH, Risk, Survival

SURVIVAL_YEARS = 10
_Z = 1.959964
_HALF = 0.500000001  # a sum of logarithms can miss an exact half
_N = "CAST(at_risk AS DOUBLE)"
# The share is a product of steps, taken as a sum of logarithms. Only the last step can be to zero, which has none.
_LOG_STEP = f"CASE WHEN ended < at_risk THEN LN(1.0 - ended / {_N}) ELSE 0.0 END"
_GREENWOOD = f"CASE WHEN ended < at_risk THEN ended / ({_N} * (at_risk - ended)) ELSE 0.0 END"


def survival(cohort: Selection, plan: Plan, measure: Survival, stays: str | None) -> Tree:
    steps = cohort.records.steps
    exits, by = _exits(cohort, plan, measure, stays)
    so_far = _over(by, "days_followed")
    curve = sql(
        f"SELECT {_lead(by)}days_followed, events, leaving, CASE WHEN ended = at_risk THEN 0.0 ELSE "
        f"EXP(SUM({_LOG_STEP}) {so_far}) END AS share, SUM({_GREENWOOD}) {so_far} AS greenwood FROM {exits}"
    )
    source, reached = steps.add("curve", curve), "MIN(CASE WHEN :c THEN days_followed END)"
    median = sql(reached, c=sql("share <= :half", half=_HALF))
    if measure.median:
        low, high = _limits("share", "greenwood")
        days = {
            "median": median,
            "lower_95": sql(reached, c=sql("share = 0 OR :low <= 0.5", low=low)),
            "upper_95": sql(reached, c=sql(":high <= 0.5", high=high)),
        }
        return breakdown.grouped(
            source,
            by,
            *(in_unit(day, measure.unit).as_(f"{name}_{measure.unit}s") for name, day in days.items()),
            sql("COALESCE(SUM(events), 0) AS events"),
            sql("COALESCE(SUM(leaving), 0) AS patients"),
        )
    marks = [(measure.days, measure.days)] if measure.days else [(y, y * 365) for y in range(SURVIVAL_YEARS + 1)]
    horizons = steps.add("horizons", constants(["years_after", "days_after"], marks))
    shown = by if measure.days else [*by, Key("years_after", None, sql("years_after"))]
    share = "MIN(CASE WHEN days_followed <= days_after THEN share ELSE 1.0 END)"
    marked = sql(
        f"SELECT {_lead(shown)}CASE WHEN MAX(days_followed) >= days_after OR {share} = 0 THEN {share} END AS share, "
        "MAX(CASE WHEN days_followed <= days_after THEN greenwood ELSE 0.0 END) AS greenwood, "
        "SUM(CASE WHEN days_followed >= days_after THEN leaving ELSE 0 END) AS at_risk, :median "
        f"FROM {source} CROSS JOIN {horizons} GROUP BY {_lead(shown)}days_after",
        median=median.as_("median_days"),
    )
    marked = marked if measure.days else marked.having("MAX(days_followed) >= days_after - 365", copy=False)
    low, high = (sql("100.0 * :limit", limit=limit) for limit in _limits("share", "greenwood"))
    name = "percent_surviving" if measure.outcome.stopped is None else "percent_persisting"
    figures = sql(f"100.0 * share AS {name}"), sql("at_risk"), low.as_("lower_95"), high.as_("upper_95")
    return breakdown.shown(steps.add("at_horizons", marked), shown, *figures, sql("median_days"))


def risk(cohort: Selection, plan: Plan, measure: Risk, stays: str | None) -> Tree:
    steps = cohort.records.steps
    exits, by = _exits(cohort, plan, measure, stays)
    kept = f"{_lead(by)}days_followed, events, ended, leaving, at_risk"
    free = f"EXP(COALESCE(SUM({_LOG_STEP}) {_over(by, 'days_followed', '1 PRECEDING')}, 0.0))"
    before = steps.add("before_each_day", sql(f"SELECT {kept}, {free} AS event_free FROM {exits}"))
    gain = f"event_free * events / {_N}"
    later = f"COALESCE(SUM({gain}) {_over(by, 'days_followed DESC', '1 PRECEDING')}, 0.0)"
    gains = steps.add("curve", sql(f"SELECT {kept}, event_free, {gain} AS gain, {later} AS later FROM {before}"))
    variance = f"later * later * {_GREENWOOD} + gain * (event_free * (at_risk - events) / {_N} - 2 * later) / {_N}"
    # Where all have the outcome, rounding must not leave a share just short of 1.
    total = sql(
        f"SELECT {_lead(by)}CASE WHEN MAX(days_followed) >= :days OR MAX(CASE WHEN ended = at_risk THEN 1 ELSE 0 END) "
        "= 1 THEN CASE WHEN SUM(gain) > 0.999999999 THEN 1.0 ELSE SUM(gain) END END AS share, "
        f"SUM({variance}) AS spread, COALESCE(SUM(events), 0) AS events, "
        "COALESCE(SUM(CASE WHEN days_followed >= :days THEN leaving ELSE 0 END), 0) AS at_risk, "
        f"COALESCE(SUM(leaving), 0) AS patients FROM {gains}",
        days=measure.days,
    ).group_by(*(key.name for key in by))
    limits = _limits("(1.0 - share)", "spread / ((1.0 - share) * (1.0 - share))")
    high, low = (sql("100.0 * (1.0 - :limit)", limit=limit) for limit in limits)
    figures = sql("100.0 * share AS risk_percent"), low.as_("lower_95"), high.as_("upper_95")
    return breakdown.shown(steps.add("at_horizon", total), by, *figures, *map(sql, ("events", "at_risk", "patients")))


def _limits(share: str, variance_of_log: str) -> list[Tree]:
    """The lower and the upper. A share of 0 or 1 has neither."""
    power = f"EXP(:z * SQRT({variance_of_log}) / LN({share}))"
    return [sql(f"CASE WHEN {share} > 0 AND {share} < 1 THEN POWER({share}, {power}) END", z=z) for z in (-_Z, _Z)]


def _lead(by: list[Key]) -> str:
    return "".join(f"{key.name}, " for key in by)


def _over(by: list[Key], order: str, last: str = "CURRENT ROW") -> str:
    partition = f"PARTITION BY {_lead(by)[:-2]} " if by else ""
    return f"OVER ({partition}ORDER BY {order} ROWS BETWEEN UNBOUNDED PRECEDING AND {last})"


def _exits(cohort: Selection, plan: Plan, measure: Survival | Risk, stays: str | None) -> tuple[str, list[Key]]:
    """For each length of follow-up: who has the outcome, who has it or a competing death, who leaves, who was left."""
    records, steps, topics = cohort.records, cohort.records.steps, measure.outcome.topics
    e = cohort.at(measure.start)
    # Death on the day of the diagnosis is an event; any other outcome on that day is no later than the start.
    of_death = topics[0] == DEATH and (len(topics) == 1 or records.as_recorded)
    from_day_0 = of_death or measure.outcome.stopped is not None  # a drug can be taken for one day
    outcome = sql(
        f"SELECT r.person_id, MIN(r.start_date) AS start_date FROM {records.of(measure.outcome)} AS r "
        f"JOIN {records.anchor(measure.start)} AS a ON a.person_id = r.person_id "
        f"WHERE r.start_date {'>=' if from_day_0 else '>'} a.start_date GROUP BY r.person_id"
    )
    seen = f"SELECT person_id, MAX(observation_period_end_date) AS end_date FROM {records.person_time()}"
    cohort.join(stays or steps.add("last_observed", sql(f"{seen} GROUP BY person_id")), "o")
    last, dies = "o.end_date", isinstance(measure, Risk) and not of_death and records.binding.observation.has_deaths
    if dies:
        cohort.join(records.deaths(), "d", "d.person_id = p.person_id AND d.death_date <= o.end_date", "left")
        last = "COALESCE(d.death_date, o.end_date)"
    # Without an exit, a death counts although observation has ended, as it often has by then.
    unlimited = not stays and (of_death or (records.as_recorded and isinstance(measure, Survival)))
    on = "r.person_id = p.person_id" + ("" if unlimited else f" AND r.start_date <= {last}")
    cohort.join(steps.add("outcomes", outcome), "r", on, "left")
    by = breakdown.keys(cohort, plan.strata)
    cohort.require(plan.cohort)
    length = sql(f"DATE_DIFF('day', {e}.start_date, COALESCE(r.start_date, {last}))")
    cohort.query = where(cohort.query, sql(":n >= 0", n=length))
    columns = [length.as_("days_followed"), sql("r.person_id AS case_id")]
    events = ended = "COUNT(case_id)"
    if isinstance(measure, Risk):
        events = ended = f"COUNT(CASE WHEN days_followed <= {measure.days:d} THEN case_id END)"
        if dies and measure.competing:
            columns.append(sql("COALESCE(r.person_id, d.person_id) AS ended_id"))
            ended = events.replace("case_id", "ended_id")
    followed = steps.add("followed", cohort.select(sql("p.person_id"), *breakdown.columns(by), *columns))
    exits = sql(
        f"SELECT {_lead(by)}days_followed, {events} AS events, {ended} AS ended, COUNT(*) AS leaving, SUM(COUNT(*)) "
        f"{_over(by, 'days_followed DESC')} AS at_risk FROM {followed} GROUP BY {_lead(by)}days_followed"
    )
    return steps.add("exits", exits), by
