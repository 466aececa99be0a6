import os
import random
import signal

import pytest

from tests import workers

QUESTIONS = b"How many patients have asthma?\nHow many patients have zorblax?\nHow many women are there?"
_SEED = os.environ.get("CLUES_TEST_SEED")
posix = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")


@pytest.fixture
def chance():
    """Other points on every run. A failure shows the seed, which CLUES_TEST_SEED sets."""
    print("seed", seed := _SEED or str(random.randrange(10**6)))
    return random.Random(seed)


def was_killed(process):
    process.join(120)
    assert process.exitcode in (0, -signal.SIGKILL)
    return process.exitcode != 0


def new_runs(workbench, document, count):
    return [workbench.assess(document(["SELECT 1"])).id for _ in range(count)]


def decisions(workbench, id):
    review = workbench.review(id)
    assert not review.faults
    return [(event.kind, event.actor) for event in review.events[1:]]


@posix
def test_a_batch_that_is_killed_loses_and_repeats_nothing(either_store, workbench, chance):
    questions, finished, kills = workbench.batches.read(QUESTIONS), set(), 0
    while was_killed(
        workers.start(workers.run_batch, workbench.settings, questions, chance.randint(1, 60) + 45 * kills)
    ):
        kills += 1
        now = {(run.id, run.created) for run in workbench.runs()}
        assert finished <= now
        finished = now
    [summary] = workbench.batches.newest()
    batch = workbench.batches.get(summary.id)
    assert kills >= 2
    assert (batch.state, [item.row for item in batch.runs], [item.row for item in batch.declined]) == (
        "done",
        [1, 3],
        [2],
    )
    assert finished <= {(run.id, run.created) for run in workbench.runs()}
    assert sorted(run.id for run in workbench.runs()) == sorted(item.run_id for item in batch.runs)
    assert [decisions(workbench, item.run_id) for item in batch.runs] == [[], []]
    assert workbench.jobs() == []


@posix
def test_approvals_that_are_killed_are_kept_once_acknowledged(either_store, workbench, document, chance, tmp_path):
    ids, acknowledged, kills = new_runs(workbench, document, 8), tmp_path / "acknowledged", 0
    acknowledged.touch()
    while waiting := [id for id in ids if not decisions(workbench, id)]:
        arguments = waiting, f"Reviewer{kills}", acknowledged, chance.randint(1, 120)
        kills += was_killed(workers.start(workers.approve_all, workbench.settings, *arguments))
        for id, reviewer in map(str.split, acknowledged.read_text().splitlines()):
            assert decisions(workbench, id) == [("approved", reviewer)]
        # The list repeats what the events say, so a half-written decision would set the two apart.
        listed = {run.id for run in workbench.runs() if run.status == "approved"}
        assert listed == {id for id in ids if decisions(workbench, id)}
    assert kills >= 2
    assert [len(decisions(workbench, id)) for id in ids] == [1] * 8


def test_eight_reviewers_at_once_lose_no_write(either_store, workbench, document):
    names = [f"Reviewer {letter}" for letter in "ABCDEFGH"]
    own, (shared, *contested) = new_runs(workbench, document, 8), new_runs(workbench, document, 5)
    together, results = workers.processes.Barrier(8), workers.processes.Queue()
    started = [
        workers.start(workers.review, workbench.settings, name, id, contested, shared, together, results)
        for name, id in zip(names, own, strict=True)
    ]
    for process in started:
        process.join(180)
    assert [process.exitcode for process in started] == [0] * 8
    won = dict(results.get(timeout=10) for _ in names)
    assert [decisions(workbench, id) for id in own] == [[("approved", name)] for name in names]
    for id in contested:
        [(_, actor)] = decisions(workbench, id)
        assert [name for name in names if id in won[name]] == [actor]
    assert sorted(decisions(workbench, shared)) == sorted([("claimed", name) for name in names] * len(contested))
