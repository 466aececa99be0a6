"""Pairs that ship with a real model's traces, so that there is something to see without a model."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from clues_core.records.vagueness import Findings, Score, Study, Trace
from clues_core.vagueness.report import findings_of, models_of

EXAMPLES = "examples"  # in place of a study's id
_FOLDER = files("clues_core.vagueness")


def pairs_file() -> bytes:
    return (_FOLDER / "examples.jsonl").read_bytes()


def as_recording(traces: Sequence[Trace]) -> bytes:
    return "".join(trace.model_dump_json() + "\n" for trace in traces).encode()


@cache
def recorded() -> Findings:
    traces = [Trace.model_validate_json(line) for line in (_FOLDER / "recorded.jsonl").read_bytes().splitlines()]
    model = ", ".join(models_of(traces))
    note = f"A recording of {model}; no model is running. The pairs and their spans are model-labelled."
    size = len(traces)
    return findings_of(
        Study(id=EXAMPLES, name="Recorded examples", scorer=model, total=size, done=size, notes=(note,)), traces
    )


def is_paraphrase(example: Trace) -> bool:
    return bool(json.loads(example.pair.given).get("paraphrase"))


def faint_signal(trace: Trace, found: Score) -> str:
    """A caution where the recorded model scored no higher than it does for a rewording that leaves nothing open."""
    known = recorded()
    harmless = [
        score.ratio
        for example, score in zip(known.traces, known.scores, strict=True)
        if example.model == trace.model and is_paraphrase(example) and score.ratio is not None
    ]
    if not harmless or found.ratio is None or found.ratio > max(harmless):
        return ""
    return (
        f"No clear signal overall: with this model, the examples' harmless paraphrases score {min(harmless):.2f} to "
        f"{max(harmless):.2f}. The wording may still be vague in a way that the model misses."
    )
