"""Sentences beside a question that name a date or a term, and still say nothing of who is counted."""

from clues_core.cohort.grammar.periods import MONTHS
from clues_core.cohort.grammar.phrases import matcher
from clues_core.cohort.grammar.request.idioms import has, row, sentences
from clues_core.cohort.grammar.request.parts.items import Words
from clues_core.cohort.grammar.tokens import typed

_WE = "(i|we)"
_FIGURES = "(<counted>|results|table|report|data)"
_OCCASION = "(report|audit|meeting|review|budget)"
_DAY = f"[monday|tuesday|wednesday|thursday|friday] [,] [§number] ({'|'.join(MONTHS)}) [§number [,]] §year"
_NEED = f"([{_WE}] [would|will] (need|like|want) (it|this|them|that)|[please] send [it|this])"
# Each is a whole sentence, so that no limit can hide in the rest of it.
_ASIDES = (
    # What was done before, or is for another day.
    f"[many] (thanks|thank you) [again] for (the|your|those) [<term>|§year] {_FIGURES}",
    f"you [already] (sent|gave) (me|us) the {_FIGURES} for (<sex>|<term>|§year)",
    f"{_WE} [already] have the <term> {_FIGURES}|last time {_WE} (got|had) §number|{_WE} will ask about <term> later",
    # When it is needed, and for whom.
    f"{_NEED} (by ({_DAY}|the end of §year)|for the {_OCCASION} (in|on) {_DAY}) [please]",
    f"we have a (meeting|deadline|call) (on|in) {_DAY}|{_WE} are starting a study in §year",
    f"(this|it) is for (the|our|my) ([§year] [annual] {_OCCASION}|<setting> [clinic|team|department])",
    "(monday|tuesday|wednesday|thursday|friday|tomorrow|next week) (would be|is|will be) (soon enough|fine)",
    "(i|we) do not need (names|identifiers) , (only|just) the (total|number|count|totals|numbers)",
    # What will be done with the patients.
    f"{_WE} (want|plan|hope|would like|are going|intend) to (start|put|switch|move) them (on|to) [a|an] <term>",
    f"{_WE} are (switching|moving) to <term> [next (year|month)]",
    # What they may or may not have.
    "(some|not all) [of them] (may|might|will) (have died|(be on|have) [a|an] <term>)",
    "they do not (have|need) to (be on|have) [a|an] <term>",
)
_LEANS = "<earlier>|<it>|same|now|again|instead|too|others|rest|eligible|(how many|<percentage>) (who|<verb_ahead>)"


def without_asides(tokens: Words) -> tuple[Words, list[str]]:
    """With a note on each. Only a question that needs none of them can do without them."""
    asides = [sentence for sentence in sentences(tokens) if _is_an_aside(sentence)]
    gone = {id(token) for sentence in asides for token in sentence}
    kept = [token for token in tokens if id(token) not in gone]
    if not (asides and has("<measure>", kept) and has("<term>|<visit>|<dead>", kept)) or has(_LEANS, kept):
        return tokens, []
    return kept, [f"Taken as background: “{typed(sentence).strip(' .,:')}”." for sentence in asides]


def _is_an_aside(sentence: Words) -> bool:
    words = row([token for token in sentence if token.text not in (".", "!")])
    return any(len(words) in matcher(aside)(words, 0) for aside in _ASIDES)
