"""How the planner reads the model-written requests, and the EpiAskKB questions and paraphrases, on the demo.

Nothing is excused: a term that the vocabulary lacks counts as a miss. Read each description beside its question.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

from clues_core import Workbench
from clues_core.errors import Declined


def main() -> None:
    folder = os.environ.get("CLUES_TEST_DATA") or sys.exit("Set CLUES_TEST_DATA to the folder that holds epiask/.")
    items = [json.loads(line) for line in Path(folder, "epiask", "questions.jsonl").read_text("utf-8").splitlines()]
    sets = {f"EpiAskKB {field}s": [item[field] for item in items] for field in ("question", "paraphrase")}
    sets |= json.loads(Path(__file__).with_name("requests.json").read_text("utf-8"))
    with tempfile.TemporaryDirectory() as home, Workbench(home=home, database=None, model=None, store=None) as bench:
        read = {name: sum(_reads(bench, text) for text in texts) for name, texts in sets.items()}
    for name, count in read.items():
        print(f"{name} read: {count} of {len(sets[name])} ({count / len(sets[name]):.0%})")


def _reads(bench: Workbench, text: str) -> bool:
    print(text.strip())
    try:
        print(f"  = {bench.propose(text).interpretations[0].text}")
    except Declined as refusal:
        print(f"  DECLINED {refusal}")
        if closest := bench.closest(text):
            print(f"  without {closest.words}: {closest.reading}")
        return False
    return True


if __name__ == "__main__":
    main()
