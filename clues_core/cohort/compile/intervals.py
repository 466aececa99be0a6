"""Calendar years, quarters and months: as rows to count time in, and as the rows of a complete series."""

from collections.abc import Iterable
from datetime import date, timedelta

from sqlglot import exp

from clues_core.cohort.compile.records import Records
from clues_core.cohort.compile.trees import Steps, Tree, during, extreme, sql, where
from clues_core.records.definition import CALENDAR, Anchor, AnnualPrevalence, Definition, Index, Period, Stratum

_MONTHS = {"quarter": 3, "month": 1}
# An empty interval has 0 of these, and no value for any other figure.
_AMOUNTS = ("patients", "entries", "records", "numerator", "denominator", "events", "at_risk", "person_")


def constants(names: list[str], rows: Iterable[tuple[object, ...]]) -> Tree:
    """A small table of constants."""
    values = exp.Values(
        expressions=[exp.Tuple(expressions=[sql(":v", v=cell) for cell in row]) for row in rows],
        alias=exp.TableAlias(this=exp.to_identifier("t"), columns=[exp.to_identifier(name) for name in names]),
    )
    return exp.select(*names).from_(values)


def intervals(records: Records, by: str, period: Period | None) -> str:
    """Cut to the period, each from its first day up to, but without, `until_date`."""
    known = records.binding.years
    start = (period and period.start) or date(known[0], 1, 1)
    until = ((period and period.end) or date(known[-1], 12, 31)) + timedelta(days=1)
    years = range(start.year, max(start.year, (until - timedelta(days=1)).year) + 1)
    if by == "year":
        rows = [(y, max(start, date(y, 1, 1)), min(until, date(y + 1, 1, 1))) for y in years]
        return records.steps.add("calendar_years", constants(["calendar_year", "from_date", "until_date"], rows))
    first = sql("CAST(CAST(calendar_year AS TEXT) || '-' || first_month || '-01' AS DATE)")
    after = sql("CAST(DATE_ADD(:first, INTERVAL (:n) MONTH) AS DATE)", first=first, n=_MONTHS[by])
    query = _labelled(records.steps, by, years).select(
        extreme(exp.Greatest, [first.copy(), sql(":d", d=start)]).as_("from_date"),
        extreme(exp.Least, [after.copy(), sql(":d", d=until)]).as_("until_date"),
    )
    inside = sql(":first < :until AND :after > :start", first=first, until=until, after=after, start=start)
    return records.steps.add(f"calendar_{by}s", where(query, inside))


def yearly_days(records: Records, measure: AnnualPrevalence) -> str:
    """As `intervals`, each of one day."""
    days = [measure.day_of(year) for year in records.binding.years]
    rows = constants(["calendar_year", "from_date", "until_date"], [(d.year, d, d + timedelta(days=1)) for d in days])
    return records.steps.add("yearly_days", where(rows, *during(sql("from_date"), measure.period)))


def _labelled(steps: Steps, by: str, years: range) -> Tree:
    """Each interval of these years, with its label and those of the longer intervals that hold it."""
    listed = steps.name(("years", years), "years", lambda: constants(["calendar_year"], [(y,) for y in years]))
    query = sql(f"SELECT calendar_year FROM {listed}")
    if by == "year":
        return query
    rows = [(f"{month:02}", f"Q{(month + 2) // 3}") for month in range(1, 13, _MONTHS[by])]
    parts = steps.name(("parts", by), f"{by}s", lambda: constants(["first_month", "in_quarter"], rows))
    query = query.join(parts, join_type="cross").select(
        "CAST(calendar_year AS TEXT) || '-' || in_quarter AS calendar_quarter"
    )
    return (
        query.select("CAST(calendar_year AS TEXT) || '-' || first_month AS calendar_month") if by == "month" else query
    )


def completed(records: Records, query: Tree, definition: Definition) -> Tree:
    """The result with a row for each empty interval. None is added outside the data, where 0 would be false."""
    series = [stratum for stratum in definition.strata if stratum.by in CALENDAR and stratum.complete]
    if [stratum.by for stratum in definition.strata] == ["month-of-year"]:
        return _with_every_month(records.steps, query)
    if not series:
        return query
    finest, steps = max(series, key=lambda stratum: CALENDAR.index(stratum.by)), records.steps
    dated = [f"calendar_{s.by}" for s in definition.strata if s.by in CALENDAR and s.at == finest.at]
    by = max((s.by for s in definition.strata if f"calendar_{s.by}" in dated), key=CALENDAR.index)
    label, shown = f"calendar_{by}", query.named_selects
    order = [key.this.name for key in query.args["order"].expressions]
    # A label stands where its key does. The key of an age group is a number, which is not shown.
    labels = list(dict.fromkeys([*shown[: len(order)], *order]))
    figures = shown[len(order) :]
    query.set("order", None)
    found = steps.add("found", query.select(*labels[len(order) :], copy=False))

    data, stated = records.binding.observation, _stated(definition, finest)
    assert data.first_date and data.last_date
    first, last = max(stated.start or date.min, data.first_date), min(stated.end or date.max, data.last_date)
    if isinstance(measure := definition.measure, AnnualPrevalence) and measure.day:
        first = measure.day_of(first.year + (measure.day_of(first.year) < first))
        last = measure.day_of(last.year - (measure.day_of(last.year) > last))
    every = steps.add(f"all_{by}s", _labelled(steps, by, range(first.year, max(first.year, last.year) + 1)))
    grid = exp.select(*(f"c.{name}" if name in dated else f"g.{name}" for name in labels)).from_(f"{every} AS c")
    if others := [name for name in labels if name not in dated]:
        groups = steps.add("found_groups", sql(f"SELECT DISTINCT {', '.join(others)} FROM {found}"))
        grid = grid.join(f"{groups} AS g", join_type="cross")
    grid = where(
        grid,
        sql(f"c.{label} BETWEEN :a AND :b", a=_label(by, first), b=_label(by, last)) if first <= last else sql("1 = 0"),
        None if stated.start else sql(f"c.{label} >= (SELECT MIN({label}) FROM {found})"),
        None if stated.end else sql(f"c.{label} <= (SELECT MAX({label}) FROM {found})"),
    )
    keys = ", ".join(labels)
    empty = steps.add(f"empty_{by}s", grid.except_(sql(f"SELECT {keys} FROM {found}")))
    rows = _series(steps, found, empty, keys, figures)
    return sql(f"SELECT {', '.join(shown)} FROM {rows} ORDER BY {', '.join(order)}")


def _with_every_month(steps: Steps, query: Tree) -> Tree:
    label, *figures = query.named_selects
    query.set("order", None)
    found, months = steps.add("found", query), constants([label], [(f"{month:02}",) for month in range(1, 13)])
    empty = steps.add("empty_months", months.except_(sql(f"SELECT {label} FROM {found}")))
    series = _series(steps, found, empty, label, figures)
    return sql(f"SELECT {label}, {', '.join(figures)} FROM {series} ORDER BY {label}")


def _series(steps: Steps, found: str, empty: str, keys: str, figures: list[str]) -> str:
    blanks = ", ".join(f"{'0' if name.startswith(_AMOUNTS) else 'NULL'} AS {name}" for name in figures)
    rows = sql(f"SELECT {keys}, {', '.join(figures)} FROM {found} UNION ALL SELECT {keys}, {blanks} FROM {empty}")
    return steps.add("series", rows)


def _label(by: str, day: date) -> int | str:
    return day.year if by == "year" else f"{day.year}-Q{(day.month + 2) // 3}" if by == "quarter" else f"{day:%Y-%m}"


def _stated(definition: Definition, stratum: Stratum) -> Period:
    """The period to which the dates of a series are limited."""
    at, entry = stratum.at, definition.cohort.entry
    if at is None:
        return getattr(definition.measure, "period", None) or Period()
    if isinstance(at, Index):
        periods = {events.period for events in entry.events} if entry and not at.qualified else set()
    else:
        periods = {at.events.period} if isinstance(at, Anchor) else set()
    return (periods.pop() if len(periods) == 1 else None) or Period()
