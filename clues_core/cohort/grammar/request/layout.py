"""The layout of a request: greeting and signature, headings, and the items of lists."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from clues_core.cohort.grammar.phrases import WORDS
from clues_core.cohort.grammar.request.numbering import plainly_marked
from clues_core.cohort.grammar.tokens import Token, normalised, tokenise

_SECTION = r"((key|main|protocol|section|study|trial) )?(\d[\d.]* )?"
# What a heading says of the text below it. Each role but "ask" is a word of the grammar's own.
_HEADINGS = {
    "§exclude": r"(criteria |who.s |who is )?out|no(?=:)|must meet (neither|none)"
    r"|(who )?we (exclude|do not want|don.t want|can(.|no)t( \w+)?)"
    r"|ruled out( if| by)?|barred|prohibited|ec(?=:)|who (doesn.t|does not)( count)?|no to( all)?|(and |but )none of"
    rf"|{_SECTION}exc(l|lu(sions?|de[ds]?|ding))?\.?"
    r"( criteria| criterion| list| if| those with)?|(must not|cannot|can.t|should not) have"
    r"|(subjects|patients|participants|they) (must|should) not|(and|but) (who )?(do|did) not have"
    r"|(not |in)eligible( if( any( of)?)?)?|not (allowed|permitted|wanted)|no entry|(to|will|should) be excluded"
    r"|disqualif\w+( if)?|(leave|rule|screen) out|remove|drop|(and |but )?without|but not|(needs? |has |have )?none of"
    r"|(\w+ )?do(es)? not qualify if( they)?",
    "§include": r"(criteria |who.s |who is )?in|yes(?=:)|must meet( both| all)?"
    r"|(who )?we (need|want|include|can \w+)|looking for|who counts"
    r"|yes to( all)?|ic(?=:)|to be enrolled|(key|main) criteria"
    rf"|({_SECTION}inc(l|lu(sions?|de[ds]?|ding))?\.?"
    r"|eligib(le|ility)|entry|selection|cohort)"
    r"( criteria| criterion| definition| list| if)?|criteri(a|on)|((study|target|base|patient) )?(population|cohort)"
    r"|patients|conditions?|diagnos[ie]s|exposure|drugs?|medications?|treatment|procedure|index( event| date)?"
    r"|time zero"
    r"|require(ments?|d)|must have|(subjects|patients|participants|they) (must|should)"
    r"|needs( all of)?|(eligible|include) if all( apply| of)?"
    r"|(to|will|should) be included|filters?|sex|gender|demographics|denominator|labs?",
    "§include aged": r"ages?( range| group)?",
    "§outcome": r"(primary )?(outcomes?|endpoints?|numerator)( of interest)?",
    "by": r"(stratif(y|ied)|broken down|break ?down|group(ed)?|split)( by)?|strata|stratification|subgroups?",
    "in": r"((study|time|calendar|observation) )?(period|time ?frame)|years?|dates|date range|study window",
    "§follow": r"follow[- ]?up( time| period)?|time at risk|risk window|horizon",
    "with a washout of": r"wash-?out( period)?",
    "§aside": r"subject|re|title|background|context|purpose|from|to|cc|deadline|due",
    "ask": r"(research |my |the |our )?(question|request|ask)|q|outputs?|measure|metric|task|goal|objective|aim"
    r"|results?|report|deliverable|analysis|notes?|p\.?s\.?|need(ed)?|wanted",
}
_HEADING = re.compile(
    r"[#*_\s]*(?:"
    + "|".join(f"(?P<h{n}>{pattern})" for n, pattern in enumerate(_HEADINGS.values()))
    + r")(?: #?\d\d?)?(?P<how> \((?:all|any|must)[\w ]*\))?[*_\s]*(?::[*_]*|(?<!\w)(?:--|[-–—=]) |$)",
    re.I,
)
_MEASURED = r"\W*(conditions?|diagnos[ie]s|exposure|drugs?|medications?|treatment|procedure|criterion|labs?)\b"
# Asked with no words on what it is of.
_A_SHARE = (
    r"(?i)\b(percent(age)?|proportion|share|prevalence|incidence|risk)( (figure|table|needed|please|for \d+))*[.,?]"
)
_SHORT = {"fx": "fracture", "dz": "disease", "ca": "cancer"}  # as the last word of a term
_NO = re.compile(r"(?i)(no|not|never|without)\b")
_LISTS = ("§include", "§exclude")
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
    r"|please|(can|could) you|^(i|we)\b)"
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
        said, span = " ".join(text[piece.start : piece.end].split()), (piece.start, piece.start)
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
    return not (
        dashed and (_BULLET.match(above) or _HEADING.match(above) or above.endswith(":") or _LEAD_IN.search(above))
    )


def _lines(text: str) -> Iterator[tuple[int, int]]:
    """A line that was only wrapped is joined to the next."""
    lines = [line.span() for line in re.finditer(r"[^\r\n]+", text) if line[0].strip()]
    while lines:
        at, to = lines.pop(0)
        while lines and _wrapped(text[at:to], text[to : lines[0][0]], text[slice(*lines[0])]):
            to = lines.pop(0)[1]
        yield at, to


def _wrapped(line: str, gap: str, following: str) -> bool:
    if gap.count("\n") > 1 or _BULLET.match(following) or _HEADING.match(following) or _HEADING.fullmatch(line):
        return False
    if line.rstrip()[-1] in ".?!:;":
        return False
    unfinished = re.search(r"(?i)(\b(an?|the|of|with|and|or|in|on|for|to|by|who|had|have|has|were|than)|,)\s*$", line)
    return bool(unfinished) or (following.split()[0].islower() and (len(line) > 45 or _ASKS.search(line) is not None))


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
            heading, opens = _HEADING.match(text, first, last), bool(bullet) and first == at
            if heading and (heading["h0"] or "any" not in (heading["how"] or "")):  # any one exclusion is enough anyway
                role = next(role for n, role in enumerate(_HEADINGS) if heading[f"h{n}"])
                first = heading.end()
                if not text[first:last].strip():
                    section = role
                elif role.startswith(_LISTS) and not bullet:
                    section = role if role in _LISTS else ""
            elif _asks(text[first:last], item=opens) or (first > at and not role.startswith(_LISTS)):
                role = "§aside" if role == "§aside" and "?" not in text[first:last] else ""
                section = section if bullet else ""
            elif first == at:
                dash = "|[-–]" * (signed and (not section or plus == indent) and not _NO.match(text, first))
                minus = bullet and re.search(r"EC?\d|EXC|[✗✘❌]" + dash, bullet[0])
                role = "§exclude" if minus else section or "§include" * bool(bullet)
            if not text[first:last].strip():
                continue
            said = "" if role == "ask" or (role == "in" and _has_preposition(text[first:last])) else role
            yield from _items(
                text, _Piece(first, last, said, indent, bool(bullet), heading[0].lower() if heading else "")
            )


def _asks(sentence: str, *, item: bool) -> bool:
    """The last item of a list can carry the question mark of the words that led to it."""
    return bool(_ASKS.search(sentence.rstrip("? ") if item else sentence))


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
    if not piece.role.startswith(_LISTS):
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
        after_a_list, begun = begun, begun or piece.role in _LISTS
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
        listed = below or any(other.role.startswith(_LISTS) for other in pieces) or not piece.role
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


def _same_list(piece: _Piece, first: _Piece) -> bool:
    return (piece.listed, piece.role) == (first.listed, first.role)
