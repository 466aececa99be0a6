"""Cuts a request into its sentences and the items of its lists, and says what part each has."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from clues_core.cohort.grammar.phrases import PART_WORDS, WORDS
from clues_core.cohort.grammar.request.headings import LISTS, UNCLEAR, heading_at
from clues_core.cohort.grammar.request.sections import Place, Section

_MEASURED = r"\W*(conditions?|diagnos[ie]s|exposure|drugs?|medications?|treatment|procedure|criterion|labs?)\b"
# Asked with no words on what it is of.
_A_SHARE = (
    r"(?im)(^\W*|[:.] |\b(the|what|a|as|annual|point|period|give|need) )"
    r"(percent(age)?|proportion|share|prevalence|incidence|risk)( (figure|table|needed|please|(for|in) \d+))*[.,?]"
)
_NO = re.compile(r"(?i)(no|not|never|without)\b")
_BULLET = re.compile(
    r"\s*(?:(?:[-*] )?\[[ x]?\]\s+|[☐☑✔✗✘❌]\s*|[-*•–—·▪●◦o+✓]\s+|>\s+(?=[^\W\d])"
    r"|(?:[IE]C?|INC ?|EXC ?)\d{1,2}:?\s+|[-•](?=[^\W\d])"
    r"|#\d\s+|\(?(?:[IE]?\d{1,2}[a-h]?|[a-hA-H]|[ivx]{1,4}|I[IV]{0,2})[.)]\s+|\d{1,2} ?[-–] (?=[A-Z]|\d+ \w+ of))"
)
_SENTENCE_END = re.compile(
    r"(?<!\bvs)(?<!\bDr)(?<!\b[Nn]o)(?<!\bProf)(?<!\bapprox)(?<!\b[Ii]ncl)(?<!\b[Ee]xcl)(?<!\bINCL)(?<!\bEXCL)"
    r"(?<!\b\w\.\w)(?<!^\d)(?<!^\d\d)[.?!]+\s+"
)
_INLINE_ITEM = re.compile(r";\s*(?:and\s+)?|,?\s+(?:and\s+)?\(?(?:\d|[a-h])\)\s+")
_ASKS = re.compile(
    r"(?i)\?|^\W*(give|report|need|return) (me |us )?(the|a|patients|one)\b"
    r"|\b(how (many|much|big|large|common)|number of (patients|people|persons|individuals)"
    r"|(head)?(counts?|cnt)\b(?! [<>=≥≤o])"
    r"|percent(age)? of|proportion|prevalence|incidence|break\w* ?(it |this )?down|stratif"
    r"|please|(can|could) you|^(i|we)\b|what (percent|share|fraction)|what (?=%))"
)
_OPENS_A_QUESTION = re.compile(r"(?i)\s*(how|what|count|please)\b")
# A figure that is asked for in a few words, at the end of a list without marks. "Mean BMI over 30" is an item.
_A_FIGURE = re.compile(
    r"(?i)\W*?(?:(?:mean|average|avg|median)\b(?!.*(?:[<>≥≤]|\b(?:over|under|above|below|least|between|or)\b))"
    r"|(?:percent\w*|pct|share|fraction|distribution|split|by (?:sex|gender|age|race|ethnicity|year))\b|%"
    r"|(?:n|number) (?:of|with)\b|(?:n|total|number|size)\W*$"
    r"|.*\b(?:mortality|survival|per [\d,]+ (?:person|patient|py))\b)"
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
_OF_ALL = re.compile(r"(?i)\b(only|adults?|aged?|women|men|female|male|no|not)\b")
_CHANGES_A_LIST = re.compile(
    r"(?i)\b(any|each|either|one|two|three|\d|none|no|not|never|without|neither|exclu\w*|except)\b"
)


@dataclass(frozen=True)
class Piece:
    start: int
    end: int
    role: str = ""
    indent: int = 0
    listed: bool = False
    heading: str = ""  # as typed, in lower case
    under: int = -1  # the place of its heading, if any one item under that is enough
    leads: bool = False  # words such as "meet these criteria" were cut from its end
    name: str = ""  # of its rule, where that is not its own text


def pieces_of(text: str, end: int) -> Iterator[Piece]:
    pieces = list(_with_kinds_marked(text, _with_outcome(text, list(_pieces(text, end)))))
    return _nested(text, list(_alternatives(text, pieces)))


def leads_to_an_item(line: str) -> bool:
    return bool(_BULLET.match(line) or _headed(line) or line.endswith(":") or _LEAD_IN.search(line))


def _headed(line: str, *, alone: bool = False) -> bool:
    heading = heading_at(line, 0, len(line))
    return heading is not None and not (alone and line[heading.end :].strip())


def _is_a_heading(line: str) -> bool:
    """With or without a bullet."""
    return _headed(_BULLET.sub("", line, count=1), alone=True)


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
    indented = len(following) - len(following.lstrip()) > len(line) - len(line.lstrip())
    if _BULLET.match(line) and indented and line.rstrip()[-1] != ":" and not _ASKS.search(following):
        return not _is_a_heading(line)
    if line.rstrip()[-1] in ".?!:;":
        return False
    unfinished = re.search(r"(?i)(\b(an?|the|of|with|and|or|in|on|for|to|by|who|had|have|has|were|than)|,)\s*$", line)
    anew = _OPENS_A_QUESTION.match(following) or (_A_FIGURE.match(following) and not _ASKS.search(line))
    runs_on = following.split()[0].islower() and not anew and (len(line) > 45 or _ASKS.search(line) is not None)
    return bool(unfinished) or runs_on


def _pieces(text: str, end: int) -> Iterator[Piece]:
    section, ended = Section(), 0
    signed = re.search(r"(?m)^ *\+ ", text) is not None  # then a dash before an item is a minus
    plus: int | None = None  # the indent of this list's items with a plus
    for at, to in _lines(text[:end]):
        bullet = _BULLET.match(text, at, to)
        mark = re.sub(r"\d+", "1", re.sub("[a-zA-Z]+", "a", bullet[0].strip())) if bullet else ""
        line = Place(len(text[at:to]) - len(text[at:to].lstrip()), mark, text.count("\n", ended, at) > 1)
        role, ended, is_last = "", to, not text[to:end].strip()
        if text[at:to].strip().lower() == "or" and section.first:
            idle = section.role == "§exclude" or section.under >= 0
            yield from [] if idle else [Piece(at, to, UNCLEAR)]
            continue
        section = section.at(line, headed=_headed(text[at:to], alone=True))
        plus = line.indent if "+" in mark else plus if bullet else None
        at = bullet.end() if bullet else at
        ends = [at + found.end() for found in _SENTENCE_END.finditer(text[at:to])]
        heading = None
        for first, last in zip([at, *ends], [*ends, to], strict=True):
            role, under = "" if heading and heading.runs_on else role, -1
            heading = heading_at(text, first, last)
            alone = heading is not None and not text[heading.end : last].strip()
            if alone and (first > at or is_last) and text[first:last].rstrip()[-1] != ":":
                heading = None  # no list follows
            if heading:
                role, first, before = section.role_of(heading, line, alone=alone), heading.end, section
                section = section.after(heading, role, line, alone=alone)
                under = section.under if section is before and role.startswith("§include") else -1
                role += " any of" * (heading.either and role in ("§include", "§outcome") and not alone)
            elif _asks(text, first, last, item=bool(bullet) and first == at) or (
                first > at and not role.startswith(LISTS)
            ):
                role = "§aside" if role == "§aside" and "?" not in text[first:last] else ""
                section = section if bullet else Section()
            elif first == at:
                dash = "|[-–]" * (signed and (not section.role or plus == line.indent) and not _NO.match(text, first))
                minus = bullet and re.search(r"EC?\d|EXC|[✗✘❌]" + dash, bullet[0])
                role = section.item(text[first:last], line, could_ask=is_last and not _ASKS.search(text))
                role, under = "§exclude" if minus else role, -1 if minus or _ADDS.match(text, first) else section.under
            elif section.under >= 0:
                role = UNCLEAR  # a second sentence of one alternative
            if not text[first:last].strip():
                continue
            said = "" if role == "ask" or (role == "in" and _has_preposition(text[first:last])) else role
            piece = Piece(first, last, said, line.indent, bool(bullet), heading.said if heading else "", under)
            yield from _items(text, piece)


def _asks(text: str, start: int, end: int, *, item: bool) -> bool:
    """The last item of a list can carry the question mark of the words that led to it."""
    terse = not item and _A_FIGURE.match(text, start, end) and not _ASKS.search(text[end:])
    return bool(terse or _ASKS.search(text[start:end].rstrip("? ") if item else text[start:end]))


def _with_outcome(text: str, pieces: list[Piece]) -> list[Piece]:
    """Where a share is out of a "Population:", the "Condition:" or "Drug:" beside it is what the share is of."""
    named = [p for p in pieces if p.role == "§include" and re.match(_MEASURED, p.heading)]
    out_of = any(re.search("population|denominator", p.heading) for p in pieces)
    if len(named) != 1 or not out_of or not re.search(_A_SHARE, text) or any(p.role == "§outcome" for p in pieces):
        return pieces
    return [replace(p, role="§outcome") if p in named else p for p in pieces]


def _has_preposition(period: str) -> bool:
    return bool(re.match(r"(?i)\s*(in|from|between|since|during|before|after|on)\b", period))


def _items(text: str, piece: Piece) -> Iterator[Piece]:
    """Several items on one line. A list can also follow the words that lead to it, after a colon."""
    colon = text.find(":", piece.start, piece.end)
    lead = _LEAD_IN.search(text[piece.start : colon]) if colon > 0 and text[colon + 1 : piece.end].strip() else None
    if lead and not piece.role and (lead["how"] or "all").lower() == "all" and "criteria" in lead[0].lower():
        yield replace(piece, end=piece.start + lead.start())
        piece = replace(piece, start=colon + 1, role="§include")
    if not piece.role.startswith(LISTS) or piece.role.endswith("any of"):
        yield piece
        return
    at = bullet.end() if (bullet := _BULLET.match(text, piece.start, piece.end)) else piece.start
    for gap in _INLINE_ITEM.finditer(text, at, piece.end):
        if text.count("(", at, gap.start()) == text.count(")", at, gap.start()):
            yield replace(piece, start=at, end=gap.start())
            at = gap.end()
    yield replace(piece, start=at)


def _nested(text: str, pieces: list[Piece]) -> Iterator[Piece]:
    """The words that lead to a list say whether all, any or none of its items must hold."""
    begun = False
    while pieces:
        piece = pieces.pop(0)
        after_a_list, begun = begun, begun or piece.role in LISTS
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
                piece = replace(piece, end=piece.start + lead.start(), leads=not piece.role)
            yield piece
            role = "§exclude" if how == "none" or piece.role == "§exclude" else "§include"
            pieces[:0] = [replace(item, role=role) if item.role in ("", "§include") else item for item in below]
        elif below and lead and piece.role == "§include" and lead[0].split()[0] == "with" and how != "all":
            yield replace(piece, end=piece.start + len(said[: lead.start()].rstrip(", ")))  # "AF, with one of …"
            yield from _alternatives(text, [replace(item, under=piece.end) for item in below])
        elif below and not below[0].heading and _CHANGES_A_LIST.search(said.rpartition(",")[2]):
            yield replace(piece, end=piece.start + len(said.rstrip(":?.")))
            link = "or" if how.startswith(("any", "one", "at least one")) or "either" in said.lower() else ","
            yield from (replace(item, role=link if n else ":") for n, item in enumerate(below))
        else:
            # Under a heading such as "Nice to have", an item is neither required nor left out.
            unclear = after_a_list and not piece.role
            yield piece
            pieces[:0] = [replace(item, role=UNCLEAR) for item in below] if unclear else below


def _alternatives(text: str, pieces: list[Piece]) -> Iterator[Piece]:
    """Where any one item is enough, they are one rule."""
    for under, own in groupby(pieces, lambda piece: piece.under):
        items = [piece if under < 0 else _without_or(text, piece) for piece in own]
        if under < 0:
            yield from items
        elif len({(item.indent, item.listed) for item in items}) > 1 or _ends_in_a_limit(text, items):
            yield from (replace(item, role=UNCLEAR) for item in items)
        else:
            said = "; ".join(text[item.start : item.end].strip(" .,;") for item in items)
            yield replace(items[0], name=f"Any of: {said}")
            for item in items[1:]:  # outcomes are one sentence
                yield replace(item, role="or" if item.role == "§outcome" else item.role.replace("§include", "§or"))


def _without_or(text: str, piece: Piece) -> Piece:
    found = re.fullmatch(r"(?is)(?:\s*or )?(.*?)(?:[,;]? or\s*)?", text[piece.start : piece.end])
    assert found
    return replace(piece, start=piece.start + found.start(1), end=piece.start + found.end(1))


def _ends_in_a_limit(text: str, items: list[Piece]) -> bool:
    """Without marks, nothing shows whether "adults only" is one more alternative."""
    return not items[-1].listed and bool(_OF_ALL.search(text, items[-1].start, items[-1].end))


def _with_kinds_marked(text: str, pieces: list[Piece]) -> Iterator[Piece]:
    """An item that is indented under another could be a kind of it, narrow it or add to it."""
    for at, piece in enumerate(pieces):
        above = next((one for one in reversed(pieces[:at]) if one.indent < piece.indent), None)
        nested = above and above.listed and above.role == piece.role in LISTS
        if not (above and nested) or _LEAD_IN.search(text[above.start : above.end]):
            unclear = False
        elif piece.role == "§exclude":
            unclear = not any(_is_a_heading(one) for one in text[above.end : piece.start].splitlines() if one.strip())
        else:  # of several terms, one could be enough
            beside = [one for one in pieces[max(at - 1, 0) : at + 2] if one.indent == piece.indent]
            terms = [one for one in beside if _opens_with_a_name(text[one.start : one.end])]
            unclear = piece.under < 0 and piece in terms and len(terms) > 1
        yield replace(piece, role=UNCLEAR) if unclear else piece


def _opens_with_a_name(item: str) -> bool:
    return any(not (word in WORDS or word in PART_WORDS or word[0].isdigit()) for word in item.lower().split()[:1])


def _same_list(piece: Piece, first: Piece) -> bool:
    return (piece.listed, piece.role) == (first.listed, first.role)
