"""Says which of the planner's readings of a question each sample of SQL written elsewhere answers."""

from collections.abc import Callable, Iterator

from clues_core.authors.planner.author import planner_of
from clues_core.errors import QueryFailed, Refused
from clues_core.omop.database import Database
from clues_core.records import Run, Sample, Table
from clues_core.similarity.results import SAME, result_similarity
from clues_core.sql.parsing import excerpt


def matches_of(run: Run, database: Database, limit: int, execute: Callable[[Sample], Sample]) -> tuple[str, ...]:
    """None where the planner declines the question. No message holds a result's value."""
    if run.edit or not run.has_answer or not database.is_omop:
        return ()
    if database.has_large_vocabulary and not database.index.ready:  # its first build takes minutes
        return ()
    try:
        planner = planner_of(database)
        readings = planner.interpret(run.question, limit)
        answers = [(one.text, execute(sample).result) for one in readings for sample in planner.write(one, 1)]
    except (Refused, QueryFailed):
        return ()
    ran = [(text, table) for text, table in answers if table]
    return tuple(_messages(run, ran))


def _messages(run: Run, readings: list[tuple[str, Table]]) -> Iterator[str]:
    results = {label: sample.result for label, sample in run.samples.items() if sample.result}
    left = dict(results)
    for number, (text, table) in enumerate(readings, start=1):
        same = [label for label, own in results.items() if result_similarity(own, table, rivals=True) == SAME]
        left = {label: own for label, own in left.items() if label not in same}
        which = f"reading {number} of {len(readings)}" if len(readings) > 1 else "reading"
        who = _give(same) if same else "No query gives"
        yield f"{who} the answer of the planner's {which}: “{excerpt(text, 400)}”"
    if readings and left and len(left) < len(results):
        yield f"{_give(list(left))} an answer that none of the planner's readings gives."


def _give(labels: list[str]) -> str:
    return f"Queries {', '.join(labels)} give" if len(labels) > 1 else f"Query {labels[0]} gives"
