import gzip
import json
import re
import sqlite3
from contextlib import closing

import pytest

from clues_core import Workbench
from tests.store.keep import KEPT, shown

# Sentences that are made on reading. Their words may change, but not their numbers.
WORDED = (".agreement", ".verdict.headline", ".verdict.next_step")


def lost(old, new, path="store"):
    """Where a stored value is gone or changed. A later version may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [gone for key in old for gone in lost(old[key], new.get(key, ...), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [gone for i, pair in enumerate(zip(old, new, strict=True)) for gone in lost(*pair, f"{path}[{i}]")]
    if path.endswith(WORDED) and isinstance(new, str):
        old, new = (re.findall(r"\d+", text) for text in (old, new))
    return [] if old == new else [path]


@pytest.mark.parametrize("release", ["v1", "v2"])
def test_a_store_of_an_earlier_release_opens_whole(release, tmp_path, workbench):
    kept = json.loads(gzip.decompress((KEPT / f"{release}.json.gz").read_bytes()))
    with closing(sqlite3.connect(tmp_path / "store.sqlite")) as store:
        store.executescript(kept["dump"])
    with Workbench(home=tmp_path) as opened:
        assert all(kept["shown"].values())
        assert lost(kept["shown"], shown(opened)) == []
        assert not any(opened.review(run.id).faults for run in opened.runs())
        assert all(opened.draft(draft["id"]).question == draft["question"] for draft in kept["shown"]["drafts"])
        waiting = next(item for item in opened.queue.waiting() if not item.claimed_by)
        assert opened.decisions.reject(waiting.id, "Reviewer C", "Decided after the upgrade.").status == "rejected"
