"""Starts, watches and stops this process's long work. What must survive a restart is saved by the work itself."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from clues_core.errors import Cancelled, CluesError
from clues_core.records import Progress

Result = TypeVar("Result")
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Kind:
    name: str
    cancelled: str  # what the user is told
    patience: float | None = None  # seconds to wait at closing, for work with a step that cannot be interrupted


class Task(Generic[Result]):
    """When it is no longer `running` it has a `result` or an `error`."""

    def __init__(self, kind: Kind, id: str, listener: Progress | None = None) -> None:
        self.kind, self.id = kind, id
        self.share, self.message, self.error = 0.0, "", ""
        self.result: Result | None = None
        self.cancelled, self.ended = threading.Event(), threading.Event()
        self.step: Task[Any] | None = None  # the task that this one waits for
        self._listener = listener

    @property
    def running(self) -> bool:
        return not self.ended.is_set()

    def cancel(self) -> None:
        self.cancelled.set()
        if step := self.step:
            step.cancel()

    def wait(self, seconds: float | None = None) -> None:
        self.ended.wait(seconds)

    def check(self) -> None:
        if self.cancelled.is_set():
            raise Cancelled(self.kind.cancelled)

    def report(self, done: int, total: int, message: str) -> None:
        """The work's `Progress`, and where a cancelled task stops."""
        self.check()
        self.share, self.message = min(1.0, done / total) if total else 0.0, message
        if self._listener:
            self._listener(done, total, message)


class Runner:
    def __init__(self) -> None:
        self._tasks: set[Task[Any]] = set()

    def start(self, kind: Kind, id: str, work: Callable[[Task[Result]], Result]) -> Task[Result]:
        """In a thread of its own."""

        def logged(task: Task[Result]) -> Result:
            try:
                return work(task)
            except Exception as error:
                if not isinstance(error, CluesError):
                    _log.exception("The %s %s failed", kind.name, id)
                raise

        def quietly() -> None:
            with suppress(Exception):  # the task has the message
                self._carry_out(task, logged)

        self._tasks.add(task := Task[Result](kind, id))
        try:
            threading.Thread(target=quietly, name=f"clues-{kind.name}-{id}", daemon=True).start()
        except RuntimeError:  # no thread is left, and closing must not wait for this one
            self._tasks.discard(task)
            raise
        return task

    def run(
        self,
        kind: Kind,
        id: str,
        work: Callable[[Task[Result]], Result],
        progress: Progress | None = None,
        *,
        within: Task[Any] | None = None,
    ) -> Result:
        """In the caller's thread, with its errors raised. Cancelling `within` cancels it too."""
        self._tasks.add(task := Task[Result](kind, id, progress))
        if within:
            within.step = task
        return self._carry_out(task, work)

    def running(self, kind: Kind, id: str) -> list[Task[Any]]:
        return [task for task in self._tasks.copy() if (task.kind, task.id) == (kind, id)]

    def busy_with(self, name: str) -> bool:
        return any(task.kind.name == name for task in self._tasks.copy())

    def cancel(self, kind: Kind, id: str) -> None:
        for task in self.running(kind, id):
            task.cancel()

    def close(self, kind: Kind | None = None) -> None:
        """Cancels all work, or that of one kind, and waits for it to end."""
        tasks = [task for task in self._tasks.copy() if kind in (None, task.kind)]
        for task in tasks:
            task.cancel()
        for task in tasks:
            task.wait(task.kind.patience)

    def _carry_out(self, task: Task[Result], work: Callable[[Task[Result]], Result]) -> Result:
        try:
            task.result = result = work(task)
        except BaseException as error:
            task.error = str(error) if isinstance(error, CluesError) else fault("It stopped on", error)
            raise
        finally:
            self._tasks.discard(task)
            task.ended.set()
        return result


def fault(opening: str, error: BaseException) -> str:
    """The error's own text is left out, since it may quote a patient's data."""
    return f"{opening} a fault in the program ({type(error).__name__}). The log has the details."
