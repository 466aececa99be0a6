"""Writes from an old page, and what follows a question from run to run."""

import io
import zipfile

import pytest

from clues_core import Conflict, Workbench
from clues_core.review.timeline import status_name
from tests.review.conftest import ALL

A, B = "Reviewer A", "Reviewer B"
BROKEN, WOMEN = "SELECT nothing FROM person", f"{ALL} WHERE gender_concept_id = 8532"
OVER_18 = "How many patients over 18 have atopic dermatitis?"


def edited(workbench, run, sql):
    return workbench.run(workbench.decisions.edit(run, "1.1", sql, B).id).id


@pytest.mark.parametrize("step", ["reject", "send_back"])
def test_no_child_is_made_over_an_objection_that_was_not_seen(workbench, run_in, step):
    run = run_in("IV")
    early = workbench.refine(run, 0, seen=1)
    now = getattr(workbench.decisions, step)(run, A, "Wrong years").last_event
    for write in (
        lambda: workbench.decisions.edit(run, "1.1", WOMEN, B, seen=1),
        lambda: workbench.refine(run, 0, seen=1),
        lambda: workbench.decisions.revise(run, seen=1),
        lambda: workbench.start(early.id, parent_seen=1),
    ):
        with pytest.raises(Conflict, match=r"Reviewer A.*Wrong years"):
            write()
    assert workbench.refine(run, 0, seen=now).parent == run


def test_a_follow_up_shows_the_rejection_of_the_definition_that_it_inherits(workbench):
    first = workbench.ask("How many patients have asthma?").id
    workbench.decisions.reject(first, A, "Wrong codes")
    women = workbench.run(workbench.propose("only women", after=first).id).id
    again = workbench.run(workbench.refine(women, 0).id).id
    older = workbench.run(workbench.propose("by age band", after=again).id).id
    for run in (women, again, older):
        assert [event.note for event in workbench.review(run).objections] == ["Wrong codes"]


def test_a_rejection_follows_the_line_into_the_approval_and_the_export(either_store, workbench, run_in):
    first = run_in("III")
    workbench.decisions.reject(first, A, "Counts <b>men</b> too")
    last = edited(workbench, edited(workbench, first, BROKEN), WOMEN)
    assert [event.note for event in workbench.approve(last, "1.1", B).objections] == ["Counts <b>men</b> too"]
    listed = next(run for run in workbench.runs() if run.id == first)
    assert status_name(listed) == status_name(workbench.review(first)) == "Rejected"
    with zipfile.ZipFile(io.BytesIO(workbench.audit.package(last))) as package:
        assert "Counts &lt;b&gt;men&lt;/b&gt; too" in package.read("report.html").decode()
        assert "Counts <b>men</b> too" in package.read("record.json").decode()
    assert "8532" in " ".join(workbench.library.changes(last))


@pytest.mark.parametrize("way", ["mend the edit", "edit again", "two edits", "back to the first"])
def test_a_decision_takes_the_whole_line_out_of_the_queue(either_store, workbench, run_in, way):
    other, first = run_in("III"), run_in("III")
    second = edited(workbench, first, WOMEN if way == "two edits" else BROKEN)
    last = first
    if way == "two edits":
        last = workbench.run(workbench.decisions.revise(first).id).id
    elif way != "back to the first":
        last = edited(workbench, second if way == "mend the edit" else first, WOMEN)
    workbench.approve(last, "1.1", A, "Checked")
    assert [run.id for run in workbench.queue.waiting()] == [other]
    assert not any(workbench.review(run).faults for run in (first, second, last))


def test_a_decision_that_is_sent_twice_acts_once(workbench, run_in):
    run = run_in("I")
    with Workbench(second_person=True) as strict:
        assert [strict.approve(run, "1.1", A, "Fine", seen=1).last_event for _ in range(2)] == [2, 2]
        assert [strict.approve(run, "1.1", B, "Fine", seen=2).status for _ in range(2)] == ["approved"] * 2
    with pytest.raises(Conflict, match="already approved"):
        workbench.approve(run, "1.2", B, "Fine", seen=2)


def test_a_draft_is_changed_only_by_somebody_who_saw_it(workbench):
    seen = workbench.add_interpretation(workbench.propose(OVER_18).id, "How many patients have asthma?")
    left = workbench.remove_interpretation(seen.id, 0, seen)
    assert workbench.remove_interpretation(seen.id, 0, seen).interpretations == left.interpretations
    for write in (
        lambda: workbench.remove_interpretation(seen.id, 1, seen),
        lambda: workbench.edit_interpretation(seen.id, 0, "How many women are there?", seen),
        lambda: workbench.add_interpretation(seen.id, "How many women are there?", seen),
        lambda: workbench.start(seen.id, seen),
    ):
        with pytest.raises(Conflict, match="Interpretation 1 was removed"):
            write()
    workbench.restore_draft(seen, left)
    assert workbench.draft(seen.id).interpretations == seen.interpretations


def test_settings_defaults_and_sets_are_not_overwritten_unseen(workbench):
    workbench.configure(samples=5)
    with pytest.raises(Conflict, match="“samples” to “5”"):
        workbench.configure(seen={"samples": 3}, samples=4)
    workbench.configure(seen={"samples": 3, "examples": 2}, examples=1)
    assert (workbench.settings.samples, workbench.settings.examples) == (5, 1)

    team, reading = workbench.definitions, workbench.propose(OVER_18).interpretations[0]
    decision = next(decision for decision in reading.decisions if decision.open)
    ours, theirs, *_ = decision.options
    team.set_default(decision.key, theirs.value)
    with pytest.raises(Conflict, match="set the default"):
        team.set_default(decision.key, ours.value, seen={})
    assert team.defaults() == {decision.key: theirs.value}

    old = team.save(workbench.evidence.as_set(reading.terms[0]), "ours")
    asthma = workbench.evidence.as_set(workbench.propose("How many patients have asthma?").interpretations[0].terms[0])
    new = team.save(asthma, "ours", replace=True, seen=[old])
    for write in (lambda: team.delete("ours", seen=[old]), lambda: team.save(old, "ours", replace=True, seen=[old])):
        with pytest.raises(Conflict, match="Asthma"):
            write()
    team.delete("ours", seen=[new])
    team.delete("ours", seen=[new])
    assert team.concept_sets() == []
