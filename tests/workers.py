"""What the crash and concurrency tests do in processes of their own."""

import itertools
import multiprocessing
import os
import signal
import sys

from sqlalchemy import Engine, Pool, event

from clues_core import Conflict, Workbench

# Forked from one clean process that has done the imports, since they take longer than the work.
processes = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
_DIALECTS = ["psycopg", "sqlalchemy.dialects.postgresql", "sqlalchemy.dialects.sqlite", "sqlglot.dialects.duckdb"]
processes.set_forkserver_preload(["pytest", "clues_core.workbench", "clues_core.authors.planner.planner", *_DIALECTS])


def start(work, settings, *arguments):
    process = processes.Process(target=_open, args=(work, settings.model_dump(), arguments), daemon=True)
    process.start()
    return process


def _open(work, settings, arguments):
    with Workbench(**settings) as workbench:
        work(workbench, *arguments)


def say_if_migrated(workbench, results):
    results.put("alembic" in sys.modules)


def die_at(step):
    """Kills this process at that step in the store: after a statement, or just before or after a commit."""
    steps = itertools.count(1)

    def count(*_):
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    for source, name in ((Engine, "after_cursor_execute"), (Engine, "commit"), (Pool, "checkin")):
        event.listen(source, name, count)


def run_batch(workbench, questions, step):
    die_at(step)
    workbench.batches.run(questions)


def approve_all(workbench, ids, reviewer, acknowledged, step):
    die_at(step)
    for id in ids:
        workbench.approve(id, "1.1", reviewer, "checked")
        with acknowledged.open("a") as file:
            file.write(f"{id} {reviewer}\n")


def review(workbench, reviewer, own, contested, shared, together, results):
    """Decides on a run of its own, races the others for some, and writes to one run that all write to."""
    won = []
    together.wait(120)
    workbench.approve(own, "1.1", reviewer, "mine")
    for id in contested:
        seen = workbench.review(id).last_event
        together.wait(120)
        try:
            if reviewer[-1] in "ACEG":
                workbench.approve(id, "1.1", reviewer, "yes", seen)
            else:
                workbench.decisions.reject(id, reviewer, "no", seen)
            won.append(id)
        except Conflict:
            pass
        workbench.decisions.claim(shared, reviewer, take_over=True)
    results.put((reviewer, won))
