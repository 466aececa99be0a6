"""Writes the pins of the second release, on the data of the first. Run it with that release's code.

python -m tests.release.keep_v2
"""

import os
import sqlite3
from contextlib import chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from clues_core import Workbench
from tests.cohort.atlas import made
from tests.release import surface, work
from tests.release.work import V2, numbers, write

QUESTIONS = (
    "How many patients were newly diagnosed with hypertension?",
    "How many new users of metformin have no prior stroke?",
    "Incidence of type 2 diabetes in new users of lisinopril versus atorvastatin",
    "Incidence of type 2 diabetes in patients with and without hypertension",
    "On-treatment incidence of ER visits in lisinopril users, allowing gaps of 60 days",
    "3-year risk of type 2 diabetes after hypertension",
    "Annual prevalence of hypertension from 2016 to 2019",
    "What share of diabetics had an HbA1c test in 2019?",
    "What is the 1-year persistence with lisinopril?",
    "What is the most common dose of atorvastatin?",
    "What is the first drug after a diagnosis of hypertension?",
)
HYPERTENSION, LISINOPRIL = 320128, 1308216
ATLAS = made.cohort(
    made.DRUG,
    sets=[[made.item(HYPERTENSION)], [made.item(LISINOPRIL)]],
    rules=[made.group(made.near(made.ILL, -365, 0)), made.group(people=[{"Age": made.limit("gte", 60)}])],
    keep="First",
    EndStrategy=made.offset(30),
)


def fill(bench):
    """By name, a run of each new way to a definition."""
    runs = {question: bench.ask(question).id for question in QUESTIONS}
    runs["mended"] = bench.run(bench.mend(runs[QUESTIONS[0]], 0).id).id
    runs["a follow-up"] = bench.ask("only women", after=runs[QUESTIONS[0]]).id
    runs["the closest reading"] = bench.ask("How many zorbly patients have hypertension?", closest=True).id
    runs["from ATLAS"] = bench.ask(definition=ATLAS).id
    draft = bench.form.start()
    bench.form.fill(draft.id, 0, "cohort-enter", ("new", bench.form.offers("lisinopril")[0]))
    runs["from the form"] = bench.run(draft.id).id

    bench.cohorts.import_json(ATLAS, "pill takers")
    old = bench.cohorts.save(runs[QUESTIONS[0]], "high pressure")
    runs["a cohort replaced since"] = bench.ask("How many men are in high pressure?").id
    bench.cohorts.save(runs["mended"], "high pressure", replace=old.version)
    runs["approved"] = bench.ask("How many patients are in high pressure versus pill takers?").id
    bench.approve(runs["approved"], "1.1", "Reviewer A", "Checked the cohorts.")
    return runs


def main():
    V2.mkdir()
    with TemporaryDirectory() as name, chdir(name):
        home = Path(name)
        os.environ["CLUES_HOME"] = name
        found = surface.whole()
        database = work.unpack_database(home)
        with Workbench(min_cell=0) as bench:
            runs = fill(bench)
            saved = {"runs": {name: {"id": run, "numbers": numbers(bench.review(run))} for name, run in runs.items()}}
        with Workbench() as bench:
            bench.audit.export(runs["approved"], V2 / "export.zip")
        with closing(sqlite3.connect(home / "store.sqlite")) as store:
            write("store", "\n".join(store.iterdump()), V2)
        with Workbench(min_cell=0) as bench:
            saved["cohorts"] = work.named_cohorts(bench)
        os.environ["CLUES_HOME"] = str(work.unpack_home(home / "commanded", database))
        write("work", saved | {"printed": work.printed_keys(work.kept("work")["runs"])}, V2)
        write("surface", found, V2)


if __name__ == "__main__":
    main()
