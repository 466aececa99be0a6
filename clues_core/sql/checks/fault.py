"""What a check finds."""

from collections.abc import Iterable
from dataclasses import dataclass

from clues_core.sql.meaning.values import Scan


@dataclass(frozen=True)
class Fault:
    kind: str
    message: str  # follows "The SQL of query 1.1", and holds no value from the patient tables
    note: bool = False


def tables(scans: Iterable[Scan]) -> str:
    return " and ".join(sorted({scan.table for scan in scans if scan.personal}))
