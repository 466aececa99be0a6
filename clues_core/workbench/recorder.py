"""Makes recordings: the planner's interpretations, then the ordinary pipeline with a model, on the demo database."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from clues_core.authors.replay.recording import Recording, recording_of
from clues_core.records import Progress, Regime
from clues_core.settings import Settings
from clues_core.workbench.operations import Workbench

# A small model cannot judge, and on a CPU it takes one request at a time.
_SMALL_MODEL = {"judge": False, "concurrency": 1, "model_seconds": 900, "model_tokens": 400}


class Recorder:
    """Recordings are shared, so none of the user's settings, data, keys or approved queries may reach one."""

    def __init__(self, interpretations: int, samples: int, repairs: int = 0) -> None:
        self._home = TemporaryDirectory()
        defaults = {name: field.get_default(call_default_factory=True) for name, field in Settings.model_fields.items()}
        own = {"home": Path(self._home.name), "interpretations": interpretations, "samples": samples}
        self._settings: dict[str, Any] = defaults | _SMALL_MODEL | own | {"repairs": repairs}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._home.cleanup()

    def interpret(self, question: str) -> list[str]:
        with Workbench(**self._settings) as workbench:
            return [interpretation.text for interpretation in workbench.propose(question).interpretations]

    def record(
        self, question: str, texts: list[str], model: str, base_url: str, progress: Progress | None = None
    ) -> tuple[Recording, Regime | None]:
        settings: dict[str, Any] = {**self._settings, "model": model, "base_url": base_url}
        with Workbench(**settings) as workbench:
            run = workbench.ask(question, texts, progress=progress).run
        return recording_of(run), run.assessment.placement.regime
