"""A last guard on any reading, however it was made: each term must have kept the part that the request gave it."""

from collections.abc import Iterator, Sequence
from typing import NoReturn

from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.headings import LISTS
from clues_core.cohort.grammar.request.idioms import has, row, sentences
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.unread import Unanswerable, Unread
from clues_core.cohort.grammar.visits import says_same
from clues_core.records.definition import (
    DEATH,
    QUALIFIED,
    Anchor,
    CountPatients,
    CountRecords,
    Definition,
    Events,
    Has,
    Index,
    Not,
    Range,
    Share,
    Survival,
    Threshold,
    Topic,
    Trait,
    Window,
    conjuncts,
    find,
)

_ASKS = "[,|:] (<question>|<percentage>)|.|?"
_OF_THE_DEAD = "(among|in|(restricted|limited) to) (decedents|(those|<patients>) who died) (.|?|,)"
_BOTH_SIDES = "with (and|<versus>) without|[who] [are|were] §word (and|or|/) [do|did|are|were|have|had] not"
_OF_PERSONS = "<dead>|<death>|~die|<aged>|<compare>|<age_compare>|<visit>|<admitted>|<readmitted>|<stage>"
_ON_IT = (
    "<stopped>|<discontinuation>|<persisted>|persistence|<duration>|<gap>|how long|still|on|off|continuous|course"
    "|survival|~stay|~remain|~keep|~continue|~persist|~last|~give [it] up|retention"
)
_NOT_ONE_POPULATION = (
    "<versus>|<comparing>|and|,|no|non|not|never|without|neither|~lack|naive|free|<excluding>|<other_than>"
)


def check_roles(tokens: Sequence[Token], definition: Definition) -> None:
    if definition.groups or isinstance(definition.measure, Share):
        _check_out_of(tokens, definition)
    if isinstance(definition.measure, Survival) and has(_OF_THE_DEAD, tokens):
        _check_the_dead(definition)
    _check_stopped(tokens, definition)
    _check_not_itself(definition)
    _check_order(tokens, definition)
    _check_limits(definition)
    _check_together(tokens, definition)
    _check_start(tokens, definition)
    if isinstance(definition.measure, CountRecords) and says_same(tokens):
        _check_same_visit(definition.measure.events, definition)
    if items := [sentence for sentence in sentences(tokens) if sentence[0].text in LISTS]:
        _check_items(items, definition)


def check_compared(tokens: Sequence[Token], definition: Definition) -> None:
    """Without groups, those who are in both would be counted."""
    outcome = getattr(definition.measure, "events", None) if definition.groups else None
    for term in (token for token in tokens if outcome and token.topics[:1] == outcome.topics):
        at = tokens.index(term)
        if has("with (and|<versus>) without", tokens[max(at - 3, 0) : at]):
            raise Unanswerable(
                f"“{term.typed}” would be both the outcome and what sets the groups apart. Name the outcome."
            )
    compares = any(has("<versus>|~compare", one) and has("<term>", one) for one in _asking(tokens))
    if compares and not (definition.groups or definition.strata) and definition.measure == CountPatients():
        raise Unanswerable("It is unclear which groups are compared. Join them with “versus”.")


def _asking(tokens: Sequence[Token]) -> list[list[Token]]:
    said = list(sentences(tokens))
    return [one for one in said if has("<measure>|table (1|one)", one)] or said


def _check_stopped(tokens: Sequence[Token], definition: Definition) -> None:
    """A time "to a drug" is no time on it."""
    outcome = definition.measure.outcome if isinstance(definition.measure, Survival) else None
    if outcome and outcome.stopped is not None and not has(_ON_IT, tokens):
        raise Unanswerable("It is unclear whether that is the time until the drug is started, or until it is stopped.")


def _check_not_itself(definition: Definition) -> None:
    """Everybody has a first record within days of that very record."""
    case = definition.measure.numerator if isinstance(definition.measure, Share) else None
    if not (isinstance(case, Has) and case == Has(Events(case.events.topics, windows=case.events.windows[:1]))):
        return
    entry = definition.cohort.entry
    for window in (w for w in case.events.windows if w.days and w.days.low == 0 and w.anchor_date == "start"):
        start = entry.events[0] if entry and isinstance(window.anchor, Index) else window.anchor.events
        if start.topics == case.events.topics and start.stopped is None:
            raise Unanswerable("Everyone would have that record, since the time is counted from it. Name the outcome.")


def _check_limits(definition: Definition) -> None:
    """In "an HbA1c > 9 and > 65", the second is an age."""
    for sides in ([operator[0] for operator, _ in value.limits] for value in find(_parts(definition), Threshold)):
        if len(set(sides)) < len(sides):
            raise Unanswerable("It is unclear whether the second number is an age or a lab value. Say “aged”.")


def _check_together(tokens: Sequence[Token], definition: Definition) -> None:
    ties = (window.span or window.days == Range(0, 0) for window in find(_parts(definition), Window))
    if has("§drug and [a|an] §drug <together> (<after>|<before>|within)", tokens) and not any(ties):
        raise Unanswerable("The overlap would be lost. Say “took … together with …”, and then when.")


def _check_the_dead(definition: Definition) -> None:
    if DEATH not in find(tuple(arm.cohort for arm in definition.arms()), Topic):
        raise Unanswerable("Survivors would count too. Ask “among patients who died, the median time from … to death”.")


def _check_start(tokens: Sequence[Token], definition: Definition) -> None:
    """Survival that is "counted from the first chemotherapy" does not start at the diagnosis."""
    words, start = row(tokens), getattr(definition.measure, "start", None)
    starts = (start, tuple(arm.cohort.entry for arm in definition.arms())) if isinstance(start, Index) else start
    for at in range(len(words)) if start and start != QUALIFIED else ():
        end = end_of("(counted|measured|starting) from [the|their] [<first>] [such] <term>", words, at)
        if end and not _terms(tokens[end - 1 : end]) & _names(starts):
            _decline(list(tokens[at:end]), "would not be the start. Say “after their first …”, and name no other.")


def _check_same_visit(counted: Events, definition: Definition) -> None:
    """What is in the same visit limits the visits that are counted, and not only whose they are."""
    tied = any(window.span in ("inside", "same-visit") for window in find(definition.cohort.rules, Window))
    if counted.topics[0].domain == "visit" and tied and not any(find(counted, Index)):
        raise Unanswerable(
            "Those could be different visits. Ask “what share of visits with … had … in the same visit?”."
        )


def _check_order(tokens: Sequence[Token], definition: Definition) -> None:
    """In "A and then B within 30 days of C", the window must not take the place of the order."""
    words = row(tokens)
    for at in range(len(words)):
        if end := end_of("<term> and then [had|got] [a|an] <term>", words, at):
            first, then = _terms(tokens[at : at + 1]), _terms(tokens[end - 1 : end])
            windows = [e.windows for e in find(_parts(definition), Events) if _names(e.topics) & then and e.windows]
            entries = tuple(arm.cohort.entry for arm in definition.arms()) * any(find(tuple(windows), Index))
            if windows and not first & _names((*windows, entries)):
                _decline(list(tokens[at:end]), "would lose its order. Say “… after …, and within … of …”.")


def _parts(definition: Definition) -> object:
    return definition.cohort, definition.groups, definition.measure, definition.strata


def _check_items(items: list[list[Token]], definition: Definition) -> None:
    parts = _parts(definition)
    ruled_out = (*find(parts, Not), *(one for topic in find(parts, Topic) for one in topic.minus))
    named, denied = _names(parts), _names(ruled_out)
    for item in items:
        terms = _terms(item)
        if terms and not terms & named:
            _decline(item, "would be lost. Word it as a criterion of its own.")
        denies = item[0].text == "§exclude" and not has("no|not|never|without|<observation>|<follow_up>", item)
        own = terms and not has(_OF_PERSONS, item)  # in "died within 30 days of the stroke", the term only dates it
        if denies and not (terms & denied if own else ruled_out):
            _decline(item, "would leave nobody out. Name the term that it is said of.")


def _terms(tokens: Sequence[Token]) -> set[str]:
    return {topic.name for token in tokens for topic in token.topics}


def _names(parts: object) -> set[str]:
    return {topic.name for topic in find(parts, Topic)}


def _decline(item: list[Token], why: str) -> NoReturn:
    said = typed(item).strip(" .")
    raise Unread(f"“{said}” {why}", [said], item)


def _check_out_of(tokens: Sequence[Token], definition: Definition) -> None:
    """Whom a figure is said to be among is whom it is out of, in every group."""
    arms = definition.arms()
    for whom in (whom for whom in _populations(tokens) if not (definition.groups and has("or", whom))):
        # "For patients with asthma, what is the prevalence?" names nothing else that it could be of.
        terms = [_terms([token]) for token in whom if token.topics and (arms[1:] or _terms(tokens) != _terms(whom))]
        terms = [
            names for names in terms if not any(names & set(token.broader) for token in whom)
        ]  # a class of another
        lost = not all(names & _required(arm) for names in terms for arm in arms)
        if lost or (has("<sex>", whom) and not has("or", whom) and not all(any(find(a.cohort, Trait)) for a in arms)):
            raise Unanswerable(
                f"That asks for two shares, or leaves unclear whether the figure is out of “{typed(whom)}”. Ask for "
                "one side, as in “Among …, what percentage received …?”."
            )


def _populations(tokens: Sequence[Token]) -> Iterator[list[Token]]:
    """The words in "among patients with COPD, what …" and in "the share of COPD patients with and without …"."""
    for sentence in sentences(tokens):
        words = [*row(sentence), "."]
        for at in range(len(sentence)):
            among = end_of("among|amongst|out of" + "|in|of|for" * (at == 0), words, at)
            start, ends = (among, _ASKS) if among else (end_of("<percentage> of", words, at), _BOTH_SIDES)
            end = next((to for to in range(start, len(words)) if start and end_of(ends, words, to)), start)
            whom, before = sentence[start:end], sentence[max(at - 2, 0) : at]
            if has("<people>", whom) and not has(_NOT_ONE_POPULATION, whom) and not has("<versus>|and", before):
                yield whom


def _required(arm: Definition) -> set[str]:
    rules = tuple(rule for rule in conjuncts(arm.cohort.criterion) if not isinstance(rule, Not))
    return _names((arm.cohort.entry, rules, tuple(find(arm.measure, Anchor))))
