"""Which schema or files each table is read from."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from sqlglot import exp

from clues_core.errors import Unreachable
from clues_core.sql.catalogue import Catalogue
from clues_core.sql.parsing import excerpt

VOCABULARY = frozenset(
    {"concept", "concept_ancestor", "concept_class", "concept_relationship", "concept_synonym", "domain",
     "drug_strength", "relationship", "source_to_concept_map", "vocabulary"}
)  # fmt: skip
# A schema's tables by their lower-case names: the full name, unless the bare one will do, and the columns.
Listing = Mapping[str, tuple[exp.Table | None, dict[str, str]]]


@dataclass(frozen=True)
class Layout:
    cdm: str | None = None  # None is the connection's own schema
    vocabulary: str | None = None  # None is the CDM's

    def read(self, listing: Callable[[str | None], Listing]) -> Catalogue:
        found = dict(listing(self.cdm))
        if not found:
            place = f"The schema {excerpt(self.cdm)}" if self.cdm else "The database's default schema"
            raise Unreachable(
                f"{place} holds no tables that this user can read. Check CLUES_CDM_SCHEMA and the grants."
            )
        if self.vocabulary:
            words = {name: table for name, table in listing(self.vocabulary).items() if name in VOCABULARY}
            if "concept" not in words:
                raise Unreachable(
                    f"The schema {excerpt(self.vocabulary)} holds no concept table that this user can read. "
                    "Check CLUES_VOCABULARY_SCHEMA and the grants."
                )
            # Two vocabularies are never mixed, since their hierarchies differ.
            found = {name: table for name, table in found.items() if name not in VOCABULARY} | words
        return Catalogue(
            {name: found[name][1] for name in sorted(found)},
            {name: home for name, (home, _) in found.items() if home is not None},
        )


def parquet_tables(folder: Path) -> dict[str, list[Path]]:
    """Refuses files that would count a row twice, or one that was deleted."""
    entries: dict[str, dict[Path, list[Path]]] = {}
    for entry in sorted(folder.resolve().iterdir()):
        if parts := _parts(entry):
            entries.setdefault(entry.name.lower().split(".")[0], {})[entry] = parts
    for table, found in entries.items():
        if len(found) > 1 and not all(re.search(r"\d", entry.name[len(table) :]) for entry in found):
            raise Unreachable(
                f"{' and '.join(entry.name for entry in found)} each hold the table {table}, so its counts could "
                f"double. Keep one, or put the parts of the table into one folder named {table}."
            )
        for entry in filter(_keeps_deleted_rows, found):
            raise Unreachable(f"{entry} is a Delta table whose folder keeps deleted rows. Export it as plain Parquet.")
    return {table: [part for parts in found.values() for part in parts] for table, found in entries.items()}


def _parts(entry: Path) -> list[Path]:
    """A large table is often a folder of parts. Spark keeps unfinished ones in hidden folders, such as _temporary."""

    def hidden(path: Path) -> bool:
        return any(name[0] in "._" and "=" not in name for name in path.relative_to(entry).parts or [entry.name])

    paths = sorted(entry.rglob("*")) if entry.is_dir() else [entry]
    return [path for path in paths if path.is_file() and path.suffix.lower() == ".parquet" and not hidden(path)]


def _keeps_deleted_rows(entry: Path) -> bool:
    """A checkpoint stands for older commits, which may have removed files too."""
    log = entry / "_delta_log"
    commits = (commit.read_bytes() for commit in log.glob("*.json"))
    return any(log.glob("*.parquet")) or any(re.search(rb'(?m)^\{\s*"remove"', commit) for commit in commits)
