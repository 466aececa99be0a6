"""The example pairs on the real SmolLM2-360M-Instruct."""

import os
from pathlib import Path
from statistics import median

import pytest

from clues_core import Workbench
from clues_core.llm import local
from clues_core.vagueness import examples

_MODEL = os.environ.get("CLUES_TEST_VAGUENESS_MODEL")
pytestmark = pytest.mark.skipif(
    not _MODEL, reason="CLUES_TEST_VAGUENESS_MODEL does not name the 360M model's file; see .ci/run"
)


def test_vague_wordings_score_above_harmless_paraphrases():
    with Workbench(vagueness_model=_MODEL) as workbench:
        found = workbench.vagueness.run(workbench.vagueness.add_file(examples.pairs_file(), local=True))
    ratios = [score.ratio for score in found.scores]
    by_label = {trace.pair.label: ratio for trace, ratio in zip(found.traces, ratios, strict=True)}
    vague, harmless = ([r for name, r in by_label.items() if name.endswith(kind)] for kind in ("vague", "paraphrase"))
    assert len(vague) == len(harmless) == 8
    assert sum(ratio > max(harmless) for ratio in vague) >= 6
    assert median(vague) > 2 and 0.8 < median(harmless) < 1.25
    # The recording is this model's work. Processors round 8-bit weights differently.
    assert ratios == pytest.approx([score.ratio for score in examples.recorded().scores], rel=0.25)


def test_a_named_server_scores_characters_of_several_tokens():
    sql = "SELECT '日本 😀 <|im_end|>' LIMIT 3"
    pair = {"clear": "The first 3", "vague": "The first few", "sql": sql, "spans": ["3"]}
    with (
        local.serve(local.fetch(_MODEL, Path())) as server,
        Workbench(model=server.model, base_url=server.base_url) as workbench,
    ):
        found = workbench.vagueness.run(workbench.vagueness.add_pair(pair))
        plain = workbench.vagueness.run(workbench.vagueness.add_pair({**pair, "sql": "SELECT 'a' LIMIT 3"}))
    tokens = found.traces[0].tokens
    assert {place for token in tokens for place in range(token.start, token.end)} == set(range(len(sql)))
    assert sum(token.start <= sql.index("😀") < token.end for token in tokens) > 1
    # The third token is part of a character. The doubt there follows from what came before, which the two share.
    assert tokens[2].vague == pytest.approx(plain.traces[0].tokens[2].vague, rel=0.05)
