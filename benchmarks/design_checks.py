"""The design checks: what they cost, and how often they speak.

python -m benchmarks.design_checks speed FOLDER [PERSONS]    The folder keeps the generated database.
python -m benchmarks.design_checks firings                   On the EpiAskKB questions, from CLUES_TEST_DATA.
"""

import json
import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from statistics import median
from unittest.mock import patch

from benchmarks.scale import report
from clues_core import Workbench
from clues_core.errors import Declined
from clues_core.omop.demo import write_demo

KINDS = (
    "How many patients over 18 have {}?",
    "How many patients were newly diagnosed with {} in 2022?",
    "What percentage of patients with {} had a stroke within 5 years?",
    "What percentage of patients with {} had chronic kidney disease within 5 years?",
    "How many patients with {} had no stroke within a year?",
    "What is the incidence of stroke in patients with {} taking aspirin?",
    "What is the 5-year survival after {} among patients who took lisinopril?",
    "What are the most common drugs after {}?",
    "What is the mean HbA1c of patients with {}?",
)
TERMS = (
    "hypertension", "asthma", "heart failure", "type 2 diabetes", "atrial fibrillation", "pneumonia",
    "atopic dermatitis", "myocardial infarction",
)  # fmt: skip


def timed(bench: Workbench, question: str, *, checked: bool) -> tuple[float, float]:
    """Seconds on the clock, and of the processor."""
    with nullcontext() if checked else patch("clues_core.pipeline.design.with_flaws", lambda run, *_: run):
        clock, processor = time.perf_counter(), time.process_time()
        bench.ask(question)
        return time.perf_counter() - clock, time.process_time() - processor


def speed(folder: Path, persons: int) -> None:
    if not (path := folder / f"demo-{persons}.duckdb").exists():
        write_demo(path, persons)
    with (
        tempfile.TemporaryDirectory() as one,
        tempfile.TemporaryDirectory() as other,
        # One each, so that neither finds a question in the other's caches.
        Workbench(home=one, database=str(path), model=None, store=None) as checked,
        Workbench(home=other, database=str(path), model=None, store=None) as plain,
    ):

        def ratios(question: str, turn: int) -> tuple[float, ...]:
            sides = [(checked, True), (plain, False)][:: 1 if turn % 2 else -1]
            times = {on: timed(bench, question, checked=on) for bench, on in sides}
            return times[True][0] / times[False][0], times[True][1] / times[False][1], times[True][0]

        every = []
        for kind in KINDS:
            first = ratios(kind.format("migraine"), 0)  # this one also profiles its tables
            found = [ratios(kind.format(term), turn) for turn, term in enumerate(TERMS)]
            clock, processor, took = map(median, zip(*found, strict=True))
            report(kind.format("X"), clock, 1.5, f"processor {processor:.2f}, {took:.2f} s, first {first[0]:.2f}")
            every += found
        clock, processor, _ = map(median, zip(*every, strict=True))
        report("All of them", clock, 1.5, f"processor {processor:.2f}")


def firings() -> None:
    folder = os.environ.get("CLUES_TEST_DATA") or sys.exit("Set CLUES_TEST_DATA to the folder that holds epiask/.")
    lines = Path(folder, "epiask", "questions.jsonl").read_text("utf-8").splitlines()
    counts = Counter[str]()
    with tempfile.TemporaryDirectory() as home, Workbench(home=home, database=None, model=None, store=None) as bench:
        for item in map(json.loads, lines):
            try:
                run = bench.ask(item["question"]).run
            except Declined:
                continue
            spoke = {flaw.title for flaw in run.flaws if not flaw.note}
            said = [notice for notice in run.notices if notice.code.startswith("design")]
            counts.update(["Questions run", *spoke, *["With a flaw"] * bool(spoke)])
            counts["With a flaw in a rival reading only"] += bool(run.flaws and not spoke)
            counts["With a check that could not run"] += len(said) > len(run.flaws)
            if said:
                print(f"{item['id']:>3} {item['question'].strip()}\n  = {run.interpretations[0].text}")
                print(*(f"  {'note' if n.note else 'WARNING'}: {n.message}" for n in said), sep="\n")
    print(f"Questions: {len(lines)}", *(f"{name}: {count}" for name, count in counts.items()), sep="\n")


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["speed", folder, *persons]:
            speed(Path(folder), int(persons[0]) if persons else 1_000_000)
        case ["firings"]:
            firings()
        case _:
            sys.exit(__doc__)
