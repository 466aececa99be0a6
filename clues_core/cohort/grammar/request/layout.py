"""The layout of a request: greeting and signature, and the items of lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from clues_core.cohort.grammar.phrases import WORDS
from clues_core.cohort.grammar.request.headings import LISTS, heading_at
from clues_core.cohort.grammar.request.numbering import plainly_marked
from clues_core.cohort.grammar.tokens import Token, normalised, tokenise

_MEASURED = r"\W*(conditions?|diagnos[ie]s|exposure|drugs?|medications?|treatment|procedure|criterion|labs?)\b"
# Asked with no words on what it is of.
_A_SHARE = (
    r"(?i)\b(percent(age)?|proportion|share|prevalence|incidence|risk)( (figure|table|needed|please|for \d+))*[.,?]"
)
_SHORT = {"fx": "fracture", "dz": "disease", "ca": "cancer"}  # as the last word of a term
_NO = re.compile(r"(?i)(no|not|never|without)\b")
_BULLET = re.compile(
    r"\s*(?:(?:[-*] )?\[[ x]?\]\s+|[☐☑✔✗✘❌]\s*|[-*•–—·▪●◦o+✓]\s+|>\s+(?=[^\W\d])"
    r"|(?:[IE]C?|INC ?|EXC ?)\d{1,2}:?\s+|[-•](?=[^\W\d])"
    r"|\(?(?:[IE]?\d{1,2}|[a-hA-H]|[ivx]{1,4})[.)]\s+|\d{1,2} ?[-–] (?=[A-Z]|\d+ \w+ of))"
)
_SENTENCE_END = re.compile(
    r"(?<!\bvs)(?<!\bDr)(?<!\b[Nn]o)(?<!\bProf)(?<!\bapprox)(?<!\b[Ii]ncl)(?<!\b[Ee]xcl)(?<!\bINCL)(?<!\bEXCL)"
    r"(?<!\b\w\.\w)(?<!^\d)(?<!^\d\d)[.?!]+\s+"
)
_INLINE_ITEM = re.compile(r";\s*(?:and\s+)?|,?\s+(?:and\s+)?\(?(?:\d|[a-h])\)\s+")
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
_ASKS = re.compile(
    r"(?i)\?|\b(how (many|much|big|large|common)|number of (patients|people|persons|individuals)|counts?\b(?! [<>=≥≤o])"
    r"|percent(age)? of|proportion|prevalence|incidence|break\w* ?(it |this )?down|stratif"
    r"|please|(can|could) you|^(i|we)\b|what (percent|share|fraction))"
)
_OPENS_A_QUESTION = re.compile(r"(?i)\s*(how|what|count|please)\b")
# A figure that is asked for in a few words, at the end of a list without marks. "Mean BMI over 30" is an item.
_A_FIGURE = re.compile(
    r"(?i)\W*?(?:(?:mean|average|avg|median)\b(?!.*(?:[<>≥≤]|\b(?:over|under|above|below|least|between|or)\b))"
    r"|(?:percent\w*|pct|share|fraction|distribution|split|by (?:sex|gender|age|race|ethnicity|year))\b|%"
    r"|(?:n|total|number|size)\W*$|.*\b(?:mortality|per [\d,]+ (?:person|patient|py))\b)"
)
# The words that lead to a list: "patients who meet all of the following criteria:".
_LEAD_IN = re.compile(
    r"(?i)\s*(?:\b(?:who|that|which)\s+)?(?:\b(?:would|must|should|do|does)\s+)?"
    r"(?:\b(?:meet|meets|meeting|match|matches|matching|satisfy|satisfying|fit|fits|fitting"
    r"|fulfil+|have|has|with|are|using)\s+)?"
    r"(?:(?P<how>all|none|any|(?:at least )?one(?: or more)?) of\s+)?\b(?:the following|these|the|this|our)"
    r"(?: (?:inclusion|eligibility|and|exclusion|study|trial))*"
    r"(?: (?:criteria|conditions|requirements|characteristics|definition|rules)(?: below)?"
    r"| below|(?<=following)|(?<=these))"
    r"\s*[:?.]?\s*$"
)
_ADDS = re.compile(r"(?i)\s*(and|plus|but|also)\b")
_BINDS = re.compile(r"(?i)\b(and|with|no|not|never|without|exclu\w*)\b")
_DATES = re.compile(r"(?i)\b(19\d\d|20\d\d|within|before|after|since|prior|last|past|times|twice)\b")
_CHANGES_A_LIST = re.compile(
    r"(?i)\b(any|each|either|one|two|three|\d|none|no|not|never|without|neither|exclu\w*|except)\b"
)


@dataclass(frozen=True)
class _Piece:
    start: int
    end: int
    role: str = ""
    indent: int = 0
    listed: bool = False
    heading: str = ""  # as typed, in lower case
    either: bool = False  # it is a heading under which any one item is enough
    name: str = ""  # of its rule, where that is not its own text


def laid_out(text: str) -> list[Token]:
    """The tokens, with a mark before each item of a list. Plain prose comes back as it is."""
    text = plainly_marked(normalised(text))
    greeting = _GREETING.match(text, subject.end() if (subject := re.match(r"(?i)\s*(subject|re):.*\n", text)) else 0)
    if greeting:
        text = text[: greeting.start()] + "\n".rjust(len(greeting[0])) + text[greeting.end() :]
    closing = _SIGN_OFF.search(text, max(0, len(text) - 400))
    end = closing.start() if closing and text[: closing.start()].strip() and _is_signature(text, closing) else len(text)
    tokens: list[Token] = []
    for piece in _nested(text, _with_outcome(text, list(_pieces(text, end)))):
        own = tokenise(text[piece.start : piece.end], piece.start)
        said, span = piece.name or " ".join(text[piece.start : piece.end].split()), (piece.start, piece.start)
        if piece.role in ("or", ",", ":") and tokens and tokens[-1].text in (".", ";", ","):
            tokens.pop()  # the sentence goes on
        tokens += [Token(word, said if word[0] == "§" else word, span=span) for word in piece.role.split() if own]
        tokens += [
            replace(t, text=_SHORT.get(t.text, t.text)) if _ends_a_term(own, n) else t for n, t in enumerate(own)
        ]
        if own and own[-1].text not in (".", "?", "!") and (piece.role or piece.end < len(text[:end].rstrip())):
            tokens.append(Token(".", ".", span=(piece.end, piece.end)))
    return tokens


def _ends_a_term(tokens: list[Token], at: int) -> bool:
    return at > 0 and not tokens[at].quoted and tokens[at - 1].text.isalpha() and tokens[at - 1].text not in WORDS


def _is_signature(text: str, closing: re.Match[str]) -> bool:
    """A last line such as "- Stroke" is an item where others stand above it."""
    above = text[: closing.start()].rstrip().rpartition("\n")[2]
    dashed = closing[0].lstrip()[0] in "-–—"
    return not (dashed and (_BULLET.match(above) or _headed(above) or above.endswith(":") or _LEAD_IN.search(above)))


def _headed(line: str, *, alone: bool = False) -> bool:
    heading = heading_at(line, 0, len(line))
    return heading is not None and not (alone and line[heading.end :].strip())


def _lines(text: str) -> Iterator[tuple[int, int]]:
    """A line that was only wrapped is joined to the next."""
    lines = [line.span() for line in re.finditer(r"[^\r\n]+", text) if line[0].strip()]
    while lines:
        at, to = lines.pop(0)
        while lines and _wrapped(text[at:to], text[to : lines[0][0]], text[slice(*lines[0])]):
            to = lines.pop(0)[1]
        yield at, to


def _wrapped(line: str, gap: str, following: str) -> bool:
    if gap.count("\n") > 1 or _BULLET.match(following) or _headed(following) or _headed(line, alone=True):
        return False
    if line.rstrip()[-1] in ".?!:;":
        return False
    unfinished = re.search(r"(?i)(\b(an?|the|of|with|and|or|in|on|for|to|by|who|had|have|has|were|than)|,)\s*$", line)
    anew = _OPENS_A_QUESTION.match(following) or _A_FIGURE.match(following)
    runs_on = following.split()[0].islower() and not anew and (len(line) > 45 or _ASKS.search(line) is not None)
    return bool(unfinished) or runs_on


def _pieces(text: str, end: int) -> Iterator[_Piece]:
    section, bulleted = "", False  # the role of the items that follow, and whether the last line was one with a mark
    signed = re.search(r"(?m)^ *\+ ", text) is not None  # then a dash before an item is a minus
    plus: int | None = None  # the indent of this list's items with a plus
    for at, to in _lines(text[:end]):
        bullet = _BULLET.match(text, at, to)
        section, bulleted = "" if bulleted and not bullet else section, bool(bullet)
        indent, role = len(text[at:to]) - len(text[at:to].lstrip()), ""
        plus = indent if bullet and "+" in bullet[0] else plus if bullet else None
        at = bullet.end() if bullet else at
        ends = [at + found.end() for found in _SENTENCE_END.finditer(text[at:to])]
        for first, last in zip([at, *ends], [*ends, to], strict=True):
            heading, opens = heading_at(text, first, last), bool(bullet) and first == at
            alone = heading is not None and not text[heading.end : last].strip()
            if alone and (first > at or not text[to:end].strip()) and text[first:last].rstrip()[-1] != ":":
                heading = None  # no list follows
            if heading and heading.either and not (section == "§exclude" and not heading.role):
                if alone:
                    section = section if bullet and section else "§include"
                    yield _Piece(first, last, "§include", indent, bool(bullet), either=True)
                    continue
                if heading.role:
                    first, role = heading.end, "§include any of"
                else:
                    role, heading = section or "§include" * bool(bullet), None
            elif heading:
                first, role = heading.end, heading.role or section
                if alone:
                    section = role
                elif role.startswith(LISTS) and not bullet:
                    section = role if role in LISTS else ""
            elif _asks(text[first:last], item=opens) or (first > at and not role.startswith(LISTS)):
                role = "§aside" if role == "§aside" and "?" not in text[first:last] else ""
                section = section if bullet else ""
            elif first == at:
                dash = "|[-–]" * (signed and (not section or plus == indent) and not _NO.match(text, first))
                minus = bullet and re.search(r"EC?\d|EXC|[✗✘❌]" + dash, bullet[0])
                role = "§exclude" if minus else section or "§include" * bool(bullet)
            if not text[first:last].strip():
                continue
            said = "" if role == "ask" or (role == "in" and _has_preposition(text[first:last])) else role
            yield from _items(text, _Piece(first, last, said, indent, bool(bullet), heading.said if heading else ""))


def _asks(sentence: str, *, item: bool) -> bool:
    """The last item of a list can carry the question mark of the words that led to it."""
    return bool(_ASKS.search(sentence.rstrip("? ") if item else sentence) or (not item and _A_FIGURE.match(sentence)))


def _with_outcome(text: str, pieces: list[_Piece]) -> list[_Piece]:
    """Where a share is out of a "Population:", the "Condition:" or "Drug:" beside it is what the share is of."""
    named = [p for p in pieces if p.role == "§include" and re.match(_MEASURED, p.heading)]
    out_of = any(re.search("population|denominator", p.heading) for p in pieces)
    if len(named) != 1 or not out_of or not re.search(_A_SHARE, text) or any(p.role == "§outcome" for p in pieces):
        return pieces
    return [replace(p, role="§outcome") if p in named else p for p in pieces]


def _has_preposition(period: str) -> bool:
    return bool(re.match(r"(?i)\s*(in|from|between|since|during|before|after|on)\b", period))


def _items(text: str, piece: _Piece) -> Iterator[_Piece]:
    """Several items on one line. A list can also follow the words that lead to it, after a colon."""
    colon = text.find(":", piece.start, piece.end)
    lead = _LEAD_IN.search(text[piece.start : colon]) if colon > 0 and text[colon + 1 : piece.end].strip() else None
    if lead and not piece.role and (lead["how"] or "all").lower() == "all" and "criteria" in lead[0].lower():
        yield replace(piece, end=piece.start + lead.start())
        piece = replace(piece, start=colon + 1, role="§include")
    if not piece.role.startswith(LISTS):
        yield piece
        return
    at = bullet.end() if (bullet := _BULLET.match(text, piece.start, piece.end)) else piece.start
    for gap in _INLINE_ITEM.finditer(text, at, piece.end):
        if text.count("(", at, gap.start()) == text.count(")", at, gap.start()):
            yield replace(piece, start=at, end=gap.start())
            at = gap.end()
    yield replace(piece, start=at)


def _nested(text: str, pieces: list[_Piece]) -> Iterator[_Piece]:
    """The words that lead to a list say whether all, any or none of its items must hold."""
    begun = False
    while pieces:
        piece = pieces.pop(0)
        after_a_list, begun = begun, begun or piece.role in LISTS
        if piece.either:
            count = len(list(takewhile(partial(_is_under, text, piece, pieces[:1]), pieces)))
            yield from _alternatives(text, piece, pieces[:count])
            pieces = pieces[count:]
            continue
        said = text[piece.start : piece.end].rstrip()
        lead = _LEAD_IN.search(said)
        count = 0
        if (said.endswith(":") or lead) and pieces and (pieces[0].listed or (not pieces[0].role and said[-1] == ":")):
            level = pieces[0].indent
            count = next(
                (n for n, p in enumerate(pieces) if p.indent < level or not _same_list(p, pieces[0])), len(pieces)
            )
        below, pieces = pieces[:count], pieces[count:]
        how = (lead["how"] or "all").lower() if lead else ""
        listed = below or any(other.role.startswith(LISTS) for other in pieces) or not piece.role
        if lead and listed and how in ("all", "none") and not re.search(r"(?i)\b(not|of)\s*$", said[: lead.start()]):
            if below or pieces or "criteria" in lead[0]:
                piece = replace(piece, end=piece.start + lead.start())
            yield piece
            role = "§exclude" if how == "none" or piece.role == "§exclude" else "§include"
            pieces[:0] = [replace(item, role=role) if item.role in ("", "§include") else item for item in below]
        elif below and _CHANGES_A_LIST.search(said.rpartition(",")[2]):
            yield replace(piece, end=piece.start + len(said.rstrip(":?.")))
            link = "or" if how.startswith(("any", "one", "at least one")) or "either" in said.lower() else ","
            yield from (replace(item, role=link if n else ":") for n, item in enumerate(below))
        else:
            # Under a heading such as "Nice to have", an item is neither required nor left out.
            unclear = after_a_list and not piece.role
            yield piece
            pieces[:0] = [replace(item, role="§unclear") for item in below] if unclear else below


def _is_under(text: str, heading: _Piece, first: list[_Piece], item: _Piece) -> bool:
    alike = _same_list(item, first[0]) and item.role == "§include" and not (item.either or item.heading)
    deeper = item.indent > heading.indent or not heading.listed
    return alike and deeper and item.indent >= first[0].indent and not _ADDS.match(text, item.start)


def _alternatives(text: str, heading: _Piece, items: list[_Piece]) -> Iterator[_Piece]:
    """They are read as one sentence, so none may have words that could be taken to cover its neighbours."""
    said = [text[item.start : item.end].strip(" .,;") for item in items]
    tied = any(_BINDS.search(one) for one in said) or any(_DATES.search(one) for one in said[1:])
    if not items or tied or len({item.indent for item in items}) > 1:
        yield from (replace(item, role="§unclear") for item in items or [heading])
        return
    yield replace(items[0], name=f"Any of: {'; '.join(said)}")
    yield from (replace(item, role="or") for item in items[1:])


def _same_list(piece: _Piece, first: _Piece) -> bool:
    return (piece.listed, piece.role) == (first.listed, first.role)
