"""Sets of records as steps of a query. Each has person_id and start_date, and further columns on demand."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from sqlglot import exp

from clues_core.cohort.compile.clean import clean
from clues_core.cohort.compile.doses import daily_dose
from clues_core.cohort.compile.trees import Steps, Tree, among, both, during, sql, where, within, within_any
from clues_core.cohort.compile.values import value_of, value_passes
from clues_core.cohort.compile.windows import columns_read, for_any, in_window
from clues_core.cohort.sources import PERIODS, PERSONAL_COLUMNS, Binding, EventTable, Observation, Selector
from clues_core.records.definition import Anchor, Dated, Events, Topic

EPISODE_GAP = 30
Columns = frozenset[str]  # of end_date, length, concept_id, value, mg_a_day, mcg_a_day, provider_id and visit_id
NONE: Columns = frozenset()
END = frozenset({"end_date"})
_START, _STOP = "observation_period_start_date", "observation_period_end_date"


class Records:
    def __init__(self, binding: Binding, *, observed_only: bool, as_recorded: bool = False) -> None:
        self.binding = binding
        self.steps = Steps()
        self.observed_only = observed_only
        self.as_recorded = as_recorded
        self.derived: dict[Topic, Callable[[Columns], str]] = {}  # a cohort's records, which no table holds
        self.as_in_atlas: Callable[[Events, Columns], str]  # given along with the cohorts

    def of(self, events: Events, columns: Columns = NONE) -> str:
        """The name of the step that holds these records."""
        if events.atlas and not events.windows:
            return self.as_in_atlas(events, columns)
        unfiltered = Events(events.topics, events.value, events.first, events.washout, stopped=events.stopped)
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
        if events.stopped is not None:
            return self.steps.name((events, columns), f"{_title(events)}_stops", lambda: self._stops(events, columns))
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

    def persons(self) -> str:
        """The person table, with one row for each patient."""
        if not self.binding.observation.has_repeats("person"):
            return "person"
        known = [column for column in PERSONAL_COLUMNS if column in self.binding.columns["person"]]
        columns = ", ".join(["person_id", *known])
        # A row that states a trait goes before one that does not.
        order = ", ".join([*(f"NULLIF({column}, 0)" for column in known), "person_id"])
        ranked = f"SELECT {columns}, ROW_NUMBER() OVER (PARTITION BY person_id ORDER BY {order}) AS place FROM person"
        query = f"SELECT {columns} FROM ({ranked}) AS ranked WHERE place = 1"
        return self.steps.name("persons", "distinct_persons", lambda: sql(query))

    def closed_periods(self) -> str:
        """The observation periods that run forwards. One that is still open ends with the data."""
        data = self.binding.observation
        if self.as_recorded or not data.has_unsound_ends(PERIODS):
            return PERIODS.name
        end = sql(
            f"CASE WHEN CAST({_STOP} AS DATE) <= :last THEN CAST({_STOP} AS DATE) ELSE :last END", last=data.last_date
        )
        query = sql(
            f"SELECT person_id, {_START}, :end AS {_STOP} FROM {PERIODS.name} WHERE CAST({_START} AS DATE) <= :end",
            end=end,
        )
        return self.steps.name("closed periods", "closed_periods", lambda: query)

    def periods(self) -> str:
        """The observation periods, merged where they overlap or adjoin. It has the table's own column names."""
        if self.as_recorded or not self.binding.observation.periods_touch:
            return self.closed_periods()

        def build() -> Tree:
            spans = sql(
                f"SELECT person_id, CAST({_START} AS DATE) AS start_date, CAST({_STOP} AS DATE) AS end_date "
                f"FROM {self.closed_periods()}"
            )
            merged = self.merged(self.steps.add("recorded_periods", spans), 1, "observation")
            return sql(f"SELECT person_id, start_date AS {_START}, end_date AS {_STOP} FROM {merged}")

        return self.steps.name("periods", "merged_periods", build)

    def person_time(self) -> str:
        """As `periods`, cut at death."""
        if self.as_recorded or not self.binding.observation.periods_pass_death:
            return self.periods()
        query = sql(
            f"SELECT o.person_id, o.{_START}, CASE WHEN d.death_date < o.{_STOP} THEN d.death_date ELSE o.{_STOP} END "
            f"AS {_STOP} FROM {self.periods()} AS o LEFT JOIN {self.deaths()} AS d ON d.person_id = o.person_id "
            f"WHERE d.death_date IS NULL OR d.death_date >= CAST(o.{_START} AS DATE)"
        )
        return self.steps.name("person time", "periods_until_death", lambda: query)

    def deaths(self) -> str:
        query = "SELECT person_id, MIN(CAST(death_date AS DATE)) AS death_date FROM death GROUP BY person_id"
        return self.steps.name("deaths", "deaths", lambda: sql(query))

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
        present, data = self.binding.columns[table.name], self.binding.observation
        start = start_of(table, present)
        of_acute = (self.binding.selectors.get(topic, ()) for topic in events.topics if topic.acute)
        acute = [selector for own in of_acute for selector in own if selector.table == table]

        def end() -> Tree:
            if not acute:
                return _end(table, present, data)
            short = sql("CASE WHEN :c THEN :start END", c=matching(acute), start=start)
            return sql(
                "COALESCE(:end, :day)", end=_end(table, present, data), day=start if acute == selectors else short
            )

        extra = {
            "end_date": end,
            "length": lambda: sql("DATE_DIFF('day', :start, :end)", start=start, end=_known_end(table, present, data)),
            "visit_id": lambda: sql(
                "NULLIF(visit_occurrence_id, 0)" if "visit_occurrence_id" in present else "CAST(NULL AS BIGINT)"
            ),
            "concept_id": lambda: exp.column(_shown_concept(table, selectors)) if table.concept else sql("0"),
            "value": lambda: value_of(events, self.binding),
            "mg_a_day": lambda: daily_dose(selectors[0].strengths),
            "mcg_a_day": lambda: daily_dose(selectors[0].strengths, 1000),
            "provider_id": lambda: (
                exp.column("provider_id") if "provider_id" in present else sql("CAST(NULL AS BIGINT)")
            ),
        }
        source = self.deaths() if table.name == "death" and data.has_repeats("death") else table.name
        query = sql(f"SELECT person_id, :start AS start_date FROM {source}", start=start)
        query = query.select(*(extra[name]().as_(name) for name in sorted(columns)), copy=False)  # type: ignore[no-untyped-call]
        if all(selector.column for selector in selectors):
            query = where(query, matching(selectors))
        if events.value:
            query = where(query, value_passes(events, self.binding))
        if self.binding.clean_only:
            query = where(query, *clean(table, self.binding))
        if self.observed_only and table.name != "death":
            query = where(
                query,
                sql(
                    f"EXISTS (SELECT 1 FROM {self.closed_periods()} AS o WHERE o.person_id = "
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
            f"AND EXISTS (SELECT 1 FROM {self.periods()} AS o WHERE o.person_id = e.person_id "
            "AND DATE_DIFF('day', o.observation_period_start_date, e.start_date) >= :days "
            "AND e.start_date <= o.observation_period_end_date)",
            days=events.washout,
        )

    def _stops(self, events: Events, columns: Columns) -> Tree:
        used, gap = Events(events.topics), events.stopped or 0
        query = sql(
            f"SELECT e.person_id, e.end_date AS start_date FROM {self.episodes(used, gap)} AS e WHERE EXISTS (SELECT 1 "
            f"FROM {self.person_time()} AS o WHERE o.person_id = e.person_id AND o.{_START} <= e.end_date "
            f"AND DATE_DIFF('day', e.end_date, o.{_STOP}) >= :gap)",
            gap=gap,
        )
        if columns - END:  # they are those of the record that ends the episode
            on = "r.person_id = e.person_id AND r.end_date = e.end_date"
            query = query.join(f"{self.of(used, columns | END)} AS r", on=on).group_by("e.person_id", "e.end_date")
        own = {"end_date": "e.end_date", "visit_id": "CAST(NULL AS BIGINT)"}
        return query.select(*(sql(f"{own.get(name, f'MIN(r.{name})')} AS {name}") for name in sorted(columns)))

    def _filtered(self, events: Events, columns: Columns) -> Tree:
        unfiltered = Events(events.topics, events.value, events.first, events.washout, stopped=events.stopped)
        unfiltered = replace(events, windows=()) if events.atlas else unfiltered
        read = columns_read(events.windows, "record") | (END if events.ongoing else NONE)
        source = self.of(unfiltered, columns | read | ({"length"} if events.length else NONE))
        query, start = sql(f"SELECT {listed(columns, 'e.')} FROM {source} AS e"), sql("e.start_date")
        query = where(query, *during(start, events.period))
        if events.length:
            query = where(query, within(sql("e.length"), events.length))
        if events.ongoing:
            query = where(
                query, sql("e.start_date <= :day AND (e.end_date IS NULL OR e.end_date >= :day)", day=events.ongoing)
            )
        if events.ages:
            query = query.join(f"{self.persons()} AS p", on="p.person_id = e.person_id", copy=False)
            query = where(query, within_any(sql("YEAR(e.start_date) - p.year_of_birth"), events.ages))
        for number, timing in enumerate(events.windows, 1):
            alias = "a" if len(events.windows) == 1 else f"a{number}"
            step = self.anchor(timing.anchor, columns_read([timing], "anchor"))
            if timing.anchor.which == "any":
                # A join would repeat the record for each anchor that fits.
                condition = for_any("e", step, alias, timing, events)
            else:
                condition = in_window("e", alias, timing, events)
                query = query.join(f"{step} AS {alias}", on=f"{alias}.person_id = e.person_id", copy=False)
            query = where(query, condition)
        return query


def _date(column: str, present: Mapping[str, str]) -> Tree:
    # Exports often hold dates as timestamps, whose time of day would break "on the same day".
    return exp.column(column) if present[column].upper() == "DATE" else exp.cast(exp.column(column), "DATE")


def matching(selectors: Iterable[Selector]) -> Tree:
    """The rows that any of the selectors takes. Each must name a column."""
    values: dict[str, set[int | str]] = {}
    others = []
    for selector in dict.fromkeys(selectors):
        column = exp.column(selector.column)
        if selector.is_list:
            values.setdefault(selector.column, set()).update(selector.values)
        elif selector.daily:
            dose = daily_dose(selector.strengths)
            others.append(both(sql(f":dose {op} :n", dose=dose, n=n) for op, n in selector.daily.limits))
        elif selector.family:
            others.append(selector.family.holds(column))
        else:
            others.append(exp.and_(among(column, selector.values), among(sql("value_as_concept_id"), selector.answers)))
    return exp.or_(*(among(exp.column(c), sorted(v)) for c, v in values.items()), *others, copy=False)


def start_of(table: EventTable, present: Mapping[str, str]) -> Tree:
    return _date(table.start, present)


def _end(table: EventTable, present: Mapping[str, str], data: Observation) -> Tree:
    start = start_of(table, present)
    if table.end not in present and "days_supply" not in present:
        return start
    if table.name.startswith("condition"):
        end = _date(table.end, present)
        sound = sql("CASE WHEN :end < :start THEN :start ELSE :end END", end=end, start=start)
        return sound if data.has_unsound_ends(table) else end
    return exp.Coalesce(this=_known_end(table, present, data), expressions=[start])


def _known_end(table: EventTable, present: Mapping[str, str], data: Observation) -> Tree:
    """Null where neither an end date nor a supply tells it."""
    start = start_of(table, present)
    end = _date(table.end, present) if table.end in present else sql("CAST(NULL AS DATE)")
    if data.has_unsound_ends(table):
        end = sql("CASE WHEN :end >= :start AND :end < :never THEN :end END", end=end, start=start, never=data.never)
    if "days_supply" not in present:
        return end
    # The first day is a day of the supply.
    last = "CAST(DATE_ADD(:start, INTERVAL (CAST(days_supply AS INT) - 1) DAY) AS DATE)"
    return sql(f"COALESCE(:end, CASE WHEN days_supply > 0 THEN {last} END)", end=end, start=start)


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
