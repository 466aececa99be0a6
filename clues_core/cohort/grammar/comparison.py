"""Finds the groups that a question compares, and words one plain question for each.

A second group stands in for the words before "versus" that are built like it: a drug for a drug, a sex for a sex.
All other words are shared. Where they could belong to one group or to both, there is no reading.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from clues_core.cohort.grammar.comparison_frames import Frame, Words, ends, words
from clues_core.records.definition import Topic

_KINDS = {
    "sex": "<sex>|<minor>",
    "race": "<race>|<ethnicity>",
    "amount": "<stage>|older <sex>",
    "visit": "<visit>",
}
_SAME_AS = {"procedure": "drug"}  # surgery can stand against a drug
_HEAD = "<patients>|<users>|<sex>|<minor>|<stage>|<sufferers>|initiators|starters|ones"
_JOIN = "and|or|but|plus|&|/"
_NO = "without|with no|not|never|no|non|free of"
_PAUSE = ",|;|:|?|.|!|\\(|<by>"


@dataclass(frozen=True)
class Split:
    """Each group has its name, and the wordings that could be its question. Just one of them may have a reading."""

    names: tuple[str, ...]
    questions: tuple[tuple[Words, ...], ...]
    lacking: tuple[Topic, ...] = ()  # with these, there is one question, and another group is those who lack them
    lacking_first: bool = False
    explicit: bool = True  # "versus"; an "and" could also join what one group has


@dataclass(frozen=True)
class _Atom:
    """Words that can set a group apart."""

    start: int
    end: int
    kind: str
    topics: tuple[Topic, ...] = ()


def splits(frame: Frame) -> Iterator[list[Split]]:
    """The ways to take a question apart, in tiers: a later tier serves only where no earlier one can be read."""
    text, links, explicit = frame.words, frame.links, frame.explicit
    if both := _with_and_without(text, marked=frame.marked):
        yield [both]
        return
    cuts = [(at, max(found)) for at in range(1, len(text)) if (found := ends(links, text, at))]
    cuts = [cut for cut in cuts if not any(other[0] < cut[0] < other[1] for other in cuts)]
    if explicit:
        pieces = [text[start:end] for (_, start), (end, _) in pairwise(cuts)]
        ways = [(text[: cuts[0][0]], pieces, text[cuts[-1][1] :])] if cuts else []
    else:
        cuts = [cut for cut in cuts if not any(a.kind == "amount" and a.start < cut[0] < a.end for a in _atoms(text))]
        ways = [(*_listed(text[:start], text[end:]), text[end:]) for start, end in cuts]
    yield [found for left, middle, right in ways if not middle for found in _negated(left, right, frame)]
    if frame.marked:
        for whole in (False, True):
            named = (_split(*way, whole=whole, explicit=explicit, listed=frame.lists) for way in ways)
            yield [split for split in named if split]


def _atoms(text: Words) -> list[_Atom]:
    found, at = list[_Atom](), 0
    while at < len(text):
        atom = _atom(text, at)
        found += [atom] if atom else []
        at = atom.end if atom else at + 1
    return found


def _atom(text: Words, start: int) -> _Atom | None:
    at = start + (text[start].text == "non")
    if at < len(text) and text[at].topics:
        kind, end = _kind(text[at].topics), at + 1
        while end + 1 < len(text) and text[end].text in ("or", "/") and _kind(text[end + 1].topics) == kind:
            end += 2
        return _Atom(start, end, kind, tuple(topic for token in text[at:end] for topic in token.topics))
    for kind, pattern in _KINDS.items():
        if found := ends(pattern, text, at):
            return _Atom(start, max(found), kind)
    at = max(ends("[<compare>|<age_compare>|between]", text, start))
    if not _is_number(text, at):
        return None
    at += 1
    at = next((end + 1 for end in ends("<to>|and", text, at) if _is_number(text, end)), at)
    return _Atom(start, max(ends("[<years_old>|<years>|%] [<or_more>|<or_less>] [<years_old>]", text, at)), "amount")


def _kind(topics: Sequence[Topic]) -> str:
    return _SAME_AS.get(topics[0].domain, topics[0].domain) if topics else ""


def _is_number(text: Words, at: int) -> bool:
    return at < len(text) and not text[at].topics and text[at].text[0].isdigit()


def _ends_with(pattern: str, text: Words) -> bool:
    return any(len(text) in ends(pattern, text, at) for at in range(max(0, len(text) - 4), len(text)))


def _has(pattern: str, text: Words) -> bool:
    return any(ends(pattern, text, at) for at in range(len(text)))


def _texts(text: Words) -> list[str]:
    return [token.text for token in text]


def _listed(left: Words, right: Words) -> tuple[Words, list[Words]]:
    """ "A, B and C": the items between commas that are built like the last."""
    middle: list[Words] = []
    kinds = [atom.kind for atom in _atoms(right)[:1]]
    left = left[:-1] if left[-1].text == "," else left
    while commas := [at for at, token in enumerate(left) if token.text == ","]:
        before, item = left[: commas[-1]], left[commas[-1] + 1 :]
        own = _atoms(item)
        if not ([atom.kind for atom in own] == kinds == [atom.kind for atom in _atoms(before)[-1:]]) or not own:
            break
        if _texts(item[: own[0].start]) != _texts(right[: _atoms(right)[0].start]):
            break
        left, middle = before, [item, *middle]
    return left, middle


# Those who have something, and those who have not


def _with_and_without(text: Words, *, marked: bool) -> Split | None:
    """ "with and without X", "users and non-users of X", "who did and did not take X"."""
    link = "(and|versus|or)" if marked else "and"
    for at in range(1, len(text)):
        before = text[at - 1].text
        rest = {
            "with": "[in] [those|<patients>] without",
            "users": "(non users|nonusers)",
            "did": "[those who] did not",
            "on": "<not_on>",
        }.get(before, f"not {before}" if ends("<verb>", text, at - 1) else "")
        if rest and (found := ends(f"{link} {rest}", text, at)):
            after = text[max(found) :]
            atoms = _atoms(after)
            whose = before == "users" and not ends("of", after, 0)  # "warfarin users and non-users with AF"
            if (
                atoms
                and atoms[0].topics
                and atoms[0].start < 5
                and not (whose or _has(_PAUSE, after[: atoms[0].start]))
            ):
                term, joined = after[atoms[0].start : atoms[0].end], _joins_another(after[atoms[0].end :])
                return None if joined else _lacking((*text[:at], *after), term, atoms[0].topics)
    return None


def _lacking(question: Words, term: Words, topics: tuple[Topic, ...], *, non: bool = False) -> Split:
    name = _name(term)
    names = (name, f"non-{name}") if non else (f"with {name}", f"without {name}")
    return Split(names, ((question,),), topics)


def _negated(left: Words, right: Words, frame: Frame) -> Iterator[Split]:
    """ "obese versus non-obese", "with diabetes versus those without", "not on statins versus on statins"."""
    own = _atoms(left)[-1:]
    if not own or not own[0].topics or _ends_with(f"({_JOIN}) [<article>]", left[: own[0].start]):
        return
    (a,), right = own, right[max(ends("[that] [<among>]", right, 0)) :]
    phrase = left[_phrase_start(left[: a.start]) : a.start]
    heads = [end for at in range(len(phrase)) for end in ends(_HEAD, phrase, at)]
    if heads and _texts(right[: max(heads)]) == _texts(phrase[: max(heads)]):
        right = (*words("those"), *right[max(heads) :])
    term = tuple(token for token in left[a.start : a.end] if token.text != "non")
    denied = left[a.start].text == "non" or _has(_NO, phrase[max(heads, default=len(phrase) - 3) :])
    b = next((b for b in _atoms(right)[:1] if b.topics == a.topics and b.start < 7), None)
    lead = right[: b.start + (right[b.start].text == "non")] if b else ()
    if b and denied != _has(_NO, lead) and not _has(_PAUSE, lead):
        if not (frame.explicit or _has("non|without|those", (*lead, left[a.start]))):
            return
        if _has(_HEAD, lead[max(ends("[those]", lead, 0)) :]) and not _has(f"non ({_HEAD})", lead):
            return  # other patients altogether
        rest = right[b.end :]
        rest = rest[max(ends(f"[{_HEAD}]", rest, 0)) :] if left[a.end :] else rest
        non = "non" in _texts((*lead[-1:], left[a.start]))
        if not _joins_another(rest):
            if not denied:
                yield replace(_lacking((*left, *rest), term, a.topics, non=non), explicit=frame.marked or non)
                return
            lead = lead[max(ends("[those]", lead, 0)) :]
            clause = a.start - len(phrase[max(heads, default=0) :])
            starts = [at for at in range(clause, a.start + 1) if not _has(_NO, left[clause:at])] if lead else [a.start]
            questions = tuple((*left[:at], *lead, *term, *left[a.end :], *rest) for at in starts)
            found = _lacking((), term, a.topics, non=non)
            yield Split(found.names, (questions,), a.topics, lacking_first=True, explicit=frame.marked or non)
    elif (
        not denied
        and (frame.marked or ends("non|nonusers|those", right, 0))
        and (found_ends := ends("<none_of_it>", right, 0))
    ):
        rest = right[max(found_ends) :]
        if not rest or ends(f"{_PAUSE}|<among>|<patients>|aged", rest, 0):
            yield _lacking((*left, *rest[max(ends("[<patients>]", rest, 0)) :]), term, a.topics)


def _joins_another(rest: Words) -> bool:
    """In "A versus B and C", C could be a third group, part of the second or part of both."""
    atoms = _atoms(rest)
    return bool(ends(_JOIN, rest, 0) and atoms and not _has(f"{_PAUSE}|<among>|over", rest[: atoms[0].start]))


# Groups that are each named


def _split(
    left: Words, middle: Sequence[Words], right: Words, *, whole: bool, explicit: bool, listed: bool
) -> Split | None:
    """With `whole`, each group is a noun phrase of its own. Otherwise it stands in for the end of the first."""
    stand_in = _as_phrase if whole else _in_place
    found = [stand_in(left, piece[max(ends("[that] [<among>]", piece, 0)) :]) for piece in (*middle, right)]
    others = [other for other in found if other]
    if len(others) < len(found) or any(other.rest for other in others[:-1]):
        return None
    last = others[-1]
    compared = {topic for part in (last.first, *(o.own for o in others)) for token in part for topic in token.topics}
    if compared & {topic for token in last.rest[:4] for topic in token.topics}:
        return None
    if _joins_another(last.rest) or (_is_number(last.rest, 0) and any(token.topics for token in last.own[-1:])):
        return None  # a dose would be taken for both drugs
    # "Patients with asthma and stroke" are one group, unless the question is about a difference between.
    bare = not whole and not _has(_HEAD, (*last.own, *last.rest[:1])) and len(others) == 1
    if bare and not (explicit or listed) and _atoms(last.own)[0].kind == "condition":
        return None
    names = tuple(map(_name, (last.first, *(other.own for other in others))))
    heads = [(left,), *(other.heads for other in others)]
    questions = tuple(tuple((*head, *last.rest) for head in options) for options in heads)
    return Split(names, questions, explicit=explicit)


@dataclass(frozen=True)
class _Other:
    first: Words  # the words of the first group that this one replaces
    own: Words
    heads: tuple[Words, ...]  # the question up to and with this group
    rest: Words


def _in_place(left: Words, right: Words) -> _Other | None:
    right = right[max(ends("[those|ones]", right, 0)) :]
    theirs, ours = _atoms(left), _atoms(right)
    if not ours or _has(f"{_HEAD}|{_PAUSE}", lead := right[: ours[0].start]):
        return None
    for size in range(1, min(len(theirs), len(ours)) + 1):
        a, b = theirs[-size:], ours[:size]
        if _has(",|;|:|?", right[: b[-1].end]) or _has(",|;|:|?", left[a[0].start :]):
            return None
        if [x.kind for x in a] == [y.kind for y in b] and not _ends_with(_JOIN, left[: a[0].start]):
            break
    else:
        return None
    start, end, tail = a[0].start, b[-1].end, left[a[-1].end :]
    if end - b[-1].start == 1 and _is_number(right, b[-1].start) and not _is_number(left, a[-1].start):
        return None  # "over 65 versus 75"
    # "Celecoxib users versus diclofenac" are users too.
    same_tail = _texts(right[end : end + len(tail)]) == _texts(tail)
    until = end + len(tail) if same_tail else max(ends(f"[[<new>] ({_HEAD})]", right, end))
    own = right[:until] if until > end else (*right[:end], *tail)
    first = start
    while lead and first and not (left[first - 1].topics or _ends_with(f"{_HEAD}|{_PAUSE}", left[:first])):
        first -= 1
    # Where the first group has the same leading word, that is where it starts.
    again = [at for at in range(first, start) if left[at].text == lead[0].text][-1:]
    heads = tuple((*left[:at], *own) for at in again or range(first, start + 1))
    alike = not lead or _texts(left[(again or [first])[0] : start]) == _texts(lead)
    names = (left[start : a[-1].end], right[len(lead) : end]) if alike else (left[first:], own)
    if _texts(names[0]) == _texts(names[1]) or (a[-1].kind == "amount" and tail and not _has(_HEAD, tail)):
        names = left[start:], own
    return _Other(*names, heads, right[until:])


def _as_phrase(left: Words, right: Words) -> _Other | None:
    start = _phrase_start(left)
    theirs = _atoms(left[start:])
    stop = next((at for at in range(len(right)) if ends(_PAUSE, right, at)), len(right))
    ours = _atoms(right[:stop])
    head = next((max(found) for at in range(stop) if (found := ends(_HEAD, right, at))), None)
    if head is None or not theirs or _has(",|;|:|?", left[start:]) or ends("those|ones", right, 0):
        return None
    if len(ours) < len(theirs):
        # "Women on warfarin versus patients on apixaban" leaves unsaid whether those are women too.
        said = [_texts(left[start:][atom.start : atom.end]) for atom in theirs]
        if any(_texts(right[atom.start : atom.end]) not in said for atom in ours):
            return None
    size = min(len(ours), len(theirs))
    while size < len(ours) and size and ends(_JOIN, right, ours[size - 1].end):
        size += 1
    end = max(head, ours[size - 1].end if size else 0)
    tail = left[start:][theirs[-1].end :]
    end = end + len(tail) if _texts(right[end : end + len(tail)]) == _texts(tail) else end
    first, own = left[start:], right[:end]
    shared = 0
    while shared < min(len(first), len(own)) - 1 and first[shared].text == own[shared].text:
        shared += 1
    # The names leave out what both say: "new users of".
    short = not _atoms(first[:shared]) and bool(ours) and ours[0].start == shared == theirs[0].start
    names = (first[shared:], own[shared:]) if short else (first, own)
    return _Other(*names, ((*left[:start], *own),), right[end:])


def _phrase_start(text: Words) -> int:
    """Where the last noun phrase for people starts."""
    start = max((at for at in range(len(text)) if ends(_HEAD, text, at)), default=0)
    before = {atom.end: atom.start for atom in _atoms(text)}
    while start:
        if start in before:
            start = before[start]
        elif ends("<new>|current|all|newly|diagnosed|treated|naive|<admitted>|long|term", text, start - 1):
            start -= 1
        else:
            break
    return start


def _name(text: Words) -> str:
    """A sex is named as a breakdown by sex names it."""
    sex = next((value for value in ("female", "male") if len(text) in ends(f"<sex.{value}>", text, 0)), None)
    typed = " ".join(token.typed for token in text)
    return sex or re.sub(r"(?i)\b(non) | (-) | (\+)", lambda m: f"{m[1]}-" if m[1] else m[2] or m[3], typed)
