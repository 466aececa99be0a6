import pytest

from clues_core import Refused
from clues_core.store import drafts

QUESTION = "How many patients over 18 have asthma?"


def test_a_child_keeps_nothing_that_the_model_was_asked_for_its_parent(endpoint, workbench):
    parent = workbench.ask("Count the rows.")
    assert workbench.job(parent.id).draft.calls
    edited = workbench.decisions.edit(parent.id, "1.1", "SELECT 1 AS patients", "Reviewer A")
    for child in (workbench.refine(parent.id, 0), workbench.decisions.revise(parent.id), edited):
        assert (child.parent, child.rounds, child.calls, workbench.draft(child.id)) == (parent.id, (), (), child)


def test_a_refused_choice_saves_no_draft(workbench, monkeypatch):
    run, saved = workbench.ask(QUESTION), []
    monkeypatch.setattr(drafts, "add", lambda _, draft: saved.append(draft))
    with pytest.raises(Refused, match="no decision"):
        workbench.evidence.choose(run.id, 0, "descendants", "perhaps")
    assert [workbench.evidence.choose(run.id, 0, "descendants", "no")] == saved
