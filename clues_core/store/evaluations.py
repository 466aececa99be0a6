"""Evaluations and their cases. They are named values, apart from the runs, so that none reaches the review queue."""

from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import Connection

from clues_core.records.evaluation import Case, Evaluation, Skipped
from clues_core.store import named_values

_KIND = "evaluation"
_OUTCOMES = TypeAdapter(list[Case | Skipped])


def save(connection: Connection, evaluation: Evaluation, new: Sequence[Case | Skipped] = ()) -> None:
    """`new` holds the last of the outcomes that `done` counts."""
    named_values.put(connection, _KIND, evaluation.id, evaluation.model_dump_json())
    if new:
        body = _OUTCOMES.dump_json(list(new)).decode()
        named_values.put(connection, f"cases-{evaluation.id}", f"{evaluation.done:09}", body)


def get(connection: Connection, id: str) -> Evaluation:
    missing = f"There is no evaluation {id[:40]!r}. `clues evaluate` alone lists the saved ones."
    return named_values.by_id(connection, _KIND, Evaluation, id, missing)


def newest(connection: Connection) -> list[Evaluation]:
    return named_values.newest(connection, _KIND, Evaluation)


def outcomes(connection: Connection, id: str) -> list[Case | Skipped]:
    return [
        one
        for body in named_values.of_kind(connection, f"cases-{id}").values()
        for one in _OUTCOMES.validate_json(body)
    ]
