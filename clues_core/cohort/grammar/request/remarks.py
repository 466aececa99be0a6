"""Remarks on a study's design, such as "censoring 7 days after supply runs out", as settings in the grammar's words."""

from collections.abc import Iterator, Sequence
from importlib.resources import files

from clues_core.cohort.grammar.phrases import end_of, entries, lemma, matcher
from clues_core.cohort.grammar.request.cohort_statement import with_the_cohort
from clues_core.cohort.grammar.request.follow_up_clauses import without_follow_up
from clues_core.cohort.grammar.request.idioms import has, has_each, in_plain_words, row, sentences, with_units
from clues_core.cohort.grammar.request.index_statement import with_the_index
from clues_core.cohort.grammar.request.parts.items import Words, say
from clues_core.cohort.grammar.request.parts.scanning import ANY_DAY, Amount, scanned
from clues_core.cohort.grammar.request.time_unit import without_unit
from clues_core.cohort.grammar.request.yearly_day import without_yearly_day
from clues_core.cohort.grammar.tokens import Token

_ENTRIES = entries(files(__package__).joinpath("remarks.txt"))
_KINDS = [key.removesuffix(".cues") for key in _ENTRIES if key.endswith(".cues")]
_WORDS = {kind: {*_ENTRIES[f"{kind}.words"].split(), *_ENTRIES["any.words"].split()} for kind in _KINDS}
_SPANS = {
    "switch": (1,),
    "grace": (1,),
    "cap": (1,),
    "gap": (1,),
    "look_back": (1,),
    "episodes": (0, 1),
}  # how many lengths of time it can have
# What a request must ask for, if such a remark is to hold of it.
_ANYWAY = {
    "interval": "<other_measure>|rates|<person_time>",
    "zero": "<stat> number & <visit>|§condition",
    "empty": "<periodic>|<annually>|(by|per|each|every) [calendar] (year|quarter|month)",
    "composite": "free [<survival>]|no <term> <survival>",
    "cases_leave": "<incidence>",
    "gone": "<prevalence> & point|on|at|as of",
    "present": "<prevalence> & §year",
    "history": "<prior>|previously|history|<before>|<baseline>|table 1",
}
_MARKS = {*",;:()?.!", "-"}
_OPENS = (
    "with|where|if|when|and|plus|by|meaning|defined|using|allowing|treating|counting|censoring|including|ignoring|"
    "until death or|following|given|once|merging|ending|accounting|taking|followed|bridging|extending|"
    "capping|capped|adjusting|dropping|showing"
)
_METHOD = "[(1|one) minus] (kaplan meier|km|aalen johansen) [estimate of|estimated|estimates of]"
_COMPETES = "competing|competes|aalen|(death|deaths) into account|(some|many|most) [<patients>] [will] die|precluding"
_COMPETES += "|(accounting|allowing|adjusting) for (<death>|<patients> who die)"
_RISK = "<risk>|<mortality>|<percentage>|<incidence>"
_TIME_TO = "time from|<stat> (time|number of days|delay|interval)|how (many days|long|soon|quickly)"
_WHO_DO = (
    "(among|in|for|of) [only] <patients> (treated [with it]|readmitted"
    "|who (do|did|[go on to|later] (get|got|had|have|received) (one|it) [afterwards|later]|<be> [ever|later] treated))"
    " (,|.|?)"
    "|[(among|in|for|of) [only] <patients>] who <be> [later] readmitted (,|.|?)"
)
_NOT_THE_DEAD = "[,|and] <excluding> (<patients>|anyone) who died (during the (stay|admission)|in [the] hospital)"
_ALIVE = "(discharged|left [the] hospital) alive|(ended|ending) in [a] live discharge"
_ALIVE += "|survived (to discharge|the (stay|admission))"


def set_apart(tokens: Sequence[Token]) -> tuple[Words, list[Words]]:
    """The request without its remarks, and the settings that they make."""
    kept, settings = without_follow_up(with_units(tokens))
    kept = with_the_cohort(_mended(kept) if settings or len(kept) != len(tokens) else kept)
    kept, declared = with_the_index(kept)
    kept, settings = in_plain_words(kept), settings + declared
    whole = len(kept)
    for sentence in list(sentences(kept)):
        done = 0
        for start, end in _clauses(sentence) if sentence[0].text[0] != "§" else ():
            gone = set(map(id, sentence[start:end]))
            rest = [token for token in kept if id(token) not in gone]
            found = _setting(sentence[start:end], rest) if start >= done else None
            if found is not None and has("<term>|<dead>|<mortality>|<visit>", rest):
                kept, done = rest, end
                settings += [found] * bool(found)
    kept = without_yearly_day(_without_those_who_do(kept), settings)
    kept = without_unit(_without_method(_without_survivors(kept, settings), settings), settings)
    return (_mended(kept) if len(kept) < whole else kept), settings


def _clauses(sentence: Words) -> Iterator[tuple[int, int]]:
    """From left to right, and the longest first."""
    words = row(sentence)
    starts = (at for at in range(len(words)) if not at or words[at - 1] in _MARKS or matcher(_OPENS)(words, at))
    ends = [at for at in range(len(words), 0, -1) if at == len(words) or words[at] in (*_MARKS, "and")]
    ends = [at for at in ends if words[at : at + 1] != ["and"] or "between" not in words[max(at - 7, 0) : at]]
    for start in (at for at in starts if "and including" not in " ".join(words[max(at - 1, 0) : at + 2])):
        yield from ((start, end) for end in ends if start < end <= start + 30 and words[end - 1] not in ".?!,")


def _setting(clause: Words, rest: Words) -> Words | None:
    """Empty for a remark that says what is done anyway."""
    for kind in _KINDS:
        if not has_each(_ENTRIES[f"{kind}.cues"], clause):
            continue
        spans = [part for part in scanned(clause, ANY_DAY) if part.kind == "span"]
        timed = {id(token) for part in spans for token in part.tokens}
        others = [token for token in clause if id(token) not in timed and not _is_listed(token, kind)]
        if len(spans) not in _SPANS.get(kind, (0,)) or any(part.value.high for part in spans):
            continue
        if kind == "switch" and not has("~switch|(moved|changed) [over|on] to", rest):
            continue
        if kind == "episodes" and has("after [the|their] [first] (<term>|diagnosis)|<patients> [,] not", clause):
            continue
        if all(_named(token, rest) for token in others) and not (others and kind == "look_back"):
            terms = [_named(token, rest) or token for token in others if token.topics]
            if kind in _ANYWAY:
                return [] if has_each(_ANYWAY[kind], rest) and (kind == "composite") == bool(terms) else None
            return _said(kind, clause, spans[0].value if spans else None, terms) or None
    return None


def _is_listed(token: Token, kind: str) -> bool:
    stem = token.text.removesuffix("ing")
    forms = (token.text, lemma(token.text), stem, f"{stem}e")
    return not (token.topics or token.quoted) and not _WORDS[kind].isdisjoint(forms)


def _named(token: Token, rest: Words) -> Token | None:
    """A remark can repeat a term, or its last word, but bring no new one."""
    terms = [other for other in rest if other.topics]
    same = (other for other in terms if other.topics == token.topics)
    return next(same, None) or next((t for t in terms if lemma(token.text) == lemma(t.text.split()[-1])), None)


def _said(kind: str, clause: Words, span: Amount | None, terms: Words) -> Words:
    days = span.days if span else 0
    comparison = span.comparison if span else ""
    if kind == "switch":
        return say(f"switching within {days} days of the last supply") if comparison in ("", "upto") else []
    if kind == "grace":
        return say(f"on treatment and {days} days more") if not comparison else []
    if kind == "cap":
        return say(f"with a {days} days time at risk") if comparison in ("", "upto") and not terms else []
    if kind == "gap":
        return say(f"allowing a gap of {days - (comparison in ('from', 'under'))} days")
    if kind == "episodes":
        apart = comparison == "under" or (comparison in ("", "from") and has("apart|separated", clause))
        return say("counting repeat episodes", span and f"at least {days + 1 - apart} days apart", terms[:1])
    if kind == "first":
        named = [*([token] for token in terms), *[say("hospitalization")] * has("<visit.inpatient>|stay", clause)]
        return say("counting only the first", *named) if len(named) < 2 else []
    if kind == "look_back":
        return say(f"not counting the first {days} days of observation")
    if kind in ("day", "not_day"):
        return say("counting that day too" if kind == "day" else "not counting that day")
    treated = has("discontinuation|stopping|treatment|therapy|stop|stops|stopped|episode", clause)
    if terms and not (treated or has("precluding", clause)):
        return []
    censors, competes = has("kaplan|km|death|deaths|die", clause), has(_COMPETES, clause)
    death = "competing" if competes else "censoring" * censors
    return say(f"with death {death}" if death else "with censoring", ". on treatment" * treated)


def _without_method(tokens: Words, settings: list[Words]) -> Words:
    """ "The Kaplan-Meier risk of stroke" is a risk in which death censors."""
    words = row(tokens)
    for at in range(len(words)):
        end = end_of(_METHOD, words, at)
        named = has(_RISK, tokens[end : end + 4])
        if end and (named or words[end - 1] == "of") and not has("survival|surviving|alive|median|persistence", tokens):
            settings.append(say("with death", "competing" if words[at] == "aalen" else "censoring"))
            return say(tokens[:at], "risk of" * (not named), tokens[end:])
    return tokens


def _without_survivors(tokens: Words, settings: list[Words]) -> Words:
    """Those "discharged alive" after a stay are those with such a stay, unless it ended in death."""
    words = [*row(tokens), "."]
    for at in range(len(words)):
        whole = max(matcher(f"(among|of|in|for) <patients> [who were] ({_ALIVE}) (,|?|.)")(words, at), default=1) - 1
        end = whole or end_of(f"[who [were]] ({_ALIVE}) [after|from|following]", words, at)
        end = end or end_of(_NOT_THE_DEAD, words, at) * has("<readmission>|<readmitted>", tokens)
        if end and has("<visit.inpatient>|<admitted>|<readmission>|stay", [*tokens[:at], *tokens[end:]]):
            settings.append(say("leaving out stays that end in death"))
            return say(tokens[:at], "with" * (words[end - 1] in ("after", "from", "following")), tokens[end:])
    return tokens


def _without_those_who_do(tokens: Words) -> Words:
    """A time to an event is taken among those who have the event."""
    words = [*row(tokens), "."]
    for at in range(len(tokens)) if has(_TIME_TO, tokens) else ():
        if end := end_of(_WHO_DO, words, at):
            return [*tokens[:at], *tokens[end - 1 :]]
    return tokens


def _mended(tokens: Words) -> Words:
    """Without the marks that only set off a remark."""
    kept: Words = []
    for token in tokens:
        last = kept[-1].text if kept else "."
        if (last, token.text) == ("(", ")"):
            kept.pop()
        elif token.text in ".?!,;" and last in ",;":
            kept[-1] = token
        elif not (token.text in (*".?!,;", "and") and last in ".?!"):
            kept.append(token)
    return kept
