"""What a vocabulary of real size costs, against the same patients under the demo's own.

    .ci/with-postgres python -m benchmarks.vocabulary SMALL.duckdb LARGE.duckdb [HOME]

Both files hold the demo's patients. Each database gets a process of its own, and the two take turns. An index that HOME
already has is not built again. Without PostgreSQL, only DuckDB is measured.
"""

import os
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import duckdb

from benchmarks.scale import report, seconds
from clues_core import Workbench
from clues_core.cohort.compile.trees import sql
from clues_core.omop.concepts import Vocabulary

QUESTIONS = (
    "How many patients took acetaminophen?",
    "How many women have cancer?",
    "How many patients over 18 have atopic dermatitis?",
    "How many patients have asthama, by sex?",
    "What proportion of women have osteoarthritis?",
    "How many patients with type 2 diabetes are taking metformin?",
    "How many men took NSAIDs other than ibuprofen?",
    "What is the incidence of stroke per 1,000 person-years?",
    "How many patients had an HbA1c above 8?",
    "How many patients with heart failure took statins?",
    "How many patients have anxiety and insomnia?",
    "How many patients had a colonoscopy in 2020?",
    "What percentage of patients with pneumonia died within 30 days?",
    "How many patients started warfarin after atrial fibrillation?",
    "How many patients have ICD-10 code I10?",
)
TERMS = (
    ("drug", "acetaminophen"),
    ("drug", "warfarin"),
    ("condition", "asthma"),
    ("condition", "type 2 diabetes"),
    ("condition", "heart failure"),
    ("procedure", "colonoscopy"),
    ("measurement", "hemoglobin a1c"),
)
# Those of OHDSI's own script that a query on these tables can use.
INDEXES = (
    "concept (concept_id)",
    "concept_ancestor (ancestor_concept_id)",
    "concept_ancestor (descendant_concept_id)",
    "concept_relationship (concept_id_2)",
)


@cache
def opened(database: str, home: str) -> Workbench:
    return Workbench(home=home, database=database, model=None, store=None, query_seconds=600)


def build(database: str, home: str) -> float:
    return seconds(opened(database, home)._context.database().index.prepare)


def ask(database: str, home: str, question: str) -> tuple[float, object]:
    found = []
    took = seconds(lambda: found.append(opened(database, home).ask(question)))
    return took, [(i.text, i.samples[0].result and i.samples[0].result.rows) for i in found[0].run.interpretations]


def lookups(database: str, home: str, domain: str, term: str) -> tuple[float, float]:
    """The slowest of a question's lookup, the search box and the near matches of a slip; and one scan."""
    site = opened(database, home)._context.database()
    fresh = Vocabulary(site.warehouse, site.index)
    ways = partial(fresh.resolve, domain, term), partial(fresh.containing, term, 25), partial(fresh.near, term[:-1])
    scan = sql("SELECT COUNT(*) FROM concept WHERE concept_name ILIKE :p", p=f"%{term}%")
    return max(map(seconds, ways)), seconds(partial(site.warehouse.lookup, scan))


def resident() -> float:
    """The peak of this process, in MB."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def on_postgres(path: str, server: str, name: str) -> str:
    import psycopg

    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    url = f"{server.rpartition('/')[0]}/{name}"
    with duckdb.connect(path, read_only=True) as source, psycopg.connect(url) as to, tempfile.TemporaryDirectory() as d:
        for (table,) in source.execute("SHOW TABLES").fetchall():
            columns = (f'"{c[0]}" {c[1]}' for c in source.execute(f"DESCRIBE {table}").fetchall())
            to.execute(f"CREATE TABLE {table} ({', '.join(columns).replace('DOUBLE', 'FLOAT8')})")
            source.execute(f"COPY {table} TO '{d}/rows.csv' (HEADER false)")
            loading = to.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, FREEZE)")
            with loading as copy, Path(d, "rows.csv").open("rb") as rows:
                while block := rows.read(1 << 20):
                    copy.write(block)
        for index in INDEXES:
            to.execute(f"CREATE INDEX ON {index}")
        to.execute("ANALYZE")
    return url


def measure(engine: str, small: str, large: str, home: str) -> None:
    def process() -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, get_context("spawn"))

    with process() as first:
        first.submit(build, small, home).result()
        took, peak = first.submit(build, large, home).result(), first.submit(resident).result()
    print(f"{engine}: the index was ready in {took:.1f} s, with at most {peak:.0f} MB resident", flush=True)
    with process() as one, process() as other:
        sides, pairs = ((one, small), (other, large)), []
        for worker, database in sides:  # a process profiles the tables at its first question
            worker.submit(ask, database, home, "How many patients with migraine took lisinopril?").result()
        for question in QUESTIONS:
            (a, expected), (b, answer) = (w.submit(ask, d, home, question).result() for w, d in sides)
            print(f"  {a:5.2f} s {b:5.2f} s  {question}{'' if answer == expected else '  ANOTHER ANSWER'}", flush=True)
            pairs.append((a, b))
        ratios = [b / a for a, b in pairs]
        total = sum(b for _, b in pairs) / sum(a for a, _ in pairs)
        report(f"{engine}: a new question", median(ratios), 1.5, f"in all {total:.2f}, worst {max(ratios):.2f}")
        a, b = (worker.submit(resident).result() for worker, _ in sides)
        report(f"{engine}: resident memory", b / a, 1.5, f"{a:.0f} MB and {b:.0f} MB")
        shares = [ours / scan for ours, scan in (other.submit(lookups, large, home, *term).result() for term in TERMS)]
        report(f"{engine}: a lookup / one ILIKE scan", median(shares), 0.1, f"worst {max(shares):.3f}")


def main(small: str, large: str, home: str) -> None:
    measure("DuckDB", small, large, f"{home}/duckdb")
    if server := os.environ.get("CLUES_TEST_POSTGRES"):
        measure("PostgreSQL", on_postgres(small, server, "small"), on_postgres(large, server, "large"), f"{home}/pg")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(*[*sys.argv[1:], scratch][:3])
