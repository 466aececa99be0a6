"""Sets aside what a request says about the asker and their work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from clues_core.cohort.grammar.phrases import matcher
from clues_core.cohort.grammar.request.idioms import in_plain_words, row, sentences
from clues_core.cohort.grammar.request.inert import is_inert, is_work
from clues_core.cohort.grammar.request.outcome import with_outcome
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.unread import Unread

_OPENS_TALK = (
    "<asker>|<purpose>|(for|as|in|with|ahead|before|just|sorry|no|nothing|not|thank|hope|there|background|context)"
)
_GROUP_WORDS = "<term>|<sex>|<minor>|<race>|<ethnicity>|<stage>|§year|§number"


@dataclass(frozen=True)
class Sifted:
    tokens: tuple[Token, ...]
    notes: tuple[str, ...]  # on what was set aside although not every word of it is known to be harmless


def has(pattern: str, tokens: Sequence[Token]) -> bool:
    words, match = row(tokens), matcher(pattern)
    return any(match(words, at) for at in range(len(words)))


def sift(tokens: Sequence[Token]) -> Sifted:
    return _sift(tuple(tokens), tuple(token.span for token in tokens))


@lru_cache(maxsize=64)
def _sift(tokens: tuple[Token, ...], _: object) -> Sifted:
    """A request is read once for each option of each decision."""
    said = list(sentences(in_plain_words(tokens)))
    kept: list[list[Token]] = []
    aside: list[list[Token]] = []
    for sentence in said:
        others = [token for other in said if other is not sentence for token in other]
        if sentence[0].text == "§aside":
            sentence = sentence[1:]
            if has("<term>", others) and not has("<earlier>", others):
                aside.append(sentence)
                continue
        if _is_talk(sentence) or _sets_the_scene(sentence, others):
            aside.append(sentence)
        else:
            kept.append(_without_talk(sentence, aside))
    unsure = [typed(part) for part in aside if not all(map(_is_harmless, row(part)))]
    return Sifted(tuple(with_outcome(kept)), tuple(f"Taken as background: “{text.rstrip(' .,')}”." for text in unsure))


def _is_harmless(word: str) -> bool:
    return is_inert(word) or word in (*".,?!:;()", "'")


def _is_about_work(words: list[str]) -> bool:
    return any(map(is_work, words if matcher(_OPENS_TALK)(words, 0) else words[: 3 if words[:1] == ["the"] else 1]))


def _is_talk(tokens: Sequence[Token]) -> bool:
    words = row(tokens)
    if has("<bearing>", tokens) or any(word.startswith("§") for word in words):
        return False
    return (_is_about_work(words) and "" not in words) or all(map(_is_harmless, words))


def _sets_the_scene(sentence: list[Token], others: list[Token]) -> bool:
    """ "We are planning a study of asthma." says nothing new if the question names asthma too."""
    words = row(sentence)
    first = next((at for at in range(len(words)) if matcher("<bearing>")(words, at)), 0)
    if not (_is_about_work(words[:first]) and has("<asks>", others)) or has(
        "<asks>|<excluding>|only|must|<by> <group>", sentence
    ):
        return False
    named = {token.topics or token.text for token in others}
    new = [t for t in sentence if has(_GROUP_WORDS, [t]) and (t.topics or t.text) not in named]
    if new and has("<term>", others) and not has("<earlier>|they", others):
        said = typed(sentence).rstrip(".")
        raise Unread(f"It is unclear whether “{said}” limits who is counted.", [said], sentence)
    return not new


def _without_talk(sentence: list[Token], aside: list[list[Token]]) -> list[Token]:
    """Less an opening such as "For a grant proposal," and a close such as "so that I can plan"."""
    marks = [at + 1 for at, token in enumerate(sentence[:-1]) if token.text in (",", ":", ";")]
    starts = [at for at in range(1, len(sentence)) if matcher("<how_many>|how|what|(can|could) you")(row(sentence), at)]
    start = max(
        (at for at in (*marks, *starts[:1]) if _is_talk(sentence[:at]) and has("<asks>|<bearing>", sentence[at:])),
        default=0,
    )
    if start in marks or not all(map(_is_harmless, row(sentence[:start]))):
        aside.append(sentence[:start])
        sentence = sentence[start:]
    words = row(sentence)
    for at in range(1, len(sentence)):
        end = next((to for to in range(at, len(words)) if words[to] in (*".,?!;:", "how", "what")), len(words))
        if matcher("<purpose>")(words, at) and _is_talk(sentence[at:end]):
            aside.append(sentence[at:end])
            return sentence[:at] + sentence[end:]
    return sentence
