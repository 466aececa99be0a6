"""The condition that places a record against an anchor."""

from collections.abc import Iterable
from typing import Literal

from clues_core.cohort.compile.trees import Tree, days, sql, within
from clues_core.records.definition import DISCHARGE, Events, Range, Window

_VISIT = "v.visit_occurrence_id", "CAST(v.visit_start_date AS DATE)", "CAST(v.visit_end_date AS DATE)"
_FIRST, _LAST = "CAST(w.observation_period_start_date AS DATE)", "CAST(w.observation_period_end_date AS DATE)"


def columns_read(windows: Iterable[Window], side: Literal["record", "anchor"]) -> frozenset[str]:
    found = set()
    for window in windows:
        found |= {"end_date"} if getattr(window, f"reads_{side}_end") else set()
        found |= {"visit_id"} if window.span in ("same-visit", "visit-id") else set()
    return frozenset(found)


def reads_all_visits(window: Window, events: Events) -> bool:
    """Whether the two can only be tied through a third record, their visit."""
    return window.span == "same-visit" and not (_are_visits(events) or _are_visits(window.anchor.events))


def in_window(record: str, anchor: str, window: Window, events: Events) -> Tree:
    """The condition on the rows of these two aliases, of which the first is one of the events."""
    if window.span == "visit-id":
        return sql(f"{record}.visit_id = {anchor}.visit_id")
    if window.by_period:
        return sql(
            f"EXISTS (SELECT 1 FROM observation_period AS w WHERE w.person_id = {anchor}.person_id "
            f"AND {anchor}.start_date BETWEEN :first AND :last AND :placed)",
            first=sql(_FIRST),
            last=sql(_LAST),
            placed=in_period(record, window, _FIRST, _LAST),
        )
    if reads_all_visits(window, events):
        shared = f"EXISTS (SELECT 1 FROM visit_occurrence AS v WHERE v.person_id = {record}.person_id AND :a AND :b)"
        return sql(
            f"{record}.visit_id = {anchor}.visit_id OR {shared}",
            a=_belongs(record, *_VISIT),
            b=_belongs(anchor, *_VISIT),
        )
    if window.span == "same-visit":
        part, visit = (record, anchor) if _are_visits(window.anchor.events) else (anchor, record)
        return _belongs(part, f"{visit}.visit_id", f"{visit}.start_date", f"{visit}.end_date")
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


def in_period(record: str, window: Window, first: str, last: str) -> Tree:
    """The condition of a window by an observation period with these first and last days."""
    tests = {"same-period": f"BETWEEN {first} AND {last}", "from-period-start": f">= {first}",
             "to-period-end": f"<= {last}", "from-period-end": f">= {last}",
             "to-period-start": f"<= {first}"}  # fmt: skip
    return sql(f"{record}.{window.record_date}_date {tests[str(window.span)]}")


def for_any(record: str, step: str, anchor: str, window: Window, events: Events) -> Tree:
    """As `in_window`, for any of the patient's rows in the step."""
    rows, own = f"SELECT 1 FROM {step} AS {anchor}", f"{anchor}.person_id = {record}.person_id"
    if not reads_all_visits(window, events):
        return sql(f"EXISTS ({rows} WHERE {own} AND :c)", c=in_window(record, anchor, window, events))
    # Spark lets no subquery refer to a row two levels up.
    return sql(
        f"EXISTS ({rows} WHERE {own} AND {anchor}.visit_id = {record}.visit_id) OR "
        f"EXISTS ({rows} JOIN visit_occurrence AS v ON v.person_id = {anchor}.person_id AND :a WHERE {own} AND :b)",
        a=_belongs(anchor, *_VISIT),
        b=_belongs(record, *_VISIT),
    )


def _are_visits(events: Events) -> bool:
    return all(topic.domain == "visit" and topic != DISCHARGE for topic in events.topics)


def _belongs(record: str, visit: str, start: str, end: str) -> Tree:
    return sql(
        f"{record}.visit_id = {visit} OR ({record}.visit_id IS NULL "
        f"AND {record}.start_date BETWEEN {start} AND COALESCE({end}, {start}))"
    )
