"""Warnings about how a model wrote a run."""

from collections.abc import Callable, Iterator

from sqlglot import exp

from clues_core.llm.extraction import breaks_off
from clues_core.records import Notice, Run
from clues_core.sql.ctes import cte_of
from clues_core.sql.parsing import parse


def notices_about(run: Run, filled: Callable[[str], bool]) -> Iterator[Notice]:
    ran = {label: sample for label, sample in run.samples.items() if sample.result}
    trees = {label: parse(sample.sql, run.dialect) for label, sample in ran.items()}
    tables = {label: _tables(tree) for label, tree in trees.items()}
    if invented := [label for label, read in tables.items() if not read]:
        message = f"The SQL of {_listed(invented)} reads no table, so the answer comes from the model, not the data."
        yield Notice(code="no-table", message=message)
    if empty := sorted(table for table in set[str]().union(*tables.values()) if not filled(table)):
        message = f"The SQL reads {', '.join(empty)}, which has no rows in this database."
        yield Notice(code="empty-table", message=message)
    if drifting := [label for label, tree in trees.items() if _reads_clock(tree)]:
        message = f"The SQL of {_listed(drifting)} takes “now” from the clock, not from the last date in the data."
        yield Notice(code="clock", message=message)
    if unfinished := [label for label, sample in ran.items() if breaks_off(sample.attempts[-1].reply)]:
        message = f"The reply for {_listed(unfinished)} ends inside its code block, so the query may be cut short."
        yield Notice(code="unfinished-reply", message=message)
    if repaired := [label for label, sample in ran.items() if len(sample.attempts) > 1]:
        yield Notice(code="repaired", message=f"The SQL of {_listed(repaired)} ran only after a repair.", note=True)
    if run.model and run.model.temperature == 0:
        message = "The queries were drawn at temperature 0, so their agreement says little about stability."
        yield Notice(code="temperature", message=message)
    for adjustment in run.model.adjustments if run.model else ():
        yield Notice(code="request-adjusted", message=adjustment, note=True)


def _tables(tree: exp.Query) -> set[str]:
    return {table.name.lower() for table in tree.find_all(exp.Table) if table.name and cte_of(table) is None}


def _reads_clock(tree: exp.Query) -> bool:
    named = any(call.name.lower() in ("now", "today") for call in tree.find_all(exp.Anonymous))
    return named or tree.find(exp.CurrentDate, exp.CurrentTimestamp) is not None


def _listed(labels: list[str]) -> str:
    return f"{'queries' if len(labels) > 1 else 'query'} {', '.join(labels)}"
