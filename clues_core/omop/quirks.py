"""The traits of a database that change answers. Each is counted where the data is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from clues_core.cohort.compile.trees import sql
from clues_core.cohort.compile.values import FINITE
from clues_core.cohort.sources import ERAS, PERIODS, RECORDS, EventTable
from clues_core.errors import QueryFailed
from clues_core.omop.irregular import matters, surplus
from clues_core.omop.lab_values import CENSORED
from clues_core.omop.profile import OLDEST_BIRTH, Profile
from clues_core.omop.schema import CDM_53, REQUIRED
from clues_core.records.sources import Quirk

_EVENTS = (*RECORDS.values(), *ERAS.values())
_DATED = (PERIODS, *_EVENTS)
_DAYS_AFTER_DEATH = 60  # bills and results arrive for some weeks


@dataclass(frozen=True)
class _Count:
    table: str
    columns: tuple[str, ...]
    condition: str = ""  # on the table as t
    also: tuple[str, ...] = ()  # another table that it reads, and the columns
    figure: str = "COUNT(*)"
    read: Callable[[Profile], int] | None = None  # in place of a query of its own


@dataclass(frozen=True)
class _Check:
    code: str
    title: str
    effect: str
    counts: list[_Count]
    unit: str = "rows"


def _absent(table: str, column: str, value: str) -> str:
    return f"NOT EXISTS (SELECT 1 FROM {table} AS o WHERE o.{column} = t.{value})"


def _on_person(table: EventTable, other: str, column: str, condition: str) -> _Count:
    exists = f"EXISTS (SELECT 1 FROM {other} AS o WHERE o.person_id = t.person_id AND {condition})"
    return _Count(table.name, ("person_id", table.start), exists, (other, "person_id", column))


def _dated(kind: str, *tables: EventTable) -> list[_Count]:
    def count(table: EventTable) -> _Count:
        return _Count(table.name, (table.start,), read=lambda profile: profile.irregular(table)[kind])

    return [count(table) for table in tables]


def _surplus(table: EventTable, kind: str) -> _Count:
    def read(profile: Profile) -> int:
        query = surplus(table, profile.warehouse.tables[table.name], kind)
        count = int(profile.warehouse.lookup(sql(query))[0][0]) if query else 0
        # A few records are alike by chance.
        return count if kind == "split" or matters(count, profile.irregular(table)["all"]) else 0

    return _Count(table.name, ("person_id", table.start, table.concept), read=read)


def _of_periods(read: Callable[[Profile], int]) -> list[_Count]:
    return [_Count(PERIODS.name, ("person_id", PERIODS.start, PERIODS.end), read=read)]


def _in_other_units(profile: Profile) -> int:
    """Than the commonest of the same concept."""
    units = (
        "SELECT measurement_concept_id, COUNT(*) AS records FROM measurement WHERE value_as_number IS NOT NULL AND "
        "unit_concept_id <> 0 AND measurement_concept_id <> 0 GROUP BY measurement_concept_id, unit_concept_id"
    )
    others = f"SELECT SUM(records) - MAX(records) AS records FROM ({units}) AS units GROUP BY measurement_concept_id"
    return int(profile.warehouse.lookup(sql(f"SELECT COALESCE(SUM(records), 0) FROM ({others}) AS others"))[0][0])


_CODED = [table for table in RECORDS.values() if table.concept]
_CONCEPT = ("concept", "concept_id")
_CHECKS = (
    _Check("orphan-rows", "Rows of persons who do not exist",
           "SQL that counts these tables without joining person counts too many patients.",
           [_Count(t.name, ("person_id",), _absent("person", "person_id", "person_id"), ("person", "person_id"))
            for t in _DATED]),
    _Check("repeated-ids", "Repeated ids",
           "A count of rows differs from a count of ids, and a join on the id multiplies rows.",
           [_Count(table, (key,), figure=f"COUNT({key}) - COUNT(DISTINCT {key})")
            for table in ("concept", *(t.name for t in _DATED if t.name != "death")) for key in [f"{table}_id"]]),
    _Check("repeated-persons", "Persons who are recorded more than once",
           "The planner counts each once. Other SQL that joins person can count them twice.",
           [_Count("person", ("person_id",), read=lambda profile: profile.repeats("person").patients)], "persons"),
    _Check("repeated-deaths", "Persons with more than one death",
           "The planner takes the earliest. Other SQL that joins death can count them twice.",
           [_Count("death", ("person_id",), read=lambda profile: profile.repeats("death").patients)], "persons"),
    _Check("split-codes", "One source code makes several records",
           "It maps to several concepts, so a count of records is too high. Counting days is safe.",
           [_surplus(t, "split") for t in _CODED], "surplus rows"),
    _Check("copies", "Records that are duplicates of another",
           "They agree in person, concept, dates, visit and value, so a count of records may be too high.",
           [_surplus(t, "copy") for t in _CODED], "surplus rows"),
    _Check("overlapping-periods", "Observation periods that overlap",
           "The planner merges them. Other SQL can count the same time twice.",
           _of_periods(lambda profile: profile.touching_periods[0])),
    _Check("adjoining-periods", "Observation periods that adjoin",
           "The planner merges them. In other SQL, a look-back stops where two meet.",
           _of_periods(lambda profile: profile.touching_periods[1])),
    _Check("open-periods", "Observation periods with no end date, or one in the future",
           "The planner ends them with the data. Other SQL loses their time, or counts time that is yet to come.",
           _dated("open", PERIODS)),
    _Check("early-periods", "Observation periods that start before birth",
           "They are taken as recorded, so person-time and look-backs can be too long.",
           _of_periods(lambda profile: profile.before_birth(PERIODS))),
    _Check("non-standard", "Records with a retired or non-standard concept",
           "The standard concept that replaces it does not find them. A run names those that its set leaves out.",
           [_Count(t.name, (t.concept,),
                   f"t.{t.concept} <> 0 AND t.{t.concept} IN "
                   "(SELECT concept_id FROM concept WHERE COALESCE(standard_concept, '') <> 'S')",
                   (*_CONCEPT, "standard_concept")) for t in _CODED]),
    _Check("unmapped", "Unmapped records",
           "They have concept 0, so no standard concept finds them and counts can be too low.",
           [_Count(t.name, (t.concept,), f"COALESCE(t.{t.concept}, 0) = 0") for t in _EVENTS if t.concept]),
    _Check("unknown-concepts", "Concepts that the vocabulary lacks",
           "No name finds these rows, and SQL that joins concept loses them.",
           [_Count(table, (c,), f"t.{c} <> 0 AND {_absent(*_CONCEPT, c)}", _CONCEPT)
            for table, c in (("person", "gender_concept_id"), *((t.name, t.concept) for t in _EVENTS if t.concept))]),
    _Check("loose-hierarchy", "The hierarchy points outside the vocabulary",
           "Some broader and narrower concepts have no name, so they cannot be searched for or reviewed.",
           [_Count("concept_ancestor", ("ancestor_concept_id", "descendant_concept_id"),
                   f"{_absent(*_CONCEPT, 'ancestor_concept_id')} OR {_absent(*_CONCEPT, 'descendant_concept_id')}",
                   _CONCEPT)]),
    _Check("birth-years", "Impossible birth years",
           f"They are missing, before {OLDEST_BIRTH} or in the future, so these persons' ages are wrong.",
           [_Count("person", ("year_of_birth",), read=lambda profile: profile.impossible_births[0])], "persons"),
    _Check("no-sex", "Persons who are neither female nor male",
           "Women and men do not add up to all patients.",
           [_Count("person", ("gender_concept_id",), "COALESCE(t.gender_concept_id, 0) NOT IN (8507, 8532)")],
           "persons"),
    _Check("never-observed", "Persons with no observation period",
           "They drop out of every question that needs time under observation.",
           [_Count("person", ("person_id",), _absent(PERIODS.name, "person_id", "person_id"),
                   (PERIODS.name, "person_id"))],
           "persons"),
    _Check("no-date", "Records with no date",
           "They count as ever recorded, but fall outside every period and window.",
           _dated("undated", *_DATED)),
    _Check("future-dates", "Records that start in the future",
           "They count unless the question sets a period.",
           _dated("future", *_DATED)),
    _Check("ends-before-start", "Records that end before they start",
           "The planner does not use such an end. In other SQL, their durations are negative.",
           _dated("reversed", *(t for t in _DATED if t.end))),
    _Check("no-end", "Visits and prescriptions with no end date, or a placeholder for one",
           "The planner leaves them out of durations, unless a supply gives the end. Elsewhere they last a day.",
           _dated("open", RECORDS["visit"], RECORDS["drug"])),
    _Check("before-birth", "Records before the year of birth",
           "The age at these records is negative, so they pass an upper age limit.",
           [_on_person(t, "person", "year_of_birth", f"YEAR(CAST(t.{t.start} AS DATE)) < o.year_of_birth")
            for t in RECORDS.values()]),
    _Check("after-death", f"Records more than {_DAYS_AFTER_DEATH} days after death",
           "The record or the date of death is wrong, which changes survival and follow-up.",
           [_on_person(t, "death", "death_date",
                       f"DATE_DIFF('day', CAST(o.death_date AS DATE), CAST(t.{t.start} AS DATE)) > {_DAYS_AFTER_DEATH}")
            for t in RECORDS.values() if t.concept]),
    _Check("mixed-units", "Tests that are recorded in several units",
           "The planner converts values where it knows the factor, and leaves out the rest. Other SQL mixes them.",
           [_Count("measurement", ("measurement_concept_id", "value_as_number", "unit_concept_id"),
                   read=_in_other_units)], "rows in a less common unit"),
    _Check("operators", "Results with an operator, such as “>60”",
           "The planner counts one only where it surely meets the limit. Other SQL takes it for the number itself.",
           [_Count("measurement", ("operator_concept_id",), CENSORED)]),
    _Check("non-finite", "Values that are NaN or infinite",
           "The planner leaves them out. In other SQL, NaN may pass any lower limit.",
           [_Count("measurement", ("value_as_number",), f"NOT ({FINITE})")]),
    _Check("no-values", "No measurement has a number",
           "Questions about lab values cannot be answered.",
           [_Count("measurement", ("value_as_number",),
                   figure="CASE WHEN COUNT(value_as_number) = 0 THEN COUNT(*) ELSE 0 END")]),
)  # fmt: skip


def find_quirks(profile: Profile, progress: Callable[[int, int, str], None] | None = None) -> list[Quirk]:
    """With true counts. A check that the database rejects is listed as not checked, never as passed."""
    found = list(_gaps(profile))
    possible = [(check, [count for count in check.counts if _can_count(profile, count)]) for check in _CHECKS]
    done, total = 0, sum(len(counts) for _, counts in possible)
    for check, counts in possible:
        hits, failed = [], []
        for count in counts:
            if progress:
                progress(done, total, f"{check.title}: {count.table}")
            done += 1
            try:
                hits += [(count.table, rows)] if (rows := _counted(profile, count)) else []
            except QueryFailed:  # its message may quote a cell
                failed.append(count.table)
        quirk = Quirk(code=check.code, title=check.title, effect=check.effect, unit=check.unit, counts=tuple(hits))
        found += [quirk] if hits else []
        if failed:
            effect = f"The database rejected or timed out on this check for {', '.join(failed)}."
            found.append(quirk.replace(effect=effect, counts=(), checked=False))
    return found


def _can_count(profile: Profile, count: _Count) -> bool:
    needs = [(count.table, *count.columns), *filter(None, [count.also])]
    return all(profile.has(*need) and profile.filled(need[0]) for need in needs)


def _counted(profile: Profile, count: _Count) -> int:
    if count.read:
        return count.read(profile)
    text = f"SELECT {count.figure} FROM {count.table} AS t" + (f" WHERE {count.condition}" if count.condition else "")
    return int(profile.warehouse.lookup(sql(text))[0][0])


def _gaps(profile: Profile) -> Iterator[Quirk]:
    """What is missing altogether."""
    if lacking := [table for table in ("person", "concept") if not profile.filled(table)]:
        effect = f"There are no rows of {' or '.join(lacking)}, so only SQL written elsewhere can be run."
        yield Quirk(code="not-omop", title="Not a whole OMOP database", effect=effect)
        return
    if profile.shifted:
        effect = (
            f"Most start after today, so “now” is the end of the data, {profile.last_date}. If each patient has a "
            "shift of their own, calendar years and ages on a date mean nothing. The days between records still hold."
        )
        yield Quirk(code="shifted-dates", title="Dates are shifted into the future", effect=effect)
    narrower = "SELECT 1 FROM concept_ancestor WHERE ancestor_concept_id <> descendant_concept_id LIMIT 1"
    if not (
        profile.has("concept_ancestor", "ancestor_concept_id", "descendant_concept_id")
        and profile.warehouse.lookup(sql(narrower))
    ):
        effect = (
            "A disease does not include its subtypes, and an ingredient's products are found only through drug eras "
            "or their names. Load concept_ancestor from an Athena download."
        )
        yield Quirk(code="no-hierarchy", title="No concept hierarchy", effect=effect)
    if empty := [table.name for table in (PERIODS, *RECORDS.values()) if not profile.filled(table.name)]:
        effect = f"Nothing is recorded in {', '.join(empty)}. That is no evidence that nothing happened."
        yield Quirk(code="empty-tables", title="Empty or missing tables", effect=effect)
    if eras := [
        t.name for kind, t in ERAS.items() if profile.filled(RECORDS[kind].name) and not profile.filled(t.name)
    ]:
        effect = f"SQL that reads {' or '.join(eras)} finds nobody, although there are records to build eras from."
        yield Quirk(code="no-eras", title="Empty era tables", effect=effect)
    if columns := [
        f"{table}.{column}"
        for table in ("person", "concept", "concept_ancestor", *(t.name for t in _DATED))
        for column in sorted(REQUIRED[table] & CDM_53[table].keys())
        if profile.filled(table) and not profile.has(table, column)
    ]:
        effect = f"Questions and checks that need these cannot run: {', '.join(columns)}."
        yield Quirk(code="missing-columns", title="Required columns are missing", effect=effect)
