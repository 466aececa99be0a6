"""Sets aside what a request says about the asker and their work."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from clues_core.cohort.grammar.phrases import PART_WORDS, WORDS, lemma, matcher
from clues_core.cohort.grammar.request.idioms import in_plain_words, row, sentences
from clues_core.cohort.grammar.request.inert import is_inert, is_work
from clues_core.cohort.grammar.request.outcome import with_outcome
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.unread import Unread

_OPENS_TALK = (
    "<asker>|<purpose>|(for|as|in|with|ahead|before|just|sorry|no|nothing|not|thank|hope|there|background|context)"
)
_GROUP_WORDS = "<term>|<sex>|<minor>|<race>|<ethnicity>|<stage>|§year|<care>"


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
        later = [token for token in others if token.span[0] > sentence[0].span[0]] if sentence else []
        # "How many have asthma?" could be asked of whoever the sentence before it names.
        named = has("how many <verb_ahead>", later) and not all(map(_is_understood, row(sentence)))
        _check_it_adds(sentence, others)
        signed = len(sentence) < 3 and not later and others and others[-1].text in ".?!" and sentence[0].typed.istitle()
        signed = signed and not any(map(_is_understood, row(sentence[:1]))) and bool(aside)
        if signed or (_is_talk(sentence) and not named) or _sets_the_scene(sentence, others, later):
            aside.append(sentence)
        else:
            kept.append(_without_talk(sentence, aside))
    unsure = [typed(part) for part in aside if not all(map(_is_harmless, row(part)))]
    return Sifted(tuple(with_outcome(kept)), tuple(f"Taken as background: “{text.rstrip(' .,')}”." for text in unsure))


def _check_it_adds(sentence: list[Token], others: list[Token]) -> None:
    """A further question, or a remark on how a list combines, must not pass for one more criterion."""
    if not sentence or sentence[0].text[0] == "§" or not others or others[0].span[0] > sentence[0].span[0]:
        return
    further = matcher("and|(what|how) about")(row(sentence), 0) and sentence[-1].text == "?" and has("<term>", sentence)
    combines = has("§include", others) and has("(any|one|either) [one] of|either|optional|or", sentence)
    if (further or combines) and not has("<measure>", sentence):
        said = typed(sentence).rstrip(".?")
        raise Unread(f"It is unclear how “{said}” goes with the rest. Ask one question at a time.", [said], sentence)


def _is_harmless(word: str) -> bool:
    return is_inert(word) or word in (*".,?!:;()", "'", "by")


def _is_about_work(words: list[str]) -> bool:
    if matcher("<apology>|(that|this|it) (will|would|helps|is for|goes)")(words, 0):
        return True
    return any(map(is_work, words if matcher(_OPENS_TALK)(words, 0) else words[: 3 if words[:1] == ["the"] else 1]))


def _is_talk(tokens: Sequence[Token]) -> bool:
    words = row(tokens)
    if has("<bearing>", tokens) or any(word.startswith("§") for word in words):
        return False
    return (_is_about_work(words) and "" not in words) or all(map(_is_harmless, words))


def _sets_the_scene(sentence: list[Token], others: list[Token], later: list[Token]) -> bool:
    """ "We are planning a study of asthma.", before a question or a list that says all there is to say."""
    words = row(sentence)
    if has("§include|§exclude|§outcome|§follow", sentence):
        return False
    listed = has("§include|§exclude", others)
    asks = (has("<measure>", sentence) and not _stands_alone(later)) or has("?|how many", sentence)
    asks = asks and not (listed and not has("<other_measure>", sentence))
    if asks or not (listed or (any(map(is_work, words)) and has("<asks>", later))) or has("<limiting>", sentence):
        return False
    named = {token.topics or token.text for token in others}
    new = [at for at in _naming_patients(words, later) if (sentence[at].topics or sentence[at].text) not in named]
    if listed and has("<measure>|<people>", sentence) and (new or not all(map(_is_understood, words))):
        return False
    if new and _stands_alone(later) and not listed:
        said = typed(sentence).rstrip(".")
        raise Unread(f"It is unclear whether “{said}” limits who is counted.", [said], sentence)
    return not new and (listed or _stands_alone(later) or all(map(_is_understood, words)))


def _is_understood(word: str) -> bool:
    return (
        _is_harmless(word) or word in WORDS or lemma(word) in PART_WORDS or word in PART_WORDS or word.startswith("§")
    )


def _naming_patients(words: list[str], later: list[Token]) -> list[int]:
    """In "our paediatric registry" and "a trial in psoriasis", the word only names the work."""
    found = [at for at in range(len(words)) if matcher(_GROUP_WORDS)(words, at)]
    described = any(matcher("<people> (with|without|who|on|aged|over|under)")(words, at) for at in range(len(words)))
    return found if described or not (any(map(is_work, words)) and _stands_alone(later)) else []


def _stands_alone(question: list[Token]) -> bool:
    return has("§include", question) or (
        has("<term>|<visit>", question)
        and has("<people>|<other_measure>|<nouns>|<visit>", question)
        and not has("<earlier>", question)
    )


def _without_talk(sentence: list[Token], aside: list[list[Token]]) -> list[Token]:
    """Less an opening such as "For a grant proposal," and a close such as "so that I can plan"."""
    marks = [at + 1 for at, token in enumerate(sentence[:-1]) if token.text in (",", ":", ";")]
    starts = [
        at
        for at in range(1, len(sentence))
        if matcher("<how_many>|how|what|(can|could) you|[the] <other_measure>")(row(sentence), at)
    ]
    start = max(
        (at for at in (*marks, *starts[:1]) if _is_talk(sentence[:at]) and has("<asks>|<bearing>", sentence[at:])),
        default=0,
    )
    for at in starts[:1] if not start else ():  # "Dr Osei would like to know how many"
        told = has("<wanting>", sentence[:at]) and not has("<limiting>|<patients>", sentence[:at])
        told = (
            told and not has("among|amongst", sentence[:at]) and not _naming_patients(row(sentence[:at]), sentence[at:])
        )
        start = at if told and not matcher("<scope>")(row(sentence), 0) else 0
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
