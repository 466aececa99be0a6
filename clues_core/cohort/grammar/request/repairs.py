"""Small words that a hurried or a foreign hand leaves out, or adds. None of them says who is counted."""

from collections.abc import Iterator, Sequence

from clues_core.cohort.grammar.phrases import matcher
from clues_core.cohort.grammar.request.idioms import row
from clues_core.cohort.grammar.tokens import Token

# Before what each can be missing.
_MISSING = {
    "§number <unit> (washout|<gap>)|washout|§number <unit> [of] (<observation>|<follow_up>)": ("with",),
    "§number <unit> (<after>|<before>|of)": ("within",),
    "<people>|§year|(over|under) §decade": ("in", ","),
    "<term>|<visit>|<first>|<new>": ("of", "had", "with", ","),
    "§number <years_old>|§number (<to> §number|<or_more>) <years>": ("aged",),
    "no|<counted>|<compare> §number <years_old>": (",",),
}


def repairs(tokens: Sequence[Token], places: Sequence[int]) -> Iterator[list[Token]]:
    """Each with one change, at or beside a place where reading stopped."""
    words = row(tokens)
    for at in dict.fromkeys(at for place in places for at in (place, place - 1, place + 1) if 0 < at < len(words)):
        for end in sorted(matcher("<spare>")(words, at), reverse=True):
            if words[at] in ("of", "then") and not matcher("(of|then) (<measure>|<determiner> <people>|<people>)")(
                words, at
            ):
                continue
            if words[end : end + 1] not in ([], ["?"], ["."]) or not matcher("<have>|who|that|which")(words, at):
                yield [*tokens[:at], *tokens[end:]]
        for missing in next(
            (fill for pattern, fill in _MISSING.items() if at in places and matcher(pattern)(words, at)), ()
        ):
            yield [*tokens[:at], Token(missing, missing, span=(tokens[at].span[0],) * 2), *tokens[at:]]
