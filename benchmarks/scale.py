"""The workbench's speed on generated data, as ratios within one run. Rivals take turns, and medians are compared.

python -m benchmarks.scale [FOLDER]    The folder keeps the generated databases between runs.
python -m benchmarks.scale FOLDER questions    Only whole questions and memory, at the larger size.
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from statistics import median
from unittest.mock import patch

import duckdb

from clues_core import Workbench
from clues_core.authors.planner.author import planner_of
from clues_core.cohort.compile import compile_definition
from clues_core.evidence.impact import variants
from clues_core.omop.demo import write_demo

SIZES = (100_000, 1_000_000)
# Each is asked once, so that nothing about the question is cached.
TERMS = (
    "acute bronchitis",
    "atopic dermatitis",
    "asthma",
    "hypertension",
    "anemia",
    "pneumonia",
    "type 2 diabetes",
    "obesity",
    "osteoarthritis",
    "depression",
    "hyperlipidemia",
    "COPD",
    "influenza",
    "heart failure",
    "psoriasis",
)
Pair = tuple[float, float]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def ratio(pairs: Iterable[Pair]) -> tuple[float, float]:
    """The median ratio, and our median time."""
    found = list(pairs)
    return median(ours / theirs for ours, theirs in found), median(ours for ours, _ in found)


def directly(connection: duckdb.DuckDBPyConnection, queries: Iterable[str]) -> float:
    return seconds(lambda: [connection.execute(query).fetchall() for query in queries])


def whole_questions(bench: Workbench, direct: duckdb.DuckDBPyConnection) -> float:
    """Reports both clocks, and returns our median time. The design checks have a benchmark of their own."""

    def clocks() -> Pair:
        return time.perf_counter(), time.process_time()

    turns = []
    with patch("clues_core.pipeline.stages.design_checked", lambda run, _: run):
        for term in TERMS:
            start = clocks()
            run = bench.ask(f"How many patients over 18 have {term}?").run
            asked = clocks()
            directly(direct, {sample.sql for sample in run.samples.values()})
            turns.append([(b - a, c - b) for a, b, c in zip(start, asked, clocks(), strict=True)])
    elapsed, processor = (ratio(pairs) for pairs in zip(*turns, strict=True))
    for clock, (value, took) in (("elapsed", elapsed), ("processor", processor)):
        report(f"Whole question / its distinct queries, in {clock} time", value, 1.2, f"{took:.3f} s")
    return elapsed[1]


def impacts(bench: Workbench, direct: duckdb.DuckDBPyConnection) -> Iterable[Pair]:
    for term in TERMS:
        reading = bench.propose(f"How many patients over 40 have {term}?").interpretations[0]
        together = seconds(partial(bench.evidence.impact_of, reading))
        plans = variants(planner_of(bench._context.database()), reading)[0]
        yield together, directly(direct, [compile_definition(*plan).sql("duckdb") for plan in plans])


def plain_queries(bench: Workbench) -> dict[str, str]:
    """What an analyst would write for each kind of question."""

    def records(domain: str, term: str) -> str:
        concept = bench._context.database().vocabulary.resolve(domain, term).concepts[0].id
        table = "condition_occurrence" if domain == "condition" else "drug_exposure"
        start = "condition_start_date" if domain == "condition" else "drug_exposure_start_date"
        below = f"SELECT descendant_concept_id FROM concept_ancestor WHERE ancestor_concept_id = {concept}"
        return f"(SELECT person_id, {start} AS d FROM {table} WHERE {domain}_concept_id IN ({below}))"

    def first(term: str) -> str:
        return f"(SELECT person_id, MIN(d) AS d FROM {records('condition', term)} GROUP BY person_id)"

    count, bronchitis = "SELECT COUNT(DISTINCT person_id) FROM", records("condition", "acute bronchitis")
    over = "JOIN person USING (person_id) WHERE YEAR(d) - year_of_birth > 18"
    return {
        "How many people took warfarin?": f"{count} {records('drug', 'warfarin')} JOIN person USING (person_id)",
        "How many women had acute bronchitis?": f"{count} {bronchitis} JOIN person USING (person_id) WHERE "
        "gender_concept_id = 8532",
        "How many patients were over 18 at their first acute bronchitis?": f"{count} "
        f"{first('acute bronchitis')} {over}",
        "How many patients were over 18 at any acute bronchitis?": f"{count} {bronchitis} {over}",
        "How many patients with stroke never took aspirin before their stroke?": (
            f"{count} {first('stroke')} i JOIN person USING (person_id) WHERE NOT EXISTS "
            f"(SELECT 1 FROM {records('drug', 'aspirin')} o WHERE o.person_id = i.person_id AND o.d < i.d)"
        ),
        "Among patients with CKD, what percentage had anemia afterwards?": (
            "SELECT 100.0 * COUNT(DISTINCT person_id) FILTER (EXISTS (SELECT 1 FROM "
            f"{records('condition', 'anemia')} o "
            f"WHERE o.person_id = i.person_id AND o.d > i.d)) / COUNT(DISTINCT person_id) FROM {first('CKD')} i"
        ),
        "How many patients have acute bronchitis, by sex?": (
            f"SELECT gender_concept_id, COUNT(DISTINCT person_id) FROM {bronchitis} JOIN person USING "
            "(person_id) GROUP BY 1"
        ),
        "What is the average age at first diagnosis of osteoporosis?": (
            f"SELECT AVG(YEAR(d) - year_of_birth) FROM {first('osteoporosis')} JOIN person USING (person_id)"
        ),
        "How many patients had at least 3 diagnoses of asthma?": (
            f"SELECT COUNT(*) FROM (SELECT 1 FROM {records('condition', 'asthma')} GROUP BY person_id HAVING "
            "COUNT(*) >= 3)"
        ),
    }


def planner_sql(bench: Workbench, direct: duckdb.DuckDBPyConnection) -> Iterable[tuple[str, float]]:
    planner = planner_of(bench._context.database())
    for question, plain in plain_queries(bench).items():
        ours = planner.write(planner.read(question), 1)[0].sql
        yield question, ratio((directly(direct, [ours]), directly(direct, [plain])) for _ in range(9))[0]


def resident_memory(database: Path) -> float:
    """The peak of a process of its own, DuckDB included, over two questions and their evidence, in MB."""
    code = (
        "import resource, sys, tempfile; from clues_core import Workbench\n"
        "with tempfile.TemporaryDirectory() as home, Workbench(home=home, database=sys.argv[1], model=None) as w:\n"
        "    w.evidence.impact(w.ask('How many patients have gastrointestinal hemorrhage?').id, 0)\n"
        "    run = w.ask('How many patients over 18 have asthma?').id\n"
        "    w.evidence.impact(run, 0), w.evidence.funnel(run, 0)\n"
        # On Linux, ru_maxrss would include the peak of the process that started this one.
        "if sys.platform == 'linux': print(1024 * int(open('/proc/self/status').read().split('HWM:')[1].split()[0]))\n"
        "else: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    )
    return float(subprocess.run([sys.executable, "-c", code, database], capture_output=True, check=True).stdout) / 1e6


def report(name: str, value: float, target: float, detail: str = "") -> None:
    print(f"{name:<76}{value:6.2f}  at most {target:<4} {'met' if value <= target else 'MISSED'}  {detail}", flush=True)


def main(folder: Path, *, only_questions: bool = False) -> None:
    from benchmarks import importing

    times = []
    for persons in SIZES[only_questions:]:
        path = folder / f"demo-{persons}.duckdb"
        if not path.exists():
            write_demo(path, persons)
        print(f"{persons:,} persons")
        with (
            tempfile.TemporaryDirectory() as home,
            Workbench(home=home, database=str(path), model=None, store=None) as bench,
            duckdb.connect(path, read_only=True) as direct,
        ):
            # The first question also profiles the tables, once for the life of the process.
            print(f"First question: {seconds(partial(bench.ask, 'How many patients over 18 have migraine?')):.2f} s")
            times.append(whole_questions(bench, direct))
            if not only_questions:
                for question, value in planner_sql(bench, direct):
                    report(f"SQL / plain SQL: {question}"[:75], value, 1.2)
                value, took = ratio(impacts(bench, direct))
                report("Decision impact / its variants one by one", value, 0.5, f"{took:.3f} s")
        print(f"Peak resident memory: {resident_memory(path):.0f} MB")
    if only_questions:
        return
    report("Time for ten times the persons", times[1] / times[0], 12)
    small = folder / f"demo-{SIZES[0]}.duckdb"
    report("Import / typed read_csv", importing.measure(small), 2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch), only_questions=sys.argv[2:] == ["questions"])
