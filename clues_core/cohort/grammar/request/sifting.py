"""Sets aside what a request says about the asker and their work."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise, takewhile

from clues_core.cohort.grammar.phrases import matcher
from clues_core.cohort.grammar.request.characteristics import without_characteristics
from clues_core.cohort.grammar.request.first_treatment import plain_first_treatment
from clues_core.cohort.grammar.request.idioms import has, row, sentences
from clues_core.cohort.grammar.request.inert import is_inert, is_work
from clues_core.cohort.grammar.request.later_sentences import check_it_adds
from clues_core.cohort.grammar.request.parts.scanning import ANY_DAY, Part, scanned
from clues_core.cohort.grammar.request.preamble import preamble
from clues_core.cohort.grammar.request.pronouns import spelt_out
from clues_core.cohort.grammar.request.remarks import set_apart
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.unread import Unread

_NAMING = {"term", "sex", "minor", "race", "stage", "visit", "went", "setting", "death", "readmitted"}
_WHO = {"sex", "minor", "race", "stage"}
_LIMITING = {"period", "number", "span", "exclude", "excluded", "scale", "washout", "heading", "born", "alive"}
_MEASURING = {"percent", "stat", "group", "series", "spread", "change"}
_INSTRUCTING = ("using", "take", "count", "consider", "look", "base")
_SETTING_OUT = ("taking", "using", "counting", "considering")
_NARROWING = ("while", "during", "after", "before", "following", "without", "within", "once")
_COURTESY = (
    "[many] thanks|thank you|let me know (if|when|whether)|(i|we) would appreciate (whatever|anything|any help)"
    "|no (commentary|explanation|narrative|chart|charts|formatting) [is] (needed|required|necessary)"
)
_RESTRICTS = (
    "only|just|must|~restrict|~limit|~focus|~define|everyone|everybody|consists|~leave|(needs|requires) §number"
)
_IDLE = {"asking", "work", "link", "stop", "end"}


@dataclass(frozen=True)
class Sifted:
    tokens: tuple[Token, ...]
    notes: tuple[str, ...]  # on what was set aside although not every word of it is known to be harmless
    settings: tuple[Token, ...]  # of the study's design, as sentences of the grammar's own


@dataclass
class _Stretch:
    """A sentence, or a phrase that opens or closes one."""

    tokens: list[Token]

    def __post_init__(self) -> None:
        self.parts = scanned(self.tokens, ANY_DAY)
        self.kinds = {part.kind for part in self.parts}

    @property
    def asks(self) -> bool:
        return (
            any(map(_measures, self.parts))
            or has("<counted> (of|by)", self.tokens)
            or (has("<counted>", self.tokens) and not has("<asker>", self.tokens[:1]) and "unknown" not in self.kinds)
        )

    @property
    def limits(self) -> bool:
        """Whether it has words that no title or purpose would have."""
        limits = [at for at, part in enumerate(self.parts) if _is_a_limit(part)]
        due = has("(<be> due|deadline <be>) [in|on|by] (§number|§word §year)", self.tokens) and not self.named
        own = [at for at in limits if self.parts[at].kind != "period" or not (due or _dates_work(self, at))]
        return bool(own) or has("<limiting>", self.tokens)

    @property
    def names_work(self) -> bool:
        places = {id(t) for part in self.parts if part.kind in _NAMING for t in part.tokens}  # "emergency department"
        return any(map(is_work, row([token for token in self.tokens if id(token) not in places])))

    @property
    def is_about_work(self) -> bool:
        return self.names_work or bool(matcher("<talk>")(row(self.tokens), 0)) or has("<wanting>", self.tokens)

    @property
    def named(self) -> set[object]:
        return {part.tokens[0].topics or part.kind for part in self.parts if part.kind in _NAMING}


def _measures(part: Part) -> bool:
    if part.kind == "measure":
        return part.value != "time" or part.tokens[0].text == "how"
    return (
        part.kind in _MEASURING
        or (part.kind, part.value) == ("age", "asked")
        or (part.kind == "count" and part.value != "count")
    )


def sift(tokens: Sequence[Token]) -> Sifted:
    return _sift(tuple(tokens), tuple(token.span for token in tokens))


@lru_cache(maxsize=64)
def _sift(tokens: tuple[Token, ...], _: object) -> Sifted:
    """A request is read once for each option of each decision."""
    kept, described = without_characteristics(list(tokens))
    kept, settings = set_apart(kept)
    kept, aside = spelt_out(kept), list[list[Token]]()
    for sentence in list(sentences(kept)):
        check_it_adds(sentence, kept)
        for tokens_ in _stretches(sentence):
            gone = {id(token) for token in tokens_}
            if not gone <= set(map(id, kept)):
                continue
            start = next(at for at, token in enumerate(kept) if id(token) in gone)
            before, after = kept[:start], kept[start + len(tokens_) :]
            stretch, whole = _Stretch(tokens_), len(tokens_) == len(sentence)
            leads = whole and any(one[0] is sentence[0] for one in preamble(kept))
            small_talk = leads and _is_small_talk(stretch, _Stretch(after))
            if small_talk or _is_background(stretch, before, after, whole=whole):
                aside.append(tokens_)
                kept = before + _with_topic(tokens_, after)
    unsure = [typed(part) for part in aside if not _Stretch(part).kinds <= _IDLE]
    notes = (*described, *(f"Taken as background: “{text.strip(' .,:')}”." for text in unsure))
    stated = tuple(token for words in settings for token in (Token(".", "."), *words))
    return Sifted(tuple(plain_first_treatment(kept) or kept), notes, stated)


def _stretches(sentence: list[Token]) -> Iterator[list[Token]]:
    """The whole, then each opening from the longest on, then each close."""
    yield sentence
    words = row(sentence)
    if sentence[0].text[0] == "§":
        return
    asked = next((at for at in range(1, len(words)) if matcher("<question>")(words, at)), 0)
    if asked and not is_inert(words[asked - 1]):  # in "the adjusted risk", the word is said of the measure
        asked = 0
    listing = matcher("<term> , <term>")  # such a comma ends no phrase
    commas = [at for at, word in enumerate(words) if word == "," and not (at and listing(words, at - 1))]
    pauses = [at + 1 for at, word in enumerate(words[:-1]) if word in (":", ";", "-") or at in commas]
    for end in sorted({*pauses, asked} - {0}, reverse=True):
        yield sentence[:end]
    for at in range(1, len(words)):
        if matcher("<purpose>|for")(words, at) or (at in pauses and matcher("<talk>")(words, at)):
            ends = [to for to in range(at + 1, len(words)) if words[to] in (*".?!;:", "how", "what") or to in commas]
            yield sentence[at : min(ends, default=len(words))]


def _is_a_limit(part: Part) -> bool:
    return part.kind in _LIMITING and (part.kind != "number" or part.value.open)


def _is_small_talk(s: _Stretch, rest: _Stretch) -> bool:
    """Before a question that needs none of it, a sentence can ask or name anything, so long as it limits nobody."""
    if "unknown" in s.kinds and _is_outdone(s, rest):
        return True
    ahead = has("next [<quantity>] <unit>", s.tokens) and not has("last|past|§year", s.tokens)
    limits = any(_is_a_limit(part) and not (ahead and part.kind == "span") for part in s.parts)
    words = f"{_RESTRICTS}|(last|past|this) <unit>|<people> (with|who|on|taking|should)|among"
    words += "|not|no|never|without" * bool(s.named or not has("(i|we) [do|have|can] (not|no)", s.tokens))
    new = [token for token in s.tokens if token.topics and token.topics not in rest.named]
    wider = {name for token in rest.tokens for name in token.broader}
    kin = has("<wanting>|would|<asker>", s.tokens) and all(token.topics[0].name in wider for token in new)
    described = has(f"{words}|(<term>|<race>) <people>|<visit> (with|for) <term>", s.tokens)
    described = described or s.tokens[0].text in (*_SETTING_OUT, *_INSTRUCTING, *_NARROWING)
    idle = "unknown" in s.kinds or (s.asks and kin)
    return idle and not (limits or described or (s.kinds & _WHO) - rest.named or "group" in s.kinds)


def _is_outdone(s: _Stretch, rest: _Stretch) -> bool:
    """The question has its own word on all that the sentence could limit: "older patients", and then an age."""
    if has(f"{_RESTRICTS}|<excluding>", s.tokens) or s.tokens[0].text in (*_SETTING_OUT, *_INSTRUCTING, *_NARROWING):
        return False
    if has("<people> (with|who|on|taking|should|at|from|in|attending|seen)", s.tokens) or not s.is_about_work:
        return False
    aged = has("<aged>|<stage>|<people> (<compare> §number|§number <or_more>)", rest.tokens)
    own = {"stage": aged, "minor": aged, "sex": has("<sex>|sex|gender", rest.tokens)}
    own["period"] = "period" in rest.kinds and not has("period|window|runs|spans|covers|from|between", s.tokens)
    own["span"] = has("next", s.tokens) or ("period" in rest.kinds and has("last|past|ago", s.tokens))
    limiting = [part for part in s.parts if part.kind in _WHO or part.kind == "group" or _is_a_limit(part)]
    terms = {token.topics for token in s.tokens if token.topics}
    named = s.named - terms - _WHO <= rest.named and terms <= rest.named
    return named and all(own.get(part.kind) for part in limiting) and bool(terms or not has("no|not|without", s.tokens))


def _is_background(s: _Stretch, before: list[Token], after: list[Token], *, whole: bool) -> bool:
    rest = _Stretch([*before, *after])
    if s.tokens[0].text == "§aside":
        return has("<term>|<visit>|<people>|<death>", rest.tokens) and not has("<earlier>", rest.tokens)
    if s.kinds <= _IDLE and (whole or s.tokens[0].text not in ("what", "which", "who")):
        return whole or "work" in s.kinds
    if whole and before and _is_a_courtesy(s):
        return True
    if whole and not before and _is_rhetorical(s, rest):
        return True
    listed, asked = has("§include|§exclude", after), has("<measure>|§include", before)
    if _bears_on_the_count(s, whole=whole, listed=listed, asked=asked):
        return False
    leads_on = ":" in row(s.tokens[-2:]) and not has("<measure>", after)
    if has("not|no|never", s.tokens) and (leads_on or (whole and before and s.named - rest.named)):
        return False  # "We would rather not see: stroke"
    title = listed and not has("§include|§exclude", before) and not _speaks_of_people(s)
    of_a_cohort = title and whole and len(s.tokens) > 2 and has("cohort|population", s.tokens[-2:])
    aside = whole and (_is_a_remark(s, asked=asked) or (bool(before) and _is_a_signature(s, after)))
    aside = aside or (not (whole or before) and _is_a_lead_in(s))
    if not (s.is_about_work or aside or of_a_cohort or (title and "unknown" in s.kinds)):
        return False
    # "How many have asthma?" is asked of whoever the words before it name.
    leaned_on = not listed and has("<earlier>|how many <verb_ahead>", after)
    leaned_on = leaned_on and not has("<people>|§include", [*before, *after[: _asked_at(after)]])
    described = has("<people> (with|without|who|on|aged|over|under|taking)|among|amongst", s.tokens)
    described = described or bool(matcher("(of|in|for|out of) [the|all] <people>")(row(s.tokens), 0) and s.named)
    described = described or s.tokens[0].text in _SETTING_OUT or has("<visit> (with|for) <term>", s.tokens)
    described = described or (not whole and has("<term> (with|without|who) <term>", s.tokens))
    described = described or (has("(<term>|<race>) <people>", s.tokens) and not title)
    wider = {name for token in rest.tokens for name in token.broader} if of_a_cohort else set()
    if of_a_cohort and s.named and all(token.topics[0].name in wider for token in s.tokens if token.topics):
        return not s.kinds & _WHO  # "Lupus cohort", before a list that names a kind of it
    new = s.named - rest.named
    if not new or (of_a_cohort and s.named & rest.named and not s.kinds & _WHO):
        return not ("unknown" in s.kinds and (leaned_on or described))
    if len(new) == 1 and "term" not in rest.kinds and has("<it>", after) and not described:
        return True
    if whole and described and rest.named and has("<measure>", after) and not (leaned_on or listed):
        said = typed(s.tokens).rstrip(".")
        raise Unread(f"It is unclear whether “{said}” limits who is counted.", [said], s.tokens)
    who = any(p.kind in _WHO and p.kind in new and not _names_work(s, at) for at, p in enumerate(s.parts))
    stands_alone = bool(rest.named) or (rest.asks and "people" in rest.kinds and "term" not in s.kinds)
    return stands_alone and not (described or leaned_on or who) and (s.names_work or (whole and "unknown" in s.kinds))


def _bears_on_the_count(s: _Stretch, *, whole: bool, listed: bool, asked: bool) -> bool:
    """A list says all that a title such as "Asthma trial, how many fit?" does."""
    counts_a_list = listed and whole and bool(s.kinds & {"unknown", "work"}) and not s.kinds & {"people", "sex"}
    counts_a_list = counts_a_list and all(part.kind == "count" for part in s.parts if _measures(part))
    opens_the_question = not (whole or listed or asked) and s.tokens[0].text in ("what", "which", "who")
    return any((
        s.limits,
        s.asks and not (_only_names_work(s) or counts_a_list or (whole and not asked and _only_a_theme(s))),
        opens_the_question,
        s.tokens[0].text in _NARROWING and "term" in s.kinds,
        not whole and "compare" in s.kinds and not s.names_work,
        asked and "compare" in s.kinds and "unknown" not in s.kinds,
        asked and s.tokens[0].text in _INSTRUCTING,
        "standard" in s.kinds,
        has("(inclusion|criteria) [\\(] [§word] [§word] [§word] [\\)] [.] : <term>", s.tokens),
        not whole and has(": <term>", s.tokens),
        {"index", "term"} <= s.kinds,
        not whole and has("(,|:) count <term>", s.tokens),
        not whole and row(s.tokens[-2:]) == ["age", ","],  # the first of "age, sex and …"
        asked and has("(show|list|top|give) [me] [the] §number", s.tokens),
        has("<rules_out>", s.tokens) and not has("inclusion|included|required", s.tokens),
    ))  # fmt: skip


def _is_a_lead_in(s: _Stretch) -> bool:
    """A purpose or an apology before the question: "To size a clinic," or "Maybe a silly question but"."""
    opens = matcher("to §word")(row(s.tokens), 0) and s.tokens[-1].text in ",:"
    excuses = has("question|sorry|not sure", s.tokens) and not has("on|about|re|regarding|for|in", s.tokens)
    return bool(opens or excuses) and not (s.named or "people" in s.kinds)


def _is_a_remark(s: _Stretch, *, asked: bool) -> bool:
    """A sentence about nobody's records. After the question, a short one could still narrow it."""
    if asked and ({"number", "unit"} <= s.kinds or has("at risk|<follow_up>|~censor|censoring", s.tokens)):
        return False
    if "unknown" not in s.kinds or s.named or has("<people>|they|their|all|each|not|no", s.tokens):
        return False
    return len(s.tokens) > 5 and not s.kinds & {"mark", "side", "record", "within"} if asked else len(s.tokens) > 2


def _is_a_courtesy(s: _Stretch) -> bool:
    opens = matcher(_COURTESY)(row(s.tokens), 0)
    return bool(opens) and not (s.named or s.limits or s.kinds & {"people", "number", "age", "group", "series"})


def _is_a_signature(s: _Stretch, after: list[Token]) -> bool:
    words = [token.typed for token in s.tokens if token.text.isalpha()]
    named = all(word[0].isupper() for word in words) or (1 < len(words) < 6 and words[-1].istitle())
    return named and not s.named and "people" not in s.kinds and not has("<measure>|§include|§exclude|<term>", after)


def _is_rhetorical(s: _Stretch, rest: _Stretch) -> bool:
    """ "Is obesity going up?", before a request that names the same things and says what to measure."""
    closed = s.tokens[-1].text == "?" and s.tokens[0].text in ("is", "are", "do", "does", "did", "has", "have")
    repeated = s.named <= rest.named or (len(s.named) == 1 and not rest.named and has("<it>", rest.tokens))
    return closed and rest.asks and "term" in s.kinds and repeated and not (s.limits or s.kinds & {"link", "no"})


def _speaks_of_people(s: _Stretch) -> bool:
    return any(p.kind == "people" and p.tokens[-1].text not in ("cohort", "population") for p in s.parts)


def _names_work(s: _Stretch, at: int) -> bool:
    """Whether a word for the work ends the name that this part is in: "our paediatric asthma registry"."""
    following = takewhile(lambda part: not part.lead and part.kind != "link", s.parts[at + 1 :])
    topic = any(
        one.kind == "work" and other.lead[:1] in (("on",), ("about",)) for one, other in pairwise(s.parts[: at + 1])
    )
    return topic or s.parts[at + 1].lead[:1] == ("meeting",) or any(part.kind == "work" for part in following)


def _dates_work(s: _Stretch, at: int) -> bool:
    """ "Our 2023 annual report", where "the 2023 study cohort" would date records."""
    named = s.parts[at].led_by("our the my") and has("for (our|the|my) §year", s.tokens) and _names_work(s, at)
    return named and not (s.named or has("<people>|data|analysis|study|audit", s.tokens))


def _asked_at(tokens: list[Token]) -> int:
    words = row(tokens)
    return next((at for at in range(len(words)) if matcher("<earlier>|how many <verb_ahead>")(words, at)), 0)


def _only_names_work(s: _Stretch) -> bool:
    """In "the annual report" and "our mortality meeting", the word asks for nothing."""
    at = [n for n, part in enumerate(s.parts) if _measures(part)]
    return bool(at) and all(_names_work(s, n) for n in at)


def _only_a_theme(s: _Stretch) -> bool:
    """ "The directorate has asked about trends in activity"."""
    return (
        "unknown" in s.kinds
        and not s.named
        and all(part.led_by("about on into") for part in s.parts if _measures(part))
    )


def _with_topic(background: list[Token], after: list[Token]) -> list[Token]:
    """ "I am writing about obesity. How many patients have it?"."""
    terms = [token for token in background if token.topics]
    words = row(after)
    at = next((max(found) - 1 for n in range(len(words)) if (found := matcher("<it>")(words, n))), None)
    if len(terms) != 1 or at is None or has("<term>", after):
        return after
    at -= words[at] not in ("it", "one")  # in "those patients", the term stands for the first word
    return [*after[:at], replace(terms[0], span=after[at].span), *after[at + 1 :]]
