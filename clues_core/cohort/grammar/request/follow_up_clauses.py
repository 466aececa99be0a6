"""Clauses on when follow-up starts and what ends it, as "censor at a switch, death or the end of 2022"."""

from collections.abc import Callable, Sequence

from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar import amounts, periods
from clues_core.cohort.grammar.cursor import Cursor, rule
from clues_core.cohort.grammar.request.idioms import has, standing_for
from clues_core.cohort.grammar.request.parts.items import Words, say
from clues_core.cohort.grammar.request.parts.scanning import ANY_DAY, scanned
from clues_core.cohort.grammar.tokens import Token

_WHO = "[each|every|all|the] (<patients>|<stage>|<sex>|them|survivors|<users>)"
_TIME = "[the|their] (<follow_up>|time at risk|person time|clock|observation time)"
_FOLLOW = f"[{_WHO}] [<be>|should be|will be] (follow|following|followed) [{_WHO}] [up]"
_FOLLOW += f"|{_WHO} contribute [[person] time]|{_TIME} [runs|running|continues|accrues|goes|is]"
_FOLLOW += f"|(count|counting) ({_TIME}|time)"
_STOP = "cut off|~stop|stopping|~end|ending|~close|closing|~truncate|truncating|~censor|censoring"
_OPENS_A_START = f"(~start|starting|~begin|beginning) {_TIME} [on|at|from]|{_TIME} (~start|starting|~begin|beginning)"
_OPENS_A_START += f" [on|at|from]|({_FOLLOW}|counting) from"
_OPENS_AN_END = (
    f"[{_WHO}|{_TIME}] [<be>|should be|will be] [administratively|administrative|right] (censor|censoring|censored)"
    f" [{_WHO}|{_TIME}] [administratively]|({_STOP}) {_TIME}|{_TIME} [<be>] [administratively] ({_STOP})"
)
_GOES_ON_TO_END = (
    "[it] (ends|ending|stop|stops|stopping) (at|on|when)|cut short by"  # of a follow-up that was named before
)
_AS_ASSIGNED = (
    "(regardless of|ignore|ignoring) [any] [later] (discontinuation|stopping|treatment changes|changes in treatment)"
    "|(without|do not) (censor|censoring) at (discontinuation|treatment changes)"
)
_UNTIL = "[up] (until|till|to|through)"
_AT = "[at|on|upon|when|if|after|no later than] [the (earliest|earlier|first) of [:]]"
_NEXT = "[,] (or|and) [at|on|upon|when|if|until]|(,|;|/) [at|on|upon|when|if]"
_WHICHEVER = "[,|\\(] whichever (~come|~occur|~happen|is|was) (first|earlier|earliest|sooner) [\\)]"
_CLAUSE_ENDS = ".|?|!|;|\\)|,|and"
_LEAVING = (
    "[the] (end|last day) of [the|their] [continuous|available] (observation [period]|obs|enrolment|enrollment|coverage"
    "|data [availability]|database|study [period]|<follow_up>|records)|[the|their] (observation|study|data|enrolment"
    "|enrollment|coverage) [period] (end|ends)|[who] [are] (loss|lost) to follow up|disenrolment|disenrollment"
    "|[their] last observation|loss of observation|[database|study|cohort] exit [from the (database|data|study)]"
    "|(they leave|leaving) [the] (database|data|study|observation|plan)"
)
_SUPPLY = "[the|their] [first|last] [continuous] (supply|<noun.treatment>|exposure|drug|use|course) [episode]"
_SUPPLY += "|the first episode"
_STOPPING = (
    f"<discontinuation>|(stopping|they (stop|discontinue)) [<the_drug>]|[the] end of ({_SUPPLY})"
    f"|<the_drug> is (stopped|discontinued)|({_SUPPLY}) (runs out|ends|stops|stop|end)"
)
_START = "[the|their] (index [date]|[cohort] entry|[treatment] initiation|start|baseline)"
_FROM_TO = f"from ({_START}|[the] first (dose|prescription)) (until|to)"
_QUALIFYING = (
    "(that|the|this) landmark [date|day]|qualifying"
    "|[the (time|date|day|point|moment)] [when|that|at which] (they|<patients>) [first] (qualify|qualified"
    "|(had|have|meet|met) (both [diagnoses|conditions|criteria]|all [the] criteria)|~reach that (mark|point))"
    "|(whichever|the later) [of the two] [diagnosis|diagnoses]"
    " [[was|is|came|comes] [diagnosed|recorded] (later|last|second)]"
)
_THAT_LONG = "(that|this) (point|mark|first <unit>)|the end of that [first] <unit>"
_RECORD = "switch|switching|start|starting|initiation|initiating|diagnosis|prescription|record|occurrence|use"
_NAMES_A_RECORD = "the|their|a|first|of|diagnosis|prescription|surgery|procedure|session|initiation|admission|discharge"
_FOLLOWED = "<incidence>|<risk>|rate|rates|<survival>|<mortality>|<person_time>|<stat> <follow_up>"
_KINDS = {"surgery": "procedure", "admission": "visit", "dose": "prescription", "fill": "prescription"}
Said = list[Words]


def without_follow_up(tokens: Sequence[Token]) -> tuple[Words, Said]:
    """The request without those clauses, and the settings that they make."""
    c, kept, settings = Cursor(tokens, Choices(), ANY_DAY), list[Token](), Said()
    rated = has("<person_time>", tokens)
    while (start := c.at) < len(tokens):
        apart = (
            not kept
            or c.last in (*".?!,;(", "and")
            or c.sees("with|if we|censoring|censored|followed|follow|following|until|from|after|starting|counted")
        )
        found = _clause(c, followed=has(_FOLLOWED, kept) or (rated and c.sees("until"))) if apart else None
        if found is None:
            kept.append(tokens[start])
            c.advance()
            continue
        origin, said = found
        while kept and kept[-1].text in (",", "and"):
            kept.pop()
        kept += [*standing_for(tokens[start : c.at], ["."] * bool(origin)), *origin]
        settings += said
    return kept, settings


@rule
def _clause(c: Cursor, *, followed: bool) -> tuple[Words, Said] | None:
    """What follow-up starts at stays in the request, since it can name the index."""
    told = c.sees("follow")
    c.take("with|apply|if we [only]")
    if (longest := _longest(c)) is not None:
        return [], longest
    start = _start(c)
    origin, said = start or (list[Token](), Said())
    if start or (not c.sees(_OPENS_AN_END) and c.take(_FOLLOW)):
        cap = _cap(c)
        assigned = c.take(f"[,] ({_AS_ASSIGNED})")
        ends = _ends(c) if c.take(f"[,|and] {_UNTIL}") else Said() if start or (told and cap) or assigned else None
        said += [*(cap or ()), say("as assigned" * assigned)]
    elif c.take(_OPENS_AN_END) or (followed and c.take(_GOES_ON_TO_END if c.last in (*",.?", "and") else _FROM_TO)):
        ends = _ends(c)
    elif followed and c.take(_AS_ASSIGNED):
        ends = [say("as assigned")]
    else:
        ends = _ends(c, least=2) if followed and c.take("until") else None
        ends = ends or (_until_a_start(c) if followed and c.last == "until" else None)
    whole = c.done or c.sees(_CLAUSE_ENDS) or c.last == "landmark"
    return (origin, [one for one in said + ends if one]) if ends is not None and whole else None


@rule
def _start(c: Cursor) -> tuple[Words, Said] | None:
    if _once_qualified(c):
        return [], [say("starting once they qualify")]
    if (lag := _lag(c)) is not None:
        return say(f"at least {lag + 1} days after the index date"), [say("starting late")]
    if not c.take(_OPENS_A_START):
        return None
    next_day = c.take("[the] day after")
    days = None if next_day else amounts.integer(c, 1) if c.take("day") else amounts.span(c)
    if days is not None and not c.take("<after>"):
        return None
    at = c.at
    if c.take(_START) and not c.sees("of"):
        origin = say("after the index date") if days else []
    elif not days and (kind := _unnamed(c, at)):
        return [], [say("starting the next day" * next_day), say("entering on their first", kind)]
    else:
        c.advance(at)
        while c.term or c.sees(_NAMES_A_RECORD):
            c.advance()
        if c.at == at or c.last in ("the", "their", "a", "first", "of"):
            return None
        origin = say("after", c.tokens_since(at))
    return say(days and f"at least {days} days", origin), [
        say("starting the next day" * next_day, days and "starting late")
    ]


@rule
def _once_qualified(c: Cursor) -> bool | None:
    """ "At the two-year mark" is that only where the request has asked for two years of something."""
    before = c.tokens_since(0)
    if not c.take(f"{_OPENS_A_START}|[starting|beginning|counted] (from|after)") or c.take(_QUALIFYING):
        return c.at > len(before) or None
    if c.take(_THAT_LONG):
        return has("(for|completed) [<compare>] <quantity> [full] <unit>", before) or None
    if c.take("the end of") and (unit := c.which("unit")):
        days = (number := amounts.integer(c, 1)) and amounts.in_days(number, int(unit))
    else:
        days = c.take("the") and amounts.span(c)
        days = days and c.take("mark|point") and days
    required = (p.value.days for p in scanned(before, ANY_DAY) if p.kind == "span" and p.value.comparison == "from")
    return days in required or None


@rule
def _longest(c: Cursor) -> Said | None:
    """ "a 2-year maximum follow-up"."""
    named = c.take("a maximum <follow_up> of")
    days = amounts.span(c)
    return [say(f"with a {days} days time at risk")] if days and (named or c.take("maximum <follow_up>")) else None


@rule
def _lag(c: Cursor) -> int | None:
    """ "a 1-year lag", "a lag of 90 days"."""
    named = c.take("a (lag|latency) [period] of|(excluding|ignoring) (cases|events|outcomes) (in|within) the first")
    days = amounts.span(c)
    return days if named or c.take("(lag|latency) [period]") else None


def _unnamed(c: Cursor, at: int) -> str:
    """ "Surgery" and "the first prescription" only say which of the question's records is the index."""
    c.advance(at)
    named = c.take("[the|their] [first] (diagnosis|prescription|dose|fill|procedure|surgery|admission)")
    kind = _KINDS.get(c.last, c.last)
    c.take("date")
    return kind if named and not (c.term or c.sees("of|for (a|an|the)")) else ""


@rule
def _cap(c: Cursor) -> Said | None:
    days = amounts.span(c) if c.take("[and continues] for [<compare.upto>]") else None
    return [say(f"with a {days} days time at risk")] if days else None


@rule
def _ends(c: Cursor, least: int = 1) -> Said | None:
    c.take(_AT)
    found = [_end(c)]
    while found[-1] is not None and (more := _further(c)) is not None:
        found.append(more)
    c.take(_WHICHEVER)
    if None in found or len(found) < least or c.sees("[,] or"):
        return None
    said = [one for item in found for one in item or ()]
    only_a_cap = len(found) == 1 and has("time at risk", said[0])
    return [say("with censoring" * (not only_a_cap)), *said]


@rule
def _until_a_start(c: Cursor) -> Said | None:
    """Alone, "until a stroke" could be the outcome. "Until they start warfarin" is not."""
    start, found = c.at, _record(c)
    return (
        [say("with censoring"), *found] if found and {"start", "starting", "initiation"} & set(c.since(start)) else None
    )


@rule
def _further(c: Cursor) -> Said | None:
    return _end(c) if c.take(_NEXT) else None


@rule
def _end(c: Cursor) -> Said | None:
    readers: tuple[Callable[[Cursor], Said | None], ...] = (_date, _stop, _plain_end, _horizon, _record)
    start = c.at
    for read in readers:
        if (found := read(c)) is not None and (c.done or c.sees(f"{_CLAUSE_ENDS}|or|/|whichever|\\(")):
            return found
        c.at = start
    return None


def _plain_end(c: Cursor) -> Said | None:
    if c.take("[the date of|their] <death>|they die"):
        return [say("with death censoring")]
    if c.take(_LEAVING):
        return [[]]
    if c.take("[the] [first] [occurrence of the] (event|outcome)"):
        return [say("until the outcome")]
    if c.take("[the|their] [first] diagnosis") and not c.sees("of"):
        return [say("until the diagnosis")]
    other = "(to|of) the other (drug|treatment)"
    if c.take(f"[a] [treatment|drug] (switch|switching) [{other}]|they switch|[the] (start|initiation) {other}"):
        return [say("censoring at the other drug")]
    return None


def _date(c: Cursor) -> Said | None:
    c.take("[the] (end of [the] study|study end) (on|,|\\()")
    bracket = c.last == "("
    days = periods.moment(c)
    c.take("\\)" if bracket else "")
    return [say(f"censoring on {days[1]}")] if days else None


def _stop(c: Cursor) -> Said | None:
    if c.take("(a|any) [treatment|supply] gap [in (supply|treatment)] (of more than|longer than|over|exceeding)"):
        days = amounts.span(c)
        return [say("on treatment"), say(f"allowing a gap of {days} days")] if days else None
    after = amounts.span(c)
    if (after is not None and not c.take("<after>|past|beyond")) or not c.take(_STOPPING):
        return None
    gap = _gap(c)
    after = after or (amounts.span(c) if c.take("plus|+") else None)
    return [say("on treatment", after and f"and {after} days more"), say(gap and f"allowing a gap of {gap} days")]


@rule
def _gap(c: Cursor) -> int | None:
    bracket = c.take("\\(")
    c.take("[with|allowing|using|[,] defined (as|by)] [a|an]")
    days = amounts.span(c)
    named = c.take("<gap> [of [up to]]")
    days = days or amounts.span(c)
    return days if named and (not bracket or c.take("\\)")) else None


def _horizon(c: Cursor) -> Said | None:
    days = amounts.integer(c, 1) if c.take("day") else amounts.span(c)
    c.take(f"(after|from) ({_START})|of <follow_up>")
    return [say(f"with a {days} days time at risk")] if days else None


def _record(c: Cursor) -> Said | None:
    c.take(f"[a|an|the|their] [first] [({_RECORD}) [to|of|on]]|they (start|switch to) [a|an|any]")
    if not (term := c.term):
        return None
    c.advance()
    c.take("diagnosis|prescription|initiation|start|use|event|is (started|diagnosed)")
    return [say("censoring at", [term])]
