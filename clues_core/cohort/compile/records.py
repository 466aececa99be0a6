"""Sets of records as steps of a query. Each has person_id and start_date, and further columns on demand."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from sqlglot import exp

from clues_core.cohort.compile.clean import clean
from clues_core.cohort.compile.trees import Steps, Tree, among, days, during, passes, sql, where, within, within_any
from clues_core.cohort.sources import Binding, EventTable, Selector
from clues_core.records.definition import Anchor, Dated, Events, Range, Topic, Window

EPISODE_GAP = 30
Columns = frozenset[str]  # of end_date, concept_id, value and provider_id
NONE: Columns = frozenset()
END = frozenset({"end_date"})


class Records:
    def __init__(self, binding: Binding, *, observed_only: bool) -> None:
        self.binding = binding
        self.steps = Steps()
        self.observed_only = observed_only
        self.derived: dict[Topic, Callable[[Columns], str]] = {}  # a cohort's records, which no table holds

    def of(self, events: Events, columns: Columns = NONE) -> str:
        """The name of the step that holds these records."""
        unfiltered = Events(events.topics, events.value, events.first, events.washout)
        if events != unfiltered:
            return self.steps.name(
                (events, columns), f"qualifying_{_title(events)}", lambda: self._filtered(events, columns)
            )
        if events.washout is not None:
            return self.steps.name(
                (events, columns), f"new_{_title(events)}", lambda: self._washed_out(events, columns)
            )
        if events.first:
            return self.anchor(Anchor(replace(events, first=False)), columns)
        if len(events.topics) == 1 and events.topics[0] in self.derived:
            return self.derived[events.topics[0]](columns)
        return self.steps.name((events, columns), f"{_title(events)}_records", lambda: self._selected(events, columns))

    def anchor(self, anchor: Dated, columns: Columns = NONE) -> str:
        """The step with one row for each patient, or, for any record, with all of them."""
        if anchor.which == "any":
            return self.of(anchor.events, columns)

        return self.steps.name(
            (anchor, columns),
            f"{anchor.which}_{_title(anchor.events)}",
            lambda: self.picked(self.of(anchor.events, columns), anchor.which, columns),
        )

    def picked(self, source: str, which: str, columns: Columns) -> Tree:
        """Each patient's first or last row of a step."""
        if not columns:
            pick = "MIN" if which == "first" else "MAX"
            return sql(f"SELECT person_id, {pick}(start_date) AS start_date FROM {source} GROUP BY person_id")
        # The other columns break ties, so that the same record is picked every time.
        order = ", ".join([f"start_date {'ASC' if which == 'first' else 'DESC'}", *sorted(columns)])
        return sql(
            f"SELECT {listed(columns)} FROM (SELECT {listed(columns)}, ROW_NUMBER() OVER "
            f"(PARTITION BY person_id ORDER BY {order}) AS place FROM {source}) AS ranked WHERE place = 1"
        )

    def episodes(self, events: Events, gap: int) -> str:
        return self.merged(self.of(events, END), gap, _title(events))

    def merged(self, source: str, gap: int, title: str) -> str:
        """The rows of a step, merged wherever at most `gap` days lie between them."""

        def build() -> Tree:
            earlier = "PARTITION BY person_id ORDER BY start_date, end_date ROWS BETWEEN UNBOUNDED PRECEDING AND"
            reach = sql(
                f"SELECT person_id, start_date, end_date, MAX(end_date) OVER ({earlier} 1 PRECEDING) AS reached "
                f"FROM (SELECT DISTINCT person_id, start_date, end_date FROM {source}) AS spans"
            )
            numbered = sql(
                "SELECT person_id, start_date, end_date, SUM(CASE WHEN DATE_DIFF('day', reached, start_date) <= :gap "
                f"THEN 0 ELSE 1 END) OVER ({earlier} CURRENT ROW) AS episode "
                f"FROM {self.steps.add(f'{title}_reach', reach)}",
                gap=gap,
            )
            return sql(
                "SELECT person_id, MIN(start_date) AS start_date, MAX(end_date) AS end_date "
                f"FROM {self.steps.add(f'{title}_numbered', numbered)} GROUP BY person_id, episode"
            )

        return self.steps.name((source, "episodes", gap), f"{title}_episodes", build)

    def adherence(self, events: Events, days: int | None) -> Tree:
        """Each user's percentage of days covered, as `amount`."""
        covered = self.episodes(events, 0)
        if days is None:
            return sql(
                "SELECT person_id, 100.0 * SUM(DATE_DIFF('day', start_date, end_date) + 1) / "
                f"NULLIF(DATE_DIFF('day', MIN(start_date), MAX(end_date)) + 1, 0) AS amount FROM {covered} GROUP "
                "BY person_id"
            )
        return sql(
            "SELECT e.person_id, 100.0 * SUM(LEAST(DATE_DIFF('day', a.start_date, e.end_date) + 1, :days) - "
            f"DATE_DIFF('day', a.start_date, e.start_date)) / :days AS amount FROM {covered} AS e "
            f"JOIN {self.anchor(Anchor(events))} AS a ON a.person_id = e.person_id "
            "WHERE DATE_DIFF('day', a.start_date, e.start_date) < :days GROUP BY e.person_id",
            days=days,
        )

    def _selected(self, events: Events, columns: Columns) -> Tree:
        # One scan for each table, so that a record that two topics share is counted once.
        tables: dict[EventTable, list[Selector]] = {}
        for topic in events.topics:
            for selector in self.binding.selectors.get(topic, ()):
                tables.setdefault(selector.table, []).append(selector)
        scans = [self._scan(table, selectors, events, columns) for table, selectors in tables.items()]
        cohorts = [self.derived[topic](columns) for topic in events.topics if topic in self.derived]
        scans += [sql(f"SELECT {listed(columns)} FROM {step}") for step in cohorts]
        return scans[0] if len(scans) == 1 else exp.union(*scans, distinct=False, copy=False)

    def _scan(self, table: EventTable, selectors: list[Selector], events: Events, columns: Columns) -> Tree:
        present = self.binding.columns[table.name]
        start = start_of(table, present)
        extra = {
            "end_date": lambda: _end(table, present),
            "concept_id": lambda: exp.column(_shown_concept(table, selectors)) if table.concept else sql("0"),
            "value": lambda: exp.column("value_as_number"),
            "provider_id": lambda: (
                exp.column("provider_id") if "provider_id" in present else sql("CAST(NULL AS BIGINT)")
            ),
        }
        query = sql(f"SELECT person_id, :start AS start_date FROM {table.name}", start=start)
        query = query.select(*(extra[name]().as_(name) for name in sorted(columns)), copy=False)  # type: ignore[no-untyped-call]
        if all(selector.column for selector in selectors):
            query = where(query, matching(selectors))
        if events.value:
            query = where(query, passes("value_as_number", events.value))
        if self.binding.clean_only:
            query = where(query, *clean(table, events, self.binding))
        if self.observed_only and table.name != "death":
            query = where(
                query,
                sql(
                    "EXISTS (SELECT 1 FROM observation_period AS o WHERE o.person_id = "
                    f"{table.name}.person_id AND :start "
                    "BETWEEN o.observation_period_start_date AND o.observation_period_end_date)",
                    start=start,
                ),
            )
        return query

    def _washed_out(self, events: Events, columns: Columns) -> Tree:
        source = self.of(Events(events.topics, events.value), columns | END)
        return sql(
            f"SELECT {listed(columns, 'e.')} FROM {source} AS e WHERE NOT EXISTS (SELECT 1 FROM {source} AS b "
            "WHERE b.person_id = e.person_id AND b.start_date < e.start_date "
            "AND DATE_DIFF('day', COALESCE(b.end_date, b.start_date), e.start_date) <= :days) "
            "AND EXISTS (SELECT 1 FROM observation_period AS o WHERE o.person_id = e.person_id "
            "AND DATE_DIFF('day', o.observation_period_start_date, e.start_date) >= :days "
            "AND e.start_date <= o.observation_period_end_date)",
            days=events.washout,
        )

    def _filtered(self, events: Events, columns: Columns) -> Tree:
        unfiltered = Events(events.topics, events.value, events.first, events.washout)
        lasting = events.ongoing or any(timing.reads_record_end for timing in events.windows)
        source = self.of(unfiltered, columns | END if lasting else columns)
        query, start = sql(f"SELECT {listed(columns, 'e.')} FROM {source} AS e"), sql("e.start_date")
        query = where(query, *during(start, events.period))
        if events.ongoing:
            query = where(
                query, sql("e.start_date <= :day AND (e.end_date IS NULL OR e.end_date >= :day)", day=events.ongoing)
            )
        if events.ages:
            query = query.join("person AS p", on="p.person_id = e.person_id", copy=False)
            query = where(query, within_any(sql("YEAR(e.start_date) - p.year_of_birth"), events.ages))
        for number, timing in enumerate(events.windows, 1):
            alias = "a" if len(events.windows) == 1 else f"a{number}"
            step = self.anchor(timing.anchor, END if timing.reads_anchor_end else NONE)
            condition = in_window("e", alias, timing)
            if timing.anchor.which == "any":
                # A join would repeat the record for each anchor that fits.
                exists = f"EXISTS (SELECT 1 FROM {step} AS {alias} WHERE {alias}.person_id = e.person_id AND :c)"
                condition = sql(exists, c=condition)
            else:
                query = query.join(f"{step} AS {alias}", on=f"{alias}.person_id = e.person_id", copy=False)
            query = where(query, condition)
        return query


def in_window(record: str, anchor: str, window: Window) -> Tree:
    """The condition on the rows of these two aliases."""
    day, origin = (
        sql(f"COALESCE({alias}.end_date, {alias}.start_date)" if edge == "end" else f"{alias}.start_date")
        for alias, edge in ((record, window.record_date), (anchor, window.anchor_date))
    )
    if window.days is None:
        in_anchor = f"({anchor}.end_date IS NULL OR :s <= {anchor}.end_date)"
        in_record = f"({record}.end_date IS NULL OR :a <= {record}.end_date)"
        spans = {"inside": f":s >= :a AND {in_anchor}", "covers": f":s <= :a AND {in_record}"}
        return sql(spans.get(window.span or "", f"{in_anchor} AND {in_record}"), s=day, a=origin)
    operators = {Range(1): ">", Range(0): ">=", Range(None, -1): "<", Range(None, 0): "<=", Range(0, 0): "="}
    if operator := operators.get(window.days):
        return sql(f":s {operator} :a", s=day, a=origin)
    return within(days(origin, day), window.days)


def _date(column: str, present: Mapping[str, str]) -> Tree:
    # Exports often hold dates as timestamps, whose time of day would break "on the same day".
    return exp.column(column) if present[column].upper() == "DATE" else exp.cast(exp.column(column), "DATE")


def matching(selectors: Iterable[Selector]) -> Tree:
    """The rows that any of the selectors takes. Each must name a column."""
    values: dict[str, set[int | str]] = {}
    for selector in selectors:
        values.setdefault(selector.column, set()).update(selector.values)
    return exp.or_(*(among(exp.column(c), sorted(v)) for c, v in values.items()), copy=False)


def start_of(table: EventTable, present: Mapping[str, str]) -> Tree:
    return _date(table.start, present)


def _end(table: EventTable, present: Mapping[str, str]) -> Tree:
    start = start_of(table, present)
    if table.end not in present:
        return start
    end = _date(table.end, present)
    if table.name.startswith("condition"):
        return end
    if "days_supply" in present:
        supplied = sql("CAST(DATE_ADD(:start, INTERVAL (CAST(days_supply AS INT)) DAY) AS DATE)", start=start)
        return sql("COALESCE(:end, :supplied, :start)", end=end, supplied=supplied, start=start)
    return sql("COALESCE(:end, :start)", end=end, start=start)


def _shown_concept(table: EventTable, selectors: list[Selector]) -> str:
    """A breakdown of source codes shows those codes, not the concepts that they map to."""
    return (
        table.source_concept if all(s.column == table.source_concept and s.coded for s in selectors) else table.concept
    )


def listed(columns: Columns, prefix: str = "") -> str:
    return ", ".join(prefix + name for name in ("person_id", "start_date", *sorted(columns)))


def _title(events: Events) -> str:
    topic = events.topics[0]
    name = (
        f"code {topic.codes[0][0]}" if topic.codes else f"{topic.name} visit" if topic.domain == "visit" else topic.name
    )
    name = name.encode("ascii", "ignore").decode()[:32] or topic.domain
    return f"{name} or others" if len(events.topics) > 1 else name
