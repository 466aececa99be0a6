"""The words and number formats that pages and figures share."""

from collections.abc import Sequence
from datetime import UTC, datetime
from difflib import SequenceMatcher
from re import Match, finditer, sub

from clues_core.records import (
    AuthorName,
    ColumnKind,
    Draft,
    Regime,
    Run,
    RunSummary,
    Sample,
    Table,
)
from clues_core.review.labels import cell_text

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
# Messages are written for the command line too. These are the phrases that a control on a page stands for.
_CONTROLS = {
    "Say which: --decimal point or comma.": "Say which, under “Decimal mark”.",
    "Say which: --dates dmy or mdy.": "Say which, under “Dates such as 01/02/2020”.",
    "or replace it (--replace).": "or tick “Replace a database of this name”.",
    "Name one with --group:": "Choose one under “Group”:",
    "with `clues connection`.": "with “Test the connection” on the Settings page.",
    "or set CLUES_EXAMPLES=0.": "or set “Examples in the prompt” to 0 on the Settings page.",
    "Set CLUES_MODEL, or name one on": "Name one on",
    "Set CLUES_MODEL, or give": "Name one on the Settings page, or give",
    "Set CLUES_DATABASE to an OMOP database,": "Connect an OMOP database on the Data page,",
    "in Settings or CLUES_MEMORY_MB.": "“Memory for DuckDB” on the Settings page.",
    "in Settings or CLUES_MAX_RESULT_MB.": "“Largest result” on the Settings page.",
    "Confirm that this one is meant.": "Tick “This interpretation is the one that was meant”.",
    "CLUES_PATIENT_ROWS=true shows it.": "an administrator can show it with CLUES_PATIENT_ROWS=true.",
    "installs and --local chooses.": "installs and “Score with” chooses.",
    "`clues evaluate` alone lists": "The Evaluation page lists",
}
# These limits have no control, and whoever sees the page may not be the one who started the app.
_ADMINISTERED = r"\b(?P<verb>[Rr]aise|lower) (?P<name>CLUES_(QUERY_SECONDS|MAX_ROWS|MODEL_\w+|CONCURRENCY))\b"


def naming_controls(message: str) -> str:
    for flag, control in _CONTROLS.items():
        message = message.replace(flag, control)
    return sub(_ADMINISTERED, _for_the_administrator, message)


def _for_the_administrator(advice: Match[str]) -> str:
    ask = "Ask" if advice["verb"].istitle() else "ask"
    return f"{ask} an administrator to {advice['verb'].lower()} {advice['name']}"


def author_name(item: Draft | Run | RunSummary) -> str:
    if item.edit:
        return f"Edited by hand by {item.edit.editor}"
    return item.replay.label if item.replay else AUTHOR_NAMES[item.author]


def regime_name(regime: Regime | None) -> str:
    return f"Regime {regime} · {REGIME_NAMES[regime]}" if regime else "No regime"


def moment(at: datetime) -> str:
    return f"{at.astimezone(UTC):%d %b %Y, %H:%M} UTC"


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
        cells = [cell_text(*cell) for cell in zip(table.rows[0], kinds, table.columns, strict=True)]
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
