"""Which version of the demo a home folder uses, and where its file is."""

from pathlib import Path

from filelock import FileLock

from clues_core.errors import Refused
from clues_core.records import DataVersion
from clues_core.settings import DEMO_LABEL, DEMO_VERSION, Settings

VERSIONS = range(DEMO_VERSION, 0, -1)


def version_of(data: DataVersion) -> int | None:
    return next((version for version in VERSIONS if data.vocabulary == DEMO_LABEL.format(version)), None)


def version_held(settings: Settings) -> int | None:
    """The chosen version, or else the newest that the home folder has. An upgrade does not change anybody's data."""
    return settings.demo or next((version for version in VERSIONS if _path(settings.home, version).exists()), None)


def demo_file(settings: Settings) -> Path:
    """It is built if it is not there."""
    version = version_held(settings) or DEMO_VERSION
    path = _path(settings.home, version)
    if not path.exists():
        from clues_core.omop.demo import write_demo

        try:
            with FileLock(settings.home / "demo.lock"):
                if not path.exists():  # another process may have built it while this one waited
                    write_demo(path, version=version)
        except OSError as error:
            raise Refused(f"Cannot write to {settings.home} ({error.strerror}). Check CLUES_HOME.") from None
    return path


def _path(home: Path, version: int) -> Path:
    return home / f"demo-v{version}.duckdb"
