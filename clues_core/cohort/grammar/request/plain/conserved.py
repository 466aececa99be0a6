"""A last guard against a misreading: what the request says must be found again in its plain questions."""

from collections.abc import Sequence

from clues_core.cohort.grammar.request.parts.items import unfit
from clues_core.cohort.grammar.request.parts.scanning import Amount, Part
from clues_core.cohort.grammar.tokens import Token

# The words in which a plain question can keep a part of each kind.
_KEPT_AS = {
    "no": {"not", "non", "§unless", "washout", "started"},
    "exclude": {"§unless", "meet", "excluding", "other"},
    "death": {"die", "death", "mortality"},
    "alive": {"alive", "survived", "survival"},
    "readmitted": {"readmitted", "readmission"},
    "born": {"born", "birth"},
    "mark.stop": {"stopped", "discontinuation", "persistence"},
    "mark.switch": {"switched"},
    "mark.several": {"multiple", "second"},
    "mark.again": {"second", "readmission", "readmitted"},
    "mark.together": {"concurrently", "same", "overlapping", "not"},
    "mark.recent": {"recent"},
    "mark.frequent": {"frequent"},
    "mark.long_term": {"long"},
    "mark.naive": {"naive"},
    "product": {
        "first",
        "line",
        "alone",
        "monotherapy",
        "mono",
        "single",
        "descendants",
        "subtypes",
        "codes",
        "kind",
        "type",
        "only",
        "not",
    },
    "apart": {"apart"},
    "setting": {"hospitalization", "hospital", "visit", "readmitted", "readmission", "stay", "during"},
    "mark.ongoing": {"ongoing", "time", "baseline"},
    "both.either": {"or"},
}


def check_conserved(
    parts: Sequence[Part], questions: Sequence[Sequence[Token]], restated: set[object], *, lacking: bool
) -> None:
    """With `lacking`, a negation has become the second group."""
    words = {token.text for question in questions for token in question}
    topics = {token.topics for question in questions for token in question} | restated
    for part in parts:
        kind = f"{part.kind}.{part.value}" if part.kind in ("mark", "both") else part.kind
        if part.kind == "term":
            kept = not part.tokens[0].topics or part.tokens[0].topics in topics
        elif part.kind == "period":
            years = [day.year for day in (part.value.start, part.value.end) if day]
            kept = any(word.startswith(str(year)) for year in years for word in words) or part.value in restated
        elif part.kind in ("number", "span"):
            idle = (None, 1) if part.kind == "number" or part.value.unit == "1" else (None,)
            ends = (part.value.low, part.value.high)
            kept = part.value in restated or all(_is_said(n, part.value, words) for n in ends if n not in idle)
        else:
            kept = (
                kind not in _KEPT_AS or kind in restated or bool(_KEPT_AS[kind] & words) or (kind == "no" and lacking)
            )
        if not kept:
            unfit(part.tokens)


def _is_said(number: float, amount: Amount, words: set[str]) -> bool:
    """A length of time is said in days, and "more than" can add one."""
    days = Amount(number, unit=amount.unit).days if amount.unit.isdigit() else number
    return any(f"{n:.10g}" in words for n in (number, days - 1, days, days + 1))
