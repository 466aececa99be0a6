"""Circe's rows for a cohort, and ours, on the same patients."""

import json
import subprocess
import zipfile
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import duckdb
import pyarrow as pa

from clues_core.authors.planner.author import planner_of
from clues_core.authors.planner.exporting import as_select
from clues_core.cohort.atlas import read, write
from clues_core.omop.atlas_sets import concept_rows
from clues_core.omop.database import Database
from clues_core.omop.schema import CDM
from clues_core.settings import Settings
from clues_core.sql.guard import guard
from clues_core.sql.transpile import translated
from tests.cohort.atlas.patients import World

TARGET = "cohort_definition_id INT, subject_id BIGINT, cohort_start_date DATE, cohort_end_date DATE"
_TYPES = {"BIGINT": pa.int64(), "DOUBLE": pa.float64(), "VARCHAR": pa.string(), "DATE": pa.date32()}


def library(public_data):
    """Each cohort's JSON, by its number."""
    with zipfile.ZipFile(public_data / "phenotype_library" / "cohorts.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".json")]
        return dict(sorted((int(Path(name).stem), archive.read(name).decode()) for name in names))


class CirceFailed(Exception):
    """The port writes no script for a cohort, or one that does not run."""


class Circe:
    def __init__(self, python):
        script = Path(__file__).with_name("circe_process.py")
        self._process = subprocess.Popen(
            [python, "-I", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def statements(self, cohort, dialect="duckdb", schema="main", *, whole=False):
        print(json.dumps([cohort, dialect, schema, whole]), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline())
        if "error" in reply:
            raise CirceFailed(reply["error"])
        return reply["statements"]

    def close(self):
        self._process.communicate()


def run(script, execute):
    execute("DROP TABLE IF EXISTS circe_cohort")
    execute(f"CREATE TEMP TABLE circe_cohort ({TARGET})")
    for statement in script:
        execute(statement)
    rows = execute("SELECT subject_id, cohort_start_date, cohort_end_date FROM circe_cohort").fetchall()
    return sorted(map(tuple, rows))


def write_tables(path, tables):
    with duckdb.connect(config={"threads": 1, "default_block_size": 16384}) as connection:
        connection.execute(f"ATTACH '{path}' AS cdm; BEGIN")
        for name, rows in tables.items():
            schema = pa.schema([(column, _TYPES[kind]) for column, kind in CDM[name].items() if kind in _TYPES])
            connection.register("given", pa.Table.from_pylist(rows, schema))
            connection.execute(f"CREATE TABLE cdm.{name} AS FROM given")
        connection.execute("COMMIT")
    return path


@contextmanager
def opened(location, home):
    database = Database(Settings(database=str(location), home=home, min_cell=1))
    with closing(database.warehouse):
        yield database


@contextmanager
def reading(path, **config):
    """A connection of Circe's, which writes only temporary tables."""
    with duckdb.connect(config=config) as connection:
        connection.execute(f"ATTACH '{path}' AS cdm (READ_ONLY); USE cdm")
        yield connection


def our_sql(definition, database):
    """As it would run: in the database's dialect, and past the guard."""
    tables, dialect = database.warehouse.tables, database.warehouse.dialect
    return guard(
        translated(as_select(definition, database), tables, dialect), tables, dialect=dialect, target=dialect
    ).sql


@dataclass
class Rows:
    ours: list
    circe: list
    exported: list  # Circe's, from the JSON that we write


def shared_databases(cohorts, folder):
    """Each file with the numbers of its cohorts. Those that have no concept in common share one, which saves time."""
    batches = []
    for number, cohort in cohorts.items():
        own = World(json.loads(cohort), number)
        fits = (b for b in batches if len(b) < 25 and all(own.mixes_with(other) for other in b.values()))
        if (batch := next(fits, None)) is None:
            batches.append(batch := {})
        batch[number] = own
    for batch in batches:
        tables = {}
        for world in batch.values():
            for name, rows in world.filled().items():
                tables.setdefault(name, []).extend(rows)
        path = write_tables(folder / f"{min(batch)}.duckdb", tables)
        yield path, list(batch)
        path.unlink()


def compared(circe, cohort, seed, folder):
    path = write_tables(folder / f"{seed}.duckdb", World(json.loads(cohort), seed).filled())
    with opened(path, folder) as database, reading(path, threads=1) as connection:
        return all_rows(circe, cohort, database, connection.execute)


def all_rows(circe, cohort, database, execute, *where):
    definition = read(cohort)
    ours = sorted(map(tuple, execute(our_sql(definition, database)).fetchall()))
    binding = next(iter(planner_of(database).bound(definition).bindings.values()))
    exported = write(definition, binding, partial(concept_rows, vocabulary=database.vocabulary))
    scripts = [circe.statements(text, *where) for text in (cohort, exported)]
    try:
        theirs = run(scripts[0], execute)
    except duckdb.BinderException as error:
        for (left,) in execute("SELECT table_name FROM duckdb_tables() WHERE temporary").fetchall():
            execute(f"DROP TABLE {left}")
        raise CirceFailed(str(error).splitlines()[0]) from error
    return Rows(ours, theirs, theirs if scripts[0] == scripts[1] else run(scripts[1], execute))
