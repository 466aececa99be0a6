import pytest

from clues_core import Conflict, Refused, Workbench
from clues_core.errors import Superseded
from clues_core.records import QueueFilter
from clues_core.review.triage import draw_of

A, B = "Reviewer A", "Reviewer B"
OVER = "SELECT COUNT(*) FROM person WHERE 2024 - year_of_birth {} 17"


def waiting(workbench, **only):
    return [run.id for run in workbench.queue.waiting(QueueFilter(**only))]


def test_the_queue_is_most_urgent_first_and_gives_reasons(either_store, workbench, document, run_in):
    warned = workbench.assess(document(["SELECT COUNT(*) FROM person WHERE person_id < 0"] * 2)).id
    _, _, none, older, newer, compound = map(run_in, ("I", "II", None, "III", "III", "IV"))
    queue = workbench.queue.waiting()
    assert [run.id for run in queue] == [compound, older, newer, none, warned]
    assert all(words in queue[1].reason for words in ("2 of 3 queries agree", "Query 1.3", "1950"))
    assert "zero, null or empty" in queue[-1].reason
    assert waiting(workbench, group="III") == [run.id for run in workbench.queue.waiting(limit=2, skip=1)]
    assert (waiting(workbench, search="zebra"), workbench.queue.size()) == ([], 5)


def test_spot_checks_draw_the_set_share_and_the_same_runs_each_time(either_store, workbench, run_in):
    runs = {run_in("I"), run_in("II")}
    assert not waiting(workbench)
    with Workbench(spot_checks=1) as every:
        assert set(waiting(every)) == runs
        every.approve(runs.pop(), "1.1", A)
        assert set(waiting(every, group="spot-check")) == runs

    assert sum(draw_of(f"{n:012x}") < 0.1 for n in range(10_000)) == pytest.approx(1_000, abs=100)


def test_next_skips_the_claims_of_others(either_store, workbench, run_in):
    first, second, third = (run_in("III") for _ in range(3))
    workbench.decisions.claim(second, B)
    assert [workbench.queue.after(run, A) for run in (first, third)] == [third, first]
    assert workbench.queue.after(first, B) == second
    assert (waiting(workbench, claimed_by=B), waiting(workbench, claimed_by="")) == ([second], [first, third])
    with pytest.raises(Conflict, match="Reviewer B has claimed"):
        workbench.decisions.claim(second, A)
    with pytest.raises(Conflict, match="no claim"):
        workbench.decisions.release(second, A)
    assert workbench.decisions.claim(second, A, take_over=True).claimed_by == A
    assert workbench.approve(second, "1.1", B, "Both bounds", seen=1).claimed_by is None


def test_return_reply_approve_withdraw_and_reject(either_store, workbench, run_in):
    run, decisions = run_in("III"), workbench.decisions
    with pytest.raises(Refused, match="note is empty"):
        decisions.send_back(run, A, " ")
    assert decisions.send_back(run, A, "Which years?").status == "needs-clarification"
    assert (waiting(workbench), waiting(workbench, group="returned")) == ([], [run])
    with pytest.raises(Conflict, match="returned"):
        workbench.approve(run, "1.1", B, "Fine")
    decisions.reply(run, "Asker A", "From 1950")
    assert waiting(workbench) == [run]
    decisions.approve(run, "1.1", A, "Fine", verified=True)
    assert not waiting(workbench)
    assert decisions.withdraw(run, B, "Too hasty").status == "needs-review"
    assert (waiting(workbench), workbench.approvals(), workbench.library.search()) == ([run], [], [])
    with pytest.raises(Conflict, match="changed since you opened"):
        decisions.reject(run, A, "No", seen=1)
    review = decisions.reject(run, B, "No")
    assert (review.status, waiting(workbench)) == ("rejected", [])
    assert [event.self_declared for event in review.events] == [None, True, True, False, True, True]
    for step in (decisions.reject, decisions.send_back, decisions.reply, decisions.withdraw):
        with pytest.raises(Conflict):
            step(run, A, "Again")


def test_an_ambiguous_run_needs_its_interpretation_confirmed(workbench, run_in):
    with pytest.raises(Refused, match="Confirm"):
        workbench.decisions.approve(run_in("II"), "2.1", A, confirmed=False)
    assert workbench.decisions.approve(run_in("I"), "1.1", A, confirmed=False).status == "approved"


def test_a_second_person_must_approve_the_same_sample(workbench, run_in):
    run = run_in("II")
    with Workbench(second_person=True) as strict:
        assert strict.approve(run, "1.1", A).approval is None
        assert "second person" in strict.queue.waiting()[0].reason
        with pytest.raises(Refused, match="second person"):
            strict.approve(run, "1.1", "reviewer  a")
        assert strict.approve(run, "2.1", B).approval is None
        assert strict.approve(run, "2.1", A).status == "approved"
        edited = strict.run(strict.decisions.edit(run, "2.1", OVER.format(">"), A).id).id
        with pytest.raises(Refused, match="second person"):
            strict.approve(edited, "1.1", A)
        assert strict.approve(edited, "1.1", B).status == "approved"


def test_a_hand_edit_is_a_child_run_without_the_old_regime_or_approval(workbench, document):
    old = workbench.approve(workbench.assess(document([OVER.format(">")] * 2)).id, "1.1", A)
    for sql in ("SELECT 1; DROP TABLE person", OVER.format(">")):
        with pytest.raises(Refused):
            workbench.decisions.edit(old.id, "1.1", sql, B)
    new = workbench.run(workbench.decisions.edit(old.id, "1.1", OVER.format(">="), B, "From 17").id)
    assert (new.run.parent, new.run.edit.editor, new.events[0].actor) == (old.id, B, B)
    assert (new.to_json()["regime"], new.approval, new.status) == (None, None, "needs-review")
    assert new.answers[0].table.rows[0][0] > old.answers[0].table.rows[0][0]
    assert (workbench.review(old.id).status, waiting(workbench)) == ("approved", [new.id])


def test_a_run_changed_by_a_colleague_refuses_a_decision_and_names_the_newer(workbench):
    question = "How many patients started metformin within {} days after type 2 diabetes?"
    opened = workbench.ask(question.format(365), [question.format(365)], 1)
    draft = workbench.decisions.revise(opened.id)
    newer = workbench.run(workbench.edit_interpretation(draft.id, 0, question.format(30)).id)
    with pytest.raises(Superseded, match=newer.id) as refusal:
        workbench.approve(opened.id, "1.1", B, "Fine", seen=opened.last_event)
    assert refusal.value.newer == newer.id


def test_an_edit_that_fails_leaves_its_parent_open(workbench, run_in):
    run = run_in("III")
    child = workbench.run(workbench.decisions.edit(run, "1.1", "SELECT nothing FROM person", A).id)
    assert child.sample("1.1").failure
    assert workbench.review(run).is_open


def test_the_library_finds_offers_and_translates(either_store, workbench, document):
    sql = "SELECT concept_id FROM concept ORDER BY 1 LIMIT 3"
    run = workbench.assess(document([sql] * 2, question="Which concepts are > 0?")).id
    assert not workbench.library.matching("Which concepts are > 0?")
    workbench.approve(run, "1.1", A)
    assert [found.id for found in workbench.library.matching(" which  CONCEPTS are > 0")] == [run]
    assert not workbench.library.matching("Which concepts are < 0?")
    assert [len(workbench.library.search(words)) for words in ("concepts which", "zebra")] == [1, 0]
    assert workbench.library.sql(run) == sql
    assert workbench.library.sql(run, "SQL Server").split()[:3] == ["SELECT", "TOP", "3"]


def test_the_next_run_is_none_that_waits_for_a_colleague(workbench, run_in):
    first, second, third = (run_in("III") for _ in range(3))
    with Workbench(second_person=True) as strict:
        strict.approve(first, "1.1", A, "Fine")
        edited = strict.run(strict.decisions.edit(second, "1.1", "SELECT 7 AS n", A).id).id
        assert [strict.queue.after(run, A) for run in (first, edited, third)] == [third, third, None]
        assert [strict.queue.after(run, B) for run in (third, edited)] == [edited, first]
