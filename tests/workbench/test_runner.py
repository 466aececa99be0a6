import threading

import pytest

from clues_core.errors import Cancelled
from clues_core.jobs.runner import Kind, Runner

FIRST, SECOND = Kind("first", "First stopped."), Kind("second", "Second stopped.")


def until_cancelled(task):
    assert task.cancelled.wait(60)
    task.report(1, 2, "Too late")


def test_closing_one_kind_spares_the_others():
    runner = Runner()
    first, second = (runner.start(kind, "same id", until_cancelled) for kind in (FIRST, SECOND))
    runner.close(FIRST)
    assert (first.running, first.error, runner.running(SECOND, "same id")) == (False, "First stopped.", [second])
    runner.close()
    assert (second.running, second.error) == (False, "Second stopped.")


def test_cancelling_a_task_reaches_its_step_but_not_the_reverse():
    runner, begun = Runner(), threading.Event()

    def outer(task):
        with pytest.raises(Cancelled):
            runner.run(SECOND, "a", lambda step: step.cancel() or step.check(), within=task)
        task.check()
        runner.run(SECOND, "b", lambda step: begun.set() or until_cancelled(step), within=task)

    task = runner.start(FIRST, "outer", outer)
    assert begun.wait(60)
    runner.cancel(FIRST, "outer")
    task.wait(60)
    assert task.error == "Second stopped."


def test_a_faults_own_text_goes_only_to_the_log(caplog):
    task = Runner().start(FIRST, "a", lambda _: {}["patient 17"])
    task.wait(60)
    assert "KeyError" in task.error and "patient 17" not in task.error and "patient 17" in caplog.text
