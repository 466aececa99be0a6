"""Reads any text: by the grammar where that accounts for every word, and otherwise by its parts."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from itertools import accumulate
from typing import TypeVar

from clues_core.cohort.arms import Unlike
from clues_core.cohort.decisions import Choices
from clues_core.cohort.grammar.compared import Read, Unclear, check_counted, read_groups, read_question
from clues_core.cohort.grammar.comparison import Split
from clues_core.cohort.grammar.cursor import plain_words
from clues_core.cohort.grammar.parse import causal_words, parse
from clues_core.cohort.grammar.phrases import end_of
from clues_core.cohort.grammar.request.asides import without_asides
from clues_core.cohort.grammar.request.audit import check_compared, check_roles
from clues_core.cohort.grammar.request.characteristics import asks_for_table_1
from clues_core.cohort.grammar.request.defined_terms import with_definitions
from clues_core.cohort.grammar.request.horizons import with_one_horizon
from clues_core.cohort.grammar.request.idioms import has, has_each, with_plain_windows
from clues_core.cohort.grammar.request.last_edits import without_last_edits
from clues_core.cohort.grammar.request.lately import with_the_past_settled
from clues_core.cohort.grammar.request.later_sentences import check_unit
from clues_core.cohort.grammar.request.listed_terms import with_the_terms
from clues_core.cohort.grammar.request.parts.items import unfit
from clues_core.cohort.grammar.request.preamble import check_asks_once
from clues_core.cohort.grammar.request.reading import Plain, plainly
from clues_core.cohort.grammar.request.reference_day import from_the_day
from clues_core.cohort.grammar.request.sequels import check_stands_alone
from clues_core.cohort.grammar.request.sifting import sift
from clues_core.cohort.grammar.request.stand_ins import with_stand_ins
from clues_core.cohort.grammar.request.unsaid import completed
from clues_core.cohort.grammar.request.unsettled import check_settled
from clues_core.cohort.grammar.tokens import Token, typed
from clues_core.cohort.grammar.unread import Unanswerable, Undated, Unfitted, UnknownWords, Unread
from clues_core.cohort.plan import Plan
from clues_core.errors import Declined
from clues_core.records import Definition

MAX_WORDS = 2_000
MAX_BRACKETS = 6
_NOT_THE_GRAMMARS = (Unfitted, Unclear, Unlike, Undated)  # refusals that reading by parts can overcome
_TREATED = (
    "without §procedure|ever|never|later|subsequently|(go|went) on to|treated|untreated|~receive|~undergo|given|~get"
)
_BY_THEN = "already|baseline|<prior>|previously|history|at (diagnosis|index|entry|the time)|before"
T = TypeVar("T")
Words = tuple[Token, ...]


def definition_of_request(tokens: Sequence[Token], choices: Choices, today: date, read: Read) -> Definition:
    def by_parts(plain: Plain) -> Definition:
        if not plain.names:
            return read(plain.questions[0], choices)
        found = read_groups(Split(plain.names, tuple((one,) for one in plain.questions), plain.lacking), choices, read)
        check_counted(found, tuple(tokens))
        return found

    choices.says = partial(has, tokens=tuple(tokens))
    choices.of_everyone = has("of everyone|(whole|entire) population", tokens)
    choices.ever = has("(have|has|had|were|was) ever", tokens)
    choices.lifelong = has("ever|never|history|previous|previously|<any_time>|any time|<users>|also had any", tokens)
    choices.users = has("<users>", tokens)
    choices.past = has("never|former|<prior>|previously|history|survivors|<any_time>|any (time|point)", tokens)
    choices.given_for = has("§drug [<noun>|<nouns>|courses|prescribed|used|given] for [a|an] §condition", tokens)
    choices.beside_the_rest = has_each("<versus>|<comparing>|than|with and without & <none_of_it>|not|without", tokens)
    choices.such = has("<first> (such|qualifying)", tokens)
    choices.at_baseline = asks_for_table_1(tokens) or has("naive [to <term>] (at|when|on)", tokens)
    choices.treated_later = has(_TREATED, tokens) and not has(_BY_THEN, tokens)
    tokens, notes = without_asides(list(tokens))
    choices.notes += notes
    tokens, edited = without_last_edits(with_plain_windows(from_the_day(tokens)))
    tokens = with_one_horizon(with_stand_ins(tokens, choices), choices)
    tokens = with_the_past_settled(list(tokens), choices) if choices.facts else tokens
    found = _understood(tuple(tokens), choices, today, lambda words: read_question(words, choices, read), by_parts)
    check_unit(tokens, found.measure)
    check_roles(tokens, found)
    found = edited(found)
    check_compared(tokens, found)
    return found


def plan_of_request(tokens: Sequence[Token], choices: Choices, today: date) -> Plan:
    """Of a request that compares no groups."""

    def by_parts(plain: Plain) -> Plan:
        if plain.names:
            raise Declined("Groups are compared in a question of its own.")
        return parse(plain.questions[0], choices, today)

    return _understood(tuple(tokens), choices, today, lambda words: parse(words, choices, today), by_parts)


def check_size(tokens: Sequence[Token]) -> None:
    depths = accumulate({"(": 1, ")": -1}.get(token.text, 0) for token in tokens)
    if len(tokens) > MAX_WORDS or max(depths, default=0) > MAX_BRACKETS:
        raise Unanswerable(f"The planner reads at most {MAX_WORDS} words and {MAX_BRACKETS} levels of brackets.")


def _understood(
    tokens: Words, choices: Choices, today: date, strictly: Callable[[Words], T], by_parts: Callable[[Plain], T]
) -> T:
    check_size(tokens)
    check_stands_alone(tokens)
    check_settled(tokens)
    tokens = tuple(completed(with_definitions(with_the_terms(list(tokens)))))
    made = dict(choices.made)
    try:
        return strictly(tokens)
    except _NOT_THE_GRAMMARS as refusal:
        first: Declined = refusal
    sifted = sift(tokens)
    choices.notes += sifted.notes
    _check_answerable(sifted.tokens)
    check_asks_once(sifted.tokens)
    choices.made = dict(made)
    if sifted.tokens != tokens:
        try:
            return strictly(sifted.tokens + sifted.settings)
        except _NOT_THE_GRAMMARS as refusal:
            first = refusal
    choices.made = dict(made)
    try:
        plain = plainly(sifted.tokens, sifted.settings, today)
        choices.notes += plain.notes
        return by_parts(plain)
    except Unfitted as stuck:
        spans = [token.span for token in stuck.tokens if token.span[1]][:1]
        own = [t for t in sifted.tokens if any(start <= t.span[0] < end for start, end in spans)]
        unfit(own, stuck.complaint or getattr(first, "complaint", "")) if own else None
        raise first from None
    except Unread as refusal:
        if (isinstance(refusal, UnknownWords) and not refusal.words[0][0].isdigit()) or not (
            getattr(first, "complaint", "") or isinstance(first, Unclear | Unlike | Undated)
        ):
            raise
        raise Unread(str(first), refusal.words, refusal.tokens) from None


def _check_answerable(tokens: Sequence[Token]) -> None:
    if causal := causal_words(tokens):
        raise Unanswerable(
            f"“{causal}” asks about cause and effect. Counts from patient records cannot answer that: those who are "
            "treated differ from those who are not, so it takes a study design that controls for confounding. "
            "The groups can be described side by side instead.",
            words=[causal],
        )
    end = end_of("[please] <listing>", plain_words(tokens), 0)
    if end and not has("<counted>|how many|<percentage>|<stat>|more|<higher>", tokens):
        listing = typed(tokens[:end])
        raise Unanswerable(
            f"“{listing}” asks for individual patients. The planner gives aggregates only: ask how many.",
            words=[listing],
        )
