"""A request in anybody's words, as one plain question for each group that it compares."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import lru_cache
from itertools import groupby

from clues_core.cohort.grammar.request.idioms import has
from clues_core.cohort.grammar.request.listed_terms import with_the_other_marked, with_the_others
from clues_core.cohort.grammar.request.parts.gathering import gathered
from clues_core.cohort.grammar.request.parts.items import Fact, Line, Words, dates, say, unfit
from clues_core.cohort.grammar.request.parts.scanning import Part, scanned
from clues_core.cohort.grammar.request.parts.whole import Cue, Request
from clues_core.cohort.grammar.request.plain.arms import arms
from clues_core.cohort.grammar.request.plain.conserved import check_conserved
from clues_core.cohort.grammar.request.plain.joining import rules
from clues_core.cohort.grammar.request.plain.measuring import measure
from clues_core.cohort.grammar.request.plain.tidying import tidy
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.unread import UnknownWords
from clues_core.records.definition import Topic

_CHECK = "The request was put together from its parts. Check that the reading says what you meant."
_STANDARDISED = (
    "The answer's own figures are crude. Those standardised for age and sex are with the comparison of groups."
)


@dataclass(frozen=True)
class Plain:
    questions: tuple[tuple[Token, ...], ...]
    names: tuple[str, ...]  # of the groups, if there are any
    lacking: tuple[Topic, ...]  # with these, there is one question, and another group is those who lack them
    notes: tuple[str, ...]


def plainly(tokens: Sequence[Token], settings: tuple[Token, ...], today: date) -> Plain:
    return _plainly(tuple(tokens), settings, today, tuple(token.span for token in tokens))


@lru_cache(maxsize=64)
def _plainly(tokens: tuple[Token, ...], settings: tuple[Token, ...], today: date, _: object) -> Plain:
    """A request is read once for each option of each decision, and none of those is made here."""
    parts, notes = _without_labels(scanned(with_the_other_marked(tokens), today))
    runs = [list(run) for unknown, run in groupby(parts, lambda part: part.kind == "unknown") if unknown]
    if runs:
        unknown = [
            " ".join(
                word
                for part in run
                for word in (*part.lead[: len(part.lead) * (part is not run[0])], typed(part.tokens))
            )
            for run in runs
        ]
        message = f"Not understood, and not in this database's vocabulary: {', '.join(f'“{w}”' for w in unknown)}."
        raise UnknownWords(message, unknown, [token for run in runs for part in run for token in part.tokens])
    standard = [part for part in parts if part.kind == "standard"]
    whole = gathered(_without(parts, standard))
    whole.settings = with_the_other_marked(settings)
    ratio = has("<contrast.rate>", tokens)
    rate = whole.cue("rate") or any((part.kind, part.value) == ("death", "rate") for part in parts)
    timed = not whole.cue("rate") and any(one.span for owner in whole.owners for one in owner.limits)
    if (standard or ratio) and rate and not (whole.cue("percent") or whole.blocks or whole.horizon or timed):
        whole.blocks.append("per 1000 person years")  # such a rate is not a share
    if (cue := whole.cue("prevalence")) and has("how", cue.part.tokens) and any("person" in b for b in whole.blocks):
        cue.part = replace(cue.part, value="incidence")  # "how frequent is it, per 1,000 person-years?"
    if standard and not whole.cue("compare") and any(isinstance(i, Fact) and "and" in i.links for i in whole.items):
        whole.cues.append(Cue(replace(standard[0], kind="compare"), Line(), 0))  # "in women and men"
    found = arms(whole)
    if found.names and has("§number [+] (combined|together)", tokens):
        unfit([token for token in tokens if token.text in ("combined", "together")], "Join them with “or”.")
    if standard and not found.names:
        unfit(standard[0].tokens, "Figures are standardised only where groups are compared.")
    notes += [_STANDARDISED] * bool(standard)
    for request in found.requests:
        request.is_a_group, request.has_lacking = bool(found.names), bool(found.lacking)
    questions = tuple(tuple(_question(request)) for request in found.requests)
    restated = {term for request in found.requests for term in request.restated}
    check_conserved(parts, questions, restated, lacking=bool(found.lacking))
    notes += dict.fromkeys(found.requests[0].notes)
    return Plain(with_the_others(questions), found.names, found.lacking, (_CHECK, *notes))


def _without(parts: list[Part], gone: list[Part]) -> list[Part]:
    """The small words that led to a part lead to the next."""
    leads = [before.lead if before in gone else () for before in (None, *parts)]
    return [replace(p, lead=(*lead, *p.lead)) for p, lead in zip(parts, leads, strict=False) if p not in gone]


def _without_labels(parts: list[Part]) -> tuple[list[Part], list[str]]:
    """In "an oral anticoagulant (warfarin or apixaban)", the terms say what the words before them mean."""
    notes = []
    for at in reversed([at for at, part in enumerate(parts) if (part.kind, part.value) == ("link", "open")]):
        end = next(
            to
            for to in range(at + 1, len(parts))
            if parts[to].kind != "term" and parts[to].value not in ("or", "comma")
        )
        start = at - (at > 1 and parts[at - 1].kind == "term" and parts[at - 1].value == parts[at + 1].value)
        short = end == at + 2 and parts[at + 1].tokens[0].typed.isupper()  # "bypass surgery (CABG)"
        start -= short and at > 1 and parts[at - 1].value == f"{parts[at + 1].value}.one"
        known = start
        while start > 0 and _is_in_a_name(parts, start - 1) and at - start < 4:
            start -= 1
        if (
            start < known
            and end > at + 1
            and parts[end].value == "close"
            and (
                parts[start].led_by("a an any with had have has")
                or parts[start - 1].kind == "no"
                or (short and known - start == 1 and known < at)
            )
        ):
            notes.append(
                f"“{typed([t for part in parts[start:at] for t in part.tokens])}” was taken as the terms in brackets."
            )
            either = Part("link", "or", tuple(say("or")))
            listed = [either if part.kind == "link" else part for part in parts[at + 1 : end]]
            listed = [
                part
                for part, following in zip(listed, parts[at + 2 : end + 1], strict=True)
                if not part.kind == following.kind == "link" or following.value == "close"
            ]
            parts[start : end + 1] = [replace(listed[0], lead=parts[start].lead), *listed[1:]]
    return parts, notes


def _is_in_a_name(parts: list[Part], at: int) -> bool:
    """A number is, between unknown words: "an IL-17 inhibitor"."""
    around = [part.kind for part in parts[max(at - 1, 0) : at + 2]]
    return parts[at].kind == "unknown" or (around == ["unknown", "number", "unknown"] and not parts[at].value.open)


def _question(r: Request) -> Words:
    tidy(r)
    asked = measure(r)
    if r.horizon is not None:
        unfit(r.horizon_tokens)
    if (cue := r.cue("varies")) and not (r.groups or r.is_a_group):
        unfit(cue.part.tokens, "Say by what, as in “by year”.")
    blocks = [say(block) for block in sorted(r.blocks, key=lambda block: not block.startswith("per"))] + [
        limit.words() for limit in r.limits
    ]
    during = has("<all_along>", r.period_tokens[:1])  # an illness that is had then can be from before
    blocks += [
        say(dates(r.period).replace("from", "during" if during else "from")),
        say(f"with a washout of {r.washout} days" * (r.washout is not None)),
    ]
    blocks += [group.words() for group in {group.by: group for group in r.groups}.values()]
    blocks += [say("with the year on year change")] * bool(r.cue("change"))
    return say(rules(r.items), asked, *(say(".", block) for block in blocks if block), r.settings)
