"""Sentences beside a question that name a date or a term, and still say nothing of who is counted."""

from clues_core.cohort.grammar.periods import MONTHS
from clues_core.cohort.grammar.phrases import matcher
from clues_core.cohort.grammar.request.idioms import has, row, sentences
from clues_core.cohort.grammar.request.parts.items import Words
from clues_core.cohort.grammar.tokens import typed

_WE = "(i|we)"
_FIGURES = "(<counted>|results|table|report|data)"
_OCCASION = "(report|audit|meeting|review|budget|conference)"
_DAY = f"[monday|tuesday|wednesday|thursday|friday] [,] [§number] ({'|'.join(MONTHS)}) [§number [,]] §year"
_NEED = f"([{_WE}] [would|will] (need|like|want) (it|this|them|that)|[please] send [it|this])"
_WILL_DO = "(will do|counts|qualifies|is (fine|ok|okay|acceptable))"
# Each is a whole sentence, so that no limit can hide in the rest of it.
_ASIDES = (
    # What was done before, or is for another day.
    f"[many] (thanks|thank you) [again] for (the|your|those) [<term>|§year] {_FIGURES}",
    f"you [already] (sent|gave) (me|us) the {_FIGURES} for (<sex>|<term>|§year)",
    f"{_WE} [already] have the <term> {_FIGURES}|last time {_WE} (got|had) §number|{_WE} will ask about <term> later",
    # What will be done with the patients.
    f"{_WE} (want|plan|hope|would like|are going|intend) to (start|put|switch|move) them (on|to) [a|an] <term>",
    f"{_WE} are (switching|moving) to <term> [next (year|month)]",
    # What they may or may not have.
    "(some|not all) [of them] (may|might|will) (have died|(be on|have) [a|an] <term>)",
    "they do not (have|need) to (be on|have) [a|an] <term>",
)
# These name nothing that a question could lean on.
_IDLE = (
    f"any (reason|cause|indication|dose|strength|age|year|date|period)"
    f" [for [the] (<visit.any>|<noun>|<visit>)] {_WILL_DO}",
    # When it is needed, and for whom.
    f"{_NEED} (by ({_DAY}|the end of §year)|for the {_OCCASION} (in|on) {_DAY}) [please]",
    f"we have a (meeting|deadline|call) (on|in) {_DAY}|{_WE} are starting a study in §year",
    f"(this is|it is|it [s]) for (the|our|my|a) ([§year] [annual] {_OCCASION}|<setting> [clinic|team|department])",
    "(monday|tuesday|wednesday|thursday|friday|tomorrow|next week) (would be|is|will be) (soon enough|fine)",
    "(i|we) do not need (names|identifiers) , (only|just) the (total|number|count|totals|numbers)",
    # The form of the answer.
    f"(days|weeks|months) or (days|weeks|months|years) (are [both] fine|{_WILL_DO})",
    "no (patient|individual|person|row) [level] (detail|details|data) [is|are] (needed|required|necessary)",
    "use (the (whole|entire|full) (period|history)|all [the] (years|data)) [available]",
    "[the] (reason|cause) for [the] <visit> does not matter|deaths from any cause (count|should be included)",
    f"{_WE} (only|just) need (the|a|one) (number|total|count|figure) [for now]",
    "go back as far as (the (records|data) (allow|allows|go|goes)|you can|possible)",
)
_UNORDERED = "[the] order [of events] does not matter|it does not matter which (came|comes) first"
_ORDERED = "within|<before>|<after>|then|first"
_LEANS = "<earlier>|<it>|same|again|instead|too|others|rest|eligible|(how many|<percentage>) (who|<verb_ahead>)"


def without_asides(tokens: Words) -> tuple[Words, list[str]]:
    """With a note on each. Only a question that needs none of them can do without them."""
    said = list(sentences(tokens))
    idle = [one for one in said if _is_one_of(_IDLE, one) or _allows_any(one, tokens)]
    idle += [one for one in said if _is_one_of((_UNORDERED,), one) and not has(_ORDERED, _without(tokens, [one]))]
    asides = [one for one in said if _is_one_of(_ASIDES, one)]
    kept = _without(tokens, idle + asides)
    if not ((idle or asides) and has("<measure>", kept) and has("<term>|<visit>|<dead>", kept)):
        return tokens, []
    gone = idle + asides * (not has(_LEANS, kept))
    return _without(tokens, gone), [f"Taken as background: “{typed(one).strip(' .,:')}”." for one in gone]


def _without(tokens: Words, asides: list[Words]) -> Words:
    gone = {id(token) for sentence in asides for token in sentence}
    return [token for token in tokens if id(token) not in gone]


def _allows_any(sentence: Words, whole: Words) -> bool:
    """ "Any statin will do" says nothing new where the question names statins."""
    terms = [token.topics for token in sentence if token.topics]
    again = terms and sum(token.topics == terms[0] for token in whole) > 1
    return bool(again) and _is_one_of((f"(any|either) [(type|kind|form) of] <term> [<noun>] {_WILL_DO}",), sentence)


def _is_one_of(asides: tuple[str, ...], sentence: Words) -> bool:
    words = row([token for token in sentence if token.text not in (".", "!")])
    return any(len(words) in matcher(aside)(words, 0) for aside in asides)
