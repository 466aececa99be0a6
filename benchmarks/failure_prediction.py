"""Whether the scores predict the errors of three real models in SM3-Text-to-Query, against plain disagreement."""

import argparse
import os
import sys
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

import pandas as pd

from clues_core.evaluation.labels import ETA_SQL, case_of, matches, too_few_right
from clues_core.evaluation.report import report_of
from clues_core.evaluation.tables import interval, lines
from clues_core.llm.extraction import queries_in
from clues_core.pipeline.execution import Executor
from clues_core.records import Sample, Table, Thresholds
from clues_core.records.evaluation import Case
from clues_core.similarity.results import result_similarity
from clues_core.uncertainty.regimes import agreeing, assess
from clues_core.warehouse import open_warehouse

_DIALECT = "postgres"  # what those models were asked for


def labelled(question: str, tables: list[Table | None], gold: Table) -> tuple[Case, Case]:
    """The same run by the majority's answer, and by the share of right samples."""
    w_rr = [[1.0] * len(tables) for _ in tables]
    for a, left in enumerate(tables):
        for b, right in enumerate(tables[:a]):
            w_rr[a][b] = w_rr[b][a] = result_similarity(left, right) if left and right else 0.0
    broken = [position for position, table in enumerate(tables) if table is None]
    found = assess([[1.0]], w_rr, [0] * len(tables), thresholds=Thresholds(), failed=broken)
    case, correct = case_of(question, found, broken), [matches(table, gold) for table in tables]
    majority = agreeing(w_rr, range(len(tables)), broken)
    wrong = not (majority and correct[majority[0]])
    return case.replace(failed=wrong), case.replace(failed=too_few_right(correct, ETA_SQL))


def runner(folder: Path) -> Callable[[str], Table | None]:
    warehouse = open_warehouse(str(folder / "db"), seconds=120, max_rows=10_000)
    execute = Executor(warehouse, _DIALECT, lambda *_: (), threading.Event())
    # With a route, the counts that masking needs are not fetched.
    return cache(lambda sql: execute(Sample(sql=sql, route="given")).result)


def collect(folder: Path, wanted: int) -> list[tuple[Case, Case]]:
    run, found, used = runner(folder), [], 0
    replies = pd.read_parquet(folder / "outputs.parquet").fillna("").sort_values(["run", "prompt"]).groupby("qid")
    for row in pd.read_parquet(folder / "questions.parquet").itertuples():
        gold = run(row.gold_sql)
        if not gold or not gold.rows or gold.truncated:
            continue
        for model, own in replies.get_group(row.qid).groupby("model"):
            queries = [queries_in(reply, _DIALECT) for reply in own["raw_output"]]
            pair = labelled(row.question, [run(q[0]) if len(q) == 1 else None for q in queries], gold)
            found.append(tuple(case.replace(configuration={"model": model}) for case in pair))
        if (used := used + 1) == wanted:
            break
        if not used % 50:
            print(f"{used} of {wanted} questions", file=sys.stderr)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--questions", type=int, default=500, help="the first so many whose gold query gives rows")
    if not (folder := os.environ.get("CLUES_TEST_DATA")):
        sys.exit("Set CLUES_TEST_DATA to the folder that holds sm3/.")
    pairs = collect(Path(folder) / "sm3", parser.parse_args().questions)
    for side, rule in enumerate(["the majority's answer is wrong", f"under {ETA_SQL} of the samples are right"]):
        cases = [pair[side] for pair in pairs]
        print(f"\nA question fails when {rule}.")
        print("\n".join(lines(report_of(cases, Thresholds()))))
        for model in sorted({case.configuration["model"] for case in cases}):
            own = report_of([case for case in cases if case.configuration["model"] == model], Thresholds())
            print(f"{model}: instability less disagreement {interval(own.advantage['disagreement'])}")


if __name__ == "__main__":
    main()
