"""A request to describe a cohort at baseline. It is a count, since every run has its Table 1."""

from collections.abc import Sequence
from typing import NoReturn

from clues_core.cohort.grammar.phrases import end_of, start_of
from clues_core.cohort.grammar.request.idioms import has, row, sentences, standing_for
from clues_core.cohort.grammar.request.parts.items import Words
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.unread import Unread

_ROWS_OF_IT = "characteristics|covariates|case mix|<comorbidities> and comedications"
_TABLE = (
    f"[smds (for|of|in)] [baseline|pre index] [patient|cohort] ({_ROWS_OF_IT}) [table]|table (1|one)"
    "|baseline (table|profile|profiles|demographics)|(descriptive|smd|[covariate] balance) table"
    "|cohort (description|profile)"
)
_TITLE = (
    f"[a|the] [standard] ({_TABLE}) ([at (index|baseline)] (for|of|in|between|comparing)|(at|as of) [their] first)"
    "|(characterize|characterise) [the]"
)
_LOOKS = "look like [at (baseline|index)]"
_ASKED_FOR = f"[(give|show|send) [me|us]] a ({_TABLE}) [,] [please] [.]"
_AGAIN = "(in|as) a [standard] table (1|one)"
_AT_THEIR_FIRST = "(at|as of) [the time of] [their] first"
_AGE = "[<stat>] age [<band>]"
_SEX = "sex|gender|<percentage> <sex>"
_LEADS = "[,|:] [with|in terms of|including|include|report|give|show|summarize|summarise|describe|covering] [the|their]"
_LIST = f"{_AGE} [,|and] ({_SEX})|({_SEX}) [,|and] {_AGE}|demographics"
_IN_THE_TABLE = "(,|and|, and) [the] [<commonest>] [<prior>|baseline]"
_IN_THE_TABLE += " (comedications|<comorbidities>|comorbidity|conditions|medications|drugs|<observation>)"
_HAD = "[<prior> [year]|baseline] [history of|use of]"
_TABULATED = f", (describe|summarize|summarise|tabulate) [the|their] (age|{_HAD} <term>) , <term>"
_ROWS = "[,] (:|including|include|such as|covering|showing) [the <percentage> with] [<prior>|history of] <term>"
_WHOSE = "side by side|(for|among|in|of) [the|all] (<people>|<new>|<term> (<people>|initiators|starters))|.|?"
_WHERE = (
    "Table 1, under “What was counted”, gives age, sex, prior observation and the commonest earlier "
    "conditions and drugs"
)


def without_characteristics(tokens: Words) -> tuple[Words, list[str]]:
    """With a note on where they are."""
    tokens, given = _titled(tokens), tokens
    words, kept = row(tokens), tokens
    title = start_of(_TITLE, words)
    for sentence in sentences(tokens):
        rows = start_of(_ROWS, row(sentence))
        if title is not None and rows is not None and sentence[rows].span > tokens[title].span:
            _several([token for token in sentence[rows:] if token.text not in ".?"])
        if listed := _listed(sentence, titled=title is not None):
            gone = set(map(id, listed))
            kept = [token for token in kept if id(token) not in gone]
    if title is not None:
        said = tokens[title : end_of(_TITLE, words, title)]
        at = next(at for at, token in enumerate(kept) if token is said[0])
        plain = "the number of" + " patients with first" * (said[-1].text == "first")
        kept = [*kept[:at], *standing_for(said, plain.split()), *kept[at + len(said) :]]
        kept = _swapped(_swapped(kept, _AGAIN, ""), _AT_THEIR_FIRST, "with first", after="<patients>")
        kept = _swapped(kept, "at diagnosis", "", after="§condition <patients>")  # that is when the table is taken
        kept = _swapped(kept, "[,] with one column for women and one for men", ", women versus men")
    return kept, [f"{_WHERE}."] * (kept != given)


def _titled(tokens: Words) -> Words:
    """ "What do they look like at baseline?" and "Who starts it? Give age and sex" ask for that table."""
    if has(_LOOKS, tokens) and has("what do", tokens) and has("baseline|index", tokens):
        return _swapped(_swapped(tokens, "what do", "table 1 for"), _LOOKS, "")
    if has(f"who ~start §drug ? {_LEADS} ({_LIST})", tokens):
        return _swapped(tokens, "who ~start", "table 1 for patients who started")
    if has("who ~start §drug ?", tokens[:4]) and has(_ASKED_FOR, tokens):
        return _swapped(_swapped(tokens, _ASKED_FOR, ""), "who ~start", "table 1 for patients who started")
    if has(f"describe [the] <patients> {_AT_THEIR_FIRST}", tokens) and has(_LIST, tokens):
        return _swapped(tokens, "describe", "table 1 for")
    if has(f"{_TITLE}|(this|that) profile", tokens):  # "this profile" is a set of criteria
        return tokens
    return _swapped(tokens, "[a|the] profile [of]", "table 1 for")


def asks_for_table_1(tokens: Sequence[Token]) -> bool:
    """In "I need it for Table 1", the question itself asks for something else."""
    named = [one for one in sentences(_titled(list(tokens))) if has(f"{_TITLE}|{_TABLE}", one)]
    return any(not has(f"§aside|(for|of|as) [the|our|my] ({_TABLE})", one) or has(_TITLE, one) for one in named)


def _swapped(tokens: Words, pattern: str, plain: str, after: str = "") -> Words:
    words = row(tokens)
    for at in range(len(words)):
        start = end_of(after, words, at) if after else at
        if (start or not after) and (end := end_of(pattern, words, start)):
            return [*tokens[:start], *standing_for(tokens[start:end], plain.split()), *tokens[end:]]
    return tokens


def _listed(sentence: Words, *, titled: bool) -> list[Token]:
    """Those that Table 1 has. A list with others is declined, or they would be taken for criteria."""
    words = row(sentence)
    leads = f"{_LEADS} [by]" if titled else _LEADS
    start = start_of(f"{leads} ({_LIST})", words)
    if start is None and not has("<measure>|<counted>|by|<versus>", sentence):
        start = start_of(_TABULATED, words)
        return [] if start is None else _several(sentence[start : len(words) - (words[-1] in ".?")])
    if start is None or has("by|per|for|<standardised>|and", sentence[max(start - 1, 0) : start]):
        return []
    known = end = end_of(f"{leads} ({_LIST})", words, start)
    while further := end_of(_IN_THE_TABLE, words, end):
        end = further
    if end == len(words) or end_of(_WHOSE, words, end):
        return sentence[start:end] if titled or end > known else []
    last = next((at for at in range(end, len(words)) if end_of(_WHOSE, words, at)), len(words))
    if not (words[end] in (",", "and") and has("<term>|smoking", sentence[end:last])):
        return []
    return _several(sentence[start:last])


def _several(listed: Words) -> NoReturn:
    said = typed(listed).strip(" ,:")
    why = f"{_WHERE}. For one of your choice, ask “what percentage had a history of …?”."
    raise Unread(f"“{said}” asks for several figures. {why}", [said], listed)
