"""The many ways to ask for a comparison, brought to one: "the measure in A versus B"."""

from collections.abc import Mapping
from dataclasses import dataclass

from clues_core.cohort.grammar.cursor import plain_words
from clues_core.cohort.grammar.phrases import matcher
from clues_core.cohort.grammar.tokens import Token

Words = tuple[Token, ...]

_MEASURE = (
    "[the|their] [<annual>|<periodic>] (<incidence>|<prevalence>|<risk>|<percentage>|<stat>|<survival>|<mortality>"
    "|rate|rates|number)"
)
_WHICH = "(who|which [group]) (has|have|had|gets|get) [a|the] (more|fewer|<higher>)"
_PEOPLE = "<patients>|<users>|<sex>|<stage>|<minor>|initiators|starters"


@dataclass(frozen=True)
class Frame:
    words: Words
    links: str  # the pattern of what stands between two groups
    explicit: bool  # that is "versus"
    marked: bool  # some word says that groups are compared
    lists: bool  # what "and" joins can only be groups, as after "between"


def words(text: str) -> Words:
    return tuple(Token(word, word) for word in text.split())


def ends(pattern: str, text: Words, at: int) -> set[int]:
    return matcher(pattern)(plain_words(text), at) if at <= len(text) else set()


def plain_frame(tokens: Words) -> Frame | None:
    """None where nothing suggests a comparison."""

    def has(pattern: str) -> bool:
        return _find(pattern, tokens) is not None

    marked = has("<versus>|<comparing>|<more_common>|<more_likely>") or (has("<higher>") and has("than|or|between"))
    between = any(
        token.text == "between" and not (tokens[at + 1].text[0].isdigit() or has("<time>|<duration>|gap"))
        for at, token in enumerate(tokens[:-1])
    )
    between = between and not ends("between [the] <patients> (with|who)", tokens, 0)  # it stands for "among"
    asks = has("do|did") and has("(have|had|get) (more|fewer|less)") and has("than")
    asks = asks or (bool(ends("are|were", tokens, 0)) and has("(older|younger) than"))
    asks = asks or (bool(ends(_WHICH, tokens, 0)) and has("or"))
    if not (
        marked or between or asks or has("(and|or) [in] [those|<patients>] (without|non|nonusers|off|did not|not)")
    ):
        return None
    text = _replaced(
        tokens, {"<versus>": "versus", "side by side": "", "the (general|overall) population": "all patients"}
    )
    question = _as_statement(text)
    text = _without_verbs(question or text)
    text = _replaced(text, {"[incidence] <contrast.rate>": "incidence", "<contrast.risk>": "risk"})
    text = _washout_last(_with_users(_led_in(_together(text))))
    if _find("versus", text):
        return Frame(text, "[,] versus", explicit=True, marked=True, lists=True)
    links = "[,] (and|or)" if question else "and|with|to|against" if has("compare|comparing") else "and"
    return Frame(
        text, links, explicit=False, marked=marked or between or bool(question), lists=between or bool(question)
    )


def _find(pattern: str, text: Words, start: int = 0) -> tuple[int, int] | None:
    plain = plain_words(text)
    return next(((at, max(found)) for at in range(start, len(text)) if (found := matcher(pattern)(plain, at))), None)


def _replaced(text: Words, changes: Mapping[str, str]) -> Words:
    for pattern, new in changes.items():
        start = 0
        while found := _find(pattern, text, start):
            text, start = (*text[: found[0]], *words(new), *text[found[1] :]), found[0] + len(new.split())
    return text


def _than(text: Words) -> Words:
    """The "than" that leads to the other group, which is not that of "older than 65"."""
    places = [at for at, t in enumerate(text[:-1]) if t.text == "than" and not text[at + 1].text[0].isdigit()]
    if places:
        return (*text[: places[0]], *words("versus"), *text[places[0] + 1 :])
    return text if _find("versus", text) else _replaced(text, {"or (in|among)": "versus"})


def _as_statement(text: Words) -> Words | None:
    """A question that asks which group has more."""
    if (asked := max(ends(_WHICH, text, 0), default=0)) and (pause := _find(",|:", text, asked)):
        what = text[asked : pause[0]]  # who has more X, A or B
        return _fronted((), text[pause[1] :], what if _find(_MEASURE, what) else (*words("rate of"), *what))
    opening = _find("do|does|did|is|are|was|were", text)
    if opening is None or (opening[0] and text[opening[0] - 1].text not in (",", ":")):
        return None
    before, body = text[: opening[0]], text[opening[1] :]
    if found := _find("<more_common>", body):  # is X more common in A than in B
        return _or_as_versus((*before, *words("rate of"), *body[: found[0]], *_than(body[found[1] :])))
    if (found := _find("(older|younger) than", body)) and not any(t.text[0].isdigit() for t in body[found[1] :][:1]):
        return (*before, *words("mean age of"), *body[: found[0]], *words("versus"), *body[found[1] :])
    body = _than(body)
    groups_last = _find("versus", body)
    if found := _find("<more_likely>", body):  # are A more likely than B to have X
        rest, verb = body[found[1] :], _find("to", body, found[1])
        if verb is None:
            return None
        if groups_last and groups_last[0] > verb[0]:
            outcome, other = body[verb[1] : groups_last[0]], body[groups_last[0] :]
        else:
            outcome, other = body[verb[1] :], rest[: verb[0] - found[1]]
        return _fronted(before, (*body[: found[0]], *other), (*words("what percentage"), *outcome))
    if groups_last and (found := _find("(have|had|get) [a|an] (<higher>|more|fewer|less)", body)):
        what = body[found[1] : groups_last[0]]  # do A have a higher incidence of X than B
        what = (
            what
            if ends(_MEASURE, what, 0) or _find("<higher>", body[found[0] : found[1]])
            else (*words("rate of"), *what)
        )
        return _fronted(before, (*body[: found[0]], *body[groups_last[0] :]), what)
    if found := _find("<higher> (<among>|between|with|on|after)", body):  # is the incidence higher in A or B
        return _or_as_versus((*before, *body[: found[0]], *body[found[1] - 1 :]))
    return None


def _fronted(before: Words, groups: Words, measure: Words) -> Words:
    rest: Words = ()
    if found := _find(",|?|.|<by>", groups):
        groups, rest = groups[: found[0]], groups[found[0] :]
    return _or_as_versus(
        (*before, *words("among"), *groups, *words(";" if ends("<mortality>", measure, 0) else ","), *measure, *rest)
    )


def _or_as_versus(text: Words) -> Words:
    places = [at for at, token in enumerate(text) if token.text == "or" and not ends("<or_more>|<or_less>", text, at)]
    if _find("versus", text) or len(places) != 1:
        return text
    at, link = places[0], "and" if _find(",", text[max(0, places[0] - 4) : places[0]]) else "versus"
    return (*text[:at], *words(link), *text[at + 1 :])


def _without_verbs(text: Words) -> Words:
    """Without "compare", "how does … differ" and "between", which no single group's question has."""
    if _find("how (do|does|did)|do|does|did", text[:2]) and _find("<comparing>", text, 1):
        text = text[max(ends("[how] (do|does|did)", text, 0), default=0) :]
    text = _replaced(text, {"[is there|what is] [a|the|any] (difference|differences) in": "", "<comparing>": ";"})
    text = (
        tuple(
            Token("in", "in") if token.text == "between" and not text[at + 1 : at + 2][0].text[0].isdigit() else token
            for at, token in enumerate(text[:-1])
        )
        + text[-1:]
    )
    for at in range(1, len(text)):  # compare A and B on the incidence of X
        link = max(ends("<as_regards>", text, at), default=0)
        if link and ends(_MEASURE, text, link) and not _find(_MEASURE, text[:at]):
            return (*text[:at], *words(","), *text[link + (text[link].text == "their") :])
    return text


def _together(text: Words) -> Words:
    """Brings the second group to the first: "compared with B, …", "what share of A have X, compared with B"."""
    link = _find("versus", text)
    if link is None or _find("versus", text, link[1]):
        return text
    stop = (_find(",|?|.|<by>", text, link[1]) or (len(text),))[0]
    other, rest = text[link[0] : stop], text[stop:]
    if link[0] == 0:
        return (*(token for token in rest[1:] if token.text not in ("?", ".")), *other)
    subject = _find("(<percentage> of|how many)", text[: link[0]])
    verb = subject and _find("<finite>|<verb.took>|<verb.develop>|died", text[: link[0]], subject[1])
    if not (subject and verb and _find(f"non|those|{_PEOPLE}", other)) or _find("<relative>", text[: verb[0]]):
        return text
    if verb[0] in ends("<patients>", text, subject[1]):  # the groups are then in what follows the verb
        return text
    return (*text[: verb[0]], *other, *text[verb[0] : link[0]], *rest)


def _led_in(text: Words) -> Words:
    """ "Stroke incidence, men versus women"."""
    link = _find("versus", text)
    pauses = [at for at in range(link[0] if link else 0) if text[at].text in (",", ":")]
    if not pauses or not _find(_MEASURE, text[: pauses[-1]]) or _find(_MEASURE, text, pauses[-1]):
        return text
    at = pauses[-1] + 1
    return (
        text
        if ends("versus|<among>|<ask>|with|on|after|what|how", text, at)
        else (*text[:at], *words("in"), *text[at:])
    )


def _with_users(text: Words) -> Words:
    """In "the incidence with celecoxib versus diclofenac", a drug stands for its users."""
    at = next((at for at, token in enumerate(text) if token.topics and token.topics[0].domain == "drug"), None)
    if at is None or _find(_PEOPLE, text, at):
        return text
    if not at or text[at - 1].text == ";":
        return (*text[:at], *words("users of"), *text[at:])
    clause = _find(f"{_PEOPLE}|in|among", text[: at - 1]) and text[at - 1].text != "in"
    led = text[at - 1].text in ("with", "on", "for", "in") and _find(_MEASURE, text[:at]) and not clause
    lab = (
        at > 1 and text[at - 1].text == "on" and [topic.domain for topic in text[at - 2].topics[:1]] == ["measurement"]
    )
    since = "after baseline " * lab  # a value "on" a drug is none from before it
    return (*text[: at - 1], *words(f"{since}in users of"), *text[at:]) if led else text


def _washout_last(text: Words) -> Words:
    """One washout holds for every group, wherever it is said."""
    places = [at for at, token in enumerate(text) if token.text == "washout"]
    link = _find("versus", text)
    if len(places) != 1 or link is None or link[0] != places[0] + 1:
        return text
    start = next((at for at in range(places[0], max(places[0] - 6, 0), -1) if text[at].text == "with"), None)
    if start is None:
        return text
    return (*text[:start], *text[link[0] :], *words(","), *text[start : link[0]])
