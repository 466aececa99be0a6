"""The clinical databases that a workbench holds open."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from clues_core.errors import Unreachable
from clues_core.omop.database import Database
from clues_core.omop.demo_versions import version_held, version_of
from clues_core.records import Run
from clues_core.settings import DEMO_VERSION, Settings

_QUICK_SECONDS = 0.1
_REST_SECONDS = 10


def settings_of(run: Run, settings: Settings) -> Settings:
    """Where a run is run again: a replay on the demo, and on the demo always on the version that the run saw."""
    database = None if run.traits.recorded else settings.database
    return settings.model_copy(update={"database": database, "demo": version_of(run.data) or settings.demo})


class Databases:
    """Each is opened when it is first needed."""

    def __init__(self, settings: Callable[[], Settings], last_run: Callable[[], Run | None]) -> None:
        self.generation = 0  # rises whenever the connected data may have changed, so that kept counts can lapse
        self._given, self._last_run = settings, last_run
        self._lock = threading.Lock()
        self._connected: Database | None = None
        self._demos: dict[int | None, Database] = {}
        self._rest_until = 0.0

    @property
    def is_open(self) -> bool:
        return self._connected is not None

    def notice(self, *, surely: bool = True) -> int:
        """Lets go of a database whose data has changed, and returns the generation.

        A page is drawn at every click, so it passes `surely=False`, and a slow check rests between clicks.
        """
        started, database = time.monotonic(), self._connected
        if not surely and started < self._rest_until:
            return self.generation
        with suppress(Unreachable):  # the next query says so
            stale = [one for one in (database, *self._demos.copy().values()) if one and one.changed()]
            with self._lock:
                self._demos = {version: one for version, one in self._demos.items() if one not in stale}
                self._connected = None if self._connected in stale else self._connected
                self.generation += bool(stale)
        if (ended := time.monotonic()) - started > _QUICK_SECONDS and database and database.is_remote:
            self._rest_until = ended + _REST_SECONDS
        return self.generation

    def connected(self) -> Database:
        with self._lock:
            self._connected = self._connected or Database(self._settings())
            return self._connected

    def demo(self) -> Database:
        """The demo that recordings were written for, whatever else is connected."""
        settings = self._settings()
        if settings.database is None and not settings.defaults:
            return self.connected()
        return self._demo(settings)

    def earlier_demo(self, run: Run) -> Database | None:
        """The version of the demo that the run saw, where the demo in use is another."""
        settings = self._settings()
        own = settings_of(run, settings)
        return self._demo(own) if own.database is None and own.demo != settings.demo else None

    def _demo(self, settings: Settings) -> Database:
        with self._lock:
            if settings.demo not in self._demos:
                self._demos[settings.demo] = Database(settings.model_copy(update={"database": None, "defaults": {}}))
            return self._demos[settings.demo]

    def _settings(self) -> Settings:
        """With the demo's version. A home folder that has lost its demo gets back the one that it last used."""
        settings = self._given()
        version = version_held(settings)
        if version is None and settings.database is None and (run := self._last_run()):
            version = version_of(run.data)
        return settings.model_copy(update={"demo": version or DEMO_VERSION})

    def replace(self, database: Database | None = None) -> None:
        """Without one, the next use opens it afresh. The old one is not closed, since a job may still be reading it."""
        with self._lock:
            self._connected, self._rest_until = database, 0.0
            self.generation += 1

    def close(self) -> None:
        with self._lock:
            for database in filter(None, (self._connected, *self._demos.values())):
                database.warehouse.close()
            self._connected, self._demos = None, {}
