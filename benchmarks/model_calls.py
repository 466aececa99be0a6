"""Calls and time for a 3 × 3 question, against an endpoint with a fixed latency, on the demo database."""

import argparse
import statistics
import tempfile
import time

from clues_core import Workbench
from tests.scripted import Received, ScriptedEndpoint

_MOST_CALLS, _MOST_RATIO = 14, 1.2
_CHAIN = 4  # three rounds, each needing the last; then the samples, the judge and the definitions together
_TERMS = ("asthma", "atopic dermatitis", "osteoarthritis", "hypertension", "acute bronchitis", "type 2 diabetes")
_AGES = {"at their first diagnosis": "MIN(day)", "at any diagnosis": "MAX(day)", "now": "DATE '2024-12-31'"}


def script(endpoint: ScriptedEndpoint, term: str) -> None:
    """The longest case: all three rounds, nine different queries, and readings that need a definition to be checked."""
    readings = [f"Reckon up the sufferers from {term} past 18 {when}." for when in _AGES]
    dates = [when.replace("diagnosis", f"diagnosis of {term}") for when in _AGES]
    wordings = [f"How many patients with {term} were over 18 {when}?" for when in dates]
    endpoint.define = {"definitions": [{"meaning": n, "definition": text} for n, text in enumerate(wordings, 1)]}
    steps = iter([(0.7, [f"{readings[0]} Count each once.", *readings[1:]]), (0.3, readings[:1]), (0.0, [])])

    def interpret(_: Received) -> dict[str, object]:
        score, candidates = next(steps)
        return {"ambiguities": ["age on which date"] if score else [], "score": score, "candidates": candidates}

    def sql(request: Received) -> str:
        day = next(day for when, day in _AGES.items() if when in request.last)
        return (
            f"```sql\nWITH c AS (SELECT person_id, condition_start_date AS day FROM condition_occurrence "
            f"WHERE condition_concept_id IN (concept_set('condition', '{term}'))), "
            f"d AS (SELECT person_id, {day} AS day FROM c GROUP BY 1) "
            f"SELECT COUNT(*) AS n{request.number} FROM d JOIN person USING (person_id) "
            "WHERE YEAR(day) - year_of_birth > 18\n```"
        )

    endpoint.interpret, endpoint.sql = interpret, sql


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--latency", type=float, default=2.0, help="seconds per call")
    latency = parser.parse_args().latency
    ratios, calls = [], []
    with (
        tempfile.TemporaryDirectory() as home,
        ScriptedEndpoint(latency) as endpoint,
        Workbench(home=home, database=None, store=None, model="scripted", base_url=endpoint.url, api_key=None) as bench,
    ):
        bench.data()  # builds the demo
        for term in _TERMS:
            script(endpoint, term)
            before, started = len(endpoint.requests), time.perf_counter()
            run = bench.ask(f"How many patients over 18 have {term}?").run
            seconds = time.perf_counter() - started
            assert [bool(sample.result) for sample in run.samples.values()] == [True] * 9
            ratios.append(seconds / (_CHAIN * latency))
            calls.append(len(endpoint.requests) - before)
            checked = sum(reading.opinion is not None for reading in run.interpretations)
            print(
                f"{term}: {calls[-1]} calls, {seconds:.2f} s, {ratios[-1]:.2f} × the chain; planner checked {checked}"
            )
    print(f"Calls: at most {max(calls)} (target {_MOST_CALLS}), {endpoint.most_at_once} at once.")
    print(
        f"Time over the chain of {_CHAIN} × {latency:g} s (target {_MOST_RATIO}): {ratios[0]:.2f} for the first "
        f"question, which loads the client; median {statistics.median(ratios[1:]):.2f} after it."
    )


if __name__ == "__main__":
    main()
