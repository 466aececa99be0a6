"""How much longer the queue and a run's page take with 10,000 stored runs than with 10."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from streamlit.testing.v1 import AppTest

from clues_core import Workbench
from clues_core.omop.demo import write_demo
from clues_core.records import Job, new_id, now
from clues_core.store import Store, jobs, runs
from clues_core.ui import session
from clues_core.ui.location import APP_FOLDER, SHELL

_FEW, _MOST_RATIO = 10, 1.5
_ALL = "SELECT COUNT(*) AS patients FROM person"
_SAMPLES = ([_ALL, _ALL, f"{_ALL} WHERE year_of_birth > 1980"], [_ALL] * 3)


def fill(workbench: Workbench, size: int) -> str:
    """The first ten but one wait, to fill a page. Of the rest, half wait and a quarter are approved."""
    made = [
        workbench.assess({"question": "How many?", "interpretations": [{"text": "Everybody", "sql": sql}]})
        for sql in _SAMPLES
    ]
    job = workbench.job(made[1].id)
    assert job
    approval = workbench.approve(made[1].id, "1.1", "Reviewer A").events[-1]
    with workbench._context.store.writing() as connection:
        for number in range(1, size - 1):
            waits = number < _FEW or number % 2 == 0
            run = made[not waits].run.replace(id=new_id(), created=now(), question=f"How many, take {number}?")
            jobs.add(connection, Job(id=run.id, draft=job.draft, state="done"), new_id())
            runs.add(connection, run)
            if not waits and number % 4 == 1:
                event = approval.replace(run_id=run.id, at=now())
                runs.append(connection, runs.trail(connection, run.id), event)
    return made[0].id


def drawing(page: str, **query: str) -> Callable[[], object]:
    """The whole script of a page, from the shell, as on a click."""
    app = AppTest.from_file(str(SHELL), default_timeout=300).run()
    app.switch_page(str(APP_FOLDER / "pages" / f"{page}.py"))
    app.query_params = query
    app.run()
    drawn = "".join(element.proto.body for element in app.get("html"))
    assert not app.exception and "How many" in drawn and 'role="alert"' not in drawn, drawn[:2000]
    return app.run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=31)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_demo(database := Path(folder, "demo.duckdb"), persons=500)
        os.environ.pop("CLUES_STORE", None)
        os.environ.update(CLUES_DATABASE=str(database), CLUES_HOME=folder, CLUES_SPOT_CHECKS="0.1")
        stores, opened = [], []
        for size in (_FEW, options.runs):
            with Workbench(home=Path(folder, str(size))) as filled:
                opened.append(fill(filled, size))
            stores.append(Store(Path(folder, str(size))))
        # The app keeps one workbench, so the two stores take turns inside it.
        workbench, worst = session.workbench(), 0.0

        def use(side: int) -> None:
            workbench._context.store = workbench._context.jobs._store = stores[side]

        cases: dict[str, Callable[[str], Callable[[], object]]] = {
            "Queue page": lambda _: drawing("queue"),
            "A run's page": lambda run: drawing("review", run=run),
            "Its Approval tab": lambda run: drawing("review", run=run, view="Approval"),
            "queue.waiting(limit=10)": lambda _: partial(workbench.queue.waiting, limit=10),
            "review(run)": lambda run: partial(workbench.review, run),
        }
        print(f"{'Median CPU time':26}{_FEW:>7,} runs{options.runs:>7,} runs   ratio")
        for name, case in cases.items():
            steps = []
            seconds: list[list[float]] = [[], []]
            for side in (0, 1):
                use(side)
                steps.append(case(opened[side]))
            for side in (0, 1) * options.repeats:
                use(side)
                started = time.process_time()
                steps[side]()
                seconds[side].append(time.process_time() - started)
            few, many = map(statistics.median, seconds)
            worst = max(worst, many / few)
            print(f"{name:26}{1000 * few:9.1f} ms{1000 * many:9.1f} ms{many / few:8.2f}")
        workbench.close()
    sys.exit(worst > _MOST_RATIO)


if __name__ == "__main__":
    main()
