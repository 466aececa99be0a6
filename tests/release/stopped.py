"""Work that an outage cuts short. With the release's code, `python -m tests.release.stopped` keeps what is left."""

import json
import sqlite3
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from clues_core import Unreachable, Workbench
from tests.release import work
from tests.release.work import write
from tests.scripted import refuses
from tests.vagueness.servers import PAIR, Llama, jsonl

QUESTIONS = "How many are there?\nHow many “née” are there?\nHow many are left?\n".encode()
BENCHMARK = jsonl(*({"question": f"{word} count", "gold_sql": work.COUNT} for word in ("First", "Second")))
PAIRS = jsonl(PAIR | {"label": "Âges"}, PAIR | {"vague": "Second ages"})


def batch(workbench, label):
    return workbench.batches.run(workbench.batches.read(QUESTIONS, name="questions.txt"), label=label).id


# By name: the work, which gives its id, and the request at which the outage begins.
CASES = {
    "a batch, while writing": (lambda bench: batch(bench, "a"), lambda r: r.kind == "sql" and r.number > 8),
    "a batch, while interpreting": (lambda bench: batch(bench, "b"), lambda r: r.kind == "interpret" and r.number > 1),
    "an evaluation": (lambda bench: bench.evaluations.run(BENCHMARK.encode()), lambda r: "Second" in r.text),
    "a study": (lambda bench: bench.vagueness.run(bench.vagueness.add_file(PAIRS)).study.id, None),
}


@contextmanager
def opened(home):
    with work.model() as endpoint:
        # The model is never sure, so that interpreting takes several rounds.
        endpoint.interpret = endpoint.interpret | {"score": 0.9}
        with Workbench(home=home, model="scripted", base_url=endpoint.url, concurrency=1) as workbench:
            yield workbench, endpoint, Llama(endpoint)


def resumed(home, name):
    """The id under which the work goes on, and what it asks for."""
    with opened(home) as (workbench, endpoint, scorer):
        id = CASES[name][0](workbench)
        runs = len(workbench.runs())
    # The release asked for no definitions, and today that depends on what the planner can read.
    asked = sorted(request.kind for request in endpoint.requests if request.kind != "define")
    return {"id": id, "runs": runs, "asked": asked, "scored again": "the old" in json.dumps(scorer.asked)}


def restore(home, dump):
    with closing(sqlite3.connect(home / "store.sqlite")) as store:
        store.executescript(f"PRAGMA synchronous = OFF; {dump}")


def stop(home, name):
    begin, is_out = CASES[name]
    with opened(home) as (workbench, endpoint, scorer):
        workbench.definitions.set_default("elderly", "75")
        with Workbench(home=home) as planned:
            (term,) = planned.propose("How many patients have asthma?").interpretations[0].terms
        workbench.definitions.save(workbench.evidence.as_set(term), "Asthme sévère")
        endpoint.before = lambda request: refuses(401, "No") if is_out(request) else None
        scorer.before = lambda path, body: refuses(401, "No") if "Second" in json.dumps(body) else None
        with suppress(Unreachable):
            begin(workbench)
            raise AssertionError(f"{name} did not stop.")
    with closing(sqlite3.connect(home / "store.sqlite")) as store:
        return "\n".join(store.iterdump())


def main():
    kept = {}
    for name in CASES:
        with TemporaryDirectory() as home:
            work.unpack_database(Path(home))
            kept[name] = {"store": stop(Path(home), name), "resumed": resumed(Path(home), name)}
    write("stopped", kept)


if __name__ == "__main__":
    main()
