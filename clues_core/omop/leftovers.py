"""The hidden folders of imports. One whose process was killed still holds patients' data, and is removed."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

_PREFIX = ".clues-import-"
_LOCK = "in-use"
_PLACES = "import-folders.txt"


@contextmanager
def draft_folder(place: Path) -> Iterator[Path]:
    _sweep(place)
    with TemporaryDirectory(prefix=_PREFIX, dir=place) as folder, FileLock(Path(folder, _LOCK)):
        yield Path(folder)


def remember(home: Path, place: Path) -> None:
    """So that the next start also looks into a folder outside the home."""
    with suppress(OSError, UnicodeError):
        if (place := place.absolute()) not in _places(home):
            home.mkdir(parents=True, exist_ok=True, mode=0o700)
            with (home / _PLACES).open("a", encoding="utf-8") as file:
                file.write(f"{place}\n")


def remove_leftovers(home: Path) -> None:
    for place in (home / "databases", *_places(home)):
        _sweep(place)


def _places(home: Path) -> list[Path]:
    with suppress(OSError, UnicodeError):
        return [Path(line) for line in (home / _PLACES).read_text(encoding="utf-8").splitlines() if line]
    return []


def _sweep(place: Path) -> None:
    # The system frees a lock when its process dies. A draft is made only once the lock is held.
    with suppress(OSError):
        for folder in {draft.parent for draft in place.glob(f"{_PREFIX}*/draft.duckdb")}:
            with suppress(Timeout, OSError):
                with FileLock(folder / _LOCK, timeout=0):
                    pass
                shutil.rmtree(folder)
