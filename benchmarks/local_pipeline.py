"""Records a local model's replies to the example evaluation. Run it again to resume. It needs the local extra."""

import argparse
import sys
from functools import partial
from pathlib import Path

from clues_core.authors.replay.recording import Recording
from clues_core.evaluation import inputs
from clues_core.llm import local
from clues_core.settings import Settings
from clues_core.workbench.recorder import Recorder


def record(to: Path, model: str, base_url: str, limit: int | None = None) -> None:
    """Each question is recorded once, however it turns out."""
    lines = to.read_bytes().splitlines() if to.exists() else []
    done = {Recording.model_validate_json(line).question for line in lines}
    with Recorder(interpretations=3, samples=3, repairs=1) as recorder, to.open("a", encoding="utf-8") as file:
        for item in inputs.read(inputs.example(), "The example", limit).items.values():
            if isinstance(item, inputs.SqlQuestion) and item.question not in done:
                texts = [reading.text for reading in item.interpretations]
                recording, regime = recorder.record(item.question, texts, model, base_url)
                print(recording.model_dump_json(exclude_defaults=True), file=file, flush=True)
                print(f"Regime {regime or 'none'}: {item.question}", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("to", type=Path, help="to ship it, replace clues_core/authors/replay/evaluated.jsonl")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM3-3B")
    parser.add_argument("--limit", type=int)
    given = parser.parse_args()
    with local.serve(local.fetch(given.model, Settings().home / "models", partial(print, file=sys.stderr))) as server:
        record(given.to, server.model, server.base_url, given.limit)


if __name__ == "__main__":
    main()
