"""Saves each step that a job has paid for, so that a resume need not pay again."""

import threading
from collections.abc import Callable

from clues_core.jobs import keys
from clues_core.llm.conversation import Asked, Memo
from clues_core.store import Store, checkpoints


def memo_of(store: Store, job_id: str) -> Memo:
    with store.reading() as connection:
        saved = checkpoints.saved(connection, job_id)
    in_turn = threading.Lock()  # SQLite makes a second writer sleep, far longer than a write takes

    def memo(step: Asked | str, make: Callable[[], str]) -> str:
        key = keys.reply(step).among(saved) if isinstance(step, Asked) else step
        if key not in saved:
            saved[key] = make()
            with in_turn, store.writing() as connection:
                checkpoints.save(connection, job_id, key, saved[key])
        return saved[key]

    return memo
