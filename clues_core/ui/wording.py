"""The words and number formats that pages and figures share."""

from collections.abc import Sequence
from datetime import UTC, datetime
from difflib import SequenceMatcher
from re import finditer

from clues_core.records import (
    AuthorName,
    Cell,
    ColumnKind,
    Draft,
    Regime,
    Run,
    RunSummary,
    Sample,
    Table,
)

REGIME_NAMES: dict[Regime, str] = {"I": "Confident", "II": "Ambiguity", "III": "Instability", "IV": "Compound"}
REGIME_STEPS: dict[Regime, str] = {
    "I": "Show the answer",
    "II": "Ask the user to choose",
    "III": "Send to review",
    "IV": "Ask, and send to review",
}
AUTHOR_NAMES: dict[AuthorName, str] = {
    "planner": "Deterministic planner",
    "model": "Language model",
    "external": "SQL written elsewhere",
    "replay": "Replay",
}


def author_name(item: Draft | Run | RunSummary) -> str:
    if item.edit:
        return f"Edited by hand by {item.edit.editor}"
    return item.replay.label if item.replay else AUTHOR_NAMES[item.author]


def regime_name(regime: Regime | None) -> str:
    return f"Regime {regime} · {REGIME_NAMES[regime]}" if regime else "No regime"


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%d %b %Y, %H:%M} UTC"


def cell_text(cell: Cell, kind: ColumnKind = "number") -> str:
    """A cell for reading. Integers keep every digit, and years and ids get no separators."""
    if cell is None:
        return "no value"
    if isinstance(cell, bool | str) or kind in ("label", "person"):
        return str(cell)
    if isinstance(cell, int):
        return f"{cell:,}"
    return f"{cell:,.2f}".rstrip("0").rstrip(".") if abs(cell) >= 1 else f"{cell:.4g}"


def shorten(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def kinds_of(table: Table) -> tuple[ColumnKind, ...]:
    unknown: ColumnKind = "number"
    return table.kinds or (unknown,) * len(table.columns)


def outcome(sample: Sample) -> str:
    """What a sample gave, in a few characters."""
    table = sample.result
    if table is None:
        return "failed"
    if table.withheld:
        return "rows hidden"
    if len(table.rows) == 1 and not table.truncated:
        kinds = kinds_of(table)
        cells = [cell_text(cell, kind) for cell, kind in zip(table.rows[0], kinds, strict=True)]
        figures = [cell for cell, kind in zip(cells, kinds, strict=True) if kind not in ("label", "person")]
        return (figures or cells)[0]
    return f"{len(table.rows):,}{'+' if table.truncated else ''} rows"


def distinguishing_spans(texts: Sequence[str]) -> list[list[tuple[int, int]]]:
    """For each text, the character ranges of the words that some other text lacks in that place."""
    words = [list(finditer(r"\w+(?:['’-]\w+)*", text)) for text in texts]
    folded = [[word.group().casefold() for word in found] for found in words]
    result = []
    for own, found in zip(folded, words, strict=True):
        shared = set(range(len(own)))
        for other in folded:
            blocks = SequenceMatcher(None, own, other, autojunk=False).get_matching_blocks()
            shared &= {block.a + step for block in blocks for step in range(block.size)}
        spans: list[tuple[int, int]] = []
        for position, word in enumerate(found):
            if position not in shared:
                # A lone "of" between two differences is bridged, so that they read as one phrase.
                start = spans.pop()[0] if spans and word.start() - spans[-1][1] <= len(" of ") else word.start()
                spans.append((start, word.end()))
        result.append(spans)
    return result
