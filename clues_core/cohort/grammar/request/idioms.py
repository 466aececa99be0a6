"""Shorthand, dates and turns of phrase, put into the grammar's words."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from itertools import pairwise

from dateutil.parser import parse

from clues_core.cohort.grammar.phrases import WORDS, Matcher, end_of, matcher
from clues_core.cohort.grammar.request.inert import is_filler, is_inert
from clues_core.cohort.grammar.tokens import Token
from clues_core.errors import Declined

_SHORT_UNITS = {"d": "days", "w": "weeks", "wk": "weeks", "wks": "weeks", "m": "months", "mo": "months"}
_SHORT_UNITS |= {"mos": "months", "mth": "months", "mths": "months", "months": "months", "x": "times"}
_REACH = 7  # how many words can stand before the braces
_GREETING = "(dear|hi|hello|hey|good §word) [§word] [§word] ,"
_ENDS = (".", "?", "!")


@dataclass(frozen=True)
class _Idiom:
    before: Matcher
    pieces: tuple[Matcher, ...]
    after: Matcher
    plain: tuple[str, ...]


@cache
def _idioms(name: str) -> tuple[_Idiom, ...]:
    text = files(__package__).joinpath(name).read_text(encoding="utf-8")
    found = re.findall(r"(?m)^(?!#)(.*?)\{(.*)\}(.*?)=>(.*)$", text.replace("\n  ", " "))
    return tuple(
        _Idiom(matcher(before), tuple(map(matcher, words.split("}{"))), matcher(after), tuple(plain.split()))
        for before, words, after, plain in found
    )


def row(tokens: Sequence[Token]) -> list[str]:
    """The words as the patterns of patterns.txt see them."""

    def word(token: Token) -> str:
        if token.topics or token.quoted:
            return f"§{token.topics[0].domain}" if token.topics else ""
        return token.text

    return [word(token) for token in tokens]


def has(pattern: str, tokens: Sequence[Token]) -> bool:
    words, match = row(tokens), matcher(pattern)
    return any(match(words, at) for at in range(len(words)))


def has_each(patterns: str, tokens: Sequence[Token]) -> bool:
    """Of patterns that are parted by " & "."""
    return all(has(pattern, tokens) for pattern in patterns.split(" & "))


def terms_of(kind: str, tokens: Sequence[Token]) -> list[Token]:
    """The different terms of a kind, such as "§drug"."""
    return list({token.topics: token for token, word in zip(tokens, row(tokens), strict=True) if word == kind}.values())


def sentences(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    start = 0
    for at, token in enumerate(tokens):
        following = tokens[at + 1] if at + 1 < len(tokens) else token
        short = at and tokens[at - 1].text in ("vs", "v", "no", "e", "g", "i", "o", "y", "incl", "excl", "approx", "dr")
        if following is token or (
            token.text in _ENDS and following.text not in _ENDS and not (short and token.text == ".")
        ):
            yield list(tokens[start : at + 1])
            start = at + 1


def in_plain_words(tokens: Sequence[Token]) -> list[Token]:
    # A large vocabulary has a concept named "Study", or "Help".
    plain = [
        replace(t, topics=()) if t.topics and not (t.quoted or t.saved) and is_inert(t.text) else t for t in tokens
    ]
    plain = [replace(t, text=t.text[:-1]) if _is_false_plural(t) else t for t in plain]
    plain = [token for sentence in sentences(plain) if not _only_thanks(sentence) for token in sentence]
    plain = [token for token in with_units(_with_dates(plain)) if token.quoted or not is_filler(token.text)]
    return _reworded(plain, "idioms.txt")


def without_misleading(tokens: Sequence[Token]) -> list[Token]:
    return _reworded(tokens, "misleading.txt")


def with_plain_windows(tokens: Sequence[Token]) -> list[Token]:
    return _reworded(with_units(tokens), "windows.txt")


def _only_thanks(sentence: list[Token]) -> bool:
    """The week in "Thanks for last week's help" dates no record."""
    sentence = sentence[end_of(_GREETING, row(sentence), 0) :]
    thanks = matcher("[and|many] (thanks|thank you) [again|so much|very much|a lot] for")(row(sentence), 0)
    says_more = "?|,|;|:|-|but|now|<restricting>|<excluding>|<names_a_group>|§number"
    words = row(sentence)
    praise = [
        at for at in range(len(words)) if end_of("(,|;|-) (which|it|they|that) (was|were|helped|is|are)", words, at)
    ]
    return bool(thanks) and not has(says_more, [token for at, token in enumerate(sentence[:-1]) if at not in praise])


def _is_false_plural(token: Token) -> bool:
    """ "childrens", "peoples"."""
    stem = token.text.removesuffix("s")
    return not token.topics and token.text not in WORDS and bool(matcher("<people>")([stem], 0))


def _reworded(tokens: Sequence[Token], table: str) -> list[Token]:
    return [token for sentence in sentences(tokens) for token in _reworded_sentence(sentence, table)]


def _reworded_sentence(sentence: list[Token], table: str) -> list[Token]:
    words = ["^", *row(sentence), "$"]
    for idiom in _idioms(table):
        at = 1
        while at < len(words) - 1:
            cuts = _cuts(idiom, words, at)
            if cuts and any(at in idiom.before(words, start) for start in range(max(at - _REACH, 0), at + 1)):
                end, said = cuts[-1], sentence[at - 1 : cuts[-1] - 1]
                kept = {f"&{n}": sentence[start - 1 : to - 1] for n, (start, to) in enumerate(pairwise(cuts), 1)}
                new = [t for word in idiom.plain for t in kept.get(word, standing_for(said, [word]))]
                sentence[at - 1 : end - 1], words[at:end] = new, row(new)
                at += len(new)
            else:
                at += 1
    return sentence


def _cuts(idiom: _Idiom, words: list[str], at: int) -> tuple[int, ...]:
    """Where the pieces of the longest match start and end."""
    found: list[tuple[int, ...]] = [(at,)]
    for piece in idiom.pieces:
        if not (found := [(*cuts, end) for cuts in found for end in piece(words, cuts[-1])]):
            return ()
    whole = (cuts for cuts in found if at < cuts[-1] < len(words) and idiom.after(words, cuts[-1]))
    return max(whole, key=lambda cuts: cuts[::-1], default=())


def standing_for(typed: Sequence[Token], words: Sequence[str]) -> list[Token]:
    span = (typed[0].span[0], typed[-1].span[1])
    return [token for word in words for token in (typed if word == "&" else [Token(word, word, span=span)])]


def swapped(tokens: list[Token], pattern: str, plain: str, *, after: str = "", before: str = "") -> list[Token]:
    """With the plain words in place of the first match, which may have to stand `after` or `before` others."""
    words = [*row(tokens), "$"]
    for at in range(len(tokens)):
        start = end_of(after, words, at) if after else at
        end = (start or not after) and end_of(pattern, words, start)
        if end and (not before or end_of(before, words, end)):
            return [*tokens[:start], *standing_for(tokens[start:end], plain.split()), *tokens[end:]]
    return tokens


def with_units(tokens: Sequence[Token]) -> list[Token]:
    """ "30d" is 30 days."""
    return list(_spelt_out(tokens))


def _spelt_out(tokens: Sequence[Token]) -> Iterator[Token]:
    for token, following in zip(tokens, [*tokens[1:], *tokens[-1:]], strict=True):
        if not token.topics and re.fullmatch(r"cy\d{4}", token.text):
            token = replace(token, text=token.text[2:])
        if not token.topics and re.fullmatch(r"x\d", token.text):
            token = replace(token, text=token.text[::-1])
        if re.fullmatch(r"\d\d?(st|nd|rd|th)", token.text) and following.text in ("birthday", "birthdays"):
            token = replace(token, text=token.text[:-2])
        short = None if token.topics or token.quoted else re.fullmatch(r"(\d+)([a-z]+)", token.text)
        yield from (
            standing_for([token], (short[1], _SHORT_UNITS[short[2]])) if short and short[2] in _SHORT_UNITS else [token]
        )


def _with_dates(tokens: list[Token]) -> list[Token]:
    """Whether the day or the month comes first must show in one of the request's dates."""
    texts = ["".join(token.text for token in tokens[at : at + 5]) for at in range(len(tokens))]
    found = {
        at: text for at, text in enumerate(texts) if re.fullmatch(r"\d\d?([/-])\d\d?\1\d{4}|\d{4}/\d\d?/\d\d?", text)
    }
    numbers = [[int(part) for part in re.split("[/-]", text)] for text in found.values()]
    orders = {first > 12 for first, second, _ in numbers if first < 32 and max(first, second) > 12}
    for (at, text), (first, second, _) in zip(reversed(found.items()), reversed(numbers), strict=True):
        if len(orders) != 1 and first != second and max(first, second) <= 12:
            raise Declined(f"“{text}” can be read with the day or the month first. Write it as “2020-12-31”.")
        with suppress(ValueError):
            day = parse(text, dayfirst=first < 32 and orders == {True}).date()
            tokens[at : at + 5] = standing_for(tokens[at : at + 5], [day.isoformat()])
    return tokens
