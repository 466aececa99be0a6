"""Runs SQL that is already written."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from clues_core.authors.protocol import Execute
from clues_core.records import Progress, Sample


def in_turn(written: Sequence[Sequence[Sample]], execute: Execute, progress: Progress) -> list[list[Sample]]:
    """Two at a time, so that one is checked while the other runs."""
    total = sum(map(len, written))
    pool, executed = ThreadPoolExecutor(2), list[list[Sample]]()
    try:
        for pending in [[pool.submit(execute, sample) for sample in samples] for samples in written]:
            executed.append([])
            for future in pending:
                done = sum(map(len, executed))
                progress(done, total, f"Running query {done + 1} of {total}")
                executed[-1].append(future.result())
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return executed
