from concurrent.futures import ThreadPoolExecutor

import pytest

from clues_core import Conflict, Refused, Workbench

ALL = "SELECT COUNT(*) FROM person"


def test_an_approval_survives_a_restart_without_the_database(workbench, document, tmp_path):
    run = workbench.assess(document([ALL, ALL])).id
    workbench.approve(run, "1.2", "Zoë", "checked", seen=1)
    with Workbench(database=tmp_path / "gone") as restarted:
        (approval,) = restarted.approvals()
        assert (approval.reviewer, approval.sample, approval.sql, approval.note) == ("Zoë", "1.2", ALL, "checked")
        assert restarted.review(run).approval == approval
        assert restarted.review(run).status == restarted.runs()[0].status == "approved"
        with pytest.raises(Conflict, match="already approved"):
            restarted.approve(run, "1.1", "Ben")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sample": "1.2"}, "failed"),
        ({"sample": "0.1"}, "no query"),
        ({"reviewer": " "}, "name is empty"),
        ({"note": " "}, "needs a note"),
        ({"seen": 0}, "has changed"),
    ],
)
def test_a_refused_approval_records_nothing(workbench, document, change, message):
    run = workbench.assess(document([ALL, "Sorry"])).id
    with pytest.raises(Refused, match=message):
        workbench.approve(run, **{"sample": "1.1", "reviewer": "Ann", "note": "fine"} | change)
    assert workbench.review(run).last_event == 1


def test_one_of_eight_simultaneous_reviewers_wins(workbench, document):
    run = workbench.assess(document([ALL, ALL])).id
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(workbench.approve, run, "1.1", f"r{n}", seen=1) for n in range(8)]
    assert sum(isinstance(attempt.exception(), Conflict) for attempt in attempts) == 7
    assert len(workbench.approvals()) == 1
