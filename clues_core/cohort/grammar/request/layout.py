"""A request as tokens: without its greeting and signature, and with the items of its lists marked."""

import re
from dataclasses import replace

from clues_core.cohort.grammar.phrases import WORDS
from clues_core.cohort.grammar.request.numbering import blanked, plainly_marked
from clues_core.cohort.grammar.request.pieces import leads_to_an_item, pieces_of
from clues_core.cohort.grammar.tokens import Token, normalised, tokenise

_SHORT = {"fx": "fracture", "dz": "disease", "ca": "cancer"}  # as the last word of a term
_NAME = (
    r"(?:[A-Z][\w.'-]*|team|all|there|everyone|folks|both|colleagues|data|analytics|again|guys|office|or|unit|group)"
)
_GREETING = re.compile(
    rf"\s*(?i:hi|hiya|hello|hey|dear|greetings|(?:good )?(?:morning|afternoon|evening))"
    rf"(?: +{_NAME}){{0,4}} *(?:[,!.:–—-]|\n)"
)
_SIGNATURE_LINE = (
    r"(?!Only|Exclu|Inclu|No )(?:(?:[A-Z][\w.'&/-]*|of|and|for|the|[&|,()+-]|[\d-]{3,}|\S+@\S+)[ ,]*){1,10}"
)
_SIGN_OFF = re.compile(
    r"(?:(?<=[\n.?!])|^)\s*(?:(?i:(?:many )?thanks|thank you|thx|cheers|(?:best|kind|warm) (?:regards|wishes)"
    r"|best|regards|respectfully|faithfully|sincerely|all the best|much appreciated|ta|warmly|gratefully|yours( \w+ly)?"
    r"|appreciate (it|the help|your help)|with (\w+ )?(thanks|appreciation|gratitude)|much obliged"
    r"|take care|talk soon|have a \w+ (day|weekend|week))"
    r"(?i: (?:so|very) much| a lot| in advance| again)*"
    r"|[-–—]{1,2}(?= ?[A-Z]\w+\s*\Z))"
    rf"[ ,.!–—-]*(?P<name>(?:\s*{_SIGNATURE_LINE}(?:\n|\Z)){{0,5}})\s*\Z"
)


def laid_out(text: str) -> list[Token]:
    """The tokens, with a mark before each item of a list. Plain prose comes back as it is."""
    text = plainly_marked(normalised(text))
    greeting = _GREETING.match(text, subject.end() if (subject := re.match(r"(?i)\s*(subject|re):.*\n", text)) else 0)
    if greeting:
        text = text[: greeting.start()] + "\n".rjust(len(greeting[0])) + text[greeting.end() :]
    text = blanked(r"(?im)^sent from my \w+\.?$", text)
    closing = _SIGN_OFF.search(text, max(0, len(text) - 400))
    end = closing.start() if closing and text[: closing.start()].strip() and _is_signature(text, closing) else len(text)
    tokens: list[Token] = []
    for piece in pieces_of(text, end):
        own = tokenise(text[piece.start : piece.end], piece.start)
        said, span = piece.name or " ".join(text[piece.start : piece.end].split()), (piece.start, piece.start)
        if piece.role in ("or", ",", ":") and tokens and tokens[-1].text in (".", ";", ","):
            tokens.pop()  # the sentence goes on
        tokens += [Token(word, said if word[0] == "§" else word, span=span) for word in piece.role.split() if own]
        tokens += [
            replace(t, text=_SHORT.get(t.text, t.text)) if _ends_a_term(own, n) else t for n, t in enumerate(own)
        ]
        if piece.leads and {"percentage", "percent", "proportion", "share", "fraction", "%"} & {t.text for t in own}:
            tokens.append(Token("qualify", "qualify", span=(piece.end, piece.end)))
        if own and own[-1].text not in (".", "?", "!") and (piece.role or piece.end < len(text[:end].rstrip())):
            tokens.append(Token(".", ".", span=(piece.end, piece.end)))
    return tokens


def _ends_a_term(tokens: list[Token], at: int) -> bool:
    return at > 0 and not tokens[at].quoted and tokens[at - 1].text.isalpha() and tokens[at - 1].text not in WORDS


def _is_signature(text: str, closing: re.Match[str]) -> bool:
    """A last line such as "- Stroke" is an item where others stand above it."""
    above = text[: closing.start()].rstrip().rpartition("\n")[2]
    dashed = closing[0].lstrip()[0] in "-–—"
    return not (dashed and leads_to_an_item(above))
