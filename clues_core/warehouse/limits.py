"""How large a result may be, and how much memory and disk DuckDB may use for a query."""

import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from clues_core.errors import QueryOverLimit
from clues_core.settings import MEMORY_MB

_SPILL_PER_MEMORY = 4
_ABANDONED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Room:
    """Without a folder to spill into, a query has only the memory."""

    memory_mb: int = MEMORY_MB
    spill: Path | None = None

    def claim(self) -> dict[str, str]:
        """DuckDB's settings. Each instance spills into a folder of its own, since their files have the same names."""
        folder = ""
        if self.spill:
            with suppress(OSError):
                self.spill.mkdir(mode=0o700, exist_ok=True)  # verifying an export makes no home
                folder = str(self.spill / secrets.token_hex(8))
                # DuckDB removes its files, unless it is killed.
                for left in self.spill.glob("*/*"):
                    if time.time() - left.stat().st_mtime > _ABANDONED_SECONDS:
                        left.unlink()
        return {
            "memory_limit": f"{self.memory_mb}MB",
            "temp_directory": folder,
            "max_temp_directory_size": f"{self.memory_mb * _SPILL_PER_MEMORY}MB",
        }

    def exceeded(self) -> QueryOverLimit:
        disk = f", with up to {self.memory_mb * _SPILL_PER_MEMORY:,} MB more on disk" if self.spill else ""
        return QueryOverLimit(
            f"The query was stopped at DuckDB's memory limit of {self.memory_mb:,} MB{disk}. "
            "Check that each join has its keys, or raise the limit in Settings or CLUES_MEMORY_MB."
        )


def too_large(result_mb: int) -> QueryOverLimit:
    return QueryOverLimit(
        f"The result is over the size limit of {result_mb:,} MB, so it was not kept. "
        "Aggregate further, or raise the limit in Settings or CLUES_MAX_RESULT_MB."
    )
