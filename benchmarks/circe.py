"""ATLAS cohorts against Circe, whose Python is named by CLUES_TEST_CIRCE.

python -m benchmarks.circe rows DATA [NUMBER ...]
    Every cohort of the Phenotype Library, on seeded patients.
python -m benchmarks.circe variants DATA [SEED ...]
    The same for random changes to those cohorts, by default with the seeds 100 to 199.
python -m benchmarks.circe speed DATA DATABASE [NUMBER ...]
    A seeded sample of those that select people in a DuckDB file, timed in turns.
"""

import os
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from clues_core.cohort.atlas import read
from clues_core.cohort.sources import ERAS, HOMES
from clues_core.errors import Refused
from tests.cohort.atlas.oracle import (
    TARGET,
    Circe,
    CirceFailed,
    Rows,
    all_rows,
    library,
    opened,
    our_sql,
    reading,
    shared_databases,
)
from tests.cohort.atlas.variants import variants

TURNS, EACH = 3, 12  # so many cohorts with two or more criteria beside the entry, and so many with fewer
_CRITERION = '"Occurrence"'
_RECORDED = " UNION ".join(
    f"SELECT ancestor_concept_id FROM concept_ancestor SEMI JOIN {t.name} ON descendant_concept_id = {t.concept}"
    for t in (*HOMES.values(), *ERAS.values())
)


def rows(circe: Circe, cohorts: Mapping[int, str], folder: Path) -> bool:
    found = Counter[str]()
    for path, numbers in shared_databases(cohorts, folder):
        with opened(path, folder) as database, reading(path, threads=1) as connection:
            for number in numbers:
                verdict, detail = _verdict(partial(all_rows, circe, cohorts[number], database, connection.execute))
                found[verdict] += 1
                print(f"{number}: {verdict}; {detail}", flush=True)
    print(f"Of {len(cohorts)} cohorts: {'; '.join(f'{count} {verdict}' for verdict, count in found.items())}")
    return not found["differ"]


def _verdict(compare: Callable[[], Rows]) -> tuple[str, str]:
    try:
        own = compare()
    except Refused as refusal:
        return "refused", str(refusal)
    except CirceFailed as failure:
        return "not run by Circe", str(failure)
    verdict = "differ" if not own.ours == own.circe == own.exported else "equal" if own.ours else "equal but empty"
    return verdict, f"{len(own.ours)} rows, Circe {len(own.circe)}, exported {len(own.exported)}"


def speed(circe: Circe, cohorts: Mapping[int, str], path: Path, folder: Path) -> bool:
    """Both write the same temporary table on one connection. Neither is timed while its SQL is written."""
    ratios = []
    with opened(path, folder) as database, reading(path) as connection:

        def timed(statements: list[str]) -> tuple[float, float, object]:
            connection.execute(f"CREATE OR REPLACE TEMP TABLE circe_cohort ({TARGET})")
            start = time.perf_counter(), time.process_time()
            for statement in statements:
                connection.execute(statement)
            spent = time.perf_counter() - start[0], time.process_time() - start[1]
            return *spent, connection.execute("SELECT COUNT(*), SUM(HASH(c)) FROM circe_cohort AS c").fetchone()

        recorded = {row[0] for row in connection.execute(_RECORDED).fetchall()}
        taken = Counter[bool]()
        for number, cohort in _candidates(cohorts, recorded):
            if taken[intricate := cohort.count(_CRITERION) > 1] == EACH:
                continue
            ours = [f"INSERT INTO circe_cohort SELECT 1, * FROM ({our_sql(read(cohort), database)})"]
            if not (found := timed(ours)[2])[0]:
                continue
            taken[intricate] += 1
            theirs = circe.statements(cohort)
            turns = [(timed(theirs), timed(ours)) for _ in range(TURNS)]
            wall, cpu = (median(a[clock] / b[clock] for a, b in turns) for clock in (0, 1))
            same = all(a[2] == b[2] for a, b in turns)
            ratios.append((wall, cpu, same))
            print(
                f"{number}: {cohort.count(_CRITERION)} criteria, {found[0]:,} rows{'' if same else ', NOT THE SAME'}; "
                f"{median(b[0] for _, b in turns):.2f} s, {wall:.2f} times as fast ({cpu:.2f} by CPU time)",
                flush=True,
            )
    for clock, name in enumerate(("the clock", "CPU time")):
        own = [ratio[clock] for ratio in ratios]
        print(f"By {name}, over {len(own)} cohorts: {median(own):.2f} times at the median, {min(own):.2f} at least")
    return all(same for *_, same in ratios)


def _candidates(cohorts: Mapping[int, str], recorded: set[int]) -> Iterator[tuple[int, str]]:
    """Those that enter on a concept with records, in a seeded order."""
    for number, cohort in random.Random(0).sample(sorted(cohorts.items()), len(cohorts)):
        definition = read(cohort)
        topics = (events.topics[0] for events in definition.cohort.entry.events)
        items = (item for topic in topics if topic.name for item in definition.concept_set(topic).items)
        if any(item.concept.id in recorded and not item.excluded for item in items):
            yield number, cohort


def main(part: str, data: str, *rest: str) -> bool:
    cohorts, numbers = library(Path(data)), rest[part == "speed" :]
    if part == "variants":
        cohorts = variants(cohorts, map(int, numbers or range(100, 200)))
    else:
        cohorts = {int(number): cohorts[int(number)] for number in numbers} or cohorts
    with closing(Circe(os.environ["CLUES_TEST_CIRCE"])) as circe, tempfile.TemporaryDirectory() as folder:
        if part == "speed":
            return speed(circe, cohorts, Path(rest[0]), Path(folder))
        return rows(circe, cohorts, Path(folder))


if __name__ == "__main__":
    sys.exit(__doc__ if len(sys.argv) < 3 else not main(*sys.argv[1:]))
