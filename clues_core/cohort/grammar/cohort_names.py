"""Saved cohorts in a question. The grammar reads a cohort as a kind of record, so each name is worded as one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from clues_core.cohort.grammar.phrases import WORDS, matcher
from clues_core.cohort.grammar.tokens import Token, tokenise
from clues_core.records.definition import Topic

_LEAD = "[the|our|my] [saved|named] [cohort [named|called]]"
_TAIL = "cohort|group|population"
_LINKS = frozenset({"of", "with", "without", "in", "on", "and", "or", "the", "a", "an", "after", "before", "to"})
# The words before a name, and those that take their place. The first that fits holds.
_FRAMES = (
    ("how (big|large) is|how many [<patients>] are there in", "how many patients have"),
    ("size of", "number of patients with"),
    ("(who|that) <be> (not|never) (in|(members|part) of)", "who do not have"),
    ("<be> (not|never) [also] (in|(members|part) of)|(do|did) not (belong to|enter|join)", "do not have"),
    ("never (entered|joined)", "never had"),
    ("but not [in]", "but without"),
    ("not in|outside [of]", "without"),
    ("<be> [also] in both", "have both"),
    ("<be> in either", "have either"),
    ("<be> [also] (in|(members|part) of)|[also] (belong|belongs) to|[also] (fall|falls) into", "have"),
    ("[have] (entered|joined)", "had"),
    ("enter|enters|join|joins|end up in", "develop"),
    ("entering|joining|(entry|entrance) (to|into|in)|[a] (stay|stays) in|membership (of|in)", ""),
    ("members of", "patients with"),
    ("belonging to", "with"),
    ("(while|when) [they <be>] in", "during"),
    ("how many of", "how many patients with"),
)
_OF_PATIENTS = (
    "in|among|amongst|for|within|across|from|versus|vs [.]|compare|comparing|compared (to|with)|than|against"
    "|count|describe|characterise|characterize|exclude|excluding|except|only|how many|(number|count) of"
    "|(<percentage>|age|ages|sex|breakdown|characteristics|survival|mortality) of|§include|§exclude"
    "|<sex>|<race>|<ethnicity>|adult|elderly"
)
_ENTERING = "~enter|entry|entries|entrance|~join|~start|~begin|new|newly|~develop|incidence|incident|first"
_OF_A_CONCEPT = "(diagnosis|diagnoses|prescription|prescriptions|measurement|measurements|record|records) of"


@dataclass(frozen=True)
class Mention:
    name: str
    start: int
    end: int
    marked: bool  # in quotes, or with the word "cohort"


def speaks_of_entering(tokens: Sequence[Token]) -> bool:
    return any(matcher(_ENTERING)([token.text], 0) for token in tokens if not token.topics)


def key_of(name: str) -> tuple[str, ...]:
    """Names with one key are one name in a question."""
    return tuple(token.text for token in tokenise(name.replace('"', " ")))


def mentions(tokens: Sequence[Token], names: Sequence[str], is_term: Callable[[list[str]], bool]) -> list[Mention]:
    keys = {key_of(name): name for name in names}
    sizes = sorted({len(key) for key in keys}, reverse=True)
    words = ["" if token.quoted else token.text for token in tokens]
    found: list[Mention] = []
    at = 0
    while at < len(tokens):
        runs = [(key_of(tokens[at].typed), at + 1)] if tokens[at].quoted else []
        runs += [(tuple(words[at : at + size]), at + size) for size in sizes if at + size <= len(words)]
        key, end = next((run for run in runs if run[0] in keys), ((), at))
        floor = found[-1].end if found else 0
        start = _start_of(_LEAD, words, at, floor) if key else at
        stop = end + bool(key and matcher(_TAIL)(words, end))
        called = "cohort" in words[start:at] or stop > end
        if key and (called or _stands_alone(words, at, end, is_term)):
            found.append(Mention(keys[key], start, stop, called or tokens[at].quoted))
            at = stop
        else:
            at += 1
    return found


def _stands_alone(words: list[str], at: int, end: int, is_term: Callable[[list[str]], bool]) -> bool:
    """Not as a part of "new users of warfarin" or "acute asthma", nor in "a diagnosis of asthma"."""
    own = words[at:end]
    if _start_of(_OF_A_CONCEPT, words, at, 0) < at:
        return False
    if own == [""]:
        return True
    if all(word in WORDS for word in own) and (len(own) == 1 or words[end : end + 1] == ["of"]):
        return False
    wider = (words[a:b] for a in range(max(at - 3, 0), at + 1) for b in range(end, min(end + 3, len(words)) + 1))
    plain = (run for run in wider if len(run) > len(own) and all(word[:1].isalnum() for word in run))
    return not any(_LINKS.isdisjoint((run[0], run[-1])) and is_term(run) for run in plain)


def _start_of(pattern: str, words: Sequence[str], end: int, floor: int) -> int:
    """Of the longest such phrase that ends here."""
    return next((at for at in range(max(end - 6, floor), end) if end in matcher(pattern)(words, at)), end)


def with_cohorts(tokens: Sequence[Token], found: Sequence[Mention]) -> list[Token]:
    read: list[Token] = []
    done, of_patients = 0, False
    for mention in found:
        floor = len(read)
        read += tokens[done : mention.start]
        own, done = tokens[mention.start : mention.end], mention.end
        span, name = (own[0].span[0], own[-1].span[1]), mention.name
        words = ["§cohort" if token.topics else "" if token.quoted else token.text for token in read]
        noun = any(matcher("<patients>")([token.text for token in tokens[done : done + 1]], 0))
        start, plain = next(_wordings(words, floor, listed=of_patients))
        of_patients = plain == "patients with"
        if noun and plain in ("", "patients with"):  # "the X patients"
            done, plain = done + 1, "patients with"
        read[start:] = [Token(word, word, span=(span[0], span[0])) for word in plain.split()]
        read.append(Token(name.lower(), name, topics=(Topic("cohort", name),), saved=True, span=span))
    return [*read, *tokens[done:]]


def _wordings(words: list[str], floor: int, *, listed: bool) -> Iterator[tuple[int, str]]:
    """Where the words before a name start that give way, and to what. `listed`: the last name stood for patients."""
    end = len(words)

    def start(pattern: str, before: int = end) -> int:
        return _start_of(pattern, words, before, floor)

    yield from ((at, plain) for pattern, plain in _FRAMES if (at := start(pattern)) < end)
    if (at := start("in [both|either]|from|of")) < end and start("<people>", at) < at:
        yield at, " ".join(["with", *words[at + 1 :]])
    if floor and end - floor == 2 and matcher("(and|or) in")(words, floor) and not listed:
        yield end - 1, ""
    between = start("between") < end and any(word.startswith(("differ", "compar")) for word in words)
    comparing = listed and any(word.startswith(("differ", "compar")) for word in words)
    again = comparing and start("and|with|to|,") == floor < end
    opens = not words or words[-1] in (".", "?", ":")
    yield end, "patients with" * (start(_OF_PATIENTS) < end or between or again or opens)
