"""Writes a small store with one of everything, and what it showed, for later versions to open.

python -m tests.store.keep VERSION    Run it once for a release that changes the format. Never edit what it wrote.
"""

import gzip
import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic_core import to_jsonable_python

from clues_core import Workbench
from clues_core.store import drafts, evaluations, studies
from tests.scripted import ScriptedEndpoint
from tests.vagueness.servers import PAIR, Llama

KEPT = Path(__file__).with_name("kept")
COUNT = "SELECT COUNT(*) AS patients FROM person"


def fill(workbench):
    parent = workbench.ask("How many patients over 18 have asthma?")
    child = workbench.run(workbench.refine(parent.id, 0).id)
    workbench.approve(child.id, "1.1", "Reviewer A", "Checked the codes.")

    def unstable():
        queries = [COUNT, f"{COUNT} WHERE year_of_birth > 1980", "SELECT age FROM person"]
        return workbench.assess({"question": "How many?", "interpretations": [{"text": "All", "sql": queries}]}).id

    decisions = workbench.decisions
    decisions.reject(unstable(), "Reviewer A", "None is right.")
    decisions.send_back(returned := unstable(), "Reviewer A", "Which years?")
    decisions.reply(returned, "Asker", "All of them.")
    decisions.claim(returned, "Reviewer B")
    edited = workbench.run(decisions.edit(unstable(), "1.3", COUNT, "Reviewer B", "No such column.").id)
    workbench.approve(edited.id, "1.1", "Reviewer A", "Two agree.")
    decisions.withdraw(edited.id, "Reviewer A", "Too early.")
    workbench.replay(next(iter(workbench.recordings())))
    workbench.batches.run(workbench.batches.read(b"How many women had a stroke?\nWhy is the sky blue?\n"))
    workbench.evaluations.run(workbench.evaluations.example(), limit=2)
    workbench.thresholds.save(workbench.thresholds.active().replace(instability=0.2), "Ours")
    workbench.definitions.save(workbench.evidence.as_set(parent.run.interpretations[0].terms[0]), "Our asthma")
    workbench.definitions.set_default("elderly", "75")
    workbench.cohorts.save(child.id, "wheezers")
    workbench.ask(
        "only those in wheezers", after=workbench.ask("How many patients were newly diagnosed with hypertension?").id
    )


def shown(workbench):
    """All that a user can get from the store, without the clinical database."""
    with closing(sqlite3.connect(workbench.settings.home / "store.sqlite")) as store:
        draft_ids = [id for (id,) in store.execute("SELECT id FROM drafts ORDER BY id")]
    with workbench._context.store.reading() as store:
        saved_drafts = [drafts.get(store, id) for id in draft_ids]
        cases = [evaluations.outcomes(store, one.id) for one in evaluations.newest(store)]
        traces = [(studies.pairs(store, one.id), studies.traces(store, one.id)) for one in studies.newest(store)]
    return to_jsonable_python(
        {
            "runs": [workbench._context.review(run.id) for run in workbench.runs()],
            "drafts": saved_drafts,
            "queue": [item.id for item in workbench.queue.waiting()],
            "approvals": workbench.approvals(),
            "batches": [workbench.batches.get(batch.id) for batch in workbench.batches.newest()],
            "evaluations": workbench.evaluations.newest(),
            "cases": cases,
            "traces": traces,
            "studies": workbench.vagueness.newest(),
            "thresholds": workbench.thresholds.active(),
            "concept_sets": workbench.definitions.concept_sets(),
            "cohorts": [(one, workbench.cohorts.definition(one.name)) for one in workbench.cohorts.saved()],
            "defaults": workbench.definitions.defaults(),
        }
    )


def main(version):
    with TemporaryDirectory() as home, ScriptedEndpoint() as endpoint:
        with Workbench(home=home, model="scripted", base_url=endpoint.url) as workbench:
            workbench.ask("How many patients are there?", ["Count all patients."])
            Llama(endpoint)
            workbench.vagueness.run(workbench.vagueness.add_pair(PAIR))
        with Workbench(home=home) as workbench:
            fill(workbench)
            kept = {"shown": shown(workbench)}
        with closing(sqlite3.connect(Path(home, "store.sqlite"))) as store:
            kept["dump"] = "\n".join(store.iterdump())
    KEPT.mkdir(exist_ok=True)
    with gzip.open(KEPT / f"{version}.json.gz", "xt", encoding="utf-8") as file:
        json.dump(kept, file)


if __name__ == "__main__":
    main(sys.argv[1])
