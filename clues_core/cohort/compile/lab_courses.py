"""One amount from several of a patient's lab values: the lowest, the highest or the change."""

from dataclasses import replace

from clues_core.cohort.compile.records import Records
from clues_core.cohort.compile.trees import Tree, sql
from clues_core.cohort.compile.windows import columns_read, in_window
from clues_core.records.definition import Events

_VALUE = frozenset({"value"})


def extreme_values(records: Records, events: Events, *, lowest: bool, by_visit: bool) -> Tree:
    amount = f"SELECT e.person_id, {'MIN' if lowest else 'MAX'}(e.value) AS amount"
    if not by_visit:
        return sql(f"{amount} FROM {records.of(events, _VALUE)} AS e GROUP BY e.person_id")
    values = records.of(replace(events, windows=()), _VALUE | columns_read(events.windows, "record"))
    (window,) = events.windows
    visits = records.anchor(window.anchor, columns_read(events.windows, "anchor"))
    return sql(
        f"{amount} FROM {values} AS e JOIN {visits} AS a ON a.person_id = e.person_id WHERE :inside "
        "GROUP BY e.person_id, a.start_date, a.end_date",
        inside=in_window("e", "a", window, events),
    )


def change(records: Records, earlier: Events, later: Events) -> Tree:
    return sql(
        f"SELECT a.person_id, b.value - a.value AS amount FROM {_day(records, earlier, 'last')} AS a "
        f"JOIN {_day(records, later, 'first')} AS b ON b.person_id = a.person_id AND b.start_date > a.start_date"
    )


def _day(records: Records, events: Events, which: str) -> str:
    """A test without a number is passed over, so that it hides no result."""
    days = sql(
        f"SELECT person_id, start_date, AVG(value) AS value FROM {records.of(events, _VALUE)} "
        "WHERE value IS NOT NULL GROUP BY person_id, start_date"
    )
    return records.steps.add(f"{which}_values", records.picked(records.steps.add("daily_values", days), which, _VALUE))
