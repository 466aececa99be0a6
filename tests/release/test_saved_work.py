"""What the release stored gives the numbers that it gave. Descriptions and labels are free to change."""

import pytest

from clues_core import Workbench, verify_package
from tests.release import work
from tests.release.work import KEPT, numbers, ran

SAVED = work.kept("work")
RUNS = SAVED["runs"]
planned = pytest.mark.parametrize("case", SAVED["planned"].values(), ids=list(SAVED["planned"]))


@pytest.mark.sweep(6)
@planned
def test_a_planned_run_is_verified_rerun_and_refined(workbench, case):
    review = workbench.review(case["run"])
    assert (numbers(review), review.faults) == (case["numbers"], ())
    assert workbench.audit.verify(review.id).causes == ()
    assert ran(workbench, workbench.decisions.revise(review.id)) == case["rerun"]
    assert ran(workbench, workbench.refine(review.id, len(case["numbers"]) - 1)) == case["numbers"][-1:]


@pytest.mark.sweep(13)
@planned
def test_a_draft_runs_and_a_decision_is_made_otherwise(workbench, case):
    assert ran(workbench, workbench.draft(case["draft"])) == case["numbers"]
    last = len(case["numbers"]) - 1
    for key, value, expected in case["choices"]:
        assert ran(workbench, workbench.evidence.choose(case["run"], last, key, value)) == expected, (key, value)
    for key, value, expected in case["choices"][:1]:
        assert ran(workbench, workbench.decide(case["draft"], last, key, value))[-1:] == expected, (key, value)


@pytest.mark.sweep(10)
@planned
def test_a_planned_run_is_traced(workbench, case):
    """Impact may gain levers, and attrition may gain steps. It ends in the same patients."""
    for index, old in enumerate(case["traces"]):
        new = work.traced(workbench, case["run"], index)
        assert new["answer"] == pytest.approx(old["answer"])
        assert {option: new["impact"].get(option, "gone") for option in old["impact"]} == pytest.approx(old["impact"])
        steps = iter(new["funnel"])
        assert all(step in steps for step in old["funnel"]), (old["funnel"], new["funnel"])
        assert [persons for persons, _ in new["funnel"][-1:]] == [persons for persons, _ in old["funnel"][-1:]]


@pytest.mark.parametrize("name", ["external", "replay", "model", "approved"])
def test_a_run_of_any_author_is_verified_rerun_and_refined(workbench, name):
    run, expected = RUNS[name], SAVED["numbers"][name]
    assert numbers(workbench.review(run)) == expected
    assert workbench.audit.verify(run).causes == ()
    with work.model() as endpoint:
        named = {"model": "scripted", "base_url": endpoint.url} if name == "model" else {}
        with Workbench(min_cell=0, **named) as opened:
            assert ran(opened, opened.refine(run, 0)) == expected[:1]
            assert ran(opened, opened.decisions.revise(run)) == expected


def test_a_draft_of_outside_sql_runs(workbench):
    assert ran(workbench, workbench.draft(SAVED["external_draft"])) == SAVED["numbers"]["external"]


def test_a_stopped_job_resumes_to_the_same_numbers(workbench):
    with work.model() as endpoint, Workbench(min_cell=0, model="scripted", base_url=endpoint.url) as opened:
        assert numbers(opened.finish(SAVED["job"])) == SAVED["resumed"]["numbers"]
    # The four queries that the release had saved answered another prompt.
    asked = sorted([*SAVED["resumed"]["asked"], *["sql"] * 4])
    assert sorted(request.kind for request in endpoint.requests) == asked


def test_a_batch_is_not_run_twice(workbench):
    before, kept = len(workbench.runs()), workbench.batches.get(SAVED["batch"])
    assert (len(kept.runs), len(kept.declined)) == (2, 1)
    again = workbench.batches.run(workbench.batches.read(work.BATCH, name="questions.txt"))
    assert (again.id, len(workbench.runs())) == (kept.id, before)


def test_an_export_is_verified(workbench):
    found = verify_package(KEPT / "export.zip")
    assert (found.run_id, found.samples, found.causes) == (RUNS["approved"], ("1.1",), ())
    status, printed = work.clues("verify", KEPT / "export.zip")
    assert (status, printed["changed"]) == (0, False)


def test_an_export_does_not_hold_on_other_data(demo_database, monkeypatch):
    monkeypatch.setenv("CLUES_DATABASE", str(demo_database))
    status, printed = work.clues("verify", KEPT / "export.zip")
    assert status == 1
    assert {"data", "result"} <= {cause["code"] for cause in printed["causes"] if cause["message"]}
