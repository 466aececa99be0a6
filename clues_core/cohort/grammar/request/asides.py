"""Sentences beside a question that name a date or a term, and still say nothing of who is counted."""

from clues_core.cohort.grammar.request.idioms import has, sentences
from clues_core.cohort.grammar.request.parts.items import Words
from clues_core.cohort.grammar.tokens import Token, typed

_WE = "(i|we)"
_FIGURES = "(<counted>|results|table|report|data|one|help)"
# Each pattern of a kind, parted by " & ", must be in the sentence.
_KINDS = (
    # What was done before, or is for another day.
    f"^ [many] (thanks|thank you) [again] for (the|your|those|sending) [the] [§word] [<term>|§year] {_FIGURES} $",
    f"^ you [already] (sent|gave) (me|us)|^ {_WE} [already] have the <term> {_FIGURES} $|^ last time {_WE} (got|had)",
    f"^ {_WE} will ask about",
    # When it is needed, and for whom.
    f"^ [{_WE}] [would|will] (need|like|want) (it|this|them|that) (by|before|for) & §year",
    "^ [please] send [it|this] (by|before) & §year",
    "^ we have a (meeting|deadline|call)",
    "^ (this|it) is for (the|our|my|a|an) [§year] [§word] (report|audit|meeting|review|budget|clinic|team) $",
    "^ (this|it) is for the <setting> [clinic|team|department] $",
    # What will be done with the patients.
    f"^ {_WE} (want|plan|hope|would like|are going|intend) to (start|put|switch|move|offer|invite|give) them",
    f"^ {_WE} (are|am) (switching|moving) to",
    f"^ {_WE} (are|am) (planning|starting|opening|setting up) (a|an) (clinic|service|study)",
    # What they may or may not have.
    "^ (some|many|a few|not all) [of them] (may|might|will|could)|^ they do not (have|need) to",
)
_OCCASION = "monday|tuesday|wednesday|thursday|friday|meeting|audit|board|report|review"
_NARROWS = (
    "only|just|must|<excluding>|~include|~restrict|~limit|~count|but|so|how|what|which|<group>|<annually>|<measure>"
)
_LEANS = "<earlier>|<it>|same|now|again|instead|too|others|rest|how many <verb_ahead>|eligible|<restricted>"


def without_asides(tokens: Words) -> tuple[Words, list[str]]:
    """With a note on each. Only a question that needs none of them can do without them."""
    asides = [sentence for sentence in sentences(tokens) if _is_an_aside(sentence)]
    gone = {id(token) for sentence in asides for token in sentence}
    kept = [token for token in tokens if id(token) not in gone]
    if not (asides and has("<measure>", kept) and has("<term>|<visit>|<dead>", kept)) or has(_LEANS, kept):
        return tokens, []
    return kept, [f"Taken as background: “{typed(sentence).strip(' .,:')}”." for sentence in asides]


def _is_an_aside(sentence: Words) -> bool:
    words = [token for token in sentence if token.text not in (".", "!")]
    whole = [Token("^", "^"), *words, Token("$", "$")]
    if not any(all(has(one, whole) for one in kind.split(" & ")) for kind in _KINDS) or has(
        "?|§include|§exclude", words
    ):
        return False
    said = [token for token in words if token.text != "count"]  # "the count for women"
    timed = has("need|like|want", words[:4]) and has("for", words)  # "I need it for 2020" dates the records
    return not has(_NARROWS, said) and not (timed and not has(_OCCASION, words))
