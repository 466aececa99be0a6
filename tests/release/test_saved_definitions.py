"""What the second release stored, with its definitions and named cohorts, gives the numbers that it gave."""

import json
import zipfile

import pytest

from clues_core import Workbench, verify_package
from tests.release import work
from tests.release.work import V2, numbers, ran

SAVED = work.kept("work", V2)
APPROVED = SAVED["runs"]["approved"]


@pytest.fixture
def release():
    return V2


@pytest.mark.sweep(7)
@pytest.mark.parametrize("run", SAVED["runs"].values(), ids=list(SAVED["runs"]))
def test_a_run_is_verified_and_its_definitions_are_compiled_anew(workbench, run):
    review = workbench.review(run["id"])
    assert (numbers(review), review.faults) == (run["numbers"], ())
    assert workbench.audit.verify(review.id).causes == ()
    assert ran(workbench, workbench.decisions.revise(review.id)) == run["numbers"]


def test_every_run_opens_and_the_approval_stands(workbench):
    found = {run.id: numbers(workbench.review(run.id)) for run in workbench.runs()}
    assert found == {run["id"]: run["numbers"] for run in SAVED["runs"].values()}
    assert [approval.run_id for approval in workbench.approvals()] == [APPROVED["id"]]


def test_a_named_cohort_keeps_its_version_its_json_and_its_patients(workbench):
    assert work.named_cohorts(workbench) == SAVED["cohorts"]


def test_an_export_is_verified_and_its_definition_runs_alone(workbench, tmp_path):
    found = verify_package(V2 / "export.zip")
    assert (found.run_id, found.samples, found.causes) == (APPROVED["id"], ("1.1",), ())
    with zipfile.ZipFile(V2 / "export.zip") as package, Workbench(home=tmp_path / "empty", min_cell=0) as elsewhere:
        written = package.read("definitions/1.json")
        review = elsewhere.ask(definition=written)
    assert numbers(review)[0] == APPROVED["numbers"][0]
    assert review.to_json()["interpretations"][0]["definition"] == json.loads(written)
