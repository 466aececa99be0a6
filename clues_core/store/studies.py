"""Vagueness studies, with their pairs and traces. They are named values, like evaluations."""

from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import Connection

from clues_core.records.vagueness import Pair, Study, Trace
from clues_core.store import named_values

_KIND = "study"
_PAIRS = TypeAdapter(list[Pair])


def add(connection: Connection, study: Study, pairs: Sequence[Pair]) -> None:
    save(connection, study)
    named_values.put(connection, "study-pairs", study.id, _PAIRS.dump_json(list(pairs)).decode())


def save(connection: Connection, study: Study, trace: Trace | None = None) -> None:
    """`trace` is the last of those that `done` counts."""
    named_values.put(connection, _KIND, study.id, study.model_dump_json())
    if trace:
        named_values.put(connection, f"traces-{study.id}", f"{study.done:09}", trace.model_dump_json())


def get(connection: Connection, id: str) -> Study:
    missing = f"There are no vagueness scores with the id {id[:40]!r}. Check the id."
    return named_values.by_id(connection, _KIND, Study, id, missing)


def newest(connection: Connection) -> list[Study]:
    return named_values.newest(connection, _KIND, Study)


def pairs(connection: Connection, id: str) -> list[Pair]:
    return _PAIRS.validate_json(named_values.get(connection, "study-pairs", id) or "[]")


def traces(connection: Connection, id: str) -> list[Trace]:
    return [Trace.model_validate_json(body) for body in named_values.of_kind(connection, f"traces-{id}").values()]


def link(connection: Connection, run_id: str, index: int, id: str) -> None:
    named_values.put(connection, "study-of-run", f"{run_id}.{index}", id)


def linked(connection: Connection, run_id: str, index: int) -> str | None:
    return named_values.get(connection, "study-of-run", f"{run_id}.{index}")
