import shutil
import sqlite3
from contextlib import closing

import duckdb
import pytest

from clues_core import Refused, Workbench, verify_package
from clues_core.review.chain import digest
from clues_core.settings import Settings
from tests.tiny import Patient, TinyDatabase

A = "Reviewer A"
ASTHMA = (
    "SELECT COUNT(DISTINCT person_id) AS patients FROM condition_occurrence "
    "WHERE condition_concept_id IN (concept_set('condition', 'asthma'))"
)
NEW_CONCEPT = """INSERT INTO concept BY NAME SELECT 77 AS concept_id, 'brittle asthma' AS concept_name,
'Condition' AS domain_id, 'S' AS standard_concept; INSERT INTO concept_ancestor VALUES (3, 77, 1, 1)"""
SWAP = "UPDATE events SET seq = -seq WHERE seq IN (2, 3); UPDATE events SET seq = 5 + seq WHERE seq < 0"
FORGE = "UPDATE events SET body = replace(body, 'Reviewer A', 'Reviewer B') WHERE seq = {0}"
REHASH = FORGE + "; UPDATE events SET hash = digest(body) WHERE seq = {0}"


@pytest.mark.parametrize(
    ("tampering", "fault"),
    [
        (FORGE.format(4), "Event 4 was edited"),
        (REHASH.format(2), "Event 2 was replaced"),
        (REHASH.format(4), "last event"),
        ("UPDATE events SET body = 'x' WHERE seq = 2", "cannot be read"),
        ("DELETE FROM events WHERE seq = 2", "removed or moved"),
        ("DELETE FROM events WHERE seq = 4", "last event was removed"),
        ("DELETE FROM events", "last event was removed"),
        (SWAP, "removed or moved"),
        ("UPDATE run_bodies SET body = replace(body, '[[3000]]', '[[3001]]')", "run itself was edited"),
    ],
)
def test_tampering_is_detected(workbench, run_in, tampering, fault):
    run = run_in(None)
    workbench.decisions.claim(run, A)
    workbench.decisions.release(run, A)
    assert not workbench.approve(run, "1.1", A).faults
    with closing(sqlite3.connect(workbench.settings.home / "store.sqlite")) as store:
        store.create_function("digest", 1, digest)
        store.executescript(tampering)
    review = workbench.review(run)
    assert fault in review.faults[0]
    assert review.status != "approved"
    assert [cause.code for cause in workbench.audit.verify(run).causes] == ["trail"]
    for step in (lambda: workbench.audit.package(run), lambda: workbench.decisions.withdraw(run, A, "No")):
        with pytest.raises(Refused, match="altered"):
            step()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("tiny") / "tiny.duckdb"
    patients = [Patient([("asthma", "2010-01-01")]) for _ in range(12)]
    TinyDatabase(path, [*patients, *(Patient([("stroke", "2011-01-01")]) for _ in range(3))]).warehouse.close()
    return path


@pytest.fixture
def change(original, tmp_path, monkeypatch):
    """Connects a copy of the original data with one change made to it."""
    monkeypatch.setenv("CLUES_DATABASE", str(original))

    def connect(sql):
        monkeypatch.setenv("CLUES_DATABASE", str(shutil.copy(original, tmp_path / original.name)))
        with duckdb.connect(str(tmp_path / original.name)) as connection:
            connection.execute(sql)

    return connect


def approved(document, author, sql=ASTHMA):
    with Workbench() as workbench:
        run = (
            workbench.assess(document([sql]))
            if author == "external"
            else workbench.ask("How many patients have asthma?")
        )
        if author == "edited":
            run = workbench.run(workbench.decisions.edit(run.id, "1.1", f"{run.sample('1.1').sql} LIMIT 9", A).id)
        workbench.approve(run.id, "1.1", A)
        assert not workbench.audit.verify(run.id).changed
        workbench.audit.export(run.id, path := workbench.settings.home / "run.zip")
    return run.id, path


@pytest.mark.sweep(3)
@pytest.mark.parametrize("author", ["planner", "external", "edited"])
def test_a_concept_added_below_makes_the_approval_stale_and_is_named(change, document, original, author):
    run, package = approved(document, author)
    change(NEW_CONCEPT)
    with Workbench() as workbench:
        assert workbench.review(run).approval.fixed.concept_ids == (3, 4)
        found = workbench.audit.verify(run)
        assert [cause.code for cause in found.causes] == ["vocabulary", "concepts"]
        assert "brittle asthma (77)" in found.causes[1].message
        assert found.causes == workbench.review(run).causes
        assert found.causes[1] == verify_package(package).causes[1]
        assert (workbench.review(run).status, workbench.approvals()) == ("stale", [])
        assert "brittle asthma" in workbench.queue.waiting()[0].reason
    with Workbench(database=original) as restored:
        assert not restored.audit.verify(run).changed
        assert restored.review(run).status == "approved"


@pytest.mark.sweep(2)
@pytest.mark.parametrize(
    ("sql", "codes", "words"),
    [
        ("DELETE FROM condition_occurrence WHERE person_id = 1", ["data", "result"], "in condition_occurrence"),
        ("DELETE FROM person WHERE person_id = 15", ["data"], "in person"),
        ("UPDATE condition_occurrence SET person_id = 2 WHERE person_id = 1", ["result"], "other values in patients"),
        ("ALTER TABLE condition_occurrence RENAME person_id TO who", ["data", "query"], "no longer runs"),
    ],
)
def test_changed_data_and_a_changed_result_are_told_apart(change, document, sql, codes, words):
    run, package = approved(document, "external")
    change(sql)
    with Workbench() as workbench:
        for found in (workbench.audit.verify(run), verify_package(package)):
            assert [cause.code for cause in found.causes] == codes
            assert words in " ".join(cause.message for cause in found.causes)


def test_a_stale_run_is_replaced_by_running_it_again(change, document):
    run, _ = approved(document, "planner")
    change(NEW_CONCEPT)
    with Workbench() as workbench:
        workbench.audit.verify(run)
        workbench.decisions.withdraw(run, A, "Stale")
        with pytest.raises(Refused, match="out of date"):
            workbench.approve(run, "1.1", A)
        again = workbench.approve(workbench.run(workbench.decisions.revise(run).id).id, "1.1", A)
        assert again.approval.fixed.concept_ids == (3, 4, 77)
        assert not workbench.audit.verify(again.id).changed
        assert not workbench.queue.waiting()


def test_a_change_in_a_small_cell_is_found_but_not_quoted(change, document, tmp_path):
    run, package = approved(document, "external", ASTHMA.replace("asthma", "stroke"))
    change("UPDATE condition_occurrence SET person_id = 14 WHERE person_id = 15")
    with Workbench() as workbench:
        found = workbench.audit.verify(run)
        again = workbench.assess(document([ASTHMA.replace("asthma", "stroke")]))
        twin = workbench.assess(document([ASTHMA.replace("asthma", "stroke")]))
        hashes = {workbench.approve(same.id, "1.1", A).approval.fixed.result for same in (again, twin)}
    assert len(hashes) == 2  # equal results do not share a hash, so none can be found by trying counts
    assert found.causes[0].message == "The result of query 1.1 changed: other values in patients."
    assert found.result.rows == (("<5",),)
    elsewhere = Settings(home=tmp_path / "elsewhere", model="absent")
    assert "not compared" in verify_package(package, elsewhere).unchecked[0]
    assert not elsewhere.home.exists()
