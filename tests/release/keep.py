"""Writes the pins of the first release. Run it with that release's code, and never edit what it wrote.

python -m tests.release.keep
"""

import os
import sqlite3
import tarfile
from contextlib import chdir, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from clues_core import Unreachable, Workbench
from clues_core.omop.demo import write_demo
from tests.release import surface, work
from tests.release.work import KEPT, numbers, ran, write
from tests.scripted import refuses

QUESTIONS = (
    "How many patients over 18 have asthma?",
    "How many lisinopril prescriptions were written after 2018?",
    "Among patients with hypertension, what percentage took lisinopril within 30 days after diagnosis?",
    "What is the prevalence of hypertension in 2018?",
    "What is the point prevalence of hypertension on 2019-07-01?",
    "What is the annual prevalence of hypertension per 100,000 from 2016 to 2019?",
    "What is the incidence of type 2 diabetes per 1,000 person-years among patients with hypertension?",
    "What is the median age at first diagnosis of hypertension?",
    "What is the mean time from hypertension to lisinopril?",
    "What are the quartiles of length of stay?",
    "What is the mean HbA1c among patients with type 2 diabetes?",
    "What is the adherence to lisinopril?",
    "What are the top 3 comorbidities of patients with hypertension?",
    "What is the 5-year survival of patients with hypertension?",
    "How many patients have ICD-10 code I10 or ICD-10 codes E11.0 to E11.9?",
    "How many patients took NSAIDs other than ibuprofen?",
    "How many patients have hypertension and type 2 diabetes or asthma?",
    "How many patients have asthma or COPD but never took prednisone?",
    "How many patients started metformin within 90 days after their first type 2 diabetes diagnosis?",
    "How many patients had an outpatient visit while taking lisinopril?",
    "How many patients have at least 2 diagnoses of hypertension at least 30 days apart?",
    "How many patients had 2 or more ER visits within 12 months of each other?",
    "How many patients were readmitted within 365 days of discharge?",
    "How many patients took at least two of lisinopril, metformin and atorvastatin?",
    "How many patients took lisinopril for at least 1 year?",
    "How many new users of metformin are there?",
    "How many women with hypertension have 365 days of prior observation?",
    "How many patients have a last HbA1c above 7?",
    "How many patients had hypertension between March 2015 and 2019, by year and sex?",
    "How many elderly patients had a recent diagnosis of hypertension?",
    "How many patients are there by age group?",
)


def keep_database(folder):
    """The rows are kept, since a later generator may draw others."""
    write_demo(folder / "drawn.duckdb", persons=400)
    with duckdb.connect(folder / "drawn.duckdb") as drawn, tarfile.open(KEPT / "database.tar.xz", "x:xz") as archive:
        for (table,) in drawn.execute("SHOW TABLES").fetchall():
            file = folder / f"{table}.parquet"
            drawn.execute(f"COPY {table} TO '{file}' (COMPRESSION uncompressed, PARQUET_VERSION v2)")
            member = tarfile.TarInfo(file.name)
            member.size = file.stat().st_size
            with file.open("rb") as content:
                archive.addfile(member, content)
    return work.unpack_database(folder)


def planned_work(workbench):
    """By name, a run and a draft that was never run. Most of the team's agreements are gone by the end."""
    saved = {}
    definitions, evidence = workbench.definitions, workbench.evidence

    def keep(name, draft):
        saved[name] = {"run": workbench.run(draft().id).id, "draft": draft().id}
        return saved[name]["run"]

    def ask(question, name=None):
        return keep(name or question, lambda: workbench.propose(question))

    for question in QUESTIONS:
        ask(question)
    plain = "How many patients have hypertension?"
    keep("a decision changed", lambda: workbench.decide(workbench.propose(plain).id, 0, "case_definition", "two"))
    keep("a child by choice", lambda: evidence.choose(saved[QUESTIONS[0]]["run"], 1, "descendants", "no"))
    edited = "Count patients who have asthma and were born after 1970."
    keep("an edited text", lambda: workbench.edit_interpretation(workbench.propose(plain).id, 0, edited))

    parent = ask("How many patients took statins?")
    term = evidence.editable(parent)[0]
    used = max(
        (u for u in evidence.concepts(evidence.as_set(term)) if u.role == "descendant"), key=lambda u: u.patients
    )
    fewer = evidence.as_set(term, drop=[used.concept.id])
    keep("an edited concept set", lambda: evidence.rerun_with(parent, fewer))
    definitions.save(fewer, "our lipid drugs")
    ask("How many men took our lipid drugs?", "a saved concept set")
    definitions.save(fewer, "study drugs")
    ask("How many women took study drugs?", "a concept set replaced since")
    definitions.save(evidence.as_set(term), "study drugs", replace=True)

    definitions.set_default("case_definition", "two")
    ask("How many women have hypertension?", "a default forgotten since")
    definitions.set_default("case_definition", None)
    definitions.set_default("elderly", "75")
    ask("How many elderly patients have hypertension?", "a default in force")
    return saved


def fill(home):
    with (
        work.model() as endpoint,
        Workbench(home=home, model="scripted", base_url=endpoint.url, concurrency=1) as bench,
    ):
        runs = {"model": bench.ask("How many are there?").id}
    with Workbench(home=home, min_cell=0) as bench:
        planned = planned_work(bench)
        runs |= {name: bench.assess(work.DOCUMENT).id for name in ("external", "rejectable")}
        runs["replay"] = bench.replay("women-asthma").id
        runs["approved"] = bench.run(bench.refine(planned[QUESTIONS[0]]["run"], 0).id).id
        bench.approve(runs["approved"], "1.1", "Reviewer A", "Checked the codes.")
        saved = {"planned": planned, "runs": runs, "external_draft": bench.draft_external(work.DOCUMENT).id}
        saved["batch"] = bench.batches.run(bench.batches.read(work.BATCH, name="questions.txt")).id
        saved["evaluation"] = bench.evaluations.run(bench.evaluations.example(), limit=2)
    with Workbench(home=home) as bench:
        bench.audit.export(runs["approved"], KEPT / "export.zip")
    with (
        work.model() as endpoint,
        Workbench(home=home, model="scripted", base_url=endpoint.url, concurrency=1) as bench,
    ):
        endpoint.before = lambda request: refuses(401, "No") if request.kind == "sql" and request.number > 4 else None
        with suppress(Unreachable):
            bench.ask("How many could there be?")
        (job,) = bench.jobs()
    with closing(sqlite3.connect(home / "store.sqlite")) as store:
        write("store", "\n".join(store.iterdump()))
    return saved | {"job": job.id}


def observe(home, saved):
    """Adds what the release itself makes of the saved work."""
    chosen_before = set()
    with Workbench(home=home, min_cell=0) as bench:
        for case in saved["planned"].values():
            review = bench.review(run := case["run"])
            last = len(review.run.interpretations) - 1
            case["numbers"] = numbers(review)
            assert ran(bench, bench.draft(case["draft"])) == case["numbers"]
            case["rerun"] = ran(bench, bench.decisions.revise(run))
            case["traces"] = [work.traced(bench, run, index) for index in range(last + 1)]
            decisions = review.run.interpretations[last].decisions
            others = [(d.key, o.value) for d in decisions for o in d.options if o.value != d.value]
            picks = [other for other in others if other not in chosen_before] or others[:1]
            chosen_before.update(picks)
            case["choices"] = [[*pick, ran(bench, bench.evidence.choose(run, last, *pick))] for pick in picks]
        saved["numbers"] = {name: numbers(bench.review(run)) for name, run in saved["runs"].items()}
    with work.model() as endpoint, Workbench(home=home, model="scripted", base_url=endpoint.url, min_cell=0) as bench:
        saved["resumed"] = {"numbers": numbers(bench.finish(saved["job"]))}
        saved["resumed"]["asked"] = sorted(request.kind for request in endpoint.requests)


def main():
    KEPT.mkdir()
    with TemporaryDirectory() as name, chdir(name):
        folder = Path(name)
        os.environ["CLUES_HOME"] = name
        write("surface", surface.whole())
        database = keep_database(folder)
        saved = fill(folder)
        observe(work.unpack_home(folder / "observed", database), saved)
        os.environ["CLUES_HOME"] = str(work.unpack_home(folder / "commanded", database))
        write("work", saved | {"printed": work.printed_keys(saved["runs"])})


if __name__ == "__main__":
    main()
