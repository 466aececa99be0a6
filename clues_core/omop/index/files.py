"""Finds or builds the index's two files: one for a vocabulary, and a small one for the data that uses it.

A file appears only when it is whole and never changes afterwards, so any number of processes can read it.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from clues_core.errors import Refused
from clues_core.omop.index.use import count_use
from clues_core.omop.index.vocabulary import checksum, copy_vocabulary, sizes_of
from clues_core.records import Progress
from clues_core.warehouse import Warehouse

_FORMAT = 1  # rises with the tables, and with the rules of omop/spelling.py
_KEPT = {"vocabulary": 4, "use": 16}  # files; those used longest ago go first


def passing(warehouse: Warehouse, progress: Progress) -> sqlite3.Connection:
    """An index that lasts as long as its connection."""
    index = sqlite3.connect("", check_same_thread=False)
    copy_vocabulary(index, warehouse, sizes_of(warehouse), progress)
    count_use(index, warehouse, progress)
    index.commit()
    return index


def lasting(
    warehouse: Warehouse, folder: Path, stamp: object, progress: Progress, *, trust: bool
) -> sqlite3.Connection:
    """`stamp` changes with the data. With `trust`, the same stamp is taken to mean the same vocabulary."""
    data = f"use-{_name(stamp)}"
    for use in sorted(folder.glob(f"{data}-*.sqlite"), key=_last_used)[-1:] if trust else ():
        if index := _opened(use, folder / f"vocabulary-{use.stem.rpartition('-')[2]}.sqlite"):
            return index
    progress(0, 0, "Looking for changes in the vocabulary")
    sums = checksum(warehouse)
    vocabulary, use = folder / f"vocabulary-{_name(sums)}.sqlite", folder / f"{data}-{_name(sums)}.sqlite"

    def count(into: sqlite3.Connection) -> None:
        _attach(into, vocabulary)
        count_use(into, warehouse, progress)

    try:
        folder.mkdir(parents=True, exist_ok=True)
        _build(vocabulary, lambda into: copy_vocabulary(into, warehouse, sums, progress), progress)
        _build(use, count, progress)
    except (OSError, sqlite3.OperationalError) as error:
        raise Refused(
            f"The term index could not be written to {folder}: {error}. Make room there, or set CLUES_HOME elsewhere."
        ) from None
    if (index := _opened(use, vocabulary)) is None:
        raise Refused(f"The term index in {folder} could not be read. Delete that folder, and it is built again.")
    return index


def _name(value: object) -> str:
    return sha256(repr((_FORMAT, value)).encode()).hexdigest()[:20]


def _last_used(path: Path) -> float:
    with suppress(OSError):
        return path.stat().st_mtime
    return 0


def _address(path: Path) -> str:
    return f"{path.absolute().as_uri()}?mode=ro&immutable=1"


def _attach(index: sqlite3.Connection, vocabulary: Path) -> None:
    index.execute("ATTACH ? AS vocabulary", (_address(vocabulary),))


def _is_whole(path: Path) -> bool:
    with suppress(sqlite3.Error, OSError), closing(sqlite3.connect(_address(path), uri=True)) as file:
        (pages,), (size,) = (file.execute(f"PRAGMA {name}").fetchone() for name in ("page_count", "page_size"))
        return bool(0 < pages * size == path.stat().st_size)
    return False


def _opened(use: Path, vocabulary: Path) -> sqlite3.Connection | None:
    if not (_is_whole(use) and _is_whole(vocabulary)):
        return None
    index = sqlite3.connect(_address(use), uri=True, check_same_thread=False)
    _attach(index, vocabulary)
    with suppress(OSError):
        os.utime(use)
        os.utime(vocabulary)
    return index


def _build(path: Path, fill: Callable[[sqlite3.Connection], None], progress: Progress) -> None:
    if _is_whole(path):
        return
    kind = path.name.partition("-")[0]
    # One name for each kind, so that the next build removes what a killed one left.
    part = path.with_name(f"{kind}.part")
    with _turn(path.with_name(f"{kind}.lock"), progress):
        if _is_whole(path):  # another process built it while this one waited
            return
        try:
            part.unlink(missing_ok=True)
            with closing(sqlite3.connect(part.absolute().as_uri(), uri=True)) as into:
                into.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000; PRAGMA threads = 2; BEGIN")
                fill(into)
                into.commit()
            part.replace(path)
        finally:
            part.unlink(missing_ok=True)
        for old in sorted(path.parent.glob(f"{kind}-*.sqlite"), key=_last_used)[: -_KEPT[kind]]:
            with suppress(OSError):
                old.unlink()


@contextmanager
def _turn(path: Path, progress: Progress) -> Iterator[None]:
    lock = FileLock(path)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=1)
        except Timeout:
            progress(0, 0, "Waiting for another process that is building the index")
    try:
        yield
    finally:
        lock.release()
