"""The sentences that come before a question which needs none of them."""

from collections.abc import Sequence

from clues_core.cohort.grammar.request.idioms import has, sentences
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.unread import Unread

_LEANS = (
    "<earlier>|<it>|they|(that|this) (<noun>|disease|illness)"
    "|how many <verb_ahead>|(what|the) <percentage> (who|<verb_ahead>)"
)
_INSTRUCTS = "<restricting>|<excluding>|~require|~use|~consider"
_WHOM = "<people>|<years_old>|§decade|<nouns>|<visit>|<measure> [of] [the] <term>|<stat>"


def preamble(tokens: Sequence[Token]) -> list[list[Token]]:
    """Empty unless the last question of some prose names its own patients and terms."""
    said = list(sentences(tokens))
    at = max((at for at, one in enumerate(said) if _is_a_question(one)), default=0)
    alone = at and has(_WHOM, said[at]) and not has(_LEANS, said[at]) and not has("§include|§exclude", tokens)
    return said[:at] if alone else []


def _is_a_question(sentence: list[Token]) -> bool:
    return has("<measure>", sentence) and has("<term>|<visit>", sentence) and not has(_INSTRUCTS, sentence[:2])


def check_asks_once(tokens: Sequence[Token]) -> None:
    """After "we want to know how common eczema is", the terms of the question itself are no further criteria."""
    before = preamble(tokens)
    own = {token.topics for token in tokens[sum(map(len, before)) :]}
    for sentence in before:
        if has("how (many|common|often)|what <percentage>", sentence) and {t.topics for t in sentence} - own:
            said = typed(sentence).rstrip(".?")
            raise Unread(f"“{said}” is a question too. Ask one at a time.", [said], sentence)
