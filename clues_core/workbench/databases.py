"""The clinical databases that a workbench holds open."""

import threading
from collections.abc import Callable

from clues_core.omop.database import Database
from clues_core.settings import Settings


class Databases:
    """Each is opened when it is first needed."""

    def __init__(self, settings: Callable[[], Settings]) -> None:
        self.generation = 0  # rises whenever the connected data may have changed, so that kept counts can lapse
        self._settings = settings
        self._lock = threading.Lock()
        self._connected: Database | None = None
        self._demo: Database | None = None

    def connected(self) -> Database:
        with self._lock:
            self._connected = self._connected or Database(self._settings())
            return self._connected

    def demo(self) -> Database:
        """The demo that recordings were written for, whatever else is connected."""
        settings = self._settings()
        if settings.database is None and not settings.defaults:
            return self.connected()
        with self._lock:
            self._demo = self._demo or Database(settings.model_copy(update={"database": None, "defaults": {}}))
            return self._demo

    def replace(self, database: Database | None = None) -> None:
        """Without one, the next use opens it afresh. The old one is not closed, since a job may still be reading it."""
        with self._lock:
            self._connected = database
            self.generation += 1

    def close(self) -> None:
        with self._lock:
            for database in filter(None, (self._connected, self._demo)):
                database.warehouse.close()
            self._connected = self._demo = None
