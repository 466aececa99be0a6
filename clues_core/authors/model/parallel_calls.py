"""Independent calls, made at the same time."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

T = TypeVar("T")


def in_parallel(
    tasks: Sequence[Callable[[], T]], workers: int, cancel: threading.Event, report: Callable[[int], None]
) -> list[T]:
    """After one task fails, those under way still finish, since their replies are paid for."""
    with ThreadPoolExecutor(workers, thread_name_prefix="clues-calls") as pool:
        futures = [pool.submit(task) for task in tasks]
        try:
            for done, future in enumerate(as_completed(futures), start=1):
                if future.exception():
                    pool.shutdown(cancel_futures=True)
                    break
                report(done)
        except BaseException:
            cancel.set()
            pool.shutdown(cancel_futures=True)
            raise
    # Tasks start in order, so a failure comes before any that were called off.
    return [future.result() for future in futures]
