"""The time limit and cancelling, for every kind of database."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import TypeVar

from clues_core.errors import Cancelled, QueryTimedOut

T = TypeVar("T")
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 3


def bounded(
    work: Callable[[], T], interrupt: Callable[[], object], seconds: float, cancel: threading.Event | None
) -> T:
    """Works in a thread of its own, so that a server that has gone silent cannot hold the caller."""
    cancel = cancel or threading.Event()
    outcome: Future[T] = Future()
    finished = threading.Event()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        finally:
            finished.set()

    def insist() -> None:
        # A request that arrives before its query has started is lost, so it is repeated.
        while not finished.is_set():
            with suppress(Exception):
                interrupt()
            finished.wait(0.5)

    if cancel.is_set():
        raise Cancelled("The run was cancelled.")
    deadline = time.monotonic() + seconds
    threading.Thread(target=attempt, name="clues-query", daemon=True).start()
    try:
        while not finished.wait(_POLL_SECONDS):
            if cancel.is_set():
                raise Cancelled("The run was cancelled.")
            if time.monotonic() > deadline:
                raise QueryTimedOut(
                    f"The query was stopped at the time limit of {seconds:g} s. "
                    "Simplify it, or raise CLUES_QUERY_SECONDS."
                )
    finally:
        if not finished.is_set():  # also on Ctrl-C
            threading.Thread(target=insist, name="clues-interrupt", daemon=True).start()
            finished.wait(_GRACE_SECONDS)
    return outcome.result()
