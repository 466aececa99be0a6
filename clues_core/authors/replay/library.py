"""Finds recordings: those that come with the package by name, and any other by its path."""

import re
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from clues_core.authors.replay.recording import Recording
from clues_core.errors import NotFound, Refused
from clues_core.files.documents import load
from clues_core.files.text import read_text

FOLDER = Path(__file__).with_name("recordings")
EVALUATED = Path(__file__).with_name("evaluated.jsonl")
_FILLERS = frozenset({"how", "many", "patients", "have", "had", "are", "were", "with", "what", "is", "the", "of"})


def shipped() -> dict[str, Recording]:
    """By name, the simplest first."""
    found = {path.stem: _read(path) for path in sorted(FOLDER.glob("*.json"))}
    return dict(sorted(found.items(), key=lambda item: len(item[1].interpretations)))


def evaluated() -> dict[str, Recording]:
    """One for each question of the example evaluation, by that question."""
    found = map(Recording.model_validate_json, EVALUATED.read_bytes().splitlines())
    return {recording.question: recording for recording in found}


def find(source: str | Path) -> Recording:
    if isinstance(source, Path) or source.endswith(".json"):
        return _read(Path(source))
    known = shipped()
    if source not in known:
        raise NotFound(f"There is no recording {source[:40]!r}. Name a .json file, or one of: {', '.join(known)}.")
    return known[source]


def vacancies(folder: Path, questions: Sequence[str]) -> dict[str, Path]:
    """A new file for each question, named after it."""
    paths = {question: folder / f"{_name(question)}.json" for question in questions}
    try:
        for path in paths.values():
            if path.exists() or list(paths.values()).count(path) > 1:
                raise Refused(f"{path} would be overwritten. Choose another folder, or record that question apart.")
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()
    except OSError as error:
        raise Refused(f"{folder} cannot be written to ({error.strerror}). Choose another folder.") from None
    return paths


def _name(question: str) -> str:
    words = [word for word in re.findall(r"[a-z0-9]+", question.lower()) if word not in _FILLERS]
    return "-".join(words)[:80] or "question"


def _read(path: Path) -> Recording:
    return load(read_text(path), Recording, str(path))
